/* Anderson acceleration (Walker and Ni 2011), which solves x = F(x). For a linear F it is GMRES,
 * and so converges where plain iteration diverges. */
#pragma once

#include <stdbool.h>

enum { LG_ANDERSON_DEPTH = 12, LG_ANDERSON_VECTORS = 2 * LG_ANDERSON_DEPTH + 7 };

typedef struct lg_anderson {
    int n, depth;
    bool has_last;
    double *image, *residual; /* for the caller to fill: F(x), and F(x) - x suitably scaled */
    double *last_image, *last_residual;
    double *changes; /* pairs: an orthonormal change of the residual, and the change of F with it */
    /* While it works on the tangent: the scale at which F is probed, else 0; the steps so far; and
     * x, F and the residual where the tangent touches. */
    double shrink;
    int probes;
    double *origin;
} lg_anderson;

/* `work` has room for LG_ANDERSON_VECTORS vectors of n. */
lg_anderson lg_anderson_start(int n, double *work);
/* For an F with kinks, such as |reaction|, a long first step may land near a far solution. Called
 * before the first advance, this makes the method first solve for F's tangent at x, by trying
 * points close to x. `error` is the size of F(x) - x relative to F(x). */
void lg_anderson_begin_on_tangent(lg_anderson *anderson, const double *x, double error);
/* Writes the next x to try. */
void lg_anderson_advance(lg_anderson *anderson, double *x);
