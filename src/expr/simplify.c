/* The constructors. Each folds constants and identities by looking one level down; none expands. */
#include "base/number.h"
#include "expr/graph.h"

#include <math.h>

static lg_expr pair(lg_graph *graph, lg_op op, lg_expr a, lg_expr b)
{
    return lg_graph_intern(graph, op, 2, (lg_expr[]){a, b}, 0);
}

/* An expression as factor * base. A constant's base is LG_ONE. */
typedef struct multiple {
    double factor;
    lg_expr base;
} multiple;

static multiple as_multiple(const lg_graph *graph, lg_expr e)
{
    const lg_node *node = &graph->nodes.at[e];
    if (node->op == LG_OP_CONSTANT) {
        return (multiple){node->value, LG_ONE};
    }
    if (node->op == LG_OP_NEG) {
        return (multiple){-1, node->operand[0]};
    }
    if (node->op == LG_OP_MUL && lg_is_constant(graph, node->operand[0])) {
        return (multiple){lg_value_of(graph, node->operand[0]), node->operand[1]};
    }
    return (multiple){1, e};
}

lg_expr lg_scale(lg_graph *graph, double factor, lg_expr a)
{
    multiple inner = as_multiple(graph, a);
    double product = factor * inner.factor;
    if (factor == 0 || a == LG_ZERO) {
        return LG_ZERO;
    }
    if (inner.base == LG_ONE) {
        return lg_constant(graph, product);
    }
    if (product == 1) {
        return inner.base;
    }
    if (product == -1) {
        return lg_graph_intern(graph, LG_OP_NEG, 1, &inner.base, 0);
    }
    if (!isnormal(product)) { /* the factors overflow or vanish together, but may not apart */
        return pair(graph, LG_OP_MUL, lg_constant(graph, factor), a);
    }
    return pair(graph, LG_OP_MUL, lg_constant(graph, product), inner.base);
}

lg_expr lg_neg(lg_graph *graph, lg_expr a)
{
    return lg_scale(graph, -1, a);
}

/* If e is factor * f(x)^2, with f the operation `op`, gives the factor and x; else factor 0. */
static multiple as_square_of(const lg_graph *graph, lg_op op, lg_expr e)
{
    multiple outer = as_multiple(graph, e);
    if (lg_op_of(graph, outer.base) != LG_OP_MUL) {
        return (multiple){0, LG_NONE};
    }
    multiple a = as_multiple(graph, lg_operand(graph, outer.base, 0)),
             b = as_multiple(graph, lg_operand(graph, outer.base, 1));
    return a.base == b.base && lg_op_of(graph, a.base) == op
               ? (multiple){outer.factor * a.factor * b.factor, lg_operand(graph, a.base, 0)}
               : (multiple){0, LG_NONE};
}

/* The k for which a + b is k (sin^2 x + cos^2 x), or 0. */
static double pythagorean_factor(const lg_graph *graph, lg_expr a, lg_expr b)
{
    multiple sine = as_square_of(graph, LG_OP_SIN, a),
             cosine = as_square_of(graph, LG_OP_COS, sine.factor != 0 ? b : a);
    sine = sine.factor != 0 ? sine : as_square_of(graph, LG_OP_SIN, b);
    return sine.factor == cosine.factor && sine.base == cosine.base ? sine.factor : 0;
}

/* a + sign b. Like terms are collected, and a negative term turns a sum into a difference. */
static lg_expr combine(lg_graph *graph, lg_expr a, double sign, lg_expr b)
{
    if (b == LG_ZERO) {
        return a;
    }
    if (a == LG_ZERO) {
        return lg_scale(graph, sign, b);
    }
    multiple x = as_multiple(graph, a), y = as_multiple(graph, b);
    if (x.base == y.base) {
        return lg_scale(graph, x.factor + sign * y.factor, x.base);
    }
    double constant = sign > 0 ? pythagorean_factor(graph, a, b) : 0;
    if (constant != 0) {
        return lg_constant(graph, constant);
    }
    if (y.factor == -1 && y.base != LG_ONE) {
        b = y.base;
        sign = -sign;
    }
    if (x.factor == -1 && x.base != LG_ONE) {
        return sign > 0 ? pair(graph, LG_OP_SUB, b, x.base)
                        : lg_neg(graph, pair(graph, LG_OP_ADD, x.base, b));
    }
    return pair(graph, sign > 0 ? LG_OP_ADD : LG_OP_SUB, a, b);
}

lg_expr lg_add(lg_graph *graph, lg_expr a, lg_expr b)
{
    return combine(graph, a, 1, b);
}

lg_expr lg_sub(lg_graph *graph, lg_expr a, lg_expr b)
{
    return combine(graph, a, -1, b);
}

/* A product or quotient, with the operands' signs taken outside, where sums absorb them. */
static lg_expr signed_pair(lg_graph *graph, lg_op op, lg_expr a, lg_expr b)
{
    bool a_negated = lg_op_of(graph, a) == LG_OP_NEG, b_negated = lg_op_of(graph, b) == LG_OP_NEG;
    lg_expr e = pair(graph, op, a_negated ? lg_operand(graph, a, 0) : a,
                     b_negated ? lg_operand(graph, b, 0) : b);
    return a_negated != b_negated ? lg_neg(graph, e) : e;
}

/* Whether e is the root of a sum of up to three squares, as a vector's norm is. Its powers are
 * smooth at zero, but only when they are not written through the root. */
static bool is_norm(const lg_graph *graph, lg_expr e)
{
    if (lg_op_of(graph, e) != LG_OP_SQRT) {
        return lg_op_of(graph, e) == LG_OP_HYPOT;
    }
    lg_expr rest = lg_operand(graph, e, 0);
    for (int terms = 0; terms < 3; terms++) {
        bool is_sum = lg_op_of(graph, rest) == LG_OP_ADD;
        lg_expr term = is_sum ? lg_operand(graph, rest, 1) : rest;
        if (lg_op_of(graph, term) != LG_OP_MUL ||
            lg_operand(graph, term, 0) != lg_operand(graph, term, 1)) {
            return false;
        }
        if (!is_sum) {
            return true;
        }
        rest = lg_operand(graph, rest, 0);
    }
    return false;
}

static lg_expr square_of_norm(lg_graph *graph, lg_expr norm)
{
    lg_expr x = lg_operand(graph, norm, 0), y = lg_operand(graph, norm, 1);
    if (lg_op_of(graph, norm) == LG_OP_SQRT) {
        return x;
    }
    lg_expr squares[2];
    for (int k = 0; k < 2; k++) {
        lg_expr side = k == 0 ? x : y;
        squares[k] = lg_is_constant(graph, side) ? lg_scale(graph, lg_value_of(graph, side), side)
                                                 : signed_pair(graph, LG_OP_MUL, side, side);
    }
    return lg_add(graph, squares[0], squares[1]);
}

lg_expr lg_mul(lg_graph *graph, lg_expr a, lg_expr b)
{
    if (lg_is_constant(graph, a)) {
        return lg_scale(graph, lg_value_of(graph, a), b);
    }
    if (lg_is_constant(graph, b)) {
        return lg_scale(graph, lg_value_of(graph, b), a);
    }
    if (a == b && lg_op_of(graph, a) == LG_OP_ABS) {
        return lg_mul(graph, lg_operand(graph, a, 0), lg_operand(graph, a, 0));
    }
    return a == b && is_norm(graph, a) ? square_of_norm(graph, a)
                                       : signed_pair(graph, LG_OP_MUL, a, b);
}

lg_expr lg_div(lg_graph *graph, lg_expr a, lg_expr b)
{
    if (lg_is_constant(graph, b)) {
        double divisor = lg_value_of(graph, b);
        int exponent;
        if (lg_is_constant(graph, a)) {
            return lg_constant(graph, lg_value_of(graph, a) / divisor);
        }
        if (fabs(frexp(divisor, &exponent)) == 0.5 && isnormal(1 / divisor)) {
            return lg_scale(graph, 1 / divisor, a); /* exact for a power of two */
        }
    }
    return a == LG_ZERO ? LG_ZERO : signed_pair(graph, LG_OP_DIV, a, b);
}

lg_expr lg_lead(lg_graph *graph, lg_expr extreme)
{
    lg_expr a = lg_operand(graph, extreme, 0), b = lg_operand(graph, extreme, 1);
    return lg_op_of(graph, extreme) == LG_OP_MAX ? lg_sub(graph, a, b) : lg_sub(graph, b, a);
}

lg_expr lg_mod(lg_graph *graph, lg_expr a, lg_expr b)
{
    return lg_sub(graph, a, lg_mul(graph, b, lg_unary(graph, LG_OP_FLOOR, lg_div(graph, a, b))));
}

static lg_expr power(lg_graph *graph, lg_expr a, lg_expr b)
{
    double exponent = lg_is_constant(graph, b) ? lg_value_of(graph, b) : NAN;
    if (exponent == 0 || exponent == 1) {
        return exponent == 0 ? LG_ONE : a;
    }
    if (exponent == 2) {
        return lg_mul(graph, a, a);
    }
    if (exponent > 1 && is_norm(graph, a)) {
        lg_expr square = square_of_norm(graph, a);
        return pair(graph, LG_OP_POW, square, lg_constant(graph, exponent / 2));
    }
    if (exponent == -1) {
        return lg_div(graph, LG_ONE, a);
    }
    return exponent == 0.5 ? lg_unary(graph, LG_OP_SQRT, a) : pair(graph, LG_OP_POW, a, b);
}

/* asin(sin(u)), which is u - k pi for even k and its negative for odd k. */
static lg_expr triangle_wave(lg_graph *graph, lg_expr u)
{
    lg_expr half_turns = lg_add(graph, lg_scale(graph, 1 / LG_PI, u), lg_constant(graph, 0.5));
    lg_expr k = lg_unary(graph, LG_OP_FLOOR, half_turns);
    lg_expr odd = lg_mod(graph, k, lg_constant(graph, 2));
    lg_expr side = lg_sub(graph, LG_ONE, lg_scale(graph, 2, odd));
    return lg_mul(graph, side, lg_sub(graph, u, lg_scale(graph, LG_PI, k)));
}

/* A function of what it inverts may have kinks. They are written as switches, which a run locates.
 * Gives LG_NONE for anything else. */
static lg_expr show_kinks(lg_graph *graph, lg_op op, lg_expr a)
{
    lg_op inner = lg_op_of(graph, a);
    if (op == LG_OP_SQRT && inner == LG_OP_MUL &&
        lg_operand(graph, a, 0) == lg_operand(graph, a, 1)) {
        return lg_unary(graph, LG_OP_ABS, lg_operand(graph, a, 0));
    }
    if (op == LG_OP_ASIN && inner == LG_OP_SIN) {
        return triangle_wave(graph, lg_operand(graph, a, 0));
    }
    if (op == LG_OP_ACOS && inner == LG_OP_COS) {
        lg_expr quarter = lg_constant(graph, LG_PI / 2);
        lg_expr u = lg_sub(graph, lg_operand(graph, a, 0), quarter);
        return lg_add(graph, quarter, triangle_wave(graph, u));
    }
    return LG_NONE;
}

lg_expr lg_unary(lg_graph *graph, lg_op op, lg_expr a)
{
    if (op == LG_OP_NEG) {
        return lg_neg(graph, a);
    }
    if (lg_is_constant(graph, a)) {
        return lg_constant(graph, lg_op_apply(op, lg_value_of(graph, a), 0));
    }
    lg_expr kinked = show_kinks(graph, op, a);
    return kinked != LG_NONE ? kinked : lg_graph_intern(graph, op, 1, &a, 0);
}

lg_expr lg_binary(lg_graph *graph, lg_op op, lg_expr a, lg_expr b)
{
    if (lg_is_constant(graph, a) && lg_is_constant(graph, b)) {
        return lg_constant(graph, lg_op_apply(op, lg_value_of(graph, a), lg_value_of(graph, b)));
    }
    switch (op) {
    case LG_OP_ADD:
        return lg_add(graph, a, b);
    case LG_OP_SUB:
        return lg_sub(graph, a, b);
    case LG_OP_MUL:
        return lg_mul(graph, a, b);
    case LG_OP_DIV:
        return lg_div(graph, a, b);
    case LG_OP_POW:
        return power(graph, a, b);
    case LG_OP_MIN:
    case LG_OP_MAX:
        return a == b ? a : pair(graph, op, a, b);
    case LG_OP_HYPOT: /* beside a zero it has the kink of abs, which a run must locate */
        return a == LG_ZERO || b == LG_ZERO ? lg_unary(graph, LG_OP_ABS, lg_add(graph, a, b))
                                            : pair(graph, op, a, b);
    default:
        return pair(graph, op, a, b);
    }
}

lg_expr lg_select(lg_graph *graph, lg_expr condition, lg_expr a, lg_expr b)
{
    if (lg_is_constant(graph, condition)) {
        double c = lg_value_of(graph, condition);
        return c > 0 ? a : c <= 0 ? b : condition;
    }
    return a == b ? a : lg_graph_intern(graph, LG_OP_SELECT, 3, (lg_expr[]){condition, a, b}, 0);
}

lg_expr lg_call(lg_graph *graph, int function, const lg_expr *arguments)
{
    if (function == LG_NONE) {
        return LG_ZERO; /* lg_graph_function has failed, and kept the cause */
    }
    const lg_function *callee = graph->functions.at[function];
    double numbers[LG_MAX_ARITY];
    for (int k = 0; k < callee->arity; k++) {
        if (!lg_is_constant(graph, arguments[k])) {
            return lg_graph_intern(graph, LG_OP_CALL, callee->arity, arguments, function);
        }
        numbers[k] = lg_value_of(graph, arguments[k]);
    }
    return lg_constant(graph, callee->evaluate(callee->data, numbers));
}

lg_expr lg_rebuild(lg_graph *graph, lg_expr e, const lg_expr *operands)
{
    lg_node node = graph->nodes.at[e];
    if (node.op == LG_OP_CALL) {
        return lg_call(graph, node.third, operands);
    }
    if (lg_is_cut(graph, e) && lg_depends(graph, operands[0], LG_MOVING)) {
        return lg_graph_intern(graph, LG_OP_ATAN2, 2, operands, LG_CUT);
    }
    switch (node.arity) {
    case 0:
        return e;
    case 1:
        return lg_unary(graph, node.op, operands[0]);
    case 2:
        return lg_binary(graph, node.op, operands[0], operands[1]);
    default:
        return lg_select(graph, operands[0], operands[1], operands[2]);
    }
}
