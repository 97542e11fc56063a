/* Which expressions are smooth enough to be read from a few values along a step. */
#include "expr/derive.h"
#include "expr/walk.h"

#include <math.h>

enum { HIGHEST_DEGREE = 16, WILD = HIGHEST_DEGREE + 1 };

/* The degree of a node in the moving variables and in their sines, cosines and roots. */
static int degree_of(const lg_graph *graph, lg_expr e, const int *of)
{
    const lg_node *node = &graph->nodes.at[e];
    int most = of[0] > of[1] ? of[0] : of[1];
    switch (node->op) {
    case LG_OP_VARIABLE:
        return lg_depends(graph, e, LG_SOLVED) ? WILD : 1;
    case LG_OP_NEG:
    case LG_OP_ADD:
    case LG_OP_SUB:
        return most;
    case LG_OP_MUL:
        return of[0] + of[1];
    case LG_OP_DIV:
        return of[1] == 0 ? of[0] : WILD;
    case LG_OP_SIN:
    case LG_OP_COS:
    case LG_OP_SQRT:
    case LG_OP_HYPOT:
        return 1;
    case LG_OP_SELECT:
        return of[0] > 0 ? WILD : of[1] > of[2] ? of[1] : of[2];
    case LG_OP_POW: {
        double power =
            lg_is_constant(graph, node->operand[1]) ? lg_value_of(graph, node->operand[1]) : -1;
        return power > 0 && power <= HIGHEST_DEGREE ? of[0] * (int)ceil(power) : WILD;
    }
    default:
        return WILD;
    }
}

bool lg_is_tame(lg_graph *graph, lg_expr e)
{
    lg_walk walk = {0};
    int degree = 0;
    lg_walk_collect(graph, &walk, 1, &e, LG_MOVING);
    for (int i = 0; i < walk.nodes.count && degree < WILD; i++) {
        lg_expr node = walk.nodes.at[i];
        int of[3] = {0};
        for (int k = 0; k < graph->nodes.at[node].arity && k < 3; k++) {
            of[k] = lg_walk_value(graph, &walk, lg_operand(graph, node, k), 0);
        }
        degree = walk.values.at[i] = degree_of(graph, node, of);
    }
    lg_walk_free(&walk);
    return degree < WILD;
}
