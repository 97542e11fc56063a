/* Loops over lanes, which the compiler turns into vectors as wide as the processor has. Entry i of
 * lane l of an array is at i * width + l. A formula that is written for `width` lanes serves one
 * motion too, with a width of 1. */
#pragma once

#include "kernel/processor.h"
#include "kernel/program.h"

/* No pass of the loop may read what another writes. */
#ifdef __clang__
#define LG_FOR_LANES(l, width) for (size_t l = 0; (l) < (width); (l)++)
#else
#define LG_FOR_LANES(l, width)                                                                     \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 2") for (size_t l = 0; (l) < (width); (l)++)
#endif

/* Calls an inline function of the lanes with their width as a constant, so that its loops become
 * straight vector code. The width is LG_LANES or LG_MOST_LANES. */
#define LG_AT_WIDTH(function, width, ...)                                                          \
    ((width) == LG_LANES ? function(LG_LANES, __VA_ARGS__) : function(LG_MOST_LANES, __VA_ARGS__))

/* 0 or 1, and as wide as a double, so that both fit the same vectors. */
typedef long long lg_lane_flag;

/* A set of lanes, one bit each. */
typedef unsigned lg_lane_set;

#define LG_FOR_LANES_OF(l, set)                                                                    \
    for (lg_lane_set rest = (set), (l) = 0;                                                        \
         rest && ((l) = (lg_lane_set)__builtin_ctz(rest), true); rest &= rest - 1)

LG_INLINE lg_lane_set lg_lane_set_of(size_t width, const lg_lane_flag *flags)
{
    lg_lane_flag set = 0;
    for (lg_lane_flag l = 0; l < (lg_lane_flag)width; l++) {
        set |= flags[l] << l;
    }
    return (lg_lane_set)set;
}

/* `lane` points at entry 0 of one lane. */
static inline void lg_lane_put(size_t width, int count, double *lane, const double *values)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        lane[i * width] = values[i];
    }
}

static inline void lg_lane_get(size_t width, int count, double *values, const double *lane)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        values[i] = lane[i * width];
    }
}

/* to = from, in the lanes that are flagged. */
LG_INLINE void lg_lanes_take(size_t width, int count, double *to, const double *from,
                             const lg_lane_flag *flags)
{
    for (size_t i = 0; i < (size_t)count * width; i += width) {
        LG_FOR_LANES (l, width) {
            double old = to[i + l], taken = from[i + l];
            to[i + l] = flags[l] ? taken : old;
        }
    }
}
