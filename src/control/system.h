/* What the calls on a linear model share. Failures go to the model's error. */
#pragma once

#include "control/matrix.h"

/* This many states take about half a minute with the reference BLAS. */
enum { LG_LARGEST_REGULATOR = 400 };

/* That the matrices are finite, with at most so many states and inputs, and the step valid. */
int lg_check_linear_model(lg_model *model, const lg_linear *linear, double step, int most);
/* The eigenvalues of `a`, by rising modulus. */
int lg_list_eigenvalues(lg_model *model, lg_pool *pool, lg_matrix a, lg_complex *eigenvalues);
