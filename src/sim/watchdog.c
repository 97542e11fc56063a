#include "sim/loop.h"

#include "dynamics/switches.h"

#include <float.h>

/* A motion has stalled if LG_WATCHED_STEPS cover less than this fraction of the run. */
static const double STEPS_PROGRESS = 1e-13;
/* It crawls if they add less than this fraction to the time so far, and the last of them moves no
 * entry by so many allowed errors. That may happen CRAWLS times in a row. */
static const double CRAWL_PROGRESS = 1e-4, CRAWL_ERRORS = 1e4;
enum { CRAWLS = 10 };
/* Switches or events chatter if so many of them cover less than this fraction of the run. */
enum { SWITCHES = 1000 };
static const double SWITCHES_PROGRESS = 1e-7;
/* Impacts may come as fast as time can be resolved, and still end: Galperin's do. So they chatter
 * only if so many are this many roundings of the time apart. */
enum { IMPACTS = 20000, IMPACT_ROUNDINGS = 64 };

lg_watchdog lg_watchdog_start(double t)
{
    return (lg_watchdog){t, t, .last_switch = LG_NONE, .last_part = LG_NONE};
}

static const double *allowed_errors(lg_motion *motion)
{
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, motion->accuracy.tolerance,
                      motion->trial.step.h, motion->y, motion->probe);
    return motion->probe;
}

static bool crawls(lg_motion *motion, double covered)
{
    const lg_progress *progress = &motion->progress;
    if (motion->setup->step > 0 || covered > CRAWL_PROGRESS * fabs(progress->t - progress->start)) {
        return false;
    }
    const double *allowed = allowed_errors(motion), *before = motion->trial.y_new;
    bool idle = true;
    for (int i = 0; i < motion->system->length; i++) {
        idle &= fabs(motion->y[i] - before[i]) < CRAWL_ERRORS * allowed[i];
    }
    return idle;
}

/* Whether the motion is thrown back to a switch on positions in `interval` of time, from no farther
 * than its error. */
static bool rests_on(lg_motion *motion, int k, double interval)
{
    lg_dynamics *d = &motion->dynamics;
    const lg_normal *rate = &motion->system->switches.at[k].rate;
    if (!rate->output.tape ||
        lg_dynamics_derivative(d, motion->progress.t, motion->y, d->banks.rate) != LG_OK) {
        return false;
    }
    lg_slope slope = lg_slope_read(&d->banks, rate, d->sliding.numbers[0]);
    double speed = fabs(slope.at[LG_NORMAL_VALUE]);
    double push = fabs(lg_slope_dot(slope, 0, d->banks.rate) + slope.at[LG_NORMAL_BY_TIME]);
    return speed < push * interval &&
           speed * speed < 2 * push * lg_switch_reach(d, k, allowed_errors(motion));
}

int lg_watchdog_count_step(lg_motion *motion)
{
    lg_watchdog *dog = &motion->watchdog;
    if (++dog->steps < LG_WATCHED_STEPS) {
        return LG_OK;
    }
    double covered = fabs(motion->progress.t - dog->steps_since);
    dog->steps = 0;
    dog->steps_since = motion->progress.t;
    if (covered < STEPS_PROGRESS * lg_span_of(&motion->progress)) {
        return lg_explain_stall(motion);
    }
    dog->crawls = crawls(motion, covered) ? dog->crawls + 1 : 0;
    return dog->crawls == CRAWLS ? lg_explain_crawl(motion) : LG_OK;
}

int lg_watchdog_count_stop(lg_motion *motion, bool only_contacts)
{
    lg_watchdog *dog = &motion->watchdog;
    dog->stops += only_contacts ? 1 : IMPACTS / SWITCHES;
    if (dog->stops < IMPACTS) {
        return LG_OK;
    }
    double t = motion->progress.t, span = lg_span_of(&motion->progress);
    double rounding = DBL_EPSILON * lg_larger(fabs(t), 1e-3 * span); /* t itself may be 0 */
    double least = only_contacts ? IMPACTS * IMPACT_ROUNDINGS * rounding : SWITCHES_PROGRESS * span;
    double covered = fabs(t - dog->stops_since);
    dog->stops = 0;
    dog->stops_since = t;
    /* Bounces that an action makes can go on within the rounding of a position, at a steady pace.
     */
    bool too_many = covered * LG_MOST_FIRINGS < SWITCHES * fabs(motion->progress.end - t),
         is_endless;
    LG_TRY(lg_bounces_are_endless(motion, dog->last_part, too_many, &is_endless));
    bool chatters =
        covered < least || is_endless ||
        (dog->last_switch != LG_NONE && rests_on(motion, dog->last_switch, covered / SWITCHES));
    return chatters ? lg_explain_chatter(motion) : LG_OK;
}
