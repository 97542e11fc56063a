/* What a hinge or a slide may be fitted with: a spring, a damper, dry friction and end stops. */
#include "model/joints/joint.h"

#include "expr/derive.h"

#include <math.h>
#include <stdlib.h>

static bool is_infinite(const lg_graph *graph, lg_expr e, double sign)
{
    return lg_is_constant(graph, e) && lg_value_of(graph, e) == sign * INFINITY;
}

/* The distance of q from the nearer stop, or LG_NONE if there is no stop. */
static int read_limits(lg_build *build, lg_expr q, lg_expr *gap)
{
    lg_graph *graph = build->graph;
    lg_expr ends[2];
    int count = 0;
    LG_TRY(lg_read_scalars(build->model, build->given[LG_JOINT_LIMITS], "limits", 2, ends));
    for (int k = 0; k < 2; k++) {
        if (!is_infinite(graph, ends[k], k == 0 ? -1 : 1)) {
            LG_TRY(lg_build_check_constant(build, ends[k], "limits", LG_RANGE_FINITE));
            lg_expr room = k == 0 ? lg_sub(graph, q, ends[k]) : lg_sub(graph, ends[k], q);
            *gap = count++ == 0 ? room : lg_binary(graph, LG_OP_MIN, *gap, room);
        }
    }
    lg_expr range =
        count == 2 ? lg_sub(graph, lg_scale(graph, 0.5, ends[1]), lg_scale(graph, 0.5, ends[0]))
                   : LG_ONE; /* halved, lest it overflow */
    return lg_build_check(build, range, "range of the limits", LG_RANGE_POSITIVE) == LG_OK
               ? LG_OK
               : LG_REFUSE(build->model, "'limits' takes { low, high }, with low below high");
}

static void add_friction(lg_build *build, lg_expr rate)
{
    lg_interface interface = {
        .part = build->part,
        .gap = LG_NONE,
        .limit = build->at[LG_JOINT_FRICTION].e,
        .slip_count = 1,
        .slip = {rate},
        .force = {lg_build_variable(build, LG_MULTIPLIER, "friction", LG_ZERO)}};
    lg_build_part(build)->index = build->model->interfaces.count;
    LG_BUILD_PUSH(build, interfaces, interface);
}

/* V = k q^2 / 2 and D = c (dq/dt)^2 / 2. */
int lg_joint_fit(lg_build *build, lg_expr q)
{
    lg_graph *graph = build->graph;
    lg_slot *at = build->at;
    if (build->given[LG_JOINT_RESTITUTION] && !build->given[LG_JOINT_LIMITS]) {
        return LG_REFUSE(build->model, "'restitution' needs 'limits', at which the joint bounces");
    }
    for (int k = LG_JOINT_LIMITS; k <= LG_JOINT_STIFFNESS; k++) {
        if (build->given[k] && q == LG_NONE) {
            return LG_REFUSE(build->model,
                             "'%s' needs an angle, and a joint to a particle has none",
                             lg_build_part(build)->kind->fields[k].name);
        }
    }
    q = lg_plain(graph, q);
    if (at[LG_JOINT_STIFFNESS].e != LG_ZERO) {
        lg_expr half = lg_scale(graph, -0.5, at[LG_JOINT_STIFFNESS].e);
        lg_build_term(build, LG_TERM_LAGRANGIAN, lg_mul(graph, half, lg_mul(graph, q, q)));
    }
    if (at[LG_JOINT_DAMPING].e != LG_ZERO) {
        lg_expr rate = lg_ddt(graph, q), half = lg_scale(graph, 0.5, at[LG_JOINT_DAMPING].e);
        lg_build_term(build, LG_TERM_DISSIPATION, lg_mul(graph, half, lg_mul(graph, rate, rate)));
    }
    if (at[LG_JOINT_FRICTION].e != LG_ZERO) {
        add_friction(build, lg_ddt(graph, q));
    }
    return build->given[LG_JOINT_LIMITS] ? read_limits(build, q, &at[LG_JOINT_LIMITS].e) : LG_OK;
}

/* The stops are an impact of their own, the part after the joint. They are out of reach while the
 * joint is disabled. */
int lg_joint_add_limit(lg_model *model, int part)
{
    const lg_slot *at = model->parts.at[part].slots;
    if (at[LG_JOINT_LIMITS].e == LG_ZERO) {
        return LG_OK;
    }
    lg_text name = {0};
    lg_text_format(&name, "%s.limit", model->parts.at[part].name);
    lg_expr on = lg_model_flag(model, part);
    lg_value arguments[] = {
        lg_scalar_value(lg_select(&model->graph, on, at[LG_JOINT_LIMITS].e, LG_ONE)),
        lg_scalar_value(at[LG_JOINT_RESTITUTION].e),
        {.key = "name", .type = LG_VALUE_TEXT, .text = lg_text_string(&name)}};
    arguments[0].key = "gap";
    arguments[1].key = "restitution";
    int limit = name.failed ? lg_no_memory(&model->error)
                            : lg_model_add(model, "impact", 3, arguments, NULL);
    lg_text_free(&name);
    if (limit < 0) {
        return limit;
    }
    model->parts.at[limit].host = part;
    return LG_OK;
}

int lg_member_joint_limit(const lg_query *query)
{
    int limit = lg_limit_of(query->model, query->part);
    *query->result = limit == LG_NONE ? (lg_value){.type = LG_VALUE_NONE} : lg_part_value(limit);
    return LG_OK;
}
