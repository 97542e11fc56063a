/* The curves of a run's plots, and the paths in its drawings. */
#include "run/trace.h"
#include "bind/bind.h"

enum { MOST_PIXELS = 1 << 14 };

static void release_trace(void *trace)
{
    lg_trace_free(trace);
}

/* { pixels, log, range } */
static lg_view_axis read_axis(bind_scope *scope, int index)
{
    enum { PIXELS, LOG, RANGE };
    static const char *const keys[] = {"pixels", "log", "range", NULL};
    lua_State *L = scope->L;
    int first = bind_options(L, index, keys), count = 0;
    lg_view_axis axis = {.pixels = bind_integer(L, first + PIXELS, "pixels", 2, MOST_PIXELS),
                         .log = bind_flag(L, first + LOG, "log")};
    const double *range =
        lua_isnil(L, first + RANGE) ? NULL : bind_numbers(scope, first + RANGE, "range", &count);
    if (count == 2) {
        axis.fixed = true;
        axis.low = range[0];
        axis.high = range[1];
    }
    return axis;
}

/* Pushes an array of buffers: the x and y of each curve, and with `times`, those of the first. */
static int push_trace(bind_run_scope *call, int count, const lg_view_axis *axes,
                      const double *times)
{
    lua_State *L = call->scope.L;
    bind_quantity e = bind_read_quantity(&call->scope, 2, "expressions");
    if (e.count < 2 || e.count != count) {
        bind_error(L, "a curve needs an x and a y, each with its axis");
    }
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_trace);
    lg_trace *trace = NULL;
    bind_run_work(call);
    int status = lg_run_trace(call->run, axes, times, e.count / 2, e.at, &trace);
    holder->object = trace;
    bind_run_done(call, status);
    lua_createtable(L, e.count + 1, 0);
    for (int k = 0; k < 2 * trace->count + (times != NULL); k++) {
        bool is_time = k == 2 * trace->count;
        const lg_stroke *stroke = &trace->strokes[is_time ? 0 : k / 2];
        double *values = bind_new_buffer(L, stroke->dots.count);
        for (int i = 0; i < stroke->dots.count; i++) {
            values[i] = is_time ? stroke->dots.at[i].time : stroke->dots.at[i].at[k % 2];
        }
        lua_rawseti(L, -2, k + 1);
    }
    holder->object = NULL;
    lg_trace_free(trace);
    return 1;
}

/* internal.trace(run, { x, y, ... }, { x_axis, y_axis, ... }) -> a buffer for each expression */
static int internal_trace(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    int count = bind_array_length(L, 3, "axes"), top = lua_gettop(L);
    lg_view_axis *axes = BIND_SCRATCH(&call.scope, lg_view_axis, count);
    for (int k = 0; k < count; k++) {
        lua_rawgeti(L, 3, k + 1);
        axes[k] = read_axis(&call.scope, top + 1);
        lua_settop(L, top);
    }
    return push_trace(&call, count, axes, NULL);
}

/* internal.path(run, { x, y }, pixels, from, to) -> buffers of x, y and time */
static int internal_path(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 5);
    lg_view_axis axis = {.pixels = bind_integer(L, 3, "pixels", 2, MOST_PIXELS)};
    double from = bind_number(L, 4, "from"), to = bind_number(L, 5, "to");
    return push_trace(&call, 2, (lg_view_axis[]){axis, axis}, (double[]){from, to});
}

void bind_open_trace(lua_State *L)
{
    bind_export(
        L, BIND_INTERNAL,
        (const bind_function[]){{"trace", internal_trace, 0}, {"path", internal_path, 0}, {0}});
}
