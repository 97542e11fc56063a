/* Arranging products of series in blocks, so that few series are stored twice. */
#pragma once

#include "kernel/series.h"

/* The product of two series, which the caller names by numbers above 0. */
typedef struct lg_product {
    int factor[2];
    int sum; /* out: which of the convolutions' sums is its own */
} lg_product;

/* Starts as {0}. The caller frees both lists. */
typedef struct lg_blocks {
    lg_ints series; /* LG_BLOCK a block; 0 in a place to spare */
    LG_LIST(lg_convolution) convolutions;
} lg_blocks;

/* False when out of memory. */
bool lg_blocks_arrange(lg_blocks *blocks, int count, lg_product *products);
