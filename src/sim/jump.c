/* The one jump: every change of the state or of the modes at an instant goes through lg_jump.
 *
 * Whatever the cause, the order is the same. The action writes its values. The switches take their
 * new branches, and the state is put on the constraints that now hold. The contacts resolve their
 * impacts and choose their modes. Last, the events learn whether they have jumped across zero.
 *
 * The states on the two sides of a jump are its moments. They are numbered, and a record keeps only
 * their numbers, from which a replay finds them again. */
#include "sim/loop.h"

#include "dynamics/project.h"

int lg_show_moment(lg_motion *motion, double t, const double *y, const double *impulses)
{
    const lg_listener *listener = &motion->listener;
    motion->progress.moments++;
    return listener->moment ? listener->moment(listener->self, motion, t, y, impulses) : LG_OK;
}

static int show_record(lg_motion *motion, int kind, const lg_record *record, long long before,
                       const double *y)
{
    const lg_listener *listener = &motion->listener;
    LG_ASSERT(before <= motion->progress.moments);
    return listener->record ? listener->record(listener->self, motion, kind, record, before, y)
                            : LG_OK;
}

int lg_record_firing(lg_motion *motion, int event, long long before, double t, const double *y)
{
    lg_record record = {.time = t, .part = motion->setup->plan->events[event].response.part};
    lg_event_note_firing(motion, event);
    return show_record(motion, LG_RECORD_EVENT, &record, before, y);
}

/* The parts that were struck join now.struck, if they have actions. */
static int record_impacts(lg_motion *motion, const lg_impacts *impacts, long long before)
{
    LG_TRY(lg_show_moment(motion, motion->progress.t, motion->y, impacts->impulses));
    for (int i = 0; i < impacts->count; i++) {
        int part = motion->watchdog.last_part = impacts->records[i].part;
        LG_TRY(show_record(motion, LG_RECORD_IMPACT, &impacts->records[i], before, motion->y));
        bool is_new = i == 0 || impacts->records[i - 1].part != part;
        if (is_new && lg_plan_impact_action(motion->setup->plan, part) &&
            !LG_PUSH(motion->now.struck, part)) {
            return lg_no_memory(&motion->error);
        }
    }
    return LG_OK;
}

/* Time stepping has made its impacts within the step, whose start is left in y_new. So the state
 * before them takes its velocities from there. */
static const double *state_before_impacts(lg_motion *motion)
{
    const lg_system *system = motion->system;
    if (!lg_contacts_have_struck(motion->contacts)) {
        return motion->y;
    }
    lg_copy(system->length, motion->probe, motion->y);
    lg_copy(system->velocities, motion->probe + system->positions,
            motion->trial.y_new + system->positions);
    return motion->probe;
}

static int settle_contacts(lg_motion *motion, lg_settling why)
{
    lg_progress *progress = &motion->progress;
    lg_impacts impacts = {0};
    if (!motion->contacts) {
        return LG_OK;
    }
    LG_TRY(lg_show_moment(motion, progress->t, state_before_impacts(motion), NULL));
    long long before = progress->moments;
    LG_TRY(lg_contacts_settle(motion->contacts, progress->t, motion->y, progress->direction, why,
                              &impacts));
    if (why == LG_SETTLE_DISTURBED || !(motion->method.flags & LG_STEPS_CONTACTS)) {
        lg_motion_break(motion);
    }
    return impacts.count > 0 ? record_impacts(motion, &impacts, before) : LG_OK;
}

static bool is_constrained(const lg_motion *motion)
{
    return motion->dynamics.rows.solver->rows > 0 || motion->system->rotation_count > 0;
}

/* Velocities that break a constraint lose what breaks it, as in a plastic impact. */
static int project(lg_motion *motion)
{
    int status = lg_dynamics_project(&motion->dynamics, motion->progress.t, motion->y,
                                     LG_PROJECT_JUMP, NULL);
    return status == LG_RETRY ? lg_explain_conflict(motion) : status;
}

/* After writes to the state, the parameters or the flags. The contacts may have been left, but the
 * joints must hold. */
static int follow_writes(lg_motion *motion)
{
    lg_dynamics *dynamics = &motion->dynamics;
    double t = motion->progress.t;
    bool has_joints = motion->system->row_count > 0 || motion->system->rotation_count > 0;
    lg_motion_break(motion);
    LG_TRY(lg_start_check_bounds(motion->setup->start, dynamics));
    LG_TRY(has_joints ? lg_dynamics_set_extra(dynamics, NULL) : LG_OK);
    LG_TRY(lg_follow_enabling(motion));
    lg_dynamics_refresh(dynamics, t, motion->y);
    if (has_joints) {
        LG_TRY(lg_dynamics_choose_rows(dynamics, t, motion->y));
        LG_TRY(project(motion));
        lg_dynamics_hold_switches(dynamics, t, motion->y);
    }
    if (dynamics->rows.solver->redundant > 0) { /* choose again, now that y is projected */
        LG_TRY(lg_dynamics_choose_rows(dynamics, t, motion->y));
    }
    LG_TRY(settle_contacts(motion, LG_SETTLE_DISTURBED));
    lg_accuracy_record(&motion->accuracy, motion->system, motion->y);
    return LG_OK;
}

/* An impact may carry a switch over its edge. One that has only been rounded back over it keeps
 * its new branch. */
static int update_switches(lg_motion *motion)
{
    for (int k = 0; k < motion->system->switches.count; k++) {
        const lg_signal *signal = &motion->system->switches.at[k].signal;
        double margin, noise = 0;
        LG_TRY(lg_motion_read(motion, &signal->value, motion->progress.t, motion->y, &margin));
        LG_TRY(margin < 0 ? lg_motion_read_noise(motion, signal, &noise) : LG_OK);
        if (margin < -noise) {
            lg_dynamics_hold_switches(&motion->dynamics, motion->progress.t, motion->y);
            break;
        }
    }
    return LG_OK;
}

static int follow_stop(lg_motion *motion, const lg_stop *stop)
{
    bool switched = lg_dynamics_hold_switches(&motion->dynamics, motion->progress.t, motion->y);
    if (switched) {
        lg_motion_break(motion);
    }
    if (motion->setup->projects && is_constrained(motion) && (stop->s < 1 || switched)) {
        LG_TRY(project(motion));
    }
    if (!stop->contacts && !switched) {
        return LG_OK;
    }
    LG_TRY(settle_contacts(motion,
                           stop->contacts == LG_MODE_ENDS ? LG_SETTLE_MODE_ENDED : LG_SETTLE_STOP));
    return update_switches(motion);
}

/* At a start the joints already hold, unless the state has been `written` since. */
static int follow_start(lg_motion *motion, bool written)
{
    lg_events_forget_step(motion);
    LG_TRY(written ? follow_writes(motion) : settle_contacts(motion, LG_SETTLE_DISTURBED));
    lg_dynamics_hold_switches(&motion->dynamics, motion->progress.t, motion->y);
    return LG_OK;
}

int lg_jump(lg_motion *motion, lg_jump_cause cause)
{
    bool may_move = cause.action || (cause.stop && (cause.stop->contacts || cause.stop->switches));
    LG_TRY(may_move ? lg_events_note_values(motion) : LG_OK);
    if (cause.stop) {
        LG_TRY(follow_stop(motion, cause.stop));
        return may_move ? lg_events_follow_jump(motion, true) : LG_OK;
    }
    if (cause.action) {
        LG_TRY(lg_now_act(motion, cause.action));
        if (motion->now.writes.count == 0) {
            return LG_OK;
        }
        if (cause.event) {
            lg_event_note_action(motion, *cause.event);
        }
    }
    LG_TRY(cause.action ? follow_writes(motion) : follow_start(motion, cause.written));
    return lg_events_follow_jump(motion, false);
}
