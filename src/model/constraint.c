/* Hand-written constraints, and the members of every constraint. A reaction is read from the
 * generalized force, the sum of lambda d(rate of the row)/dv, so no joint has a formula of its own.
 */
#include "expr/derive.h"
#include "expr/walk.h"
#include "model/body.h"
#include "model/kind.h"

#include <stdlib.h>

static int build_constraint(lg_build *build)
{
    const lg_slot *equations = &build->at[0];
    for (int i = 0; i < equations->count; i++) {
        LG_TRY(lg_check_linear(build->model, equations->v.c[i], "constraint"));
        lg_build_row(build, equations->v.c[i]);
    }
    return LG_OK;
}

const lg_part_kind lg_constraint_kind = {
    .name = "constraint",
    .role = LG_ROLE_CONSTRAINT,
    .style = LG_CALL_ARGUMENTS,
    .fields = {{.name = "constraint",
                .type = LG_FIELD_COMPONENTS,
                .flags = LG_OPERAND,
                .holds = LG_HOLDS_MOTION}},
    .build = build_constraint,
};

static const lg_row *rows_of(const lg_query *query, int *count)
{
    const lg_part *part = &query->model->parts.at[query->part];
    *count = part->row_count;
    return &query->model->rows.at[part->first_row];
}

static int read_multiplier(const lg_query *query)
{
    int count;
    const lg_row *rows = rows_of(query, &count);
    if (count > 1) {
        return LG_REFUSE(query->model, "'%s' has %d equations; read 'multipliers', or :force(body)",
                         query->model->parts.at[query->part].name, count);
    }
    return lg_give_scalar(query, rows->multiplier);
}

enum { EQUATIONS, MULTIPLIERS };

static int read_rows(const lg_query *query)
{
    int count;
    const lg_row *rows = rows_of(query, &count);
    lg_list_begin(query->model);
    for (int i = 0; i < count; i++) {
        lg_expr e = query->slot == EQUATIONS ? rows[i].value : rows[i].multiplier;
        lg_list_push(query->model, lg_scalar_value(e));
    }
    return lg_list_end(query->model, query->result);
}

static int read_residual(const lg_query *query)
{
    lg_graph *graph = query->graph;
    int count;
    const lg_row *rows = rows_of(query, &count);
    if (count == 1) {
        return lg_give_scalar(query, lg_unary(graph, LG_OP_ABS, rows->value));
    }
    lg_expr sum = LG_ZERO;
    for (int i = 0; i < count; i++) {
        sum = lg_add(graph, sum, lg_mul(graph, rows[i].value, rows[i].value));
    }
    return lg_give_scalar(query, lg_unary(graph, LG_OP_SQRT, sum));
}

/* In world axes; the torque is about the point that was asked for. */
typedef struct wrench {
    lg_vec force, torque;
} wrench;

/* Adds what a generalized force on one of a body's velocities amounts to. */
static void add_share(lg_model *model, int part, lg_partial share, lg_vec about, wrench *sum)
{
    lg_graph *graph = &model->graph;
    const lg_body *body = lg_body_of(model, part);
    lg_vec force = {{LG_ZERO}}, couple = {{LG_ZERO}};
    for (int i = 0; i < 3; i++) {
        force.c[i] = body->velocity[i] == share.variable ? share.value : LG_ZERO;
        couple.c[i] = body->spin[i] == share.variable ? share.value : LG_ZERO;
    }
    lg_vec arm = lg_vec_sub(graph, lg_vec_of(body->position), about);
    sum->force = lg_vec_add(graph, sum->force, force);
    sum->torque = lg_vec_add(graph, sum->torque, lg_body_vector(model, part, couple));
    sum->torque = lg_vec_add(graph, sum->torque, lg_vec_cross(graph, arm, force));
}

/* A constraint has no mass, so the ground takes the balance of what the bodies take. */
static wrench reaction_on(const lg_query *query, int body, lg_vec about)
{
    lg_model *model = query->model;
    lg_graph *graph = query->graph;
    lg_partials shares = {0};
    wrench sum = {0};
    int count;
    const lg_row *rows = rows_of(query, &count);
    for (const lg_row *row = rows; row < rows + count; row++) {
        bool is_holonomic = !lg_depends(graph, row->value, LG_VELOCITY);
        lg_expr rate = is_holonomic ? lg_ddt(graph, row->value) : row->value;
        lg_gradient(graph, 1, &rate, &row->multiplier, LG_VELOCITY, &shares);
    }
    for (int i = 0; i < shares.count; i++) {
        lg_partial share = shares.at[i];
        int owner = lg_variable_of(graph, share.variable)->owner;
        if (lg_part_describe(model, owner).is_body && (owner == body || body == LG_GROUND)) {
            share.value = lg_scale(graph, owner == body ? 1 : -1, share.value);
            add_share(model, owner, share, about, &sum);
        }
    }
    free(shares.at);
    return sum;
}

/* The ground's share is the balance of the bodies', which says nothing where there are none. */
static int check_holds_body(const lg_query *query, int body)
{
    lg_ints variables = {0};
    bool holds = body != LG_GROUND;
    int count;
    const lg_row *rows = rows_of(query, &count);
    for (int r = 0; r < count && !holds; r++) {
        variables.count = 0;
        lg_list_variables(query->graph, 1, &rows[r].value, LG_POSITION | LG_VELOCITY, &variables);
        for (int i = 0; i < variables.count; i++) {
            int owner = lg_variable_of(query->graph, variables.at[i])->owner;
            holds |= lg_part_describe(query->model, owner).is_body;
        }
    }
    free(variables.at);
    return holds ? LG_OK
                 : LG_REFUSE(query->model,
                             "'%s' holds no bodies, so its force has no direction in space; read "
                             "its 'multiplier'",
                             query->model->parts.at[query->part].name);
}

/* The optional second argument is the body in whose axes the vector is wanted. */
static int in_frame(const lg_query *query, lg_vec *v)
{
    int frame = LG_GROUND;
    if (query->count > 1) {
        LG_TRY(lg_read_body(query->model, &query->arguments[1], "frame", &frame));
    }
    *v = lg_frame_in(query->graph, lg_body_frame(query->model, frame), *v);
    return LG_OK;
}

static int call_force(const lg_query *query)
{
    int body = LG_GROUND;
    LG_TRY(lg_read_body(query->model, query->arguments, "force", &body));
    LG_TRY(check_holds_body(query, body));
    lg_vec force = reaction_on(query, body, lg_body_centre(query->model, body)).force;
    LG_TRY(in_frame(query, &force));
    return lg_give_vector(query, force);
}

static int call_torque(const lg_query *query)
{
    lg_vec point;
    int body = LG_NONE;
    LG_TRY(lg_read_point(query->model, query->arguments, "torque", &point, &body));
    if (body == LG_NONE) {
        return LG_REFUSE(query->model, "'torque' takes a point that is fixed in a body, and this "
                                       "vector has none; make it with :point{...}");
    }
    LG_TRY(check_holds_body(query, body));
    lg_vec torque = reaction_on(query, body, point).torque;
    LG_TRY(in_frame(query, &torque));
    return query->model->dimension == 2 ? lg_give_scalar(query, torque.c[2])
                                        : lg_give_vector(query, torque);
}

const lg_member lg_constraint_members[] = {
    {.name = "multiplier", .read = read_multiplier},
    {.name = "multipliers", .read = read_rows, .slot = MULTIPLIERS},
    {.name = "equations", .read = read_rows, .slot = EQUATIONS},
    {.name = "residual", .read = read_residual},
    {.name = "force", .read = call_force, .least = 1, .most = 2},
    {.name = "torque", .read = call_torque, .least = 1, .most = 2},
    {0},
};
