/* What the files of a motion's loop share. One pass of the loop is:
 *
 *     step.c    tries a step, projects its end, and accepts or refuses it
 *     search.c  finds the first place in it where the motion must stop
 *     passing.c makes the impacts on the way there that need no stop
 *     stop.c    does what is due at that instant, each change by way of jump.c
 */
#pragma once

#include "events/collisions.h"
#include "sim/motion.h"

static inline double lg_span_of(const lg_progress *progress)
{
    return fabs(progress->end - progress->start);
}

/* The state or the modes have changed, so the next step does not continue the last one. */
static inline void lg_motion_break(lg_motion *motion)
{
    motion->has_rate = false;
    motion->progress.restart = true;
}

/* The length of the steps that are being taken, if that is fixed; else 0. */
static inline double lg_fixed_step(const lg_motion *motion)
{
    return motion->progress.fallback.stepping ? 0 : motion->setup->step;
}

static inline int lg_rider_status(int status)
{
    return status == LG_FAILED ? LG_RIDER_FAILED : status;
}

/* Tells the rider of a change, if there is one. */
static inline int lg_tell_rider(lg_motion *motion, lg_change change)
{
    if (!motion->rider) {
        return LG_OK;
    }
    change.t = change.y ? change.t : motion->progress.t;
    change.y = change.y ? change.y : motion->y;
    return lg_rider_status(motion->rider->follow(motion->rider->self, &change));
}

/* ---- method.c ---- */

int lg_method_create(lg_motion *motion);

/* ---- step.c ---- */

/* Gives up the current attempt. An adaptive method's next one has the length h. */
void lg_step_discard(lg_motion *motion, double h);
/* The same, unless no step can be shorter; then it fails in the words of `explain`. */
int lg_step_refuse(lg_motion *motion, double h, int (*explain)(lg_motion *motion));

/* ---- regrowth.c ---- */

/* Warns if an entry that had sunk below its error bound has grown back, unforced, in the trial's
 * y_new, which is at time t; or if one with a scale is too small to be followed. */
void lg_warn_of_regrowth(lg_motion *motion, double t);

/* ---- crossing.c ---- */

/* Whether intervals can bound it. If not, it is searched by samples of projected states. */
static inline bool lg_has_enclosure(const lg_signal *signal)
{
    return !(signal->value.depends & (LG_SOLVED | LG_OPAQUE));
}

/* If side * signal turns negative in (from, *to] of the step, sets *found and moves *to there. */
int lg_find_crossing(lg_motion *motion, const lg_signal *signal, double side, double from,
                     double *to, bool *found);
/* A signal's rate at s, as the run proceeds; 0 if its sign is in doubt, and NaN with no enclosure.
 */
double lg_signal_rate(lg_motion *motion, const lg_signal *signal, double s);
/* The same for one that is at zero. It is NaN also if the constraints hold it there. */
int lg_leaving_rate(lg_motion *motion, const lg_signal *signal, double s, double *rate);

/* ---- search.c and stop.c ---- */

/* Why a step was cut short at s, or what awaits at its end. */
typedef struct lg_stop {
    double s;
    lg_collision contacts;
    bool switches, events;
} lg_stop;

/* Searches the accepted step, as far as its switches have left it. It shows the listener the step
 * up to the stop, with the events on the way that have no action, and marks as due those that fire
 * at the stop. */
int lg_find_stop(lg_motion *motion, lg_stop *stop);
/* At the state motion->y: crosses switches, resolves impacts, and fires what is due. */
int lg_handle_stop(lg_motion *motion, const lg_stop *stop);
/* The same at the start, or where the motion resumes. */
int lg_handle_start(lg_motion *motion);

/* ---- passing.c ---- */

/* The most impacts that one step may pass. `set` may be null. */
int lg_most_passed(const lg_contact_set *set);
/* Makes and records the impact at s within the step, and sets *passed, unless it needs a stop. */
int lg_pass_impact(lg_motion *motion, double s, bool *passed);

/* ---- uniform.c ---- */

/* Whether the accelerations are constant now. */
bool lg_uniform_applies(const lg_motion *motion);
void lg_uniform_attempt(const lg_system *system, lg_step *step);
void lg_uniform_interpolate(const lg_system *system, const lg_step *step, lg_path *path);

/* ---- fallback.c ---- */

/* If `status` is a failure of exact contact that fine steps might not have, changes to them and
 * gives LG_OK. The contacts must then be settled. Otherwise it gives the status. */
int lg_fall_back(lg_motion *motion, int status);
/* The same for a failure of a step while some contact lasts. It settles the contacts too. */
int lg_rescue(lg_motion *motion, int status);
/* Counts a step that was refused because its equations failed. */
void lg_fallback_note_failure(lg_motion *motion);
/* After a step: may change between exact contact and fine steps, and then makes this a stop. */
int lg_fallback_review(lg_motion *motion, bool creeps, lg_stop *stop);
/* Puts the method to work that progress.fallback names. */
void lg_fallback_follow(lg_motion *motion);

/* ---- switch_search.c ---- */

/* Moves `stop` to the first place in the step where a switch is crossed, or is no longer slid
 * along. Or it discards the step, and sets `again`. */
int lg_search_switches(lg_motion *motion, lg_stop *stop, bool *again);
/* Whether the trial has ended where a switch is on another branch than the one that it holds. */
bool lg_ends_beyond_switch(lg_motion *motion);

/* ---- switching.c ---- */

/* Gives the switches their branches at motion->y, and makes and records the jumps of the velocities
 * that follow. It sets, but never clears, the two flags. */
int lg_cross_switches(lg_motion *motion, bool *switched, bool *jumped);
/* Decides which switches the motion slides along. It must follow every change of their branches. */
int lg_choose_sliding(lg_motion *motion);

/* ---- jump.c ---- */

/* What makes a jump. All that is not given is zero. */
typedef struct lg_jump_cause {
    const lg_stop *stop;          /* the motion has run into a switch or a contact */
    const lg_plan_action *action; /* or an action is due, */
    const int *event;             /* which may be that of this event, */
    bool written;                 /* or the state was set from outside */
} lg_jump_cause;

/* Takes motion->y and the modes from before the jump to after it, and records any impacts. */
int lg_jump(lg_motion *motion, lg_jump_cause cause);
/* Numbers a state on one side of a jump, and shows it to the listener. */
int lg_show_moment(lg_motion *motion, double t, const double *y, const double *impulses);
/* Shows a record of some lg_record_kind, from the moment `before` to the one just shown. */
int lg_show_record(lg_motion *motion, int kind, const lg_record *record, long long before,
                   const double *y);
/* Shows motion->y as the moment after these impacts, and records them. The parts that were struck
 * join now.struck, if they have actions. */
int lg_record_impacts(lg_motion *motion, const lg_impacts *impacts, long long before);
/* Records a firing, from the moment `before` to the one just shown, whose state is y. */
int lg_record_firing(lg_motion *motion, int event, long long before, double t, const double *y);

/* ---- action.c ---- */

/* Carries out an action on motion->now. */
int lg_now_act(lg_motion *motion, const lg_plan_action *action);
/* Brings the derived parameters up to date with the writes so far. */
int lg_now_follow_parameters(lg_now *now);

/* ---- explain.c ---- */

void lg_motion_warn(const lg_motion *motion, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Warns if a coordinate with no inertia has been left on an unstable balance. */
void lg_warn_of_unstable_balance(const lg_motion *motion);
/* At the end of a motion: warns if such a balance has become unstable on the way. */
void lg_warn_of_lost_stability(lg_motion *motion);

/* Each of these words why the motion cannot go on, and returns LG_FAILED. */
int lg_explain_undefined(lg_motion *motion);
int lg_explain_conflict(lg_motion *motion);
int lg_explain_stall(lg_motion *motion);
int lg_explain_crawl(lg_motion *motion);
int lg_explain_chatter(lg_motion *motion);
/* A coordinate with no inertia is thrown from each side of switch k to the other. */
int lg_explain_imbalance(lg_motion *motion, int k);

/* At a state that the motion has reached, no shorter step can help. */
static inline int lg_without_retry(lg_motion *motion, int status)
{
    return status == LG_RETRY ? lg_explain_undefined(motion) : status;
}
