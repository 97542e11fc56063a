#include "analysis/variation.h"

#include "expr/derive.h"

#include <stdlib.h>

void lg_variation_release(lg_variation *variation)
{
    free(variation->laws.at);
    free(variation->gaps.at);
    free(variation->rates.at);
    free(variation->state_rates.at);
    free(variation->kinematics.at);
    free(variation->first_of.at);
    lg_linearization_release(&variation->linearization);
}

int lg_variation_parameter(const lg_variation *variation, int index, int order)
{
    const lg_system *system = variation->linearization.dynamics->system;
    return 2 * system->velocities + system->states + order * system->parameter_count + index;
}

int lg_variation_parameter_at(const lg_variation *variation, int column)
{
    int index = column - lg_variation_parameter(variation, 0, 0);
    return index >= 0 && column < lg_variation_parameter(variation, 0, 1) ? index : LG_NONE;
}

/* Adds a derivative by one of the linearization's columns. */
static void add(const lg_variation *v, lg_entries *entries, int row, int column, double value)
{
    const lg_system *system = v->linearization.dynamics->system;
    int nq = system->positions, nv = system->velocities, n = system->length;
    int rate = column - v->linearization.unknowns;
    if (value == 0) {
        return;
    }
    if (column < nq) {
        for (int k = v->first_of.at[column]; k < v->first_of.at[column + 1]; k++) {
            lg_entry step = v->kinematics.at[k];
            lg_entries_add(entries, row, step.column, value * step.value);
        }
    } else if (column < n && (column >= nq + nv || (v->kinds & LG_VELOCITY))) {
        lg_entries_add(entries, row, nv + column - nq, value);
    } else if (column >= n && rate < 0) {
        lg_entries_add(entries, row, v->width + nv + column - n, value);
    } else if (rate >= nq && rate < nq + nv) {
        lg_entries_add(entries, row, v->width + rate - nq, value);
    } else if (rate >= n && (v->kinds & LG_PARAMETER)) {
        lg_entries_add(entries, row, 2 * nv + system->states + rate - n, value);
    }
}

/* The positions' equations, dq/dt - N v, come in order and hold N. */
static bool find_kinematics(lg_variation *v, int nq, int nv)
{
    const lg_entries *all = &v->linearization.entries;
    if (!LG_RESERVE(v->first_of, nq + 1)) {
        return false;
    }
    v->first_of.count = 0;
    for (const lg_entry *entry = all->at; entry < all->at + all->count; entry++) {
        if (entry->row < nq && entry->column >= nq && entry->column < nq + nv &&
            entry->value != 0) {
            LG_ASSERT(entry->row >= v->first_of.count - 1);
            while (v->first_of.count <= entry->row) {
                v->first_of.at[v->first_of.count++] = v->kinematics.count;
            }
            lg_entries_add(&v->kinematics, entry->row, entry->column - nq, -entry->value);
        }
    }
    while (v->first_of.count <= nq) {
        v->first_of.at[v->first_of.count++] = v->kinematics.count;
    }
    return !v->kinematics.failed;
}

int lg_variation_evaluate(lg_variation *v, lg_dynamics *dynamics, unsigned kinds)
{
    const lg_system *system = dynamics->system;
    const lg_linearization *l = &v->linearization;
    int nq = system->positions, nv = system->velocities, n = system->length;
    LG_TRY(lg_linearize(&v->linearization, dynamics));
    v->kinds = kinds | LG_SOLVED;
    v->width = lg_variation_parameter(v, 0, v->moves_parameters ? 3 : 1);
    v->unknowns = nv + l->unknowns - n;
    v->laws.count = v->gaps.count = v->rates.count = v->state_rates.count = v->kinematics.count = 0;
    LG_NEED_MEMORY(dynamics->error, find_kinematics(v, nq, nv));
    int first_rate = lg_linearization_error(l, LG_VELOCITIES, 0);
    for (const lg_entry *e = l->entries.at; e < l->entries.at + l->entries.count; e++) {
        if (e->row >= first_rate) {
            add(v, &v->rates, e->row - first_rate, e->column, e->value);
        } else if (e->row >= l->unknowns) {
            add(v, &v->gaps, e->row - l->unknowns, e->column, e->value);
        } else if (e->row >= n) {
            add(v, &v->laws, nv + e->row - n, e->column, e->value);
        } else if (e->row >= nq + nv) {
            add(v, &v->state_rates, e->row - nq - nv, e->column, -e->value);
        } else if (e->row >= nq) {
            add(v, &v->laws, e->row - nq, e->column, e->value);
        }
    }
    bool failed = v->laws.failed || v->gaps.failed || v->rates.failed || v->state_rates.failed;
    return failed ? lg_no_memory(dynamics->error) : LG_OK;
}

/* `places` has the row and the column of each partial. */
static int evaluate_partials(lg_variation *v, const lg_ints *partials, const lg_entries *places,
                             lg_entries *entries)
{
    lg_linearization *l = &v->linearization;
    lg_output output;
    int status = lg_output_init(&output, l->dynamics->system, partials->count, partials->at);
    if (status == LG_OK) {
        status = LG_RESERVE(l->values, partials->count)
                     ? lg_evaluate_limits(&l->dynamics->banks, &output, partials->count,
                                          l->values.at, &l->work)
                     : lg_no_memory(l->dynamics->error);
    }
    for (int k = 0; status == LG_OK && k < partials->count; k++) {
        add(v, entries, places->at[k].row, places->at[k].column, l->values.at[k]);
    }
    lg_output_release(&output);
    return entries->failed ? lg_no_memory(l->dynamics->error) : status;
}

int lg_variation_differentiate(lg_variation *variation, int count, const lg_expr *expressions,
                               lg_entries *entries)
{
    const lg_linearization *l = &variation->linearization;
    const lg_system *system = l->dynamics->system;
    lg_graph *graph = &system->model->graph;
    lg_partials gradient = {0};
    lg_ints partials = {0};
    lg_entries places = {0};
    for (int i = 0; i < count && graph->status == LG_OK; i++) {
        lg_expr e = expressions[i];
        lg_system_expand(system, 1, &e);
        gradient.count = 0;
        lg_gradient(graph, 1, &e, NULL, variation->kinds, &gradient);
        for (int k = 0; k < gradient.count; k++) {
            lg_place place = lg_system_locate((void *)system, graph, gradient.at[k].variable);
            lg_entries_add(&places, i, lg_linearization_column(l, place), 0);
            places.failed |= !LG_PUSH(partials, gradient.at[k].value);
        }
    }
    int status = lg_graph_check(graph, &system->model->error);
    if (status == LG_OK) {
        status = places.failed ? lg_no_memory(&system->model->error)
                               : evaluate_partials(variation, &partials, &places, entries);
    }
    free(gradient.at);
    free(partials.at);
    free(places.at);
    return status;
}
