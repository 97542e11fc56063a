/* Smooth pulses and barriers. Their tails vanish so fast that no stage of a long step may feel
 * them, so the exp, cosh and tanh nodes that make them are bounded along the step instead. */
#pragma once

#include "dynamics/system.h"
#include "integrate/path.h"

enum { LG_MOST_BUMPS = 64 };

typedef struct lg_bumps {
    int count;
    lg_gauge gauges[LG_MOST_BUMPS];
    lg_op ops[LG_MOST_BUMPS];
} lg_bumps;

/* Takes the first LG_MOST_BUMPS of the system's forces and rates. Release them in any case. */
int lg_bumps_find(lg_bumps *bumps, const lg_system *system);
void lg_bumps_release(lg_bumps *bumps);

/* Whether one of them has a peak or an edge inside the step that its ends do not show. */
bool lg_bumps_are_hidden(const lg_bumps *bumps, lg_path *path);
