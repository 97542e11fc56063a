/* Forward and reverse differentiation on the graph (Griewank and Walther,
 * Evaluating Derivatives). */
#include "expr/derive.h"

#include "base/number.h"
#include "expr/balance.h"
#include "expr/walk.h"

#include <float.h>
#include <stdlib.h>

static lg_expr call_partial(lg_graph *graph, lg_expr e, int k)
{
    const lg_function *function = graph->functions.at[graph->nodes.at[e].third];
    lg_expr arguments[LG_MAX_ARITY];
    for (int i = 0; i < function->arity; i++) {
        arguments[i] = lg_operand(graph, e, i);
    }
    lg_expr partial = function->differentiate
                          ? function->differentiate(graph, function->data, arguments, k)
                          : LG_NONE;
    if (partial == LG_NONE) {
        lg_error error;
        lg_error_format(&error, "the function '%s' has no derivative by its argument %d",
                        function->name, k + 1);
        return lg_graph_fail(graph, LG_INVALID, error.message);
    }
    return partial;
}

static lg_expr one_minus_square(lg_graph *graph, lg_expr a)
{
    return lg_sub(graph, LG_ONE, lg_mul(graph, a, a));
}

/* seed * d e/d a for e = op(a). */
static lg_expr chain_unary(lg_graph *g, lg_expr e, lg_expr seed)
{
    lg_expr a = lg_operand(g, e, 0);
    switch (lg_op_of(g, e)) {
    case LG_OP_NEG:
        return lg_neg(g, seed);
    case LG_OP_SQRT:
        return lg_div(g, lg_scale(g, 0.5, seed), e);
    case LG_OP_SIN:
        return lg_mul(g, lg_unary(g, LG_OP_COS, a), seed);
    case LG_OP_COS:
        return lg_neg(g, lg_mul(g, lg_unary(g, LG_OP_SIN, a), seed));
    case LG_OP_TAN:
        return lg_mul(g, lg_add(g, LG_ONE, lg_mul(g, e, e)), seed);
    case LG_OP_ASIN:
        return lg_div(g, seed, lg_unary(g, LG_OP_SQRT, one_minus_square(g, a)));
    case LG_OP_ACOS:
        return lg_neg(g, lg_div(g, seed, lg_unary(g, LG_OP_SQRT, one_minus_square(g, a))));
    case LG_OP_SINH:
        return lg_mul(g, lg_unary(g, LG_OP_COSH, a), seed);
    case LG_OP_COSH:
        return lg_mul(g, lg_unary(g, LG_OP_SINH, a), seed);
    case LG_OP_TANH:
        return lg_mul(g, one_minus_square(g, e), seed);
    case LG_OP_EXP:
        return lg_mul(g, e, seed);
    case LG_OP_LOG:
        return lg_div(g, seed, a);
    case LG_OP_ABS:
        return lg_mul(g, lg_unary(g, LG_OP_SIGN, a), seed);
    case LG_OP_ASINH:
        return lg_div(g, seed, lg_binary(g, LG_OP_HYPOT, a, LG_ONE));
    case LG_OP_ACOSH: {
        lg_expr below = lg_unary(g, LG_OP_SQRT, lg_sub(g, a, LG_ONE));
        return lg_div(g, seed, lg_mul(g, below, lg_unary(g, LG_OP_SQRT, lg_add(g, a, LG_ONE))));
    }
    case LG_OP_ATANH:
        return lg_div(g, seed, one_minus_square(g, a));
    case LG_OP_ERF: {
        lg_expr bell = lg_unary(g, LG_OP_EXP, lg_neg(g, lg_mul(g, a, a)));
        return lg_mul(g, bell, lg_scale(g, LG_TWO_OVER_ROOT_PI, seed));
    }
    case LG_OP_LOGISTIC: { /* e (1 - e) would lose the tail where e is near 1 */
        lg_expr root = lg_unary(g, LG_OP_SECH, lg_scale(g, 0.5, a));
        return lg_mul(g, lg_mul(g, root, root), lg_scale(g, 0.25, seed));
    }
    case LG_OP_SECH:
        return lg_neg(g, lg_mul(g, lg_mul(g, e, lg_unary(g, LG_OP_TANH, a)), seed));
    default:
        return LG_ZERO;
    }
}

static lg_expr power_partial(lg_graph *g, lg_expr e, int k)
{
    lg_expr a = lg_operand(g, e, 0), b = lg_operand(g, e, 1);
    if (k == 0) {
        return lg_mul(g, b, lg_binary(g, LG_OP_POW, a, lg_sub(g, b, LG_ONE)));
    }
    /* a^b log a tends to 0 with a. A sum of its own keeps DBL_MIN from merging with a's terms. */
    lg_expr pair[] = {a, g->is_unseen ? lg_constant(g, DBL_MIN) : LG_ZERO};
    a = g->is_unseen ? lg_graph_intern(g, LG_OP_ADD, 2, pair, 0) : a;
    return lg_mul(g, e, lg_unary(g, LG_OP_LOG, a));
}

/* seed * d e/d operand k, for any e that does not choose between branches. */
static lg_expr chain(lg_graph *g, lg_expr e, int k, lg_expr seed)
{
    if (seed == LG_ZERO) {
        return LG_ZERO;
    }
    if (lg_op_of(g, e) == LG_OP_CALL) {
        return lg_mul(g, call_partial(g, e, k), seed);
    }
    if (g->nodes.at[e].arity == 1) {
        return chain_unary(g, e, seed);
    }
    lg_expr a = lg_operand(g, e, 0), b = lg_operand(g, e, 1), other = k == 0 ? b : a;
    switch (lg_op_of(g, e)) {
    case LG_OP_ADD:
        return seed;
    case LG_OP_SUB:
        return k == 0 ? seed : lg_neg(g, seed);
    case LG_OP_MUL: /* a square's two partials are given as one */
        return a != b   ? lg_mul(g, other, seed)
               : k == 0 ? lg_mul(g, a, lg_scale(g, 2, seed))
                        : LG_ZERO;
    case LG_OP_DIV:
        return lg_div(g, k == 0 ? seed : lg_neg(g, lg_mul(g, e, seed)), b);
    case LG_OP_POW:
        return lg_mul(g, power_partial(g, e, k), seed);
    case LG_OP_HYPOT:
        return lg_mul(g, lg_div(g, k == 0 ? a : b, e), seed);
    case LG_OP_LOGADDEXP:
        if (lg_neg(g, a) == b) { /* log(2 cosh(a)): its two partials are given as one */
            return k == 0 ? lg_mul(g, lg_unary(g, LG_OP_TANH, a), seed) : LG_ZERO;
        }
        return lg_mul(g, lg_unary(g, LG_OP_LOGISTIC, lg_sub(g, k == 0 ? a : b, other)), seed);
    default: { /* atan2 */
        lg_expr numerator = lg_scale(g, k == 0 ? 1 : -1, lg_mul(g, other, seed));
        lg_expr aa = lg_mul(g, a, a);
        return lg_div(g, numerator, lg_add(g, aa, lg_mul(g, b, b)));
    }
    }
}

static bool is_branch(const lg_graph *graph, lg_expr e)
{
    lg_op op = lg_op_of(graph, e);
    return op == LG_OP_SELECT || op == LG_OP_MIN || op == LG_OP_MAX;
}

/* The derivative of e from those of its operands, which are the walk's values. */
static lg_expr tangent(lg_graph *graph, const lg_walk *walk, lg_expr e)
{
    int arity = graph->nodes.at[e].arity;
    lg_expr of[LG_MAX_ARITY] = {LG_ZERO}, sum = LG_ZERO;
    for (int k = 0; k < arity; k++) {
        of[k] = lg_walk_value(graph, walk, lg_operand(graph, e, k), LG_ZERO);
    }
    if (lg_op_of(graph, e) == LG_OP_SELECT) {
        return lg_select(graph, lg_operand(graph, e, 0), of[1], of[2]);
    }
    if (is_branch(graph, e)) {
        return lg_select(graph, lg_lead(graph, e), of[0], of[1]);
    }
    for (int k = 0; k < arity; k++) {
        sum = lg_add(graph, sum, chain(graph, e, k, of[k]));
    }
    lg_walk_resume(graph, walk); /* a function's derivative may have walked */
    return sum;
}

static bool has_rate(const lg_graph *graph, lg_expr e)
{
    return graph->rates.at[e] != LG_NONE;
}

static bool has_unaccelerated_rate(const lg_graph *graph, lg_expr e)
{
    return has_rate(graph, e) && !lg_depends(graph, e, LG_VELOCITY);
}

static lg_expr refuse_rate(lg_graph *graph, lg_kind kind)
{
    return lg_graph_fail(
        graph, LG_INVALID,
        kind == LG_STATE_RATE ? "the rate of a state has no time derivative; differentiate the "
                                "expression given to m:rate"
        : kind == LG_SENSITIVITY
            ? "a sensitivity has no time derivative; take that of the expression in it"
            : "an acceleration or a reaction has no time derivative");
}

static void differentiate_in_time(lg_graph *graph, int count, lg_expr *expressions,
                                  bool accelerated)
{
    bool (*known)(const lg_graph *, lg_expr) = accelerated ? has_rate : has_unaccelerated_rate;
    lg_walk walk = {0};
    lg_balance(graph, count, expressions, LG_MOVING, true);
    lg_walk_smooth(graph, &walk, count, expressions, LG_MOVING, known);
    for (int i = 0; i < walk.nodes.count; i++) {
        lg_expr e = walk.nodes.at[i];
        const lg_variable *variable = lg_variable_of(graph, e);
        if (known(graph, e)) {
            walk.values.at[i] = graph->rates.at[e];
        } else if (variable) {
            walk.values.at[i] = has_rate(graph, e) ? LG_ZERO : refuse_rate(graph, variable->kind);
        } else {
            walk.values.at[i] = tangent(graph, &walk, e);
            if (accelerated || !lg_depends(graph, e, LG_VELOCITY)) {
                lg_graph_set_rate(graph, e, walk.values.at[i]);
            }
        }
    }
    for (int i = 0; i < count; i++) {
        expressions[i] = lg_walk_value(graph, &walk, expressions[i], LG_ZERO);
    }
    lg_walk_free(&walk);
}

lg_expr lg_ddt(lg_graph *graph, lg_expr e)
{
    if (has_rate(graph, e)) {
        return graph->rates.at[e];
    }
    differentiate_in_time(graph, 1, &e, true);
    return e;
}

void lg_ddt_unaccelerated(lg_graph *graph, int count, lg_expr *expressions)
{
    differentiate_in_time(graph, count, expressions, false);
}

lg_expr lg_diff(lg_graph *graph, lg_expr e, lg_expr variable)
{
    if (!lg_variable_of(graph, variable)) {
        return lg_graph_fail(graph, LG_INVALID, "a derivative is taken by a variable");
    }
    lg_walk walk = {0};
    lg_kind kind = lg_variable_of(graph, variable)->kind;
    lg_balance(graph, 1, &e, kind, true);
    lg_walk_smooth(graph, &walk, 1, &e, kind, NULL);
    for (int i = 0; i < walk.nodes.count; i++) {
        lg_expr node = walk.nodes.at[i];
        walk.values.at[i] = node == variable ? LG_ONE : tangent(graph, &walk, node);
    }
    lg_expr derivative = lg_walk_value(graph, &walk, e, LG_ZERO);
    lg_walk_free(&walk);
    return derivative;
}

static void add_adjoint(lg_graph *graph, lg_walk *walk, lg_expr e, lg_expr amount)
{
    int at = lg_walk_find(graph, walk, e);
    if (at != LG_NONE) {
        walk->values.at[at] = lg_add(graph, walk->values.at[at], amount);
    }
}

static void push_partial(lg_graph *graph, lg_partials *partials, lg_expr variable, lg_expr value)
{
    if (value != LG_ZERO && !LG_PUSH(*partials, (lg_partial){variable, value})) {
        lg_graph_no_memory(graph);
    }
}

/* Going backward into a branch not taken would multiply its NaN by zero, so a branch is
 * differentiated forward, once for each of its variables. */
static void push_branch_partials(lg_graph *graph, lg_expr branch, lg_expr adjoint, unsigned kinds,
                                 lg_partials *partials)
{
    lg_ints variables = {0};
    lg_list_variables(graph, 1, &branch, kinds, &variables);
    for (int i = 0; i < variables.count; i++) {
        lg_expr partial = lg_diff(graph, branch, variables.at[i]);
        push_partial(graph, partials, variables.at[i], lg_mul(graph, adjoint, partial));
    }
    free(variables.at);
}

/* Sums the partials from `first` on that have the same variable. */
static void merge_partials(lg_graph *graph, lg_partials *partials, int first)
{
    lg_ints variables = {0};
    lg_walk walk = {0};
    if (!LG_RESERVE(variables, partials->count - first)) {
        lg_graph_no_memory(graph);
        return;
    }
    for (int i = first; i < partials->count; i++) {
        variables.at[variables.count++] = partials->at[i].variable;
    }
    lg_walk_collect(graph, &walk, variables.count, variables.at, LG_EVERY_NODE);
    for (int i = first; i < partials->count; i++) {
        add_adjoint(graph, &walk, partials->at[i].variable, partials->at[i].value);
    }
    partials->count = first;
    for (int i = 0; i < walk.nodes.count; i++) {
        push_partial(graph, partials, walk.nodes.at[i], walk.values.at[i]);
    }
    free(variables.at);
    lg_walk_free(&walk);
}

static void propagate_adjoints(lg_graph *graph, lg_walk *walk)
{
    for (int i = walk->nodes.count - 1; i >= 0; i--) {
        lg_expr e = walk->nodes.at[i];
        for (int k = 0; k < graph->nodes.at[e].arity && !is_branch(graph, e); k++) {
            lg_expr operand = lg_operand(graph, e, k);
            if (lg_walk_find(graph, walk, operand) != LG_NONE) {
                lg_expr amount = chain(graph, e, k, walk->values.at[i]);
                lg_walk_resume(graph, walk); /* a function's derivative may have walked */
                add_adjoint(graph, walk, operand, amount);
            }
        }
    }
}

/* Starts the walk of a gradient, with the weights as the roots' adjoints. */
static void seed_adjoints(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots,
                          const lg_expr *weights, unsigned kinds)
{
    lg_ints balanced = {0};
    if (lg_any_depends(graph, count, roots, LG_SENSITIVITY)) {
        lg_graph_fail(graph, LG_INVALID, "a sensitivity has no derivative of its own");
    }
    if (!LG_RESERVE(balanced, count)) {
        lg_graph_no_memory(graph);
        return;
    }
    for (int i = 0; i < count; i++) {
        balanced.at[i] = roots[i];
    }
    lg_balance(graph, count, balanced.at, kinds, true);
    lg_walk_smooth(graph, walk, count, balanced.at, kinds, is_branch);
    for (int i = 0; i < count; i++) {
        add_adjoint(graph, walk, balanced.at[i], weights ? weights[i] : LG_ONE);
    }
    free(balanced.at);
}

void lg_gradient(lg_graph *graph, int count, const lg_expr *roots, const lg_expr *weights,
                 unsigned kinds, lg_partials *partials)
{
    lg_walk walk = {0};
    seed_adjoints(graph, &walk, count, roots, weights, kinds);
    propagate_adjoints(graph, &walk);
    int first = partials->count;
    bool branched = false;
    for (int i = 0; i < walk.nodes.count; i++) {
        lg_expr e = walk.nodes.at[i], adjoint = walk.values.at[i];
        if (lg_variable_of(graph, e)) {
            push_partial(graph, partials, e, adjoint);
        } else if (is_branch(graph, e) && adjoint != LG_ZERO) {
            push_branch_partials(graph, e, adjoint, kinds, partials);
            branched = true;
        }
    }
    lg_walk_free(&walk);
    if (branched) {
        merge_partials(graph, partials, first);
    }
}
