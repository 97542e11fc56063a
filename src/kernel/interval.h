/* Interval arithmetic, rounded to nearest. An interval is (NaN, NaN) or holds no NaN. */
#pragma once

#include "base/number.h"
#include "expr/graph.h"

#include <math.h>

#define LG_WHOLE_LINE ((lg_interval){-INFINITY, INFINITY})
#define LG_UNDEFINED ((lg_interval){NAN, NAN})

static inline bool lg_interval_undefined(lg_interval a)
{
    return isnan(a.lo);
}

static inline bool lg_interval_is_zero(lg_interval a)
{
    return a.lo == 0 && a.hi == 0;
}

static inline bool lg_interval_holds(lg_interval a, double x)
{
    return a.lo <= x && x <= a.hi;
}

static inline lg_interval lg_interval_between(double a, double b)
{
    return (lg_interval){lg_smaller(a, b), lg_larger(a, b)};
}

static inline lg_interval lg_interval_hull(lg_interval a, lg_interval b)
{
    return (lg_interval){lg_smaller(a.lo, b.lo), lg_larger(a.hi, b.hi)};
}

static inline lg_interval lg_interval_neg(lg_interval a)
{
    return (lg_interval){-a.hi, -a.lo};
}

static inline lg_interval lg_interval_add(lg_interval a, lg_interval b)
{
    lg_interval sum = {a.lo + b.lo, a.hi + b.hi};
    if (__builtin_expect(isunordered(sum.lo, sum.hi), 0)) {
        return isunordered(a.lo, b.lo) ? LG_UNDEFINED : LG_WHOLE_LINE;
    }
    return sum;
}

static inline lg_interval lg_interval_sub(lg_interval a, lg_interval b)
{
    return lg_interval_add(a, lg_interval_neg(b));
}

/* Zero times an infinite bound is zero. */
static inline lg_interval lg_interval_mul(lg_interval a, lg_interval b)
{
    double p = a.lo * b.lo, q = a.lo * b.hi, r = a.hi * b.lo, s = a.hi * b.hi;
    if (__builtin_expect(isunordered(p, q) || isunordered(r, s), 0)) {
        if (isunordered(a.lo, b.lo)) {
            return LG_UNDEFINED;
        }
        p = isnan(p) ? 0 : p;
        q = isnan(q) ? 0 : q;
        r = isnan(r) ? 0 : r;
        s = isnan(s) ? 0 : s;
    }
    return lg_interval_hull(lg_interval_between(p, q), lg_interval_between(r, s));
}

static inline lg_interval lg_interval_abs(lg_interval a)
{
    return (lg_interval){lg_larger(0, lg_larger(a.lo, -a.hi)), lg_larger(-a.lo, a.hi)};
}

static inline lg_interval lg_interval_square(lg_interval a)
{
    lg_interval size = lg_interval_abs(a);
    return (lg_interval){size.lo * size.lo, size.hi * size.hi};
}

/* 1 / a. Where a ends at zero, it is the limit from inside. */
static inline lg_interval lg_interval_inverse(lg_interval a)
{
    if ((a.lo < 0 && a.hi > 0) || lg_interval_is_zero(a)) {
        return LG_WHOLE_LINE;
    }
    return (lg_interval){a.hi == 0 ? -INFINITY : 1 / a.hi, a.lo == 0 ? INFINITY : 1 / a.lo};
}
