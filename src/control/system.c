/* The frequency response of a linear model, and its sampled form. */
#include "control/system.h"

#include "analysis/eigen.h"
#include "initial/initial.h"
#include "linear/vector.h"

#include <complex.h>
#include <float.h>
#include <lapack.h>

int lg_check_linear_model(lg_model *model, const lg_linear *linear, double step, int most)
{
    int n = linear->state_count, m = linear->input_count, p = linear->output_count;
    if (n < 0 || m < 0 || p < 0 || !(step >= 0 && isfinite(step))) {
        return LG_FAIL(&model->error, LG_INVALID, "the counts and the step may not be negative");
    }
    if (n > most || m > most) {
        return LG_FAIL(&model->error, LG_INVALID, "the model has %d %s, and the limit is %d",
                       n > most ? n : m, n > most ? "states" : "inputs", most);
    }
    const lg_matrix matrices[] = {{n, n, (double *)linear->a},
                                  {m, n, (double *)linear->b},
                                  {n, p, (double *)linear->c},
                                  {m, p, (double *)linear->d}};
    for (int k = 0; k < 4; k++) {
        if (!lg_matrix_is_finite(matrices[k])) {
            return LG_FAIL(&model->error, LG_INVALID, "'%c' must be finite", 'A' + k);
        }
    }
    return LG_OK;
}

int lg_list_eigenvalues(lg_model *model, lg_pool *pool, lg_matrix a, lg_complex *eigenvalues)
{
    lg_matrix spoilt = lg_matrix_transpose(pool, a);
    double *re = LG_TAKE(pool, double, a.rows), *im = LG_TAKE(pool, double, a.rows);
    LG_NEED_MEMORY(&model->error, !pool->failed);
    LG_TRY(lg_eigen_general(a.rows, spoilt.at, re, im, NULL, model));
    lg_eigen_sort(a.rows, re, im, eigenvalues);
    return LG_OK;
}

/* ---- The response ---- */

/* A solution whose error may reach this fraction is at a pole, to within rounding. */
static const double AT_POLE = 0.1;

/* Solves (s I - A) X = B with s = i omega, or exp(i omega step). LAPACK scales the equations and
 * refines X, so that a response which has rolled off keeps its own digits. */
static int find_states(lg_pool *pool, const lg_linear *linear, double step, double omega,
                       double complex *x)
{
    int n = linear->state_count, m = linear->input_count, info = 0;
    size_t square = (size_t)n * n;
    double complex *a = LG_TAKE(pool, double complex, 2 * square + (size_t)n * (m + 2));
    double *real = LG_TAKE(pool, double, 4 * n + 2 * m), condition = 0;
    int *pivots = LG_TAKE(pool, int, n);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    double complex *factors = a + square, *b = factors + square, *work = b + (size_t)n * m;
    double *errors = real + 4 * (size_t)n, half = sin(omega * step / 2);
    for (size_t i = 0; i < (size_t)n; i++) {
        for (size_t j = 0; j < (size_t)n; j++) {
            a[j * n + i] = (i == j && step > 0) - linear->a[i * n + j];
        }
        a[i * n + i] += step > 0 ? -2 * half * half + I * sin(omega * step) : I * omega;
        for (size_t k = 0; k < (size_t)m; k++) {
            b[k * n + i] = linear->b[i * m + k];
        }
    }
    LAPACK_zgesvx("E", "N", &n, &m, a, &n, factors, &n, pivots, &(char){'N'}, real, real + n, b, &n,
                  x, &n, &condition, errors, errors + m, work, real + 2 * (size_t)n, &info);
    bool is_regular = (info == 0 || info > n) && lg_first_not_finite(m, errors) < 0;
    return is_regular && lg_largest(m, errors) < AT_POLE ? LG_OK : LG_FAILED;
}

int lg_linear_response(lg_model *model, const lg_linear *linear, double step, double omega,
                       lg_complex *response)
{
    LG_TRY(lg_check_linear_model(model, linear, step, LG_LARGEST_EIGENPROBLEM));
    if (!isfinite(omega) || !isfinite(omega * step)) {
        return LG_FAIL(&model->error, LG_INVALID, "the frequency must be finite");
    }
    size_t n = (size_t)linear->state_count, m = (size_t)linear->input_count;
    lg_pool pool = {0};
    double complex *x = LG_TAKE(&pool, double complex, n *m);
    int status = !x ? LG_NO_MEMORY : n * m > 0 ? find_states(&pool, linear, step, omega, x) : LG_OK;
    for (size_t i = 0; status != LG_NO_MEMORY && i < (size_t)linear->output_count; i++) {
        for (size_t k = 0; k < m; k++) {
            double complex sum = linear->d[i * m + k];
            for (size_t j = 0; j < n; j++) {
                sum += linear->c[i * n + j] * x[k * n + j];
            }
            response[i * m + k] =
                status == LG_OK ? (lg_complex){creal(sum), cimag(sum)} : (lg_complex){NAN, NAN};
        }
    }
    lg_pool_clear(&pool);
    return status == LG_NO_MEMORY ? lg_no_memory(&model->error) : LG_OK;
}

/* ---- The zero-order hold ---- */

/* E = exp(A h) - I and F, the integral of exp(A t) B over the step. With E in place of the
 * exponential, slow motions keep their digits however often the step is doubled. */
typedef struct hold {
    lg_matrix e, f;
} hold;

/* Replaces the hold by one that was computed in `scratch`, and lets Ctrl-C in. */
static int keep(lg_model *model, hold kept, hold next, lg_pool *scratch)
{
    bool failed = scratch->failed;
    if (!failed) {
        lg_copy(kept.e.rows * kept.e.columns, kept.e.at, next.e.at);
        lg_copy(kept.f.rows * kept.f.columns, kept.f.at, next.f.at);
    }
    lg_pool_clear(scratch);
    return failed ? lg_no_memory(&model->error) : lg_analysis_poll(model, 0.5);
}

/* Taylor's series over a step for which |A h| <= 1/2, by Horner's rule. Then each doubling
 * multiplies both E and F by 2 I + E (Moler and Van Loan 2003). */
static int find_hold(lg_model *model, lg_matrix a, lg_matrix b, double step, hold result)
{
    enum { TERMS = 18 };
    double size = lg_matrix_norm(a) * step;
    int doublings = size > 0.25 && isfinite(size) ? ilogb(size) + 2 : 0;
    double h = ldexp(step, -doublings);
    for (int k = TERMS; k > -doublings; k--) {
        lg_pool pool = {0};
        lg_matrix factor = lg_matrix_shift(&pool, 1, result.e, k > 0 ? 1 : 2);
        hold next =
            k > 0 ? (hold){lg_matrix_shift(&pool, h / k, a, 0), lg_matrix_shift(&pool, h, b, 0)}
                  : result;
        next.e = lg_matrix_product(&pool, factor, next.e);
        next.f = lg_matrix_product(&pool, factor, next.f);
        LG_TRY(keep(model, result, next, &pool));
    }
    return LG_OK;
}

/* An oscillation that has not died out within the step must keep six digits of its phase. */
static int check_phases(lg_model *model, int n, const lg_complex *rates, double step)
{
    for (int k = 0; k < n; k++) {
        double left = exp(lg_smaller(rates[k].re * step, 0));
        if (DBL_EPSILON * fabs(rates[k].im) * step * left > 1e-6) {
            return LG_FAIL(&model->error, LG_INVALID,
                           "a step of %g holds so many swings at %g rad/s that their phase is lost "
                           "in rounding; take a shorter one",
                           step, fabs(rates[k].im));
        }
    }
    return LG_OK;
}

static int discretize(lg_model *model, lg_pool *pool, const lg_linear *linear, double step,
                      double *a, double *b, lg_complex *eigenvalues)
{
    int n = linear->state_count, m = linear->input_count;
    lg_matrix rates = lg_matrix_of_rows(pool, n, n, linear->a);
    lg_matrix drive = lg_matrix_of_rows(pool, n, m, linear->b);
    hold result = {lg_matrix_zero(pool, n, n), lg_matrix_zero(pool, n, m)};
    LG_NEED_MEMORY(&model->error, !pool->failed);
    LG_TRY(lg_list_eigenvalues(model, pool, rates, eigenvalues));
    LG_TRY(check_phases(model, n, eigenvalues, step));
    LG_TRY(find_hold(model, rates, drive, step, result));
    if (!lg_matrix_is_finite(result.e) || !lg_matrix_is_finite(result.f)) {
        return LG_FAIL(&model->error, LG_FAILED,
                       "the motion overflows within a step of %g; take a shorter one", step);
    }
    lg_matrix transition = lg_matrix_shift(pool, 1, result.e, 1);
    lg_matrix_to_rows(transition, a);
    lg_matrix_to_rows(result.f, b);
    return lg_list_eigenvalues(model, pool, transition, eigenvalues);
}

int lg_linear_discretize(lg_model *model, const lg_linear *linear, double step, double *a,
                         double *b, lg_complex *eigenvalues)
{
    if (!(step > 0)) {
        return LG_FAIL(&model->error, LG_INVALID, "the step must be positive, not %g", step);
    }
    LG_TRY(lg_check_linear_model(model, linear, step, LG_LARGEST_EIGENPROBLEM));
    lg_pool pool = {0};
    int status = discretize(model, &pool, linear, step, a, b, eigenvalues);
    lg_pool_clear(&pool);
    return status;
}
