/* Piecewise polynomials through points (de Boor, A Practical Guide to Splines, chapter 4).
 *
 * In a graph, the piece is floor(index(x)) and its origin and coefficients are looked up by it. So
 * the value is an ordinary polynomial with every derivative, and runs locate the knots as they do
 * any switch of floor. */
#include "model/value.h"

#include "base/digest.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A piece is the sum of coefficient k times (x - origin)^k. */
enum { ORIGIN = 4, COLUMNS };
/* An enclosure over more pieces than this takes the bounds of them all. */
enum { WIDEST_SCAN = 32 };

typedef struct column {
    lg_spline *spline;
    double *at; /* by piece */
    lg_interval range;
} column;

struct lg_spline {
    atomic_int references; /* models on several threads may share it */
    int degree, piece_count;
    column columns[COLUMNS];
    /* index(x) runs straight through the points (places[i], levels[i]): the knots between pieces,
     * and one point half a piece beyond each end, past which it is constant. */
    int place_count;
    double *places;
    column slopes; /* of the index, below each place and above the last */
    double numbers[];
};

static double level_of(const lg_spline *spline, int i)
{
    return i == 0 ? 0.5 : i == spline->place_count - 1 ? i - 0.5 : i;
}

/* How many places are at or below x. */
static int places_below(const lg_spline *spline, double x)
{
    int low = 0, high = spline->place_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (spline->places[middle] <= x) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static double index_at(const lg_spline *spline, double x)
{
    int below = places_below(spline, x);
    if (isnan(x) || below == 0 || below == spline->place_count) {
        return isnan(x) ? x : level_of(spline, below == 0 ? 0 : below - 1);
    }
    double index =
        level_of(spline, below - 1) + spline->slopes.at[below] * (x - spline->places[below - 1]);
    return fmin(index, level_of(spline, below));
}

static int piece_of(const lg_spline *spline, double index)
{
    return (int)fmin(fmax(index, 0), spline->piece_count - 1);
}

static lg_interval range_over(const double *values, int first, int last)
{
    lg_interval range = {values[first], values[first]};
    for (int i = first + 1; i <= last; i++) {
        range = (lg_interval){fmin(range.lo, values[i]), fmax(range.hi, values[i])};
    }
    return range;
}

static lg_interval enclose_column(const column *c, lg_interval argument, int first, int last)
{
    bool scans = argument.lo <= argument.hi && last - first <= WIDEST_SCAN;
    return scans ? range_over(c->at, first, last) : c->range;
}

static void release_column(void *data)
{
    lg_spline_free(((column *)data)->spline);
}

static lg_expr call_column(lg_graph *graph, lg_function function, column *c, lg_expr argument)
{
    int known = graph->functions.count;
    function.arity = 1;
    function.data = c;
    function.release = release_column;
    int index = lg_graph_function(graph, &function);
    if (graph->functions.count > known) {
        c->spline->references++;
        for (int i = 0; i < c->spline->piece_count; i++) {
            lg_function *added = graph->functions.at[index];
            added->digest = lg_digest_number(added->digest, c->at[i], 0);
        }
    }
    return lg_call(graph, index, &argument);
}

static lg_expr no_derivative(lg_graph *graph, void *data, const lg_expr *arguments, int k)
{
    (void)graph, (void)data, (void)arguments, (void)k;
    return LG_ZERO;
}

static double evaluate_lookup(void *data, const double *index)
{
    const column *c = data;
    return isnan(*index) ? *index : c->at[piece_of(c->spline, *index)];
}

static void enclose_lookup(void *data, const lg_interval *index, lg_interval *value,
                           lg_interval *partials)
{
    const column *c = data;
    *value =
        enclose_column(c, *index, piece_of(c->spline, index->lo), piece_of(c->spline, index->hi));
    *partials = (lg_interval){0, 0};
}

static double evaluate_slope(void *data, const double *x)
{
    const column *slopes = data;
    return slopes->at[places_below(slopes->spline, *x)];
}

static void enclose_slope(void *data, const lg_interval *x, lg_interval *value,
                          lg_interval *partials)
{
    const column *c = data;
    *value = enclose_column(c, *x, places_below(c->spline, x->lo), places_below(c->spline, x->hi));
    *partials = (lg_interval){0, 0};
}

static double evaluate_index(void *data, const double *x)
{
    return index_at(((column *)data)->spline, *x);
}

static lg_expr differentiate_index(lg_graph *graph, void *data, const lg_expr *x, int k)
{
    lg_function slope = {.name = "spline_index_slope",
                         .evaluate = evaluate_slope,
                         .differentiate = no_derivative,
                         .enclose = enclose_slope};
    return call_column(graph, slope, data, x[k]);
}

static void enclose_index(void *data, const lg_interval *x, lg_interval *value,
                          lg_interval *partials)
{
    const lg_spline *spline = ((column *)data)->spline;
    lg_interval unused;
    *value = (lg_interval){index_at(spline, x->lo), index_at(spline, x->hi)};
    enclose_slope(data, x, partials, &unused);
}

lg_expr lg_spline_apply(lg_model *model, lg_spline *spline, lg_expr x)
{
    static const char *const names[] = {"spline_c0", "spline_c1", "spline_c2", "spline_c3",
                                        "spline_knot"};
    LG_TRY(lg_check_expr(model, x));
    lg_graph *graph = &model->graph;
    lg_function index = {.name = "spline_index",
                         .evaluate = evaluate_index,
                         .differentiate = differentiate_index,
                         .enclose = enclose_index};
    lg_expr piece = LG_ZERO, entries[COLUMNS];
    if (spline->piece_count > 1) {
        piece = lg_unary(graph, LG_OP_FLOOR, call_column(graph, index, &spline->slopes, x));
    }
    for (int k = 0; k < COLUMNS; k++) {
        column *c = &spline->columns[k];
        lg_function lookup = {.name = names[k],
                              .evaluate = evaluate_lookup,
                              .differentiate = no_derivative,
                              .enclose = enclose_lookup};
        entries[k] = c->range.lo == c->range.hi ? lg_constant(graph, c->range.lo)
                                                : call_column(graph, lookup, c, piece);
    }
    lg_expr offset = lg_sub(graph, x, entries[ORIGIN]), value = LG_ZERO;
    for (int k = spline->degree; k >= 0; k--) {
        value = lg_add(graph, entries[k], lg_mul(graph, value, offset));
    }
    return lg_model_finish(model, value);
}

double lg_spline_at(const lg_spline *spline, double x)
{
    int piece = piece_of(spline, spline->piece_count > 1 ? index_at(spline, x) : 0);
    double offset = x - spline->columns[ORIGIN].at[piece], value = isnan(x) ? x : 0;
    for (int k = spline->degree; k >= 0; k--) {
        value = spline->columns[k].at[piece] + (value == 0 ? 0 : value * offset);
    }
    return value;
}

static double chord(const double *x, const double *y, int i)
{
    return (y[i + 1] - y[i]) / (x[i + 1] - x[i]);
}

/* The first and last pieces are the constants beyond the ends. */
static void fit_lines(lg_spline *spline, int count, const double *x, const double *y)
{
    for (int piece = 0; piece <= count; piece++) {
        int i = piece > 0 ? piece - 1 : 0;
        spline->columns[ORIGIN].at[piece] = x[i];
        spline->columns[0].at[piece] = y[i];
        spline->columns[1].at[piece] = piece > 0 && piece < count ? chord(x, y, i) : 0;
    }
}

/* The right side of the not-a-knot condition, far s[end] + (near + far) s[next], from the widths
 * and chords of the two intervals at an end. */
static double end_condition(double near, double far, double near_chord, double far_chord)
{
    return ((3 * near + 2 * far) * far * near_chord + near * near * far_chord) / (near + far);
}

/* The slopes s at four or more knots, from a tridiagonal system. `upper` is room for n numbers. */
static void solve_slopes(int n, const double *x, const double *y, double *s, double *upper)
{
    for (int i = 0; i < n; i++) {
        int middle = i == 0 ? 1 : i == n - 1 ? n - 2 : i;
        double left = x[middle] - x[middle - 1], right = x[middle + 1] - x[middle];
        double before = chord(x, y, middle - 1), after = chord(x, y, middle);
        if (i == 0) {
            upper[0] = (left + right) / right;
            s[0] = end_condition(left, right, before, after) / right;
            continue;
        }
        bool last = i == n - 1;
        double lower = last ? left + right : right;
        double pivot = (last ? left : 2 * (left + right)) - lower * upper[i - 1];
        double side =
            last ? end_condition(right, left, after, before) : 3 * (right * before + left * after);
        upper[i] = left / pivot;
        s[i] = (side - lower * s[i - 1]) / pivot;
    }
    for (int i = n - 2; i >= 0; i--) {
        s[i] -= upper[i] * s[i + 1];
    }
}

/* Two points give their line, and three their parabola. */
static void fit_cubics(lg_spline *spline, int count, const double *x, const double *y)
{
    double *s = spline->columns[1].at;
    if (count > 3) {
        solve_slopes(count, x, y, s, spline->columns[2].at);
    } else {
        double bend = count == 3 ? (chord(x, y, 1) - chord(x, y, 0)) / (x[2] - x[0]) : 0;
        for (int i = 0; i < count; i++) {
            s[i] = chord(x, y, 0) + bend * ((x[i] - x[0]) + (x[i] - x[1]));
        }
    }
    for (int i = 0; i + 1 < count; i++) {
        double width = x[i + 1] - x[i], mean = chord(x, y, i);
        double excess = (s[i] + s[i + 1] - 2 * mean) / width;
        spline->columns[ORIGIN].at[i] = x[i];
        spline->columns[0].at[i] = y[i];
        spline->columns[2].at[i] = (mean - s[i]) / width - excess;
        spline->columns[3].at[i] = excess / width;
    }
}

static void lay_out_index(lg_spline *spline, int count, const double *x)
{
    int last = spline->piece_count, outward = spline->degree == 1 ? -1 : 1;
    spline->place_count = last + 1;
    for (int i = 1; i < last; i++) {
        spline->places[i] = spline->columns[ORIGIN].at[i];
    }
    spline->places[0] = x[0] + outward * (x[1] - x[0]) / 2;
    spline->places[last] = x[count - 1] - outward * (x[count - 1] - x[count - 2]) / 2;
    for (int i = 1; i <= last && last > 1; i++) {
        spline->slopes.at[i] = (level_of(spline, i) - level_of(spline, i - 1)) /
                               (spline->places[i] - spline->places[i - 1]);
    }
    spline->slopes.range = range_over(spline->slopes.at, 0, last + 1);
}

static int check_points(lg_model *model, int degree, int count, const double *xs, const double *ys)
{
    if (degree != 1 && degree != 3) {
        return LG_REFUSE(model, "the degree of a spline is 1 or 3, not %d", degree);
    }
    if (count < 2) {
        return LG_REFUSE(model, "at least 2 points are needed, not %d", count);
    }
    for (int i = 0; i < count; i++) {
        if (!isfinite(xs[i]) || !isfinite(ys[i])) {
            return LG_REFUSE(model, "'%s' must be finite, and entry %d is not",
                             isfinite(xs[i]) ? "ys" : "xs", i + 1);
        }
        if (i > 0 && xs[i] <= xs[i - 1]) {
            return LG_REFUSE(model, "'xs' must rise, and entry %d is %g after %g", i + 1, xs[i],
                             xs[i - 1]);
        }
    }
    return LG_OK;
}

int lg_spline_new(lg_model *model, int degree, int count, const double *xs, const double *ys,
                  lg_spline **made)
{
    *made = NULL;
    LG_TRY(check_points(model, degree, count, xs, ys));
    size_t room = (size_t)count + 3;
    lg_spline *spline = calloc(1, sizeof *spline + (COLUMNS + 2) * room * sizeof(double));
    LG_NEED_MEMORY(&model->error, spline);
    atomic_init(&spline->references, 1);
    spline->degree = degree;
    spline->piece_count = degree == 1 ? count + 1 : count - 1;
    spline->places = spline->numbers + COLUMNS * room;
    spline->slopes = (column){.spline = spline, .at = spline->places + room};
    for (size_t k = 0; k < COLUMNS; k++) {
        spline->columns[k] = (column){.spline = spline, .at = spline->numbers + k * room};
    }
    (degree == 1 ? fit_lines : fit_cubics)(spline, count, xs, ys);
    for (int k = 0; k < COLUMNS; k++) {
        spline->columns[k].range = range_over(spline->columns[k].at, 0, spline->piece_count - 1);
    }
    lay_out_index(spline, count, xs);
    *made = spline;
    return LG_OK;
}

void lg_spline_free(lg_spline *spline)
{
    if (spline && --spline->references == 0) {
        free(spline);
    }
}
