/* Solids at one instant: where each is, and how it moves. */
#pragma once

#include "collide/solids.h"
#include "linear/vector.h"

/* Where a solid is, and how far it may go within the time that is being searched. */
typedef struct lg_pose {
    double origin[3], turn[3][3]; /* its body's */
    double centre[3];             /* of its bounding ball */
    double speed; /* a bound on its features' speeds: per unit of s along a path, else of time */
    double travel;
    double band; /* its share of the distance at which two solids touch */
    bool placed; /* its features in lg_scene.placed are up to date */
} lg_pose;

/* How a body moves: the velocity of one of its points, and its spin, in world axes. */
typedef struct lg_twist {
    double velocity[3], spin[3];
} lg_twist;

typedef struct lg_solid_bounds {
    double centre[3], radius; /* a ball around the solid, in the axes of its body */
    double arm;               /* the farthest that a feature is from the body's origin */
} lg_solid_bounds;

typedef struct lg_scene {
    const lg_solids *solids;
    const lg_geometry *geometry; /* by feature */
    lg_geometry *placed;         /* the same in world axes, in space */
    int *near;                   /* scratch by feature */
    lg_solid_bounds *bounds;     /* by solid */
    lg_pose *poses;              /* by solid */
    double band;                 /* the contact tolerance, before the allowance for rounding */
} lg_scene;

/* Within this many bands of the end of a face, a vertex counts as being at the corner. */
enum { LG_SKIN_BANDS = 64 };

static inline double lg_solid_read(const lg_solid *solid, int slot, const double *y)
{
    return solid->slots[slot] >= 0 ? y[solid->slots[slot]] : 0;
}

static inline void lg_vector_to_world(const lg_pose *pose, const double *local, double *world)
{
    double x = local[0], y = local[1], z = local[2];
    world[0] = pose->turn[0][0] * x + pose->turn[0][1] * y + pose->turn[0][2] * z;
    world[1] = pose->turn[1][0] * x + pose->turn[1][1] * y + pose->turn[1][2] * z;
    world[2] = pose->turn[2][0] * x + pose->turn[2][1] * y + pose->turn[2][2] * z;
}

static inline void lg_point_to_world(const lg_pose *pose, const double *local, double *world)
{
    lg_vector_to_world(pose, local, world);
    world[0] += pose->origin[0];
    world[1] += pose->origin[1];
    world[2] += pose->origin[2];
}

static inline void lg_point_to_body(const lg_pose *pose, const double *world, double *local)
{
    double x = world[0] - pose->origin[0], y = world[1] - pose->origin[1];
    double z = world[2] - pose->origin[2];
    local[0] = pose->turn[0][0] * x + pose->turn[1][0] * y + pose->turn[2][0] * z;
    local[1] = pose->turn[0][1] * x + pose->turn[1][1] * y + pose->turn[2][1] * z;
    local[2] = pose->turn[0][2] * x + pose->turn[1][2] * y + pose->turn[2][2] * z;
}

/* Sets the solids' bounds from their measures; see lg_solid. */
void lg_scene_measure(lg_scene *scene, const double *measures);
void lg_scene_pose(lg_scene *scene, int solid, const double *y);
/* A bound on the speeds of a solid's features. */
double lg_scene_speed(const lg_scene *scene, int solid, const double *y);
void lg_scene_pose_site(lg_scene *scene, lg_site site, const double *y);

/* The functions below need the poses of their solids to be up to date. */

/* Brings a solid's features in `placed` up to date. */
void lg_scene_place(const lg_scene *scene, int solid);
void lg_scene_place_site(const lg_scene *scene, lg_site site);
lg_twist lg_scene_twist(const lg_scene *scene, int solid, const double *y, const double *point);

static inline double lg_scene_band(const lg_scene *scene, int a, int b)
{
    return scene->poses[a].band + scene->poses[b].band;
}

static inline double lg_scene_site_band(const lg_scene *scene, lg_site site)
{
    const lg_feature *features = scene->solids->features.at;
    return lg_scene_band(scene, features[site.feature].solid, features[site.mate].solid);
}

/* False if two solids are surely more than `reach` apart. */
static inline bool lg_scene_within(const lg_scene *scene, int a, int b, double reach)
{
    double apart = scene->bounds[a].radius + scene->bounds[b].radius + reach;
    return lg_distance_squared(scene->poses[a].centre, scene->poses[b].centre) <= apart * apart ||
           scene->solids->at[a].hollow || scene->solids->at[b].hollow;
}
