/* Where a signal first crosses zero along the current step. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "linear/vector.h"

/* A trial displacement, in units, and the fraction of its effect that projection may leave. */
static const double NUDGE = 1e-7, UNDONE = 1e-4;
/* Stops and contacts leave what they bring to rest within so many roundings of zero. */
static const double SETTLED_ROUNDINGS = 1e3;

/* A constrained acceleration has as much rounding as the unconstrained one. */
static int add_cancelled_noise(lg_motion *motion, const lg_signal *signal, double t, double *noise)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (!(signal->value.depends & LG_ACCELERATION) || dynamics->rows.solver->rows == 0) {
        return LG_OK;
    }
    double unhindered = lg_dynamics_free_acceleration(dynamics, t, motion->probe), cancelled;
    for (int j = 0; j < motion->system->velocities; j++) {
        dynamics->banks.at[LG_BANK_RATE][motion->system->positions + j] =
            unhindered * dynamics->scale.unit[j];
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

/* Puts into the probe the state y, moved by `size` units in a direction that no model singles out.
 */
static void nudge(lg_motion *motion, const double *y, double size)
{
    const lg_system *system = motion->system;
    const lg_scales *scale = &motion->dynamics.scale;
    double *velocities = motion->probe + system->positions;
    double speed = lg_scales_speed(scale, y) + 1 / lg_span_of(&motion->progress);
    lg_copy(system->length, motion->probe, y);
    for (int j = 0; j < system->velocities; j++) {
        velocities[j] = size * scale->unit[j] * sin(1 + (double)j * j);
    }
    lg_dynamics_displace(&motion->dynamics, motion->probe, velocities);
    for (int j = 0; j < system->velocities; j++) {
        velocities[j] = y[system->positions + j] + speed * velocities[j];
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
        lg_path_state(&motion->trial.path, places[k], motion->spare);
        nudge(motion, motion->spare, NUDGE);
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

int lg_find_crossing(lg_motion *motion, const lg_signal *signal, double side, double from,
                     double *to, bool *found)
{
    if (lg_has_enclosure(signal)) {
        LG_NEED_MEMORY(&motion->error, lg_search_reserve(&motion->trial.path, signal->value.tape));
        lg_guard guard = {.tape = signal->value.tape,
                          .places = signal->value.places,
                          .side = side,
                          .magnitude = &signal->magnitude};
        double at = *to;
        bool held = false; /* asked first if likely, since searching a step's error is slow */
        bool likely =
            motion->dynamics.rows.solver->rows > 0 && starts_at_zero(&motion->trial.path, &guard);
        LG_TRY(likely ? is_held_at_zero(motion, signal, &held) : LG_OK);
        *found = !held && lg_search_crossing(&motion->trial.path, &guard, from, &at);
        LG_TRY(*found && !likely ? is_held_at_zero(motion, signal, &held) : LG_OK);
        *found = *found && !held;
        *to = *found ? at : *to;
        return LG_OK;
    }
    int which = LG_NONE;
    sampled own = {motion, signal, side};
    int status = lg_search_sampled(
        &(lg_sampler){&own, 1, sample_signal, &motion->trial.path.samples}, from, to, &which);
    *found = which != LG_NONE;
    return status == LG_NO_MEMORY ? lg_no_memory(&motion->error) : status;
}

double lg_signal_rate(lg_motion *motion, const lg_signal *signal, double s)
{
    lg_path *path = &motion->trial.path;
    if (!lg_has_enclosure(signal) || !lg_search_reserve(path, signal->value.tape)) {
        return NAN;
    }
    lg_interval slope =
        lg_search_enclose(path, signal->value.tape, signal->value.places, s, s).slope;
    return (slope.lo > 0 ? slope.lo : slope.hi < 0 ? slope.hi : 0) / fabs(path->h);
}

int lg_leaving_rate(lg_motion *motion, const lg_signal *signal, double s, double *rate)
{
    bool held = true;
    LG_TRY(lg_has_enclosure(signal) ? is_held_at_zero(motion, signal, &held) : LG_OK);
    *rate = held ? NAN : lg_signal_rate(motion, signal, s);
    return LG_OK;
}

int lg_signal_floor(lg_motion *motion, const lg_signal *signal, double *floor)
{
    double t = motion->progress.t, value, change = INFINITY;
    lg_copy(motion->system->length, motion->probe, motion->y);
    LG_TRY(lg_motion_read(motion, &signal->value, t, motion->probe, &value));
    LG_TRY(lg_motion_read_noise(motion, signal, floor));
    LG_TRY(add_cancelled_noise(motion, signal, t, floor));
    for (int way = -1; way <= 1; way += 2) { /* one way may pass a jump of the signal */
        double nudged;
        nudge(motion, motion->y, way * DBL_EPSILON * SETTLED_ROUNDINGS);
        LG_TRY(lg_motion_read(motion, &signal->value, t, motion->probe, &nudged));
        change = fmin(fabs(nudged - value), change);
    }
    *floor = SETTLED_ROUNDINGS * *floor + (isfinite(change) ? change : 0);
    return LG_OK;
}
