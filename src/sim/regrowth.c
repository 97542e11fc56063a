/* An entry of y that has sunk below its error bound holds no digits. That does no harm, unless it
 * then grows back from what is left of itself, as a population does. */
#include "sim/loop.h"

#include "linear/vector.h"

/* The fraction by which the sunk entries are raised, to see whether their rates follow. */
static const double RAISE = 1e-3;

static bool was_sunk(const lg_motion *motion, int i)
{
    return fabs(motion->y[i]) < motion->accuracy.tolerance * motion->accuracy.size[i];
}

/* Whether the rates of the sunk entries are for the most part proportional to those entries. An
 * input that has set in, or a passage through zero, fails that. */
__attribute__((cold, noinline)) static bool feeds_itself(lg_motion *motion)
{
    const lg_trial *trial = &motion->trial;
    const double *raised = motion->dynamics.banks.rate;
    for (int i = 0; i < motion->system->length; i++) {
        motion->probe[i] = trial->y_new[i] * (was_sunk(motion, i) ? 1 + RAISE : 1);
    }
    bool follows = lg_dynamics_derivative(&motion->dynamics, trial->end, motion->probe,
                                          motion->dynamics.banks.rate) == LG_OK;
    bool is_driven = false; /* a position always follows its velocity, which shows nothing */
    for (int i = 0; i < motion->system->length; i++) {
        double rate = trial->dydt_new[i], forced = rate - (raised[i] - rate) / RAISE;
        follows &= !was_sunk(motion, i) || fabs(forced) <= fabs(rate) / 2;
        is_driven |= was_sunk(motion, i) && i >= motion->system->positions && rate != 0;
    }
    return follows && is_driven;
}

void lg_warn_of_regrowth(lg_motion *motion)
{
    const lg_accuracy *accuracy = &motion->accuracy;
    const lg_trial *trial = &motion->trial;
    for (int i = 0, length = motion->system->length; i < length; i++) {
        if (!was_sunk(motion, i) ||
            fabs(trial->y_new[i]) < accuracy->tolerance * accuracy->size[i]) {
            continue;
        }
        if (feeds_itself(motion)) {
            lg_error warning;
            lg_error_format(&warning,
                            "%s sank below its error bound and grew back from there, so the rest "
                            "of the motion may be wrong; give it 'scale = 0' to follow it "
                            "relatively",
                            lg_system_name_entry(motion->system, i, &(lg_names){0}));
            motion->method.problem.warn(motion, warning.message);
        }
        return;
    }
}
