/* Enabling a constraint. A latch takes the present pose as its own, and any other constraint must
 * be near its pose already. Neither keeps anything but parameters, which checkpoints hold. */
#pragma once

#include "derive/system.h"

struct lg_motion;

/* The parameters of a system's latches, and the values that they would take now. */
typedef struct lg_latches {
    int count;
    int *parts;
    lg_place *places;
    lg_output values;
} lg_latches;

/* The arrays come from `pool`. Release `values` in any case. It reports in the model's error. */
int lg_latches_init(lg_latches *latches, const lg_system *system, lg_pool *pool);

/* At the start of a motion, before its dynamics is reset: sets the latches that are enabled. */
int lg_latches_start(struct lg_motion *motion);
/* After an action, before the state is projected: follows the constraints that it has enabled. */
int lg_follow_enabling(struct lg_motion *motion);
