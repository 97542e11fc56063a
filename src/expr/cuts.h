/* Where a script's atan jumps: atan(y, x) on the negative x axis, and atan(u) at a pole of u.
 *
 * Such a node is marked as a cut, and counts as a switch. The angles that joints measure never come
 * near theirs, and have no mark. */
#pragma once

#include "expr/graph.h"

/* atan2(y, x), as a cut if the motion can make it jump. */
lg_expr lg_atan(lg_graph *graph, lg_expr y, lg_expr x);
/* The same value as the cut e, from branches that are each smooth across it. `choose` makes each
 * choice between them, in place of lg_select. It does not walk the graph. */
typedef lg_expr (*lg_chooser)(void *context, lg_expr condition, lg_expr a, lg_expr b);
lg_expr lg_cut_open(lg_graph *graph, lg_expr e, lg_chooser choose, void *context);
/* e with the marks taken off. */
lg_expr lg_without_cuts(lg_graph *graph, lg_expr e);
