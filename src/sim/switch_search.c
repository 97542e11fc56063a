/* Where a step first crosses a switch, and whether it is good enough up to there. */
#include "sim/loop.h"

#include "dynamics/switches.h"

#include <float.h>

/* A crossing within this fraction of a step is at its very start. */
static const double AT_ONCE = 1e-3;
/* The part of a step that is kept may have so many times the error that it would be allowed. */
static const double OVERDRAWN = 10;
/* A motion of fewer units than this is too short to show a crossing in joint coordinates. */
static const double HARDLY = 1e-6;
static const double ROUNDING = 64 * DBL_EPSILON;

static int sample_shares(void *self, double s, double *values, double *noise)
{
    lg_motion *motion = self;
    LG_TRY(lg_motion_view(motion, s));
    return lg_sliding_margins(&motion->dynamics, lg_motion_time(motion, s), motion->probe, values,
                              noise);
}

static int find_switch(lg_motion *motion, lg_stop *stop)
{
    const lg_system *system = motion->system;
    const lg_sliding *sliding = &motion->dynamics.sliding;
    for (int k = 0; k < system->switches.count; k++) {
        bool found = false;
        if (sliding->roles[k].surface == LG_NONE) {
            LG_TRY(
                lg_find_crossing(motion, &system->switches.at[k].signal, 1, 0, &stop->s, &found));
        }
        stop->switches |= found;
        motion->watchdog.last_switch = found ? k : motion->watchdog.last_switch;
    }
    if (sliding->count == 0) {
        return LG_OK;
    }
    int which = LG_NONE;
    lg_sampler shares = {motion, 2 * sliding->count, sample_shares, &motion->trial.path.samples};
    int status = lg_search_sampled(&shares, 0, &stop->s, &which);
    if (which != LG_NONE) {
        stop->switches = true;
        motion->watchdog.last_switch = sliding->surfaces[which / 2].leader;
    }
    return status == LG_NO_MEMORY ? lg_no_memory(&motion->error) : status;
}

/* A step was judged by the sizes at its end. Beyond a switch, the held branch may have grown far
 * above anything that the motion reaches, and so hide an error that matters at s. */
static bool is_judged_too_loosely(lg_motion *motion, double s)
{
    const lg_trial *trial = &motion->trial;
    double *y = motion->spare, *allowed = motion->probe, tolerance = motion->accuracy.tolerance;
    double relative_error = trial->step.error * tolerance + ROUNDING;
    lg_path_state(&trial->path, s, y);
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, tolerance + ROUNDING, s * trial->step.h,
                      y, allowed);
    for (int i = 0; i < motion->system->length; i++) {
        if (relative_error * fabs(trial->y_new[i] - y[i]) > OVERDRAWN * allowed[i]) {
            return true;
        }
    }
    return false;
}

/* Whether the positions at s are still all but those of the step's start. */
static bool has_hardly_moved(lg_motion *motion, double s)
{
    lg_path_state(&motion->trial.path, s, motion->probe);
    for (int i = 0; i < motion->system->positions; i++) {
        double unit = lg_scales_unit_of(&motion->dynamics.scale, i);
        if (fabs(motion->probe[i] - motion->y[i]) > HARDLY * unit) {
            return false;
        }
    }
    return true;
}

int lg_search_switches(lg_motion *motion, lg_stop *stop, bool *again)
{
    const lg_step *step = &motion->trial.step;
    int previous = motion->watchdog.last_switch;
    LG_TRY(lg_motion_interpolate(motion));
    LG_TRY(find_switch(motion, stop));
    if (!stop->switches || motion->setup->step > 0) {
        return LG_OK;
    }
    double h = fabs(step->h), shortest = ROUNDING * (fabs(step->t) + lg_span_of(&motion->progress));
    /* A path from joint coordinates has the rounding of the whole tree in it, however short the
     * step. That alone may cross a switch on which the motion starts at rest. */
    if (motion->trial.is_jointed && has_hardly_moved(motion, stop->s)) {
        *again = motion->jointed.is_declined = true;
        lg_step_discard(motion, h);
        return LG_OK;
    }
    /* A motion that leaves a surface tangentially can seem to turn back at once, by the error of
     * the path alone. A shorter step shows whether it does. */
    bool turns_back =
        stop->s < AT_ONCE && step->restart && motion->watchdog.last_switch == previous;
    if (turns_back && AT_ONCE * h > shortest) {
        *again = true;
        lg_step_discard(motion, h / 8);
    } else if (stop->s < 0.5 && stop->s * h > shortest && is_judged_too_loosely(motion, stop->s)) {
        *again = true;
        lg_step_discard(motion, 1.5 * stop->s * h);
    }
    return LG_OK;
}

bool lg_ends_beyond_switch(lg_motion *motion)
{
    lg_dynamics *d = &motion->dynamics;
    int count = motion->system->switches.count;
    if (count == 0) {
        return false;
    }
    lg_banks_look(&d->banks, motion->trial.end, motion->trial.y_new);
    lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
    for (int k = 0; k < count; k++) {
        if (d->banks.out[k] != lg_held(d)[k] && d->sliding.roles[k].surface == LG_NONE) {
            return true;
        }
    }
    return false;
}
