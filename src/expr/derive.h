/* Derivatives of expressions. A failure is kept in the graph. */
#pragma once

#include "expr/graph.h"

/* The total time derivative. It fails on a variable that has no rate, such as a multiplier. */
lg_expr lg_ddt(lg_graph *graph, lg_expr e);
/* In place: the total time derivatives, with every acceleration taken as zero. */
void lg_ddt_unaccelerated(lg_graph *graph, int count, lg_expr *expressions);
lg_expr lg_diff(lg_graph *graph, lg_expr e, lg_expr variable);

typedef struct lg_partial {
    lg_expr variable, value;
} lg_partial;

typedef struct lg_partials {
    lg_partial *at;
    int count, capacity;
} lg_partials; /* an LG_LIST */

/* Appends the partial derivatives that are not zero of sum weights[i] roots[i], with the weights
 * held constant, by the variables of one of `kinds`. Null weights are ones. Linear in the roots'
 * size. */
void lg_gradient(lg_graph *graph, int count, const lg_expr *roots, const lg_expr *weights,
                 unsigned kinds, lg_partials *partials);

/* An expression for the size of e before its sums cancel: e is rounded by some epsilons of it. */
lg_expr lg_magnitude(lg_graph *graph, lg_expr e);
/* The same, but a min or max has only the rounding of the operand that it takes. */
lg_expr lg_branch_magnitude(lg_graph *graph, lg_expr e);

/* Whether e is of low degree in the motion and in sines, cosines and roots of it. Such an
 * expression has no jump, pole or spike to hide between a few of its values along a step. */
bool lg_is_tame(lg_graph *graph, lg_expr e);
