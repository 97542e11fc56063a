/* What happens at one instant, in this order: switches take their new branches, impacts are
 * resolved, and the actions of those impacts, then of the events that are due, run in the order of
 * the script. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "linear/vector.h"

#include <float.h>

/* Stops are counted in windows, in which an impact weighs 1 and anything else SWITCH_WEIGHT. A
 * window in which next to no time passes is chatter. */
enum { WINDOW = 20000, SWITCH_WEIGHT = 20, MOST_ROUNDS = 1000 };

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
    return listener->record ? listener->record(listener->self, motion, kind, record, before, y)
                            : LG_OK;
}

int lg_show_firing(lg_motion *motion, int event, long long before, double t, const double *y)
{
    const lg_plan_event *planned = &motion->setup->plan->events[event];
    motion->events[event].spent = planned->once;
    motion->watches[event].due = false;
    return show_record(motion, LG_RECORD_EVENT,
                       &(lg_record){.time = t, .part = planned->response.part}, before, y);
}

static int project_jump(lg_motion *motion)
{
    int status = lg_dynamics_project(&motion->dynamics, motion->progress.t, motion->y,
                                     LG_PROJECT_JUMP, NULL);
    return status == LG_RETRY ? lg_explain_conflict(motion) : status;
}

static void break_continuity(lg_motion *motion)
{
    motion->has_rate = false;
    motion->progress.restart = true;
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
            motion->y_new + system->positions);
    return motion->probe;
}

/* Resolves impacts and chooses the contacts' modes.
 * The parts that were struck join motion->struck. */
static int settle(lg_motion *motion, lg_settling why)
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
    if (why == LG_SETTLE_DISTURBED || !(motion->ops->flags & LG_STEPS_CONTACTS)) {
        break_continuity(motion);
    }
    if (impacts.count == 0) {
        return LG_OK;
    }
    LG_TRY(lg_show_moment(motion, progress->t, motion->y, impacts.impulses));
    for (int i = 0; i < impacts.count; i++) {
        int part = motion->last_part = impacts.records[i].part;
        LG_TRY(show_record(motion, LG_RECORD_IMPACT, &impacts.records[i], before, motion->y));
        bool is_new = i == 0 || impacts.records[i - 1].part != part;
        if (is_new && lg_plan_impact_action(motion->setup->plan, part) &&
            !LG_PUSH(motion->struck, part)) {
            return lg_no_memory(&motion->error);
        }
    }
    return LG_OK;
}

/* An event's value now, and its side of zero, which is 0 within rounding. */
static int read_event(lg_motion *motion, int k, double *value, double *side)
{
    const lg_signal *when = &motion->setup->plan->events[k].when;
    double noise = 0;
    LG_TRY(lg_motion_read(motion, &when->value, motion->progress.t, motion->y, value));
    LG_TRY(lg_motion_read_noise(motion, when, &noise));
    *side = (*value > noise) - (*value < -noise);
    return LG_OK;
}

static bool has_side(const lg_motion *motion, int k)
{
    return !motion->setup->plan->events[k].is_clock && lg_event_is_watched(motion, k);
}

/* Notes the events' values, so that a jump can be told afterwards. */
static int note_events(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        double side;
        motion->watches[k].value = NAN;
        if (has_side(motion, k)) {
            LG_TRY(read_event(motion, k, &motion->watches[k].value, &side));
        }
    }
    return LG_OK;
}

/* Gives each event that has jumped its new side. If the jump `counts`, one that has crossed becomes
 * due. */
static int follow_jumps(lg_motion *motion, bool counts)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        double value, side, *kept = &motion->events[k].side;
        if (!has_side(motion, k)) {
            continue;
        }
        LG_TRY(read_event(motion, k, &value, &side));
        double before =
            motion->watches[k].value; /* of an event that has just fired, it is rounding */
        bool stayed =
            fabs(value - before) <= fabs(before) * (*kept == LG_SIDE_OF_SLOPE ? 1e3 : 1e-9);
        if (stayed || (counts && side == 0)) {
            continue;
        }
        if (counts && side == -*kept && !motion->watches[k].due) {
            LG_TRY(lg_event_fires(motion, k, side, motion->progress.t, motion->y,
                                  &motion->watches[k].due));
        }
        *kept = side == 0 && *kept == LG_SIDE_OF_SLOPE ? *kept : side;
    }
    return LG_OK;
}

/* After writes to the state, the parameters or the flags. Velocities that break a constraint lose
 * what breaks it, as in a plastic impact. */
static int reconcile(lg_motion *motion)
{
    lg_dynamics *dynamics = &motion->dynamics;
    double t = motion->progress.t;
    break_continuity(motion);
    LG_TRY(lg_start_check_bounds(motion->setup->start, dynamics));
    bool has_rows = motion->system->row_count > 0;
    if (has_rows ||
        motion->system->rotation_count > 0) { /* the contacts may be left; the joints may not */
        LG_TRY(lg_dynamics_set_extra(dynamics, NULL));
    }
    lg_dynamics_refresh(dynamics, t, motion->y);
    if (has_rows || motion->system->rotation_count > 0) {
        LG_TRY(lg_dynamics_choose_rows(dynamics, t, motion->y));
        LG_TRY(project_jump(motion));
        lg_dynamics_hold_switches(dynamics, t, motion->y);
    }
    if (dynamics->rows.solver->redundant > 0) {
        LG_TRY(lg_dynamics_choose_rows(dynamics, t, motion->y));
    }
    LG_TRY(settle(motion, LG_SETTLE_DISTURBED));
    lg_accuracy_record(&motion->accuracy, motion->system, motion->y);
    return LG_OK;
}

static int perform(lg_motion *motion, const lg_plan_action *action, int event)
{
    lg_now *now = &motion->now;
    motion->last_part = action->part;
    LG_TRY(note_events(motion));
    LG_TRY(lg_now_act(motion, action));
    if (now->writes.count > 0) {
        if (event != LG_NONE && fabs(motion->events[event].side) == 1) {
            motion->events[event].side = LG_SIDE_OF_SLOPE;
        }
        LG_TRY(reconcile(motion));
        LG_TRY(follow_jumps(motion, false));
    }
    motion->progress.phase = now->stops ? LG_PHASE_STOPPED : motion->progress.phase;
    return LG_OK;
}

static int fire(lg_motion *motion, int k)
{
    const lg_plan_action *action = &motion->setup->plan->events[k].response;
    double t = motion->progress.t;
    LG_TRY(lg_show_moment(motion, t, motion->y, NULL));
    long long before = motion->progress.moments;
    if (lg_action_has_effect(&action->action)) {
        LG_TRY(perform(motion, action, k));
        LG_TRY(lg_show_moment(motion, t, motion->y, NULL));
    }
    return lg_show_firing(motion, k, before, t, motion->y);
}

/* An action may cause impacts, whose actions run in their turn. */
static int act_on_impacts(lg_motion *motion)
{
    for (int i = 0; i < motion->struck.count; i++) {
        if (i > MOST_ROUNDS + motion->setup->plan->impact_action_count) {
            return lg_explain_chatter(motion);
        }
        LG_TRY(perform(motion, lg_plan_impact_action(motion->setup->plan, motion->struck.at[i]),
                       LG_NONE));
    }
    motion->struck.count = 0;
    return LG_OK;
}

/* A tick within rounding of the end is at the end. */
static double next_tick(const lg_motion *motion, int k)
{
    const lg_event_state *clock = &motion->events[k];
    const lg_progress *progress = &motion->progress;
    double tick = clock->base + progress->direction * clock->ticks * clock->period;
    return fabs(tick - progress->end) <= 4 * DBL_EPSILON * (fabs(tick) + fabs(clock->base))
               ? progress->end
               : tick;
}

static bool is_ticking(const lg_motion *motion, int k)
{
    return motion->setup->plan->events[k].is_clock && motion->events[k].spent == 0;
}

double lg_next_landing(const lg_motion *motion)
{
    double landing = motion->progress.end;
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        if (is_ticking(motion, k) &&
            (next_tick(motion, k) - landing) * motion->progress.direction < 0) {
            landing = next_tick(motion, k);
        }
    }
    return landing;
}

/* Moves a clock that has just ticked on by its period, which an action may have changed. */
static int wind_clock(lg_motion *motion, int k)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    lg_event_state *clock = &motion->events[k];
    const lg_progress *progress = &motion->progress;
    double period;
    LG_TRY(lg_motion_read(motion, &event->when.value, progress->t, motion->y, &period));
    if (!(period > 1e-13 * (fabs(progress->start) + fabs(progress->end)) && isfinite(period))) {
        return LG_FAIL(&motion->error, LG_FAILED,
                       "the period of '%s' is %g, too short for this run",
                       motion->system->model->parts.at[event->response.part].name, period);
    }
    if (period != clock->period) {
        *clock = (lg_event_state){.base = progress->t, .period = period, .spent = clock->spent};
    }
    clock->ticks++;
    return LG_OK;
}

static int fire_due_events(lg_motion *motion)
{
    const lg_progress *progress = &motion->progress;
    LG_TRY(act_on_impacts(motion));
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        double rounding = 4 * DBL_EPSILON * fabs(progress->t);
        bool ticks = is_ticking(motion, k) &&
                     (next_tick(motion, k) - progress->t) * progress->direction <= rounding;
        if (ticks && lg_event_is_watched(motion, k)) {
            LG_TRY(lg_event_fires(motion, k, 0, progress->t, motion->y, &motion->watches[k].due));
        }
        if (motion->watches[k].due) {
            LG_TRY(fire(motion, k));
            LG_TRY(act_on_impacts(motion));
        }
        if (ticks) {
            LG_TRY(wind_clock(motion, k));
        }
    }
    return LG_OK;
}

static int guard_against_chatter(lg_motion *motion, const lg_stop *stop)
{
    lg_progress *progress = &motion->progress;
    bool only_contacts = !stop->switches && !stop->events;
    progress->window_weight += only_contacts ? 1 : SWITCH_WEIGHT;
    motion->last_switch = stop->switches ? motion->last_switch : LG_NONE;
    if (progress->window_weight < WINDOW) {
        return LG_OK;
    }
    /* Impacts may come as fast as time can be resolved, and still end: Galperin's do. */
    double span = lg_span_of(progress);
    double least = only_contacts
                       ? WINDOW * 64 * DBL_EPSILON * lg_larger(fabs(progress->t), 1e-3 * span)
                       : 1e-7 * span;
    if (fabs(progress->t - progress->window_start) < least) {
        return lg_explain_chatter(motion);
    }
    progress->window_weight = 0;
    progress->window_start = progress->t;
    return LG_OK;
}

/* After a jump. A switch that has only been rounded back over its edge keeps its new branch. */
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

int lg_handle_stop(lg_motion *motion, const lg_stop *stop)
{
    lg_dynamics *dynamics = &motion->dynamics;
    bool projects = motion->setup->projects &&
                    (dynamics->rows.solver->rows > 0 || motion->system->rotation_count > 0);
    bool may_jump = stop->contacts || stop->switches;
    if (may_jump) {
        LG_TRY(note_events(motion));
    }
    bool switched = lg_dynamics_hold_switches(dynamics, motion->progress.t, motion->y);
    if (switched) {
        break_continuity(motion);
    }
    if (projects && (stop->s < 1 || switched)) {
        LG_TRY(project_jump(motion));
    }
    if (stop->contacts || switched) {
        LG_TRY(
            settle(motion, stop->contacts == LG_MODE_ENDS ? LG_SETTLE_MODE_ENDED : LG_SETTLE_STOP));
        LG_TRY(update_switches(motion));
    }
    if (may_jump) {
        LG_TRY(follow_jumps(motion, true));
    }
    LG_TRY(fire_due_events(motion));
    return stop->s < 1 ? guard_against_chatter(motion, stop) : LG_OK;
}

int lg_handle_start(lg_motion *motion)
{
    bool resumes = motion->progress.phase == LG_PHASE_RESUMING;
    motion->progress.phase = LG_PHASE_MOVING;
    motion->struck.count = 0;
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->watches[k] = (lg_event_watch){.value = NAN};
    }
    LG_TRY(resumes ? reconcile(motion) : settle(motion, LG_SETTLE_DISTURBED));
    lg_dynamics_hold_switches(&motion->dynamics, motion->progress.t, motion->y);
    LG_TRY(follow_jumps(motion, false));
    return fire_due_events(motion);
}
