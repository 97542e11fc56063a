/* Checking a sweep's options, and making all that its threads will share. */
#include "sweep/sweep.h"

#include "base/clock.h"
#include "base/sized.h"
#include "linear/vector.h"

#include <stdlib.h>

void lg_sweep_options_init(lg_sweep_options *options, int size)
{
    lg_sweep_options defaults = {.size = size, .shard_count = 1};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

static int place_axis(lg_job *job, int a)
{
    const lg_sweep_axis *axes = job->table->axes, *axis = &axes[a];
    lg_error *error = &job->setup.model->error;
    LG_TRY(lg_plan_settable(job->setup.plan, axis->variable, &job->places[a]));
    if (lg_first_not_finite(axis->count, axis->values) >= 0) {
        return LG_FAIL(error, LG_INVALID, "a value of '%s' is not finite", axis->name);
    }
    for (int earlier = 0; earlier < a; earlier++) {
        if (axes[earlier].variable == axis->variable) {
            return LG_FAIL(error, LG_INVALID, "'over' lists '%s' twice", axis->name);
        }
    }
    return LG_OK;
}

/* Gives a time its default, and forgives rounding at the run's ends. */
static int settle_time(const char *measure, double start, double end, double *t, double fallback,
                       lg_error *error)
{
    double first = lg_smaller(start, end), last = lg_larger(start, end);
    double rounding = lg_time_rounding(first, last);
    *t = isnan(*t) ? fallback : *t;
    if (*t < first - rounding || *t > last + rounding) {
        return LG_FAIL(error, LG_INVALID,
                       "the time %.15g of the measure '%s' is outside the run, which goes from "
                       "%.15g to %.15g",
                       *t, measure, start, end);
    }
    *t = lg_smaller(lg_larger(*t, first), last);
    return LG_OK;
}

int lg_measure_settle(lg_sweep_measure *measure, double start, double end, lg_error *error)
{
    LG_TRY(settle_time(measure->name, start, end, &measure->from, start, error));
    LG_TRY(settle_time(measure->name, start, end, &measure->to, end, error));
    if ((measure->from != end || measure->to != end) &&
        !((end < start ? -1 : 1) * (measure->to - measure->from) > 0)) {
        return LG_FAIL(error, LG_INVALID, "in the measure '%s', 'from' must come before 'to'",
                       measure->name);
    }
    if (measure->kind == LG_MEASURE_LYAPUNOV && measure->from == measure->to) {
        return LG_FAIL(error, LG_INVALID, "in the measure '%s', 'from' must come before the end",
                       measure->name);
    }
    return LG_OK;
}

/* A member with a duration of its own settles its windows itself. */
static int settle_window(const lg_setup *setup, lg_sweep_measure *measure)
{
    double start = setup->start_time;
    return setup->own_duration.tape
               ? LG_OK
               : lg_measure_settle(measure, start, start + setup->duration, &setup->model->error);
}

int lg_measure_check(const lg_setup *setup, lg_sweep_measure *measure)
{
    lg_model *model = setup->model;
    const lg_system *system = setup->plan->system;
    bool reduces = measure->kind == LG_MEASURE_REDUCED, fires = measure->kind == LG_MEASURE_FIRINGS;
    if (reduces ? measure->reduction < LG_REDUCE_MAX || measure->reduction > LG_REDUCE_INTEGRAL
                : !fires && measure->kind != LG_MEASURE_FINAL) {
        return LG_FAIL(&model->error, LG_INVALID, "the measure '%s' is of no known kind",
                       measure->name);
    }
    if (fires && (measure->part < 0 || measure->part >= system->part_count ||
                  !system->present[measure->part])) {
        return LG_FAIL(&model->error, LG_INVALID,
                       "the event or impact of the measure '%s' is not in the model",
                       measure->name);
    }
    measure->reduction = reduces ? measure->reduction : 0;
    measure->part = fires ? measure->part : 0;
    if (!reduces && !fires) {
        measure->from = measure->to = NAN;
    }
    return settle_window(setup, measure);
}

static int need_derivatives(lg_job *job)
{
    return job->derivatives ? LG_OK : lg_derivatives_new(&job->setup, &job->derivatives);
}

static int prepare_exponent(lg_job *job, lg_sweep_measure *measure)
{
    const lg_system *system = job->setup.plan->system;
    *measure = (lg_sweep_measure){measure->name, .kind = measure->kind, .part = measure->part,
                                  .from = measure->from, .to = NAN};
    LG_TRY(settle_window(&job->setup, measure));
    if (measure->part < 0 || measure->part >= system->length) {
        return LG_FAIL(&system->model->error, LG_INVALID,
                       "the measure '%s' is an exponent that the model does not have",
                       measure->name);
    }
    job->exponent_count =
        measure->part < job->exponent_count ? job->exponent_count : measure->part + 1;
    return need_derivatives(job);
}

static int prepare_measure(lg_job *job, int k)
{
    lg_sweep_measure *measure = &job->table->measures[k];
    lg_model *model = job->setup.model;
    const lg_system *system = job->setup.plan->system;
    bool reduces = measure->kind == LG_MEASURE_REDUCED;
    if (measure->kind == LG_MEASURE_LYAPUNOV) {
        return prepare_exponent(job, measure);
    }
    LG_TRY(lg_check_expressions(model, 1, &measure->e));
    if (lg_depends(&model->graph, measure->e, LG_SENSITIVITY)) {
        LG_TRY(need_derivatives(job));
        LG_TRY(lg_questions_add(&job->questions, job->derivatives, 1, &measure->e));
    }
    LG_TRY(lg_measure_check(&job->setup, measure));
    job->reduces |= reduces;
    lg_expr e = measure->e;
    lg_system_hold(system, 1, &e);
    return reduces ? lg_signal_init(&job->signals[k], system, e)
                   : lg_output_init(&job->signals[k].value, system, 1, &e);
}

/* Makes the table, with a name for every axis. */
static int make_table(lg_job *job, lg_model *model, lg_sweep_options options)
{
    lg_sweep_axis axes[LG_MOST_AXES];
    lg_pool names = {0};
    for (int k = 0; k < options.measure_count; k++) {
        if (!options.measures || !options.measures[k].name) {
            return LG_FAIL(&model->error, LG_INVALID, "a measure has no name");
        }
    }
    options.axis_count = options.axes ? options.axis_count : 0;
    int status = LG_OK;
    for (int a = 0; a < options.axis_count && a < LG_MOST_AXES && status == LG_OK; a++) {
        axes[a] = options.axes[a];
        status = lg_model_check_settable(model, axes[a].variable);
        if (status == LG_OK && !axes[a].name) {
            const char *name = lg_variable_name(model, axes[a].variable);
            axes[a].name = name ? lg_pool_copy(&names, name, strlen(name) + 1, 1) : NULL;
            status = axes[a].name ? LG_OK : lg_no_memory(&model->error);
        }
    }
    options.axes = axes;
    status = status == LG_OK ? lg_sweep_table_new(&options, &model->error, &job->table) : status;
    lg_pool_clear(&names);
    return status;
}

static int prepare_job(lg_job *job, lg_model *model, const lg_sweep_options *options)
{
    lg_run_options run = lg_run_defaults();
    LG_TRY(lg_take_options(&run, options->run, "lg_run_defaults", &model->error));
    LG_TRY(make_table(job, model, *options));
    run.duration = options->duration ? 0 : run.duration;
    LG_TRY(lg_setup_init(&job->setup, model, &run, 0));
    LG_TRY(options->duration ? lg_setup_vary_duration(&job->setup, *options->duration) : LG_OK);
    for (int a = 0; a < job->table->axis_count; a++) {
        LG_TRY(place_axis(job, a));
    }
    job->signals = calloc((size_t)job->table->measure_count, sizeof *job->signals);
    LG_NEED_MEMORY(&model->error, job->signals);
    for (int k = 0; k < job->table->measure_count; k++) {
        LG_TRY(prepare_measure(job, k));
    }
    return lg_sweep_identify(job->table, &job->setup, &run, options->duration);
}

static void release_job(lg_job *job)
{
    for (int k = 0; job->signals && k < job->table->measure_count; k++) {
        lg_signal_release(&job->signals[k]);
    }
    free(job->signals);
    lg_questions_release(&job->questions);
    lg_derivatives_free(job->derivatives);
    lg_native_free(job->lane_native);
    lg_setup_release(&job->setup);
}

/* A NaN among the results should not come as a surprise. */
static void warn_of_failures(const lg_model *model, const lg_sweep *table)
{
    for (int row = 0; row < table->row_count; row++) {
        if (table->outcomes[row] == LG_MEMBER_FAILED) {
            lg_model_warn(model,
                          "%d of the sweep's %d members failed (see sweep:status); the first: %s",
                          table->info.failed, table->row_count, table->causes[row]);
            return;
        }
    }
}

int lg_sweep_new(lg_model *model, const lg_sweep_options *options, lg_sweep **sweep)
{
    double began = lg_seconds();
    lg_sweep_options known = lg_sweep_defaults();
    *sweep = NULL;
    LG_TRY(lg_take_options(&known, options, "lg_sweep_defaults", &model->error));
    lg_job job = {0};
    int status = prepare_job(&job, model, &known);
    status = status == LG_OK ? lg_job_run(&job, known.threads) : status;
    release_job(&job);
    if (!job.table || job.table->info.threads == 0) {
        lg_sweep_free(job.table);
        return status;
    }
    lg_sweep_tally(job.table);
    job.table->info.seconds = lg_seconds() - began;
    *sweep = job.table;
    if (status == LG_OK) {
        warn_of_failures(model, job.table);
    }
    return status;
}
