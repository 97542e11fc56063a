/* Everything that runs derive from a model and share: its system, its events and actions as
 * outputs, and its machine code. The model keeps its plans until it changes, and a run keeps its
 * own for good. */
#pragma once

#include "contact/contacts.h"
#include "events/narrow.h"
#include "native/native.h"
#include "pose/linkage.h"
#include "sim/enabling.h"

/* Of a run's impacts, of its events, and of its clocks' ticks. */
enum { LG_MOST_FIRINGS = 20000000 };

typedef struct lg_plan_action {
    int part; /* first, since the actions are searched by it */
    lg_action action;
    lg_output values; /* of its assignments */
    lg_place *places; /* where they go */
} lg_plan_action;

/* An event, or one of the edges that follow it in the list; see sim/edges.h. An expression of
 * model/leaps.h is listed as an event that never fires, for the sake of its edges. */
typedef struct lg_plan_event {
    lg_plan_action response;
    bool is_clock, once;
    int direction;
    lg_signal when;    /* a clock's period, if it is one */
    lg_output only_if; /* with no tape if there is no condition */
    double period;     /* a clock's, if that is a plain number; else 0 */
    int owner;         /* the index of the event: its own, unless it is an edge */
    lg_expr leap;      /* that expression, or LG_ZERO */
    bool has_edges;
    /* Of an event that has edges: `when` less and plus its rounding, so that a jump to zero is no
     * crossing. */
    lg_signal sides[2];
    lg_signal operand; /* of an edge */
    bool repeats;      /* see lg_edge */
} lg_plan_event;

typedef struct lg_plan {
    int references;
    lg_system *system;
    lg_contact_set *contacts; /* or null */
    int event_count, event_capacity, impact_action_count;
    lg_plan_event *events;
    lg_plan_action *impact_actions; /* by rising part */
    lg_narrow_nodes narrow;
    int most_assignments;
    lg_latches latches;
    lg_linkage *linkages[LG_CARRIER_CHOICES]; /* made when a joint is first to be set */
    bool calls_functions;
    bool may_cut_clocks;    /* an action might end the run early, or a clock change or run out */
    struct lg_start *start; /* for the model's latest initial values */
    lg_native *native;
    lg_kernel kernels[LG_KERNEL_COUNT];
    bool cache_searched, compiler_failed;
    double interpreted; /* seconds spent on the tape, over all runs */
    double compile_cost;
    lg_pool pool;
} lg_plan;

/* A reference to the model's plan for a sum of lg_need. */
int lg_plan_acquire(lg_model *model, int needs, lg_plan **plan);
void lg_plan_release(lg_plan *plan);

/* The action of the impact or contact `part`, or null. */
const lg_plan_action *lg_plan_impact_action(const lg_plan *plan, int part);

static inline bool lg_action_has_effect(const lg_action *action)
{
    return action->set_count > 0 || action->enable_count > 0 || action->disable_count > 0 ||
           action->stop || action->function;
}

/* The ticks of a run's clocks, and the clock that has most. It starts as {0}. */
typedef struct lg_tick_count {
    double ticks, period;
    const lg_plan_event *fastest;
} lg_tick_count;

void lg_count_ticks(lg_tick_count *count, const lg_plan_event *clock, double period, double span);
/* Refuses more than a run may have. */
int lg_check_ticks(const lg_tick_count *count, const lg_plan *plan, lg_error *error);

/* Where a variable that can be set lives. Reports in the model's error. */
int lg_plan_settable(lg_plan *plan, lg_expr variable, lg_place *place);

/* Tries to get `native` as the lg_native_choice says. LG_NATIVE_AUTO takes it from the cache, or
 * compiles once `interpreted` has reached the cost of that, and never fails for want of a compiler.
 */
int lg_plan_compile(lg_plan *plan, int choice);
/* The same for the programs of lasting contact, which are made while the plan is in use. */
int lg_plan_compile_lasting(const lg_plan *plan, int choice);
