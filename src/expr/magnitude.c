/* A running error bound (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3). */
#include "expr/derive.h"
#include "expr/walk.h"

static lg_expr node_magnitude(lg_graph *g, const lg_walk *walk, lg_expr e)
{
    lg_op op = lg_op_of(g, e);
    int arity = g->nodes.at[e].arity;
    if (arity == 0 || op == LG_OP_CALL || !lg_depends(g, e, LG_MOVING)) {
        return lg_unary(g, LG_OP_ABS, e);
    }
    lg_expr a = lg_operand(g, e, 0), b = lg_operand(g, e, arity - 1);
    lg_expr of_a = lg_walk_value(g, walk, a, LG_ZERO), of_b = lg_walk_value(g, walk, b, LG_ZERO);
    switch (op) {
    case LG_OP_NEG:
    case LG_OP_ABS:
        return of_a;
    case LG_OP_ADD:
    case LG_OP_SUB:
    case LG_OP_MIN:
    case LG_OP_MAX:
    case LG_OP_HYPOT:
        return lg_add(g, of_a, of_b);
    case LG_OP_MUL: {
        lg_expr left = lg_mul(g, lg_unary(g, LG_OP_ABS, a), of_b);
        return lg_is_constant(g, a) ? left
                                    : lg_add(g, left, lg_mul(g, lg_unary(g, LG_OP_ABS, b), of_a));
    }
    case LG_OP_DIV:
        return lg_div(g, of_a, lg_unary(g, LG_OP_ABS, b));
    case LG_OP_SQRT:
        return lg_select(g, e, lg_div(g, of_a, e), LG_ZERO);
    case LG_OP_SIN:
    case LG_OP_COS:
        return lg_add(g, lg_unary(g, LG_OP_ABS, e), of_a);
    case LG_OP_SELECT:
        return lg_select(g, a, lg_walk_value(g, walk, lg_operand(g, e, 1), LG_ZERO), of_b);
    default:
        return lg_unary(g, LG_OP_ABS, e);
    }
}

lg_expr lg_magnitude(lg_graph *graph, lg_expr e)
{
    lg_walk walk = {0};
    lg_walk_collect(graph, &walk, 1, &e, LG_EVERY_NODE);
    for (int i = 0; i < walk.nodes.count; i++) {
        walk.values.at[i] = node_magnitude(graph, &walk, walk.nodes.at[i]);
    }
    lg_expr magnitude = lg_walk_value(graph, &walk, e, LG_ZERO);
    lg_walk_free(&walk);
    return magnitude;
}

static lg_expr as_choice(lg_graph *g, void *context, lg_expr e)
{
    (void)context;
    lg_op op = lg_op_of(g, e);
    if (op != LG_OP_MIN && op != LG_OP_MAX) {
        return e;
    }
    lg_expr lead = lg_lead(g, e);
    return lg_select(g, lead, lg_operand(g, e, 0), lg_operand(g, e, 1));
}

lg_expr lg_branch_magnitude(lg_graph *graph, lg_expr e)
{
    lg_rewrite(graph, 1, &e, LG_SWITCHES, as_choice, NULL);
    return lg_magnitude(graph, e);
}
