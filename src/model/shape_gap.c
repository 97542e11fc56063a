/* The gap between two shapes as an expression, for scripts to read. Runs find contacts by their own
 * numerical search. */
#include "model/body.h"
#include "model/shape.h"

static bool is_obstacle(const lg_shape *shape)
{
    return shape->hollow || shape->kind == LG_SHAPE_PLANE;
}

bool lg_shapes_can_touch(const lg_shape *a, const lg_shape *b)
{
    if (is_obstacle(a) || is_obstacle(b)) {
        return is_obstacle(a) != is_obstacle(b);
    }
    return a->kind != LG_SHAPE_CUBOID || b->kind != LG_SHAPE_CUBOID;
}

/* A running minimum or maximum that starts as LG_NONE. */
static lg_expr extreme(lg_graph *graph, lg_op op, lg_expr so_far, lg_expr e)
{
    return so_far == LG_NONE ? e : lg_binary(graph, op, so_far, e);
}

/* Inside, the distance to the nearest edge's line; outside, to the nearest edge. */
static lg_expr polygon_distance(lg_graph *graph, const lg_shape *shape, lg_vec p)
{
    lg_expr beyond = LG_NONE, nearest = LG_NONE;
    for (int i = 0; i < shape->point_count; i++) {
        lg_vec from = lg_vec_of(shape->points[i]), arm = lg_vec_sub(graph, p, from);
        lg_vec edge =
            lg_vec_sub(graph, lg_vec_of(shape->points[(i + 1) % shape->point_count]), from);
        lg_expr length = lg_vec_norm(graph, edge);
        lg_vec along = lg_vec_div(graph, edge, length);
        lg_expr reach = lg_binary(graph, LG_OP_MAX, lg_vec_dot(graph, arm, along), LG_ZERO);
        lg_vec foot = lg_vec_mul(graph, lg_binary(graph, LG_OP_MIN, reach, length), along);
        beyond = extreme(graph, LG_OP_MAX, beyond, lg_vec_cross(graph, arm, along).c[2]);
        nearest =
            extreme(graph, LG_OP_MIN, nearest, lg_vec_norm(graph, lg_vec_sub(graph, arm, foot)));
    }
    return lg_select(graph, beyond, nearest, beyond);
}

static lg_expr cuboid_distance(lg_graph *graph, const lg_shape *shape, lg_vec p)
{
    lg_vec below = lg_vec_sub(graph, lg_vec_of(shape->points[0]), p);
    lg_vec outside = lg_vec_sub(graph, p, lg_vec_of(shape->points[7]));
    lg_expr beyond = LG_NONE;
    for (int i = 0; i < 3; i++) {
        lg_expr excess = lg_binary(graph, LG_OP_MAX, below.c[i], outside.c[i]);
        beyond = extreme(graph, LG_OP_MAX, beyond, excess);
        outside.c[i] = lg_binary(graph, LG_OP_MAX, excess, LG_ZERO);
    }
    return lg_select(graph, beyond, lg_vec_norm(graph, outside), beyond);
}

/* From the solid shape to p, which is in the axes of its body; negative inside. */
static lg_expr signed_distance(lg_graph *graph, const lg_shape *shape, lg_vec p)
{
    lg_vec arm = lg_vec_sub(graph, p, lg_vec_of(shape->points[0]));
    switch (shape->kind) {
    case LG_SHAPE_BALL:
        return lg_sub(graph, lg_vec_norm(graph, arm), shape->radius);
    case LG_SHAPE_POLYGON:
        return polygon_distance(graph, shape, p);
    case LG_SHAPE_CUBOID:
        return cuboid_distance(graph, shape, p);
    default:
        return lg_vec_dot(graph, arm, lg_vec_of(shape->points[1]));
    }
}

/* From the vertices of a, or its surface if it is a ball, to b. */
static lg_expr gap_to(lg_model *model, const lg_shape *a, const lg_shape *b)
{
    lg_graph *graph = &model->graph;
    int body_a = model->bodies.at[a->body].part, body_b = model->bodies.at[b->body].part;
    lg_expr least = LG_NONE;
    for (int i = 0; i < a->point_count; i++) {
        lg_vec world = lg_body_point(model, body_a, lg_vec_of(a->points[i]));
        lg_vec arm = lg_vec_sub(graph, world, lg_body_centre(model, body_b));
        lg_vec local = lg_frame_in(graph, lg_body_frame(model, body_b), arm);
        lg_expr distance = lg_scale(graph, b->hollow ? -1 : 1, signed_distance(graph, b, local));
        least = extreme(graph, LG_OP_MIN, least, distance);
    }
    return lg_sub(graph, least, a->radius);
}

lg_expr lg_shapes_gap(lg_model *model, const lg_shape *a, const lg_shape *b)
{
    if (is_obstacle(a) || is_obstacle(b)) {
        return is_obstacle(a) ? gap_to(model, b, a) : gap_to(model, a, b);
    }
    if (a->kind == LG_SHAPE_BALL || b->kind == LG_SHAPE_BALL) {
        return a->kind == LG_SHAPE_BALL ? gap_to(model, a, b) : gap_to(model, b, a);
    }
    lg_expr forward = gap_to(model, a, b);
    return lg_binary(&model->graph, LG_OP_MIN, forward, gap_to(model, b, a));
}
