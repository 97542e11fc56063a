/* A motion's memory, its start and its checkpoints. */
#include "sim/loop.h"

#include "dynamics/initial.h"
#include "dynamics/project.h"
#include "dynamics/switches.h"
#include "linear/vector.h"

#include <stdlib.h>

int lg_motion_init(lg_motion *motion, const lg_setup *setup)
{
    const lg_plan *plan = setup->plan;
    const lg_system *system = plan->system;
    *motion = (lg_motion){.setup = setup,
                          .system = system,
                          .most_passed = lg_most_passed(plan->contacts),
                          .method.ops = setup->integrator.ops,
                          .now.motion = motion};
    lg_pool *pool = &motion->pool;
    double **states[] = {&motion->y,           &motion->dydt,
                         &motion->trial.y_new, &motion->trial.dydt_new,
                         &motion->probe,       &motion->trial.passing};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        *states[i] = LG_TAKE(pool, double, system->length);
    }
    motion->given = LG_TAKE(pool, bool, system->velocities);
    motion->spare = LG_TAKE(pool, double, system->length);
    motion->follows = LG_TAKE(pool, bool, system->parameter_count);
    const lg_pattern *pattern = &system->structure->pattern;
    motion->singular.gradient = LG_TAKE(pool, double, pattern->row_start[pattern->rows]);
    motion->events.states = LG_TAKE(pool, lg_event_state, plan->event_count);
    motion->events.watches = LG_TAKE(pool, lg_event_watch, plan->event_count);
    motion->now.assigned = LG_TAKE(pool, double, plan->most_assignments);
    motion->method.flags = lg_integrator_flags(motion->method.ops);
    lg_refraction_init(&motion->refraction, system, pool);
    lg_accuracy_init(&motion->accuracy, system, setup->tolerance, pool);
    LG_NEED_MEMORY(&motion->error, !pool->failed);
    LG_TRY(lg_dynamics_init(&motion->dynamics, system, &motion->error));
    if (plan->contacts) {
        LG_TRY(lg_contacts_new(plan->contacts, &motion->dynamics, setup->tolerance,
                               (motion->method.flags & LG_STEPS_CONTACTS) != 0, &motion->contacts));
    }
    motion->trial.agenda =
        (lg_agenda){.contacts = motion->contacts, .path = &motion->trial.path, .y = motion->probe};
    return lg_method_create(motion);
}

void lg_motion_release(lg_motion *motion)
{
    if (motion->method.self) {
        motion->method.ops->destroy(motion->method.self);
    }
    if (motion->method.other.self) {
        motion->method.other.ops->destroy(motion->method.other.self);
    }
    lg_jointed_release(motion);
    lg_contacts_free(motion->contacts);
    lg_dynamics_release(&motion->dynamics);
    lg_path_release(&motion->trial.path);
    lg_agenda_release(&motion->trial.agenda);

    lg_frames_clear(&motion->now.frames);
    lg_posing_release(&motion->start_pose);
    lg_posing_release(&motion->now.pose);
    free(motion->now.writes.at);
    free(motion->now.struck.at);
    lg_pool_clear(&motion->pool);
}

void lg_motion_use_native(lg_motion *motion)
{
    const lg_plan *plan = motion->setup->plan;
    if (plan->native && motion->setup->native != LG_NATIVE_NEVER) {
        memcpy((void *)motion->dynamics.banks.kernels, (const void *)plan->kernels,
               sizeof plan->kernels);
    }
}

static int assemble(lg_motion *motion)
{
    double t = motion->setup->start_time;
    lg_dynamics assembler;
    int status = lg_dynamics_init(&assembler, motion->setup->assembly, &motion->error);
    if (status == LG_OK) {
        lg_copy(motion->system->weight_offset, assembler.banks.data, motion->dynamics.banks.data);
        status = lg_dynamics_reset(&assembler, t, motion->y);
    }
    status =
        status == LG_OK ? lg_initial_assemble(&assembler, t, motion->y, motion->given) : status;
    lg_dynamics_release(&assembler);
    return status;
}

int lg_motion_load(lg_motion *motion, int count, const lg_write *writes)
{
    const lg_setup *setup = motion->setup;
    lg_writes *all = &motion->now.writes;
    LG_NEED_MEMORY(&motion->error, LG_RESERVE(*all, setup->writes.count + count));
    for (all->count = 0; all->count < setup->writes.count + count; all->count++) {
        int i = all->count;
        all->at[i] =
            i < setup->writes.count ? setup->writes.at[i] : writes[i - setup->writes.count];
    }
    LG_TRY(lg_start_apply(setup->start, &motion->dynamics, all->count, all->at, motion->y,
                          motion->given));
    memset(motion->follows, true, (size_t)motion->system->parameter_count * sizeof(bool));
    LG_TRY(lg_now_follow_parameters(&motion->now));
    LG_TRY(lg_motion_pose_start(motion));
    LG_TRY(lg_latches_start(motion));
    if (setup->assembly) {
        LG_TRY(assemble(motion));
    }
    return lg_dynamics_reset(&motion->dynamics, setup->start_time, motion->y);
}

/* A coordinate with no inertia reaches its balance at once, whatever it was given. */
static int balance_massless(lg_motion *motion)
{
    const lg_system *system = motion->system;
    for (int r = 0; r < system->row_count && system->balance_count > 0; r++) {
        if (system->rows[r].balanced != LG_NONE) {
            motion->given[system->rows[r].balanced] = false;
        }
    }
    return lg_dynamics_balance_anew(&motion->dynamics, motion->progress.t, motion->y);
}

static void forget(const lg_integrator_ops *ops, void *self)
{
    int bytes = 0;
    void *memory = self && ops->memory ? ops->memory(self, &bytes) : NULL;
    if (memory) {
        memset(memory, 0, (size_t)bytes);
    }
}

static int begin(lg_motion *motion, int count, const lg_write *writes)
{
    double t = motion->setup->start_time, duration = motion->setup->duration;
    motion->progress = (lg_progress){
        .t = t, .start = t, .end = t, .direction = 1, .grid_origin = t, .restart = true};
    motion->has_rate = motion->jointed.is_declined = false;
    lg_fallback_follow(motion);
    motion->singular = (lg_singular){.gradient = motion->singular.gradient};
    motion->watchdog = lg_watchdog_start(t);

    LG_TRY(lg_motion_load(motion, count, writes));
    if (motion->setup->own_duration.tape) {
        LG_TRY(lg_banks_read(&motion->dynamics.banks, &motion->setup->own_duration, &duration));
        LG_TRY(lg_setup_check_duration(motion->setup, duration, &motion->error));
    }
    motion->progress.end = t + duration;
    motion->progress.direction = motion->dynamics.sliding.direction = duration < 0 ? -1 : 1;
    LG_TRY(balance_massless(motion));
    LG_TRY(lg_initial_positions(&motion->dynamics, t, motion->y));
    lg_dynamics_note_independence(&motion->dynamics, t, motion->y);
    LG_TRY(lg_initial_velocities(&motion->dynamics, t, motion->y, motion->given));
    if (motion->contacts) {
        lg_dynamics_fit_scale(&motion->dynamics, t, motion->y, duration);
        LG_TRY(lg_contacts_start(motion->contacts, t, motion->y));
    }
    LG_TRY(lg_accuracy_reset(&motion->accuracy, &motion->dynamics, motion->y));
    lg_sliding_reset(&motion->dynamics.sliding, motion->system, lg_held(&motion->dynamics));
    lg_warn_of_unstable_balance(motion);
    lg_events_reset(motion);
    forget(motion->method.ops, motion->method.self);
    forget(motion->method.ops, motion->jointed.self);
    return lg_clocks_check(motion);
}

int lg_motion_begin(lg_motion *motion, int count, const lg_write *writes)
{
    return lg_without_retry(motion, begin(motion, count, writes));
}

int lg_motion_resume(lg_motion *motion, double end, int count, const lg_write *writes)
{
    lg_progress *progress = &motion->progress;
    if (progress->phase == LG_PHASE_STARTING || progress->t == progress->start) {
        progress->direction = motion->dynamics.sliding.direction = end < progress->t ? -1 : 1;
    }
    /* The writes are a jump. An event that they leave as it was keeps its side, even at zero. */
    LG_TRY(count > 0 && progress->phase > LG_PHASE_RESUMING ? lg_events_note_values(motion)
                                                            : LG_OK);
    progress->end = end;
    progress->grid_origin = progress->t;
    progress->grid = 0;
    progress->restart = true;
    progress->phase = progress->phase == LG_PHASE_STARTING ? LG_PHASE_STARTING
                      : count > 0                          ? LG_PHASE_RESUMING
                                                           : LG_PHASE_MOVING;
    motion->now.writes.count = motion->now.posed = motion->now.pose.settings.count = 0;
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_now_write(&motion->now, writes[i]));
    }
    motion->has_rate = false;
    LG_TRY(lg_now_pose(&motion->now));
    LG_TRY(lg_now_follow_parameters(&motion->now));
    LG_TRY(count > 0 ? lg_start_check_bounds(motion->setup->start, &motion->dynamics) : LG_OK);
    return lg_clocks_check(motion);
}

int lg_motion_serialize_modes(lg_motion *motion, lg_archive *archive)
{
    if (motion->contacts) {
        LG_TRY(lg_contacts_serialize(motion->contacts, archive));
    }
    lg_dynamics_serialize(&motion->dynamics, archive);
    if (motion->contacts) {
        LG_TRY(lg_contacts_serialize_unrolled(motion->contacts, archive));
    }
    return archive->failed ? lg_no_memory(&motion->error) : LG_OK;
}

int lg_motion_serialize(lg_motion *motion, lg_archive *archive)
{
    LG_SERIALIZE(archive, motion->progress);
    LG_SERIALIZE(archive, motion->singular.kept);
    LG_SERIALIZE(archive, motion->watchdog);
    LG_SERIALIZE_ARRAY(archive, motion->y, motion->system->length);
    LG_SERIALIZE_ARRAY(archive, motion->events.states, motion->setup->plan->event_count);
    LG_SERIALIZE_ARRAY(archive, motion->follows, motion->system->parameter_count);
    lg_fallback_follow(motion);
    if (motion->setup->step == 0 || motion->system->switches.count > 0 || motion->contacts) {
        lg_accuracy_serialize(&motion->accuracy, motion->system, archive);
    }
    if (motion->contacts) {
        lg_contacts_serialize_tally(motion->contacts, archive);
    }
    const lg_integrator_ops *own = motion->setup->integrator.ops;
    if (own->memory) {
        int bytes = 0;
        void *memory = own->memory(motion->progress.fallback.stepping ? motion->method.other.self
                                                                      : motion->method.self,
                                   &bytes);
        lg_serialize(archive, memory, (size_t)bytes);
    }
    if (motion->progress.phase <= LG_PHASE_RESUMING) { /* the derivatives start from before it */
        lg_posing_serialize(&motion->now.pose, archive);
    }
    lg_jointed_serialize(motion, archive);
    if (archive->loading) { /* it may have been left in the middle of a stop */
        motion->has_rate = false;
        motion->now.struck.count = 0;
    }
    return lg_motion_serialize_modes(motion, archive);
}

bool lg_motion_can_checkpoint(const lg_motion *motion)
{
    return motion->progress.restart || !(motion->method.flags & LG_KEEPS_HISTORY);
}
