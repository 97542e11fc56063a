/* Making an initial state consistent with the constraints. Each function follows lg_dynamics_reset.
 * `given`, by velocity, says which ones the script gave; the others are zero in y. */
#pragma once

#include "dynamics/dynamics.h"

/* Corrects the positions by no more than rounding size, and chooses the redundant rows. */
int lg_initial_positions(lg_dynamics *dynamics, double t, double *y);
/* Then solves for the velocities left out, by least kinetic energy, and corrects the others
 * likewise. */
int lg_initial_velocities(lg_dynamics *dynamics, double t, double *y, const bool *given);

/* Only solves for those left out, whether or not the positions meet the constraints. */
int lg_initial_left_out(lg_dynamics *dynamics, double t, double *y, const bool *given);

/* Moves y the least distance onto the constraints, in a system whose last rows are expressions to
 * keep as they are, or goals to bring to zero. A velocity that this determines becomes `given`. */
int lg_initial_assemble(lg_dynamics *dynamics, double t, double *y, bool *given);

/* For lg_initial_velocities. The first factors the velocities left out, and the rows that they can
 * still meet, which work.omit then marks false. The second, at a singular position, moves those
 * velocities onto the nearest branch of the motion, and refuses a start that is on none. */
int lg_initial_factor_left_out(lg_dynamics *dynamics, double t, const double *y, const bool *given);
int lg_initial_branch(lg_dynamics *dynamics, double t, double *y, const bool *given);
