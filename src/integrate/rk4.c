/* The classical Runge-Kutta method of order 4, with fixed steps. */
#include "integrate/methods.h"

#include <math.h>
#include <stdlib.h>

typedef struct rk4 {
    const lg_problem *problem;
    double work[]; /* a stage, then its rate */
} rk4;

static int create(const lg_problem *problem, const double *options, void **self)
{
    (void)options;
    rk4 *method = *self = calloc(1, sizeof *method + 2 * (size_t)problem->length * sizeof(double));
    if (!method) {
        return LG_NO_MEMORY;
    }
    method->problem = problem;
    return LG_OK;
}

/* out = x + factor k; out may be x. */
LG_VECTORIZED static void advance(int n, double *out, const double *x, double factor,
                                  const double *k)
{
    int i = 0;
    for (; i + 4 <= n; i += 4) {
        *(lg_quad *)(out + i) = *(const lg_quad *)(x + i) + factor * *(const lg_quad *)(k + i);
    }
    for (; i < n; i++) {
        out[i] = x[i] + factor * k[i];
    }
}

static int attempt(void *self, lg_step *step)
{
    static const double times[] = {0.5, 0.5, 1}, weights[] = {2, 2, 1};
    rk4 *method = self;
    const lg_problem *problem = method->problem;
    int n = problem->length;
    double *stage = method->work, *rate = stage + n, *sum = step->y_new;
    for (int s = 0; s < 3; s++) {
        advance(n, stage, step->y, times[s] * step->h, s == 0 ? step->dydt : rate);
        LG_TRY(problem->derivative(problem->host, step->t + times[s] * step->h, stage, rate));
        advance(n, sum, s == 0 ? step->dydt : sum, weights[s], rate);
    }
    advance(n, step->y_new, step->y, step->h / 6, sum);
    return LG_OK;
}

static const lg_option options[] = {
    {"step", LG_OPTION_POSITIVE, NAN, 0, 0},
    {"project", LG_OPTION_BOOLEAN, 1, 0, 0},
};

const lg_integrator_ops lg_rk4 = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "rk4",
    .order = 4,
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .create = create,
    .destroy = free,
    .attempt = attempt,
};
