/* The first pivots of the factorization: variables whose mass is coupled to no other. Eliminating
 * them forms G M^-1 G'. Their columns are read straight from K's numbers.
 *
 * Two neighbours in the same rows, such as a particle's x and y, are twins: they share their
 * indices and one vector, and their columns of L are stored interleaved. The arithmetic is that of
 * one pivot after the other. */
#pragma once

#include "linear/factor.h"

/* Eliminates the leaves. The rest of the factor, and of `gross`, must be zero; only the rows' part
 * changes. Returns the first unused target. */
const int *lg_leaves_eliminate(lg_factor *factor, const double *values, const bool *omit);
/* The leaves' parts of the two triangular solves. */
void lg_leaves_forward(const lg_factor *factor, double *x);
void lg_leaves_backward(const lg_factor *factor, double *x);
