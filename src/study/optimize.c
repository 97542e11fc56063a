/* A local optimum of a measure, by NLopt's sequential quadratic programming (Kraft, 1988).
 *
 * The search goes in rounds, each from the best point so far and with new scales, until one gains
 * nothing. NLopt also stops where it is merely stuck, so the gradients that the last round has met
 * must then show that the point is an optimum. */
#include "base/sized.h"
#include "linear/vector.h"
#include "study/optimum.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 12, TRIALS = 100, TRIALS_PER_UNKNOWN = 30 };
/* The length of a round's first step, in the unknowns' scales. */
static const double FIRST_STEP = 0.25;

void lg_optimum_options_init(lg_optimum_options *options, int size)
{
    lg_optimum_options defaults = {.size = size};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

static lg_error *error_of(const lg_optimum *o)
{
    return &o->study->setup.model->error;
}

/* Fills in a point whose unknowns are set. */
static int evaluate(lg_optimum *o, double *point)
{
    LG_TRY(lg_measures_evaluate(&o->measures, point, point + o->n));
    for (int k = 0; k < o->measures.count; k++) {
        double *measure = (double *)lg_optimum_measure(o, point, k);
        for (int j = 0; j < o->n; j++) {
            measure[1 + j] =
                lg_slope_is_rounding(measure[1 + j], point[j], *measure) ? 0 : measure[1 + j];
        }
    }
    return LG_OK;
}

static void note_slopes(lg_optimum *o, const double *point)
{
    for (int k = 0; k < o->measures.count; k++) {
        for (int j = 0; j < o->n; j++) {
            o->matters[j] |= lg_optimum_measure(o, point, k)[1 + j] != 0;
        }
    }
}

/* ---- One round ---- */

static int try_point(lg_optimum *o)
{
    lg_doubles *points = &o->points, *failed = &o->failed;
    LG_NEED_MEMORY(error_of(o), LG_RESERVE(*points, (long long)points->count + o->width) &&
                                    LG_RESERVE(*failed, (long long)failed->count + o->n));
    double *point = points->at + points->count;
    lg_copy(o->n, point, o->x);
    o->study->fraction = 1 - pow(0.5, o->round + ++o->trials / (double)TRIALS);
    int status = evaluate(o, point);
    if (status == LG_OK) {
        points->count += o->width;
        note_slopes(o, point);
    } else {
        lg_copy(o->n, failed->at + failed->count, o->x);
        failed->count += o->n;
    }
    return status;
}

/* The point at z, or null if the run fails there. */
static const double *visit(lg_optimum *o, const double *z)
{
    for (int j = 0; j < o->n; j++) {
        const lg_unknown *unknown = &o->study->unknowns[j];
        double rounding = 1e-12 * (1 + fabs(z[j])); /* NLopt's, in a step onto a bound */
        o->x[j] = z[j] != 0 && z[j] <= o->low[j] + rounding    ? unknown->min
                  : z[j] != 0 && z[j] >= o->high[j] - rounding ? unknown->max
                                                               : o->origin[j] + o->scale[j] * z[j];
    }
    for (int i = o->points.count - o->width; i >= 0; i -= o->width) {
        if (memcmp(o->points.at + i, o->x, (size_t)o->n * sizeof *o->x) == 0) {
            return o->points.at + i;
        }
    }
    int status = o->status != LG_OK                    ? o->status
                 : lg_first_not_finite(o->n, o->x) < 0 ? try_point(o)
                                                       : LG_RETRY;
    if (status < 0) {
        o->status = status;
        nlopt_force_stop(o->solver);
    }
    return status == LG_OK ? o->points.at + o->points.count - o->width : NULL;
}

/* factor (measure - offset), and its gradient by z. NLopt halves a step that meets an infinity. */
static double answer(lg_optimum *o, const double *z, int k, double factor, double offset,
                     double *gradient)
{
    const double *point = visit(o, z);
    for (int j = 0; j < o->n && gradient; j++) {
        gradient[j] = point ? factor * lg_optimum_measure(o, point, k)[1 + j] * o->scale[j] : 0;
    }
    return point ? factor * (*lg_optimum_measure(o, point, k) - offset) : INFINITY;
}

static double answer_objective(unsigned n, const double *z, double *gradient, void *self)
{
    lg_optimum *o = self;
    (void)n;
    return answer(o, z, 0, o->sign * FIRST_STEP / o->units[0], *lg_optimum_measure(o, o->origin, 0),
                  gradient);
}

static double answer_side(unsigned n, const double *z, double *gradient, void *self)
{
    const lg_optimum_side *s = self;
    (void)n;
    return answer(s->owner, z, s->measure, s->sign / s->owner->units[s->measure], s->bound,
                  gradient);
}

/* A scale is the size of the unknown, within the width of its bounds. An unknown that nears zero
 * keeps the scale that it had, which only a huge guess loses, round by round. */
static void choose_scales(lg_optimum *o)
{
    for (int j = 0; j < o->n; j++) {
        const lg_unknown *unknown = &o->study->unknowns[j];
        double kept = lg_smaller(o->scale[j], lg_larger(1e-3 * o->scale[j], 1));
        double width = unknown->max - unknown->min, size = lg_larger(fabs(o->best[j]), kept);
        o->scale[j] = size > 0 ? lg_smaller(size, width) : isfinite(width) ? width : 1;
    }
}

static bool configure(lg_optimum *o)
{
    nlopt_opt solver = o->solver;
    for (int j = 0; j < o->n; j++) {
        o->low[j] = (o->study->unknowns[j].min - o->origin[j]) / o->scale[j];
        o->high[j] = (o->study->unknowns[j].max - o->origin[j]) / o->scale[j];
    }
    bool is_done = solver && nlopt_set_min_objective(solver, answer_objective, o) > 0 &&
                   nlopt_set_lower_bounds(solver, o->low) > 0 &&
                   nlopt_set_upper_bounds(solver, o->high) > 0 &&
                   nlopt_set_xtol_abs1(solver, 0.01 * o->tolerance) > 0 &&
                   nlopt_set_maxeval(solver, TRIALS + TRIALS_PER_UNKNOWN * o->n) > 0;
    for (lg_optimum_side *s = o->sides; s < o->sides + o->side_count && is_done; s++) {
        double slack = lg_optimum_noise(o, s->measure, s->bound) / o->units[s->measure];
        is_done =
            (s->is_equality ? nlopt_add_equality_constraint
                            : nlopt_add_inequality_constraint)(solver, answer_side, s, slack) > 0;
    }
    return is_done;
}

static int run_round(lg_optimum *o)
{
    double unused;
    if (o->round > 0) {
        choose_scales(o);
    }
    for (int k = 0; k < o->measures.count; k++) {
        double unit = lg_optimum_steepness(o, o->best, k);
        o->units[k] = unit > 0 ? unit : 1;
    }
    LG_NEED_MEMORY(error_of(o), LG_RESERVE(o->points, o->width));
    lg_copy(o->width, o->origin, o->best);
    lg_copy(o->width, o->points.at, o->best);
    lg_clear(o->n, o->z);
    o->points.count = o->width;
    o->failed.count = o->trials = 0;
    o->solver = nlopt_create(NLOPT_LD_SLSQP, (unsigned)o->n);
    nlopt_result result =
        configure(o) ? nlopt_optimize(o->solver, o->z, &unused) : NLOPT_OUT_OF_MEMORY;
    nlopt_destroy(o->solver);
    LG_TRY(o->status);
    LG_NEED_MEMORY(error_of(o), result != NLOPT_OUT_OF_MEMORY);
    for (int i = 0; i < o->points.count; i += o->width) {
        if (lg_optimum_is_better(o, o->points.at + i, o->best, 0)) {
            lg_copy(o->width, o->best, o->points.at + i);
        }
    }
    o->units[0] = DBL_MIN; /* at an optimum its gradient is rounding, so the slopes around serve */
    for (int i = 0; i < o->points.count; i += o->width) {
        if (lg_optimum_distance(o, o->points.at + i, o->best) <= 2 * FIRST_STEP) {
            o->units[0] = lg_larger(lg_optimum_steepness(o, o->points.at + i, 0), o->units[0]);
        }
    }
    return LG_OK;
}

/* ---- The search ---- */

static int refuse(const lg_optimum *o, bool is_stuck)
{
    lg_error place = lg_study_describe(o->study, o->best);
    const lg_optimum_side *missed = NULL;
    is_stuck &= lg_largest(o->n, o->best) < 1e100; /* else it has run off */
    for (int i = 0; i < o->failed.count && is_stuck; i += o->n) {
        if (lg_optimum_distance(o, o->failed.at + i, o->best) <= 10 * lg_optimum_reach(o)) {
            return LG_FAIL(error_of(o), LG_FAILED,
                           "the search did not converge; just beyond %s, the run fails: %s",
                           place.message, o->study->failure.message);
        }
    }
    lg_optimum_violation(o, o->best, &missed);
    if (missed) {
        return LG_FAIL(error_of(o), LG_FAILED,
                       "the search did not converge: it cannot bring '%s' to %.9g, and the nearest "
                       "is %.9g, at %s",
                       o->measures.criteria[missed->measure].measure.name, missed->bound,
                       *lg_optimum_measure(o, o->best, missed->measure), place.message);
    }
    return LG_FAIL(error_of(o), LG_FAILED,
                   "the search did not converge: at %s, '%s' is %.9g and %s", place.message,
                   o->measures.criteria[0].measure.name, *lg_optimum_measure(o, o->best, 0),
                   is_stuck ? "no step improves it, though it has a slope; it may jump there, or "
                              "have no optimum"
                            : "still improves; the unknowns may need bounds");
}

/* A guess with no slope by an unknown may be the worst point as well as the best, so the search
 * starts beside it. */
static int start(lg_optimum *o)
{
    lg_copy(o->n, o->best, o->study->guess);
    int status = evaluate(o, o->best);
    LG_TRY(status != LG_RETRY
               ? status
               : LG_FAIL(error_of(o), LG_FAILED, "with the guess %s, the run fails: %s",
                         lg_study_describe(o->study, o->best).message, o->study->failure.message));
    note_slopes(o, o->best);
    choose_scales(o);
    bool has_moved = false;
    for (int j = 0; j < o->n; j++) {
        double step = 0.1 * o->scale[j];
        step = o->best[j] + step <= o->study->unknowns[j].max ? step : -step;
        o->origin[j] = o->best[j] + (o->matters[j] ? 0 : step);
        has_moved |= !o->matters[j];
    }
    status = has_moved ? evaluate(o, o->origin) : LG_RETRY;
    if (status == LG_OK) {
        lg_copy(o->width, o->best, o->origin);
        note_slopes(o, o->best);
    }
    return status == LG_RETRY ? LG_OK : status;
}

static int search(lg_optimum *o)
{
    bool has_gained = true;
    double left = 0;
    LG_TRY(start(o));
    for (; has_gained && o->round < MOST_ROUNDS; o->round++) {
        LG_TRY(run_round(o));
        has_gained = lg_optimum_is_better(o, o->best, o->origin,
                                          10 * lg_optimum_noise(o, 0, lg_optimum_cost(o, o->best)));
        left = lg_optimum_settle(o);
        LG_TRY(o->status);
    }
    for (int j = 0; j < o->n; j++) {
        if (!o->matters[j]) {
            return LG_FAIL(error_of(o), LG_INVALID,
                           "no measure depends on the unknown '%s', near its guess",
                           lg_study_name(o->study, j));
        }
    }
    bool is_balanced = !has_gained && lg_optimum_violation(o, o->best, NULL) == 0 &&
                       left <= 10 * lg_optimum_reach(o);
    return is_balanced ? LG_OK : refuse(o, !has_gained);
}

static int list_sides(lg_optimum *o)
{
    int equalities = 0;
    for (int k = 1; k < o->measures.count; k++) {
        const lg_criterion *criterion = &o->measures.criteria[k];
        equalities += criterion->min == criterion->max;
        if (isfinite(criterion->max)) {
            o->sides[o->side_count++] =
                (lg_optimum_side){o, k, 1, criterion->max, criterion->min == criterion->max};
        }
        if (isfinite(criterion->min) && criterion->min < criterion->max) {
            o->sides[o->side_count++] = (lg_optimum_side){o, k, -1, criterion->min, false};
        }
    }
    return equalities <= o->n ? LG_OK
                              : LG_FAIL(error_of(o), LG_INVALID,
                                        "%d measures are held to one value, which needs as many "
                                        "unknowns",
                                        equalities);
}

static int prepare(lg_optimum *o, lg_model *model, const lg_optimum_options *options)
{
    LG_TRY(lg_measures_init(&o->measures, model, options));
    o->study = &o->measures.study;
    o->n = o->study->count;
    o->width = o->n + o->measures.count * (o->n + 1);
    o->sign = options->maximize ? -1 : 1;
    o->tolerance = lg_smaller(lg_larger(o->study->setup.tolerance, 1e-13), 1e-6);
    double **vectors[] = {&o->best, &o->origin, &o->scale, &o->units,
                          &o->z,    &o->low,    &o->high,  &o->x};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++) {
        *vectors[i] = LG_TAKE(&o->pool, double, o->width);
    }
    o->matters = LG_TAKE(&o->pool, bool, o->n);
    o->sides = LG_TAKE(&o->pool, lg_optimum_side, 2 * o->measures.count);
    LG_NEED_MEMORY(&model->error, !o->pool.failed);
    return list_sides(o);
}

int lg_model_optimize(lg_model *model, const lg_optimum_options *options, double *values,
                      double *objective)
{
    lg_optimum_options known = lg_optimum_defaults();
    LG_TRY(lg_take_options(&known, options, "lg_optimum_defaults", &model->error));
    lg_optimum *o = calloc(1, sizeof *o);
    LG_NEED_MEMORY(&model->error, o);
    int status = prepare(o, model, &known);
    status = status == LG_OK ? search(o) : status;
    if (status == LG_OK) {
        lg_copy(o->n, values, o->best);
        *objective = *lg_optimum_measure(o, o->best, 0);
    }
    free(o->points.at);
    free(o->failed.at);
    free(o->balance.at);
    lg_measures_release(&o->measures);
    lg_pool_clear(&o->pool);
    free(o);
    return status;
}
