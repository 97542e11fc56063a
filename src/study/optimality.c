/* Comparing points, and the test of an optimum (Karush, Kuhn and Tucker).
 *
 * At an optimum the requirements and bounds that are in force balance the objective's gradient,
 * with multipliers that are not negative. On a kink, as where two peaks are equal, that holds for
 * some mean of the gradients on its sides (Clarke, 1975). */
#include "study/optimum.h"

#include "linear/vector.h"

enum { BALANCE_SWEEPS = 5000 };

double lg_optimum_steepness(const lg_optimum *o, const double *point, int k)
{
    double length = 0;
    for (int j = 0; j < o->n; j++) {
        length = hypot(length, lg_optimum_measure(o, point, k)[1 + j] * o->scale[j]);
    }
    return length;
}

double lg_optimum_distance(const lg_optimum *o, const double *a, const double *b)
{
    double length = 0;
    for (int j = 0; j < o->n; j++) {
        length = hypot(length, (a[j] - b[j]) / o->scale[j]);
    }
    return length;
}

static double excess(const lg_optimum_side *s, const double *point)
{
    double over = s->sign * (*lg_optimum_measure(s->owner, point, s->measure) - s->bound);
    return s->is_equality ? fabs(over) : over;
}

double lg_optimum_violation(const lg_optimum *o, const double *point, const lg_optimum_side **worst)
{
    double most = 0;
    for (const lg_optimum_side *s = o->sides; s < o->sides + o->side_count; s++) {
        double miss =
            (excess(s, point) - lg_optimum_noise(o, s->measure, s->bound)) / o->units[s->measure];
        if (miss > most && worst) {
            *worst = s;
        }
        most = lg_larger(miss, most);
    }
    return most;
}

bool lg_optimum_is_better(const lg_optimum *o, const double *a, const double *b, double margin)
{
    double missed_a = lg_optimum_violation(o, a, NULL), missed_b = lg_optimum_violation(o, b, NULL);
    return missed_b > 0 ? missed_a < missed_b * (margin > 0 ? 0.99 : 1)
                        : missed_a == 0 && lg_optimum_cost(o, a) < lg_optimum_cost(o, b) - margin;
}

/* Appends a vector: n components, its share in the mean, and its multiplier. */
static double *add_vector(lg_optimum *o)
{
    if (!LG_RESERVE(o->balance, o->balance.count + o->n + 2LL)) {
        o->status = lg_no_memory(&o->study->setup.model->error);
        return NULL;
    }
    double *vector = o->balance.at + o->balance.count;
    lg_clear(o->n + 2, vector);
    o->balance.count += o->n + 2;
    return vector;
}

static void add_gradient(lg_optimum *o, const double *point, int k, double factor)
{
    double *vector = add_vector(o);
    for (int j = 0; j <= o->n && vector; j++) {
        vector[j] =
            j < o->n ? factor * lg_optimum_measure(o, point, k)[1 + j] * o->scale[j] : k == 0;
    }
}

static void add_point(lg_optimum *o, const double *point)
{
    add_gradient(o, point, 0, o->sign / o->units[0]);
    for (const lg_optimum_side *s = o->sides; s < o->sides + o->side_count; s++) {
        double length = lg_optimum_steepness(o, point, s->measure);
        if (length > 0 && excess(s, point) >= -lg_optimum_reach(o) * length) {
            add_gradient(o, point, s->measure, s->sign / length);
            if (s->is_equality) {
                add_gradient(o, point, s->measure, -s->sign / length);
            }
        }
    }
    for (int j = 0; j < o->n; j++) {
        const lg_unknown *unknown = &o->study->unknowns[j];
        double outward = (unknown->max - point[j] <= o->tolerance * o->scale[j]) -
                         (point[j] - unknown->min <= o->tolerance * o->scale[j]);
        double *vector = outward != 0 ? add_vector(o) : NULL;
        if (vector) {
            vector[j] = outward;
        }
    }
}

/* The least |sum of multiplier vector - (0, ..., 0, 1)|, by one multiplier at a time. */
static double imbalance(lg_optimum *o)
{
    int n = o->n;
    double *left = o->x, last = INFINITY;
    lg_clear(n, left);
    left[n] = -1;
    for (int sweep = 0; sweep < BALANCE_SWEEPS && lg_length(n + 1, left) < last; sweep++) {
        last = lg_length(n + 1, left);
        for (double *v = o->balance.at; v < o->balance.at + o->balance.count; v += n + 2) {
            double change = lg_larger(-lg_dot(n + 1, v, left) / lg_dot(n + 1, v, v), -v[n + 1]);
            v[n + 1] += change;
            lg_add_multiple(n + 1, left, change, v);
        }
    }
    o->balance.count = 0;
    return lg_length(n + 1, left);
}

double lg_optimum_settle(lg_optimum *o)
{
    const double *first = o->points.at, *end = first + o->points.count, *chosen = o->best;
    double least = INFINITY;
    for (const double *point = first; point < end; point += o->width) {
        if (lg_optimum_distance(o, point, o->best) <= lg_optimum_reach(o) &&
            !lg_optimum_is_better(o, o->best, point,
                                  lg_optimum_noise(o, 0, lg_optimum_cost(o, o->best)))) {
            add_point(o, point);
            double left = imbalance(o);
            for (const lg_optimum_side *s = o->sides; s < o->sides + o->side_count; s++) {
                double gap = fabs(excess(s, point)) / o->units[s->measure];
                left += gap <= lg_optimum_reach(o) ? gap : 0;
            }
            chosen = left < least ? point : chosen;
            least = lg_smaller(left, least);
        }
    }
    memmove(o->best, chosen, (size_t)o->width * sizeof *chosen);
    for (const double *point = first; point < end; point += o->width) {
        if (lg_optimum_distance(o, point, o->best) <= lg_optimum_reach(o)) {
            add_point(o, point);
        }
    }
    return imbalance(o);
}
