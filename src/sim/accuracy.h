/* What `tolerance` means: the error that a step may make in each entry of y.
 *
 * It is relative to the size that the entry's motion has had: for a position, its distance from
 * where it began, but at most a radian for an angle, and for a velocity or state, its absolute
 * value. An entry that has hardly moved borrows a part of the others' size, and none is asked for
 * more than its rounding allows. An entry with a `scale` has no memory, and borrows nothing: its
 * size is its present absolute value, or that scale if it is more. */
#pragma once

#include "dynamics/dynamics.h"
#include "kernel/lanes.h"

#include <float.h>

/* The relative error of a number that a few operations have made. */
static const double LG_ROUNDING = 2 * DBL_EPSILON;

/* The errors that are allowed whatever an entry's own size: in a length and an angle, and then in
 * their velocities. */
enum { LG_FLOOR_LENGTH, LG_FLOOR_ANGLE, LG_FLOOR_SPEED, LG_FLOOR_SPIN, LG_FLOOR_COUNT };

typedef struct lg_accuracy {
    double tolerance;
    double *size;   /* by entry of y */
    double *origin; /* by position */
    double *scale;  /* by entry of system->scaled */
    double *noise;  /* by entry of y: the rounding in its rate, as last measured */
    double *scratch;
    bool has_load_noise;      /* whether any of that is in a velocity */
    bool *is_suspect;         /* by entry of y: whether it may be growing back from its errors */
    double free_acceleration; /* without the constraints; its rounding is in the accelerations */
    double shortest_step;     /* that the time allows now; its owner keeps it up to date */
    double floors[LG_FLOOR_COUNT];
    int floors_left; /* the steps for which they still serve */
} lg_accuracy;

void lg_accuracy_init(lg_accuracy *accuracy, const lg_system *system, double tolerance,
                      lg_pool *pool);
int lg_accuracy_reset(lg_accuracy *accuracy, lg_dynamics *dynamics, const double *y);
void lg_accuracy_serialize(lg_accuracy *accuracy, const lg_system *system, lg_archive *archive);
/* Records a state that the motion has reached. */
void lg_accuracy_record(lg_accuracy *accuracy, const lg_system *system, const double *y);
/* Raises the floors for good, for a motion that so far is only the rounding of its forces. They
 * stay far below the rounding of the model's scale over `span` of time. */
void lg_accuracy_forgive_rounding(lg_accuracy *accuracy, const lg_dynamics *dynamics, double span);
/* Records the rounding of the rates at a state. That is worth its cost after a refusal. */
void lg_accuracy_measure_noise(lg_accuracy *accuracy, lg_dynamics *dynamics, double t,
                               const double *y, double span);
/* lg_accuracy_record at the end of a step. It also renews the floors, and the rounding of the rates
 * if the next step would rely on that. */
void lg_accuracy_end_step(lg_accuracy *accuracy, lg_dynamics *dynamics, double t, const double *y,
                          double h_next, double span);
void lg_accuracy_allow(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double tolerance,
                       double h, const double *y_new, double *allowed);
/* The part of that which an entry with a scale is allowed however small it is. */
void lg_accuracy_least_errors(const lg_accuracy *accuracy, const lg_system *system, double h,
                              double *least);
/* A length for the first step, from the state's own time scales; infinite if it has none. */
double lg_accuracy_first_step(const lg_dynamics *dynamics, const double *y, const double *dydt);

/* Puts the largest multiplier, and acceleration, in place of each one, so that a magnitude read
 * from the banks counts the rounding of the solve. Returns that multiplier. */
double lg_fill_with_maxima(lg_dynamics *dynamics);

/* The fraction of its size below which an entry holds no digits. */
static inline double lg_error_bound(double tolerance)
{
    return lg_smaller(tolerance, 1e-3);
}

static inline bool lg_is_below(double value, double fraction, double size)
{
    return fabs(value) < fraction * size;
}

/* ---- The same in lanes, for motions with no contacts and no entry with a scale ---- */

typedef struct lg_lane_accuracy {
    double length[LG_MOST_LANES]; /* of the model's scale */
    double free_acceleration[LG_MOST_LANES];
    double floors[LG_FLOOR_COUNT * LG_MOST_LANES], floors_left[LG_MOST_LANES];
    size_t width;
    double tolerance;
    double *size, *origin, *noise;
} lg_lane_accuracy;

/* Whether a lane can hold it. */
bool lg_accuracy_is_ordinary(const lg_accuracy *accuracy, const lg_system *system);
/* Whether lg_accuracy_measure_noise would find none, now or later in the motion. */
bool lg_accuracy_is_noiseless(const lg_accuracy *accuracy, const lg_dynamics *dynamics,
                              double span);
void lg_lane_accuracy_put(lg_lane_accuracy *lanes, int lane, const lg_accuracy *accuracy,
                          const lg_dynamics *dynamics);
void lg_lane_accuracy_take(lg_lane_accuracy *lanes, int lane, lg_accuracy *accuracy,
                           const lg_system *system);
void lg_lane_accuracy_allow(lg_lane_accuracy *lanes, const lg_system *system, const double *h,
                            const double *y_new, double *allowed);
/* Clears the flags of the steps in which an entry rises through its error bound, or after which the
 * noise may count. */
void lg_lane_accuracy_check(const lg_lane_accuracy *lanes, const lg_system *system, const double *y,
                            const double *y_new, const double *h_next, lg_lane_flag *is_ordinary);
/* Records y. Of the lanes that have `tried` a step, those that have not `moved` have refused it. */
void lg_lane_accuracy_end_step(lg_lane_accuracy *lanes, const lg_system *system, const double *y,
                               const lg_lane_flag *tried, const lg_lane_flag *moved);
