/* The curves of spline.c through points that follow parameters. Their coefficients are then
 * expressions, and a tree of branches picks the piece. */
#include "model/value.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 10000 };

typedef struct curve {
    lg_graph *graph;
    int count;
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

/* The second derivative is continuous at an inner knot, and the third beside an end. */
static equation equation_at(const curve *c, int i)
{
    lg_graph *graph = c->graph;
    if (i > 0 && i < c->count - 1) {
        lg_expr left = width(c, i - 1), right = width(c, i);
        lg_expr side = products(graph, right, chord(c, i - 1), left, chord(c, i));
        return (equation){right, lg_scale(graph, 2, lg_add(graph, left, right)), left,
                          lg_scale(graph, 3, side)};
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

/* Thomas's algorithm. `upper` is room for a number a knot. */
static void solve_slopes(const curve *c, lg_expr *upper)
{
    lg_graph *graph = c->graph;
    lg_expr *s = c->slopes;
    for (int i = 0; i < c->count; i++) {
        equation e = equation_at(c, i);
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

/* With u = x - xs[i] and w = u / width: ys[i] + u (chord + (1 - w) ((1 - w) a - w b)), where a and
 * b are what the slopes at the two ends exceed the chord by. */
static lg_expr piece_value(const curve *c, int i, lg_expr x)
{
    lg_graph *graph = c->graph;
    if (i < 0 || i == c->count - 1) {
        return c->ys[i < 0 ? 0 : i];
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

static int check_points(lg_model *model, int degree, int count, const lg_expr *xs,
                        const lg_expr *ys)
{
    if (count > MOST_POINTS) {
        return LG_REFUSE(model, "at most %d points may follow parameters", MOST_POINTS);
    }
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_check_expr(model, xs[i]));
        LG_TRY(lg_check_expr(model, ys[i]));
        LG_TRY(lg_check_kinds(model, xs[i], "xs", LG_PARAMETER));
        LG_TRY(lg_check_kinds(model, ys[i], "ys", LG_PARAMETER));
    }
    double *numbers = calloc(2 * (size_t)(count > 0 ? count : 1), sizeof *numbers);
    LG_NEED_MEMORY(&model->error, numbers);
    for (int i = 0; i < count; i++) {
        numbers[i] = lg_present_value(&model->graph, xs[i]);
        numbers[count + i] = lg_present_value(&model->graph, ys[i]);
    }
    lg_spline *at_present = NULL;
    int status = lg_spline_new(model, degree, count, numbers, numbers + count, &at_present);
    lg_spline_free(at_present);
    free(numbers);
    return lg_model_finish(model, status);
}

lg_expr lg_spline_through(lg_model *model, int degree, int count, const lg_expr *xs,
                          const lg_expr *ys, lg_expr x)
{
    LG_TRY(lg_check_expr(model, x));
    LG_TRY(check_points(model, degree, count, xs, ys));
    curve c = {&model->graph, count, xs, ys, NULL};
    if (degree == 3) {
        c.slopes = calloc(2 * (size_t)count, sizeof *c.slopes);
        LG_NEED_MEMORY(&model->error, c.slopes);
        solve_slopes(&c, c.slopes + count);
    }
    int beyond = degree == 1; /* straight lines have a constant piece beyond each end */
    lg_expr value = pick_piece(&c, -beyond, count - 2 + beyond, x);
    free(c.slopes);
    for (int i = 0; i + 1 < count; i++) { /* undefined for parameters that put xs out of order */
        value = lg_select(c.graph, width(&c, i), value, lg_constant(c.graph, NAN));
    }
    return lg_model_finish(model, value);
}
