/* A stroke: the points of one curve of a figure, thinned as they come so that their number is
 * bounded by the figure's pixels, and the picture stays the same. */
#pragma once

#include "base/memory.h"
#include "linear/vector.h"

/* One axis of a panel. */
typedef struct lg_view_axis {
    int pixels;
    bool log, fixed;  /* a fixed axis has a range; any other fits the data */
    double low, high; /* the range */
} lg_view_axis;

typedef struct lg_vertex {
    double at[2], time;
} lg_vertex;

/* The least and the greatest place along an axis; see lg_axis_place. */
typedef struct lg_reach {
    double low, high;
} lg_reach;

typedef struct lg_stroke {
    const lg_view_axis *axes;
    bool timed;              /* its x is time, so it passes each column of pixels once */
    lg_reach reach[2];       /* of what is in view so far, or the axis' range */
    LG_LIST(lg_vertex) dots; /* one whose y is NaN breaks the line */
    /* Of a timed stroke: the column that the last dots are in. */
    double column_width, column;
    int column_start;
    lg_reach column_reach;
    /* Of another: the number of dots at which it is first thinned, and how many that last left. */
    int fewest_thinned, thinned;
} lg_stroke;

/* Where a value lies along an axis. It is not finite if the value cannot be drawn. */
static inline double lg_axis_place(const lg_view_axis *axis, double value)
{
    return axis->log ? log(value) : value;
}

/* A timed stroke will go from the time `from` to `to`. Free `dots.at` afterwards. */
lg_stroke lg_stroke_new(const lg_view_axis axes[2], bool timed, double from, double to);
/* A pixel along an axis, as a difference of places. It grows with the curve's reach. */
static inline double lg_stroke_pixel(const lg_stroke *stroke, int axis)
{
    const lg_reach *reach = &stroke->reach[axis];
    return stroke->timed && axis == 0
               ? stroke->column_width
               : lg_larger(reach->high - reach->low, 0) / stroke->axes[axis].pixels;
}

/* Whether a part of the curve within these bounds would add nothing to the picture. */
bool lg_stroke_covers(const lg_stroke *stroke, const lg_reach bounds[2]);
/* The same for a timed stroke on a linear axis, given the time and the heights of the part. */
static inline bool lg_stroke_column_covers(const lg_stroke *stroke, double time, lg_reach heights,
                                           double margin)
{
    double into = time - stroke->column * stroke->column_width;
    return heights.low >= stroke->column_reach.low - margin &&
           heights.high <= stroke->column_reach.high + margin && into >= 0 &&
           into < stroke->column_width;
}

/* These return false when out of memory. */
bool lg_stroke_add(lg_stroke *stroke, lg_vertex dot);
bool lg_stroke_finish(lg_stroke *stroke);
