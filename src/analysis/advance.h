/* Moving a mechanism at rest by a step, along its constraints and up to its walls. */
#pragma once

#include "sim/motion.h"

typedef struct lg_advance {
    lg_motion *motion;
    const double *step;               /* by velocity, then by state */
    double length;                    /* the step's largest change of a position, in units */
    double *origin, *straight, *work; /* each as long as y */
    lg_archive modes;
    double depth; /* the overlap that counts as a collision */
} lg_advance;

/* Saves y in `origin`, then moves it by the step or until a gap closes. *part is the fraction
 * taken. LG_RETRY, with y unchanged, if the constraints curve too much for such a step. The
 * contacts' modes must be chosen again afterwards. */
int lg_advance_take(lg_advance *advance, double *part);
