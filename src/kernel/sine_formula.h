/* The formula of the sine and cosine, for vectors. It has no fused operation, so that every
 * processor agrees. It is a macro because generated C holds this same text.
 *
 * An angle is reduced to x = k pi/2 + r + tail with |r| <= pi/4 (Cody and Waite 1980). The
 * polynomials are the Taylor series in z = r^2, economized by Chebyshev's to degree 5 on
 * [0, (pi/4)^2]. */
#pragma once

#include "kernel/processor.h"

/* Up to here, k times either of the first two parts of pi/2 is exact. */
#define LG_LARGEST_ANGLE 0x1p17
#define LG_HALF_PI_1 0x1.921fb5444p+0
#define LG_HALF_PI_2 0x1.68c234c5p-39
#define LG_HALF_PI_3 (-0x1.cceba3f91f197p-74)
#define LG_TWO_OVER_PI 0x1.45f306dc9c883p-1
/* Adding this rounds to a whole number, which the sum's low bits then hold. */
#define LG_ROUNDER 0x1.8p52
#define LG_SIGN_BIT (1ULL << 63)

/* Defines V_angle, V_reduce and V_expand for a vector type V. */
/* NOLINTBEGIN(bugprone-macro-parentheses): V is a type */
#define LG_SINE_FORMULA(V)                                                                         \
    typedef unsigned long long V##_bits __attribute__((vector_size(sizeof(V)), aligned(8)));       \
    typedef struct V##_angle {                                                                     \
        V r, tail;                                                                                 \
        V##_bits turns; /* k, in the low bits */                                                   \
    } V##_angle;                                                                                   \
                                                                                                   \
    LG_INLINE void V##_reduce(const V *x, V##_angle *angle)                                        \
    {                                                                                              \
        V rounded = *x * LG_TWO_OVER_PI + LG_ROUNDER, k = rounded - LG_ROUNDER;                    \
        V head = *x - k * LG_HALF_PI_1, middle = k * LG_HALF_PI_2;                                 \
        angle->r = head - middle;                                                                  \
        angle->tail = ((head - angle->r) - middle) - k * LG_HALF_PI_3;                             \
        angle->turns = (V##_bits)rounded;                                                          \
    }                                                                                              \
                                                                                                   \
    LG_INLINE void V##_expand(const V##_angle *angle, V *sines, V *cosines)                        \
    {                                                                                              \
        V r = angle->r, tail = angle->tail;                                                        \
        V z = r * r, z2 = z * z, z4 = z2 * z2, half = 0.5 * z, parabola = 1 - half;                \
        V odd = (-0x1.5555555555555p-3 + 0x1.1111111110bb1p-7 * z) +                               \
                (z2 * (-0x1.a01a019e83622p-13 + 0x1.71de37962729bp-19 * z) +                       \
                 z4 * (-0x1.ae600a97f7e83p-26 + 0x1.5e0af2759efd2p-33 * z));                       \
        V even = (0x1.5555555555555p-5 - 0x1.6c16c16c16966p-10 * z) +                              \
                 z2 * (0x1.a01a019f4e8a1p-16 - 0x1.27e4fa17a6c44p-22 * z) +                        \
                 z4 * (0x1.1eeb68b22a59fp-29 - 0x1.907d7aca02977p-37 * z);                         \
        V##_bits sine = (V##_bits)(r + (r * z * odd + tail * parabola));                           \
        /* (1 - parabola) - half is what rounding took from the parabola. */                       \
        V##_bits cosine =                                                                          \
            (V##_bits)(parabola + (z2 * even + (((1 - parabola) - half) - r * tail)));             \
                                                                                                   \
        /* Each quarter turn takes (sin, cos) to (cos, -sin). */                                   \
        V##_bits turns = angle->turns, exchange = (sine ^ cosine) & -(turns & 1);                  \
        *sines = (V)(sine ^ exchange ^ (turns << 62 & LG_SIGN_BIT));                               \
        *cosines = (V)(cosine ^ exchange ^ ((turns + 1) << 62 & LG_SIGN_BIT));                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
