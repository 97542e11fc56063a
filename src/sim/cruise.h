/* Motions that take their ordinary steps wholly in vector lanes, error control and all.
 *
 * A step is ordinary if step.c would do nothing with it but judge it, project it by the unrolled
 * program, and keep or refuse it. A motion boards a lane, and its lg_motion is then out of date. At
 * the first step that is not ordinary, or might not be, it leaves as it was before that step. So it
 * gets the bits that it would get alone. */
#pragma once

#include "integrate/lane_method.h"
#include "sim/motion.h"

struct lg_cruise;

/* What stands in for the listeners of the motions on board. */
typedef struct lg_lane_listener {
    void *self;
    /* The time up to which it can do so for a motion, which is no later than the motion's end. */
    double (*horizon)(void *self, int lane);
    void (*board)(void *self, int lane), (*leave)(void *self, int lane);
    /* Optional: the lanes in `moves` are about to keep a whole step. It takes that as a piece, or
     * else clears the lane's flag in `stays`. */
    void (*piece)(void *self, struct lg_cruise *cruise, const lg_lane_flag *moves,
                  lg_lane_flag *stays);
} lg_lane_listener;

typedef struct lg_cruise {
    /* As in lg_progress, but the counts are since boarding. */
    _Alignas(LG_CACHE_LINE) double h[LG_MOST_LANES];
    double direction[LG_MOST_LANES], span[LG_MOST_LANES];
    double grid_origin[LG_MOST_LANES], grid[LG_MOST_LANES];
    long long attempts[LG_MOST_LANES], steps[LG_MOST_LANES];
    long long most_steps[LG_MOST_LANES];   /* before the watchdog must look */
    double horizon[LG_MOST_LANES];         /* a step that reaches it is not ordinary */
    double cancellation[LG_MOST_LANES];    /* at the step's start */
    lg_lane_flag is_aboard[LG_MOST_LANES]; /* as `aboard` */
    lg_lane_flag may_refuse[LG_MOST_LANES];
    lg_lane_accuracy accuracy;
    const lg_setup *setup;
    const lg_lane_method *method;
    lg_lane_step *step; /* its t, y and dydt are those of the motions on board */
    lg_lane_listener listener;
    lg_lane_set aboard;
    lg_motion *motions[LG_MOST_LANES];
    double *moved; /* a state, for the projection */
    unsigned rounds;
} lg_cruise;

/* Whether any step of such a motion can be ordinary. */
bool lg_cruise_applies(const lg_setup *setup, const lg_lane_method *method);
/* Whether its steps then need LG_PROGRAM_PROJECT in lanes. */
bool lg_cruise_projects(const lg_setup *setup);

/* Takes a motion on board between two steps, if the next may be ordinary. The caller then puts its
 * modes in the lanes' banks. */
bool lg_cruise_board(lg_cruise *cruise, int lane, lg_motion *motion);
/* Brings these motions up to date, and frees their lanes. */
void lg_cruise_leave(lg_cruise *cruise, lg_lane_set set);

/* The two halves of a step, before and after the method's attempt. Each makes the motions leave for
 * which it is not ordinary, and the second returns those. Their attempts still serve. */
void lg_cruise_prepare(lg_cruise *cruise);
lg_lane_set lg_cruise_conclude(lg_cruise *cruise);
/* For a listener's `piece`: makes the method's `path` ready. A lane that moves, and for which that
 * cannot be done, loses its flag in `stays`. */
void lg_cruise_interpolate(lg_cruise *cruise, const lg_lane_flag *moves, lg_lane_flag *stays);
