/* Least squares, by MINPACK's Levenberg-Marquardt method (More, 1978).
 *
 * Over a long record, chi2 has a minimum for each swing by which a frequency can be off. Over a
 * short one it has only the right one. So the fit takes in the data by a growing window. */
#include "base/sized.h"
#include "linear/vector.h"
#include "study/residuals.h"

#include <cminpack-1/cminpack.h>
#include <lapack.h>
#include <stdlib.h>

/* A window ends where the sum of an unknown's squared slopes has grown by this. For a frequency
 * that sum goes as t^3, so the window doubles; for a chaotic motion it grows by a fixed time. */
static const double INFORMATION_GROWTH = 8;
enum { WINDOW_TRIALS = 25, TRIALS_PER_UNKNOWN = 100, MOST_REFINEMENTS = 20 };

typedef struct fit {
    lg_residuals data;
    lg_study *study;
    int n;
    double tolerance;
    double *x, *scale;
    double *tried; /* where `data` was evaluated */
    int tried_rows, tried_status;
    /* One descent. The unknowns that are free move as x = origin + scale (z - 1). */
    int rows, trials_left;
    double tether; /* the weight of a row that holds each of them to its origin */
    bool *held;    /* on a bound */
    int free_count, *free, *pivots;
    double *origin, *z, *point;
    bool has_left;   /* the bounds */
    bool is_blocked; /* a trial has failed since the step before the last */
    bool has_failed; /* since the last step */
    int status;
    /* J = U S V' D, in the columns that are free, where D holds their lengths. */
    double *lengths, *singular, *vt, *step;
    double promise; /* |J step|, for the Gauss-Newton step */
    double *matrix, *vector, *work;
    int work_size;
    lg_pool pool;
} fit;

void lg_fitting_options_init(lg_fitting_options *options, int size)
{
    lg_fitting_options defaults = {.size = size};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

static lg_error *error_of(const fit *f)
{
    return &f->study->setup.model->error;
}

static int evaluate(fit *f, const double *x, int rows)
{
    if (rows != f->tried_rows || memcmp(x, f->tried, (size_t)f->n * sizeof *x) != 0) {
        lg_copy(f->n, f->tried, x);
        f->tried_rows = rows;
        f->tried_status = lg_residuals_evaluate(&f->data, x, rows);
    }
    return f->tried_status;
}

static double misfit(const fit *f)
{
    return lg_length(f->rows, f->data.r);
}

/* ---- The linear problem at the latest evaluation ---- */

/* Singular values below this share of the largest may be only the integrator's error. */
static double resolution(const fit *f)
{
    return lg_smaller(lg_larger(100 * f->tolerance, 1e-10), 1e-5);
}

static void list_free(fit *f)
{
    f->free_count = 0;
    for (int j = 0; j < f->n; j++) {
        f->free[f->free_count] = j;
        f->free_count += !f->held[j];
    }
}

static void free_all(fit *f)
{
    memset(f->held, 0, (size_t)f->n * sizeof *f->held);
    list_free(f);
}

/* The decomposition, and the Gauss-Newton step in the directions that the data resolve. */
static int decompose(fit *f)
{
    int m = f->rows, k = f->free_count, info = 0;
    f->promise = 0;
    lg_clear(f->n, f->step);
    for (int c = 0; c < k; c++) {
        double *column = f->matrix + (size_t)c * m;
        lg_copy(m, column, lg_residuals_column(&f->data, f->free[c]));
        f->lengths[c] = lg_normalize(m, column);
    }
    if (k > 0) {
        LAPACK_dgesvd("O", "S", &m, &k, f->matrix, &m, f->singular, NULL, &m, f->vt, &k, f->work,
                      &f->work_size, &info);
    }
    for (int i = 0; i < k && f->singular[i] > resolution(f) * f->singular[0]; i++) {
        double share = lg_dot(m, f->matrix + (size_t)i * m, f->data.r);
        f->promise = hypot(f->promise, share);
        for (int c = 0; c < k; c++) {
            f->step[f->free[c]] -=
                f->lengths[c] > 0 ? share / f->singular[i] * f->vt[c * k + i] / f->lengths[c] : 0;
        }
    }
    return info == 0 ? LG_OK
                     : LG_FAIL(error_of(f), LG_FAILED, "the singular values did not converge");
}

/* The length of the residuals that no linear change of the unknowns removes. */
static double remainder_of(const fit *f)
{
    double whole = misfit(f);
    return sqrt(lg_larger((whole - f->promise) * (whole + f->promise), 0));
}

/* ---- One descent ---- */

/* Into `point`, within the bounds. Returns whether z lies beyond them. */
static bool locate(fit *f, const double *z)
{
    bool is_beyond = false;
    lg_copy(f->n, f->point, f->origin);
    for (int c = 0; c < f->free_count; c++) {
        int j = f->free[c];
        double x = f->origin[j] + f->scale[j] * (z[c] - 1);
        f->point[j] = lg_study_clamp(f->study, j, x);
        is_beyond |= f->point[j] != x;
    }
    return is_beyond;
}

/* MINPACK asks for residuals at each trial, and for the Jacobian at those that it keeps. It answers
 * huge residuals with a step ten times shorter. */
static int answer(void *self, int m, int k, const double *z, double *r, double *jacobian,
                  int stride, int request)
{
    fit *f = self;
    bool is_beyond = locate(f, z), is_kept = request == 2;
    int status = lg_first_not_finite(k, z) < 0 ? evaluate(f, f->point, f->rows) : LG_RETRY;
    f->status = status == LG_RETRY ? LG_OK : status;
    f->is_blocked = is_kept ? f->has_failed : f->is_blocked || status == LG_RETRY;
    f->has_failed = !is_kept && (f->has_failed || status == LG_RETRY);
    f->has_left = is_kept && is_beyond;
    f->trials_left -= !is_kept;
    for (int i = 0; i < m && !is_kept; i++) {
        r[i] = status != LG_OK ? 1e140
               : i < f->rows   ? f->data.r[i]
                               : f->tether * (z[i - f->rows] - 1);
    }
    for (int c = 0; c < k && is_kept; c++) {
        double *column = jacobian + (size_t)c * stride;
        lg_clear(m, column);
        lg_add_multiple(f->rows, column, f->scale[f->free[c]],
                        lg_residuals_column(&f->data, f->free[c]));
        column[f->rows + c] = f->tether;
    }
    return f->status != LG_OK || f->has_left ? -1 : 0;
}

/* Moves the free unknowns until chi2 falls by less than this share, or a step leaves the bounds. */
static int descend(fit *f, double gain)
{
    int k = f->free_count, m = f->rows + k, trials, jacobians;
    double *units = f->work, *qtf = units + k, *a = qtf + k, *b = a + k, *c = b + k, *d = c + k;
    lg_copy(f->n, f->origin, f->x);
    for (int i = 0; i < k; i++) {
        f->z[i] = units[i] = 1;
    }
    f->has_left = false;
    if (k > 0) { /* the first step is at most half a scale */
        lmder(answer, f, m, k, f->z, f->vector, f->matrix, m, gain, f->tolerance, 0, f->trials_left,
              units, 2, 0.5 / sqrt(k), 0, &trials, &jacobians, f->pivots, qtf, a, b, c, d);
    }
    LG_TRY(f->status);
    locate(f, f->z);
    lg_copy(f->n, f->x, f->point);
    return evaluate(f, f->x, f->rows);
}

static bool is_on_bound(const fit *f, int j)
{
    return f->x[j] == f->study->unknowns[j].min || f->x[j] == f->study->unknowns[j].max;
}

/* Holds the unknowns that the gradient presses on a bound. Returns whether it has freed any. */
static bool hold_pressed(fit *f)
{
    bool has_freed = false;
    for (int j = 0; j < f->n; j++) {
        double slope = lg_dot(f->rows, lg_residuals_column(&f->data, j), f->data.r);
        bool is_pressed =
            is_on_bound(f, j) && (f->x[j] == f->study->unknowns[j].min ? slope > 0 : slope < 0);
        has_freed |= f->held[j] && !is_pressed;
        f->held[j] = is_pressed;
    }
    return has_freed;
}

/* MINPACK knows no bounds. An unknown that reaches one stays there while the others settle, and is
 * freed if it then pulls away. It starts and ends with the rows evaluated at x. */
static int minimize(fit *f, double gain, int trials)
{
    f->trials_left = trials;
    f->is_blocked = f->has_failed = false;
    hold_pressed(f);
    do {
        list_free(f);
        LG_TRY(descend(f, gain));
        for (int j = 0; j < f->n && f->has_left; j++) {
            f->held[j] = is_on_bound(f, j);
        }
    } while ((f->has_left || hold_pressed(f)) && f->trials_left > 0);
    list_free(f);
    return LG_OK;
}

/* ---- The whole record ---- */

/* The change of the residuals that the integrator's own error may make. */
static double noise(const fit *f)
{
    return 100 * lg_larger(f->tolerance, 1e-14) * f->data.size;
}

/* chi2 is flat at its minimum, so it shows only half the digits of the unknowns. Gauss-Newton steps
 * find the rest, for as long as they shrink. */
static int refine(fit *f)
{
    double allowed = misfit(f) * (1 + f->tolerance) + noise(f);
    LG_TRY(decompose(f));
    for (int i = 0; i < MOST_REFINEMENTS && f->promise > 1e-4 * noise(f); i++) {
        double before = f->promise;
        for (int j = 0; j < f->n; j++) {
            f->point[j] = lg_study_clamp(f->study, j, f->x[j] + f->step[j]);
        }
        int status = evaluate(f, f->point, f->rows);
        LG_TRY(status == LG_OK ? decompose(f) : status == LG_RETRY ? LG_OK : status);
        if (status == LG_RETRY || misfit(f) > allowed || !(f->promise < before)) {
            LG_TRY(evaluate(f, f->x, f->rows));
            return decompose(f);
        }
        lg_copy(f->n, f->x, f->point);
    }
    return LG_OK;
}

static int refuse_failure(const fit *f)
{
    bool is_guess = memcmp(f->x, f->study->guess, (size_t)f->n * sizeof *f->x) == 0;
    return LG_FAIL(error_of(f), LG_FAILED, "%s %s, the run fails: %s",
                   is_guess ? "with the guess" : "the fit did not converge; at or just beyond",
                   lg_study_describe(f->study, f->x).message, f->study->failure.message);
}

/* A minimum can lie on a kink, where a bounce meets the time of a row. The slope there is not zero,
 * but the step that it asks for is within the standard errors. */
static int fit_all(fit *f)
{
    f->rows = f->data.count;
    f->tether = 0;
    int status = evaluate(f, f->x, f->rows);
    LG_TRY(status == LG_RETRY ? refuse_failure(f) : status);
    LG_TRY(minimize(f, f->tolerance, TRIALS_PER_UNKNOWN * (f->n + 1)));
    LG_TRY(refine(f));
    double scatter = remainder_of(f) / sqrt(lg_larger(f->rows - f->n, 1));
    bool is_cut_short = f->is_blocked || f->trials_left <= 0;
    if (f->promise <= (is_cut_short ? 0.01 : 1) * scatter + noise(f)) {
        return LG_OK;
    }
    return f->is_blocked
               ? refuse_failure(f)
               : LG_FAIL(error_of(f), LG_FAILED,
                         "the fit did not converge: at %s, chi2 is %.6g and %s; try another guess",
                         lg_study_describe(f->study, f->x).message, misfit(f) * misfit(f),
                         is_cut_short ? "still falls" : "no step lowers it, though it has a slope");
}

/* ---- The growing window ---- */

/* The size of the data, or of the residuals if the data are constant. */
static double spread(const fit *f)
{
    int m = f->data.reached;
    return f->data.spread > 0 ? f->data.spread : lg_length(m, f->data.r) / sqrt(m);
}

/* An unknown's scale is its guess, or the change that would move the model by the spread of the
 * data if that is more. */
static void choose_scales(fit *f)
{
    int m = f->data.reached;
    for (int j = 0; j < f->n; j++) {
        double slope = lg_length(m, lg_residuals_column(&f->data, j));
        double scale = lg_larger(fabs(f->x[j]), slope > 0 ? spread(f) * sqrt(m) / slope : 0);
        const lg_unknown *unknown = &f->study->unknowns[j];
        f->scale[j] = lg_smaller(scale > 0 ? scale : 1, unknown->max - unknown->min);
    }
}

/* The rows of the next window, among those that the latest evaluation reached. */
static int widen(const fit *f, int rows)
{
    int end = f->data.reached, least = rows == 0 ? f->n + 2 : rows + 1 + rows / 32;
    for (int j = 0; j < f->n; j++) {
        const double *column = lg_residuals_column(&f->data, j);
        double sum = lg_dot(rows, column, column), felt = spread(f) / f->scale[j];
        double most = lg_larger(INFORMATION_GROWTH * sum, felt * felt);
        for (int i = rows; i < end; i++) {
            sum += column[i] * column[i];
            end = sum > most && i >= least ? i : end;
        }
    }
    return end;
}

/* A window says little about some of the unknowns, and its noise would throw those far. So each is
 * tethered as if it were known to within its scale. */
static int fit_window(fit *f, int rows)
{
    f->rows = rows;
    f->study->fraction = (double)rows / f->data.count;
    LG_TRY(evaluate(f, f->x, rows));
    free_all(f);
    LG_TRY(decompose(f));
    f->tether = remainder_of(f) / sqrt(rows - f->n);
    LG_TRY(minimize(f, 0.01 / rows, WINDOW_TRIALS));
    for (int j = 0; j < f->n; j++) {
        f->scale[j] = lg_larger(f->scale[j], fabs(f->x[j]));
    }
    return LG_OK;
}

static int fit_by_windows(fit *f)
{
    for (int rows = 0;;) {
        int status = evaluate(f, f->x, f->data.count);
        LG_TRY(status == LG_RETRY ? LG_OK : status);
        if (f->data.reached <= rows || f->data.reached <= f->n) {
            return fit_all(f);
        }
        rows = widen(f, rows);
        status = rows < f->data.count ? fit_window(f, rows) : LG_RETRY;
        if (status != LG_OK) {
            return status == LG_RETRY ? fit_all(f) : status;
        }
    }
}

/* Early rows that the model cannot match can lead the windows astray from a good guess. So if the
 * guess promises a better fit than they have found, it is tried on the whole record at once. */
static int search(fit *f, double *kept)
{
    double promised = INFINITY;
    f->rows = f->data.count;
    lg_copy(f->n, f->x, f->study->guess);
    int status = evaluate(f, f->x, f->rows);
    LG_TRY(status == LG_RETRY ? LG_OK : status);
    if (status == LG_OK) {
        free_all(f);
        LG_TRY(decompose(f));
        promised = remainder_of(f);
    }
    choose_scales(f);
    status = fit_by_windows(f);
    double found = status == LG_OK ? misfit(f) : INFINITY;
    if (f->study->is_halted || !(promised + noise(f) < 0.99 * found)) {
        return status;
    }
    lg_copy(f->n, kept, f->x);
    lg_copy(f->n, f->x, f->study->guess);
    LG_TRY(evaluate(f, f->x, f->data.count));
    choose_scales(f);
    int second = fit_all(f);
    if (f->study->is_halted || status != LG_OK || (second == LG_OK && misfit(f) < found)) {
        return second;
    }
    lg_copy(f->n, f->x, kept);
    return evaluate(f, f->x, f->rows);
}

/* ---- The result ---- */

/* Names the unknowns that have a share in the directions which the data do not resolve. */
static int check_resolved(const fit *f)
{
    int n = f->n;
    lg_error names = {0};
    for (int j = 0; j < n; j++) {
        if (f->lengths[j] == 0) {
            lg_error place = lg_study_describe(f->study, f->x);
            return LG_FAIL(error_of(f), LG_INVALID,
                           "nothing in the data depends on the unknown '%s', at %s",
                           lg_study_name(f->study, j), place.message);
        }
    }
    for (int j = 0; j < n; j++) {
        double share = 0;
        for (int i = n - 1; f->singular[i] <= resolution(f) * f->singular[0]; i--) {
            share = hypot(share, f->vt[j * n + i]);
        }
        if (share > sqrt(resolution(f))) {
            lg_error_format(&names, "%s%s'%s'", names.message, names.message[0] ? " and " : "",
                            lg_study_name(f->study, j));
        }
    }
    return !names.message[0] ? LG_OK
                             : LG_FAIL(error_of(f), LG_INVALID,
                                       "the data cannot tell %s apart; fix one of them, or add an "
                                       "experiment that can",
                                       names.message);
}

/* The inverse of J'J, which is D^-1 V S^-2 V' D^-1, times the variance of a row. */
static void write_covariance(const fit *f, double variance, double *covariance)
{
    int n = f->n;
    for (int a = 0; a < n; a++) {
        for (int b = 0; b <= a; b++) {
            double sum = 0;
            for (int i = 0; i < n; i++) {
                sum += f->vt[a * n + i] * f->vt[b * n + i] / (f->singular[i] * f->singular[i]);
            }
            covariance[a * n + b] = covariance[b * n + a] =
                variance * sum / (f->lengths[a] * f->lengths[b]);
        }
    }
}

static int allocate(fit *f)
{
    lg_pool *pool = &f->pool;
    size_t n = (size_t)f->n, m = (size_t)f->data.count + n;
    double **vectors[] = {&f->x,     &f->scale,   &f->tried,    &f->origin, &f->z,
                          &f->point, &f->lengths, &f->singular, &f->step};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
        *vectors[i] = LG_TAKE(pool, double, n);
    }
    f->held = LG_TAKE(pool, bool, n);
    f->free = LG_TAKE(pool, int, n);
    f->pivots = LG_TAKE(pool, int, n);
    f->vt = LG_TAKE(pool, double, (n * n));
    f->matrix = LG_TAKE(pool, double, (m * n));
    f->vector = LG_TAKE(pool, double, m);
    f->work_size = (int)(m + 5 * n); /* enough for both libraries */
    f->work = LG_TAKE(pool, double, f->work_size);
    return pool->failed ? lg_no_memory(error_of(f)) : LG_OK;
}

static int solve(fit *f, lg_model *model, const lg_fitting_options *options, double *values)
{
    LG_TRY(lg_residuals_init(&f->data, model, options));
    f->study = &f->data.study;
    f->n = f->study->count;
    f->tolerance = f->study->setup.tolerance;
    LG_TRY(allocate(f));
    LG_TRY(search(f, values));
    free_all(f);
    LG_TRY(decompose(f));
    LG_TRY(check_resolved(f));
    for (int j = 0; j < f->n; j++) {
        values[j] = f->x[j];
        if (is_on_bound(f, j)) {
            lg_error name;
            lg_error_format(&name, "%s", lg_study_name(f->study, j));
            lg_model_warn(model, "the fit ends with '%s' on a bound, which its errors ignore",
                          name.message);
        }
    }
    return LG_OK;
}

int lg_model_fit(lg_model *model, const lg_fitting_options *options, double *values,
                 double *covariance, double *chi2)
{
    lg_fitting_options known = lg_fitting_defaults();
    LG_TRY(lg_take_options(&known, options, "lg_fitting_defaults", &model->error));
    fit *f = calloc(1, sizeof *f);
    LG_NEED_MEMORY(&model->error, f);
    int status = solve(f, model, &known, values), dof = f->data.count - f->n;
    if (status == LG_OK) {
        *chi2 = lg_dot(f->rows, f->data.r, f->data.r);
        write_covariance(f, f->data.has_errors ? 1 : dof > 0 ? *chi2 / dof : NAN, covariance);
    } else if (status == LG_RETRY) { /* where it had run before, so an action has a memory */
        status = refuse_failure(f);
    }
    lg_residuals_release(&f->data);
    lg_pool_clear(&f->pool);
    free(f);
    return status == LG_OK ? dof : status;
}
