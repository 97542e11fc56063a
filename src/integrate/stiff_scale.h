/* The error that an implicit step may make: the host's allowance, adapted to stiff equations. */
#pragma once

#include "include/lagrange_plugin.h"
#include "integrate/resolvent.h"

/* The data kept between steps. One number for each state follows it: the size that the state
 * reached in a rejected trial step. */
typedef struct lg_stiff_memory {
    double noise;   /* the rounding error of the velocities, in their units */
    uint64_t draws; /* the random generator for simulated rounding errors */
} lg_stiff_memory;

typedef struct lg_stiff_scale {
    const lg_problem *problem;
    lg_resolvent *resolvent;
    lg_stiff_memory *memory;
    double depth; /* the least fraction to which the allowance of a decayed state may be reduced */
    double speed; /* at the step's start, in units */
    double cancellation; /* the worst in this attempt; the method raises it */
    double *allowed, *sizes, *plain;
} lg_stiff_scale;

static inline size_t lg_stiff_memory_bytes(int states)
{
    return sizeof(lg_stiff_memory) + (size_t)states * sizeof(double);
}

void lg_stiff_scale_init(lg_stiff_scale *scale, const lg_problem *problem, double tolerance,
                         lg_resolvent *resolvent, lg_stiff_memory *memory, lg_pool *pool);
/* Just after lg_resolvent_prepare. `side` is workspace, of the resolvent's size. */
void lg_stiff_scale_begin(lg_stiff_scale *scale, const lg_step *step, double *side);
/* Sets the allowance for step->y_new. */
void lg_stiff_scale_update(lg_stiff_scale *scale, const lg_step *step);
/* max |x[i]| / allowed[i], with noise / `part` added to each velocity's allowance. Infinite if an
 * entry is not finite. */
double lg_stiff_scale_measure(const lg_stiff_scale *scale, const double *x, double part);
/* After a rejected step: records the sizes of the states that started from zero. */
void lg_stiff_scale_refuse(lg_stiff_scale *scale, const lg_step *step, const double *error);
