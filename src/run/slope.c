/* An extreme changes as the expression does at its time, which moves only if it lies at a stop. An
 * integral changes by that of the expression's change, and by each jump times its delay. */
#include "run/slope.h"

#include "events/chebyshev.h"
#include "linear/vector.h"
#include "run/piece.h"

#include <stdlib.h>

/* A piece is fitted as in reduce.c, and halved at most DEEPEST times. */
enum { DEGREE = 12, DEEPEST = 10 };

int lg_slope_reducer_init(lg_slope_reducer *r, lg_motion *motion, lg_directions *tangent,
                          const lg_observable *observable, int reduction, double from, double to)
{
    size_t k = (size_t)lg_directions_count(tangent);
    *r = (lg_slope_reducer){.reducer = lg_reducer_new(&observable->signal, reduction, from, to),
                            .tangent = tangent,
                            .observable = observable,
                            .slopes = calloc((DEGREE + 4) * k + 1, sizeof(double))};
    LG_NEED_MEMORY(&motion->error, r->slopes);
    r->covered = r->slopes + k;
    r->closing = r->covered + k;
    r->work = r->closing + k;
    if (observable->slopes.steps && !lg_is_extreme(reduction)) {
        return LG_FAIL(&motion->error, LG_INVALID,
                       "the mean or integral of an expression with sign, floor or ifelse in it has "
                       "no derivative here; make it the rate of a state");
    }
    return LG_OK;
}

void lg_slope_reducer_release(lg_slope_reducer *reducer)
{
    free(reducer->slopes);
    reducer->slopes = NULL;
}

static bool seeks_extreme(const lg_slope_reducer *r)
{
    return lg_is_extreme(r->reducer.reduction);
}

/* What is integrated, at s, and its derivatives. */
static int read_integrand(lg_slope_reducer *r, lg_motion *motion, double s, double *value,
                          double *slopes)
{
    double t = lg_motion_time(motion, s);
    LG_TRY(lg_motion_view(motion, s));
    LG_TRY(lg_directions_read(r->tangent, r->observable, t, motion->probe, slopes, NULL));
    LG_TRY(lg_motion_read(motion, &r->observable->signal.value, t, motion->probe, value));
    if (r->reducer.reduction == LG_REDUCE_RMS) {
        for (int l = 0; l < lg_directions_count(r->tangent); l++) {
            slopes[l] *= 2 * *value;
        }
        *value *= *value;
    }
    return LG_OK;
}

/* It leaves the integrand at `far` in `last`. */
static int integrate(lg_slope_reducer *r, lg_motion *motion, double near, double far, int depth)
{
    int k = lg_directions_count(r->tangent);
    bool is_resolved = true;
    lg_fit fit;
    for (int i = 0; i <= DEGREE; i++) {
        double s = i == DEGREE ? far : near + (far - near) * lg_fit_point(DEGREE, i);
        LG_TRY(read_integrand(r, motion, s, &r->last, r->work + (size_t)i * k));
    }
    double length = (far - near) * fabs(motion->trial.step.h);
    for (int l = 0; l < k; l++) {
        lg_fit_values(&fit, DEGREE, r->work + l, k);
        double size = fabs(fit.c[0]) + lg_fit_swing(&fit) +
                      (fabs(r->slopes[l]) + DBL_EPSILON * r->reducer.largest) / length;
        is_resolved &= lg_fit_tail(&fit) <= 10 * motion->setup->tolerance * size;
        r->work[l] = lg_fit_mean(&fit);
    }
    if (is_resolved || depth == DEEPEST) {
        lg_add_multiple(k, r->slopes, length, r->work);
        return LG_OK;
    }
    LG_TRY(integrate(r, motion, near, (near + far) / 2, depth + 1));
    return integrate(r, motion, (near + far) / 2, far, depth + 1);
}

static int take_integral(lg_slope_reducer *r, lg_motion *motion, double from, double to,
                         const double *delays)
{
    double first;
    if (delays) {
        LG_TRY(read_integrand(r, motion, from, &first, r->work));
        lg_add_multiple(lg_directions_count(r->tangent), r->slopes,
                        motion->progress.direction * (r->last - first), delays);
    }
    return integrate(r, motion, from, to, 0);
}

static int take_extreme(lg_slope_reducer *r, lg_motion *motion, double from, const double *delays)
{
    const lg_step *step = &motion->trial.step;
    double t = r->reducer.best_time, rounding = lg_time_rounding(step->h, t);
    bool is_first = fabs(t - lg_motion_time(motion, from)) <= rounding;
    LG_TRY(lg_motion_view(motion, is_first ? from : lg_smaller((t - step->t) / step->h, 1)));
    LG_TRY(lg_directions_read(r->tangent, r->observable, t, motion->probe, r->slopes, &r->rate));
    if (is_first && delays) {
        lg_add_multiple(lg_directions_count(r->tangent), r->slopes, r->rate, delays);
    }
    return LG_OK;
}

int lg_slope_reducer_piece(lg_slope_reducer *r, lg_motion *motion, double from, double to)
{
    const lg_step *step = &motion->trial.step;
    const double *delays = r->has_last ? lg_directions_delays(r->tangent) : NULL;
    double best = r->reducer.best, end = lg_motion_time(motion, to);
    if (delays && r->is_best_last) {
        lg_add_multiple(lg_directions_count(r->tangent), r->slopes, r->rate, delays);
    }
    LG_TRY(lg_reducer_piece(&r->reducer, motion, from, to));
    bool goes_on = lg_piece_beyond(motion, to, r->reducer.to) < 0;
    bool is_in_range = lg_piece_clip(motion, r->reducer.from, r->reducer.to, &from, &to);
    r->has_last = is_in_range && goes_on;
    r->is_best_last = seeks_extreme(r) && r->reducer.best > best &&
                      fabs(r->reducer.best_time - end) <= lg_time_rounding(step->h, end);
    return !is_in_range             ? LG_OK
           : !seeks_extreme(r)      ? take_integral(r, motion, from, to, delays)
           : r->reducer.best > best ? take_extreme(r, motion, from, delays)
                                    : LG_OK;
}

int lg_slope_reducer_jump(lg_slope_reducer *r, lg_motion *motion, double t, const double *y)
{
    double closing = r->reducer.closing;
    LG_TRY(lg_reducer_jump(&r->reducer, motion, t, y));
    return r->reducer.closing != closing && r->reducer.closing > r->reducer.best
               ? lg_directions_read(r->tangent, r->observable, t, y, r->closing, NULL)
               : LG_OK;
}

/* The derivatives of a result that is the value at the motion's end, or for an RMS its size. */
static int read_last(lg_slope_reducer *r, lg_motion *motion, double *derivatives)
{
    LG_TRY(lg_directions_read(r->tangent, r->observable, motion->progress.t, motion->y, derivatives,
                              NULL));
    bool is_turned = r->reducer.reduction == LG_REDUCE_RMS && r->reducer.best < 0;
    for (int l = 0; is_turned && l < lg_directions_count(r->tangent); l++) {
        derivatives[l] = -derivatives[l];
    }
    return LG_OK;
}

int lg_slope_reducer_finish(lg_slope_reducer *r, lg_motion *motion, double *value,
                            double *derivatives)
{
    lg_reducer *reducer = &r->reducer;
    int k = lg_directions_count(r->tangent);
    double t = motion->progress.t, best = reducer->best, direction = motion->progress.direction;
    const double *delays = r->has_last ? lg_directions_delays(r->tangent) : NULL;
    LG_TRY(lg_reducer_state(reducer, motion, t, motion->y));
    *value = lg_reducer_result(reducer);
    if (reducer->closing > reducer->best) {
        lg_copy(k, derivatives, r->closing);
        return LG_OK;
    }
    if (seeks_extreme(r) ? reducer->best > best
                         : reducer->covered == 0 && reducer->best > best &&
                               reducer->reduction != LG_REDUCE_INTEGRAL) {
        return read_last(r, motion, derivatives);
    }
    if (delays) {
        lg_add_multiple(k, r->slopes,
                        seeks_extreme(r) ? r->is_best_last * r->rate : direction * r->last, delays);
        lg_add_multiple(k, r->covered, direction, delays);
    }
    for (int l = 0; l < k; l++) {
        double mean =
            (r->slopes[l] - reducer->sum / reducer->covered * r->covered[l]) / reducer->covered;
        derivatives[l] = seeks_extreme(r)                           ? r->slopes[l]
                         : reducer->reduction == LG_REDUCE_INTEGRAL ? direction * r->slopes[l]
                         : reducer->reduction == LG_REDUCE_MEAN     ? mean
                         : *value == 0                              ? 0
                                                                    : mean / (2 * *value);
    }
    return LG_OK;
}
