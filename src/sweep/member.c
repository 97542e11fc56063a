/* One member of a sweep: its start, its measures on the way, and its results. */
#include "sweep/sweep.h"

#include "linear/vector.h"

#include <stdlib.h>

/* Values at firings: of one measure in one member, and of the whole sweep. */
enum { MOST_FIRINGS = 20000000, MOST_IN_ALL = 200000000 };

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_sweep_member *member = self;
    const lg_sweep *table = member->job->table;
    for (int k = 0; k < table->measure_count; k++) {
        if (table->measures[k].kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_reducer_piece(&member->gathered[k].reducer, motion, from, to));
        } else if (table->measures[k].kind == LG_MEASURE_LYAPUNOV) {
            LG_TRY(lg_exponents_piece(&member->gathered[k].exponents, member->tangent, motion, to));
        }
    }
    return LG_OK;
}

bool lg_measure_counts(const lg_sweep_measure *measure, const lg_reducer *window,
                       const lg_motion *motion, const lg_record *record)
{
    double rounding = lg_time_rounding(motion->progress.start, record->time);
    return measure->kind == LG_MEASURE_FIRINGS && measure->part == record->part &&
           record->time >= lg_smaller(window->from, window->to) - rounding &&
           record->time <= lg_larger(window->from, window->to) + rounding;
}

static int on_record(void *self, lg_motion *motion, int kind, const lg_record *record,
                     long long before, const double *y)
{
    lg_sweep_member *member = self;
    const lg_sweep *table = member->job->table;
    (void)before;
    for (int k = 0; k < table->measure_count; k++) {
        lg_doubles *firings = &member->gathered[k].firings;
        double value;
        if (table->measures[k].kind == LG_MEASURE_REDUCED) {
            LG_TRY(lg_reducer_jump(&member->gathered[k].reducer, motion, record->time, y));
        }
        if (kind == LG_RECORD_JUMP ||
            !lg_measure_counts(&table->measures[k], &member->gathered[k].reducer, motion, record)) {
            continue;
        }
        if (firings->count >= MOST_FIRINGS) {
            return LG_FAIL(&motion->error, LG_FAILED,
                           "the measure '%s' has reached the limit of %d firings",
                           table->measures[k].name, MOST_FIRINGS);
        }
        LG_TRY(lg_motion_read(motion, &member->job->signals[k].value, record->time, y, &value));
        LG_NEED_MEMORY(&motion->error, LG_PUSH(*firings, value));
    }
    return LG_OK;
}

/* A function that fails is a fault of the script, not of one member. */
static int on_action(void *self, const lg_action *action, lg_now *now)
{
    lg_sweep_member *member = self;
    int status = lg_now_call(action, now);
    if (status != LG_OK) {
        lg_job_halt(member->job, status, member->motion.error.message);
        return LG_INTERRUPTED;
    }
    return LG_OK;
}

static void on_warning(void *self, const char *message)
{
    lg_job_warn(((lg_sweep_member *)self)->job, message);
}

static int make_motion(lg_sweep_member *member)
{
    const lg_job *job = member->job;
    lg_motion *motion = &member->motion;
    member->gathered = calloc((size_t)job->table->measure_count, sizeof *member->gathered);
    LG_NEED_MEMORY(&motion->error, member->gathered);
    LG_TRY(lg_motion_init(motion, &job->setup));
    motion->listener =
        (lg_listener){.self = member,
                      .piece = job->reduces || job->exponent_count > 0 ? on_piece : NULL,
                      .record = on_record,
                      .act = on_action,
                      .warn = on_warning};
    if (atomic_load(&job->has_native)) {
        lg_motion_use_native(motion);
    }
    if (!job->derivatives) {
        return LG_OK;
    }
    LG_TRY(lg_directions_new(motion, job->derivatives,
                             job->questions.unknowns.count + job->exponent_count,
                             &member->tangent));
    return lg_directions_answer(member->tangent, &job->questions);
}

/* The directions of the sensitivities come first, and then those of the exponents. */
static int seed(lg_sweep_member *member)
{
    const lg_job *job = member->job;
    const lg_ints *unknowns = &job->questions.unknowns;
    int count = job->exponent_count;
    LG_TRY(lg_directions_seed(member->tangent, unknowns->count, unknowns->at, member->writes.count,
                              member->writes.at));
    if (count == 0) {
        return LG_OK;
    }
    for (int k = 0; k < job->table->measure_count; k++) {
        lg_gathered *gathered = &member->gathered[k];
        LG_NEED_MEMORY(&member->motion.error, LG_RESERVE(gathered->firings, count));
        gathered->exponents =
            (lg_exponents){gathered->reducer.from, count, .values = gathered->firings.at};
    }
    LG_TRY(lg_exponents_check(&member->motion, count));
    return lg_directions_begin_growth(member->tangent, unknowns->count);
}

void lg_member_release(lg_sweep_member *member)
{
    if (!member->gathered) {
        return;
    }
    for (int k = 0; k < member->job->table->measure_count; k++) {
        free(member->gathered[k].firings.at);
    }
    free(member->gathered);
    member->gathered = NULL;
    free(member->writes.at);
    member->writes = (lg_writes){0};
    lg_directions_free(member->tangent);
    member->tangent = NULL;
    lg_motion_release(&member->motion);
}

/* The rest of the member's line has nothing to start from. */
static bool store_failure(lg_sweep_member *member, const char *cause)
{
    lg_sweep *table = member->job->table;
    lg_error later;
    bool stored = lg_sweep_store_status(table, member->row, cause);
    lg_error_format(&later, "it has no state to carry: member %d along the last axis failed",
                    member->row % table->line + 1);
    for (int k = 1; k <= member->rows_left && stored; k++) {
        stored = lg_sweep_store_status(table, member->row + k, later.message);
    }
    return stored;
}

/* A motion that has failed may be in any state, so the next member gets a new one. */
static void fail(lg_sweep_member *member, int status)
{
    const char *cause = member->motion.error.message;
    if (status == LG_NO_MEMORY || status == LG_INTERRUPTED) {
        lg_job_halt(member->job, status, cause);
    } else if (store_failure(member, cause)) {
        atomic_fetch_add(&member->job->finished, 1 + member->rows_left);
    } else {
        lg_job_halt(member->job, LG_NO_MEMORY, "out of memory");
    }
    member->rows_left = 0;
    lg_member_release(member);
}

static int begin(lg_sweep_member *member)
{
    const lg_job *job = member->job;
    lg_motion *motion = &member->motion;
    LG_NEED_MEMORY(&motion->error, lg_member_list_writes(member));
    LG_TRY(lg_motion_begin(motion, member->writes.count, member->writes.at));
    for (int k = 0; k < job->table->measure_count; k++) {
        lg_sweep_measure measure = job->table->measures[k];
        LG_TRY(lg_measure_settle(&measure, motion->progress.start, motion->progress.end,
                                 &motion->error));
        member->gathered[k].firings.count = 0;
        member->gathered[k].reducer =
            lg_reducer_new(&job->signals[k], measure.reduction, measure.from, measure.to);
    }
    return member->tangent ? seed(member) : LG_OK;
}

bool lg_member_begin(lg_sweep_member *member, int row)
{
    lg_job *job = member->job;
    member->row = row;
    member->rows_left = job->table->line - 1 - row % job->table->line;
    int status = member->gathered ? LG_OK : make_motion(member);
    if (status != LG_OK) {
        lg_job_halt(job, status, member->motion.error.message);
        return false;
    }
    status = begin(member);
    if (status != LG_OK) {
        fail(member, status);
    }
    return status == LG_OK;
}

static int store_measure(lg_sweep_member *member, int k)
{
    lg_job *job = member->job;
    lg_motion *motion = &member->motion;
    lg_gathered *gathered = &member->gathered[k];
    double value = 0;
    const double *values = &value;
    int count = 1, kind = job->table->measures[k].kind;
    if (kind == LG_MEASURE_FINAL) {
        LG_TRY(
            lg_motion_read(motion, &job->signals[k].value, motion->progress.t, motion->y, &value));
    } else if (kind == LG_MEASURE_REDUCED) {
        LG_TRY(lg_reducer_state(&gathered->reducer, motion, motion->progress.t, motion->y));
        value = lg_reducer_result(&gathered->reducer);
    } else if (kind == LG_MEASURE_LYAPUNOV) {
        LG_TRY(lg_exponents_finish(&gathered->exponents, member->tangent));
        value = gathered->exponents.values[job->table->measures[k].part];
    } else {
        values = gathered->firings.at;
        count = gathered->firings.count;
        if (atomic_fetch_add(&job->firings, count) + count > MOST_IN_ALL) {
            return LG_FAIL(&motion->error, LG_NO_MEMORY,
                           "the measures have reached the limit of %d firings in one shard",
                           MOST_IN_ALL);
        }
    }
    return lg_sweep_store(job->table, member->row, k, count, values) ? LG_OK
                                                                     : lg_no_memory(&motion->error);
}

void lg_member_end(lg_sweep_member *member, int status)
{
    lg_sweep *table = member->job->table;
    lg_motion *motion = &member->motion;
    member->steps += (double)motion->progress.steps;
    for (int k = 0; k < table->measure_count && status == LG_OK; k++) {
        status = store_measure(member, k);
    }
    if (status != LG_OK) {
        lg_error_format(&motion->error, "at t = %.10g: %s", motion->progress.t,
                        motion->error.message);
        fail(member, status);
        return;
    }
    table->outcomes[member->row] =
        motion->progress.phase == LG_PHASE_STOPPED ? LG_STOPPED : LG_DONE;
    atomic_fetch_add(&member->job->finished, 1);
}
