/* Polynomials through Chebyshev's extreme points on [0, 1] (Trefethen, Approximation Theory and
 * Approximation Practice). The degree divides LG_FINEST_DEGREE. */
#pragma once

enum { LG_FINEST_DEGREE = 24 };

typedef struct lg_fit {
    int degree;
    double c[LG_FINEST_DEGREE + 1];
} lg_fit;

/* Point k of degree + 1, rising from 0 to 1. */
double lg_fit_point(int degree, int k);
/* Fits values[k * stride] at those points. */
void lg_fit_values(lg_fit *fit, int degree, const double *values, int stride);
double lg_fit_at(const lg_fit *fit, double x);
double lg_fit_mean(const lg_fit *fit);
/* The size of the last two coefficients, which is about the fit's error. */
double lg_fit_tail(const lg_fit *fit);
/* A bound on its distance from c[0]. */
double lg_fit_swing(const lg_fit *fit);
/* The least of sign * fit strictly inside, away from the ends, and in *where its place. */
double lg_fit_least(const lg_fit *fit, double sign, double *where);
