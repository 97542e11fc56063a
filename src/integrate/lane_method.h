/* An explicit method's step attempt for several motions at once, with the same order of operations
 * as for one motion. */
#pragma once

#include "integrate/methods.h"
#include "integrate/path.h"
#include "kernel/lanes.h"

/* An explicit method tests for stiffness once in so many attempts. */
enum { LG_STIFFNESS_INTERVAL = 16 };
/* A method with an `attempt` keeps at most so many numbers from step to step. */
enum { LG_LANE_MEMORY = 3 };

/* The arrays come first, so that no vector straddles two cache lines. */
typedef struct lg_lane_step {
    _Alignas(LG_CACHE_LINE) double t[LG_MOST_LANES];
    double h[LG_MOST_LANES], t_new[LG_MOST_LANES];
    /* For `judge`: the method's memory, and its results. */
    double memory[LG_LANE_MEMORY * LG_MOST_LANES], next_memory[LG_LANE_MEMORY * LG_MOST_LANES];
    double error[LG_MOST_LANES], h_next[LG_MOST_LANES];
    size_t width; /* the number of lanes: always LG_LANES for a method with no `attempt` */
    int length;
    double *y, *dydt;
    double *y_new, *dydt_new; /* at the step's end, once it is projected */
    double *allowed;          /* the errors, for `judge` */
    double *work;             /* the method's */
    /* The method's first program, and what it runs on. */
    const lg_program *program;
    lg_kernel kernel, second_kernel;
    lg_kernel project; /* LG_PROGRAM_PROJECT */
    double *banks[LG_BANK_COUNT], *scratch;
    double *health; /* one in each lane for each evaluation, for the caller to check afterwards */
} lg_lane_step;

typedef struct lg_lane_method {
    const lg_integrator_ops *ops;
    int program_count;
    lg_program_id programs[2];
    /* In an attempt. With none there is no `attempt`, and `deliver` only does a part of the work
     * for the call of ops->attempt that follows it. */
    int evaluations;
    int work; /* arrays like y */
    int end;  /* the one of those in which an attempt ends */
    void (*attempt)(lg_lane_step *lanes);
    /* Finishes the attempts of the lanes whose `steps` are not null, and leaves each step and its
     * method, in `selves`, as ops->attempt would have. They may refer to `work` until the next
     * attempt. */
    void (*deliver)(const lg_lane_step *lanes, void *const *selves, lg_step *const *steps);
    /* An adaptive method's, in place of `deliver`. The test is for a lane whose y and dydt have
     * moved on to the end of its attempt. */
    void (*judge)(lg_lane_step *lanes);
    void (*test_stiffness)(const lg_lane_step *lanes, int lane, void *self);
    /* Optional, once the ends are evaluated: does the work of ops->interpolate for the `selves`
     * that are not null. It serves those whose evaluations cancel by no more than `most`. */
    void (*interpolate)(lg_lane_step *lanes, void *const *selves, double most);
    /* For a method with an `attempt`, the same wholly in lanes. The optional first takes any
     * further stages, as evaluation `number`, and clears the flags of lanes that cancel by more
     * than `most`. The second gives the LG_PATH_TERMS coefficients of an entry of y. The attempt
     * still serves. */
    void (*extend)(lg_lane_step *lanes, int number, double most, lg_lane_flag *is_served);
    void (*path)(const lg_lane_step *lanes, int entry, double *coefficients);
} lg_lane_method;

LG_INLINE double *lg_lane_time(size_t width, const lg_lane_step *lanes)
{
    return lanes->banks[LG_BANK_DATA] + LG_DATA_TIME * width;
}

LG_INLINE void lg_lane_evaluate(size_t width, lg_lane_step *lanes, int number, double *y,
                                double *dydt)
{
    lanes->banks[LG_BANK_STATE] = y;
    lanes->banks[LG_BANK_RATE] = dydt;
    lanes->banks[LG_BANK_HEALTH] = lanes->health + (size_t)number * width;
    lanes->kernel(lanes->program, lanes->banks, lanes->scratch);
}

/* Evaluation `number` of an attempt: dydt = f(t + part h, y). */
LG_INLINE void lg_lane_derivative(size_t width, lg_lane_step *lanes, int number, double part,
                                  double *y, double *dydt)
{
    double *time = lg_lane_time(width, lanes);
    LG_FOR_LANES (l, width) {
        time[l] = lanes->t[l] + part * lanes->h[l];
    }
    lg_lane_evaluate(width, lanes, number, y, dydt);
}

LG_INLINE void lg_lane_derivative_at_end(size_t width, lg_lane_step *lanes, int number)
{
    double *time = lg_lane_time(width, lanes);
    LG_FOR_LANES (l, width) {
        time[l] = lanes->t_new[l];
    }
    lg_lane_evaluate(width, lanes, number, lanes->y_new, lanes->dydt_new);
}

/* The first four coefficients of an entry's path, as lg_path_hermite gives them. */
LG_INLINE void lg_lane_cubic(size_t width, const lg_lane_step *lanes, int entry,
                             double *restrict coefficients)
{
    size_t i = (size_t)entry * width;
    LG_FOR_LANES (l, width) {
        lg_path_cubic(lanes->y[i + l], lanes->y_new[i + l], lanes->h[l] * lanes->dydt[i + l],
                      lanes->h[l] * lanes->dydt_new[i + l], width, coefficients + l);
    }
}

extern const lg_lane_method lg_dop853_lanes, lg_rk4_lanes, lg_taylor_lanes;
