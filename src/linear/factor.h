/* The sparse factorization K = L D L', with no pivoting and no regularization. A pivot lost to
 * cancellation is skipped ("passed over"), so the result factors K without those unknowns. */
#pragma once

#include "linear/structure.h"

typedef struct lg_factor {
    const lg_structure *structure;
    double *numbers; /* D, where a long column needs it, and L */
    double *inverse; /* by pivot: 1 / D, or 0 where it was omitted or passed over */
    double *gross;   /* by pivot that was passed over: the sum of the sizes of D's terms */
    double *work;
    int *passed; /* the unknowns that were passed over */
    int passed_count;
    double cancellation; /* the largest gross / |D| of a pivot that was kept */
    lg_pool pool;
} lg_factor;

bool lg_factor_init(lg_factor *factor, const lg_structure *structure);
void lg_factor_release(lg_factor *factor);

/* Leaves out the unknowns marked in `omit`, which may be null, and passes over each pivot with
 * gross / |D| >= limit. The entries of omitted unknowns must still be finite. */
void lg_factor_compute(lg_factor *factor, const double *values, const bool *omit, double limit);
/* In place, x = K^-1 x over the kept unknowns, and 0 at the others. */
void lg_factor_solve(const lg_factor *factor, double *x);
