/* The default integrator: Dormand and Prince's explicit Runge-Kutta method of order 8. */
#include "dynamics/pair.h"
#include "integrate/dop853_control.h"
#include "integrate/dop853_stages.h"
#include "integrate/lane_method.h"
#include "integrate/path.h"
#include "linear/vector.h"

#include <stdlib.h>

typedef struct dop853 {
    const lg_problem *problem;
    lg_stages stages;
    double *error5, *error3, *allowed;
    double memory[DOP853_MEMORY];
    /* After an attempt in lanes, its stage rates in the lanes' workspace; else null. */
    const double *lane_rates;
    double *lane_terms; /* likewise the four terms of its interpolant, if it has them */
    size_t lane_width;
    double last_end, last_h;
    int attempts, stiff_tests;
} dop853;

static int create(const lg_problem *problem, const double *options, void **self)
{
    (void)options;
    size_t n = (size_t)problem->length, padded = (n + 3) / 4 * 4;
    dop853 *method = *self =
        calloc(1, sizeof *method + ((DOP853_ALL_STAGES + 2) * n + 3 * padded + 1) * sizeof(double));
    if (!method) {
        return LG_NO_MEMORY;
    }
    method->problem = method->stages.problem = problem;
    method->stages.rates = (double *)(method + 1);
    for (size_t s = 0; s < DOP853_ALL_STAGES; s++) {
        method->stages.k[s] = method->stages.rates + s * n;
    }
    method->stages.state = method->stages.rates + DOP853_ALL_STAGES * n;
    method->error5 = method->stages.state + n;
    method->error3 = method->error5 + padded;
    method->allowed = method->error3 + padded;
    method->stages.second = method->allowed + padded;
    method->stages.is_plain = problem->engine && lg_is_plain(problem->engine->dynamics->system);
    return LG_OK;
}

LG_INLINE int evaluate_stages(const lg_stages *stages, const lg_step *step, int first, int end)
{
#pragma GCC unroll 16
    for (int s = first; s < end; s++) {
        LG_TRY(evaluate_stage(stages, step, s));
    }
    return LG_OK;
}

/* The last stage and the end of the last step are at one time, so their rates differ by about the
 * largest eigenvalue times their distance. The method is stable up to h lambda = 6.1 (Hairer and
 * Wanner, Solving Ordinary Differential Equations II, section IV.2). */
static void test_stiffness(dop853 *method, double h, size_t stride, const double *y,
                           const double *dydt, const double *stage, const double *stage_rate,
                           const double *allowed)
{
    double rates = 0, states = 0;
    for (size_t i = 0; i < (size_t)method->problem->length * stride; i += stride) {
        double rate = (dydt[i] - stage_rate[i]) / allowed[i];
        double state = (y[i] - stage[i]) / allowed[i];
        rates += rate * rate;
        states += state * state;
    }
    bool at_limit = h * h * rates > 4.5 * 4.5 * states;
    lg_count_stiffness_test(method->problem, "dop853", at_limit, &method->stiff_tests);
}

LG_INLINE void filter_and_allow(dop853 *method, const lg_step *step)
{
    const lg_problem *problem = method->problem;
    problem->filter(problem->host, method->error5);
    problem->filter(problem->host, method->error3);
    problem->allowance(problem->host, step->h, step->y_new, method->allowed);
}

/* The errors of orders 5 and 3, over what is allowed, and small enough to be squared. */
LG_INLINE void weigh_errors(int length, size_t width, const double *error5, const double *error3,
                            const double *allowed, double *fifth, double *third)
{
    double largest5[LG_MOST_LANES], largest3[LG_MOST_LANES];
    LG_FOR_LANES (l, width) {
        largest5[l] = largest3[l] = 0;
    }
    for (size_t i = 0; i < (size_t)length * width; i += width) {
        LG_FOR_LANES (l, width) {
            double weight = 1 / allowed[i + l];
            largest5[l] = lg_larger(fabs(error5[i + l]) * weight, largest5[l]);
            largest3[l] = lg_larger(fabs(error3[i + l]) * weight, largest3[l]);
        }
    }
    LG_FOR_LANES (l, width) {
        fifth[l] = lg_smaller(largest5[l], 1e100);
        third[l] = lg_smaller(largest3[l], 1e100);
    }
}

/* A long state is weighed as four lanes. Its arrays end in zeros, and 0 / 0 is passed over. */
LG_INLINE void weigh_own_errors(const dop853 *method, double *fifth, double *third)
{
    int n = method->problem->length;
    if (n < SHORTEST_VECTORIZED) {
        weigh_errors(n, 1, method->error5, method->error3, method->allowed, fifth, third);
        return;
    }
    double fifths[4], thirds[4];
    weigh_errors((n + 3) / 4, 4, method->error5, method->error3, method->allowed, fifths, thirds);
    *fifth = lg_largest(4, fifths);
    *third = lg_largest(4, thirds);
}

LG_INLINE void begin_attempt(dop853 *method, const lg_step *step)
{
    if (++method->attempts % LG_STIFFNESS_INTERVAL == 0 && !step->restart &&
        step->t == method->last_end) {
        test_stiffness(method, method->last_h, 1, step->y, step->dydt, method->stages.state,
                       method->stages.k[DOP853_STAGES - 1], method->allowed);
    }
    method->attempts %= LG_STIFFNESS_INTERVAL;
    method->last_end = step->t + step->h;
    method->last_h = step->h;
    method->stages.k[0] = step->dydt;
    method->lane_rates = method->lane_terms = NULL;
}

LG_VECTORIZED static int attempt(void *self, lg_step *step)
{
    dop853 *method = self;
    begin_attempt(method, step);
    const lg_stages *stages = &method->stages;
    const struct lg_engine *engine = method->problem->engine;
    LG_TRY(engine && lg_pair_applies(engine->dynamics)
               ? lg_stages_take_pairs(stages, step)
               : evaluate_stages(stages, step, 1, DOP853_STAGES));
    combine(stages, DOP853_WEIGHTS[DOP853_STAGES], DOP853_STAGES, step->y, step->h, step->y_new);
    combine(stages, DOP853_ERROR5, DOP853_STAGES, NULL, step->h, method->error5);
    combine(stages, DOP853_ERROR3, DOP853_STAGES, NULL, step->h, method->error3);
    double fifth, third;
    filter_and_allow(method, step);
    weigh_own_errors(method, &fifth, &third);
    step->error = estimate_error(fifth, third);
    step->h_next = next_step(step->h, step->error, third, 1, method->memory, method->memory);
    return LG_OK;
}

/* The arrays of the work in lanes: one for the rate of each stage, and then these. */
enum { LANE_STAGE = DOP853_ALL_STAGES, LANE_END, LANE_ERROR5, LANE_ERROR3, LANE_TERMS };
enum { DENSE_TERMS = 4, LANE_ARRAYS = LANE_TERMS + DENSE_TERMS };
/* Of the stages after the first, the interpolant uses this one and those after it. */
enum { FIRST_DENSE_STAGE = 5 };

LG_INLINE double *lane_array(size_t width, const lg_lane_step *lanes, int array)
{
    return lanes->work + (size_t)array * (size_t)lanes->length * width;
}

LG_INLINE void combine_lanes(size_t width, const lg_lane_step *lanes, const double *const *k,
                             const double *weights, int count, bool adds_y, int array)
{
    const double *y = lanes->y;
    double *out = lane_array(width, lanes, array);
    for (size_t i = 0, end = (size_t)lanes->length * width; i < end; i += width) {
        LG_FOR_LANES (l, width) {
            double change = lanes->h[l] * weighted_sum(k, weights, count, i + l);
            out[i + l] = adds_y ? y[i + l] + change : change;
        }
    }
}

LG_INLINE void attempt_in_lanes(size_t width, lg_lane_step *lanes)
{
    const double *k[DOP853_STAGES] = {lanes->dydt};
#pragma GCC unroll 16
    for (int s = 1; s < DOP853_STAGES; s++) {
        combine_lanes(width, lanes, k, DOP853_WEIGHTS[s], s, true, LANE_STAGE);
        lg_lane_derivative(width, lanes, s - 1, DOP853_TIMES[s],
                           lane_array(width, lanes, LANE_STAGE), lane_array(width, lanes, s));
        k[s] = lane_array(width, lanes, s);
    }
    combine_lanes(width, lanes, k, DOP853_WEIGHTS[DOP853_STAGES], DOP853_STAGES, true, LANE_END);
    combine_lanes(width, lanes, k, DOP853_ERROR5, DOP853_STAGES, false, LANE_ERROR5);
    combine_lanes(width, lanes, k, DOP853_ERROR3, DOP853_STAGES, false, LANE_ERROR3);
}

LG_LANE_VECTORIZED static void attempt_lanes(lg_lane_step *lanes)
{
    LG_AT_WIDTH(attempt_in_lanes, lanes->width, lanes);
}

/* Brings the rates of the stages from `first` on out of the lanes. */
static void fetch_rates(const dop853 *method, int first)
{
    size_t width = method->lane_width;
    size_t n = (size_t)method->problem->length, skipped = (size_t)first * n;
    lg_lane_get(width, (DOP853_STAGES - first) * (int)n, method->stages.rates + skipped,
                method->lane_rates + skipped * width);
}

LG_INLINE void scatter(dop853 *method, lg_step *step, const lg_lane_step *lanes, size_t lane)
{
    size_t width = lanes->width, n = (size_t)lanes->length, array = n * width;
    begin_attempt(method, step);
    method->lane_width = width;
    method->lane_rates = lanes->work + lane;
    if (method->attempts == LG_STIFFNESS_INTERVAL - 1) {
        fetch_rates(method, DOP853_STAGES - 1);
    }
    for (size_t i = 0; i < n; i++) {
        const double *entry = method->lane_rates + i * width;
        method->stages.state[i] = entry[LANE_STAGE * array];
        step->y_new[i] = entry[LANE_END * array];
        method->error5[i] = entry[LANE_ERROR5 * array];
        method->error3[i] = entry[LANE_ERROR3 * array];
    }
    /* The filter works at the last stage. */
    lg_banks_look(&method->problem->engine->dynamics->banks, step->t + step->h,
                  method->stages.state);
}

/* Split into short loops, so that the processor overlaps the divisions of different lanes. */
LG_INLINE void deliver_from_lanes(size_t width, const lg_lane_step *lanes, void *const *selves,
                                  lg_step *const *steps)
{
    double fifth[LG_MOST_LANES], third[LG_MOST_LANES], h_next[LG_MOST_LANES], error[LG_MOST_LANES];
    double memory[DOP853_MEMORY * LG_MOST_LANES];
    LG_FOR_LANES (l, width) {
        fifth[l] = third[l] = 0;
    }
    lg_clear(DOP853_MEMORY * (int)width, memory);
    for (size_t l = 0; l < width; l++) {
        if (steps[l]) {
            scatter(selves[l], steps[l], lanes, l);
            filter_and_allow(selves[l], steps[l]);
        }
    }
    for (size_t l = 0; l < width; l++) {
        if (steps[l]) {
            weigh_own_errors(selves[l], &fifth[l], &third[l]);
            lg_lane_put(width, DOP853_MEMORY, memory + l, ((dop853 *)selves[l])->memory);
        }
    }
    LG_FOR_LANES (l, width) {
        error[l] = estimate_error(fifth[l], third[l]);
        h_next[l] = next_step(lanes->h[l], error[l], third[l], width, memory + l, memory + l);
    }
    for (size_t l = 0; l < width; l++) {
        if (steps[l]) {
            steps[l]->error = error[l];
            steps[l]->h_next = h_next[l];
            lg_lane_get(width, DOP853_MEMORY, ((dop853 *)selves[l])->memory, memory + l);
        }
    }
}

LG_LANE_VECTORIZED static void deliver(const lg_lane_step *lanes, void *const *selves,
                                       lg_step *const *steps)
{
    LG_AT_WIDTH(deliver_from_lanes, lanes->width, lanes, selves, steps);
}

LG_INLINE void judge_in_lanes(size_t width, lg_lane_step *lanes)
{
    double fifth[LG_MOST_LANES], third[LG_MOST_LANES];
    weigh_errors(lanes->length, width, lane_array(width, lanes, LANE_ERROR5),
                 lane_array(width, lanes, LANE_ERROR3), lanes->allowed, fifth, third);
    LG_FOR_LANES (l, width) {
        lanes->error[l] = estimate_error(fifth[l], third[l]);
        lanes->h_next[l] = next_step(lanes->h[l], lanes->error[l], third[l], width,
                                     lanes->memory + l, lanes->next_memory + l);
    }
}

LG_LANE_VECTORIZED static void judge_lanes(lg_lane_step *lanes)
{
    LG_AT_WIDTH(judge_in_lanes, lanes->width, lanes);
}

static void test_lane(const lg_lane_step *lanes, int l, void *self)
{
    size_t width = lanes->width;
    test_stiffness(self, lanes->h[l], width, lanes->y + l, lanes->dydt + l,
                   lane_array(width, lanes, LANE_STAGE) + l,
                   lane_array(width, lanes, DOP853_STAGES - 1) + l, lanes->allowed + l);
}

LG_INLINE void list_lane_rates(size_t width, const lg_lane_step *lanes, const double **k)
{
#pragma GCC unroll 16
    for (int s = 0; s < DOP853_ALL_STAGES; s++) {
        k[s] = s == 0               ? lanes->dydt
               : s == DOP853_STAGES ? lanes->dydt_new
                                    : lane_array(width, lanes, s);
    }
}

/* The last stage stays as it is, for the test of stiffness. */
LG_INLINE void extend_in_lanes(size_t width, lg_lane_step *lanes, int number, double most,
                               lg_lane_flag *is_served)
{
    const double *k[DOP853_ALL_STAGES], *health = lanes->health + (size_t)number * width;
    list_lane_rates(width, lanes, k);
#pragma GCC unroll 4
    for (int s = DOP853_STAGES + 1; s < DOP853_ALL_STAGES; s++) {
        combine_lanes(width, lanes, k, DOP853_WEIGHTS[s], s, true, LANE_TERMS);
        lg_lane_derivative(width, lanes, number, DOP853_TIMES[s],
                           lane_array(width, lanes, LANE_TERMS), lane_array(width, lanes, s));
        LG_FOR_LANES (l, width) {
            is_served[l] &= health[l] <= most;
        }
    }
}

LG_LANE_VECTORIZED static void extend_lanes(lg_lane_step *lanes, int number, double most,
                                            lg_lane_flag *is_served)
{
    LG_AT_WIDTH(extend_in_lanes, lanes->width, lanes, number, most, is_served);
}

LG_INLINE void interpolate_in_lanes(size_t width, lg_lane_step *lanes, void *const *selves,
                                    double most)
{
    const double *k[DOP853_ALL_STAGES];
    lg_lane_flag is_served[LG_MOST_LANES];
    for (size_t l = 0; l < width; l++) {
        is_served[l] = selves[l] != NULL;
    }
    extend_lanes(lanes, 0, most, is_served);
    list_lane_rates(width, lanes, k);
#pragma GCC unroll 4
    for (int row = 0; row < DENSE_TERMS; row++) {
        combine_lanes(width, lanes, k, DOP853_DENSE[row], DOP853_ALL_STAGES, false,
                      LANE_TERMS + row);
    }
    LG_FOR_LANES_OF (l, lg_lane_set_of(width, is_served)) {
        ((dop853 *)selves[l])->lane_terms = lane_array(width, lanes, LANE_TERMS) + l;
    }
}

LG_LANE_VECTORIZED static void interpolate_lanes(lg_lane_step *lanes, void *const *selves,
                                                 double most)
{
    LG_AT_WIDTH(interpolate_in_lanes, lanes->width, lanes, selves, most);
}

/* Adds s^2 (1 - s)^2 (a + s (b + (1 - s) (c + s d))) to a cubic whose coefficients are `n` apart.
 */
LG_INLINE void add_dense_terms(double a, double b, double c, double d, size_t n, double *path)
{
    double p0 = a, p1 = b + c, p2 = d - c, p3 = -d;
    path[2 * n] += p0;
    path[3 * n] += p1 - 2 * p0;
    path[4 * n] = p2 - 2 * p1 + p0;
    path[5 * n] = p3 - 2 * p2 + p1;
    path[6 * n] = p2 - 2 * p3;
    path[7 * n] = p3;
}

LG_INLINE void expand_path(int n, const lg_step *step, double *const *terms, size_t stride,
                           double *coefficients)
{
    lg_path_hermite(n, LG_PATH_TERMS, step, coefficients);
    double *c = coefficients;
    for (size_t i = 0; i < (size_t)n * stride; i += stride, c += LG_PATH_TERMS) {
        add_dense_terms(terms[0][i], terms[1][i], terms[2][i], terms[3][i], 1, c);
    }
}

LG_INLINE void path_in_lanes(size_t width, const lg_lane_step *lanes, int entry,
                             double *restrict coefficients)
{
    const double *k[DOP853_ALL_STAGES];
    double terms[DENSE_TERMS][LG_MOST_LANES];
    list_lane_rates(width, lanes, k);
#pragma GCC unroll 4
    for (int row = 0; row < DENSE_TERMS; row++) {
        LG_FOR_LANES (l, width) {
            terms[row][l] = lanes->h[l] * weighted_sum(k, DOP853_DENSE[row], DOP853_ALL_STAGES,
                                                       (size_t)entry * width + l);
        }
    }
    lg_lane_cubic(width, lanes, entry, coefficients);
    LG_FOR_LANES (l, width) {
        add_dense_terms(terms[0][l], terms[1][l], terms[2][l], terms[3][l], width,
                        coefficients + l);
    }
}

LG_LANE_VECTORIZED static void path_lanes(const lg_lane_step *lanes, int entry,
                                          double *restrict coefficients)
{
    LG_AT_WIDTH(path_in_lanes, lanes->width, lanes, entry, coefficients);
}

LG_VECTORIZED static int interpolate_alone(const dop853 *own, const lg_step *step,
                                           double *coefficients)
{
    dop853 shifted = *own, *method = &shifted;
    int n = method->problem->length;
    if (method->lane_rates) {
        fetch_rates(method, FIRST_DENSE_STAGE);
    }
    /* The last stage stays as it is for the test of stiffness; the errors' arrays are free. */
    method->stages.state = method->error5;
    method->stages.k[DOP853_STAGES] = step->dydt_new;
    int status = evaluate_stages(&method->stages, step, DOP853_STAGES + 1, DOP853_ALL_STAGES);
    if (status < 0) {
        return status;
    }
    double *terms[DENSE_TERMS] = {method->error5, method->error3, method->stages.rates,
                                  method->stages.rates + (size_t)DOP853_STAGES * (size_t)n};
    if (status == LG_OK) {
#pragma GCC unroll 4
        for (int row = 0; row < DENSE_TERMS; row++) {
            combine(&method->stages, DOP853_DENSE[row], DOP853_ALL_STAGES, NULL, step->h,
                    terms[row]);
        }
    } else { /* a further stage has left the equations' domain, or has met a singular position */
        for (int row = 0; row < DENSE_TERMS; row++) {
            combine(&method->stages, DOP853_FREE_DENSE[row], DOP853_STAGES + 1, NULL, step->h,
                    terms[row]);
        }
    }
    expand_path(n, step, terms, 1, coefficients);
    return LG_OK;
}

static int interpolate(void *self, const lg_step *step, double *coefficients)
{
    const dop853 *method = self;
    if (!method->lane_terms) {
        return interpolate_alone(method, step, coefficients);
    }
    int n = method->problem->length;
    double *first = method->lane_terms;
    size_t array = (size_t)n * method->lane_width;
    double *terms[DENSE_TERMS] = {first, first + array, first + 2 * array, first + 3 * array};
    expand_path(n, step, terms, method->lane_width, coefficients);
    return LG_OK;
}

static void *memory(void *self, int *bytes)
{
    dop853 *method = self;
    *bytes = sizeof method->memory;
    return method->memory;
}

static const lg_option options[] = {
    {"tolerance", LG_OPTION_POSITIVE, 1e-10, 1e-16, 0.1},
    {"max_step", LG_OPTION_POSITIVE, INFINITY, 0, 0},
    {"project", LG_OPTION_BOOLEAN, 1, 0, 0},
};

const lg_integrator_ops lg_dop853 = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "dop853",
    .order = 8,
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .create = create,
    .destroy = free,
    .attempt = attempt,
    .interpolate = interpolate,
    .memory = memory,
};

const lg_lane_method lg_dop853_lanes = {.ops = &lg_dop853,
                                        .program_count = 1,
                                        .programs = {LG_PROGRAM_ACCELERATE},
                                        .evaluations = DOP853_STAGES - 1,
                                        .work = LANE_ARRAYS,
                                        .end = LANE_END,
                                        .attempt = attempt_lanes,
                                        .deliver = deliver,
                                        .judge = judge_lanes,
                                        .test_stiffness = test_lane,
                                        .interpolate = interpolate_lanes,
                                        .extend = extend_lanes,
                                        .path = path_lanes};
