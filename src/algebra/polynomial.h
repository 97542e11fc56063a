/* Sums of products of whole powers of atoms, which are any expressions. The work is rationed: once
 * the budget or the memory is spent, `spent` is set and the results mean nothing. */
#pragma once

#include "expr/graph.h"

enum { LG_MOST_FACTORS = 14 };

typedef struct lg_power {
    lg_expr atom;
    int exponent;
} lg_power;

typedef struct lg_monomial {
    double coefficient;
    int count;
    lg_power factors[LG_MOST_FACTORS]; /* by rising atom */
} lg_monomial;

/* Its terms are in a fixed order, and no two are alike. */
typedef struct lg_polynomial {
    int count;
    lg_monomial *terms;
} lg_polynomial;

typedef struct lg_algebra {
    lg_graph *graph;
    long long budget; /* terms that may still be made */
    bool spent;
    bool in_equation; /* numbers are written to 15 digits, and a sum may begin with a minus */
    lg_pool pool;
} lg_algebra;

/* Room for `count` terms, with none yet; null terms if the algebra is spent. */
lg_polynomial lg_polynomial_room(lg_algebra *algebra, long long count);
/* Puts terms in order, adds those that are alike, and drops what cancels to rounding. */
lg_polynomial lg_polynomial_collect(lg_polynomial p);
/* coefficient * atom^exponent */
lg_polynomial lg_polynomial_term(lg_algebra *algebra, double coefficient, lg_expr atom,
                                 int exponent);
/* a + factor b */
lg_polynomial lg_polynomial_add(lg_algebra *algebra, lg_polynomial a, double factor,
                                lg_polynomial b);
lg_polynomial lg_polynomial_multiply(lg_algebra *algebra, lg_polynomial a, lg_polynomial b);
/* The term whose factors are those of `like`, or null. */
lg_monomial *lg_polynomial_find(lg_polynomial p, const lg_monomial *like);

/* Multiplies a term by atom^exponent. */
void lg_monomial_multiply(lg_algebra *algebra, lg_monomial *term, lg_expr atom, int exponent);
int lg_monomial_exponent(const lg_monomial *term, lg_expr atom);

/* As a person would write it: accelerations first, and with constants gathered in brackets. */
lg_expr lg_polynomial_write(lg_algebra *algebra, lg_polynomial p);
