/* A comb: the values of expressions at LG_LANES places of a step, computed at once in vector lanes.
 * They are read on the step's path, with no projection. */
#pragma once

#include "sim/motion.h"

/* values[k * LG_LANES + l] = output k at s[l]. The output must be one that lg_motion_can_enclose,
 * and the motion interpolated. */
int lg_comb_read(lg_motion *motion, const lg_output *output, const double s[LG_LANES],
                 double *values);
