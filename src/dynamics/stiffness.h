/* The stiffness K = -df/dq of the coordinates with no inertia, whose forces f are rows of the
 * system. For those that have a damper, it is the damping -df/dv. A balance f = 0 is stable if K is
 * positive definite.
 *
 * Each pair of entries K[a][b] and K[b][a] is replaced by its geometric mean, or by zero if their
 * signs differ. That keeps a symmetric K, and the eigenvalues of one whose coupling goes one way.
 */
#pragma once

#include "derive/system.h"
#include "linear/factor.h"

/* All of it is by balance: the system's rows that have one, in order. */
typedef struct lg_stiffness {
    const lg_system *system;
    int *rows;
    lg_structure *structure;
    lg_factor factor;
    int *sources;   /* by entry of K: the places of it and of its mirror in the system's matrix */
    double *values; /* by entry of K */
    double *sizes;  /* the sum of the sizes in a row of K, with the coordinates in units */
    double *signs;  /* -1 for a row that was turned, or else 1 */
    bool *omit;
} lg_stiffness;

/* The arrays come from `pool`. False when out of memory; release it in either case. */
bool lg_stiffness_init(lg_stiffness *stiffness, const lg_system *system, lg_pool *pool);
void lg_stiffness_release(lg_stiffness *stiffness);

/* Factors K + shift diag(sizes), for the balances that are `holonomic` or for the others. `matrix`
 * is the system's M and G. Returns a balance with a negative pivot, or LG_NONE.
 *
 * A balance whose own stiffness is fixed and negative is stable nowhere, and can only be meant as
 * an equation. With `turns`, the sign of such a row is changed. */
int lg_stiffness_factor(lg_stiffness *stiffness, const double *matrix, const double *unit,
                        bool holonomic, bool turns, double shift);
