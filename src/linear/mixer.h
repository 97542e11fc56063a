/* Anderson's mixing (Walker and Ni 2011), which solves x = F(x). For a linear F it is GMRES, and so
 * converges where plain iteration diverges. */
#pragma once

#include <stdbool.h>

enum { LG_MIXER_DEPTH = 12, LG_MIXER_VECTORS = 2 * LG_MIXER_DEPTH + 4 };

typedef struct lg_mixer {
    int n, depth;
    bool has_last;
    double *image, *residual; /* for the caller to fill: F(x), and F(x) - x in fitting units */
    double *last_image, *last_residual;
    double *changes; /* pairs: an orthonormal change of the residual, and the change of F with it */
} lg_mixer;

/* `work` has room for LG_MIXER_VECTORS vectors of n. */
lg_mixer lg_mixer_start(int n, double *work);
/* Writes the next x to try. */
void lg_mixer_advance(lg_mixer *mixer, double *x);
