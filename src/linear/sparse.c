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

static int compare_places(const void *left, const void *right)
{
    const lg_entry *a = left, *b = right;
    return a->column != b->column ? a->column - b->column : a->row - b->row;
}

static int factor_sorted(lg_lu *lu, lg_pool *pool)
{
    const lg_entry *sorted = lu->block;
    int count = lu->count;
    int *start = LG_TAKE(pool, int, lu->size + 1), *rows = LG_TAKE(pool, int, count), kept = 0;
    double *values = LG_TAKE(pool, double, count);
    if (pool->failed) {
        return LG_NO_MEMORY;
    }
    for (int k = 0; k < count; k++) {
        if (!isfinite(sorted[k].value)) {
            return LG_RETRY;
        }
        if (k == 0 || compare_places(&sorted[k - 1], &sorted[k]) != 0) {
            rows[kept++] = sorted[k].row;
            start[sorted[k].column + 1]++;
        }
        values[kept - 1] += sorted[k].value;
    }
    for (int c = 0; c < lu->size; c++) {
        start[c + 1] += start[c];
    }
    lu->common.ordering = 1; /* COLAMD, since a saddle's pivots leave the diagonal */
    lu->common.tol = 0.5;
    lu->common.maxwork = LG_MATCHING_WORK;
    lu->symbolic = klu_analyze(lu->size, start, rows, &lu->common);
    lu->numeric = lu->symbolic ? klu_factor(start, rows, values, lu->symbolic, &lu->common) : NULL;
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
    qsort(lu->block, (size_t)lu->count, sizeof *lu->block, compare_places);
    lg_pool scratch = {0};
    int status = size > 0 ? factor_sorted(lu, &scratch) : LG_OK;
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
