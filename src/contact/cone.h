/* The complementarity problem of unilateral contact with Coulomb's friction.
 *
 * Find x such that, with u = W x + b, for each cone:
 *
 *     x_n >= 0,  u_n >= 0,  x_n u_n = 0
 *     |x_t| <= friction x_n + limit,  and where u_t is not zero, x_t is on that bound against it.
 *
 * x is an impulse and u a velocity, or x is a force and u an acceleration. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Its rows are the normal, if it has one, and then the slips. */
typedef struct lg_cone {
    int first, normals, slips;
    double friction, limit;
    double scale; /* positive: the size of its part of W's diagonal */
    double noise; /* the absolute tolerance on u */
} lg_cone;

/* Starts as {0}. */
typedef struct lg_cone_problem {
    int size;
    LG_LIST(lg_cone) cones;
    double *w; /* row-major; it may be unsymmetric or singular */
    double *b, *x;
    lg_doubles numbers;
} lg_cone_problem;

/* Allocates `size` rows, and leaves w, b and x undefined. False when out of memory. */
bool lg_cone_resize(lg_cone_problem *problem, int size);
void lg_cone_release(lg_cone_problem *problem);
/* False if it finds no solution. Of several it takes the one of least norm, in any cone order. */
bool lg_cone_solve(lg_cone_problem *problem);
