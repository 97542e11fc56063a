/* The tangent space at a model's initial state: small departures from it, and what they do to any
 * expression. Departures that follow a motion in time are in the folder `tangent`.
 *
 * A departure is a vector over the free columns of analysis/variation.h. The tangent keeps a basis
 * of those that the constraints allow, and transforms it by Gauss-Jordan elimination until each
 * direction changes one chosen quantity by 1, and the other chosen ones not at all. */
#pragma once

#include "analysis/inputs.h"
#include "initial/initial.h"

/* The basis is dense, so its cost grows with the cube of the velocities. */
enum { LG_MOST_ANALYSED_VELOCITIES = 2000 };

typedef struct lg_direction {
    double *change; /* by free column */
    int origin;     /* the column of which it was initially a multiple */
    bool claimed;
} lg_direction;

typedef struct lg_tangent {
    lg_initial_state state;
    lg_variation variation;
    lg_lu *laws;
    int count; /* of directions; the inputs', then their rates', come first, and are claimed */
    lg_direction *directions;
    double *unit;     /* by free column: a natural change */
    double frequency; /* a natural rate of the motion; never zero */
    /* By free column: the loaded gradient and the size of its terms. Then its nonzero columns. */
    double *gradient, *gross;
    int *support, support_count;
    double *weights;
    lg_pool pool;
} lg_tangent;

/* Settles the initial state. Do not move `tangent` afterwards; close it even on failure. Failures
 * here and below go to the model's error. */
int lg_tangent_open(lg_tangent *tangent, lg_model *model, const lg_run_options *options);
void lg_tangent_close(lg_tangent *tangent);
/* Whether the model is small enough for a basis. The second fails if not, and adds the advice. */
bool lg_tangent_is_small(const lg_tangent *tangent);
int lg_tangent_check_size(const lg_tangent *tangent, const char *advice);
/* Differentiates the equations, at a cost in proportion to their size. */
int lg_tangent_differentiate(lg_tangent *tangent, bool has_inputs);
/* Factors the laws, if that has not been done. */
int lg_tangent_factor(lg_tangent *tangent);
/* Does that, and finds the basis. `inputs` are parameters. With `vibrating`, the states are held,
 * and at rest a displacement must be one that the velocities could make. */
int lg_tangent_span(lg_tangent *tangent, int input_count, const lg_expr *inputs, bool vibrating);

/* Loads the gradient of one row of `entries`, with the accelerations and reactions eliminated.
 * If it has any, the laws must have been factored. */
void lg_tangent_load(lg_tangent *tangent, const lg_entries *entries, int row);
/* The change of the loaded row along a departure; 0 if that is within rounding error. */
double lg_tangent_along(const lg_tangent *tangent, const double *change);
/* The scale of the loaded row: its largest term for a natural change of one column. */
double lg_tangent_size(const lg_tangent *tangent);
/* The unclaimed direction that changes the loaded row most; LG_NONE if none exceeds `least`. */
int lg_tangent_pivot(const lg_tangent *tangent, double least);
/* Claims a direction: makes it change the loaded row by 1, and all other directions by 0. */
void lg_tangent_claim(lg_tangent *tangent, int direction);
