#include "linear/pencil.h"

#include "linear/sparse.h"
#include "linear/vector.h"

#include <float.h>

/* How much the pivot growth may worsen before the pivots are chosen again. */
static const double GROWTH_MARGIN = 1e4;

bool lg_pencil_init(lg_pencil *p, int size, int count, const int *rows, const int *columns)
{
    *p = (lg_pencil){.size = size};
    klu_defaults(&p->common);
    p->common.ordering = 1; /* COLAMD, since a constraint has no pivot on the diagonal */
    p->common.maxwork = LG_MATCHING_WORK;
    p->start = LG_TAKE(&p->pool, int, size + 1);
    p->row = LG_TAKE(&p->pool, int, count);
    p->home = LG_TAKE(&p->pool, int, count);
    if (p->pool.failed ||
        !lg_compress_columns(size, count, rows, columns, p->start, p->row, p->home)) {
        return false;
    }
    size_t nonzeros = (size_t)p->start[size];
    p->a = LG_TAKE(&p->pool, double, nonzeros);
    p->b = LG_TAKE(&p->pool, double, nonzeros);
    p->values = LG_TAKE(&p->pool, double, nonzeros);
    p->symbolic = p->pool.failed ? NULL : klu_analyze(size, p->start, p->row, &p->common);
    return p->symbolic != NULL;
}

static void free_factors(lg_pencil *p)
{
    lg_pool_clear(&p->factors.pool);
    p->factors = (lg_pencil_factors){0};
}

void lg_pencil_release(lg_pencil *pencil)
{
    free_factors(pencil);
    klu_free_symbolic(&pencil->symbolic, &pencil->common);
    lg_pool_clear(&pencil->pool);
    *pencil = (lg_pencil){0};
}

/* One of KLU's factors, by columns. */
typedef struct extract {
    int *start, *row;
    double *values;
} extract;

static extract make_extract(lg_pool *pool, int size, int count)
{
    return (extract){LG_TAKE(pool, int, size + 1), LG_TAKE(pool, int, count),
                     LG_TAKE(pool, double, count)};
}

static lg_triangle make_triangle(lg_pool *pool, int size, int count)
{
    return (lg_triangle){LG_TAKE(pool, int, size + 1), LG_TAKE(pool, int, count),
                         LG_TAKE(pool, int, count), LG_TAKE(pool, lg_quad, count)};
}

static void take_pattern(lg_triangle *triangle, int size, int count, const extract *parts)
{
    for (int k = 0, next = 0; k < size; triangle->start[++k] = next) {
        for (const extract *part = parts; part < parts + count; part++) {
            for (int q = part->start[k]; q < part->start[k + 1]; q++) {
                if (part->row[q] != k) {
                    triangle->row[next] = part->row[q];
                    triangle->column[next++] = k;
                }
            }
        }
    }
}

static bool take_pivots(lg_pencil *p, klu_numeric *lu, lg_pool *scratch)
{
    lg_pencil_factors *f = &p->factors;
    int n = p->size, *pivot = LG_TAKE(scratch, int, n);
    extract l = make_extract(scratch, n, lu->lnz), u = make_extract(scratch, n, lu->unz);
    extract above = make_extract(scratch, n, lu->nzoff);
    f->blocks = lu->nblocks;
    f->block_start = LG_TAKE(&f->pool, int, f->blocks + 1);
    f->row_of = LG_TAKE(&f->pool, int, n);
    f->column_of = LG_TAKE(&f->pool, int, n);
    f->pivot_of = LG_TAKE(&f->pool, int, p->start[n]);
    f->lower = make_triangle(&f->pool, n, lu->lnz - n);
    f->upper = make_triangle(&f->pool, n, lu->unz - n + lu->nzoff);
    f->inverse = LG_TAKE(&f->pool, lg_quad, n);
    f->work = LG_TAKE(&f->pool, lg_quad, n);
    f->weight = LG_TAKE(&f->pool, double, n);
    if (scratch->failed || f->pool.failed || !klu_sort(p->symbolic, lu, &p->common)) {
        return false;
    }
    klu_extract(lu, p->symbolic, l.start, l.row, l.values, u.start, u.row, u.values, above.start,
                above.row, above.values, f->row_of, f->column_of, NULL, f->block_start, &p->common);
    take_pattern(&f->lower, n, 1, &l);
    take_pattern(&f->upper, n, 2, (extract[]){above, u});
    for (int k = 0; k < n; k++) {
        pivot[f->row_of[k]] = k;
    }
    for (int q = 0; q < p->start[n]; q++) {
        f->pivot_of[q] = pivot[p->row[q]];
    }
    return true;
}

/* For two complex numbers in a vector. */
#define SWAPPED(x) ((lg_quad){(x)[1], (x)[0], (x)[3], (x)[2]})
#define PRODUCT(a, x)                                                                              \
    ((lg_quad){(a)[0], (a)[0], (a)[2], (a)[2]} * (x) +                                             \
     (lg_quad){(a)[1], (a)[1], (a)[3], (a)[3]} * (lg_quad){-1, 1, -1, 1} * SWAPPED(x))

/* False if either number has no inverse. They are scaled if their squares are out of range. */
LG_INLINE bool invert(const lg_quad *pivot, lg_quad *inverse)
{
    lg_quad z = *pivot, square = z * z, sign = {1, -1, 1, -1};
    square += SWAPPED(square);
    if (square[0] > 1e-280 && square[2] > 1e-280 && square[0] + square[2] < 1e280) {
        *inverse = z * sign / square;
        return true;
    }
    double of_real = 1 / fabs(z[0]), of_complex = 1 / (fabs(z[2]) + fabs(z[3]));
    lg_quad scale = {of_real, of_real, of_complex, of_complex};
    z *= scale;
    square = z * z;
    *inverse = z * sign * scale / (square + SWAPPED(square));
    return isfinite((*inverse)[0] + (*inverse)[2] + (*inverse)[3]);
}

LG_INLINE double size_of(const lg_quad *x)
{
    return lg_larger(fabs((*x)[0]), fabs((*x)[2]));
}

/* Leaves the entries' sizes in `values`. */
LG_INLINE void weigh_rows(lg_pencil *p, lg_shifts shifts)
{
    double *weight = p->factors.weight, sigma = fabs(shifts.real);
    lg_clear(p->size, weight);
    for (int q = 0; q < p->start[p->size]; q++) {
        double size = p->values[q] = sigma * fabs(p->a[q]) + fabs(p->b[q]);
        weight[p->factors.pivot_of[q]] = lg_larger(size, weight[p->factors.pivot_of[q]]);
    }
    for (int k = 0; k < p->size; k++) {
        weight[k] = 1 / weight[k];
    }
}

/* Finds column k, of the block that starts at `first`, from those to its left. `work` is zero
 * before and after. Returns how much its entries have grown: infinity if it has no pivot. */
LG_INLINE double factor_column(lg_pencil *p, const lg_quad *sigma, int first, int k)
{
    const lg_pencil_factors *f = &p->factors;
    const lg_triangle lower = f->lower, upper = f->upper;
    lg_quad *work = f->work, inverse;
    double before = 0, after = 0;
    for (int q = p->start[f->column_of[k]]; q < p->start[f->column_of[k] + 1]; q++) {
        int i = f->pivot_of[q];
        work[i] = *sigma * p->a[q] + (lg_quad){1, 0, 1, 0} * p->b[q];
        before = lg_larger(i >= first ? p->values[q] * f->weight[i] : 0, before);
    }
    for (int q = upper.start[k]; q < upper.start[k + 1]; q++) {
        int j = upper.row[q];
        if (j >= first) {
            lg_quad entry = work[j];
            after = lg_larger(size_of(&entry) * f->weight[j], after);
            for (int e = lower.start[j]; e < lower.start[j + 1]; e++) {
                work[lower.row[e]] -= PRODUCT(entry, lower.values[e]);
            }
        }
    }
    if (!invert(&work[k], &inverse)) {
        return INFINITY;
    }
    after = lg_larger(size_of(&work[k]) * f->weight[k], after);
    f->inverse[k] = inverse;
    work[k] = (lg_quad){0};
    for (int q = lower.start[k]; q < lower.start[k + 1]; q++) {
        lower.values[q] = PRODUCT(work[lower.row[q]], inverse);
        work[lower.row[q]] = (lg_quad){0};
    }
    for (int q = upper.start[k]; q < upper.start[k + 1]; q++) {
        upper.values[q] = PRODUCT(work[upper.row[q]], inverse);
        work[upper.row[q]] = (lg_quad){0};
    }
    return after / (before + DBL_MIN);
}

/* Returns the largest growth of a column, with the rows scaled alike. */
LG_VECTORIZED static double factor_columns(lg_pencil *p, lg_shifts shifts)
{
    const lg_pencil_factors *f = &p->factors;
    lg_quad sigma = {shifts.real, 0, shifts.complex_re, shifts.complex_im};
    double growth = 1;
    weigh_rows(p, shifts);
    memset(f->work, 0, (size_t)p->size * sizeof *f->work);
    for (int b = 0; b < f->blocks; b++) {
        for (int k = f->block_start[b]; k < f->block_start[b + 1]; k++) {
            growth = lg_larger(factor_column(p, &sigma, f->block_start[b], k), growth);
        }
    }
    return growth;
}

int lg_pencil_factor(lg_pencil *p, lg_shifts shifts)
{
    free_factors(p);
    for (int q = 0; q < p->start[p->size]; q++) {
        p->values[q] = shifts.real * p->a[q] + p->b[q];
    }
    klu_numeric *lu = klu_factor(p->start, p->row, p->values, p->symbolic, &p->common);
    if (!lu) {
        return p->common.status >= KLU_OK ? LG_RETRY : LG_NO_MEMORY;
    }
    lg_pool scratch = {0};
    bool taken = take_pivots(p, lu, &scratch);
    lg_pool_clear(&scratch);
    klu_free_numeric(&lu, &p->common);
    double growth = taken ? factor_columns(p, shifts) : INFINITY;
    if (isinf(growth)) {
        free_factors(p);
        return taken ? LG_RETRY : LG_NO_MEMORY;
    }
    p->factors.most_growth = lg_smaller(GROWTH_MARGIN * growth, DBL_MAX);
    return LG_OK;
}

bool lg_pencil_refactor(lg_pencil *pencil, lg_shifts shifts)
{
    return pencil->factors.work && factor_columns(pencil, shifts) <= pencil->factors.most_growth;
}

LG_VECTORIZED static void solve_both(const lg_pencil *p, double *x, double *re, double *im)
{
    const lg_pencil_factors f = p->factors;
    lg_quad *work = f.work;
    for (int k = 0, n = p->size; k < n; k++) {
        work[k] = (lg_quad){x[f.row_of[k]], 0, re[f.row_of[k]], im[f.row_of[k]]};
    }
    for (int b = f.blocks - 1; b >= 0; b--) {
        int first = f.block_start[b], end = f.block_start[b + 1];
        for (int q = f.lower.start[first], stop = f.lower.start[end]; q < stop; q++) {
            work[f.lower.row[q]] -= PRODUCT(f.lower.values[q], work[f.lower.column[q]]);
        }
        for (int q = f.upper.start[end] - 1, stop = f.upper.start[first]; q >= stop; q--) {
            work[f.upper.row[q]] -= PRODUCT(f.upper.values[q], work[f.upper.column[q]]);
        }
    }
    for (int k = 0, n = p->size; k < n; k++) {
        lg_quad result = PRODUCT(f.inverse[k], work[k]);
        x[f.column_of[k]] = result[0];
        re[f.column_of[k]] = result[2];
        im[f.column_of[k]] = result[3];
    }
}

void lg_pencil_solve(lg_pencil *pencil, double *x, double *re, double *im)
{
    solve_both(pencil, x, re, im);
}

void lg_pencil_solve_real(lg_pencil *p, double *x)
{
    const lg_pencil_factors f = p->factors;
    double *work = p->values;
    for (int k = 0; k < p->size; k++) {
        work[k] = x[f.row_of[k]];
    }
    for (int b = f.blocks - 1; b >= 0; b--) {
        int first = f.block_start[b], end = f.block_start[b + 1];
        for (int q = f.lower.start[first]; q < f.lower.start[end]; q++) {
            work[f.lower.row[q]] -= f.lower.values[q][0] * work[f.lower.column[q]];
        }
        for (int q = f.upper.start[end] - 1; q >= f.upper.start[first]; q--) {
            work[f.upper.row[q]] -= f.upper.values[q][0] * work[f.upper.column[q]];
        }
    }
    for (int k = 0; k < p->size; k++) {
        x[f.column_of[k]] = f.inverse[k][0] * work[k];
    }
}
