/* Holding the switches of an expression: abs, sign, floor, min, max, ifelse and the cuts of atan.
 *
 * A held switch reads its branch from a variable, so that the expression is smooth until that
 * variable is changed. */
#pragma once

#include "expr/graph.h"

/* The variable that is to hold the value of `live`: sign(x), floor(x) or ifelse(x, 1, 0). LG_NONE
 * leaves the switch as it is. */
typedef lg_expr (*lg_switch_holder)(lg_graph *graph, void *context, lg_expr live);

/* The node e with its branch held, if it is a switch on the motion; else e. A switch on a reaction
 * stays live, since it is part of the solve itself. */
lg_expr lg_switch_hold(lg_graph *graph, lg_expr e, lg_switch_holder holder, void *context);
/* The same, and for a cut too, whose switches may hold one another in their operands. */
lg_expr lg_switch_or_cut_hold(lg_graph *graph, lg_expr e, lg_switch_holder holder, void *context);
