/* Arithmetic on short vectors of numbers. */
#pragma once

#include <math.h>

static inline double lg_dot_n(int n, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static inline double lg_length_n(int n, const double *a)
{
    return sqrt(lg_dot_n(n, a, a));
}

/* Makes a unit, unless it is zero, and returns the length that it had. */
static inline double lg_normalize_n(int n, double *a)
{
    double length = lg_length_n(n, a);
    for (int i = 0; length > 0 && i < n; i++) {
        a[i] /= length;
    }
    return length;
}

static inline void lg_difference(const double *a, const double *b, double *difference)
{
    for (int i = 0; i < 3; i++) {
        difference[i] = a[i] - b[i];
    }
}

static inline double lg_distance_squared(const double *a, const double *b)
{
    double apart[3];
    lg_difference(a, b, apart);
    return lg_dot_n(3, apart, apart);
}

/* fmax and fmin are calls into libm; these are one instruction. */
static inline double lg_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double lg_smaller(double a, double b)
{
    return a < b ? a : b;
}
