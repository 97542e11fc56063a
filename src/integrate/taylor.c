/* Taylor's method, after Jorba and Zou 2005: the order follows from the tolerance, and the step
 * from the last two terms. A step that has no series, or none to be trusted, is left to dop853. */
#include "integrate/lane_method.h"
#include "integrate/path.h"
#include "linear/vector.h"

#include <stdlib.h>

/* The step is this part of the one at which the last terms reach what is allowed. The error of
 * truncation has a bias, and at the least tolerance this puts it far below that of rounding. */
static const double SAFETY = 0.8;
/* The host caps each step by what was proposed, so the proposal leaves this much room to grow. */
static const double ROOM = 2;
/* Series that reach less than this part of the proposal start at a branch point, as that of x^1.5,
 * or at rest, where nothing is allowed yet. They would need many steps to get away. */
static const double LEAST_REACH = 1e-3;
/* Where pivots cancel this much, a singular position is near, and amplifies the rounding of each
 * term in the next. */
static const double MOST_CANCELLATION = 1e3;

typedef struct taylor {
    const lg_problem *problem;
    lg_dynamics *dynamics;
    const lg_series *series; /* null if the system has none */
    int order;
    unsigned attempts;
    int stiff_tests;
    void *other;      /* dop853 */
    bool is_expanded; /* lanes have found the series for the attempt that comes next */
    bool used_other;  /* for the latest attempt */
    double reach;     /* of that attempt: its length, in the unit of its series */
    double *kept, *terms;
    double *change, *slope; /* of y over the step; dy/dt at its end, by the series */
    double *allowed, *rate;
    /* These carry over from step to step, in one block. */
    double *end;      /* the latest y_new */
    double *rounding; /* what that lacks of the exact sum of the steps */
    void *other_memory;
    int other_bytes;
    lg_pool pool;
} taylor;

/* Jorba and Zou take -log(tolerance) / 2, which is best if the work goes as the order's square.
 * With the sums in vectors it goes nearly as the order itself, and a little over twice that is
 * best. It is even, for sum_series. */
static int order_for(double tolerance)
{
    double order = 2 * ceil(-0.55 * log(tolerance));
    return (int)lg_smaller(lg_larger(order, LG_PATH_TERMS), LG_MOST_ORDER);
}

static void destroy(void *self)
{
    taylor *method = self;
    if (method->other) {
        lg_dop853.destroy(method->other);
    }
    lg_pool_clear(&method->pool);
    free(method);
}

/* Aligned, so that no vector lies across two lines of the cache. */
static double *take_aligned(lg_pool *pool, size_t count)
{
    double *block = LG_TAKE(pool, double, count + LG_BLOCK);
    return block ? block + (LG_BLOCK - (uintptr_t)block / sizeof *block % LG_BLOCK) : NULL;
}

static int create(const lg_problem *problem, const double *options, void **self)
{
    taylor *method = *self = calloc(1, sizeof *method);
    if (!method) {
        return LG_NO_MEMORY;
    }
    const lg_system *system = problem->engine->dynamics->system;
    method->problem = problem;
    method->dynamics = problem->engine->dynamics;
    method->series = system->programs[LG_PROGRAM_SERIES_TERM] ? &system->series : NULL;
    method->order = method->series ? order_for(options[0]) : LG_MAX_DEGREE;
    LG_TRY(lg_dop853.create(problem, NULL, &method->other));
    lg_dop853.memory(method->other, &method->other_bytes);
    size_t n = method->series ? LG_BLOCK * (size_t)lg_blocks_for(problem->length) : 0;
    lg_pool *pool = &method->pool;
    if (method->series) {
        method->kept = take_aligned(pool, (size_t)system->series.kept_count);
        method->terms = take_aligned(pool, (size_t)system->series.block_count * LG_BLOCK_SIZE);
    }
    method->change = LG_TAKE(pool, double, n);
    method->slope = LG_TAKE(pool, double, n);
    method->allowed = LG_TAKE(pool, double, n);
    method->rate = LG_TAKE(pool, double, n);
    method->end = lg_pool_take(pool, 2 * n * sizeof(double) + (size_t)method->other_bytes, 1);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    method->rounding = method->end + n;
    method->other_memory = method->rounding + n;
    return LG_OK;
}

static int attempt_other(taylor *method, lg_step *step)
{
    int bytes;
    void *memory = lg_dop853.memory(method->other, &bytes);
    memcpy(memory, method->other_memory, (size_t)bytes);
    int status = lg_dop853.attempt(method->other, step);
    memcpy(method->other_memory, memory, (size_t)bytes);
    method->used_other = true;
    /* A step that was proposed for series may throw the stages anywhere. */
    return status == LG_FAILED ? LG_RETRY : status;
}

static bool has_series(const taylor *method)
{
    return method->series && method->dynamics->equations.unrolled &&
           !*method->problem->engine->fades;
}

/* The series, with the proposed step as their unit of time. False if they cannot be trusted. */
static bool expand(const taylor *method, const lg_step *step)
{
    lg_banks *banks = &method->dynamics->banks;
    const lg_program *const *programs = (const lg_program *const *)banks->system->programs;
    double *at[LG_BANK_COUNT];
    lg_banks_look(banks, step->t, step->y);
    memcpy((void *)at, (void *)banks->at, sizeof at);
    at[LG_SERIES_KEPT] = method->kept;
    at[LG_SERIES_NEW_TERMS] = method->terms;
    banks->kernels[LG_PROGRAM_SERIES_START](programs[LG_PROGRAM_SERIES_START], at,
                                            banks->scratch.at);
    if (!(banks->health[LG_HEALTH_CANCELLATION] < MOST_CANCELLATION)) {
        return false;
    }
    for (int i = 0; i < method->problem->length; i++) {
        method->terms[lg_series_index(i) + LG_BLOCK] = step->h * step->dydt[i];
    }
    lg_expansion expansion = {method->series,
                              programs[LG_PROGRAM_SERIES_TERM],
                              banks->kernels[LG_PROGRAM_SERIES_TERM],
                              method->kept,
                              method->terms,
                              banks->scratch.at};
    lg_series_expand(&expansion, method->order, step->h);
    return true;
}

/* Within 0.09, from the bits: exact at each power of 2, and straight between them. */
LG_INLINE double rough_log2(double x)
{
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (double)bits * 0x1p-52 - 1023;
}

/* How far the last two terms let the series reach, in its unit. NaN if they are not finite. */
LG_INLINE double longest_reach(const taylor *method)
{
    int p = method->order;
    double last = 0, before = 0, sum = 0;
    for (int i = 0; i < method->problem->length; i++) {
        const double *c = method->terms + lg_series_index(i) + (size_t)LG_BLOCK * (p - 1);
        double weight = 1 / method->allowed[i];
        before = lg_larger(fabs(c[0]) * weight, before);
        last = lg_larger(fabs(c[LG_BLOCK]) * weight, last);
        sum += c[0] + c[LG_BLOCK];
    }
    double excess = lg_larger(rough_log2(before) / (p - 1), rough_log2(last) / p);
    return isfinite(sum) ? SAFETY * exp2(-excess) : NAN;
}

/* Sums the series and its slope at s, by Horner's rule in s^2: with u for that, the series is
 * s (odd(u) + s even(u)), and the two polynomials do not wait for each other. */
LG_INLINE void sum_series(const taylor *method, double s)
{
    double u = s * s;
    for (int i = 0; i < method->problem->length; i += LG_BLOCK) {
        const lg_quad *c = (const lg_quad *)(method->terms + lg_series_index(i));
        lg_quad odd = {0}, even = {0}, odd_slope = {0}, even_slope = {0};
        for (int k = method->order; k > 0; k -= 2) {
            odd_slope = odd_slope * u + odd;
            even_slope = even_slope * u + even;
            odd = odd * u + c[k - 1];
            even = even * u + c[k];
        }
        *(lg_quad *)(method->change + i) = s * (odd + s * even);
        *(lg_quad *)(method->slope + i) = odd + 2 * (s * even + u * (odd_slope + s * even_slope));
    }
}

/* Whether, up to s, the terms of each guard that oppose its value add up to less than that. One
 * that is zero must stay so. */
LG_INLINE bool guards_hold(const taylor *method, double s)
{
    bool hold = true;
    for (int i = 0; i < method->series->guard_count; i += LG_BLOCK) {
        const double *c = method->terms + lg_series_guard(method->series, i);
        double down[LG_BLOCK] = {0}, up[LG_BLOCK] = {0};
        for (int k = method->order - 1; k > 0; k--) {
            for (int l = 0; l < LG_BLOCK; l++) {
                down[l] = (down[l] + lg_larger(-c[LG_BLOCK * k + l], 0)) * s;
                up[l] = (up[l] + lg_larger(c[LG_BLOCK * k + l], 0)) * s;
            }
        }
        for (int l = 0; l < LG_BLOCK; l++) {
            double against = (c[l] >= 0 ? down[l] : 0) + (c[l] <= 0 ? up[l] : 0);
            hold &= against == 0 || against < fabs(c[l]);
        }
    }
    return hold;
}

/* Kahan's summation: what rounding takes from one step is given to the next. */
LG_INLINE void compensate(const taylor *method, const lg_step *step)
{
    for (int i = 0; i < method->problem->length; i++) {
        double y = step->y[i];
        double change = method->change[i] + (y == method->end[i] ? method->rounding[i] : 0);
        double sum = y + change, taken = sum - y;
        method->rounding[i] = (y - (sum - taken)) + (change - taken);
        step->y_new[i] = method->end[i] = sum;
    }
}

/* The error that the series' slope at the end shows, against the equations' own. It reveals what
 * the terms at the start cannot, such as a force that sets in as t^40. */
LG_INLINE double defect(const taylor *method, double unit)
{
    double worst = 0;
    for (int i = 0; i < method->problem->length; i++) {
        double miss = fabs(method->slope[i] - unit * method->rate[i]);
        worst = lg_larger(miss / method->allowed[i], worst);
    }
    return worst * method->reach / (method->order + 1);
}

/* The larger of the terms k - 1 and k at the step's end, in allowed errors. */
static double size_of_terms(const taylor *method, int k)
{
    double largest = 0;
    for (int i = 0; i < method->problem->length; i++) {
        const double *c = method->terms + lg_series_index(i) + (size_t)LG_BLOCK * (k - 1);
        double size = lg_larger(fabs(c[0]), method->reach * fabs(c[LG_BLOCK]));
        largest = lg_larger(size / method->allowed[i], largest);
    }
    return largest * pow(method->reach, k - 1);
}

/* Where accuracy limits the step, the later terms fall by 3 or more an order. A motion that has
 * died out has the terms (h lambda)^k / k!, and is stable up to h lambda = 1.4 + order / e. At that
 * limit they fall by less than 2. */
__attribute__((noinline)) static void test_stiffness(taylor *method)
{
    int half = method->order / 2;
    bool at_limit = size_of_terms(method, half) < ldexp(size_of_terms(method, 2 * half), half);
    lg_count_stiffness_test(method->problem, "taylor", at_limit, &method->stiff_tests);
}

/* Takes the step from its series. */
LG_VECTORIZED static int conclude(taylor *method, lg_step *step)
{
    const lg_problem *problem = method->problem;
    problem->allowance(problem->host, step->h, step->y, method->allowed);
    double unit = step->h, longest = longest_reach(method);
    double h = longest >= 1 ? unit : (step->t + longest * unit) - step->t;
    method->reach = h / unit;
    if (!(method->reach > LEAST_REACH) || !guards_hold(method, method->reach)) {
        return attempt_other(method, step);
    }
    step->h = h;
    method->used_other = false;
    if (++method->attempts % LG_STIFFNESS_INTERVAL == 0) {
        test_stiffness(method);
    }
    sum_series(method, method->reach);
    compensate(method, step);
    LG_TRY(problem->derivative(problem->host, step->t + step->h, step->y_new, method->rate));
    step->error = defect(method, unit);
    if (step->error > 1) { /* more may be allowed at the end, as after a start from rest */
        problem->allowance(problem->host, step->h, step->y_new, method->allowed);
        step->error = defect(method, unit);
    }
    step->h_next = step->error > 1 ? step->h / 2
                                   : lg_larger(ROOM * lg_smaller(longest, ROOM), 1 / ROOM) * unit;
    /* A step that its terms have limited is not blind to what lies ahead. */
    step->error = lg_larger(step->error, longest < ROOM ? SAFETY : 0);
    return LG_OK;
}

static int attempt(void *self, lg_step *step)
{
    taylor *method = self;
    bool ready = has_series(method) && (method->is_expanded || expand(method, step));
    method->is_expanded = false;
    return ready ? conclude(method, step) : attempt_other(method, step);
}

/* `expand` for the lanes. Each method then takes its own step from its series. */
LG_VECTORIZED static void expand_lanes(const lg_lane_step *lanes, void *const *selves,
                                       lg_step *const *steps)
{
    int first = 0;
    while (!steps[first]) {
        first++;
    }
    const taylor *any = selves[first];
    double *at[LG_BANK_COUNT], *terms = lanes->banks[LG_SERIES_NEW_TERMS];
    memcpy((void *)at, (const void *)lanes->banks, sizeof at);
    at[LG_BANK_STATE] = lanes->y;
    at[LG_BANK_HEALTH] = lanes->health;
    lg_copy(LG_LANES, at[LG_BANK_DATA] + (size_t)LG_DATA_TIME * LG_LANES, lanes->t);
    lanes->kernel(lanes->program, at, lanes->scratch);
    for (int i = 0; i < lanes->length; i++) {
        double *term = terms + (size_t)(lg_series_index(i) + LG_BLOCK) * LG_LANES;
        for (int l = 0; l < LG_LANES; l++) {
            term[l] = lanes->h[l] * lanes->dydt[i * LG_LANES + l];
        }
    }
    lg_expansion expansion = {any->series,
                              any->dynamics->system->programs[LG_PROGRAM_SERIES_TERM],
                              lanes->second_kernel,
                              at[LG_SERIES_KEPT],
                              terms,
                              lanes->scratch};
    lg_series_expand_lanes(&expansion, any->order, lanes->h);
    size_t end = (size_t)(lg_blocks_for(lanes->length) + lg_blocks_for(any->series->guard_count)) *
                 LG_BLOCK_SIZE;
    for (int l = first; l < LG_LANES; l++) {
        if (steps[l] && lanes->health[l] < MOST_CANCELLATION) {
            taylor *method = selves[l];
            for (size_t block = 0; block < end; block += LG_BLOCK_SIZE) {
                lg_lane_get(LG_LANES, LG_BLOCK * (any->order + 1), method->terms + block,
                            terms + block * LG_LANES + l);
            }
            method->is_expanded = true;
        }
    }
}

/* Spreads the other method's polynomials, from the last, to this one's degree. */
static int interpolate_other(const taylor *method, const lg_step *step, double *coefficients)
{
    size_t terms = (size_t)method->order + 1;
    LG_TRY(lg_dop853.interpolate(method->other, step, coefficients));
    for (size_t i = (size_t)method->problem->length; terms > LG_PATH_TERMS && i-- > 0;) {
        memmove(coefficients + i * terms, coefficients + i * LG_PATH_TERMS,
                LG_PATH_TERMS * sizeof *coefficients);
        lg_clear((int)terms - LG_PATH_TERMS, coefficients + i * terms + LG_PATH_TERMS);
    }
    return LG_OK;
}

/* The last term takes up what projection has done to the end. */
static int interpolate(void *self, const lg_step *step, double *coefficients)
{
    const taylor *method = self;
    if (method->used_other) {
        return interpolate_other(method, step, coefficients);
    }
    int p = method->order;
    for (int i = 0; i < method->problem->length; i++, coefficients += p + 1) {
        const double *c = method->terms + lg_series_index(i);
        double power = 1;
        coefficients[0] = step->y[i];
        for (int k = 1; k <= p; k++) {
            power *= method->reach;
            coefficients[k] = c[(size_t)LG_BLOCK * k] * power;
        }
        coefficients[p] += step->y_new[i] - method->end[i];
    }
    return LG_OK;
}

static void *memory(void *self, int *bytes)
{
    taylor *method = self;
    *bytes = (int)((char *)method->other_memory - (char *)method->end) + method->other_bytes;
    return method->end;
}

static int degree(void *self)
{
    return ((const taylor *)self)->order;
}

static const lg_option options[] = {
    {"tolerance", LG_OPTION_POSITIVE, 1e-15, 1e-16, 0.1},
    {"max_step", LG_OPTION_POSITIVE, INFINITY, 0, 0},
};

const lg_integrator_ops lg_taylor = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "taylor",
    .order = LG_MOST_ORDER,
    .flags = LG_USES_SERIES,
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .create = create,
    .destroy = destroy,
    .attempt = attempt,
    .interpolate = interpolate,
    .memory = memory,
    .degree = degree,
};

const lg_lane_method lg_taylor_lanes = {
    .ops = &lg_taylor,
    .program_count = 2,
    .programs = {LG_PROGRAM_SERIES_START, LG_PROGRAM_SERIES_TERM},
    .deliver = expand_lanes,
};
