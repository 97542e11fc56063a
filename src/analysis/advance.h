/* Moving a mechanism at rest by a step, along its constraints and up to its walls. */
#pragma once

#include "sim/motion.h"

typedef struct lg_advance {
    lg_motion *motion;
    const double *step;               /* by velocity, then by state */
    double length;                    /* of its positions' part, in units */
    double *origin, *straight, *work; /* each as long as y */
    lg_archive modes;
    double depth; /* the overlap that counts as a collision */
} lg_advance;

/* Moves the motion's y, which it leaves in `origin`, by the step or until a gap closes, and gives
 * the part of the step that was taken. LG_RETRY, with y as it was, if the constraints bend too much
 * for such a step. The contacts' modes must be chosen anew afterwards. */
int lg_advance_take(lg_advance *advance, double *part);
/* The largest change of a position between two states, in units. */
double lg_advance_distance(const lg_advance *advance, const double *from, const double *to);
