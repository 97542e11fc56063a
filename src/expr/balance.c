/* 1 / (1 + exp(u)) is 0 for a large u, but the chain rule makes its derivative 0 times infinity.
 *
 * So whatever divides by an exponential is written as m exp(s), like a floating-point number. The
 * mantissa m holds only moderate factors, and the exponent s grows no faster than u:
 *
 *   m1 exp(s1) * m2 exp(s2) = m1 m2 exp(s1 + s2)
 *   m1 exp(s1) + m2 exp(s2) = (m1 logistic(s1 - s2) + m2 logistic(s2 - s1)) exp(logaddexp(s1, s2))
 *
 * Exponents cancel before exp is taken. The identities are exact and smooth, so they serve
 * derivatives of every order. All other expressions stay as they are. */
#include "expr/balance.h"

#include "expr/walk.h"

#include <math.h>
#include <stdlib.h>

/* Half of exp's range, so that a square still fits. */
static const double SATURATED = 350;
/* exp(s) is split into factors only so many levels down, which keeps the work linear. */
enum { DEEPEST_SPLIT = 4 };

/* What the exponentials in an expression can make of its size. */
enum { MODERATE = 0, VAST = 1, TINY = 2, EITHER = VAST | TINY };

typedef struct scaled {
    lg_expr m, s;
} scaled;

typedef struct entry {
    int reach;
    bool rewritten;
    bool wanted; /* whether `form` is needed */
    scaled form;
} entry;

typedef struct balancer {
    lg_graph *graph;
    unsigned kinds;
    lg_walk walk;   /* its values are the balanced nodes */
    entry *entries; /* by node of the walk */
} balancer;

static entry *entry_of(const balancer *b, lg_expr e)
{
    int at = lg_walk_find(b->graph, &b->walk, e);
    return at == LG_NONE ? NULL : &b->entries[at];
}

static int reach_of(const balancer *b, lg_expr e)
{
    const entry *known = entry_of(b, e);
    return known ? known->reach : MODERATE;
}

static lg_expr balanced(const balancer *b, lg_expr e)
{
    return lg_walk_value(b->graph, &b->walk, e, e);
}

static int inverse_reach(int reach)
{
    return reach == VAST || reach == TINY ? reach ^ EITHER : reach;
}

/* Then a^x is exp(x log(a)). Any other base may be negative, as in (-1)^floor(x). */
static bool has_positive_base(const lg_graph *graph, lg_expr power)
{
    lg_expr base = lg_operand(graph, power, 0);
    return lg_is_constant(graph, base) && lg_value_of(graph, base) > 0;
}

static entry classify_power(const balancer *b, lg_expr e, int base)
{
    lg_expr exponent = lg_operand(b->graph, e, 1);
    if (!lg_is_constant(b->graph, exponent)) {
        bool scales = base != MODERATE || has_positive_base(b->graph, e);
        bool saturates = scales && (reach_of(b, exponent) & VAST);
        return (entry){.reach = scales ? EITHER : MODERATE,
                       .rewritten = base != MODERATE || saturates};
    }
    double p = lg_value_of(b->graph, exponent);
    return (entry){.reach = p < 0 ? inverse_reach(base) : base,
                   .rewritten = base != MODERATE && p < 1};
}

/* A node is rewritten where it brings a huge or a tiny operand back to a moderate size. */
static entry classify(const balancer *b, lg_expr e)
{
    const lg_graph *graph = b->graph;
    int x = reach_of(b, lg_operand(graph, e, 0));
    int y = graph->nodes.at[e].arity == 2 ? reach_of(b, lg_operand(graph, e, 1)) : MODERATE;
    switch (lg_op_of(graph, e)) {
    case LG_OP_EXP:
        return (entry){.reach = EITHER, .rewritten = x & VAST};
    case LG_OP_SINH:
    case LG_OP_COSH:
        return (entry){.reach = VAST};
    case LG_OP_TANH:
    case LG_OP_ERF:
        return (entry){.rewritten = x & VAST};
    case LG_OP_NEG:
        return (entry){.reach = x};
    case LG_OP_ADD:
    case LG_OP_SUB:
    case LG_OP_HYPOT:
        return (entry){.reach = ((x | y) & VAST) | (x & y & TINY)};
    case LG_OP_MUL:
        return (entry){.reach = x | y,
                       .rewritten = (x == TINY && (y & VAST)) || (y == TINY && (x & VAST))};
    case LG_OP_DIV:
        return (entry){.reach = x | inverse_reach(y), .rewritten = y != MODERATE};
    case LG_OP_POW:
        return classify_power(b, e, x);
    case LG_OP_SQRT:
        return (entry){.reach = x, .rewritten = x != MODERATE};
    case LG_OP_LOG:
    case LG_OP_ATAN2:
        return (entry){.rewritten = (x | y) != MODERATE};
    default:
        return (entry){0};
    }
}

static scaled form_of(const balancer *b, lg_expr e)
{
    return reach_of(b, e) == MODERATE ? (scaled){balanced(b, e), LG_ZERO} : entry_of(b, e)->form;
}

static lg_expr log_add_exp(lg_graph *g, lg_expr a, lg_expr b)
{
    return lg_binary(g, LG_OP_LOGADDEXP, a, b);
}

/* If e is k times another expression, gives that one and multiplies *factor by k. */
static lg_expr take_factor(const lg_graph *g, lg_expr e, double *factor)
{
    if (lg_op_of(g, e) == LG_OP_NEG) {
        *factor = -*factor;
        return lg_operand(g, e, 0);
    }
    if (lg_op_of(g, e) == LG_OP_MUL && lg_is_constant(g, lg_operand(g, e, 0))) {
        *factor *= lg_value_of(g, lg_operand(g, e, 0));
        return lg_operand(g, e, 1);
    }
    return e;
}

/* s + t, where s - logaddexp(s, r) = -logaddexp(0, r - s) spares a cancellation. Else LG_NONE. */
static lg_expr cancel_exponent(lg_graph *g, lg_expr s, lg_expr t)
{
    double factor = 1;
    lg_expr sum = take_factor(g, t, &factor);
    for (int k = 0; k < 2 && lg_op_of(g, sum) == LG_OP_LOGADDEXP && factor <= -1; k++) {
        if (s != LG_ZERO && lg_operand(g, sum, k) == s) {
            lg_expr rest = log_add_exp(g, LG_ZERO, lg_sub(g, lg_operand(g, sum, 1 - k), s));
            return lg_sub(g, lg_scale(g, factor + 1, sum), rest);
        }
    }
    return LG_NONE;
}

static lg_expr add_exponents(lg_graph *g, lg_expr s, lg_expr t)
{
    lg_expr sum = cancel_exponent(g, s, t);
    sum = sum == LG_NONE ? cancel_exponent(g, t, s) : sum;
    return sum == LG_NONE ? lg_add(g, s, t) : sum;
}

/* exp(factor s) as a product of logistics and hyperbolic secants, or LG_NONE if it is none. These
 * cost less than the logarithms, and have tighter enclosures. */
/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_SPLIT levels */
static lg_expr bounded_exponential(lg_graph *g, double factor, lg_expr s, int depth)
{
    s = take_factor(g, s, &factor);
    lg_op op = lg_op_of(g, s);
    if (g->nodes.at[s].arity != 2 || depth == DEEPEST_SPLIT) {
        return LG_NONE;
    }
    lg_expr x = lg_operand(g, s, 0), y = lg_operand(g, s, 1), base = LG_NONE;
    if (op == LG_OP_ADD || op == LG_OP_SUB) {
        x = bounded_exponential(g, factor, x, depth + 1);
        y = bounded_exponential(g, op == LG_OP_ADD ? factor : -factor, y, depth + 1);
        return x == LG_NONE || y == LG_NONE ? LG_NONE : lg_mul(g, x, y);
    }
    if (op != LG_OP_LOGADDEXP || factor > 0 || factor != floor(factor)) {
        return LG_NONE;
    }
    if (x == LG_ZERO || y == LG_ZERO) {
        base = lg_unary(g, LG_OP_LOGISTIC, lg_neg(g, lg_add(g, x, y)));
    } else if (lg_neg(g, x) == y) {
        base = lg_scale(g, 0.5, lg_unary(g, LG_OP_SECH, x));
    }
    return base == LG_NONE ? LG_NONE : lg_binary(g, LG_OP_POW, base, lg_constant(g, -factor));
}

static lg_expr value_of(lg_graph *g, scaled x)
{
    lg_expr scale = bounded_exponential(g, 1, x.s, 0);
    return lg_mul(g, x.m, scale == LG_NONE ? lg_unary(g, LG_OP_EXP, x.s) : scale);
}

/* The argument of an exponential, tanh or erf, which is flat or infinite long before that
 * overflows. Its exponent levels off at SATURATED, and is the same to the last bit until near
 * there. */
static lg_expr limited(const balancer *b, lg_expr e)
{
    lg_graph *g = b->graph;
    if (!(reach_of(b, e) & VAST)) {
        return balanced(b, e);
    }
    scaled x = form_of(b, e);
    x.s = lg_neg(g, log_add_exp(g, lg_neg(g, x.s), lg_constant(g, -SATURATED)));
    return value_of(g, x);
}

/* x + y, x - y, hypot(x, y) or atan(x, y), with both on the scale of the sum of their scales. */
static scaled on_one_scale(lg_graph *g, lg_op op, scaled x, scaled y)
{
    if (x.s == y.s) {
        return (scaled){lg_binary(g, op, x.m, y.m), x.s};
    }
    lg_expr s = log_add_exp(g, x.s, y.s), lead = lg_sub(g, x.s, y.s);
    if (op == LG_OP_ADD || op == LG_OP_SUB) {
        lg_expr other = op == LG_OP_ADD ? y.m : lg_neg(g, y.m);
        if (other == x.m) {
            return (scaled){x.m, s};
        }
        if (other == lg_neg(g, x.m)) {
            return (scaled){lg_mul(g, x.m, lg_unary(g, LG_OP_TANH, lg_scale(g, 0.5, lead))), s};
        }
    }
    lg_expr first = lg_mul(g, x.m, lg_unary(g, LG_OP_LOGISTIC, lead));
    lg_expr second = lg_mul(g, y.m, lg_unary(g, LG_OP_LOGISTIC, lg_neg(g, lead)));
    return (scaled){lg_binary(g, op, first, second), s};
}

static lg_expr logarithm(lg_graph *g, scaled x)
{
    return lg_add(g, lg_unary(g, LG_OP_LOG, x.m), x.s);
}

static scaled power_form(const balancer *b, lg_expr e, scaled base)
{
    lg_graph *g = b->graph;
    lg_expr p = limited(b, lg_operand(g, e, 1));
    return has_positive_base(g, e)
               ? (scaled){LG_ONE, lg_mul(g, p, logarithm(g, base))}
               : (scaled){lg_binary(g, LG_OP_POW, base.m, p), lg_mul(g, p, base.s)};
}

static scaled unary_form(const balancer *b, lg_op op, lg_expr a)
{
    lg_graph *g = b->graph;
    if (op == LG_OP_SINH || op == LG_OP_COSH) {
        lg_expr u = limited(b, a), m = op == LG_OP_SINH ? lg_unary(g, LG_OP_TANH, u) : LG_ONE;
        return (scaled){lg_scale(g, 0.5, m), log_add_exp(g, u, lg_neg(g, u))};
    }
    scaled x = form_of(b, a);
    switch (op) {
    case LG_OP_EXP:
        return (scaled){LG_ONE, limited(b, a)};
    case LG_OP_NEG:
        return (scaled){lg_neg(g, x.m), x.s};
    case LG_OP_SQRT:
        return (scaled){lg_unary(g, op, x.m), lg_scale(g, 0.5, x.s)};
    case LG_OP_LOG:
        return (scaled){logarithm(g, x), LG_ZERO};
    default:
        return (scaled){lg_unary(g, op, limited(b, a)), LG_ZERO};
    }
}

static scaled make_form(const balancer *b, lg_expr e)
{
    lg_graph *g = b->graph;
    lg_op op = lg_op_of(g, e);
    if (g->nodes.at[e].arity == 1) {
        return unary_form(b, op, lg_operand(g, e, 0));
    }
    scaled x = form_of(b, lg_operand(g, e, 0)), y = form_of(b, lg_operand(g, e, 1));
    switch (op) {
    case LG_OP_MUL:
        return (scaled){lg_mul(g, x.m, y.m), add_exponents(g, x.s, y.s)};
    case LG_OP_DIV:
        return (scaled){lg_div(g, x.m, y.m), add_exponents(g, x.s, lg_neg(g, y.s))};
    case LG_OP_POW:
        return power_form(b, e, x);
    case LG_OP_ATAN2:
        return (scaled){on_one_scale(g, op, x, y).m, LG_ZERO};
    default:
        return on_one_scale(g, op, x, y);
    }
}

/* e on its balanced operands. A switch keeps its condition, by which a run knows it. */
static lg_expr rebuilt(const balancer *b, lg_expr e)
{
    lg_graph *g = b->graph;
    lg_expr was[LG_MAX_ARITY] = {0}, now[LG_MAX_ARITY] = {0};
    bool changed = false;
    for (int k = 0; k < g->nodes.at[e].arity; k++) {
        was[k] = lg_operand(g, e, k);
        now[k] = balanced(b, was[k]);
        changed = changed || now[k] != was[k];
    }
    if (!changed) {
        return e;
    }
    switch (lg_op_of(g, e)) {
    case LG_OP_SIGN:
    case LG_OP_FLOOR:
        return e;
    case LG_OP_ABS:
        return lg_mul(g, lg_unary(g, LG_OP_SIGN, was[0]), now[0]);
    case LG_OP_MAX:
    case LG_OP_MIN:
        return lg_select(g, lg_lead(g, e), now[0], now[1]);
    case LG_OP_SELECT:
        return lg_select(g, was[0], now[1], now[2]);
    default:
        return lg_rebuild(g, e, now);
    }
}

/* Classifies the nodes, and marks those whose forms are needed. False if none is rewritten. */
static bool plan(const balancer *b)
{
    const lg_graph *g = b->graph;
    bool any = false;
    for (int i = 0; i < b->walk.nodes.count; i++) {
        entry *next = &b->entries[i];
        *next = classify(b, b->walk.nodes.at[i]);
        next->rewritten = next->rewritten && lg_depends(g, b->walk.nodes.at[i], b->kinds);
        next->wanted = next->rewritten;
        any = any || next->rewritten;
    }
    for (int i = b->walk.nodes.count - 1; i >= 0 && any; i--) {
        lg_expr e = b->walk.nodes.at[i];
        for (int k = 0; k < g->nodes.at[e].arity && b->entries[i].wanted; k++) {
            if (reach_of(b, lg_operand(g, e, k)) != MODERATE) {
                entry_of(b, lg_operand(g, e, k))->wanted = true;
            }
        }
    }
    return any;
}

static bool is_switch(const lg_graph *graph, lg_expr e)
{
    return lg_op_switches(lg_op_of(graph, e)) || lg_is_cut(graph, e);
}

static void rewrite(const balancer *b, bool enters_switches)
{
    for (int i = 0; i < b->walk.nodes.count; i++) {
        lg_expr e = b->walk.nodes.at[i];
        entry *next = &b->entries[i];
        if (next->wanted) {
            next->form = make_form(b, e);
        }
        bool stays =
            !lg_depends(b->graph, e, b->kinds) || (!enters_switches && is_switch(b->graph, e));
        b->walk.values.at[i] = next->rewritten ? value_of(b->graph, next->form)
                               : stays         ? e
                                               : rebuilt(b, e);
    }
}

void lg_balance(lg_graph *graph, int count, lg_expr *expressions, unsigned kinds,
                bool enters_switches)
{
    if (graph->keeps_form || !lg_any_depends(graph, count, expressions, LG_EXPONENTIAL)) {
        return;
    }
    balancer b = {.graph = graph, .kinds = kinds};
    if (lg_walk_smooth(graph, &b.walk, count, expressions, LG_EXPONENTIAL,
                       enters_switches ? NULL : is_switch)) {
        b.entries = calloc((size_t)b.walk.nodes.count, sizeof *b.entries);
    }
    if (!b.entries) {
        lg_graph_no_memory(graph);
    } else if (plan(&b)) {
        rewrite(&b, enters_switches);
        for (int i = 0; i < count; i++) {
            expressions[i] = balanced(&b, expressions[i]);
        }
    }
    free(b.entries);
    lg_walk_free(&b.walk);
}
