/* The implicit Runge-Kutta method Radau IIA of order 5, for stiff models (Hairer and Wanner,
 * Solving Ordinary Differential Equations II, section IV.8).
 *
 * It finds the cubic u(s) = y(t + s h) whose slope is f at three nodes. The unknowns are the
 * changes z of y at the nodes, and the equations are W z = h f(y + z).
 */
#include "dynamics/rows.h"
#include "integrate/methods.h"
#include "integrate/path.h"
#include "integrate/resolvent.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

#define ROOT6 2.4494897427831781

enum { STAGES = 3, MOST_ITERATIONS = 8, MOST_FIRST_ITERATIONS = 16 };
typedef double stage_matrix[STAGES][STAGES];

static const double NODES[STAGES] = {(4 - ROOT6) / 10, (4 + ROOT6) / 10, 1};
static const stage_matrix W = {{2 + ROOT6 / 2, (29 * ROOT6 - 36) / 30, (6 - 4 * ROOT6) / 15},
                               {(-29 * ROOT6 - 36) / 30, 2 - ROOT6 / 2, (6 + 4 * ROOT6) / 15},
                               {(8 * ROOT6 - 3) / 3, (-8 * ROOT6 - 3) / 3, 5}};
/* From z to the coefficients of s, s^2 and s^3 in u. */
static const stage_matrix TO_POWERS = {{(13 + 7 * ROOT6) / 3, (13 - 7 * ROOT6) / 3, 1.0 / 3},
                                       {(-23 - 22 * ROOT6) / 3, (-23 + 22 * ROOT6) / 3, -8.0 / 3},
                                       {10.0 / 3 + 5 * ROOT6, 10.0 / 3 - 5 * ROOT6, 10.0 / 3}};
/* W's eigenvalues, and the basis in which it is one real and one complex number. */
static const lg_shifts EIGENVALUES = {3.637834252744496, 2.6810828736277523, 3.050430199247411};
static const stage_matrix FROM_MODES = {
    {0.09443876248897526, -0.14125529502095419, -0.030029194105147382},
    {0.2502131229653332, 0.20412935229379994, 0.38294211275726187},
    {1, 1, 0}};
static const stage_matrix TO_MODES = {
    {4.178718591551905, 0.32768282076106203, 0.5233764454994495},
    {-4.178718591551905, -0.32768282076106203, 0.4766235545005505},
    {-0.5028726349457858, 2.571926949855606, -0.5960392048282249}};
/* Where a cubic through the start and the nodes strays most. */
static const double WORST_PLACE = 0.86;
/* An iteration that has stopped improving below this part of the allowance has met its rounding. */
static const double STALLED = 0.1;
static const double NOISE_MARGIN = 16, MOST_BLUR = 1e-8;

/* What carries over between steps. The arrays `powers` and `seen`, and the pivots' origin, follow.
 */
typedef struct history {
    double t, h;          /* of the cubic in `powers`; h is 0 if there is none */
    double kept_h, error; /* of the last accepted step, or 0 */
    double slowness;      /* rate / (1 - rate) of the last iteration */
    double ceiling;       /* on the step's length, since an iteration failed; or 0 */
    double noise;         /* in the velocities, in their units */
    unsigned draws;       /* of rounding errors, for that */
    int iterations, refused, successes;
} history;

typedef struct radau {
    const lg_problem *problem;
    double precision; /* the part of the allowance to which the stages are solved */
    double depth;     /* the part of its allowance down to which a state keeps its leading digits */
    double speed, cancellation; /* at the start, in units; the worst in this attempt */
    history *past;
    size_t memory_bytes;
    double *powers;
    double *seen;       /* by entry of y: for a state, the size that a refused trial has shown */
    double *z, *change; /* by stage, then by entry */
    double *state, *error, *allowed;
    lg_resolvent resolvent;
    lg_pool pool;
} radau;

static void destroy(void *self)
{
    radau *method = self;
    lg_resolvent_release(&method->resolvent);
    lg_pool_clear(&method->pool);
    free(method);
}

static int create(const lg_problem *problem, const double *options, void **self)
{
    radau *method = *self = calloc(1, sizeof *method);
    if (!method) {
        return LG_NO_MEMORY;
    }
    size_t n = (size_t)problem->length;
    lg_pool *pool = &method->pool;
    method->problem = problem;
    method->precision =
        lg_smaller(lg_larger(sqrt(options[0]), 10 * DBL_EPSILON / options[0]), 0.03);
    method->depth = lg_smaller(lg_larger(1e-13 / options[0], 1e-8), 1);
    method->memory_bytes = sizeof(history) + (STAGES + 1) * n * sizeof(double) +
                           lg_pivot_origin_bytes(problem->length);
    method->past = lg_pool_take(pool, 1, method->memory_bytes);
    method->z = LG_TAKE(pool, double, STAGES *n);
    method->change = LG_TAKE(pool, double, STAGES *n);
    method->state = LG_TAKE(pool, double, n);
    method->error = LG_TAKE(pool, double, n);
    method->allowed = LG_TAKE(pool, double, n);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    method->powers = (double *)(method->past + 1);
    method->seen = method->powers + STAGES * n;
    return lg_resolvent_init(&method->resolvent, problem->engine->dynamics,
                             (lg_pivot_origin *)(method->seen + n))
               ? LG_OK
               : LG_NO_MEMORY;
}

static inline double row_times(const double row[STAGES], size_t n, const double *x)
{
    return row[0] * x[0] + row[1] * x[n] + row[2] * x[2 * n];
}

/* out = matrix x, over the stages; out may be x. */
static inline void transform(const stage_matrix matrix, size_t n, const double *x, double *out)
{
    for (size_t i = 0; i < n; i++) {
        double first = row_times(matrix[0], n, x + i), second = row_times(matrix[1], n, x + i);
        out[2 * n + i] = row_times(matrix[2], n, x + i);
        out[i] = first;
        out[n + i] = second;
    }
}

/* The first guess continues the last cubic. */
static void predict(radau *method, const lg_step *step)
{
    const history *past = method->past;
    size_t n = (size_t)method->problem->length;
    if (past->h == 0 || step->restart) {
        lg_clear(STAGES * (int)n, method->z);
        return;
    }
    stage_matrix rise;
    double a = (step->t - past->t) / past->h;
    for (int k = 0; k < STAGES; k++) {
        double b = a + NODES[k] * step->h / past->h;
        rise[k][0] = b - a;
        rise[k][1] = b * b - a * a;
        rise[k][2] = b * b * b - a * a * a;
    }
    transform((const double(*)[STAGES])rise, n, method->powers, method->z);
}

/* A stiff spring turns the rounding of positions into velocities, which no step can make more
 * exact. Their size is measured by the response to made-up rounding errors. */
static void measure_noise(radau *method, const lg_step *step)
{
    const lg_problem *problem = method->problem;
    history *past = method->past;
    double *response = method->error,
           scale = NOISE_MARGIN * DBL_EPSILON * EIGENVALUES.real / step->h;
    lg_clear(problem->length, response);
    for (int i = 0; i < problem->positions; i++) {
        past->draws = past->draws * 1664525U + 1013904223U;
        response[i] = (past->draws >> 31U ? scale : -scale) * step->y[i];
    }
    lg_resolvent_solve_real(&method->resolvent, response);
    past->noise *= 0.75;
    method->speed = lg_rows_speed(method->resolvent.dynamics, step->y);
    method->cancellation = method->resolvent.dynamics->cancellation;
    for (int j = 0; j < problem->velocities; j++) {
        double size = fabs(response[problem->positions + j]) / method->resolvent.dynamics->unit[j];
        past->noise = isfinite(size) ? lg_larger(size, past->noise) : past->noise;
    }
}

/* The host allows a state the rounding of its rate over the whole step, but a stiff state forgets
 * that sooner. And one that has decayed keeps two digits, since its sign may decide stability. */
static void tighten_states(radau *method, const lg_step *step)
{
    const lg_problem *problem = method->problem;
    double *plain = method->error;
    problem->allowance(problem->host, 0, method->state, plain);
    for (int i = problem->positions + problem->velocities; i < problem->length; i++) {
        double decay = fabs(step->h) * lg_resolvent_decay(&method->resolvent, i);
        double digits = 0.01 * (fabs(step->y[i]) + fabs(step->y_new[i])) + method->depth * plain[i];
        method->allowed[i] =
            lg_smaller(plain[i], digits) + (method->allowed[i] - plain[i]) / (1 + decay);
    }
}

/* Sets y_new from z, and the allowance from that. */
static void set_end(radau *method, lg_step *step)
{
    const lg_problem *problem = method->problem;
    int n = problem->length;
    for (int i = 0; i < n; i++) {
        step->y_new[i] = step->y[i] + method->z[2 * n + i];
        method->state[i] =
            method->seen[i] > fabs(step->y_new[i]) ? method->seen[i] : step->y_new[i];
    }
    problem->allowance(problem->host, step->h, method->state, method->allowed);
    if (problem->positions + problem->velocities < n) {
        tighten_states(method, step);
    }
}

/* The largest entry of x in allowances, of which the noise counts as `part`; infinite if an entry
 * is not finite. Near a singular position, rounding also blurs the direction of the motion. */
static double size_of(const radau *method, const double *x, double part)
{
    const lg_problem *problem = method->problem;
    const double *unit = method->resolvent.dynamics->unit;
    double blur =
        method->past->noise +
        method->speed * lg_smaller(NOISE_MARGIN * DBL_EPSILON * method->cancellation, MOST_BLUR);
    double largest = 0, sum = 0;
    for (int i = 0, j = -problem->positions; i < problem->length; i++, j++) {
        double noise = j >= 0 && j < problem->velocities ? blur * unit[j] : 0;
        largest = lg_larger(fabs(x[i]) / (method->allowed[i] + noise / part), largest);
        sum += x[i];
    }
    return isfinite(sum) ? largest : INFINITY;
}

/* One step of the simplified Newton's method. `size` is that of its change, in allowances. */
static int improve(radau *method, lg_step *step, double *size)
{
    const lg_problem *problem = method->problem;
    size_t n = (size_t)problem->length;
    double *z = method->z, *change = method->change, per_h = 1 / step->h;
    for (size_t k = 0; k < STAGES; k++) {
        for (size_t i = 0; i < n; i++) {
            method->state[i] = step->y[i] + z[k * n + i];
        }
        LG_TRY(problem->derivative(problem->host, step->t + NODES[k] * step->h, method->state,
                                   change + k * n));
        method->cancellation =
            lg_larger(method->resolvent.dynamics->cancellation, method->cancellation);
        for (size_t i = 0; i < n; i++) {
            change[k * n + i] -= row_times(W[k], n, z + i) * per_h;
        }
    }
    transform(TO_MODES, n, change, change);
    lg_resolvent_solve_real(&method->resolvent, change);
    lg_resolvent_solve_complex(&method->resolvent, change + n, change + 2 * n);
    transform(FROM_MODES, n, change, change);
    lg_add_multiple(STAGES * (int)n, z, 1, change);
    set_end(method, step);
    for (size_t i = 0; i < n; i++) {
        change[i] = (fabs(change[i]) + fabs(change[n + i]) + fabs(change[2 * n + i])) / 2;
    }
    *size = size_of(method, change, method->precision);
    return LG_OK;
}

/* From rest, each iteration may set a further entry moving, which looks like no progress. So after
 * a restart the iteration is given longer. */
static int solve_stages(radau *method, lg_step *step, bool *converged)
{
    history *past = method->past;
    int most = step->restart ? MOST_FIRST_ITERATIONS : MOST_ITERATIONS;
    double previous = 0, slowness = step->restart ? 1 : lg_smaller(4 * past->slowness + 1e-6, 1);
    predict(method, step);
    *converged = false;
    for (int k = 1; k <= most; k++) {
        double size = 0;
        LG_TRY(improve(method, step, &size));
        double rate = k > 1 ? size / previous : 0;
        if (k > 1) {
            slowness = rate < 0.5 ? rate / (1 - rate) : 1;
        }
        /* The first change is mostly the linear part, so its successor's ratio flatters. */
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

/* From f at s, which `error` holds, the error that the defect f - du/dt there leads to. */
static double error_of_defect(radau *method, const lg_step *step, double s)
{
    const lg_problem *problem = method->problem;
    size_t n = (size_t)problem->length;
    double slope[STAGES] = {1 / step->h, 2 * s / step->h, 3 * s * s / step->h};
    for (size_t i = 0; i < n; i++) {
        method->error[i] -= row_times(slope, n, method->powers + i);
    }
    lg_resolvent_solve_real(&method->resolvent, method->error);
    problem->filter(problem->host, method->error);
    return size_of(method, method->error, 0.25);
}

/* The defect at the start gives the usual estimate, of order 3. A stiff entry is right at the nodes
 * however long the step, so the defect between them is judged too: samples and events are there. */
static int estimate_error(radau *method, lg_step *step)
{
    const lg_problem *problem = method->problem;
    size_t n = (size_t)problem->length;
    lg_copy((int)n, method->error, step->dydt);
    step->error = error_of_defect(method, step, 0);
    if (step->error > 1 && isfinite(step->error)) {
        /* Leave out what a stiff entry's start is off by, which the step damps. */
        lg_copy((int)n, method->state, step->y);
        lg_add_multiple((int)n, method->state, 1, method->error);
        int status = problem->derivative(problem->host, step->t, method->state, method->error);
        LG_TRY(status < 0 ? status : LG_OK);
        step->error = status == LG_OK ? error_of_defect(method, step, 0) : step->error;
    }
    if (step->error <= 1) {
        double s = WORST_PLACE, rise[STAGES] = {s, s * s, s * s * s};
        for (size_t i = 0; i < n; i++) {
            method->state[i] = step->y[i] + row_times(rise, n, method->powers + i);
        }
        LG_TRY(problem->derivative(problem->host, step->t + s * step->h, method->state,
                                   method->error));
        step->error = lg_larger(error_of_defect(method, step, s), step->error);
    }
    return LG_OK;
}

/* A state that starts from 0 as a high power of time has the same relative error in a step of any
 * length. It is judged against the size that the first trial gave it. */
static void note_sizes(radau *method, const lg_step *step)
{
    const lg_problem *problem = method->problem;
    for (int i = problem->positions + problem->velocities; i < problem->length; i++) {
        double size = fabs(step->y_new[i]);
        if (step->y[i] == 0 && method->seen[i] == 0 && fabs(method->error[i]) < size) {
            method->seen[i] = size;
        }
    }
}

/* With Gustafsson's predictive control, and more caution where the iteration was slow. */
static void choose_next(radau *method, lg_step *step)
{
    history *past = method->past;
    double error = lg_larger(step->error, 1e-10);
    double safety = 0.9 * (2 * MOST_ITERATIONS + 1) / (2 * MOST_ITERATIONS + past->iterations);
    double growth = safety / sqrt(sqrt(error));
    bool accepted = step->error <= 1;
    if (accepted && past->kept_h != 0 && !step->restart) {
        growth *= lg_smaller(step->h / past->kept_h * sqrt(sqrt(past->error / error)), 1);
    }
    if (past->ceiling > 0) { /* it rises ever faster */
        past->ceiling *= 1 + 0.01 * ++past->successes;
        past->ceiling = past->successes < 100 ? past->ceiling : 0;
    }
    if (past->ceiling > 0 && !step->restart) {
        growth = lg_smaller(growth, past->ceiling / fabs(step->h));
    }
    step->h_next = step->h * lg_smaller(lg_larger(growth, 0.2), past->refused ? 1 : 8);
    past->refused = !accepted;
    if (accepted) {
        past->kept_h = step->h;
        past->error = lg_larger(error, 1e-2);
    }
}

static int attempt(void *self, lg_step *step)
{
    radau *method = self;
    history *past = method->past;
    double h = step->h;
    if (method->problem->length == 0) {
        step->h_next = 8 * h;
        return LG_OK;
    }
    if (step->restart) {
        lg_resolvent_forget(&method->resolvent);
    }
    lg_shifts shifts = {EIGENVALUES.real / h, EIGENVALUES.complex_re / h,
                        EIGENVALUES.complex_im / h};
    LG_TRY(lg_resolvent_prepare(&method->resolvent, step->t, step->y, shifts));
    measure_noise(method, step);
    bool converged = false;
    LG_TRY(solve_stages(method, step, &converged));
    if (!converged) {
        lg_resolvent_forget(&method->resolvent);
        past->refused = true;
        past->slowness = 1;
        past->successes = 0;
        past->ceiling = step->restart ? 0 : 0.6 * fabs(h);
        step->error = INFINITY;
        step->h_next = h / (step->restart ? 8 : 2);
        return LG_OK;
    }
    transform(TO_POWERS, (size_t)method->problem->length, method->z, method->powers);
    past->t = step->t;
    past->h = h;
    LG_TRY(estimate_error(method, step));
    if (!(step->error <= 1)) {
        note_sizes(method, step);
    }
    choose_next(method, step);
    return LG_OK;
}

/* The cubic, bent to end where projection has put y_new. */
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
