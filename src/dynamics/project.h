/* Moving a state along its positions, and back onto its constraints. */
#pragma once

#include "dynamics/dynamics.h"
#include "kernel/lanes.h"

/* Newton's method gets so many steps as one program, which is quicker, and then in general. */
enum { LG_UNROLLED_ITERATIONS = 4 };

void lg_normalize_rotations(const lg_system *system, double *y);
/* The same in the lanes that are flagged. */
void lg_normalize_lane_rotations(size_t width, const lg_system *system, double *y,
                                 const lg_lane_flag *flags);
/* q = q + N(q) step, then with its quaternions made unit: the one way in which positions move. */
void lg_dynamics_displace(lg_dynamics *dynamics, double *y, const double *step);
/* The inverse, to first order: the step that moves the positions of y by `change`. */
void lg_dynamics_step_of(const lg_dynamics *dynamics, const double *y, const double *change,
                         double *step);

typedef enum lg_projection {
    LG_PROJECT_STEP,  /* y is close to the state of the last evaluation */
    LG_PROJECT_JUMP,  /* y is any state */
    LG_PROJECT_SAMPLE /* y is any state, and nothing that a checkpoint holds may change */
} lg_projection;

/* Moves y onto the constraints, least in the mass metric: positions, then velocities. For the
 * velocities that is a plastic impact. LG_RETRY if the positions do not converge. `drifted`, if not
 * null, gets whether a row that was taken for redundant did not follow from the others. */
int lg_dynamics_project(lg_dynamics *dynamics, double t, double *y, lg_projection kind,
                        bool *drifted);
/* Moves the positions alone as near to the rows as they come. */
int lg_dynamics_project_positions(lg_dynamics *dynamics, double t, double *y);
/* Moves the coordinates with no inertia, and their velocities, to where their forces balance:
 * stably, or else it sets massless.unstable. What is left of their rows' errors is for the caller
 * to judge. */
int lg_dynamics_balance(lg_dynamics *dynamics, double t, double *y);
/* The same for a start, where the switches take the branches on which the balance lies. */
int lg_dynamics_balance_anew(lg_dynamics *dynamics, double t, double *y);
/* The velocity of a coordinate with no inertia or damper whose balance at y is unstable, or
 * LG_NONE. */
int lg_dynamics_find_unstable_balance(lg_dynamics *dynamics, double t, const double *y);
/* Whether the velocities break some row by more than `allowed`, as a fraction of their size. */
bool lg_dynamics_breaks_rows(lg_dynamics *dynamics, double t, const double *y, double allowed);
/* Takes from the position and velocity parts of an error what projection would remove, all but the
 * part `left` of it. */
void lg_dynamics_filter(lg_dynamics *dynamics, double *error, double left);
/* After LG_RETRY from a projection: names the constraints that cannot be met, and returns that
 * text, or "the constraints" if it finds none. */
const char *lg_dynamics_name_conflict(lg_dynamics *dynamics, lg_names *names);
