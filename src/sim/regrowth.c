/* An entry of y that has sunk below its error bound holds no digits. That does no harm, unless it
 * then grows back from what is left of itself, as a population does. */
#include "sim/loop.h"

#include "linear/vector.h"

/* The fraction by which the sunk entries are raised, to see whether their rates follow. */
static const double RAISE = 1e-3;

/* Its errors alone can lift an entry to a few times its bound. At any tolerance, one that has a
 * hundredth of its size has not sunk. */
static double level_of(const lg_motion *motion, int i)
{
    return lg_smaller(10 * motion->accuracy.tolerance, 0.01) * motion->accuracy.size[i];
}

static bool was_sunk(const lg_motion *motion, int i)
{
    return fabs(motion->y[i]) < level_of(motion, i);
}

static bool emerges(const lg_motion *motion, int i)
{
    return was_sunk(motion, i) && fabs(motion->trial.y_new[i]) >= level_of(motion, i);
}

/* Leaves raised in the probe the largest set of sunk entries whose rates are for the most part
 * proportional to that set. An input that has set in, or a passage through zero, fails that. */
static bool find_self_fed(lg_motion *motion, double t, double *rates)
{
    lg_dynamics *d = &motion->dynamics;
    const double *y = motion->trial.y_new;
    double *raised = motion->probe;
    for (int i = 0; i < motion->system->length; i++) {
        raised[i] = y[i] * (was_sunk(motion, i) ? 1 + RAISE : 1);
    }
    bool defined = lg_dynamics_derivative(d, t, y, rates) == LG_OK;
    for (bool shrinks = defined; shrinks;) {
        shrinks = false;
        defined = lg_dynamics_derivative(d, t, raised, d->banks.rate) == LG_OK;
        for (int i = 0; i < motion->system->length && defined; i++) {
            double forced = rates[i] - (d->banks.rate[i] - rates[i]) / RAISE;
            if (raised[i] != y[i] && !(fabs(forced) < fabs(rates[i]) / 2)) {
                raised[i] = y[i];
                shrinks = true;
            }
        }
    }
    return defined;
}

__attribute__((cold, noinline)) static void warn_if_self_fed(lg_motion *motion, double t)
{
    const double *y = motion->trial.y_new;
    double *rates = motion->events.state;
    if (!find_self_fed(motion, t, rates)) {
        return;
    }
    for (int i = 0; i < motion->system->length; i++) {
        if (emerges(motion, i) && motion->probe[i] != y[i] &&
            y[i] * rates[i] * motion->progress.direction > 0) {
            lg_error warning;
            lg_error_format(&warning,
                            "%s sank below its error bound and grew back from there, so the rest "
                            "of the motion may be wrong; give it 'scale = 0' to follow it "
                            "relatively",
                            lg_system_name_entry(motion->system, i, &(lg_names){0}));
            motion->method.problem.warn(motion, warning.message);
            return;
        }
    }
}

void lg_warn_of_regrowth(lg_motion *motion, double t)
{
    for (int i = 0, length = motion->system->length; i < length; i++) {
        if (emerges(motion, i)) {
            warn_if_self_fed(motion, t);
            return;
        }
    }
}
