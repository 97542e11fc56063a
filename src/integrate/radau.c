/* The implicit Runge-Kutta method Radau IIA of order 5, for stiff models (Hairer and Wanner,
 * Solving Ordinary Differential Equations II, section IV.8).
 *
 * It finds the cubic u(s) = y(t + s h) whose slope is f at three nodes. The unknowns are the
 * changes z of y at the nodes, and the equations are W z = h f(y + z). Each attempt takes a fresh
 * Jacobian. */
#include "integrate/methods.h"
#include "integrate/path.h"
#include "integrate/radau_tableau.h"
#include "integrate/stiff_scale.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

enum { MOST_ITERATIONS = 8, MOST_FIRST_ITERATIONS = 16, CEILING_STEPS = 100 };
/* The s at which a cubic through the start and the nodes has its largest interpolation error. */
static const double WORST_PLACE = 0.86;
/* An iteration that stalls below this fraction of the allowance has reached rounding error. */
static const double STALLED = 0.1;
/* An error estimate as large as the rounding noise counts as this fraction of the allowance. */
static const double NOISE_PART = 0.25;

/* The data kept between steps. `powers` and `past_multipliers` follow it in memory. */
typedef struct history {
    double t, h;          /* of the last cubic; h is 0 if there is none */
    double kept_h, error; /* of the last accepted step, or 0 */
    double slowness;      /* rate / (1 - rate) of the last iteration */
    double ceiling;       /* on the step's length, since an iteration failed; or 0 */
    int successes;        /* since then */
    int iterations, refused;
} history;

/* Arrays of three are by stage, and then by entry. */
typedef struct radau {
    const lg_problem *problem;
    size_t rows;      /* the system's own */
    double precision; /* the part of the allowance to which the stages are solved */
    history *past;
    size_t memory_bytes;
    double *powers, *past_multipliers; /* of the last cubic, and at its nodes; in the memory */
    double *z, *multipliers;
    double *state, *rate, *defect;
    lg_doubles sides; /* three of the resolvent's vectors */
    lg_resolvent resolvent;
    lg_stiff_scale scale;
    lg_pool pool;
} radau;

static void destroy(void *self)
{
    radau *method = self;
    lg_resolvent_release(&method->resolvent);
    free(method->sides.at);
    lg_pool_clear(&method->pool);
    free(method);
}

static int create(const lg_problem *problem, const double *options, void **self)
{
    radau *method = *self = calloc(1, sizeof *method);
    if (!method) {
        return LG_NO_MEMORY;
    }
    lg_dynamics *dynamics = problem->engine->dynamics;
    lg_pool *pool = &method->pool;
    double tolerance = options[0];
    size_t n = (size_t)problem->length, rows = (size_t)dynamics->system->row_count;
    size_t scale_at = sizeof(history) + STAGES * (n + rows) * sizeof(double);
    size_t origin_at = scale_at + lg_stiff_memory_bytes(dynamics->system->states);
    method->problem = problem;
    method->rows = rows;
    method->precision = lg_smaller(lg_larger(sqrt(tolerance), 10 * DBL_EPSILON / tolerance), 0.03);
    method->memory_bytes = origin_at + lg_pivot_origin_bytes(problem->length);
    method->past = lg_pool_take(pool, 1, method->memory_bytes);
    method->z = LG_TAKE(pool, double, n *STAGES);
    method->multipliers = LG_TAKE(pool, double, rows *STAGES);
    method->state = LG_TAKE(pool, double, n);
    method->rate = LG_TAKE(pool, double, n);
    method->defect = LG_TAKE(pool, double, n);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    char *bytes = (char *)method->past;
    method->powers = (double *)(method->past + 1);
    method->past_multipliers = method->powers + STAGES * n;
    lg_stiff_scale_init(&method->scale, problem, tolerance, &method->resolvent,
                        (lg_stiff_memory *)(bytes + scale_at), pool);
    bool ok =
        lg_resolvent_init(&method->resolvent, dynamics, (lg_pivot_origin *)(bytes + origin_at));
    return ok && !pool->failed ? LG_OK : LG_NO_MEMORY;
}

static inline double row_times(const double row[STAGES], size_t n, const double *x)
{
    return row[0] * x[0] + row[1] * x[n] + row[2] * x[2 * n];
}

/* The same for two neighbouring entries. */
static inline lg_duo row_times_two(const double row[STAGES], size_t n, const double *x)
{
    return row[0] * *(const lg_duo *)x + row[1] * *(const lg_duo *)(x + n) +
           row[2] * *(const lg_duo *)(x + 2 * n);
}

/* How many of n entries are taken two at a time. */
static inline size_t paired(size_t n)
{
    return n < LG_LONG_ARRAY ? 0 : n - n % 2;
}

/* In place, x = matrix x over the stages. */
static inline void transform(const stage_matrix matrix, size_t n, double *x)
{
    for (size_t i = 0; i < paired(n); i += 2) {
        lg_duo first = row_times_two(matrix[0], n, x + i),
               second = row_times_two(matrix[1], n, x + i);
        *(lg_duo *)(x + 2 * n + i) = row_times_two(matrix[2], n, x + i);
        *(lg_duo *)(x + i) = first;
        *(lg_duo *)(x + n + i) = second;
    }
    for (size_t i = paired(n); i < n; i++) {
        double first = row_times(matrix[0], n, x + i), second = row_times(matrix[1], n, x + i);
        x[2 * n + i] = row_times(matrix[2], n, x + i);
        x[i] = first;
        x[n + i] = second;
    }
}

/* On the last cubic: change = u(to) - u(from), and the multipliers at `to`, from their parabola. */
static void follow_cubic(const radau *method, double from, double to, double *change,
                         double *multipliers)
{
    size_t n = (size_t)method->problem->length;
    double rise[STAGES] = {to - from, to * to - from * from, to * to * to - from * from * from};
    double shares[STAGES];
    for (int k = 0; k < STAGES; k++) {
        double next = NODES[(k + 1) % STAGES], last = NODES[(k + 2) % STAGES];
        shares[k] = (to - next) * (to - last) * (1 / ((NODES[k] - next) * (NODES[k] - last)));
    }
    for (size_t i = 0; i < n; i++) {
        change[i] = row_times(rise, n, method->powers + i);
    }
    for (size_t r = 0; r < method->rows; r++) {
        multipliers[r] = row_times(shares, method->rows, method->past_multipliers + r);
    }
}

/* The first guess continues the last cubic. False if there is none to continue. */
static bool predict(radau *method, const lg_step *step)
{
    const history *past = method->past;
    size_t n = (size_t)method->problem->length;
    if (past->h == 0 || step->restart) {
        lg_clear(STAGES * (int)n, method->z);
        return false;
    }
    double from = (step->t - past->t) / past->h;
    for (size_t k = 0; k < STAGES; k++) {
        follow_cubic(method, from, from + NODES[k] * step->h / past->h, method->z + k * n,
                     method->multipliers + k * method->rows);
    }
    return true;
}

/* rate = f(t + s h, y + change). `change` may be `state`. */
static int evaluate(radau *method, const lg_step *step, double s, const double *change)
{
    const lg_problem *problem = method->problem;
    size_t n = (size_t)problem->length;
    for (size_t i = 0; i < paired(n); i += 2) {
        *(lg_duo *)(method->state + i) =
            *(const lg_duo *)(step->y + i) + *(const lg_duo *)(change + i);
    }
    for (size_t i = paired(n); i < n; i++) {
        method->state[i] = step->y[i] + change[i];
    }
    LG_TRY(problem->derivative(problem->host, step->t + s * step->h, method->state, method->rate));
    method->scale.cancellation =
        lg_larger(method->resolvent.dynamics->report.cancellation, method->scale.cancellation);
    return LG_OK;
}

/* defect = rate - sum of weights[k] x[k] / h */
static void subtract_slope(radau *method, const double weights[STAGES], const double *x, double h)
{
    size_t n = (size_t)method->problem->length;
    const double per_h = 1 / h, row[STAGES] = {weights[0], weights[1], weights[2]};
    for (size_t i = 0; i < paired(n); i += 2) {
        *(lg_duo *)(method->defect + i) =
            *(lg_duo *)(method->rate + i) - row_times_two(row, n, x + i) * per_h;
    }
    for (size_t i = paired(n); i < n; i++) {
        method->defect[i] = method->rate[i] - row_times(row, n, x + i) * per_h;
    }
}

/* One step of the simplified Newton's method. `size` is that of its change, in allowances. */
static int improve(radau *method, lg_step *step, bool has_multipliers, double *size)
{
    size_t n = (size_t)method->problem->length, width = (size_t)method->resolvent.pencil.size;
    double *z = method->z, *sides = method->sides.at;
    for (size_t k = 0; k < STAGES; k++) {
        LG_TRY(evaluate(method, step, NODES[k], z + k * n));
        subtract_slope(method, W[k], z, step->h);
        lg_resolvent_load_defect(&method->resolvent, method->defect,
                                 method->multipliers + k * method->rows, has_multipliers,
                                 sides + k * width);
    }
    transform(TO_MODES, width, sides);
    lg_resolvent_solve(&method->resolvent, sides, sides + width, sides + 2 * width);
    transform(FROM_MODES, width, sides);
    for (size_t k = 0; k < STAGES; k++) {
        lg_add_multiple((int)n, z + k * n, 1, sides + k * width);
        lg_add_multiple((int)method->rows, method->multipliers + k * method->rows, 1,
                        sides + k * width + n);
    }
    for (size_t i = 0; i < n; i++) {
        step->y_new[i] = step->y[i] + z[2 * n + i];
        sides[i] = (fabs(sides[i]) + fabs(sides[width + i]) + fabs(sides[2 * width + i])) / 2;
    }
    lg_stiff_scale_update(&method->scale, step);
    *size = lg_stiff_scale_measure(&method->scale, sides, method->precision);
    return LG_OK;
}

/* From rest, each iteration may set a further entry moving, which looks like no progress. So after
 * a restart the iteration is given longer. */
static int solve_stages(radau *method, lg_step *step, bool *converged)
{
    history *past = method->past;
    int most = step->restart ? MOST_FIRST_ITERATIONS : MOST_ITERATIONS;
    double previous = 0, slowness = step->restart ? 1 : lg_smaller(4 * past->slowness + 1e-6, 1);
    bool predicted = predict(method, step);
    *converged = false;
    for (int k = 1; k <= most; k++) {
        double size = 0;
        LG_TRY(improve(method, step, predicted || k > 1, &size));
        double rate = k > 1 ? size / previous : 0;
        if (k > 1) {
            slowness = rate < 0.5 ? rate / (1 - rate) : 1;
        }
        /* The first change is mostly linear, so the first convergence rate is too optimistic. */
        bool is_close =
            rate < 0.9 && size < (k > 2 ? 1e3 : 1e2) && slowness * size <= method->precision;
        if (is_close || (k > 3 && rate >= 0.5 && size <= STALLED)) {
            *converged = true;
            past->slowness = slowness;
            past->iterations = k;
            break;
        }
        if (!isfinite(size) || (!step->restart && k > 2 && rate >= 0.9)) {
            break;
        }
        previous = size;
    }
    return LG_OK;
}

/* Turns the defect in `sides` into the error that it leads to, and measures that. */
static double error_of_defect(radau *method)
{
    lg_resolvent_solve_real(&method->resolvent, method->sides.at);
    method->problem->filter(method->problem->host, method->sides.at);
    return lg_stiff_scale_measure(&method->scale, method->sides.at, NOISE_PART);
}

/* The error estimate from the defect at s = 0, with f taken from `rate`. */
static double error_at_start(radau *method, const lg_step *step)
{
    subtract_slope(method, TO_POWERS[0], method->z, step->h);
    lg_resolvent_load(&method->resolvent, method->defect, method->sides.at);
    return error_of_defect(method);
}

/* The defect at the start gives the usual estimate, of order 3. A stiff entry is accurate at the
 * nodes for any step, so the defect between them, where samples and events lie, is tested too. */
static int estimate_error(radau *method, lg_step *step)
{
    lg_copy(method->problem->length, method->rate, step->dydt);
    step->error = error_at_start(method, step);
    if (step->error > 1 && isfinite(step->error)) {
        /* Estimate again from y + error, to remove a stiff initial error that the step damps. */
        int status = evaluate(method, step, 0, method->sides.at);
        LG_TRY(status < 0 ? status : LG_OK);
        step->error = status == LG_OK ? error_at_start(method, step) : step->error;
    }
    if (step->error <= 1) {
        double s = WORST_PLACE;
        follow_cubic(method, 0, s, method->state, method->multipliers);
        LG_TRY(evaluate(method, step, s, method->state));
        subtract_slope(method, (double[]){1, 2 * s, 3 * s * s}, method->powers, step->h);
        lg_resolvent_load_defect(&method->resolvent, method->defect, method->multipliers, true,
                                 method->sides.at);
        step->error = lg_larger(error_of_defect(method), step->error);
    }
    return LG_OK;
}

/* With Gustafsson's predictive control, and more caution where the iteration was slow. */
static void choose_next(history *past, lg_step *step)
{
    double error = lg_larger(step->error, 1e-10);
    double safety = 0.9 * (2 * MOST_ITERATIONS + 1) / (2 * MOST_ITERATIONS + past->iterations);
    double growth = safety / sqrt(sqrt(error));
    bool accepted = step->error <= 1;
    if (accepted && past->kept_h != 0 && !step->restart) {
        growth *= lg_smaller(step->h / past->kept_h * sqrt(sqrt(past->error / error)), 1);
    }
    if (past->ceiling > 0) { /* the ceiling rises faster with each success */
        growth = step->restart ? growth : lg_smaller(growth, past->ceiling / fabs(step->h));
        past->successes++;
        past->ceiling *= past->successes < CEILING_STEPS ? 1 + 0.01 * past->successes : 0;
    }
    step->h_next = step->h * lg_smaller(lg_larger(growth, 0.2), past->refused ? 1 : 8);
    past->refused = !accepted;
    if (accepted) {
        past->kept_h = step->h;
        past->error = lg_larger(error, 1e-2);
    }
}

static void refuse_unsolved(radau *method, lg_step *step)
{
    history *past = method->past;
    lg_resolvent_forget(&method->resolvent);
    past->h = past->refused ? 0 : past->h; /* twice running, the guess may be at fault */
    past->refused = true;
    past->slowness = 1;
    past->successes = 0;
    past->ceiling = step->restart ? 0 : 0.6 * fabs(step->h);
    step->error = INFINITY;
    step->h_next = step->h / (step->restart ? 8 : 2);
}

static int take_jacobian(radau *method, const lg_step *step)
{
    lg_resolvent *resolvent = &method->resolvent;
    lg_shifts shifts = {EIGENVALUES.real / step->h, EIGENVALUES.complex_re / step->h,
                        EIGENVALUES.complex_im / step->h};
    if (step->restart && method->problem->engine->contacts) { /* their modes may have changed */
        lg_resolvent_forget(resolvent);
    }
    LG_TRY(lg_resolvent_prepare(resolvent, step->t, step->y, shifts));
    LG_NEED_MEMORY(resolvent->dynamics->error,
                   LG_RESERVE(method->sides, (long long)STAGES * resolvent->pencil.size));
    lg_stiff_scale_begin(&method->scale, step, method->sides.at);
    return LG_OK;
}

static int attempt(void *self, lg_step *step)
{
    radau *method = self;
    int n = method->problem->length;
    if (n == 0) {
        step->h_next = 8 * step->h;
        return LG_OK;
    }
    bool converged = false;
    LG_TRY(take_jacobian(method, step));
    LG_TRY(solve_stages(method, step, &converged));
    if (!converged) {
        refuse_unsolved(method, step);
        return LG_OK;
    }
    lg_copy(STAGES * n, method->powers, method->z);
    transform(TO_POWERS, (size_t)n, method->powers);
    lg_copy(STAGES * (int)method->rows, method->past_multipliers, method->multipliers);
    method->past->t = step->t;
    method->past->h = step->h;
    LG_TRY(estimate_error(method, step));
    if (!(step->error <= 1)) {
        lg_stiff_scale_refuse(&method->scale, step, method->sides.at);
    }
    choose_next(method->past, step);
    return LG_OK;
}

/* The cubic, with its s^2 term adjusted so that it ends at the projected y_new. */
static int interpolate(void *self, const lg_step *step, double *coefficients)
{
    const radau *method = self;
    size_t n = (size_t)method->problem->length;
    lg_clear((int)n * LG_PATH_TERMS, coefficients);
    for (size_t i = 0; i < n; i++) {
        double *c = coefficients + i * LG_PATH_TERMS;
        c[0] = step->y[i];
        c[1] = method->powers[i];
        c[2] = method->powers[n + i] + (step->y_new[i] - (step->y[i] + method->z[2 * n + i]));
        c[3] = method->powers[2 * n + i];
    }
    return LG_OK;
}

static void *memory(void *self, int *bytes)
{
    radau *method = self;
    *bytes = (int)method->memory_bytes;
    return method->past;
}

static const lg_option options[] = {
    {"tolerance", LG_OPTION_POSITIVE, 1e-8, 1e-16, 0.1},
    {"max_step", LG_OPTION_POSITIVE, INFINITY, 0, 0},
};

const lg_integrator_ops lg_radau = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "radau",
    .order = 5,
    .flags = LG_USES_JACOBIAN,
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .create = create,
    .destroy = destroy,
    .attempt = attempt,
    .interpolate = interpolate,
    .memory = memory,
};
