#include "derive/lagrange.h"

#include <stdlib.h>

void lg_sum_add(lg_graph *graph, lg_weighted_sum *sum, lg_expr root, lg_expr weight)
{
    if (LG_RESERVE(sum->weights, sum->roots.count + 1) && LG_PUSH(sum->roots, root)) {
        sum->weights.at[sum->roots.count - 1] = weight;
    } else {
        lg_graph_no_memory(graph);
    }
}

void lg_terms_release(lg_terms *terms)
{
    free(terms->lagrangian.roots.at);
    free(terms->lagrangian.weights.at);
    free(terms->power.roots.at);
    free(terms->power.weights.at);
}

void lg_terms_gather(const lg_system *system, int part, lg_expr on, bool idle, lg_terms *terms)
{
    lg_model *model = system->model;
    lg_graph *graph = &model->graph;
    for (int i = 0; i < model->parts.at[part].term_count; i++) {
        lg_term term = model->terms.at[model->parts.at[part].first_term + i];
        if ((term.kind == LG_TERM_IDLE) != idle) {
            continue;
        }
        lg_system_expand(system, 1, &term.value);
        if (term.kind == LG_TERM_FORCE) {
            lg_system_expand(system, 1, &term.velocity);
            lg_sum_add(graph, &terms->power, term.velocity,
                       lg_select(graph, on, term.value, LG_ZERO));
        } else if (term.kind == LG_TERM_DISSIPATION) {
            lg_sum_add(graph, &terms->power, term.value, lg_neg(graph, on));
        } else {
            lg_sum_add(graph, &terms->lagrangian, term.value,
                       idle ? lg_sub(graph, LG_ONE, on) : on);
        }
    }
}

bool lg_part_acts(const lg_system *system, int part)
{
    return system->present[part] && system->model->parts.at[part].enabled;
}

void lg_terms_gather_acting(const lg_system *system, lg_terms *terms)
{
    for (int p = 0; p < system->part_count; p++) {
        if (system->present[p]) {
            bool acts = lg_part_acts(system, p);
            lg_terms_gather(system, p, acts ? LG_ONE : LG_ZERO, !acts, terms);
        }
    }
}

static void take_gradient(lg_graph *graph, lg_weighted_sum *sum, unsigned kinds,
                          lg_partials *partials)
{
    partials->count = 0;
    lg_gradient(graph, sum->roots.count, sum->roots.at, sum->weights.at, kinds, partials);
    sum->roots.count = 0;
}

void lg_terms_momenta(const lg_system *system, lg_terms *terms, lg_partials *momenta)
{
    lg_graph *graph = &system->model->graph;
    take_gradient(graph, &terms->lagrangian, LG_POSITION | LG_VELOCITY, momenta);
    int kept = 0;
    for (int i = 0; i < momenta->count; i++) {
        lg_partial partial = momenta->at[i];
        if (lg_depends(graph, partial.variable, LG_VELOCITY)) {
            momenta->at[kept++] = partial;
        } else { /* N' dL/dq is the gradient of (dL/dq) . dq/dt by the velocities */
            lg_sum_add(graph, &terms->power, lg_ddt(graph, partial.variable), partial.value);
        }
    }
    momenta->count = kept;
}

void lg_terms_forces(const lg_system *system, lg_terms *terms, lg_partials *forces)
{
    take_gradient(&system->model->graph, &terms->power, LG_VELOCITY, forces);
}

int lg_gyroscopic_forces(const lg_system *system, lg_partial momentum, lg_partial forces[2])
{
    lg_graph *graph = &system->model->graph;
    int at = system->spin_of[lg_velocity_index(system, momentum.variable)];
    if (at == 0) {
        return 0;
    }
    int component = at % LG_ROTATION_SIZE - 4;
    const int *spin = system->rotations + at - component;
    lg_expr next = system->variables[system->positions + spin[(component + 1) % 3]];
    lg_expr last = system->variables[system->positions + spin[(component + 2) % 3]];
    forces[0] = (lg_partial){last, lg_mul(graph, momentum.value, next)};
    forces[1] = (lg_partial){next, lg_neg(graph, lg_mul(graph, momentum.value, last))};
    return 2;
}

int lg_velocity_index(const lg_system *system, lg_expr velocity)
{
    lg_graph *graph = &system->model->graph;
    lg_place place = lg_system_locate((void *)system, graph, velocity);
    return graph->status == LG_OK ? lg_place_index(place) - system->positions : 0;
}

lg_expr lg_row_rate(const lg_system *system, const lg_system_row *row)
{
    lg_expr rate = row->holonomic ? lg_ddt(&system->model->graph, row->value) : row->value;
    lg_system_expand(system, 1, &rate);
    return rate;
}

lg_expr lg_row_derive(const lg_system *system, lg_expr rate, lg_partials *gradient)
{
    lg_graph *graph = &system->model->graph;
    lg_system_expand(system, 1, &rate);
    lg_gradient(graph, 1, &rate, NULL, LG_VELOCITY, gradient);
    lg_ddt_unaccelerated(graph, 1, &rate);
    lg_system_expand(system, 1, &rate);
    return lg_neg(graph, rate);
}
