#include "analysis/eigen.h"

#include "analysis/apart.h"
#include "linear/vector.h"

#include <complex.h>
#include <float.h>
#include <lapack.h> /* not LAPACKE's wrappers, which add a millisecond to every start */
#include <stdlib.h>

enum { WORK_PER_ROW = 130 }; /* 2 + twice LAPACK's block size; any number from 4 up is correct */

/* A smaller problem takes under a tenth of a second, so it need not be interruptible. */
enum { LONG_PROBLEM = 150 };

typedef struct problem {
    int n, info;
    double *a, *b; /* b is the mass, or null for the general problem */
    double *re, *im, *vectors, *work;
} problem;

static void call_lapack(void *context)
{
    problem *p = context;
    int n = p->n, room = WORK_PER_ROW * n;
    if (p->b) {
        LAPACK_dsygv(&(int){1}, "V", "L", &n, p->a, &n, p->b, &n, p->re, p->work, &room, &p->info);
    } else {
        LAPACK_dgeev("N", p->vectors ? "V" : "N", &n, p->a, &n, p->re, p->im, NULL, &n, p->vectors,
                     &n, p->work, &room, &p->info);
    }
}

static int solve(problem *p, lg_model *model)
{
    size_t row = (size_t)p->n * sizeof(double);
    p->work = malloc(WORK_PER_ROW * row);
    LG_NEED_MEMORY(&model->error, p->work);
    const lg_region results[] = {{&p->info, sizeof p->info},
                                 {p->re, row},
                                 {p->im, p->im ? row : 0},
                                 {p->vectors, p->vectors ? p->n * row : 0}};
    int status = lg_run_apart(model, p->n >= LONG_PROBLEM, call_lapack, p,
                              sizeof results / sizeof *results, results);
    free(p->work);
    return status;
}

static int status_of(int info, lg_error *error)
{
    return info == 0 ? LG_OK : LG_FAIL(error, LG_FAILED, "the eigenvalues did not converge");
}

/* LAPACK ends the process if it meets a NaN while it scales or balances. */
static int check_finite(int n, const double *matrix, lg_error *error)
{
    return lg_first_not_finite(n * n, matrix) < 0
               ? LG_OK
               : LG_FAIL(error, LG_FAILED, "the linearized equations overflow");
}

static void transpose(size_t n, double *a)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < i; j++) {
            double kept = a[i * n + j];
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = kept;
        }
    }
}

int lg_eigen_general(int n, double *a, double *re, double *im, double *vectors, lg_model *model)
{
    lg_error *error = &model->error;
    if (n > LG_LARGEST_EIGENPROBLEM) {
        return LG_FAIL(error, LG_INVALID,
                       "it needs the eigenvalues of %d states, and the limit is %d", n,
                       LG_LARGEST_EIGENPROBLEM);
    }
    if (n == 0) {
        return LG_OK;
    }
    LG_TRY(check_finite(n, a, error));
    transpose((size_t)n, a);
    problem p = {.n = n, .a = a, .re = re, .im = im, .vectors = vectors};
    LG_TRY(solve(&p, model));
    return status_of(p.info, error);
}

/* Rounding scatters a k-fold zero as far as the k-th root of epsilon, but so evenly that the sums
 * of the roots' powers stay near epsilon. This tests the roots within a radius for that. */
static bool is_scattered_zero(int n, const double *re, const double *im, double radius,
                              double scale, double noise)
{
    enum { POWERS = 4 };
    const double allowed[POWERS] = {noise / scale, 1e-14, 1e-11, 1e-11};
    double complex sums[POWERS] = {0};
    double gap = scale;
    int count = 0;
    for (int k = 0; k < n; k++) {
        double complex root = (re[k] + im[k] * I) / scale, power = root;
        if (hypot(re[k], im[k]) > radius) {
            gap = fmin(hypot(re[k], im[k]), gap);
            continue;
        }
        count++;
        for (int p = 0; p < POWERS; p++) {
            sums[p] += power;
            power *= root;
        }
    }
    /* A nearby nonzero root magnifies the rounding. A lone pair gets no slack: it may be a mode. */
    double magnified = count > 2 ? fmin(pow(scale / gap, 2), 1e4) : 1;
    bool scattered = true;
    for (int p = 0; p < POWERS; p++) {
        scattered &= cabs(sums[p]) <= magnified * allowed[p];
    }
    return scattered;
}

void lg_eigen_clean(int n, double *re, double *im, double frequency)
{
    double scale = fmax(frequency, lg_largest(n, im)), radius = 0;
    double noise = 16 * DBL_EPSILON * fmax(scale, lg_largest(n, re));
    for (int k = 0; k < n; k++) {
        double size = hypot(re[k], im[k]);
        if (size > radius && size < 0.01 * scale &&
            is_scattered_zero(n, re, im, size, scale, 4 * noise)) {
            radius = size;
        }
    }
    for (int k = 0; k < n; k++) {
        bool is_zero = hypot(re[k], im[k]) <= radius;
        re[k] = is_zero || fabs(re[k]) <= noise ? 0 : re[k];
        im[k] = is_zero ? 0 : im[k];
    }
}

static int compare_eigenvalues(const void *left, const void *right)
{
    const lg_complex *a = left, *b = right;
    double keys[] = {hypot(a->re, a->im) - hypot(b->re, b->im), b->re - a->re, b->im - a->im};
    double key = keys[0] != 0 ? keys[0] : keys[1] != 0 ? keys[1] : keys[2];
    return (key > 0) - (key < 0);
}

void lg_eigen_sort(int n, const double *re, const double *im, lg_complex *eigenvalues)
{
    for (int i = 0; i < n; i++) {
        eigenvalues[i] = (lg_complex){re[i], im[i]};
    }
    qsort(eigenvalues, (size_t)n, sizeof *eigenvalues, compare_eigenvalues);
}

int lg_eigen_symmetric(int n, double *stiffness, double *mass, double *values, lg_model *model)
{
    lg_error *error = &model->error;
    if (n == 0) {
        return LG_OK;
    }
    LG_TRY(check_finite(n, stiffness, error));
    LG_TRY(check_finite(n, mass, error));
    problem p = {.n = n, .a = stiffness, .b = mass, .re = values, .vectors = stiffness};
    LG_TRY(solve(&p, model));
    return p.info > n ? LG_RETRY : status_of(p.info, error);
}
