/* Collecting derived expressions into programs, with their switches held. */
#include "derive/builder.h"

#include "derive/jacobian.h"
#include "derive/switches.h"
#include "expr/walk.h"

#include <stdlib.h>

lg_expr lg_builder_input(lg_builder *builder, int bank, int index)
{
    lg_ints *places = &builder->system->places;
    lg_expr input = lg_graph_variable(builder->graph, LG_HELD, "held", LG_NONE);
    if (input != LG_ZERO &&
        lg_builder_got(builder, LG_RESERVE(*places, builder->graph->variables.count))) {
        while (places->count < builder->graph->variables.count) {
            places->at[places->count++] = LG_NONE;
        }
        places->at[places->count - 1] = lg_place_in(bank, index);
    }
    return input;
}

void lg_builder_emit(lg_builder *builder, lg_program_id id, lg_expr value, int bank, int index,
                     lg_store store)
{
    if (value != LG_ZERO || store == LG_STORE_ASSIGN) {
        lg_statement output = {value, lg_place_in(bank, index), store};
        lg_builder_got(builder, LG_PUSH(builder->pending[id], output));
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
    lg_builder *builder = context;
    lg_system *system = builder->system;
    int *index = lg_map_entry(&builder->switch_of, (uint64_t)live);
    if (!index || !LG_RESERVE(system->switches, system->switches.count + 1)) {
        lg_builder_got(builder, false);
        return LG_ZERO;
    }
    if (*index == LG_NONE) {
        *index = system->switches.count++;
        lg_expr held = lg_builder_input(builder, LG_BANK_DATA, system->data_count++);
        system->switches.at[*index] = (lg_switch){.held = held,
                                                  .live = live,
                                                  .part = builder->part,
                                                  .margin = switch_margin(graph, live, held)};
        lg_builder_emit(builder, LG_PROGRAM_SWITCHES, live, LG_BANK_OUT, *index, LG_STORE_ASSIGN);
    }
    return system->switches.at[*index].held;
}

static lg_expr hold_switch(lg_graph *graph, void *builder, lg_expr e)
{
    return lg_switch_hold(graph, e, held_value, builder);
}

void lg_builder_hold_in(lg_builder *builder, int count, lg_expr *expressions)
{
    if (builder->system->needs & LG_NEED_HELD) {
        lg_rewrite(builder->graph, count, expressions, LG_SWITCHES, hold_switch, builder);
    }
}

void lg_builder_hold(lg_builder *builder)
{
    static const lg_program_id smooth[] = {LG_PROGRAM_EQUATIONS, LG_PROGRAM_COUPLED,
                                           LG_PROGRAM_STATE_RATES, LG_PROGRAM_RESIDUALS};
    for (size_t k = 0;
         k < sizeof smooth / sizeof *smooth && (builder->system->needs & LG_NEED_HELD); k++) {
        lg_statements *outputs = &builder->pending[smooth[k]];
        if (!lg_builder_got(builder, LG_RESERVE(builder->roots, outputs->count))) {
            return;
        }
        for (int i = 0; i < outputs->count; i++) {
            builder->roots.at[i] = outputs->at[i].value;
        }
        lg_builder_hold_in(builder, outputs->count, builder->roots.at);
        for (int i = 0; i < outputs->count; i++) {
            outputs->at[i].value = builder->roots.at[i];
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

void lg_builder_flush(lg_builder *builder)
{
    lg_system *system = builder->system;
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        lg_statements *outputs = &builder->pending[id];
        if (outputs->count > 0 && !system->programs[id]) {
            system->programs[id] = lg_program_new();
            lg_builder_got(builder, system->programs[id] != NULL);
        }
        if (outputs->count > 0 && builder->graph->status == LG_OK) {
            lg_program_add(system->programs[id], builder->graph, outputs->count, outputs->at,
                           id == LG_PROGRAM_DISPLACE ? locate_step : lg_system_locate, system);
        }
        outputs->count = 0;
    }
}

void lg_builder_begin(lg_builder *builder, int part)
{
    builder->part = builder->small ? LG_NONE : part;
    if (!builder->small) {
        lg_graph_mark(builder->graph);
    }
}

void lg_builder_end(lg_builder *builder)
{
    lg_jacobian_derive(builder);
    if (!builder->small) {
        lg_builder_hold(builder);
        lg_builder_flush(builder);
        lg_graph_rewind(builder->graph);
    }
}
