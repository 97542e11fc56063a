/* Solids along a step's path, and where two of them first touch. */
#pragma once

#include "collide/neighbours.h"
#include "contact/contacts.h"
#include "events/search.h"

typedef struct lg_pair_path {
    lg_contacts *contacts;
    lg_path *path;
    double *y; /* scratch for one state */
} lg_pair_path;

/* A body spins twice as fast as its unit quaternion moves. The rest allows for a path on which the
 * quaternion is not quite unit. */
static const double LG_QUATERNION_TO_SPIN = 2.5;

/* Bounds on the first two derivatives of a polynomial over [0, to]. */
typedef struct lg_rate_bounds {
    double slope, bend;
} lg_rate_bounds;

static inline lg_rate_bounds lg_bound_rates(int terms, const double *c, double to)
{
    lg_rate_bounds bounds = {0, 0};
    for (int power = terms - 1; power > 0; power--) {
        bounds.bend = bounds.bend * to + bounds.slope;
        bounds.slope = bounds.slope * to + power * fabs(c[power]);
    }
    return bounds;
}

/* Before the functions below. False when out of memory. */
bool lg_pairs_prepare(lg_contacts *contacts, lg_path *path);
/* Reads a solid's first `slots` variables from the path into y, and poses it. */
void lg_solid_follow(lg_scene *scene, const lg_path *path, int solid, int slots, double at,
                     double *y);
/* A bound on the speeds of a solid's features over [0, to], per unit of s. */
double lg_solid_speed(const lg_scene *scene, const lg_path *path, int index, double to);
/* If a gap of the pair closes in (from, *end], sets *closes and moves *end there. The poses are
 * those at `from`, before and after, and hold their speeds. */
int lg_pair_search(const lg_pair_path *s, lg_pair pair, double from, double *end, bool *closes);
/* The same, for a pair that has a manifold. */
int lg_convex_search(const lg_pair_path *s, lg_pair pair, double from, double *end, bool *closes);
