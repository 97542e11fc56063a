/* The one jump: every change of the state or of the modes at a stop goes through lg_jump.
 *
 * Whatever the cause, the order is the same. The action writes its values. The switches take their
 * new branches, which may jerk the velocities, and the state is put on the constraints that now
 * hold. The switches that the motion slides along are chosen. The contacts resolve their impacts
 * and choose their modes. Last, the events learn whether they have jumped across zero.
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

int lg_show_record(lg_motion *motion, int kind, const lg_record *record, long long before,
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
    return lg_show_record(motion, LG_RECORD_EVENT, &record, before, y);
}

int lg_record_impacts(lg_motion *motion, const lg_impacts *impacts, long long before)
{
    LG_TRY(lg_show_moment(motion, motion->progress.t, motion->y, impacts->impulses));
    for (int i = 0; i < impacts->count; i++) {
        int part = motion->watchdog.last_part = impacts->records[i].part;
        LG_TRY(lg_show_record(motion, LG_RECORD_IMPACT, &impacts->records[i], before, motion->y));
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
    double *kept = motion->trial.dydt_new; /* which the next step overwrites */
    lg_copy(motion->system->length, kept, motion->y);
    lg_contacts_allow_fine(motion->contacts, progress->direction > 0);
    int status = lg_contacts_settle(motion->contacts, progress->t, motion->y, progress->direction,
                                    why, &impacts);
    if (status != LG_OK) {
        LG_TRY(lg_fall_back(motion, status));
        lg_copy(motion->system->length, motion->y, kept);
        LG_TRY(lg_contacts_settle(motion->contacts, progress->t, motion->y, progress->direction,
                                  why, &impacts));
    }
    LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_SETTLES}));
    if (why == LG_SETTLE_DISTURBED || !(motion->method.flags & LG_STEPS_CONTACTS)) {
        lg_motion_break(motion);
    }
    if (why == LG_SETTLE_JERKED && impacts.count > 0 && motion->refraction.normal_impulse != 0) {
        lg_motion_warn(motion, "a step in the potential or a corner of a constraint has "
                               "pressed a body on a contact, which takes that as a plastic "
                               "impact and loses energy; smooth the switch with lg.tanh");
    }
    return impacts.count > 0 ? lg_record_impacts(motion, &impacts, before) : LG_OK;
}

static bool is_constrained(const lg_motion *motion)
{
    return motion->dynamics.rows.solver->rows > 0 || motion->system->rotation_count > 0;
}

/* Velocities that break a constraint lose what breaks it, as in a plastic impact. */
static int project(lg_motion *motion)
{
    LG_TRY(lg_dynamics_balance(&motion->dynamics, motion->progress.t, motion->y));
    int status = lg_dynamics_project(&motion->dynamics, motion->progress.t, motion->y,
                                     LG_PROJECT_JUMP, NULL);
    return status == LG_RETRY ? lg_explain_conflict(motion) : status;
}

/* An impact may carry a switch over its edge. One that has only been rounded back over it keeps
 * its new branch. */
static int find_passed_switch(lg_motion *motion, bool *passed)
{
    for (int k = 0; k < motion->system->switches.count && !*passed; k++) {
        const lg_signal *signal = &motion->system->switches.at[k].signal;
        double margin, noise = 0;
        if (motion->dynamics.sliding.roles[k].surface == LG_NONE) {
            lg_banks_look(&motion->dynamics.banks, motion->progress.t, motion->y);
            LG_TRY(lg_banks_read(&motion->dynamics.banks, &signal->value, &margin));
            LG_TRY(margin < 0 ? lg_motion_read_noise(motion, signal, &noise) : LG_OK);
            *passed = margin < -noise;
        }
    }
    return LG_OK;
}

/* The switches and the massless coordinates follow what the contacts have done. */
static int follow_contacts(lg_motion *motion)
{
    bool passed = false, switched = false, jumped = false;
    if (!motion->contacts || motion->system->switches.count + motion->system->balance_count == 0) {
        return LG_OK;
    }
    LG_TRY(find_passed_switch(motion, &passed));
    LG_TRY(passed ? lg_cross_switches(motion, &switched, &jumped) : LG_OK);
    LG_TRY(jumped ? settle_contacts(motion, LG_SETTLE_JERKED) : LG_OK);
    LG_TRY(lg_dynamics_balance(&motion->dynamics, motion->progress.t, motion->y));
    return lg_choose_sliding(motion);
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
        LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_PROJECTS}));
        lg_dynamics_hold_switches(dynamics, t, motion->y);
    }
    if (dynamics->rows.solver->redundant > 0) { /* choose again, now that y is projected */
        LG_TRY(lg_dynamics_choose_rows(dynamics, t, motion->y));
    }
    LG_TRY(lg_choose_sliding(motion));
    LG_TRY(settle_contacts(motion, LG_SETTLE_DISTURBED));
    LG_TRY(follow_contacts(motion));
    lg_accuracy_record(&motion->accuracy, motion->system, motion->y);
    return LG_OK;
}

static int follow_stop(lg_motion *motion, const lg_stop *stop)
{
    bool switched = stop->switches, jumped = false;
    LG_TRY(motion->system->switches.count > 0 ? lg_cross_switches(motion, &switched, &jumped)
                                              : LG_OK);
    /* A jerk may lift a body off its contacts, so they must not be projected on. */
    bool jerks_contacts = jumped && motion->dynamics.rows.extra.count > 0;
    if (motion->setup->projects && is_constrained(motion) && (stop->s < 1 || switched) &&
        !jerks_contacts) {
        LG_TRY(lg_rescue(motion, project(motion)));
    }
    if (!stop->contacts && !switched) {
        return LG_OK;
    }
    lg_settling why = stop->contacts == LG_MODE_ENDS ? LG_SETTLE_MODE_ENDED : LG_SETTLE_STOP;
    LG_TRY(lg_choose_sliding(motion));
    LG_TRY(settle_contacts(motion, jumped ? LG_SETTLE_JERKED : why));
    return follow_contacts(motion);
}

/* At a start the joints already hold, unless the state has been `written` since. */
static int follow_start(lg_motion *motion, bool written)
{
    lg_events_forget_step(motion);
    if (written) {
        return follow_writes(motion);
    }
    lg_dynamics_hold_switches(&motion->dynamics, motion->progress.t, motion->y);
    LG_TRY(lg_choose_sliding(motion));
    LG_TRY(settle_contacts(motion, LG_SETTLE_DISTURBED));
    return follow_contacts(motion);
}

int lg_jump(lg_motion *motion, lg_jump_cause cause)
{
    bool may_move = cause.action || (cause.stop && (cause.stop->contacts || cause.stop->switches));
    LG_TRY(may_move ? lg_events_note_values(motion) : LG_OK);
    if (cause.stop) {
        LG_TRY(follow_stop(motion, cause.stop));
        lg_warn_of_unstable_balance(motion);
        return may_move ? lg_events_follow_jump(motion, true) : LG_OK;
    }
    if (cause.action) {
        LG_TRY(lg_tell_rider(motion,
                             (lg_change){LG_ACTS, .action = cause.action, .event = cause.event}));
        LG_TRY(lg_now_act(motion, cause.action));
        LG_TRY(lg_tell_rider(motion, (lg_change){LG_HAS_ACTED, .action = cause.action}));
        if (motion->now.writes.count == 0) {
            return LG_OK;
        }
        if (cause.event) {
            lg_event_note_action(motion, *cause.event);
        }
    }
    LG_TRY(cause.action ? follow_writes(motion) : follow_start(motion, cause.written));
    lg_warn_of_unstable_balance(motion);
    return lg_events_follow_jump(motion, false);
}
