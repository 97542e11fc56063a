#include "study/measures.h"

#include "base/sized.h"
#include "linear/vector.h"
#include "sweep/sweep.h"

static int prepare_criterion(lg_measures *m, lg_criterion *criterion)
{
    lg_error *error = &m->study.setup.model->error;
    lg_sweep_measure *measure = &criterion->measure;
    measure->name = measure->name              ? measure->name
                    : criterion == m->criteria ? "objective"
                                               : "requirement";
    if (measure->kind == LG_MEASURE_LYAPUNOV) {
        return LG_FAIL(error, LG_INVALID,
                       "the measure '%s' is a Lyapunov exponent, which has no derivative; sweep it",
                       measure->name);
    }
    if (!(criterion->min <= criterion->max && criterion->min < INFINITY &&
          criterion->max > -INFINITY)) {
        return LG_FAIL(error, LG_INVALID, "the 'min' of '%s' must not be above its 'max'",
                       measure->name);
    }
    LG_TRY(lg_measure_check(&m->study.setup, measure));
    return lg_derivatives_observe(m->study.derivatives, measure->e, &criterion->observable);
}

int lg_measures_init(lg_measures *m, lg_model *model, const lg_optimum_options *options)
{
    lg_run_options run = lg_run_defaults();
    int required = options->requirement_count;
    *m = (lg_measures){0};
    LG_TRY(lg_take_options(&run, options->run, "lg_run_defaults", &model->error));
    if (!options->objective || required < 0 || (required > 0 && !options->requirements)) {
        return LG_FAIL(&model->error, LG_INVALID, "the objective or a requirement is missing");
    }
    LG_TRY(lg_study_init(&m->study, model, &run, options->unknown_count, options->unknowns));
    m->duration = run.duration;
    m->count = 1 + required;
    m->criteria = LG_TAKE(&m->pool, lg_criterion, m->count);
    LG_NEED_MEMORY(&model->error, m->criteria);
    for (int k = 0; k < m->count; k++) {
        lg_requirement given = k > 0 ? options->requirements[k - 1]
                                     : (lg_requirement){*options->objective, -INFINITY, INFINITY};
        m->criteria[k] =
            (lg_criterion){.measure = given.measure, .min = given.min, .max = given.max};
        LG_TRY(prepare_criterion(m, &m->criteria[k]));
    }
    return LG_OK;
}

void lg_measures_release(lg_measures *m)
{
    lg_study_release(&m->study);
    lg_pool_clear(&m->pool);
}

static double *result_of(const lg_measures *m, int k)
{
    return m->results + (size_t)k * (size_t)(m->study.count + 1);
}

static int read_state(lg_measures *m, int k, lg_motion *motion, double t, const double *y)
{
    const lg_observable *observable = m->criteria[k].observable;
    LG_TRY(lg_directions_read(m->study.tangent, observable, t, y, result_of(m, k) + 1, NULL));
    return lg_motion_read(motion, &observable->signal.value, t, y, result_of(m, k));
}

static int on_begin(void *self, lg_motion *motion)
{
    lg_measures *m = self;
    for (lg_criterion *g = m->criteria; g < m->criteria + m->count; g++) {
        g->firings = 0;
        g->reducer.reducer = lg_reducer_new(NULL, 0, g->measure.from, g->measure.to);
        if (g->measure.kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_slope_reducer_init(&g->reducer, motion, m->study.tangent, g->observable,
                                         g->measure.reduction, g->measure.from, g->measure.to));
        }
    }
    return LG_OK;
}

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_measures *m = self;
    for (lg_criterion *g = m->criteria; g < m->criteria + m->count; g++) {
        if (g->measure.kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_slope_reducer_piece(&g->reducer, motion, from, to));
        }
    }
    return LG_OK;
}

static int on_record(void *self, lg_motion *motion, const lg_record *record, const double *y)
{
    lg_measures *m = self;
    for (int k = 0; k < m->count; k++) {
        if (lg_measure_counts(&m->criteria[k].measure, &m->criteria[k].reducer.reducer, motion,
                              record)) {
            m->criteria[k].firings++;
            LG_TRY(read_state(m, k, motion, record->time, y));
        }
    }
    return LG_OK;
}

static int on_jump(void *self, lg_motion *motion, double t, const double *y)
{
    lg_measures *m = self;
    for (lg_criterion *g = m->criteria; g < m->criteria + m->count; g++) {
        if (g->measure.kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_slope_reducer_jump(&g->reducer, motion, t, y));
        }
    }
    return LG_OK;
}

static int on_end(void *self, lg_motion *motion)
{
    lg_measures *m = self;
    for (int k = 0; k < m->count; k++) {
        lg_criterion *g = &m->criteria[k];
        double *result = result_of(m, k);
        if (g->measure.kind == LG_MEASURE_FINAL) {
            LG_TRY(read_state(m, k, motion, motion->progress.t, motion->y));
        } else if (g->measure.kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_slope_reducer_finish(&g->reducer, motion, result, result + 1));
        } else if (g->firings != 1) {
            return LG_FAIL(&motion->error, LG_FAILED,
                           "the measure '%s' has %d firings and needs one, which 'from' and 'to' "
                           "can choose",
                           g->measure.name, g->firings);
        }
        if (lg_first_not_finite(m->study.count + 1, result) >= 0) {
            return LG_FAIL(&motion->error, LG_FAILED,
                           "the measure '%s', or its derivative, is not finite", g->measure.name);
        }
    }
    return LG_OK;
}

int lg_measures_evaluate(lg_measures *m, const double *x, double *results)
{
    m->results = results;
    int status = lg_study_try(&m->study, x, NULL, m->duration,
                              (lg_study_reader){m, on_begin, on_piece, on_record, on_end, on_jump});
    for (int k = 0; k < m->count; k++) {
        lg_slope_reducer_release(&m->criteria[k].reducer);
    }
    return status;
}
