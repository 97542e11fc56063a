/* Lagrange's equations in the form of Euler and Poincare, with p = dL/dv:
 *
 *     dp/dt = N' dL/dq + p x omega + Q + G' lambda
 *
 * where the cross product applies to each angular velocity in body axes. dp/dt = M dv/dt + bias.
 */
#include "derive/builder.h"

#include "derive/jacobian.h"
#include "expr/walk.h"

#include <stdlib.h>

/* In a large system, terms with more variables than this are derived together, since they are
 * likely to share most of their work: the bobs of a chain in angles, say. */
enum { WIDE_TERM = 40 };

/* The sum of weights[i] * roots[i], whose weights are not differentiated. */
typedef struct weighted_sum {
    lg_ints roots, weights;
} weighted_sum;

typedef struct term_group {
    weighted_sum lagrangian;
    weighted_sum power; /* its gradient by the velocities is the generalized force */
} term_group;

static void add_term(lg_builder *b, weighted_sum *sum, lg_expr root, lg_expr weight)
{
    if (lg_builder_got(b, LG_RESERVE(sum->weights, sum->roots.count + 1) &&
                              LG_PUSH(sum->roots, root))) {
        sum->weights.at[sum->roots.count - 1] = weight;
    }
}

static void free_sum(weighted_sum *sum)
{
    free(sum->roots.at);
    free(sum->weights.at);
}

static int velocity_index(const lg_builder *b, lg_expr velocity)
{
    lg_place place = lg_system_locate(b->system, b->graph, velocity);
    return b->graph->status == LG_OK ? lg_place_index(place) - b->system->positions : 0;
}

/* An entry of MATRIX or VECTOR, computed no more often than it changes. */
static void emit_entry(lg_builder *b, lg_expr value, int bank, int index, lg_store store)
{
    lg_program_id id = lg_depends(b->graph, value, LG_SOLVED)             ? LG_PROGRAM_COUPLED
                       : lg_depends(b->graph, value, LG_MOVING | LG_HELD) ? LG_PROGRAM_EQUATIONS
                                                                          : LG_PROGRAM_FIXED;
    b->system->mechanics_depends |= b->graph->nodes.at[value].depends;
    b->system->has_coupled_forces |= id == LG_PROGRAM_COUPLED;
    b->system->mass_is_fixed &=
        id == LG_PROGRAM_FIXED || bank != LG_BANK_MATRIX || store != LG_STORE_ADD;
    lg_builder_emit(b, id, value, bank, index, id == LG_PROGRAM_FIXED ? LG_STORE_ADD : store);
}

static void add_force(lg_builder *b, int j, lg_expr value)
{
    emit_entry(b, value, LG_BANK_VECTOR, j, LG_STORE_ADD);
    lg_jacobian_subtract(b, b->system->positions + j, value, LG_ONE);
}

/* Entry i of what LG_PROGRAM_MOMENTA computes. */
static void add_to_momenta(lg_builder *b, int i, lg_expr value)
{
    if (b->derives_momenta) {
        b->system->mechanics_depends |= b->graph->nodes.at[value].depends;
        lg_builder_emit(b, LG_PROGRAM_MOMENTA, value, LG_BANK_OUT, i, LG_STORE_ADD);
    }
}

/* M[i][j] += value, for i >= j. */
static void add_mass(lg_builder *b, int i, int j, lg_expr value)
{
    int *entry = i == j ? &i : lg_map_entry(&b->mass_entries, (uint64_t)i << 32U | (unsigned)j);
    if (entry && *entry == LG_NONE && LG_PUSH(b->mass_row, i) && LG_PUSH(b->mass_column, j)) {
        *entry = b->mass_row.count - 1;
    }
    if (lg_builder_got(b, entry && *entry != LG_NONE)) {
        emit_entry(b, value, LG_BANK_MATRIX, *entry, LG_STORE_ADD);
    }
}

static void add_gyroscopic_force(lg_builder *b, int j, lg_expr momentum)
{
    const lg_system *system = b->system;
    int component = b->spin_of[j] % LG_ROTATION_SIZE - 4;
    const int *spin = system->rotations + b->spin_of[j] - component;
    int next = spin[(component + 1) % 3], last = spin[(component + 2) % 3];
    const lg_expr *velocities = system->variables + system->positions;
    add_force(b, last, lg_mul(b->graph, momentum, velocities[next]));
    add_force(b, next, lg_neg(b->graph, lg_mul(b->graph, momentum, velocities[last])));
}

/* Each momentum gives a row of M, its bias, and its gyroscopic force. */
static void derive_momenta(lg_builder *b, bool counts_as_mass)
{
    int count = b->momenta.count;
    if (!lg_builder_got(b, LG_RESERVE(b->roots, count))) {
        return;
    }
    for (int i = 0; i < count; i++) {
        b->roots.at[i] = b->momenta.at[i].value;
    }
    lg_ddt_unaccelerated(b->graph, count, b->roots.at);
    lg_system_expand(b->system, count, b->roots.at);
    for (int i = 0; i < count && b->graph->status == LG_OK; i++) {
        int j = velocity_index(b, b->momenta.at[i].variable);
        add_force(b, j, lg_neg(b->graph, b->roots.at[i]));
        add_to_momenta(b, j, b->momenta.at[i].value);
        if (b->spin_of[j] > 0) {
            add_gyroscopic_force(b, j, b->momenta.at[i].value);
        }
        b->partials.count = 0;
        lg_gradient(b->graph, 1, &b->momenta.at[i].value, NULL, LG_VELOCITY, &b->partials);
        for (int n = 0; n < b->partials.count; n++) {
            int k = velocity_index(b, b->partials.at[n].variable);
            b->has_mass[j] |= k == j && counts_as_mass;
            b->system->mass_depends |= b->graph->nodes.at[b->partials.at[n].value].depends;
            lg_jacobian_add_product(b, b->system->positions + j, b->partials.at[n]);
            if (k <= j) {
                add_mass(b, j, k, b->partials.at[n].value);
            }
        }
    }
}

/* Emits what the group's terms contribute, and empties it. */
static void derive_group(lg_builder *b, term_group *group, bool counts_as_mass)
{
    weighted_sum *lagrangian = &group->lagrangian, *power = &group->power;
    b->partials.count = b->momenta.count = 0;
    lg_gradient(b->graph, lagrangian->roots.count, lagrangian->roots.at, lagrangian->weights.at,
                LG_POSITION | LG_VELOCITY, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        lg_partial partial = b->partials.at[i];
        if (lg_depends(b->graph, partial.variable, LG_VELOCITY)) {
            lg_builder_got(b, LG_PUSH(b->momenta, partial));
        } else { /* N' dL/dq is the gradient of (dL/dq) . dq/dt */
            add_term(b, power, lg_ddt(b->graph, partial.variable), partial.value);
        }
    }
    derive_momenta(b, counts_as_mass);
    b->partials.count = 0;
    lg_gradient(b->graph, power->roots.count, power->roots.at, power->weights.at, LG_VELOCITY,
                &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        int j = velocity_index(b, b->partials.at[i].variable);
        add_force(b, j, b->partials.at[i].value);
        add_to_momenta(b, b->system->velocities + j, b->partials.at[i].value);
    }
    lagrangian->roots.count = power->roots.count = 0;
}

static bool is_wide(lg_builder *b, lg_expr e)
{
    b->weights.count = 0;
    lg_list_variables(b->graph, 1, &e, LG_POSITION | LG_VELOCITY, &b->weights);
    return b->weights.count > WIDE_TERM;
}

/* Puts the operands of a sum, or of a constant multiple, on the stack. False for any other node. */
static bool split_term(lg_builder *b, weighted_sum *stack, lg_expr e, lg_expr weight)
{
    lg_graph *graph = b->graph;
    lg_op op = lg_op_of(graph, e);
    if (op == LG_OP_ADD || op == LG_OP_SUB) {
        add_term(b, stack, lg_operand(graph, e, 1),
                 lg_scale(graph, op == LG_OP_ADD ? 1 : -1, weight));
        add_term(b, stack, lg_operand(graph, e, 0), weight);
    } else if (op == LG_OP_NEG) {
        add_term(b, stack, lg_operand(graph, e, 0), lg_neg(graph, weight));
    } else if (op == LG_OP_MUL && !lg_depends(graph, lg_operand(graph, e, 0), LG_MOVING)) {
        add_term(b, stack, lg_operand(graph, e, 1), lg_mul(graph, lg_operand(graph, e, 0), weight));
    } else {
        return false;
    }
    return true;
}

/* Takes the wide terms apart. Each narrow summand is derived alone, and the rest stay. */
static void derive_narrow_summands(lg_builder *b, term_group *wide, bool of_lagrangian)
{
    weighted_sum *kept = of_lagrangian ? &wide->lagrangian : &wide->power, stack = *kept;
    term_group narrow = {0};
    *kept = (weighted_sum){0};
    /* Shared subsums could make the summands far more numerous than the nodes. */
    for (int splits_left = b->graph->nodes.count; stack.roots.count > 0; splits_left--) {
        int top = --stack.roots.count;
        lg_expr e = stack.roots.at[top], weight = stack.weights.at[top];
        if (splits_left > 0 && split_term(b, &stack, e, weight)) {
            continue;
        }
        if (splits_left <= 0 || is_wide(b, e)) {
            add_term(b, kept, e, weight);
        } else {
            lg_builder_begin(b, LG_NONE);
            add_term(b, of_lagrangian ? &narrow.lagrangian : &narrow.power, e, weight);
            derive_group(b, &narrow, true);
            lg_builder_end(b);
        }
    }
    free_sum(&stack);
    free_sum(&narrow.lagrangian);
    free_sum(&narrow.power);
}

/* Adds a part's terms, weighted by `on`, to the group; the idle ones if `idle`, else the others. */
static void gather_terms(lg_builder *b, int part, lg_expr on, bool idle, term_group *group)
{
    const lg_model *model = b->system->model;
    for (int i = 0; i < model->parts.at[part].term_count; i++) {
        lg_term term = model->terms.at[model->parts.at[part].first_term + i];
        if ((term.kind == LG_TERM_IDLE) != idle) {
            continue;
        }
        lg_system_expand(b->system, 1, &term.value);
        if (term.kind == LG_TERM_FORCE) {
            lg_system_expand(b->system, 1, &term.velocity);
            add_term(b, &group->power, term.velocity, lg_select(b->graph, on, term.value, LG_ZERO));
        } else if (term.kind == LG_TERM_DISSIPATION) {
            add_term(b, &group->power, term.value, lg_neg(b->graph, on));
        } else {
            add_term(b, &group->lagrangian, term.value, idle ? lg_sub(b->graph, LG_ONE, on) : on);
        }
    }
}

static bool has_wide_term(lg_builder *b, const lg_part *part)
{
    for (int i = 0; i < part->term_count; i++) {
        const lg_term *term = &b->system->model->terms.at[part->first_term + i];
        if (is_wide(b, term->kind == LG_TERM_FORCE ? term->velocity : term->value)) {
            return true;
        }
    }
    return false;
}

static void derive_terms(lg_builder *b)
{
    lg_system *system = b->system;
    term_group own = {0}, shared = {0};
    for (int p = 0; p < system->part_count && b->graph->status == LG_OK; p++) {
        const lg_part *part = &system->model->parts.at[p];
        if (!system->present[p] || part->term_count == 0) {
            continue;
        }
        lg_expr on =
            part->switchable ? lg_builder_input(b, LG_BANK_DATA, system->flag_offset + p) : LG_ONE;
        bool shares = b->small || has_wide_term(b, part);
        if (shares) {
            gather_terms(b, p, on, false, &shared);
        }
        lg_builder_begin(b, p);
        if (!shares) {
            gather_terms(b, p, on, false, &own);
            derive_group(b, &own, true);
        }
        if (part->switchable) {
            gather_terms(b, p, on, true, &own);
            derive_group(b, &own, false);
        }
        lg_builder_end(b);
    }
    if (!b->small) {
        derive_narrow_summands(b, &shared, true);
        derive_narrow_summands(b, &shared, false);
    }
    lg_builder_begin(b, LG_NONE);
    derive_group(b, &shared, true);
    lg_builder_end(b);
    free_sum(&own.lagrangian);
    free_sum(&own.power);
    free_sum(&shared.lagrangian);
    free_sum(&shared.power);
}

lg_expr lg_system_derive_row(const lg_system *system, lg_expr rate, lg_partials *gradient)
{
    lg_graph *graph = &system->model->graph;
    lg_system_expand(system, 1, &rate);
    lg_gradient(graph, 1, &rate, NULL, LG_VELOCITY, gradient);
    lg_ddt_unaccelerated(graph, 1, &rate);
    lg_system_expand(system, 1, &rate);
    return lg_neg(graph, rate);
}

static lg_expr row_rate(const lg_builder *b, const lg_system_row *row)
{
    lg_expr rate = row->holonomic ? lg_ddt(b->graph, row->value) : row->value;
    lg_system_expand(b->system, 1, &rate);
    return rate;
}

/* A massless coordinate has no pivot. Adding weight * g' g to M for each of its rows gives it one,
 * and changes the solution only by weight * gamma in that row's multiplier. */
static void weigh_row(lg_builder *b, int r)
{
    lg_system *system = b->system;
    lg_expr rate = row_rate(b, &system->rows[r]);
    b->partials.count = 0;
    lg_gradient(b->graph, 1, &rate, NULL, LG_VELOCITY, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        system->rows[r].weighted |= !b->has_mass[velocity_index(b, b->partials.at[i].variable)];
    }
    if (!system->rows[r].weighted) {
        return;
    }
    system->has_weights = true;
    lg_expr weight = lg_builder_input(b, LG_BANK_DATA, system->weight_offset + r);
    for (int i = 0; i < b->partials.count; i++) {
        lg_expr weighted = lg_mul(b->graph, weight, b->partials.at[i].value);
        int j = velocity_index(b, b->partials.at[i].variable);
        for (int n = 0; n < b->partials.count; n++) {
            int k = velocity_index(b, b->partials.at[n].variable);
            if (k <= j) {
                add_mass(b, j, k, lg_mul(b->graph, weighted, b->partials.at[n].value));
            }
        }
    }
}

static void refuse_row(const lg_builder *b, const lg_system_row *row)
{
    lg_error error;
    lg_error_format(&error,
                    "'%s' depends on a state whose rate holds reactions or accelerations, or is "
                    "not linear in the velocities",
                    row->part == LG_NONE ? "hold" : b->system->model->parts.at[row->part].name);
    lg_graph_fail(b->graph, LG_INVALID, error.message);
}

static void derive_row(lg_builder *b, int r)
{
    lg_system *system = b->system;
    const lg_system_row *row = &system->rows[r];
    lg_expr rate = row_rate(b, row), position = row->holonomic ? row->value : LG_ZERO;
    if (lg_depends(b->graph, rate, LG_SOLVED)) {
        refuse_row(b, row);
        return;
    }
    b->partials.count = 0;
    lg_expr gamma = lg_system_derive_row(system, rate, &b->partials);
    bool is_linear = !lg_depends(b->graph, gamma, LG_SOLVED);
    for (int i = 0; i < b->partials.count; i++) {
        lg_partial partial = b->partials.at[i];
        is_linear &= row->part == LG_NONE || !lg_depends(b->graph, partial.value, LG_VELOCITY);
        emit_entry(b, partial.value, LG_BANK_MATRIX, b->mass_row.count + b->row_column.count,
                   LG_STORE_ASSIGN);
        int j = velocity_index(b, partial.variable);
        lg_builder_got(b, LG_PUSH(b->row_column, j));
        lg_jacobian_subtract(b, system->positions + j, partial.value, row->multiplier);
        lg_jacobian_add_product(b, system->length + r, partial);
    }
    if (!is_linear) {
        refuse_row(b, row);
    }
    lg_jacobian_subtract(b, system->length + r, gamma, LG_ONE);
    system->mechanics_depends |= b->graph->nodes.at[position].depends;
    b->row_start.at[r + 1] = b->row_column.count;
    emit_entry(b, gamma, LG_BANK_VECTOR, system->velocities + r, LG_STORE_ASSIGN);
    lg_builder_emit(b, LG_PROGRAM_RESIDUALS, position, LG_BANK_RESIDUAL, r, LG_STORE_ASSIGN);
    lg_builder_emit(b, LG_PROGRAM_RESIDUALS, rate, LG_BANK_RESIDUAL, system->row_count + r,
                    LG_STORE_ASSIGN);
    lg_builder_emit(b, LG_PROGRAM_MAGNITUDES, lg_magnitude(b->graph, position), LG_BANK_OUT, r,
                    LG_STORE_ASSIGN);
}

static void for_each_row(lg_builder *b, void (*derive)(lg_builder *b, int r))
{
    const lg_system *system = b->system;
    for (int r = 0; r < system->row_count && b->graph->status == LG_OK;) {
        int part = system->rows[r].part;
        lg_builder_begin(b, part);
        for (; r < system->row_count && system->rows[r].part == part; r++) {
            derive(b, r);
        }
        lg_builder_end(b);
    }
}

static void derive_state(lg_builder *b, int i)
{
    lg_system *system = b->system;
    lg_expr rate = system->state_rates[i];
    system->reads_reactions |= lg_depends(b->graph, rate, LG_MULTIPLIER);
    lg_jacobian_subtract(b, system->length - system->states + i, rate, LG_ONE);
    lg_builder_emit(b, LG_PROGRAM_STATE_RATES, rate, LG_BANK_RATE,
                    system->length - system->states + i, LG_STORE_ASSIGN);
    lg_builder_emit(b, LG_PROGRAM_MAGNITUDES, lg_magnitude(b->graph, rate), LG_BANK_OUT,
                    system->row_count + i, LG_STORE_ASSIGN);
}

static void derive_position(lg_builder *b, int i)
{
    lg_expr position = b->system->variables[i], rate = lg_ddt(b->graph, position);
    lg_builder_emit(b, LG_PROGRAM_EQUATIONS, rate, LG_BANK_RATE, i, LG_STORE_ASSIGN);
    lg_builder_emit(b, LG_PROGRAM_DISPLACE, rate, LG_BANK_OUT, i, LG_STORE_ASSIGN);
    lg_jacobian_subtract(b, i, rate, LG_ONE);
    lg_expr angle = lg_variable_of(b->graph, position)->follows;
    if (b->derives_momenta && angle != LG_ZERO) {
        lg_builder_emit(b, LG_PROGRAM_TURNS, angle, LG_BANK_OUT, i, LG_STORE_ASSIGN);
    }
}

/* The rates of positions and states, a part at a time. */
static void derive_rates(lg_builder *b)
{
    const lg_system *system = b->system;
    for (int i = 0; i < system->length && b->graph->status == LG_OK;) {
        int part = lg_variable_of(b->graph, system->variables[i])->owner;
        lg_builder_begin(b, part);
        for (; i < system->length && lg_variable_of(b->graph, system->variables[i])->owner == part;
             i++) {
            if (i < system->positions) {
                derive_position(b, i);
            } else if (i >= system->length - system->states) {
                derive_state(b, i - (system->length - system->states));
            }
        }
        lg_builder_end(b);
    }
}

void lg_derive_equations(lg_builder *builder)
{
    lg_system *system = builder->system;
    system->mass_is_fixed = true;
    derive_terms(builder);
    bool has_massless = false;
    for (int j = 0; j < system->velocities; j++) {
        has_massless |= !builder->has_mass[j];
    }
    if (has_massless) {
        for_each_row(builder, weigh_row);
    }
    for_each_row(builder, derive_row);
    derive_rates(builder);
    system->reads_reactions |= system->has_coupled_forces;
}
