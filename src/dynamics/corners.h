/* The equations at the corners of sliding.h, and the linear system for their shares. */
#pragma once

#include "dynamics/switches.h"

/* The columns of the system after those of its matrix. */
enum { LG_DRIVE, LG_DRIFT, LG_SIDES };
/* Corners, besides the one on the high side of surface k. */
enum { LG_ALL_LOW = -1, LG_ALL_HIGH = -2 };

/* It lives in the sliding's workspace, until the next evaluation. */
typedef struct lg_corners {
    int count;       /* of surfaces */
    int width;       /* of a result: dy/dt, then the multipliers of the rows in force */
    double *states;  /* all low, and then by surface: a state just on that side */
    double *results; /* likewise, and room for one more */
    /* By surface: a row of W, then `drive`, then `drift`, which is psi. In the direction of time,
     * d psi/dt = drive - W share. So W's diagonal is positive for a surface that attracts. */
    double *system;
    double *diagonal, *noise; /* by surface: that of W, and the rounding of d psi/dt */
    double *shares;           /* by surface, for the caller */
    double *dense;            /* zero, by entry of y, between uses */
    double *offsets;          /* workspace */
    lg_slope slopes[];
} lg_corners;

/* The function of a switch that sliding keeps at its level, or null if there is none. */
const lg_normal *lg_sliding_normal(const lg_switch *known);
/* Gives the switches of the surfaces their values at a corner, and lets their followers follow at
 * the banks' state. */
void lg_corners_take(lg_dynamics *dynamics, int corner);
/* The second half of that. */
void lg_corners_follow(lg_dynamics *dynamics);

/* Fills sliding.corners at a state, and leaves the held values as they were. */
int lg_corners_evaluate(lg_dynamics *dynamics, double t, const double *y, bool least_norm);
/* Then: the result at the corner that is high for all, in the last place of `results`. */
int lg_corners_evaluate_far(lg_dynamics *dynamics, double t);

/* Room for one state, until the next evaluation. */
double *lg_corners_spare(const lg_dynamics *dynamics);
/* psi of surface k at the banks' state. */
double lg_corners_drift(lg_dynamics *dynamics, int k);
/* How far psi is from zero at a corner. */
double lg_corners_offset(lg_slope slope);

static inline double *lg_corners_row(const lg_corners *corners, int k)
{
    return corners->system + (size_t)k * (size_t)(corners->count + LG_SIDES);
}

static inline double *lg_corners_state(const lg_dynamics *dynamics, int corner)
{
    return dynamics->sliding.corners->states + (size_t)(corner + 1) * dynamics->system->length;
}

static inline double *lg_corners_result(const lg_corners *corners, int corner)
{
    return corners->results + (size_t)(corner + 1) * (size_t)corners->width;
}

/* Gauss-Jordan elimination of `count` rows of this width, on the diagonal entries that are marked
 * in `pivots`. One that is not positive, or has cancelled, is passed over and unmarked. `diagonal`
 * is the diagonal before any elimination. */
void lg_eliminate(int count, int width, double *rows, bool *pivots, const double *diagonal);
