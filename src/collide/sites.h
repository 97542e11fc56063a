/* The sites at which a ball or a vertex touches: in the plane, on a wall, or on another ball.
 * manifold.h has the rest. The solids must be posed. */
#pragma once

#include "collide/scene.h"

typedef LG_LIST(lg_site) lg_sites;

typedef enum lg_site_verdict {
    LG_SITE_MISSED,    /* the ball is beside the feature, or behind it */
    LG_SITE_OUTRANKED, /* corner meets corner, and another normal closes more slowly */
    LG_SITE_SPARE,     /* corner meets corner, and another normal does not close either */
    LG_SITE_COUNTS
} lg_site_verdict;

/* Appends the sites between two solids that may be within `reach` of touching, and gives their
 * lg_scene_overlap. */
bool lg_scene_sites(const lg_scene *scene, int law, int a, int b, double reach, double *overlap,
                    lg_sites *sites);
/* A lower bound on the distance between a wall and a point. */
double lg_scene_clearance(const lg_scene *scene, int wall, const double centre[3]);
/* How deep a site's solids are in each other; 0 if they are apart or are not both polygons. */
double lg_scene_overlap(const lg_scene *scene, lg_site site);
/* The distances by which the ball is within the extent of a polygon's feature, on each side. */
void lg_scene_extents(const lg_scene *scene, lg_site site, double extents[2]);
/* Whether the feature is a polygon's, and so has an extent. */
bool lg_scene_is_bounded(const lg_scene *scene, lg_site site);
/* Whether two sites between the same polygons are one corner-on-corner contact, seen twice. */
bool lg_scene_mirrors(const lg_scene *scene, lg_site a, lg_site b, double overlap);
/* Whether the site takes its tangents from its pole. If so, gives the squares of its normal's
 * components. */
bool lg_scene_normal_squares(const lg_scene *scene, lg_site site, double squares[3]);
/* Classifies a site whose gap is closed. `direction` is the sign of the time step. */
lg_site_verdict lg_scene_judge(const lg_scene *scene, lg_site site, double overlap, const double *y,
                               double direction);
