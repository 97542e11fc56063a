/* An explicit method's attempt for LG_LANES motions at once, in the order of operations of its
 * attempt for one. Entry i of lane l of an array is at i * LG_LANES + l. */
#pragma once

#include "include/lagrange_plugin.h"
#include "kernel/program.h"

typedef struct lg_lane_step {
    int length;
    double t[LG_LANES], h[LG_LANES];
    double *y, *dydt;
    double *work; /* the method's */
    void *host;
    /* dydt = f(t + part h, y). The host keeps track of the lanes in which that fails. */
    void (*derivative)(void *host, double part, const double *y, double *dydt);
} lg_lane_step;

typedef struct lg_lane_method {
    const lg_integrator_ops *ops;
    int work; /* arrays like y */
    void (*attempt)(const lg_lane_step *lanes);
    /* Finishes one lane's attempt, and leaves `self` and `step` as ops->attempt would have. */
    void (*deliver)(void *self, lg_step *step, const lg_lane_step *lanes, int lane);
} lg_lane_method;

extern const lg_lane_method lg_dop853_lanes, lg_rk4_lanes;

/* `lane` points at entry 0 of one lane. */
static inline void lg_lane_put(int count, double *lane, const double *values)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        lane[i * LG_LANES] = values[i];
    }
}

static inline void lg_lane_get(int count, double *values, const double *lane)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        values[i] = lane[i * LG_LANES];
    }
}
