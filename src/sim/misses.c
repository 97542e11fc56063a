/* The warnings of events that fail to fire where a script would expect them to, and of jumps that a
 * time derivative has left out. */
#include "sim/loop.h"

#include "base/text.h"
#include "expr/print.h"

/* Bounces have accumulated once one is below this fraction of the highest. A height goes as the
 * square of a rate, so an action has stopped the motion dead if it leaves STOPPED of the rate. */
static const double DIED_AWAY = 1e-6, STOPPED = 1e-3;
/* What has been stopped is still at rest within this fraction of the highest bounce. */
static const double AT_REST = 1e-12;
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

int lg_bounces_are_endless(lg_motion *motion, int part, bool too_many, bool *endless)
{
    const lg_plan *plan = motion->setup->plan;
    *endless = false;
    for (int k = 0; k < plan->event_count; k++) {
        const lg_bounces *bounces = &motion->events.states[k].bounces;
        if (plan->events[k].response.part == part && has_accumulated(bounces)) {
            double floor;
            LG_TRY(lg_signal_floor(motion, &plan->events[k].when, &floor));
            *endless |= too_many || bounces->last <= floor;
        }
    }
    return LG_OK;
}

/* Only a function of the positions can stand for a wall. A speed or a state may well level off. */
void lg_event_note_approach(lg_motion *motion, int event, double s)
{
    const lg_signal *when = &motion->setup->plan->events[event].when;
    bool is_gap = (when->value.depends & (LG_POSITION | LG_VELOCITY)) == LG_POSITION;
    motion->events.states[event].bounces.approach =
        is_gap ? fabs(lg_signal_rate(motion, when, s)) : 0;
}

void lg_bounces_note_action(lg_bounces *bounces, double side)
{
    bounces->highest = lg_larger(bounces->present, bounces->highest);
    bounces->last = bounces->present;
    bounces->present = bounces->stopped = 0;
    bounces->came_from = -side;
}

void lg_bounces_note_rate(lg_bounces *bounces, double rate)
{
    if (bounces->side == 0 && rate * bounces->came_from > 0) {
        bounces->side = bounces->came_from;
    }
    bounces->stopped = fabs(rate) < STOPPED * bounces->approach;
    bounces->approach = 0;
}

/* A motion that has stayed at rest may be sent on by another action, or by an impact. */
void lg_bounces_note_jump(lg_bounces *bounces)
{
    if (bounces->present <= AT_REST * bounces->highest) {
        bounces->stopped = 0;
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
    double deep = DIED_AWAY * bounces->highest;
    if (has_accumulated(bounces) && -bounces->side * value > deep) {
        lg_motion_warn(motion,
                       "the bounces that %s makes have died away, and the motion has then passed "
                       "through it; use m:impact for what should come to rest",
                       name_of(motion, event, &(lg_names){0}));
        *bounces = (lg_bounces){0};
    } else if (bounces->stopped != 0 && -bounces->came_from * value > deep) {
        lg_motion_warn(motion,
                       "%s has stopped the motion dead, and the forces have then pushed it "
                       "through; use m:impact for what should stay at rest",
                       name_of(motion, event, &(lg_names){0}));
        *bounces = (lg_bounces){0};
    }
    bounces->stopped = bounces->came_from * value > deep ? 0 : bounces->stopped;
}
