/* The curves of a figure, followed along a run's motion at the figure's resolution. */
#pragma once

#include "include/lagrange.h"
#include "run/stroke.h"

typedef struct lg_trace {
    int count;
    lg_stroke strokes[];
} lg_trace;

/* Traces `count` curves in one replay. `expressions` has the x and then the y of each, and `axes`
 * the axis of each of those, which must outlast the trace. With a null
 * `times`, they are a plot's, and go from the run's first sample to its last. Otherwise they are
 * paths in a drawing, between those two times. Free *trace in any case. Failures go to the model's
 * error. */
int lg_run_trace(lg_run *run, const lg_view_axis *axes, const double *times, int count,
                 const lg_expr *expressions, lg_trace **trace);
void lg_trace_free(lg_trace *trace);
