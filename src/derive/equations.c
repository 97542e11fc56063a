/* Emits a system's equations as programs, a part at a time.
 *
 * In Lagrange's equations (derive/lagrange.h), dp/dt = M dv/dt + bias. That gives the entries of
 * M, and f is everything else. Each constraint gives a row of G, and its gamma. */
#include "derive/deriver.h"

#include "derive/jacobian.h"
#include "derive/lagrange.h"
#include "expr/walk.h"

#include <stdlib.h>

/* In a large system, terms with more variables than this are derived together, since they are
 * likely to share most of their work: the bobs of a chain in angles, say. */
enum { WIDE_TERM = 40 };

/* An entry of MATRIX or VECTOR, computed no more often than it changes. */
static void emit_entry(lg_deriver *b, lg_expr value, int bank, int index, lg_store store)
{
    lg_program_id id = lg_depends(b->graph, value, LG_SOLVED)             ? LG_PROGRAM_COUPLED
                       : lg_depends(b->graph, value, LG_MOVING | LG_HELD) ? LG_PROGRAM_EQUATIONS
                                                                          : LG_PROGRAM_FIXED;
    b->system->mechanics_depends |= b->graph->nodes.at[value].depends;
    b->system->has_coupled_forces |= id == LG_PROGRAM_COUPLED;
    b->system->mass_is_fixed &=
        id == LG_PROGRAM_FIXED || bank != LG_BANK_MATRIX || store != LG_STORE_ADD;
    lg_deriver_emit(b, id, value, bank, index, id == LG_PROGRAM_FIXED ? LG_STORE_ADD : store);
}

static void add_force(lg_deriver *b, int j, lg_expr value)
{
    emit_entry(b, value, LG_BANK_VECTOR, j, LG_STORE_ADD);
    lg_jacobian_subtract(b, b->system->positions + j, value, LG_ONE);
}

/* Entry i of what LG_PROGRAM_MOMENTA computes. */
static void add_to_momenta(lg_deriver *b, int i, lg_expr value)
{
    if (b->system->needs & LG_NEED_MOMENTA) {
        b->system->mechanics_depends |= b->graph->nodes.at[value].depends;
        lg_deriver_emit(b, LG_PROGRAM_MOMENTA, value, LG_BANK_OUT, i, LG_STORE_ADD);
    }
}

/* Entry i of what LG_PROGRAM_LAGRANGIAN computes. */
static void add_to_lagrangian(lg_deriver *b, int i, lg_expr value)
{
    if (b->system->jump_switches > 0) {
        lg_deriver_emit(b, LG_PROGRAM_LAGRANGIAN, value, LG_BANK_OUT, i, LG_STORE_ADD);
    }
}

static void add_to_loads(lg_deriver *b, int j, lg_expr force)
{
    if (lg_depends(b->graph, force, LG_TIME | LG_STATE) &&
        !lg_depends(b->graph, force, LG_SOLVED)) {
        lg_deriver_emit(b, LG_PROGRAM_LOADS, lg_branch_magnitude(b->graph, force), LG_BANK_OUT, j,
                        LG_STORE_ADD);
    }
}

/* M[i][j] += value, for i >= j. */
static void add_mass(lg_deriver *b, int i, int j, lg_expr value)
{
    int *entry = i == j ? &i : lg_map_entry(&b->mass_entries, lg_pair_key(i, j));
    if (entry && *entry == LG_NONE && LG_PUSH(b->mass_row, i) && LG_PUSH(b->mass_column, j)) {
        *entry = b->mass_row.count - 1;
    }
    if (lg_deriver_got(b, entry && *entry != LG_NONE)) {
        emit_entry(b, value, LG_BANK_MATRIX, *entry, LG_STORE_ADD);
    }
}

/* Each momentum gives a row of M, its bias, and its gyroscopic force. */
static void derive_momenta(lg_deriver *b, bool counts_as_mass)
{
    int count = b->momenta.count;
    if (!lg_deriver_got(b, LG_RESERVE(b->roots, count))) {
        return;
    }
    for (int i = 0; i < count; i++) {
        b->roots.at[i] = b->momenta.at[i].value;
    }
    lg_ddt_unaccelerated(b->graph, count, b->roots.at);
    lg_system_expand(b->system, count, b->roots.at);
    for (int i = 0; i < count && b->graph->status == LG_OK; i++) {
        int j = lg_velocity_index(b->system, b->momenta.at[i].variable);
        add_force(b, j, lg_neg(b->graph, b->roots.at[i]));
        add_to_momenta(b, j, b->momenta.at[i].value);
        add_to_lagrangian(b, j, b->momenta.at[i].value);
        lg_partial gyroscopic[2];
        for (int k = 0, n = lg_gyroscopic_forces(b->system, b->momenta.at[i], gyroscopic); k < n;
             k++) {
            add_force(b, lg_velocity_index(b->system, gyroscopic[k].variable), gyroscopic[k].value);
        }
        b->partials.count = 0;
        lg_gradient(b->graph, 1, &b->momenta.at[i].value, NULL, LG_VELOCITY, &b->partials);
        for (int n = 0; n < b->partials.count; n++) {
            int k = lg_velocity_index(b->system, b->partials.at[n].variable);
            b->has_mass[j] |= k == j && counts_as_mass;
            b->system->mass_depends |= b->graph->nodes.at[b->partials.at[n].value].depends;
            lg_jacobian_add(b, b->system->positions + j, b->partials.at[n].value,
                            lg_ddt(b->graph, b->partials.at[n].variable));
            if (k <= j) {
                add_mass(b, j, k, b->partials.at[n].value);
            }
        }
    }
}

/* Emits what the group's terms contribute, and empties it. */
static void derive_group(lg_deriver *b, lg_terms *group, bool counts_as_mass)
{
    const lg_weighted_sum *terms = &group->lagrangian;
    for (int i = 0; i < terms->roots.count && b->system->jump_switches > 0; i++) {
        lg_expr weight = terms->weights.at[i];
        lg_expr term = lg_select(b->graph, lg_unary(b->graph, LG_OP_ABS, weight),
                                 lg_mul(b->graph, weight, terms->roots.at[i]), LG_ZERO);
        add_to_lagrangian(b, b->system->velocities + LG_ALL_TERMS, term);
        if (lg_depends(b->graph, terms->roots.at[i], LG_SWITCHES)) {
            add_to_lagrangian(b, b->system->velocities + LG_SWITCHED_TERMS, term);
        }
    }
    lg_terms_momenta(b->system, group, &b->momenta);
    derive_momenta(b, counts_as_mass);
    lg_terms_forces(b->system, group, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        int j = lg_velocity_index(b->system, b->partials.at[i].variable);
        add_force(b, j, b->partials.at[i].value);
        add_to_momenta(b, b->system->velocities + j, b->partials.at[i].value);
        add_to_loads(b, j, b->partials.at[i].value);
    }
}

static bool is_wide(lg_deriver *b, lg_expr e)
{
    b->weights.count = 0;
    lg_list_variables(b->graph, 1, &e, LG_POSITION | LG_VELOCITY, &b->weights);
    return b->weights.count > WIDE_TERM;
}

/* Puts the operands of a sum, or of a constant multiple, on the stack. False for any other node. */
static bool split_term(lg_deriver *b, lg_weighted_sum *stack, lg_expr e, lg_expr weight)
{
    lg_graph *graph = b->graph;
    lg_op op = lg_op_of(graph, e);
    if (op == LG_OP_ADD || op == LG_OP_SUB) {
        lg_sum_add(b->graph, stack, lg_operand(graph, e, 1),
                   lg_scale(graph, op == LG_OP_ADD ? 1 : -1, weight));
        lg_sum_add(b->graph, stack, lg_operand(graph, e, 0), weight);
    } else if (op == LG_OP_NEG) {
        lg_sum_add(b->graph, stack, lg_operand(graph, e, 0), lg_neg(graph, weight));
    } else if (op == LG_OP_MUL && !lg_depends(graph, lg_operand(graph, e, 0), LG_MOVING)) {
        lg_sum_add(b->graph, stack, lg_operand(graph, e, 1),
                   lg_mul(graph, lg_operand(graph, e, 0), weight));
    } else {
        return false;
    }
    return true;
}

/* Takes the wide terms apart. Each narrow summand is derived alone, and the rest stay. */
static void derive_narrow_summands(lg_deriver *b, lg_terms *wide, bool of_lagrangian)
{
    lg_weighted_sum *kept = of_lagrangian ? &wide->lagrangian : &wide->power, stack = *kept;
    lg_terms narrow = {0};
    *kept = (lg_weighted_sum){0};
    /* Shared subsums could make the summands far more numerous than the nodes. */
    for (int splits_left = b->graph->nodes.count; stack.roots.count > 0; splits_left--) {
        int top = --stack.roots.count;
        lg_expr e = stack.roots.at[top], weight = stack.weights.at[top];
        if (splits_left > 0 && split_term(b, &stack, e, weight)) {
            continue;
        }
        if (splits_left <= 0 || is_wide(b, e)) {
            lg_sum_add(b->graph, kept, e, weight);
        } else {
            lg_deriver_begin(b, LG_NONE);
            lg_sum_add(b->graph, of_lagrangian ? &narrow.lagrangian : &narrow.power, e, weight);
            derive_group(b, &narrow, true);
            lg_deriver_end(b);
        }
    }
    free(stack.roots.at);
    free(stack.weights.at);
    lg_terms_release(&narrow);
}

static bool has_wide_term(lg_deriver *b, const lg_part *part)
{
    for (int i = 0; i < part->term_count; i++) {
        const lg_term *term = &b->system->model->terms.at[part->first_term + i];
        if (is_wide(b, term->kind == LG_TERM_FORCE ? term->velocity : term->value)) {
            return true;
        }
    }
    return false;
}

static void derive_terms(lg_deriver *b)
{
    lg_system *system = b->system;
    lg_terms own = {0}, shared = {0};
    for (int p = 0; p < system->part_count && b->graph->status == LG_OK; p++) {
        const lg_part *part = &system->model->parts.at[p];
        if (!system->present[p] || part->term_count == 0) {
            continue;
        }
        lg_expr on = lg_deriver_flag(b, p);
        bool shares = b->small || has_wide_term(b, part);
        if (shares) {
            lg_terms_gather(system, p, on, false, &shared);
        }
        lg_deriver_begin(b, p);
        if (!shares) {
            lg_terms_gather(system, p, on, false, &own);
            derive_group(b, &own, true);
        }
        if (part->switchable) {
            lg_terms_gather(system, p, on, true, &own);
            derive_group(b, &own, false);
        }
        lg_deriver_end(b);
    }
    if (!b->small) {
        derive_narrow_summands(b, &shared, true);
        derive_narrow_summands(b, &shared, false);
    }
    lg_deriver_begin(b, LG_NONE);
    derive_group(b, &shared, true);
    lg_deriver_end(b);
    lg_terms_release(&own);
    lg_terms_release(&shared);
}

/* A thin rod that lies askew in its body's axes lacks a pivot, though no spin is massless. */
static void discount_slender_bodies(lg_deriver *b)
{
    const lg_model *model = b->system->model;
    for (const lg_body *body = model->bodies.at; body < model->bodies.at + model->bodies.count;
         body++) {
        for (int i = 0; i < 3 && body->is_slender && b->system->present[body->part]; i++) {
            b->has_mass[lg_velocity_index(b->system, body->spin[i])] = false;
        }
    }
}

/* A massless coordinate has no pivot. Adding weight * g' g to M for each of its rows gives it one,
 * and changes the solution only by weight * gamma in that row's multiplier. */
static void weigh_row(lg_deriver *b, int r)
{
    lg_system *system = b->system;
    lg_expr rate = lg_row_rate(system, &system->rows[r]);
    b->partials.count = 0;
    lg_gradient(b->graph, 1, &rate, NULL, LG_VELOCITY, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        system->rows[r].weighted |=
            !b->has_mass[lg_velocity_index(b->system, b->partials.at[i].variable)];
    }
    if (!system->rows[r].weighted) {
        return;
    }
    system->has_weights = true;
    lg_expr weight = lg_deriver_input(b, LG_BANK_DATA, system->weight_offset + r);
    for (int i = 0; i < b->partials.count; i++) {
        lg_expr weighted = lg_mul(b->graph, weight, b->partials.at[i].value);
        int j = lg_velocity_index(b->system, b->partials.at[i].variable);
        for (int n = 0; n < b->partials.count; n++) {
            int k = lg_velocity_index(b->system, b->partials.at[n].variable);
            if (k <= j) {
                add_mass(b, j, k, lg_mul(b->graph, weighted, b->partials.at[n].value));
            }
        }
    }
}

static void refuse_row(const lg_deriver *b, const lg_system_row *row)
{
    lg_error error;
    lg_error_format(&error,
                    "'%s' depends on a state whose rate holds reactions or accelerations, or is "
                    "not linear in the velocities",
                    row->part == LG_NONE ? "hold" : b->system->model->parts.at[row->part].name);
    lg_graph_fail(b->graph, LG_INVALID, error.message);
}

/* Whether e depends on a coordinate with no inertia, or else on the velocity of one. */
static bool reads_massless(lg_deriver *b, lg_expr e, bool position)
{
    b->weights.count = 0;
    lg_list_variables(b->graph, 1, &e, position ? LG_POSITION : LG_VELOCITY, &b->weights);
    for (int i = 0; i < b->weights.count; i++) {
        lg_expr velocity = position ? lg_ddt(b->graph, b->weights.at[i]) : b->weights.at[i];
        if (lg_variable_of(b->graph, velocity) &&
            !b->has_mass[lg_velocity_index(b->system, velocity)]) {
            return true;
        }
    }
    return false;
}

static void derive_row(lg_deriver *b, int r)
{
    lg_system *system = b->system;
    lg_system_row *row = &system->rows[r];
    lg_expr rate = lg_row_rate(system, row), position = row->holonomic ? row->value : LG_ZERO;
    if (lg_depends(b->graph, rate, LG_SOLVED)) {
        refuse_row(b, row);
        return;
    }
    b->partials.count = 0;
    lg_expr gamma = lg_row_derive(system, rate, &b->partials);
    if (b->partials.count > 1) { /* a body's entries come together, for linear/leaves.h */
        qsort(b->partials.at, (size_t)b->partials.count, sizeof *b->partials.at, lg_compare_ints);
    }
    /* A disabled row need not be defined, so it must not reach the derivatives of the forces. */
    lg_expr on = system->needs & LG_NEED_TANGENT ? lg_deriver_flag(b, row->part) : LG_ONE;
    bool is_linear = !lg_depends(b->graph, gamma, LG_SOLVED), may_fade = true;
    for (int i = 0; i < b->partials.count; i++) {
        lg_partial partial = b->partials.at[i];
        may_fade &= !lg_is_constant(b->graph, partial.value);
        is_linear &= row->part == LG_NONE || row->balanced != LG_NONE ||
                     !lg_depends(b->graph, partial.value, LG_VELOCITY);
        emit_entry(b, partial.value, LG_BANK_MATRIX, b->mass_row.count + b->row_column.count,
                   LG_STORE_ASSIGN);
        int j = lg_velocity_index(b->system, partial.variable);
        lg_deriver_got(b, LG_PUSH(b->row_column, j));
        if (row->balanced != LG_NONE && !b->has_mass[j] &&
            reads_massless(b, partial.value, row->holonomic)) {
            row->slopes_vary = true;
            row->own_slope_varies |= j == row->balanced;
        }
        lg_jacobian_subtract(b, system->positions + j,
                             lg_select(b->graph, on, partial.value, LG_ZERO), row->multiplier);
        lg_jacobian_add(b, system->length + r, partial.value, lg_ddt(b->graph, partial.variable));
    }
    system->rows_may_fade |= may_fade;
    if (!is_linear) {
        refuse_row(b, row);
    }
    lg_jacobian_subtract(b, system->length + r, gamma, LG_ONE);
    if (system->needs & LG_NEED_TANGENT) {
        lg_jacobian_add(b, system->length + system->row_count + r, position, LG_ONE);
        lg_jacobian_add(b, system->length + 2 * system->row_count + r, rate, LG_ONE);
    }
    system->mechanics_depends |= b->graph->nodes.at[position].depends;
    b->row_start.at[r + 1] = b->row_column.count;
    emit_entry(b, gamma, LG_BANK_VECTOR, system->velocities + r, LG_STORE_ASSIGN);
    lg_deriver_emit(b, LG_PROGRAM_RESIDUALS, position, LG_BANK_RESIDUAL, r, LG_STORE_ASSIGN);
    lg_deriver_emit(b, LG_PROGRAM_RESIDUALS, rate, LG_BANK_RESIDUAL, system->row_count + r,
                    LG_STORE_ASSIGN);
    lg_deriver_emit(b, LG_PROGRAM_MAGNITUDES, lg_magnitude(b->graph, position), LG_BANK_OUT, r,
                    LG_STORE_ASSIGN);
}

static void for_each_row(lg_deriver *b, void (*derive)(lg_deriver *b, int r))
{
    const lg_system *system = b->system;
    for (int r = 0; r < system->row_count && b->graph->status == LG_OK;) {
        int part = system->rows[r].part;
        lg_deriver_begin(b, part);
        for (; r < system->row_count && system->rows[r].part == part; r++) {
            derive(b, r);
        }
        lg_deriver_end(b);
    }
}

static void derive_state(lg_deriver *b, int i)
{
    lg_system *system = b->system;
    lg_expr rate = system->state_rates[i];
    system->reads_reactions |= lg_depends(b->graph, rate, LG_MULTIPLIER);
    lg_jacobian_subtract(b, system->length - system->states + i, rate, LG_ONE);
    lg_deriver_emit(b, LG_PROGRAM_STATE_RATES, rate, LG_BANK_RATE,
                    system->length - system->states + i, LG_STORE_ASSIGN);
    lg_deriver_emit(b, LG_PROGRAM_MAGNITUDES, lg_branch_magnitude(b->graph, rate), LG_BANK_OUT,
                    system->row_count + i, LG_STORE_ASSIGN);
}

static void derive_position(lg_deriver *b, int i)
{
    lg_expr position = b->system->variables[i], rate = lg_ddt(b->graph, position);
    lg_deriver_emit(b, LG_PROGRAM_EQUATIONS, rate, LG_BANK_RATE, i, LG_STORE_ASSIGN);
    lg_deriver_emit(b, LG_PROGRAM_DISPLACE, rate, LG_BANK_OUT, i, LG_STORE_ASSIGN);
    lg_jacobian_subtract(b, i, rate, LG_ONE);
    lg_expr angle = lg_variable_of(b->graph, position)->follows;
    if ((b->system->needs & LG_NEED_MOMENTA) && angle != LG_ZERO) {
        lg_deriver_emit(b, LG_PROGRAM_TURNS, angle, LG_BANK_OUT, i, LG_STORE_ASSIGN);
    }
}

/* The rates of positions and states, a part at a time. */
static void derive_rates(lg_deriver *b)
{
    const lg_system *system = b->system;
    for (int i = 0; i < system->length && b->graph->status == LG_OK;) {
        int part = lg_variable_of(b->graph, system->variables[i])->owner;
        lg_deriver_begin(b, part);
        for (; i < system->length && lg_variable_of(b->graph, system->variables[i])->owner == part;
             i++) {
            if (i < system->positions) {
                derive_position(b, i);
            } else if (i >= system->length - system->states) {
                derive_state(b, i - (system->length - system->states));
            }
        }
        lg_deriver_end(b);
    }
}

void lg_derive_equations(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    system->mass_is_fixed = true;
    derive_terms(deriver);
    discount_slender_bodies(deriver);
    bool has_massless = false;
    for (int j = 0; j < system->velocities; j++) {
        has_massless |= !deriver->has_mass[j];
    }
    if (has_massless) {
        for_each_row(deriver, weigh_row);
    }
    for_each_row(deriver, derive_row);
    derive_rates(deriver);
    system->reads_reactions |= system->has_coupled_forces;
}
