#include "tangent/derivatives.h"

#include "expr/walk.h"

#include <stdlib.h>

static int no_memory(const lg_derivatives *d)
{
    return lg_no_memory(&d->setup->model->error);
}

static int of_functions(lg_derivatives *d, lg_slopes *slopes, int count, const lg_expr *functions)
{
    return LG_PUSH(d->all, slopes) ? lg_slopes_init(slopes, &d->lifter, count, functions)
                                   : no_memory(d);
}

static int of_output(lg_derivatives *d, lg_slopes *slopes, const lg_output *output)
{
    return LG_PUSH(d->all, slopes) ? lg_slopes_of_output(slopes, &d->lifter, output) : no_memory(d);
}

static lg_expr read_bank(lg_derivatives *d, int bank, int index)
{
    return lg_lifter_read(&d->lifter, lg_place_in(bank, index));
}

static void add_product(lg_graph *graph, lg_expr *sum, lg_expr a, lg_expr b)
{
    *sum = lg_add(graph, *sum, lg_mul(graph, a, b));
}

/* Adds M dv/dt - G' lambda to `inertia`, and G dv/dt to `rows`. */
static void multiply(lg_derivatives *d, const lg_expr *matrix, lg_expr *inertia, lg_expr *rows)
{
    const lg_system *system = d->lifter.system;
    const lg_pattern *pattern = &system->structure->pattern;
    lg_graph *g = &d->lifter.graph;
    int nq = system->positions;
    for (int k = 0; k < pattern->mass_count; k++) {
        int i = pattern->mass_row[k], j = pattern->mass_column[k];
        add_product(g, &inertia[i], matrix[k], read_bank(d, LG_BANK_RATE, nq + j));
        add_product(g, &inertia[j], i == j ? LG_ZERO : matrix[k],
                    read_bank(d, LG_BANK_RATE, nq + i));
    }
    for (int r = 0; r < pattern->rows; r++) {
        int part = system->rows[r].part;
        lg_expr reaction = lg_neg(g, read_bank(d, LG_BANK_MULTIPLIER, r));
        /* A disabled row need not be defined. */
        lg_expr on = part != LG_NONE && system->model->parts.at[part].switchable
                         ? read_bank(d, LG_BANK_DATA, system->flag_offset + part)
                         : LG_ONE;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            int j = pattern->row_column[p];
            lg_expr entry = lg_select(g, on, matrix[pattern->mass_count + p], LG_ZERO);
            add_product(g, &inertia[j], entry, reaction);
            add_product(g, &rows[r], entry, read_bank(d, LG_BANK_RATE, nq + j));
        }
    }
}

static int derive_equations(lg_derivatives *d, lg_pool *pool)
{
    const lg_system *system = d->lifter.system;
    lg_lifter *lifter = &d->lifter;
    int nq = system->positions, nv = system->velocities, n = system->length;
    int rows = system->row_count;
    lg_expr *matrix = LG_TAKE(pool, lg_expr, lg_pattern_entries(&system->structure->pattern));
    lg_expr *vector = LG_TAKE(pool, lg_expr, nv + rows), *inertia = LG_TAKE(pool, lg_expr, nv);
    lg_expr *forces = LG_TAKE(pool, lg_expr, n + rows), *products = LG_TAKE(pool, lg_expr, rows);
    lg_expr *errors = LG_TAKE(pool, lg_expr, 2 * rows + nq);
    lg_expr *momenta = LG_TAKE(pool, lg_expr, nv + LG_LAGRANGIAN_SUMS);
    if (pool->failed) {
        return no_memory(d);
    }
    for (lg_program_id id = LG_PROGRAM_FIXED; id <= LG_PROGRAM_STATE_RATES; id++) {
        lg_lifter_run(lifter, id, LG_BANK_MATRIX, matrix);
        lg_lifter_run(lifter, id, LG_BANK_VECTOR, vector);
        lg_lifter_run(lifter, id, LG_BANK_RATE, forces);
    }
    lg_lifter_run(lifter, LG_PROGRAM_RESIDUALS, LG_BANK_RESIDUAL, errors);
    lg_lifter_run(lifter, LG_PROGRAM_LAGRANGIAN, LG_BANK_OUT, momenta);
    for (int i = 0; i < nq; i++) {
        errors[2 * rows + i] = forces[i];
    }
    for (int i = 0; i < n + rows; i++) {
        lg_expr term = i >= n                   ? vector[nv + i - n]
                       : i >= nq && i < nq + nv ? vector[i - nq]
                                                : forces[i];
        forces[i] = lg_neg(&lifter->graph, term);
    }
    multiply(d, matrix, inertia, products);
    for (int r = 0; r < rows; r++) {
        forces[n + r] = lg_add(&lifter->graph, forces[n + r], products[r]);
    }
    LG_TRY(of_functions(d, &d->row_rates, rows, products));
    LG_TRY(of_functions(d, &d->inertia, nv, inertia));
    LG_TRY(of_functions(d, &d->forces, n + rows, forces));
    LG_TRY(of_functions(d, &d->rows, 2 * rows + nq, errors));
    return of_functions(d, &d->lagrangian, system->jump_switches > 0 ? nv + 1 : 0, momenta);
}

static int derive_start(lg_derivatives *d)
{
    const lg_start *start = d->setup->start;
    d->derived = LG_TAKE(&d->lifter.pool, lg_slopes, start->parameter_count);
    LG_TRY(d->derived ? LG_OK : no_memory(d));
    for (int i = 0; i < start->parameter_count; i++) {
        LG_TRY(of_output(d, &d->derived[i], &start->parameters[i].output));
    }
    LG_TRY(of_output(d, &d->initial, &start->values));
    return of_output(d, &d->latches, &d->setup->plan->latches.values);
}

static int derive_stops(lg_derivatives *d)
{
    const lg_plan *plan = d->setup->plan;
    lg_pool *pool = &d->lifter.pool;
    d->events = LG_TAKE(pool, lg_event_slopes, plan->event_count);
    d->impact_actions = LG_TAKE(pool, lg_slopes, plan->impact_action_count);
    d->switches = LG_TAKE(pool, lg_switch_slopes, plan->system->switches.count);
    LG_TRY(pool->failed ? no_memory(d) : LG_OK);
    for (int k = 0; k < plan->event_count; k++) {
        LG_TRY(of_output(d, &d->events[k].when, &plan->events[k].when.value));
        LG_TRY(of_output(d, &d->events[k].values, &plan->events[k].response.values));
    }
    for (int k = 0; k < plan->impact_action_count; k++) {
        LG_TRY(of_output(d, &d->impact_actions[k], &plan->impact_actions[k].values));
    }
    for (int k = 0; k < plan->system->switches.count; k++) {
        const lg_switch *known = &plan->system->switches.at[k];
        LG_TRY(of_output(d, &d->switches[k].margin, &known->signal.value));
        LG_TRY(of_output(d, &d->switches[k].level, &known->level.output));
        LG_TRY(of_output(d, &d->switches[k].rate, &known->rate.output));
    }
    return LG_OK;
}

static int derive_contacts(lg_derivatives *d, const lg_contact_set *set)
{
    d->laws = LG_TAKE(&d->lifter.pool, lg_law_slopes, set->law_count);
    LG_TRY(d->laws ? LG_OK : no_memory(d));
    for (int k = 0; k < set->law_count; k++) {
        LG_TRY(of_output(d, &d->laws[k].rows, &set->laws[k].kinematics.rows));
        LG_TRY(of_output(d, &d->laws[k].limit, &set->laws[k].limit));
        if (d->laws[k].limit.steps) {
            return LG_FAIL(&d->setup->model->error, LG_INVALID,
                           "the limit of '%s' may jump, and its derivative there is lost; smooth "
                           "it with lg.tanh",
                           set->names[set->laws[k].part]);
        }
    }
    for (int k = 0; k < LG_PAIRINGS; k++) {
        LG_TRY(of_output(d, &d->features[k], &set->kinematics[k].rows));
    }
    return of_output(d, &d->measures, &set->measures);
}

static int derive_codes(lg_derivatives *d)
{
    const lg_system *system = d->lifter.system;
    for (int id = 0; id < LG_CODES; id++) {
        LG_TRY(lg_lifter_init(&d->code_lifters[id], system));
    }
    LG_TRY(lg_linear_code_init(&d->codes[LG_CODE_ACCELERATE], &d->code_lifters[LG_CODE_ACCELERATE],
                               LG_PROGRAM_ACCELERATE, LG_BANK_RATE, system->length));
    return lg_linear_code_init(&d->codes[LG_CODE_PROJECT], &d->code_lifters[LG_CODE_PROJECT],
                               LG_PROGRAM_PROJECT, LG_BANK_OUT, system->length - system->states);
}

int lg_derivatives_new(const lg_setup *setup, lg_derivatives **made)
{
    lg_derivatives *d = *made = calloc(1, sizeof *d);
    LG_NEED_MEMORY(&setup->model->error, d);
    d->setup = setup;
    LG_TRY(lg_lifter_init(&d->lifter, setup->plan->system));
    lg_pool scratch = {0};
    int status = derive_equations(d, &scratch);
    lg_pool_clear(&scratch);
    LG_TRY(status);
    if (d->forces.steps) {
        return LG_FAIL(&setup->model->error, LG_INVALID,
                       "%s steps over the switches in this model's forces, so their derivatives "
                       "are lost; use an adaptive integrator",
                       setup->integrator.ops->name);
    }
    LG_TRY(derive_codes(d));
    LG_TRY(derive_start(d));
    LG_TRY(derive_stops(d));
    return setup->plan->contacts ? derive_contacts(d, setup->plan->contacts) : LG_OK;
}

void lg_derivatives_free(lg_derivatives *d)
{
    if (!d) {
        return;
    }
    for (int k = 0; k < d->all.count; k++) {
        lg_output_release(&d->all.at[k]->output);
    }
    for (lg_observable *observable = d->observables; observable; observable = observable->next) {
        lg_signal_release(&observable->signal);
    }
    for (int id = 0; id < LG_CODES; id++) {
        lg_linear_code_release(&d->codes[id]);
        lg_lifter_release(&d->code_lifters[id]);
    }
    lg_native_free(d->native);
    free((void *)d->all.at);
    lg_lifter_release(&d->lifter);
    free(d);
}

/* As lg_plan_compile. */
static int compile_codes(lg_derivatives *d)
{
    lg_model *model = d->setup->model;
    lg_native_request requests[2 * LG_CODES];
    int count = 0;
    for (int id = 0; id < LG_CODES && d->codes[id].program; id++) {
        requests[count++] = (lg_native_request){d->codes[id].program, .lanes = 0};
        if (d->codes[id].sums) {
            requests[count++] = (lg_native_request){d->codes[id].sums, .lanes = 0};
        }
    }
    bool insists = d->setup->native == LG_NATIVE_ALWAYS;
    if (count == 0 || d->native || d->setup->native == LG_NATIVE_NEVER) {
        return LG_OK;
    }
    bool pays = !d->compiler_failed && d->interpreted >= lg_native_cost(count, requests);
    if (d->cache_searched && !insists && !pays) {
        return LG_OK;
    }
    d->cache_searched = true;
    lg_error error;
    int status =
        lg_native_load(count, requests, insists || pays, &model->observer, &d->native, &error);
    for (int id = 0, next = 0; next < count && d->native; id++) {
        lg_linear_code *code = &d->codes[id];
        atomic_store(&code->kernel, lg_native_kernel(d->native, next++));
        atomic_store(&code->sums_kernel, code->sums ? lg_native_kernel(d->native, next++) : NULL);
    }
    d->compiler_failed |= status != LG_OK;
    return status != LG_OK && (insists || status == LG_INTERRUPTED)
               ? LG_FAIL(&model->error, status, "%s", error.message)
               : LG_OK;
}

int lg_derivatives_compile(lg_derivatives *d, double seconds)
{
    lg_plan *plan = d->setup->plan;
    plan->interpreted += plan->native ? 0 : seconds;
    d->interpreted += seconds;
    LG_TRY(compile_codes(d));
    LG_TRY(lg_plan_compile_lasting(plan, d->setup->native));
    return lg_plan_compile(plan, d->setup->native);
}

int lg_derivatives_observe(lg_derivatives *d, lg_expr e, const lg_observable **found)
{
    lg_model *model = d->setup->model;
    LG_TRY(lg_check_expressions(model, 1, &e));
    if (lg_depends(&model->graph, e, LG_SENSITIVITY)) {
        return LG_FAIL(&model->error, LG_INVALID, "a sensitivity has no derivative of its own");
    }
    for (*found = d->observables; *found; *found = (*found)->next) {
        if ((*found)->e == e) {
            return LG_OK;
        }
    }
    lg_observable *observable = LG_TAKE(&d->lifter.pool, lg_observable, 1);
    LG_TRY(observable ? LG_OK : no_memory(d));
    *observable = (lg_observable){.e = LG_NONE, .next = d->observables};
    *found = d->observables = observable;
    lg_expr held = e;
    lg_system_hold(d->lifter.system, 1, &held);
    LG_TRY(lg_signal_init(&observable->signal, d->lifter.system, held));
    LG_TRY(of_output(d, &observable->slopes, &observable->signal.value));
    observable->e = e;
    return LG_OK;
}

static int add_question(lg_questions *questions, lg_derivatives *d, lg_expr variable)
{
    lg_sensitivity asked = lg_sensitivity_of(d->setup->model, variable);
    lg_question question = {0};
    lg_place unknown;
    LG_TRY(lg_plan_settable(d->setup->plan, asked.unknown, &unknown));
    LG_TRY(lg_derivatives_observe(d, asked.e, &question.observable));
    while (question.direction < questions->unknowns.count &&
           questions->unknowns.at[question.direction] != unknown) {
        question.direction++;
    }
    bool room =
        question.direction < questions->unknowns.count || LG_PUSH(questions->unknowns, unknown);
    while (room && questions->by_slot.count <= asked.slot) {
        room = LG_PUSH(questions->by_slot, (lg_question){0});
    }
    LG_TRY(room ? LG_OK : no_memory(d));
    questions->by_slot.at[asked.slot] = question;
    return LG_OK;
}

int lg_questions_add(lg_questions *questions, lg_derivatives *d, int count,
                     const lg_expr *expressions)
{
    lg_model *model = d->setup->model;
    lg_ints variables = {0};
    lg_list_variables(&model->graph, count, expressions, LG_SENSITIVITY, &variables);
    int status = lg_graph_check(&model->graph, &model->error);
    for (int i = 0; i < variables.count && status == LG_OK; i++) {
        status = add_question(questions, d, variables.at[i]);
    }
    free(variables.at);
    return status;
}

void lg_questions_release(lg_questions *questions)
{
    free(questions->by_slot.at);
    free(questions->unknowns.at);
    *questions = (lg_questions){0};
}
