/* The search of one step for a peak in a node's slope, by branch and bound. */
#include "events/narrow.h"

#include "events/search.h"
#include "kernel/interval.h"
#include "linear/vector.h"

#include <float.h>

/* A slope is hidden if it is this many times what the ends show. The feature is then narrower than
 * the gaps between a step's stages. */
static const double PEAK = 25;
/* A peak is believed only if it stands when the inputs are off by so many roundings, and their
 * slopes by so many allowed errors. That leaves out noise, and the neighbourhood of 0 / 0. */
static const double ROUNDINGS = 64, ERRORS = 10;
enum { MOST_SPLITS = 100 };

/* A part of the step that may hold a peak. */
typedef struct span {
    double from, to;
    double range; /* of the node's value */
} span;

typedef struct search {
    const lg_narrow_step *step;
    const lg_output *node;
    double level;
    int count;
    span open[MOST_SPLITS + 2];
} search;

static lg_enclosure enclose(const search *f, double from, double to)
{
    return lg_search_enclose(f->step->path, f->node->tape, f->node->places, from, to);
}

static bool may_exceed(lg_enclosure e, double level)
{
    return e.value.hi > e.value.lo && !(lg_interval_abs(e.slope).hi <= level);
}

static void widen(lg_interval *x, double by)
{
    *x = (lg_interval){x->lo - by, x->hi + by};
}

static bool is_peak(const search *f, double s)
{
    const lg_narrow_step *step = f->step;
    if (!(lg_interval_abs(enclose(f, s, s).slope).lo > f->level)) {
        return false;
    }
    int count = lg_tape_input_count(f->node->tape);
    lg_enclosure *inputs = step->path->enclosures.at, blurred; /* as `enclose` has left them */
    for (int k = 0; k < count; k++) {
        lg_place place = f->node->places[k];
        double error =
            lg_place_bank(place) == LG_BANK_STATE ? step->allowed[lg_place_index(place)] : 0;
        widen(&inputs[k].value,
              DBL_EPSILON * (ROUNDINGS * error / step->tolerance + 2 * fabs(inputs[k].value.lo)));
        widen(&inputs[k].slope, ERRORS * error);
    }
    lg_tape_enclose(f->node->tape, inputs, &blurred, inputs + count);
    return lg_interval_abs(blurred.slope).lo > f->level;
}

static void open_span(search *f, double from, double to)
{
    lg_enclosure e = enclose(f, from, to);
    if (may_exceed(e, f->level) && to - from > DBL_EPSILON * to) {
        f->open[f->count++] = (span){from, to, e.value.hi - e.value.lo};
    }
}

/* Overflow can leave a slope unbounded anywhere, so the values show the way. */
static span take_widest(search *f)
{
    int best = 0;
    for (int i = 1; i < f->count; i++) {
        best = f->open[i].range > f->open[best].range ? i : best;
    }
    span widest = f->open[best];
    f->open[best] = f->open[--f->count];
    return widest;
}

/* How large the node is at an end, with its slope if that counts and has not overflowed. */
static double size_at(const search *f, int end, bool with_slope)
{
    double until = f->step->until;
    lg_enclosure e = enclose(f, end * until, end * until);
    double slope = lg_interval_abs(e.slope).lo;
    return fabs(e.value.lo) / until +
           (with_slope && f->step->joins[end] && isfinite(slope) ? slope : 0);
}

/* A path may have stages of its own, which no error estimate has seen. If one has met a feature,
 * the path swings far out between its ends, or overflows, and cannot be searched. */
static bool swings_out(const search *f)
{
    const lg_narrow_step *step = f->step;
    for (int k = 0; k < lg_tape_input_count(f->node->tape); k++) {
        if (lg_place_bank(f->node->places[k]) != LG_BANK_STATE) {
            continue;
        }
        int i = lg_place_index(f->node->places[k]);
        double start = lg_path_value(step->path, i, 0);
        double size = fabs(start) + step->allowed[i] / step->tolerance;
        if (!(fabs(lg_path_value(step->path, i, 0.5) - start) <= PEAK * size)) {
            return true;
        }
    }
    return false;
}

static bool find_peak(search *f, double *s)
{
    if (swings_out(f)) {
        *s = 0.5;
        return true;
    }
    lg_enclosure whole = enclose(f, 0, f->step->until);
    double least_slope =
        f->step->joins[0] || f->step->joins[1] ? lg_interval_abs(whole.slope).lo : 0;
    if (!may_exceed(whole, PEAK * (lg_interval_abs(whole.value).lo + least_slope))) {
        return false;
    }
    /* A step that ends on the flank of one peak may hide another as steep. Its error would refuse
     * it for that flank, unless the load is held. */
    bool with_slopes = !f->step->is_held || whole.slope.lo >= 0 || whole.slope.hi <= 0;
    f->level = PEAK * (size_at(f, 0, with_slopes) + size_at(f, 1, with_slopes));
    f->open[0] = (span){0, f->step->until, 0};
    f->count = isfinite(f->level) && may_exceed(whole, f->level);
    for (int splits = 0; f->count > 0 && splits < MOST_SPLITS; splits++) {
        span widest = take_widest(f);
        *s = (widest.from + widest.to) / 2;
        if (is_peak(f, *s)) {
            return true;
        }
        open_span(f, widest.from, *s);
        open_span(f, *s, widest.to);
    }
    return false;
}

bool lg_narrow_is_hidden(const lg_narrow_nodes *nodes, const lg_narrow_step *step, double *s)
{
    search f;
    f.step = step;
    *s = INFINITY;
    for (int k = 0; k < nodes->count; k++) {
        double at;
        f.node = &nodes->at[k];
        if (lg_search_reserve(step->path, f.node->tape) && find_peak(&f, &at)) {
            *s = lg_smaller(at, *s);
        }
    }
    return isfinite(*s);
}
