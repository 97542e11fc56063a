/* Lagrange's equations in the form of Euler and Poincare, with the momenta p = dL/dv:
 *
 *     dp/dt = N' dL/dq + Q + p x omega
 *
 * The cross product applies to each angular velocity in body axes. This is the one derivation: the
 * solver's programs, their Jacobian and the printed equations all come from it. A failure is kept
 * in the graph. */
#pragma once

#include "derive/system.h"
#include "expr/derive.h"

/* The sum of weights[i] * roots[i], whose weights are not differentiated. */
typedef struct lg_weighted_sum {
    lg_ints roots, weights;
} lg_weighted_sum;

/* Some terms of a model. Starts as {0}. */
typedef struct lg_terms {
    lg_weighted_sum lagrangian;
    lg_weighted_sum power; /* the virtual power, whose gradient by the velocities is Q */
} lg_terms;

void lg_sum_add(lg_graph *graph, lg_weighted_sum *sum, lg_expr root, lg_expr weight);
void lg_terms_release(lg_terms *terms);
/* Adds a part's terms, where `on` is 1 while it is enabled and 0 otherwise: its LG_TERM_IDLE ones
 * if `idle`, or else the others. */
void lg_terms_gather(const lg_system *system, int part, lg_expr on, bool idle, lg_terms *terms);

/* Whether the model has a part, and has it enabled. */
bool lg_part_acts(const lg_system *system, int part);
/* Adds the terms of all parts, as the model has them enabled or not. */
void lg_terms_gather_acting(const lg_system *system, lg_terms *terms);

/* These two give their results by velocity, and empty what they have used of the terms. */

/* The momenta p. It moves N' dL/dq into the terms' power. */
void lg_terms_momenta(const lg_system *system, lg_terms *terms, lg_partials *momenta);
/* The generalized forces of the power. */
void lg_terms_forces(const lg_system *system, lg_terms *terms, lg_partials *forces);

/* What one momentum adds to p x omega, by velocity. Returns how many forces that is: 0 or 2. */
int lg_gyroscopic_forces(const lg_system *system, lg_partial momentum, lg_partial forces[2]);

/* The index of a velocity among the system's. */
int lg_velocity_index(const lg_system *system, lg_expr velocity);
/* A row as it binds the velocities: its time derivative, or itself if it is nonholonomic. */
lg_expr lg_row_rate(const lg_system *system, const lg_system_row *row);
/* Such a rate r(q, v, t) as a row of G: appends dr/dv to `gradient`, and returns gamma, so that
 * dr/dt = G dv/dt - gamma. */
lg_expr lg_row_derive(const lg_system *system, lg_expr rate, lg_partials *gradient);
