/* Small operations on arrays, each summed in one fixed order. */
#pragma once

#include "base/number.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* A shorter array was likely just written a number at a time, and a wider load would stall. */
enum { LG_LONG_ARRAY = 32 };

/* Two doubles at any address of a double. */
typedef double lg_duo __attribute__((vector_size(16), aligned(8)));

static inline double lg_dot(int count, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* y += factor x, where the arrays are one or do not overlap. */
static inline void lg_add_multiple(int count, double *y, double factor, const double *x)
{
    int i = 0;
    for (; count >= LG_LONG_ARRAY && i + 4 <= count; i += 4) {
        *(lg_duo *)(y + i) += factor * *(const lg_duo *)(x + i);
        *(lg_duo *)(y + i + 2) += factor * *(const lg_duo *)(x + i + 2);
    }
    for (; i < count; i++) {
        y[i] += factor * x[i];
    }
}

static inline void lg_copy(int count, double *to, const double *from)
{
    memcpy(to, from, (size_t)count * sizeof *to);
}

static inline void lg_clear(int count, double *values)
{
    memset(values, 0, (size_t)count * sizeof *values);
}

/* Takes the next `count` numbers of a workspace. */
static inline double *lg_carve(double **next, long long count)
{
    *next += count;
    return *next - count;
}

/* The largest absolute value; NaN is passed over. */
static inline double lg_largest(int count, const double *values)
{
    double largest = 0;
    for (int i = 0; i < count; i++) {
        largest = lg_larger(fabs(values[i]), largest);
    }
    return largest;
}

/* The index of the first number that is not finite, or -1. */
static inline int lg_first_not_finite(int count, const double *values)
{
    int i = 0;
    for (; count >= LG_LONG_ARRAY && i + 8 <= count; i += 8) { /* a finite sum has finite terms */
        lg_duo low = *(const lg_duo *)(values + i) + *(const lg_duo *)(values + i + 2);
        lg_duo sum = low + (*(const lg_duo *)(values + i + 4) + *(const lg_duo *)(values + i + 6));
        if (!isfinite(sum[0] + sum[1])) {
            break;
        }
    }
    for (; i < count; i++) {
        if (!isfinite(values[i])) {
            return i;
        }
    }
    return -1;
}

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

/* The product may not be one of its factors. */
static inline void lg_cross(const double *a, const double *b, double *product)
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

static inline double lg_distance_squared(const double *a, const double *b)
{
    double apart[3];
    lg_difference(a, b, apart);
    return lg_dot(3, apart, apart);
}
