#include "sim/loop.h"

#include <float.h>

/* An event ignores a jump that changes its value by less than the fraction UNCHANGED. Just after it
 * has fired, its value is only rounding, and the limit is FIRED_CHANGE times that. */
static const double UNCHANGED = 1e-9, FIRED_CHANGE = 1e3;
/* A clock's ticks must be this fraction of the run's times apart, or rounding merges them. */
static const double SHORTEST_PERIOD = 1e-13;

void lg_events_reset(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->events.states[k] = (lg_event_state){.base = motion->progress.t};
    }
}

void lg_events_forget_step(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->events.watches[k] = (lg_event_watch){.value = NAN};
    }
}

void lg_event_note_firing(lg_motion *motion, int event)
{
    LG_ASSERT(motion->events.watches[event].due);
    motion->events.states[event].spent = motion->setup->plan->events[event].once;
    motion->events.watches[event].due = false;
}

void lg_event_note_action(lg_motion *motion, int event)
{
    if (fabs(motion->events.states[event].side) == 1) {
        motion->events.states[event].side = LG_SIDE_OF_SLOPE;
    }
}

static bool is_watched(const lg_motion *motion, int event)
{
    return motion->events.states[event].spent == 0 &&
           lg_banks_enabled(&motion->dynamics.banks,
                            motion->setup->plan->events[event].response.part);
}

int lg_event_search(lg_motion *motion, int k, double from, double to)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    lg_event_watch *watch = &motion->events.watches[k];
    double *side = &motion->events.states[k].side;
    *watch = (lg_event_watch){.at = INFINITY};
    if (event->is_clock || !is_watched(motion, k)) {
        return LG_OK;
    }
    if (*side == LG_SIDE_OF_SLOPE) {
        LG_TRY(lg_side_of_slope(motion, &event->when, from, side));
    }
    for (int leaving = -1; leaving <= 1; leaving += 2) {
        bool found = false;
        if (*side != -leaving) {
            LG_TRY(lg_find_crossing(motion, &event->when, leaving, from, &to, &found));
        }
        *watch = found ? (lg_event_watch){.at = to, .side = -leaving} : *watch;
    }
    return LG_OK;
}

/* Whether an event's crossing to `side` fires it, at this state. */
static int fires_now(lg_motion *motion, int event, double side, double t, const double *y,
                     bool *fires)
{
    const lg_plan_event *planned = &motion->setup->plan->events[event];
    double condition = 1;
    *fires = planned->is_clock || planned->direction == 0 || planned->direction == side;
    if (*fires && planned->only_if.tape) {
        LG_TRY(lg_motion_read(motion, &planned->only_if, t, y, &condition));
    }
    *fires = *fires && condition > 0;
    return LG_OK;
}

int lg_events_take_crossings(lg_motion *motion, double s, bool *any_due, bool *acts)
{
    const lg_plan *plan = motion->setup->plan;
    bool viewed = false;
    for (int k = 0; k < plan->event_count; k++) {
        lg_event_watch *watch = &motion->events.watches[k];
        if (watch->at > s) {
            continue;
        }
        if (!viewed && plan->events[k].only_if.tape) {
            LG_TRY(lg_motion_view(motion, s));
            viewed = true;
        }
        if (motion->events.states[k].side != 0) {
            LG_TRY(fires_now(motion, k, watch->side, lg_motion_time(motion, s), motion->probe,
                             &watch->due));
        }
        motion->events.states[k].side = watch->side;
        *any_due |= watch->due;
        *acts |= watch->due && lg_action_has_effect(&plan->events[k].response.action);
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
    return !motion->setup->plan->events[k].is_clock && is_watched(motion, k);
}

int lg_events_note_values(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        double side;
        motion->events.watches[k].value = NAN;
        if (has_side(motion, k)) {
            LG_TRY(read_event(motion, k, &motion->events.watches[k].value, &side));
        }
    }
    return LG_OK;
}

int lg_events_follow_jump(lg_motion *motion, bool may_fire)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        double value, side, *kept = &motion->events.states[k].side;
        if (!has_side(motion, k)) {
            continue;
        }
        LG_TRY(read_event(motion, k, &value, &side));
        double before = motion->events.watches[k].value;
        bool stayed = fabs(value - before) <=
                      fabs(before) * (*kept == LG_SIDE_OF_SLOPE ? FIRED_CHANGE : UNCHANGED);
        if (stayed || (may_fire && side == 0)) {
            continue;
        }
        if (may_fire && side == -*kept && !motion->events.watches[k].due) {
            LG_TRY(fires_now(motion, k, side, motion->progress.t, motion->y,
                             &motion->events.watches[k].due));
        }
        *kept = side == 0 && *kept == LG_SIDE_OF_SLOPE ? *kept : side;
    }
    return LG_OK;
}

/* A tick within rounding of the end is at the end. */
static double next_tick(const lg_motion *motion, int k)
{
    const lg_event_state *clock = &motion->events.states[k];
    const lg_progress *progress = &motion->progress;
    double tick = clock->base + progress->direction * clock->ticks * clock->period;
    return fabs(tick - progress->end) <= 4 * DBL_EPSILON * (fabs(tick) + fabs(clock->base))
               ? progress->end
               : tick;
}

static bool is_ticking(const lg_motion *motion, int k)
{
    return motion->setup->plan->events[k].is_clock && motion->events.states[k].spent == 0;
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

int lg_clock_wind(lg_motion *motion, int k)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    lg_event_state *clock = &motion->events.states[k];
    const lg_progress *progress = &motion->progress;
    double period;
    LG_TRY(lg_motion_read(motion, &event->when.value, progress->t, motion->y, &period));
    if (!(period > SHORTEST_PERIOD * (fabs(progress->start) + fabs(progress->end)) &&
          isfinite(period))) {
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

int lg_clock_check(lg_motion *motion, int k, bool *ticks)
{
    const lg_progress *progress = &motion->progress;
    *ticks = is_ticking(motion, k) && (next_tick(motion, k) - progress->t) * progress->direction <=
                                          4 * DBL_EPSILON * fabs(progress->t);
    return *ticks && is_watched(motion, k)
               ? fires_now(motion, k, 0, progress->t, motion->y, &motion->events.watches[k].due)
               : LG_OK;
}
