/* The directions across a stop. Each change of the stop is linearized at the unchanged time, and
 * applied to them and to the flow before it. With J for all the changes and tau for the delay,
 *
 *     x+ = J x- + (J flow- - flow+) tau
 *
 * which is the saltation matrix at work (Kong, Payne, Zhu and Johnson 2024). */
#include "tangent/state.h"

#include "contact/state.h"
#include "dynamics/project.h"

/* The flow is continuous if it changes by less than this fraction: modes end a little late. */
static const double CONTINUOUS = 1e-5;
/* An action may leave a position this many units off the constraints. */
static const double ON_CONSTRAINTS = 1e-6;

static double *flow_at(const lg_directions *t, int row)
{
    return lg_bundle_row(t->halt.x, row) + t->count;
}

static int arrive(lg_directions *t, const lg_change *change)
{
    lg_halt *halt = &t->halt;
    int n = t->system->length;
    halt->is_open = true;
    halt->is_timed = change->stop != NULL;
    halt->awaits_gap = halt->is_timed && change->stop->contacts;
    halt->has_changed = !halt->is_timed || change->stop->contacts || change->stop->switches;
    halt->is_in_doubt = halt->is_recent = false;
    halt->causes.count = 0;
    halt->t = change->t;
    lg_copy(n, halt->y, change->y);
    lg_clear(n, halt->flow);
    if (halt->is_timed) {
        LG_TRY(lg_dynamics_derivative(&t->motion->dynamics, halt->t, halt->y, halt->flow));
    }
    for (int i = 0; i < t->rows; i++) {
        lg_copy(t->count, lg_bundle_row(halt->x, i), lg_bundle_row(t->x, i));
        *flow_at(t, i) = halt->is_timed ? lg_directions_flow(t, halt->flow, i) : 0;
    }
    return halt->is_timed ? lg_causes_find(t, change->stop) : LG_OK;
}

static int constrain(lg_directions *t, const double *y)
{
    lg_copy(t->system->length, t->halt.y, y);
    LG_TRY(lg_constrain_positions(t, t->halt.t, y, t->halt.x));
    return lg_constrain_velocities(t, t->halt.t, y, t->halt.x);
}

static int settle(lg_directions *t, const double *y)
{
    const lg_blow *blows = t->halt.rounds.blows.at;
    int count = t->halt.rounds.blows.count;
    LG_TRY(count > 0 ? lg_localize_measures(t) : LG_OK);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && blows[end].round == blows[first].round) {
            end++;
        }
        LG_TRY(t->halt.awaits_gap && first == 0 ? lg_causes_add_gaps(t, end, blows) : LG_OK);
        LG_TRY(lg_follow_round(t, end - first, blows + first));
    }
    t->halt.awaits_gap = false;
    return constrain(t, y);
}

/* A table action reads all its values before it sets any. */
static int act(lg_directions *t, const lg_plan_action *action, const int *event)
{
    const lg_plan *plan = t->motion->setup->plan;
    const lg_slopes *values = event
                                  ? &t->derivatives->events[*event].values
                                  : &t->derivatives->impact_actions[action - plan->impact_actions];
    lg_bundle x = t->halt.x;
    int count = action->action.set_count;
    LG_NEED_MEMORY(&t->motion->error, LG_RESERVE(t->assigned, (long long)count * x.width));
    lg_bundle assigned = {t->assigned.at, x.width};
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_directions_differentiate(t, values, i, t->halt.t, t->motion->y, x,
                                           lg_bundle_row(assigned, i), NULL));
    }
    for (int i = 0; i < count; i++) {
        if (!lg_is_joint_place(action->places[i])) {
            lg_copy(x.width, lg_bundle_row(x, lg_directions_row(t, action->places[i])),
                    lg_bundle_row(assigned, i));
        }
    }
    return LG_OK;
}

static int follow_action(lg_directions *t, const lg_plan_action *action)
{
    const lg_writes *writes = &t->motion->now.writes;
    for (int i = action->action.set_count; i < writes->count; i++) {
        if (lg_is_joint_place(writes->at[i].place) ||
            lg_directions_row(t, writes->at[i].place) < t->known) {
            return lg_directions_refuse(
                t, t->halt.t,
                "the action of '%s' is a function that sets a value; write it "
                "as a table, { set = { [variable] = expression } }",
                action->part);
        }
    }
    t->halt.has_changed |= writes->count > 0;
    lg_copy(t->system->length, t->halt.y, t->motion->y);
    LG_TRY(lg_follow_parameters(t, t->halt.x, writes->count, writes->at));
    return lg_follow_pose(t, &t->motion->now.pose, t->halt.x, action->action.set_count,
                          action->places, (lg_bundle){t->assigned.at, t->halt.x.width});
}

/* A projection from far off the constraints has no simple derivative, since its end depends on
 * Newton's path. A coordinate with no inertia may move far, since its balance fixes the end. */
static int project(lg_directions *t)
{
    const lg_system *system = t->system;
    lg_motion *motion = t->motion;
    double *before = t->state;
    lg_copy(system->length, before, t->halt.y);
    lg_normalize_rotations(system, before);
    lg_banks_look(&motion->dynamics.banks, t->halt.t, before);
    LG_TRY(lg_follow_latches(t, t->halt.x, &motion->now.writes));
    for (int r = 0; r < system->row_count; r++) {
        int j = system->rows[r].balanced, i = j == LG_NONE ? LG_NONE : system->position_of[j];
        if (i != LG_NONE) {
            before[i] = motion->y[i];
        }
    }
    for (int i = 0; i < system->positions; i++) {
        if (fabs(motion->y[i] - before[i]) >
            ON_CONSTRAINTS * lg_scales_unit_of(&motion->dynamics.scale, i)) {
            return lg_directions_refuse(t, t->halt.t,
                                        "an action or a setting leaves the positions off the "
                                        "constraints; set them all so that those hold",
                                        LG_NONE);
        }
    }
    return lg_follow_projection(t);
}

/* A clock's next tick is late by the delay of this one, plus the change of its period. */
static int wind(lg_directions *t, int event)
{
    double *delay = lg_bundle_row(t->halt.x, t->known + event);
    LG_TRY(lg_directions_differentiate(t, &t->derivatives->events[event].when, 0, t->halt.t,
                                       t->motion->y, t->halt.x, t->numbers, NULL));
    for (int l = 0; l < t->count; l++) {
        delay[l] +=
            t->motion->progress.direction * (t->numbers[l] + t->numbers[t->count] * delay[l]);
    }
    return LG_OK;
}

static int island_of_row(const lg_directions *t, int row)
{
    int j = row - t->system->positions;
    return t->motion->contacts && j >= 0 && j < t->system->velocities
               ? t->motion->contacts->set->islands.of[j]
               : LG_NONE;
}

/* Islands have their own delays only if no force on one reads the velocities of another. */
static bool are_islands_apart(const lg_directions *t)
{
    const lg_slopes *forces = &t->derivatives->forces;
    for (int i = 0; i < t->system->length; i++) {
        for (int k = forces->start[i]; k < forces->start[i + 1]; k++) {
            int bank = lg_place_bank(forces->by[k]), own = island_of_row(t, i);
            int other = island_of_row(t, lg_place_index(forces->by[k]));
            if (own != LG_NONE && (bank == LG_BANK_MULTIPLIER ||
                                   (bank != LG_BANK_DATA && other != LG_NONE && other != own))) {
                return false;
            }
        }
    }
    return true;
}

/* The island whose delay an entry of y has. A position has that of the velocities that move it. */
static int island_of_entry(const lg_directions *t, int row)
{
    const lg_slopes *forces = &t->derivatives->forces;
    int island = island_of_row(t, row);
    for (int k = row < t->system->positions ? forces->start[row] : 0;
         row < t->system->positions && k < forces->start[row + 1] && island == LG_NONE; k++) {
        bool is_state = lg_place_bank(forces->by[k]) == LG_BANK_STATE;
        island = is_state ? island_of_row(t, lg_place_index(forces->by[k])) : LG_NONE;
    }
    return island;
}

/* The size of a row of the flow, against which its jump is judged. */
static double flow_size(const lg_directions *t, int row, double speed, double acceleration)
{
    int nq = t->system->positions, moving = nq + t->system->velocities;
    double around = row < t->system->length ? t->change[row] : 0;
    return row < moving ? (row < nq ? speed : acceleration) *
                              lg_scales_unit_of(&t->motion->dynamics.scale, row)
                        : lg_larger(fabs(*flow_at(t, row)), around);
}

/* A contact opens, or sliding ends, just where the other terms cancel. So their size is read at the
 * ends of the step too: the free acceleration, and into `change` the rates of the states. */
static int measure_flow(lg_directions *t, double *acceleration)
{
    lg_motion *motion = t->motion;
    int n = t->system->length, first = n - t->system->states;
    for (int i = first; i < n; i++) {
        t->change[i] = fabs(motion->trial.step.dydt[i]);
    }
    for (int s = 0; s <= 1; s++) {
        lg_local forces;
        lg_path_state(&motion->trial.path, s, t->state);
        double size =
            lg_dynamics_free_acceleration(&motion->dynamics, lg_motion_time(motion, s), t->state);
        *acceleration = isfinite(size) ? lg_larger(size, *acceleration) : *acceleration;
        LG_TRY(first < n ? lg_localize(t, &t->derivatives->forces, LG_ROOM_FIRST, &forces) : LG_OK);
        for (int i = first; i < n; i++) {
            double rate = fabs(forces.at[i]);
            t->change[i] = isfinite(rate) ? lg_larger(rate, t->change[i]) : t->change[i];
        }
    }
    return LG_OK;
}

/* With no one delay, each row in which the flow jumps needs that of its own island. */
static int delay_apart(lg_directions *t)
{
    lg_dynamics *d = &t->motion->dynamics;
    lg_halt *halt = &t->halt;
    double speed = lg_larger(lg_scales_speed(&d->scale, t->motion->accuracy.size),
                             lg_scales_speed(&d->scale, halt->y));
    double acceleration = lg_scales_speed(&d->scale, halt->flow);
    LG_TRY(measure_flow(t, &acceleration));
    acceleration = lg_larger(lg_dynamics_free_acceleration(d, halt->t, halt->y), acceleration);
    acceleration = lg_larger(speed * speed, acceleration); /* the forces may balance just here */
    /* A motion that has been at rest has no speed to judge by. */
    speed = lg_larger(CONTINUOUS * acceleration * fabs(t->motion->trial.step.h), speed);
    bool are_apart = halt->causes.count > 1 && are_islands_apart(t);
    for (int i = 0; i < t->known; i++) {
        double jump = *flow_at(t, i) - lg_directions_flow(t, halt->flow, i);
        int island = are_apart ? island_of_entry(t, i) : LG_NONE;
        const double *delays = island == LG_NONE ? NULL : lg_causes_delays(t, island);
        if (delays) {
            lg_add_multiple(t->count, lg_bundle_row(halt->x, i), jump, delays);
        } else if (fabs(jump) > CONTINUOUS * flow_size(t, i, speed, acceleration)) {
            return lg_causes_refuse(t);
        }
    }
    return LG_OK;
}

static int leave(lg_directions *t, const double *y)
{
    lg_halt *halt = &t->halt;
    const double *delays = lg_causes_delays(t, LG_NONE);
    lg_copy(t->system->length, halt->y, y);
    if (halt->has_changed) {
        LG_TRY(t->motion->contacts ? LG_OK : constrain(t, y));
        LG_TRY(lg_directions_slide(t, halt->t, y, halt->x));
    }
    if (halt->has_changed && halt->is_timed) {
        LG_TRY(lg_dynamics_derivative(&t->motion->dynamics, halt->t, y, halt->flow));
        for (int i = 0; delays && i < t->known; i++) {
            lg_add_multiple(t->count, lg_bundle_row(halt->x, i),
                            *flow_at(t, i) - lg_directions_flow(t, halt->flow, i), delays);
        }
        LG_TRY(delays ? LG_OK : delay_apart(t));
    }
    for (int i = 0; i < t->rows; i++) {
        lg_copy(t->count, lg_bundle_row(t->x, i), lg_bundle_row(halt->x, i));
    }
    halt->is_open = false;
    halt->is_recent = halt->is_timed;
    halt->has_stopped = t->motion->progress.phase == LG_PHASE_STOPPED;
    if (halt->has_changed) {
        t->carrier.has_rate = false;
        lg_directions_renormalize(t, halt->t, true);
        return lg_directions_revive(t, halt->t, y);
    }
    return LG_OK;
}

static int follow(lg_directions *t, const lg_change *change)
{
    switch (change->kind) {
    case LG_ARRIVES:
        return arrive(t, change);
    case LG_REFRACTS:
        return lg_follow_refraction(t);
    case LG_SETTLES:
        return settle(t, change->y);
    case LG_FIRES:
        return t->motion->setup->plan->events[*change->event].is_clock
                   ? lg_causes_add_clock(t, *change->event)
                   : LG_OK;
    case LG_ACTS:
        return act(t, change->action, change->event);
    case LG_HAS_ACTED:
        return follow_action(t, change->action);
    case LG_PROJECTS:
        return project(t);
    case LG_WINDS:
        return wind(t, *change->event);
    default:
        return leave(t, change->y);
    }
}

/* The banks are left as the stop had them. */
int lg_directions_follow(void *self, const lg_change *change)
{
    lg_directions *t = self;
    lg_motion *motion = t->motion;
    lg_banks *banks = &motion->dynamics.banks;
    if (motion->contacts && lg_contacts_are_stepped(motion->contacts)) {
        return lg_directions_refuse(
            t, change->t,
            motion->progress.fallback.stepping
                ? "the contacts are too many or too quick to follow exactly, "
                  "and are taken in fine steps"
                : "moreau takes the contacts in steps; use another integrator",
            LG_NONE);
    }
    double time = banks->data[LG_DATA_TIME], *y = banks->at[LG_BANK_STATE];
    double *rate = banks->at[LG_BANK_RATE];
    lg_copy(t->system->multiplier_count, t->multipliers, banks->multipliers);
    int status = lg_directions_explain(t, change->t, follow(t, change));
    lg_copy(t->system->multiplier_count, banks->multipliers, t->multipliers);
    lg_banks_look(banks, time, y);
    banks->at[LG_BANK_RATE] = rate;
    return status;
}
