#include "analysis/balance.h"

#include "expr/derive.h"
#include "expr/walk.h"

#include <stdlib.h>

/* The sum of weights[i] * roots[i], whose weights are not differentiated. */
typedef struct weighted_sum {
    const lg_system *system;
    bool for_reading;
    lg_ints roots, weights;
} weighted_sum;

static lg_expr counter_of_turn(lg_graph *graph, void *context, lg_expr e)
{
    (void)context;
    for (int k = 0; k < 2 && lg_op_of(graph, e) == LG_OP_ADD; k++) {
        const lg_variable *variable = lg_variable_of(graph, lg_operand(graph, e, k));
        if (variable && variable->follows == e) {
            return variable->node;
        }
    }
    return e;
}

void lg_balance_shorten_turns(lg_graph *graph, int count, lg_expr *expressions)
{
    lg_rewrite(graph, count, expressions, LG_POSITION, counter_of_turn, NULL);
}

static void add_term(weighted_sum *sum, lg_expr root, lg_expr weight)
{
    lg_expr both[] = {root, weight};
    lg_system_expand(sum->system, 2, both);
    if (!LG_PUSH(sum->weights, both[1]) || !LG_PUSH(sum->roots, both[0])) {
        lg_graph_fail(&sum->system->model->graph, LG_NO_MEMORY, "out of memory");
    }
}

/* Frees the sum. */
static lg_partials take_gradient(weighted_sum *sum, unsigned kinds)
{
    lg_partials partials = {0};
    if (sum->for_reading) {
        lg_balance_shorten_turns(&sum->system->model->graph, sum->roots.count, sum->roots.at);
    }
    lg_gradient(&sum->system->model->graph, sum->roots.count, sum->roots.at, sum->weights.at, kinds,
                &partials);
    free(sum->roots.at);
    free(sum->weights.at);
    return partials;
}

static void add_at_velocity(const lg_system *system, lg_expr *side, lg_partial partial)
{
    lg_graph *graph = &system->model->graph;
    lg_place place = lg_system_locate((void *)system, graph, partial.variable);
    if (graph->status == LG_OK) {
        lg_expr *sum = &side[lg_place_index(place) - system->positions];
        *sum = lg_add(graph, *sum, partial.value);
    }
}

/* Adds the generalized forces of a virtual power, and frees it. */
static void add_forces(weighted_sum *power, lg_expr *side)
{
    lg_partials forces = take_gradient(power, LG_VELOCITY);
    for (int i = 0; i < forces.count; i++) {
        add_at_velocity(power->system, side, forces.at[i]);
    }
    free(forces.at);
}

static void gather_terms(weighted_sum *lagrangian, weighted_sum *power)
{
    const lg_system *system = power->system;
    const lg_model *model = system->model;
    for (int p = 0; p < system->part_count; p++) {
        const lg_part *part = &model->parts.at[p];
        for (int i = 0; i < part->term_count && system->present[p]; i++) {
            lg_term term = model->terms.at[part->first_term + i];
            if ((term.kind == LG_TERM_IDLE) == part->enabled) {
                continue;
            }
            if (term.kind == LG_TERM_FORCE) {
                add_term(power, term.velocity, term.value);
            } else if (term.kind == LG_TERM_DISSIPATION) {
                add_term(power, term.value, lg_constant(&system->model->graph, -1));
            } else {
                add_term(lagrangian, term.value, LG_ONE);
            }
        }
    }
}

static void gather_reactions(weighted_sum *power)
{
    const lg_system *system = power->system;
    lg_model *model = system->model;
    for (int r = 0, first = 0; r < system->row_count; r++) {
        int part = system->rows[r].part;
        first = part == system->rows[first].part ? first : r;
        if (lg_part_acts(system, part)) {
            add_term(power, lg_balance_row_rate(system, r),
                     model->rows.at[model->parts.at[part].first_row + r - first].multiplier);
        }
    }
    for (int k = 0; power->for_reading && k < model->interfaces.count; k++) {
        const lg_interface *interface = &model->interfaces.at[k];
        if (!lg_part_acts(system, interface->part)) {
            continue;
        }
        if (interface->gap != LG_NONE) {
            add_term(power, lg_ddt(&model->graph, interface->gap), interface->force[0]);
        }
        for (int i = 0; interface->limit != LG_NONE && i < interface->slip_count; i++) {
            add_term(power, interface->slip[i], interface->force[i]);
        }
    }
}

/* In place, p -> dp/dt + omega x p. */
static void differentiate_momenta(const lg_system *system, lg_expr *momenta)
{
    lg_graph *graph = &system->model->graph;
    const lg_expr *velocities = system->variables + system->positions;
    for (int j = 0; j < system->velocities; j++) {
        momenta[j] = system->position_of[j] == LG_NONE ? momenta[j] : lg_ddt(graph, momenta[j]);
    }
    for (int k = 0; k < system->rotation_count; k++) {
        const int *spin = system->rotations + (size_t)k * LG_ROTATION_SIZE + 4;
        lg_expr p[] = {momenta[spin[0]], momenta[spin[1]], momenta[spin[2]]};
        for (int c = 0; c < 3; c++) {
            int next = (c + 1) % 3, last = (c + 2) % 3;
            lg_expr cross = lg_sub(graph, lg_mul(graph, velocities[spin[next]], p[last]),
                                   lg_mul(graph, velocities[spin[last]], p[next]));
            momenta[spin[c]] = lg_add(graph, lg_ddt(graph, p[c]), cross);
        }
    }
    lg_system_expand(system, system->velocities, momenta);
}

void lg_balance_derive(const lg_system *system, bool for_reading, lg_expr *left, lg_expr *right)
{
    lg_graph *graph = &system->model->graph;
    weighted_sum lagrangian = {.system = system, .for_reading = for_reading};
    weighted_sum applied = lagrangian, inherent = lagrangian;
    for (int j = 0; j < system->velocities; j++) {
        left[j] = right[j] = LG_ZERO;
    }
    gather_terms(&lagrangian, &applied);
    gather_reactions(&applied);
    lg_partials partials = take_gradient(&lagrangian, LG_POSITION | LG_VELOCITY);
    for (int i = 0; i < partials.count; i++) {
        lg_partial partial = partials.at[i];
        if (lg_depends(graph, partial.variable, LG_VELOCITY)) {
            add_at_velocity(system, left, partial);
        } else { /* N' dL/dq is the gradient of (dL/dq) . dq/dt */
            add_term(&inherent, lg_ddt(graph, partial.variable), lg_neg(graph, partial.value));
        }
    }
    free(partials.at);
    differentiate_momenta(system, left);
    add_forces(&inherent, left);
    add_forces(&applied, right);
}

lg_expr lg_balance_row_rate(const lg_system *system, int row)
{
    lg_expr rate = system->rows[row].value;
    rate = system->rows[row].holonomic ? lg_ddt(&system->model->graph, rate) : rate;
    lg_system_expand(system, 1, &rate);
    return rate;
}
