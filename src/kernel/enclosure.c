/* The enclosure of each elementary function. */
#include "kernel/enclosure.h"

#include "base/number.h"
#include "kernel/elementary.h"

/* Past this, an angle's quadrant is lost in rounding. */
#define LARGEST_ANGLE 1e12

static lg_interval point(double x)
{
    return (lg_interval){x, x};
}

static lg_interval rising(double (*f)(double), lg_interval x)
{
    return (lg_interval){f(x.lo), f(x.hi)};
}

/* The part of x from lo to hi. Adding zero turns -0, whose powers may be negative, into +0. */
static lg_interval clip(lg_interval x, double lo, double hi)
{
    if (!(x.hi >= lo && x.lo <= hi)) {
        return LG_UNDEFINED;
    }
    return (lg_interval){lg_larger(x.lo, lo) + 0.0, lg_smaller(x.hi, hi) + 0.0};
}

static lg_enclosure negative(const lg_enclosure *a)
{
    return (lg_enclosure){lg_interval_neg(a->value), lg_interval_neg(a->slope)};
}

/* (a / b)' = (a' - (a / b) b') / b */
static lg_enclosure quotient(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval x = a->value, y = b->value, inverse = lg_interval_inverse(y);
    lg_interval value = lg_interval_mul(x, inverse);
    if (lg_interval_holds(y, 0)) {
        return lg_jumping(value);
    }
    /* True quotients at the corners agree with the tape where a / b is whole, as floor needs. */
    double p = x.lo / y.lo, q = x.lo / y.hi, r = x.hi / y.lo, s = x.hi / y.hi;
    if (!isunordered(p, q) && !isunordered(r, s)) {
        value = lg_interval_hull(lg_interval_between(p, q), lg_interval_between(r, s));
    }
    lg_interval rise = lg_interval_sub(a->slope, lg_interval_mul(value, b->slope));
    return (lg_enclosure){value, lg_interval_mul(rise, inverse)};
}

static void sine_and_cosine(lg_interval x, lg_interval *sine, lg_interval *cosine)
{
    bool narrow = x.hi - x.lo < 2 * LG_PI && fabs(x.lo) < LARGEST_ANGLE;
    if (!narrow && !(x.lo == x.hi && isfinite(x.lo))) {
        *sine = *cosine = lg_interval_undefined(x) ? x : (lg_interval){-1, 1};
        return;
    }
    double ends[4] = {x.lo, x.hi};
    lg_sincos(2, ends);
    *sine = lg_interval_between(ends[0], ends[1]);
    *cosine = lg_interval_between(ends[2], ends[3]);
    if (!narrow) {
        return;
    }
    /* The extremes are at the multiples of pi/2 inside. */
    double first = x.lo * (2 / LG_PI), last = x.hi * (2 / LG_PI);
    for (long long k = (long long)first; (double)k <= last; k++) {
        if ((double)k >= first) {
            lg_interval *extreme = k & 1 ? sine : cosine;
            *extreme = lg_interval_hull(*extreme, point(k & 2 ? -1 : 1));
        }
    }
}

static lg_enclosure tangent(const lg_enclosure *a)
{
    lg_interval sine, cosine;
    sine_and_cosine(a->value, &sine, &cosine);
    if (lg_interval_holds(cosine, 0)) {
        return lg_jumping(LG_WHOLE_LINE);
    }
    return lg_chain(rising(tan, a->value), lg_interval_inverse(lg_interval_square(cosine)), a);
}

/* 1 / x for an x that is not negative. An x that rounded to zero has some large inverse. */
static lg_interval positive_inverse(lg_interval x)
{
    return (lg_interval){x.hi == 0 ? 0 : 1 / x.hi, 1 / x.lo};
}

static lg_enclosure square_root(const lg_enclosure *a)
{
    lg_interval x = clip(a->value, 0, INFINITY), root = {sqrt(x.lo), sqrt(x.hi)};
    return lg_chain(root, positive_inverse((lg_interval){2 * root.lo, 2 * root.hi}), a);
}

static lg_enclosure inverse_sine(int op, const lg_enclosure *a)
{
    lg_interval x = clip(a->value, -1, 1);
    lg_interval derivative =
        positive_inverse(rising(sqrt, lg_interval_sub(point(1), lg_interval_square(x))));
    if (op == LG_OP_ASIN) {
        return lg_chain(rising(asin, x), derivative, a);
    }
    return lg_chain((lg_interval){acos(x.hi), acos(x.lo)}, lg_interval_neg(derivative), a);
}

static lg_enclosure hyperbolic(int op, const lg_enclosure *a)
{
    lg_interval cosine = rising(cosh, lg_interval_abs(a->value));
    if (op == LG_OP_TANH) {
        return lg_chain(rising(tanh, a->value), positive_inverse(lg_interval_square(cosine)), a);
    }
    lg_interval sine = rising(sinh, a->value);
    return op == LG_OP_SINH ? lg_chain(sine, cosine, a) : lg_chain(cosine, sine, a);
}

static lg_enclosure inverse_hyperbolic(int op, const lg_enclosure *a)
{
    if (op == LG_OP_ASINH) {
        lg_interval size = lg_interval_abs(a->value);
        return lg_chain(rising(asinh, a->value),
                        positive_inverse((lg_interval){hypot(size.lo, 1), hypot(size.hi, 1)}), a);
    }
    if (op == LG_OP_ACOSH) {
        lg_interval x = clip(a->value, 1, INFINITY);
        lg_interval root = lg_interval_mul(rising(sqrt, lg_interval_sub(x, point(1))),
                                           rising(sqrt, lg_interval_add(x, point(1))));
        return lg_chain(rising(acosh, x), positive_inverse(root), a);
    }
    lg_interval x = clip(a->value, -1, 1);
    return lg_chain(rising(atanh, x),
                    positive_inverse(lg_interval_sub(point(1), lg_interval_square(x))), a);
}

static lg_interval logistic(lg_interval x)
{
    return (lg_interval){lg_op_apply(LG_OP_LOGISTIC, x.lo, 0),
                         lg_op_apply(LG_OP_LOGISTIC, x.hi, 0)};
}

static lg_interval hyperbolic_secant(lg_interval x)
{
    lg_interval size = lg_interval_abs(x);
    return (lg_interval){lg_op_apply(LG_OP_SECH, size.hi, 0), lg_op_apply(LG_OP_SECH, size.lo, 0)};
}

/* erf, and the steps and bells of expr/balance.c. */
static lg_enclosure saturating(int op, const lg_enclosure *a)
{
    lg_interval x = a->value;
    if (op == LG_OP_ERF) {
        lg_interval bell = rising(exp, lg_interval_neg(lg_interval_square(x)));
        return lg_chain(rising(erf, x), lg_interval_mul(point(LG_TWO_OVER_ROOT_PI), bell), a);
    }
    if (op == LG_OP_SECH) {
        lg_interval value = hyperbolic_secant(x);
        return lg_chain(value, lg_interval_neg(lg_interval_mul(value, rising(tanh, x))), a);
    }
    lg_interval root = hyperbolic_secant((lg_interval){x.lo / 2, x.hi / 2});
    return lg_chain(logistic(x), lg_interval_square((lg_interval){root.lo / 2, root.hi / 2}), a);
}

static lg_enclosure log_add_exp(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval x = a->value, y = b->value, lead = lg_interval_sub(x, y);
    lg_interval value = {lg_op_apply(LG_OP_LOGADDEXP, x.lo, y.lo),
                         lg_op_apply(LG_OP_LOGADDEXP, x.hi, y.hi)};
    return lg_chain2(value, logistic(lead), a, logistic(lg_interval_neg(lead)), b);
}

/* The partial derivatives are the cosines x / r and y / r. */
static lg_enclosure hypotenuse(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval x = lg_interval_abs(a->value), y = lg_interval_abs(b->value);
    lg_interval r = {hypot(x.lo, y.lo), hypot(x.hi, y.hi)}, cosines[2];
    for (int k = 0; k < 2; k++) {
        lg_interval cosine = lg_interval_mul((k == 0 ? a : b)->value, positive_inverse(r));
        cosines[k] = (lg_interval){fmax(fmin(cosine.lo, 1), -1), fmin(fmax(cosine.hi, -1), 1)};
    }
    return lg_chain2(r, cosines[0], a, cosines[1], b);
}

static lg_enclosure absolute(const lg_enclosure *a)
{
    if (a->value.lo >= 0) {
        return *a;
    }
    if (a->value.hi <= 0) {
        return negative(a);
    }
    return lg_chain(lg_interval_abs(a->value), (lg_interval){-1, 1}, a);
}

static lg_enclosure staircase(int op, const lg_enclosure *a)
{
    lg_interval value = {lg_elementary(op, a->value.lo, 0), lg_elementary(op, a->value.hi, 0)};
    return value.lo == value.hi ? (lg_enclosure){value, {0, 0}} : lg_jumping(value);
}

static lg_enclosure minimum(lg_enclosure a, lg_enclosure b)
{
    if (a.value.hi <= b.value.lo) {
        return a;
    }
    if (b.value.hi <= a.value.lo) {
        return b;
    }
    return (lg_enclosure){{lg_smaller(a.value.lo, b.value.lo), lg_smaller(a.value.hi, b.value.hi)},
                          lg_interval_hull(a.slope, b.slope)};
}

/* Bounds on an f that has its extremes at the corners of the box. */
static lg_interval corners(double (*f)(double, double), lg_interval x, lg_interval y)
{
    return lg_interval_hull(lg_interval_between(f(x.lo, y.lo), f(x.lo, y.hi)),
                            lg_interval_between(f(x.hi, y.lo), f(x.hi, y.hi)));
}

static lg_interval fixed_power(lg_interval x, double p)
{
    if (p != floor(p)) {
        x = clip(x, 0, INFINITY);
    } else if (fmod(p, 2) == 0) {
        x = lg_interval_abs(x);
    } else if (p < 0 && lg_interval_holds(x, 0)) {
        return LG_WHOLE_LINE;
    }
    return lg_interval_between(pow(x.lo, p), pow(x.hi, p));
}

static lg_enclosure power(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval x = a->value, y = b->value;
    if (y.lo == y.hi && isfinite(y.lo) && lg_interval_is_zero(b->slope)) {
        lg_interval value = fixed_power(x, y.lo);
        if (y.lo < 0 && lg_interval_holds(x, 0)) {
            return lg_jumping(value);
        }
        return lg_chain(value, lg_interval_mul(y, fixed_power(x, y.lo - 1)), a);
    }
    if (x.lo < 0 && floor(y.hi) >= y.lo) {
        return lg_jumping(LG_WHOLE_LINE); /* a negative base has whole powers, of either sign */
    }
    x = clip(x, 0, INFINITY);
    if (lg_interval_undefined(x)) {
        return LG_NOWHERE;
    }
    lg_interval value = corners(pow, x, y);
    if (x.lo == 0 && y.lo <= 0) {
        return lg_jumping(value);
    }
    lg_interval by_base = lg_interval_mul(y, corners(pow, x, lg_interval_sub(y, point(1))));
    return lg_chain2(value, by_base, a, lg_interval_mul(value, rising(log, x)), b);
}

/* atan2(y, x)' = (x y' - y x') / (x^2 + y^2) */
static lg_enclosure angle(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval y = a->value, x = b->value;
    if (x.lo <= 0 && lg_interval_holds(y, 0)) {
        return lg_jumping(
            (lg_interval){-LG_PI, LG_PI}); /* the cut, where even the sign of zero counts */
    }
    lg_interval scale =
        positive_inverse(lg_interval_add(lg_interval_square(x), lg_interval_square(y)));
    lg_enclosure result = lg_chain2(corners(atan2, y, x), x, a, lg_interval_neg(y), b);
    result.slope = lg_interval_mul(result.slope, scale);
    return result;
}

lg_enclosure lg_enclose_operation(int op, const lg_enclosure *a, const lg_enclosure *b)
{
    if (lg_interval_undefined(a->value) || lg_interval_undefined(b->value)) {
        return LG_NOWHERE;
    }
    switch (op) {
    case LG_OP_NEG:
        return negative(a);
    case LG_OP_DIV:
        return quotient(a, b);
    case LG_OP_SQRT:
        return square_root(a);
    case LG_OP_TAN:
        return tangent(a);
    case LG_OP_ASIN:
    case LG_OP_ACOS:
        return inverse_sine(op, a);
    case LG_OP_EXP: {
        lg_interval value = rising(exp, a->value);
        return lg_chain(value, value, a);
    }
    case LG_OP_LOG: {
        lg_interval x = clip(a->value, 0, INFINITY);
        return lg_chain(rising(log, x), positive_inverse(x), a);
    }
    case LG_OP_ABS:
        return absolute(a);
    case LG_OP_SIGN:
    case LG_OP_FLOOR:
        return staircase(op, a);
    case LG_OP_POW:
        return power(a, b);
    case LG_OP_ATAN2:
        return angle(a, b);
    case LG_OP_MIN:
        return minimum(*a, *b);
    case LG_OP_MAX: {
        lg_enclosure least = minimum(negative(a), negative(b));
        return negative(&least);
    }
    case LG_OP_ASINH:
    case LG_OP_ACOSH:
    case LG_OP_ATANH:
        return inverse_hyperbolic(op, a);
    case LG_OP_ERF:
    case LG_OP_LOGISTIC:
    case LG_OP_SECH:
        return saturating(op, a);
    case LG_OP_LOGADDEXP:
        return log_add_exp(a, b);
    case LG_OP_HYPOT:
        return hypotenuse(a, b);
    default:
        return hyperbolic(op, a);
    }
}

void lg_enclose_sines(int count, const int *operands, const lg_enclosure *r, lg_enclosure *out)
{
    for (int i = 0; i < count; i++) {
        const lg_enclosure *a = &r[operands[i]];
        lg_interval sine, cosine;
        sine_and_cosine(a->value, &sine, &cosine);
        out[i] = lg_chain(sine, cosine, a);
        out[count + i] = lg_chain(cosine, lg_interval_neg(sine), a);
    }
}
