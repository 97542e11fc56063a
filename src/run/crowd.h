/* Curves against time, where several steps share a column of pixels: a crowd. Only their extremes
 * show there. */
#pragma once

#include "kernel/program.h"
#include "run/stroke.h"

/* A smooth curve's values at LG_LANES even times. */
typedef struct lg_combed {
    double from, to;
    const double *y;
    double floor; /* their rounding */
    double shift; /* how far projection may move them */
} lg_combed;

/* Adds what shows of it to a stroke on linear axes, and sets *drawn, unless it is too rough or too
 * uncertain for that. False when out of memory. */
bool lg_crowd_draw(lg_stroke *stroke, const lg_combed *curve, bool *drawn);
