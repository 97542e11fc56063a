/* Narrow features: smooth pulses, barriers and edges that a long step could pass over unfelt.
 *
 * A step's error estimate feels a feature from afar if its tails fall off slowly, as those of
 * algebraic functions of low degree do. Every other node of the equations is watched: its slope is
 * bounded along each step, and the step is shortened if the slope has a peak that the ends hide. */
#pragma once

#include "derive/system.h"
#include "integrate/path.h"

typedef LG_LIST(lg_output) lg_narrow_nodes;

/* Lists the system's nodes that could make a narrow feature. Release the list in any case. */
int lg_narrow_find(lg_narrow_nodes *nodes, const lg_system *system);
void lg_narrow_release(lg_narrow_nodes *nodes);

/* What is known of a step beyond its path. */
typedef struct lg_narrow_step {
    lg_path *path;
    const double *allowed; /* by entry of y: the error that the step may make */
    double tolerance;
    double until; /* the part of it that will be used, up to a switch */
    /* Whether the motion goes on smoothly through its start, and its end. Where it does not, a
     * steep slope there has not been felt by a neighbouring step. */
    bool joins[2];
    /* Whether contacts or sliding switches may take up a load, so that no error estimate feels it.
     */
    bool is_held;
} lg_narrow_step;

/* Whether the step hides a feature. If so, *s is a place on its flank. */
bool lg_narrow_is_hidden(const lg_narrow_nodes *nodes, const lg_narrow_step *step, double *s);
