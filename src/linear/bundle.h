/* Linear equations K u + J x = 0 for many x at once, which share one factorization of K. */
#pragma once

#include "linear/sparse.h"

#include <klu.h>

/* So many vectors side by side: number i of vector l is at[i * width + l]. */
typedef struct lg_bundle {
    double *at;
    int width;
} lg_bundle;

static inline double *lg_bundle_row(lg_bundle block, int i)
{
    return block.at + (size_t)i * (size_t)block.width;
}

/* Starts as {0}, and can be used again and again. The result depends on the equations alone. */
typedef struct lg_bundle_solver {
    /* For the caller to fill. The columns below `known` are J's, and K's follow. The `shifts` join
     * K while it is factored, and are then refined away. So dependent equations that agree give a
     * solution of least norm. */
    lg_entries entries, shifts;
    int known, size;
    lg_doubles solution;
    /* The rest is its own. */
    lg_doubles values, residual, columns;
    lg_ints entry_rows, entry_columns; /* of K, as it was last analyzed */
    lg_ints start, rows, home, pivots;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *numeric;
} lg_bundle_solver;

/* Leaves u in `solution`, as wide as x. LG_RETRY if that is not finite, or LG_NO_MEMORY. */
int lg_bundle_solve(lg_bundle_solver *solver, lg_bundle x);
void lg_bundle_solver_release(lg_bundle_solver *solver);

/* sum += factor * x, where a factor that is not finite does not count against a zero. */
void lg_bundle_add(int width, double *sum, double factor, const double *x);
