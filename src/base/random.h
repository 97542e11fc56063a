/* Pseudo-random numbers that are the same on every machine and in every run. */
#pragma once

#include <stdint.h>

/* The next number in [-1, 1), by the linear congruence of Knuth's MMIX. Any seed will do. */
static inline double lg_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(*seed >> 11U) * 0x1p-52 - 1;
}
