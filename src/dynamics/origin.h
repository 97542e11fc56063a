/* Where equations that are not finite went wrong. */
#pragma once

#include "dynamics/banks.h"

/* Words the innermost operation that is not finite at the banks' state, or else that has no finite
 * derivative there, with its operands' values and its part: "in 'wall', sqrt(x) is NaN, with
 * x = -1". False if there is none. It only reads the graph, so any thread may call it. */
bool lg_find_origin(const lg_banks *banks, lg_error *words);
/* The same within one expression of a part, after ": ". Empty if there is none. */
lg_error lg_origin_within(const lg_banks *banks, lg_expr e, int part);
