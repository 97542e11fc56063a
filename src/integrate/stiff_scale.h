/* The error that an implicit step may make: the host's allowance, adapted to stiff equations. */
#pragma once

#include "include/lagrange_plugin.h"
#include "integrate/resolvent.h"

/* What carries over between steps: plain bytes, followed by one number for each state, the size
 * that a refused trial has shown it to have. */
typedef struct lg_stiff_memory {
    double noise;   /* in the velocities, in their units */
    uint64_t draws; /* of made-up rounding errors */
} lg_stiff_memory;

typedef struct lg_stiff_scale {
    const lg_problem *problem;
    lg_resolvent *resolvent;
    lg_stiff_memory *memory;
    double depth; /* the part of its allowance down to which a state keeps its leading digits */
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
/* The largest entry of x in allowances, of which the noise counts as `part`; infinite if an entry
 * is not finite. */
double lg_stiff_scale_measure(const lg_stiff_scale *scale, const double *x, double part);
/* Learns from a step that is refused for this error. */
void lg_stiff_scale_refuse(lg_stiff_scale *scale, const lg_step *step, const double *error);
