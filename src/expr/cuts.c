#include "expr/cuts.h"

#include "base/number.h"
#include "expr/walk.h"

/* The half plane about the negative x axis is tilted, so that nothing is likely to rest on its rim.
 */
static const double TILT = 0.381966;
/* A pole is looked for under so many products and quotients. */
enum { DEEPEST_POLE = 4 };

typedef struct quotient {
    lg_expr above, below;
} quotient;

/* NOLINTNEXTLINE(misc-no-recursion): to the given depth */
static quotient as_quotient(lg_graph *g, lg_expr e, int depth)
{
    lg_op op = lg_op_of(g, e);
    bool opens = op == LG_OP_TAN || op == LG_OP_NEG || op == LG_OP_MUL || op == LG_OP_DIV;
    if (!opens || depth == 0 || !lg_depends(g, e, LG_MOVING)) {
        return (quotient){e, LG_ONE};
    }
    lg_expr u = lg_operand(g, e, 0);
    if (op == LG_OP_TAN) {
        lg_expr sine = lg_unary(g, LG_OP_SIN, u);
        return (quotient){sine, lg_unary(g, LG_OP_COS, u)};
    }
    quotient a = as_quotient(g, u, depth - 1);
    if (op == LG_OP_NEG) {
        return (quotient){lg_neg(g, a.above), a.below};
    }
    quotient b = as_quotient(g, lg_operand(g, e, 1), depth - 1);
    b = op == LG_OP_DIV ? (quotient){b.below, b.above} : b;
    lg_expr above = lg_mul(g, a.above, b.above);
    return (quotient){above, lg_mul(g, a.below, b.below)};
}

static bool is_positive(const lg_graph *graph, lg_expr e)
{
    return lg_is_constant(graph, e) && lg_value_of(graph, e) > 0;
}

lg_expr lg_atan(lg_graph *graph, lg_expr y, lg_expr x)
{
    lg_expr crossing = is_positive(graph, x) ? as_quotient(graph, y, DEEPEST_POLE).below : y;
    return lg_depends(graph, crossing, LG_MOVING)
               ? lg_graph_intern(graph, LG_OP_ATAN2, 2, (lg_expr[]){y, x}, LG_CUT)
               : lg_binary(graph, LG_OP_ATAN2, y, x);
}

static lg_expr opposite_angle(lg_graph *g, lg_expr y, lg_expr x)
{
    lg_expr down = lg_neg(g, y);
    return lg_binary(g, LG_OP_ATAN2, down, lg_neg(g, x));
}

/* atan(n / d) is atan2(n, d) for d > 0, and atan2(-n, -d) for d < 0. In a half plane that holds the
 * negative x axis, atan2(y, x) is atan2(-y, -x) + pi for y > 0, and that less 2 pi for y < 0. */
lg_expr lg_cut_open(lg_graph *g, lg_expr e, lg_chooser choose, void *context)
{
    lg_expr y = lg_operand(g, e, 0), x = lg_operand(g, e, 1);
    if (is_positive(g, x)) {
        quotient u = as_quotient(g, y, DEEPEST_POLE);
        lg_expr d = lg_mul(g, x, u.below), opposite = opposite_angle(g, u.above, d);
        lg_expr plain = lg_binary(g, LG_OP_ATAN2, u.above, d);
        return choose(context, lg_neg(g, d), opposite, plain);
    }
    lg_expr is_left = lg_sub(g, lg_scale(g, TILT, y), x), down = lg_neg(g, y);
    lg_expr is_below = choose(context, is_left, down, lg_constant(g, -1));
    lg_expr half_turn = lg_constant(g, LG_PI);
    lg_expr turn = choose(context, is_below, lg_neg(g, half_turn), half_turn);
    lg_expr left = lg_add(g, opposite_angle(g, y, x), turn);
    return choose(context, is_left, left, lg_binary(g, LG_OP_ATAN2, y, x));
}

static lg_expr unmark(lg_graph *graph, void *context, lg_expr e)
{
    (void)context;
    return lg_is_cut(graph, e)
               ? lg_binary(graph, LG_OP_ATAN2, lg_operand(graph, e, 0), lg_operand(graph, e, 1))
               : e;
}

lg_expr lg_without_cuts(lg_graph *graph, lg_expr e)
{
    lg_rewrite(graph, 1, &e, LG_SWITCHES, unmark, NULL);
    return e;
}
