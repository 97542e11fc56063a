/* The jump of the velocities at a switch in L or in a row: the limit of the smoothed model.
 *
 * Let the switch be at phi(q, t) = 0, and n = d(dphi/dt)/dv. In the thin layer of a smoothed model,
 * the only large forces are along n and along the rows. So the momenta and the energy p v - L obey
 *
 *     p+ - p- = mu n + G' Lambda          E = L- - L+ + p- (v+ - v-) + mu dphi/dt+ = 0
 *
 * with v+ on the new rows. If no mu gives E = 0, the motion is reflected on its old branch. For a
 * switch in time, or on a state, n is zero and the second equation does not apply. */
#pragma once

#include "dynamics/dynamics.h"

typedef struct lg_refraction {
    int leader;             /* the first switch on the surface that is being crossed */
    double *before, *after; /* the held values */
    double *y;              /* the state after */
    double *impulses;       /* by multiplier */
    double normal_impulse;  /* mu */
    double absorbed;  /* the rows' impulses over the momenta, where mu is not zero; else zero */
    double old_share; /* the part of the impulses that acted along the rows of the old branch */
    double *numbers;  /* workspace */
} lg_refraction;

void lg_refraction_init(lg_refraction *refraction, const lg_system *system, lg_pool *pool);

/* Holds the switches at a state, but of those that may make a jump, only the ones on one surface.
 * Sets `leader`, to LG_NONE if there is no such surface, and `before` and `after`. True if any
 * switch has changed. */
bool lg_refraction_find(lg_refraction *refraction, lg_dynamics *dynamics, double t,
                        const double *y);
/* Then finds the jump from y, which is on the old rows, and leaves the switches as they are after
 * it. The surface may have been passed up to `lateness` ago, and y is accurate to `tolerance`. */
int lg_refract(lg_refraction *refraction, lg_dynamics *dynamics, double t, const double *y,
               double lateness, double tolerance);
/* Evaluates an output on the banks, on the two branches in the shares of the impulses. */
int lg_refraction_read(const lg_refraction *refraction, lg_dynamics *dynamics,
                       const lg_output *output, double *values);
