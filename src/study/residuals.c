#include "study/residuals.h"

#include "base/sized.h"
#include "linear/vector.h"

#include <stdlib.h>

/* The entries of the Jacobian, which the libraries count in an int. */
static const double MOST_ENTRIES = 2e8;

bool lg_data_has_row(const lg_data_set *set, int i)
{
    return !isnan(set->t[i]) && !isnan(set->y[i]) && !(set->errors && isnan(set->errors[i]));
}

int lg_data_leader(const lg_data_set *data, int k)
{
    for (int first = 0;; first++) {
        bool same = data[first].setting_count == data[k].setting_count;
        for (int i = 0; same && i < data[k].setting_count; i++) {
            same = data[first].settings[i].variable == data[k].settings[i].variable &&
                   data[first].settings[i].value == data[k].settings[i].value;
        }
        if (same || first == k) {
            return first;
        }
    }
}

/* Appends the rows of a set, and adds its squares about its mean to `spread`. */
static int take_rows(lg_residuals *f, const lg_data_set *set, int k, double start, lg_error *error)
{
    int first = f->count;
    double mean = 0;
    for (int i = 0; i < set->count; i++) {
        if (!lg_data_has_row(set, i)) {
            continue;
        }
        lg_data_row row = {set->t[i], set->y[i], set->errors ? 1 / set->errors[i] : 1, k};
        if (!(row.weight > 0 && isfinite(row.weight))) {
            return LG_FAIL(error, LG_INVALID,
                           "in row %d of data set %d, 'error' is %g; it must be positive", i + 1,
                           k + 1, 1 / row.weight);
        }
        if (!isfinite(row.t) || !(fabs(row.y * row.weight) < 1e100)) {
            return LG_FAIL(error, LG_INVALID, "row %d of data set %d is too large", i + 1, k + 1);
        }
        if (row.t < start - lg_time_rounding(start, row.t)) {
            return LG_FAIL(
                error, LG_INVALID,
                "row %d of data set %d has the time %.15g, before 'start', which is %.15g", i + 1,
                k + 1, row.t, start);
        }
        f->rows[f->count++] = row;
        mean += (row.y - mean) / (f->count - first);
    }
    for (int i = first; i < f->count; i++) {
        double deviation = (f->rows[i].y - mean) * f->rows[i].weight;
        f->spread += deviation * deviation;
    }
    return f->count > first ? LG_OK
                            : LG_FAIL(error, LG_INVALID, "data set %d has no finite rows", k + 1);
}

static int compare_rows(const void *first, const void *second)
{
    const lg_data_row *a = first, *b = second;
    return a->t != b->t       ? (a->t > b->t) - (a->t < b->t)
           : a->set != b->set ? a->set - b->set
                              : (a->y > b->y) - (a->y < b->y);
}

static int take_data(lg_residuals *f, const lg_fitting_options *options, double start,
                     lg_error *error)
{
    double total = 0;
    if (options->data_count < 1 || !options->data) {
        return LG_FAIL(error, LG_INVALID, "'data' lists no data set");
    }
    f->has_errors = options->data[0].errors != NULL;
    for (int k = 0; k < options->data_count; k++) {
        const lg_data_set *set = &options->data[k];
        if (set->count < 1 || !set->t || !set->y) {
            return LG_FAIL(error, LG_INVALID, "data set %d has no finite rows", k + 1);
        }
        if ((set->errors != NULL) != f->has_errors) {
            return LG_FAIL(error, LG_INVALID, "give 'error' in every data set, or in none");
        }
        total += set->count;
    }
    if (total * lg_larger(options->unknown_count, 1) > MOST_ENTRIES) {
        return LG_FAIL(error, LG_INVALID, "the rows times the unknowns exceed %g", MOST_ENTRIES);
    }
    f->rows = LG_TAKE(&f->pool, lg_data_row, total);
    LG_NEED_MEMORY(error, f->rows);
    for (int k = 0; k < options->data_count; k++) {
        LG_TRY(take_rows(f, &options->data[k], k, start, error));
    }
    qsort(f->rows, (size_t)f->count, sizeof *f->rows, compare_rows);
    f->spread = sqrt(f->spread / f->count);
    return LG_OK;
}

static double duration_until(double start, double t)
{
    return t - start > lg_time_rounding(start, t) ? t - start : 0;
}

int lg_residuals_init(lg_residuals *f, lg_model *model, const lg_fitting_options *options)
{
    lg_run_options run = lg_run_defaults();
    int n = options->unknown_count;
    *f = (lg_residuals){0};
    LG_TRY(lg_take_options(&run, options->run, "lg_run_defaults", &model->error));
    LG_TRY(take_data(f, options, run.start, &model->error));
    run.duration = duration_until(run.start, f->rows[f->count - 1].t);
    LG_TRY(lg_study_init(&f->study, model, &run, n, options->unknowns));
    if (f->count < n) {
        return LG_FAIL(&model->error, LG_INVALID,
                       "%d unknowns need as many finite rows, and the data have %d", n, f->count);
    }
    f->sources = LG_TAKE(&f->pool, lg_data_source, options->data_count);
    f->r = LG_TAKE(&f->pool, double, f->count);
    f->jacobian = LG_TAKE(&f->pool, double, (size_t)f->count *(size_t)n);
    f->slopes = LG_TAKE(&f->pool, double, n);
    LG_NEED_MEMORY(&model->error, !f->pool.failed);
    f->set_count = options->data_count;
    for (int k = 0; k < f->set_count; k++) {
        const lg_data_set *set = &options->data[k];
        lg_data_source *source = &f->sources[k];
        LG_TRY(lg_derivatives_observe(f->study.derivatives, set->e, &source->observable));
        LG_TRY(lg_setup_resolve(&f->study.setup, set->setting_count, set->settings,
                                &source->settings));
        source->leader = lg_data_leader(options->data, k);
    }
    return LG_OK;
}

void lg_residuals_release(lg_residuals *f)
{
    for (int k = 0; k < f->set_count; k++) {
        free(f->sources[k].settings.at);
    }
    lg_study_release(&f->study);
    lg_pool_clear(&f->pool);
}

/* Moves `next` to a row of the motion in progress. False if there is none left. */
static bool find_row(lg_residuals *f)
{
    while (f->next < f->wanted && f->sources[f->rows[f->next].set].leader != f->leader) {
        f->next++;
    }
    return f->next < f->wanted;
}

static int read_row(lg_residuals *f, lg_motion *motion, double t, const double *y)
{
    const lg_data_row *row = &f->rows[f->next];
    const lg_data_source *source = &f->sources[row->set];
    double value;
    LG_TRY(lg_directions_read(f->study.tangent, source->observable, t, y, f->slopes, NULL));
    LG_TRY(lg_motion_read(motion, &source->observable->signal.value, t, y, &value));
    bool is_finite = fabs(value * row->weight) < 1e120; /* so that squares can be summed */
    f->r[f->next] = (value - row->y) * row->weight;
    for (int j = 0; j < f->study.count; j++) {
        for (int i = 0; i < source->settings.count; i++) {
            f->slopes[j] = source->settings.at[i].place == f->study.places[j] ? 0 : f->slopes[j];
        }
        lg_residuals_column(f, j)[f->next] = f->slopes[j] * row->weight;
        is_finite &= fabs(f->slopes[j] * row->weight) < 1e120;
    }
    if (!is_finite) {
        return LG_FAIL_TIMED(
            &motion->error, LG_FAILED,
            "at t = %.10g: the expression of data set %d, or its derivative, is not finite", t,
            row->set + 1);
    }
    f->next++;
    return LG_OK;
}

/* A row at the time of a jump is read after it, as run:at reads it. */
static int read_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_residuals *f = self;
    const lg_step *step = &motion->trial.step;
    double end = lg_motion_time(motion, to);
    while (find_row(f) &&
           f->rows[f->next].t < end - lg_time_rounding(motion->progress.start, end)) {
        double s = lg_larger((f->rows[f->next].t - step->t) / step->h, from);
        LG_TRY(lg_motion_view(motion, s));
        LG_TRY(read_row(f, motion, lg_motion_time(motion, s), motion->probe));
    }
    return LG_OK;
}

static int read_end(void *self, lg_motion *motion)
{
    lg_residuals *f = self;
    const lg_progress *progress = &motion->progress;
    while (find_row(f)) {
        if (progress->phase == LG_PHASE_STOPPED && progress->t != progress->end) {
            return LG_FAIL_TIMED(&motion->error, LG_FAILED,
                                 "an action stops the run at t = %.10g, before the data at %.10g",
                                 progress->t, f->rows[f->next].t);
        }
        LG_TRY(read_row(f, motion, progress->t, motion->y));
    }
    return LG_OK;
}

/* Measures the model, and clears the columns that are only its rounding. */
static void clean(lg_residuals *f, const double *x)
{
    double squares = 0;
    for (int i = 0; i < f->reached; i++) {
        double model = f->r[i] + f->rows[i].y * f->rows[i].weight;
        squares += model * model;
    }
    f->size = sqrt(squares);
    for (int j = 0; j < f->study.count; j++) {
        double *column = lg_residuals_column(f, j);
        if (lg_slope_is_rounding(lg_length(f->reached, column), x[j], f->size)) {
            lg_clear(f->reached, column);
        }
    }
}

int lg_residuals_evaluate(lg_residuals *f, const double *x, int rows)
{
    lg_study_reader reader = {f, .piece = read_piece, .end = read_end};
    int outcome = LG_OK;
    f->wanted = rows;
    for (f->leader = 0; f->leader < f->set_count; f->leader++) {
        int last = f->wanted - 1;
        while (last >= 0 && f->sources[f->rows[last].set].leader != f->leader) {
            last--;
        }
        f->next = 0;
        int status =
            last < 0
                ? LG_OK
                : lg_study_try(&f->study, x, &f->sources[f->leader].settings,
                               duration_until(f->study.setup.start_time, f->rows[last].t), reader);
        LG_TRY(status == LG_RETRY ? LG_OK : status);
        if (status == LG_RETRY) {
            outcome = LG_RETRY;
            f->wanted = f->next < last ? f->next : last;
        }
    }
    f->reached = f->wanted;
    clean(f, x);
    return outcome;
}
