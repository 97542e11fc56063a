#include "sim/plan.h"

#include "expr/derive.h"
#include "expr/walk.h"
#include "sim/edges.h"
#include "sim/posing.h"
#include "sim/start.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* What the model's cache holds. */
typedef struct plans {
    bool has_switches;
    lg_plan *variants[LG_NEED_COMBINATIONS];
} plans;

void lg_plan_release(lg_plan *plan)
{
    if (!plan || --plan->references > 0) {
        return;
    }
    for (int i = 0; i < plan->event_count; i++) {
        lg_output_release(&plan->events[i].response.values);
        lg_signal_release(&plan->events[i].when);
        lg_output_release(&plan->events[i].only_if);
        lg_signal_release(&plan->events[i].sides[0]);
        lg_signal_release(&plan->events[i].sides[1]);
        lg_signal_release(&plan->events[i].operand);
    }
    free(plan->events);
    for (int i = 0; i < plan->impact_action_count; i++) {
        lg_output_release(&plan->impact_actions[i].values);
    }
    lg_narrow_release(&plan->narrow);
    lg_start_release(plan->start);
    for (int i = 0; i < LG_CARRIER_CHOICES; i++) {
        lg_linkage_free(plan->linkages[i]);
    }
    lg_native_free(plan->native);
    lg_output_release(&plan->latches.values);
    lg_contact_set_free(plan->contacts);
    lg_system_free(plan->system);
    lg_pool_clear(&plan->pool);
    free(plan);
}

static int place_joint_variable(lg_plan *plan, lg_expr variable, int joint, lg_place *place)
{
    const lg_system *system = plan->system;
    lg_model *model = system->model;
    int part = model->freedoms.at[joint / 2].part;
    if (part >= system->part_count || !system->present[part]) {
        const char *name = lg_variable_name(model, variable);
        return LG_FAIL(&model->error, LG_INVALID, "'%s' %s", name ? name : "?",
                       part < system->part_count ? "belongs to a part that was removed"
                                                 : "was added to the model after this run began");
    }
    for (int i = 0; i < LG_CARRIER_CHOICES; i++) {
        lg_linkage *made = plan->linkages[i];
        int status = made ? LG_OK : lg_linkage_new(model, system, (lg_carriers)i, &made);
        if (status != LG_OK) {
            lg_linkage_free(made);
            return status;
        }
        if (!plan->linkages[i]) { /* the threads of a sweep may be reading it */
            plan->linkages[i] = made;
        }
        LG_ASSERT(made->steps == system->length + system->weight_offset);
    }
    *place = lg_place_in(LG_BANK_JOINT, joint);
    return LG_OK;
}

int lg_plan_settable(lg_plan *plan, lg_expr variable, lg_place *place)
{
    lg_model *model = plan->system->model;
    int joint = lg_joint_variable(model, variable);
    if (joint != LG_NONE) {
        return place_joint_variable(plan, variable, joint, place);
    }
    const lg_variable *known = variable >= 0 && variable < model->graph.nodes.count
                                   ? lg_variable_of(&model->graph, variable)
                                   : NULL;
    if (!known || !(known->kind & (LG_PARAMETER | LG_POSITION | LG_VELOCITY | LG_STATE))) {
        LG_TRY(lg_model_check_settable(model, variable));
    }
    *place = lg_system_locate(plan->system, &model->graph, variable);
    return lg_graph_check(&model->graph, &model->error);
}

static int plan_action(lg_plan *plan, int part, const lg_action *action, lg_plan_action *planned)
{
    *planned = (lg_plan_action){.part = part, .action = *action};
    planned->places = LG_TAKE(&plan->pool, lg_place, action->set_count);
    lg_expr *values = LG_TAKE(&plan->pool, lg_expr, action->set_count);
    LG_NEED_MEMORY(&plan->system->model->error, !plan->pool.failed);
    for (int i = 0; i < action->set_count; i++) {
        values[i] = action->set[i].value;
        LG_TRY(lg_plan_settable(plan, action->set[i].variable, &planned->places[i]));
    }
    plan->calls_functions |= action->function != NULL;
    plan->may_cut_clocks |= action->function || action->stop;
    plan->most_assignments =
        action->set_count > plan->most_assignments ? action->set_count : plan->most_assignments;
    return action->set_count > 0
               ? lg_output_init_held(&planned->values, plan->system, action->set_count, values)
               : LG_OK;
}

/* Appends an entry to the events. Null when out of memory. */
static lg_plan_event *add_event(lg_plan *plan, int part, int owner)
{
    LG_LIST(lg_plan_event) events = {plan->events, plan->event_count, plan->event_capacity};
    if (!LG_PUSH(events, (lg_plan_event){.response.part = part, .owner = owner})) {
        return NULL;
    }
    plan->events = events.at;
    plan->event_capacity = events.capacity;
    return &plan->events[plan->event_count++];
}

static int plan_edge(lg_plan *plan, int owner, const lg_edge *edge)
{
    lg_plan_event *planned = add_event(plan, plan->events[owner].response.part, owner);
    LG_NEED_MEMORY(&plan->system->model->error, planned);
    planned->repeats = edge->repeats;
    LG_TRY(lg_signal_init(&planned->when, plan->system, edge->signal));
    return lg_signal_init(&planned->operand, plan->system, edge->operand);
}

static int plan_each_edge(lg_plan *plan, int owner, const lg_edges *edges)
{
    for (int i = 0; i < edges->count; i++) {
        LG_TRY(plan_edge(plan, owner, &edges->at[i]));
    }
    return LG_OK;
}

static int plan_edges(lg_plan *plan, int owner, lg_expr when)
{
    lg_model *model = plan->system->model;
    lg_graph *graph = &model->graph;
    lg_edges edges = {0};
    lg_system_expand(plan->system, 1, &when);
    lg_edges_find(graph, when, false, &edges);
    int status = lg_graph_check(graph, &model->error);
    status = status == LG_OK ? plan_each_edge(plan, owner, &edges) : status;
    free(edges.at);
    if (status != LG_OK || edges.count == 0) {
        return status;
    }
    lg_plan_event *planned = &plan->events[owner];
    lg_expr rounding = lg_scale(graph, 4 * DBL_EPSILON, lg_magnitude(graph, when));
    planned->has_edges = true;
    LG_TRY(lg_signal_init(&planned->sides[0], plan->system, lg_sub(graph, when, rounding)));
    return lg_signal_init(&planned->sides[1], plan->system, lg_add(graph, when, rounding));
}

static int plan_event(lg_plan *plan, const lg_event *event)
{
    const lg_graph *graph = &plan->system->model->graph;
    lg_plan_event *planned = add_event(plan, event->part, plan->event_count);
    LG_NEED_MEMORY(&plan->system->model->error, planned);
    planned->is_clock = event->when == LG_NONE;
    planned->once = event->once;
    planned->direction = event->direction;
    if (planned->is_clock && lg_is_constant(graph, event->every)) {
        planned->period = lg_value_of(graph, event->every);
    }
    plan->may_cut_clocks |= planned->is_clock && planned->once;
    LG_TRY(plan_action(plan, event->part, &event->action, &planned->response));
    LG_TRY(lg_signal_init(&planned->when, plan->system,
                          planned->is_clock ? event->every : event->when));
    if (event->only_if != LG_NONE) {
        LG_TRY(lg_output_init(&planned->only_if, plan->system, 1, &event->only_if));
    }
    return planned->is_clock ? LG_OK : plan_edges(plan, planned->owner, event->when);
}

static bool is_present(const lg_system *system, const lg_leap *leap)
{
    lg_graph *graph = &system->model->graph;
    lg_ints variables = {0};
    lg_list_variables(graph, 1, &leap->value, LG_ANY_VARIABLE & ~(LG_TIME | LG_FLAG), &variables);
    bool present =
        leap->part == LG_NONE || (leap->part < system->part_count && system->present[leap->part]);
    for (int i = 0; i < variables.count; i++) {
        int owner = lg_variable_of(graph, variables.at[i])->owner;
        present &= owner != LG_NONE && system->present[owner];
    }
    free(variables.at);
    return present;
}

static int add_leap(lg_plan *plan, const lg_leap *leap, const lg_edges *edges)
{
    lg_plan_event *planned = add_event(plan, leap->part, plan->event_count);
    LG_NEED_MEMORY(&plan->system->model->error, planned);
    planned->leap = leap->value;
    LG_TRY(lg_signal_init(&planned->when, plan->system, leap->value));
    return plan_each_edge(plan, planned->owner, edges);
}

static int plan_leap(lg_plan *plan, const lg_leap *leap)
{
    lg_model *model = plan->system->model;
    lg_edges edges = {0};
    if (is_present(plan->system, leap)) {
        lg_edges_find(&model->graph, leap->value, leap->is_slope, &edges);
    }
    int status = lg_graph_check(&model->graph, &model->error);
    status = status == LG_OK && edges.count > 0 ? add_leap(plan, leap, &edges) : status;
    free(edges.at);
    return status;
}

static bool may_change_periods(const lg_plan *plan)
{
    bool follows_parameters = false;
    for (int k = 0; k < plan->event_count; k++) {
        follows_parameters |= plan->events[k].is_clock && plan->events[k].period == 0;
    }
    return follows_parameters && plan->most_assignments > 0;
}

static int build_plan(lg_model *model, int needs, lg_plan *plan)
{
    LG_TRY(lg_system_new(model,
                         &(lg_system_options){.needs = needs, .jumps = true, .balances = true},
                         &plan->system));
    LG_TRY(lg_contact_set_new(plan->system, &plan->contacts));
    LG_TRY(lg_narrow_find(&plan->narrow, plan->system));
    plan->impact_actions = LG_TAKE(&plan->pool, lg_plan_action, model->interfaces.count);
    LG_TRY(lg_latches_init(&plan->latches, plan->system, &plan->pool));
    LG_NEED_MEMORY(&model->error, !plan->pool.failed);
    for (int i = 0; i < model->events.count; i++) {
        if (plan->system->present[model->events.at[i].part]) {
            LG_TRY(plan_event(plan, &model->events.at[i]));
        }
    }
    for (int i = 0; i < model->leaps.in_use; i++) {
        LG_TRY(plan_leap(plan, &model->leaps.all.at[i]));
    }
    for (int i = 0; i < model->interfaces.count; i++) {
        const lg_interface *interface = &model->interfaces.at[i];
        if (plan->system->present[interface->part] && lg_action_has_effect(&interface->action)) {
            LG_TRY(plan_action(plan, interface->part, &interface->action,
                               &plan->impact_actions[plan->impact_action_count++]));
        }
    }
    plan->may_cut_clocks |= may_change_periods(plan);
    return LG_OK;
}

static void release_plans(void *object)
{
    plans *cache = object;
    for (int i = 0; i < LG_NEED_COMBINATIONS; i++) {
        lg_plan_release(cache->variants[i]);
    }
    free(cache);
}

static bool has_switches(const lg_model *model)
{
    const lg_graph *graph = &model->graph;
    bool found = false;
    for (int i = 0; i < model->terms.count; i++) {
        const lg_term *term = &model->terms.at[i];
        found |= lg_depends(graph, term->value, LG_SWITCHES) ||
                 (term->kind == LG_TERM_FORCE && lg_depends(graph, term->velocity, LG_SWITCHES));
    }
    for (int i = 0; i < model->rows.count; i++) {
        found |= lg_depends(graph, model->rows.at[i].value, LG_SWITCHES);
    }
    for (int i = 0; i < graph->variables.count; i++) {
        const lg_variable *variable = &graph->variables.at[i];
        found |=
            variable->kind == LG_STATE_RATE && lg_depends(graph, variable->initial, LG_SWITCHES);
    }
    return found;
}

int lg_plan_acquire(lg_model *model, int needs, lg_plan **plan)
{
    *plan = NULL;
    lg_model_store_pose(model);
    LG_TRY(lg_graph_check(&model->graph, &model->error));
    if (!model->cache.object) {
        plans *fresh = calloc(1, sizeof *fresh);
        LG_NEED_MEMORY(&model->error, fresh);
        fresh->has_switches = has_switches(model);
        model->cache = (lg_cache){.object = fresh, .release = release_plans};
    }
    plans *cache = model->cache.object;
    needs = cache->has_switches ? needs : needs & ~LG_NEED_HELD;
    needs = model->links.count > 1 ? needs : needs & ~LG_NEED_JOINTS;
    lg_plan **kept = &cache->variants[needs];
    if (!*kept) {
        lg_plan *built = calloc(1, sizeof *built);
        LG_NEED_MEMORY(&model->error, built);
        built->references = 1;
        int status = build_plan(model, needs, built);
        if (status != LG_OK) {
            lg_plan_release(built);
            return status;
        }
        model->cache.bytes += lg_system_bytes(built->system);
        *kept = built;
    }
    *plan = *kept;
    (*plan)->references++;
    return LG_OK;
}

void lg_count_ticks(lg_tick_count *count, const lg_plan_event *clock, double period, double span)
{
    if (period > 0) {
        count->ticks += floor(fabs(span) / period) + 1;
        if (!count->fastest || period < count->period) {
            count->fastest = clock;
            count->period = period;
        }
    }
}

int lg_check_ticks(const lg_tick_count *count, const lg_plan *plan, lg_error *error)
{
    if (count->ticks <= LG_MOST_FIRINGS || !count->fastest) {
        return LG_OK;
    }
    return LG_FAIL(error, LG_INVALID,
                   "the period of '%s' is %g, too short for this run: its clocks would tick %.6g "
                   "times, and the limit is %d; lengthen 'every' or shorten the duration",
                   plan->system->model->parts.at[count->fastest->response.part].name, count->period,
                   count->ticks, LG_MOST_FIRINGS);
}

const lg_plan_action *lg_plan_impact_action(const lg_plan *plan, int part)
{
    return bsearch(&part, plan->impact_actions, (size_t)plan->impact_action_count,
                   sizeof *plan->impact_actions, lg_compare_ints);
}
