/* Terms of the Lagrangian, dissipation, applied forces and springs. */
#include "model/body.h"
#include "model/joints/joint.h"

static int build_lagrangian(lg_build *build)
{
    lg_build_term(build, LG_TERM_LAGRANGIAN, build->at[0].e);
    return LG_OK;
}

static int build_potential(lg_build *build)
{
    lg_build_term(build, LG_TERM_LAGRANGIAN, lg_neg(build->graph, build->at[0].e));
    return LG_OK;
}

static int build_dissipation(lg_build *build)
{
    lg_expr e = build->at[0].e;
    if (e != LG_ZERO && !lg_depends(build->graph, e, LG_VELOCITY)) {
        return LG_REFUSE(build->model, "a dissipation function must hold a velocity");
    }
    lg_build_term(build, LG_TERM_DISSIPATION, e);
    return LG_OK;
}

static const lg_member term_members[] = {{.name = "value", .read = lg_member_slot}, {0}};

#define TERM_KIND(word, function)                                                                  \
    {                                                                                              \
        .name = (word), .style = LG_CALL_ARGUMENTS,                                                \
        .fields = {{.name = (word), .flags = LG_OPERAND, .holds = LG_HOLDS_MOTION}},               \
        .slot_count = 1, .build = (function), .members = term_members,                             \
    }

const lg_part_kind lg_lagrangian_kind = TERM_KIND("lagrangian", build_lagrangian);
const lg_part_kind lg_potential_kind = TERM_KIND("potential", build_potential);
const lg_part_kind lg_dissipation_kind = TERM_KIND("dissipation", build_dissipation);

enum { WHERE, LOAD };

static int read_load(lg_build *build, const char *name, bool is_scalar)
{
    lg_field field = {.name = name,
                      .type = is_scalar ? LG_FIELD_SCALAR : LG_FIELD_VECTOR,
                      .holds = LG_HOLDS_ANYTHING};
    return lg_build_read(build, &field, build->given[LOAD], &build->at[LOAD]);
}

static int build_force(lg_build *build)
{
    bool is_scalar = build->given[WHERE]->type == LG_VALUE_SCALAR;
    lg_field field = {.name = "where",
                      .type = is_scalar ? LG_FIELD_SCALAR : LG_FIELD_POINT,
                      .holds = LG_HOLDS_POSE};
    lg_slot *where = &build->at[WHERE];
    LG_TRY(lg_build_read(build, &field, build->given[WHERE], where));
    int type = build->given[WHERE]->type;
    if (type != LG_VALUE_PART && type != LG_VALUE_POINT &&
        !lg_vec_depends(build->graph, where->v, LG_POSITION)) {
        return LG_REFUSE(build->model, "'where' holds no coordinate, so the force moves nothing");
    }
    LG_TRY(read_load(build, "force", is_scalar));
    lg_build_forces(build, build->at[LOAD].v, lg_vec_ddt(build->graph, where->v));
    return LG_OK;
}

/* On a joint, the torque acts on its second body and the opposite one on its first. */
static int build_torque(lg_build *build)
{
    lg_model *model = build->model;
    int part = build->at[WHERE].part;
    if (lg_part_member_type(model, part, "angle") == LG_MEMBER_FIELD) {
        lg_vec angle = {{LG_ZERO}};
        LG_TRY(lg_joint_coordinate(model, part, "body", angle.c));
        LG_TRY(read_load(build, "torque", true));
        lg_build_forces(build, build->at[LOAD].v, lg_vec_ddt(build->graph, angle));
        return LG_OK;
    }
    if (!lg_part_describe(model, part).is_body || lg_is_particle(model, part)) {
        return lg_refuse_type(model, build->given[WHERE], "body", "a rigid body or a hinge");
    }
    LG_TRY(read_load(build, "torque", false));
    lg_vec local = lg_frame_in(build->graph, lg_body_frame(model, part), build->at[LOAD].v);
    lg_build_forces(build, local, lg_vec_of(lg_body_of(model, part)->spin));
    return LG_OK;
}

static const lg_member load_members[] = {
    {.name = "where", .read = lg_member_slot, .slot = WHERE},
    {.name = "value", .read = lg_member_slot, .slot = LOAD},
    {0},
};

const lg_part_kind lg_force_kind = {
    .name = "force",
    .style = LG_CALL_ARGUMENTS,
    .fields = {{.name = "where", .type = LG_FIELD_OTHER, .flags = LG_OPERAND},
               {.name = "force", .type = LG_FIELD_OTHER, .flags = LG_OPERAND}},
    .slot_count = 2,
    .build = build_force,
    .members = load_members,
};

const lg_part_kind lg_torque_kind = {
    .name = "torque",
    .style = LG_CALL_ARGUMENTS,
    .fields = {{.name = "body", .type = LG_FIELD_PART, .flags = LG_OPERAND},
               {.name = "torque", .type = LG_FIELD_OTHER, .flags = LG_OPERAND}},
    .slot_count = 2,
    .build = build_torque,
    .members = load_members,
};

enum { STIFFNESS = 2, LENGTH, DAMPING, SPRING_SLOTS };

/* The ends of a spring whose length may be zero can meet, where the distance has no derivative. A
 * square far below any rounding rounds off that corner, and adds no switch to the equations. */
static lg_expr spring_distance(lg_graph *graph, const lg_slot *at)
{
    lg_vec span = lg_joint_span(graph, at);
    lg_expr square = lg_vec_dot(graph, span, span);
    if (at[LENGTH].e == LG_ZERO || !lg_is_constant(graph, at[LENGTH].e)) {
        square = lg_add(graph, square, lg_constant(graph, 1e-200));
    }
    return lg_unary(graph, LG_OP_SQRT, square);
}

static lg_expr spring_rate(lg_graph *graph, const lg_slot *at)
{
    lg_vec span = lg_joint_span(graph, at);
    lg_expr stretching = lg_vec_dot(graph, span, lg_vec_ddt(graph, span));
    return lg_div(graph, stretching, spring_distance(graph, at));
}

/* V = k (r - l)^2 / 2 and D = c (dr/dt)^2 / 2. */
static int build_spring(lg_build *build)
{
    lg_graph *graph = build->graph;
    lg_slot *at = build->at;
    if (!build->given[LENGTH]) {
        at[LENGTH].e = lg_joint_initial_distance(graph, at);
    }
    lg_build_length(build, at[LENGTH].e);
    lg_vec stretch = lg_joint_span(graph, at);
    if (at[LENGTH].e != LG_ZERO) {
        stretch = (lg_vec){{lg_sub(graph, spring_distance(graph, at), at[LENGTH].e)}};
    }
    lg_expr square = lg_vec_dot(graph, stretch, stretch);
    lg_build_term(build, LG_TERM_LAGRANGIAN,
                  lg_mul(graph, lg_scale(graph, -0.5, at[STIFFNESS].e), square));
    if (at[DAMPING].e != LG_ZERO) {
        lg_expr rate = spring_rate(graph, at), half = lg_scale(graph, 0.5, at[DAMPING].e);
        lg_leaps_note(&build->model->leaps, graph, spring_distance(graph, at), build->part);
        lg_build_term(build, LG_TERM_DISSIPATION, lg_mul(graph, half, lg_mul(graph, rate, rate)));
        if (lg_vec_depends(graph, lg_joint_span(graph, at), LG_PARAMETER)) {
            lg_damper damper = {build->part, spring_distance(graph, at), rate, at[DAMPING].e};
            LG_BUILD_PUSH(build, dampers, damper);
        }
    }
    return LG_OK;
}

static int read_spring_tension(const lg_query *query)
{
    lg_graph *graph = query->graph;
    const lg_slot *at = query->at;
    lg_expr stretch = lg_sub(graph, spring_distance(graph, at), at[LENGTH].e);
    lg_expr tension = lg_mul(graph, at[STIFFNESS].e, stretch);
    if (at[DAMPING].e != LG_ZERO) {
        tension = lg_add(graph, tension, lg_mul(graph, at[DAMPING].e, spring_rate(graph, at)));
    }
    return lg_give_scalar(query, lg_mul(graph, lg_model_flag(query->model, query->part), tension));
}

static const lg_member spring_members[] = {
    LG_END_MEMBERS,
    {.name = "tension", .read = read_spring_tension},
    {.name = "length", .read = lg_member_slot, .slot = LENGTH},
    {0},
};

const lg_part_kind lg_spring_kind = {
    .name = "spring",
    .fields = {LG_END_FIELDS(LG_FIELD_POINT),
               {.name = "stiffness", .flags = LG_REQUIRED, .range = LG_RANGE_NOT_NEGATIVE},
               {.name = "length", .range = LG_RANGE_NOT_NEGATIVE},
               {.name = "damping", .range = LG_RANGE_NOT_NEGATIVE}},
    .slot_count = SPRING_SLOTS,
    .build = build_spring,
    .members = spring_members,
};
