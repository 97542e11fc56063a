/* Inputs that vary in time. The equations take a parameter u as constant, so they lack the terms in
 * du/dt and d2u/dt2 that it brings where it moves a constraint, a damper's end or a momentum. */
#pragma once

#include "analysis/variation.h"

enum { LG_INPUT_ORDERS = 3 }; /* an input, and its first and second rates */

/* After lg_variation_evaluate with `moves_parameters`: adds those terms. Failures here and below go
 * to the model's error. */
int lg_inputs_add_rates(lg_variation *variation);
/* Appends each entry of `from` by a parameter, as one by that parameter's rate. */
void lg_inputs_add_as_rates(const lg_variation *variation, const lg_entries *from, lg_entries *to);

/* changes[k][column] = the change of each parameter for a unit of input k: 1 for itself, and what
 * follows for those derived from it. The arrays start as zeros. */
int lg_inputs_spread(lg_variation *variation, int count, const lg_expr *inputs, double **changes);
