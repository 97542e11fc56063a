#include "algebra/polynomial.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

lg_polynomial lg_polynomial_room(lg_algebra *algebra, long long count)
{
    algebra->budget -= count + 1;
    algebra->spent |= algebra->budget < 0;
    lg_monomial *terms = algebra->spent ? NULL : LG_TAKE(&algebra->pool, lg_monomial, count);
    algebra->spent |= !terms;
    return (lg_polynomial){0, terms};
}

static int compare_factors(const void *left, const void *right)
{
    const lg_monomial *a = left, *b = right;
    for (int k = 0; k < a->count && k < b->count; k++) {
        if (a->factors[k].atom != b->factors[k].atom) {
            return a->factors[k].atom - b->factors[k].atom;
        }
        if (a->factors[k].exponent != b->factors[k].exponent) {
            return b->factors[k].exponent - a->factors[k].exponent;
        }
    }
    return b->count - a->count;
}

lg_polynomial lg_polynomial_collect(lg_polynomial p)
{
    int kept = 0;
    if (p.count > 1) {
        qsort(p.terms, (size_t)p.count, sizeof *p.terms, compare_factors);
    }
    for (int i = 0; i < p.count;) {
        lg_monomial term = p.terms[i++];
        double gross = fabs(term.coefficient);
        for (; i < p.count && compare_factors(&term, &p.terms[i]) == 0; i++) {
            term.coefficient += p.terms[i].coefficient;
            gross += fabs(p.terms[i].coefficient);
        }
        if (!isfinite(gross) || fabs(term.coefficient) > 8 * DBL_EPSILON * gross) {
            p.terms[kept++] = term;
        }
    }
    return (lg_polynomial){kept, p.terms};
}

lg_monomial *lg_polynomial_find(lg_polynomial p, const lg_monomial *like)
{
    return p.count > 0 ? bsearch(like, p.terms, (size_t)p.count, sizeof *like, compare_factors)
                       : NULL;
}

int lg_monomial_exponent(const lg_monomial *term, lg_expr atom)
{
    for (int k = 0; k < term->count; k++) {
        if (term->factors[k].atom == atom) {
            return term->factors[k].exponent;
        }
    }
    return 0;
}

void lg_monomial_multiply(lg_algebra *algebra, lg_monomial *term, lg_expr atom, int exponent)
{
    enum { HIGHEST_POWER = 1000 };
    int k = 0;
    while (k < term->count && term->factors[k].atom < atom) {
        k++;
    }
    lg_power *at = &term->factors[k];
    if (k < term->count && at->atom == atom) {
        algebra->spent |= abs(at->exponent + exponent) > HIGHEST_POWER;
        at->exponent += algebra->spent ? 0 : exponent;
        if (at->exponent == 0) {
            memmove(at, at + 1, (size_t)(--term->count - k) * sizeof *at);
        }
    } else if (exponent != 0 && term->count == LG_MOST_FACTORS) {
        algebra->spent = true;
    } else if (exponent != 0) {
        memmove(at + 1, at, (size_t)(term->count++ - k) * sizeof *at);
        *at = (lg_power){atom, exponent};
    }
}

lg_polynomial lg_polynomial_term(lg_algebra *algebra, double coefficient, lg_expr atom,
                                 int exponent)
{
    lg_polynomial p = lg_polynomial_room(algebra, 1);
    if (p.terms && coefficient != 0) {
        p.terms[p.count++].coefficient = coefficient;
        lg_monomial_multiply(algebra, p.terms, atom, exponent);
    }
    return p;
}

lg_polynomial lg_polynomial_add(lg_algebra *algebra, lg_polynomial a, double factor,
                                lg_polynomial b)
{
    lg_polynomial sum = lg_polynomial_room(algebra, (long long)a.count + b.count);
    for (int i = 0; sum.terms && i < a.count + b.count; i++) {
        sum.terms[sum.count] = i < a.count ? a.terms[i] : b.terms[i - a.count];
        sum.terms[sum.count++].coefficient *= i < a.count ? 1 : factor;
    }
    return lg_polynomial_collect(sum);
}

lg_polynomial lg_polynomial_multiply(lg_algebra *algebra, lg_polynomial a, lg_polynomial b)
{
    lg_polynomial product = lg_polynomial_room(algebra, (long long)a.count * b.count);
    for (int n = 0; product.terms && n < a.count * b.count; n++) {
        lg_monomial *term = &product.terms[product.count++];
        const lg_monomial *other = &b.terms[n % b.count];
        *term = a.terms[n / b.count];
        term->coefficient *= other->coefficient;
        for (int k = 0; k < other->count; k++) {
            lg_monomial_multiply(algebra, term, other->factors[k].atom, other->factors[k].exponent);
        }
    }
    return lg_polynomial_collect(product);
}
