/* A reduction along a motion, with its derivatives along the directions of a tangent. */
#pragma once

#include "run/reduce.h"
#include "tangent/tangent.h"

typedef struct lg_slope_reducer {
    lg_reducer reducer; /* gives the value */
    lg_directions *tangent;
    const lg_observable *observable;
    double *slopes;  /* by direction: of the best value, or of the integral */
    double *covered; /* likewise, of the time that it covers */
    double *closing; /* likewise, of the reducer's `closing` */
    double *work;
    double last, rate; /* the integrand at the end of the last piece; d best/dt */
    bool has_last, is_best_last;
} lg_slope_reducer;

/* For one motion, over [from, to]. Release it in any case. Failures go to the motion's error. */
int lg_slope_reducer_init(lg_slope_reducer *reducer, lg_motion *motion, lg_directions *tangent,
                          const lg_observable *observable, int reduction, double from, double to);
void lg_slope_reducer_release(lg_slope_reducer *reducer);
/* Records a piece, as a listener gets it. */
int lg_slope_reducer_piece(lg_slope_reducer *reducer, lg_motion *motion, double from, double to);
/* See lg_reducer_jump. */
int lg_slope_reducer_jump(lg_slope_reducer *reducer, lg_motion *motion, double t, const double *y);
/* Once the motion is over: the value, and by direction its derivative. An end that an action has
 * made moves with its firing. */
int lg_slope_reducer_finish(lg_slope_reducer *reducer, lg_motion *motion, double *value,
                            double *derivatives);
