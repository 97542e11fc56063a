/* The undamped modes of a large model at rest, from its sparse K, M and G. Shapes are made when
 * they are first asked for. Failures go to the model's error. */
#pragma once

#include "analysis/tangent.h"
#include "linear/eigenproblem.h"

/* Starts as {0}. */
typedef struct lg_conservative {
    lg_eigenproblem problem;
    lg_model *model;
    int count;
    double *squares; /* of the frequencies, rising; negative for an unstable mode */
    double **shapes; /* by mode: a step of each velocity, or null if it has not been made */
    lg_pool pool;
} lg_conservative;

/* After lg_tangent_differentiate: finds at least the `count` lowest modes, or all there are.
 * LG_RETRY if the equations are not of this kind, or are better solved as dense ones. */
int lg_conservative_find(lg_conservative *modes, const lg_tangent *tangent, int count);
/* Makes shapes[index], at any scale. */
int lg_conservative_make_shape(lg_conservative *modes, int index);
void lg_conservative_release(lg_conservative *modes);
