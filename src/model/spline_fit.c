/* The pieces of a spline through plain numbers. */
#include "model/spline.h"

#include "base/digest.h"

#include <math.h>
#include <stdlib.h>

lg_interval lg_range_over(const double *values, int first, int last)
{
    lg_interval range = {values[first], values[first]};
    for (int i = first + 1; i <= last; i++) {
        range = (lg_interval){fmin(range.lo, values[i]), fmax(range.hi, values[i])};
    }
    return range;
}

static double chord(const double *x, const double *y, int i)
{
    return (y[i + 1] - y[i]) / (x[i + 1] - x[i]);
}

/* Piece 0 is the one beyond the first end. */
static void fit_lines(lg_spline *spline, int count, const double *x, const double *y)
{
    for (int i = 0; i + 1 < count; i++) {
        spline->columns[LG_SPLINE_ORIGIN].at[i + 1] = x[i];
        spline->columns[0].at[i + 1] = y[i];
        spline->columns[1].at[i + 1] = chord(x, y, i);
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

/* The slopes of a periodic spline are s + s[0] q, where s meets the inner equations with level
 * ends, and q is their response to a unit slope at both. The equation at the seam gives s[0].
 * `upper` and `q` are room for n numbers. */
static void solve_periodic(int n, const double *x, const double *y, double *s, double *upper,
                           double *q)
{
    s[0] = s[n - 1] = upper[0] = 0;
    q[0] = q[n - 1] = 1;
    for (int i = 1; i < n - 1; i++) {
        double left = x[i] - x[i - 1], right = x[i + 1] - x[i];
        double pivot = 2 * (left + right) - right * upper[i - 1];
        upper[i] = left / pivot;
        s[i] =
            (3 * (right * chord(x, y, i - 1) + left * chord(x, y, i)) - right * s[i - 1]) / pivot;
        q[i] = -right * q[i - 1] / pivot;
    }
    for (int i = n - 2; i > 0; i--) {
        s[i] -= upper[i] * s[i + 1];
        q[i] -= upper[i] * q[i + 1];
    }
    double left = x[n - 1] - x[n - 2], right = x[1] - x[0];
    double side = 3 * (right * chord(x, y, n - 2) + left * chord(x, y, 0));
    double seam = (side - right * s[n - 2] - left * s[1]) /
                  (2 * (left + right) + right * q[n - 2] + left * q[1]);
    for (int i = 0; i < n; i++) {
        s[i] += seam * q[i];
    }
}

/* Unless the spline is periodic, two points give their line, and three their parabola. */
static void fit_cubics(lg_spline *spline, int count, const double *x, const double *y)
{
    double *c[LG_SPLINE_COLUMNS];
    for (int k = 0; k < LG_SPLINE_COLUMNS; k++) {
        c[k] = spline->columns[k].at + lg_has_outer_pieces(spline->ends);
    }
    double *s = c[1];
    if (spline->ends == LG_ENDS_PERIODIC) {
        solve_periodic(count, x, y, s, c[2], c[3]);
    } else if (count > 3) {
        solve_slopes(count, x, y, s, c[2]);
    } else {
        double bend = count == 3 ? (chord(x, y, 1) - chord(x, y, 0)) / (x[2] - x[0]) : 0;
        for (int i = 0; i < count; i++) {
            s[i] = chord(x, y, 0) + bend * ((x[i] - x[0]) + (x[i] - x[1]));
        }
    }
    for (int i = 0; i + 1 < count; i++) {
        double width = x[i + 1] - x[i], mean = chord(x, y, i);
        double excess = (s[i] + s[i + 1] - 2 * mean) / width;
        c[LG_SPLINE_ORIGIN][i] = x[i];
        c[0][i] = y[i];
        c[2][i] = (mean - s[i]) / width - excess;
        c[3][i] = excess / width;
    }
}

/* The piece beyond the end (x, y), where the slope is `slope`, beside the piece `inner`. */
static void fit_outer(lg_spline *spline, int piece, int inner, double x, double y, double slope)
{
    const double line[LG_SPLINE_COLUMNS] = {
        y, spline->ends == LG_ENDS_LINEAR ? slope : 0, [LG_SPLINE_ORIGIN] = x};
    for (int k = 0; k < LG_SPLINE_COLUMNS; k++) {
        double *at = spline->columns[k].at;
        at[piece] = spline->ends == LG_ENDS_WATCHED ? at[inner] : line[k];
    }
}

static void fit_pieces(lg_spline *spline, int count, const double *x, const double *y)
{
    (spline->degree == 1 ? fit_lines : fit_cubics)(spline, count, x, y);
    if (lg_has_outer_pieces(spline->ends)) {
        const double *slopes = spline->columns[1].at;
        fit_outer(spline, 0, 1, x[0], y[0], slopes[1]);
        fit_outer(spline, count, count - 1, x[count - 1], y[count - 1], slopes[count]);
    }
}

static void lay_out_index(lg_spline *spline, int count, const double *x)
{
    int last = spline->piece_count, outer = lg_has_outer_pieces(spline->ends);
    double outward = outer ? -1 : 1;
    spline->place_count = last + 1;
    for (int i = 1; i < last; i++) {
        spline->places[i] = x[i - outer];
    }
    spline->places[0] = x[0] + outward * (x[1] - x[0]) / 2;
    spline->places[last] = x[count - 1] - outward * (x[count - 1] - x[count - 2]) / 2;
    if (spline->ends == LG_ENDS_WATCHED) {
        double slack = LG_SPLINE_SLACK * (x[count - 1] - x[0]);
        double after = nextafter(x[count - 1], INFINITY) - x[count - 1];
        for (int k = 0; k < 2; k++) {
            spline->places[k] -= slack;
            spline->places[last - k] += fmax(slack, after);
        }
    }
    for (int i = 1; i <= last && last > 1; i++) {
        spline->slopes.at[i] = (lg_spline_level(spline, i) - lg_spline_level(spline, i - 1)) /
                               (spline->places[i] - spline->places[i - 1]);
    }
    spline->slopes.range = lg_range_over(spline->slopes.at, 0, last + 1);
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

static int check_closed(lg_model *model, int count, const double *ys)
{
    lg_interval range = lg_range_over(ys, 0, count - 1);
    if (fabs(ys[count - 1] - ys[0]) > LG_SPLINE_SLACK * fmax(-range.lo, range.hi)) {
        return LG_REFUSE(model,
                         "a periodic spline must end where it starts, but 'ys' runs from "
                         "%.10g to %.10g; repeat the first point a period later",
                         ys[0], ys[count - 1]);
    }
    return LG_OK;
}

static void digest_column(lg_spline_column *column)
{
    column->digest = 0;
    for (int i = 0; i < column->spline->piece_count; i++) {
        column->digest = lg_digest_number(column->digest, column->at[i], 0);
    }
}

/* Fills a spline that has room for these points, whatever it held. */
static void lay_out(lg_spline *spline, lg_ends ends, int count, const double *xs, const double *ys)
{
    spline->ends = ends;
    spline->piece_count = lg_has_outer_pieces(ends) ? count + 1 : count - 1;
    fit_pieces(spline, count, xs, ys);
    for (int k = 0; k < LG_SPLINE_COLUMNS; k++) {
        spline->columns[k].range = lg_range_over(spline->columns[k].at, 0, spline->piece_count - 1);
    }
    lay_out_index(spline, count, xs);
}

int lg_spline_fit(lg_model *model, int degree, lg_ends ends, int count, const double *xs,
                  const double *ys, lg_spline **made)
{
    *made = NULL;
    LG_TRY(check_points(model, degree, count, xs, ys));
    LG_TRY(ends == LG_ENDS_PERIODIC ? check_closed(model, count, ys) : LG_OK);
    size_t room = (size_t)count + 3;
    lg_spline *spline = calloc(1, sizeof *spline + (LG_SPLINE_COLUMNS + 2) * room * sizeof(double));
    LG_NEED_MEMORY(&model->error, spline);
    atomic_init(&spline->references, 1);
    spline->degree = degree;
    spline->first = xs[0];
    spline->last = xs[count - 1];
    spline->places = spline->numbers + LG_SPLINE_COLUMNS * room;
    spline->slopes = (lg_spline_column){.spline = spline, .at = spline->places + room};
    for (size_t k = 0; k < LG_SPLINE_COLUMNS; k++) {
        spline->columns[k] = (lg_spline_column){.spline = spline, .at = spline->numbers + k * room};
    }
    /* Watching changes no result, so a watched spline has the digests of the cubic one. */
    lay_out(spline, ends == LG_ENDS_WATCHED ? LG_ENDS_CUBIC : ends, count, xs, ys);
    for (int k = 0; k < LG_SPLINE_COLUMNS; k++) {
        digest_column(&spline->columns[k]);
    }
    digest_column(&spline->slopes);
    if (ends == LG_ENDS_WATCHED) {
        lay_out(spline, ends, count, xs, ys);
    }
    *made = spline;
    return LG_OK;
}

int lg_spline_new(lg_model *model, int degree, int count, const double *xs, const double *ys,
                  lg_spline **made)
{
    return lg_spline_fit(model, degree, degree == 1 ? LG_ENDS_CONSTANT : LG_ENDS_CUBIC, count, xs,
                         ys, made);
}

int lg_check_ends(lg_model *model, int ends)
{
    return ends >= LG_ENDS_CUBIC && ends <= LG_ENDS_LINEAR
               ? LG_OK
               : LG_REFUSE(model, "'ends' must be one of lg_spline_ends, not %d", ends);
}

int lg_spline_new_with_ends(lg_model *model, int ends, int count, const double *xs,
                            const double *ys, lg_spline **made)
{
    *made = NULL;
    LG_TRY(lg_check_ends(model, ends));
    return lg_spline_fit(model, 3, ends, count, xs, ys, made);
}

void lg_spline_free(lg_spline *spline)
{
    if (spline && --spline->references == 0) {
        free(spline);
    }
}
