#include "kernel/lift.h"

#include "kernel/batch.h"
#include "kernel/merge.h"

#include <stdlib.h>

static int arity_of(int op)
{
    return op >= LG_OP_DOT ? 4 : op >= LG_OP_ADD_PRODUCT ? 3 : lg_op_arity(op);
}

static lg_expr apply(lg_graph *g, int op, const lg_expr *x)
{
    switch (op) {
    case LG_OP_ADD_PRODUCT:
        return lg_add(g, lg_mul(g, x[0], x[1]), x[2]);
    case LG_OP_SUB_PRODUCT:
        return lg_sub(g, x[2], lg_mul(g, x[0], x[1]));
    case LG_OP_DOT:
    case LG_OP_CROSS: {
        lg_expr first = lg_mul(g, x[0], x[1]), second = lg_mul(g, x[2], x[3]);
        return op == LG_OP_DOT ? lg_add(g, first, second) : lg_sub(g, first, second);
    }
    case LG_OP_SELECT:
        return lg_select(g, x[0], x[1], x[2]);
    default:
        return lg_op_arity(op) == 1 ? lg_unary(g, op, x[0]) : lg_binary(g, op, x[0], x[1]);
    }
}

/* The function's own graph releases its data. */
static lg_expr call(lg_graph *graph, const lg_function *function, const lg_expr *arguments)
{
    lg_function borrowed = *function;
    borrowed.release = NULL;
    return lg_call(graph, lg_graph_function(graph, &borrowed), arguments);
}

void lg_schedule_lift(const lg_schedule *schedule, lg_graph *graph, lg_expr *registers)
{
    const int *operand = schedule->operands;
    lg_expr *result = registers + schedule->input_count + schedule->constant_count;
    for (int s = 0; s < schedule->stretch_count; s++) {
        lg_stretch stretch = schedule->stretches[s];
        for (int i = 0; i < stretch.count; i++) {
            const lg_function *function =
                stretch.op == LG_OP_CALL ? schedule->functions[*operand++] : NULL;
            lg_expr x[LG_MAX_ARITY] = {0};
            for (int k = 0; k < (function ? function->arity : arity_of(stretch.op)); k++) {
                x[k] = registers[*operand++];
            }
            result[i] = function ? call(graph, function, x) : apply(graph, stretch.op, x);
            if (stretch.op == LG_OP_SIN) {
                result[stretch.count + i] = lg_unary(graph, LG_OP_COS, x[0]);
            }
        }
        result += stretch.op == LG_OP_SIN ? 2 * stretch.count : stretch.count;
    }
}

static lg_place place_of(const lg_batch *batch, const lg_batch_data *data, int c, long term)
{
    const lg_column *column = &batch->columns[c];
    return lg_place_in(column->bank, (int)lg_batch_index(column, data, c, term));
}

void lg_program_lift(const lg_program *program, lg_graph *graph, lg_reader read, void *context,
                     lg_statements *outputs)
{
    lg_ints registers = {0};
    bool room = true;
    for (int b = 0; program && room && b < program->batches.count; b++) {
        const lg_batch *batch = &program->batches.at[b];
        const lg_batch_data *data = &program->data.batches[b];
        const lg_schedule *schedule = batch->schedule;
        int inputs = schedule->input_count;
        room = LG_RESERVE(registers, schedule->register_count);
        for (long term = 0; room && term < data->count; term++) {
            for (int c = 0; c < inputs; c++) {
                registers.at[c] = read(context, place_of(batch, data, c, term));
            }
            for (int k = 0; k < schedule->constant_count; k++) {
                registers.at[inputs + k] =
                    lg_constant(graph, lg_batch_constant(batch, data, k, term));
            }
            lg_schedule_lift(schedule, graph, registers.at);
            for (int k = 0; room && k < schedule->output_count; k++) {
                room = LG_PUSH(*outputs, (lg_statement){registers.at[schedule->outputs[k]],
                                                        place_of(batch, data, inputs + k, term),
                                                        batch->columns[inputs + k].store});
            }
        }
    }
    free(registers.at);
    if (!room) {
        lg_graph_no_memory(graph);
    }
}
