/* A motion's memory, its start, its checkpoints, and reading it. */
#include "sim/loop.h"

#include "dynamics/initial.h"
#include "dynamics/project.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

/* Where pivots cancel this much, and by this factor more than elsewhere in the step, a singular
 * position is near. */
static const double FILTERED_CANCELLATION = 100, FILTERED_RISE = 3;
/* Rounding, amplified at a singular position, allows a step through it no better than this. */
static const double SINGULAR_TOLERANCE = 1e-10;

static int derivative(void *host, double t, const double *y, double *dydt)
{
    lg_motion *motion = host;
    int status = lg_dynamics_derivative(&motion->dynamics, t, y, dydt);
    motion->step_cancellation =
        lg_larger(motion->dynamics.report.cancellation, motion->step_cancellation);
    motion->least_cancellation =
        lg_smaller(motion->dynamics.report.cancellation, motion->least_cancellation);
    return status;
}

static void allowance(void *host, double h, const double *y_new, double *allowed)
{
    lg_motion *motion = host;
    double least = motion->dynamics.report.met_singularity ? SINGULAR_TOLERANCE : 0;
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics,
                      lg_larger(motion->accuracy.tolerance, least), h, y_new, allowed);
}

bool lg_motion_nears_singularity(const lg_motion *motion)
{
    double usual = lg_larger(FILTERED_CANCELLATION, FILTERED_RISE * motion->least_cancellation);
    return (motion->step_cancellation > usual || motion->dynamics.report.met_singularity) &&
           motion->setup->projects;
}

/* Projection removes an error across the constraints but for its square, so near a singular
 * position, which amplifies that error alone, it may reach about the root of the tolerance. */
static void filter(void *host, double *error)
{
    lg_motion *motion = host;
    if (lg_motion_nears_singularity(motion)) {
        lg_dynamics_filter(&motion->dynamics, error,
                           lg_smaller(3 * sqrt(motion->setup->tolerance), 1e-2));
    }
}

static void warn(void *host, const char *message)
{
    const lg_motion *motion = host;
    if (motion->listener.warn) {
        motion->listener.warn(motion->listener.self, message);
    }
}

static int fail(void *host, const char *message)
{
    return LG_FAIL(&((lg_motion *)host)->error, LG_FAILED, "%s", message);
}

static int create_method(lg_motion *motion)
{
    const lg_system *system = motion->system;
    motion->engine =
        (struct lg_engine){.dynamics = &motion->dynamics, .contacts = motion->contacts};
    motion->problem = (lg_problem){.abi = LG_PLUGIN_ABI,
                                   .size = sizeof(lg_problem),
                                   .length = system->length,
                                   .positions = system->positions,
                                   .velocities = system->velocities,
                                   .host = motion,
                                   .derivative = derivative,
                                   .allowance = allowance,
                                   .filter = filter,
                                   .warn = warn,
                                   .fail = fail,
                                   .engine = &motion->engine};
    motion->error.message[0] = '\0';
    int status =
        motion->ops->create(&motion->problem, motion->setup->integrator.options, &motion->method);
    if (status == LG_NO_MEMORY) {
        return lg_no_memory(&motion->error);
    }
    if (status != LG_OK && motion->error.message[0] == '\0') {
        lg_error_format(&motion->error, "the integrator %s could not start", motion->ops->name);
    }
    return status > 0 ? LG_FAILED : status;
}

int lg_motion_init(lg_motion *motion, const lg_setup *setup)
{
    const lg_plan *plan = setup->plan;
    const lg_system *system = plan->system;
    *motion = (lg_motion){
        .setup = setup, .system = system, .ops = setup->integrator.ops, .now.motion = motion};
    lg_pool *pool = &motion->pool;
    double **states[] = {&motion->y, &motion->dydt, &motion->y_new, &motion->dydt_new,
                         &motion->probe};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        *states[i] = LG_TAKE(pool, double, system->length);
    }
    motion->given = LG_TAKE(pool, bool, system->velocities);
    motion->events = LG_TAKE(pool, lg_event_state, plan->event_count);
    motion->watches = LG_TAKE(pool, lg_event_watch, plan->event_count);
    motion->assigned = LG_TAKE(pool, double, plan->most_assignments);
    motion->path =
        (lg_path){.length = system->length,
                  .banks = motion->dynamics.banks.at,
                  .coefficients = LG_TAKE(pool, double, (size_t)system->length *LG_PATH_TERMS)};
    lg_accuracy_init(&motion->accuracy, system, setup->tolerance, pool);
    if (pool->failed) {
        return lg_no_memory(&motion->error);
    }
    LG_TRY(lg_dynamics_init(&motion->dynamics, system, &motion->error));
    if (plan->contacts) {
        LG_TRY(lg_contacts_new(plan->contacts, &motion->dynamics, setup->tolerance,
                               (motion->ops->flags & LG_STEPS_CONTACTS) != 0, &motion->contacts));
    }
    return create_method(motion);
}

void lg_motion_release(lg_motion *motion)
{
    if (motion->method) {
        motion->ops->destroy(motion->method);
    }
    lg_contacts_free(motion->contacts);
    lg_dynamics_release(&motion->dynamics);
    lg_path_release(&motion->path);

    free(motion->now.writes.at);
    free(motion->struck.at);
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
    if (!LG_RESERVE(*all, setup->writes.count + count)) {
        return lg_no_memory(&motion->error);
    }
    for (all->count = 0; all->count < setup->writes.count + count; all->count++) {
        int i = all->count;
        all->at[i] =
            i < setup->writes.count ? setup->writes.at[i] : writes[i - setup->writes.count];
    }
    LG_TRY(lg_start_apply(setup->start, &motion->dynamics, all->count, all->at, motion->y,
                          motion->given));
    if (setup->assembly) {
        LG_TRY(assemble(motion));
    }
    return lg_dynamics_reset(&motion->dynamics, setup->start_time, motion->y);
}

int lg_motion_begin(lg_motion *motion, int count, const lg_write *writes)
{
    double t = motion->setup->start_time, duration = motion->setup->duration;
    motion->progress = (lg_progress){.t = t,
                                     .start = t,
                                     .end = t + duration,
                                     .direction = duration < 0 ? -1 : 1,
                                     .grid_origin = t,
                                     .window_start = t,
                                     .stall_start = t,
                                     .restart = true};
    motion->has_rate = false;
    motion->last_switch = motion->last_part = LG_NONE;
    motion->dynamics.report.evaluations = 0;
    LG_TRY(lg_motion_load(motion, count, writes));
    LG_TRY(lg_initial_positions(&motion->dynamics, t, motion->y));
    lg_dynamics_note_independence(&motion->dynamics, t, motion->y);
    LG_TRY(lg_initial_velocities(&motion->dynamics, t, motion->y, motion->given));
    if (motion->contacts) {
        lg_dynamics_fit_scale(&motion->dynamics, t, motion->y, duration);
        LG_TRY(lg_contacts_start(motion->contacts, t, motion->y));
    }
    lg_accuracy_reset(&motion->accuracy, motion->system, motion->y);
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        motion->events[k] = (lg_event_state){.base = t};
    }
    int bytes = 0;
    void *memory = motion->ops->memory ? motion->ops->memory(motion->method, &bytes) : NULL;
    if (memory) {
        memset(memory, 0, (size_t)bytes);
    }
    return LG_OK;
}

int lg_motion_resume(lg_motion *motion, double end, int count, const lg_write *writes)
{
    lg_progress *progress = &motion->progress;
    if (progress->phase == LG_PHASE_STARTING || progress->t == progress->start) {
        progress->direction = end < progress->t ? -1 : 1;
    }
    progress->end = end;
    progress->grid_origin = progress->t;
    progress->grid = 0;
    progress->restart = true;
    progress->phase = progress->phase == LG_PHASE_STARTING ? LG_PHASE_STARTING
                      : count > 0                          ? LG_PHASE_RESUMING
                                                           : LG_PHASE_MOVING;
    motion->now.writes.count = 0;
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_now_write(&motion->now, writes[i]));
    }
    motion->has_rate = false;
    return count > 0 ? lg_start_check_bounds(motion->setup->start, &motion->dynamics) : LG_OK;
}

int lg_motion_serialize_modes(lg_motion *motion, lg_archive *archive)
{
    if (motion->contacts) {
        LG_TRY(lg_contacts_serialize(motion->contacts, archive));
    }
    lg_dynamics_serialize(&motion->dynamics, archive);
    return archive->failed ? lg_no_memory(&motion->error) : LG_OK;
}

int lg_motion_serialize(lg_motion *motion, lg_archive *archive)
{
    LG_SERIALIZE(archive, motion->progress);
    LG_SERIALIZE_ARRAY(archive, motion->y, motion->system->length);
    LG_SERIALIZE_ARRAY(archive, motion->events, motion->setup->plan->event_count);
    if (motion->setup->step == 0) {
        lg_accuracy_serialize(&motion->accuracy, motion->system, archive);
    }
    if (motion->ops->memory) {
        int bytes = 0;
        void *memory = motion->ops->memory(motion->method, &bytes);
        lg_serialize(archive, memory, (size_t)bytes);
    }
    motion->has_rate &= !archive->loading;
    return lg_motion_serialize_modes(motion, archive);
}

bool lg_motion_can_checkpoint(const lg_motion *motion)
{
    return motion->progress.restart || !(motion->ops->flags & LG_KEEPS_HISTORY);
}

int lg_motion_interpolate(lg_motion *motion)
{
    if (motion->has_path) {
        return LG_OK;
    }
    motion->path.t = motion->step.t;
    motion->path.h = motion->step.h;
    int status = motion->ops->interpolate ? motion->ops->interpolate(motion->method, &motion->step,
                                                                     motion->path.coefficients)
                                          : LG_RETRY;
    if (status >
        0) { /* the method has no interpolant, or its further stages left the equations' domain */
        lg_path_hermite(motion->system->length, &motion->step, motion->path.coefficients);
    }
    motion->has_path = status >= 0;
    return status < 0 ? status : LG_OK;
}

int lg_motion_state(lg_motion *motion, double s, double *y)
{
    if (s == 0 || s == 1) {
        lg_copy(motion->system->length, y, s == 0 ? motion->step.y : motion->step.y_new);
        return LG_OK;
    }
    LG_TRY(lg_motion_interpolate(motion));
    lg_path_state(&motion->path, s, y);
    return LG_OK;
}

int lg_motion_project_sample(lg_motion *motion, double t, double *y)
{
    int status = motion->setup->projects
                     ? lg_dynamics_project(&motion->dynamics, t, y, LG_PROJECT_SAMPLE, NULL)
                     : LG_OK;
    return status == LG_RETRY ? LG_OK : status; /* it is as near as it comes */
}

int lg_motion_view(lg_motion *motion, double s)
{
    LG_TRY(lg_motion_state(motion, s, motion->probe));
    return lg_motion_project_sample(motion, lg_motion_time(motion, s), motion->probe);
}

int lg_motion_read(lg_motion *motion, const lg_output *output, double t, const double *y,
                   double *values)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (output->depends & LG_SOLVED) {
        int status = lg_dynamics_reactions(dynamics, t, y);
        LG_TRY(status == LG_RETRY ? lg_explain_undefined(motion) : status);
        if (dynamics->equations.factored && dynamics->rows.solver->saddle.singular &&
            dynamics->report.cancellation > LG_DAMPED_CANCELLATION) {
            warn(motion, "the mechanism is at a singular position, where reactions may be "
                         "unbounded; those read there are not reliable");
        }
    }
    if ((output->depends & LG_MULTIPLIER) && dynamics->rows.joints.redundant > 0) {
        warn(motion, "some constraints are redundant, so statics cannot determine all reactions; "
                     "these are the least-norm ones");
    }
    lg_banks_look(&dynamics->banks, t, y);
    return lg_banks_read(&dynamics->banks, output, values);
}

int lg_motion_read_noise(lg_motion *motion, const lg_signal *signal, double *noise)
{
    bool solved = (signal->value.depends & LG_SOLVED) != 0;
    if (solved) {
        lg_blur_solution(&motion->dynamics);
    }
    LG_TRY(lg_banks_read(&motion->dynamics.banks, &signal->magnitude, noise));
    *noise = isfinite(*noise) ? *noise * DBL_EPSILON * (solved ? 1024 : 8) : 0;
    return LG_OK;
}
