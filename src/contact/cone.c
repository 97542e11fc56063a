/* Semismooth Newton on the equations of Alart and Curnier (1991), inside a regularization.
 *
 * Each level solves the problem with u replaced by u + softness D (x - centre), where D holds the
 * cones' scales. While the centre is zero, lowering the softness leads to the least solution
 * (Tikhonov). Moving the centre to each result then removes the bias (the proximal point method;
 * see Acary, Bremond and Huber 2018). A level that Newton cannot solve is made softer. */
#include "contact/cone.h"

#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* The workspace holds b, x and the six vectors of `solver`. */
enum { VECTORS = 8 };
/* Limits on the work: of one level, of a solve, and of one that only improves on sweeps. */
enum { NEWTON_STEPS = 16, LEVELS = 300, WARM_LEVELS = 12 };

static const double ROUNDING = 4e-15;     /* of a residual, relative to the size of its terms */
static const double ACCEPTABLE = 1e-7;    /* a residual, relative to b */
static const double LEAST_NORM_AT = 2e-6; /* the softness at which the centre begins to move */

static const double SOFTEST = 0.03; /* the first softness, and the factor from one to the next */
/* A level is only the start of the next, so it ends once its residual has fallen by this factor. */
static const double REDUCTION = 1e-9;
/* After Newton fails, the softness rises by SOFTENING, and then falls only by CAUTIOUS a level: at
 * the first rate, nearly twice as many levels fail. A warm solve has few levels, so it backs off
 * further at once, which saves a third of its failures. */
static const double SOFTENING = 6, WARM_SOFTENING = 100, CAUTIOUS = 0.3;
/* A residual within AMPLY of the acceptable one is final if a level cannot cut it to PROGRESS. */
static const double AMPLY = 0.01, PROGRESS = 0.5;
/* The work on a row that does not grow with the band, as a width of band. It is an estimate. */
static const double OVERHEAD = 8;

typedef struct solver {
    lg_cone_problem *problem;
    int n;
    double softness;
    double *centre, *u, *f, *step, *kept, *best, *jacobian;
} solver;

double lg_cone_measure(lg_cone_problem *problem)
{
    double work = 0;
    problem->band = 0;
    for (const lg_cone *cone = problem->cones.at; cone < problem->cones.at + problem->cones.count;
         cone++) {
        int rows = cone->normals + cone->slips, ahead = cone->to - cone->first;
        int behind = cone->first + rows - cone->from, reach = ahead > behind ? ahead : behind;
        problem->band = reach > problem->band ? reach : problem->band;
        work += rows * (ahead + OVERHEAD) * (ahead + OVERHEAD);
    }
    /* A row spans the band on each side, and one more band that pivoting fills. */
    problem->stride = 3 * problem->band < problem->size ? 3 * problem->band : problem->size;
    return work;
}

static size_t matrix_size(const lg_cone_problem *problem)
{
    return (size_t)problem->size * (size_t)(problem->stride + 1);
}

bool lg_cone_reserve(lg_cone_problem *problem)
{
    size_t size = matrix_size(problem);
    if (!LG_RESERVE(problem->numbers, 2LL * (long long)size + VECTORS * (long long)problem->size)) {
        return false;
    }
    problem->w = memset(problem->numbers.at, 0, size * sizeof(double));
    problem->b = problem->w + size;
    problem->x = problem->b + problem->size;
    return true;
}

void lg_cone_release(lg_cone_problem *problem)
{
    free(problem->cones.at);
    free(problem->numbers.at);
}

/* row += factor * the gradient of x_i - u_i / scale, where `scale` includes the softness. */
static void add_trial_gradient(const solver *s, const lg_cone *cone, int i, double factor,
                               double *row)
{
    const double *w = lg_cone_row(s->problem, s->problem->w, i);
    double gain = factor / (cone->scale * (1 + s->softness));
    for (int j = cone->from; j < cone->to; j++) {
        row[j] -= gain * w[j];
    }
    row[i] += factor / (1 + s->softness);
}

/* The cone's part of f = x - the projection of (x - u / scale), and, if asked, of its Jacobian,
 * which starts as the identity. */
static void project(const solver *s, const lg_cone *cone, const double *x, bool derive)
{
    int normal = cone->first, slip = normal + cone->normals;
    double gain = 1 / (cone->scale * (1 + s->softness));
    double press = cone->normals ? x[normal] - gain * s->u[normal] : 0;
    if (cone->normals) {
        s->f[normal] = press > 0 ? gain * s->u[normal] : x[normal];
        if (derive && press > 0) {
            add_trial_gradient(s, cone, normal, -1, lg_cone_row(s->problem, s->jacobian, normal));
        }
    }
    double bound = cone->limit + (press > 0 ? cone->friction * press : 0), z[3], length = 0;
    for (int k = 0; k < cone->slips; k++) {
        z[k] = x[slip + k] - gain * s->u[slip + k];
        length += z[k] * z[k];
    }
    length = sqrt(length);
    for (int k = 0; k < cone->slips; k++) {
        double *row = lg_cone_row(s->problem, s->jacobian, slip + k);
        if (bound <= 0) {
            s->f[slip + k] = x[slip + k];
        } else if (length <= bound) {
            s->f[slip + k] = gain * s->u[slip + k];
            if (derive) {
                add_trial_gradient(s, cone, slip + k, -1, row);
            }
        } else {
            s->f[slip + k] = x[slip + k] - bound * (z[k] / length);
            for (int l = 0; derive && cone->slips > 1 && l < cone->slips; l++) {
                double across = (k == l) - (z[k] / length) * (z[l] / length);
                add_trial_gradient(s, cone, slip + l, -bound / length * across, row);
            }
            if (derive && press > 0) {
                add_trial_gradient(s, cone, normal, -cone->friction * z[k] / length, row);
            }
        }
    }
}

/* The norm of f at x, in the metric of the scales. */
static double residual(const solver *s, const double *x, bool derive)
{
    const lg_cone_problem *p = s->problem;
    if (derive) {
        memset(s->jacobian, 0, matrix_size(p) * sizeof(double));
        for (int i = 0; i < s->n; i++) {
            lg_cone_row(p, s->jacobian, i)[i] = 1;
        }
    }
    double sum = 0;
    for (int c = 0; c < p->cones.count; c++) {
        const lg_cone *cone = &p->cones.at[c];
        int end = cone->first + cone->normals + cone->slips;
        for (int i = cone->first; i < end; i++) {
            double u = p->b[i] + s->softness * cone->scale * (x[i] - s->centre[i]);
            const double *w = lg_cone_row(p, p->w, i);
            for (int j = cone->from; j < cone->to; j++) {
                u += w[j] * x[j];
            }
            s->u[i] = u;
        }
        project(s, cone, x, derive);
        for (int i = cone->first; i < end; i++) {
            sum += cone->scale * s->f[i] * s->f[i];
        }
    }
    return sqrt(sum) * (1 + s->softness);
}

/* The norm of a force x, with power 1, or of a rate, with power -1. */
static double norm(const lg_cone_problem *p, const double *x, int power)
{
    double sum = 0;
    for (int c = 0; c < p->cones.count; c++) {
        const lg_cone *cone = &p->cones.at[c];
        for (int i = cone->first; i < cone->first + cone->normals + cone->slips; i++) {
            sum += x[i] * x[i] * (power > 0 ? cone->scale : 1 / cone->scale);
        }
    }
    return sqrt(sum);
}

static void swap(double *a, double *b)
{
    double kept = *a;
    *a = *b;
    *b = kept;
}

/* One past the last row or column that is within `reach` of k. */
static int band_end(const lg_cone_problem *p, int k, int reach)
{
    return k + reach < p->size ? k + reach + 1 : p->size;
}

/* x = a^-1 x by elimination with row pivoting, which overwrites a. It skips zeros, of which the
 * open contacts give many. */
static bool eliminate(const lg_cone_problem *p, double *a, double *x)
{
    for (int k = 0; k < p->size; k++) {
        double *top = lg_cone_row(p, a, k);
        int pivot = k, bottom = band_end(p, k, p->band), end = band_end(p, k, 2 * p->band);
        for (int i = k + 1; i < bottom; i++) {
            pivot = fabs(lg_cone_row(p, a, i)[k]) > fabs(lg_cone_row(p, a, pivot)[k]) ? i : pivot;
        }
        for (int j = k; pivot != k && j < end; j++) {
            swap(&top[j], &lg_cone_row(p, a, pivot)[j]);
        }
        swap(&x[k], &x[pivot]);
        if (!(fabs(top[k]) > 0)) {
            return false;
        }
        while (top[end - 1] == 0) {
            end--;
        }
        for (int i = k + 1; i < bottom; i++) {
            double *row = lg_cone_row(p, a, i);
            if (row[k] != 0) {
                double factor = row[k] / top[k];
                lg_add_multiple(end - k - 1, row + k + 1, -factor, top + k + 1);
                x[i] -= factor * x[k];
            }
        }
    }
    for (int k = p->size - 1; k >= 0; k--) {
        const double *row = lg_cone_row(p, a, k);
        for (int j = k + 1, end = band_end(p, k, 2 * p->band); j < end; j++) {
            x[k] -= row[j] * x[j];
        }
        x[k] /= row[k];
    }
    return true;
}

/* Solves one level from x. It takes whole steps, which get past kinks. */
static bool newton(const solver *s, double *x, double load)
{
    double error = residual(s, x, false), first = error;
    for (int k = 0; k < NEWTON_STEPS; k++) {
        double goal = ROUNDING * (load + norm(s->problem, x, 1)) * (1 + s->softness);
        if (error <= goal || (k > 0 && error <= REDUCTION * first)) {
            return true;
        }
        residual(s, x, true);
        memcpy(s->step, s->f, (size_t)s->n * sizeof *x);
        s->problem->factorizations++;
        if (!eliminate(s->problem, s->jacobian, s->step)) {
            return false;
        }
        lg_add_multiple(s->n, x, -1, s->step);
        error = residual(s, x, false);
    }
    return false;
}

static double true_residual(const solver *s, const double *x)
{
    solver exact = *s;
    exact.softness = 0;
    return residual(&exact, x, false);
}

/* Leaves in s->best the x of least residual, and returns that. */
static double descend(solver *s, double *x, double load, double acceptable, bool warm)
{
    size_t bytes = (size_t)s->n * sizeof *x;
    double least = true_residual(s, x), shrink = SOFTEST;
    bool centred = warm;
    for (int level = 0; level < (warm ? WARM_LEVELS : LEVELS) &&
                        least > ROUNDING * (load + norm(s->problem, s->best, 1));
         level++) {
        if (!newton(s, x, load)) {
            memcpy(x, s->kept, bytes);
            memcpy(s->centre, x, bytes);
            centred = true;
            s->softness *= warm ? WARM_SOFTENING : SOFTENING;
            shrink = CAUTIOUS;
            continue;
        }
        double error = true_residual(s, x);
        if (centred && least <= AMPLY * acceptable && error > PROGRESS * least) {
            break; /* redundant rows disagree within tolerance; more levels only make x drift */
        }
        memcpy(s->kept, x, bytes);
        if (error < least) {
            least = error;
            memcpy(s->best, x, bytes);
        }
        centred |= s->softness <= LEAST_NORM_AT;
        if (centred) {
            memcpy(s->centre, x, bytes);
        }
        s->softness = fmax(s->softness * shrink, DBL_EPSILON);
    }
    return least;
}

/* Zeroes x for each open contact, so that it has exactly no force. */
static void clean(const solver *s, double *x)
{
    const lg_cone_problem *p = s->problem;
    true_residual(s, x);
    for (int c = 0; c < p->cones.count; c++) {
        const lg_cone *cone = &p->cones.at[c];
        double *own = x + cone->first;
        if (cone->normals && (own[0] <= 0 || own[0] * cone->scale <= s->u[cone->first])) {
            memset(own, 0, (size_t)(1 + cone->slips) * sizeof *x);
        }
    }
}

bool lg_cone_solve(lg_cone_problem *problem, bool warm)
{
    int n = problem->size;
    problem->factorizations = 0;
    double *x = problem->x;
    if (n == 1 && problem->cones.at[0].normals && problem->w[0] > 0) {
        x[0] = problem->b[0] < 0 ? -problem->b[0] / problem->w[0] : 0;
        return true;
    }
    for (int k = 1; k < VECTORS - 1; k++) {
        lg_copy(n, x + (size_t)k * n, x);
    }
    solver s = {.problem = problem,
                .n = n,
                .softness = warm ? LEAST_NORM_AT : SOFTEST,
                .centre = x + n,
                .u = x + 2 * n,
                .f = x + 3 * n,
                .step = x + 4 * n,
                .kept = x + 5 * n,
                .best = x + 6 * n,
                .jacobian = x + 7 * n};
    double load = norm(problem, problem->b, -1), noise = 0;
    for (int c = 0; c < problem->cones.count; c++) {
        const lg_cone *cone = &problem->cones.at[c];
        noise += cone->noise * cone->noise / cone->scale;
    }
    double acceptable = (warm ? 0 : ACCEPTABLE * load) + sqrt(noise);
    bool solved = descend(&s, x, load, acceptable, warm) <= acceptable;
    memcpy(x, s.best, (size_t)n * sizeof *x);
    clean(&s, x);
    return solved;
}
