/* A span is true if the curve is within a pixel of its chords. Where an expression has an
 * enclosure, that shows what lies between the points: a spike, a jump or a pole. */
#include "run/verdict.h"

#include "linear/vector.h"

/* Cancelling terms widen an enclosure by up to this part of their magnitude; a spike, by more. */
static const double SLACK = 0.02;

/* One of the numbers of a point, along a span. */
typedef struct course {
    const lg_view_axis *axis;
    double places[3];
    lg_reach reach; /* of those that can be drawn */
    int drawn;
    double pixel; /* as a difference of places, and no finer than rounding */
} course;

static course course_of(const lg_tracer *t, const lg_traced_span *p, int k)
{
    course c = {&t->axes[k], .reach = {INFINITY, -INFINITY}};
    for (int i = 0; i < 3; i++) {
        c.places[i] = lg_axis_place(c.axis, p->points[i][k]);
        if (isfinite(c.places[i])) {
            c.reach.low = lg_smaller(c.places[i], c.reach.low);
            c.reach.high = lg_larger(c.places[i], c.reach.high);
            c.drawn++;
        }
    }
    double floor = t->floors[k] * (c.axis->log ? exp(-c.reach.high) : 1);
    double own = c.axis->fixed ? 0 : (c.reach.high - c.reach.low) / c.axis->pixels;
    c.pixel = lg_larger(floor, lg_larger(own, lg_stroke_pixel(&t->trace->strokes[k / 2], k % 2))) +
              DBL_MIN;
    return c;
}

/* How far the middle is off the chord, as a difference of places. The end of what can be drawn is
 * followed to a pixel's time, and so is a dip on a log axis, which has no bottom at a zero. */
static double deviation(const course *c, bool is_subpixel)
{
    if (c->drawn < 3) {
        return c->drawn == 0 || is_subpixel ? 0 : INFINITY;
    }
    bool peaks = c->places[1] > lg_larger(c->places[0], c->places[2]);
    double off = fabs(c->places[1] - c->places[0] - LG_SPLIT * (c->places[2] - c->places[0]));
    return c->axis->log && is_subpixel && !peaks && c->reach.high - c->reach.low > 1 ? 0 : off;
}

static bool has_enclosure(const lg_tracer *t, int k)
{
    const lg_output *output = &t->signals[k].value;
    return output->tape && !(t->signals[k].is_tame && t->is_crowded) &&
           lg_motion_can_enclose(t->motion, output) &&
           lg_search_reserve(&t->motion->trial.path, output->tape) &&
           lg_search_reserve(&t->motion->trial.path, t->signals[k].magnitude.tape);
}

static lg_enclosure enclose(const lg_tracer *t, int k, double near, double far)
{
    const lg_output *output = &t->signals[k].value;
    return lg_search_enclose(&t->motion->trial.path, output->tape, output->places, near, far);
}

static bool is_unbounded(lg_interval value)
{
    return isinf(value.lo) || isinf(value.hi);
}

/* A pole stays unbounded however closely it is bracketed. */
static bool holds_pole(const lg_tracer *t, int k, double near, double far)
{
    while (far - near > t->narrowest) {
        double middle = (near + far) / 2;
        if (is_unbounded(enclose(t, k, near, middle).value)) {
            far = middle;
        } else if (is_unbounded(enclose(t, k, middle, far).value)) {
            near = middle;
        } else {
            return false;
        }
    }
    return true;
}

/* Whether an enclosure leaves room for more than the points show. */
static bool may_hide(const lg_tracer *t, const lg_traced_span *p, int k, const course *c,
                     lg_enclosure e)
{
    double low = c->axis->log ? exp(c->reach.low) : c->reach.low;
    double high = c->axis->log ? exp(c->reach.high) : c->reach.high;
    double pixel = c->pixel * (c->axis->log ? high : 1);
    double beyond = lg_larger(e.value.hi - high, c->axis->log ? 0 : low - e.value.lo);
    double off_chord = (e.slope.hi - e.slope.lo) * (p->s[2] - p->s[0]) / 4;
    if (c->drawn < 3) {
        return c->drawn == 0 && c->axis->log && e.value.hi > 0 && !isfinite(off_chord);
    }
    if (!(beyond > pixel) || off_chord <= pixel) {
        return false;
    }
    const lg_output *terms = &t->signals[k].magnitude;
    double magnitude = lg_search_value(&t->motion->trial.path, terms->tape, terms->places, p->s[1]);
    return !isfinite(off_chord) || fmin(beyond, off_chord) > pixel + SLACK * magnitude;
}

/* A bend falls to a quarter with each split, so one that has fallen much faster than that is small
 * only by chance. So a bend of up to a pixel passes only if its parent's was at most 8. */
lg_verdict lg_tracer_judge(const lg_tracer *t, const lg_traced_span *p, int curve,
                           const lg_verdict *parent)
{
    double width = p->s[2] - p->s[0];
    lg_verdict v = {.open = true, .cleared = true};
    lg_reach bounds[2];
    int first = lg_is_against_time(t, curve); /* time itself is straight, and hides nothing */
    bounds[0] = (lg_reach){lg_smaller(p->points[0][2 * curve], p->points[2][2 * curve]),
                           lg_larger(p->points[0][2 * curve], p->points[2][2 * curve])};
    for (int a = first, k = 2 * curve + a; a < 2; a++, k++) {
        course c = course_of(t, p, k);
        double off = deviation(&c, width <= t->subpixel);
        v.bend = lg_larger(off / c.pixel, v.bend);
        bounds[a] = (lg_reach){c.reach.low - off, c.reach.high + off};
        if (parent->cleared || !has_enclosure(t, k)) {
            continue;
        }
        lg_enclosure e = enclose(t, k, p->s[0], p->s[2]);
        v.has_pole |=
            width <= t->subpixel && is_unbounded(e.value) && holds_pole(t, k, p->s[0], p->s[2]);
        if (may_hide(t, p, k, &c, e)) {
            v.cleared = false;
            bounds[a] = (lg_reach){c.axis->log ? bounds[a].low : e.value.lo,
                                   lg_axis_place(c.axis, e.value.hi)};
        }
    }
    bool is_straight = v.bend <= 1.0 / 16 || (v.bend <= 1 && parent->bend <= 8);
    v.is_true = (is_straight && v.cleared) || v.has_pole || width <= t->narrowest ||
                lg_stroke_covers(&t->trace->strokes[curve], bounds);
    return v;
}

bool lg_is_lost_in_crowd(const lg_tracer *t, const lg_traced_span *p, int curve)
{
    const lg_stroke *stroke = &t->trace->strokes[curve];
    int k = 2 * curve + 1;
    if (!lg_is_against_time(t, curve) || t->axes[k].log || has_enclosure(t, k)) {
        return false;
    }
    double a = p->points[0][k], middle = p->points[1][k], b = p->points[2][k];
    double off = fabs(middle - a - LG_SPLIT * (b - a));
    lg_reach reach = {lg_smaller(lg_smaller(a, b), middle) - off,
                      lg_larger(lg_larger(a, b), middle) + off};
    return lg_stroke_column_covers(stroke, p->points[2][k - 1], reach,
                                   lg_stroke_pixel(stroke, 1) / 4);
}
