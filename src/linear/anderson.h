/* Anderson acceleration (Walker and Ni 2011), which solves x = F(x). For a linear F it is GMRES,
 * and so converges where plain iteration diverges. */
#pragma once

#include <stdbool.h>

enum { LG_ANDERSON_DEPTH = 12, LG_ANDERSON_VECTORS = 2 * LG_ANDERSON_DEPTH + 4 };

typedef struct lg_anderson {
    int n, depth;
    bool has_last;
    double *image, *residual; /* for the caller to fill: F(x), and F(x) - x suitably scaled */
    double *last_image, *last_residual;
    double *changes; /* pairs: an orthonormal change of the residual, and the change of F with it */
} lg_anderson;

/* `work` has room for LG_ANDERSON_VECTORS vectors of n. */
lg_anderson lg_anderson_start(int n, double *work);
/* Writes the next x to try. */
void lg_anderson_advance(lg_anderson *anderson, double *x);
