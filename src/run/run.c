/* Making a run, and going on with it. */
#include "run/run.h"

#include "base/clock.h"
#include "base/sized.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { FIRST_CHECKPOINT_INTERVAL = 32 };
/* The clock is read after about this many evaluations of an entry of y. A step counts as 12 for
 * each entry and 50 besides. With contacts or events its cost is unknown, so steps are counted. */
enum { WORK_BETWEEN_POLLS = 4000, SEARCHED_STEPS_BETWEEN_POLLS = 4 };

int lg_run_report(lg_run *run, int status)
{
    if (status < 0) {
        run->setup.model->error = run->motion.error;
    }
    return status;
}

void lg_run_warn(lg_run *run, const char *message)
{
    unsigned hash = XXH32(message, strlen(message), 0);
    for (int i = 0; i < run->warned.count; i++) {
        if (run->warned.at[i] == (int)hash) {
            return;
        }
    }
    if (LG_PUSH(run->warned, (int)hash)) {
        lg_model_warn(run->setup.model, "%s", message);
    }
}

int lg_run_poll(lg_run *run, double now, double fraction)
{
    const lg_observer *observer = &run->setup.model->observer;
    if (now < run->next_poll || !observer->poll) {
        return LG_OK;
    }
    run->next_poll = now + LG_POLL_SECONDS;
    return observer->poll(observer->context, fraction) == 0
               ? LG_OK
               : LG_FAIL(&run->motion.error, LG_INTERRUPTED, "interrupted");
}

static int on_piece(void *run, lg_motion *motion, double from, double to)
{
    (void)motion;
    return lg_samples_take(run, from, to);
}

static int on_record(void *self, lg_motion *motion, int kind, const lg_record *record,
                     long long before, const double *y)
{
    lg_run *run = self;
    (void)y;
    if (run->records[kind].count >= LG_MOST_FIRINGS) {
        return LG_FAIL(&motion->error, LG_FAILED, "the run has reached the limit of %d %s",
                       LG_MOST_FIRINGS, (const char *[]){"impacts", "events", "jumps"}[kind]);
    }
    lg_samples_retake(run, record->time);
    bool stored =
        LG_PUSH(run->records[kind], (lg_stored_record){*record, before, motion->progress.moments});
    return stored ? LG_OK : lg_no_memory(&motion->error);
}

/* Keeps what the function did, for replays. */
static int on_action(void *self, const lg_action *action, lg_now *now)
{
    lg_run *run = self;
    int first = now->writes.count;
    LG_TRY(lg_now_call(action, now));
    if (!LG_RESERVE(run->written, (long long)run->written.count + now->writes.count) ||
        !LG_PUSH(run->calls,
                 (lg_call_log){run->written.count + now->writes.count - first, now->stops})) {
        return lg_no_memory(&run->motion.error);
    }
    for (int i = first; i < now->writes.count; i++) {
        run->written.at[run->written.count++] = now->writes.at[i];
    }
    return LG_OK;
}

static void on_warning(void *run, const char *message)
{
    lg_run_warn(run, message);
}

/* Charges the time since `*since` to the tape, and changes to machine code once that pays. */
static int consider_compiling(lg_run *run, double *since, double now)
{
    lg_plan *plan = run->setup.plan;
    int status = lg_plan_compile_lasting(plan, run->setup.native);
    if (status == LG_OK && !run->info.native && run->setup.native != LG_NATIVE_NEVER) {
        plan->interpreted += now - *since;
        status = lg_plan_compile(plan, run->setup.native);
        lg_motion_use_native(&run->motion);
        run->info.native = plan->native != NULL;
    }
    if (status != LG_OK) {
        run->motion.error = run->setup.model->error;
    }
    *since = now;
    return status;
}

/* `*clean` says that a failure came between two steps, so that the run can go on from there. */
static int advance_to_end(lg_run *run, bool *clean)
{
    lg_motion *motion = &run->motion;
    const lg_progress *progress = &motion->progress;
    double from = progress->t, since = lg_seconds();
    int between_polls = motion->contacts || run->setup.plan->event_count > 0
                            ? SEARCHED_STEPS_BETWEEN_POLLS
                            : 1 + WORK_BETWEEN_POLLS / (12 * motion->system->length + 50);
    run->next_poll = since + LG_POLL_SECONDS;
    for (int countdown = between_polls; !lg_motion_is_over(motion);) {
        *clean = false;
        LG_TRY(lg_motion_advance(motion));
        *clean = true;
        if (progress->attempts + progress->passed >= run->next_checkpoint &&
            !lg_motion_is_over(motion) && lg_motion_can_checkpoint(motion)) {
            LG_TRY(lg_checkpoint_take(run));
        }
        if (--countdown == 0 && !lg_motion_is_over(motion)) {
            double now = lg_seconds();
            countdown = between_polls;
            LG_TRY(consider_compiling(run, &since, now));
            LG_TRY(lg_run_poll(run, now, (progress->t - from) / (progress->end - from)));
        }
    }
    run->setup.plan->interpreted += run->info.native ? 0 : lg_seconds() - since;
    return LG_OK;
}

static void describe_leg(lg_run *run, double began, double earlier_evaluations)
{
    const lg_motion *motion = &run->motion;
    run->direction = motion->progress.direction;
    run->final_attempts = motion->progress.attempts;
    run->info.end_time = motion->progress.t;
    run->end_rounding = motion->progress.t == motion->progress.end ? run->end_rounding : 0;
    run->info.stepped = motion->progress.fallback.time;
    run->info.steps = (double)motion->progress.steps;
    run->info.rejected = (double)(motion->progress.attempts - motion->progress.steps);
    run->info.evaluations += motion->dynamics.report.evaluations - earlier_evaluations;
    run->info.stopped = motion->progress.phase == LG_PHASE_STOPPED;
    run->info.seconds += lg_seconds() - began;
}

/* Runs the motion, which is ready, to its end. Whatever happens, the run can then be read. */
static int run_leg(lg_run *run, double began, int setting_count)
{
    lg_motion *motion = &run->motion;
    bool clean = true;
    motion->listener = (lg_listener){.self = run,
                                     .piece = on_piece,
                                     .record = on_record,
                                     .act = on_action,
                                     .warn = on_warning,
                                     .first_read = &LG_NO_MOMENT};
    double evaluations = motion->dynamics.report.evaluations;
    run->direction = motion->progress.direction;
    run->recent.bytes.count = run->riding.place.bytes.count = 0;
    lg_frames_clear(&run->frames);
    run->busy = true;
    int status = lg_checkpoint_open_leg(run, setting_count);
    status = status == LG_OK ? advance_to_end(run, &clean) : status;
    run->busy = false;
    run->broken = status != LG_OK && !clean;
    lg_error cause = motion->error;
    describe_leg(run, began, evaluations);
    lg_samples_finish(run, motion->progress.t != motion->progress.end);
    int saved = lg_run_save_end(run);
    motion->listener = (lg_listener){.self = run, .warn = on_warning};
    if (status != LG_OK) {
        return LG_FAIL(&run->setup.model->error, status, "at t = %.10g: %s", motion->progress.t,
                       cause.message);
    }
    return lg_run_report(run, saved);
}

static int prepare_run(lg_run *run, lg_model *model, const lg_run_options *options)
{
    LG_TRY(lg_setup_init(&run->setup, model, options, 0));
    LG_TRY(lg_run_report(run, lg_motion_init(&run->motion, &run->setup)));
    LG_TRY(lg_samples_plan(run, options));
    LG_TRY(lg_run_report(run, lg_motion_begin(&run->motion, 0, NULL)));
    LG_TRY(lg_plan_compile(run->setup.plan, options->native));
    lg_motion_use_native(&run->motion);
    run->checkpoint_interval = FIRST_CHECKPOINT_INTERVAL;
    run->info =
        (lg_run_info){.start_time = options->start,
                      .part_count = run->motion.system->part_count,
                      .native = run->setup.plan->native && options->native != LG_NATIVE_NEVER};
    return LG_OK;
}

int lg_run_new(lg_model *model, const lg_run_options *options, lg_run **run)
{
    double began = lg_seconds();
    lg_run_options known = lg_run_defaults();
    *run = NULL;
    LG_TRY(lg_take_options(&known, options, "lg_run_defaults", &model->error));
    lg_run *made = calloc(1, sizeof *made);
    int status = made ? prepare_run(made, model, &known) : lg_no_memory(&model->error);
    if (status == LG_OK) {
        status = run_leg(made, began, 0);
        *run = made->end.bytes.count > 0 && made->checkpoints.count > 0 ? made : NULL;
    }
    if (!*run) {
        lg_run_free(made);
    }
    return status;
}

static int prepare_extension(lg_run *run, double end, const lg_writes *writes)
{
    LG_TRY(lg_run_report(run, lg_run_load_end(run)));
    run->at_end = false;
    LG_TRY(lg_run_report(run, lg_motion_resume(&run->motion, end, writes->count, writes->at)));
    for (int i = 0; i < writes->count; i++) {
        LG_NEED_MEMORY(&run->setup.model->error, LG_PUSH(run->extensions, writes->at[i]));
    }
    if (writes->count > 0) { /* as at an action, a sample there has the values after it */
        lg_samples_retake(run, run->info.end_time);
    }
    return lg_samples_plan_more(run, end);
}

/* The sum a + b + *lost, with what its rounding loses left in *lost (Knuth's two-sum). So the ends
 * of many legs do not drift from the ticks of a clock. */
static double add_exactly(double a, double b, double *lost)
{
    double sum = a + b, part = sum - a;
    double rest = (a - (sum - part)) + (b - part) + *lost, total = sum + rest;
    *lost = rest - (total - sum);
    return total;
}

int lg_run_extend(lg_run *run, double duration, int setting_count, const lg_setting *settings)
{
    lg_error *error = &run->setup.model->error;
    double began = lg_seconds(), lost = run->end_rounding;
    double end =
        duration == 0 ? run->info.end_time : add_exactly(run->info.end_time, duration, &lost);
    LG_TRY(lg_run_check_idle(run));
    if (run->broken) {
        return LG_FAIL(error, LG_INVALID,
                       "a run that failed cannot go on; start a new one from run:snapshot()");
    }
    if (!isfinite(end) ||
        (duration * run->direction < 0 && run->info.end_time != run->info.start_time)) {
        return LG_FAIL(error, LG_INVALID,
                       "the duration must be finite, and go on in the run's direction");
    }
    lg_writes writes = {0};
    int status = lg_setup_resolve(&run->setup, setting_count, settings, &writes);
    status = status == LG_OK ? prepare_extension(run, end, &writes) : status;
    free(writes.at);
    run->end_rounding = status == LG_OK ? lost : run->end_rounding;
    return status == LG_OK ? run_leg(run, began, setting_count) : status;
}

void lg_run_free(lg_run *run)
{
    if (!run) {
        return;
    }
    lg_riding_release(run);
    lg_motion_release(&run->motion);
    lg_samples_release(&run->samples);
    free(run->checkpoints.at);
    free(run->archive.bytes.at);
    free(run->end.bytes.at);
    free(run->recent.bytes.at);
    for (int kind = 0; kind < LG_RECORD_KINDS; kind++) {
        free(run->records[kind].at);
    }
    free(run->calls.at);
    free(run->written.at);
    free(run->extensions.at);
    free(run->warned.at);
    lg_frames_clear(&run->frames);
    lg_setup_release(&run->setup);
    free(run);
}

void lg_run_get_info(const lg_run *run, lg_run_info *given, int size)
{
    lg_run_info info = run->info;
    const lg_samples *samples = &run->samples;
    info.impact_count = run->records[LG_RECORD_IMPACT].count;
    info.event_count = run->records[LG_RECORD_EVENT].count;
    info.jump_count = run->records[LG_RECORD_JUMP].count;
    info.bytes =
        (double)(sizeof *run + run->motion.pool.bytes + lg_dynamics_bytes(&run->motion.dynamics)) +
        (double)sizeof(double) * (2.0 * samples->times.capacity + samples->states.capacity) +
        (double)sizeof(lg_stored_record) *
            ((double)info.impact_count + info.event_count + info.jump_count) +
        run->archive.bytes.capacity + samples->modes.bytes.capacity;
    lg_give_sized(given, size, &info, sizeof info);
}

int lg_run_has_part(const lg_run *run, int part)
{
    const lg_system *system = run->motion.system;
    return part >= 0 && part < system->part_count && system->present[part];
}
