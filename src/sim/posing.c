#include "sim/loop.h"

#include "dynamics/initial.h"

#include <stdlib.h>

void lg_posing_release(lg_posing *posing)
{
    free(posing->settings.at);
    free(posing->recency.at);
    free(posing->before.at);
    free(posing->given.at);
}

void lg_posing_serialize(lg_posing *posing, lg_archive *archive)
{
    LG_SERIALIZE_LIST(archive, posing->settings);
    if (posing->settings.count > 0) {
        LG_SERIALIZE_LIST(archive, posing->recency);
        LG_SERIALIZE_LIST(archive, posing->before);
    }
}

/* Of two writes to one joint variable, the later counts. */
static bool add_setting(lg_posing *posing, lg_write write)
{
    lg_joint_setting setting = {.variable = lg_place_index(write.place), .value = write.value};
    for (int i = 0; i < posing->settings.count; i++) {
        if (posing->settings.at[i].variable == setting.variable) {
            posing->settings.at[i] = setting;
            return true;
        }
    }
    return LG_PUSH(posing->settings, setting);
}

int lg_posing_prepare(lg_posing *posing, lg_motion *motion, const lg_writes *writes, int first,
                      const bool *given)
{
    const lg_system *system = motion->system;
    const lg_start *start = motion->setup->start;
    posing->settings.count = 0;
    posing->has_solved = false;
    posing->recency.count = start->joint_variable_count;
    posing->before.count = system->length + system->weight_offset;
    posing->given.count = given ? system->velocities : 0;
    LG_NEED_MEMORY(&motion->error, LG_RESERVE(posing->recency, posing->recency.count) &&
                                       LG_RESERVE(posing->before, posing->before.count) &&
                                       LG_RESERVE(posing->given, posing->given.count));
    memcpy(posing->recency.at, start->recency, (size_t)posing->recency.count * sizeof(int));
    for (int i = 0; i < writes->count; i++) {
        if (lg_is_joint_place(writes->at[i].place)) {
            posing->recency.at[lg_place_index(writes->at[i].place)] = start->latest + 1 + i;
            LG_NEED_MEMORY(&motion->error, i < first || add_setting(posing, writes->at[i]));
        }
    }
    lg_copy(system->length, posing->before.at, motion->y);
    lg_copy(system->weight_offset, posing->before.at + system->length, motion->dynamics.banks.data);
    posing->before.at[system->length + LG_DATA_TIME] = motion->progress.t;
    for (int j = 0; j < posing->given.count; j++) {
        posing->given.at[j] = given[j];
    }
    return LG_OK;
}

lg_pose_request lg_posing_request(const lg_posing *posing, lg_motion *motion)
{
    lg_linkage *const *linkages = motion->setup->plan->linkages;
    const lg_linkage *linkage = linkages[LG_ENABLED_JOINTS];
    if (!lg_linkage_applies(linkage, posing->before.at + linkage->flags)) {
        linkage = linkages[LG_LASTING_JOINTS];
    }
    return (lg_pose_request){.model = motion->setup->model,
                             .linkage = linkage,
                             .count = posing->settings.count,
                             .settings = posing->settings.at,
                             .recency = posing->recency.at,
                             .error = &motion->error};
}

static int carry_out(const lg_posing *posing, lg_motion *motion, bool *given)
{
    lg_doubles *x = &motion->dynamics.work.solution;
    LG_NEED_MEMORY(&motion->error, LG_RESERVE(*x, posing->before.count));
    lg_copy(posing->before.count, x->at, posing->before.at);
    lg_pose_request request = lg_posing_request(posing, motion);
    request.x = x->at;
    request.given = given;
    LG_TRY(lg_pose_joints(&request));
    lg_copy(motion->system->length, motion->y, x->at);
    return LG_OK;
}

static bool has_joint_write(const lg_writes *writes, int first)
{
    while (first < writes->count && !lg_is_joint_place(writes->at[first].place)) {
        first++;
    }
    return first < writes->count;
}

/* A whole state that is written later, as from one member of a sweep to the next, takes the place
 * of a pose. */
static int first_in_force(const lg_motion *motion)
{
    const lg_writes *writes = &motion->now.writes;
    int first = writes->count;
    for (int states = 0; first > 0 && states < motion->system->length; first--) {
        states += lg_place_bank(writes->at[first - 1].place) == LG_BANK_STATE;
    }
    return first;
}

/* The joints keep the rates that they have, so those must be known. */
static bool must_solve_first(const lg_motion *motion, const lg_posing *posing)
{
    bool any_given = false, any_left_out = false;
    for (int j = 0; j < motion->system->velocities; j++) {
        *(motion->given[j] ? &any_given : &any_left_out) = true;
    }
    for (int i = 0; i < posing->settings.count; i++) {
        any_given |= posing->settings.at[i].variable % 2;
    }
    return any_given && any_left_out;
}

int lg_motion_pose_start(lg_motion *motion)
{
    lg_posing *posing = &motion->start_pose;
    const lg_writes *writes = &motion->now.writes;
    int first = first_in_force(motion);
    posing->settings.count = 0;
    if (!has_joint_write(writes, first)) {
        return LG_OK;
    }
    double t = motion->progress.t = motion->setup->start_time;
    LG_TRY(lg_latches_start(motion));
    LG_TRY(lg_posing_prepare(posing, motion, writes, first, motion->given));
    posing->has_solved = must_solve_first(motion, posing);
    if (posing->has_solved) {
        LG_TRY(lg_dynamics_reset(&motion->dynamics, t, motion->y));
        LG_TRY(lg_initial_left_out(&motion->dynamics, t, motion->y, motion->given));
        lg_copy(motion->system->length, posing->before.at, motion->y);
    }
    return carry_out(posing, motion, motion->given);
}

int lg_now_pose(lg_now *now)
{
    lg_motion *motion = now->motion;
    int first = now->posed;
    now->posed = now->writes.count;
    if (!has_joint_write(&now->writes, first)) {
        return LG_OK;
    }
    LG_TRY(lg_now_follow_parameters(now));
    LG_TRY(lg_posing_prepare(&now->pose, motion, &now->writes, first, NULL));
    return carry_out(&now->pose, motion, NULL);
}

int lg_motion_read_place(lg_motion *motion, lg_place place, double *value)
{
    int index = lg_place_index(place);
    if (!lg_is_joint_place(place)) {
        bool is_state = lg_place_bank(place) == LG_BANK_STATE;
        *value = (is_state ? motion->y : motion->dynamics.banks.data)[index];
        return LG_OK;
    }
    const lg_linkage *linkage = motion->setup->plan->linkages[LG_ENABLED_JOINTS];
    const lg_output *dials = index % 2 ? &linkage->rates : &linkage->values;
    int length = motion->system->length;
    double *x = calloc((size_t)linkage->size + linkage->dials.count + linkage->scratch, sizeof *x);
    LG_NEED_MEMORY(&motion->error, x);
    double *readings = x + linkage->size;
    lg_copy(length, x, motion->y);
    lg_copy(motion->system->weight_offset, x + length, motion->dynamics.banks.data);
    x[length + LG_DATA_TIME] = motion->progress.t;
    lg_tape_run(dials->tape, dials->places, &x, readings, readings + linkage->dials.count);
    *value = readings[index / 2];
    free(x);
    return LG_OK;
}
