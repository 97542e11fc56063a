/* The exact partial derivatives of some expressions, as a sparse matrix. */
#pragma once

#include "analysis/sparse.h"
#include "dynamics/dynamics.h"

typedef struct lg_slopes {
    lg_ints rows, places; /* by derivative: its expression, and the place of its variable */
    lg_output output;
    double *values; /* by derivative, after lg_slopes_evaluate */
} lg_slopes;

/* By the variables of one of `kinds`. Release it in any case. It reports in the model's error. */
int lg_slopes_init(lg_slopes *slopes, const lg_system *system, int count,
                   const lg_expr *expressions, unsigned kinds);
void lg_slopes_release(lg_slopes *slopes);
/* On the banks as they are. Where the formula gives 0/0, as that of |v| v does at rest, the value
 * is its limit, or NaN if it has none. */
int lg_slopes_evaluate(lg_slopes *slopes, lg_dynamics *dynamics);
