/* Collision detection at one instant. events/pairs.c does the same along a step. */
#pragma once

#include "collide/manifold.h"
#include "collide/sites.h"
#include "contact/set.h"

/* A site is evaluated in full if its gap may be within so many bands. That leaves room for a band
 * that has grown since it was last measured. */
enum { LG_NEAR_BANDS = 16 };
/* A gap that the script gave has no shapes, so its extent is its size over this. */
enum { LG_EXTENTS_A_SIZE = 10 };

/* Written by detect.c. The scene's poses and the two lists are scratch. */
typedef struct lg_detector {
    double *measures; /* the values of lg_contact_set.measures */
    bool measured;    /* whether they and the scene are up to date with the parameters */
    double *bands;    /* by law: the distance within which an m:impact's gap counts as closed */
    lg_scene scene;
    lg_neighbours neighbours;
    lg_sites sites;          /* those that may touch, of the pairs with no manifold */
    lg_nearest_list nearest; /* and of the pairs with one */
} lg_detector;

/* Brings the measures and the scene up to date with the parameters, if they may have changed. */
void lg_detector_measure(lg_contacts *contacts);
/* The radius of the smaller of two solids, but no more than the model's length. */
double lg_pair_extent(const lg_contacts *contacts, int a, int b);
bool lg_pair_enabled(const lg_contacts *contacts, lg_pair pair);
/* How to ask for a pair's manifold at the state y. The solids must be posed. */
lg_manifold_query lg_detector_query(const lg_contacts *contacts, lg_pair pair, double reach,
                                    const double *y, double direction);
/* Whether a site is among the points; it suits lg_manifold_query.holds. */
bool lg_detector_lists(const void *contacts, lg_site site);
/* Rebuilds and evaluates the points from the sites closed at this state. `direction` is the sign of
 * the time step. If `depth` > 0, a gap below -`depth` times its size is LG_INVALID. */
int lg_points_detect(lg_contacts *contacts, double t, const double *y, double direction,
                     double depth);
/* The same for the pairs of a meeting alone. */
int lg_points_detect_among(lg_contacts *contacts, const lg_meeting *meeting);
