#include "analysis/sparse.h"

#include "include/lagrange.h"

#include <klu.h>
#include <math.h>
#include <stdlib.h>

struct lg_lu {
    int size;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *numeric;
};

static int compare_places(const void *left, const void *right)
{
    const lg_entry *a = left, *b = right;
    return a->column != b->column ? a->column - b->column : a->row - b->row;
}

static int factor_sorted(lg_lu *lu, int count, const lg_entry *sorted, lg_pool *pool)
{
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
    lu->symbolic = klu_analyze(lu->size, start, rows, &lu->common);
    lu->numeric = lu->symbolic ? klu_factor(start, rows, values, lu->symbolic, &lu->common) : NULL;
    return lu->numeric ? LG_OK : lu->common.status == KLU_SINGULAR ? LG_RETRY : LG_NO_MEMORY;
}

int lg_lu_new(const lg_entries *entries, int first_column, int size, lg_lu **lu)
{
    lg_pool pool = {0};
    lg_entry *block = LG_TAKE(&pool, lg_entry, entries->count);
    int status = LG_NO_MEMORY, count = 0;
    *lu = calloc(1, sizeof **lu);
    if (*lu && block && !entries->failed) {
        (*lu)->size = size;
        klu_defaults(&(*lu)->common);
        for (int k = 0; k < entries->count; k++) {
            lg_entry entry = entries->at[k];
            entry.column -= first_column;
            if (entry.row < size && entry.column >= 0 && entry.column < size) {
                block[count++] = entry;
            }
        }
        qsort(block, (size_t)count, sizeof *block, compare_places);
        status = size > 0 ? factor_sorted(*lu, count, block, &pool) : LG_OK;
    }
    lg_pool_clear(&pool);
    return status;
}

void lg_lu_free(lg_lu *lu)
{
    if (lu) {
        klu_free_numeric(&lu->numeric, &lu->common);
        klu_free_symbolic(&lu->symbolic, &lu->common);
        free(lu);
    }
}

void lg_lu_solve(lg_lu *lu, double *x)
{
    if (lu->size > 0) {
        klu_solve(lu->symbolic, lu->numeric, lu->size, 1, x, &lu->common);
    }
}

void lg_lu_solve_transposed(lg_lu *lu, double *x)
{
    if (lu->size > 0) {
        klu_tsolve(lu->symbolic, lu->numeric, lu->size, 1, x, &lu->common);
    }
}
