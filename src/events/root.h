/* The root of a function in a bracket, by Chandrupatla's method (1997): inverse quadratic
 * interpolation where three points allow it, and bisection otherwise. */
#pragma once

/* The start of a step is resolved to this fraction of it. A motion from rest is then still far
 * below any allowed error, and its square does not underflow. */
static const double LG_LEAST_SPAN = 1e-130;

/* f(near) >= 0 > f(far), with near < far. */
typedef struct lg_bracket {
    double near, far, f_near, f_far;
} lg_bracket;

/* Closes the bracket to rounding and returns its far end. NaN counts as the near side. */
double lg_root(double (*f)(void *context, double x), void *context, lg_bracket bracket);
