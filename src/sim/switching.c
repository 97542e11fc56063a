/* The switches' part in a jump: crossing them, with the jump of the velocities that this may make,
 * and choosing those that the motion slides along. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "dynamics/switches.h"

/* A jump below this fraction of the speed, or below the tolerance, is made but not recorded. */
static const double UNFELT = 1e-9;
/* A state is on one side of a switch beyond doubt at so many allowed errors from it. */
static const double CLEARLY = 1e3;

static bool is_felt(const lg_motion *motion)
{
    const lg_system *system = motion->system;
    const lg_scales *scale = &motion->dynamics.scale;
    const lg_refraction *refraction = &motion->refraction;
    double change = 0, least = lg_larger(10 * motion->accuracy.tolerance, UNFELT);
    for (int i = system->positions; i < system->positions + system->velocities; i++) {
        change =
            lg_larger(fabs(refraction->y[i] - motion->y[i]) / lg_scales_unit_of(scale, i), change);
    }
    return change >
               least * (lg_scales_speed(scale, motion->y) + 1 / lg_span_of(&motion->progress)) ||
           refraction->absorbed > least;
}

/* If the old branch is undefined here, the state stays as the step has left it. */
static int project_on_old_branch(lg_motion *motion)
{
    lg_dynamics_set_switches(&motion->dynamics, motion->refraction.before);
    lg_copy(motion->system->length, motion->probe, motion->y);
    int status = motion->setup->projects
                     ? lg_dynamics_project(&motion->dynamics, motion->progress.t, motion->probe,
                                           LG_PROJECT_JUMP, NULL)
                     : LG_OK;
    if (status == LG_OK) {
        lg_copy(motion->system->length, motion->y, motion->probe);
    }
    return status < 0 ? status : LG_OK;
}

static int record_jump(lg_motion *motion)
{
    const lg_refraction *refraction = &motion->refraction;
    double t = motion->progress.t, old_share = refraction->old_share;
    lg_record record = {.time = t, .part = motion->system->switches.at[refraction->leader].part};
    lg_dynamics_set_switches(&motion->dynamics, refraction->before);
    motion->refraction.old_share = 0;
    LG_TRY(lg_show_moment(motion, t, motion->y, NULL));
    long long before = motion->progress.moments;
    lg_dynamics_set_switches(&motion->dynamics, refraction->after);
    motion->refraction.old_share = old_share;
    LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_REFRACTS}));
    LG_TRY(lg_show_moment(motion, t, refraction->y, refraction->impulses));
    return lg_show_record(motion, LG_RECORD_JUMP, &record, before, refraction->y);
}

static int cross_surface(lg_motion *motion, bool *jumped)
{
    lg_refraction *refraction = &motion->refraction;
    double tolerance = motion->accuracy.tolerance;
    double lateness = fabs(motion->trial.step.h) * (motion->setup->step > 0 ? 1 : sqrt(tolerance));
    LG_TRY(project_on_old_branch(motion));
    LG_TRY(lg_refract(refraction, &motion->dynamics, motion->progress.t, motion->y, lateness,
                      tolerance));
    bool felt = is_felt(motion);
    int status =
        felt ? record_jump(motion) : lg_tell_rider(motion, (lg_change){.kind = LG_REFRACTS});
    refraction->old_share = 0;
    lg_copy(motion->system->length, motion->y, refraction->y);
    lg_accuracy_record(&motion->accuracy, motion->system, motion->y);
    *jumped |= felt;
    return status;
}

int lg_cross_switches(lg_motion *motion, bool *switched, bool *jumped)
{
    lg_refraction *refraction = &motion->refraction;
    for (int round = 0; round <= motion->system->jump_switches; round++) {
        if (lg_refraction_find(refraction, &motion->dynamics, motion->progress.t, motion->y)) {
            *switched = true;
            lg_motion_break(motion);
        }
        if (refraction->leader == LG_NONE) {
            break;
        }
        LG_TRY(cross_surface(motion, jumped));
    }
    return LG_OK;
}

/* A switch that is clearly on another branch than the one that it holds, or LG_NONE. */
static int find_contradiction(lg_motion *motion)
{
    lg_dynamics *d = &motion->dynamics;
    lg_banks_look(&d->banks, motion->progress.t, motion->y);
    lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
    lg_accuracy_allow(&motion->accuracy, d, motion->accuracy.tolerance, motion->progress.h,
                      motion->y, motion->probe);
    for (int k = 0; k < motion->system->switches.count; k++) {
        if (d->banks.out[k] != lg_held(d)[k] && d->sliding.roles[k].surface == LG_NONE &&
            !lg_switch_is_near(d, k, motion->probe, CLEARLY)) {
            return k;
        }
    }
    return LG_NONE;
}

/* A coordinate with no inertia jumps to its balance, which may take it over further switches. */
static int settle_balances(lg_motion *motion)
{
    lg_dynamics *d = &motion->dynamics;
    for (int round = 0, k; (k = find_contradiction(motion)) != LG_NONE; round++) {
        lg_motion_break(motion);
        if (round > motion->system->switches.count) {
            return lg_explain_imbalance(motion, k);
        }
        if (!lg_dynamics_hold_switches(d, motion->progress.t, motion->y)) {
            break;
        }
        LG_TRY(lg_dynamics_balance(d, motion->progress.t, motion->y));
    }
    return LG_OK;
}

int lg_choose_sliding(lg_motion *motion)
{
    const lg_progress *progress = &motion->progress;
    if (motion->system->balance_count > 0 && motion->system->switches.count > 0) {
        LG_TRY(settle_balances(motion));
    }
    if (!lg_sliding_is_undecided(&motion->dynamics)) {
        return LG_OK;
    }
    lg_motion_break(motion);
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, motion->accuracy.tolerance, progress->h,
                      motion->y, motion->probe);
    return lg_sliding_choose(&motion->dynamics, progress->t, motion->y,
                             &(lg_sliding_limits){motion->probe, motion->setup->step,
                                                  CLEARLY * motion->accuracy.shortest_step,
                                                  lg_span_of(progress)});
}
