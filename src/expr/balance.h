/* Quotients of exponentials, rewritten so that their derivatives do not overflow. */
#pragma once

#include "expr/graph.h"

/* In place: equal expressions whose derivatives by the variables of `kinds` form no huge number on
 * the way to a moderate one. Every switch keeps its condition; with `enters_switches` false, it
 * keeps its branches too. A failure is kept in the graph. */
void lg_balance(lg_graph *graph, int count, lg_expr *expressions, unsigned kinds,
                bool enters_switches);
