/* A few eigenpairs, by Lanczos' method on S = (K - shift M)^-1 M under the constraints (Ericsson
 * and Ruhe, 1980). An eigenvalue of S is theta = 1 / (value - shift).
 *
 * One pass finds only one vector of a repeated eigenvalue. So each pass starts from a new random
 * vector, orthogonal to those found, and bounds the eigenvalues that are left (van Dorsselaer,
 * Hochstenbach and van der Vorst, 2000). The search ends once those all lie beyond the wanted ones.
 * After a slow pass, the shift moves up to the nearer bound. */
#include "linear/eigenproblem.h"

#include "base/error.h"
#include "base/random.h"
#include "kernel/processor.h"
#include "linear/vector.h"

#include <float.h>
#include <lapack.h>
#include <stdlib.h>

enum { MOST_STEPS = 100, STEPS_BETWEEN_TESTS = 4, MOST_IDLE_PASSES = 24 };
/* The centre may be a root, so the first shift is this fraction of the scale below it. */
static const double OFFSET = 1e-12;
/* The residual of a converged pair, and the difference within which two values are one. */
static const double CONVERGED = 1e-13, TIED = 1e-9;
/* A pass says nothing of a theta below this part of the largest, whose rounding may cover it. */
static const double RESOLVED = 1e-3;
/* A bound is wrong only if the random start holds less than this of some eigenvector. */
static const double UNLIKELY = 1e-10;

typedef struct root {
    double value, distance; /* from the centre */
    double noise;           /* the rounding of the value */
    int vector;
} root;

typedef struct search {
    const lg_eigenproblem *problem;
    int count;
    double centre, shift;
    double low, high; /* every eigenvalue between these has been found */
    lg_lu *lu;
    LG_LIST(root) found; /* by rising distance */
    lg_doubles basis;    /* the vectors found, and then the pass's */
    /* The inner product is x' (M + G' diag(weight) G) y, which is positive for every x. */
    double *weight, *spread; /* by row; and by variable, the size of a random start */
    double *image, *work, *ritz;
    uint64_t seed;
    /* The pass's tridiagonal matrix, and its eigenpairs. */
    int steps;
    double alpha[MOST_STEPS], beta[MOST_STEPS], theta[MOST_STEPS], *shares;
    lg_pool pool;
} search;

LG_VECTORIZED static double long_dot(int n, const double *a, const double *b)
{
    lg_quad even = {0}, odd = {0};
    int i = 0;
    for (; i + 8 <= n; i += 8) {
        even += *(const lg_quad *)(a + i) * *(const lg_quad *)(b + i);
        odd += *(const lg_quad *)(a + i + 4) * *(const lg_quad *)(b + i + 4);
    }
    even += odd;
    return even[0] + even[1] + even[2] + even[3] + lg_dot(n - i, a + i, b + i);
}

static double *vector_at(const search *s, int k)
{
    return s->basis.at + (size_t)k * s->problem->size;
}

/* Leaves the momenta of x in `image`, and returns its squared length. */
static double weigh(const search *s, const double *x)
{
    const lg_eigenproblem *p = s->problem;
    double *strain = s->image + p->size;
    lg_clear(p->size + p->rows, s->image);
    lg_entries_apply(&p->mass, false, x, s->image);
    lg_entries_apply(&p->gradient, false, x, strain);
    for (int r = 0; r < p->rows; r++) {
        strain[r] *= s->weight[r];
    }
    lg_entries_apply(&p->gradient, true, strain, s->image);
    return long_dot(p->size, x, s->image);
}

/* Makes vector k orthogonal to the earlier ones, and of unit length. Returns the length that it
 * had then: 0 if it was in their span, and NaN if M is not positive. */
static double orthonormalize(const search *s, int k, double *along_last)
{
    int n = s->problem->size;
    double *x = vector_at(s, k), square = weigh(s, x), before = INFINITY;
    for (int pass = 0; square > 0 && square < before / 4; pass++) {
        if (pass == 4) {
            return 0;
        }
        for (int i = 0; i < k; i++) {
            double share = long_dot(n, vector_at(s, i), s->image);
            lg_add_multiple(n, x, -share, vector_at(s, i));
            *along_last += i == k - 1 ? share : 0;
        }
        before = square;
        square = weigh(s, x);
    }
    double length = sqrt(square);
    for (int j = 0; j < n && length > 0; j++) {
        x[j] /= length;
    }
    return length;
}

/* y = S x */
static void apply(const search *s, const double *x, double *y)
{
    const lg_eigenproblem *p = s->problem;
    lg_clear(p->size + p->rows, s->work);
    lg_entries_apply(&p->mass, false, x, s->work);
    lg_lu_solve(s->lu, false, s->work);
    lg_copy(p->size, y, s->work);
}

static int factor_at(search *s, double shift)
{
    const lg_eigenproblem *p = s->problem;
    lg_entries all = {0};
    for (int k = 0; k < p->stiffness.count; k++) {
        lg_entry e = p->stiffness.at[k];
        lg_entries_add(&all, e.row, e.column, e.value);
    }
    for (int k = 0; k < p->mass.count; k++) {
        lg_entry e = p->mass.at[k];
        lg_entries_add(&all, e.row, e.column, -shift * e.value);
    }
    for (int k = 0; k < p->gradient.count; k++) {
        lg_entry e = p->gradient.at[k];
        lg_entries_add(&all, p->size + e.row, e.column, e.value);
        lg_entries_add(&all, e.column, p->size + e.row, e.value);
    }
    s->shift = shift;
    lg_lu_free(s->lu);
    int status = lg_lu_new(&all, 0, p->size + p->rows, &s->lu);
    free(all.at);
    return status;
}

static double largest_theta(const search *s)
{
    return lg_larger(-s->theta[0], s->theta[s->steps - 1]);
}

static double residual_of(const search *s, int i)
{
    return fabs(s->beta[s->steps - 1] * s->shares[(i + 1) * s->steps - 1]);
}

static double distance_of(const search *s, int i)
{
    return fabs(s->shift - s->centre + 1 / s->theta[i]);
}

/* A bound on side * theta. The start holds at most 1 / |p(theta)| of an eigenvector, where p is the
 * polynomial that gives the next vector: its roots are the pass's thetas. */
static double bound(const search *s, double side)
{
    double edge = side * s->theta[side > 0 ? s->steps - 1 : 0], size = largest_theta(s);
    double low = DBL_EPSILON, high = 4 / UNLIKELY;
    for (int halving = 0; halving < 16; halving++) {
        double middle = sqrt(low * high), logarithm = log(UNLIKELY);
        for (int i = 0; i < s->steps; i++) {
            logarithm += log((edge - side * s->theta[i] + middle * size) / s->beta[i]);
        }
        *(logarithm > 0 ? &high : &low) = middle;
    }
    return lg_larger(edge + high * size, RESOLVED * size);
}

static double slack_of(const root *r)
{
    return TIED * r->distance + r->noise;
}

static bool is_complete(const search *s)
{
    if (s->found.count < s->count) {
        return false;
    }
    const root *last = &s->found.at[s->count - 1];
    double reach = lg_smaller(s->high - s->centre, s->centre - s->low);
    return last->distance == 0 || last->distance - slack_of(last) <= reach ||
           s->found.count == s->problem->size - s->problem->rows;
}

/* Whether the pass's pair i is resolved, and among the nearest of all that are known. */
static bool is_wanted(const search *s, int i)
{
    double distance = distance_of(s, i);
    int nearer = 0;
    for (int k = 0; k < s->found.count; k++) {
        nearer += s->found.at[k].distance - slack_of(&s->found.at[k]) <= distance;
    }
    for (int k = 0; k < s->steps; k++) {
        nearer += distance_of(s, k) < distance;
    }
    return nearer < s->count && fabs(s->theta[i]) >= RESOLVED * largest_theta(s);
}

static bool has_converged(const search *s, int i)
{
    return residual_of(s, i) <= CONVERGED * fabs(s->theta[i]);
}

/* Solves the tridiagonal problem and widens the bounds. *ends says if the pass may end. */
static int review(search *s, bool *ends)
{
    int info, wanted = 0, converged = 0;
    double below[MOST_STEPS], work[2 * MOST_STEPS];
    lg_copy(s->steps, s->theta, s->alpha);
    lg_copy(s->steps, below, s->beta);
    LAPACK_dstev("V", &s->steps, s->theta, below, s->shares, &s->steps, work, &info);
    if (info != 0 || largest_theta(s) == 0) {
        return LG_RETRY;
    }
    s->high = lg_larger(s->shift + 1 / bound(s, 1), s->high);
    s->low = lg_smaller(s->shift - 1 / bound(s, -1), s->low);
    for (int i = 0; i < s->steps; i++) {
        bool counts = is_wanted(s, i);
        wanted += counts;
        converged += counts && has_converged(s, i);
    }
    *ends = is_complete(s) || (wanted > 0 && converged == wanted);
    return LG_OK;
}

static int run_pass(search *s, bool *ends)
{
    int n = s->problem->size, first = s->found.count;
    for (int j = 0; j < n; j++) {
        vector_at(s, first)[j] = s->spread[j] * lg_random(&s->seed);
    }
    double length = orthonormalize(s, first, &(double){0});
    for (s->steps = 0, *ends = false; !*ends && s->steps < MOST_STEPS && length > 0;) {
        int k = s->steps++;
        apply(s, vector_at(s, first + k), vector_at(s, first + k + 1));
        s->alpha[k] = 0;
        length = s->beta[k] = orthonormalize(s, first + k + 1, &s->alpha[k]);
        if (!isfinite(length + s->alpha[k])) {
            return LG_RETRY;
        }
        if (s->steps % STEPS_BETWEEN_TESTS == 0 || length == 0) {
            LG_TRY(review(s, ends));
        }
    }
    return s->steps > 0 ? LG_OK : LG_RETRY;
}

/* Rayleigh's quotient x' K x keeps its digits where stiffnesses differ widely. */
static root measure(const search *s, int vector)
{
    const lg_eigenproblem *p = s->problem;
    const double *x = vector_at(s, vector);
    double gross = 0;
    lg_clear(p->size, s->work);
    lg_entries_apply(&p->stiffness, false, x, s->work);
    for (int k = 0; k < p->stiffness.count; k++) {
        lg_entry e = p->stiffness.at[k];
        gross += fabs(x[e.row] * e.value * x[e.column]);
    }
    double value = long_dot(p->size, x, s->work);
    double noise = DBL_EPSILON * (16 * gross + 1e3 * DBL_EPSILON * p->scale);
    value = fabs(value) <= noise ? 0 : value;
    return (root){value, fabs(value - s->centre), noise, vector};
}

static int compare_distances(const void *left, const void *right)
{
    const root *a = left, *b = right;
    return a->distance != b->distance ? (a->distance > b->distance ? 1 : -1)
                                      : a->vector - b->vector;
}

static int compare_values(const void *left, const void *right)
{
    const root *a = left, *b = right;
    return a->value != b->value ? (a->value > b->value ? 1 : -1) : a->vector - b->vector;
}

/* Lists the wanted pairs by falling |theta|: those that have converged, or else all of them. */
static int choose_pairs(const search *s, int *chosen)
{
    int count = 0;
    for (int round = 0; round < 2 && count == 0; round++) {
        for (int low = 0, high = s->steps - 1; low <= high;) {
            int i = -s->theta[low] > s->theta[high] ? low++ : high--;
            if ((round > 0 || has_converged(s, i)) && is_wanted(s, i)) {
                chosen[count++] = i;
            }
        }
    }
    return count;
}

/* Keeps the pass's results. A pair that has not converged counts if it is exact for a K within
 * rounding, since roots that differ only by rounding can never be resolved. */
static int harvest(search *s)
{
    int n = s->problem->size, first = s->found.count, chosen[MOST_STEPS];
    int count = choose_pairs(s, chosen);
    for (int j = 0; j < n; j += MOST_STEPS) { /* in place, so a strip of the vectors at a time */
        int strip = n - j < MOST_STEPS ? n - j : MOST_STEPS;
        lg_clear(count * strip, s->ritz);
        for (int c = 0; c < count; c++) {
            for (int k = 0; k < s->steps; k++) {
                lg_add_multiple(strip, s->ritz + (size_t)c * strip,
                                s->shares[chosen[c] * s->steps + k], vector_at(s, first + k) + j);
            }
        }
        for (int c = 0; c < count; c++) {
            lg_copy(strip, vector_at(s, first + c) + j, s->ritz + (size_t)c * strip);
        }
    }
    for (int c = 0; c < count; c++) { /* one more solve removes what breaks the constraints */
        int next = s->found.count;
        apply(s, vector_at(s, first + c), vector_at(s, next));
        if (!(orthonormalize(s, next, &(double){0}) > 0)) {
            return LG_RETRY;
        }
        root r = measure(s, next);
        double theta = s->theta[chosen[c]];
        if (has_converged(s, chosen[c]) || residual_of(s, chosen[c]) <= r.noise * theta * theta) {
            s->found.at[s->found.count++] = r;
        }
    }
    qsort(s->found.at, (size_t)s->found.count, sizeof *s->found.at, compare_distances);
    return LG_OK;
}

static bool prepare(search *s)
{
    const lg_eigenproblem *p = s->problem;
    s->weight = LG_TAKE(&s->pool, double, p->rows);
    s->spread = LG_TAKE(&s->pool, double, p->size);
    s->image = LG_TAKE(&s->pool, double, p->size + p->rows);
    s->work = LG_TAKE(&s->pool, double, p->size + p->rows);
    s->ritz = LG_TAKE(&s->pool, double, MOST_STEPS *MOST_STEPS);
    s->shares = LG_TAKE(&s->pool, double, MOST_STEPS *MOST_STEPS);
    if (s->pool.failed) {
        return false;
    }
    double lightest = INFINITY, *mass = s->work;
    for (const lg_entry *e = p->mass.at; e < p->mass.at + p->mass.count; e++) {
        mass[e->row] += e->row == e->column ? e->value * p->unit[e->row] * p->unit[e->row] : 0;
    }
    for (int j = 0; j < p->size; j++) {
        lightest = mass[j] > 0 ? lg_smaller(mass[j], lightest) : lightest;
    }
    for (int j = 0; j < p->size; j++) {
        s->spread[j] = p->unit[j] / sqrt(lg_larger(mass[j], lightest));
    }
    for (int k = 0; k < p->gradient.count; k++) {
        lg_entry e = p->gradient.at[k];
        s->weight[e.row] += pow(e.value * p->unit[e.column], 2);
    }
    for (int r = 0; r < p->rows; r++) {
        s->weight[r] = lightest / s->weight[r];
    }
    return true;
}

static int find_roots(search *s)
{
    int status = LG_RETRY;
    for (int attempt = 0; status == LG_RETRY && attempt < 4; attempt++) { /* it may round away */
        status = factor_at(s, s->centre - OFFSET * pow(1e3, attempt) * s->problem->scale);
    }
    LG_TRY(status);
    s->low = s->high = s->shift;
    for (int idle = 0; idle < MOST_IDLE_PASSES;) {
        int known = s->found.count;
        bool ends = false;
        if (!LG_RESERVE(s->basis, (known + MOST_STEPS + 1LL) * s->problem->size) ||
            !LG_RESERVE(s->found, known + MOST_STEPS)) {
            return LG_NO_MEMORY;
        }
        LG_TRY(run_pass(s, &ends));
        LG_TRY(is_complete(s) ? LG_OK : harvest(s));
        if (is_complete(s)) {
            return LG_OK;
        }
        idle = s->found.count > known ? 0 : idle + 1;
        if (idle > 0 || s->steps == MOST_STEPS) {
            double edge = s->high - s->centre < s->centre - s->low ? s->high : s->low;
            LG_TRY(factor_at(s, edge + RESOLVED * (s->shift - edge)));
        }
    }
    return LG_RETRY;
}

int lg_eigenproblem_nearest(const lg_eigenproblem *problem, double centre, int count,
                            double *values, double *vectors)
{
    search s = {.problem = problem, .count = count, .centre = centre};
    int status = prepare(&s) ? find_roots(&s) : LG_NO_MEMORY;
    if (status == LG_OK) {
        qsort(s.found.at, (size_t)count, sizeof *s.found.at, compare_values);
        for (int k = 0; k < count; k++) {
            values[k] = s.found.at[k].value;
            lg_copy(problem->size, vectors + (size_t)k * problem->size,
                    vector_at(&s, s.found.at[k].vector));
        }
    }
    lg_lu_free(s.lu);
    free(s.found.at);
    free(s.basis.at);
    lg_pool_clear(&s.pool);
    return status;
}
