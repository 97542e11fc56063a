/* Sparse matrices as lists of entries, and their LU factors by KLU (Davis and Palamadai Natarajan,
 * 2010). */
#pragma once

#include "base/memory.h"

typedef struct lg_entry {
    int row, column;
    double value;
} lg_entry;

/* Entries at one place add up. It starts as {0} and ends with free(entries.at). */
typedef struct lg_entries {
    lg_entry *at;
    int count, capacity;
    bool failed; /* out of memory */
} lg_entries;

static inline void lg_entries_add(lg_entries *entries, int row, int column, double value)
{
    entries->failed |= !LG_PUSH(*entries, (lg_entry){row, column, value});
}

/* y += A x, or A' x. */
void lg_entries_apply(const lg_entries *entries, bool transposed, const double *x, double *y);

/* Lays out the places of `count` entries of a square matrix by columns, as KLU takes them: column c
 * has the rows from row[start[c]] to before row[start[c + 1]]. Entry k belongs at home[k] among
 * those, which it shares with the other entries at its place. `start` has room for size + 1
 * numbers, and `row` and `home` for `count`. False when out of memory. */
bool lg_compress_columns(int size, int count, const int *rows, const int *columns, int *start,
                         int *row, int *home);

/* KLU seeks a block triangular form for so many passes over the entries. On a chain with
 * constraints, a full search takes quadratic time. */
enum { LG_MATCHING_WORK = 20 };

typedef struct lg_lu lg_lu;

/* Factors the square block of that size which starts at row 0 and `first_column`. LG_RETRY if it is
 * singular or not finite, or LG_NO_MEMORY. Free *made in any case. */
int lg_lu_new(const lg_entries *entries, int first_column, int size, lg_lu **made);
void lg_lu_free(lg_lu *lu);
/* In place. */
void lg_lu_solve(lg_lu *lu, bool transposed, double *x);
