/* The rules for the lengths of steps, which step.c follows for one motion and cruise.c for several.
 * They have no branches, so that a loop over lanes becomes vectors. */
#pragma once

#include "linear/vector.h"

#include <float.h>

/* An error estimate below LG_BLIND_ERROR, as at rest before a force sets in, says nothing of what
 * lies ahead. A step then grows to at most this fraction of the run. */
static const double LG_BLIND_STEP = 1.0 / 16, LG_BLIND_ERROR = 1e-8;
/* Times this fraction of a step apart differ only by rounding, and get no step between them. */
static const double LG_SLIVER = 1e-6;

/* Where an adaptive step from t would end, if nothing were in its way. */
static inline double lg_pace_end(double t, double direction, double h, double longest)
{
    return t + direction * lg_smaller(h, longest);
}

/* Whether a point of the grid of fixed steps is behind t, or at t up to rounding. */
static inline bool lg_pace_has_passed(double t, double point, double step)
{
    return (point - t) / step < LG_SLIVER;
}

/* Whether a step from t to `end` should end at `landing`. */
static inline bool lg_pace_lands(double t, double end, double landing, double direction)
{
    return (landing - end) * direction <= LG_SLIVER * fabs(end - t);
}

/* At t = 0 the time's rounding sets no limit, and steps could creep on at any length. */
static inline double lg_pace_shortest(double t, double span)
{
    return 4 * DBL_EPSILON * lg_larger(fabs(t), 1e-10 * span);
}

/* Whether a step is so short that its refusal is blamed on rounding. */
static inline bool lg_pace_struggles(double h, double span)
{
    return fabs(h) < 1e-9 * span;
}

/* A refused trial that is accurate to 1% may update the sizes against which errors are judged. */
static inline bool lg_pace_is_telling(double error, double tolerance)
{
    return error * tolerance < 1e-2;
}

/* Whatever a plugin's method asks for, the next try is shorter. */
static inline double lg_pace_after_refusal(double h, double h_next)
{
    return lg_smaller(fabs(h_next), 0.95 * fabs(h));
}

static inline double lg_pace_after_step(double h, double h_next, double error, double span)
{
    double blind = lg_smaller(fabs(h_next), lg_larger(LG_BLIND_STEP * span, fabs(h)));
    return error < LG_BLIND_ERROR ? blind : fabs(h_next);
}
