/* Reading a switch's surface at the banks' state. */
#pragma once

#include "dynamics/dynamics.h"

/* The function of a surface (lg_normal), with its value and its gradient at one state. */
typedef struct lg_slope {
    const lg_normal *normal;
    const double *at;
} lg_slope;

static inline double *lg_held(const lg_dynamics *dynamics)
{
    return dynamics->banks.data + dynamics->system->held_offset;
}

/* Gives every switch the value in `held`. */
void lg_dynamics_set_switches(lg_dynamics *dynamics, const double *held);
/* lg_dynamics_hold_switches. With a `leader`, which starts as LG_NONE, the switches that may make a
 * jump change on one surface only, and the first of those is stored there. */
bool lg_switches_hold(lg_dynamics *dynamics, double t, const double *y, int *leader);

/* How far the operand of switch k is from its surface, rounding included. */
double lg_switch_distance(lg_banks *banks, int k);
/* The same less its rounding. */
double lg_switch_clearance(lg_banks *banks, int k);
/* How much the operand may be off if each entry of y is off by `allowed`. */
double lg_switch_reach(lg_dynamics *dynamics, int k, const double *allowed);
/* Whether the surface is within so many times that. */
bool lg_switch_is_near(lg_dynamics *dynamics, int k, const double *allowed, double errors);

/* For a floor: the whole number that its operand is nearest to. */
double lg_switch_stair(lg_banks *banks, int k);

/* Evaluates a normal into `numbers`, which has room for LG_NORMAL_PARTIALS and each entry. */
lg_slope lg_slope_read(lg_banks *banks, const lg_normal *normal, double *numbers);
/* The sum of partial * x[entry] over the entries from `first`; and the sum of those terms' sizes.
 */
double lg_slope_dot(lg_slope slope, int first, const double *x);
double lg_slope_weigh(lg_slope slope, int first, const double *x);
/* x += factor * the partials by velocities and states. */
void lg_slope_add(lg_slope slope, double factor, double *x);
/* The least such addition that changes the function by so much. */
void lg_slope_shift(lg_slope slope, double change, double *x);
/* 1 or -1 if the surfaces of two slopes face the same way or opposite ways; else 0. */
int lg_slope_alignment(lg_slope a, lg_slope b);
