/* What `tolerance` means: the error that a step may make in each entry of y.
 *
 * It is relative to the size that the entry's motion has had: for a position, its distance from
 * where it began, but at most a radian for an angle, and for a velocity or state, its absolute
 * value. An entry that has hardly moved borrows a part of the others' size, and none is asked for
 * more than its rounding allows. An entry with a `scale` has no memory, and borrows nothing: its
 * size is its present absolute value, or that scale if it is more. */
#pragma once

#include "dynamics/dynamics.h"

/* One number for lengths, and one for angles. */
typedef struct lg_by_dimension {
    double length, angle;
} lg_by_dimension;

/* The errors that are allowed whatever an entry's own size. */
typedef struct lg_floors {
    lg_by_dimension position, velocity;
    bool steady;
} lg_floors;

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
    lg_floors floors;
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
 * from the banks counts the rounding of the solve. */
void lg_fill_with_maxima(lg_dynamics *dynamics);
