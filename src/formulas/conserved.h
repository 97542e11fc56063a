/* The quantities that a model keeps. */
#pragma once

#include "formulas/symmetry.h"

typedef struct lg_conserved {
    int count;
    struct {
        char name[LG_GENERATOR_NAME];
        lg_expr expression;
    } at[LG_MOST_GENERATORS];
} lg_conserved;

/* The energy or a Jacobi integral, and a basis of the momenta, at the present parameters and with
 * the parts that are enabled. */
int lg_model_conserved(lg_model *model, lg_conserved *kept);
