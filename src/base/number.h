/* Constants, and comparisons of two numbers. */
#pragma once

#define LG_PI 3.14159265358979323846
#define LG_TWO_OVER_ROOT_PI 1.12837916709551257390

/* The larger of two numbers, or b if either is NaN; unlike fmax, it is one instruction. */
static inline double lg_larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double lg_smaller(double a, double b)
{
    return a < b ? a : b;
}
