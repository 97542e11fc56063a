/* Sine and cosine, four at a time and with no fused operation, so that every processor agrees.
 *
 * An angle is reduced to x = k pi/2 + r + tail with |r| <= pi/4 (Cody and Waite 1980). The
 * polynomials are the Taylor series in z = r^2, economized by Chebyshev's to degree 5 on
 * [0, (pi/4)^2]. */
#include "kernel/elementary.h"

#include "kernel/processor.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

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

typedef struct quad_angle {
    lg_quad r, tail;
    quad_bits turns; /* k, in the low bits */
} quad_angle;

LG_INLINE void reduce(const lg_quad *x, quad_angle *angle)
{
    lg_quad rounded = *x * TWO_OVER_PI + ROUNDER, k = rounded - ROUNDER;
    lg_quad head = *x - k * HALF_PI_1, middle = k * HALF_PI_2;
    angle->r = head - middle;
    angle->tail = ((head - angle->r) - middle) - k * HALF_PI_3;
    angle->turns = (quad_bits)rounded;
}

LG_INLINE void expand(const quad_angle *angle, lg_quad *sines, lg_quad *cosines)
{
    lg_quad r = angle->r, tail = angle->tail;
    lg_quad z = r * r, z2 = z * z, z4 = z2 * z2, half = 0.5 * z, parabola = 1 - half;
    lg_quad odd = (-0x1.5555555555555p-3 + 0x1.1111111110bb1p-7 * z) +
                  (z2 * (-0x1.a01a019e83622p-13 + 0x1.71de37962729bp-19 * z) +
                   z4 * (-0x1.ae600a97f7e83p-26 + 0x1.5e0af2759efd2p-33 * z));
    lg_quad even = (0x1.5555555555555p-5 - 0x1.6c16c16c16966p-10 * z) +
                   z2 * (0x1.a01a019f4e8a1p-16 - 0x1.27e4fa17a6c44p-22 * z) +
                   z4 * (0x1.1eeb68b22a59fp-29 - 0x1.907d7aca02977p-37 * z);
    quad_bits sine = (quad_bits)(r + (r * z * odd + tail * parabola));
    /* (1 - parabola) - half is what rounding took from the parabola. */
    quad_bits cosine = (quad_bits)(parabola + (z2 * even + (((1 - parabola) - half) - r * tail)));

    /* Each quarter turn takes (sin, cos) to (cos, -sin). */
    quad_bits turns = angle->turns, exchange = (sine ^ cosine) & -(turns & 1);
    *sines = (lg_quad)(sine ^ exchange ^ (turns << 62 & SIGN_BIT));
    *cosines = (lg_quad)(cosine ^ exchange ^ ((turns + 1) << 62 & SIGN_BIT));
}

/* Sizes order as their bits do, with NaN last. The integer units are idle, so they compare. */
LG_INLINE bool in_range(const double *angle)
{
    uint64_t bits, largest;
    memcpy(&bits, angle, sizeof bits);
    memcpy(&largest, &(double){LARGEST_ANGLE}, sizeof largest);
    return bits << 1 <= largest << 1;
}

LG_INLINE bool four_in_range(const double *x)
{
    return in_range(x) && in_range(x + 1) && in_range(x + 2) && in_range(x + 3);
}

/* One to three angles, loaded singly since they were most likely just stored so. */
LG_INLINE void take_few(int count, double *sines, double *cosines)
{
    lg_quad x = {sines[0], sines[count > 1], sines[count - 1], 0}, sine, cosine;
    quad_angle angle;
    reduce(&x, &angle);
    expand(&angle, &sine, &cosine);
    sines[0] = sine[0];
    cosines[0] = cosine[0];
    if (count > 1) {
        sines[1] = sine[1];
        cosines[1] = cosine[1];
    }
    if (count > 2) {
        sines[2] = sine[2];
        cosines[2] = cosine[2];
    }
}

__attribute__((noinline)) static void take_one_by_one(int count, double *sines, double *cosines)
{
    for (int i = 0; i < count; i++) {
        double angle = sines[i];
        if (in_range(&angle)) {
            take_few(1, sines + i, cosines + i);
        } else {
            sines[i] = sin(angle);
            cosines[i] = cos(angle);
        }
    }
}

LG_INLINE void take_all(int count, double *values)
{
    enum { GROUP = 8 };
    double *sines = values, *cosines = values + count;
    /* Two short loops overlap in the processor far better than one long one. */
    for (int quads = GROUP; quads == GROUP && count >= 4;) {
        quad_angle angles[GROUP];
        const double *x = sines;
        for (quads = 0; quads < GROUP && count >= 4 && four_in_range(x); count -= 4, x += 4) {
            reduce((const lg_quad *)x, &angles[quads++]);
        }
        for (int k = 0; k < quads; k++, sines += 4, cosines += 4) {
            expand(&angles[k], (lg_quad *)sines, (lg_quad *)cosines);
        }
    }
    if (count == 0) {
        return;
    }
    if (count < 4 && in_range(sines) && in_range(sines + (count > 1)) &&
        in_range(sines + count - 1)) {
        take_few(count, sines, cosines);
    } else {
        take_one_by_one(count, sines, cosines);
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
