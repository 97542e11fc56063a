/* Reading a run's motion: values, series, extremes, averages and snapshots. */
#include "bind/bind.h"
#include "initial/scan.h"
#include "model/spline.h"

#include <math.h>

/* Which rows a series has: those at given times, or one of the run's own sets. */
typedef struct row_choice {
    int count;
    const double *times;
    int rows, part;
} row_choice;

static double *sample(bind_run_scope *call, const bind_quantity *e, int count, const double *times)
{
    double *values = bind_scratch(&call->scope, (size_t)count, (size_t)e->count * sizeof(double));
    bind_run_work(call);
    bind_run_done(call, lg_run_at(call->run, count, times, e->count, e->at, values));
    return values;
}

static int push_value_at(bind_run_scope *call, double time, int index)
{
    bind_quantity e = bind_read_quantity(&call->scope, index, "e");
    bind_push_measure(call->scope.L, &e, sample(call, &e, 1, &time));
    return 1;
}

/* run:at(t, e) -> number or vector */
static int run_at(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    return push_value_at(&call, bind_number(L, 2, "t"), 3);
}

/* run:final(e) -> number or vector */
static int run_final(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 2);
    return push_value_at(&call, lg_run_describe(call.run).end_time, 2);
}

static row_choice choose_rows(bind_run_scope *call, int index)
{
    enum { AT, JUMPS, TIMES };
    static const char *const keys[] = {"at", "jumps", "times", NULL};
    lua_State *L = call->scope.L;
    int first = bind_options(L, index, keys);
    bool at = !lua_isnil(L, first + AT);
    bool jumps = bind_flag(L, first + JUMPS, "jumps");
    bool timed = !lua_isnil(L, first + TIMES);
    if (at + jumps + timed > 1) {
        bind_error(L, "give only one of 'at', 'jumps' and 'times'");
    }
    row_choice choice = {.rows = jumps ? LG_ROWS_JUMPS : LG_ROWS_SAMPLES};
    if (timed) {
        choice.times = bind_numbers(&call->scope, first + TIMES, "times", &choice.count);
        return choice;
    }
    if (at) {
        choice.rows = LG_ROWS_FIRINGS;
        choice.part = bind_firing_part(&call->scope, first + AT, "at");
    }
    choice.count = bind_check(&call->scope, lg_run_row_count(call->run, choice.rows, choice.part));
    return choice;
}

static void fill_series(bind_run_scope *call, lg_expr e, const row_choice *choice, double *values)
{
    if (!choice->times &&
        lg_run_row_count(call->run, choice->rows, choice->part) != choice->count) {
        bind_error(call->scope.L, "a finalizer extended the run during this call");
    }
    bind_run_work(call);
    bind_run_done(call, choice->times
                            ? lg_run_at(call->run, choice->count, choice->times, 1, &e, values)
                            : lg_run_series(call->run, e, choice->rows, choice->part, values));
}

/* The rows of several components, row after row. */
static double *read_rows(bind_run_scope *call, const bind_quantity *e, const row_choice *choice)
{
    if (choice->times) {
        return sample(call, e, choice->count, choice->times);
    }
    double *column = BIND_SCRATCH(&call->scope, double, choice->count);
    size_t width = (size_t)e->count;
    double *rows = width == 1
                       ? column
                       : bind_scratch(&call->scope, (size_t)choice->count, width * sizeof(double));
    for (size_t k = 0; k < width; k++) {
        fill_series(call, e->at[k], choice, column);
        for (int i = 0; i < choice->count; i++) {
            rows[i * width + k] = column[i];
        }
    }
    return rows;
}

/* run:series(e[, { at, jumps, times }]) -> array */
static int run_series(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    bind_quantity e = bind_read_quantity(&call.scope, 2, "e");
    row_choice choice = choose_rows(&call, 3);
    const double *rows = read_rows(&call, &e, &choice);
    lua_createtable(L, choice.count, 0);
    for (int i = 0; i < choice.count; i++) {
        bind_push_measure(L, &e, rows + (size_t)i * e.count);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* run:buffer(e[, { at, jumps, times }]) -> buffer */
static int run_buffer(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    lg_expr e = bind_expression(&call.scope, 2, "e");
    row_choice choice = choose_rows(&call, 3);
    fill_series(&call, e, &choice, bind_new_buffer(L, choice.count));
    return 1;
}

static int push_columns(lua_State *L, const double *rows, int count, int width)
{
    lua_createtable(L, width, 0);
    for (int k = 0; k < width; k++) {
        bind_push_numbers(L, rows + k, count, width);
        lua_rawseti(L, -2, k + 1);
    }
    return 1;
}

/* internal.sample(run, { e... }, times) -> one array for each expression, from one replay */
static int internal_sample(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    if (bind_array_length(L, 2, "expressions") == 0) {
        lua_newtable(L);
        return 1;
    }
    bind_quantity e = bind_read_quantity(&call.scope, 2, "expressions");
    int count = 0;
    const double *times = bind_numbers(&call.scope, 3, "times", &count);
    return push_columns(L, sample(&call, &e, count, times), count, e.count);
}

/* An extreme is of a scalar, and comes with its time. The others go by components. */
static int reduce(lua_State *L)
{
    int reduction = bind_tag(L);
    static const char *const keys[] = {"from", "to", NULL};
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    bool is_extreme = reduction == LG_REDUCE_MAX || reduction == LG_REDUCE_MIN;
    if (is_extreme) {
        bind_expression(&call.scope, 2, "e");
    }
    bind_quantity e = bind_read_quantity(&call.scope, 2, "e");
    int first = bind_options(L, 3, keys);
    lg_run_info info = lg_run_describe(call.run);
    double from = bind_optional_number(L, first, "from", info.start_time);
    double to = bind_optional_number(L, first + 1, "to", info.end_time);
    double *values = BIND_SCRATCH(&call.scope, double, e.count);
    double time = 0;
    for (int k = 0; k < e.count; k++) {
        bind_run_work(&call);
        bind_run_done(&call,
                      lg_run_reduce(call.run, e.at[k], reduction, from, to, &values[k], &time));
    }
    bind_push_measure(L, &e, values);
    if (is_extreme) {
        lua_pushnumber(L, time);
    }
    return 1 + is_extreme;
}

/* run:drift(e) -> number; of a vector, the largest drift of a component */
static int run_drift(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 2);
    bind_quantity e = bind_read_quantity(&call.scope, 2, "e");
    double largest = 0;
    for (int k = 0; k < e.count && !isnan(largest); k++) {
        double drift = 0;
        bind_run_work(&call);
        bind_run_done(&call, lg_run_drift(call.run, e.at[k], &drift));
        largest = drift <= largest ? largest : drift;
    }
    lua_pushnumber(L, largest);
    return 1;
}

/* run:snapshot([t]) -> { [variable] = number } */
static int run_snapshot(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 2);
    double time = bind_optional_number(L, 2, "t", lg_run_describe(call.run).end_time);
    int count = bind_check(&call.scope, lg_run_snapshot(call.run, time, NULL));
    lg_setting *settings = BIND_SCRATCH(&call.scope, lg_setting, count);
    bind_run_work(&call);
    count = bind_run_done(&call, lg_run_snapshot(call.run, time, settings));
    bind_push_snapshot(&call.scope, settings, count);
    return 1;
}

static lg_scan_columns read_columns(bind_scope *scope, int index)
{
    lua_State *L = scope->L;
    int entries = 0;
    if (!lua_istable(L, index) || bind_count_items(L, index, "over", &entries) > 0 || !entries) {
        bind_refuse(L, index, "over", "a table from variable to array");
    }
    lg_scan_columns scan = {0, 0, BIND_SCRATCH(scope, lg_expr, entries),
                            BIND_SCRATCH(scope, const double *, entries)};
    for (lua_pushnil(L); scan.count < entries && lua_next(L, index); lua_pop(L, 1)) {
        int length = 0;
        scan.variables[scan.count] = bind_expression(scope, lua_gettop(L) - 1, "over");
        scan.columns[scan.count] = bind_numbers(scope, -1, "over", &length);
        if (scan.count++ > 0 && length != scan.length) {
            bind_error(L, "the arrays of 'over' have %d and %d numbers", scan.length, length);
        }
        scan.length = length;
    }
    return scan;
}

/* run:scan(t, e, { [variable] = array }) -> array. internal.scan, with a tag, serves drawings. */
static int run_scan(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 4);
    double time = bind_number(L, 2, "t");
    lg_expr e = bind_expression(&call.scope, 3, "e");
    lg_scan_columns scan = read_columns(&call.scope, 4);
    double *values = BIND_SCRATCH(&call.scope, double, scan.length);
    bind_run_work(&call);
    int status = lg_run_scan(call.run, time, e, scan.count, scan.variables, scan.columns,
                             scan.length, values);
    if (bind_tag(L)) {
        lg_model_excuse_splines(call.scope.model);
    }
    bind_run_done(&call, status);
    bind_push_numbers(L, values, scan.length, 1);
    return 1;
}

/* internal.scan_model(m, { e... }, { [variable] = array }) -> one array for each expression */
static int internal_scan_model(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 3);
    bind_quantity e = bind_read_quantity(&scope, 2, "expressions");
    lg_scan_columns scan = read_columns(&scope, 3);
    double *rows = bind_scratch(&scope, (size_t)scan.length, (size_t)e.count * sizeof *rows);
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch, lg_model_scan(scope.model, e.count, e.at, &scan, rows));
    return push_columns(L, rows, scan.length, e.count);
}

void bind_open_queries(lua_State *L)
{
    static const bind_function methods[] = {
        {"at", run_at, 0},
        {"final", run_final, 0},
        {"series", run_series, 0},
        {"buffer", run_buffer, 0},
        {"max", reduce, LG_REDUCE_MAX},
        {"min", reduce, LG_REDUCE_MIN},
        {"mean", reduce, LG_REDUCE_MEAN},
        {"rms", reduce, LG_REDUCE_RMS},
        {"integral", reduce, LG_REDUCE_INTEGRAL},
        {"drift", run_drift, 0},
        {"snapshot", run_snapshot, 0},
        {"scan", run_scan, 0},
        {0},
    };
    static const bind_function internal[] = {{"scan", run_scan, 1},
                                             {"sample", internal_sample, 0},
                                             {"scan_model", internal_scan_model, 0},
                                             {0}};
    bind_define_class(L, &bind_buffer_class);
    bind_add_methods(L, &bind_run_class, methods);
    bind_export(L, BIND_INTERNAL, internal);
}
