/* The linearization of a motion's equations, in changes that keep its quaternions unit.
 *
 * First come the `width` columns that are free: a step of the positions (dq = N step), the
 * velocities, the states and the parameters; with `moves_parameters`, also the parameters' first
 * rates and then their second rates. Then come the `unknowns`, which the laws determine:
 * the accelerations, the rows' multipliers and the contacts' forces. There is one law for each
 * unknown, in the same order; see dynamics/linearization.h. */
#pragma once

#include "dynamics/linearization.h"

/* Starts as {0}. Its lists hold no zeros. */
typedef struct lg_variation {
    lg_linearization linearization;
    unsigned kinds;        /* of the variables that have columns */
    bool moves_parameters; /* set by the caller; analysis/inputs.c fills those columns */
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
/* The column of a parameter, by its index in the system, or of its rate of order 1 or 2. */
int lg_variation_parameter(const lg_variation *variation, int index, int order);
/* The index of the parameter whose own column this is, or LG_NONE. */
int lg_variation_parameter_at(const lg_variation *variation, int column);
