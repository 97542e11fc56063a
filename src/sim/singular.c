#include "sim/loop.h"

#include "dynamics/project.h"

/* A singular position is near where the pivots cancel by LG_NEAR_SINGULAR, and by this factor more
 * than elsewhere in the step. A slender structure cancels as much everywhere, and is not singular.
 */
static const double NEAR_RISE = 3;
/* A step ends too close to one if the pivots cancel this much there, and this many times more than
 * at its start. */
static const double CLOSE_END = 1e3, END_RISE = 16;
/* The same for a stage, against both ends of the step. */
static const double CLOSE_STAGE = 1e6, STAGE_RISE = 100;
/* A row's gradient vanishes beside a step if it changes by more than this part of itself, and
 * almost along itself: the square of the sine between the two is below FADING_SINE. */
static const double FADING_CHANGE = 0.5, FADING_SINE = 1e-2;
/* A step starts all but there if the gradient's square is below this part of that at its end. */
static const double FADED_START = 1.0 / 400;
/* A motion may stay at a singular position, so a step is tried again only so many times. */
enum { MOST_RETRIES = 8 };
/* Rounding, amplified at a singular position, allows a step through it no better tolerance. */
static const double BEST_TOLERANCE = 1e-10;
/* Near one, a path may be off the constraints by this many tolerances, or OFF_BY_ROUNDING. */
static const double OFF_TOLERANCES = 100, OFF_BY_ROUNDING = 1e-7;
/* A mechanism is jammed if over so many steps at one singular position its velocities should have
 * moved it this far, in units, and it has gone less than this fraction of the way. */
enum { JAM_STEPS = 60 };
static const double JAM_TRAVEL = 1e-6, JAM_HEADWAY = 0.1;

bool lg_singular_rises(double most, double least)
{
    return most > lg_larger(LG_NEAR_SINGULAR, NEAR_RISE * least);
}

bool lg_singular_is_near(const lg_motion *motion)
{
    const lg_singular *singular = &motion->singular;
    return (lg_singular_rises(singular->most, singular->least) ||
            motion->dynamics.report.met_singularity || singular->kept.fades) &&
           motion->setup->projects;
}

bool lg_singular_is_at_start(const lg_motion *motion)
{
    return motion->dynamics.rows.solver->rows > 0 && motion->singular.at_start > CLOSE_STAGE;
}

double lg_singular_tolerance(const lg_motion *motion)
{
    bool is_singular = motion->dynamics.report.met_singularity || motion->singular.kept.fades;
    return lg_larger(motion->accuracy.tolerance, is_singular ? BEST_TOLERANCE : 0);
}

/* Among the rows whose gradients vanish in or beside the step, the greatest ratio of a gradient's
 * square at the start to that at the end. Zero if there is no such row. */
static double find_fading(lg_motion *motion)
{
    lg_dynamics *d = &motion->dynamics;
    const lg_pattern *pattern = &motion->system->structure->pattern;
    const double *now = d->equations.matrix.at + pattern->mass_count;
    double *old = motion->singular.gradient, ratio = 0;
    lg_dynamics_evaluate(d, &d->rows.joints, motion->progress.t, motion->y, d->banks.rate);
    lg_copy(pattern->row_start[pattern->rows], old, now);
    lg_dynamics_evaluate(d, &d->rows.joints, motion->trial.end, motion->trial.y_new, d->banks.rate);
    for (int r = 0; r < pattern->rows; r++) {
        double first = 0, last = 0, both = 0;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            double unit = d->scale.unit[pattern->row_column[p]];
            first += old[p] * old[p] * unit * unit;
            last += now[p] * now[p] * unit * unit;
            both += old[p] * now[p] * unit * unit;
        }
        if (first + last - 2 * both > FADING_CHANGE * FADING_CHANGE * lg_smaller(first, last) &&
            both * both > (1 - FADING_SINE) * first * last) {
            ratio = lg_larger(first / last, ratio);
        }
    }
    return ratio;
}

/* Projection cuts an error e normal to the constraints to e^2. A singular position amplifies that
 * error alone, so there e may reach about sqrt(tolerance), but never more than 1%. */
void lg_singular_filter(lg_motion *motion, double *error)
{
    if (lg_singular_is_near(motion)) {
        lg_dynamics_filter(&motion->dynamics, error,
                           lg_smaller(3 * sqrt(motion->setup->tolerance), 1e-2));
    }
}

/* Tries the step again, if it may be. An adaptive one is made `factor` times as long. */
static bool retry(lg_motion *motion, double factor)
{
    if (motion->singular.kept.retries >= MOST_RETRIES) {
        return false;
    }
    motion->singular.kept.retries++;
    lg_step_discard(motion, factor * motion->trial.step.h);
    return true;
}

/* Each retry ends further beyond the grid, or else short of the landing. The multiples of the
 * golden section spread evenly over a step. */
double lg_singular_move_end(const lg_motion *motion, double end, double landing)
{
    const lg_progress *progress = &motion->progress;
    double beyond = 0.381966 * motion->singular.kept.retries;
    end += beyond * progress->direction * motion->setup->step;
    return beyond == 0 || (landing - end) * progress->direction > 0
               ? end
               : progress->t + fmod(beyond, 1) * (landing - progress->t);
}

/* A fixed step leaves its grid only where it has all but hit a singular position, or has failed
 * near one: unequal steps spoil a symplectic method's bounded error of energy. */
static bool must_leave_grid(const lg_motion *motion, bool failed)
{
    const lg_singular *singular = &motion->singular;
    const lg_solve_report *report = &motion->dynamics.report;
    if (failed) {
        return report->met_singularity;
    }
    return report->met_singularity && !motion->trial.lands && singular->at_start < CLOSE_STAGE &&
           lg_larger(singular->most, report->cancellation) > LG_DAMPED_CANCELLATION;
}

bool lg_singular_retries_attempt(lg_motion *motion, bool failed)
{
    if (lg_fixed_step(motion) > 0) {
        return must_leave_grid(motion, failed) && retry(motion, 1);
    }
    /* Series are never refused at such a place: their steps only shrink toward it. So the
     * next try is long enough to pass it. */
    bool is_suspect = motion->trial.step.error > 1 || motion->system->series_may_fade;
    if (!failed && is_suspect && motion->system->rows_may_fade && motion->setup->projects &&
        !lg_singular_is_near(motion) && find_fading(motion) > 0) {
        motion->singular.kept.fades = true;
        return retry(motion, motion->trial.step.error > 1 ? 1 : 1 + 1 / FADING_CHANGE);
    }
    double at_ends = lg_larger(motion->singular.at_start, motion->dynamics.report.cancellation);
    /* A slightly shorter step moves every stage off the place. */
    return !failed && motion->singular.most > lg_larger(CLOSE_STAGE, STAGE_RISE * at_ends) &&
           retry(motion, 0.93);
}

/* If the step began at a singular position, rows that were redundant there may not be at its end.
 * Then it is taken again with the rows of its end. */
int lg_singular_rechoose_rows(lg_motion *motion, bool *again)
{
    lg_dynamics *dynamics = &motion->dynamics;
    int redundant = dynamics->rows.solver->redundant;
    LG_TRY(lg_dynamics_choose_rows(dynamics, motion->trial.end, motion->trial.y_new));
    *again = dynamics->rows.solver->redundant < redundant &&
             motion->singular.kept.rechoices++ < MOST_RETRIES;
    lg_motion_break(motion);
    return LG_OK;
}

/* A stage close to a singular position can spoil the path of a step whose end is right: the error
 * estimate is filtered there, and never sees the interpolant's own stages. Such a path leaves the
 * constraints, which three places along it show. */
static int check_path(lg_motion *motion, bool *again)
{
    static const double places[] = {0.2, 0.5, 0.8};
    const lg_singular *singular = &motion->singular;
    if (!lg_singular_is_near(motion) || singular->at_start > LG_DAMPED_CANCELLATION) {
        return LG_OK;
    }
    double allowed = lg_larger(OFF_TOLERANCES * motion->accuracy.tolerance, OFF_BY_ROUNDING);
    for (size_t i = 0; i < sizeof places / sizeof *places && !*again; i++) {
        LG_TRY(lg_motion_state(motion, places[i], motion->probe));
        *again = lg_dynamics_breaks_rows(&motion->dynamics, lg_motion_time(motion, places[i]),
                                         motion->probe, allowed);
    }
    return *again ? lg_step_refuse(motion, 0.7 * motion->trial.step.h, lg_explain_stall) : LG_OK;
}

int lg_singular_check_end(lg_motion *motion, bool *again)
{
    const lg_singular *singular = &motion->singular;
    if (lg_fixed_step(motion) > 0) {
        *again = must_leave_grid(motion, false) && retry(motion, 1);
        return LG_OK;
    }
    bool is_close = !motion->trial.lands && motion->dynamics.report.cancellation >
                                                lg_larger(CLOSE_END, END_RISE * singular->at_start);
    double fading = singular->kept.fades ? find_fading(motion) : 0;
    is_close |= !motion->trial.lands && fading > END_RISE;
    /* The retries end in turn well beyond the place and well short of it. */
    *again = is_close && retry(motion, singular->kept.retries % 2 == 0 ? 1.5 : 0.6);
    /* From a start that is all but at the place, a shorter step would have no better path. */
    bool starts_there = fading > 0 && fading < FADED_START;
    return *again || starts_there ? LG_OK : check_path(motion, again);
}

/* A load against a singular position, as on a string pulled straight, needs infinite reactions. The
 * damped solve gives way a little instead, and the mechanism has speed but makes no headway, step
 * after step. */
bool lg_singular_is_jammed(lg_motion *motion)
{
    const lg_system *system = motion->system;
    lg_dynamics *dynamics = &motion->dynamics;
    lg_jam *jam = &motion->singular.kept.jam;
    double cancellation = motion->singular.at_start;
    bool stays = cancellation > jam->cancellation / 4 && cancellation < 4 * jam->cancellation;
    if (!dynamics->report.met_singularity || !stays) {
        *jam = (lg_jam){.cancellation = dynamics->report.met_singularity ? cancellation : 0};
        return false;
    }
    double *moved = dynamics->banks.out;
    for (int i = 0; i < system->positions; i++) {
        motion->probe[i] = motion->trial.y_new[i] - motion->y[i];
    }
    lg_dynamics_step_of(dynamics, motion->y, motion->probe, moved);
    for (int j = 0; j < system->velocities; j++) {
        double travel = motion->trial.step.h * motion->y[system->positions + j];
        jam->travel += fabs(travel) / dynamics->scale.unit[j];
        jam->headway += (travel < 0 ? -moved[j] : moved[j]) / dynamics->scale.unit[j];
    }
    return ++jam->steps >= JAM_STEPS && cancellation > LG_DAMPED_CANCELLATION &&
           jam->travel > JAM_TRAVEL && jam->headway < JAM_HEADWAY * jam->travel;
}

int lg_singular_review_rows(lg_motion *motion)
{
    lg_dynamics *dynamics = &motion->dynamics;
    double t = motion->progress.t;
    if (dynamics->rows.solver->rows > 0 && lg_dynamics_note_independence(dynamics, t, motion->y)) {
        motion->has_rate = false;
    }
    if (dynamics->rows.solver->redundant == 0 || !motion->has_rate || !motion->setup->projects ||
        !lg_rows_have_worsened(&dynamics->rows, motion->singular.at_start)) {
        return LG_OK;
    }
    motion->has_rate = false;
    return lg_dynamics_choose_rows(dynamics, t, motion->y);
}
