/* Smooth pulses and barriers. Their tails vanish so fast that no stage of a long step may feel
 * them, so the exp, cosh and tanh nodes that make them are bounded along the step instead. */
#pragma once

#include "derive/system.h"
#include "integrate/path.h"

enum { LG_MOST_PULSES = 64 };

typedef struct lg_pulses {
    int count;
    lg_output outputs[LG_MOST_PULSES];
    lg_op ops[LG_MOST_PULSES];
} lg_pulses;

/* Takes the first LG_MOST_PULSES of the system's forces and rates. Release them in any case. */
int lg_pulses_find(lg_pulses *pulses, const lg_system *system);
void lg_pulses_release(lg_pulses *pulses);

/* Whether one of them has a peak or an edge inside the step that its ends do not show. */
bool lg_pulses_are_hidden(const lg_pulses *pulses, lg_path *path);
