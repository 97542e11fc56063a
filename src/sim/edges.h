/* Where an event's expression jumps.
 *
 * A remainder or a staircase can reach zero by a jump, and never change sign. So each floor, sign
 * and ifelse in the expression has an edge: a continuous signal that changes sign where it jumps.
 * Edges are searched as events are, and the values just before and after a crossing decide. */
#pragma once

#include "derive/system.h"

typedef struct lg_edge {
    lg_expr operand;
    bool repeats;   /* it is a floor's, at each whole value of the operand; else it is at zero */
    lg_expr signal; /* sin(pi operand), or the operand */
} lg_edge;
typedef LG_LIST(lg_edge) lg_edges;

/* Appends the edges of e. The knots of tables count only `with_tables`, since only their slopes
 * jump. A failure is kept in the graph. */
void lg_edges_find(lg_graph *graph, lg_expr e, bool with_tables, lg_edges *edges);
