/* The matrices of a linear model, once each state has a direction of the tangent's basis. */
#pragma once

#include "analysis/tangent.h"

/* The states of a linear model. */
typedef struct lg_axes {
    int count;
    const lg_expr *states;
    const int *directions; /* by state */
    int input_count;       /* with their rates; their directions are the tangent's first */
} lg_axes;

/* By rows, the derivatives of the states' rates: A by the states, and B by the inputs. It fails if
 * a rate also depends on a direction that no state has claimed. */
int lg_state_matrices(lg_tangent *tangent, const lg_axes *axes, double *a, double *b);
/* Likewise C and D. */
int lg_output_matrices(lg_tangent *tangent, const lg_axes *axes, int count, const lg_expr *outputs,
                       double *c, double *d);

/* Fails with "<before>'<e>'<after>". */
int lg_refuse_expression(lg_model *model, const char *before, lg_expr e, const char *after);
