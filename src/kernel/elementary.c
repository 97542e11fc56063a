/* Sine and cosine, four or eight at a time and with no fused operation, so that every processor
 * agrees.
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
typedef uint64_t octet_bits __attribute__((vector_size(64), aligned(8)));
typedef double octet __attribute__((vector_size(64), aligned(8)));

/* Up to here, k times either of the first two parts of pi/2 is exact. */
#define LARGEST_ANGLE 0x1p17
#define HALF_PI_1 0x1.921fb5444p+0
#define HALF_PI_2 0x1.68c234c5p-39
#define HALF_PI_3 (-0x1.cceba3f91f197p-74)
#define TWO_OVER_PI 0x1.45f306dc9c883p-1
/* Adding this rounds to a whole number, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p52
#define SIGN_BIT (UINT64_C(1) << 63)

/* Sizes order as their bits do, with NaN last. The integer units are idle, so they compare. */
LG_INLINE bool in_range(const double *angle)
{
    uint64_t bits, largest;
    memcpy(&bits, angle, sizeof bits);
    memcpy(&largest, &(double){LARGEST_ANGLE}, sizeof largest);
    return bits << 1 <= largest << 1;
}

LG_INLINE bool all_in_range(int count, const double *x)
{
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        if (!in_range(x + i)) {
            return false;
        }
    }
    return true;
}

#define VECTOR lg_quad
#define BITS quad_bits
#define NAMED(name) quad_##name
#include "kernel/sincos_vector.h"

#define VECTOR octet
#define BITS octet_bits
#define NAMED(name) octet_##name
#include "kernel/sincos_vector.h"

/* One to three angles, loaded singly since they were most likely just stored so. */
LG_INLINE void take_few(int count, double *sines, double *cosines)
{
    lg_quad x = {sines[0], sines[count > 1], sines[count - 1], 0}, sine, cosine;
    quad_angle angle;
    quad_reduce(&x, &angle);
    quad_expand(&angle, &sine, &cosine);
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

LG_INLINE void take_all(int count, double *sines, double *cosines)
{
    int taken = quad_take(count, sines, cosines);
    count -= taken;
    sines += taken;
    cosines += taken;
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

LG_WIDEST static void take_all_widest(int count, double *values)
{
    int taken = octet_take(count, values, values + count);
    take_all(count - taken, values + taken, values + count + taken);
}

LG_WIDE static void take_all_wide(int count, double *values)
{
    take_all(count, values, values + count);
}

__attribute__((noinline)) static void take_all_narrow(int count, double *values)
{
    take_all(count, values, values + count);
}

void lg_sincos(int count, double *values)
{
    /* Any other count is not from lanes, and a load wider than its stores would stall. */
    if (count % 8 == 0 && lg_has_widest_vectors()) {
        take_all_widest(count, values);
    } else if (lg_has_wide_vectors()) {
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
