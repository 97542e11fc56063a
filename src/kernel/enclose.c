/* Interval values with interval slopes by the chain rule (Moore 1966, Interval Analysis). */
#include "kernel/enclose.h"

#include "kernel/elementary.h"
#include "kernel/interval.h"

#define PI 3.14159265358979323846
#define NOWHERE ((lg_enclosure){LG_UNDEFINED, LG_WHOLE_LINE})

/* Past this, an angle's quadrant is lost in rounding. */
#define LARGEST_ANGLE 1e12

static lg_interval point(double x)
{
    return (lg_interval){x, x};
}

/* f(a), from bounds on f and on f'. */
static inline lg_enclosure chain(lg_interval value, lg_interval derivative, const lg_enclosure *a)
{
    return (lg_enclosure){value, lg_interval_mul(derivative, a->slope)};
}

/* f(a, b), from bounds on f and on its partial derivatives. */
static inline lg_enclosure chain2(lg_interval value, lg_interval by_a, const lg_enclosure *a,
                                  lg_interval by_b, const lg_enclosure *b)
{
    return (lg_enclosure){
        value, lg_interval_add(lg_interval_mul(by_a, a->slope), lg_interval_mul(by_b, b->slope))};
}

static lg_enclosure jumping(lg_interval value)
{
    return (lg_enclosure){value, LG_WHOLE_LINE};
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
    return (lg_interval){lg_greater(x.lo, lo) + 0.0, lg_lesser(x.hi, hi) + 0.0};
}

static lg_enclosure negative(const lg_enclosure *a)
{
    return (lg_enclosure){lg_interval_neg(a->value), lg_interval_neg(a->slope)};
}

static inline lg_enclosure product(const lg_enclosure *a, const lg_enclosure *b)
{
    if (a == b) {
        return chain(lg_interval_square(a->value), (lg_interval){2 * a->value.lo, 2 * a->value.hi},
                     a);
    }
    return chain2(lg_interval_mul(a->value, b->value), b->value, a, a->value, b);
}

/* (a / b)' = (a' - (a / b) b') / b */
static lg_enclosure quotient(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval x = a->value, y = b->value, inverse = lg_interval_inverse(y);
    lg_interval value = lg_interval_mul(x, inverse);
    if (lg_interval_holds(y, 0)) {
        return jumping(value);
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
    bool narrow = x.hi - x.lo < 2 * PI && fabs(x.lo) < LARGEST_ANGLE;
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
    double first = x.lo * (2 / PI), last = x.hi * (2 / PI);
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
        return jumping(LG_WHOLE_LINE);
    }
    return chain(rising(tan, a->value), lg_interval_inverse(lg_interval_square(cosine)), a);
}

/* 1 / x for an x that is not negative. An x that rounded to zero has some large inverse. */
static lg_interval positive_inverse(lg_interval x)
{
    return (lg_interval){x.hi == 0 ? 0 : 1 / x.hi, 1 / x.lo};
}

static lg_enclosure square_root(const lg_enclosure *a)
{
    lg_interval x = clip(a->value, 0, INFINITY), root = {sqrt(x.lo), sqrt(x.hi)};
    return chain(root, positive_inverse((lg_interval){2 * root.lo, 2 * root.hi}), a);
}

static lg_enclosure inverse_sine(int op, const lg_enclosure *a)
{
    lg_interval x = clip(a->value, -1, 1);
    lg_interval derivative =
        positive_inverse(rising(sqrt, lg_interval_sub(point(1), lg_interval_square(x))));
    if (op == LG_OP_ASIN) {
        return chain(rising(asin, x), derivative, a);
    }
    return chain((lg_interval){acos(x.hi), acos(x.lo)}, lg_interval_neg(derivative), a);
}

static lg_enclosure hyperbolic(int op, const lg_enclosure *a)
{
    lg_interval cosine = rising(cosh, lg_interval_abs(a->value));
    if (op == LG_OP_TANH) {
        return chain(rising(tanh, a->value), positive_inverse(lg_interval_square(cosine)), a);
    }
    lg_interval sine = rising(sinh, a->value);
    return op == LG_OP_SINH ? chain(sine, cosine, a) : chain(cosine, sine, a);
}

static lg_enclosure absolute(const lg_enclosure *a)
{
    if (a->value.lo >= 0) {
        return *a;
    }
    if (a->value.hi <= 0) {
        return negative(a);
    }
    return chain(lg_interval_abs(a->value), (lg_interval){-1, 1}, a);
}

static lg_enclosure staircase(int op, const lg_enclosure *a)
{
    lg_interval value = {lg_elementary(op, a->value.lo, 0), lg_elementary(op, a->value.hi, 0)};
    return value.lo == value.hi ? (lg_enclosure){value, {0, 0}} : jumping(value);
}

static lg_enclosure minimum(lg_enclosure a, lg_enclosure b)
{
    if (a.value.hi <= b.value.lo) {
        return a;
    }
    if (b.value.hi <= a.value.lo) {
        return b;
    }
    return (lg_enclosure){{lg_lesser(a.value.lo, b.value.lo), lg_lesser(a.value.hi, b.value.hi)},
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
            return jumping(value);
        }
        return chain(value, lg_interval_mul(y, fixed_power(x, y.lo - 1)), a);
    }
    if (x.lo < 0 && floor(y.hi) >= y.lo) {
        return jumping(LG_WHOLE_LINE); /* a negative base has whole powers, of either sign */
    }
    x = clip(x, 0, INFINITY);
    if (lg_interval_undefined(x)) {
        return NOWHERE;
    }
    lg_interval value = corners(pow, x, y);
    if (x.lo == 0 && y.lo <= 0) {
        return jumping(value);
    }
    lg_interval by_base = lg_interval_mul(y, corners(pow, x, lg_interval_sub(y, point(1))));
    return chain2(value, by_base, a, lg_interval_mul(value, rising(log, x)), b);
}

/* atan2(y, x)' = (x y' - y x') / (x^2 + y^2) */
static lg_enclosure angle(const lg_enclosure *a, const lg_enclosure *b)
{
    lg_interval y = a->value, x = b->value;
    if (x.lo <= 0 && lg_interval_holds(y, 0)) {
        return jumping((lg_interval){-PI, PI}); /* the cut, where even the sign of zero counts */
    }
    lg_interval scale =
        positive_inverse(lg_interval_add(lg_interval_square(x), lg_interval_square(y)));
    lg_enclosure result = chain2(corners(atan2, y, x), x, a, lg_interval_neg(y), b);
    result.slope = lg_interval_mul(result.slope, scale);
    return result;
}

static lg_enclosure elementary(int op, const lg_enclosure *a, const lg_enclosure *b)
{
    if (lg_interval_undefined(a->value) || lg_interval_undefined(b->value)) {
        return NOWHERE;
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
        return chain(value, value, a);
    }
    case LG_OP_LOG: {
        lg_interval x = clip(a->value, 0, INFINITY);
        return chain(rising(log, x), positive_inverse(x), a);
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
    default:
        return hyperbolic(op, a);
    }
}

static lg_enclosure choice(lg_interval condition, const lg_enclosure *a, const lg_enclosure *b)
{
    if (lg_interval_undefined(condition)) {
        return NOWHERE;
    }
    if (condition.lo > 0) {
        return *a;
    }
    if (condition.hi <= 0) {
        return *b;
    }
    if (lg_interval_undefined(a->value)) {
        return jumping(b->value);
    }
    return jumping(lg_interval_undefined(b->value) ? a->value
                                                   : lg_interval_hull(a->value, b->value));
}

/* A function's own bounds may break the rule that NaN comes only in pairs. */
static lg_interval tidy(lg_interval x)
{
    return x.lo <= x.hi ? x : LG_WHOLE_LINE;
}

static lg_enclosure call(const lg_function *function, const int *operands, const lg_enclosure *r)
{
    lg_interval arguments[LG_MAX_ARITY], partials[LG_MAX_ARITY], value = LG_WHOLE_LINE;
    if (!function->enclose) {
        return jumping(value);
    }
    for (int k = 0; k < function->arity; k++) {
        arguments[k] = r[operands[k]].value;
        partials[k] = LG_WHOLE_LINE;
        if (lg_interval_undefined(arguments[k])) {
            return NOWHERE;
        }
    }
    function->enclose(function->data, arguments, &value, partials);
    if (isnan(value.lo) && isnan(value.hi)) {
        return NOWHERE;
    }
    lg_interval slope = {0, 0};
    for (int k = 0; k < function->arity; k++) {
        slope = lg_interval_add(slope, lg_interval_mul(tidy(partials[k]), r[operands[k]].slope));
    }
    return (lg_enclosure){tidy(value), slope};
}

static void enclose_sines(int count, const int *operands, const lg_enclosure *r, lg_enclosure *out)
{
    for (int i = 0; i < count; i++) {
        const lg_enclosure *a = &r[operands[i]];
        lg_interval sine, cosine;
        sine_and_cosine(a->value, &sine, &cosine);
        out[i] = chain(sine, cosine, a);
        out[count + i] = chain(cosine, lg_interval_neg(sine), a);
    }
}

void lg_schedule_enclose(const lg_schedule *schedule, lg_enclosure *registers)
{
    const lg_enclosure *r = registers;
    lg_enclosure *out = registers + schedule->input_count + schedule->constant_count;
    const int *x = schedule->operands;
    for (int s = 0; s < schedule->stretch_count; s++) {
        int op = schedule->stretches[s].op, count = schedule->stretches[s].count;
        const lg_enclosure *end = out + count;
        switch (op) {
        case LG_OP_ADD:
            for (; out < end; out++, x += 2) {
                out->value = lg_interval_add(r[x[0]].value, r[x[1]].value);
                out->slope = lg_interval_add(r[x[0]].slope, r[x[1]].slope);
            }
            break;
        case LG_OP_SUB:
            for (; out < end; out++, x += 2) {
                out->value = lg_interval_sub(r[x[0]].value, r[x[1]].value);
                out->slope = lg_interval_sub(r[x[0]].slope, r[x[1]].slope);
            }
            break;
        case LG_OP_MUL:
            for (; out < end; out++, x += 2) {
                *out = product(&r[x[0]], &r[x[1]]);
            }
            break;
        case LG_OP_SIN:
            enclose_sines(count, x, r, out);
            out += 2 * (ptrdiff_t)count;
            x += count;
            break;
        case LG_OP_SELECT:
            for (; out < end; out++, x += 3) {
                *out = choice(r[x[0]].value, &r[x[1]], &r[x[2]]);
            }
            break;
        case LG_OP_CALL:
            for (; out < end; out++, x += 1 + schedule->functions[x[0]]->arity) {
                *out = call(schedule->functions[x[0]], x + 1, r);
            }
            break;
        default:
            for (int second = op >= LG_OP_ADD; out < end; out++, x += 1 + second) {
                *out = elementary(op, &r[x[0]], &r[x[second]]);
            }
        }
    }
}
