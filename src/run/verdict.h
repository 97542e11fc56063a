/* The state of a trace, and the tests of whether straight lines draw a span of a curve to within a
 * pixel. Such a span is called true. */
#pragma once

#include "run/run.h"
#include "run/trace.h"

/* Spans are split off centre, so that no period or symmetry of a curve hides from its points. */
static const double LG_SPLIT = 0.4618034;

/* What one curve asks of one span. */
typedef struct lg_verdict {
    double bend;      /* in pixels: how far the middle is off the chord */
    double allowance; /* how many more points may be taken within it */
    bool open;        /* the curve is yet to be drawn there */
    bool cleared;     /* its enclosures have shown that nothing hides there */
    bool has_pole, is_true;
} lg_verdict;

typedef struct lg_tracer {
    lg_run *run;
    lg_motion *motion;
    lg_trace *trace;
    const lg_view_axis *axes; /* of each number in a point */
    int pixels;               /* across the widest panel */
    int width;                /* numbers in a point: the x and y of each curve */
    lg_output output;         /* all of them */
    lg_signal *signals;       /* each of them; with no tape for time */
    /* The smooth curves against time on linear axes (see lg_is_tame), their y and its comb. */
    int tame_count, *tame;
    lg_output tame_output;
    double *comb;
    double *shifts;       /* by tame curve: the most that projection has been seen to move it */
    double *floors;       /* by number of a point: its rounding, once measured */
    lg_verdict *verdicts; /* by curve: for the piece, then two for each depth */
    double *points;       /* the ends and the middle of the piece, then two for each depth */
    double from, to;      /* the times to trace, in the run's direction */
    double narrowest;     /* a span of s that is not split */
    double subpixel;      /* the span of s that is a pixel's share of the time */
    bool is_crowded;      /* this piece is one of several in such a share */
    bool has_begun;
    int taken;           /* points in this piece */
    double last_time;    /* of the end of the last piece that took points, if a step ended there */
    unsigned last_epoch; /* of the dynamics, then */
    unsigned polls, combs;
    lg_pool pool;
} lg_tracer;

/* Part of a step, with the points at its ends and in between. */
typedef struct lg_traced_span {
    double s[3];
    const double *points[3];
    lg_verdict *verdicts;
} lg_traced_span;

/* On a linear axis of time. */
static inline bool lg_is_against_time(const lg_tracer *t, int curve)
{
    return t->trace->strokes[curve].timed && !t->axes[2 * (size_t)curve].log;
}

/* Whether the two chords of a span are true to a curve. */
lg_verdict lg_tracer_judge(const lg_tracer *t, const lg_traced_span *p, int curve,
                           const lg_verdict *parent);
/* Whether a curve with no enclosure stays within what its column of pixels shows already. */
bool lg_is_lost_in_crowd(const lg_tracer *t, const lg_traced_span *p, int curve);
