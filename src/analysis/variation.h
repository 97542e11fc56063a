/* The linearization of a motion's equations, in changes that keep its quaternions unit.
 *
 * First come the `width` columns that are free: a step of the positions (dq = N step), the
 * velocities, the states and the parameters. Then come the `unknowns`, which the laws determine:
 * the accelerations, the rows' multipliers and the contacts' forces. There is one law for each
 * unknown, in the same order; see dynamics/linearization.h. */
#pragma once

#include "dynamics/linearization.h"

/* Starts as {0}. Its lists hold no zeros. */
typedef struct lg_variation {
    lg_linearization linearization;
    unsigned kinds; /* of the variables that have columns */
    int width, unknowns;
    lg_entries laws;
    lg_entries gaps, rates; /* by row: its value if it is holonomic, and its rate */
    lg_entries state_rates; /* by state */
    lg_entries kinematics;  /* N, by rising position */
    lg_ints first_of;       /* by position: where its entries of N begin */
} lg_variation;

/* Linearizes at the solved state in the banks. Free variables not in `kinds` are held fixed. */
int lg_variation_evaluate(lg_variation *variation, lg_dynamics *dynamics, unsigned kinds);
void lg_variation_release(lg_variation *variation);

/* After lg_variation_evaluate: appends the partial derivatives of expressions, one row each. */
int lg_variation_differentiate(lg_variation *variation, int count, const lg_expr *expressions,
                               lg_entries *entries);
/* The column of the parameter at a place. */
int lg_variation_parameter(const lg_variation *variation, lg_place place);
