/* The search for functions that have no enclosure. */
#include "events/search.h"

#include "events/chebyshev.h"
#include "events/root.h"
#include "linear/vector.h"

#include <float.h>

/* After MOST_FITS, a function that no polynomial follows is judged by its samples alone. */
enum { DEGREE = 8, MOST_FITS = 20000 };
/* Samples that do not resolve a function say little about what lies between them. They may show
 * only the foot of a pulse, which is taken to rise at most this many times their fit's last terms.
 */
static const double UNSEEN = 1000;

typedef struct search {
    lg_sampler *sampler;
    double *values;         /* by point, then by function */
    double *noise, *levels; /* by function */
    double *probe;          /* the values of one further point, then its noise */
    int known;              /* the even points up to this one hold the first span's values */
    int status, which;
    double level; /* of the root being refined */
} search;

static double *values_at(const search *f, int point)
{
    return f->values + (size_t)point * (size_t)f->sampler->count;
}

static double above_level(void *context, double s)
{
    search *f = context;
    if (f->status == LG_OK) {
        f->status = f->sampler->sample(f->sampler->self, s, f->probe, f->probe + f->sampler->count);
    }
    return f->status == LG_OK ? f->probe[f->which] - f->level : NAN;
}

/* Refines the root of the function that crosses first between two points, as far as their values
 * tell. */
static bool locate(search *f, int point, double near, double *far)
{
    const double *before = values_at(f, point - 1), *after = values_at(f, point);
    int first = LG_NONE;
    double earliest = INFINITY;
    for (int i = 0; i < f->sampler->count; i++) {
        double share = (before[i] - f->levels[i]) / (before[i] - after[i]);
        if (after[i] < f->levels[i] && before[i] >= f->levels[i] &&
            (first == LG_NONE || share < earliest)) {
            first = i;
            earliest = share;
        }
    }
    if (first == LG_NONE) {
        return false;
    }
    f->which = first;
    f->level = before[first] > 0 ? 0 : f->levels[first];
    *far = lg_root(above_level, f,
                   (lg_bracket){near, *far, before[first] - f->level, after[first] - f->level});
    if (f->level != 0) { /* so that it does not fire again at the end of what is left to search */
        f->levels[first] -= fabs(f->level) + f->noise[first];
    }
    return true;
}

/* By the even points alone. Their quartic stays within half their range of them. */
static bool is_far_from_level(const search *f, int i)
{
    double v[5], least = INFINITY, most = -INFINITY;
    for (int k = 0; k < 5; k++) {
        v[k] = values_at(f, 2 * k)[i];
        least = lg_smaller(v[k], least);
        most = lg_larger(v[k], most);
    }
    double cubic = (v[0] - v[4] - sqrt(2) * (v[1] - v[3])) / 4;
    double quartic = (v[0] + v[4] - 2 * (v[1] - v[2] + v[3])) / 8;
    double tail = fabs(cubic) + fabs(quartic);
    double error = tail <= f->noise[i] ? 0 : UNSEEN * tail;
    return least - (most - least) / 2 - error >= f->levels[i];
}

static int sample_point(search *f, int point, double s)
{
    int count = f->sampler->count;
    int status = f->sampler->sample(f->sampler->self, s, values_at(f, point), f->probe + count);
    for (int i = 0; i < count && status == LG_OK; i++) {
        f->noise[i] = lg_larger(f->probe[count + i], f->noise[i]);
    }
    return status;
}

static double point_of(double near, double far, int point)
{
    return point == DEGREE ? far : near + (far - near) * lg_fit_point(DEGREE, point);
}

/* Most steps come near no root, which half of the points show. A sample that fails may lie beyond
 * a root, so it is left to the search in order. */
static bool is_plainly_clear(search *f, double near, double far)
{
    bool clear = true;
    while (clear && f->known < DEGREE) {
        if (sample_point(f, f->known + 2, point_of(near, far, f->known + 2)) != LG_OK) {
            return false;
        }
        f->known += 2;
        for (int i = 0; i < f->sampler->count; i++) {
            clear &= values_at(f, f->known)[i] >= f->levels[i];
        }
    }
    for (int i = 0; clear && i < f->sampler->count; i++) {
        clear = is_far_from_level(f, i);
    }
    return clear;
}

static bool stays_clear(const search *f)
{
    for (int i = 0; i < f->sampler->count; i++) {
        if (f->known == DEGREE && is_far_from_level(f, i)) {
            continue;
        }
        lg_fit fit;
        lg_fit_values(&fit, DEGREE, f->values + i, f->sampler->count);
        double tail = lg_fit_tail(&fit), where;
        /* Two terms may be small by chance, so the two before them must have fallen too. */
        double before = fabs(fit.c[DEGREE - 2]) + fabs(fit.c[DEGREE - 3]);
        bool resolved = lg_larger(100 * tail, 10 * before) <= lg_fit_swing(&fit);
        double error = tail <= f->noise[i] ? 0 : resolved ? 2 * tail : UNSEEN * (tail + before);
        if (fit.c[0] - lg_fit_swing(&fit) - error < f->levels[i] &&
            lg_fit_least(&fit, 1, &where) - error < f->levels[i]) {
            return false;
        }
    }
    return true;
}

/* Samples [near, far] in order. If a function fires there, moves *to to its root, and returns
 * whether that is earlier than any root so far. */
static bool sample_span(search *f, double near, double far, double *to)
{
    int fired = f->which;
    for (int k = 1; k <= DEGREE && f->status == LG_OK; k++) {
        double s = point_of(near, far, k);
        f->status = k % 2 == 0 && k <= f->known ? LG_OK : sample_point(f, k, s);
        if (fired != LG_NONE && s == *to) { /* past a jump; the fit should see the near side */
            values_at(f, k)[fired] = lg_larger(values_at(f, k)[fired], f->levels[fired]);
        }
        double root = s;
        if (f->status == LG_OK && locate(f, k, point_of(near, far, k - 1), &root)) {
            bool earlier = root < *to || fired == LG_NONE;
            *to = root;
            return earlier;
        }
    }
    return false;
}

int lg_search_sampled(lg_sampler *sampler, double from, double *to, int *which)
{
    size_t count = (size_t)sampler->count;
    *which = LG_NONE;
    if (count == 0 || !(from < *to)) {
        return LG_OK;
    }
    if (!LG_RESERVE(*sampler->work, (long long)count * (DEGREE + 5))) {
        return LG_NO_MEMORY;
    }
    double *work = sampler->work->at, *rest = work + (DEGREE + 1) * count;
    search f = {sampler, work, rest, rest + count, rest + 2 * count, .which = LG_NONE};
    LG_TRY(sampler->sample(sampler->self, from, f.values, f.noise));
    for (size_t i = 0; i < count; i++) {
        f.levels[i] = lg_smaller(f.values[i], 0) - f.noise[i];
    }
    double near = from, width = *to - from;
    if (is_plainly_clear(&f, near, lg_smaller(near + width, *to))) {
        return LG_OK;
    }
    for (int fits = 0; near < *to && f.status == LG_OK; fits++, f.known = 0) {
        double far = lg_smaller(near + width, *to);
        if (sample_span(&f, near, far, to)) {
            continue; /* what lies before the root has yet to be shown clear */
        }
        if (far - near <= DEGREE * DBL_EPSILON * far || fits > MOST_FITS || stays_clear(&f)) {
            lg_copy(sampler->count, f.values, values_at(&f, DEGREE));
            width = 2 * (far - near);
            near = far;
        } else {
            width = (far - near) / 2;
        }
    }
    *which = f.which;
    return f.status;
}
