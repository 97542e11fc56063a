/* The sparse symmetric eigenproblem K x = value M x + G' mu, with G x = 0.
 *
 * The rows of G are independent, and M is positive on the motions that they allow. Where that
 * proves false, or an iteration does not converge, the functions here return LG_RETRY. They may
 * also return LG_NO_MEMORY. */
#pragma once

#include "linear/sparse.h"

typedef struct lg_eigenproblem {
    int size, rows;
    lg_entries stiffness, mass, gradient; /* finite, and with both halves of K and M */
    const double *unit;                   /* by variable: a natural change */
    double scale;                         /* about the largest eigenvalue; positive */
} lg_eigenproblem;

/* The `count` eigenvalues nearest to `centre`, by rising value, and their vectors, one after the
 * other. An eigenvalue that is zero but for rounding is given as zero. See lanczos.c. */
int lg_eigenproblem_nearest(const lg_eigenproblem *problem, double centre, int count,
                            double *values, double *vectors);

/* All size - rows eigenvalues, rising, each to some roundings of the largest. See reduction.c. */
int lg_eigenproblem_values(const lg_eigenproblem *problem, double *values);
