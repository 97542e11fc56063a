/* One step: choosing its length, and judging, projecting and keeping it.
 *
 * cruise.c takes the ordinary steps of a sweep in lanes. What is added here must be added there, or
 * make a step not ordinary. */
#include "sim/loop.h"

#include "dynamics/project.h"
#include "sim/pace.h"

#include <float.h>

/* A step whose equations or constraints have failed is tried again at this fraction of it. */
static const double AFTER_FAILURE = 0.25;
/* Steps shorter than this fraction of the run are not searched for narrow features. */
static const double NARROWEST = 1e-10;
/* One that hides a feature goes this part of the way to it, so the steps shrink to its width. */
static const double APPROACH = 0.8;

static int ensure_rate(lg_motion *motion)
{
    lg_dynamics *dynamics = &motion->dynamics;
    if (!motion->has_rate) {
        int status = lg_dynamics_derivative(dynamics, motion->progress.t, motion->y, motion->dydt);
        if (status != LG_OK) {
            LG_TRY(lg_rescue(motion, status));
            return ensure_rate(motion);
        }
        motion->singular.at_start = dynamics->report.cancellation;
        motion->has_rate = true;
    }
    return LG_OK;
}

/* Where an adaptive step would end, if nothing were in its way. */
static double adaptive_end(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    if (progress->h == 0 && progress->fallback.stepping) {
        /* A fine step sees no error in a motion that starts from rest, so the first is short. */
        progress->h = lg_contacts_pace(motion->contacts, 0).shortest;
    }
    if (progress->h == 0) {
        double first = lg_accuracy_first_step(&motion->dynamics, motion->y, motion->dydt);
        progress->h = lg_larger(lg_smaller(first, LG_BLIND_STEP * lg_span_of(progress)),
                                64 * DBL_EPSILON * fabs(progress->t));
    }
    double longest = motion->setup->step > 0 ? motion->setup->step : motion->setup->max_step;
    return lg_pace_end(progress->t, progress->direction, progress->h, longest);
}

/* The next point of the grid that is not the present time, up to rounding. */
static double fixed_end(lg_motion *motion, double landing)
{
    lg_progress *progress = &motion->progress;
    double step = progress->direction * motion->setup->step;
    while (lg_pace_has_passed(progress->t, progress->grid_origin + progress->grid * step, step)) {
        progress->grid++;
    }
    return lg_singular_move_end(motion, progress->grid_origin + progress->grid * step, landing);
}

static double shortest_step(const lg_progress *progress)
{
    return lg_pace_shortest(progress->t, lg_span_of(progress));
}

static int prepare(lg_motion *motion)
{
    lg_progress *progress = &motion->progress;
    lg_trial *trial = &motion->trial;
    motion->accuracy.shortest_step = shortest_step(progress);
    if (progress->phase < LG_PHASE_MOVING) {
        LG_TRY(lg_handle_start(motion));
        LG_TRY(lg_dynamics_check_state(&motion->dynamics, motion->y));
    }
    if (lg_motion_is_over(motion)) {
        return LG_OK;
    }
    if (motion->contacts && progress->t != progress->end) {
        bool changed = false;
        LG_TRY(lg_contacts_begin_step(motion->contacts, motion->setup->native != LG_NATIVE_NEVER,
                                      &changed));
        motion->has_rate &= !changed;
    }
    trial->is_jointed = lg_jointed_prepare(motion);
    bool needs_rate = !trial->is_jointed || progress->steps == 0 ||
                      (progress->h == 0 && lg_fixed_step(motion) == 0);
    LG_TRY(needs_rate ? ensure_rate(motion) : LG_OK);
    if (progress->t == progress->end) {
        progress->phase = LG_PHASE_DONE;
        return LG_OK;
    }
    bool fixed = lg_fixed_step(motion) > 0;
    double landing = lg_next_landing(motion);
    double end = fixed ? fixed_end(motion, landing) : adaptive_end(motion);
    trial->lands = lg_pace_lands(progress->t, end, landing, progress->direction);
    trial->end = trial->lands ? landing : end;
    trial->step = (lg_step){.t = progress->t,
                            .h = trial->end - progress->t,
                            .y = motion->y,
                            .dydt = motion->dydt,
                            .restart = progress->restart,
                            .y_new = trial->y_new,
                            .dydt_new = trial->dydt_new};
    trial->has_path = trial->is_kicked = false;
    trial->is_uniform = lg_uniform_applies(motion);
    lg_dynamics_begin_step(&motion->dynamics);
    motion->singular.most = motion->singular.least = motion->singular.at_start;
    motion->error.message[0] = '\0';
    return LG_OK;
}

void lg_step_discard(lg_motion *motion, double h)
{
    motion->progress.h = fabs(h);
    motion->has_rate &=
        !motion->progress.fallback.stepping; /* a fine step has changed the forces */
    /* A method with a history of its own has already taken the attempt into it. */
    motion->progress.restart |= (motion->method.flags & LG_KEEPS_HISTORY) != 0;
}

int lg_step_refuse(lg_motion *motion, double h, int (*explain)(lg_motion *motion))
{
    const lg_progress *progress = &motion->progress;
    double shortest = shortest_step(progress);
    lg_step_discard(motion, h);
    if (explain != lg_explain_stall) {
        lg_fallback_note_failure(motion);
    }
    return lg_fixed_step(motion) > 0 || !(progress->h > shortest)
               ? lg_rescue(motion, explain(motion))
               : LG_OK;
}

/* A method that controls its own error has no refusals from which the rounding could be learnt. It
 * only fails, or takes tiny steps. */
static void blame_rounding(lg_motion *motion)
{
    const lg_step *step = &motion->trial.step;
    double span = lg_span_of(&motion->progress);
    if ((motion->method.flags & LG_KEEPS_HISTORY) && motion->setup->step == 0 &&
        lg_pace_struggles(step->h, span)) {
        lg_accuracy_forgive_rounding(&motion->accuracy, &motion->dynamics, span);
        lg_accuracy_measure_noise(&motion->accuracy, &motion->dynamics, step->t + step->h, step->y,
                                  span);
    }
}

static int refuse_inaccurate(lg_motion *motion)
{
    const lg_step *step = &motion->trial.step;
    double span = lg_span_of(&motion->progress);
    if (lg_pace_is_telling(step->error, motion->accuracy.tolerance) &&
        !lg_singular_is_near(motion) && !lg_ends_beyond_switch(motion)) {
        lg_accuracy_record(&motion->accuracy, motion->system, step->y_new);
    }
    if (lg_pace_struggles(step->h, span)) {
        lg_accuracy_forgive_rounding(&motion->accuracy, &motion->dynamics, span);
    }
    double h = copysign(lg_pace_after_refusal(step->h, step->h_next), step->h);
    lg_accuracy_measure_noise(&motion->accuracy, &motion->dynamics, step->t + h, step->y, span);
    return lg_step_refuse(motion, h, lg_explain_stall);
}

static int project_end(lg_motion *motion, bool *again)
{
    lg_trial *trial = &motion->trial;
    if (!motion->setup->projects || (motion->method.flags & LG_HOLDS_CONSTRAINTS) ||
        trial->is_jointed) {
        return LG_OK;
    }
    bool drifted;
    int status =
        lg_dynamics_project(&motion->dynamics, trial->end, trial->y_new, LG_PROJECT_STEP, &drifted);
    if (status >= 0 && drifted) {
        LG_TRY(lg_singular_rechoose_rows(motion, again));
    }
    if (status == LG_RETRY && !*again) {
        *again = true;
        return lg_step_refuse(motion, AFTER_FAILURE * trial->step.h, lg_explain_conflict);
    }
    return status < 0 ? status : LG_OK;
}

static int project_on_switches(lg_motion *motion, bool *again)
{
    lg_trial *trial = &motion->trial;
    if (motion->dynamics.sliding.count == 0) {
        return LG_OK;
    }
    int status = lg_sliding_project(&motion->dynamics, trial->end, trial->y_new,
                                    lg_span_of(&motion->progress));
    *again = status == LG_RETRY;
    return *again ? lg_step_refuse(motion, AFTER_FAILURE * trial->step.h, lg_explain_undefined)
                  : status;
}

static int judge(lg_motion *motion, int status, bool *passes)
{
    lg_trial *trial = &motion->trial;
    const lg_step *step = &trial->step;
    *passes = false;
    motion->progress.attempts++;
    if (status != LG_NO_MEMORY && lg_singular_retries_attempt(motion, status != LG_OK)) {
        return LG_OK;
    }
    if (status < 0) {
        return motion->error.message[0]
                   ? lg_rescue(motion, status)
                   : LG_FAIL(&motion->error, LG_FAILED, "the integrator %s failed",
                             motion->method.ops->name);
    }
    blame_rounding(motion);
    if (status > 0 || lg_dynamics_check_state(&motion->dynamics, trial->y_new) != LG_OK) {
        return lg_step_refuse(motion, AFTER_FAILURE * step->h, lg_explain_undefined);
    }
    if (!(step->error <= 1)) {
        return refuse_inaccurate(motion);
    }
    if (step->h != trial->end - step->t) { /* the method has shortened it */
        if (!((step->t + step->h - step->t) * motion->progress.direction > 0)) {
            return lg_step_refuse(motion, AFTER_FAILURE * (trial->end - step->t), lg_explain_stall);
        }
        trial->lands &= step->t + step->h == trial->end; /* it may be shorter only by rounding */
        trial->end = step->t + step->h;
    }
    bool again = false;
    LG_TRY(project_end(motion, &again));
    LG_TRY(again ? LG_OK : project_on_switches(motion, &again));
    *passes = !again;
    return LG_OK;
}

static int check_for_narrow_features(lg_motion *motion, double until, bool *again)
{
    const lg_narrow_nodes *nodes = &motion->setup->plan->narrow;
    lg_trial *trial = &motion->trial;
    double h = trial->step.h, s, tolerance = motion->accuracy.tolerance;
    if (nodes->count == 0 || lg_fixed_step(motion) > 0 ||
        fabs(h) < NARROWEST * (lg_span_of(&motion->progress) + fabs(trial->step.t))) {
        return LG_OK;
    }
    LG_TRY(lg_motion_interpolate(motion));
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, tolerance, h, trial->y_new,
                      motion->probe);
    lg_narrow_step step = {&trial->path,
                           motion->probe,
                           tolerance,
                           until,
                           {!trial->step.restart, !trial->lands && until == 1},
                           motion->dynamics.rows.extra.react || motion->dynamics.sliding.count > 0};
    *again = lg_narrow_is_hidden(nodes, &step, &s);
    return *again ? lg_step_refuse(motion, APPROACH * s * h, lg_explain_stall) : LG_OK;
}

static int search_step(lg_motion *motion, lg_stop *stop, bool *again)
{
    LG_TRY(lg_singular_check_end(motion, again));
    if (*again) {
        return LG_OK;
    }
    if (lg_singular_is_jammed(motion)) {
        *again = true;
        return lg_rescue(motion, lg_explain_conflict(motion));
    }
    LG_TRY(motion->system->switches.count > 0 ? lg_search_switches(motion, stop, again) : LG_OK);
    LG_TRY(*again ? LG_OK : check_for_narrow_features(motion, stop->s, again));
    return *again ? LG_OK : lg_find_stop(motion, stop);
}

/* After a step that was used up to s. */
static void choose_next_length(lg_motion *motion, double s)
{
    lg_progress *progress = &motion->progress;
    const lg_step *step = &motion->trial.step;
    double h = fabs(step->h);
    double next = lg_pace_after_step(h, step->h_next, step->error, lg_span_of(progress));
    if (s < 1 && progress->fallback.stepping) {
        double pace = lg_contacts_pace(motion->contacts, h).step;
        next = lg_smaller(next, pace > 0 ? pace : h);
    } else if (s < 1) {
        /* What lay beyond the stop was wasted, so aim at twice the time between stops. A stop right
         * after another says nothing of that time. */
        next = lg_smaller(next, s < 1e-3 ? h : h * lg_larger(0.5, 2 * s));
    } else if (motion->trial.lands && next > h) {
        /* It was shortened to land, so go back to the length that was wanted. */
        next = lg_larger(next, progress->h);
    }
    progress->h = next;
}

static void exchange(double **a, double **b)
{
    double *first = *a;
    *a = *b;
    *b = first;
}

/* Moves the motion to s of its step. */
static void move_to(lg_motion *motion, double s, double end_cancellation)
{
    lg_progress *progress = &motion->progress;
    lg_trial *trial = &motion->trial;
    double t = lg_motion_time(motion, s);
    LG_ASSERT(s >= 0 && s <= 1);
    if (s < 1) {
        lg_path_state(&trial->path, s, trial->y_new);
    }
    if (motion->setup->step == 0) {
        lg_warn_of_regrowth(motion, t);
    }
    exchange(&motion->y, &trial->y_new);
    exchange(&motion->dydt, &trial->dydt_new);
    motion->has_rate = s == 1 && !trial->is_kicked;
    progress->t = (t - trial->end) * progress->direction < 0 ? t : trial->end;
    progress->steps++;
    progress->restart = !motion->has_rate;
    lg_jointed_move(&motion->jointed, trial->is_jointed && motion->has_rate);
    motion->has_rate &= !trial->is_jointed;
    lg_singular_end_step(&motion->singular, end_cancellation);
    if (lg_fixed_step(motion) == 0) {
        choose_next_length(motion, s);
        lg_accuracy_end_step(&motion->accuracy, &motion->dynamics, progress->t, motion->y,
                             progress->h, lg_span_of(progress));
    }
}

static int keep(lg_motion *motion, int status)
{
    lg_progress *progress = &motion->progress;
    double cancellation = motion->dynamics.report.cancellation;
    /* The points show the step's end only until a search or a reading evaluates them elsewhere. */
    bool creeps =
        motion->contacts && lg_contacts_pace(motion->contacts, motion->trial.step.h).creeps;
    bool again = false;
    lg_stop stop = {.s = 1};
    status = status == LG_OK ? search_step(motion, &stop, &again) : status;
    if (status == LG_RETRY) { /* the equations fail at the step's end, or along its path */
        return lg_step_refuse(motion, AFTER_FAILURE * motion->trial.step.h, lg_explain_undefined);
    }
    if (status != LG_OK || again) {
        return lg_rescue(motion, status);
    }
    move_to(motion, stop.s, cancellation);
    LG_TRY(motion->method.other.ops ? lg_fallback_review(motion, creeps, &stop) : LG_OK);
    if (stop.contacts || stop.switches || stop.events ||
        (motion->trial.lands && motion->setup->plan->event_count > 0)) {
        LG_TRY(lg_handle_stop(motion, &stop));
        LG_TRY(lg_dynamics_check_state(&motion->dynamics, motion->y));
    }
    if (progress->t == progress->end && progress->phase == LG_PHASE_MOVING) {
        progress->phase = LG_PHASE_DONE;
    }
    if (lg_motion_is_over(motion)) {
        lg_warn_of_lost_stability(motion);
    }
    LG_TRY(stop.s == 1 ? lg_watchdog_count_step(motion) : LG_OK);
    return lg_singular_review_rows(motion);
}

static int conclude(lg_motion *motion, int status)
{
    return status == LG_RIDER_FAILED ? LG_FAILED : lg_without_retry(motion, status);
}

/* Runs, replays and sweeps all advance by these three. Each gives LG_OK or a failure with its
 * cause: a retry that nothing within has taken up is a failure too. */

int lg_motion_prepare(lg_motion *motion)
{
    return conclude(motion, prepare(motion));
}

int lg_motion_judge(lg_motion *motion, int status, bool *passes)
{
    return conclude(motion, judge(motion, status, passes));
}

int lg_motion_keep(lg_motion *motion, int status)
{
    return conclude(motion, keep(motion, status));
}

int lg_motion_attempt(lg_motion *motion)
{
    lg_trial *trial = &motion->trial;
    if (trial->is_uniform) {
        lg_uniform_attempt(motion->system, &trial->step);
        return LG_OK;
    }
    if (trial->is_jointed) {
        if (lg_jointed_attempt(motion) == LG_OK) {
            return LG_OK;
        }
        trial->is_jointed = false; /* the full equations can say why they fail */
        LG_TRY(ensure_rate(motion));
        motion->singular.most = motion->singular.least = motion->singular.at_start;
    }
    return motion->method.ops->attempt(motion->method.self, &trial->step);
}

int lg_motion_evaluate_end(lg_motion *motion)
{
    lg_trial *trial = &motion->trial;
    return trial->is_jointed ? LG_OK
                             : lg_dynamics_derivative(&motion->dynamics, trial->end, trial->y_new,
                                                      trial->dydt_new);
}

int lg_motion_advance(lg_motion *motion)
{
    LG_TRY(lg_motion_prepare(motion));
    if (lg_motion_is_over(motion)) {
        return LG_OK;
    }
    bool passes;
    LG_TRY(lg_motion_judge(motion, lg_motion_attempt(motion), &passes));
    return passes ? lg_motion_keep(motion, lg_motion_evaluate_end(motion)) : LG_OK;
}
