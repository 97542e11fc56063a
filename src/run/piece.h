/* A piece is the part of a step, from s = `from` to `to`, that a listener is shown. */
#pragma once

#include "linear/vector.h"
#include "sim/motion.h"

#include <float.h>

/* How far the place s of the present step lies beyond a time, in the motion's direction. */
static inline double lg_piece_beyond(const lg_motion *motion, double s, double time)
{
    return (lg_motion_time(motion, s) - time) * motion->progress.direction;
}

/* Cuts a piece to the times from `first` to `last`. False if nothing is left. Its end is compared
 * as a time, since going back from a time to s rounds, and would leave a sliver before a jump. */
static inline bool lg_piece_clip(const lg_motion *motion, double first, double last, double *from,
                                 double *to)
{
    const lg_step *step = &motion->trial.step;
    if (lg_piece_beyond(motion, *to, first) <= 0) {
        return false;
    }
    *from = lg_larger((first - step->t) / step->h, *from);
    if (lg_piece_beyond(motion, *to, last) > 0) {
        *to = lg_smaller((last - step->t) / step->h, *to);
    }
    return *from < *to;
}

/* The span of s below which the rounding of the time hides any detail. */
static inline double lg_piece_narrowest(const lg_step *step)
{
    return 16 * DBL_EPSILON * (1 + fabs(step->t / step->h));
}
