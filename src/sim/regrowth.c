/* An entry of y that has sunk below its error bound holds no digits. That does no harm, unless it
 * then grows back from what is left of itself, as a population does.
 *
 * A swing that dies away passes the bound from below too, and so do mere errors. So an entry that
 * passes it unforced is only suspect, until it also passes a level well above it. */
#include "sim/loop.h"

#include "linear/vector.h"

/* The fraction by which the sunk entries are raised, to see whether their rates follow. */
static const double RAISE = 1e-3;
/* The second level over the first. */
static const double GROWN = 100;

/* `level` is a fraction of the entry's size. */
static bool is_below(const lg_motion *motion, const double *y, int i, double level)
{
    return lg_is_below(y[i], level, motion->accuracy.size[i]);
}

static bool emerges(const lg_motion *motion, int i, double level)
{
    return is_below(motion, motion->y, i, level) &&
           !is_below(motion, motion->trial.y_new, i, level);
}

/* Leaves raised in the probe the largest set of entries below the level whose rates are for the
 * most part proportional to that set. An input that has set in fails that, and so does a passage
 * through zero. */
static bool find_self_fed(lg_motion *motion, double t, const double *y, double level)
{
    lg_dynamics *d = &motion->dynamics;
    double *raised = motion->probe, *rates = motion->spare;
    for (int i = 0; i < motion->system->length; i++) {
        raised[i] = y[i] * (is_below(motion, motion->y, i, level) ? 1 + RAISE : 1);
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

static void warn(lg_motion *motion, int i)
{
    lg_motion_warn(motion,
                   "%s sank below its error bound and grew back from there, so the rest of the "
                   "motion may be wrong; give it 'scale = 0' to follow it relatively",
                   lg_system_name_entry(motion->system, i, &(lg_names){0}));
}

/* An entry that grows at the rate lambda, with an input f, has been no lower than f / lambda. So
 * all the digits that it has lost can move its return by no more than log(lambda y / f) / lambda.
 * This unmarks those for which that is within the error of the run, as in a relaxation. It needs
 * the probe and the rates as find_self_fed has left them. */
static void unmark_harmless(lg_motion *motion, double t, double *marks)
{
    lg_dynamics *d = &motion->dynamics;
    const double *y = motion->trial.y_new, *rates = motion->spare;
    double allowed = lg_error_bound(motion->accuracy.tolerance) * lg_span_of(&motion->progress);
    for (int i = 0; i < motion->system->length; i++) {
        motion->probe[i] = motion->probe[i] == y[i] ? y[i] : 0;
    }
    bool defined = lg_dynamics_derivative(d, t, motion->probe, d->banks.rate) == LG_OK;
    for (int i = 0; i < motion->system->length && defined; i++) {
        double delay = log(fabs(rates[i] / d->banks.rate[i])) * fabs(y[i] / rates[i]);
        marks[i] = marks[i] && !(delay < allowed);
    }
}

/* Unmarks the entries that do not feed themselves at y. True if any mark is left. */
static bool keep_self_fed(lg_motion *motion, double t, const double *y, double level, double *marks)
{
    bool defined = find_self_fed(motion, t, y, level), any = false;
    for (int i = 0; i < motion->system->length; i++) {
        marks[i] = marks[i] && defined && motion->probe[i] != y[i];
        any |= marks[i] != 0;
    }
    return any;
}

/* Judges the entries that pass a level: the suspects, or else the others. They must feed themselves
 * at both ends of the step. One that a contact has just set going may do so only at its end. */
__attribute__((cold, noinline)) static void judge(lg_motion *motion, double t, double level,
                                                  bool suspects)
{
    lg_accuracy *accuracy = &motion->accuracy;
    double *marks = accuracy->scratch;
    lg_accuracy_allow(accuracy, &motion->dynamics, accuracy->tolerance, motion->trial.step.h,
                      motion->trial.y_new, marks);
    for (int i = 0; i < motion->system->length; i++) {
        /* One that has always been lost beside the others has no digits of its own to lose. */
        bool had_digits = marks[i] < GROWN * accuracy->tolerance * accuracy->size[i];
        marks[i] = had_digits && accuracy->is_suspect[i] == suspects && emerges(motion, i, level);
    }
    if (!keep_self_fed(motion, motion->progress.t, motion->y, level, marks) ||
        !keep_self_fed(motion, t, motion->trial.y_new, level, marks)) {
        return;
    }
    unmark_harmless(motion, t, marks);
    for (int i = 0; i < motion->system->length; i++) {
        if (marks[i] && suspects) {
            warn(motion, i);
            return;
        }
        accuracy->is_suspect[i] |= marks[i] != 0;
    }
}

/* Even an entry with a scale has a floor: the rounding of its equation, and the range of numbers.
 * It may rise through that from zero, or be held at zero, but not start or sink below it. */
static void warn_of_floors(lg_motion *motion)
{
    const lg_system *system = motion->system;
    double *least = motion->probe, few_digits = sqrt(motion->accuracy.tolerance);
    bool starts = motion->progress.steps == 0;
    if (starts) { /* a rate that is lost in its rounding causes no refusal that would show it */
        lg_accuracy_measure_noise(&motion->accuracy, &motion->dynamics, motion->progress.t,
                                  motion->y, lg_span_of(&motion->progress));
    }
    lg_accuracy_least_errors(&motion->accuracy, system, motion->trial.step.h, least);
    for (int k = 0; k < system->scaled.count; k++) {
        int i = system->scaled.at[k];
        double from = fabs(motion->y[i]), to = fabs(motion->trial.y_new[i]);
        if (least[i] > few_digits * lg_larger(motion->accuracy.size[i], to) && from > 0 &&
            (to < from || starts)) {
            lg_motion_warn(motion,
                           "%s is too small to be followed relatively: it is near 1e-300, or near "
                           "the rounding of the terms of its equation; give it a larger 'scale' "
                           "if that does not matter, or else follow its logarithm",
                           lg_system_name_entry(system, i, &(lg_names){0}));
            return;
        }
    }
}

void lg_warn_of_regrowth(lg_motion *motion, double t)
{
    if (motion->system->scaled.count > 0 && motion->dynamics.sliding.count == 0) {
        warn_of_floors(motion);
    }
    double bound = lg_error_bound(motion->accuracy.tolerance), grown = GROWN * bound;
    bool *is_suspect = motion->accuracy.is_suspect, any_new = false, any_grown = false;
    for (int i = 0, length = motion->system->length; i < length; i++) {
        if (!is_below(motion, motion->y, i, grown)) {
            is_suspect[i] = false;
        } else {
            any_new |= !is_suspect[i] && emerges(motion, i, bound);
            any_grown |= emerges(motion, i, grown) && (is_suspect[i] || emerges(motion, i, bound));
        }
    }
    if (any_new) {
        judge(motion, t, bound, false);
    }
    if (any_grown) {
        judge(motion, t, grown, true);
    }
}
