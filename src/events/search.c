/* The search by intervals. */
#include "events/search.h"

#include "events/root.h"
#include "linear/vector.h"

#include <float.h>

/* A band is this many epsilons of the guard's magnitude. */
enum { BAND_EPSILONS = 8 };
/* A guard counts as constant over a span of at most FLAT_WIDTH if three values of it agree within
 * its band. That applies at zero, and for a gap, up to SNUG_BANDS above. */
static const double FLAT_WIDTH = 1.0 / 16;
enum { SNUG_BANDS = 1000 };
/* A guard can be so ill-conditioned that its enclosures never clear. After this many, it is judged
 * by its values at steps of COARSE_WIDTH. */
enum { MOST_ENCLOSURES = 100000 };
static const double COARSE_WIDTH = 1.0 / 1024;
/* The third value is taken here. A periodic guard could have zeros at any rational fraction. */
static const double GOLDEN_SECTION = 0.3819660112501051;

bool lg_search_reserve(lg_path *path, const lg_tape *tape)
{
    int inputs = lg_tape_input_count(tape), room = inputs + lg_tape_scratch(tape);
    if (!LG_RESERVE(path->enclosures, room) || !LG_RESERVE(path->numbers, room) ||
        !LG_RESERVE(path->places, inputs)) {
        return false;
    }
    for (; path->places.count < inputs; path->places.count++) {
        path->places.at[path->places.count] = lg_place_in(0, path->places.count);
    }
    return true;
}

static bool is_time(lg_place place)
{
    return place == lg_place_in(LG_BANK_DATA, LG_DATA_TIME);
}

static double fixed_input(const lg_path *path, lg_place place)
{
    return path->banks[lg_place_bank(place)][lg_place_index(place)];
}

double lg_search_value(lg_path *path, const lg_tape *tape, const lg_place *places, double s)
{
    int count = lg_tape_input_count(tape);
    double *inputs = path->numbers.at, value;
    for (int k = 0; k < count; k++) {
        inputs[k] = lg_place_bank(places[k]) == LG_BANK_STATE
                        ? lg_path_value(path, lg_place_index(places[k]), s)
                    : is_time(places[k]) ? path->t + s * path->h
                                         : fixed_input(path, places[k]);
    }
    lg_tape_run(tape, path->places.at, &inputs, &value, inputs + count);
    return value;
}

lg_enclosure lg_search_enclose(lg_path *path, const lg_tape *tape, const lg_place *places,
                               double from, double to)
{
    int count = lg_tape_input_count(tape);
    lg_enclosure *inputs = path->enclosures.at, output;
    for (int k = 0; k < count; k++) {
        if (lg_place_bank(places[k]) == LG_BANK_STATE) {
            inputs[k] = lg_path_enclose(path, lg_place_index(places[k]), from, to);
        } else if (is_time(places[k])) {
            double first = path->t + from * path->h, last = path->t + to * path->h;
            inputs[k] = (lg_enclosure){{lg_smaller(first, last), lg_larger(first, last)},
                                       {path->h, path->h}};
        } else {
            double value = fixed_input(path, places[k]);
            inputs[k] = (lg_enclosure){{value, value}, {0, 0}};
        }
    }
    lg_tape_enclose(tape, inputs, &output, inputs + count);
    return output;
}

double lg_search_band(lg_path *path, const lg_guard *guard, double s)
{
    const lg_output *output = guard->magnitude;
    double magnitude = output && lg_search_reserve(path, output->tape)
                           ? lg_search_value(path, output->tape, output->places, s)
                           : 0;
    return guard->band + (isfinite(magnitude) ? BAND_EPSILONS * DBL_EPSILON * magnitude : 0);
}

/* f = side * the tape's output, which fires below `level`. */
typedef struct search {
    lg_path *path;
    const lg_guard *guard;
    double level, band;
} search;

static double value_at(const search *f, double s)
{
    const lg_guard *guard = f->guard;
    return guard->side * (lg_search_value(f->path, guard->tape, guard->places, s) - guard->zero);
}

static double above_level(void *f, double s)
{
    return value_at(f, s) - ((const search *)f)->level;
}

static lg_enclosure enclose(const search *f, double from, double to)
{
    lg_enclosure e = lg_search_enclose(f->path, f->guard->tape, f->guard->places, from, to);
    e.value = (lg_interval){e.value.lo - f->guard->zero, e.value.hi - f->guard->zero};
    return f->guard->side > 0
               ? e
               : (lg_enclosure){{-e.value.hi, -e.value.lo}, {-e.slope.hi, -e.slope.lo}};
}

/* Whether f crosses its level at most once in the span, so that the far end tells. */
static bool is_decided(const search *f, const lg_enclosure *e, const lg_bracket *span)
{
    double width = span->far - span->near, fall = -e->slope.lo, rise = e->slope.hi;
    if (!(e->value.lo < f->level)) {
        return true;
    }
    if (fall <= 0 || rise <= 0) {
        return !isnan(span->f_near) && !isnan(span->f_far);
    }
    /* The steepest ways down from the two ends meet at the lowest that f can be. */
    double lowest =
        (rise * span->f_near + fall * span->f_far - fall * rise * width) / (fall + rise);
    if (lowest >= f->level && span->f_far >= f->level) {
        return true;
    }
    /* A guard that stays at zero only as its terms cancel has enclosures that hardly shrink. So has
     * a gap that stays a few bands open, as on the far side of a close fit. */
    bool is_snug =
        f->guard->is_gap && span->f_near > f->band && span->f_near < SNUG_BANDS * f->band;
    double middle = is_snug ? span->f_near : 0;
    return width <= FLAT_WIDTH && isfinite(fall + rise) && fabs(span->f_near - middle) <= f->band &&
           fabs(span->f_far - middle) <= f->band &&
           fabs(value_at(f, span->near + GOLDEN_SECTION * width) - middle) <= f->band;
}

static double locate(search *f, lg_bracket span)
{
    f->level = span.f_near > 0 ? 0 : f->level;
    span.f_near -= f->level;
    span.f_far -= f->level;
    return lg_root(above_level, f, span);
}

bool lg_search_crossing(lg_path *path, const lg_guard *guard, double from, double *to)
{
    search f = {path, guard, 0, 0};
    if (!(from < *to)) {
        return false;
    }
    lg_enclosure e = enclose(&f, from, *to);
    if (!(e.value.lo < (guard->is_gap ? DBL_MIN : 0))) {
        return false;
    }
    lg_bracket span = {from, *to, value_at(&f, from), 0};
    f.band = lg_search_band(path, guard, from);
    /* f fires below `level`: a band under its start, or 0 once it has been above the band. */
    double base = lg_smaller(span.f_near, 0);
    bool risen = !(span.f_near <= f.band);
    f.level = risen ? 0 : base - f.band;
    lg_bracket last = span; /* from the last positive value, if there was one */
    for (int count = 0;; count++) {
        double width = span.far - span.near;
        span.f_far = value_at(&f, span.far);
        if (guard->is_gap && span.f_far == 0 && span.f_near > f.band && e.slope.hi < 0) {
            *to = span.far;
            return true;
        }
        /* f may rise and fall back to `base` within the span, which its middle shows. */
        bool hides_rise = !risen && fabs(span.f_far - base) <= f.band &&
                          value_at(&f, span.near + width / 2) > base + f.band;
        if ((!hides_rise && is_decided(&f, &e, &span)) ||
            width <= 2 * DBL_EPSILON * span.far + LG_LEAST_SPAN ||
            (count > MOST_ENCLOSURES && width <= COARSE_WIDTH)) {
            if (span.f_far < f.level && !isnan(span.f_near)) {
                span = last.f_near > 0 ? (lg_bracket){last.near, span.far, last.f_near, span.f_far}
                                       : span;
                *to = locate(&f, span);
                return true;
            }
            if (span.far >= *to) {
                return false;
            }
            risen |= span.f_far > base + f.band;
            f.level = span.f_far > f.band          ? 0
                      : span.f_far > base + f.band ? lg_larger(base, f.level)
                      : span.f_far < f.level       ? span.f_far - f.band
                                                   : f.level;
            span = (lg_bracket){span.far, lg_smaller(span.far + 2 * width, *to), span.f_far, 0};
            last = span.f_near > 0 ? span : last;
        } else {
            span.far = span.near + width / 2;
        }
        e = enclose(&f, span.near, span.far);
    }
}
