#include "expr/powers.h"

#include "expr/walk.h"

#include <stdlib.h>

/* steady * moving * base^exponent. With no power, the exponent is 0. */
typedef struct product {
    lg_expr steady, moving, base;
    double exponent;
} product;

static product plain(const lg_graph *g, lg_expr e)
{
    return lg_depends(g, e, LG_MOVING) ? (product){LG_ONE, e, LG_ONE, 0}
                                       : (product){e, LG_ONE, LG_ONE, 0};
}

static lg_expr times(lg_graph *g, lg_expr a, lg_expr b)
{
    return a < b ? lg_mul(g, a, b) : lg_mul(g, b, a);
}

/* The same, with its power multiplied out. A quotient's series costs no more than a product's. */
static product closed(lg_graph *g, product p)
{
    bool divides = p.exponent == -1 || p.exponent == -0.5;
    lg_expr power =
        lg_binary(g, LG_OP_POW, p.base, lg_constant(g, divides ? -p.exponent : p.exponent));
    return (product){p.steady, divides ? lg_div(g, p.moving, power) : times(g, p.moving, power),
                     LG_ONE, 0};
}

static lg_expr written(lg_graph *g, product p)
{
    return lg_mul(g, p.steady, closed(g, p).moving);
}

/* A moving factor that is the other's base joins its power. */
static product relative_to(product p, product other)
{
    bool joins = p.exponent == 0 && other.exponent != 0 && p.moving == other.base;
    return joins ? (product){p.steady, LG_ONE, other.base, 1} : p;
}

static product multiply(lg_graph *g, product a, product b)
{
    a = relative_to(a, b);
    b = relative_to(b, a);
    bool clash = a.exponent != 0 && b.exponent != 0 && a.base != b.base;
    /* Two moving factors stay grouped as they were, since other products may share a group. */
    if (clash || (a.moving != LG_ONE && b.moving != LG_ONE)) {
        a = closed(g, a);
        b = closed(g, b);
    }
    return (product){times(g, a.steady, b.steady), times(g, a.moving, b.moving),
                     a.exponent != 0 ? a.base : b.base, a.exponent + b.exponent};
}

static product inverse(lg_graph *g, product p)
{
    lg_expr steady = lg_div(g, LG_ONE, p.steady);
    return p.moving == LG_ONE ? (product){steady, LG_ONE, p.base, -p.exponent}
                              : (product){steady, LG_ONE, closed(g, p).moving, -1};
}

static bool are_alike(product a, product b)
{
    return a.moving == b.moving && a.exponent == b.exponent && a.base == b.base;
}

static product gather(lg_graph *g, lg_expr e, const product *x)
{
    lg_op op = lg_op_of(g, e);
    if (op == LG_OP_NEG) {
        return multiply(g, plain(g, lg_constant(g, -1)), x[0]);
    }
    if (op == LG_OP_MUL || op == LG_OP_DIV) {
        return multiply(g, x[0], op == LG_OP_MUL ? x[1] : inverse(g, x[1]));
    }
    if ((op == LG_OP_ADD || op == LG_OP_SUB) && are_alike(x[0], x[1])) {
        return (product){lg_binary(g, op, x[0].steady, x[1].steady), x[0].moving, x[0].base,
                         x[0].exponent};
    }
    lg_expr operands[LG_MAX_ARITY] = {0};
    for (int k = 0; k < g->nodes.at[e].arity; k++) {
        operands[k] = written(g, x[k]);
    }
    if (op == LG_OP_SQRT || (op == LG_OP_POW && lg_is_constant(g, operands[1]))) {
        return (product){LG_ONE, LG_ONE, operands[0],
                         op == LG_OP_SQRT ? 0.5 : lg_value_of(g, operands[1])};
    }
    return plain(g, lg_rebuild(g, e, operands));
}

static product product_of(const lg_graph *graph, const lg_walk *walk, const product *products,
                          lg_expr e)
{
    int at = lg_walk_find(graph, walk, e);
    return at == LG_NONE ? plain(graph, e) : products[at];
}

void lg_gather_powers(lg_graph *graph, int count, lg_expr *expressions)
{
    lg_walk walk = {0};
    bool walked = lg_walk_collect(graph, &walk, count, expressions, LG_MOVING);
    product *products = calloc((size_t)walk.nodes.count + 1, sizeof *products);
    if (walked && products) {
        for (int i = 0; i < walk.nodes.count; i++) {
            lg_expr e = walk.nodes.at[i];
            product x[LG_MAX_ARITY] = {0};
            for (int k = 0; k < graph->nodes.at[e].arity; k++) {
                x[k] = product_of(graph, &walk, products, lg_operand(graph, e, k));
            }
            products[i] = gather(graph, e, x);
        }
        for (int i = 0; i < count; i++) {
            expressions[i] = written(graph, product_of(graph, &walk, products, expressions[i]));
        }
    } else if (walked) {
        lg_graph_no_memory(graph);
    }
    free(products);
    lg_walk_free(&walk);
}
