#include "analysis/inputs.h"

#include "expr/derive.h"

#include <stdlib.h>

static const lg_system *system_of(const lg_variation *v)
{
    return v->linearization.dynamics->system;
}

/* If `entry` is by a parameter, adds factor times it to `row`, by that parameter's rate. */
static void add_by_rate(const lg_variation *v, lg_entry entry, int order, double factor, int row,
                        lg_entries *to)
{
    int index = lg_variation_parameter_at(v, entry.column);
    if (index != LG_NONE) {
        lg_entries_add(to, row, lg_variation_parameter(v, index, order), factor * entry.value);
    }
}

void lg_inputs_add_as_rates(const lg_variation *v, const lg_entries *from, lg_entries *to)
{
    for (int k = 0; k < from->count; k++) {
        add_by_rate(v, from->at[k], 1, 1, from->at[k].row, to);
    }
}

/* A row g(q, u) has the rate r + g_u u', and the acceleration dr/dt + 2 r_u u' + g_u u''. A
 * nonholonomic row r(q, v, u) gains only r_u u'. */
static void add_to_rows(lg_variation *v)
{
    const lg_row_set *rows = &v->linearization.dynamics->rows;
    int nv = system_of(v)->velocities;
    for (int k = 0; k < v->rates.count; k++) {
        lg_entry entry = v->rates.at[k];
        if (!rows->solver->omit[nv + entry.row]) {
            add_by_rate(v, entry, 1, lg_rows_holonomic(rows, entry.row) ? 2 : 1, nv + entry.row,
                        &v->laws);
        }
    }
    for (int k = 0; k < v->gaps.count; k++) {
        if (!rows->solver->omit[nv + v->gaps.at[k].row]) {
            add_by_rate(v, v->gaps.at[k], 2, 1, nv + v->gaps.at[k].row, &v->laws);
        }
    }
    lg_inputs_add_as_rates(v, &v->gaps, &v->rates);
}

/* Appends the derivatives by the parameters alone. */
static int differentiate_by_parameters(lg_variation *v, int count, const lg_expr *expressions,
                                       lg_entries *entries)
{
    unsigned kinds = v->kinds;
    v->kinds = LG_PARAMETER;
    int status = lg_variation_differentiate(v, count, expressions, entries);
    v->kinds = kinds;
    return status;
}

static bool list_inertia(const lg_variation *v, lg_ints *terms)
{
    const lg_model *model = system_of(v)->model;
    bool ok = true;
    for (int p = 0; p < system_of(v)->part_count; p++) {
        const lg_part *part = &model->parts.at[p];
        for (int i = 0; i < part->term_count && part->enabled && !part->removed; i++) {
            const lg_term *term = &model->terms.at[part->first_term + i];
            if (term->kind == LG_TERM_LAGRANGIAN &&
                lg_depends(&model->graph, term->value, LG_PARAMETER | LG_STATE_RATE)) {
                ok = ok && LG_PUSH(*terms, term->value);
            }
        }
    }
    return ok;
}

/* The rate of a momentum p(q, v, u) gains p_u u'. */
static int add_to_momenta(lg_variation *v)
{
    const lg_system *system = system_of(v);
    lg_graph *graph = &system->model->graph;
    lg_ints roots = {0};
    lg_partials momenta = {0};
    lg_entries slopes = {0};
    bool ok = list_inertia(v, &roots);
    lg_system_expand(system, roots.count, roots.at);
    lg_gradient(graph, roots.count, roots.at, NULL, LG_VELOCITY, &momenta);
    ok = ok && LG_RESERVE(roots, momenta.count);
    for (int i = 0; ok && i < momenta.count; i++) {
        roots.at[i] = momenta.at[i].value;
    }
    int status = ok ? differentiate_by_parameters(v, momenta.count, roots.at, &slopes)
                    : lg_no_memory(&system->model->error);
    for (int k = 0; status == LG_OK && k < slopes.count; k++) {
        lg_expr velocity = momenta.at[slopes.at[k].row].variable;
        int j = lg_place_index(lg_system_locate((void *)system, graph, velocity));
        add_by_rate(v, slopes.at[k], 1, 1, j - system->positions, &v->laws);
    }
    free(roots.at);
    free(momenta.at);
    free(slopes.at);
    return status;
}

/* A damper of length l(q, u) resists a step j with c l_j l_u u' more. */
static int add_damper(lg_variation *v, const lg_damper *damper, lg_entries *slopes)
{
    lg_dynamics *d = v->linearization.dynamics;
    lg_output output;
    double damping = 0;
    int status = lg_output_init(&output, d->system, 1, &damper->damping);
    status = status == LG_OK ? lg_banks_read(&d->banks, &output, &damping) : status;
    lg_output_release(&output);
    LG_TRY(status);
    slopes->count = 0;
    LG_TRY(lg_variation_differentiate(v, 1, &damper->length, slopes));
    for (const lg_entry *step = slopes->at; step < slopes->at + slopes->count; step++) {
        for (int k = 0; k < slopes->count && step->column < d->system->velocities; k++) {
            add_by_rate(v, slopes->at[k], 1, damping * step->value, step->column, &v->laws);
        }
    }
    return LG_OK;
}

int lg_inputs_add_rates(lg_variation *v)
{
    lg_model *model = system_of(v)->model;
    lg_entries slopes = {0};
    add_to_rows(v);
    int status = add_to_momenta(v);
    for (int i = 0; i < model->dampers.count && status == LG_OK; i++) {
        if (lg_part_describe(model, model->dampers.at[i].part).enabled) {
            status = add_damper(v, &model->dampers.at[i], &slopes);
        }
    }
    free(slopes.at);
    return status == LG_OK && (v->laws.failed || v->rates.failed) ? lg_no_memory(&model->error)
                                                                  : status;
}

/* `definitions` has each parameter's formula, in which an input is constant. */
static int spread(lg_variation *v, int count, const lg_expr *inputs, double **changes,
                  lg_expr *definitions, lg_entries *slopes)
{
    const lg_system *system = system_of(v);
    lg_graph *graph = &system->model->graph;
    for (int i = 0; i < system->parameter_count; i++) {
        definitions[i] = lg_variable_of(graph, system->parameters[i])->initial;
    }
    for (int k = 0; k < count; k++) {
        lg_place place = lg_system_locate((void *)system, graph, inputs[k]);
        LG_TRY(lg_graph_check(graph, &system->model->error));
        int index = lg_place_index(place) - LG_DATA_PARAMETERS;
        changes[k][lg_variation_parameter(v, index, 0)] = 1;
        definitions[index] = LG_ZERO;
    }
    LG_TRY(differentiate_by_parameters(v, system->parameter_count, definitions, slopes));
    /* The entries come by rising row, and a parameter holds only earlier ones. */
    for (const lg_entry *entry = slopes->at; entry < slopes->at + slopes->count; entry++) {
        for (int k = 0; k < count; k++) {
            double change = changes[k][entry->column];
            changes[k][lg_variation_parameter(v, entry->row, 0)] +=
                change == 0 ? 0 : entry->value * change;
        }
    }
    return LG_OK;
}

int lg_inputs_spread(lg_variation *v, int count, const lg_expr *inputs, double **changes)
{
    const lg_system *system = system_of(v);
    lg_entries slopes = {0};
    lg_expr *definitions = malloc(((size_t)system->parameter_count + 1) * sizeof *definitions);
    int status = definitions ? spread(v, count, inputs, changes, definitions, &slopes)
                             : lg_no_memory(&system->model->error);
    free(definitions);
    free(slopes.at);
    return status;
}
