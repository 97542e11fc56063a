/* The geometry of a shape's features, as expressions of the parameters; see lg_geometry. */
#include "contact/set.h"

#include "base/number.h"
#include "model/shape.h"

#include <math.h>
#include <string.h>

enum {
    RADIUS = offsetof(lg_geometry, radius) / sizeof(double),
    AXES = offsetof(lg_geometry, axes) / sizeof(double),
    HALF = offsetof(lg_geometry, half) / sizeof(double)
};

typedef struct describer {
    lg_graph *graph;
    const lg_solid *solid;
    const lg_shape *shape;
    int dimension;
    lg_expr *geometry;
} describer;

static lg_vec vertex(const describer *d, int k)
{
    lg_vec v = lg_vec_of(d->shape->points[k]);
    v.c[2] = d->dimension == 3 ? v.c[2] : LG_ZERO;
    return v;
}

static lg_expr *slots_of(const describer *d, int feature)
{
    return d->geometry + (size_t)feature * LG_GEOMETRY_SLOTS;
}

static void put(lg_expr *slots, lg_vec v)
{
    for (int i = 0; i < 3; i++) {
        slots[i] = v.c[i];
    }
}

/* Puts a feature's point half way between two vertices. */
static void set_between(const describer *d, int feature, int a, int b)
{
    lg_vec sum = lg_vec_add(d->graph, vertex(d, a), vertex(d, b));
    put(slots_of(d, feature), lg_vec_mul(d->graph, lg_constant(d->graph, 0.5), sum));
}

/* Points an axis of a feature along v, and returns half the length of v. */
static lg_expr set_along(const describer *d, int feature, int axis, lg_vec v)
{
    lg_expr length = lg_vec_norm(d->graph, v);
    put(slots_of(d, feature) + AXES + 3 * (size_t)axis,
        lg_vec_div(d->graph, v, lg_select(d->graph, length, length, LG_ONE)));
    return lg_scale(d->graph, 0.5, length);
}

static lg_expr set_axis(const describer *d, int feature, int axis, int from, int to)
{
    return set_along(d, feature, axis, lg_vec_sub(d->graph, vertex(d, to), vertex(d, from)));
}

/* Gives a feature its normal. Its first tangent is the projection of the coordinate axis most
 * nearly parallel to it. */
static void set_normal(const describer *d, int feature, lg_vec normal)
{
    lg_graph *g = d->graph;
    set_along(d, feature, 0, normal);
    normal = lg_vec_of(slots_of(d, feature) + AXES);
    lg_vec axis = {{LG_ONE}};
    lg_expr least = lg_unary(g, LG_OP_ABS, normal.c[0]);
    for (int i = 1; i < 3; i++) {
        lg_expr size = lg_unary(g, LG_OP_ABS, normal.c[i]), is_less = lg_sub(g, least, size);
        for (int k = 0; k < 3; k++) {
            axis.c[k] = lg_select(g, is_less, k == i ? LG_ONE : LG_ZERO, axis.c[k]);
        }
        least = lg_binary(g, LG_OP_MIN, least, size);
    }
    set_along(d, feature, 1,
              lg_vec_sub(g, axis, lg_vec_mul(g, lg_vec_dot(g, axis, normal), normal)));
}

/* Face k runs from vertex k to vertex k + 1. */
static void describe_polygon(const describer *d)
{
    int n = d->solid->points;
    double side = d->solid->hollow ? -1 : 1;
    for (int k = 0; k < n; k++) {
        int face = d->solid->balls + k;
        lg_expr *slots = slots_of(d, face), *normal = slots + AXES, *tangent = normal + 3;
        set_between(d, face, k, (k + 1) % n);
        slots[HALF] = set_axis(d, face, 1, k, (k + 1) % n);
        normal[0] = lg_scale(d->graph, side, tangent[1]);
        normal[1] = lg_scale(d->graph, -side, tangent[0]);
    }
    for (int k = 0; k < d->solid->balls; k++) {
        put(slots_of(d, k), vertex(d, k));
        set_axis(d, k, 0, k, (k + 1) % n);
        set_axis(d, k, 1, k, (k + n - 1) % n);
    }
}

static void describe_polyhedron(const describer *d)
{
    const lg_solid *solid = d->solid;
    const lg_polyhedron *mesh = solid->polyhedron;
    lg_expr side = lg_constant(d->graph, solid->hollow ? -1 : 1);
    for (int k = 0; k < solid->balls; k++) {
        put(slots_of(d, k), vertex(d, k));
    }
    for (int f = 0; f < solid->faces; f++) {
        const int *corner = mesh->corners + mesh->start[f];
        lg_expr *slots = slots_of(d, solid->balls + f);
        put(slots, vertex(d, corner[0]));
        put(slots + AXES, lg_vec_mul(d->graph, side, lg_shape_normal(d->graph, d->shape, f)));
        set_axis(d, solid->balls + f, 1, corner[0], corner[1]);
    }
    for (int k = 0; k < solid->edges; k++) {
        const lg_polyhedron_edge *edge = &mesh->edges[k];
        int feature = solid->balls + solid->faces + k;
        lg_expr *slots = slots_of(d, feature);
        set_between(d, feature, edge->ends[0], edge->ends[1]);
        slots[HALF] = set_axis(d, feature, 1, edge->ends[0], edge->ends[1]);
        put(slots + AXES, lg_vec_of(slots_of(d, solid->balls + edge->faces[0]) + AXES));
        put(slots + AXES + 6, lg_vec_of(slots_of(d, solid->balls + edge->faces[1]) + AXES));
    }
}

/* The disc at one end of a cylinder, with its rim and the balls on that. */
static void describe_end(const describer *d, int end)
{
    lg_graph *g = d->graph;
    const lg_solid *solid = d->solid;
    lg_expr *disc = slots_of(d, solid->balls + end);
    int from = solid->hollow ? end : !end;
    put(disc, vertex(d, end));
    set_normal(d, solid->balls + end, lg_vec_sub(g, vertex(d, !from), vertex(d, from)));
    lg_vec first = lg_vec_of(disc + AXES + 3),
           second = lg_vec_cross(g, lg_vec_of(disc + AXES), first);
    put(disc + AXES + 6, second);
    disc[HALF] = d->shape->radius;
    if (solid->hollow) {
        return;
    }
    memcpy(slots_of(d, lg_solid_rims(solid) - solid->first + end), disc,
           LG_GEOMETRY_SLOTS * sizeof *disc);
    for (int k = 0; k < LG_RIM_BALLS; k++) {
        double angle = 2 * LG_PI * k / LG_RIM_BALLS;
        lg_vec arm = lg_vec_add(g, lg_vec_mul(g, lg_scale(g, cos(angle), disc[HALF]), first),
                                lg_vec_mul(g, lg_scale(g, sin(angle), disc[HALF]), second));
        put(slots_of(d, end * LG_RIM_BALLS + k), lg_vec_add(g, vertex(d, end), arm));
    }
}

/* A capsule or a cylinder. */
static void describe_barrel(const describer *d)
{
    int barrel = d->solid->balls + d->solid->faces;
    set_between(d, barrel, 0, 1);
    slots_of(d, barrel)[RADIUS] = d->shape->radius;
    slots_of(d, barrel)[HALF] = set_axis(d, barrel, 1, 0, 1);
    for (int end = 0; end < 2; end++) {
        if (d->solid->kind == LG_SHAPE_CYLINDER) {
            describe_end(d, end);
        } else {
            put(slots_of(d, end), vertex(d, end));
            slots_of(d, end)[RADIUS] = d->shape->radius;
        }
    }
}

void lg_features_count(lg_solid *solid)
{
    const lg_polyhedron *mesh = solid->polyhedron;
    bool is_solid = !lg_solid_is_wall(solid), is_cylinder = solid->kind == LG_SHAPE_CYLINDER;
    int balls = is_cylinder ? 2 * LG_RIM_BALLS : solid->points;
    solid->balls = is_solid || solid->kind == LG_SHAPE_BALL ? balls : 0;
    solid->faces = mesh                              ? mesh->face_count
                   : solid->kind == LG_SHAPE_POLYGON ? solid->points
                   : is_cylinder                     ? 2
                                                     : solid->kind == LG_SHAPE_PLANE;
    solid->edges =
        mesh && is_solid ? mesh->edge_count : is_cylinder || solid->kind == LG_SHAPE_CAPSULE;
    solid->rims = is_cylinder && is_solid ? 2 : 0;
}

void lg_features_describe(lg_graph *graph, const lg_solid *solid, const lg_shape *shape,
                          int dimension, lg_expr *geometry)
{
    describer d = {graph, solid, shape, dimension, geometry};
    switch (solid->kind) {
    case LG_SHAPE_BALL:
        put(geometry, vertex(&d, 0));
        geometry[RADIUS] = shape->radius;
        break;
    case LG_SHAPE_POLYGON:
        describe_polygon(&d);
        break;
    case LG_SHAPE_POLYHEDRON:
        describe_polyhedron(&d);
        break;
    case LG_SHAPE_CAPSULE:
    case LG_SHAPE_CYLINDER:
        describe_barrel(&d);
        break;
    case LG_SHAPE_PLANE:
        put(geometry, vertex(&d, 0));
        set_normal(&d, 0, vertex(&d, 1));
        break;
    }
}
