/* Simplifying an expression for a reader. */
#pragma once

#include "expr/graph.h"

/* An equal expression with its terms collected, or e itself if that is much shorter or the work
 * would exceed *budget, which it lowers. See lg_algebra for `in_equation`. */
lg_expr lg_tidy(lg_graph *graph, lg_expr e, bool in_equation, long long *budget);
