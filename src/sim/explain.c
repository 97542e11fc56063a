/* The words for a motion that cannot go on. Whoever reports them adds the time. */
#include "sim/loop.h"

#include "base/text.h"
#include "dynamics/project.h"
#include "expr/print.h"
#include "linear/vector.h"

/* `format` takes the names, which are then freed. */
#define FAIL_NAMING(motion, format, names)                                                         \
    (lg_error_format(&(motion)->error, format, lg_text_string(&(names))), lg_text_free(&(names)),  \
     LG_FAILED)

/* A velocity goes by the name of its coordinate. */
static void name_entry(const lg_motion *motion, int i, lg_text *name)
{
    const lg_system *system = motion->system;
    int j = i - system->positions;
    bool has_position = j >= 0 && j < system->velocities && system->position_of[j] != LG_NONE;
    lg_system_name_variable(system, has_position ? system->position_of[j] : i, name);
}

int lg_explain_undefined(lg_motion *motion)
{
    const lg_dynamics *dynamics = &motion->dynamics;
    if (dynamics->report.unsolvable) {
        return LG_FAIL(
            &motion->error, LG_FAILED,
            "the forces that hold reactions have no solution here, as when rigid friction jams "
            "(Painleve's paradox); lower the friction, or make the contact compliant");
    }
    if (dynamics->report.culprit == LG_NONE) {
        return motion->error.message[0]
                   ? LG_FAILED
                   : LG_FAIL(&motion->error, LG_FAILED,
                             "the integrator %s cannot complete a step; %s",
                             motion->method.ops->name,
                             motion->setup->step > 0 ? "try a shorter 'step'"
                                                     : "the equations may be singular here");
    }
    lg_text name = {0};
    name_entry(motion, dynamics->report.culprit, &name);
    if (motion->setup->step > 0 && motion->progress.steps > 0) {
        return FAIL_NAMING(motion,
                           "the equation of %s is no longer finite: it has blown up or left its "
                           "domain, or 'step' is too long",
                           name);
    }
    return FAIL_NAMING(motion,
                       "the equation of %s is not finite: it divides by zero, leaves a function's "
                       "domain or overflows",
                       name);
}

int lg_explain_conflict(lg_motion *motion)
{
    lg_text names = {0};
    lg_dynamics_name_conflict(&motion->dynamics, &names);
    if (names.chars.count == 0) {
        lg_text_add(&names, "the constraints");
    }
    if (motion->setup->step > 0) {
        return FAIL_NAMING(motion,
                           "%s cannot be met: the mechanism locks up, they contradict each other, "
                           "or 'step' is too long",
                           names);
    }
    return FAIL_NAMING(
        motion, "%s cannot be met: the mechanism locks up, or they contradict each other", names);
}

int lg_explain_stall(lg_motion *motion)
{
    const lg_system *system = motion->system;
    if (lg_singular_is_at_start(motion)) {
        lg_banks_look(&motion->dynamics.banks, motion->progress.t, motion->y);
        return lg_explain_conflict(motion);
    }
    /* The entry that changes fastest for its size. */
    int quickest = 0;
    double most = -1, *allowed = motion->probe;
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, motion->accuracy.tolerance,
                      motion->trial.step.h, motion->y, allowed);
    for (int i = 0; i < system->length; i++) {
        quickest = fabs(motion->dydt[i]) / allowed[i] > most ? i : quickest;
        most = lg_larger(fabs(motion->dydt[i]) / allowed[i], most);
    }
    lg_text name = {0};
    if (system->length > 0) {
        name_entry(motion, quickest, &name);
    }
    return FAIL_NAMING(
        motion, "the steps have shrunk to nothing: %s blows up, or its equation is singular here",
        name);
}

static bool is_event(const lg_plan *plan, int part)
{
    for (int k = 0; k < plan->event_count; k++) {
        if (plan->events[k].response.part == part) {
            return true;
        }
    }
    return false;
}

int lg_explain_chatter(lg_motion *motion)
{
    const lg_system *system = motion->system;
    lg_text name = {0};
    if (motion->watchdog.last_switch != LG_NONE) {
        const lg_graph *graph = &system->model->graph;
        lg_print(graph,
                 lg_operand(graph, system->switches.at[motion->watchdog.last_switch].live, 0),
                 LG_NOTATION_TEXT, 100, &name);
        return FAIL_NAMING(
            motion,
            "the switch on '%s' chatters without end; for dry friction use m:friction, and for a "
            "wall m:impact, or else smooth the switch with lg.tanh",
            name);
    }
    if (motion->watchdog.last_part == LG_NONE) {
        lg_text_add(&name, "a contact");
    } else {
        lg_system_name_part(system, motion->watchdog.last_part, &name);
    }
    if (!is_event(motion->setup->plan, motion->watchdog.last_part)) {
        return FAIL_NAMING(
            motion,
            "%s is struck without end while no time passes, as when a body is squeezed between "
            "walls; lower its restitution, or try lg.integrator.moreau",
            name);
    }
    return FAIL_NAMING(
        motion,
        "%s fires without end while no time passes; use m:impact or m:friction for what should "
        "come to rest, give an event a 'direction' or some hysteresis, or try lg.integrator.moreau",
        name);
}
