/* Arithmetic on short vectors of numbers. */
#pragma once

#include "linear/vector.h"

static inline double lg_length(int n, const double *a)
{
    return sqrt(lg_dot(n, a, a));
}

/* Scales `a` to unit length, unless it is zero. Returns its original length. */
static inline double lg_normalize(int n, double *a)
{
    double length = lg_length(n, a);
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
    return lg_dot(3, apart, apart);
}
