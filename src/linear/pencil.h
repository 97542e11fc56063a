/* Sparse LU factors of sigma A + B for one real and one complex sigma, by KLU. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <klu.h>

/* sigma for each of the two factors. */
typedef struct lg_shifts {
    double real, complex_re, complex_im;
} lg_shifts;

typedef struct lg_pencil {
    int size;
    int *start, *row; /* the pattern, by columns */
    int *home;        /* by entry given to lg_pencil_init: its index in `a` and `b` */
    double *a, *b;    /* for the caller to fill */
    double *real_values, *complex_values;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *real_lu, *complex_lu; /* both null unless there are pivots */
    double least_growth[2]; /* the reciprocal pivot growth below which pivots are chosen again */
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

/* In place. A complex vector holds each real part before its imaginary part. */
void lg_pencil_solve_real(lg_pencil *pencil, double *x);
void lg_pencil_solve_complex(lg_pencil *pencil, double *x);
