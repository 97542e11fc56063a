/* An explicit method's step attempt for LG_LANES motions at once, with the same order of operations
 * as for one motion. Entry i of lane l of an array is at i * LG_LANES + l. */
#pragma once

#include "integrate/methods.h"

typedef struct lg_lane_step {
    int length;
    double t[LG_LANES], h[LG_LANES];
    double *y, *dydt;
    double *work; /* the method's */
    /* The method's first program, and what it runs on. */
    const lg_program *program;
    lg_kernel kernel, second_kernel;
    double *banks[LG_BANK_COUNT], *scratch;
    double *health; /* LG_LANES for each evaluation, for the caller to check afterwards */
} lg_lane_step;

typedef struct lg_lane_method {
    const lg_integrator_ops *ops;
    int program_count;
    lg_program_id programs[2];
    /* In an attempt. With none there is no `attempt`, and `deliver` only does a part of the work
     * for the call of ops->attempt that follows it. */
    int evaluations;
    int work; /* arrays like y */
    void (*attempt)(lg_lane_step *lanes);
    /* Finishes the attempts of the lanes whose `steps` are not null, and leaves each step and its
     * method, in `selves`, as ops->attempt would have. They may refer to `work` until the next
     * attempt. */
    void (*deliver)(const lg_lane_step *lanes, void *const *selves, lg_step *const *steps);
} lg_lane_method;

/* Evaluation `number` of an attempt: dydt = f(t + part h, y). */
LG_INLINE void lg_lane_derivative(lg_lane_step *lanes, int number, double part, double *y,
                                  double *dydt)
{
    double *time = lanes->banks[LG_BANK_DATA] + (size_t)LG_DATA_TIME * LG_LANES;
    for (int l = 0; l < LG_LANES; l += 4) {
        *(lg_quad *)(time + l) =
            *(const lg_quad *)(lanes->t + l) + part * *(const lg_quad *)(lanes->h + l);
    }
    lanes->banks[LG_BANK_STATE] = y;
    lanes->banks[LG_BANK_RATE] = dydt;
    lanes->banks[LG_BANK_HEALTH] = lanes->health + (size_t)number * LG_LANES;
    lanes->kernel(lanes->program, lanes->banks, lanes->scratch);
}

extern const lg_lane_method lg_dop853_lanes, lg_rk4_lanes, lg_taylor_lanes;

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
