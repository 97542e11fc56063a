/* Fixed steps with no drift of the energy: a symmetric step of order 2, composed to orders 4 and 6.
 *
 * That step is integrate/rattle.h. It does not apply to rolling, or to forces that depend on
 * reactions, which are not symplectic; the trapezoidal rule then keeps the order. */
#include "dynamics/project.h"
#include "integrate/methods.h"
#include "integrate/path.h"
#include "integrate/rattle.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

/* The substeps of a symmetric composition, as fractions of the step, up to the middle one. All stay
 * inside the step. Order 4 is Suzuki's (1990), and order 6 is Kahan and Li's (1997). */
typedef struct composition {
    int count;
    double parts[5];
} composition;

static const composition COMPOSITIONS[] = {
    {1, {1}},
    {5, {0.41449077179437573714, 0.41449077179437573714, -0.65796308717750294857}},
    {9,
     {0.39216144400731413928, 0.33259913678935943860, -0.70624617255763935981,
      0.08221359629355080023, 0.79854399093482996340}},
};

/* Orders 4 and 6 fit their interpolant to the rates this far from the middle of the step. */
static const double FITTED_AT = 0.35;

/* The velocities of two branches differ by about their size. A step along one changes them as its
 * first accelerations say, well within this fraction. */
static const double SWERVE = 0.1;

typedef struct symplectic {
    const lg_problem *problem;
    lg_dynamics *dynamics;
    int order;
    lg_rattle rattle;
    void *rk4;                      /* for a step that starts at a singular position */
    double *from, *rate, *rate_new; /* of one substep */
    double *sizes;                  /* by state: the largest that it has been */
    lg_pool pool;
} symplectic;

static void destroy(void *self)
{
    symplectic *method = self;
    lg_rattle_release(&method->rattle);
    if (method->rk4) {
        lg_rk4.destroy(method->rk4);
    }
    lg_pool_clear(&method->pool);
    free(method);
}

static int create(const lg_problem *problem, const double *options, void **self)
{
    symplectic *method = *self = calloc(1, sizeof *method);
    if (!method) {
        return LG_NO_MEMORY;
    }
    method->problem = problem;
    method->dynamics = problem->engine->dynamics;
    method->order = (int)options[1];
    method->from = LG_TAKE(&method->pool, double, problem->length);
    method->rate = LG_TAKE(&method->pool, double, problem->length);
    method->rate_new = LG_TAKE(&method->pool, double, problem->length);
    method->sizes = LG_TAKE(&method->pool, double, method->dynamics->system->states);
    LG_TRY(lg_rk4.create(problem, options, &method->rk4));
    return lg_rattle_init(&method->rattle, method->dynamics) && !method->pool.failed ? LG_OK
                                                                                     : LG_NO_MEMORY;
}

/* One pass of y = from + h/2 (rate + rate_new) over the entries from `first` on. The velocities'
 * change is relative to them all, in their units, and that of any other entry to itself. */
static enum lg_verdict update(symplectic *method, int first, double h, double *y,
                              lg_iteration *iteration)
{
    const lg_system *system = method->dynamics->system;
    int nq = system->positions, moving = nq + system->velocities;
    double change = 0, size = LG_LEAST_MOVE / fabs(h), worst = 0;
    for (int i = first; i < system->length; i++) {
        double before = y[i], rise = h / 2 * method->rate[i],
               rise_new = h / 2 * method->rate_new[i];
        y[i] = method->from[i] + (rise + rise_new);
        double gross = fabs(method->from[i]) + fabs(rise) + fabs(rise_new);
        if (i < nq) {
            double unit = lg_scales_unit_of(&method->dynamics->scale, i);
            worst += fabs(y[i] - before) / (gross + unit);
        } else if (i < moving) {
            change += fabs(y[i] - before) / method->dynamics->scale.unit[i - nq];
            size += gross / method->dynamics->scale.unit[i - nq];
        } else {
            worst +=
                fabs(y[i] - before) / (gross + LG_LEAST_MOVE * method->sizes[i - moving] + DBL_MIN);
        }
    }
    return lg_iteration_judge(iteration, worst + change / size, 1);
}

/* The trapezoidal rule for the entries from `first` on, whose values at t are in `from`. The others
 * are at t + h already. `rate` is f at t, and then at t + h. */
static int trapezoid(symplectic *method, int first, double t, double h, double *y)
{
    const lg_problem *problem = method->problem;
    int n = problem->length;
    lg_add_multiple(n - first, y + first, h, method->rate + first);
    lg_iteration iteration = {0};
    enum lg_verdict verdict = LG_ITERATE;
    while (verdict == LG_ITERATE) {
        LG_TRY(problem->derivative(problem->host, t + h, y, method->rate_new));
        verdict = update(method, first, h, y, &iteration);
    }
    lg_copy(n, method->rate, method->rate_new);
    return verdict == LG_CONVERGED ? LG_OK : LG_RETRY;
}

static int compose(symplectic *method, lg_step *step, bool by_rattle)
{
    const lg_problem *problem = method->problem;
    const composition *sequence = &COMPOSITIONS[method->order / 2 - 1];
    int n = problem->length, first = by_rattle ? problem->positions + problem->velocities : 0;
    double *y = step->y_new, elapsed = 0;
    lg_copy(n, y, step->y);
    lg_copy(n, method->rate, step->dydt);
    for (int k = 0; k < sequence->count; k++) {
        double h = step->h * sequence->parts[2 * k < sequence->count ? k : sequence->count - 1 - k];
        double t = step->t + elapsed;
        if (by_rattle && (k == 0 || first < n)) {
            LG_TRY(lg_rattle_begin(&method->rattle, t, y));
        }
        if (by_rattle) {
            LG_TRY(lg_rattle_step(&method->rattle, t, h, y, method->rate + problem->positions));
        }
        if (first < n) {
            lg_copy(n, method->from, y);
            LG_TRY(trapezoid(method, first, t, h, y));
        }
        elapsed += h;
    }
    return LG_OK;
}

/* RATTLE's iteration does not tell a force that is not finite from a step that is too long. So the
 * equations are asked where the step was heading, and their report has the culprit, if any. */
static void look_for_culprit(symplectic *method, const lg_step *step)
{
    const lg_problem *problem = method->problem;
    int nq = problem->positions;
    double *y = step->y_new, *move = method->rate_new;
    for (int i = nq; i < problem->length; i++) {
        y[i] = step->y[i] + step->h * step->dydt[i];
        move[i - nq] = step->h * (step->y[i] + y[i]) / 2;
    }
    lg_copy(nq, y, step->y);
    lg_dynamics_displace(method->dynamics, y, move);
    problem->derivative(problem->host, step->t + step->h, y, method->rate_new);
}

static bool has_swerved(symplectic *method, const lg_step *step)
{
    const lg_scales *scale = &method->dynamics->scale;
    double *miss = method->rate_new;
    for (int i = 0; i < method->problem->length; i++) {
        miss[i] = step->y_new[i] - step->y[i] - step->h * step->dydt[i];
    }
    return lg_scales_speed(scale, miss) >
           SWERVE * lg_larger(lg_scales_speed(scale, step->y), lg_scales_speed(scale, step->y_new));
}

static int attempt(void *self, lg_step *step)
{
    symplectic *method = self;
    const lg_system *system = method->dynamics->system;
    for (int i = 0; i < system->states; i++) {
        method->sizes[i] =
            lg_larger(fabs(step->y[system->length - system->states + i]), method->sizes[i]);
    }
    bool by_rattle = lg_rattle_applies(method->dynamics);
    /* At a singular position, the reactions of the start cannot steer the end onto its own branch,
     * so RATTLE may fail or find the other one. An explicit step follows the velocity. */
    bool starts_singular = *method->problem->engine->most > LG_DAMPED_CANCELLATION;
    int status = compose(method, step, by_rattle);
    if (starts_singular && (status == LG_RETRY || (status == LG_OK && has_swerved(method, step)))) {
        return lg_rk4.attempt(method->rk4, step);
    }
    if (status == LG_RETRY && by_rattle && !method->dynamics->report.met_singularity) {
        look_for_culprit(method, step);
    }
    if (status == LG_RETRY && method->dynamics->report.culprit == LG_NONE &&
        !method->dynamics->report.unsolvable) {
        return method->problem->fail(
            method->problem->host,
            method->dynamics->report.met_singularity
                ? "symplectic cannot solve a step so near a singular position of the constraints: "
                  "the mechanism locks up, or needs another 'step' or an adaptive integrator"
                : "symplectic cannot solve a step: 'step' is too long for this motion, or the "
                  "model is stiff or slides along a switch, and needs lg.integrator.radau");
    }
    return status;
}

/* With x = s - 1/2, adds (1/4 - x^2)^2 (a + b x) to each entry's polynomial so that it has the
 * slopes `early` and `late` at x = -+FITTED_AT. */
static void fit_slopes(int n, double h, const double *early, const double *late,
                       double *coefficients)
{
    double x = FITTED_AT, bubble = 0.25 - x * x;
    for (int i = 0; i < n; i++) {
        double *c = coefficients + (size_t)i * LG_PATH_TERMS, lack[2];
        for (int side = 0; side < 2; side++) {
            double s = side ? 0.5 + x : 0.5 - x;
            lack[side] = h * (side ? late : early)[i] -
                         (c[1] + s * (2 * c[2] + s * (3 * c[3] + s * (4 * c[4] + s * 5 * c[5]))));
        }
        double a = (lack[0] - lack[1]) / (8 * x * bubble);
        double b = (lack[0] + lack[1]) / (2 * bubble * (0.25 - 5 * x * x)), at_start = a - b / 2;
        c[2] += at_start;
        c[3] += b - 2 * at_start;
        c[4] += at_start - 2 * b;
        c[5] += b;
    }
}

/* The cubic Hermite has order 4, and each fit to the rates along it gains one more. Order 4
 * takes one too, since its steps are far more accurate than that cubic. */
static int interpolate(void *self, const lg_step *step, double *coefficients)
{
    symplectic *method = self;
    const lg_problem *problem = method->problem;
    lg_path path = {
        .length = problem->length, .terms = LG_PATH_TERMS, .coefficients = coefficients};
    lg_path_hermite(problem->length, LG_PATH_TERMS, step, coefficients);
    for (int fit = 1; fit < method->order / 2; fit++) {
        for (int side = 0; side < 2; side++) {
            double s = side ? 0.5 + FITTED_AT : 0.5 - FITTED_AT;
            lg_path_state(&path, s, method->from);
            LG_TRY(problem->derivative(problem->host, step->t + s * step->h, method->from,
                                       side ? method->rate_new : method->rate));
        }
        fit_slopes(problem->length, step->h, method->rate, method->rate_new, coefficients);
    }
    return LG_OK;
}

static void *memory(void *self, int *bytes)
{
    symplectic *method = self;
    *bytes = method->dynamics->system->states * (int)sizeof *method->sizes;
    return method->sizes;
}

static const lg_option options[] = {
    {"step", LG_OPTION_POSITIVE, NAN, 0, 0},
    {"order", LG_OPTION_EVEN, 2, 2, 6},
};

const lg_integrator_ops lg_symplectic = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "symplectic",
    .order = 2,
    .flags = LG_USES_MOMENTA,
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .create = create,
    .destroy = destroy,
    .attempt = attempt,
    .interpolate = interpolate,
    .memory = memory,
};
