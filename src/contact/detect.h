/* Collision detection at one instant. events/collisions.c does the same along a step. */
#pragma once

#include "collide/neighbours.h"
#include "contact/set.h"

/* detect.c owns it. The scene's poses and the list of sites are scratch. */
typedef struct lg_detector {
    double *measures; /* the values of the set's */
    bool measured;    /* whether they and the scene follow the parameters */
    double *bands;    /* by law: the band of an m:impact's gap */
    lg_scene scene;
    lg_neighbours neighbours;
    lg_sites sites;
} lg_detector;

/* Brings the measures and the scene up to date with the parameters, if they may have changed. */
void lg_detector_measure(lg_contacts *contacts);
bool lg_pair_enabled(const lg_contacts *contacts, lg_pair pair);
/* Replaces the points by the sites that are closed at this state, evaluated. `direction` is time's.
 * A gap deeper than `depth` times its size is LG_INVALID; with a `depth` of zero, none is. */
int lg_points_detect(lg_contacts *contacts, double t, const double *y, double direction,
                     double depth);
