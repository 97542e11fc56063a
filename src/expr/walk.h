/* Visiting and rewriting expressions without recursion. A failure is kept in the graph. */
#pragma once

#include "expr/graph.h"

/* The nodes under some roots, each once and after its operands. The order follows the structure
 * alone: depth first, operands from left to right. Starts as {0}, and can be used again and again.
 */
typedef struct lg_walk {
    lg_ints nodes;
    lg_ints values; /* one for each node, for the caller; they start as LG_ZERO */
    unsigned generation;
} lg_walk;

/* Visits the nodes that depend on one of `kinds`, or with LG_EVERY_NODE all. False on failure. */
enum { LG_EVERY_NODE = 0 };
bool lg_walk_collect(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots,
                     unsigned kinds);
/* The same, but not into conditions or the operands of sign and floor, whence no derivative comes,
 * nor below a node for which `is_leaf`, which may be null, holds. */
bool lg_walk_smooth(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots, unsigned kinds,
                    bool (*is_leaf)(const lg_graph *graph, lg_expr e));
void lg_walk_free(lg_walk *walk);

/* Where e is in the walk, or LG_NONE. Valid until the graph's next walk,
 * or after lg_walk_resume. */
static inline int lg_walk_find(const lg_graph *graph, const lg_walk *walk, lg_expr e)
{
    int at = e < graph->marks.position.count ? graph->marks.position.at[e] : LG_NONE;
    return at >= 0 && at < walk->nodes.count && walk->nodes.at[at] == e ? at : LG_NONE;
}

/* The walk's value for e, or `absent` if e is not in the walk. */
static inline int lg_walk_value(const lg_graph *graph, const lg_walk *walk, lg_expr e, int absent)
{
    int at = lg_walk_find(graph, walk, e);
    return at == LG_NONE ? absent : walk->values.at[at];
}

void lg_walk_resume(lg_graph *graph, const lg_walk *walk);

bool lg_any_depends(const lg_graph *graph, int count, const lg_expr *roots, unsigned kinds);

/* Rewrites expressions in place, bottom up. `replace` sees each node that depends on one of
 * `kinds`, already on its rewritten operands, and returns it or another. It may build, but not
 * walk. */
typedef lg_expr (*lg_replacer)(lg_graph *graph, void *context, lg_expr e);
void lg_rewrite(lg_graph *graph, int count, lg_expr *expressions, unsigned kinds,
                lg_replacer replace, void *context);

/* Replaces each variable of one of `kinds` by its `initial`,
 * or by zero if it has none; time by 0. */
lg_expr lg_at_start(lg_graph *graph, lg_expr e, unsigned kinds);

/* Appends the variables of one of `kinds` that the roots hold, each once. */
void lg_list_variables(lg_graph *graph, int count, const lg_expr *roots, unsigned kinds,
                       lg_ints *variables);
