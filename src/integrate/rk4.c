/* The classical Runge-Kutta method of order 4, with fixed steps. */
#include "integrate/lane_method.h"
#include "integrate/methods.h"

#include <math.h>
#include <stdlib.h>

/* The times and weights of the stages after the first. */
static const double TIMES[] = {0.5, 0.5, 1}, WEIGHTS[] = {2, 2, 1};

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

/* In one pass, sum = before + weight k and stage = y + factor k. */
LG_VECTORIZED static void take_stage(int n, double *sum, const double *before, double weight,
                                     double *stage, const double *y, double factor, const double *k)
{
    int i = 0;
    for (; i + 4 <= n; i += 4) {
        lg_quad rate = *(const lg_quad *)(k + i);
        *(lg_quad *)(sum + i) = *(const lg_quad *)(before + i) + weight * rate;
        *(lg_quad *)(stage + i) = *(const lg_quad *)(y + i) + factor * rate;
    }
    for (; i < n; i++) {
        sum[i] = before[i] + weight * k[i];
        stage[i] = y[i] + factor * k[i];
    }
}

/* sum = y + factor (sum + k) */
LG_VECTORIZED static void finish(int n, double *sum, const double *y, double factor,
                                 const double *k)
{
    int i = 0;
    for (; i + 4 <= n; i += 4) {
        *(lg_quad *)(sum + i) = *(const lg_quad *)(y + i) +
                                factor * (*(lg_quad *)(sum + i) + *(const lg_quad *)(k + i));
    }
    for (; i < n; i++) {
        sum[i] = y[i] + factor * (sum[i] + k[i]);
    }
}

static int attempt(void *self, lg_step *step)
{
    rk4 *method = self;
    const lg_problem *problem = method->problem;
    int n = problem->length;
    double *stage = method->work, *rate = stage + n, *sum = step->y_new;
    advance(n, stage, step->y, TIMES[0] * step->h, step->dydt);
    for (int s = 0; s < 2; s++) {
        LG_TRY(problem->derivative(problem->host, step->t + TIMES[s] * step->h, stage, rate));
        take_stage(n, sum, s == 0 ? step->dydt : sum, WEIGHTS[s], stage, step->y,
                   TIMES[s + 1] * step->h, rate);
    }
    LG_TRY(problem->derivative(problem->host, step->t + step->h, stage, rate));
    finish(n, sum, step->y, step->h / 6, rate);
    return LG_OK;
}

/* out = x + factor k, with a factor for each lane. */
LG_INLINE void advance_lanes(size_t width, size_t size, double *out, const double *x,
                             const double *factors, const double *k)
{
    for (size_t i = 0; i < size; i += width) {
        LG_FOR_LANES (l, width) {
            out[i + l] = x[i + l] + factors[l] * k[i + l];
        }
    }
}

/* The work holds the step's end, a stage, and its rate. */
LG_INLINE void attempt_in_lanes(size_t width, lg_lane_step *lanes)
{
    size_t size = (size_t)lanes->length * width;
    double *sum = lanes->work, *stage = sum + size, *rate = stage + size, factors[LG_MOST_LANES];
    for (int s = 0; s < 3; s++) {
        for (size_t l = 0; l < width; l++) {
            factors[l] = TIMES[s] * lanes->h[l];
        }
        advance_lanes(width, size, stage, lanes->y, factors, s == 0 ? lanes->dydt : rate);
        lg_lane_derivative(width, lanes, s, TIMES[s], stage, rate);
        for (size_t l = 0; l < width; l++) {
            factors[l] = WEIGHTS[s];
        }
        advance_lanes(width, size, sum, s == 0 ? lanes->dydt : sum, factors, rate);
    }
    for (size_t l = 0; l < width; l++) {
        factors[l] = lanes->h[l] / 6;
    }
    advance_lanes(width, size, sum, lanes->y, factors, sum);
}

LG_LANE_VECTORIZED static void rk4_attempt_lanes(lg_lane_step *lanes)
{
    LG_AT_WIDTH(attempt_in_lanes, lanes->width, lanes);
}

static void deliver(const lg_lane_step *lanes, void *const *selves, lg_step *const *steps)
{
    (void)selves;
    for (size_t l = 0; l < lanes->width; l++) {
        if (steps[l]) {
            lg_lane_get(lanes->width, lanes->length, steps[l]->y_new, lanes->work + l);
        }
    }
}

LG_INLINE void path_in_lanes(size_t width, const lg_lane_step *lanes, int entry,
                             double *coefficients)
{
    lg_clear(LG_PATH_TERMS * (int)width, coefficients);
    lg_lane_cubic(width, lanes, entry, coefficients);
}

LG_LANE_VECTORIZED static void rk4_path_lanes(const lg_lane_step *lanes, int entry,
                                              double *coefficients)
{
    LG_AT_WIDTH(path_in_lanes, lanes->width, lanes, entry, coefficients);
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

const lg_lane_method lg_rk4_lanes = {.ops = &lg_rk4,
                                     .program_count = 1,
                                     .programs = {LG_PROGRAM_ACCELERATE},
                                     .evaluations = 3,
                                     .work = 3,
                                     .attempt = rk4_attempt_lanes,
                                     .deliver = deliver,
                                     .path = rk4_path_lanes};
