/* When events fire: at crossings within a step, at the edges of edges.h, and across jumps. */
#include "sim/loop.h"

/* An event ignores a jump that changes its value by less than the fraction UNCHANGED. Just after it
 * has fired, its value is only rounding, and the limit is FIRED_CHANGE times that. */
static const double UNCHANGED = 1e-9, FIRED_CHANGE = 1e3;
/* Fractions of a step: one over which only a jump changes a value much, and one within which the
 * motion makes up for what projection has taken back. */
static const double INSTANT = 1e-6, SETBACK = 1e-3;
/* An expression is read beside an edge at least this fraction of a step away, and so many roundings
 * of the edge's operand and of the time. */
static const double LEAST_CLEARANCE = 1e-10, CLEARING_ROUNDINGS = 64;

/* Two branches that were meant to meet, but were typed with rounded constants such as 0.33333333,
 * differ by less than so many times their noise. */
static const double ROUNDED_BRANCHES = 1e9;
/* A step is reviewed this far along: late, but clear of the crossing that may end it. */
static const double REVIEWED_AT = 0.9;

void lg_events_reset(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->events.states[k] =
            (lg_event_state){.base = motion->progress.t, .before = NAN, .edge_time = NAN};
    }
}

void lg_events_forget_step(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->events.watches[k] = (lg_event_watch){0};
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
    lg_event_state *state = &motion->events.states[event];
    if (fabs(state->side) == 1 && state->jumped == 0) {
        lg_bounces_note_action(&state->bounces, state->side);
        state->side = LG_SIDE_OF_SLOPE;
    }
}

static bool is_watched(const lg_motion *motion, int event)
{
    const lg_plan_event *planned = &motion->setup->plan->events[event];
    return motion->events.states[planned->owner].spent == 0 &&
           lg_banks_enabled(&motion->dynamics.banks, planned->response.part);
}

static bool has_side(const lg_motion *motion, int k)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    return !event->is_clock && event->leap == LG_ZERO && is_watched(motion, k);
}

/* A signal's value, and its side of zero, which is 0 within rounding. */
typedef struct reading {
    double value, noise, side;
} reading;

static int read_signal(lg_motion *motion, const lg_signal *signal, double t, const double *y,
                       reading *read)
{
    LG_TRY(lg_motion_read(motion, &signal->value, t, y, &read->value));
    LG_TRY(lg_motion_read_noise(motion, signal, &read->noise));
    read->side = (read->value > read->noise) - (read->value < -read->noise);
    return LG_OK;
}

/* It reads the states that the signal's search does: projected ones if it has no enclosure. */
static int read_on_path(lg_motion *motion, const lg_signal *signal, double s, reading *read)
{
    LG_TRY(lg_has_enclosure(signal) ? lg_motion_state(motion, s, motion->probe)
                                    : lg_motion_view(motion, s));
    return read_signal(motion, signal, lg_motion_time(motion, s), motion->probe, read);
}

/* Whether a crossing is a jump. One that goes against the slope must be. Besides, the cut of atan
 * is steep behind, and not ahead, and a pole is further from zero than either side. */
static int is_jump(lg_motion *motion, const lg_signal *signal, const lg_event_watch *crossing,
                   bool *jumps)
{
    double s = crossing->at;
    reading behind, here, ahead;
    *jumps = false;
    if (signal->value.depends & LG_SOLVED) {
        return LG_OK;
    }
    LG_TRY(read_on_path(motion, signal, s, &here));
    LG_TRY(read_on_path(motion, signal, s - INSTANT, &behind));
    LG_TRY(read_on_path(motion, signal, s + INSTANT, &ahead));
    double size = fabs(here.value), change = fabs(ahead.value - here.value);
    bool is_off_zero = size > FIRED_CHANGE * here.noise;
    bool is_against = is_off_zero && lg_signal_rate(motion, signal, s) * crossing->side < 0;
    bool is_cut = is_off_zero && size > change && fabs(here.value - behind.value) > 10 * change;
    bool is_pole =
        behind.side * ahead.side < 0 && size > fmax(fabs(behind.value), fabs(ahead.value));
    *jumps = is_against || is_cut || is_pole;
    return LG_OK;
}

/* The stop at a jump may have put the state back before it. The jump is then passed once more, in
 * silence, unless an action has turned the motion round. */
static int pass_jump_again(lg_motion *motion, int k, double *from)
{
    const lg_signal *when = &motion->setup->plan->events[k].when;
    lg_event_state *state = &motion->events.states[k];
    reading read;
    state->jumped = 0;
    LG_TRY(read_on_path(motion, when, *from, &read));
    if (read.side == -state->side && read.side != 0) {
        double to = *from + SETBACK;
        bool found;
        LG_TRY(lg_find_crossing(motion, when, read.side, *from, &to, &found));
        *from = found ? to : *from;
        state->side = found ? state->side : read.side;
    }
    return LG_OK;
}

/* The s of the first crossing of an event's edges, or infinity. */
static double first_edge(const lg_motion *motion, int k)
{
    const lg_plan *plan = motion->setup->plan;
    double first = INFINITY;
    for (int i = k + 1; i < plan->event_count && plan->events[i].owner == k; i++) {
        first = fmin(motion->events.watches[i].at, first);
    }
    return first;
}

/* Time stepping changes the contact forces, and by impacts the velocities, from one step to the
 * next. A force is known only once its step is taken, so that crossing is put at the step's end. */
static int find_jump_between_steps(lg_motion *motion, int k, double to)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    unsigned depends = event->when.value.depends;
    double side = motion->events.states[k].side;
    reading read;
    if (event->owner != k || fabs(side) != 1 || !(depends & (LG_SOLVED | LG_VELOCITY))) {
        return LG_OK;
    }
    LG_TRY(read_on_path(motion, &event->when, 0, &read));
    if (depends & LG_SOLVED ? read.side != side : read.side == -side) {
        motion->events.watches[k] =
            (lg_event_watch){.at = depends & LG_SOLVED ? to : 0, .side = read.side};
    }
    return LG_OK;
}

int lg_event_search(lg_motion *motion, int k, double from, double to)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    lg_event_watch *watch = &motion->events.watches[k];
    double *side = &motion->events.states[k].side;
    *watch = (lg_event_watch){.at = INFINITY};
    if (!has_side(motion, k)) {
        return LG_OK;
    }
    if (*side == LG_SIDE_OF_SLOPE) {
        double rate;
        LG_TRY(lg_leaving_rate(motion, &event->when, from, &rate));
        *side = (rate > 0) - (rate < 0);
        lg_bounces_note_rate(&motion->events.states[k].bounces, rate);
    }
    LG_TRY(motion->events.states[k].jumped != 0 ? pass_jump_again(motion, k, &from) : LG_OK);
    if (from == 0 && motion->contacts && lg_contacts_are_stepped(motion->contacts)) {
        LG_TRY(find_jump_between_steps(motion, k, to));
        if (watch->at <= to) {
            return LG_OK;
        }
    }
    /* An action at an edge discards the rest of the step, so the search goes only well past the
     * first edge, and starts again from there. */
    double edge = first_edge(motion, k), beyond = edge + fmax(edge - from, INSTANT);
    if (beyond < to) {
        to = beyond;
        *watch = (lg_event_watch){.at = edge, .side = *side};
    }
    for (int leaving = -1; leaving <= 1; leaving += 2) {
        const lg_signal *signal = event->has_edges ? &event->sides[leaving > 0] : &event->when;
        bool found = false;
        if (*side != -leaving) {
            LG_TRY(lg_find_crossing(motion, signal, leaving, from, &to, &found));
        }
        *watch = found ? (lg_event_watch){.at = to, .side = -leaving} : *watch;
    }
    return LG_OK;
}

/* Makes an event due if its condition holds at this state. `rise` is 1 if it passed zero rising, -1
 * if falling, and 0 if both. */
static int note_passage(lg_motion *motion, int event, double rise, double t, const double *y)
{
    const lg_plan_event *planned = &motion->setup->plan->events[event];
    double condition = 1;
    if (planned->direction * rise < 0) {
        return LG_OK;
    }
    if (planned->only_if.tape) {
        LG_TRY(lg_motion_read(motion, &planned->only_if, t, y, &condition));
    }
    if (isnan(condition)) {
        lg_warn_of_undefined(motion, event, "only_if");
    }
    motion->events.watches[event].due |= condition > 0;
    return LG_OK;
}

static int note_passage_in_step(lg_motion *motion, int event, double rise, double s)
{
    LG_TRY(motion->setup->plan->events[event].only_if.tape ? lg_motion_view(motion, s) : LG_OK);
    return note_passage(motion, event, rise, lg_motion_time(motion, s), motion->probe);
}

/* How far from s, as a fraction of the step, this edge is surely passed, and with it any other that
 * differs from it only by rounding. */
static int find_clearance(lg_motion *motion, const lg_plan_event *edge, double s, double *clearance)
{
    const lg_step *step = &motion->trial.step;
    reading behind, ahead;
    LG_TRY(read_on_path(motion, &edge->operand, s - INSTANT, &behind));
    LG_TRY(read_on_path(motion, &edge->operand, s + INSTANT, &ahead));
    double rate = fabs(ahead.value - behind.value) / (2 * INSTANT);
    double rounding = ahead.noise + (edge->repeats ? DBL_EPSILON : 0);
    double least =
        fmax(LEAST_CLEARANCE, CLEARING_ROUNDINGS * DBL_EPSILON * fabs(step->t / step->h));
    *clearance = fmax(least, fmin(CLEARING_ROUNDINGS * rounding / rate, INSTANT));
    return LG_OK;
}

/* An expression on one side of an edge. */
typedef struct limit {
    double value, noise, doubt;
    double away; /* the sign of its change, going away from the edge */
} limit;

/* The change from one `offset` to two bounds the change from the edge to the first, even for a
 * square root. */
static int read_limit(lg_motion *motion, const lg_signal *signal, double s, double offset,
                      limit *found)
{
    reading near, far;
    LG_TRY(read_on_path(motion, signal, s + offset, &near));
    LG_TRY(read_on_path(motion, signal, s + 2 * offset, &far));
    double change = far.value - near.value;
    *found = (limit){near.value, near.noise, 4 * (fabs(change) + near.noise),
                     (change > 0) - (change < 0)};
    return LG_OK;
}

/* One warning is enough, so the expression is then watched no more. */
static void judge_leap(lg_motion *motion, int k, const limit *before, const limit *after)
{
    double rounded = ROUNDED_BRANCHES * (before->noise + after->noise);
    if (fabs(after->value - before->value) > before->doubt + after->doubt + rounded) {
        motion->events.states[k].spent = 1;
        lg_warn_of_leap(motion, k);
    }
}

/* The expression of the edge's owner may jump at s. It fires if it jumps to zero, or if it has just
 * come to zero and jumps back. A jump across zero is left to its own search. */
static int cross_edge(lg_motion *motion, int k, double s)
{
    const lg_plan_event *edge = &motion->setup->plan->events[k];
    const lg_signal *when = &motion->setup->plan->events[edge->owner].when;
    lg_event_state *state = &motion->events.states[edge->owner];
    double clearance, t = lg_motion_time(motion, s), *side = &state->side;
    limit before, after;
    LG_TRY(find_clearance(motion, edge, s, &clearance));
    if (fabs(t - state->edge_time) <= fabs(clearance * motion->trial.step.h)) {
        return LG_OK; /* another edge has shown this jump */
    }
    LG_TRY(read_limit(motion, when, s, -clearance, &before));
    LG_TRY(read_limit(motion, when, s, clearance, &after));
    if (motion->setup->plan->events[edge->owner].leap != LG_ZERO) {
        judge_leap(motion, edge->owner, &before, &after);
        return LG_OK;
    }
    double zero = UNCHANGED * fabs(after.value - before.value) + before.doubt + after.doubt;
    bool arrives = fabs(after.value) <= zero, leaves = fabs(before.value) <= zero;
    if (arrives == leaves || isnan(zero)) {
        return LG_OK;
    }
    state->edge_time = t;
    double far_side = copysign(1, arrives ? before.value : after.value), next = *side;
    if (arrives) {
        double rise = after.away == far_side ? 0 : -far_side;
        LG_TRY(*side != 0 ? note_passage_in_step(motion, edge->owner, rise, s) : LG_OK);
        next = after.away;
    } else if (before.away == far_side) {
        LG_TRY(note_passage_in_step(motion, edge->owner, 0, s));
        next = far_side;
    } else if (*side == 0) {
        next = far_side;
    }
    if (next != *side) { /* it is searched again from here */
        motion->events.watches[edge->owner].at = s;
        motion->events.watches[edge->owner].side = *side = next;
    }
    return LG_OK;
}

/* An action may turn the motion round, and the slope of what is at zero then gives its side. That
 * is the event's own signal only if it did not jump. */
static int prepare_for_action(lg_motion *motion, int k)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    bool jumped = true;
    if (event->owner == k) {
        LG_TRY(is_jump(motion, &event->when, &motion->events.watches[k], &jumped));
        lg_event_note_approach(motion, k, motion->events.watches[k].at);
    } else {
        motion->events.states[k].side = LG_SIDE_OF_SLOPE;
    }
    motion->events.states[event->owner].jumped = jumped;
    return LG_OK;
}

int lg_events_take_crossings(lg_motion *motion, double s, bool *any_due, bool *acts)
{
    const lg_plan *plan = motion->setup->plan;
    for (int k = 0; k < plan->event_count; k++) {
        const lg_event_watch *watch = &motion->events.watches[k];
        int owner = plan->events[k].owner;
        double *side = &motion->events.states[k].side;
        if (watch->at > s) {
            continue;
        }
        if (*side != 0 && *side != watch->side) {
            LG_TRY(owner == k ? note_passage_in_step(motion, k, -*side, s)
                              : cross_edge(motion, k, watch->at));
        }
        *side = watch->side;
        *any_due |= motion->events.watches[owner].due;
        if (motion->events.watches[owner].due &&
            lg_action_has_effect(&plan->events[owner].response.action)) {
            *acts = true;
            LG_TRY(prepare_for_action(motion, k));
        }
    }
    return LG_OK;
}

int lg_events_review(lg_motion *motion, double until)
{
    const lg_plan *plan = motion->setup->plan;
    double s = REVIEWED_AT * until, t = lg_motion_time(motion, s), value;
    bool has_state = false;
    for (int k = 0; k < plan->event_count; k++) {
        const lg_output *when = &plan->events[k].when.value;
        if (plan->events[k].owner != k || !has_side(motion, k)) {
            continue;
        }
        if (!lg_has_enclosure(&plan->events[k].when)) {
            LG_TRY(has_state ? LG_OK : lg_motion_view(motion, s));
            has_state = true;
            LG_TRY(lg_motion_read(motion, when, t, motion->probe, &value));
        } else { /* which reads only the entries that it needs */
            LG_NEED_MEMORY(&motion->error, lg_search_reserve(&motion->trial.path, when->tape));
            value = lg_search_value(&motion->trial.path, when->tape, when->places, s);
        }
        lg_event_note_value(motion, k, value);
    }
    return LG_OK;
}

/* What shows whether an event or an edge has jumped. An edge's signal does not, as it repeats. */
static int read_position(lg_motion *motion, int k, reading *read)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    return read_signal(motion, event->owner == k ? &event->when : &event->operand,
                       motion->progress.t, motion->y, read);
}

int lg_events_note_values(lg_motion *motion)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        reading read = {.value = NAN};
        LG_TRY(has_side(motion, k) ? read_position(motion, k, &read) : LG_OK);
        motion->events.states[k].before = read.value;
    }
    return LG_OK;
}

/* An impact or a switch has taken an event from `before` to `now`. */
static int follow_impact(lg_motion *motion, int k, double before, const reading *now)
{
    lg_event_state *state = &motion->events.states[k];
    double side = fabs(now->value) <= UNCHANGED * fabs(before) ? 0 : now->side;
    if (fabs(state->side) == 1 && side != state->side) {
        LG_TRY(note_passage(motion, k, -state->side, motion->progress.t, motion->y));
        state->jumped = motion->events.watches[k].due;
    }
    state->side = side;
    return LG_OK;
}

static int follow_jump(lg_motion *motion, int k, bool may_fire)
{
    const lg_plan_event *event = &motion->setup->plan->events[k];
    double before = motion->events.states[k].before, *kept = &motion->events.states[k].side;
    bool is_edge = event->owner != k;
    reading now;
    LG_TRY(read_position(motion, k, &now));
    double change = *kept == LG_SIDE_OF_SLOPE && !is_edge ? FIRED_CHANGE : UNCHANGED;
    if (fabs(now.value - before) <= change * (fabs(before) + event->repeats) + now.noise) {
        return LG_OK;
    }
    if (now.side != *kept || fabs(now.value) <= UNCHANGED * fabs(before)) {
        double floor;
        LG_TRY(lg_signal_floor(motion, is_edge ? &event->operand : &event->when, &floor));
        if (fabs(now.value - before) <= floor) {
            return LG_OK;
        }
    }
    if (may_fire && !is_edge) {
        return follow_impact(motion, k, before, &now);
    }
    LG_TRY(is_edge ? read_signal(motion, &event->when, motion->progress.t, motion->y, &now)
                   : LG_OK);
    *kept = now.side == 0 && *kept == LG_SIDE_OF_SLOPE ? *kept : now.side;
    return LG_OK;
}

int lg_events_follow_jump(lg_motion *motion, bool may_fire)
{
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        const lg_plan_event *event = &motion->setup->plan->events[k];
        /* A stop moves the positions only by projecting them, which may carry them over an edge. */
        bool keeps_side = may_fire && (event->has_edges || event->owner != k) &&
                          !(event->when.value.depends & (LG_VELOCITY | LG_SOLVED));
        LG_TRY(has_side(motion, k) && !keeps_side ? follow_jump(motion, k, may_fire) : LG_OK);
        lg_bounces_note_jump(&motion->events.states[k].bounces);
    }
    return LG_OK;
}

int lg_clock_check(lg_motion *motion, int k, bool *ticks)
{
    *ticks = lg_clock_ticks_now(motion, k);
    return *ticks && is_watched(motion, k)
               ? note_passage(motion, k, 0, motion->progress.t, motion->y)
               : LG_OK;
}
