#include "linear/sparse.h"

#include "include/lagrange.h"
#include "linear/vector.h"

#include <klu.h>
#include <math.h>
#include <stdlib.h>

/* Refinement makes a solution accurate in each component, whatever its units (Skeel, 1980). */
enum { REFINEMENTS = 2 };

struct lg_lu {
    int size, count;
    lg_entry *block;
    double *right, *residual;
    lg_pool pool;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *numeric;
};

void lg_entries_apply(const lg_entries *entries, bool transposed, const double *x, double *y)
{
    const lg_entry *e = entries->at;
    for (int k = 0; k < entries->count;) { /* a run with one target is summed in a register */
        int target = transposed ? e[k].column : e[k].row;
        double sum = y[target];
        do {
            sum += e[k].value * x[transposed ? e[k].row : e[k].column];
        } while (++k < entries->count && (transposed ? e[k].column : e[k].row) == target);
        y[target] = sum;
    }
}

/* Lists the entries by columns in `sorted`, and leaves in ends[c] where column c ends. */
static void sort_by_column(int size, int count, const int *columns, int *ends, int *sorted)
{
    for (int k = 0; k < count; k++) {
        ends[columns[k] + 1]++;
    }
    for (int c = 0; c < size; c++) {
        ends[c + 1] += ends[c];
    }
    for (int k = 0; k < count; k++) {
        sorted[ends[columns[k]]++] = k;
    }
}

bool lg_compress_columns(int size, int count, const int *rows, const int *columns, int *start,
                         int *row, int *home)
{
    lg_pool scratch = {0};
    int *ends = LG_TAKE(&scratch, int, size + 1), *sorted = LG_TAKE(&scratch, int, count);
    int *after = LG_TAKE(&scratch, int, size); /* by row: one past its latest nonzero */
    bool ok = !scratch.failed;
    if (ok) {
        sort_by_column(size, count, columns, ends, sorted);
        start[0] = 0;
    }
    for (int c = 0, k = 0, nonzeros = 0; ok && c < size; c++) {
        for (; k < ends[c]; k++) {
            int r = rows[sorted[k]];
            if (after[r] <= start[c]) {
                row[nonzeros] = r;
                after[r] = ++nonzeros;
            }
            home[sorted[k]] = after[r] - 1;
        }
        start[c + 1] = nonzeros;
    }
    lg_pool_clear(&scratch);
    return ok;
}

static int factor_block(lg_lu *lu, lg_pool *pool)
{
    int count = lu->count, *start = LG_TAKE(pool, int, lu->size + 1);
    int *rows = LG_TAKE(pool, int, count), *columns = LG_TAKE(pool, int, count);
    int *row = LG_TAKE(pool, int, count), *home = LG_TAKE(pool, int, count);
    double *values = LG_TAKE(pool, double, count);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    for (int k = 0; k < count; k++) {
        if (!isfinite(lu->block[k].value)) {
            return LG_RETRY;
        }
        rows[k] = lu->block[k].row;
        columns[k] = lu->block[k].column;
    }
    if (!lg_compress_columns(lu->size, count, rows, columns, start, row, home)) {
        return LG_NO_MEMORY;
    }
    for (int k = 0; k < count; k++) {
        values[home[k]] += lu->block[k].value;
    }
    lu->common.ordering = 1; /* COLAMD, since a saddle's pivots leave the diagonal */
    lu->common.tol = 0.5;
    lu->common.maxwork = LG_MATCHING_WORK;
    lu->symbolic = klu_analyze(lu->size, start, row, &lu->common);
    lu->numeric = lu->symbolic ? klu_factor(start, row, values, lu->symbolic, &lu->common) : NULL;
    return lu->numeric ? LG_OK : lu->common.status == KLU_SINGULAR ? LG_RETRY : LG_NO_MEMORY;
}

int lg_lu_new(const lg_entries *entries, int first_column, int size, lg_lu **made)
{
    lg_lu *lu = *made = calloc(1, sizeof *lu);
    if (!lu) {
        return LG_NO_MEMORY;
    }
    lu->size = size;
    lu->block = LG_TAKE(&lu->pool, lg_entry, entries->count);
    lu->right = LG_TAKE(&lu->pool, double, size);
    lu->residual = LG_TAKE(&lu->pool, double, size);
    klu_defaults(&lu->common);
    if (lu->pool.failed || entries->failed) {
        return LG_NO_MEMORY;
    }
    for (int k = 0; k < entries->count; k++) {
        lg_entry entry = entries->at[k];
        entry.column -= first_column;
        if (entry.value != 0 && entry.row < size && entry.column >= 0 && entry.column < size) {
            lu->block[lu->count++] = entry;
        }
    }
    lg_pool scratch = {0};
    int status = size > 0 ? factor_block(lu, &scratch) : LG_OK;
    lg_pool_clear(&scratch);
    return status;
}

void lg_lu_free(lg_lu *lu)
{
    if (lu) {
        klu_free_numeric(&lu->numeric, &lu->common);
        klu_free_symbolic(&lu->symbolic, &lu->common);
        lg_pool_clear(&lu->pool);
        free(lu);
    }
}

void lg_lu_solve(lg_lu *lu, bool transposed, double *x)
{
    lg_copy(lu->size, lu->right, x);
    lg_clear(lu->size, x);
    for (int pass = 0; pass <= REFINEMENTS && lu->size > 0; pass++) {
        lg_copy(lu->size, lu->residual, lu->right);
        for (int k = 0; k < lu->count && pass > 0; k++) {
            lg_entry e = lu->block[k];
            lu->residual[transposed ? e.column : e.row] -=
                e.value * x[transposed ? e.row : e.column];
        }
        (transposed ? klu_tsolve : klu_solve)(lu->symbolic, lu->numeric, lu->size, 1, lu->residual,
                                              &lu->common);
        lg_add_multiple(lu->size, x, 1, lu->residual);
    }
}
