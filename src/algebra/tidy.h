/* Simplifying an expression for a reader. */
#pragma once

#include "expr/graph.h"

/* An equal expression with its terms collected, or e itself if that is much shorter or the work
 * would exceed *budget, which it lowers. With `rounds`, numbers keep 15 digits. */
lg_expr lg_tidy(lg_graph *graph, lg_expr e, bool rounds, long long *budget);
