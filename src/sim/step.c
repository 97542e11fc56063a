/* One step: choosing its length, and judging, projecting and keeping it. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "linear/vector.h"

#include <float.h>

/* Where the error estimate sees nothing, as at rest before a force sets in, a step is at most this
 * part of the run. */
static const double BLIND_STEP = 1.0 / 16, BLIND_ERROR = 1e-8;
/* A step ends close to a singular position if the pivots cancel this much there, and this many
 * times more than at its start. The second pair tells the same of a stage, against both ends. */
static const double SINGULAR_END = 1e3, RISE_TO_END = 16;
static const double SINGULAR_STAGE = 1e6, RISE_TO_STAGE = 100;
enum { MOST_DETOURS = 8 };
/* The multiples of the golden section spread evenly over a fixed step. */
static const double DETOUR_PART = 0.381966;

/* Near a singular position, a step's path may be off the constraints by this many tolerances, or by
 * what rounding allows there. */
static const double STRAY = 100, LEAST_STRAY = 1e-7;
/* Where no step does that well, this much. */
static const double MOST_STRAY = 1e-5;
enum { JAM_STEPS = 60 };
static const double LEAST_JAM_TRAVEL = 1e-6, JAM_HEADWAY = 0.1;
/* Steps shorter than this part of the run are not searched for smooth pulses. */
static const double NARROWEST_PULSE = 1e-10;
/* A step refused at this part of the run may be following nothing but rounding. */
static const double STRUGGLING = 1e-9;
/* A motion has stalled if so many steps cover less than this part of the run. */
enum { STALL_STEPS = 20000 };
static const double STALL_PROGRESS = 1e-13;

static int ensure_rate(lg_motion *motion)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (!motion->has_rate) {
        int status = lg_dynamics_derivative(dynamics, motion->progress.t, motion->y, motion->dydt);
        LG_TRY(status == LG_RETRY ? lg_explain_undefined(motion) : status);
        motion->cancellation = dynamics->report.cancellation;
        motion->has_rate = true;
    }
    return LG_OK;
}

/* Where an adaptive step would end, if nothing were in its way. */
static double adaptive_end(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    if (progress->h == 0) {
        double first = lg_accuracy_first_step(&motion->dynamics, motion->y, motion->dydt);
        progress->h = lg_larger(lg_smaller(first, BLIND_STEP * lg_span_of(progress)),
                                64 * DBL_EPSILON * fabs(progress->t));
    }
    return progress->t + progress->direction * lg_smaller(progress->h, motion->setup->max_step);
}

static double grid_end(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    double step = progress->direction * motion->setup->step;
    while ((progress->grid_origin + progress->grid * step - progress->t) / step < 1e-9) {
        progress->grid++;
    }
    return progress->grid_origin + progress->grid * step;
}

/* The next point of the grid; on a detour, ever further beyond it, or short of a landing. */
static double fixed_end(lg_motion *motion, double landing)
{
    const lg_progress *progress = &motion->progress;
    double end = grid_end(motion);
    if (progress->detours == 0) {
        return end;
    }
    double part = fmod(DETOUR_PART * progress->detours, 1);
    end += DETOUR_PART * progress->detours * progress->direction * motion->setup->step;
    return (landing - end) * progress->direction > 0 ? end
                                                     : progress->t + part * (landing - progress->t);
}

int lg_motion_prepare(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    if (progress->phase < LG_PHASE_MOVING) {
        LG_TRY(lg_handle_start(motion));
    }
    if (lg_motion_is_over(motion)) {
        return LG_OK;
    }
    LG_TRY(ensure_rate(motion));
    if (progress->t == progress->end) {
        progress->phase = LG_PHASE_DONE;
        return LG_OK;
    }
    bool fixed = motion->setup->step > 0;
    double landing = lg_next_landing(motion);
    double end = fixed ? fixed_end(motion, landing) : adaptive_end(motion);
    double stretch = fixed ? 1e-6 : progress->h < motion->setup->max_step ? 0.01 : 1e-9;
    motion->lands = (landing - end) * progress->direction <= stretch * fabs(end - progress->t);
    motion->step_end = motion->lands ? landing : end;
    motion->step = (lg_step){.t = progress->t,
                             .h = motion->step_end - progress->t,
                             .y = motion->y,
                             .dydt = motion->dydt,
                             .restart = progress->restart,
                             .y_new = motion->y_new,
                             .dydt_new = motion->dydt_new};
    motion->has_path = false;
    lg_dynamics_begin_step(&motion->dynamics);
    motion->step_cancellation = motion->least_cancellation = motion->cancellation;
    motion->error.message[0] = '\0';
    return LG_OK;
}

/* A method with a history of its own has already taken the attempt into it. */
static void discard_attempt(lg_motion *motion)
{
    motion->progress.restart |= (motion->ops->flags & LG_KEEPS_HISTORY) != 0;
}

/* Tries again with a step of length h, or else fails in the words of `explain`. */
static int refuse(lg_motion *motion, double h, int (*explain)(lg_motion *motion))
{
    lg_progress *progress = &motion->progress;
    double shortest = lg_larger(4 * DBL_EPSILON * fabs(progress->t), 1e-25 * lg_span_of(progress));
    progress->h = fabs(h);
    discard_attempt(motion);
    return motion->setup->step > 0 || !(progress->h > shortest) ? explain(motion) : LG_OK;
}

static int refuse_inaccurate(lg_motion *motion)
{
    lg_step *step = &motion->step;
    /* A trial that is right to a digit shows sizes that the motion is about to have. */
    if (step->error * motion->accuracy.tolerance < 1e-2 && !lg_motion_nears_singularity(motion)) {
        lg_accuracy_record(&motion->accuracy, motion->system, step->y_new);
    }
    if (fabs(step->h) < STRUGGLING * lg_span_of(&motion->progress)) {
        lg_accuracy_forgive_rounding(&motion->accuracy, &motion->dynamics,
                                     lg_span_of(&motion->progress));
    }
    lg_accuracy_measure_noise(&motion->accuracy, &motion->dynamics, step->t + step->h, step->y);
    return refuse(motion, lg_smaller(fabs(step->h_next), 0.95 * fabs(step->h)), lg_explain_stall);
}

/* Close to a singular position, the least error across the constraints can turn the motion onto
 * another branch. A step of another length passes over the place. */
static bool takes_detour(lg_motion *motion, double factor)
{
    lg_progress *progress = &motion->progress;
    if (motion->setup->step > 0 || progress->detours >= MOST_DETOURS) {
        return false;
    }
    progress->detours++;
    progress->h = fabs(motion->step.h) * factor;
    discard_attempt(motion);
    return true;
}

/* A fixed step leaves its grid only where it has all but hit a singular position, or has failed
 * near one: unequal steps cost a symplectic method its promise. */
static bool leaves_grid(lg_motion *motion, bool failed)
{
    lg_progress *progress = &motion->progress;
    double worst = lg_larger(motion->step_cancellation, motion->dynamics.report.cancellation);
    bool met = motion->dynamics.report.met_singularity;
    bool is_harmed = failed ? met || motion->cancellation > SINGULAR_END
                            : met && worst > LG_DAMPED_CANCELLATION && !motion->lands &&
                                  motion->cancellation < SINGULAR_STAGE;
    if (motion->setup->step == 0 || !is_harmed || progress->detours >= MOST_DETOURS) {
        return false;
    }
    progress->detours++;
    discard_attempt(motion);
    return true;
}

static bool avoids_singular_stage(lg_motion *motion)
{
    double at_ends = lg_larger(motion->cancellation, motion->dynamics.report.cancellation);
    return motion->step_cancellation > lg_larger(SINGULAR_STAGE, RISE_TO_STAGE * at_ends) &&
           takes_detour(motion, 0.93);
}

static bool avoids_singular_end(lg_motion *motion, double at_end)
{
    return at_end > lg_larger(SINGULAR_END, RISE_TO_END * motion->cancellation) && !motion->lands &&
           takes_detour(motion, motion->progress.detours % 2 == 0 ? 1.5 : 0.6);
}

/* A stage close to a singular position, be it one of the kept rows alone, can spoil the path of a
 * step whose end is right: the error estimate is filtered there, and never sees the interpolant's
 * own stages. Such a path leaves the constraints. A step of another length moves the stages off the
 * place. */
static int avoid_stray_path(lg_motion *motion, bool *again)
{
    static const double places[] = {0.2, 0.5, 0.8};
    const lg_progress *progress = &motion->progress;
    if (motion->setup->step > 0 || !lg_motion_nears_singularity(motion) ||
        motion->cancellation > LG_DAMPED_CANCELLATION) {
        return LG_OK;
    }
    bool is_choosy = progress->detours < MOST_DETOURS && motion->cancellation <= SINGULAR_STAGE;
    double allowed =
        lg_larger(STRAY * motion->accuracy.tolerance, is_choosy ? LEAST_STRAY : MOST_STRAY);
    for (size_t i = 0; i < sizeof places / sizeof *places && !*again; i++) {
        LG_TRY(lg_motion_state(motion, places[i], motion->probe));
        *again = lg_dynamics_breaks_rows(&motion->dynamics, lg_motion_time(motion, places[i]),
                                         motion->probe, allowed);
    }
    if (!*again || takes_detour(motion, motion->lands || progress->detours > 0 ? 0.7 : 1.1)) {
        return LG_OK;
    }
    return refuse(motion, 0.7 * motion->step.h, lg_explain_stall);
}

static int avoid_hidden_pulse(lg_motion *motion, bool *again)
{
    const lg_pulses *pulses = &motion->setup->plan->pulses;
    if (pulses->count == 0 || motion->setup->step > 0 ||
        fabs(motion->step.h) <
            NARROWEST_PULSE * (lg_span_of(&motion->progress) + fabs(motion->step.t))) {
        return LG_OK;
    }
    LG_TRY(lg_motion_interpolate(motion));
    *again = lg_pulses_are_hidden(pulses, &motion->path);
    return *again ? refuse(motion, motion->step.h / 2, lg_explain_stall) : LG_OK;
}

/* Rows that were redundant at the step's start may not be at its end, if it began at a singular
 * position. Then the step is taken again with the rows of its end. */
static int reconsider_rows(lg_motion *motion, bool *again)
{
    lg_dynamics *dynamics = &motion->dynamics;
    int redundant = dynamics->rows.solver->redundant;
    LG_TRY(lg_dynamics_choose_rows(dynamics, motion->step_end, motion->y_new));
    *again =
        dynamics->rows.solver->redundant < redundant && motion->progress.rechoices++ < MOST_DETOURS;
    motion->has_rate = false;
    motion->progress.restart = true;
    return LG_OK;
}

static int project_end(lg_motion *motion, bool *again)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (!motion->setup->projects || (motion->ops->flags & LG_HOLDS_CONSTRAINTS)) {
        return LG_OK;
    }
    bool drifted;
    int status =
        lg_dynamics_project(dynamics, motion->step_end, motion->y_new, LG_PROJECT_STEP, &drifted);
    if (status >= 0 && drifted) {
        LG_TRY(reconsider_rows(motion, again));
    }
    if (status == LG_RETRY && !*again) {
        *again = true;
        return refuse(motion, motion->step.h / 4, lg_explain_conflict);
    }
    return status < 0 ? status : LG_OK;
}

static void choose_next_length(lg_motion *motion, double s)
{
    lg_progress *progress = &motion->progress;
    double h = fabs(motion->step.h), next = fabs(motion->step.h_next);
    if (motion->step.error < BLIND_ERROR) {
        next = lg_smaller(next, lg_larger(BLIND_STEP * lg_span_of(progress), h));
    }
    if (s < 1) { /* aim at about twice the time between stops */
        next = lg_smaller(next, s < 1e-3 ? h : h * lg_larger(0.5, 2 * s));
    } else if (motion->lands &&
               next > h) { /* it was shortened to land, which says nothing of the next */
        next = lg_larger(next, lg_smaller(progress->h, 64 * h));
        next = motion->step.error < BLIND_ERROR ? lg_larger(next, progress->h) : next;
    }
    progress->h = next;
}

/* The kept rows of a redundant mechanism may be drawing near a dependence of their own. */
static int keep_rows_independent(lg_motion *motion)
{
    lg_solver *solver = motion->dynamics.rows.solver;
    if (solver->rows > 0 &&
        lg_dynamics_note_independence(&motion->dynamics, motion->progress.t, motion->y)) {
        motion->has_rate = false;
    }
    if (solver->redundant == 0 || !motion->has_rate) {
        return LG_OK;
    }
    if (lg_rows_have_worsened(&motion->dynamics.rows, motion->cancellation) &&
        motion->setup->projects) {
        motion->has_rate = false;
        return lg_dynamics_choose_rows(&motion->dynamics, motion->progress.t, motion->y);
    }
    return LG_OK;
}

/* A load against a singular position, as on a string pulled straight, needs infinite reactions. The
 * damped solve gives way a little instead, and the mechanism has speed but makes no headway, step
 * after step. */
static bool is_jammed(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    double change = motion->cancellation / progress->spell_cancellation;
    if (!motion->dynamics.report.met_singularity || !(change > 0.25 && change < 4)) {
        progress->spell_cancellation =
            motion->dynamics.report.met_singularity ? motion->cancellation : 0;
        progress->spell_travel = progress->spell_headway = progress->spell_steps = 0;
        return false;
    }
    const lg_system *system = motion->system;
    double *moved = motion->dynamics.banks.out;
    for (int i = 0; i < system->positions; i++) {
        motion->probe[i] = motion->y_new[i] - motion->y[i];
    }
    lg_dynamics_step_of(&motion->dynamics, motion->y, motion->probe, moved);
    for (int j = 0; j < system->velocities; j++) {
        double travel = motion->step.h * motion->y[system->positions + j];
        progress->spell_travel += fabs(travel) / motion->dynamics.scale.unit[j];
        progress->spell_headway +=
            (travel < 0 ? -moved[j] : moved[j]) / motion->dynamics.scale.unit[j];
    }
    return ++progress->spell_steps >= JAM_STEPS && motion->cancellation > LG_DAMPED_CANCELLATION &&
           progress->spell_travel > LEAST_JAM_TRAVEL &&
           progress->spell_headway < JAM_HEADWAY * progress->spell_travel;
}

static bool is_stalled(lg_progress *progress)
{
    if (++progress->stall_steps < STALL_STEPS) {
        return false;
    }
    double covered = fabs(progress->t - progress->stall_start);
    progress->stall_steps = 0;
    progress->stall_start = progress->t;
    return covered < STALL_PROGRESS * lg_span_of(progress);
}

static void exchange(double **a, double **b)
{
    double *first = *a;
    *a = *b;
    *b = first;
}

static int keep_step(lg_motion *motion, double end_cancellation)
{
    lg_progress *progress = &motion->progress;
    lg_stop stop = {.s = 1};
    if (is_jammed(motion)) {
        return lg_explain_conflict(motion);
    }
    LG_TRY(lg_find_stop(motion, &stop));
    if (stop.s < 1) {
        lg_path_state(&motion->path, stop.s, motion->y_new);
    }
    exchange(&motion->y, &motion->y_new);
    exchange(&motion->dydt, &motion->dydt_new);
    motion->has_rate = stop.s == 1;
    motion->cancellation = end_cancellation;
    progress->t =
        stop.s < 1 && (lg_motion_time(motion, stop.s) - motion->step_end) * progress->direction < 0
            ? lg_motion_time(motion, stop.s)
            : motion->step_end;
    progress->steps++;
    progress->detours = progress->rechoices = 0;
    progress->restart = stop.s < 1;
    if (motion->setup->step == 0) {
        choose_next_length(motion, stop.s);
        lg_accuracy_reach(&motion->accuracy, &motion->dynamics, motion->y);
    }
    if (stop.contacts || stop.switches || stop.events ||
        (motion->lands && motion->setup->plan->event_count > 0)) {
        LG_TRY(lg_handle_stop(motion, &stop));
    }
    if (progress->t == progress->end && progress->phase == LG_PHASE_MOVING) {
        progress->phase = LG_PHASE_DONE;
    }
    if (stop.s == 1 && is_stalled(progress)) {
        return lg_explain_stall(motion);
    }
    return keep_rows_independent(motion);
}

int lg_motion_judge(lg_motion *motion, int status, bool *passes)
{
    lg_step *step = &motion->step;
    *passes = false;
    motion->progress.attempts++;
    if (status != LG_NO_MEMORY && leaves_grid(motion, status != LG_OK)) {
        return LG_OK;
    }
    if (status < 0) {
        return motion->error.message[0] ? status
                                        : LG_FAIL(&motion->error, LG_FAILED,
                                                  "the integrator %s failed", motion->ops->name);
    }
    if (status > 0) {
        return refuse(motion, step->h / 4, lg_explain_undefined);
    }
    if (avoids_singular_stage(motion)) {
        return LG_OK;
    }
    if (!(step->error <= 1)) {
        return refuse_inaccurate(motion);
    }
    if (step->h != motion->step_end - step->t) { /* the method has shortened it */
        motion->step_end = step->t + step->h;
        motion->lands = false;
        if (!((motion->step_end - step->t) * motion->progress.direction > 0)) {
            return lg_explain_stall(motion);
        }
    }
    bool again = false;
    LG_TRY(project_end(motion, &again));
    *passes = !again;
    return LG_OK;
}

int lg_motion_keep(lg_motion *motion, int status)
{
    bool again = false;
    if (status != LG_OK) {
        return status < 0 ? status : refuse(motion, motion->step.h / 4, lg_explain_undefined);
    }
    double cancellation = motion->dynamics.report.cancellation;
    if (avoids_singular_end(motion, cancellation) || leaves_grid(motion, false)) {
        return LG_OK;
    }
    LG_TRY(avoid_stray_path(motion, &again));
    LG_TRY(again ? LG_OK : avoid_hidden_pulse(motion, &again));
    return again ? LG_OK : keep_step(motion, cancellation);
}

int lg_motion_advance(lg_motion *motion)
{
    LG_TRY(lg_motion_prepare(motion));
    if (lg_motion_is_over(motion)) {
        return LG_OK;
    }
    bool passes;
    LG_TRY(lg_motion_judge(motion, motion->ops->attempt(motion->method, &motion->step), &passes));
    return passes
               ? lg_motion_keep(motion, lg_dynamics_derivative(&motion->dynamics, motion->step_end,
                                                               motion->y_new, motion->dydt_new))
               : LG_OK;
}
