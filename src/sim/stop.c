/* What happens at one instant, in this order: switches take their new branches and impacts are
 * resolved; the actions of those impacts run; then those of the events that are due, in the order
 * of the script. */
#include "sim/loop.h"

/* An action may cause impacts, whose actions run in their turn. Past so many, they chatter. */
enum { MOST_ROUNDS = 1000 };

static int act(lg_motion *motion, const lg_plan_action *action, const int *event)
{
    motion->watchdog.last_part = action->part;
    LG_TRY(lg_jump(motion, (lg_jump_cause){.action = action, .event = event}));
    motion->progress.phase = motion->now.stops ? LG_PHASE_STOPPED : motion->progress.phase;
    return LG_OK;
}

static int act_on_impacts(lg_motion *motion)
{
    const lg_plan *plan = motion->setup->plan;
    for (int i = 0; i < motion->now.struck.count; i++) {
        if (i > MOST_ROUNDS + plan->impact_action_count) {
            return lg_explain_chatter(motion);
        }
        LG_TRY(act(motion, lg_plan_impact_action(plan, motion->now.struck.at[i]), NULL));
    }
    motion->now.struck.count = 0;
    return LG_OK;
}

static int fire(lg_motion *motion, int event)
{
    const lg_plan_action *action = &motion->setup->plan->events[event].response;
    double t = motion->progress.t;
    LG_TRY(lg_tell_rider(motion, (lg_change){LG_FIRES, .event = &event}));
    LG_TRY(lg_show_moment(motion, t, motion->y, NULL));
    long long before = motion->progress.moments;
    if (lg_action_has_effect(&action->action)) {
        LG_TRY(act(motion, action, &event));
        LG_TRY(lg_show_moment(motion, t, motion->y, NULL));
    }
    LG_TRY(lg_record_firing(motion, event, before, t, motion->y));
    return act_on_impacts(motion);
}

static int fire_due_events(lg_motion *motion)
{
    LG_TRY(act_on_impacts(motion));
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        bool ticks;
        LG_TRY(lg_clock_check(motion, k, &ticks));
        LG_TRY(motion->events.watches[k].due ? fire(motion, k) : LG_OK);
        LG_TRY(ticks ? lg_clock_wind(motion, k) : LG_OK);
        LG_TRY(ticks ? lg_tell_rider(motion, (lg_change){LG_WINDS, .event = &k}) : LG_OK);
    }
    return lg_tell_rider(motion, (lg_change){.kind = LG_LEAVES});
}

int lg_handle_stop(lg_motion *motion, const lg_stop *stop)
{
    motion->watchdog.last_switch = stop->switches ? motion->watchdog.last_switch : LG_NONE;
    LG_TRY(lg_tell_rider(motion, (lg_change){LG_ARRIVES, .stop = stop}));
    LG_TRY(lg_jump(motion, (lg_jump_cause){.stop = stop}));
    LG_TRY(fire_due_events(motion));
    return stop->s < 1 ? lg_watchdog_count_stop(motion, !stop->switches && !stop->events) : LG_OK;
}

int lg_handle_start(lg_motion *motion)
{
    bool written = motion->progress.phase == LG_PHASE_RESUMING;
    motion->progress.phase = LG_PHASE_MOVING;
    motion->now.struck.count = 0;
    LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_ARRIVES}));
    LG_TRY(lg_jump(motion, (lg_jump_cause){.written = written}));
    return fire_due_events(motion);
}
