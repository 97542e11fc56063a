/* Sine and cosine, four at a time and with no fused operation, so that every processor agrees.
 *
 * An angle is reduced to x = k pi/2 + r + tail with |r| <= pi/4 (Cody and Waite 1980). The
 * polynomials are the Taylor series in z = r^2, economized by Chebyshev's to degree 5 on
 * [0, (pi/4)^2]. */
#include "kernel/elementary.h"

#include "kernel/processor.h"

#include <math.h>
#include <stdint.h>

typedef uint64_t quad_bits __attribute__((vector_size(32), aligned(8)));

/* Up to here, k times either of the first two parts of pi/2 is exact. */
#define LARGEST_ANGLE 0x1p17
#define HALF_PI_1 0x1.921fb5444p+0
#define HALF_PI_2 0x1.68c234c5p-39
#define HALF_PI_3 (-0x1.cceba3f91f197p-74)
#define TWO_OVER_PI 0x1.45f306dc9c883p-1
/* Adding this rounds to a whole number, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p52
#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct sincos_quad {
    lg_quad angle, sine, cosine;
} sincos_quad;

LG_INLINE void compute(sincos_quad *q)
{
    lg_quad rounded = q->angle * TWO_OVER_PI + ROUNDER, k = rounded - ROUNDER;
    lg_quad head = q->angle - k * HALF_PI_1, middle = k * HALF_PI_2;
    lg_quad r = head - middle, tail = ((head - r) - middle) - k * HALF_PI_3;
    lg_quad z = r * r, z2 = z * z, z4 = z2 * z2, half = 0.5 * z, parabola = 1 - half;

    lg_quad odd =
        (0x1.1111111110bb1p-7 * z + z2 * (-0x1.a01a019e83622p-13 + 0x1.71de37962729bp-19 * z)) +
        (z4 * (-0x1.ae600a97f7e83p-26 + 0x1.5e0af2759efd2p-33 * z) - 0x1.5555555555555p-3);
    lg_quad even = (0x1.5555555555555p-5 - 0x1.6c16c16c16966p-10 * z) +
                   z2 * (0x1.a01a019f4e8a1p-16 - 0x1.27e4fa17a6c44p-22 * z) +
                   z4 * (0x1.1eeb68b22a59fp-29 - 0x1.907d7aca02977p-37 * z);
    quad_bits sine = (quad_bits)(r + (r * z * odd + tail * parabola));
    /* (1 - parabola) - half is what rounding took from the parabola. */
    quad_bits cosine = (quad_bits)(parabola + (z2 * even + (((1 - parabola) - half) - r * tail)));

    /* Each quarter turn takes (sin, cos) to (cos, -sin). */
    quad_bits turns = (quad_bits)rounded, exchange = (sine ^ cosine) & -(turns & 1);
    q->sine = (lg_quad)(sine ^ exchange ^ (turns << 62 & SIGN_BIT));
    q->cosine = (lg_quad)(cosine ^ exchange ^ ((turns + 1) << 62 & SIGN_BIT));
}

LG_INLINE bool all_in_range(const double *angles, int count)
{
    bool in_range = true;
    for (int i = 0; i < count; i++) {
        in_range &= fabs(angles[i]) <= LARGEST_ANGLE;
    }
    return in_range;
}

/* Up to three angles. */
LG_INLINE void take_few(int count, double *sines, double *cosines)
{
    sincos_quad q = {.angle = {sines[0], sines[count > 1], sines[count - 1], 0}};
    compute(&q);
    sines[count - 1] = q.sine[2];
    cosines[count - 1] = q.cosine[2];
    sines[count > 1] = q.sine[1];
    cosines[count > 1] = q.cosine[1];
    sines[0] = q.sine[0];
    cosines[0] = q.cosine[0];
}

__attribute__((noinline)) static void take_one_by_one(int count, double *sines, double *cosines)
{
    for (int i = 0; i < count; i++) {
        double angle = sines[i];
        if (fabs(angle) <= LARGEST_ANGLE) {
            take_few(1, sines + i, cosines + i);
        } else {
            sines[i] = sin(angle);
            cosines[i] = cos(angle);
        }
    }
}

LG_INLINE void take_all(int count, double *sines)
{
    double *cosines = sines + count;
    for (; count >= 4; count -= 4, sines += 4, cosines += 4) {
        sincos_quad q = {.angle = *(lg_quad *)sines};
        /* Sizes order as their bits do, with NaN last, so the sign tells which are too large. */
        quad_bits room =
            (quad_bits)((lg_quad){0} + LARGEST_ANGLE) - ((quad_bits)q.angle & ~SIGN_BIT);
        if ((room[0] | room[1] | room[2] | room[3]) & SIGN_BIT) {
            take_one_by_one(count, sines, cosines);
            return;
        }
        compute(&q);
        *(lg_quad *)sines = q.sine;
        *(lg_quad *)cosines = q.cosine;
    }
    if (!all_in_range(sines, count)) {
        take_one_by_one(count, sines, cosines);
    } else if (count > 0) {
        take_few(count, sines, cosines);
    }
}

LG_WIDE static void take_all_wide(int count, double *values)
{
    take_all(count, values);
}

__attribute__((noinline)) static void take_all_narrow(int count, double *values)
{
    take_all(count, values);
}

void lg_sincos(int count, double *values)
{
    if (lg_has_wide_vectors()) {
        take_all_wide(count, values);
    } else {
        take_all_narrow(count, values);
    }
}

double lg_elementary(int op, double a, double b)
{
    /* C's pow would hide a NaN in 1^NaN and NaN^0. */
    return op == LG_OP_POW && isunordered(a, b) ? NAN : lg_op_apply((lg_op)op, a, b);
}
