/* The directions at the start: the derivative of all that lg_motion_begin does. */
#include "tangent/state.h"

#include "linear/vector.h"

#include <stdlib.h>

static double *row_at(const lg_directions *t, lg_bundle x, lg_place place)
{
    return lg_bundle_row(x, lg_directions_row(t, place));
}

/* The number at a place follows a formula, except along the direction whose unknown it is. */
static int follow_formula(lg_directions *t, lg_bundle x, lg_place place, lg_local e, int function)
{
    double *row = row_at(t, x, place);
    LG_TRY(lg_directions_apply(t, e, function, x, t->numbers, NULL));
    for (int l = 0; l < x.width; l++) {
        row[l] = l < t->count && t->unknowns[l] == place ? row[l] : t->numbers[l];
    }
    return LG_OK;
}

static int follow_derived(lg_directions *t, lg_bundle x, int i)
{
    lg_place place = lg_place_in(LG_BANK_DATA, t->motion->setup->start->parameters[i].index);
    lg_local e;
    LG_TRY(lg_localize(t, &t->derivatives->derived[i], LG_ROOM_FIRST, &e));
    return follow_formula(t, x, place, e, 0);
}

int lg_follow_parameters(lg_directions *t, lg_bundle x, int count, const lg_write *writes)
{
    const lg_start *start = t->motion->setup->start;
    for (int i = 0; i < start->parameter_count && count > 0; i++) {
        int index = start->parameters[i].index;
        bool follows = t->motion->follows[index - LG_DATA_PARAMETERS] &&
                       !lg_is_written(count, writes, lg_place_in(LG_BANK_DATA, index));
        LG_TRY(follows ? follow_derived(t, x, i) : LG_OK);
    }
    return LG_OK;
}

int lg_follow_latches(lg_directions *t, lg_bundle x, const lg_writes *writes)
{
    const lg_latches *latches = &t->motion->setup->plan->latches;
    lg_local e;
    LG_TRY(lg_localize(t, &t->derivatives->latches, LG_ROOM_FIRST, &e));
    for (int k = 0; k < latches->count; k++) {
        lg_place flag = lg_place_in(LG_BANK_DATA, t->system->flag_offset + latches->parts[k]);
        if (lg_banks_enabled(&t->motion->dynamics.banks, latches->parts[k]) &&
            (!writes || lg_is_written(writes->count, writes->at, flag))) {
            LG_TRY(follow_formula(t, x, latches->places[k], e, k));
        }
    }
    return LG_OK;
}

static int follow_start(lg_directions *t, int count, const lg_write *writes)
{
    const lg_start *start = t->motion->setup->start;
    const lg_writes *settings = &t->motion->setup->writes;
    lg_local values;
    LG_TRY(lg_localize(t, &t->derivatives->initial, LG_ROOM_SECOND, &values));
    for (int i = 0; i < start->parameter_count + start->value_count; i++) {
        int value = i - start->parameter_count;
        lg_place place = value < 0 ? lg_place_in(LG_BANK_DATA, start->parameters[i].index)
                                   : lg_place_in(LG_BANK_STATE, start->value_index[value]);
        if (!lg_is_written(count, writes, place) &&
            !lg_is_written(settings->count, settings->at, place)) {
            LG_TRY(value < 0 ? follow_derived(t, t->x, i)
                             : follow_formula(t, t->x, place, values, value));
        }
    }
    return lg_follow_latches(t, t->x, NULL);
}

/* The velocity that is a direction's unknown though it was left out, or LG_NONE. */
static int freed_velocity(const lg_directions *t, int l)
{
    int j = t->unknowns[l] - lg_place_in(LG_BANK_STATE, t->system->positions);
    return j >= 0 && j < t->system->velocities && !t->motion->given[j] ? j : LG_NONE;
}

/* Solves for the directions that count this velocity as given too. */
static int solve_left_out(lg_directions *t, int count, int freed)
{
    const lg_system *system = t->system;
    bool *given = t->motion->given, any = false;
    if (freed != LG_NONE) {
        given[freed] = true;
    }
    for (int j = 0; j < system->velocities; j++) {
        any |= !given[j];
    }
    int status = any ? lg_solve_left_out(t, given) : LG_OK;
    if (freed != LG_NONE) {
        given[freed] = false;
    }
    lg_bundle solved = {t->jumps.solution.at, t->count};
    for (int l = 0; l < count && any && status == LG_OK; l++) {
        for (int j = 0; j < system->velocities && freed_velocity(t, l) == freed; j++) {
            lg_bundle_row(t->x, system->positions + j)[l] =
                lg_bundle_row(solved, system->positions + j)[l];
        }
    }
    return status;
}

static int solve_all_left_out(lg_directions *t, int count)
{
    const lg_pattern *pattern = &t->system->structure->pattern;
    for (int l = -1; l < count && lg_pattern_entries(pattern) > pattern->variables; l++) {
        int freed = l < 0 ? LG_NONE : freed_velocity(t, l);
        LG_TRY(l < 0 || freed != LG_NONE ? solve_left_out(t, count, freed) : LG_OK);
    }
    return LG_OK;
}

/* Exchanges the motion's start with what it was before its joints were set, and looks at that. */
static int exchange_start(lg_motion *motion)
{
    lg_posing *posing = &motion->start_pose;
    for (int i = 0; i < motion->system->length; i++) {
        double value = motion->y[i];
        motion->y[i] = posing->before.at[i];
        posing->before.at[i] = value;
    }
    for (int j = 0; j < motion->system->velocities; j++) {
        bool given = motion->given[j];
        motion->given[j] = posing->given.at[j];
        posing->given.at[j] = given;
    }
    return lg_dynamics_choose_rows(&motion->dynamics, motion->progress.t, motion->y);
}

static int follow_start_pose(lg_directions *t, int count)
{
    lg_motion *motion = t->motion;
    if (motion->start_pose.settings.count > 0 && motion->start_pose.has_solved) {
        int status = exchange_start(motion);
        status = status == LG_OK ? solve_all_left_out(t, count) : status;
        int restored = exchange_start(motion);
        LG_TRY(status != LG_OK ? status : restored);
    }
    LG_TRY(lg_follow_pose(t, &motion->start_pose, t->x, count, t->unknowns, (lg_bundle){0}));
    lg_banks_look(&motion->dynamics.banks, motion->progress.t, motion->y);
    return motion->start_pose.settings.count > 0 ? lg_follow_latches(t, t->x, NULL) : LG_OK;
}

/* Where setting a joint would give the velocities, its direction has them from that pose. */
static int seed_velocities(lg_directions *t, int count, bool *has_run, lg_bundle posed)
{
    LG_TRY(lg_seed_unset_joints(t, count, has_run));
    lg_banks_look(&t->motion->dynamics.banks, t->motion->progress.t, t->motion->y);
    LG_TRY(lg_constrain_positions(t, t->motion->progress.t, t->motion->y, t->x));
    lg_copy(t->system->length * t->count, posed.at, t->x.at);
    LG_TRY(solve_all_left_out(t, count));
    for (int l = 0; l < count; l++) {
        for (int i = 0; i < t->system->length && has_run[l]; i++) {
            lg_bundle_row(t->x, i)[l] = lg_bundle_row(posed, i)[l];
        }
    }
    return lg_constrain_velocities(t, t->motion->progress.t, t->motion->y, t->x);
}

static int seed(lg_directions *t, int count, int write_count, const lg_write *writes)
{
    lg_motion *motion = t->motion;
    lg_banks_look(&motion->dynamics.banks, motion->progress.t, motion->y);
    LG_TRY(follow_start(t, write_count, writes));
    LG_TRY(follow_start_pose(t, count));
    lg_pool pool = {0};
    bool *has_run = LG_TAKE(&pool, bool, count);
    lg_bundle posed = {LG_TAKE(&pool, double, (size_t)t->system->length * t->count), t->count};
    int status =
        pool.failed ? lg_no_memory(&motion->error) : seed_velocities(t, count, has_run, posed);
    lg_pool_clear(&pool);
    LG_TRY(status);
    return lg_first_not_finite(t->rows * t->count, t->x.at) < 0 ? LG_OK : LG_RETRY;
}

int lg_directions_seed(lg_directions *t, int count, const lg_place *places, int write_count,
                       const lg_write *writes)
{
    lg_clear(t->rows * t->count, t->x.at);
    lg_clear(t->count, t->growth);
    lg_carrier_reset(t, 0);
    t->first_growing = t->count;
    for (int l = 0; l < t->count; l++) {
        t->unknowns[l] = l < count ? places[l] : LG_NONE;
        if (l < count && !lg_is_joint_place(places[l])) {
            row_at(t, t->x, places[l])[l] = 1;
        }
    }
    if (count > 0 && t->motion->setup->assembly) {
        return lg_directions_refuse(t, t->motion->progress.t,
                                    "the run assembles its start; give positions that follow the "
                                    "parameters, or call m:assemble first",
                                    LG_NONE);
    }
    return count == 0 ? LG_OK
                      : lg_directions_explain(t, t->motion->progress.t,
                                              seed(t, count, write_count, writes));
}

void lg_directions_set(lg_directions *t, int direction, const double *change)
{
    for (int i = 0; i < t->rows; i++) {
        lg_bundle_row(t->x, i)[direction] = i < t->system->length ? change[i] : 0;
    }
    for (int i = 0; i < t->system->length; i++) {
        t->carrier.size[(size_t)i * t->count + direction] = 0;
    }
    t->unknowns[direction] = LG_NONE;
    t->carrier.has_rate = t->halt.is_recent = false;
}

int lg_directions_resume(lg_directions *t, int count, const lg_write *writes)
{
    const lg_motion *motion = t->motion;
    if (count > 0 && t->halt.is_recent && t->halt.has_stopped) {
        return lg_directions_refuse(t, motion->progress.t,
                                    "values were set after an action had stopped the run", LG_NONE);
    }
    for (int i = 0; i < count; i++) {
        if (!lg_is_joint_place(writes[i].place)) {
            lg_clear(t->count, row_at(t, t->x, writes[i].place));
        }
    }
    t->carrier.has_rate = t->halt.is_recent = false;
    lg_banks_look(&t->motion->dynamics.banks, motion->progress.t, motion->y);
    LG_TRY(lg_follow_parameters(t, t->x, count, writes));
    return count > 0 ? lg_follow_pose(t, &t->motion->now.pose, t->x, 0, NULL, (lg_bundle){0})
                     : LG_OK;
}
