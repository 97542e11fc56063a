/* The entries of run.impacts, run.events and run.jumps. Each only says where its record is in the
 * run. */
#include "bind/bind.h"

/* Its user value is the home of its run. */
typedef struct bind_record {
    bind_run *run;
    int kind, index;
} bind_record;

static const bind_class impact_class, event_class, jump_class;
static const bind_class *const classes[LG_RECORD_KINDS] = {&impact_class, &event_class,
                                                           &jump_class};

void bind_push_records(bind_run_scope *call, int kind)
{
    lua_State *L = call->scope.L;
    lg_run_info info = lg_run_describe(call->run);
    int count = (int[]){info.impact_count, info.event_count, info.jump_count}[kind];
    lua_rawgeti(L, call->home, BIND_RUN_RECORDS + kind);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        lua_createtable(L, count, 0);
        lua_pushvalue(L, -1);
        lua_rawseti(L, call->home, BIND_RUN_RECORDS + kind);
    }
    for (int *listed = &call->self->listed[kind]; *listed < count; ++*listed) {
        bind_record *record = bind_new(L, classes[kind], sizeof *record, call->home);
        *record = (bind_record){call->self, kind, *listed};
        lua_rawseti(L, -2, (int)lua_rawlen(L, -2) + 1);
    }
}

void bind_refresh_records(bind_run_scope *call)
{
    lua_State *L = call->scope.L;
    int top = lua_gettop(L);
    for (int kind = 0; kind < LG_RECORD_KINDS; kind++) {
        lua_rawgeti(L, call->home, BIND_RUN_RECORDS + kind);
        if (!lua_isnil(L, -1)) {
            bind_push_records(call, kind);
        }
    }
    lua_settop(L, top);
}

static const bind_record *begin_record(bind_run_scope *call, lua_State *L, int arguments)
{
    const bind_record *self = bind_test(L, 1, &event_class);
    self = self ? self : bind_test(L, 1, &jump_class);
    self = self ? self : bind_self(L, &impact_class);
    bind_begin_within_run(call, L, arguments, self->run);
    return self;
}

static lg_record read_record(bind_run_scope *call, lua_State *L)
{
    const bind_record *self = begin_record(call, L, 2);
    lg_record record;
    if (lg_run_record(call->run, self->kind, self->index, &record) < 0) {
        bind_error(L, "the run has no such record");
    }
    return record;
}

enum record_field { TIME, IMPULSE, PART, POINT };

static int record_field(lua_State *L)
{
    bind_run_scope call;
    lg_record record = read_record(&call, L);
    if (bind_tag(L) == TIME || bind_tag(L) == IMPULSE) {
        lua_pushnumber(L, bind_tag(L) == TIME ? record.time : record.impulse);
    } else if (bind_tag(L) == PART) {
        bind_push_part(&call.scope, record.part);
    } else if (record.has_point) {
        bind_push_plain_vector(L, lg_model_dimension(call.scope.model), record.point);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

/* :before(e), :after(e), hit:impulse_of(e) */
static int push_side(lua_State *L)
{
    int side = bind_tag(L);
    if (side == LG_IMPULSE && !bind_test(L, 1, &jump_class)) {
        bind_self(L, &impact_class);
    }
    bind_run_scope call;
    const bind_record *self = begin_record(&call, L, 2);
    bind_quantity e = bind_read_quantity(&call.scope, 2, "e");
    double *values = BIND_SCRATCH(&call.scope, double, e.count);
    bind_run_work(&call);
    bind_run_done(&call, lg_run_record_values(call.run, self->kind, self->index, side, e.count,
                                              e.at, values));
    bind_push_measure(L, &e, values);
    return 1;
}

static int record_to_string(lua_State *L)
{
    bind_run_scope call;
    lg_record record = read_record(&call, L);
    lg_part_info part = lg_part_describe(call.scope.model, record.part);
    bind_push_format(L, "%s%s '%.200s' at t = %.9g", bind_test(L, 1, &jump_class) ? "jump in " : "",
                     part.kind, part.name, record.time);
    if (bind_test(L, 1, &impact_class)) {
        bind_push_format(L, ", impulse %.9g", record.impulse);
        lua_concat(L, 2);
    }
    return 1;
}

static const bind_function metamethods[] = {{"__tostring", record_to_string, 0}, {0}};

static const bind_class impact_class = {
    .name = "hit",
    .prefix = "hit:",
    .methods = (const bind_function[]){{"before", push_side, LG_BEFORE},
                                       {"after", push_side, LG_AFTER},
                                       {"impulse_of", push_side, LG_IMPULSE},
                                       {0}},
    .fields = (const bind_function[]){{"time", record_field, TIME},
                                      {"impact", record_field, PART},
                                      {"impulse", record_field, IMPULSE},
                                      {"point", record_field, POINT},
                                      {0}},
    .metamethods = metamethods,
};

static const bind_class event_class = {
    .name = "firing",
    .prefix = "firing:",
    .methods = (const bind_function[]){{"before", push_side, LG_BEFORE},
                                       {"after", push_side, LG_AFTER},
                                       {0}},
    .fields =
        (const bind_function[]){{"time", record_field, TIME}, {"event", record_field, PART}, {0}},
    .metamethods = metamethods,
};

static const bind_class jump_class = {
    .name = "jump",
    .prefix = "jump:",
    .methods = (const bind_function[]){{"before", push_side, LG_BEFORE},
                                       {"after", push_side, LG_AFTER},
                                       {"impulse_of", push_side, LG_IMPULSE},
                                       {0}},
    .fields =
        (const bind_function[]){{"time", record_field, TIME}, {"part", record_field, PART}, {0}},
    .metamethods = metamethods,
};

void bind_open_records(lua_State *L)
{
    for (int kind = 0; kind < LG_RECORD_KINDS; kind++) {
        bind_define_class(L, classes[kind]);
    }
}
