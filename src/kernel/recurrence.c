/* The term of order k of each operation. */
#include "kernel/recurrence.h"

#include "base/number.h"

#include <stdlib.h>

void lg_recurrence_release(lg_recurrence *r)
{
    void *blocks[] = {r->places.at, r->inputs.slots,     r->terms.slots, r->products.at,
                      r->sums.at,   r->product_of.slots, r->guards.at,   r->stack.at};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        free(blocks[i]);
    }
}

static void need(const lg_recurrence *r, bool room)
{
    if (!room) {
        lg_graph_no_memory(r->graph);
    }
}

static void remember(const lg_recurrence *r, lg_map *map, uint64_t key, int value)
{
    int *entry = lg_map_entry(map, key);
    need(r, entry);
    if (entry) {
        *entry = value;
    }
}

lg_expr lg_recurrence_input(lg_recurrence *r, lg_kind kind, lg_place place)
{
    lg_expr e = place == LG_NONE ? LG_NONE : lg_map_find(&r->inputs, (uint64_t)place);
    if (e == LG_NONE) {
        e = lg_graph_variable(r->graph, kind, "", LG_NONE);
        need(r, LG_PUSH(r->places, place));
        remember(r, &r->inputs, (unsigned)place, e);
    }
    return e;
}

lg_place lg_recurrence_locate(void *recurrence, lg_graph *graph, lg_expr variable)
{
    return ((const lg_recurrence *)recurrence)->places.at[graph->nodes.at[variable].variable];
}

lg_expr lg_recurrence_scalar(lg_recurrence *r, int index)
{
    return lg_recurrence_input(r, LG_BY_ORDER, lg_place_in(LG_SERIES_KEPT, index));
}

void lg_recurrence_define(lg_recurrence *r, lg_expr variable, lg_expr term)
{
    remember(r, &r->terms, (uint64_t)variable, term);
}

lg_expr lg_recurrence_time(lg_recurrence *r, lg_place place)
{
    lg_expr e = lg_recurrence_input(r, LG_TIME, place);
    lg_recurrence_define(r, e, lg_recurrence_scalar(r, LG_SERIES_TIME));
    return e;
}

lg_expr lg_recurrence_state(lg_recurrence *r, int i, lg_place place)
{
    lg_expr e = lg_recurrence_input(r, LG_STATE, place);
    lg_place term = lg_place_in(LG_SERIES_TERMS, lg_series_index(i));
    lg_recurrence_define(r, e, lg_recurrence_input(r, LG_BY_ORDER, term));
    return e;
}

static bool moves(const lg_recurrence *r, lg_expr e)
{
    return lg_depends(r->graph, e, LG_MOVING);
}

/* Moves the steady factors of e into *scale, so that multiples of one product share its sum. */
static lg_expr strip(const lg_recurrence *r, lg_expr e, lg_expr *scale)
{
    lg_graph *g = r->graph;
    for (;;) {
        if (lg_op_of(g, e) == LG_OP_NEG) {
            *scale = lg_neg(g, *scale);
            e = lg_operand(g, e, 0);
        } else if (lg_op_of(g, e) == LG_OP_MUL && !moves(r, lg_operand(g, e, 0))) {
            *scale = lg_mul(g, *scale, lg_operand(g, e, 0));
            e = lg_operand(g, e, 1);
        } else {
            return e;
        }
    }
}

/* The sum of a_j b_(k-j) for 0 < j < k, each taken j times if `weighted`. */
static lg_expr history(lg_recurrence *r, lg_expr a, bool weighted, lg_expr b)
{
    if (!moves(r, a) || !moves(r, b)) {
        return LG_ZERO;
    }
    lg_expr scale = LG_ONE;
    int x = 2 * strip(r, a, &scale) + weighted, y = 2 * strip(r, b, &scale);
    uint64_t key = x < y ? lg_pair_key(x, y) : lg_pair_key(y, x);
    lg_expr sum = lg_map_find(&r->product_of, key);
    if (sum == LG_NONE) {
        sum = lg_recurrence_input(r, LG_BY_ORDER, LG_NONE);
        need(r, LG_PUSH(r->products, (lg_product){{x, y}, LG_NONE}) && LG_PUSH(r->sums, sum));
        remember(r, &r->product_of, key, sum);
    }
    return lg_mul(r->graph, scale, sum);
}

lg_expr lg_recurrence_history(lg_recurrence *r, lg_expr a, lg_expr b)
{
    return history(r, a, false, b);
}

/* LG_NONE if it is yet to be found. */
static lg_expr known(const lg_recurrence *r, lg_expr e)
{
    return moves(r, e) ? lg_map_find(&r->terms, (uint64_t)e) : LG_ZERO;
}

static void guard(lg_recurrence *r, lg_expr e)
{
    for (int i = 0; i < r->guards.count; i++) {
        if (r->guards.at[i] == e) {
            return;
        }
    }
    need(r, !moves(r, e) || LG_PUSH(r->guards, e));
}

/* Term k of f, where df = slope du. */
static lg_expr chain(lg_recurrence *r, lg_expr u, lg_expr slope)
{
    lg_graph *g = r->graph;
    lg_expr earlier = history(r, u, true, slope);
    earlier = lg_mul(g, lg_recurrence_scalar(r, LG_SERIES_PER_ORDER), earlier);
    return lg_add(g, lg_mul(g, slope, known(r, u)), earlier);
}

/* The derivative of f = op(u), or LG_NONE where it is not smooth. */
static lg_expr slope_of(lg_graph *g, lg_expr f, lg_expr u)
{
    lg_op op = lg_op_of(g, f);
    switch (op) {
    case LG_OP_SIN:
        return lg_unary(g, LG_OP_COS, u);
    case LG_OP_COS:
        return lg_neg(g, lg_unary(g, LG_OP_SIN, u));
    case LG_OP_TAN:
        return lg_add(g, LG_ONE, lg_mul(g, f, f));
    case LG_OP_SINH:
        return lg_unary(g, LG_OP_COSH, u);
    case LG_OP_COSH:
        return lg_unary(g, LG_OP_SINH, u);
    case LG_OP_TANH:
        return lg_mul(g, lg_unary(g, LG_OP_SECH, u), lg_unary(g, LG_OP_SECH, u));
    case LG_OP_SECH:
        return lg_neg(g, lg_mul(g, f, lg_unary(g, LG_OP_TANH, u)));
    case LG_OP_EXP:
        return f;
    case LG_OP_LOG:
        return lg_div(g, LG_ONE, u);
    case LG_OP_LOGISTIC:
        return lg_mul(g, f, lg_unary(g, LG_OP_LOGISTIC, lg_neg(g, u)));
    case LG_OP_ERF:
        return lg_scale(g, LG_TWO_OVER_ROOT_PI, lg_unary(g, LG_OP_EXP, lg_neg(g, lg_mul(g, u, u))));
    case LG_OP_ASINH:
        return lg_div(g, LG_ONE, lg_unary(g, LG_OP_COSH, f));
    case LG_OP_ASIN:
    case LG_OP_ACOS:
    case LG_OP_ACOSH:
    case LG_OP_ATANH: {
        lg_expr rest = lg_mul(g, lg_sub(g, LG_ONE, u), lg_add(g, LG_ONE, u));
        rest = op == LG_OP_ACOSH ? lg_neg(g, rest) : rest;
        return lg_div(g, lg_constant(g, op == LG_OP_ACOS ? -1 : 1),
                      op == LG_OP_ATANH ? rest : lg_unary(g, LG_OP_SQRT, rest));
    }
    default:
        return LG_NONE;
    }
}

/* 1 / e, or 0 at 0. A root of what stays zero, as max(x, 0) does, then has a series of zeros. The
 * guard refuses one of what only starts there. */
static lg_expr reciprocal(lg_graph *g, lg_expr e)
{
    return lg_select(g, lg_unary(g, LG_OP_ABS, e), lg_div(g, LG_ONE, e), LG_ZERO);
}

/* f = u^a. With a steady exponent, u df = a f du. */
static lg_expr power_term(lg_recurrence *r, lg_expr f, lg_expr u, lg_expr a)
{
    lg_graph *g = r->graph;
    guard(r, u);
    if (moves(r, a)) {
        lg_expr by_base = chain(r, u, lg_div(g, lg_mul(g, a, f), u));
        return lg_add(g, by_base, chain(r, a, lg_mul(g, f, lg_unary(g, LG_OP_LOG, u))));
    }
    lg_expr weight = lg_mul(g, lg_add(g, a, LG_ONE), lg_recurrence_scalar(r, LG_SERIES_PER_ORDER));
    lg_expr earlier = lg_mul(g, weight, history(r, u, true, f));
    earlier = lg_sub(g, earlier, history(r, u, false, f));
    return lg_mul(g, reciprocal(g, u), lg_add(g, lg_mul(g, lg_mul(g, a, f), known(r, u)), earlier));
}

static lg_expr product_term(lg_recurrence *r, lg_expr a, lg_expr b)
{
    lg_graph *g = r->graph;
    lg_expr first = lg_mul(g, a == b ? lg_scale(g, 2, a) : a, known(r, b));
    lg_expr ends = a == b ? first : lg_add(g, first, lg_mul(g, b, known(r, a)));
    return lg_add(g, ends, history(r, a, false, b));
}

/* f, of two operands, has these partial derivatives. */
static lg_expr chain_both(lg_recurrence *r, lg_expr f, lg_expr by_first, lg_expr by_second)
{
    lg_expr first = chain(r, lg_operand(r->graph, f, 0), by_first);
    return lg_add(r->graph, first, chain(r, lg_operand(r->graph, f, 1), by_second));
}

/* From the terms of its operands; LG_NONE if it has none. */
static lg_expr term_of(lg_recurrence *r, lg_expr f)
{
    lg_graph *g = r->graph;
    lg_op op = lg_op_of(g, f);
    if (op == LG_OP_VARIABLE || op == LG_OP_CALL) {
        return LG_NONE;
    }
    lg_expr a = lg_operand(g, f, 0), b = lg_operand(g, f, lg_op_arity(op) > 1);
    switch (op) {
    case LG_OP_NEG:
        return lg_neg(g, known(r, a));
    case LG_OP_ADD:
    case LG_OP_SUB:
        return lg_binary(g, op, known(r, a), known(r, b));
    case LG_OP_MUL:
        return product_term(r, a, b);
    case LG_OP_DIV: { /* a = f b */
        lg_expr rest = lg_sub(g, known(r, a), history(r, f, false, b));
        rest = lg_sub(g, rest, lg_mul(g, f, known(r, b)));
        return lg_mul(g, lg_div(g, LG_ONE, b), rest);
    }
    case LG_OP_SQRT: { /* a = f f */
        guard(r, a);
        lg_expr rest = lg_sub(g, known(r, a), history(r, f, false, f));
        return lg_mul(g, reciprocal(g, lg_scale(g, 2, f)), rest);
    }
    case LG_OP_POW:
        return power_term(r, f, a, b);
    case LG_OP_HYPOT: {
        guard(r, f);
        lg_expr by_first = lg_div(g, a, f);
        return chain_both(r, f, by_first, lg_div(g, b, f));
    }
    case LG_OP_ATAN2: {
        lg_expr square = lg_mul(g, a, a);
        square = lg_add(g, square, lg_mul(g, b, b));
        guard(r, square);
        lg_expr by_first = lg_div(g, b, square);
        return chain_both(r, f, by_first, lg_neg(g, lg_div(g, a, square)));
    }
    case LG_OP_LOGADDEXP: {
        lg_expr lead = lg_sub(g, a, b), by_first = lg_unary(g, LG_OP_LOGISTIC, lead);
        return chain_both(r, f, by_first, lg_unary(g, LG_OP_LOGISTIC, lg_neg(g, lead)));
    }
    case LG_OP_SELECT:
        return moves(r, a) ? LG_NONE : lg_select(g, a, known(r, b), known(r, lg_operand(g, f, 2)));
    default: {
        lg_expr slope = slope_of(g, f, a);
        return slope == LG_NONE ? LG_NONE : chain(r, a, slope);
    }
    }
}

lg_expr lg_recurrence_term(lg_recurrence *r, lg_expr e)
{
    lg_graph *g = r->graph;
    r->stack.count = 0;
    need(r, LG_PUSH(r->stack, e));
    while (r->stack.count > 0 && g->status == LG_OK) {
        int depth = r->stack.count;
        lg_expr top = r->stack.at[depth - 1];
        if (known(r, top) != LG_NONE) {
            r->stack.count--;
            continue;
        }
        for (int k = g->nodes.at[top].arity - 1; k >= 0; k--) {
            lg_expr operand = lg_operand(g, top, k);
            need(r, known(r, operand) != LG_NONE || LG_PUSH(r->stack, operand));
        }
        if (r->stack.count == depth && g->status == LG_OK) {
            lg_expr term = term_of(r, top);
            r->is_rough |= term == LG_NONE;
            lg_recurrence_define(r, top, term == LG_NONE ? LG_ZERO : term);
        }
    }
    return g->status == LG_OK ? known(r, e) : LG_ZERO;
}

lg_expr lg_recurrence_factor(lg_recurrence *r, int factor)
{
    lg_expr term = lg_recurrence_term(r, factor / 2);
    return factor % 2 ? lg_mul(r->graph, lg_recurrence_scalar(r, LG_SERIES_ORDER), term) : term;
}
