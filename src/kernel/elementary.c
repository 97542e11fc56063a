/* Sines and cosines, four or eight at a time, by the formula of sine_formula.h. */
#include "kernel/elementary.h"

#include "kernel/sine_formula.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef lg_quad quad;
typedef double octet __attribute__((vector_size(64), aligned(8)));

LG_SINE_FORMULA(quad)
LG_SINE_FORMULA(octet)

/* Sizes order as their bits do, with NaN last. The integer units are idle, so they compare. */
LG_INLINE bool in_range(const double *angle)
{
    uint64_t bits, largest;
    memcpy(&bits, angle, sizeof bits);
    memcpy(&largest, &(double){LG_LARGEST_ANGLE}, sizeof largest);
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

/* Defines V_take, which takes whole vectors while their angles are in range, and returns how many
 * angles that was. Two short loops overlap in the processor far better than one long one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): V is a type */
#define DEFINE_TAKE(V)                                                                             \
    LG_INLINE int V##_take(int count, double *sines, double *cosines)                              \
    {                                                                                              \
        enum { GROUP = 8, WIDTH = sizeof(V) / sizeof(double) };                                    \
        const double *x = sines;                                                                   \
        int left = count;                                                                          \
        for (int vectors = GROUP; vectors == GROUP && left >= WIDTH;) {                            \
            _Alignas(sizeof(V)) V##_angle angles[GROUP];                                           \
            for (vectors = 0; vectors < GROUP && left >= WIDTH && all_in_range(WIDTH, x);          \
                 left -= WIDTH, x += WIDTH) {                                                      \
                V##_reduce((const V *)x, &angles[vectors++]);                                      \
            }                                                                                      \
            for (int k = 0; k < vectors; k++, sines += WIDTH, cosines += WIDTH) {                  \
                V##_expand(&angles[k], (V *)sines, (V *)cosines);                                  \
            }                                                                                      \
        }                                                                                          \
        return count - left;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TAKE(quad)
DEFINE_TAKE(octet)

/* One to three angles, loaded singly since they were most likely just stored so. */
LG_INLINE void take_few(int count, double *sines, double *cosines)
{
    quad x = {sines[0], sines[count > 1], sines[count - 1], 0}, sine, cosine;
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
