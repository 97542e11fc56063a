/* The solve of a small system, written out as expressions. Zeros and constants fold away as it
 * goes, so what remains is close to what one would reduce by hand. A failure is kept in the graph.
 */
#pragma once

#include "derive/system.h"

typedef struct lg_unroller {
    lg_graph *graph;
    const lg_system *system;
    const lg_structure *structure; /* the system's, or that with further rows */
    lg_locator locate;
    void *locator;
    /* For the caller to fill. They start as zeros. */
    lg_expr *state;                       /* the variables of y */
    lg_expr *matrix, *vector;             /* as LG_BANK_MATRIX and LG_BANK_VECTOR */
    lg_expr *mask, *rounding, *residuals; /* as their banks, with all the structure's rows */
    lg_expr *displacement;                /* N(q) v */
    int *order, *position; /* the unknown of each pivot, and the pivot of each unknown */
    /* K, then its factors L D U. */
    lg_expr *entries; /* size by size, by pivots */
    lg_expr *inverse; /* by pivot */
    lg_expr *gross;   /* by pivot: its size before its terms cancel */
    lg_expr cancellation;
} lg_unroller;

/* Call it with the first five members set. False when out of memory. */
bool lg_unroller_init(lg_unroller *f, lg_pool *pool);
/* Sets K to [M G'; G 0]. The caller may then add to G' before it is factored. */
void lg_unroller_load(const lg_unroller *f);
void lg_unroller_factor(lg_unroller *f);
/* x = K^-1 x */
void lg_unroller_solve(const lg_unroller *f, lg_expr *x);
/* The cancellation, or more if one of the results is not finite. */
lg_statement lg_unroller_health(const lg_unroller *f, int count, const lg_expr *results);
/* Appends the statements of LG_PROGRAM_PROJECT. It spoils the vector, residuals and displacement.
 */
void lg_unroller_project(const lg_unroller *f, lg_statements *program);

/* The entry of K in the equation of one unknown and the column of another. */
static inline lg_expr *lg_unroller_entry(const lg_unroller *f, int equation, int unknown)
{
    return &f->entries[f->position[equation] * f->structure->size + f->position[unknown]];
}

/* Adds to `sums` the statements that go to one bank. */
void lg_statements_sum(lg_graph *graph, const lg_statements *statements, int bank, lg_expr *sums);
/* Appends the assignment of values to consecutive places. */
void lg_statements_assign(lg_graph *graph, lg_statements *statements, lg_place first, int count,
                          const lg_expr *values);
