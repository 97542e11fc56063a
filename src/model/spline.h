/* Piecewise polynomials through points (de Boor, A Practical Guide to Splines, chapter 4). */
#pragma once

#include "model/value.h"

#include <stdatomic.h>
#include <stdint.h>

/* One of lg_spline_ends, or LG_ENDS_WATCHED: a script's spline with no `ends`, which is cubic there
 * and warns when it is read there. */
typedef int lg_ends;
enum { LG_ENDS_WATCHED = -1 };

/* What counts as rounding: a read this fraction of the span beyond an end, and the ends of a
 * periodic spline this fraction of its height apart. */
#define LG_SPLINE_SLACK 1e-9

/* A piece is the sum of coefficient k times (x - origin)^k. */
enum { LG_SPLINE_ORIGIN = 4, LG_SPLINE_COLUMNS };

typedef struct lg_spline_column {
    lg_spline *spline;
    double *at; /* by piece */
    lg_interval range;
    uint64_t digest; /* for a sweep's identity */
} lg_spline_column;

struct lg_spline {
    atomic_int references; /* models on several threads may share it */
    atomic_bool read_beyond, warned;
    int degree, piece_count;
    lg_ends ends;
    double first, last; /* the ends */
    lg_spline_column columns[LG_SPLINE_COLUMNS];
    /* index(x) runs straight through the points (places[i], lg_spline_level(i)): the knots between
     * pieces, and one point half a piece beyond the outermost ones, past which it is constant. */
    int place_count;
    double *places;
    lg_spline_column slopes; /* of the index, below each place and above the last */
    double numbers[];
};

/* Whether a piece of its own lies beyond each end. */
static inline bool lg_has_outer_pieces(lg_ends ends)
{
    return ends != LG_ENDS_CUBIC && ends != LG_ENDS_PERIODIC;
}

/* Refuses what is not one of lg_spline_ends. */
int lg_check_ends(lg_model *model, int ends);
/* lg_spline_new, with any ends. */
int lg_spline_fit(lg_model *model, int degree, lg_ends ends, int count, const double *xs,
                  const double *ys, lg_spline **made);

typedef struct lg_spline_points {
    int degree, count;
    lg_ends ends;
    const lg_expr *xs, *ys;
    lg_spline *watched; /* for LG_ENDS_WATCHED: any such spline, to take note of the reads */
} lg_spline_points;

/* The spline through those points at the parameters' present values. */
int lg_spline_fit_present(lg_model *model, const lg_spline_points *points, lg_spline **made);
/* lg_spline_through, with any ends. */
lg_expr lg_spline_formula(lg_model *model, const lg_spline_points *points, lg_expr x);

/* The index at place i. It is half way into a piece at the outermost places, so that its floor
 * never leaves the first or the last piece. */
static inline double lg_spline_level(const lg_spline *spline, int i)
{
    return i == 0 ? 0.5 : i == spline->place_count - 1 ? i - 0.5 : i;
}

/* The bounds of values[first] to values[last]. */
lg_interval lg_range_over(const double *values, int first, int last);

/* x, moved by whole periods to between `first` and `last`. */
lg_expr lg_spline_wrap(lg_graph *graph, lg_expr x, lg_expr first, lg_expr last);
/* An expression that is 1. Evaluating it for an outer `piece` of the spline marks that as read. */
lg_expr lg_spline_watch(lg_model *model, lg_spline *spline, lg_expr piece);
/* Whether e is such an expression. */
bool lg_is_spline_watch(const lg_graph *graph, lg_expr e);
/* Words the warning, once, if the spline has been read beyond its ends. */
bool lg_spline_take_warning(lg_spline *spline, lg_error *warning);
/* Gives those of a model's splines to its observer. */
void lg_model_warn_of_splines(const lg_model *model);
/* Drops them instead, after reads that the script did not ask for. */
void lg_model_excuse_splines(const lg_model *model);
