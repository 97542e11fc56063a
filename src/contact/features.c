/* The geometry of a shape's features, as expressions of the parameters; see lg_geometry. */
#include "contact/set.h"

#include "model/vector.h"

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

/* The plane's tangent is the projection of the coordinate axis most nearly parallel to it. */
static void describe_plane(const describer *d)
{
    lg_graph *g = d->graph;
    put(d->geometry, vertex(d, 0));
    set_along(d, 0, 0, vertex(d, 1));
    lg_vec normal = lg_vec_of(d->geometry + AXES), axis = {{LG_ONE}};
    lg_expr least = lg_unary(g, LG_OP_ABS, normal.c[0]);
    for (int i = 1; i < 3; i++) {
        lg_expr size = lg_unary(g, LG_OP_ABS, normal.c[i]), is_less = lg_sub(g, least, size);
        for (int k = 0; k < 3; k++) {
            axis.c[k] = lg_select(g, is_less, k == i ? LG_ONE : LG_ZERO, axis.c[k]);
        }
        least = lg_binary(g, LG_OP_MIN, least, size);
    }
    set_along(d, 0, 1, lg_vec_sub(g, axis, lg_vec_mul(g, lg_vec_dot(g, axis, normal), normal)));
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

/* Vertices that differ in one bit of their index share an edge. */
static void describe_cuboid(const describer *d)
{
    const lg_solid *solid = d->solid;
    for (int k = 0; k < solid->balls; k++) {
        put(slots_of(d, k), vertex(d, k));
        for (int i = 0; i < 3; i++) {
            set_axis(d, k, i, k, k ^ (1 << i));
        }
    }
    for (int i = 0; i < 3; i++) {
        int along = 1 << i, second = 1 << (i + 1) % 3, third = 1 << (i + 2) % 3;
        for (int k = 0; k < 2; k++) {
            int face = solid->balls + 2 * i + k;
            int corner = k * along, low = solid->hollow ? corner : corner ^ along;
            set_between(d, face, corner, corner | second | third);
            set_axis(d, face, 0, low, low ^ along);
            slots_of(d, face)[HALF] = set_axis(d, face, 1, 0, second);
            slots_of(d, face)[HALF + 1] = set_axis(d, face, 2, 0, third);
        }
        for (int k = 0; k < solid->edges / 3; k++) {
            int edge = solid->balls + solid->faces + 4 * i + k;
            int corner = (k & 1) * second | (k >> 1) * third;
            set_between(d, edge, corner, corner | along);
            slots_of(d, edge)[HALF] = set_axis(d, edge, 1, 0, along);
            set_axis(d, edge, 0, corner ^ second, corner);
            set_axis(d, edge, 2, corner ^ third, corner);
        }
    }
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
    case LG_SHAPE_CUBOID:
        describe_cuboid(&d);
        break;
    case LG_SHAPE_PLANE:
        describe_plane(&d);
        break;
    }
}
