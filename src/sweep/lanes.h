/* Several motions of one setup, each with its own time and step, whose stages are computed together
 * in vector lanes. Every motion takes exactly the steps that it would take alone. */
#pragma once

#include "integrate/lane_method.h"
#include "sim/motion.h"

/* Fewer motions than this are quicker one at a time. */
enum { LG_FEWEST_LANES = 3 };

typedef struct lg_lanes {
    lg_motion *motions[LG_LANES]; /* null where a lane is free */
    int status[LG_LANES];         /* of the motion's last attempt */
    unsigned epochs[LG_LANES];    /* of the parameters and modes in the banks */
    const lg_system *system;
    const lg_lane_method *method;
    lg_lane_step step; /* while its kernel is null, each motion steps alone */
    double *memory;
} lg_lanes;

/* Null if the setup's integrator or its system cannot run in lanes. */
const lg_lane_method *lg_lanes_method(const lg_setup *setup);

/* `method` may be null. The lanes must then stay in place. False when out of memory. */
bool lg_lanes_init(lg_lanes *lanes, const lg_system *system, const lg_lane_method *method);
void lg_lanes_release(lg_lanes *lanes);

/* Puts a motion that has just begun in a free lane. */
static inline void lg_lanes_enter(lg_lanes *lanes, int lane, lg_motion *motion)
{
    lanes->motions[lane] = motion;
    lanes->epochs[lane] = motion->dynamics.epoch - 1;
}

/* lg_motion_advance for every motion. True if one of them has ended. */
bool lg_lanes_advance(lg_lanes *lanes);

static inline bool lg_lanes_has_ended(const lg_lanes *lanes, int lane)
{
    return lanes->status[lane] != LG_OK || lg_motion_is_over(lanes->motions[lane]);
}
