/* With x for the accelerations and multipliers, the equations are K x = b. Their term of order k is
 *
 *     K_0 x_k = b_k - K_k x_0 - (K_1 x_(k-1) + ... + K_(k-1) x_1)
 *
 * so one factorization serves every order (Nedialkov and Pryce 2005). The system's programs are
 * lifted into a graph of their own, where time and y move and all else is steady. */
#include "derive/series.h"

#include "derive/unroll.h"
#include "expr/powers.h"
#include "expr/walk.h"
#include "kernel/lift.h"
#include "kernel/recurrence.h"

#include <stdlib.h>
#include <string.h>

typedef struct expander {
    lg_system *system;
    lg_recurrence r;
    lg_unroller f;
    lg_expr *rates;    /* of y */
    lg_expr *unknowns; /* a variable for each entry of x */
    lg_expr *solution; /* x_0 */
    lg_expr *terms;    /* x_k */
    lg_statements lifted, first, second;
    lg_pool pool;
} expander;

static lg_expr multiplier_of(expander *e, int row)
{
    const lg_system *system = e->system;
    lg_graph *g = e->r.graph;
    lg_place place = lg_place_in(LG_BANK_DATA, system->weight_offset + row);
    lg_expr weight =
        system->rows[row].weighted ? lg_recurrence_input(&e->r, LG_PARAMETER, place) : LG_ZERO;
    int i = system->velocities + row;
    return lg_neg(g, lg_add(g, e->unknowns[i], lg_mul(g, weight, e->f.vector[i])));
}

static lg_expr read_place(void *context, lg_place place)
{
    expander *e = context;
    int bank = lg_place_bank(place), index = lg_place_index(place);
    if (bank == LG_BANK_STATE) {
        return lg_recurrence_state(&e->r, index, place);
    }
    if (bank == LG_BANK_RATE) {
        return e->rates[index];
    }
    if (bank == LG_BANK_MULTIPLIER && index < e->system->row_count) {
        return multiplier_of(e, index);
    }
    return place == lg_place_in(LG_BANK_DATA, LG_DATA_TIME)
               ? lg_recurrence_time(&e->r, place)
               : lg_recurrence_input(&e->r, LG_PARAMETER, place);
}

static void lift(expander *e, lg_program_id id)
{
    lg_graph *g = e->r.graph;
    e->lifted.count = 0;
    lg_program_lift(e->system->programs[id], g, read_place, e, &e->lifted);
    lg_statements_sum(g, &e->lifted, LG_BANK_MATRIX, e->f.matrix);
    lg_statements_sum(g, &e->lifted, LG_BANK_VECTOR, e->f.vector);
    lg_statements_sum(g, &e->lifted, LG_BANK_RATE, e->rates);
}

static void lift_equations(expander *e)
{
    const lg_system *system = e->system;
    lg_graph *g = e->r.graph;
    for (int i = 0; i < system->structure->size; i++) {
        e->unknowns[i] = lg_recurrence_input(&e->r, LG_ACCELERATION, LG_NONE);
    }
    for (int r = 0; r < system->row_count; r++) {
        e->f.mask[r] = read_place(e, lg_place_in(LG_BANK_MASK, r));
    }
    memcpy(e->rates + system->positions, e->unknowns, (size_t)system->velocities * sizeof(lg_expr));
    lift(e, LG_PROGRAM_FIXED);
    lift(e, LG_PROGRAM_EQUATIONS);
    lift(e, LG_PROGRAM_STATE_RATES);
    lg_gather_powers(g, lg_pattern_entries(&system->structure->pattern), e->f.matrix);
    lg_gather_powers(g, system->structure->size, e->f.vector);
    lg_gather_powers(g, system->length, e->rates);
}

static void solve_by_orders(expander *e)
{
    lg_recurrence *r = &e->r;
    lg_graph *g = r->graph;
    int size = e->system->structure->size;
    lg_unroller_load(&e->f);
    lg_unroller_factor(&e->f);
    memcpy(e->solution, e->f.vector, (size_t)size * sizeof(lg_expr));
    lg_unroller_solve(&e->f, e->solution);
    /* For the entries of K, in place of its factors. */
    lg_unroller whole = e->f;
    whole.entries = LG_TAKE(&e->pool, lg_expr, (size_t)size * (size_t)size);
    if (!whole.entries) {
        lg_graph_no_memory(g);
        return;
    }
    lg_unroller_load(&whole);
    for (int i = 0; i < size; i++) {
        lg_expr term = lg_recurrence_term(r, e->f.vector[i]);
        for (int j = 0; j < size; j++) {
            lg_expr entry = *lg_unroller_entry(&whole, i, j);
            term = lg_sub(g, term, lg_mul(g, e->solution[j], lg_recurrence_term(r, entry)));
            term = lg_sub(g, term, lg_recurrence_history(r, entry, e->unknowns[j]));
        }
        e->terms[i] = term;
    }
    lg_unroller_solve(&e->f, e->terms);
    for (int i = 0; i < size; i++) {
        lg_recurrence_define(r, e->unknowns[i], e->terms[i]);
    }
}

/* The unknowns are the graph's first variables. */
static lg_expr solved(lg_graph *graph, void *context, lg_expr node)
{
    const expander *e = context;
    return lg_variable_of(graph, node) ? e->solution[graph->nodes.at[node].variable] : node;
}

static void make_program(expander *e, lg_program_id id, lg_statements *statements)
{
    lg_graph *g = e->r.graph;
    lg_expr *values = LG_TAKE(&e->pool, lg_expr, statements->count);
    lg_program *program = e->system->programs[id] = lg_program_new();
    if (!values || !program) {
        lg_graph_no_memory(g);
        return;
    }
    for (int i = 0; i < statements->count; i++) {
        values[i] = statements->at[i].value;
    }
    lg_rewrite(g, statements->count, values, LG_ACCELERATION, solved, e);
    for (int i = 0; i < statements->count; i++) {
        statements->at[i].value = values[i];
    }
    if (g->status == LG_OK) {
        lg_program_add(program, g, statements->count, statements->at, lg_recurrence_locate, &e->r);
        lg_program_finish(program, g);
    }
    size_t scratch = lg_program_scratch(program);
    e->system->scratch = scratch > e->system->scratch ? scratch : e->system->scratch;
}

static void expand(expander *e)
{
    lg_system *system = e->system;
    lg_graph *g = e->r.graph;
    e->rates = LG_TAKE(&e->pool, lg_expr, system->length);
    e->unknowns = LG_TAKE(&e->pool, lg_expr, system->structure->size);
    e->solution = LG_TAKE(&e->pool, lg_expr, system->structure->size);
    e->terms = LG_TAKE(&e->pool, lg_expr, system->structure->size);
    if (!lg_unroller_init(&e->f, &e->pool)) {
        lg_graph_no_memory(g);
        return;
    }
    lift_equations(e);
    solve_by_orders(e);
    lg_recurrence_finish(&e->r, system->length, e->rates, &system->series, &system->pool, &e->first,
                         &e->second);
    lg_statement health =
        lg_unroller_health(&e->f, system->length - system->positions, e->rates + system->positions);
    lg_statements_assign(g, &e->first, health.place, 1, &health.value);
    if (!e->r.is_rough) {
        system->series_may_fade = system->rows_may_fade;
        make_program(e, LG_PROGRAM_SERIES_START, &e->first);
        make_program(e, LG_PROGRAM_SERIES_TERM, &e->second);
    }
}

int lg_derive_series(lg_system *system)
{
    lg_error *error = &system->model->error;
    for (int id = LG_PROGRAM_EQUATIONS; id <= LG_PROGRAM_STATE_RATES; id++) {
        const lg_function *function = lg_program_foreign_function(system->programs[id]);
        if (function) {
            return LG_FAIL(error, LG_INVALID,
                           "taylor cannot take the plugin's function '%s', which has no series; "
                           "use lg.integrator.dop853",
                           function->name);
        }
    }
    if (!system->programs[LG_PROGRAM_ACCELERATE]) {
        return LG_OK;
    }
    lg_graph *graph = &system->series_graph;
    expander e = {.system = system,
                  .r.graph = graph,
                  .f = {.graph = graph, .system = system, .structure = system->structure}};
    int status = lg_graph_init(graph) == LG_OK ? LG_OK : lg_no_memory(error);
    if (status == LG_OK) {
        graph->observer = system->model->graph.observer;
        expand(&e);
        status = lg_graph_check(graph, error);
    }
    free(e.lifted.at);
    free(e.first.at);
    free(e.second.at);
    lg_pool_clear(&e.pool);
    lg_recurrence_release(&e.r);
    return status;
}
