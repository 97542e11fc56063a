#include "analysis/eigen.h"

#include "linear/vector.h"

#include <complex.h>
#include <float.h>
#include <lapack.h> /* not LAPACKE's wrappers, which add a millisecond to every start */

enum { WORK_PER_ROW = 130 }; /* 2 + twice LAPACK's block size; any number from 4 up is correct */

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

int lg_eigen_general(int n, double *a, double *re, double *im, double *vectors, lg_error *error)
{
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
    int info, room = WORK_PER_ROW * n;
    double *work = malloc((size_t)room * sizeof *work);
    LG_NEED_MEMORY(error, work);
    LAPACK_dgeev("N", vectors ? "V" : "N", &n, a, &n, re, im, NULL, &n, vectors, &n, work, &room,
                 &info);
    free(work);
    return status_of(info, error);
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

int lg_eigen_symmetric(int n, double *stiffness, double *mass, double *values, lg_error *error)
{
    if (n == 0) {
        return LG_OK;
    }
    LG_TRY(check_finite(n, stiffness, error));
    LG_TRY(check_finite(n, mass, error));
    int info, room = WORK_PER_ROW * n;
    double *work = malloc((size_t)room * sizeof *work);
    LG_NEED_MEMORY(error, work);
    LAPACK_dsygv(&(int){1}, "V", "L", &n, stiffness, &n, mass, &n, values, work, &room, &info);
    free(work);
    return info > n ? LG_RETRY : status_of(info, error);
}
