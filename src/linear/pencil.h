/* Sparse LU factors of sigma A + B for one real and one complex sigma.
 *
 * KLU chooses the pivots, for the real matrix, and finds the factors' pattern. Both matrices are
 * then factored with those pivots at once: each number is a vector that holds two complex numbers,
 * the real matrix's and the complex one's. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "kernel/processor.h"

#include <klu.h>

/* sigma for each of the two factors. */
typedef struct lg_shifts {
    double real, complex_re, complex_im;
} lg_shifts;

/* The entries of L or U off the diagonal, by columns and rising rows, in the pivots' numbering. */
typedef struct lg_triangle {
    int *start, *row, *column;
    lg_quad *values; /* each divided by its column's pivot */
} lg_triangle;

/* The permuted matrix is block upper triangular. U also holds what lies above the blocks. */
typedef struct lg_pencil_factors {
    int blocks, *block_start;
    int *row_of, *column_of; /* by pivot */
    int *pivot_of;           /* by nonzero of the pencil: the pivot of its row */
    lg_triangle lower, upper;
    lg_quad *inverse, *work; /* by pivot */
    double *weight;          /* by pivot: 1 / the largest entry of its row */
    double most_growth;      /* above this, the pivots are chosen again */
    lg_pool pool;
} lg_pencil_factors;

typedef struct lg_pencil {
    int size;
    int *start, *row; /* the pattern, by columns */
    int *home;        /* by entry given to lg_pencil_init: its index in `a` and `b` */
    double *a, *b;    /* for the caller to fill */
    double *values;   /* workspace, by nonzero */
    klu_common common;
    klu_symbolic *symbolic;
    lg_pencil_factors factors; /* all zero unless there are pivots */
    lg_pool pool;
} lg_pencil;

/* Entries may repeat. False when out of memory; release it in either case. */
bool lg_pencil_init(lg_pencil *pencil, int size, int count, const int *rows, const int *columns);
void lg_pencil_release(lg_pencil *pencil);

/* Chooses pivots and factors. LG_RETRY if a matrix is singular, or LG_NO_MEMORY. */
int lg_pencil_factor(lg_pencil *pencil, lg_shifts shifts);
/* Factors with the same pivots, and allocates nothing. False if there are none, or if they have
 * become unstable. */
bool lg_pencil_refactor(lg_pencil *pencil, lg_shifts shifts);

/* In place: x by the real matrix, and re + i im by the complex one. */
void lg_pencil_solve(lg_pencil *pencil, double *x, double *re, double *im);
void lg_pencil_solve_real(lg_pencil *pencil, double *x);
