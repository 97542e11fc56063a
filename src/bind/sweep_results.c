/* Reading a sweep's results, and what lagrange.sweep_file needs to store and restore them. */
#include "base/digest.h"
#include "bind/bind.h"
#include "sweep/table.h"

#include <inttypes.h>
#include <stdio.h>

enum sweep_slot { AXES = BIND_HOME_OWN, MEASURES };

static void release_sweep(void *sweep)
{
    lg_sweep_free(sweep);
}

bind_holder *bind_new_sweep(lua_State *L)
{
    return bind_new_holder(L, &bind_sweep_class, sizeof(bind_holder), release_sweep);
}

/* The sweep of argument 1. It pushes the sweep's home. */
static lg_sweep *hold_sweep(lua_State *L)
{
    bind_holder *holder = bind_self(L, &bind_sweep_class);
    lua_getuservalue(L, 1);
    return bind_hold(L, holder, lua_gettop(L));
}

static void push_measures(lua_State *L, const lg_sweep *sweep)
{
    lua_createtable(L, sweep->measure_count, 0);
    for (int k = 0; k < sweep->measure_count; k++) {
        bind_append_string(L, sweep->measures[k].name);
    }
}

static void push_axes(lua_State *L, const lg_sweep *sweep)
{
    lua_createtable(L, sweep->axis_count, 0);
    for (int a = 0; a < sweep->axis_count; a++) {
        lua_createtable(L, 0, 2);
        lua_pushstring(L, sweep->axes[a].name);
        lua_setfield(L, -2, "name");
        bind_push_numbers(L, sweep->axes[a].values, sweep->axes[a].count, 1);
        lua_setfield(L, -2, "values");
        lua_rawseti(L, -2, a + 1);
    }
}

static int find_measure(lua_State *L, const lg_sweep *sweep, int index)
{
    const char *name = bind_string(L, index, "name");
    for (int k = 0; k < sweep->measure_count; k++) {
        if (strcmp(name, sweep->measures[k].name) == 0) {
            return k;
        }
    }
    push_measures(L, sweep);
    bind_unknown(L, "measure", index, -1);
}

/* The member whose indices are the arguments from `first` to `last`. */
static int find_member(lua_State *L, const lg_sweep *sweep, int first, int last)
{
    if (last - first + 1 != sweep->axis_count) {
        bind_error(L, "expected %d %s, one for each variable of 'over', not %d", sweep->axis_count,
                   sweep->axis_count == 1 ? "index" : "indices", last - first + 1);
    }
    int member = 0;
    for (int a = 0; a < sweep->axis_count; a++) {
        const lg_sweep_axis *axis = &sweep->axes[a];
        double index = lua_type(L, first + a) == LUA_TNUMBER ? lua_tonumber(L, first + a) : 0;
        if (!(index >= 1 && index <= axis->count) || index != (int)index) {
            bind_error(L, "the index for '%s' must be a whole number from 1 to %d, not %s",
                       axis->name, axis->count, bind_describe(L, first + a).text);
        }
        member = member * axis->count + (int)index - 1;
    }
    return member;
}

static void push_result(lua_State *L, const lg_sweep *sweep, int measure, int member)
{
    const double *values = NULL;
    int count = lg_sweep_values(sweep, measure, member, &values), shards = sweep->info.shard_count;
    if (count < 0) {
        bind_error(L,
                   "that member is in shard %d of %d, and this is shard %d; lg.read_sweep joins "
                   "shards",
                   lg_sweep_shard_of(sweep, member) + 1, shards, sweep->info.shard + 1);
    }
    if (sweep->measures[measure].kind == LG_MEASURE_FIRINGS) {
        bind_push_numbers(L, values, count, 1);
    } else {
        lua_pushnumber(L, *values);
    }
}

/* sweep:get(name, i, j, ...) -> number or array */
static int sweep_get(lua_State *L)
{
    int last = lua_gettop(L) < 2 ? 2 : lua_gettop(L);
    lua_settop(L, last);
    const lg_sweep *sweep = hold_sweep(L);
    int measure = find_measure(L, sweep, 2);
    push_result(L, sweep, measure, find_member(L, sweep, 3, last));
    return 1;
}

/* sweep:status(i, j, ...) -> string */
static int sweep_status(lua_State *L)
{
    int last = lua_gettop(L);
    const lg_sweep *sweep = hold_sweep(L);
    lua_pushstring(L, lg_sweep_status(sweep, find_member(L, sweep, 2, last)));
    return 1;
}

/* A member that is made on first use, so that a loop may name it each time round. */
static int push_kept(lua_State *L)
{
    int slot = bind_tag(L);
    const lg_sweep *sweep = hold_sweep(L);
    int home = lua_gettop(L);
    lua_rawgeti(L, home, slot);
    if (lua_isnil(L, -1)) {
        (slot == AXES ? push_axes : push_measures)(L, sweep);
        lua_pushvalue(L, -1);
        lua_rawseti(L, home, slot);
    }
    return 1;
}

static int sweep_stats(lua_State *L)
{
    lg_sweep_info info = lg_sweep_describe(hold_sweep(L));
    lua_newtable(L);
    bind_set_count(L, "done", info.done);
    bind_set_count(L, "stopped", info.stopped);
    bind_set_count(L, "failed", info.failed);
    bind_set_count(L, "not_run", info.not_run);
    bind_set_count(L, "steps", info.steps);
    bind_set_count(L, "threads", info.threads);
    bind_set_flag(L, "native", info.native);
    bind_set_number(L, "seconds", info.seconds);
    return 1;
}

static int sweep_identity(lua_State *L)
{
    lua_pushstring(L, hold_sweep(L)->info.identity);
    return 1;
}

static int sweep_pointer(lua_State *L)
{
    lua_pushlightuserdata(L, hold_sweep(L));
    return 1;
}

static int sweep_to_string(lua_State *L)
{
    const lg_sweep *sweep = hold_sweep(L);
    const lg_sweep_info *info = &sweep->info;
    lua_pushliteral(L, "sweep over ");
    for (int a = 0; a < sweep->axis_count; a++) {
        lua_pushfstring(L, "%s%s (%d)", a > 0 ? " x " : "", sweep->axes[a].name,
                        sweep->axes[a].count);
        lua_concat(L, 2);
    }
    if (info->shard_count > 1) {
        lua_pushfstring(L, ", shard %d of %d", info->shard + 1, info->shard_count);
        lua_concat(L, 2);
    }
    const int counts[] = {info->done, info->stopped, info->failed, info->not_run};
    static const char *const words[] = {"done", "stopped", "failed", "not run"};
    for (int i = 0, shown = 0; i < 4; i++) {
        if (counts[i] > 0) {
            lua_pushfstring(L, "%s %d %s", shown++ > 0 ? "," : ":", counts[i], words[i]);
            lua_concat(L, 2);
        }
    }
    return 1;
}

static void push_digest(lua_State *L, uint64_t digest)
{
    char digits[17];
    (void)snprintf(digits, sizeof digits, "%016" PRIx64, digest);
    lua_pushstring(L, digits);
}

/* internal.sweep_layout(sweep) -> a lagrange.SweepLayout; see sweep_file.lua */
static int internal_layout(lua_State *L)
{
    const lg_sweep *sweep = hold_sweep(L);
    lua_newtable(L);
    push_axes(L, sweep);
    lua_setfield(L, -2, "axes");
    push_measures(L, sweep);
    lua_setfield(L, -2, "measures");
    lua_newtable(L);
    for (int k = 0; k < sweep->measure_count; k++) {
        lua_pushboolean(L, sweep->measures[k].kind == LG_MEASURE_FIRINGS);
        lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "firings");
    bind_set_count(L, "shard", sweep->info.shard + 1);
    bind_set_count(L, "shards", sweep->info.shard_count);
    lua_pushstring(L, sweep->info.identity);
    lua_setfield(L, -2, "identity");
    bind_set_count(L, "line", sweep->line);
    push_digest(L, sweep->code);
    lua_setfield(L, -2, "code");
    return 1;
}

/* internal.sweep_member(sweep, number) -> its status, and its result for each measure */
static int internal_member(lua_State *L)
{
    lua_settop(L, 2);
    const lg_sweep *sweep = hold_sweep(L);
    int member = bind_integer(L, 2, "member", 1, sweep->info.member_count) - 1;
    lua_pushstring(L, lg_sweep_status(sweep, member));
    lua_createtable(L, sweep->measure_count, 0);
    for (int k = 0; k < sweep->measure_count; k++) {
        push_result(L, sweep, k, member);
        lua_rawseti(L, -2, k + 1);
    }
    return 2;
}

/* Pushes layout[key][i + 1], and returns its index. */
static int push_item(lua_State *L, const char *key, int i)
{
    lua_getfield(L, 1, key);
    luaL_checktype(L, -1, LUA_TTABLE);
    lua_rawgeti(L, -1, i + 1);
    lua_remove(L, -2);
    return lua_gettop(L);
}

static int length_of(lua_State *L, const char *key)
{
    lua_getfield(L, 1, key);
    int length = bind_array_length(L, -1, key);
    lua_pop(L, 1);
    return length;
}

/* The names stay in the layout, which is argument 1. */
static lg_sweep_options read_layout(bind_scope *scope)
{
    lua_State *L = scope->L;
    lg_sweep_options options = lg_sweep_defaults();
    options.axis_count = length_of(L, "axes");
    options.measure_count = length_of(L, "measures");
    lg_sweep_axis *axes = BIND_SCRATCH(scope, lg_sweep_axis, options.axis_count);
    lg_sweep_measure *measures = BIND_SCRATCH(scope, lg_sweep_measure, options.measure_count);
    int top = lua_gettop(L);
    for (int a = 0; a < options.axis_count; a++, lua_settop(L, top)) {
        int axis = push_item(L, "axes", a);
        lua_getfield(L, axis, "name");
        axes[a] = (lg_sweep_axis){.name = bind_string(L, axis + 1, "name")};
        lua_getfield(L, axis, "values");
        axes[a].values = bind_numbers(scope, -1, axes[a].name, &axes[a].count);
    }
    for (int k = 0; k < options.measure_count; k++, lua_settop(L, top)) {
        const char *name = bind_string(L, push_item(L, "measures", k), "name");
        bool fires = lua_toboolean(L, push_item(L, "firings", k));
        measures[k] =
            (lg_sweep_measure){.name = name, .kind = fires ? LG_MEASURE_FIRINGS : LG_MEASURE_FINAL};
    }
    options.axes = axes;
    options.measures = measures;
    return options;
}

/* Stores one member's item of the column at the top of the stack. */
static bool restore_result(lua_State *L, lg_sweep *sweep, int measure, int member)
{
    lua_rawgeti(L, -1, member + 1);
    double value = lua_tonumber(L, -1), *values = &value;
    int count = 1, item = lua_gettop(L);
    if (sweep->measures[measure].kind == LG_MEASURE_FIRINGS) {
        count = bind_array_length(L, item, "firings");
        values = lua_newuserdata(L, (size_t)count * sizeof *values);
        for (int i = 0; i < count; i++, lua_pop(L, 1)) {
            lua_rawgeti(L, item, i + 1);
            values[i] = lua_tonumber(L, -1);
        }
    }
    bool stored = lg_sweep_store(sweep, member, measure, count, values);
    lua_settop(L, item - 1);
    return stored;
}

/* internal.restore_sweep(layout) -> a whole sweep. The layout also has `statuses`, by member, and
 * `results`, by measure and then by member; and it may have a `warning` to give. */
static int internal_restore(lua_State *L)
{
    bind_scope scope;
    bind_begin(&scope, L, 1);
    luaL_checktype(L, 1, LUA_TTABLE);
    lg_sweep_options options = read_layout(&scope);
    bind_holder *holder = bind_new_sweep(L);
    int home = lua_gettop(L);
    lg_sweep *sweep = NULL;
    lg_error error;
    if (lg_sweep_table_new(&options, &error, &sweep) != LG_OK) {
        bind_error(L, "%s", error.message);
    }
    holder->object = sweep;
    bool stored = true;
    for (int k = 0; k < sweep->measure_count; k++, lua_settop(L, home)) {
        luaL_checktype(L, push_item(L, "results", k), LUA_TTABLE);
        for (int member = 0; member < sweep->row_count && stored; member++) {
            stored = restore_result(L, sweep, k, member);
        }
    }
    for (int member = 0; member < sweep->row_count && stored; member++, lua_settop(L, home)) {
        const char *status = bind_string(L, push_item(L, "statuses", member), "status");
        stored = lg_sweep_store_status(sweep, member, status);
    }
    if (!stored) {
        bind_error(L, "out of memory");
    }
    lua_getfield(L, 1, "identity");
    (void)snprintf(sweep->info.identity, sizeof sweep->info.identity, "%s",
                   bind_string(L, home + 1, "identity"));
    lua_getfield(L, 1, "warning");
    if (!lua_isnil(L, -1)) {
        bind_warn(L, bind_string(L, home + 2, "warning"));
    }
    lg_sweep_tally(sweep);
    bind_weigh(L, holder, sweep->info.bytes);
    lua_settop(L, home - 1);
    return 1;
}

/* internal.digest(text) -> 16 hexadecimal digits */
static int internal_digest(lua_State *L)
{
    size_t length = 0;
    const char *text = luaL_checklstring(L, 1, &length);
    push_digest(L, lg_digest_bytes(text, length));
    return 1;
}

const bind_class bind_sweep_class = {
    .name = "sweep",
    .prefix = "sweep:",
    .methods = (const bind_function[]){{"get", sweep_get, 0}, {"status", sweep_status, 0}, {0}},
    .fields = (const bind_function[]){{"axes", push_kept, AXES},
                                      {"measures", push_kept, MEASURES},
                                      {"stats", sweep_stats, 0},
                                      {"identity", sweep_identity, 0},
                                      {"pointer", sweep_pointer, 0},
                                      {0}},
    .metamethods = (const bind_function[]){{"__tostring", sweep_to_string, 0}, {0}},
};

void bind_open_sweep_results(lua_State *L)
{
    static const bind_function functions[] = {{"sweep_layout", internal_layout, 0},
                                              {"sweep_member", internal_member, 0},
                                              {"restore_sweep", internal_restore, 0},
                                              {"digest", internal_digest, 0},
                                              {0}};
    bind_define_class(L, &bind_sweep_class);
    bind_export(L, BIND_INTERNAL, functions);
}
