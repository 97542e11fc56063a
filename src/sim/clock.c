/* Clocks. A tick's time is base + ticks * period, so its rounding does not grow with their number.
 * Ticks within rounding of each other, or of the end of the run, are one instant. */
#include "sim/loop.h"

/* A clock's ticks must be this fraction of the run's times apart, or rounding merges them. */
static const double SHORTEST_PERIOD = 1e-13;
/* Where an action may cut the clocks short, a duration can stand for "until then". Too many ticks
 * are then refused only once so many have passed. */
static const double TICKS_ON_TRUST = 1e6;

static double next_tick(const lg_motion *motion, int k)
{
    const lg_event_state *clock = &motion->events.states[k];
    const lg_progress *progress = &motion->progress;
    double tick = clock->base + progress->direction * clock->ticks * clock->period;
    return fabs(tick - progress->end) <= lg_time_rounding(progress->start, tick) ? progress->end
                                                                                 : tick;
}

static bool is_ticking(const lg_motion *motion, int k)
{
    return motion->setup->plan->events[k].is_clock && motion->events.states[k].spent == 0;
}

double lg_next_landing(const lg_motion *motion)
{
    double landing = motion->progress.end;
    for (int k = 0; k < motion->setup->plan->event_count; k++) {
        if (is_ticking(motion, k) &&
            (next_tick(motion, k) - landing) * motion->progress.direction < 0) {
            landing = next_tick(motion, k);
        }
    }
    return landing;
}

bool lg_clock_ticks_now(const lg_motion *motion, int k)
{
    const lg_progress *progress = &motion->progress;
    return is_ticking(motion, k) && (next_tick(motion, k) - progress->t) * progress->direction <=
                                        lg_time_rounding(progress->start, progress->t);
}

static int read_period(lg_motion *motion, int k, double *period)
{
    return lg_motion_read(motion, &motion->setup->plan->events[k].when.value, motion->progress.t,
                          motion->y, period);
}

int lg_clocks_check(lg_motion *motion)
{
    const lg_plan *plan = motion->setup->plan;
    const lg_progress *progress = &motion->progress;
    lg_tick_count count = {.ticks = progress->ticks};
    if (plan->may_cut_clocks && progress->ticks < TICKS_ON_TRUST) {
        return LG_OK;
    }
    for (int k = 0; k < plan->event_count; k++) {
        double period;
        if (is_ticking(motion, k)) {
            LG_TRY(read_period(motion, k, &period));
            lg_count_ticks(&count, &plan->events[k], period, progress->end - progress->t);
        }
    }
    return lg_check_ticks(&count, plan, &motion->error);
}

int lg_clock_wind(lg_motion *motion, int k)
{
    lg_event_state *clock = &motion->events.states[k];
    lg_progress *progress = &motion->progress;
    double period;
    LG_TRY(read_period(motion, k, &period));
    if (!(period > SHORTEST_PERIOD * (fabs(progress->start) + fabs(progress->end)) &&
          isfinite(period))) {
        int part = motion->setup->plan->events[k].response.part;
        return LG_FAIL(&motion->error, LG_FAILED,
                       "the period of '%s' is %g, too short for this run",
                       motion->system->model->parts.at[part].name, period);
    }
    if (period != clock->period) {
        *clock = (lg_event_state){.base = progress->t, .period = period, .spent = clock->spent};
    }
    clock->ticks++;
    return ++progress->ticks == TICKS_ON_TRUST ? lg_clocks_check(motion) : LG_OK;
}
