/* The curves of spline.c through points that follow parameters. Their coefficients are then
 * expressions, and a tree of branches picks the piece. */
#include "model/spline.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 10000 };

typedef struct curve {
    lg_graph *graph;
    int count;
    lg_ends ends;
    const lg_expr *xs, *ys;
    lg_expr *slopes; /* at the knots; null for straight lines */
} curve;

static lg_expr width(const curve *c, int i)
{
    return lg_sub(c->graph, c->xs[i + 1], c->xs[i]);
}

static lg_expr chord(const curve *c, int i)
{
    return lg_div(c->graph, lg_sub(c->graph, c->ys[i + 1], c->ys[i]), width(c, i));
}

/* a b + c d */
static lg_expr products(lg_graph *graph, lg_expr a, lg_expr b, lg_expr c, lg_expr d)
{
    return lg_add(graph, lg_mul(graph, a, b), lg_mul(graph, c, d));
}

/* An equation for the slopes: lower s[i - 1] + diagonal s[i] + upper s[i + 1] = side. */
typedef struct equation {
    lg_expr lower, diagonal, upper, side;
} equation;

/* The second derivative is continuous from the piece `before` to the piece `after`. */
static equation joining(const curve *c, int before, int after)
{
    lg_graph *graph = c->graph;
    lg_expr left = width(c, before), right = width(c, after);
    lg_expr side = products(graph, right, chord(c, before), left, chord(c, after));
    return (equation){right, lg_scale(graph, 2, lg_add(graph, left, right)), left,
                      lg_scale(graph, 3, side)};
}

/* Beside an end the third derivative is continuous too. Periodic ends are level here, and
 * close_seam then tilts them. */
static equation equation_at(const curve *c, int i)
{
    lg_graph *graph = c->graph;
    if (i > 0 && i < c->count - 1) {
        return joining(c, i - 1, i);
    }
    if (c->ends == LG_ENDS_PERIODIC) {
        return (equation){.diagonal = LG_ONE};
    }
    int near = i == 0 ? 0 : i - 1, far = i == 0 ? 1 : i - 2;
    equation end = {.diagonal = LG_ONE, .side = chord(c, near)};
    lg_expr inward = LG_ZERO;
    if (c->count == 3) { /* a parabola: a chord is the mean of the slopes at its ends */
        inward = LG_ONE;
        end.side = lg_scale(graph, 2, end.side);
    } else if (c->count > 3) {
        lg_expr h = width(c, near), k = width(c, far);
        inward = lg_add(graph, h, k);
        lg_expr weight = lg_mul(graph, lg_add(graph, h, lg_scale(graph, 2, inward)), k);
        lg_expr sum = products(graph, weight, end.side, lg_mul(graph, h, h), chord(c, far));
        end = (equation){.diagonal = k, .side = lg_div(graph, sum, inward)};
    }
    *(i == 0 ? &end.upper : &end.lower) = inward;
    return end;
}

/* Thomas's algorithm, for the slopes or else for their response to a unit slope at both ends.
 * `upper` is room for a number a knot. */
static void solve_slopes(const curve *c, bool response, lg_expr *s, lg_expr *upper)
{
    lg_graph *graph = c->graph;
    for (int i = 0; i < c->count; i++) {
        equation e = equation_at(c, i);
        if (response) {
            e.side = i == 0 || i == c->count - 1 ? LG_ONE : LG_ZERO;
        }
        if (i > 0) {
            e.diagonal = lg_sub(graph, e.diagonal, lg_mul(graph, e.lower, upper[i - 1]));
            e.side = lg_sub(graph, e.side, lg_mul(graph, e.lower, s[i - 1]));
        }
        upper[i] = lg_div(graph, e.upper, e.diagonal);
        s[i] = lg_div(graph, e.side, e.diagonal);
    }
    for (int i = c->count - 2; i >= 0; i--) {
        s[i] = lg_sub(graph, s[i], lg_mul(graph, upper[i], s[i + 1]));
    }
}

/* Adds the multiple of that response, q, which joins the last piece to the first. */
static void close_seam(const curve *c, lg_expr *q, lg_expr *upper)
{
    lg_graph *graph = c->graph;
    lg_expr *s = c->slopes;
    int before = c->count - 2;
    solve_slopes(c, true, q, upper);
    equation e = joining(c, before, 0);
    lg_expr side = lg_sub(graph, e.side, products(graph, e.lower, s[before], e.upper, s[1]));
    lg_expr pivot = lg_add(graph, e.diagonal, products(graph, e.lower, q[before], e.upper, q[1]));
    lg_expr seam = lg_div(graph, side, pivot);
    for (int i = 0; i < c->count; i++) {
        s[i] = lg_add(graph, s[i], lg_mul(graph, seam, q[i]));
    }
}

/* With u = x - xs[i] and w = u / width: ys[i] + u (chord + (1 - w) ((1 - w) a - w b)), where a and
 * b are what the slopes at the two ends exceed the chord by. */
static lg_expr piece_value(const curve *c, int i, lg_expr x)
{
    lg_graph *graph = c->graph;
    if (i < 0 || i == c->count - 1) {
        int end = i < 0 ? 0 : i;
        lg_expr slope = c->ends == LG_ENDS_LINEAR && c->slopes ? c->slopes[end] : LG_ZERO;
        return lg_add(graph, c->ys[end], lg_mul(graph, slope, lg_sub(graph, x, c->xs[end])));
    }
    lg_expr u = lg_sub(graph, x, c->xs[i]), slope = chord(c, i);
    if (c->slopes) {
        lg_expr w = lg_div(graph, u, width(c, i)), rest = lg_sub(graph, LG_ONE, w);
        lg_expr bend = products(graph, rest, lg_sub(graph, c->slopes[i], slope), w,
                                lg_sub(graph, slope, c->slopes[i + 1]));
        slope = lg_add(graph, slope, lg_mul(graph, rest, bend));
    }
    return lg_add(graph, c->ys[i], lg_mul(graph, u, slope));
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the pieces */
static lg_expr pick_piece(const curve *c, int first, int last, lg_expr x)
{
    if (first == last) {
        return piece_value(c, first, x);
    }
    int middle = first + (last - first + 1) / 2;
    lg_expr below = pick_piece(c, first, middle - 1, x), above = pick_piece(c, middle, last, x);
    return lg_select(c->graph, lg_sub(c->graph, c->xs[middle], x), below, above);
}

int lg_spline_fit_present(lg_model *model, const lg_spline_points *points, lg_spline **made)
{
    int count = points->count;
    *made = NULL;
    if (count > MOST_POINTS) {
        return LG_REFUSE(model, "at most %d points may follow parameters", MOST_POINTS);
    }
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_check_expr(model, points->xs[i]));
        LG_TRY(lg_check_expr(model, points->ys[i]));
        LG_TRY(lg_check_kinds(model, points->xs[i], "xs", LG_PARAMETER));
        LG_TRY(lg_check_kinds(model, points->ys[i], "ys", LG_PARAMETER));
    }
    double *numbers = calloc(2 * (size_t)(count > 0 ? count : 1), sizeof *numbers);
    LG_NEED_MEMORY(&model->error, numbers);
    for (int i = 0; i < count; i++) {
        numbers[i] = lg_present_value(&model->graph, points->xs[i]);
        numbers[count + i] = lg_present_value(&model->graph, points->ys[i]);
    }
    int status =
        lg_spline_fit(model, points->degree, points->ends, count, numbers, numbers + count, made);
    free(numbers);
    return lg_model_finish(model, status);
}

/* The watch's piece: 0, an outer one, beyond the ends, and 1 between them. */
static lg_expr watched_piece(const curve *c, lg_expr x)
{
    lg_graph *graph = c->graph;
    lg_expr first = c->xs[0], last = c->xs[c->count - 1];
    lg_expr slack = lg_scale(graph, LG_SPLINE_SLACK, lg_sub(graph, last, first));
    lg_expr inside = lg_mul(graph, lg_add(graph, lg_sub(graph, x, first), slack),
                            lg_add(graph, lg_sub(graph, last, x), slack));
    return lg_select(graph, inside, LG_ONE, LG_ZERO);
}

/* Undefined for parameters that put xs out of order, or part the ends of a periodic curve. */
static lg_expr where_valid(const curve *c, lg_expr value)
{
    lg_graph *graph = c->graph;
    lg_expr undefined = lg_constant(graph, NAN), height = LG_ZERO;
    for (int i = 0; i + 1 < c->count; i++) {
        value = lg_select(graph, width(c, i), value, undefined);
    }
    if (c->ends != LG_ENDS_PERIODIC) {
        return value;
    }
    for (int i = 0; i < c->count; i++) {
        height = lg_binary(graph, LG_OP_MAX, height, lg_unary(graph, LG_OP_ABS, c->ys[i]));
    }
    lg_expr gap = lg_unary(graph, LG_OP_ABS, lg_sub(graph, c->ys[c->count - 1], c->ys[0]));
    return lg_select(graph, lg_sub(graph, gap, lg_scale(graph, LG_SPLINE_SLACK, height)), undefined,
                     value);
}

lg_expr lg_spline_formula(lg_model *model, const lg_spline_points *points, lg_expr x)
{
    lg_spline *at_present = NULL;
    LG_TRY(lg_check_expr(model, x));
    int status = lg_spline_fit_present(model, points, &at_present);
    lg_spline_free(at_present);
    LG_TRY(status);
    size_t count = (size_t)points->count;
    curve c = {&model->graph, points->count, points->ends, points->xs, points->ys, NULL};
    if (points->degree == 3) {
        c.slopes = calloc(3 * count, sizeof *c.slopes);
        LG_NEED_MEMORY(&model->error, c.slopes);
        solve_slopes(&c, false, c.slopes, c.slopes + count);
        if (c.ends == LG_ENDS_PERIODIC) {
            close_seam(&c, c.slopes + 2 * count, c.slopes + count);
            x = lg_spline_wrap(c.graph, x, c.xs[0], c.xs[count - 1]);
        }
    }
    int beyond = c.ends == LG_ENDS_CONSTANT || c.ends == LG_ENDS_LINEAR;
    lg_expr value = pick_piece(&c, -beyond, c.count - 2 + beyond, x);
    free(c.slopes);
    if (c.ends == LG_ENDS_WATCHED) {
        value =
            lg_mul(c.graph, lg_spline_watch(model, points->watched, watched_piece(&c, x)), value);
    }
    return lg_model_finish(model, where_valid(&c, value));
}

lg_expr lg_spline_through(lg_model *model, int degree, int count, const lg_expr *xs,
                          const lg_expr *ys, lg_expr x)
{
    lg_ends ends = degree == 1 ? LG_ENDS_CONSTANT : LG_ENDS_CUBIC;
    return lg_spline_formula(model, &(lg_spline_points){degree, count, ends, xs, ys, NULL}, x);
}

lg_expr lg_spline_through_with_ends(lg_model *model, int ends, int count, const lg_expr *xs,
                                    const lg_expr *ys, lg_expr x)
{
    LG_TRY(lg_check_ends(model, ends));
    return lg_spline_formula(model, &(lg_spline_points){3, count, ends, xs, ys, NULL}, x);
}
