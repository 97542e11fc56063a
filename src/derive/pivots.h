/* The order of elimination for a solve that is written out. */
#pragma once

#include "linear/structure.h"

/* Reorders a structure's pivots so that few wait for each other: a chain is taken from both its
 * ends. It adds no entry to the factors. Gives the unknown of each pivot, or null when out of
 * memory. It costs at least the square of the size. */
int *lg_order_pivots(const lg_structure *structure, lg_pool *pool);
