/* Formulas for people. Scalars and vectors are taken alike. */
#pragma once

#include "model/model.h"

/* An equal value with its terms collected. Parts count as they are now enabled. */
int lg_model_simplify(lg_model *model, const lg_value *value, lg_value *result);
/* The value with each variable replaced, all at once. */
int lg_model_substitute(lg_model *model, const lg_value *value, int count,
                        const lg_assignment *replacements, lg_value *result);
/* The same as lg_model_simplify for one expression, whose failure is kept in the graph. */
lg_expr lg_simplified(lg_model *model, lg_expr e);

/* ---- energy.c ---- */

/* All of L, in which each part counts while it is enabled. */
lg_expr lg_model_lagrangian(lg_model *model);
/* The momentum dL/dv of a coordinate. */
int lg_model_conjugate(lg_model *model, lg_expr coordinate, lg_value *result);
