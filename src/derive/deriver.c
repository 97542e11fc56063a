/* Collecting derived expressions into programs, with their switches held. */
#include "derive/deriver.h"

#include "derive/jacobian.h"
#include "derive/lagrange.h"
#include "derive/switches.h"
#include "expr/walk.h"

lg_expr lg_deriver_input(lg_deriver *deriver, int bank, int index)
{
    lg_ints *places = &deriver->system->places;
    lg_expr input = lg_graph_variable(deriver->graph, LG_HELD, "held", LG_NONE);
    if (input != LG_ZERO &&
        lg_deriver_got(deriver, LG_RESERVE(*places, deriver->graph->variables.count))) {
        while (places->count < deriver->graph->variables.count) {
            places->at[places->count++] = LG_NONE;
        }
        places->at[places->count - 1] = lg_place_in(bank, index);
    }
    return input;
}

lg_expr lg_deriver_flag(lg_deriver *deriver, int part)
{
    const lg_system *system = deriver->system;
    bool switchable = part != LG_NONE && system->model->parts.at[part].switchable;
    return switchable ? lg_deriver_input(deriver, LG_BANK_DATA, system->flag_offset + part)
                      : LG_ONE;
}

void lg_deriver_emit(lg_deriver *deriver, lg_program_id id, lg_expr value, int bank, int index,
                     lg_store store)
{
    if (value != LG_ZERO || store == LG_STORE_ASSIGN) {
        lg_statement output = {value, lg_place_in(bank, index), store};
        lg_deriver_got(deriver, LG_PUSH(deriver->pending[id], output));
    }
}

/* What stays positive as long as `live` keeps the value `held`. */
static lg_expr switch_margin(lg_graph *g, lg_expr live, lg_expr held)
{
    lg_expr x = lg_operand(g, live, 0);
    switch (lg_op_of(g, live)) {
    case LG_OP_SIGN: {
        lg_expr on_a_side = lg_mul(g, held, x), at_zero = lg_neg(g, lg_unary(g, LG_OP_ABS, x));
        return lg_select(g, lg_mul(g, held, held), on_a_side, at_zero);
    }
    case LG_OP_FLOOR: {
        lg_expr above = lg_sub(g, x, held);
        return lg_binary(g, LG_OP_MIN, above, lg_sub(g, LG_ONE, above));
    }
    default:
        return lg_select(g, held, x, lg_neg(g, x));
    }
}

/* The variable that holds the value of `live`: sign(x), floor(x) or ifelse(x, 1, 0). */
static lg_expr held_value(lg_graph *graph, void *context, lg_expr live)
{
    lg_deriver *deriver = context;
    lg_system *system = deriver->system;
    if (deriver->role == LG_IN_FORCES && !(system->needs & LG_NEED_HELD) &&
        lg_map_find(&system->switch_of, (uint64_t)live) == LG_NONE) {
        return LG_NONE;
    }
    int *index = lg_map_entry(&system->switch_of, (uint64_t)live);
    if (!index || !LG_RESERVE(system->switches, system->switches.count + 1)) {
        lg_deriver_got(deriver, false);
        return LG_ZERO;
    }
    if (*index == LG_NONE) {
        *index = system->switches.count++;
        lg_expr held = lg_deriver_input(deriver, LG_BANK_DATA, system->data_count++);
        system->switches.at[*index] = (lg_switch){.held = held,
                                                  .live = live,
                                                  .part = deriver->part,
                                                  .margin = switch_margin(graph, live, held)};
        lg_deriver_emit(deriver, LG_PROGRAM_SWITCHES, live, LG_BANK_OUT, *index, LG_STORE_ASSIGN);
    }
    lg_switch *known = &system->switches.at[*index];
    known->role = deriver->role > known->role ? deriver->role : known->role;
    return known->held;
}

static lg_expr hold_switch(lg_graph *graph, void *deriver, lg_expr e)
{
    return lg_switch_or_cut_hold(graph, e, held_value, deriver);
}

static bool holds_any(const lg_deriver *deriver)
{
    return (deriver->system->needs & LG_NEED_HELD) || deriver->system->jump_switches > 0 ||
           deriver->role != LG_IN_FORCES;
}

void lg_deriver_hold_in(lg_deriver *deriver, int count, lg_expr *expressions)
{
    if (holds_any(deriver)) {
        lg_rewrite(deriver->graph, count, expressions, LG_SWITCHES, hold_switch, deriver);
    }
}

void lg_deriver_hold(lg_deriver *deriver)
{
    static const lg_program_id smooth[] = {LG_PROGRAM_EQUATIONS,   LG_PROGRAM_COUPLED,
                                           LG_PROGRAM_STATE_RATES, LG_PROGRAM_RESIDUALS,
                                           LG_PROGRAM_LAGRANGIAN,  LG_PROGRAM_MOMENTA};
    for (size_t k = 0; k < sizeof smooth / sizeof *smooth && holds_any(deriver); k++) {
        lg_statements *outputs = &deriver->pending[smooth[k]];
        if (!lg_deriver_got(deriver, LG_RESERVE(deriver->roots, outputs->count))) {
            return;
        }
        for (int i = 0; i < outputs->count; i++) {
            deriver->roots.at[i] = outputs->at[i].value;
        }
        lg_deriver_hold_in(deriver, outputs->count, deriver->roots.at);
        for (int i = 0; i < outputs->count; i++) {
            outputs->at[i].value = deriver->roots.at[i];
        }
    }
}

/* N(q) step is the positions' rate, with the step read in place of the velocities. */
static lg_place locate_step(void *context, lg_graph *graph, lg_expr variable)
{
    const lg_system *system = context;
    lg_place place = lg_system_locate(context, graph, variable);
    return lg_depends(graph, variable, LG_VELOCITY)
               ? lg_place_in(LG_BANK_VECTOR, lg_place_index(place) - system->positions)
               : place;
}

/* Whether the statement is dq/dt = v. */
static bool is_plain_rate(const lg_deriver *deriver, const lg_statement *statement)
{
    const lg_variable *variable = lg_variable_of(deriver->graph, statement->value);
    if (!variable || variable->kind != LG_VELOCITY) {
        return false;
    }
    int position =
        deriver->system->position_of[lg_velocity_index(deriver->system, statement->value)];
    return position != LG_NONE && statement->place == lg_place_in(LG_BANK_RATE, position);
}

static void note_reads(lg_deriver *deriver)
{
    static const lg_program_id readers[] = {LG_PROGRAM_EQUATIONS, LG_PROGRAM_COUPLED,
                                            LG_PROGRAM_STATE_RATES, LG_PROGRAM_RESIDUALS,
                                            LG_PROGRAM_SWITCHES};
    lg_system *system = deriver->system;
    deriver->roots.count = deriver->weights.count = 0;
    for (size_t k = 0; k < sizeof readers / sizeof *readers; k++) {
        for (int i = 0; i < deriver->pending[readers[k]].count; i++) {
            const lg_statement *statement = &deriver->pending[readers[k]].at[i];
            int index = lg_place_index(statement->place);
            if (lg_place_bank(statement->place) == LG_BANK_MATRIX && index < system->velocities) {
                system->is_read[system->positions + index] = true;
            }
            lg_deriver_got(deriver, is_plain_rate(deriver, statement) ||
                                        LG_PUSH(deriver->roots, statement->value));
        }
    }
    lg_list_variables(deriver->graph, deriver->roots.count, deriver->roots.at,
                      LG_POSITION | LG_VELOCITY, &deriver->weights);
    for (int k = 0; k < deriver->weights.count && deriver->graph->status == LG_OK; k++) {
        lg_place place = lg_system_locate(system, deriver->graph, deriver->weights.at[k]);
        system->is_read[lg_place_index(place)] |= lg_place_bank(place) == LG_BANK_STATE;
    }
}

void lg_deriver_flush(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    if (system->model->shapes.count > 0 && deriver->graph->status == LG_OK) {
        note_reads(deriver);
    }
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        lg_statements *outputs = &deriver->pending[id];
        if (outputs->count > 0 && !system->programs[id]) {
            system->programs[id] = lg_program_new();
            lg_deriver_got(deriver, system->programs[id] != NULL);
        }
        if (outputs->count > 0 && deriver->graph->status == LG_OK) {
            lg_program_add(system->programs[id], deriver->graph, outputs->count, outputs->at,
                           id == LG_PROGRAM_DISPLACE ? locate_step : lg_system_locate, system);
        }
        outputs->count = 0;
    }
}

void lg_deriver_begin(lg_deriver *deriver, int part)
{
    deriver->part = deriver->small ? LG_NONE : part;
    if (!deriver->small) {
        lg_graph_mark(deriver->graph);
    }
}

void lg_deriver_end(lg_deriver *deriver)
{
    lg_jacobian_derive(deriver);
    if (!deriver->small) {
        lg_deriver_hold(deriver);
        lg_deriver_flush(deriver);
        lg_graph_rewind(deriver->graph);
    }
}
