/* Reading a spline, at a number or as an expression.
 *
 * In a graph, the piece is floor(index(x)) and its origin and coefficients are looked up by it. So
 * the value is an ordinary polynomial with every derivative, and runs locate the knots as they do
 * any switch of floor. */
#include "model/spline.h"

#include <math.h>

/* An enclosure over more pieces than this takes the bounds of them all. */
enum { WIDEST_SCAN = 32 };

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
        return isnan(x) ? x : lg_spline_level(spline, below == 0 ? 0 : below - 1);
    }
    double index = lg_spline_level(spline, below - 1) +
                   spline->slopes.at[below] * (x - spline->places[below - 1]);
    return fmin(index, lg_spline_level(spline, below));
}

static int piece_of(const lg_spline *spline, double index)
{
    int last = spline->piece_count - 1;
    return index >= last ? last : index > 0 ? (int)index : 0;
}

static lg_interval enclose_column(const lg_spline_column *c, lg_interval argument, int first,
                                  int last)
{
    bool scans = argument.lo <= argument.hi && last - first <= WIDEST_SCAN;
    return scans ? lg_range_over(c->at, first, last) : c->range;
}

static void release_column(void *data)
{
    lg_spline_free(((lg_spline_column *)data)->spline);
}

static lg_expr call_column(lg_graph *graph, lg_function function, lg_spline_column *c,
                           lg_expr argument)
{
    int known = graph->functions.count;
    function.arity = 1;
    function.data = c;
    function.digest = c->digest;
    function.release = release_column;
    int index = lg_graph_function(graph, &function);
    if (graph->functions.count > known) {
        c->spline->references++;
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
    const lg_spline_column *c = data;
    return isnan(*index) ? *index : c->at[piece_of(c->spline, *index)];
}

static void enclose_lookup(void *data, const lg_interval *index, lg_interval *value,
                           lg_interval *partials)
{
    const lg_spline_column *c = data;
    *value =
        enclose_column(c, *index, piece_of(c->spline, index->lo), piece_of(c->spline, index->hi));
    *partials = (lg_interval){0, 0};
}

static double evaluate_slope(void *data, const double *x)
{
    const lg_spline_column *slopes = data;
    return slopes->at[places_below(slopes->spline, *x)];
}

static void enclose_slope(void *data, const lg_interval *x, lg_interval *value,
                          lg_interval *partials)
{
    const lg_spline_column *c = data;
    *value = enclose_column(c, *x, places_below(c->spline, x->lo), places_below(c->spline, x->hi));
    *partials = (lg_interval){0, 0};
}

static double evaluate_index(void *data, const double *x)
{
    return index_at(((lg_spline_column *)data)->spline, *x);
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
    const lg_spline *spline = ((lg_spline_column *)data)->spline;
    lg_interval unused;
    *value = (lg_interval){index_at(spline, x->lo), index_at(spline, x->hi)};
    enclose_slope(data, x, partials, &unused);
}

static void note_piece(lg_spline *spline, int piece)
{
    if ((piece == 0 || piece == spline->piece_count - 1) && !spline->read_beyond) {
        spline->read_beyond = true;
    }
}

static double evaluate_watch(void *data, const double *index)
{
    lg_spline *spline = ((lg_spline_column *)data)->spline;
    if (!isnan(*index)) {
        note_piece(spline, piece_of(spline, *index));
    }
    return 1;
}

static void enclose_watch(void *data, const lg_interval *index, lg_interval *value,
                          lg_interval *partials)
{
    (void)data, (void)index;
    *value = (lg_interval){1, 1};
    *partials = (lg_interval){0, 0};
}

static double evaluate_watched_lookup(void *data, const double *index)
{
    return evaluate_watch(data, index) * evaluate_lookup(data, index);
}

/* A run holds the piece through each step, so a trial that overshoots an end is not counted. */
static lg_expr call_watching(lg_model *model, lg_function function, lg_spline_column *c,
                             lg_expr piece)
{
    lg_graph *graph = &model->graph;
    int known = graph->functions.count;
    lg_expr e = call_column(graph, function, c, piece);
    if (graph->functions.count > known && !LG_PUSH(model->watched, c->spline)) {
        lg_graph_no_memory(graph);
    }
    return e;
}

lg_expr lg_spline_watch(lg_model *model, lg_spline *spline, lg_expr piece)
{
    lg_function watch = {.name = "spline_watch",
                         .evaluate = evaluate_watch,
                         .differentiate = no_derivative,
                         .enclose = enclose_watch};
    return call_watching(model, watch, &spline->slopes, piece);
}

bool lg_is_spline_watch(const lg_graph *graph, lg_expr e)
{
    const lg_node *node = &graph->nodes.at[e];
    return node->op == LG_OP_CALL && graph->functions.at[node->third]->evaluate == evaluate_watch;
}

bool lg_spline_take_warning(lg_spline *spline, lg_error *warning)
{
    if (!spline->read_beyond || atomic_exchange(&spline->warned, true)) {
        return false;
    }
    lg_error_format(warning,
                    "the spline made from %g to %g is read beyond its ends, where it goes on as a "
                    "cubic; give it ends = \"periodic\", \"constant\", \"linear\" or \"cubic\"",
                    spline->first, spline->last);
    return true;
}

void lg_model_warn_of_splines(const lg_model *model)
{
    lg_error warning;
    for (int i = 0; i < model->watched.count; i++) {
        if (lg_spline_take_warning(model->watched.at[i], &warning)) {
            lg_model_warn(model, "%s", warning.message);
        }
    }
}

void lg_model_excuse_splines(const lg_model *model)
{
    for (int i = 0; i < model->watched.count; i++) {
        model->watched.at[i]->read_beyond = false;
    }
}

lg_expr lg_spline_wrap(lg_graph *graph, lg_expr x, lg_expr first, lg_expr last)
{
    lg_expr period = lg_sub(graph, last, first);
    lg_expr turns = lg_unary(graph, LG_OP_FLOOR, lg_div(graph, lg_sub(graph, x, first), period));
    return lg_sub(graph, x, lg_mul(graph, period, turns));
}

static bool is_uniform(const lg_spline_column *c)
{
    return c->range.lo == c->range.hi;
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
    lg_expr piece = LG_ZERO, entries[LG_SPLINE_COLUMNS];
    if (spline->ends == LG_ENDS_PERIODIC) {
        lg_expr first = lg_constant(graph, spline->first);
        x = lg_spline_wrap(graph, x, first, lg_constant(graph, spline->last));
    }
    if (spline->piece_count > 1) {
        piece = lg_unary(graph, LG_OP_FLOOR, call_column(graph, index, &spline->slopes, x));
    }
    /* The lookup of the slopes keeps the watch, since the value and its derivative both read it. A
     * straight line has no such lookup. */
    bool watched = spline->ends == LG_ENDS_WATCHED;
    for (int k = 0; k < LG_SPLINE_COLUMNS; k++) {
        lg_spline_column *c = &spline->columns[k];
        lg_function lookup = {.name = names[k],
                              .evaluate = evaluate_lookup,
                              .differentiate = no_derivative,
                              .enclose = enclose_lookup};
        if (is_uniform(c)) {
            entries[k] = lg_constant(graph, c->range.lo);
        } else if (k == 1 && watched) {
            lookup.evaluate = evaluate_watched_lookup;
            entries[k] = call_watching(model, lookup, c, piece);
        } else {
            entries[k] = call_column(graph, lookup, c, piece);
        }
    }
    lg_expr offset = lg_sub(graph, x, entries[LG_SPLINE_ORIGIN]), value = LG_ZERO;
    for (int k = spline->degree; k >= 0; k--) {
        value = lg_add(graph, entries[k], lg_mul(graph, value, offset));
    }
    if (watched && is_uniform(&spline->columns[1]) && !lg_is_constant(graph, value)) {
        value = lg_mul(graph, lg_spline_watch(model, spline, piece), value);
    }
    return lg_model_finish(model, value);
}

double lg_spline_at(const lg_spline *spline, double x)
{
    if (spline->ends == LG_ENDS_PERIODIC) {
        double period = spline->last - spline->first;
        x -= period * floor((x - spline->first) / period);
    }
    int piece = piece_of(spline, spline->piece_count > 1 ? index_at(spline, x) : 0);
    if (spline->ends == LG_ENDS_WATCHED && !isnan(x)) {
        note_piece(spline->slopes.spline, piece);
    }
    double offset = x - spline->columns[LG_SPLINE_ORIGIN].at[piece], value = isnan(x) ? x : 0;
    for (int k = spline->degree; k >= 0; k--) {
        value = spline->columns[k].at[piece] + (value == 0 ? 0 : value * offset);
    }
    return value;
}
