/* Where two features of convex solids in space come nearest, and their common normal there.
 *
 * This finds the sites. contact/feature_rows.c writes the same geometry as expressions, for the
 * derivatives of a site that has been found. A change here needs the same change there. */
#pragma once

#include "collide/scene.h"

/* Below this steadiness, a point counts only where it lies deeper than all the steady ones. Below
 * LG_SINGULAR, it is not kept for being in contact already. */
#define LG_STEADY 0.02
#define LG_SINGULAR 2e-3

/* From a rough place on a rim, this many steps of Newton's method reach the nearest one. */
enum { LG_RIM_ITERATIONS = 5, LG_MOST_CROSSINGS = 4, LG_NEAREST_MARGINS = 4 };

typedef struct lg_nearest {
    lg_site site;
    double point[3];              /* on the surface of the mate */
    double normal[3], tangent[3]; /* the normal points from the feature to the mate */
    double gap;
    /* The sine of the angle between two edges, or of a rim's tilt on a face; else 1. As it nears 0,
     * the least turn sends the point a long way. */
    double steadiness;
    /* For one time step, the point is taken as fixed in one solid and the normal in the other. That
     * is the feature's, unless `on_mate`. */
    bool frozen, on_mate;
} lg_nearest;

typedef LG_LIST(lg_nearest) lg_nearest_list;

/* The functions below read the features as lg_scene_place left them. */

/* Whether neither feature has a radius, so that their normal cannot come from their distance. */
static inline bool lg_nearest_is_sharp(const lg_scene *scene, lg_site site)
{
    return scene->placed[site.feature].radius + scene->placed[site.mate].radius == 0;
}

/* Whether two features of different solids make a site, in this order. */
bool lg_features_meet(const lg_scene *scene, int feature, int mate);
/* Finds the places where a site's feature and mate are locally nearest, and returns how many. Of
 * those on a rim, it may omit all but the nearest, and those whose cores are `near` each other. */
int lg_nearest_find(const lg_scene *scene, lg_site site, double near, lg_nearest *found);
/* The one point that a site with a sense and a pole stands for. */
lg_nearest lg_nearest_follow(const lg_scene *scene, lg_site site);
/* Reverses the normal of two crossing edges or rims if it points against `up`. */
void lg_nearest_orient(const lg_scene *scene, lg_nearest *nearest, const double *up);
/* How far the point is within the ends of its edges and the sides of its face. */
double lg_nearest_extent(const lg_scene *scene, const lg_nearest *nearest);
/* The distances that stay positive while a site describes a contact, each with the amount by which
 * it may fall below zero. `band` is the contact's tolerance. */
void lg_nearest_margins(const lg_scene *scene, lg_site site, double band,
                        double values[LG_NEAREST_MARGINS], double slacks[LG_NEAREST_MARGINS]);
