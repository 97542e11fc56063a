#include "sim/loop.h"

#include <float.h>

/* A motion has stalled if so many steps cover less than this fraction of the run. */
enum { STEPS = 20000 };
static const double STEPS_PROGRESS = 1e-13;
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

int lg_watchdog_count_step(lg_motion *motion)
{
    lg_watchdog *dog = &motion->watchdog;
    if (++dog->steps < STEPS) {
        return LG_OK;
    }
    double covered = fabs(motion->progress.t - dog->steps_since);
    dog->steps = 0;
    dog->steps_since = motion->progress.t;
    return covered < STEPS_PROGRESS * lg_span_of(&motion->progress) ? lg_explain_stall(motion)
                                                                    : LG_OK;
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
    return covered < least ? lg_explain_chatter(motion) : LG_OK;
}
