/* Merging products into the sums that use them, which saves an interpreter a third of its work.
 * The product is still rounded first, so no bit changes. */
#pragma once

#include "kernel/code.h"

enum {
    LG_OP_ADD_PRODUCT = LG_OP_COUNT, /* a b + c */
    LG_OP_SUB_PRODUCT,               /* c - a b */
    LG_OP_DOT,                       /* a b + c d */
    LG_OP_CROSS,                     /* a b - c d */
    LG_MERGED_OP_COUNT
};

/* The merged code lives in the pool. False when out of memory. */
bool lg_code_merge(const lg_code *code, lg_pool *pool, lg_code *merged);
