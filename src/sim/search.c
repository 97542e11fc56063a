/* Searching an accepted step for the first thing that must stop it. */
#include "sim/loop.h"

#include "linear/vector.h"

#include <float.h>

/* Crossings within this much of s are at the same instant. */
static double same_instant(const lg_motion *motion, double s)
{
    return lg_smaller(s + 8 * DBL_EPSILON * (s + fabs(motion->trial.step.t / motion->trial.step.h)),
                      1);
}

static int show_piece(lg_motion *motion, double from, double to)
{
    const lg_listener *listener = &motion->listener;
    return listener->piece && to > from ? listener->piece(listener->self, motion, from, to) : LG_OK;
}

/* Events with no action leave the step as it is, so watching a motion does not change it. */
static int record_in_passing(lg_motion *motion, double s)
{
    double t = lg_motion_time(motion, s);
    LG_TRY(lg_motion_view(motion, s));
    LG_TRY(lg_show_moment(motion, t, motion->probe, NULL));
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        if (motion->events.watches[k].due) {
            LG_TRY(lg_record_firing(motion, k, motion->progress.moments, t, motion->probe));
        }
    }
    return LG_OK;
}

/* The last crossing at the instant of the first, or infinity. */
static double next_instant(const lg_motion *motion)
{
    int count = motion->setup->plan->event_count;
    double first = INFINITY;
    for (int k = 0; k < count; k++) {
        first = lg_smaller(motion->events.watches[k].at, first);
    }
    double last = first;
    for (int k = 0; k < count && first <= 1; k++) {
        last = motion->events.watches[k].at <= same_instant(motion, first)
                   ? lg_larger(motion->events.watches[k].at, last)
                   : last;
    }
    return last;
}

static int follow_events(lg_motion *motion, lg_stop *stop, double *shown)
{
    int count = motion->setup->plan->event_count;
    bool stops = stop->contacts || stop->switches;
    double limit = same_instant(motion, stop->s);
    for (int k = count - 1; k >= 0; k--) {
        LG_TRY(lg_event_search(motion, k, 0, limit));
    }
    for (double s; (s = next_instant(motion)) <= limit;) {
        bool any_due = false, acts = false, at_stop = stops && same_instant(motion, s) >= stop->s;
        LG_TRY(lg_events_take_crossings(motion, s, &any_due, &acts));
        if (acts && motion->contacts && lg_contacts_have_struck(motion->contacts)) {
            stop->events = true; /* cutting the step would cut its impulses, so the action waits */
            return lg_events_take_crossings(motion, limit, &any_due, &acts);
        }
        if (acts || (at_stop && any_due)) {
            *stop = at_stop ? (lg_stop){lg_larger(s, stop->s), stop->contacts, stop->switches, true}
                            : (lg_stop){.s = s, .events = true};
            return LG_OK;
        }
        if (any_due) {
            LG_TRY(show_piece(motion, *shown, s));
            *shown = s;
            LG_TRY(record_in_passing(motion, s));
        }
        for (int k = count - 1; k >= 0; k--) {
            if (motion->events.watches[k].at <= s) {
                LG_TRY(lg_event_search(motion, k, s, limit));
            }
        }
    }
    return LG_OK;
}

int lg_find_stop(lg_motion *motion, lg_stop *stop)
{
    bool stepped = (motion->method.flags & LG_STEPS_CONTACTS) != 0;
    bool collides = motion->contacts && !stepped, has_events = motion->setup->plan->event_count > 0;
    double shown = 0;
    if (collides || has_events) {
        LG_TRY(lg_motion_interpolate(motion));
    }
    if (stop->switches && motion->contacts && lg_contacts_have_struck(motion->contacts)) {
        stop->s = 1; /* cutting the step would cut its impulses, so a switch waits */
    }
    if (collides) {
        double switch_at = stop->s;
        LG_TRY(lg_collisions_search(motion->contacts, &motion->trial.path, motion->probe, &stop->s,
                                    &stop->contacts));
        stop->switches &= stop->s == switch_at;
    }
    if (has_events) {
        LG_TRY(follow_events(motion, stop, &shown));
        LG_TRY(lg_events_review(motion, stop->s));
    }
    stop->contacts = motion->contacts && stepped ? LG_GAP_CLOSES : stop->contacts;
    return show_piece(motion, shown, stop->s);
}
