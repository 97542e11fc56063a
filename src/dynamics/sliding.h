/* Sliding along switches (Filippov 1988, Differential Equations with Discontinuous Righthand
 * Sides).
 *
 * Where the equations on both sides of a surface psi = 0 push toward it, the motion follows
 *
 *     F = F0 + sum of share[k] (Fk - F0)
 *
 * F0 is dy/dt on the low side of every such surface, and Fk the same but on the high side of
 * surface k: these are the corners. The shares make each d psi/dt zero, and a surface is left when
 * its share leaves [0, 1]. For a switch on positions, psi is its operand's rate, so that sliding is
 * rest. */
#pragma once

#include "dynamics/banks.h"

typedef struct lg_dynamics lg_dynamics;

enum { LG_MOST_SURFACES = 200 };

typedef struct lg_surface {
    double level; /* psi is the leader's function less this */
    double share; /* when it was chosen */
    int leader;   /* a switch on it */
    int pinned;   /* its psi follows from the others, so its share stays as it was chosen */
} lg_surface;

enum { LG_FOLLOWER = -2 };

/* What a switch has to do with the sliding. */
typedef struct lg_sliding_role {
    double low, high; /* its held value on each side of its surface */
    double seen;      /* its held value when the surfaces were last chosen */
    /* Its surface; or LG_FOLLOWER if a switch in its operand is on one, so that it takes its own
     * branch at each corner; or LG_NONE. */
    long long surface;
} lg_sliding_role;

typedef struct lg_sliding {
    double direction; /* of time */
    int count;
    lg_surface *surfaces;
    lg_sliding_role *roles; /* by switch */
    /* The rest is workspace. */
    double *numbers[2]; /* each for one normal */
    double *saved;      /* held values */
    struct lg_corners *corners;
    bool *pivots;
    lg_doubles work;
} lg_sliding;

/* False when out of memory; release it in either case. */
bool lg_sliding_init(lg_sliding *sliding, const lg_system *system, lg_pool *pool);
void lg_sliding_release(lg_sliding *sliding);
/* Forgets every surface, for a new run whose switches have these values. */
void lg_sliding_reset(lg_sliding *sliding, const lg_system *system, const double *held);
void lg_sliding_serialize(lg_sliding *sliding, const lg_system *system, const double *held,
                          lg_archive *archive);

/* What cannot be told from being on a surface. */
typedef struct lg_sliding_limits {
    const double *allowed; /* by entry of y: the error that a step may make */
    double step;           /* if it is fixed, else 0: a quicker swing about a surface is rest */
    double instant;        /* a surface that is this far away in time has been reached */
    double longest;        /* the most time by which a correction may advance one corner */
} lg_sliding_limits;

/* Whether lg_sliding_choose has anything to decide. */
bool lg_sliding_is_undecided(const lg_dynamics *dynamics);
/* After the switches have been held at a stop: decides which surfaces the motion slides along, puts
 * y on them, and gives the switches of the others the side that it leaves to. */
int lg_sliding_choose(lg_dynamics *dynamics, double t, double *y, const lg_sliding_limits *limits);

/* These are for while `count` is not zero. Each gives LG_RETRY if a corner is not finite. */

/* lg_dynamics_derivative. */
int lg_sliding_derivative(lg_dynamics *dynamics, double t, const double *y, double *dydt,
                          bool least_norm);
/* An output with held switches, as the same blend of its values at the corners. */
int lg_sliding_read(lg_dynamics *dynamics, const lg_output *output, double t, const double *y,
                    double *values);
/* Two numbers for each surface that stay positive while the motion slides, and their noise. */
int lg_sliding_margins(lg_dynamics *dynamics, double t, const double *y, double *values,
                       double *noise);
/* Takes the drift out of each psi, as the switches' own forces would, in at most `longest` time. */
int lg_sliding_project(lg_dynamics *dynamics, double t, double *y, double longest);
/* force = the generalized force f of the equations, blended by the shares as they were chosen. */
void lg_sliding_forces(lg_dynamics *dynamics, double t, const double *y, double *force);
