/* Constraints on velocities: a knife edge, and a wheel, disc or ball that rolls. */
#include "model/joints/joint.h"

enum { EDGE, DIRECTION, EDGE_SLOTS };

static int build_knife_edge(lg_build *build)
{
    lg_graph *graph = build->graph;
    int body = build->at[EDGE].part, dimension = build->model->dimension;
    lg_vec direction = build->given[DIRECTION] ? build->at[DIRECTION].v : (lg_vec){{LG_ONE}};
    lg_frame local = lg_frame_along(graph, dimension, direction);
    lg_vec velocity = lg_vec_ddt(graph, build->at[EDGE].v);
    for (int i = 1; i < dimension; i++) {
        lg_vec across = lg_body_vector(build->model, body, local.axis[i]);
        lg_build_row(build, lg_vec_dot(graph, across, velocity));
    }
    build->at[DIRECTION] = lg_slot_of(lg_body_vector(build->model, body, direction), dimension);
    return LG_OK;
}

static const lg_member edge_members[] = {
    {.name = "a", .read = lg_member_slot, .slot = EDGE},
    {.name = "axis", .read = lg_member_slot, .slot = DIRECTION},
    {0},
};

const lg_part_kind lg_knife_edge_kind = {
    .name = "knife_edge",
    .role = LG_ROLE_CONSTRAINT,
    .fields = {{.name = "point", .type = LG_FIELD_BODY_POINT, .flags = LG_OPERAND},
               {.name = "direction", .type = LG_FIELD_DIRECTION}},
    .slot_count = EDGE_SLOTS,
    .build = build_knife_edge,
    .members = edge_members,
};

enum { CENTRE, RADIUS, AXIS, CONTACT, ROLLING_SLOTS };

/* The unit vector from the point of contact to the centre of a disc whose normal is n: the part of
 * z that lies in the disc. Its own z component is sqrt(nx^2 + ny^2). */
static lg_vec disc_upward(lg_graph *graph, lg_vec n)
{
    lg_vec level = {{n.c[0], n.c[1], LG_ZERO}};
    lg_expr rise = lg_vec_norm(graph, level);
    lg_vec up = lg_vec_mul(graph, lg_neg(graph, lg_div(graph, n.c[2], rise)), level);
    up.c[2] = rise;
    return up;
}

/* The body's material at the contact has no level velocity, and the contact's height is zero. The
 * rows go x, y, z, so the multipliers are the components of the floor's force. */
static int build_rolling(lg_build *build)
{
    lg_model *model = build->model;
    lg_graph *graph = build->graph;
    lg_slot *at = build->at;
    int body = at[CENTRE].part, vertical = model->dimension - 1;
    if (!lg_body_turns(lg_body_of(model, body))) {
        return lg_refuse_type(model, build->given[CENTRE], "body", "a rigid body");
    }
    lg_vec up = {{LG_ZERO}};
    up.c[vertical] = LG_ONE;
    if (build->given[AXIS]) {
        at[AXIS].v = lg_body_vector(model, body, at[AXIS].v);
        up = disc_upward(graph, at[AXIS].v);
    }
    lg_vec arm = lg_vec_mul(graph, at[RADIUS].e, up);
    lg_vec turning = lg_vec_cross(graph, lg_body_angular_velocity(model, body), arm);
    lg_vec rows = lg_vec_sub(graph, lg_vec_ddt(graph, at[CENTRE].v), turning);
    at[CONTACT] = at[CENTRE];
    at[CONTACT].v = lg_vec_sub(graph, at[CENTRE].v, arm);
    rows.c[vertical] = at[CONTACT].v.c[vertical];
    lg_build_rows(build, rows);
    lg_build_length(build, at[RADIUS].e);
    return LG_OK;
}

/* Only a disc has an axis. */
static int read_axis(const lg_query *query)
{
    if (query->at[AXIS].count == 0) {
        *query->result = (lg_value){.type = LG_VALUE_NONE};
        return LG_OK;
    }
    return lg_member_slot(query);
}

static const lg_member rolling_members[] = {
    {.name = "a", .read = lg_member_slot, .slot = CENTRE},
    {.name = "b", .read = lg_member_slot, .slot = CONTACT},
    {.name = "axis", .read = read_axis, .slot = AXIS},
    {.name = "radius", .read = lg_member_slot, .slot = RADIUS},
    {0},
};

const lg_part_kind lg_rolling_kind = {
    .name = "rolling",
    .role = LG_ROLE_CONSTRAINT,
    .fields = {{.name = "body", .type = LG_FIELD_BODY_POINT, .flags = LG_OPERAND},
               {.name = "radius", .flags = LG_REQUIRED, .range = LG_RANGE_POSITIVE},
               {.name = "axis", .type = LG_FIELD_DIRECTION, .flags = LG_SPATIAL_ONLY}},
    .slot_count = ROLLING_SLOTS,
    .build = build_rolling,
    .members = rolling_members,
};
