#include "study/study.h"

#include "base/clock.h"
#include "linear/vector.h"

#include <stdlib.h>

enum { WORK_BETWEEN_POLLS = 16, MOST_UNKNOWNS = 1000 };
/* A long step can reach values at which the model is so stiff that its run would never end. So a
 * trial fails once it needs this many times the work of the guess, and the allowance besides. */
static const double WORK_GROWTH = 100, WORK_ALLOWANCE = 2e5;

typedef struct trial {
    lg_study *study;
    lg_study_reader reader;
    bool is_guess;
    long long work;
} trial;

const char *lg_study_name(const lg_study *study, int j)
{
    const char *name = lg_variable_name(study->setup.model, study->unknowns[j].variable);
    return name ? name : "?";
}

lg_error lg_study_describe(const lg_study *study, const double *x)
{
    enum { MOST_SHOWN = 8 };
    lg_error text = {0};
    for (int j = 0; j < study->count && j < MOST_SHOWN; j++) {
        lg_error_format(&text, "%s%s%s = %.9g%s", text.message, j > 0 ? ", " : "",
                        lg_study_name(study, j), x[j],
                        j + 1 == MOST_SHOWN && j + 1 < study->count ? ", ..." : "");
    }
    return text;
}

double lg_study_clamp(const lg_study *study, int j, double x)
{
    return lg_smaller(lg_larger(x, study->unknowns[j].min), study->unknowns[j].max);
}

/* Terms that cancel, as a pendulum's mass does, leave some units of rounding in each step. */
bool lg_slope_is_rounding(double slope, double x, double size)
{
    return fabs(slope) * lg_larger(fabs(x), 1) <= 1e-12 * fabs(size);
}

static int place_unknown(lg_study *study, int j)
{
    const lg_unknown *unknown = &study->unknowns[j];
    lg_error *error = &study->setup.model->error;
    LG_TRY(lg_plan_settable(study->setup.plan, unknown->variable, &study->places[j]));
    for (int earlier = 0; earlier < j; earlier++) {
        if (study->places[earlier] == study->places[j]) {
            return LG_FAIL(error, LG_INVALID, "'unknowns' lists '%s' twice",
                           lg_study_name(study, j));
        }
    }
    return unknown->min < unknown->max
               ? LG_OK
               : LG_FAIL(error, LG_INVALID, "the 'min' of '%s' must be below its 'max'",
                         lg_study_name(study, j));
}

static int read_guesses(lg_study *study)
{
    lg_motion *motion = &study->motion;
    LG_TRY(lg_motion_init(motion, &study->setup));
    LG_TRY(lg_motion_begin(motion, 0, NULL));
    for (int j = 0; j < study->count; j++) {
        const lg_unknown *unknown = &study->unknowns[j];
        double guess;
        LG_TRY(lg_motion_read_place(motion, study->places[j], &guess));
        if (guess < unknown->min || guess > unknown->max) {
            return LG_FAIL(&motion->error, LG_INVALID,
                           "the guess %.9g of '%s' is outside its bounds, min = %g and max = %g",
                           guess, lg_study_name(study, j), unknown->min, unknown->max);
        }
        study->guess[j] = guess;
    }
    return LG_OK;
}

static void end_trial(lg_study *study)
{
    lg_directions_free(study->tangent);
    lg_motion_release(&study->motion);
    study->tangent = NULL;
    study->motion = (lg_motion){0};
}

int lg_study_init(lg_study *study, lg_model *model, const lg_run_options *run, int count,
                  const lg_unknown *unknowns)
{
    *study = (lg_study){.count = count, .unknowns = unknowns};
    if (count < 1 || count > MOST_UNKNOWNS || !unknowns) {
        return LG_FAIL(&model->error, LG_INVALID,
                       "'unknowns' must list from 1 to %d parameters or initial values",
                       MOST_UNKNOWNS);
    }
    LG_TRY(lg_setup_init(&study->setup, model, run, 0));
    study->places = LG_TAKE(&study->pool, lg_place, count);
    study->guess = LG_TAKE(&study->pool, double, count);
    LG_NEED_MEMORY(&model->error, !study->pool.failed);
    for (int j = 0; j < count; j++) {
        LG_TRY(place_unknown(study, j));
    }
    int status = read_guesses(study);
    if (status != LG_OK) {
        model->error = study->motion.error;
    }
    end_trial(study);
    LG_TRY(status == LG_RETRY ? LG_FAILED : status);
    return lg_study_differentiate(study);
}

int lg_study_differentiate(lg_study *study)
{
    LG_TRY(lg_derivatives_new(&study->setup, &study->derivatives));
    study->polled = lg_seconds();
    return lg_derivatives_compile(study->derivatives, 0);
}

void lg_study_release(lg_study *study)
{
    free(study->writes.at);
    lg_derivatives_free(study->derivatives);
    lg_setup_release(&study->setup);
    lg_pool_clear(&study->pool);
}

/* It also changes to machine code once that pays. */
static int poll(lg_study *study)
{
    lg_model *model = study->setup.model;
    double now = lg_seconds();
    if (now < study->polled + LG_POLL_SECONDS) {
        return LG_OK;
    }
    int status = lg_derivatives_compile(study->derivatives, now - study->polled);
    lg_motion_use_native(&study->motion);
    study->polled = lg_seconds();
    if (status != LG_OK) {
        study->is_halted = true;
        study->motion.error = model->error;
        return status;
    }
    return !model->observer.poll ||
                   model->observer.poll(model->observer.context, study->fraction) == 0
               ? LG_OK
               : LG_FAIL(&study->motion.error, LG_INTERRUPTED, "interrupted");
}

/* Counts an attempt at a step, or a piece of one. Within one long step of a motion at rest, the
 * directions may take any number of their own, and each is a piece. */
static int count_work(trial *t)
{
    lg_study *study = t->study;
    double work = (double)++t->work;
    study->guess_work = lg_larger(study->guess_work, t->is_guess ? work : 0);
    if (work > WORK_GROWTH * study->guess_work + WORK_ALLOWANCE) {
        return LG_FAIL(&study->motion.error, LG_FAILED,
                       "the run needs far more steps than with the guess; if the answer lies "
                       "there, guess nearer to it");
    }
    return t->work % WORK_BETWEEN_POLLS == 0 ? poll(study) : LG_OK;
}

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    trial *t = self;
    LG_TRY(t->reader.piece ? t->reader.piece(t->reader.self, motion, from, to) : LG_OK);
    return count_work(t);
}

static int on_record(void *self, lg_motion *motion, int kind, const lg_record *record,
                     long long before, const double *y)
{
    const trial *t = self;
    (void)before;
    LG_TRY(t->reader.jump ? t->reader.jump(t->reader.self, motion, record->time, y) : LG_OK);
    return kind != LG_RECORD_JUMP && t->reader.record
               ? t->reader.record(t->reader.self, motion, record, y)
               : LG_OK;
}

/* A function that fails is a fault of the script, not of one trial. */
static int on_action(void *self, const lg_action *action, lg_now *now)
{
    const trial *t = self;
    int status = lg_now_call(action, now);
    t->study->is_halted |= status != LG_OK;
    return status;
}

static void on_warning(void *self, const char *message)
{
    lg_study *study = ((const trial *)self)->study;
    if (study->warns && strcmp(study->warning.message, message) != 0) {
        lg_error_format(&study->warning, "%s", message);
        lg_model_warn(study->setup.model, "%s", message);
    }
}

int lg_study_begin(lg_study *study, int count, const lg_write *writes)
{
    LG_TRY(lg_motion_init(&study->motion, &study->setup));
    lg_motion_use_native(&study->motion);
    LG_TRY(poll(study));
    study->motion.listener = (lg_listener){.self = &(trial){.study = study}, .warn = on_warning};
    int status = lg_motion_begin(&study->motion, count, writes);
    study->motion.listener = (lg_listener){0};
    return status;
}

static int seed(lg_study *study, const double *x, const lg_writes *settings)
{
    lg_writes *writes = &study->writes;
    int n = study->count, count = n + (settings ? settings->count : 0);
    LG_NEED_MEMORY(&study->motion.error, LG_RESERVE(*writes, count));
    for (int j = 0; j < count; j++) {
        writes->at[j] = j < n ? (lg_write){study->places[j], x[j]} : settings->at[j - n];
    }
    LG_TRY(lg_study_begin(study, count, writes->at));
    LG_TRY(lg_directions_new(&study->motion, study->derivatives, n, &study->tangent));
    return lg_directions_seed(study->tangent, n, study->places, count, writes->at);
}

static int follow(trial *t)
{
    lg_motion *motion = &t->study->motion;
    while (!lg_motion_is_over(motion)) {
        LG_TRY(lg_motion_advance(motion));
        LG_TRY(count_work(t));
    }
    return t->reader.end ? t->reader.end(t->reader.self, motion) : LG_OK;
}

int lg_study_follow(lg_study *study, lg_study_reader reader, bool is_guess)
{
    trial t = {study, reader, is_guess, 0};
    lg_motion *motion = &study->motion;
    motion->listener = (lg_listener){.self = &t,
                                     .piece = reader.piece || study->tangent ? on_piece : NULL,
                                     .record = reader.record || reader.jump ? on_record : NULL,
                                     .act = on_action,
                                     .warn = on_warning};
    int status = reader.begin ? reader.begin(reader.self, motion) : LG_OK;
    bool has_begun = status == LG_OK;
    status = has_begun ? follow(&t) : status;
    motion->listener = (lg_listener){0};
    if (has_begun && status != LG_OK && status != LG_NO_MEMORY && status != LG_INTERRUPTED &&
        !study->is_halted && !motion->error.has_time) {
        lg_error_format(&motion->error, "at t = %.10g: %s", motion->progress.t,
                        motion->error.message);
    }
    return status;
}

/* A motion that has failed may be in any state, so each trial gets a new one. */
int lg_study_end(lg_study *study, int status)
{
    if (status != LG_OK) {
        study->is_halted |= status == LG_NO_MEMORY || status == LG_INTERRUPTED;
        *(study->is_halted ? &study->setup.model->error : &study->failure) = study->motion.error;
    }
    end_trial(study);
    return status == LG_OK || study->is_halted ? status : LG_RETRY;
}

int lg_study_try(lg_study *study, const double *x, const lg_writes *settings, double duration,
                 lg_study_reader reader)
{
    bool is_guess = true;
    for (int j = 0; j < study->count; j++) {
        is_guess &= x[j] == study->guess[j];
    }
    study->setup.duration = duration;
    int status = seed(study, x, settings);
    return lg_study_end(study, status == LG_OK ? lg_study_follow(study, reader, is_guess) : status);
}
