/* m:run, run:extend, and what a run says about itself. queries.c reads its motion. */
#include "bind/bind.h"
#include "model/kind.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum run_option { DURATION, START, INTEGRATOR, SET, DISABLE, ASSEMBLE, NATIVE, SAMPLES, TIMES };

static const char *const run_keys[] = {BIND_RUN_KEYS, "samples", "times", NULL};

static void release_run(void *run)
{
    lg_run_free(run);
}

void bind_begin_within_run(bind_run_scope *call, lua_State *L, int arguments, bind_run *run)
{
    bind_begin(&call->scope, L, arguments);
    lua_getuservalue(L, 1);
    call->home = lua_gettop(L);
    call->self = run;
    call->run = bind_hold(L, &run->holder, call->home);
    lua_rawgeti(L, call->home, BIND_RUN_MODEL);
    bind_adopt(&call->scope, run->owner, lua_gettop(L), "self");
    lua_pop(L, 1);
    if (run->busy) {
        bind_error(L, "the run is in progress; its actions can read it through 'now'");
    }
}

void bind_begin_run(bind_run_scope *call, lua_State *L, int arguments)
{
    bind_begin_within_run(call, L, arguments, bind_self(L, &bind_run_class));
}

void bind_run_work(bind_run_scope *call)
{
    bind_watch_begin(&call->watch, &call->scope);
    call->self->busy = true;
}

int bind_run_done(bind_run_scope *call, int status)
{
    call->self->busy = false;
    return bind_watch_end(&call->watch, status);
}

static int native_choice(lua_State *L, int index)
{
    if (lua_isboolean(L, index)) {
        return lua_toboolean(L, index) ? LG_NATIVE_ALWAYS : LG_NATIVE_NEVER;
    }
    bool is_auto = lua_type(L, index) == LUA_TSTRING && strcmp(lua_tostring(L, index), "auto") == 0;
    if (!is_auto && !lua_isnil(L, index)) {
        bind_refuse(L, index, "native", "true, false or \"auto\"");
    }
    return LG_NATIVE_AUTO;
}

static void read_assemble(bind_scope *scope, int index, lg_run_options *options)
{
    lua_State *L = scope->L;
    if (lua_istable(L, index)) {
        bind_quantity hold = bind_read_hold(scope, index);
        options->hold_count = hold.count;
        options->hold = hold.at;
    } else if (!lua_isnil(L, index) && !lua_isboolean(L, index)) {
        bind_refuse(L, index, "assemble", "true, false or { hold = { ... } }");
    }
    options->assemble = lua_toboolean(L, index);
}

/* The steps of a subnormal duration would round to nothing. */
static double check_duration(lua_State *L, double duration)
{
    if (fpclassify(duration) == FP_SUBNORMAL) {
        bind_error(L, "a 'duration' of %g is too short to divide into steps", duration);
    }
    return duration;
}

lg_run_options bind_read_run_options(bind_scope *scope, int first)
{
    lua_State *L = scope->L;
    lg_run_options options = lg_run_defaults();
    options.start = bind_optional_number(L, first + START, "start", options.start);
    options.duration = check_duration(L, bind_number(L, first + DURATION, "duration"));
    options.integrator = bind_integrator(L, first + INTEGRATOR);
    bind_settings settings = bind_read_settings(scope, first + SET, "set");
    options.setting_count = settings.count;
    options.settings = settings.at;
    if (!lua_isnil(L, first + DISABLE)) {
        options.disable = bind_parts(scope, first + DISABLE, "disable", &options.disable_count);
    }
    read_assemble(scope, first + ASSEMBLE, &options);
    options.native = native_choice(L, first + NATIVE);
    return options;
}

lg_run_options bind_pick_run_options(bind_scope *scope, bool has_duration)
{
    lua_State *L = scope->L;
    int first = lua_gettop(L) + 1;
    luaL_checkstack(L, BIND_RUN_KEY_COUNT + LUA_MINSTACK, NULL);
    for (int i = 0; i < BIND_RUN_KEY_COUNT; i++) {
        if (!has_duration && i == DURATION) {
            lua_pushnumber(L, 0);
        } else if (!lua_istable(L, 2)) {
            lua_pushnil(L);
        } else {
            lua_pushstring(L, run_keys[i]);
            lua_rawget(L, 2);
        }
    }
    return bind_read_run_options(scope, first);
}

/* With `times` and no `duration`, the run ends at the last of the times. */
static const double *read_times(bind_scope *scope, int first, int *count)
{
    lua_State *L = scope->L;
    if (!lua_isnil(L, first + SAMPLES)) {
        bind_error(L, "give 'samples' or 'times', not both");
    }
    const double *times = bind_numbers(scope, first + TIMES, "times", count);
    if (*count == 0) {
        bind_error(L, "'times' is empty");
    }
    if (lua_isnil(L, first + DURATION)) {
        lua_pushnumber(L, times[*count - 1] - bind_optional_number(L, first + START, "start", 0));
        lua_replace(L, first + DURATION);
    }
    return times;
}

static lg_run_options read_run_options(bind_scope *scope, int index)
{
    lua_State *L = scope->L;
    int first = bind_options(L, index, run_keys), samples = lg_run_defaults().samples;
    if (!lua_isnil(L, first + SAMPLES)) {
        samples = bind_integer(L, first + SAMPLES, "samples", 2, INT_MAX);
    }
    const double *times = lua_isnil(L, first + TIMES) ? NULL : read_times(scope, first, &samples);
    lg_run_options options = bind_read_run_options(scope, first);
    options.samples = samples;
    options.times = times;
    return options;
}

/* Makes the run its model's latest, whether or not it failed, and then raises if it did. */
static int finish(bind_run_scope *call, int status)
{
    lua_State *L = call->scope.L;
    call->self->busy = false;
    bind_watch_stop(&call->watch);
    lua_rawgeti(L, call->home, BIND_HOME_OBJECT);
    if (call->run) {
        lua_pushvalue(L, -1);
        lua_rawseti(L, call->scope.home, BIND_MODEL_LAST_RUN);
        bind_refresh_records(call);
        bind_weigh(L, &call->self->holder, lg_run_describe(call->run).bytes);
    }
    bind_weigh(L, &call->scope.owner->holder, lg_model_bytes(call->scope.model));
    bind_watch_check(&call->watch, status);
    return 1;
}

/* Pushes a run of the model that is argument 1, as yet empty, and then its home. */
static bind_run *push_empty_run(const bind_scope *scope)
{
    lua_State *L = scope->L;
    bind_run *self = bind_new_holder(L, &bind_run_class, sizeof *self, release_run);
    self->owner = scope->owner;
    lua_pushvalue(L, 1);
    lua_rawseti(L, -2, BIND_RUN_MODEL);
    return self;
}

/* m:run{ options } -> run */
static int model_run(lua_State *L)
{
    bind_run_scope call;
    bind_begin_model(&call.scope, L, 2);
    lg_run_options options = read_run_options(&call.scope, 2);
    call.self = push_empty_run(&call.scope);
    call.home = lua_gettop(L);
    call.run = NULL;
    bind_run_work(&call);
    int status = lg_run_new(call.scope.model, &options, &call.run);
    call.self->holder.object = call.run;
    return finish(&call, status);
}

void bind_push_run(bind_scope *scope, const lg_run_options *options)
{
    lua_State *L = scope->L;
    bind_run *self = push_empty_run(scope);
    lg_run *run = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, scope);
    int status = lg_run_new(scope->model, options, &run);
    self->holder.object = run;
    bind_watch_end(&watch, status);
    bind_weigh(L, &self->holder, lg_run_describe(run).bytes);
    lua_pop(L, 1);
}

/* run:extend(duration[, { set }]) -> run */
static int run_extend(lua_State *L)
{
    static const char *const keys[] = {"set", NULL};
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    double duration = check_duration(L, bind_number(L, 2, "duration"));
    bind_settings settings = bind_read_settings(&call.scope, bind_options(L, 3, keys), "set");
    bind_run_work(&call);
    return finish(&call, lg_run_extend(call.run, duration, settings.count, settings.at));
}

/* run:parts() -> the parts that the model had when the run began */
static int run_parts(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 1);
    int count = lg_run_describe(call.run).part_count;
    int length = 0;
    lua_newtable(L);
    for (int part = LG_GROUND + 1; part < count; part++) {
        bool is_variable = call.scope.model->parts.at[part].kind->role == LG_ROLE_VARIABLE;
        if (!is_variable && lg_run_has_part(call.run, part)) {
            bind_push_part(&call.scope, part);
            lua_rawseti(L, -2, ++length);
        }
    }
    return 1;
}

static void push_stats(lua_State *L, const lg_run_info *info)
{
    lua_createtable(L, 0, 5);
    bind_set_count(L, "steps", info->steps);
    bind_set_count(L, "rejected", info->rejected);
    bind_set_count(L, "evaluations", info->evaluations);
    bind_set_flag(L, "native", info->native);
    bind_set_number(L, "stepped", info->stepped);
    bind_set_number(L, "seconds", info->seconds);
    luaL_setmetatable(L, "lagrange.stats");
}

enum run_field { START_TIME, END_TIME, STOPPED, STATS, POINTER };

static int run_field(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 2);
    lg_run_info info = lg_run_describe(call.run);
    if (bind_tag(L) == START_TIME || bind_tag(L) == END_TIME) {
        lua_pushnumber(L, bind_tag(L) == START_TIME ? info.start_time : info.end_time);
    } else if (bind_tag(L) == STOPPED) {
        lua_pushboolean(L, info.stopped);
    } else if (bind_tag(L) == STATS) {
        push_stats(L, &info);
    } else {
        lua_pushlightuserdata(L, call.run);
    }
    return 1;
}

static int push_records(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 2);
    bind_push_records(&call, bind_tag(L));
    return 1;
}

static void append_count(lua_State *L, double count, const char *noun)
{
    if (count > 0) {
        bind_push_format(L, ", %.0f %s%s", count, noun, bind_plural(count));
        lua_concat(L, 2);
    }
}

static int run_to_string(lua_State *L)
{
    if (((const bind_run *)lua_touserdata(L, 1))->busy) {
        lua_pushliteral(L, "run in progress");
        return 1;
    }
    bind_run_scope call;
    bind_begin_run(&call, L, 1);
    lg_run_info info = lg_run_describe(call.run);
    bind_push_format(L, "run from t = %.9g to %.9g%s", info.start_time, info.end_time,
                     info.stopped ? " (stopped)" : "");
    append_count(L, lg_run_row_count(call.run, LG_ROWS_SAMPLES, LG_GROUND), "sample");
    append_count(L, info.steps, "step");
    append_count(L, info.impact_count, "impact");
    append_count(L, info.event_count, "event");
    return 1;
}

static const bind_function fields[] = {
    {"start_time", run_field, START_TIME},
    {"end_time", run_field, END_TIME},
    {"stopped", run_field, STOPPED},
    {"stats", run_field, STATS},
    {"model", bind_read_slot, BIND_RUN_MODEL},
    {"pointer", run_field, POINTER},
    {"impacts", push_records, LG_RECORD_IMPACT},
    {"events", push_records, LG_RECORD_EVENT},
    {"jumps", push_records, LG_RECORD_JUMP},
    {0},
};

const bind_class bind_run_class = {
    .name = "run",
    .prefix = "run:",
    .methods = (const bind_function[]){{"extend", run_extend, 0}, {"parts", run_parts, 0}, {0}},
    .fields = fields,
    .metamethods = (const bind_function[]){{"__tostring", run_to_string, 0}, {0}},
};

void bind_open_run(lua_State *L)
{
    bind_define_class(L, &bind_run_class);
    bind_add_methods(L, &bind_model_class, (const bind_function[]){{"run", model_run, 0}, {0}});
}
