/* Bounds on a plugin's function over a box of arguments, from the formulas of its derivatives. */
#pragma once

#include "expr/graph.h"
#include "include/lagrange_plugin.h"

typedef struct lg_bounds lg_bounds;

/* From the partial derivatives by each of the variables `arguments`. Null, with the graph's status
 * unchanged, if they cannot be bounded: one is LG_NONE, calls a plugin's function or is very long.
 * The result does not need the graph. */
lg_bounds *lg_bounds_new(lg_graph *graph, int count, const lg_expr *arguments,
                         const lg_expr *partials);
void lg_bounds_free(lg_bounds *bounds);

/* Bounds the function's value and its partial derivatives. Thread-safe; it allocates nothing. */
void lg_bounds_enclose(const lg_bounds *bounds, const lg_plugin_function *function,
                       const lg_interval *box, lg_interval *value, lg_interval *partials);
