/* The derivatives of reductions, against differences. A ball bounces until an event stops it, so
 * its velocity has its extremes at jumps, and the end of each integral moves. */
#include "expr/derive.h"
#include "run/slope.h"
#include "support.h"

#include <math.h>

enum { REDUCTIONS = LG_REDUCE_INTEGRAL + 1, UNKNOWNS = 2 };

typedef struct reading {
    lg_slope_reducer reducers[REDUCTIONS];
    double values[REDUCTIONS], slopes[REDUCTIONS][UNKNOWNS];
} reading;

static lg_expr add(lg_model *model, const char *kind, int count, const lg_value *arguments)
{
    lg_value result;
    CHECK(lg_model_add(model, kind, count, arguments, &result) >= 0);
    return result.at[0].e;
}

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    for (int r = 0; r < REDUCTIONS; r++) {
        LG_TRY(lg_slope_reducer_piece(&((reading *)self)->reducers[r], motion, from, to));
    }
    return LG_OK;
}

static reading follow(const lg_derivatives *derivatives, const lg_observable *observable,
                      const lg_write *writes, double from)
{
    reading read;
    lg_motion motion;
    lg_directions *tangent;
    CHECK(lg_motion_init(&motion, derivatives->setup) == LG_OK);
    motion.listener = (lg_listener){.self = &read, .piece = on_piece};
    CHECK(lg_directions_new(&motion, derivatives, UNKNOWNS, &tangent) == LG_OK);
    CHECK(lg_motion_begin(&motion, UNKNOWNS, writes) == LG_OK);
    lg_place places[UNKNOWNS] = {writes[0].place, writes[1].place};
    CHECK(lg_directions_seed(tangent, UNKNOWNS, places, UNKNOWNS, writes) == LG_OK);
    for (int r = 0; r < REDUCTIONS; r++) {
        CHECK(lg_slope_reducer_init(&read.reducers[r], &motion, tangent, observable, r, from,
                                    motion.progress.end) == LG_OK);
    }
    while (!lg_motion_is_over(&motion)) {
        CHECK(lg_motion_advance(&motion) == LG_OK);
    }
    CHECK(motion.progress.phase == LG_PHASE_STOPPED);
    for (int r = 0; r < REDUCTIONS; r++) {
        CHECK(lg_slope_reducer_finish(&read.reducers[r], &motion, &read.values[r],
                                      read.slopes[r]) == LG_OK);
        lg_slope_reducer_release(&read.reducers[r]);
    }
    lg_directions_free(tangent);
    lg_motion_release(&motion);
    return read;
}

static void compare(lg_derivatives *derivatives, lg_expr e, lg_write *writes, double from)
{
    const double step = 1e-5;
    const lg_observable *observable;
    CHECK(lg_derivatives_observe(derivatives, e, &observable) == LG_OK);
    reading exact = follow(derivatives, observable, writes, from);
    for (int u = 0; u < UNKNOWNS; u++) {
        writes[u].value += step;
        reading above = follow(derivatives, observable, writes, from);
        writes[u].value -= 2 * step;
        reading below = follow(derivatives, observable, writes, from);
        writes[u].value += step;
        for (int r = 0; r < REDUCTIONS; r++) {
            double slope = (above.values[r] - below.values[r]) / (2 * step);
            CHECK(fabs(exact.slopes[r][u] - slope) < 1e-6 * (1 + fabs(slope)));
        }
    }
}

int main(void)
{
    lg_model *model = lg_model_new(2, NULL);
    lg_graph *g = &model->graph;
    lg_expr e = add(model, "parameter", 1, (lg_value[]){number("value", 0.8)});
    lg_expr y = add(model, "coordinate", 2, (lg_value[]){number("value", 1), number("rate", 0)});
    lg_expr v = lg_ddt(g, y), time = lg_model_time(model);
    lg_expr energy = lg_sub(g, lg_scale(g, 0.5, lg_mul(g, v, v)), lg_scale(g, 10, y));
    add(model, "lagrangian", 1, (lg_value[]){scalar(NULL, energy)});
    add(model, "impact", 2, (lg_value[]){scalar("gap", y), scalar("restitution", e)});
    lg_expr late = lg_sub(g, time, lg_add(g, lg_constant(g, 1.3), lg_scale(g, 0.1, y)));
    add(model, "event", 2,
        (lg_value[]){scalar("when", late),
                     {.key = "action", .type = LG_VALUE_TEXT, .text = "stop"}});

    lg_run_options options = lg_run_defaults();
    options.duration = 3;
    lg_setup setup;
    lg_derivatives *derivatives;
    lg_write writes[UNKNOWNS] = {{.value = 0.8}, {.value = 1}};
    CHECK(lg_setup_init(&setup, model, &options, 0) == LG_OK);
    CHECK(lg_plan_settable(setup.plan, e, &writes[0].place) == LG_OK);
    CHECK(lg_plan_settable(setup.plan, y, &writes[1].place) == LG_OK);
    CHECK(lg_derivatives_new(&setup, &derivatives) == LG_OK);
    lg_expr expressions[] = {v, y, lg_mul(g, time, lg_add(g, y, time))};
    for (int k = 0; k < 3; k++) {
        compare(derivatives, expressions[k], writes, 0);
        compare(derivatives, expressions[k], writes, 0.6);
    }
    lg_derivatives_free(derivatives);
    lg_setup_release(&setup);
    lg_model_free(model);
    return 0;
}
