/* Searching an accepted step for the first thing that must stop it. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "events/collisions.h"
#include "linear/vector.h"

#include <float.h>

/* A nudge's size, in the model's units, and the part of its effect that is left if it is undone. */
static const double NUDGE = 1e-7, UNDONE = 1e-4;

/* Accelerations that the constraints cancel keep the rounding of those that the
 * forces would give. */
static int add_cancelled_noise(lg_motion *motion, const lg_signal *signal, double t, double *noise)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (!(signal->value.depends & LG_ACCELERATION) || dynamics->rows.solver->rows == 0) {
        return LG_OK;
    }
    double pace = lg_dynamics_free_acceleration(dynamics, t, motion->probe), cancelled;
    for (int j = 0; j < motion->system->velocities; j++) {
        dynamics->banks.at[LG_BANK_RATE][motion->system->positions + j] =
            pace * dynamics->scale.unit[j];
    }
    LG_TRY(lg_motion_read_noise(motion, signal, &cancelled));
    *noise = lg_larger(*noise, cancelled);
    return LG_OK;
}

/* side * signal, along the motion's step. */
typedef struct sampled {
    lg_motion *motion;
    const lg_signal *signal;
    double side;
} sampled;

static int sample_signal(void *self, double s, double *value, double *noise)
{
    const sampled *own = self;
    lg_motion *motion = own->motion;
    const lg_signal *signal = own->signal;
    LG_TRY(lg_motion_view(motion, s));
    LG_TRY(lg_motion_read(motion, &signal->value, lg_motion_time(motion, s), motion->probe, value));
    *value *= own->side;
    LG_TRY(lg_motion_read_noise(motion, signal, noise));
    return add_cancelled_noise(motion, signal, lg_motion_time(motion, s), noise);
}

static bool has_enclosure(const lg_signal *signal)
{
    return !(signal->value.depends & (LG_SOLVED | LG_OPAQUE));
}

/* Puts into the probe the state at s, moved a little in a direction that no model singles out. */
static void nudge_probe(lg_motion *motion, double s)
{
    const lg_system *system = motion->system;
    const lg_progress *progress = &motion->progress;
    double *y = motion->probe, *velocities = y + system->positions;
    lg_path_state(&motion->path, s, y);
    double pace =
        lg_scales_speed(&motion->dynamics.scale, y) + 1 / fabs(progress->end - progress->start);
    for (int j = 0; j < system->velocities; j++) {
        velocities[j] = NUDGE * motion->dynamics.scale.unit[j] * sin(1 + (double)j * j);
    }
    lg_dynamics_displace(&motion->dynamics, y, velocities);
    for (int j = 0; j < system->velocities; j++) {
        velocities[j] =
            lg_path_value(&motion->path, system->positions + j, s) + pace * velocities[j];
    }
}

/* Whether the constraints keep a signal at zero over this step, as a taut cord does its stretch.
 * Then projection undoes what a nudge does to it, and its crossings are only the step's error. */
static int is_held_at_zero(lg_motion *motion, const lg_signal *signal, bool *held)
{
    static const double places[] = {0.382, 1};
    *held = motion->dynamics.rows.solver->rows > 0 && motion->setup->projects;
    for (size_t k = 0; *held && k < sizeof places / sizeof *places; k++) {
        double t = lg_motion_time(motion, places[k]), nudged, projected;
        nudge_probe(motion, places[k]);
        LG_TRY(lg_motion_read(motion, &signal->value, t, motion->probe, &nudged));
        LG_TRY(lg_motion_project_sample(motion, t, motion->probe));
        LG_TRY(lg_motion_read(motion, &signal->value, t, motion->probe, &projected));
        *held = fabs(projected) < UNDONE * fabs(nudged);
    }
    return LG_OK;
}

static bool starts_at_zero(lg_path *path, const lg_guard *guard)
{
    double value = lg_search_value(path, guard->tape, guard->places, 0);
    return fabs(value) <= 100 * lg_search_band(path, guard, 0);
}

/* If side * signal turns negative in (from, *to], sets *found and moves *to there. */
static int find_crossing(lg_motion *motion, const lg_signal *signal, double side, double from,
                         double *to, bool *found)
{
    if (has_enclosure(signal)) {
        if (!lg_search_reserve(&motion->path, signal->value.tape)) {
            return lg_no_memory(&motion->error);
        }
        lg_guard guard = {signal->value.tape, signal->value.places, side, 0, &signal->magnitude};
        double at = *to;
        bool held = false; /* asked first if likely, since searching a step's error is slow */
        bool likely =
            motion->dynamics.rows.solver->rows > 0 && starts_at_zero(&motion->path, &guard);
        LG_TRY(likely ? is_held_at_zero(motion, signal, &held) : LG_OK);
        *found = !held && lg_search_crossing(&motion->path, &guard, from, &at);
        LG_TRY(*found && !likely ? is_held_at_zero(motion, signal, &held) : LG_OK);
        *found = *found && !held;
        *to = *found ? at : *to;
        return LG_OK;
    }
    int which = LG_NONE;
    sampled own = {motion, signal, side};
    int status = lg_search_sampled(&(lg_sampler){&own, 1, sample_signal, &motion->path.samples},
                                   from, to, &which);
    *found = which != LG_NONE;
    return status == LG_NO_MEMORY ? lg_no_memory(&motion->error) : status;
}

bool lg_event_is_watched(const lg_motion *motion, int event)
{
    return motion->events[event].spent == 0 &&
           lg_banks_enabled(&motion->dynamics.banks,
                            motion->setup->plan->events[event].response.part);
}

static double side_of_slope(lg_motion *motion, const lg_signal *signal, double s)
{
    if (!has_enclosure(signal) || !lg_search_reserve(&motion->path, signal->value.tape)) {
        return 0;
    }
    lg_interval slope =
        lg_search_enclose(&motion->path, signal->value.tape, signal->value.places, s, s).slope;
    return (slope.lo > 0) - (slope.hi < 0);
}

/* Finds an event's next crossing in (from, to]. One that is at zero first takes, unseen, the side
 * to which it leaves. */
static int watch_event(lg_motion *motion, int k, double from, double to)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    lg_event_watch *watch = &motion->watches[k];
    double *side = &motion->events[k].side;
    *watch = (lg_event_watch){.at = INFINITY};
    if (event->is_clock || !lg_event_is_watched(motion, k)) {
        return LG_OK;
    }
    if (*side == LG_SIDE_OF_SLOPE) {
        bool held = false;
        LG_TRY(has_enclosure(&event->when) ? is_held_at_zero(motion, &event->when, &held) : LG_OK);
        *side = held ? 0 : side_of_slope(motion, &event->when, from);
    }
    for (int leaving = -1; leaving <= 1; leaving += 2) {
        bool found = false;
        if (*side != -leaving) {
            LG_TRY(find_crossing(motion, &event->when, leaving, from, &to, &found));
        }
        *watch = found ? (lg_event_watch){.at = to, .side = -leaving} : *watch;
    }
    return LG_OK;
}

int lg_event_fires(lg_motion *motion, int event, double side, double t, const double *y,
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

/* Crossings within this much of s are at the same instant. */
static double same_instant(const lg_motion *motion, double s)
{
    return lg_smaller(s + 8 * DBL_EPSILON * (s + fabs(motion->step.t / motion->step.h)), 1);
}

static int show_piece(lg_motion *motion, double from, double to)
{
    const lg_listener *listener = &motion->listener;
    return listener->piece && to > from ? listener->piece(listener->self, motion, from, to) : LG_OK;
}

/* Takes the crossings up to s: their events change side, and those that fire become due. */
static int take_crossings(lg_motion *motion, double s, bool *any_due, bool *acts)
{
    const lg_plan *plan = motion->setup->plan;
    bool viewed = false;
    for (int k = 0; k < plan->event_count; k++) {
        lg_event_watch *watch = &motion->watches[k];
        if (watch->at > s) {
            continue;
        }
        if (!viewed && plan->events[k].only_if.tape) {
            LG_TRY(lg_motion_view(motion, s));
            viewed = true;
        }
        if (motion->events[k].side != 0) {
            LG_TRY(lg_event_fires(motion, k, watch->side, lg_motion_time(motion, s), motion->probe,
                                  &watch->due));
        }
        motion->events[k].side = watch->side;
        *any_due |= watch->due;
        *acts |= watch->due && lg_action_has_effect(&plan->events[k].response.action);
    }
    return LG_OK;
}

/* Events with no action leave the step as it is, so watching a motion does not change it. */
static int record_in_passing(lg_motion *motion, double s)
{
    double t = lg_motion_time(motion, s);
    LG_TRY(lg_motion_view(motion, s));
    LG_TRY(lg_show_moment(motion, t, motion->probe, NULL));
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        if (motion->watches[k].due) {
            LG_TRY(lg_show_firing(motion, k, motion->progress.moments, t, motion->probe));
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
        first = lg_smaller(motion->watches[k].at, first);
    }
    double last = first;
    for (int k = 0; k < count && first <= 1; k++) {
        last = motion->watches[k].at <= same_instant(motion, first)
                   ? lg_larger(motion->watches[k].at, last)
                   : last;
    }
    return last;
}

static int follow_events(lg_motion *motion, lg_stop *stop, double *shown)
{
    int count = motion->setup->plan->event_count;
    bool stops = stop->contacts || stop->switches;
    double limit = same_instant(motion, stop->s);
    for (int k = 0; k < count; k++) {
        LG_TRY(watch_event(motion, k, 0, limit));
    }
    for (double s; (s = next_instant(motion)) <= limit;) {
        bool any_due = false, acts = false, at_stop = stops && same_instant(motion, s) >= stop->s;
        LG_TRY(take_crossings(motion, s, &any_due, &acts));
        if (acts && motion->contacts && lg_contacts_have_struck(motion->contacts)) {
            stop->events = true; /* cutting the step would cut its impulses, so the action waits */
            return take_crossings(motion, limit, &any_due, &acts);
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
        for (int k = 0; k < count; k++) {
            if (motion->watches[k].at <= s) {
                LG_TRY(watch_event(motion, k, s, limit));
            }
        }
    }
    return LG_OK;
}

static int follow_switches(lg_motion *motion, lg_stop *stop)
{
    const lg_system *system = motion->system;
    for (int k = 0; k < system->switches.count; k++) {
        bool found = false;
        LG_TRY(find_crossing(motion, &system->switches.at[k].signal, 1, 0, &stop->s, &found));
        stop->switches |= found;
        motion->last_switch = found ? k : motion->last_switch;
    }
    return LG_OK;
}

int lg_find_stop(lg_motion *motion, lg_stop *stop)
{
    bool stepped = (motion->ops->flags & LG_STEPS_CONTACTS) != 0;
    bool collides = motion->contacts && !stepped, has_events = motion->setup->plan->event_count > 0;
    double shown = 0;
    if (collides || has_events || motion->system->switches.count > 0) {
        LG_TRY(lg_motion_interpolate(motion));
        LG_TRY(follow_switches(motion, stop));
    }
    if (collides) {
        double switch_at = stop->s;
        LG_TRY(lg_collisions_search(motion->contacts, &motion->path, motion->probe, &stop->s,
                                    &stop->contacts));
        stop->switches &= stop->s == switch_at;
    }
    if (has_events) {
        LG_TRY(follow_events(motion, stop, &shown));
    }
    stop->contacts = motion->contacts && stepped ? LG_GAP_CLOSES : stop->contacts;
    return show_piece(motion, shown, stop->s);
}
