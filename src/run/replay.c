/* Replaying a run from its checkpoints. The same loop takes the same steps, so the result is exact
 * even in chaos; only function actions are replaced, by what they did. */
#include "run/run.h"

#include "base/clock.h"
#include "linear/vector.h"

#include <stdlib.h>

enum { ATTEMPTS_BETWEEN_POLLS = 8 };

typedef struct replay {
    lg_run *run;
    lg_listener listener;
    const double *time;
    const long long *moment;
    int next; /* the first checkpoint that lies ahead */
} replay;

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_run *run = ((replay *)self)->run;
    const lg_listener *listener = &((replay *)self)->listener;
    LG_TRY(run->riding.tangent ? lg_riding_poll(run) : LG_OK);
    return listener->piece ? listener->piece(listener->self, motion, from, to) : LG_OK;
}

static int on_moment(void *self, lg_motion *motion, double t, const double *y,
                     const double *impulses)
{
    const lg_listener *listener = &((replay *)self)->listener;
    return listener->moment ? listener->moment(listener->self, motion, t, y, impulses) : LG_OK;
}

static int on_action(void *self, const lg_action *action, lg_now *now)
{
    const lg_run *run = ((replay *)self)->run;
    long long call = now->motion->progress.calls - 1;
    (void)action;
    if (call >= run->calls.count) { /* it failed, and the run ended there */
        return LG_REPLAY_DONE;
    }
    for (int i = call > 0 ? run->calls.at[call - 1].end : 0; i < run->calls.at[call].end; i++) {
        LG_TRY(lg_now_write(now, run->written.at[i]));
        LG_TRY(lg_now_pose(now));
    }
    now->stops = run->calls.at[call].stops;
    return LG_OK;
}

static void on_warning(void *self, const char *message)
{
    lg_run_warn(((replay *)self)->run, message);
}

static bool precedes_goal(const replay *r, const lg_checkpoint *checkpoint)
{
    return r->time ? (checkpoint->t - *r->time) * r->run->direction <= 0
                   : checkpoint->moments < *r->moment;
}

/* The last checkpoint before the goal, or the first of all. */
static int best_checkpoint(const replay *r)
{
    int low = 0, high = r->run->checkpoints.count - 1;
    while (low < high) {
        int middle = high - (high - low) / 2;
        if (precedes_goal(r, &r->run->checkpoints.at[middle])) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

static int jump_to(replay *r, int index)
{
    r->next = index + 1;
    return lg_checkpoint_load(r->run, &r->run->archive, r->run->checkpoints.at[index].offset);
}

/* No checkpoint holds a tangent, so that must ride from the start. */
static int begin_riding(replay *r)
{
    const lg_riding *riding = &r->run->riding;
    if (riding->place.bytes.count > 0 && precedes_goal(r, &riding->checkpoint)) {
        r->next = riding->next;
        return lg_riding_load(r->run);
    }
    LG_TRY(jump_to(r, 0));
    return lg_riding_seed(r->run);
}

static int begin(replay *r)
{
    lg_run *run = r->run;
    if (run->riding.tangent) {
        return begin_riding(r);
    }
    int best = best_checkpoint(r);
    if (run->recent.bytes.count > 0 && run->recent_next == best + 1 &&
        precedes_goal(r, &run->recent_checkpoint)) {
        r->next = best + 1;
        return lg_checkpoint_load(run, &run->recent, 0);
    }
    return jump_to(r, best);
}

/* Crosses to the next leg where this one ends,
 * and skips to a checkpoint that is nearer the goal. */
static int find_way(replay *r)
{
    const lg_run *run = r->run;
    const lg_motion *motion = &run->motion;
    while (r->next < run->checkpoints.count) {
        const lg_checkpoint *next = &run->checkpoints.at[r->next];
        bool reached = next->attempts <= motion->progress.attempts;
        if (reached && !next->opens_leg) {
            r->next++;
        } else if (reached &&
                   (lg_motion_is_over(motion) || next->moments <= motion->progress.moments)) {
            LG_TRY(jump_to(r, r->next));
            LG_TRY(run->riding.tangent
                       ? lg_directions_resume(run->riding.tangent, next->setting_count,
                                              next->setting_count > 0
                                                  ? run->extensions.at + next->first_setting
                                                  : NULL)
                       : LG_OK);
        } else if (!reached && !run->riding.tangent && precedes_goal(r, next)) {
            LG_TRY(jump_to(r, best_checkpoint(r)));
        } else {
            break;
        }
    }
    return LG_OK;
}

/* Reading in order, as of one impact after another, then goes on from here. */
static int remember_place(const replay *r)
{
    lg_run *run = r->run;
    if (!lg_motion_can_checkpoint(&run->motion)) {
        return LG_OK;
    }
    if (run->riding.tangent) {
        return lg_riding_save(run, r->next);
    }
    run->recent.bytes.count = 0;
    run->recent_next = r->next;
    return lg_checkpoint_save(&run->motion, &run->recent, &run->recent_checkpoint);
}

/* Whether the goal may lie in the next step or two. Saving the place at every step would cost as
 * much as the steps; a wrong guess only makes the next reading start from a checkpoint. */
static bool is_near_goal(const replay *r)
{
    const lg_progress *progress = &r->run->motion.progress;
    double step = lg_larger(progress->h, r->run->setup.step);
    int moments = 8 + 2 * r->run->motion.most_passed;
    return r->time ? fabs(*r->time - progress->t) <= 2 * step
                   : *r->moment - progress->moments <= moments;
}

static int follow(replay *r)
{
    lg_run *run = r->run;
    lg_motion *motion = &run->motion;
    LG_TRY(begin(r));
    for (int count = 1;; count++) {
        LG_TRY(find_way(r));
        bool is_last = motion->progress.attempts >= run->final_attempts &&
                       motion->progress.phase >= LG_PHASE_MOVING;
        if (lg_motion_is_over(motion) || is_last) {
            return LG_OK;
        }
        if (is_near_goal(r)) {
            LG_TRY(remember_place(r));
        }
        int status = lg_motion_advance(motion);
        if (status != LG_OK) {
            bool as_before = run->broken && status == LG_FAILED &&
                             motion->progress.attempts >= run->final_attempts;
            return status == LG_REPLAY_DONE || as_before ? LG_OK : status;
        }
        if (count % ATTEMPTS_BETWEEN_POLLS == 0) {
            LG_TRY(lg_run_poll_replay(run, lg_seconds()));
            count = 0;
        }
    }
}

int lg_run_replay(lg_run *run, lg_listener listener, const double *time, const long long *moment)
{
    replay r = {run, listener, time, moment, 0};
    lg_listener idle = run->motion.listener;
    run->motion.listener = (lg_listener){.self = &r,
                                         .piece = on_piece,
                                         .moment = on_moment,
                                         .act = on_action,
                                         .warn = on_warning,
                                         .first_read = moment ? moment : &LG_NO_MOMENT};
    run->busy = true;
    int status = follow(&r);
    run->busy = false;
    run->motion.listener = idle;
    return status;
}

/* A place to visit: a time along the run's direction, or a moment. */
typedef struct goal {
    double key;
    int index;
} goal;

/* One replay that visits several goals in order. */
typedef struct tour {
    lg_run *run;
    lg_visitor visitor;
    double direction;    /* the run's; zero if the goals are moments */
    const double *times; /* as they were asked for, or null */
    goal *goals;
    int count, done;
    double *delays; /* by goal, for a tangent; see lg_directions_foresee */
    double time;    /* of the next goal */
    long long moment;
} tour;

static int compare_goals(const void *first, const void *second)
{
    const goal *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->index - b->index;
}

static void aim(tour *t)
{
    if (t->done < t->count) {
        t->time = t->direction * t->goals[t->done].key;
        t->moment = t->direction == 0 ? (long long)t->goals[t->done].key : 0;
    }
}

static int visit_next(tour *t, lg_motion *motion, double time, const double *y,
                      const double *impulses)
{
    LG_TRY(t->visitor.visit(t->visitor.self, motion, t->goals[t->done++].index, time, y, impulses));
    aim(t);
    return lg_run_poll_reading(t->run, t->done, t->count);
}

static int visit_piece(void *self, lg_motion *motion, double from, double to)
{
    tour *t = self;
    while (t->done < t->count && (t->time - lg_motion_time(motion, to)) * t->direction < 0) {
        double time = t->times[t->goals[t->done].index];
        double s = lg_larger((time - motion->trial.step.t) / motion->trial.step.h, from);
        LG_TRY(lg_motion_state(motion, s, motion->probe));
        LG_TRY(s == 0 ? LG_OK : lg_motion_project_sample(motion, time, motion->probe));
        LG_TRY(visit_next(t, motion, time, motion->probe, NULL));
    }
    return t->done < t->count ? LG_OK : LG_REPLAY_DONE;
}

static int visit_moment(void *self, lg_motion *motion, double time, const double *y,
                        const double *impulses)
{
    tour *t = self;
    while (t->done < t->count && t->moment == motion->progress.moments) {
        lg_directions *tangent = t->run->riding.tangent;
        if (t->delays && !lg_directions_delays(tangent)) {
            const double *delays =
                t->delays + (size_t)t->done * (size_t)lg_directions_count(tangent);
            lg_directions_foresee(tangent, isnan(*delays) ? NULL : delays);
        }
        int status = visit_next(t, motion, time, y, impulses);
        if (t->delays) {
            lg_directions_foresee(tangent, NULL);
        }
        LG_TRY(status);
    }
    return t->done < t->count ? LG_OK : LG_REPLAY_DONE;
}

/* Keeps the delays at the moment after each goal, if that is at the same instant. */
static int foresee_moment(void *self, lg_motion *motion, double time, const double *y,
                          const double *impulses)
{
    tour *t = self;
    lg_directions *tangent = t->run->riding.tangent;
    int count = lg_directions_count(tangent);
    (void)y;
    for (; t->done < t->count && t->moment < motion->progress.moments; t->done++, aim(t)) {
        lg_bundle unused;
        LG_TRY(impulses ? lg_directions_look(tangent, time, &unused) : LG_OK);
        if (impulses && lg_directions_delays(tangent)) {
            lg_copy(count, t->delays + (size_t)t->done * (size_t)count,
                    lg_directions_delays(tangent));
        }
    }
    return t->done < t->count ? LG_OK : LG_REPLAY_DONE;
}

/* A sensitivity before an impact needs the impact's delays, so a first pass finds them. */
static int foresee(lg_run *run, tour *t)
{
    size_t numbers = (size_t)t->count * (size_t)lg_directions_count(run->riding.tangent);
    t->delays = malloc(numbers * sizeof *t->delays);
    LG_NEED_MEMORY(&run->motion.error, t->delays);
    for (size_t i = 0; i < numbers; i++) {
        t->delays[i] = NAN;
    }
    LG_TRY(
        lg_run_replay(run, (lg_listener){.self = t, .moment = foresee_moment}, NULL, &t->moment));
    t->done = 0;
    aim(t);
    return LG_OK;
}

static int tour_times(lg_run *run, tour *t)
{
    int all = t->count;
    while (t->count > 0 && t->goals[t->count - 1].key >= run->direction * run->info.end_time) {
        t->count--;
    }
    if (t->count > 0) {
        LG_TRY(lg_run_replay(run, (lg_listener){.self = t, .piece = visit_piece}, &t->time, NULL));
    }
    if (run->riding.tangent && t->done < all) {
        LG_TRY(lg_run_replay(run, (lg_listener){0}, &run->info.end_time, NULL));
    }
    for (t->count = all; t->done < all;) {
        LG_TRY(lg_run_load_end(run));
        LG_TRY(visit_next(t, &run->motion, t->times[t->goals[t->done].index], run->motion.y, NULL));
    }
    return LG_OK;
}

/* Whether a moment comes before an impact. */
static bool precedes_impact(const lg_run *run, long long moment)
{
    const lg_stored_record *records = run->records[LG_RECORD_IMPACT].at;
    int low = 0, count = run->records[LG_RECORD_IMPACT].count;
    for (int high = count; low < high;) {
        int middle = low + (high - low) / 2;
        if (records[middle].before < moment) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && records[low].before == moment;
}

static int tour_moments(lg_run *run, tour *t)
{
    bool foresees = false;
    for (int i = 0; i < t->count && run->riding.tangent && !foresees; i++) {
        foresees = precedes_impact(run, (long long)t->goals[i].key);
    }
    LG_TRY(foresees ? foresee(run, t) : LG_OK);
    LG_TRY(lg_run_replay(run, (lg_listener){.self = t, .moment = visit_moment}, NULL, &t->moment));
    return t->done == t->count ? LG_OK
                               : LG_FAIL(&run->motion.error, LG_FAILED,
                                         "the replay did not repeat the run; a plugin's function "
                                         "or integrator may not be deterministic");
}

static int take_tour(lg_run *run, int count, const double *times, const long long *moments,
                     lg_visitor visitor)
{
    if (count == 0) {
        return LG_OK;
    }
    tour t = {run,
              visitor,
              times ? run->direction : 0,
              times,
              malloc((size_t)count * sizeof(goal)),
              .count = count};
    LG_NEED_MEMORY(&run->motion.error, t.goals);
    bool sorted = true;
    for (int i = 0; i < count; i++) {
        t.goals[i] =
            (goal){times ? run->direction * lg_run_instant(run, times[i]) : (double)moments[i], i};
        sorted &= i == 0 || t.goals[i - 1].key <= t.goals[i].key;
    }
    if (!sorted) {
        qsort(t.goals, (size_t)count, sizeof *t.goals, compare_goals);
    }
    aim(&t);
    int status = times ? tour_times(run, &t) : tour_moments(run, &t);
    free(t.goals);
    free(t.delays);
    return status;
}

int lg_run_visit_times(lg_run *run, int count, const double *times, lg_visitor visitor)
{
    return take_tour(run, count, times, NULL, visitor);
}

int lg_run_visit_moments(lg_run *run, int count, const long long *moments, lg_visitor visitor)
{
    return take_tour(run, count, NULL, moments, visitor);
}
