/* Particles and rigid bodies. Each adds T = (m v.v + omega.I omega) / 2 and m g.x to L. */
#include "model/body.h"

#include "expr/derive.h"
#include "model/kind.h"

#include <math.h>

enum { MASS, POSITION, VELOCITY, INERTIA, ANGULAR_VELOCITY, ANGLE, ORIENTATION };
/* What a rigid body keeps: the columns of its inertia tensor and of its rotation matrix. */
enum { TENSOR = 0, FRAME = 3, BODY_SLOTS = 6 };

static lg_frame kept_matrix(const lg_model *model, int part, int first)
{
    const lg_slot *slots = model->parts.at[part].slots + first;
    return (lg_frame){{slots[0].v, slots[1].v, slots[2].v}};
}

lg_frame lg_body_frame(lg_model *model, int part)
{
    return lg_body_turns(lg_body_of(model, part)) ? kept_matrix(model, part, FRAME) : lg_identity;
}

lg_frame lg_body_inertia(const lg_model *model, int part)
{
    return lg_body_turns(lg_body_of(model, part)) ? kept_matrix(model, part, TENSOR)
                                                  : (lg_frame){0};
}

lg_vec lg_body_vector(lg_model *model, int part, lg_vec local)
{
    return lg_frame_out(&model->graph, lg_body_frame(model, part), local);
}

lg_vec lg_body_point(lg_model *model, int part, lg_vec local)
{
    return lg_vec_add(&model->graph, lg_body_centre(model, part),
                      lg_body_vector(model, part, local));
}

lg_vec lg_body_angular_velocity(lg_model *model, int part)
{
    return lg_body_vector(model, part, lg_vec_of(lg_body_of(model, part)->spin));
}

lg_vec lg_body_angular_momentum(lg_model *model, int part)
{
    const lg_body *body = lg_body_of(model, part);
    lg_vec spin = lg_vec_of(body->spin);
    if (!lg_body_turns(body)) {
        return spin;
    }
    lg_vec local = lg_frame_out(&model->graph, kept_matrix(model, part, TENSOR), spin);
    return lg_body_vector(model, part, local);
}

static lg_body add_translation(lg_build *build)
{
    static const char *const names[] = {"x", "y", "z"};
    lg_body body = {.part = build->part, .mass = build->at[MASS].e, .quaternion = {LG_ONE}};
    for (int i = 0; i < build->model->dimension && i < 3; i++) {
        lg_expr rate = build->given[VELOCITY] ? build->at[VELOCITY].v.c[i] : LG_NONE;
        body.position[i] = lg_build_coordinate(build, names[i], build->at[POSITION].v.c[i], rate);
        body.velocity[i] = lg_ddt(build->graph, body.position[i]);
    }
    return body;
}

/* `turning` is omega.I omega. */
static void add_body(lg_build *build, const lg_body *body, lg_expr turning)
{
    lg_graph *graph = build->graph;
    lg_vec velocity = lg_vec_of(body->velocity);
    lg_expr half_mass = lg_scale(graph, 0.5, body->mass);
    lg_expr moving = lg_mul(graph, half_mass, lg_vec_dot(graph, velocity, velocity));
    lg_build_term(build, LG_TERM_LAGRANGIAN, moving);
    lg_build_term(build, LG_TERM_LAGRANGIAN, lg_scale(graph, 0.5, turning));
    lg_vec weight = lg_vec_mul(graph, body->mass, lg_vec_of(build->model->gravity));
    lg_build_term(build, LG_TERM_LAGRANGIAN, lg_vec_dot(graph, weight, lg_vec_of(body->position)));
    lg_build_part(build)->index = build->model->bodies.count;
    LG_BUILD_PUSH(build, bodies, *body);
}

static int build_particle(lg_build *build)
{
    lg_body body = add_translation(build);
    add_body(build, &body, LG_ZERO);
    return LG_OK;
}

static lg_frame add_angle(lg_build *build, lg_body *body, lg_expr rate)
{
    lg_graph *graph = build->graph;
    body->angle = lg_build_coordinate(build, "angle", build->at[ANGLE].e, rate);
    body->spin[2] = lg_ddt(graph, body->angle);
    lg_expr cosine = lg_unary(graph, LG_OP_COS, body->angle);
    return lg_frame_along(graph, 2, (lg_vec){{cosine, lg_unary(graph, LG_OP_SIN, body->angle)}});
}

int lg_build_orientation(lg_build *build, const lg_value *value, lg_expr q[4])
{
    lg_graph *graph = build->graph;
    lg_expr square = LG_ZERO;
    LG_TRY(lg_read_scalars(build->model, value, "orientation", 4, q));
    for (int i = 0; i < 4; i++) {
        LG_TRY(lg_build_check_constant(build, q[i], "orientation", LG_RANGE_FINITE));
        square = lg_add(graph, square, lg_mul(graph, q[i], q[i]));
    }
    if (square == LG_ZERO) {
        return LG_REFUSE(build->model, "'orientation' may not be zero");
    }
    for (int i = 0; i < 4; i++) {
        q[i] = lg_div(graph, q[i], lg_unary(graph, LG_OP_SQRT, square));
    }
    return lg_build_check(build, square, "orientation", LG_RANGE_POSITIVE);
}

/* dq/dt = q omega / 2, and dR/dt = R skew(omega), which is shorter than the chain rule's form. */
static void set_rotation_rates(lg_graph *graph, const lg_body *body, lg_frame frame)
{
    const lg_expr *q = body->quaternion;
    lg_vec spin = lg_vec_of(body->spin), u = lg_vec_of(q + 1);
    lg_vec turn = lg_vec_cross(graph, u, spin);
    turn = lg_vec_add(graph, lg_vec_mul(graph, q[0], spin), turn);
    lg_graph_set_rate(graph, q[0], lg_scale(graph, -0.5, lg_vec_dot(graph, u, spin)));
    for (int i = 0; i < 3; i++) {
        lg_graph_set_rate(graph, u.c[i], lg_scale(graph, 0.5, turn.c[i]));
        lg_vec rate = lg_frame_out(graph, frame, lg_vec_cross(graph, spin, lg_identity.axis[i]));
        for (int j = 0; j < 3; j++) {
            /* A product with a number absorbs the 2 of an entry, so the rate goes on its half. */
            double share = i == j ? 1 : 0.5;
            lg_expr entry = lg_scale(graph, share, frame.axis[i].c[j]);
            lg_graph_set_rate(graph, entry, lg_scale(graph, share, rate.c[j]));
        }
    }
}

/* `world` is the initial angular velocity, or null. */
static int add_quaternion(lg_build *build, lg_body *body, const lg_vec *world, lg_frame *frame)
{
    static const char *const q_names[] = {"qw", "qx", "qy", "qz"};
    static const char *const spin_names[] = {"spin.x", "spin.y", "spin.z"};
    lg_graph *graph = build->graph;
    lg_expr start[4] = {LG_ONE};
    const lg_value *orientation = build->given[ORIENTATION];
    LG_TRY(orientation ? lg_build_orientation(build, orientation, start) : LG_OK);
    lg_vec spin = {{LG_NONE, LG_NONE, LG_NONE}};
    if (world) {
        spin = lg_frame_in(graph, lg_frame_of_quaternion(graph, start), *world);
    }
    lg_rotation rotation;
    for (int i = 0; i < 4; i++) {
        body->quaternion[i] = lg_build_variable(build, LG_POSITION, q_names[i], start[i]);
        rotation.quaternion[i] = body->quaternion[i];
    }
    for (int i = 0; i < 3; i++) {
        body->spin[i] = lg_build_variable(build, LG_VELOCITY, spin_names[i], spin.c[i]);
        rotation.velocity[i] = body->spin[i];
        lg_graph_rate_variable(graph, LG_ACCELERATION, body->spin[i]);
    }
    LG_BUILD_PUSH(build, rotations, rotation);
    *frame = lg_frame_of_quaternion(graph, body->quaternion);
    set_rotation_rates(graph, body, *frame);
    return LG_OK;
}

static int build_body(lg_build *build)
{
    lg_graph *graph = build->graph;
    bool planar = build->model->dimension == 2;
    const lg_value *given = build->given[ANGULAR_VELOCITY];
    lg_field field = {.name = "angular_velocity",
                      .type = planar ? LG_FIELD_SCALAR : LG_FIELD_VECTOR};
    lg_slot rate = {.e = LG_NONE};
    lg_frame tensor = {0}, frame = lg_identity;
    LG_TRY(lg_build_inertia(build, build->given[INERTIA], build->at[MASS].e, &tensor));
    LG_TRY(given ? lg_build_read(build, &field, given, &rate) : LG_OK);
    lg_body body = add_translation(build);
    if (planar) {
        frame = add_angle(build, &body, rate.e);
    } else {
        LG_TRY(add_quaternion(build, &body, given ? &rate.v : NULL, &frame));
    }
    body.is_slender = lg_inertia_is_slender(graph, &tensor);
    lg_expr turning = LG_ZERO;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j <= i; j++) {
            lg_expr moment = lg_scale(graph, i == j ? 1 : 2, tensor.axis[i].c[j]);
            lg_expr square = lg_mul(graph, body.spin[i], body.spin[j]);
            turning = lg_add(graph, turning, lg_mul(graph, moment, square));
        }
        build->at[TENSOR + i] = lg_slot_of(tensor.axis[i], 3);
        build->at[FRAME + i] = lg_slot_of(frame.axis[i], 3);
    }
    add_body(build, &body, turning);
    return LG_OK;
}

enum { X, Y, Z, CENTRE, CENTRE_VELOCITY, BODY_MASS, TURN, SPIN, WORLD_SPIN, QUATERNION };

static int read_motion(const lg_query *query)
{
    const lg_body *body = lg_body_of(query->model, query->part);
    switch (query->slot) {
    case CENTRE:
        return lg_give_point(query, lg_vec_of(body->position), query->part);
    case CENTRE_VELOCITY:
        return lg_give_vector(query, lg_vec_of(body->velocity));
    case BODY_MASS:
        return lg_give_scalar(query, body->mass);
    case TURN:
        return lg_give_scalar(query, body->angle);
    case SPIN:
        return lg_give_vector(query, lg_vec_of(body->spin));
    case WORLD_SPIN:
        return query->model->dimension == 2
                   ? lg_give_scalar(query, body->spin[2])
                   : lg_give_vector(query, lg_body_angular_velocity(query->model, query->part));
    case QUATERNION:
        return lg_list_of_scalars(query->model, 4, body->quaternion, query->result);
    default:
        return lg_give_scalar(query, body->position[query->slot]);
    }
}

static int call_point(const lg_query *query)
{
    lg_vec local;
    LG_TRY(lg_read_vector(query->model, query->arguments, "point", &local));
    for (int i = 0; i < 3; i++) {
        if (lg_is_constant(query->graph, local.c[i]) &&
            !isfinite(lg_value_of(query->graph, local.c[i]))) {
            return LG_REFUSE(query->model, "'point' must be finite");
        }
    }
    return lg_give_point(query, lg_body_point(query->model, query->part, local), query->part);
}

static int call_vector(const lg_query *query)
{
    lg_vec local;
    LG_TRY(lg_read_vector(query->model, query->arguments, "vector", &local));
    return lg_give_vector(query, lg_body_vector(query->model, query->part, local));
}

static int call_to_local(const lg_query *query)
{
    lg_model *model = query->model;
    lg_vec world;
    LG_TRY(lg_read_vector(model, query->arguments, "to_local", &world));
    lg_vec arm = lg_vec_sub(query->graph, world, lg_body_centre(model, query->part));
    return lg_give_vector(query, lg_frame_in(query->graph, lg_body_frame(model, query->part), arm));
}

static int read_inertia(const lg_query *query)
{
    lg_frame tensor = lg_body_inertia(query->model, query->part);
    if (query->model->dimension == 2) {
        return lg_give_scalar(query, tensor.axis[2].c[2]);
    }
    lg_list_begin(query->model);
    for (int i = 0; i < 3; i++) {
        lg_list_push(query->model, lg_vector_value(tensor.axis[i], 3));
    }
    return lg_list_end(query->model, query->result);
}

enum { TURNING_MEMBERS = 5 }; /* the first ones, which a particle lacks */

static const lg_member members[] = {
    {.name = "inertia", .read = read_inertia},
    {.name = "angle", .read = read_motion, .slot = TURN, .flags = LG_PLANAR_ONLY},
    {.name = "orientation", .read = read_motion, .slot = QUATERNION, .flags = LG_SPATIAL_ONLY},
    {.name = "spin", .read = read_motion, .slot = SPIN, .flags = LG_SPATIAL_ONLY},
    {.name = "angular_velocity", .read = read_motion, .slot = WORLD_SPIN},
    {.name = "x", .read = read_motion, .slot = X},
    {.name = "y", .read = read_motion, .slot = Y},
    {.name = "z", .read = read_motion, .slot = Z, .flags = LG_SPATIAL_ONLY},
    {.name = "position", .read = read_motion, .slot = CENTRE},
    {.name = "velocity", .read = read_motion, .slot = CENTRE_VELOCITY},
    {.name = "mass", .read = read_motion, .slot = BODY_MASS},
    {.name = "point", .read = call_point, .least = 1, .most = 1},
    {.name = "vector", .read = call_vector, .least = 1, .most = 1, .flags = LG_UNLABELLED},
    {.name = "to_local", .read = call_to_local, .least = 1, .most = 1},
    {0},
};

#define TRANSLATION_FIELDS                                                                         \
    {.name = "mass", .flags = LG_REQUIRED, .range = LG_RANGE_NOT_NEGATIVE},                        \
        {.name = "position", .type = LG_FIELD_VECTOR},                                             \
    {                                                                                              \
        .name = "velocity", .type = LG_FIELD_VECTOR                                                \
    }

const lg_part_kind lg_ground_kind = {.name = "ground", .role = LG_ROLE_BODY, .members = members};

const lg_part_kind lg_particle_kind = {
    .name = "particle",
    .role = LG_ROLE_BODY,
    .fields = {TRANSLATION_FIELDS},
    .build = build_particle,
    .members = members + TURNING_MEMBERS,
};

const lg_part_kind lg_body_kind = {
    .name = "body",
    .role = LG_ROLE_BODY,
    .fields = {TRANSLATION_FIELDS,
               {.name = "inertia", .type = LG_FIELD_OTHER, .flags = LG_REQUIRED},
               {.name = "angular_velocity", .type = LG_FIELD_OTHER},
               {.name = "angle", .flags = LG_PLANAR_ONLY},
               {.name = "orientation", .type = LG_FIELD_OTHER, .flags = LG_SPATIAL_ONLY}},
    .slot_count = BODY_SLOTS,
    .build = build_body,
    .members = members,
};
