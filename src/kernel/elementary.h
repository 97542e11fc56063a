/* The elementary functions, as every way of running a kernel computes them. */
#pragma once

#include "expr/graph.h"

/* Replaces `count` angles by their sines, and writes their cosines after those. Good to 1 ulp, and
 * the same bits on every processor for angles up to 2^17. */
void lg_sincos(int count, double *values);

/* Any other operation of one or two operands. */
double lg_elementary(int op, double a, double b);

static inline double lg_choose(double condition, double a, double b)
{
    if (condition > 0) {
        return a;
    }
    return condition <= 0 ? b : condition;
}
