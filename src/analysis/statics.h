/* The forces on a mechanism held at rest, and the step that would balance them:
 *
 *     (K + sigma M) step - G' dlambda = f + G' lambda      G step = 0
 *     sqrt(sigma) ds - dr = r                              for each state, whose rate is r
 *
 * With sigma = 0 that is Newton's step. With sigma = 1/h^2 it is an implicit Euler step from rest,
 * which follows the forces, and is defined in a neutral direction too. Time is fixed. */
#pragma once

#include "analysis/variation.h"
#include "sim/motion.h"

typedef struct lg_statics {
    lg_motion *motion;
    lg_variation variation;
    lg_entries matrix;
    /* By freedom: the velocities, then the states. */
    int freedoms;
    double *force;   /* the unbalanced force, or a state's rate */
    double *balance; /* what LG_PROGRAM_BALANCE gives */
    double *unit;    /* a natural step */
    double *step;    /* from lg_statics_solve */
    double *mass;    /* M's diagonal */
    bool *settles;   /* by state: something reads it, and its rate can change */
    double pace;     /* the largest acceleration that the forces' terms would give, in units */
    double work;     /* the largest work of a force's terms over a natural step */
    lg_doubles solution;
    lg_pool pool;
} lg_statics;

/* Needs a loaded motion. Release `statics` even on failure. Errors go to the model's error. */
int lg_statics_init(lg_statics *statics, lg_motion *motion);
void lg_statics_release(lg_statics *statics);
/* Zeroes the velocities, chooses the contacts' modes, and linearizes. LG_RETRY where the equations
 * are undefined. `against_step` also holds the unloaded contacts that the last `step` would close.
 */
int lg_statics_evaluate(lg_statics *statics, bool against_step);
/* Finds the step for sigma = softness * pace. LG_RETRY if there is none. */
int lg_statics_solve(lg_statics *statics, double softness);
