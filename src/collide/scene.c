#include "collide/scene.h"

#include <float.h>

static lg_solid_bounds bounds_of(const lg_solid *solid, double radius, const double (*points)[3])
{
    lg_solid_bounds bounds = {0};
    if (solid->kind == LG_SHAPE_PLANE) {
        return (lg_solid_bounds){.radius = INFINITY, .arm = INFINITY};
    }
    for (int k = 0; k < 3 * solid->points; k++) {
        bounds.centre[k % 3] += points[k / 3][k % 3] / solid->points;
    }
    double far = 0;
    for (int k = 0; k < solid->points; k++) {
        far = lg_larger(far, sqrt(lg_distance_squared(points[k], bounds.centre)));
        bounds.arm = lg_larger(bounds.arm, lg_length(3, points[k]));
    }
    bool has_rims = solid->kind == LG_SHAPE_CYLINDER;
    bounds.radius = has_rims ? hypot(far, radius) : far + radius;
    bounds.arm += has_rims ? radius : 0;
    return bounds;
}

void lg_scene_measure(lg_scene *scene, const double *measures)
{
    for (int k = 0; k < scene->solids->count; k++) {
        const lg_solid *solid = &scene->solids->at[k];
        const double *own = measures + solid->measure;
        scene->bounds[k] = bounds_of(solid, own[0], (const double(*)[3])(own + 1));
        scene->poses[k] = (lg_pose){.turn = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
        lg_copy(3, scene->poses[k].centre, scene->bounds[k].centre);
    }
}

static void set_turn(lg_pose *pose, const lg_solid *solid, int dimension, const double *y)
{
    double w = lg_solid_read(solid, LG_SLOT_ATTITUDE, y), u[3];
    if (dimension == 2) {
        pose->turn[0][0] = pose->turn[1][1] = cos(w);
        pose->turn[1][0] = sin(w);
        pose->turn[0][1] = -pose->turn[1][0];
        return;
    }
    for (int i = 0; i < 3; i++) {
        u[i] = lg_solid_read(solid, LG_SLOT_ATTITUDE + 1 + i, y);
    }
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        pose->turn[i][i] = 1 - 2 * (u[j] * u[j] + u[k] * u[k]);
        pose->turn[i][j] = 2 * (u[i] * u[j] - w * u[k]);
        pose->turn[j][i] = 2 * (u[i] * u[j] + w * u[k]);
    }
}

void lg_scene_pose(lg_scene *scene, int index, const double *y)
{
    const lg_solid *solid = &scene->solids->at[index];
    lg_pose *pose = &scene->poses[index];
    for (int i = 0; i < 3; i++) {
        pose->centre[i] = pose->origin[i] = lg_solid_read(solid, LG_SLOT_POSITION + i, y);
    }
    pose->placed = false;
    pose->band = lg_larger(scene->band / 2, 16 * DBL_EPSILON * lg_largest(3, pose->origin));
    if (scene->bounds[index].arm > 0) { /* a centred ball looks the same however it turns */
        if (solid->turns) {
            set_turn(pose, solid, scene->solids->dimension, y);
        }
        lg_point_to_world(pose, scene->bounds[index].centre, pose->centre);
    }
}

void lg_scene_place(const lg_scene *scene, int index)
{
    const lg_solid *solid = &scene->solids->at[index];
    lg_pose *pose = &scene->poses[index];
    for (int k = solid->first; !pose->placed && k < lg_solid_end(solid); k++) {
        const lg_geometry *local = &scene->geometry[k];
        lg_geometry *world = &scene->placed[k];
        lg_point_to_world(pose, local->point, world->point);
        world->radius = local->radius;
        world->half = local->half;
        for (int i = 0; k >= lg_solid_faces(solid) && i < 3; i++) {
            lg_vector_to_world(pose, local->axes[i], world->axes[i]);
        }
    }
    pose->placed = true;
}

lg_twist lg_scene_twist(const lg_scene *scene, int index, const double *y, const double *point)
{
    const lg_solid *solid = &scene->solids->at[index];
    lg_twist twist;
    double spin[3], arm[3];
    for (int i = 0; i < 3; i++) {
        spin[i] = lg_solid_read(solid, LG_SLOT_SPIN + i, y);
    }
    lg_vector_to_world(&scene->poses[index], spin, twist.spin);
    lg_difference(point, scene->poses[index].origin, arm);
    lg_cross(twist.spin, arm, twist.velocity);
    for (int i = 0; i < 3; i++) {
        twist.velocity[i] += lg_solid_read(solid, LG_SLOT_VELOCITY + i, y);
    }
    return twist;
}

double lg_scene_speed(const lg_scene *scene, int index, const double *y)
{
    const lg_solid *solid = &scene->solids->at[index];
    double velocity[3], spin[3];
    for (int i = 0; i < 3; i++) {
        velocity[i] = lg_solid_read(solid, LG_SLOT_VELOCITY + i, y);
        spin[i] = lg_solid_read(solid, LG_SLOT_SPIN + i, y);
    }
    double arm = isfinite(scene->bounds[index].arm) ? scene->bounds[index].arm : 0;
    return lg_length(3, velocity) + arm * lg_length(3, spin);
}

void lg_scene_pose_site(lg_scene *scene, lg_site site, const double *y)
{
    const lg_feature *features = scene->solids->features.at;
    lg_scene_pose(scene, features[site.feature].solid, y);
    lg_scene_pose(scene, features[site.mate].solid, y);
}

void lg_scene_place_site(const lg_scene *scene, lg_site site)
{
    const lg_feature *features = scene->solids->features.at;
    lg_scene_place(scene, features[site.feature].solid);
    lg_scene_place(scene, features[site.mate].solid);
}
