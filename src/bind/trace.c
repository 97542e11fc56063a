/* The curves of a run's figure. */
#include "run/trace.h"
#include "bind/bind.h"

enum { MOST_PIXELS = 1 << 14 };

static const bind_class trace_class = {.name = "trace"};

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

/* internal.trace(run, { x, y, ... }, x_axis, y_axis) -> a buffer for each expression */
static int internal_trace(lua_State *L)
{
    bind_run_scope call;
    bind_begin_run(&call, L, 4);
    bind_quantity e = bind_read_quantity(&call.scope, 2, "expressions");
    lg_view_axis axes[2];
    for (int a = 0; a < 2; a++) {
        axes[a] = read_axis(&call.scope, 3 + a);
    }
    bind_holder *holder = bind_new_holder(L, &trace_class, sizeof *holder, release_trace);
    lg_trace *trace = NULL;
    bind_run_work(&call);
    int status = lg_run_trace(call.run, axes, e.count / 2, e.at, &trace);
    holder->object = trace;
    bind_run_done(&call, status);
    lua_createtable(L, e.count, 0);
    for (int k = 0; k < 2 * trace->count; k++) {
        const lg_stroke *stroke = &trace->strokes[k / 2];
        double *values = bind_new_buffer(L, stroke->dots.count);
        for (int i = 0; i < stroke->dots.count; i++) {
            values[i] = stroke->dots.at[i].at[k % 2];
        }
        lua_rawseti(L, -2, k + 1);
    }
    holder->object = NULL;
    lg_trace_free(trace);
    return 1;
}

void bind_open_trace(lua_State *L)
{
    bind_define_class(L, &trace_class);
    bind_export(L, BIND_INTERNAL, (const bind_function[]){{"trace", internal_trace, 0}, {0}});
}
