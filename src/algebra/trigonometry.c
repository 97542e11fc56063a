#include "algebra/trigonometry.h"

#include "base/number.h"

#include <float.h>
#include <math.h>

static const lg_polynomial zero = {0, NULL};
static const double RIGHT_ANGLE = LG_PI / 2;

bool lg_is_right_angles(double angle)
{
    double count = angle / RIGHT_ANGLE;
    return fabs(count) < 1000 && fabs(count - round(count)) <= 4 * DBL_EPSILON * fabs(count);
}

lg_polynomial lg_trigonometry_apply(lg_trigonometry *trigonometry, lg_op op, lg_polynomial angle)
{
    lg_algebra *algebra = trigonometry->algebra;
    lg_graph *graph = algebra->graph;
    lg_monomial *shift = lg_polynomial_find(angle, &(lg_monomial){0});
    if (shift && !algebra->in_equation && lg_is_right_angles(shift->coefficient)) {
        /* Each right angle takes one step along sin, cos, -sin, -cos. */
        int steps = (int)(lround(shift->coefficient / RIGHT_ANGLE) % 4 + 4) + (op == LG_OP_COS);
        angle = lg_polynomial_add(algebra, angle, -1, (lg_polynomial){1, shift});
        lg_polynomial value =
            lg_trigonometry_apply(trigonometry, steps % 2 ? LG_OP_COS : LG_OP_SIN, angle);
        return lg_polynomial_add(algebra, zero, steps % 4 < 2 ? 1 : -1, value);
    }
    double sign = angle.count > 0 && angle.terms[0].coefficient < 0 ? -1 : 1;
    angle = lg_polynomial_add(algebra, zero, sign, angle);
    lg_expr e = lg_polynomial_write(algebra, angle);
    lg_angle entry = {angle, lg_unary(graph, LG_OP_SIN, e), lg_unary(graph, LG_OP_COS, e)};
    lg_expr atom = op == LG_OP_SIN ? entry.sine : entry.cosine;
    sign = op == LG_OP_SIN ? sign : 1;
    if (lg_is_constant(graph, atom)) {
        return lg_polynomial_term(algebra, sign * lg_value_of(graph, atom), LG_ONE, 0);
    }
    bool known = false;
    for (int k = 0; k < trigonometry->angles.count; k++) {
        known |= trigonometry->angles.at[k].sine == entry.sine;
    }
    if (!known && !LG_PUSH(trigonometry->angles, entry)) {
        algebra->spent = true;
        lg_graph_no_memory(algebra->graph);
    }
    return lg_polynomial_term(algebra, sign, atom, 1);
}

/* The angle whose sine or cosine the factor is, if its exponent is positive; else LG_NONE. */
static int angle_of(const lg_trigonometry *t, lg_power factor)
{
    lg_op op = lg_op_of(t->algebra->graph, factor.atom);
    for (int k = 0; k < t->angles.count && (op == LG_OP_SIN || op == LG_OP_COS); k++) {
        if (t->angles.at[k].sine == factor.atom || t->angles.at[k].cosine == factor.atom) {
            return factor.exponent > 0 ? k : LG_NONE;
        }
    }
    return LG_NONE;
}

static lg_expr counterpart(lg_angle angle, lg_expr atom)
{
    return atom == angle.sine ? angle.cosine : angle.sine;
}

static bool same_size(double a, double b)
{
    return fabs(fabs(a) - fabs(b)) <= 16 * DBL_EPSILON * fabs(a);
}

/* Joins a term that holds the factors i and k with the one that holds their counterparts:
 * cos a cos b +- sin a sin b = cos(a -+ b), and sin a cos b +- cos a sin b = sin(a +- b). The
 * result goes to `joined`, and both leave p. */
static bool join_pair(lg_trigonometry *t, lg_polynomial p, lg_monomial *term, int i, int k,
                      lg_monomial *joined)
{
    lg_algebra *algebra = t->algebra;
    int first = angle_of(t, term->factors[i]), second = angle_of(t, term->factors[k]);
    if (first == LG_NONE || second == LG_NONE || (i == k && term->factors[i].exponent < 2)) {
        return false;
    }
    lg_angle a = t->angles.at[first], b = t->angles.at[second];
    lg_expr x = term->factors[i].atom, y = term->factors[k].atom;
    if (y != b.cosine || (first == second && x != y)) {
        return false;
    }
    lg_monomial rest = *term;
    lg_monomial_multiply(algebra, &rest, x, -1);
    lg_monomial_multiply(algebra, &rest, y, -1);
    lg_monomial like = rest;
    lg_monomial_multiply(algebra, &like, counterpart(a, x), 1);
    lg_monomial_multiply(algebra, &like, b.sine, 1);
    lg_monomial *other = lg_polynomial_find(p, &like);
    if (!other || !same_size(term->coefficient, other->coefficient)) {
        return false;
    }
    double sign = (term->coefficient > 0) == (other->coefficient > 0) ? 1 : -1;
    lg_polynomial angle = lg_polynomial_add(algebra, a.value, x == a.sine ? sign : -sign, b.value);
    lg_polynomial value = lg_trigonometry_apply(t, x == a.sine ? LG_OP_SIN : LG_OP_COS, angle);
    *joined = rest;
    joined->coefficient *= value.count > 0 ? value.terms->coefficient : 0;
    if (value.count > 0 && value.terms->count > 0) {
        lg_monomial_multiply(algebra, joined, value.terms->factors[0].atom, 1);
    }
    term->coefficient = other->coefficient = 0;
    return true;
}

/* Joins -x sin^2 with x into x cos^2. */
static bool join_square(lg_trigonometry *t, lg_polynomial p, lg_monomial *term, int i,
                        lg_monomial *joined)
{
    int angle = angle_of(t, term->factors[i]);
    if (angle == LG_NONE || term->factors[i].exponent < 2) {
        return false;
    }
    lg_monomial like = *term;
    lg_monomial_multiply(t->algebra, &like, term->factors[i].atom, -2);
    lg_monomial *other = lg_polynomial_find(p, &like);
    if (!other || !same_size(term->coefficient, other->coefficient) ||
        (term->coefficient > 0) == (other->coefficient > 0)) {
        return false;
    }
    *joined = *other;
    lg_monomial_multiply(t->algebra, joined,
                         counterpart(t->angles.at[angle], term->factors[i].atom), 2);
    term->coefficient = other->coefficient = 0;
    return true;
}

static bool join_term(lg_trigonometry *t, lg_polynomial p, lg_monomial *term, lg_monomial *joined)
{
    for (int i = 0; i < term->count; i++) {
        if (join_pair(t, p, term, i, i, joined) || join_square(t, p, term, i, joined)) {
            return true;
        }
    }
    for (int n = 0; n < term->count * term->count; n++) {
        if (join_pair(t, p, term, n / term->count, n % term->count, joined)) {
            return true;
        }
    }
    return false;
}

/* Each join makes one term of two, so this ends. */
static lg_polynomial join_terms(lg_trigonometry *t, lg_polynomial p)
{
    lg_polynomial joined = zero;
    do {
        p = lg_polynomial_add(t->algebra, p, 1, joined);
        joined = lg_polynomial_room(t->algebra, p.count / 2 + 1);
        for (int i = 0; i < p.count && joined.terms; i++) {
            if (p.terms[i].coefficient != 0) {
                joined.count += join_term(t, p, &p.terms[i], &joined.terms[joined.count]);
            }
        }
    } while (joined.count > 0);
    return p;
}

/* The normal form: cos^2 = 1 - sin^2, until no cosine is squared. */
static lg_polynomial remove_squared_cosines(lg_trigonometry *t, lg_polynomial p)
{
    for (bool again = true; again;) {
        lg_polynomial next = lg_polynomial_room(t->algebra, 2LL * p.count);
        for (int i = 0; i < p.count && next.terms; i++) {
            lg_monomial *term = &next.terms[next.count++];
            *term = p.terms[i];
            for (int k = 0; k < term->count; k++) {
                lg_power factor = term->factors[k];
                int angle = factor.exponent > 1 ? angle_of(t, factor) : LG_NONE;
                if (angle != LG_NONE && factor.atom == t->angles.at[angle].cosine) {
                    lg_monomial_multiply(t->algebra, term, factor.atom, -2);
                    next.terms[next.count++] = *term;
                    term->coefficient = -term->coefficient;
                    lg_monomial_multiply(t->algebra, term, t->angles.at[angle].sine, 2);
                    break;
                }
            }
        }
        again = next.count > p.count;
        p = lg_polynomial_collect(next);
    }
    return p;
}

lg_polynomial lg_trigonometry_shorten(lg_trigonometry *trigonometry, lg_polynomial p)
{
    if (trigonometry->angles.count == 0) {
        return p;
    }
    lg_polynomial direct = join_terms(trigonometry, p);
    lg_polynomial normal = join_terms(trigonometry, remove_squared_cosines(trigonometry, p));
    return normal.count <= direct.count ? normal : direct;
}
