/* The numbers of each feature, from the measures of its shape. */
#include "contact/geometry.h"

#include "contact/vector.h"

#include <string.h>

typedef const double (*points)[3];

static void set_between(lg_figure *figure, const double *a, const double *b)
{
    for (int i = 0; i < 3; i++) {
        figure->point[i] = (a[i] + b[i]) / 2;
    }
}

static double set_direction(double *axis, const double *from, const double *to)
{
    lg_difference(to, from, axis);
    return lg_normalize(3, axis);
}

static void measure_plane(lg_figure *face, points p)
{
    double *normal = face->axes[0], *tangent = face->axes[1];
    memcpy(face->point, p[0], sizeof face->point);
    memcpy(normal, p[1], sizeof face->point);
    lg_normalize(3, normal);
    int least = 0;
    for (int i = 1; i < 3; i++) {
        least = fabs(normal[i]) < fabs(normal[least]) ? i : least;
    }
    for (int i = 0; i < 3; i++) {
        tangent[i] = (i == least) - normal[least] * normal[i];
    }
    lg_normalize(3, tangent);
}

/* Face k runs from vertex k to vertex k + 1. */
static void measure_polygon(const lg_solid *solid, lg_figure *figures, points p)
{
    int n = solid->points;
    double side = solid->hollow ? -1 : 1;
    for (int k = 0; k < n; k++) {
        lg_figure *face = &figures[solid->balls + k];
        set_between(face, p[k], p[(k + 1) % n]);
        face->half[0] = set_direction(face->axes[1], p[k], p[(k + 1) % n]) / 2;
        face->axes[0][0] = side * face->axes[1][1];
        face->axes[0][1] = -side * face->axes[1][0];
    }
    for (int k = 0; k < solid->balls; k++) {
        memcpy(figures[k].point, p[k], sizeof figures[k].point);
        set_direction(figures[k].axes[0], p[k], p[(k + 1) % n]);
        set_direction(figures[k].axes[1], p[k], p[(k + n - 1) % n]);
    }
}

/* Vertices that differ in one bit of their index share an edge. */
static void measure_cuboid(const lg_solid *solid, lg_figure *figures, points p)
{
    for (int k = 0; k < solid->balls; k++) {
        memcpy(figures[k].point, p[k], sizeof figures[k].point);
        for (int i = 0; i < 3; i++) {
            set_direction(figures[k].axes[i], p[k], p[k ^ (1 << i)]);
        }
    }
    for (int i = 0; i < 3; i++) {
        int along = 1 << i, second = 1 << (i + 1) % 3, third = 1 << (i + 2) % 3;
        for (int k = 0; k < 2; k++) {
            lg_figure *face = &figures[solid->balls + 2 * i + k];
            int corner = k * along, low = solid->hollow ? corner : corner ^ along;
            set_between(face, p[corner], p[corner | second | third]);
            set_direction(face->axes[0], p[low], p[low ^ along]);
            face->half[0] = set_direction(face->axes[1], p[0], p[second]) / 2;
            face->half[1] = set_direction(face->axes[2], p[0], p[third]) / 2;
        }
        for (int k = 0; k < solid->edges / 3; k++) {
            lg_figure *edge = &figures[solid->balls + solid->faces + 4 * i + k];
            int corner = (k & 1) * second | (k >> 1) * third;
            set_between(edge, p[corner], p[corner | along]);
            edge->half[0] = set_direction(edge->axes[1], p[0], p[along]) / 2;
            set_direction(edge->axes[0], p[corner ^ second], p[corner]);
            set_direction(edge->axes[2], p[corner ^ third], p[corner]);
        }
    }
}

static lg_bounds bounds_of(const lg_solid *solid, double radius, points p)
{
    lg_bounds bounds = {.radius = radius};
    if (solid->kind == LG_SHAPE_PLANE) {
        return (lg_bounds){.radius = INFINITY, .arm = INFINITY};
    }
    for (int k = 0; k < 3 * solid->points; k++) {
        bounds.centre[k % 3] += p[k / 3][k % 3] / solid->points;
    }
    for (int k = 0; k < solid->points; k++) {
        bounds.radius = lg_larger(bounds.radius, sqrt(lg_distance_squared(p[k], bounds.centre)));
        bounds.arm = lg_larger(bounds.arm, lg_length(3, p[k]));
    }
    return bounds;
}

void lg_scene_measure(lg_scene *scene, const double *measures)
{
    const lg_contact_set *set = scene->set;
    scene->figures[0].one = 1;
    for (int k = 0; k < set->solid_count; k++) {
        const lg_solid *solid = &set->solids[k];
        lg_figure *figures = scene->figures + solid->first;
        double radius = measures[solid->measure];
        points p = (points)(measures + solid->measure + 1);
        switch (solid->kind) {
        case LG_SHAPE_BALL:
            memcpy(figures->point, p[0], sizeof figures->point);
            figures->radius = radius;
            break;
        case LG_SHAPE_POLYGON:
            measure_polygon(solid, figures, p);
            break;
        case LG_SHAPE_CUBOID:
            measure_cuboid(solid, figures, p);
            break;
        case LG_SHAPE_PLANE:
            measure_plane(figures, p);
            break;
        }
        scene->bounds[k] = bounds_of(solid, radius, p);
        scene->poses[k] = (lg_pose){.turn = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
        memcpy(scene->poses[k].centre, scene->bounds[k].centre, sizeof scene->poses[k].centre);
    }
}
