/* m:sweep. sweep_results.c reads what it gives. */
#include "bind/bind.h"
#include "sweep/table.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum sweep_option { DURATION, OVER = BIND_RUN_KEY_COUNT, MEASURE, THREADS, SHARD, CARRY };
enum { MOST_THREADS = 1024 };

/* In the order of lg_reduction. */
static const char *const reductions[] = {"max", "min", "mean", "rms", "integral", NULL};

static lg_sweep_axis read_axis(bind_scope *scope, int index)
{
    lua_State *L = scope->L;
    int others = 0;
    if (!lua_istable(L, index) || bind_count_items(L, index, "over", &others) != 2 || others > 0) {
        bind_error(L, "each item of 'over' must be a variable and its values, as in "
                      "over = { { x, { 1, 2, 3 } } }");
    }
    lg_sweep_axis axis = {0};
    lua_rawgeti(L, index, 1);
    axis.variable = bind_expression(scope, lua_gettop(L), "over");
    lua_rawgeti(L, index, 2);
    axis.values = bind_numbers(scope, -1, "over", &axis.count);
    lua_pop(L, 2);
    return axis;
}

static void read_axes(bind_scope *scope, int index, lg_sweep_options *options)
{
    lua_State *L = scope->L;
    if (!lua_istable(L, index)) {
        bind_refuse(L, index, "over", "a list of { variable, array }");
    }
    options->axis_count = bind_array_length(L, index, "over");
    lg_sweep_axis *axes = BIND_SCRATCH(scope, lg_sweep_axis, options->axis_count);
    for (int a = 0; a < options->axis_count; a++) {
        lua_rawgeti(L, index, a + 1);
        axes[a] = read_axis(scope, lua_gettop(L));
        lua_pop(L, 1);
    }
    options->axes = axes;
}

static int read_reduction(lua_State *L, int index)
{
    const char *name = bind_string(L, index, "reduce");
    for (int i = 0; reductions[i]; i++) {
        if (strcmp(name, reductions[i]) == 0) {
            return i;
        }
    }
    bind_push_strings(L, reductions);
    bind_unknown(L, "reduction", index, -1);
}

/* { lyapunov = k, from } */
static bool read_exponent(lua_State *L, int index, lg_sweep_measure *measure)
{
    static const char *const keys[] = {"lyapunov", "from", NULL};
    lua_pushliteral(L, "lyapunov");
    lua_rawget(L, index);
    if (lua_isnil(L, -1)) {
        return false;
    }
    int first = bind_options(L, index, keys);
    measure->kind = LG_MEASURE_LYAPUNOV;
    measure->part = bind_integer(L, first, "lyapunov", 1, INT_MAX) - 1;
    measure->from = bind_optional_number(L, first + 1, "from", NAN);
    return true;
}

void bind_read_measure(bind_scope *scope, int index, lg_sweep_measure *measure)
{
    enum { REDUCE, AT, FROM, TO };
    static const char *const keys[] = {"reduce", "at", "from", "to", NULL};
    lua_State *L = scope->L;
    if (lua_type(L, index) == LUA_TNUMBER) {
        bind_error(L,
                   "the measure '%s' is a plain number; a measure's options go beside its "
                   "expression, as in { e, reduce = \"max\", from = 1 }",
                   measure->name);
    }
    if (!lua_istable(L, index) || bind_is_plain_vector(L, index)) {
        measure->e = bind_expression(scope, index, measure->name);
        return;
    }
    if (read_exponent(L, index, measure)) {
        return;
    }
    int others = 0;
    if (bind_count_items(L, index, measure->name, &others) > 1) {
        bind_error(L, "the measure '%s' lists several items; give each expression its own name",
                   measure->name);
    }
    lua_rawgeti(L, index, 1);
    measure->e = bind_expression(scope, lua_gettop(L), measure->name);
    int first = bind_item_options(L, index, keys);
    bool reduces = !lua_isnil(L, first + REDUCE), fires = !lua_isnil(L, first + AT);
    measure->from = bind_optional_number(L, first + FROM, "from", NAN);
    measure->to = bind_optional_number(L, first + TO, "to", NAN);
    if (reduces && fires) {
        bind_error(L, "give the measure '%s' one of 'reduce' and 'at', not both", measure->name);
    } else if (reduces) {
        measure->kind = LG_MEASURE_REDUCED;
        measure->reduction = read_reduction(L, first + REDUCE);
    } else if (fires) {
        measure->kind = LG_MEASURE_FIRINGS;
        measure->part = bind_firing_part(scope, first + AT, "at");
    } else if (!isnan(measure->from) || !isnan(measure->to)) {
        bind_error(L, "in the measure '%s', 'from' and 'to' need 'reduce' or 'at'", measure->name);
    }
}

static int compare_measures(const void *left, const void *right)
{
    return strcmp(((const lg_sweep_measure *)left)->name, ((const lg_sweep_measure *)right)->name);
}

/* In the order of their names, so that nothing depends on Lua's hashing. */
static void read_measures(bind_scope *scope, int index, lg_sweep_options *options)
{
    lua_State *L = scope->L;
    int most = 0, count = 0, top = lua_gettop(L);
    if (!lua_istable(L, index)) {
        bind_refuse(L, index, "measure", "a table from name to expression");
    }
    if (bind_count_items(L, index, "measure", &most) > 0) {
        bind_error(L, "each item of 'measure' needs a name, as in measure = { x = e }");
    }
    lg_sweep_measure *measures = BIND_SCRATCH(scope, lg_sweep_measure, most);
    for (lua_pushnil(L); count < most && lua_next(L, index); lua_settop(L, top + 1)) {
        if (lua_type(L, top + 1) != LUA_TSTRING) {
            bind_error(L, "the keys of 'measure' must be names, not %s",
                       bind_describe(L, top + 1).text);
        }
        const char *key = bind_string(L, top + 1, "measure");
        size_t size = strlen(key) + 1;
        measures[count] =
            (lg_sweep_measure){.name = memcpy(BIND_SCRATCH(scope, char, size), key, size)};
        bind_read_measure(scope, top + 2, &measures[count++]);
    }
    lua_settop(L, top);
    qsort(measures, (size_t)count, sizeof *measures, compare_measures);
    options->measure_count = count;
    options->measures = measures;
}

static void read_shard(lua_State *L, int index, lg_sweep_options *options)
{
    if (lua_isnil(L, index)) {
        return;
    }
    if (!lua_istable(L, index) || bind_array_length(L, index, "shard") != 2) {
        bind_refuse(L, index, "shard", "{ k, n }, for the k-th of n");
    }
    lua_rawgeti(L, index, 2);
    options->shard_count = bind_integer(L, lua_gettop(L), "shard[2]", 1, INT_MAX);
    lua_rawgeti(L, index, 1);
    options->shard = bind_integer(L, lua_gettop(L), "shard[1]", 1, options->shard_count) - 1;
    lua_pop(L, 2);
}

/* m:sweep{ options } -> sweep */
static int model_sweep(lua_State *L)
{
    static const char *const keys[] = {BIND_RUN_KEYS, "over",  "measure", "threads",
                                       "shard",       "carry", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int first = bind_options(L, 2, keys);
    lg_sweep_options options = lg_sweep_defaults();
    read_axes(&scope, first + OVER, &options);
    read_measures(&scope, first + MEASURE, &options);
    lg_expr duration;
    if (bind_test(L, first + DURATION, &bind_expression_class)) {
        duration = bind_expression(&scope, first + DURATION, "duration");
        options.duration = &duration;
        lua_pushnumber(L, 0);
        lua_replace(L, first + DURATION);
    }
    lg_run_options run = bind_read_run_options(&scope, first);
    options.run = &run;
    if (!lua_isnil(L, first + THREADS)) {
        options.threads = bind_integer(L, first + THREADS, "threads", 1, MOST_THREADS);
    }
    read_shard(L, first + SHARD, &options);
    options.carry = bind_flag(L, first + CARRY, "carry");
    lua_rawgeti(L, scope.home, BIND_MODEL_ACTIONS);
    uint64_t actions = bind_digest_functions(L, lua_gettop(L));
    lua_pop(L, 1);

    bind_holder *holder = bind_new_sweep(L);
    lua_pop(L, 1);
    lg_sweep *sweep = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int status = lg_sweep_new(scope.model, &options, &sweep);
    holder->object = sweep;
    bind_watch_stop(&watch);
    if (sweep) {
        sweep->code += actions;
        lua_pushvalue(L, -1);
        lua_rawseti(L, scope.home, BIND_MODEL_LAST_SWEEP);
        bind_weigh(L, holder, lg_sweep_describe(sweep).bytes);
    }
    bind_weigh(L, &scope.owner->holder, lg_model_bytes(scope.model));
    bind_watch_check(&watch, status);
    return 1;
}

void bind_open_sweep(lua_State *L)
{
    bind_add_methods(L, &bind_model_class, (const bind_function[]){{"sweep", model_sweep, 0}, {0}});
}
