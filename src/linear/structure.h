/* The sparsity of a saddle-point matrix K = [M G'; G 0] and of its factor L D L', found once.
 * Its unknowns are the variables, which are M's, and then the rows, which are G's. */
#pragma once

#include "base/memory.h"

/* K's numbers come in one array: M's entries in this order, then G's, row by row. */
typedef struct lg_pattern {
    int variables, rows;
    int mass_count;                    /* entry i < variables is M[i][i] */
    const int *mass_row, *mass_column; /* each pair of mirror entries once */
    const int *row_start;              /* rows + 1 offsets into row_column */
    const int *row_column;             /* no column twice in one row */
} lg_pattern;

static inline int lg_pattern_entries(const lg_pattern *pattern)
{
    return pattern->mass_count + pattern->row_start[pattern->rows];
}

/* Columns up to this long are applied right-looking, by `targets`; longer ones left-looking. */
enum { LG_SHORT_COLUMN = 12 };

/* Columns first to end - 1 are short, have this many entries each, and pull nothing. A length of
 * LG_MIXED_COLUMNS promises none of that. LG_BAND is for two tridiagonal bands, interleaved: the
 * one entry of column k is in row k + 2. */
typedef struct lg_column_run {
    int first, end, length;
} lg_column_run;
enum { LG_MIXED_COLUMNS = -1, LG_BAND = -2 };

/* Leaves with columns of one length, singly or as twins; see linear/leaves.h. */
typedef struct lg_leaf_run {
    int first, end, length, width;
    int first_unknown; /* in leaf_unknowns */
} lg_leaf_run;

typedef struct lg_move {
    int from, to;
} lg_move;

/* The factor's numbers are D in [0, size), then L by columns: entry p is at size + p. */
typedef struct lg_structure {
    lg_pattern pattern;
    int size;
    int *order, *position; /* the unknown of each pivot, and the pivot of each unknown */
    int *start, *below;    /* L by columns, with rising pivots */
    int *below_unknown;    /* order[below[p]] */
    /* For each short column but a second twin's, and each pair a < b of its entries: L[b][a]. */
    int *targets;
    /* K's numbers outside the leaves' columns, M's diagonal first, and where they go. */
    int moved_count, moved_diagonal;
    lg_move *moved;
    int leaves, leaf_run_count;
    lg_leaf_run *leaf_runs;
    /* For each leaf or pair of twins: its unknown, its entries among K's numbers and their pivots;
     * and for the solves, its unknown and those of its entries. */
    int *leaf_sources, *leaf_unknowns;
    int *pull_start, *pull_column, *pull_entry; /* by pivot: its entries in long columns */
    int run_count;                              /* of the columns after the leaves */
    lg_column_run *runs;
    double work; /* multiplications in one factorization */
    lg_pool pool;
} lg_structure;

/* Copies the pattern. Null when out of memory. */
lg_structure *lg_structure_new(const lg_pattern *pattern);
void lg_structure_free(lg_structure *structure);

/* order[k] = the unknown of pivot k, chosen for little fill. Each row follows its variables, except
 * those that are in very many rows. False when out of memory. */
bool lg_order_unknowns(const lg_pattern *pattern, int *order);

/* y = K x. */
void lg_pattern_multiply(const lg_pattern *pattern, const double *values, const double *x,
                         double *y);
