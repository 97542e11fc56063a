/* A fixed distance between two points. */
#include "model/joints/joint.h"

enum { LENGTH = 2, SLOTS };

/* (d.d - l^2) / 2l needs no square root, and its gradient is the unit vector along the rod. */
static int build_rod(lg_build *build)
{
    lg_graph *graph = build->graph;
    LG_TRY(lg_joint_check_ends(build));
    if (!build->given[LENGTH]) {
        build->at[LENGTH].e = lg_joint_initial_distance(graph, build->at);
        if (build->at[LENGTH].e == LG_ZERO) {
            return LG_REFUSE(build->model, "the ends of '%s' start together; give it a 'length'",
                             lg_build_part(build)->name);
        }
        LG_TRY(lg_build_check(build, build->at[LENGTH].e, "length", LG_RANGE_POSITIVE));
    }
    lg_expr length = build->at[LENGTH].e;
    lg_vec span = lg_joint_span(graph, build->at);
    lg_expr square = lg_vec_dot(graph, span, span);
    lg_expr excess = lg_sub(graph, square, lg_mul(graph, length, length));
    lg_build_row(build, lg_mul(graph, lg_div(graph, lg_constant(graph, 0.5), length), excess));
    lg_build_length(build, length);
    return LG_OK;
}

static int read_tension(const lg_query *query)
{
    const lg_model *model = query->model;
    const lg_row *row = &model->rows.at[model->parts.at[query->part].first_row];
    return lg_give_scalar(query, lg_neg(query->graph, row->multiplier));
}

static int read_residual(const lg_query *query)
{
    lg_graph *graph = query->graph;
    lg_expr distance = lg_vec_norm(graph, lg_joint_span(graph, query->at));
    return lg_give_scalar(query,
                          lg_unary(graph, LG_OP_ABS, lg_sub(graph, distance, query->at[LENGTH].e)));
}

static const lg_member members[] = {
    LG_END_MEMBERS,
    {.name = "tension", .read = read_tension},
    {.name = "residual", .read = read_residual},
    {.name = "length", .read = lg_member_slot, .slot = LENGTH},
    {0},
};

const lg_part_kind lg_rod_kind = {
    .name = "rod",
    .role = LG_ROLE_CONSTRAINT,
    .fields = {LG_END_FIELDS(LG_FIELD_POINT), {.name = "length", .range = LG_RANGE_POSITIVE}},
    .slot_count = SLOTS,
    .build = build_rod,
    .members = members,
};
