/* Reading a motion, inside its current step or at any state. Nothing here changes its future. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "linear/vector.h"

#include <float.h>

/* The rounding of a value, in epsilons of its terms: of a formula alone, and after the solve. */
static const double FORMULA_NOISE = 8, SOLVE_NOISE = 1024;

int lg_motion_interpolate(lg_motion *motion)
{
    if (motion->trial.has_path) {
        return LG_OK;
    }
    const lg_method *method = &motion->method;
    const lg_step *step = &motion->trial.step;
    lg_path *path = &motion->trial.path;
    path->t = step->t;
    path->h = step->h;
    if (motion->trial.is_uniform) {
        lg_uniform_interpolate(motion->system, step, path);
    } else if (motion->trial.is_jointed) {
        path->terms = lg_jointed_terms(motion);
        LG_TRY(lg_jointed_interpolate(motion, path->coefficients));
    } else {
        path->terms = method->engine.terms;
        LG_TRY(lg_path_interpolate(path, method->ops, method->self, step));
    }
    motion->trial.has_path = true;
    return LG_OK;
}

int lg_motion_state(lg_motion *motion, double s, double *y)
{
    if (s == 0 || s == 1) {
        lg_copy(motion->system->length, y,
                s == 0 ? motion->trial.step.y : motion->trial.step.y_new);
        return LG_OK;
    }
    if (motion->trial.is_jointed) {
        return lg_jointed_state(motion, s, y);
    }
    LG_TRY(lg_motion_interpolate(motion));
    lg_path_state(&motion->trial.path, s, y);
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
    /* Time stepping's impacts come after the path's end. */
    bool jumps = s == 1 && motion->contacts && lg_contacts_step_struck(motion->contacts);
    LG_TRY(lg_motion_state(motion, jumps ? 1 - DBL_EPSILON : s, motion->probe));
    return lg_motion_project_sample(motion, lg_motion_time(motion, s), motion->probe);
}

int lg_motion_show_loads(lg_motion *motion, const lg_output *output)
{
    return output->depends & LG_LATE_LOADS ? lg_contacts_show_loads(motion->contacts) : LG_OK;
}

int lg_motion_read(lg_motion *motion, const lg_output *output, double t, const double *y,
                   double *values)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if ((output->depends & LG_SENSITIVITY) && motion->rider) {
        LG_TRY(motion->rider->read(motion->rider->self, output, t, y));
    }
    if (output->depends & LG_SOLVED) {
        LG_TRY(lg_without_retry(motion, lg_dynamics_reactions(dynamics, t, y)));
        if (dynamics->equations.factored && dynamics->rows.solver->saddle.singular &&
            dynamics->report.cancellation > LG_DAMPED_CANCELLATION) {
            lg_motion_warn(motion,
                           "the mechanism is at a singular position, where reactions may be "
                           "unbounded; those read there are not reliable");
        }
    }
    LG_TRY(lg_motion_show_loads(motion, output));
    if ((output->depends & LG_MULTIPLIER) && dynamics->rows.joints.redundant > 0) {
        lg_motion_warn(motion,
                       "some constraints are redundant, so statics cannot determine all reactions; "
                       "these are the least-norm ones");
    }
    if ((output->depends & LG_HELD) && dynamics->sliding.count > 0) {
        return lg_without_retry(motion, lg_sliding_read(dynamics, output, t, y, values));
    }
    lg_banks_look(&dynamics->banks, t, y);
    return lg_banks_read(&dynamics->banks, output, values);
}

bool lg_motion_can_enclose(const lg_motion *motion, const lg_output *output)
{
    unsigned blended = motion->dynamics.sliding.count > 0 ? LG_HELD : 0;
    return !(output->depends & (LG_SOLVED | LG_OPAQUE | LG_SENSITIVITY | blended));
}

int lg_motion_read_across(lg_motion *motion, const lg_output *output, double *values)
{
    LG_TRY(lg_motion_show_loads(motion, output));
    return lg_refraction_read(&motion->refraction, &motion->dynamics, output, values);
}

int lg_motion_read_noise(lg_motion *motion, const lg_signal *signal, double *noise)
{
    bool solved = (signal->value.depends & LG_SOLVED) != 0;
    const lg_output *magnitude = &signal->magnitude;
    double strongest = solved ? lg_fill_with_maxima(&motion->dynamics) : 0;
    LG_TRY(lg_motion_show_loads(motion, magnitude));
    for (int k = 0;
         (magnitude->depends & LG_LATE_LOADS) && k < lg_tape_input_count(magnitude->tape); k++) {
        if (lg_place_bank(magnitude->places[k]) == LG_BANK_LOAD) {
            motion->dynamics.banks.at[LG_BANK_LOAD][lg_place_index(magnitude->places[k])] =
                strongest;
        }
    }
    double **bank = &motion->dynamics.banks.at[LG_BANK_SENSITIVITY], *sensitivities = *bank;
    *bank = motion->rider ? motion->rider->magnitudes : NULL;
    int status = lg_banks_read(&motion->dynamics.banks, magnitude, noise);
    *bank = sensitivities;
    LG_TRY(status);
    *noise = isfinite(*noise) ? *noise * DBL_EPSILON * (solved ? SOLVE_NOISE : FORMULA_NOISE) : 0;
    return LG_OK;
}
