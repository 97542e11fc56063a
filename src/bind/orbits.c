/* m:periodic and m:continuation. Their results are tables, whose methods are in
 * lagrange/results.lua. */
#include "bind/bind.h"

#include <math.h>

/* The options that both calls take. The first of them are those of a point's run. */
#define RUN_KEYS "start", "integrator", "disable", "native"
#define SHARED_KEYS RUN_KEYS, "set", "period", "section", "returns", "hold", "drift"
enum { RUN_KEY_COUNT = 4, PERIOD = 5, SECTION, RETURNS, HOLD, DRIFT, PARAMETER, TO };
enum { MOST_RETURNS = 1000 };

static void release_branch(void *branch)
{
    lg_branch_free(branch);
}

static lg_orbit_options read_options(bind_scope *scope, int first, lg_run_options *run)
{
    lua_State *L = scope->L;
    lg_orbit_options options = lg_orbit_defaults();
    if (!lua_isnil(L, first + PERIOD)) {
        lg_expr *period = BIND_SCRATCH(scope, lg_expr, 1);
        *period = bind_expression(scope, first + PERIOD, "period");
        options.period = period;
    }
    if (!lua_isnil(L, first + SECTION)) {
        options.section = bind_firing_part(scope, first + SECTION, "section");
    }
    if (!lua_isnil(L, first + RETURNS)) {
        options.returns = bind_integer(L, first + RETURNS, "returns", 1, MOST_RETURNS);
    }
    bind_quantity hold = bind_read_quantities(scope, first + HOLD, "hold");
    bind_quantity drift = bind_read_quantities(scope, first + DRIFT, "drift");
    options.hold_count = hold.count;
    options.hold = hold.at;
    options.drift_count = drift.count;
    options.drift = drift.at;
    *run = bind_pick_run_options(scope, false);
    options.run = run;
    return options;
}

static void push_steady(bind_scope *scope, const lg_steady *steady, const char *kind)
{
    lua_State *L = scope->L;
    lua_newtable(L);
    luaL_setmetatable(L, kind);
    bind_push_snapshot(scope, steady->settings, steady->setting_count);
    lua_setfield(L, -2, "values");
    bind_set_flag(L, "stable", steady->stable);
    bind_push_complex(L, steady->multiplier_count, steady->multipliers);
    lua_setfield(L, -2, steady->period > 0 ? "multipliers" : "eigenvalues");
    if (steady->period > 0) {
        bind_set_number(L, "period", steady->period);
    }
}

static void push_points(bind_scope *scope, int count, const lg_steady *points)
{
    lua_State *L = scope->L;
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        push_steady(scope, &points[i], "lagrange.branch_point");
        bind_set_number(L, "value", points[i].value);
        if (points[i].kind) {
            lua_pushstring(L, points[i].kind);
            lua_setfield(L, -2, "kind");
            bind_set_count(L, "after", points[i].after);
            lua_pushnil(L); /* it is on the edge of stability */
            lua_setfield(L, -2, "stable");
        }
        lua_rawseti(L, -2, i + 1);
    }
}

/* m:periodic{ period | section, returns, hold, drift } -> table */
static int model_periodic(lua_State *L)
{
    static const char *const keys[] = {SHARED_KEYS, NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    lg_run_options run;
    lg_orbit_options options = read_options(&scope, bind_options(L, 2, keys), &run);
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_branch);
    lg_branch *orbit = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int status = lg_model_periodic(scope.model, &options, &orbit);
    holder->object = orbit;
    bind_watch_end(&watch, status);
    push_steady(&scope, orbit->points, "lagrange.orbit");
    run.duration = orbit->points->period;
    run.settings = orbit->points->settings;
    run.setting_count = orbit->points->setting_count;
    bind_push_run(&scope, &run);
    lua_setfield(L, -2, "run");
    return 1;
}

/* m:continuation{ parameter, to, ... } -> table */
static int model_continuation(lua_State *L)
{
    static const char *const keys[] = {SHARED_KEYS, "parameter", "to", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int first = bind_options(L, 2, keys);
    lg_run_options run;
    lg_orbit_options options = read_options(&scope, first, &run);
    lg_expr parameter = bind_expression(&scope, first + PARAMETER, "parameter");
    double to = bind_number(L, first + TO, "to");
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_branch);
    lg_branch *branch = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int status = lg_model_continuation(scope.model, &options, parameter, to, &branch);
    holder->object = branch;
    bind_watch_end(&watch, status);
    push_points(&scope, branch->point_count, branch->points);
    luaL_setmetatable(L, "lagrange.branch");
    push_points(&scope, branch->bifurcation_count, branch->bifurcations);
    lua_setfield(L, -2, "bifurcations");
    lua_pushstring(L, branch->ending);
    lua_setfield(L, -2, "ending");
    bind_push_expression(&scope, parameter);
    lua_setfield(L, -2, "parameter");
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, "model");
    lua_createtable(L, 0, RUN_KEY_COUNT);
    for (int i = 0; i < RUN_KEY_COUNT; i++) {
        lua_pushvalue(L, first + i);
        lua_setfield(L, -2, keys[i]);
    }
    lua_setfield(L, -2, "options");
    holder->object = NULL;
    lg_branch_free(branch);
    return 1;
}

/* measure_point(model, options of a run, measure) -> number. An equilibrium has no duration. */
static int internal_measure_point(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 3);
    if (!lua_istable(L, 2)) {
        bind_refuse(L, 2, "options", "a table");
    }
    lg_sweep_measure measure = {.name = "measure"};
    bind_read_measure(&scope, 3, &measure);
    if (measure.kind != LG_MEASURE_FINAL && measure.kind != LG_MEASURE_REDUCED) {
        bind_error(L, "a branch's measure is an expression, or { e, reduce = \"max\" }");
    }
    lg_run_options options = bind_pick_run_options(&scope, true);
    bool reduces = measure.kind == LG_MEASURE_REDUCED;
    options.duration = reduces ? options.duration : 0;
    options.samples = 2;
    bind_push_run(&scope, &options);
    const bind_run *self = lua_touserdata(L, -1);
    double value = 0, from = isnan(measure.from) ? options.start : measure.from;
    double to = isnan(measure.to) ? options.start + options.duration : measure.to;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch,
                   options.duration > 0
                       ? lg_run_reduce(self->holder.object, measure.e, measure.reduction, from, to,
                                       &value, NULL)
                       : lg_run_at(self->holder.object, 1, &options.start, 1, &measure.e, &value));
    if (reduces && options.duration == 0) {
        value = measure.reduction == LG_REDUCE_INTEGRAL ? 0
                : measure.reduction == LG_REDUCE_RMS    ? fabs(value)
                                                        : value;
    }
    lua_pushnumber(L, value);
    return 1;
}

void bind_open_orbits(lua_State *L)
{
    static const bind_function methods[] = {
        {"periodic", model_periodic, 0}, {"continuation", model_continuation, 0}, {0}};
    bind_add_methods(L, &bind_model_class, methods);
    bind_export(L, BIND_INTERNAL,
                (const bind_function[]){{"measure_point", internal_measure_point, 0}, {0}});
}
