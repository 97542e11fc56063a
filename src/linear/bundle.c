#include "linear/bundle.h"

#include "include/lagrange.h"
#include "linear/vector.h"

#include <stdlib.h>

/* Up to this size a dense factorization is quicker than KLU's allocations. */
enum { LARGEST_DENSE = 24, REFINEMENTS = 3 };

void lg_bundle_add(int width, double *sum, double factor, const double *x)
{
    if (isfinite(factor)) {
        lg_add_multiple(factor == 0 ? 0 : width, sum, factor, x);
        return;
    }
    for (int l = 0; l < width; l++) {
        sum[l] += x[l] == 0 ? 0 : factor * x[l];
    }
}

/* Entry k of the equations and then the shifts. */
static lg_entry entry_at(const lg_bundle_solver *s, int k)
{
    return k < s->entries.count ? s->entries.at[k] : s->shifts.at[k - s->entries.count];
}

/* Gaussian elimination, with the pivots chosen as if each row had the same size. */
static int factor_dense(lg_bundle_solver *s)
{
    int n = s->size;
    if (!LG_RESERVE(s->values, n * n) || !LG_RESERVE(s->pivots, n)) {
        return LG_NO_MEMORY;
    }
    double *a = s->values.at, sizes[LARGEST_DENSE] = {0};
    lg_clear(n * n, a);
    for (int k = 0; k < s->entries.count + s->shifts.count; k++) {
        lg_entry entry = entry_at(s, k);
        if (entry.column >= s->known) {
            a[entry.row * n + entry.column - s->known] += entry.value;
            sizes[entry.row] += fabs(entry.value);
        }
    }
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++) {
            best = fabs(a[i * n + k]) * sizes[best] > fabs(a[best * n + k]) * sizes[i] ? i : best;
        }
        s->pivots.at[k] = best;
        for (int j = k; j < n && best != k; j++) {
            double kept = a[k * n + j];
            a[k * n + j] = a[best * n + j];
            a[best * n + j] = kept;
        }
        sizes[best] = sizes[k];
        a[k * n + k] = 1 / a[k * n + k];
        for (int i = k + 1; i < n; i++) {
            if (a[i * n + k] != 0) {
                a[i * n + k] *= a[k * n + k];
                lg_add_multiple(n - k - 1, &a[i * n + k + 1], -a[i * n + k], &a[k * n + k + 1]);
            }
        }
    }
    return LG_OK;
}

static void solve_dense(const lg_bundle_solver *s, lg_bundle b)
{
    int n = s->size;
    const double *a = s->values.at;
    for (int k = 0; k < n; k++) {
        double *row = lg_bundle_row(b, k), *pivot = lg_bundle_row(b, s->pivots.at[k]);
        for (int l = 0; l < b.width && pivot != row; l++) {
            double kept = row[l];
            row[l] = pivot[l];
            pivot[l] = kept;
        }
        for (int i = k + 1; i < n; i++) {
            if (a[i * n + k] != 0) {
                lg_add_multiple(b.width, lg_bundle_row(b, i), -a[i * n + k], row);
            }
        }
    }
    for (int k = n - 1; k >= 0; k--) {
        double *row = lg_bundle_row(b, k);
        for (int j = k + 1; j < n; j++) {
            if (a[k * n + j] != 0) {
                lg_add_multiple(b.width, row, -a[k * n + j], lg_bundle_row(b, j));
            }
        }
        for (int l = 0; l < b.width; l++) {
            row[l] *= a[k * n + k];
        }
    }
}

/* Notes the places of K's entries. True if they are as before. */
static bool keep_pattern(lg_bundle_solver *s)
{
    bool same = s->symbolic && s->symbolic->n == s->size;
    int count = 0;
    for (int k = 0; k < s->entries.count + s->shifts.count; k++) {
        lg_entry entry = entry_at(s, k);
        if (entry.column >= s->known) {
            int column = entry.column - s->known;
            same = same && count < s->entry_rows.count && s->entry_rows.at[count] == entry.row &&
                   s->entry_columns.at[count] == column;
            s->entry_rows.at[count] = entry.row;
            s->entry_columns.at[count++] = column;
        }
    }
    same = same && count == s->entry_rows.count;
    s->entry_rows.count = s->entry_columns.count = count;
    return same;
}

static int analyze(lg_bundle_solver *s)
{
    int n = s->size, count = s->entry_rows.count;
    klu_free_symbolic(&s->symbolic, &s->common);
    if (!LG_RESERVE(s->home, count) || !LG_RESERVE(s->rows, count) ||
        !LG_RESERVE(s->start, n + 1) ||
        !lg_compress_columns(n, count, s->entry_rows.at, s->entry_columns.at, s->start.at,
                             s->rows.at, s->home.at)) {
        return LG_NO_MEMORY;
    }
    klu_defaults(&s->common);
    s->common.ordering = 1; /* COLAMD, since a saddle's pivots leave the diagonal */
    s->common.tol = 0.5;
    s->symbolic = klu_analyze(n, s->start.at, s->rows.at, &s->common);
    return s->symbolic ? LG_OK : LG_NO_MEMORY;
}

static int factor_sparse(lg_bundle_solver *s)
{
    int count = s->entries.count + s->shifts.count;
    klu_free_numeric(&s->numeric, &s->common);
    if (!LG_RESERVE(s->entry_rows, count) || !LG_RESERVE(s->entry_columns, count) ||
        !LG_RESERVE(s->values, count) || (!keep_pattern(s) && analyze(s) != LG_OK)) {
        return LG_NO_MEMORY;
    }
    lg_clear(s->start.at[s->size], s->values.at);
    const int *home = s->home.at;
    for (int k = 0; k < count; k++) {
        lg_entry entry = entry_at(s, k);
        if (entry.column >= s->known) {
            s->values.at[*home++] += entry.value;
        }
    }
    s->numeric = klu_factor(s->start.at, s->rows.at, s->values.at, s->symbolic, &s->common);
    return s->numeric ? LG_OK : s->common.status == KLU_SINGULAR ? LG_RETRY : LG_NO_MEMORY;
}

static void solve_sparse(lg_bundle_solver *s, lg_bundle b)
{
    size_t n = (size_t)s->size, width = (size_t)b.width;
    for (size_t i = 0; i < n; i++) {
        for (size_t l = 0; l < width; l++) {
            s->columns.at[l * n + i] = b.at[i * width + l];
        }
    }
    klu_solve(s->symbolic, s->numeric, s->size, b.width, s->columns.at, &s->common);
    for (size_t i = 0; i < n; i++) {
        for (size_t l = 0; l < width; l++) {
            b.at[i * width + l] = s->columns.at[l * n + i];
        }
    }
}

int lg_bundle_solve(lg_bundle_solver *s, lg_bundle x)
{
    long long numbers = (long long)s->size * x.width;
    bool is_dense = s->size <= LARGEST_DENSE;
    if (s->entries.failed || s->shifts.failed || !LG_RESERVE(s->solution, numbers) ||
        !LG_RESERVE(s->residual, numbers) || !LG_RESERVE(s->columns, numbers)) {
        return LG_NO_MEMORY;
    }
    int status = is_dense ? factor_dense(s) : factor_sparse(s);
    lg_bundle u = {s->solution.at, x.width};
    for (int pass = 0; status == LG_OK && pass <= (s->shifts.count > 0) * REFINEMENTS; pass++) {
        lg_bundle residual = pass == 0 ? u : (lg_bundle){s->residual.at, x.width};
        lg_clear((int)numbers, residual.at);
        for (const lg_entry *e = s->entries.at; e < s->entries.at + s->entries.count; e++) {
            if (e->column < s->known || pass > 0) {
                lg_bundle_add(x.width, lg_bundle_row(residual, e->row), -e->value,
                              e->column < s->known ? lg_bundle_row(x, e->column)
                                                   : lg_bundle_row(u, e->column - s->known));
            }
        }
        if (is_dense) {
            solve_dense(s, residual);
        } else {
            solve_sparse(s, residual);
        }
        lg_add_multiple(pass > 0 ? (int)numbers : 0, u.at, 1, residual.at);
    }
    return status == LG_OK && lg_first_not_finite((int)numbers, u.at) >= 0 ? LG_RETRY : status;
}

void lg_bundle_solver_release(lg_bundle_solver *s)
{
    void *lists[] = {s->entries.at,  s->shifts.at,  s->solution.at,   s->values.at,
                     s->residual.at, s->columns.at, s->entry_rows.at, s->entry_columns.at,
                     s->home.at,     s->start.at,   s->rows.at,       s->pivots.at};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) {
        free(lists[k]);
    }
    klu_free_numeric(&s->numeric, &s->common);
    klu_free_symbolic(&s->symbolic, &s->common);
}
