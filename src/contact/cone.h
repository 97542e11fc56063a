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
    int from, to; /* its rows of W are zero outside these columns */
    double friction, limit;
    double scale; /* positive: the size of its part of W's diagonal */
    double noise; /* the absolute tolerance on u */
} lg_cone;

/* Starts as {0}. */
typedef struct lg_cone_problem {
    int size;
    LG_LIST(lg_cone) cones;
    int band, stride;   /* the farthest that an entry is from the diagonal; see lg_cone_row */
    int factorizations; /* that the last solve took */
    double *w;          /* it may be unsymmetric or singular */
    double *b, *x;
    lg_doubles numbers;
} lg_cone_problem;

/* Row i of a matrix, by column. It has room from i - band to i + 2 band, as pivoting needs. */
static inline double *lg_cone_row(const lg_cone_problem *problem, double *matrix, int i)
{
    return matrix + (size_t)i * problem->stride;
}

/* Finds the band from the size and the cones' ranges. Returns the multiplications that one of
 * Newton's steps takes. */
double lg_cone_measure(lg_cone_problem *problem);
/* Then allocates w as zeros, and b and x. False when out of memory. */
bool lg_cone_reserve(lg_cone_problem *problem);
void lg_cone_release(lg_cone_problem *problem);
/* False if it finds no solution. Of several it takes the one of least norm, in any cone order. x
 * starts as zeros. If `warm`, x starts near a solution, and that one is sought for a few steps. */
bool lg_cone_solve(lg_cone_problem *problem, bool warm);
