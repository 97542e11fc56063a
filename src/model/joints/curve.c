/* A point on a parametric curve, whose parameter is a coordinate with no mass. */
#include "expr/derive.h"
#include "model/joints/joint.h"

enum { POINT, CURVE, PARAMETER, SLOTS };

static int build_on_curve(lg_build *build)
{
    static const lg_field field = {.name = "curve", .type = LG_FIELD_POINT};
    lg_graph *graph = build->graph;
    const lg_value *curve = build->given[CURVE];
    lg_expr s = LG_ZERO;
    if (curve->type != LG_VALUE_LIST || curve->count != 2 ||
        curve->items[0].type != LG_VALUE_SCALAR || curve->items[0].at[0].e == LG_PLAIN) {
        return lg_refuse_type(build->model, curve, "curve", "a function of the curve's parameter");
    }
    LG_TRY(lg_read_scalar(build->model, &curve->items[0], "curve", &s));
    LG_TRY(lg_build_adopt(build, s, "parameter", build->at[PARAMETER].e));
    LG_TRY(lg_build_read(build, &field, &curve->items[1], &build->at[CURVE]));
    bool has_tangent = false;
    for (int i = 0; i < 3; i++) {
        has_tangent = has_tangent || lg_diff(graph, build->at[CURVE].v.c[i], s) != LG_ZERO;
    }
    if (!has_tangent) {
        return LG_REFUSE(build->model, "'curve' must depend on its parameter");
    }
    lg_build_rows(build, lg_vec_sub(graph, build->at[POINT].v, build->at[CURVE].v));
    lg_expr rate = lg_ddt(graph, s);
    lg_build_term(build, LG_TERM_IDLE, lg_scale(graph, 0.5, lg_mul(graph, rate, rate)));
    build->at[PARAMETER].e = s;
    return LG_OK;
}

static const lg_member members[] = {
    LG_END_MEMBERS,
    {.name = "parameter", .read = lg_member_slot, .slot = PARAMETER},
    {0},
};

const lg_part_kind lg_on_curve_kind = {
    .name = "on_curve",
    .role = LG_ROLE_CONSTRAINT,
    .function_key = "curve",
    .fields = {{.name = "point", .type = LG_FIELD_POINT, .flags = LG_OPERAND},
               {.name = "curve", .type = LG_FIELD_OTHER, .flags = LG_REQUIRED},
               {.name = "start"}},
    .slot_count = SLOTS,
    .build = build_on_curve,
    .members = members,
};
