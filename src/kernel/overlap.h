/* Reordering straight-line code so that its chains of dependent operations overlap. */
#pragma once

#include "kernel/code.h"

/* Reorders the steps in `order`, each within its block: a run of equal entries in `blocks`, which
 * is by place in the order. No value changes. False when out of memory. */
bool lg_overlap_chains(const lg_code *code, int count, int *order, const int *blocks);
