/* All the eigenvalues, from T' K T and T' M T, where the columns of T span what G allows. The
 * products are sparse, and where their results are banded, LAPACK takes them as bands. */
#include "linear/eigenproblem.h"

#include "base/error.h"
#include "linear/vector.h"

#include <float.h>
#include <lapack.h>
#include <stdlib.h>

/* A band pays if the matrix is this many times as wide. */
enum { NARROW = 8, WORK_PER_ROW = 66 };

typedef struct reduction {
    const lg_eigenproblem *problem;
    int freedoms;
    lg_entries basis; /* T, by columns */
    lg_pool pool;
} reduction;

/* Gauss-Jordan elimination of G, in units. Each row is solved for its largest entry. */
static bool solve_rows(const lg_eigenproblem *p, double *g, int *solved_for)
{
    size_t n = (size_t)p->size;
    for (int k = 0; k < p->gradient.count; k++) {
        lg_entry e = p->gradient.at[k];
        g[e.row * n + e.column] += e.value * p->unit[e.column];
    }
    for (int r = 0; r < p->rows; r++) {
        double *row = g + r * n, largest = lg_largest(p->size, row);
        if (largest == 0) {
            return false;
        }
        int pivot = 0;
        while (fabs(row[pivot]) != largest) {
            pivot++;
        }
        double entry = row[pivot];
        for (size_t j = 0; j < n; j++) {
            row[j] /= entry;
        }
        for (int other = 0; other < p->rows; other++) {
            if (other != r && g[other * n + pivot] != 0) {
                lg_add_multiple(p->size, g + other * n, -g[other * n + pivot], row);
            }
        }
        solved_for[r] = pivot;
    }
    return true;
}

static int find_basis(reduction *r)
{
    const lg_eigenproblem *p = r->problem;
    double *g = LG_TAKE(&r->pool, double, (size_t)p->rows * p->size);
    int *solved_for = LG_TAKE(&r->pool, int, p->rows);
    bool *is_solved = LG_TAKE(&r->pool, bool, p->size);
    if (r->pool.failed || !solve_rows(p, g, solved_for)) {
        return r->pool.failed ? LG_NO_MEMORY : LG_RETRY;
    }
    for (int i = 0; i < p->rows; i++) {
        is_solved[solved_for[i]] = true;
    }
    for (int j = 0; j < p->size; j++) {
        if (is_solved[j]) {
            continue;
        }
        lg_entries_add(&r->basis, j, r->freedoms, p->unit[j]);
        for (int i = 0; i < p->rows; i++) {
            double share = g[(size_t)i * p->size + j];
            if (fabs(share) > DBL_EPSILON) {
                lg_entries_add(&r->basis, solved_for[i], r->freedoms,
                               -share * p->unit[solved_for[i]]);
            }
        }
        r->freedoms++;
    }
    return r->basis.failed ? LG_NO_MEMORY : LG_OK;
}

/* Fills the upper half of T' A T, by columns, and returns how far its band reaches. */
static int reduce(const reduction *r, const lg_entries *a, double *reduced, double *work)
{
    int size = r->problem->size, reach = 0;
    lg_entries so_far = {.at = r->basis.at};
    for (int k = 0; k < r->freedoms; k++) {
        double *column = reduced + (size_t)k * r->freedoms;
        lg_clear(2 * size, work);
        for (; so_far.count < r->basis.count && so_far.at[so_far.count].column == k;
             so_far.count++) {
            work[so_far.at[so_far.count].row] = so_far.at[so_far.count].value;
        }
        lg_entries_apply(a, false, work, work + size);
        lg_entries_apply(&so_far, true, work + size, column);
        for (int i = 0; i < k - reach; i++) {
            reach = column[i] != 0 ? k - i : reach;
        }
    }
    return reach;
}

/* In place, to LAPACK's storage of an upper band. */
static void pack_band(int n, int reach, double *a)
{
    for (int k = 0; k < n; k++) {
        int above = k < reach ? k : reach;
        memmove(a + (size_t)k * (reach + 1) + reach - above, a + (size_t)k * n + k - above,
                (size_t)(above + 1) * sizeof *a);
    }
}

static int solve_reduced(reduction *r, double *values)
{
    int n = r->freedoms, room = WORK_PER_ROW * n, info;
    double *k = LG_TAKE(&r->pool, double, (size_t)n *n),
           *m = LG_TAKE(&r->pool, double, (size_t)n *n);
    double *work = LG_TAKE(&r->pool, double, room + 2 * r->problem->size);
    if (r->pool.failed) {
        return LG_NO_MEMORY;
    }
    int of_mass = reduce(r, &r->problem->mass, m, work);
    int reach = reduce(r, &r->problem->stiffness, k, work);
    reach = reach > of_mass ? reach : of_mass;
    if (lg_first_not_finite(n * n, k) >= 0 || lg_first_not_finite(n * n, m) >= 0) {
        return LG_RETRY;
    }
    if (NARROW * reach < n) {
        pack_band(n, reach, k);
        pack_band(n, of_mass, m);
        LAPACK_dsbgv("N", "U", &n, &reach, &of_mass, k, &(int){reach + 1}, m, &(int){of_mass + 1},
                     values, NULL, &n, work, &info);
    } else {
        LAPACK_dsygv(&(int){1}, "N", "U", &n, k, &n, m, &n, values, work, &room, &info);
    }
    return info == 0 && lg_first_not_finite(n, values) < 0 ? LG_OK : LG_RETRY;
}

int lg_eigenproblem_values(const lg_eigenproblem *problem, double *values)
{
    reduction r = {.problem = problem};
    int status = find_basis(&r);
    status = status == LG_OK ? solve_reduced(&r, values) : status;
    free(r.basis.at);
    lg_pool_clear(&r.pool);
    return status;
}
