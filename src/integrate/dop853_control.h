/* The step control of dop853. It has no branches, so that lanes can take it as vectors.
 *
 * The usual rule, h_next = SAFETY h / error^(1/8), has a quarter of its steps refused. The error
 * estimate dips wherever its leading term changes sign, and it lags where the motion quickens. The
 * estimate of order 3 varies more smoothly, and is used here against both faults. The second remedy
 * is Gustafsson's prediction (Hairer and Wanner, Solving Ordinary Differential Equations II, IV.8).
 */
#pragma once

#include "kernel/processor.h"
#include "linear/vector.h"

/* The safety factor starts at SAFETY, and returns there after a refusal. Each accepted step takes
 * it this part of the way to BOLDEST, which suits a steady motion. */
static const double SAFETY = 0.8, BOLDEST = 0.9, RECOVERY = 0.005;
/* The bounds on h_next / h. */
static const double MOST_SHRINKING = 0.2, MOST_GROWTH = 6;
/* error / third^2 does not depend on h. It is believed to fall by at most this factor in a step. */
static const double FASTEST_FALL = 0.5;
/* After a jump the last step says little, so neither remedy raises the error by more than this. */
static const double MOST_CORRECTION = 32;
/* In a smooth motion, `third` exceeds the error by far more than this factor. Where stability
 * limits the steps it does not, and a prediction would only make them oscillate. */
static const double SMOOTH_EXCESS = 30;

enum {
    DOP853_RATIO,      /* error / third^2 of the last accepted step, as believed */
    DOP853_TIME_SCALE, /* the h that would have made its `third` 1 */
    DOP853_BOLDNESS,   /* what the safety factor has gained */
    DOP853_MEMORY
};

/* The estimate of order 5, made smaller where that of order 3 shows it to be pessimistic. Both are
 * in units of the error that is allowed. */
LG_INLINE double estimate_error(double fifth, double third)
{
    return fifth * fifth / sqrt(fifth * fifth + 0.01 * third * third + 1e-300);
}

/* Also gives the memory `after` the step, which may be the same array. Entries are `stride` apart.
 */
LG_INLINE double next_step(double h, double error, double third, size_t stride,
                           const double *memory, double *after)
{
    double ratio = memory[DOP853_RATIO * stride], last_scale = memory[DOP853_TIME_SCALE * stride];
    double square = third * third + 1e-300, scale = fabs(h) / sqrt(sqrt(third + 1e-150));
    double believed =
        lg_larger(lg_smaller(FASTEST_FALL * ratio * square, MOST_CORRECTION * error), error);
    /* A time scale that has shrunk by some factor is expected to shrink by its root. */
    double trend = last_scale / scale, rise = (trend * trend) * (trend * trend);
    double most_rise = third > SMOOTH_EXCESS * error ? MOST_CORRECTION : 1;
    double foreseen = believed * lg_smaller(lg_larger(rise, 1), most_rise);
    double next_ratio = believed / square;
    double boldness =
        (1 - RECOVERY) * memory[DOP853_BOLDNESS * stride] + RECOVERY * (BOLDEST - SAFETY);
    bool passes = error <= 1;
    after[DOP853_RATIO * stride] = passes ? next_ratio : ratio;
    after[DOP853_TIME_SCALE * stride] = passes ? scale : last_scale;
    after[DOP853_BOLDNESS * stride] = passes ? boldness : 0;
    double factor =
        (SAFETY + after[DOP853_BOLDNESS * stride]) / sqrt(sqrt(sqrt(passes ? foreseen : error)));
    return h * lg_smaller(lg_larger(factor, MOST_SHRINKING), MOST_GROWTH);
}
