/* True extremes and integrals of an expression along a motion, between its samples too. */
#pragma once

#include "sim/motion.h"

typedef struct lg_reducer {
    const lg_signal *signal;
    int reduction;          /* lg_reduction */
    double from, to;        /* in the motion's direction */
    double best, best_time; /* the greatest value so far; of -e, for a minimum */
    double closing;         /* the same after a jump at `to`, which no piece in range shows */
    double sum, covered;    /* the integral over |dt|, and the time that it covers */
    double largest;         /* of the absolute values so far */
    long long trusted;      /* the pieces left until projection is next compared with the path */
} lg_reducer;

static inline bool lg_is_extreme(int reduction)
{
    return reduction == LG_REDUCE_MAX || reduction == LG_REDUCE_MIN;
}

lg_reducer lg_reducer_new(const lg_signal *signal, int reduction, double from, double to);
/* Records a piece of a step, as a listener gets it. */
int lg_reducer_piece(lg_reducer *reducer, lg_motion *motion, double from, double to);
/* Records the state after an impact, firing or jump. One at an end of the range counts as having
 * happened, as in every reading at its time. A replay has lg_run_instant for that instead. */
int lg_reducer_jump(lg_reducer *reducer, lg_motion *motion, double t, const double *y);
/* Records one state, such as the last, if its time is in range. */
int lg_reducer_state(lg_reducer *reducer, lg_motion *motion, double t, const double *y);
/* NaN if the expression was anywhere, or if no time was in range. */
double lg_reducer_result(const lg_reducer *reducer);
