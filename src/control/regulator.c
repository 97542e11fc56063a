/* The linear-quadratic regulator: checking the weights, and telling why a problem has no answer. */
#include "analysis/apart.h"
#include "analysis/eigen.h"
#include "control/riccati.h"
#include "control/system.h"
#include "linear/vector.h"

#include <lapack.h>

/* A problem of fewer states takes under a tenth of a second, so it need not be interruptible. */
enum { LONG_PROBLEM = 50 };
/* A weight is symmetric, or singular, to within this fraction of its diagonal. */
static const double WEIGHT_ROUNDING = 1e-13;
/* An entry of a linearization that is this far below its neighbours is the rounding of a zero. */
static const double ENTRY_ROUNDING = 1e-15;
/* A rate of growth or decay below this fraction of the model's rates counts as zero. */
static const double NEUTRAL = 1e-13;

typedef struct design {
    lg_pool pool;
    lg_riccati problem;
    lg_matrix root; /* U of R = U' U; the problem's input is U u */
    double *gain, *cost;
    int status;
    lg_error error;
} design;

/* Makes the weight exactly symmetric. It is judged with a unit diagonal, so units do not matter. */
static int check_weight(design *d, lg_matrix weight, const char *name, bool definite)
{
    int n = weight.rows, info = 0;
    lg_matrix scaled = lg_matrix_zero(&d->pool, n, n);
    LG_NEED_MEMORY(&d->error, !d->pool.failed);
    bool is_positive = true;
    for (int j = 0; j < n; j++) {
        for (int i = 0; i <= j; i++) {
            double size = sqrt(fabs(LG_AT(weight, i, i))) * sqrt(fabs(LG_AT(weight, j, j)));
            double entry = LG_AT(weight, i, j), other = LG_AT(weight, j, i);
            if (fabs(entry - other) > WEIGHT_ROUNDING * (size + fabs(entry))) {
                return LG_FAIL(&d->error, LG_INVALID,
                               "'%s' must be symmetric, but %s[%d][%d] is %.15g and %s[%d][%d] is "
                               "%.15g",
                               name, name, i + 1, j + 1, entry, name, j + 1, i + 1, other);
            }
            LG_AT(weight, j, i) = entry;
            LG_AT(scaled, i, j) = size > 0 ? entry / size : 0;
            is_positive &= size > 0 || entry == 0;
        }
        LG_AT(scaled, j, j) += (definite ? -n : n) * WEIGHT_ROUNDING;
    }
    LAPACK_dpotrf("U", &n, scaled.at, &n, &info);
    if (info == 0 && is_positive) {
        return LG_OK;
    }
    return LG_FAIL(&d->error, LG_INVALID, "'%s' must be positive %s", name,
                   definite ? "definite, so that every input has a cost"
                            : "semidefinite, so that no state has a negative cost");
}

/* Zeroes the entries that are only rounding beside the largest of their column. */
static lg_matrix without_rounding(lg_pool *pool, lg_matrix a)
{
    lg_matrix clean = lg_matrix_copy(pool, a);
    for (int j = 0; j < clean.columns; j++) {
        double *column = &LG_AT(clean, 0, j), largest = lg_largest(clean.rows, column);
        for (int i = 0; i < clean.rows; i++) {
            column[i] = fabs(column[i]) > ENTRY_ROUNDING * largest ? column[i] : 0;
        }
    }
    return clean;
}

/* Looks among the eigenvalues of `rest`, a part of S, for one that is neutral or, if
 * `or_unstable`, grows. It writes that to `text`, as an eigenvalue of A. */
static bool find_lasting_motion(design *d, const lg_riccati *p, lg_matrix rest, bool or_unstable,
                                lg_error *text)
{
    lg_schur schur;
    double rate = lg_matrix_norm(p->s), band = NEUTRAL * (p->sampled ? fmax(rate, 1e-2) : rate);
    int found = LG_NONE;
    if (!lg_matrix_schur(&d->pool, rest, &schur)) {
        return false;
    }
    lg_eigen_clean(rest.rows, schur.re, schur.im, p->sampled ? fmax(rate, sqrt(rate)) : rate);
    for (int i = 0; i < rest.rows; i++) {
        double growth = lg_growth(p->sampled, schur.re[i], schur.im[i]);
        if (growth >= -band && (or_unstable || growth <= band) &&
            (found == LG_NONE || schur.re[i] > schur.re[found])) {
            found = i;
        }
    }
    if (found != LG_NONE) {
        lg_error_format(text, "%.6g", schur.re[found] + p->sampled);
    }
    if (found != LG_NONE && schur.im[found] != 0) {
        lg_error_format(text, "%s +- %.6gi", text->message, fabs(schur.im[found]));
    }
    return found != LG_NONE;
}

/* A solution exists if the inputs reach every motion that does not decay, and the cost sees every
 * motion that neither decays nor grows. */
static int check_solvable(design *d)
{
    lg_pool *pool = &d->pool;
    lg_riccati p = d->problem;
    p.s = lg_matrix_transpose(pool, without_rounding(pool, lg_matrix_transpose(pool, p.s)));
    p.b = without_rounding(pool, p.b);
    p.q = lg_matrix_copy(pool, p.q);
    p.unit = LG_TAKE(pool, double, p.s.rows);
    LG_NEED_MEMORY(&d->error, !pool->failed);
    lg_riccati_balance(&p);
    lg_error value;
    if (find_lasting_motion(d, &p, lg_unreached(pool, p.s, p.b), true, &value)) {
        return LG_FAIL(&d->error, LG_FAILED,
                       "the model cannot be stabilized: no input reaches the motion with the "
                       "eigenvalue %s, which does not decay; add an input, or leave its states out",
                       value.message);
    }
    lg_matrix unseen = lg_unreached(pool, lg_matrix_transpose(pool, p.s), p.q);
    if (find_lasting_motion(d, &p, unseen, false, &value)) {
        return LG_FAIL(&d->error, LG_FAILED,
                       "the model cannot be stabilized at least cost: the motion with the "
                       "eigenvalue %s neither grows nor decays, and 'Q' does not detect it; give "
                       "its states a weight",
                       value.message);
    }
    return LG_OK;
}

static int solve(design *d)
{
    lg_riccati *p = &d->problem;
    lg_matrix gain, cost;
    LG_TRY(check_solvable(d));
    lg_riccati_balance(p);
    bool solved = lg_riccati_solve(&d->pool, p, &gain, &cost);
    gain = solved ? lg_matrix_solve(&d->pool, d->root, gain) : (lg_matrix){0};
    LG_NEED_MEMORY(&d->error, !d->pool.failed);
    for (int j = 0; j < gain.columns; j++) {
        for (int k = 0; k < gain.rows; k++) {
            LG_AT(gain, k, j) /= p->unit[j];
        }
        for (int i = 0; i < cost.rows; i++) {
            LG_AT(cost, i, j) /= p->unit[i] * p->unit[j];
        }
    }
    if (!solved || !lg_matrix_is_finite(gain) || !lg_matrix_is_finite(cost)) {
        return LG_FAIL(&d->error, LG_FAILED,
                       "the model cannot be stabilized to within rounding: the inputs barely reach "
                       "some motion that does not decay, or 'Q' barely detects it");
    }
    lg_matrix_to_rows(gain, d->gain);
    lg_matrix_to_rows(cost, d->cost);
    return LG_OK;
}

static void work(void *context)
{
    design *d = context;
    d->status = solve(d);
}

static int pose(design *d, const lg_linear *linear, double step, const double *q, const double *r)
{
    lg_pool *pool = &d->pool;
    lg_riccati *p = &d->problem;
    int n = linear->state_count, m = linear->input_count, info = 0;
    p->sampled = step > 0;
    p->s = lg_matrix_shift(pool, 1, lg_matrix_of_rows(pool, n, n, linear->a), -p->sampled);
    p->q = lg_matrix_of_rows(pool, n, n, q);
    p->unit = LG_TAKE(pool, double, n);
    d->root = lg_matrix_of_rows(pool, m, m, r);
    LG_NEED_MEMORY(&d->error, !pool->failed);
    if (!lg_matrix_is_finite(p->q) || !lg_matrix_is_finite(d->root)) {
        return LG_FAIL(&d->error, LG_INVALID, "the weights must be finite");
    }
    LG_TRY(check_weight(d, p->q, "Q", false));
    LG_TRY(check_weight(d, d->root, "R", true));
    LAPACK_dpotrf("U", &m, d->root.at, &m, &info);
    for (int j = 0; j < m; j++) {
        lg_clear(m - j - 1, &LG_AT(d->root, j + 1, j));
    }
    for (int i = 0; i < n; i++) {
        p->unit[i] = 1;
    }
    lg_matrix inverse = lg_matrix_solve(pool, d->root, lg_matrix_identity(pool, m));
    p->b = lg_matrix_product(pool, lg_matrix_of_rows(pool, n, m, linear->b), inverse);
    LG_NEED_MEMORY(&d->error, !pool->failed);
    return LG_OK;
}

static int regulate(lg_model *model, design *d, const lg_linear *linear, lg_complex *eigenvalues)
{
    int n = linear->state_count, m = linear->input_count;
    size_t row = (size_t)n * sizeof(double);
    const lg_region results[] = {{&d->status, sizeof d->status},
                                 {&d->error, sizeof d->error},
                                 {d->gain, m * row},
                                 {d->cost, n * row}};
    if (d->status == LG_OK) {
        LG_TRY(lg_run_apart(model, n >= LONG_PROBLEM, work, d, sizeof results / sizeof *results,
                            results));
    }
    if (d->status != LG_OK) {
        model->error = d->error;
        return d->status;
    }
    lg_pool *pool = &d->pool;
    lg_matrix feedback = lg_matrix_product(pool, lg_matrix_of_rows(pool, n, m, linear->b),
                                           lg_matrix_of_rows(pool, m, n, d->gain));
    lg_matrix loop = lg_matrix_sum(pool, lg_matrix_of_rows(pool, n, n, linear->a), -1, feedback);
    return lg_list_eigenvalues(model, pool, loop, eigenvalues);
}

int lg_linear_regulator(lg_model *model, const lg_linear *linear, double step, const double *q,
                        const double *r, double *gain, double *cost, lg_complex *eigenvalues)
{
    LG_TRY(lg_check_linear_model(model, linear, step, LG_LARGEST_REGULATOR));
    if (linear->state_count == 0 || linear->input_count == 0) {
        return LG_FAIL(&model->error, LG_INVALID, "a regulator needs states and inputs");
    }
    design d = {0};
    d.gain = gain;
    d.cost = cost;
    d.status = pose(&d, linear, step, q, r);
    int status = regulate(model, &d, linear, eigenvalues);
    lg_pool_clear(&d.pool);
    return status;
}
