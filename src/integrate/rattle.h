/* One symmetric, symplectic step of order 2 in positions and momenta. */
#pragma once

#include "dynamics/dynamics.h"

typedef struct lg_rattle {
    lg_dynamics *dynamics;
    double *start, *end;       /* the states at both ends, each with the mean velocity */
    double *at_start, *at_end; /* LG_PROGRAM_MOMENTA there */
    double *momentum, *turn, *mixing;
    lg_doubles x, gradient;
    lg_pool pool;
} lg_rattle;

/* False when out of memory; release it in either case. */
bool lg_rattle_init(lg_rattle *rattle, lg_dynamics *dynamics);
void lg_rattle_release(lg_rattle *rattle);

/* Whether RATTLE applies: the enabled rows are holonomic, and the mechanics depends on neither
 * reactions nor states that change. */
bool lg_rattle_applies(const lg_dynamics *dynamics);
/* Starts a sequence of steps from a state. Nothing else may use the dynamics during them. */
int lg_rattle_begin(lg_rattle *rattle, double t, const double *y);
/* Advances the positions and velocities of y. `acceleration` need only be a guess. LG_RETRY if the
 * iteration does not converge. */
int lg_rattle_step(lg_rattle *rattle, double t, double h, double *y, const double *acceleration);

/* The rounding error of forces does not shrink as a motion dies out. So convergence is judged as if
 * the unknowns moved at least this fraction of their unit in a step. */
#define LG_LEAST_MOVE 1e-3

/* Tracks an iteration that must converge to rounding error, by the size of its changes relative to
 * the unknowns. Starts as {0}. */
typedef struct lg_iteration {
    int count, stalls;
    double least;
} lg_iteration;

enum lg_verdict { LG_ITERATE, LG_CONVERGED, LG_DIVERGED };
enum lg_verdict lg_iteration_judge(lg_iteration *iteration, double change, double size);
