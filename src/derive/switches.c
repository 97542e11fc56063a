#include "derive/switches.h"

#include "expr/cuts.h"

static bool is_watchable(const lg_graph *graph, lg_expr e)
{
    return lg_depends(graph, e, LG_MOVING) && !lg_depends(graph, e, LG_SOLVED);
}

typedef struct opening {
    lg_graph *graph;
    lg_switch_holder holder;
    void *context;
    bool is_held; /* every choice so far */
} opening;

static lg_expr choose_held(void *self, lg_expr condition, lg_expr a, lg_expr b)
{
    opening *o = self;
    lg_expr held =
        o->is_held && is_watchable(o->graph, condition)
            ? o->holder(o->graph, o->context, lg_select(o->graph, condition, LG_ONE, LG_ZERO))
            : LG_NONE;
    o->is_held = held != LG_NONE;
    return o->is_held ? lg_select(o->graph, held, a, b) : a;
}

lg_expr lg_switch_or_cut_hold(lg_graph *graph, lg_expr e, lg_switch_holder holder, void *context)
{
    if (!lg_is_cut(graph, e) || graph->status != LG_OK) {
        return lg_switch_hold(graph, e, holder, context);
    }
    opening o = {graph, holder, context, is_watchable(graph, e)};
    lg_expr opened = lg_cut_open(graph, e, choose_held, &o);
    return o.is_held ? opened : e;
}

lg_expr lg_switch_hold(lg_graph *graph, lg_expr e, lg_switch_holder holder, void *context)
{
    int arity = graph->nodes.at[e].arity;
    if (arity == 0 || graph->status != LG_OK) {
        return e;
    }
    lg_op op = lg_op_of(graph, e), live_op = LG_OP_SELECT;
    lg_expr a = lg_operand(graph, e, 0), b = lg_operand(graph, e, arity - 1), x = a;
    switch (op) {
    case LG_OP_SIGN:
    case LG_OP_ABS:
        live_op = LG_OP_SIGN;
        break;
    case LG_OP_FLOOR:
        live_op = LG_OP_FLOOR;
        break;
    case LG_OP_MIN:
    case LG_OP_MAX:
        x = lg_lead(graph, e);
        break;
    case LG_OP_SELECT:
        a = lg_operand(graph, e, 1);
        break;
    default:
        return e;
    }
    if (!is_watchable(graph, x)) {
        return e;
    }
    lg_expr held = holder(graph, context,
                          live_op == LG_OP_SELECT ? lg_select(graph, x, LG_ONE, LG_ZERO)
                                                  : lg_unary(graph, live_op, x));
    if (held == LG_NONE) {
        return e;
    }
    return live_op == LG_OP_SELECT ? lg_select(graph, held, a, b)
           : op == LG_OP_ABS       ? lg_mul(graph, held, x)
                                   : held;
}
