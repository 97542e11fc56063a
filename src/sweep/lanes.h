/* Several motions of one setup, each with its own time and step, whose stages are computed together
 * in vector lanes. Every motion takes exactly the steps that it would take alone. Its ordinary
 * steps stay in the lanes altogether; see sim/cruise.h. */
#pragma once

#include "sim/cruise.h"

/* Fewer motions than this are quicker one at a time. */
enum { LG_FEWEST_LANES = 3 };

typedef struct lg_lanes {
    lg_cruise cruise;
    lg_lane_step step;                 /* while its kernel is null, each motion steps alone */
    lg_motion *motions[LG_MOST_LANES]; /* null where a lane is free */
    int status[LG_MOST_LANES];         /* of the motion's last attempt */
    unsigned epochs[LG_MOST_LANES];    /* of the parameters and modes in the banks */
    const lg_system *system;
    const lg_lane_method *method;
    lg_lane_set taken;
    lg_lane_set interpolating; /* those whose last step needed its path, as the next likely will */
    bool cruises;
    double *memory;
} lg_lanes;

/* Null if the setup's integrator or its system cannot run in lanes. */
const lg_lane_method *lg_lanes_method(const lg_setup *setup);
/* The number of lanes for a thread that has so many motions. `method` may be null. */
int lg_lanes_width(const lg_setup *setup, const lg_lane_method *method, int motions);

enum { LG_MOST_LANE_PROGRAMS = 3 };
/* Lists the programs that the lanes run, and returns their number. */
int lg_lanes_programs(const lg_setup *setup, const lg_lane_method *method,
                      const lg_program **programs);

/* `method` may be null. The lanes must then stay in place. False when out of memory. */
bool lg_lanes_init(lg_lanes *lanes, const lg_setup *setup, const lg_lane_method *method, int width,
                   lg_lane_listener listener);
void lg_lanes_release(lg_lanes *lanes);
/* Takes the machine code of those programs. With none, each motion steps alone. */
void lg_lanes_use_native(lg_lanes *lanes, const lg_native *native);

/* Puts a motion that has just begun in a free lane. */
static inline void lg_lanes_enter(lg_lanes *lanes, int lane, lg_motion *motion)
{
    lanes->motions[lane] = motion;
    lanes->taken |= 1U << lane;
    lanes->epochs[lane] = motion->dynamics.epoch - 1;
}

static inline void lg_lanes_free(lg_lanes *lanes, int lane)
{
    lanes->motions[lane] = NULL;
    lanes->taken &= ~(1U << lane);
}

/* lg_motion_advance for every motion. True if one of them has ended. */
bool lg_lanes_advance(lg_lanes *lanes);

static inline bool lg_lanes_has_ended(const lg_lanes *lanes, int lane)
{
    return lanes->status[lane] != LG_OK || lg_motion_is_over(lanes->motions[lane]);
}

/* How far a lane's motion has come. */
static inline double lg_lanes_time(const lg_lanes *lanes, int lane)
{
    return lanes->cruise.aboard >> lane & 1 ? lanes->step.t[lane]
                                            : lanes->motions[lane]->progress.t;
}
