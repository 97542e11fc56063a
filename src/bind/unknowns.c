/* m:fit and m:optimize. Their results are tables, whose methods are in lagrange/results.lua. */
#include "bind/bind.h"
#include "study/residuals.h"

#include <math.h>
#include <stdio.h>

/* The options that both calls take. A start that is assembled has no derivative. */
#define SHARED_KEYS "unknowns", "start", "integrator", "set", "disable", "native"
enum { UNKNOWNS, OWN_KEYS = 6 };

static const char *const bound_keys[] = {"min", "max", NULL};

/* Pushes the item of a table { item, key = value, ... }, then its options. Returns its index. */
static int push_item(lua_State *L, int index, const char *what, const char *form,
                     const char *const *keys)
{
    int others = 0;
    if (!lua_istable(L, index) || bind_count_items(L, index, what, &others) != 1) {
        bind_error(L, "each item of '%s' must be written %s", what, form);
    }
    int first = bind_item_options(L, index, keys);
    lua_rawgeti(L, index, 1);
    lua_replace(L, first - 1);
    return first - 1;
}

/* Each is p, or { p, min, max }. */
static const lg_unknown *read_unknowns(bind_scope *scope, int index, int *count)
{
    lua_State *L = scope->L;
    *count = bind_array_length(L, index, "unknowns");
    lg_unknown *unknowns = BIND_SCRATCH(scope, lg_unknown, *count);
    for (int j = 0, top = lua_gettop(L); j < *count; j++, lua_settop(L, top)) {
        int item = top + 1;
        unknowns[j] = (lg_unknown){.min = -INFINITY, .max = INFINITY};
        lua_rawgeti(L, index, j + 1);
        if (lua_istable(L, item)) {
            item = push_item(L, item, "unknowns", "p or { p, min = 0, max = 1 }", bound_keys);
            unknowns[j].min = bind_optional_number(L, item + 1, "min", -INFINITY);
            unknowns[j].max = bind_optional_number(L, item + 2, "max", INFINITY);
        }
        if (lua_type(L, item) == LUA_TNUMBER) {
            bind_refuse(L, item, "unknowns", "a list of parameters or initial values");
        }
        unknowns[j].variable = bind_expression(scope, item, "unknowns");
    }
    return unknowns;
}

/* Appends settings to those of a run, in place of any of the same variables. */
static void add_settings(bind_scope *scope, lg_run_options *run, int count, const lg_setting *more)
{
    lg_setting *all = BIND_SCRATCH(scope, lg_setting, run->setting_count + count);
    int total = 0;
    for (int i = 0; i < run->setting_count; i++) {
        bool stays = true;
        for (int k = 0; k < count; k++) {
            stays &= more[k].variable != run->settings[i].variable;
        }
        all[total] = run->settings[i];
        total += stays;
    }
    for (int k = 0; k < count; k++) {
        all[total++] = more[k];
    }
    run->settings = all;
    run->setting_count = total;
}

/* Pushes a result with its `unknowns` and `values`, and gives those values to `run`. */
static void push_result(bind_scope *scope, const char *kind, int count, const lg_unknown *unknowns,
                        const double *values, lg_run_options *run)
{
    lua_State *L = scope->L;
    lg_setting *found = BIND_SCRATCH(scope, lg_setting, count);
    lua_newtable(L);
    luaL_setmetatable(L, kind);
    lua_createtable(L, count, 0);
    for (int j = 0; j < count; j++) {
        found[j] = (lg_setting){unknowns[j].variable, values[j]};
        bind_push_expression(scope, unknowns[j].variable);
        lua_rawseti(L, -2, j + 1);
    }
    lua_setfield(L, -2, "unknowns");
    add_settings(scope, run, count, found);
    bind_push_snapshot(scope, run->settings, run->setting_count);
    lua_setfield(L, -2, "values");
}

/* ---- m:fit ---- */

static const double *read_column(bind_scope *scope, int index, const char *what, int k, int rows)
{
    int count = 0;
    const double *column = bind_readings(scope, index, what, &count);
    if (count != rows) {
        bind_error(scope->L, "in data set %d, 't' and '%s' differ in length: %d and %d", k + 1,
                   what, rows, count);
    }
    return column;
}

static lg_data_set read_data_set(bind_scope *scope, int index, int k)
{
    enum { T = 1, Y, ERROR, SET };
    static const char *const keys[] = {"t", "y", "error", "set", NULL};
    lua_State *L = scope->L;
    int item = push_item(L, index, "data", "{ e, t = array, y = array }", keys);
    lg_data_set set = {.e = bind_expression(scope, item, "data")};
    set.t = bind_readings(scope, item + T, "t", &set.count);
    set.y = read_column(scope, item + Y, "y", k, set.count);
    if (lua_type(L, item + ERROR) == LUA_TNUMBER) {
        double *errors = BIND_SCRATCH(scope, double, set.count);
        for (int i = 0; i < set.count; i++) {
            errors[i] = bind_number(L, item + ERROR, "error");
        }
        set.errors = errors;
    } else if (!lua_isnil(L, item + ERROR)) {
        set.errors = read_column(scope, item + ERROR, "error", k, set.count);
    }
    bind_settings settings = bind_read_settings(scope, item + SET, "set");
    set.setting_count = settings.count;
    set.settings = settings.at;
    return set;
}

static const lg_data_set *read_data(bind_scope *scope, int index, int *count)
{
    lua_State *L = scope->L;
    if (lua_istable(L, index)) {
        lua_pushliteral(L, "t");
        lua_rawget(L, index);
        if (!lua_isnil(L, -1)) {
            bind_error(L, "'data' is a list of data sets, as in data = { { e, t = t, y = y } }");
        }
    }
    *count = bind_array_length(L, index, "data");
    lg_data_set *data = BIND_SCRATCH(scope, lg_data_set, *count);
    for (int k = 0, top = lua_gettop(L); k < *count; k++, lua_settop(L, top)) {
        lua_rawgeti(L, index, k + 1);
        data[k] = read_data_set(scope, top + 1, k);
    }
    return data;
}

/* Sets a field to the numbers of the rows that the fit has used. */
static void set_column(lua_State *L, const char *key, const lg_data_set *set, const double *column)
{
    lua_createtable(L, set->count, 0);
    for (int i = 0, used = 0; i < set->count; i++) {
        if (lg_data_has_row(set, i)) {
            lua_pushnumber(L, column[i]);
            lua_rawseti(L, -2, ++used);
        }
    }
    lua_setfield(L, -2, key);
}

/* The run of the sets that `leader` leads, until the last of their times. */
static void push_experiment(bind_scope *scope, const lg_fitting_options *options, int leader)
{
    const lg_data_set *data = options->data;
    lg_run_options run = *options->run;
    for (int k = leader; k < options->data_count; k++) {
        for (int i = 0, rows = lg_data_leader(data, k) == leader ? data[k].count : 0; i < rows;
             i++) {
            if (lg_data_has_row(&data[k], i)) {
                run.duration = fmax(run.duration, data[k].t[i] - run.start);
            }
        }
    }
    add_settings(scope, &run, data[leader].setting_count, data[leader].settings);
    bind_push_run(scope, &run);
}

/* Sets `data` and `run` in the result on top of the stack. */
static void set_data(bind_scope *scope, const lg_fitting_options *options)
{
    lua_State *L = scope->L;
    lua_createtable(L, options->data_count, 0);
    int list = lua_gettop(L);
    for (int k = 0; k < options->data_count; k++, lua_settop(L, list)) {
        const lg_data_set *set = &options->data[k];
        int leader = lg_data_leader(options->data, k);
        if (leader == k) {
            push_experiment(scope, options, k);
        } else {
            lua_rawgeti(L, list, leader + 1);
            lua_getfield(L, -1, "run");
        }
        if (k == 0) {
            lua_pushvalue(L, -1);
            lua_setfield(L, list - 1, "run");
        }
        lua_createtable(L, 0, 5);
        lua_pushvalue(L, -2);
        lua_setfield(L, -2, "run");
        bind_push_expression(scope, set->e);
        lua_setfield(L, -2, "expression");
        set_column(L, "t", set, set->t);
        set_column(L, "y", set, set->y);
        if (set->errors) {
            set_column(L, "error", set, set->errors);
        }
        lua_rawseti(L, list, k + 1);
    }
    lua_setfield(L, -2, "data");
}

/* m:fit{ unknowns, data } -> table */
static int model_fit(lua_State *L)
{
    static const char *const keys[] = {SHARED_KEYS, "data", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int first = bind_options(L, 2, keys);
    lg_fitting_options options = lg_fitting_defaults();
    options.unknowns = read_unknowns(&scope, first + UNKNOWNS, &options.unknown_count);
    options.data = read_data(&scope, first + OWN_KEYS, &options.data_count);
    lg_run_options run = bind_pick_run_options(&scope, false);
    options.run = &run;
    int n = options.unknown_count;
    double *values = BIND_SCRATCH(&scope, double, n), chi2 = 0;
    double *covariance = BIND_SCRATCH(&scope, double, (size_t)n *(size_t)n);
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int dof =
        bind_watch_end(&watch, lg_model_fit(scope.model, &options, values, covariance, &chi2));
    push_result(&scope, "lagrange.fit", n, options.unknowns, values, &run);
    bind_set_matrix(L, "covariance", n, n, covariance);
    bind_set_count(L, "dof", dof);
    bind_set_number(L, "chi2", chi2);
    set_data(&scope, &options);
    return 1;
}

/* ---- m:optimize ---- */

static const lg_requirement *read_requirements(bind_scope *scope, int index, int *count)
{
    enum { NAME_SIZE = 32 };
    lua_State *L = scope->L;
    *count = lua_isnil(L, index) ? 0 : bind_array_length(L, index, "subject_to");
    lg_requirement *list = BIND_SCRATCH(scope, lg_requirement, *count);
    for (int k = 0, top = lua_gettop(L); k < *count; k++, lua_settop(L, top)) {
        char *name = BIND_SCRATCH(scope, char, NAME_SIZE);
        (void)snprintf(name, NAME_SIZE, "subject_to[%d]", k + 1);
        lua_rawgeti(L, index, k + 1);
        int item = push_item(L, top + 1, "subject_to", "{ measure, min = 0, max = 1 }", bound_keys);
        if (lua_isnil(L, item + 1) && lua_isnil(L, item + 2)) {
            bind_error(L, "'%s' needs a 'min' or a 'max'", name);
        }
        list[k] = (lg_requirement){{.name = name},
                                   bind_optional_number(L, item + 1, "min", -INFINITY),
                                   bind_optional_number(L, item + 2, "max", INFINITY)};
        bind_read_measure(scope, item, &list[k].measure);
    }
    return list;
}

/* m:optimize{ unknowns, minimize | maximize, subject_to, duration } -> table */
static int model_optimize(lua_State *L)
{
    enum { MINIMIZE = OWN_KEYS, MAXIMIZE, SUBJECT_TO };
    static const char *const keys[] = {SHARED_KEYS,  "minimize", "maximize",
                                       "subject_to", "duration", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int first = bind_options(L, 2, keys);
    lg_optimum_options options = lg_optimum_defaults();
    options.unknowns = read_unknowns(&scope, first + UNKNOWNS, &options.unknown_count);
    options.maximize = !lua_isnil(L, first + MAXIMIZE);
    if (options.maximize != lua_isnil(L, first + MINIMIZE)) {
        bind_error(L, "give one of 'minimize' and 'maximize'");
    }
    lg_sweep_measure objective = {.name = keys[MINIMIZE + options.maximize]};
    bind_read_measure(&scope, first + MINIMIZE + options.maximize, &objective);
    options.objective = &objective;
    options.requirements =
        read_requirements(&scope, first + SUBJECT_TO, &options.requirement_count);
    lg_run_options run = bind_pick_run_options(&scope, true);
    options.run = &run;
    double *values = BIND_SCRATCH(&scope, double, options.unknown_count), value = 0;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch, lg_model_optimize(scope.model, &options, values, &value));
    push_result(&scope, "lagrange.optimum", options.unknown_count, options.unknowns, values, &run);
    bind_set_number(L, "value", value);
    bind_push_run(&scope, &run);
    lua_setfield(L, -2, "run");
    return 1;
}

void bind_open_unknowns(lua_State *L)
{
    static const bind_function methods[] = {
        {"fit", model_fit, 0}, {"optimize", model_optimize, 0}, {0}};
    bind_add_methods(L, &bind_model_class, methods);
}
