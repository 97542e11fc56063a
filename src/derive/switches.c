#include "derive/switches.h"

static bool is_watchable(const lg_graph *graph, lg_expr e)
{
    return lg_depends(graph, e, LG_MOVING) && !lg_depends(graph, e, LG_SOLVED);
}

lg_expr lg_switch_hold(lg_graph *graph, lg_expr e, lg_switch_holder holder, void *context)
{
    int arity = graph->nodes.at[e].arity;
    if (arity == 0 || graph->status != LG_OK) {
        return e;
    }
    lg_expr a = lg_operand(graph, e, 0), b = lg_operand(graph, e, arity - 1), condition = a;
    switch (lg_op_of(graph, e)) {
    case LG_OP_SIGN:
    case LG_OP_FLOOR:
        return is_watchable(graph, a) ? holder(graph, context, e) : e;
    case LG_OP_ABS:
        return is_watchable(graph, a)
                   ? lg_mul(graph, holder(graph, context, lg_unary(graph, LG_OP_SIGN, a)), a)
                   : e;
    case LG_OP_MIN:
        condition = lg_sub(graph, b, a);
        break;
    case LG_OP_MAX:
        condition = lg_sub(graph, a, b);
        break;
    case LG_OP_SELECT:
        a = lg_operand(graph, e, 1);
        break;
    default:
        return e;
    }
    if (!is_watchable(graph, condition)) {
        return e;
    }
    return lg_select(graph, holder(graph, context, lg_select(graph, condition, LG_ONE, LG_ZERO)), a,
                     b);
}
