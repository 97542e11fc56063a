/* Redundant rows: which to drop, and how to share the multipliers among them afterwards. */
#include "linear/saddle.h"

#include "linear/vector.h"

/* Rows whose pivots cancel by DOUBTFUL_LIMIT are compared, to keep the most independent. If there
 * are over MOST_COMPARED, SURE_LIMIT is used; if still too many, all of those are dropped. */
static const double DOUBTFUL_LIMIT = 15, SURE_LIMIT = 1e10;
enum { MOST_COMPARED = 200 };

/* Uses K with M replaced by diag(1 / unit^2), so that the masses do not affect the rank. */
static bool use_plain_metric(lg_saddle *saddle, const double *values, const double *unit)
{
    const lg_pattern *pattern = &saddle->factor.structure->pattern;
    int entries = lg_pattern_entries(pattern);
    if (!LG_RESERVE(saddle->metric, entries)) {
        return false;
    }
    lg_copy(entries, saddle->metric.at, values);
    for (int i = 0; i < pattern->mass_count; i++) {
        saddle->metric.at[i] = i < pattern->variables ? 1 / (unit[i] * unit[i]) : 0;
    }
    saddle->values = saddle->metric.at;
    saddle->unit = unit;
    saddle->block = 0;
    return true;
}

/* Drops the rows that act almost only on omitted variables; they would seem independent. */
static void drop_empty_rows(const lg_saddle *saddle, bool *omit)
{
    const lg_pattern *pattern = &saddle->factor.structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        double kept = 0;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            int j = pattern->row_column[p];
            double entry = omit[j] ? 0 : saddle->values[pattern->mass_count + p] * saddle->unit[j];
            kept += entry * entry;
        }
        omit[pattern->variables + r] |= kept <= LG_DEPENDENT * LG_DEPENDENT * saddle->row_norm[r];
    }
}

/* Gram-Schmidt with pivoting on what each doubtful row adds to the kept ones. Those that add
 * something are cleared in `omit`. */
static void keep_independent(lg_saddle *saddle, bool *omit)
{
    const lg_factor *factor = &saddle->factor;
    int n = factor->structure->pattern.variables, count = factor->passed_count;
    double *z = saddle->work[1];
    for (int a = 0; a < count; a++) {
        double *extra = saddle->basis.at + (size_t)a * n;
        lg_saddle_complete(saddle, factor->passed[a], z);
        double independence = lg_saddle_independence(saddle, z, extra);
        double scale = independence > 0 ? sqrt(independence / lg_dot(n, extra, extra)) : 0;
        for (int j = 0; j < n; j++) {
            extra[j] *= scale;
        }
    }
    for (;;) {
        int best = -1;
        double most = LG_DEPENDENT * LG_DEPENDENT;
        for (int a = 0; a < count; a++) {
            const double *extra = saddle->basis.at + (size_t)a * n;
            double size = omit[factor->passed[a]] ? lg_dot(n, extra, extra) : 0;
            best = size > most ? a : best;
            most = lg_larger(size, most);
        }
        if (best < 0) {
            return;
        }
        omit[factor->passed[best]] = false;
        const double *kept = saddle->basis.at + (size_t)best * n;
        for (int a = 0; a < count; a++) {
            double *extra = saddle->basis.at + (size_t)a * n;
            if (omit[factor->passed[a]]) {
                lg_add_multiple(n, extra, -lg_dot(n, extra, kept) / most, kept);
            }
        }
    }
}

bool lg_saddle_drop_dependent(lg_saddle *saddle, const double *values, bool *omit,
                              const double *unit)
{
    lg_factor *factor = &saddle->factor;
    int n = factor->structure->pattern.variables;
    if (!use_plain_metric(saddle, values, unit)) {
        return false;
    }
    saddle->omit = omit;
    lg_saddle_measure_rows(saddle);
    drop_empty_rows(saddle, omit);
    lg_factor_compute(factor, saddle->values, omit, DOUBTFUL_LIMIT);
    if (factor->passed_count > MOST_COMPARED) {
        lg_factor_compute(factor, saddle->values, omit, SURE_LIMIT);
    }
    bool compares = factor->passed_count > 0 && factor->passed_count <= MOST_COMPARED;
    if (compares && !LG_RESERVE(saddle->basis, (long long)factor->passed_count * n)) {
        return false;
    }
    for (int a = 0; a < factor->passed_count; a++) {
        omit[factor->passed[a]] = true;
    }
    if (compares) {
        keep_independent(saddle, omit);
    }
    return true;
}

/* out = Z c: multipliers with G' out = 0 that equal c at the dropped rows. */
static void apply_null_basis(lg_saddle *saddle, const double *c, double *out)
{
    const lg_structure *structure = saddle->factor.structure;
    lg_pattern_multiply(&structure->pattern, saddle->values, c, out);
    lg_saddle_solve(saddle, out);
    for (int i = 0; i < structure->size; i++) {
        out[i] = i < structure->pattern.variables ? 0 : c[i] - out[i];
    }
}

/* out = -Z' x, over x's rows. */
static void descent(lg_saddle *saddle, const bool *dropped, const double *x, double *out)
{
    const lg_structure *structure = saddle->factor.structure;
    int n = structure->pattern.variables;
    double *solved = saddle->work[3];
    lg_clear(n, solved);
    lg_copy(structure->pattern.rows, solved + n, x + n);
    lg_saddle_solve(saddle, solved);
    lg_pattern_multiply(&structure->pattern, saddle->values, solved, out);
    for (int i = 0; i < structure->size; i++) {
        out[i] = i >= n && dropped[i - n] ? out[i] - x[i] : 0;
    }
}

/* Conjugate gradients on min |x + Z c|. Z' Z is at least the identity, so it converges quickly.
 * Exact arithmetic would need a pass for each dropped row at most. What twice as many leave is the
 * solve's own error, which is large where the kept rows are nearly dependent. */
static void descend_to_least_norm(lg_saddle *saddle, const bool *dropped, int count, double *x)
{
    const lg_structure *structure = saddle->factor.structure;
    int size = structure->size, n = structure->pattern.variables, rows = size - n;
    double *residual = saddle->work[4], *direction = saddle->work[5], *image = saddle->work[6];
    double enough = 1e-29 * lg_dot(rows, x + n, x + n), previous = INFINITY;
    lg_clear(size, direction);
    for (int pass = 0; pass < 2 * count; pass++) {
        descent(saddle, dropped, x, residual);
        double norm = lg_dot(size, residual, residual);
        if (!(norm > enough)) {
            return;
        }
        for (int i = n; i < size; i++) {
            direction[i] = residual[i] + norm / previous * direction[i];
        }
        previous = norm;
        apply_null_basis(saddle, direction, image);
        double step = -lg_dot(rows, image + n, x + n) / lg_dot(rows, image + n, image + n);
        lg_add_multiple(rows, x + n, step, image + n);
    }
}

static void remove_listed(const lg_saddle *saddle, double *lambda)
{
    int rows = saddle->factor.structure->pattern.rows;
    for (int k = 0; k < saddle->listed; k++) {
        const double *z = saddle->null_basis + (size_t)k * rows;
        lg_add_multiple(rows, lambda, -lg_dot(rows, z, lambda), z);
    }
}

static void list_null_basis(lg_saddle *saddle, const bool *dropped)
{
    const lg_structure *structure = saddle->factor.structure;
    int n = structure->pattern.variables, rows = structure->pattern.rows;
    double *pick = saddle->work[4], *z = saddle->work[5];
    lg_clear(structure->size, pick);
    for (int r = 0; r < rows; r++) {
        if (dropped[r]) {
            pick[n + r] = 1;
            apply_null_basis(saddle, pick, z);
            pick[n + r] = 0;
            remove_listed(saddle, z + n);
            lg_normalize(rows, z + n);
            lg_copy(rows, saddle->null_basis + (size_t)saddle->listed++ * rows, z + n);
        }
    }
}

/* Friction needs this many times for one factorization, and needs it to be exactly linear. The list
 * gives both, but its cost grows as the square of its length. */
void lg_saddle_least_norm(lg_saddle *saddle, const bool *dropped, double *x)
{
    const lg_pattern *pattern = &saddle->factor.structure->pattern;
    int count = 0;
    for (int r = 0; r < pattern->rows; r++) {
        count += dropped[r];
    }
    if (count > LG_MOST_LISTED) {
        descend_to_least_norm(saddle, dropped, count, x);
        return;
    }
    if (saddle->listed == 0) {
        list_null_basis(saddle, dropped);
    }
    remove_listed(saddle, x + pattern->variables);
}
