/* The state of the search for an optimum. optimize.c runs the search, and optimality.c compares the
 * points that it has tried, and tests whether the best is an optimum. */
#pragma once

#include "study/measures.h"

#include <nlopt.h>

typedef struct lg_optimum lg_optimum;

/* One side of a requirement, or both if they are equal: sign (measure - bound) <= 0. */
typedef struct lg_optimum_side {
    lg_optimum *owner;
    int measure;
    double sign, bound;
    bool is_equality;
} lg_optimum_side;

/* A point is its unknowns, then each measure's value and gradient. */
struct lg_optimum {
    lg_measures measures;
    lg_study *study;
    int n, width;
    double sign, tolerance;
    int side_count;
    lg_optimum_side *sides;
    double *best, *origin; /* points */
    bool *matters;         /* by unknown: some measure has changed with it */
    /* One round. The unknowns move as x = origin + scale z. */
    double *scale, *units; /* a measure's unit is the length of its gradient by z at the origin */
    double *z, *low, *high, *x;
    lg_doubles points; /* those that it has tried with success */
    lg_doubles failed; /* the unknowns of the others */
    int round, trials, status;
    nlopt_opt solver;
    lg_doubles balance; /* optimality.c's vectors */
    lg_pool pool;
};

/* Measure k at a point: its value, then its gradient. */
static inline const double *lg_optimum_measure(const lg_optimum *o, const double *point, int k)
{
    return point + o->n + (size_t)k * (size_t)(o->n + 1);
}

/* The objective, with the sign for which less is better. */
static inline double lg_optimum_cost(const lg_optimum *o, const double *point)
{
    return o->sign * *lg_optimum_measure(o, point, 0);
}

/* What the integrator's own error may add to measure k where it has this size. */
static inline double lg_optimum_noise(const lg_optimum *o, int k, double size)
{
    return o->tolerance * (fabs(size) + o->units[k]);
}

/* The distance within which points count as one, since their costs cannot tell them apart. */
static inline double lg_optimum_reach(const lg_optimum *o)
{
    return 10 * sqrt(o->tolerance);
}

/* The length of a measure's gradient by z; and the distance between two points, in z. */
double lg_optimum_steepness(const lg_optimum *o, const double *point, int k);
double lg_optimum_distance(const lg_optimum *o, const double *a, const double *b);
/* By how much a point misses the requirements, in their units. `worst`, if not null, gets the side
 * that it misses most. */
double lg_optimum_violation(const lg_optimum *o, const double *point,
                            const lg_optimum_side **worst);
/* Whether a comes nearer to the requirements than b, or meets them at a cost lower by `margin`. */
bool lg_optimum_is_better(const lg_optimum *o, const double *a, const double *b, double margin);
/* The cost is flat at an optimum, and shows only half the digits of the unknowns. So among the
 * points that are as good as the best, this makes the one best whose gradients balance most nearly.
 * Returns the imbalance of all the near ones together, as a fraction of the slopes around. */
double lg_optimum_settle(lg_optimum *o);
