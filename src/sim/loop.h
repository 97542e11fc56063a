/* What the files of a motion's loop share. */
#pragma once

#include "events/collisions.h"
#include "sim/motion.h"

#include <math.h>

static inline double lg_span_of(const lg_progress *progress)
{
    return fabs(progress->end - progress->start);
}

/* Why a step was cut short, or what awaits at its end. */
typedef struct lg_stop {
    double s;
    lg_collision contacts;
    bool switches, events;
} lg_stop;

/* Searches the accepted step. It shows the listener the step up to the stop, with the events on the
 * way that have no action, and marks as due those that fire at the stop. */
int lg_find_stop(lg_motion *motion, lg_stop *stop);
/* At the state motion->y: resolves impacts and switches, and fires what is due. */
int lg_handle_stop(lg_motion *motion, const lg_stop *stop);
/* The same at the start, or where the motion resumes. */
int lg_handle_start(lg_motion *motion);

/* Whether the stages of the current step have come near a singular position. */
bool lg_motion_nears_singularity(const lg_motion *motion);

/* The time of the next tick of a clock, or the end if that comes first. */
double lg_next_landing(const lg_motion *motion);
/* Whether an event's crossing to `side` fires it, at this state. */
int lg_event_fires(lg_motion *motion, int event, double side, double t, const double *y,
                   bool *fires);
bool lg_event_is_watched(const lg_motion *motion, int event);

/* Numbers a state, and shows it to the listener. */
int lg_show_moment(lg_motion *motion, double t, const double *y, const double *impulses);
int lg_show_firing(lg_motion *motion, int event, long long before, double t, const double *y);

/* Carries out an action on motion->now. */
int lg_now_act(lg_motion *motion, const lg_plan_action *action);

/* Each words why the motion cannot go on, and returns LG_FAILED. */
int lg_explain_undefined(lg_motion *motion);
int lg_explain_conflict(lg_motion *motion);
int lg_explain_stall(lg_motion *motion);
int lg_explain_chatter(lg_motion *motion);
