/* What the C tests share: checks, seeded random numbers, and the arguments of parts. */
#pragma once

#include "include/lagrange.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* From 0 up to 1, by Knuth's linear congruential generator for MMIX. */
static inline double uniform(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(*seed >> 11) * 0x1p-53;
}

static inline int below(uint64_t *seed, int limit)
{
    return (int)(uniform(seed) * limit);
}

/* The same bits, or both NaN. */
static inline bool identical(double a, double b)
{
    return (a == b && !signbit(a) == !signbit(b)) || (isnan(a) && isnan(b));
}

static inline lg_value number(const char *key, double x)
{
    return (lg_value){.key = key, .type = LG_VALUE_SCALAR, .at = {{LG_PLAIN, x}}};
}

static inline lg_value scalar(const char *key, lg_expr e)
{
    return (lg_value){.key = key, .type = LG_VALUE_SCALAR, .at = {{e, 0}}};
}

static inline lg_value triple(const char *key, double x, double y, double z)
{
    return (lg_value){key, LG_VALUE_VECTOR, .count = 3,
                      .at = {{LG_PLAIN, x}, {LG_PLAIN, y}, {LG_PLAIN, z}}};
}
