#include "analysis/slopes.h"

#include "expr/derive.h"
#include "linear/vector.h"

#include <stdlib.h>

/* Far below any model's numbers, and far enough above underflow for their fourth powers. */
static const double NEAR = 1e-40, NEARER = 1e-60;

int lg_slopes_init(lg_slopes *slopes, const lg_system *system, int count,
                   const lg_expr *expressions, unsigned kinds)
{
    lg_graph *graph = &system->model->graph;
    lg_partials partials = {0};
    lg_ints derivatives = {0};
    bool room = true;
    *slopes = (lg_slopes){0};
    for (int i = 0; i < count && room && graph->status == LG_OK; i++) {
        lg_expr e = expressions[i];
        lg_system_expand(system, 1, &e);
        partials.count = 0;
        lg_gradient(graph, 1, &e, NULL, kinds, &partials);
        for (int k = 0; k < partials.count && room; k++) {
            lg_place place = lg_system_locate((void *)system, graph, partials.at[k].variable);
            room = LG_PUSH(slopes->rows, i) && LG_PUSH(slopes->places, place) &&
                   LG_PUSH(derivatives, partials.at[k].value);
        }
    }
    slopes->values = calloc((size_t)derivatives.count + 1, sizeof *slopes->values);
    int status = lg_graph_check(graph, &system->model->error);
    if (status == LG_OK) {
        status = room && slopes->values
                     ? lg_output_init(&slopes->output, system, derivatives.count, derivatives.at)
                     : lg_no_memory(&system->model->error);
    }
    free(partials.at);
    free(derivatives.at);
    return status;
}

void lg_slopes_release(lg_slopes *slopes)
{
    free(slopes->rows.at);
    free(slopes->places.at);
    free(slopes->values);
    lg_output_release(&slopes->output);
    *slopes = (lg_slopes){0};
}

/* With the state's zeros moved by about `distance`, each by its own amount. */
static int read_beside(const lg_slopes *slopes, lg_dynamics *dynamics, double distance,
                       double *state, double *values)
{
    double *y = dynamics->banks.at[LG_BANK_STATE];
    for (int i = 0; i < dynamics->system->length; i++) {
        state[i] = y[i] == 0 ? distance * (2 + sin(i + 1.0)) : y[i];
    }
    dynamics->banks.at[LG_BANK_STATE] = state;
    int status = lg_banks_read(&dynamics->banks, &slopes->output, values);
    dynamics->banks.at[LG_BANK_STATE] = y;
    return status;
}

static int take_limits(lg_slopes *slopes, lg_dynamics *dynamics, lg_pool *pool)
{
    int count = slopes->rows.count;
    double *near = LG_TAKE(pool, double, count), *nearer = LG_TAKE(pool, double, count);
    double *state = LG_TAKE(pool, double, dynamics->system->length);
    if (pool->failed) {
        return lg_no_memory(dynamics->error);
    }
    LG_TRY(read_beside(slopes, dynamics, NEAR, state, near));
    LG_TRY(read_beside(slopes, dynamics, NEARER, state, nearer));
    for (int k = 0; k < count; k++) {
        if (!isfinite(slopes->values[k])) {
            double before = fabs(near[k]), after = fabs(nearer[k]);
            slopes->values[k] = after < before / 2 ? 0 : after <= 1.01 * before ? nearer[k] : NAN;
        }
    }
    return LG_OK;
}

int lg_slopes_evaluate(lg_slopes *slopes, lg_dynamics *dynamics)
{
    LG_TRY(lg_banks_read(&dynamics->banks, &slopes->output, slopes->values));
    if (lg_first_not_finite(slopes->rows.count, slopes->values) < 0) {
        return LG_OK;
    }
    lg_pool pool = {0};
    int status = take_limits(slopes, dynamics, &pool);
    lg_pool_clear(&pool);
    return status;
}
