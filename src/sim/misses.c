/* The warnings of events that fail to fire where a script would expect them to, and of jumps that a
 * time derivative has left out. */
#include "sim/loop.h"

#include "base/text.h"
#include "expr/print.h"

/* Bounces have accumulated once one is below this fraction of the highest. */
static const double DIED_AWAY = 1e-6;
enum { LONGEST_FORMULA = 100 };

static const char *name_of(const lg_motion *motion, int event, lg_names *names)
{
    return lg_system_name_part(motion->system, motion->setup->plan->events[event].response.part,
                               names);
}

void lg_warn_of_undefined(lg_motion *motion, int event, const char *field)
{
    lg_motion_warn(motion,
                   "the '%s' of %s is NaN on some of the motion, and it cannot fire there: that "
                   "divides zero by zero or leaves a function's domain",
                   field, name_of(motion, event, &(lg_names){0}));
}

void lg_warn_of_leap(lg_motion *motion, int event)
{
    const lg_plan_event *planned = &motion->setup->plan->events[event];
    lg_error what;
    if (planned->response.part != LG_NONE) {
        lg_error_format(&what, "the length of %s jumps, and its damper",
                        name_of(motion, event, &(lg_names){0}));
    } else {
        lg_text formula = {0};
        lg_print(&motion->system->model->graph, planned->leap, LG_NOTATION_TEXT, LONGEST_FORMULA,
                 &formula);
        lg_error_format(&what, "'%s' jumps, and lg.ddt of it", lg_text_string(&formula));
        lg_text_free(&formula);
    }
    lg_motion_warn(motion,
                   "%s leaves out the impulse of that, so the motion may be wrong; give the step "
                   "a slope, or smooth it with lg.tanh",
                   what.message);
}

static bool has_accumulated(const lg_bounces *bounces)
{
    return bounces->side != 0 && bounces->last < DIED_AWAY * bounces->highest;
}

bool lg_bounces_have_accumulated(const lg_motion *motion, int part)
{
    const lg_plan *plan = motion->setup->plan;
    for (int k = 0; k < plan->event_count; k++) {
        if (plan->events[k].response.part == part &&
            has_accumulated(&motion->events.states[k].bounces)) {
            return true;
        }
    }
    return false;
}

void lg_bounces_note_action(lg_bounces *bounces, double side)
{
    bounces->highest = lg_larger(bounces->present, bounces->highest);
    bounces->last = bounces->present;
    bounces->present = 0;
    bounces->came_from = -side;
}

void lg_bounces_note_slope(lg_bounces *bounces, double side)
{
    if (bounces->side == 0 && side == bounces->came_from) {
        bounces->side = side;
    }
}

void lg_event_note_value(lg_motion *motion, int event, double value)
{
    lg_bounces *bounces = &motion->events.states[event].bounces;
    if (isnan(value)) {
        lg_warn_of_undefined(motion, event, "when");
        return;
    }
    bounces->present = lg_larger(fabs(value), bounces->present);
    if (has_accumulated(bounces) && -bounces->side * value > DIED_AWAY * bounces->highest) {
        lg_motion_warn(motion,
                       "the bounces that %s makes have died away, and the motion has then passed "
                       "through it; use m:impact for what should come to rest",
                       name_of(motion, event, &(lg_names){0}));
        *bounces = (lg_bounces){0};
    }
}
