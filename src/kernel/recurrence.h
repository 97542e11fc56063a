/* The recurrences of kernel/series.h, written as expressions. An expression stands for its own term
 * of order 0. A failure is kept in the graph, which must serve nothing else. */
#pragma once

#include "base/map.h"
#include "kernel/blocks.h"

/* The kind of the variables that change from one order to the next. */
#define LG_BY_ORDER LG_HELD

/* It starts as {graph}. */
typedef struct lg_recurrence {
    lg_graph *graph;
    bool is_rough; /* something that moves has no series: a function's call, or a switch not held */
    lg_ints places; /* by variable */
    lg_map inputs;  /* variables, by place */
    lg_map terms;   /* by node */
    /* A factor is twice a node, plus 1 if its term j is taken j times. */
    LG_LIST(lg_product) products;
    lg_ints sums;      /* by product: the variable for its sum of earlier terms */
    lg_map product_of; /* by its factors */
    lg_ints guards, stack;
} lg_recurrence;

void lg_recurrence_release(lg_recurrence *r);

/* The variable for a place. Those of a kind in LG_MOVING need their terms defined. */
lg_expr lg_recurrence_input(lg_recurrence *r, lg_kind kind, lg_place place);
/* The variables for the time, and for entry i of y, which are read at these places. */
lg_expr lg_recurrence_time(lg_recurrence *r, lg_place place);
lg_expr lg_recurrence_state(lg_recurrence *r, int i, lg_place place);
/* Says what the term of order k of a variable is. */
void lg_recurrence_define(lg_recurrence *r, lg_expr variable, lg_expr term);

/* The term of order k. */
lg_expr lg_recurrence_term(lg_recurrence *r, lg_expr e);
/* a_1 b_(k-1) + ... + a_(k-1) b_1. The terms of a and b may be defined later. */
lg_expr lg_recurrence_history(lg_recurrence *r, lg_expr a, lg_expr b);

/* For dy/dt = rates: lays out the series, in the pool, and appends the statements of the two
 * programs. */
void lg_recurrence_finish(lg_recurrence *r, int length, const lg_expr *rates, lg_series *series,
                          lg_pool *pool, lg_statements *first, lg_statements *second);
/* The lg_locator of those statements. */
lg_place lg_recurrence_locate(void *recurrence, lg_graph *graph, lg_expr variable);

/* For this folder: the term of order k of a product's factor, and a variable that starts KEPT. */
lg_expr lg_recurrence_factor(lg_recurrence *r, int factor);
lg_expr lg_recurrence_scalar(lg_recurrence *r, int index);
