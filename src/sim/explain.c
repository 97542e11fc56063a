/* Warnings, and the words for a motion that cannot go on. Whoever reports those adds the time. */
#include "sim/loop.h"

#include "base/text.h"
#include "dynamics/origin.h"
#include "dynamics/project.h"
#include "expr/print.h"
#include "linear/vector.h"

#define FAIL(...) LG_FAIL(&motion->error, LG_FAILED, __VA_ARGS__)

void lg_motion_warn(const lg_motion *motion, const char *format, ...)
{
    if (motion->listener.warn) {
        lg_error warning;
        va_list arguments;
        va_start(arguments, format);
        lg_format_plain(warning.message, sizeof warning.message, format, arguments);
        va_end(arguments);
        motion->listener.warn(motion->listener.self, warning.message);
    }
}

void lg_warn_of_unstable_balance(const lg_motion *motion)
{
    const lg_system *system = motion->system;
    int j = motion->dynamics.massless.unstable;
    if (j != LG_NONE) {
        lg_motion_warn(
            motion,
            "%s has no inertia and is on an unstable balance, which the least disturbance "
            "would make it leave at once; start it nearer to a stable one, or give it a "
            "small mass",
            lg_system_name_variable(system, system->position_of[j], &(lg_names){0}));
    }
}

void lg_warn_of_lost_stability(lg_motion *motion)
{
    const lg_system *system = motion->system;
    int j = lg_dynamics_find_unstable_balance(&motion->dynamics, motion->progress.t, motion->y);
    if (j != LG_NONE && motion->dynamics.massless.unstable == LG_NONE) {
        lg_motion_warn(
            motion,
            "%s has no inertia and has stayed on a balance that became unstable during the run, "
            "as a straight strut does past buckling; give it a small imperfection",
            lg_system_name_variable(system, system->position_of[j], &(lg_names){0}));
    }
}

int lg_explain_undefined(lg_motion *motion)
{
    const lg_dynamics *dynamics = &motion->dynamics;
    if (dynamics->report.unsolvable) {
        return FAIL(
            "the forces that hold reactions have no solution here, as when rigid friction jams "
            "(Painleve's paradox); lower the friction, or make the contact compliant");
    }
    if (dynamics->report.culprit == LG_NONE) {
        return motion->error.message[0]
                   ? LG_FAILED
                   : FAIL("the integrator %s cannot complete a step; %s", motion->method.ops->name,
                          motion->setup->step > 0 ? "try a shorter 'step'"
                                                  : "the equations may be singular here");
    }
    const char *name =
        lg_system_name_entry(motion->system, dynamics->report.culprit, &(lg_names){0});
    lg_error origin;
    bool found = lg_find_origin(&dynamics->banks, &origin);
    if (motion->setup->step > 0 && motion->progress.steps > 0) {
        return FAIL("the equation of %s is no longer finite: %s%sit has blown up or left its "
                    "domain, or 'step' is too long",
                    name, found ? origin.message : "", found ? "; " : "");
    }
    return FAIL("the equation of %s is not finite: %s", name,
                found ? origin.message
                      : "it divides by zero, leaves a function's domain or overflows");
}

int lg_explain_conflict(lg_motion *motion)
{
    return FAIL("%s cannot be met: the mechanism locks up, %s",
                lg_dynamics_name_conflict(&motion->dynamics, &(lg_names){0}),
                motion->setup->step > 0 ? "they contradict each other, or 'step' is too long"
                                        : "or they contradict each other");
}

/* The entry that changes fastest for its size. */
static const char *name_quickest(lg_motion *motion, lg_names *names)
{
    const lg_system *system = motion->system;
    int quickest = 0;
    double most = -1, *allowed = motion->probe;
    if (!motion->has_rate) {
        (void)lg_dynamics_derivative(&motion->dynamics, motion->progress.t, motion->y,
                                     motion->dydt);
    }
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, motion->accuracy.tolerance,
                      motion->trial.step.h, motion->y, allowed);
    for (int i = 0; i < system->length; i++) {
        quickest = fabs(motion->dydt[i]) / allowed[i] > most ? i : quickest;
        most = lg_larger(fabs(motion->dydt[i]) / allowed[i], most);
    }
    return system->length > 0 ? lg_system_name_entry(system, quickest, names) : "";
}

int lg_explain_stall(lg_motion *motion)
{
    if (lg_singular_is_at_start(motion)) {
        lg_banks_look(&motion->dynamics.banks, motion->progress.t, motion->y);
        return lg_explain_conflict(motion);
    }
    return FAIL("the steps have shrunk to nothing: %s blows up, or its equation is singular here",
                name_quickest(motion, &(lg_names){0}));
}

int lg_explain_crawl(lg_motion *motion)
{
    return FAIL("the steps stay too short to get on: the equation of %s is very stiff here, or "
                "jumps as v / v:norm() does at rest; for dry friction use m:friction",
                name_quickest(motion, &(lg_names){0}));
}

static bool is_event(const lg_plan *plan, int part)
{
    for (int k = 0; k < plan->event_count; k++) {
        if (plan->events[k].response.part == part && part != LG_NONE) {
            return true;
        }
    }
    return false;
}

static int blame_switch(lg_motion *motion, int k, const char *why)
{
    lg_text name = {0};
    const lg_graph *graph = &motion->system->model->graph;
    lg_print(graph, lg_operand(graph, motion->system->switches.at[k].live, 0), LG_NOTATION_TEXT,
             100, &name);
    lg_error_format(&motion->error, "the switch on '%s' %s", lg_text_string(&name), why);
    lg_text_free(&name);
    return LG_FAILED;
}

int lg_explain_imbalance(lg_motion *motion, int k)
{
    return blame_switch(motion, k,
                        "leaves a coordinate with no inertia no balance on either side; "
                        "give it a small mass, or smooth the switch with lg.tanh");
}

int lg_explain_chatter(lg_motion *motion)
{
    const lg_system *system = motion->system;
    if (motion->watchdog.last_switch != LG_NONE) {
        return blame_switch(
            motion, motion->watchdog.last_switch,
            "chatters without end, and is not one that the motion can slide along; for a wall "
            "use m:impact, or else smooth the switch with lg.tanh");
    }
    int part = motion->watchdog.last_part;
    const char *name =
        part == LG_NONE ? "a contact" : lg_system_name_part(system, part, &(lg_names){0});
    if (!is_event(motion->setup->plan, part)) {
        return FAIL(
            "%s is struck without end while no time passes, as when a body is squeezed between "
            "walls; lower its restitution",
            name);
    }
    return FAIL(
        "%s fires without end while no time passes; use m:impact or m:friction for what should "
        "come to rest, or give the event a 'direction' or some hysteresis",
        name);
}
