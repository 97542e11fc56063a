#include "linear/pencil.h"

/* How much the pivot growth may worsen before the pivots are chosen again. */
static const double GROWTH_MARGIN = 1e-4;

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

static bool compress(lg_pencil *p, int count, const int *rows, const int *columns)
{
    lg_pool scratch = {0};
    int *ends = LG_TAKE(&scratch, int, p->size + 1), *sorted = LG_TAKE(&scratch, int, count);
    int *after = LG_TAKE(&scratch, int, p->size); /* by row: one past its latest nonzero */
    bool ok = !scratch.failed;
    if (ok) {
        sort_by_column(p->size, count, columns, ends, sorted);
    }
    for (int c = 0, k = 0, nonzeros = 0; ok && c < p->size; c++) {
        for (; k < ends[c]; k++) {
            int r = rows[sorted[k]];
            if (after[r] <= p->start[c]) {
                p->row[nonzeros] = r;
                after[r] = ++nonzeros;
            }
            p->home[sorted[k]] = after[r] - 1;
        }
        p->start[c + 1] = nonzeros;
    }
    lg_pool_clear(&scratch);
    return ok;
}

bool lg_pencil_init(lg_pencil *p, int size, int count, const int *rows, const int *columns)
{
    *p = (lg_pencil){.size = size};
    klu_defaults(&p->common);
    p->common.ordering = 1; /* COLAMD, since a constraint has no pivot on the diagonal */
    p->start = LG_TAKE(&p->pool, int, size + 1);
    p->row = LG_TAKE(&p->pool, int, count);
    p->home = LG_TAKE(&p->pool, int, count);
    if (p->pool.failed || !compress(p, count, rows, columns)) {
        return false;
    }
    size_t nonzeros = (size_t)p->start[size];
    p->a = LG_TAKE(&p->pool, double, nonzeros);
    p->b = LG_TAKE(&p->pool, double, nonzeros);
    p->real_values = LG_TAKE(&p->pool, double, nonzeros);
    p->complex_values = LG_TAKE(&p->pool, double, 2 * nonzeros);
    p->symbolic = p->pool.failed ? NULL : klu_analyze(size, p->start, p->row, &p->common);
    return p->symbolic != NULL;
}

static void free_factors(lg_pencil *p)
{
    klu_free_numeric(&p->real_lu, &p->common);
    klu_z_free_numeric(&p->complex_lu, &p->common);
}

void lg_pencil_release(lg_pencil *pencil)
{
    free_factors(pencil);
    klu_free_symbolic(&pencil->symbolic, &pencil->common);
    lg_pool_clear(&pencil->pool);
    *pencil = (lg_pencil){0};
}

static void combine(lg_pencil *p, lg_shifts shifts)
{
    for (size_t k = 0; k < (size_t)p->start[p->size]; k++) {
        p->real_values[k] = shifts.real * p->a[k] + p->b[k];
        p->complex_values[2 * k] = shifts.complex_re * p->a[k] + p->b[k];
        p->complex_values[2 * k + 1] = shifts.complex_im * p->a[k];
    }
}

/* Factors what `combine` left, and gives the reciprocal pivot growth of each factor. */
static bool refactor(lg_pencil *p, double growth[2])
{
    klu_common *common = &p->common;
    bool ok = klu_refactor(p->start, p->row, p->real_values, p->symbolic, p->real_lu, common) &&
              klu_rgrowth(p->start, p->row, p->real_values, p->symbolic, p->real_lu, common) &&
              klu_rcond(p->symbolic, p->real_lu, common) && common->rcond > 0;
    growth[0] = common->rgrowth;
    ok = ok &&
         klu_z_refactor(p->start, p->row, p->complex_values, p->symbolic, p->complex_lu, common) &&
         klu_z_rgrowth(p->start, p->row, p->complex_values, p->symbolic, p->complex_lu, common) &&
         klu_z_rcond(p->symbolic, p->complex_lu, common) && common->rcond > 0;
    growth[1] = common->rgrowth;
    return ok;
}

int lg_pencil_factor(lg_pencil *p, lg_shifts shifts)
{
    free_factors(p);
    combine(p, shifts);
    p->real_lu = klu_factor(p->start, p->row, p->real_values, p->symbolic, &p->common);
    if (p->real_lu) {
        p->complex_lu = klu_z_factor(p->start, p->row, p->complex_values, p->symbolic, &p->common);
    }
    double growth[2];
    if (!p->complex_lu || !refactor(p, growth)) {
        bool is_singular = p->common.status >= KLU_OK;
        free_factors(p);
        return is_singular ? LG_RETRY : LG_NO_MEMORY;
    }
    p->least_growth[0] = GROWTH_MARGIN * growth[0];
    p->least_growth[1] = GROWTH_MARGIN * growth[1];
    return LG_OK;
}

bool lg_pencil_refactor(lg_pencil *pencil, lg_shifts shifts)
{
    double growth[2];
    if (!pencil->real_lu) {
        return false;
    }
    combine(pencil, shifts);
    return refactor(pencil, growth) && growth[0] >= pencil->least_growth[0] &&
           growth[1] >= pencil->least_growth[1];
}

void lg_pencil_solve_real(lg_pencil *pencil, double *x)
{
    klu_solve(pencil->symbolic, pencil->real_lu, pencil->size, 1, x, &pencil->common);
}

void lg_pencil_solve_complex(lg_pencil *pencil, double *x)
{
    klu_z_solve(pencil->symbolic, pencil->complex_lu, pencil->size, 1, x, &pencil->common);
}
