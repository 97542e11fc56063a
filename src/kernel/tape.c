#include "kernel/tape.h"

#include "kernel/enclose.h"

#include <stdlib.h>

struct lg_tape {
    lg_schedule *schedule;
    lg_expr *inputs;
    double constants[];
};

static lg_tape *assemble(const lg_lowering *lowering)
{
    int inputs = lowering->inputs.count, constants = lowering->constants.count;
    lg_tape *tape = malloc(sizeof *tape + constants * sizeof(double) + inputs * sizeof(lg_expr));
    if (!tape) {
        return NULL;
    }
    tape->inputs = (lg_expr *)(tape->constants + constants);
    for (int k = 0; k < inputs; k++) {
        tape->inputs[k] = lowering->inputs.at[k];
    }
    for (int k = 0; k < constants; k++) {
        tape->constants[k] = lowering->constants.at[k];
    }
    tape->schedule = lg_schedule_new(&lowering->code);
    if (!tape->schedule) {
        free(tape);
        return NULL;
    }
    return tape;
}

lg_tape *lg_tape_new(lg_graph *graph, int count, const lg_expr *outputs)
{
    lg_lowering lowering = {0};
    lg_tape *tape = NULL;
    if (lg_lower(&lowering, graph, count, outputs)) {
        tape = assemble(&lowering);
        if (!tape) {
            lg_graph_no_memory(graph);
        }
    }
    lg_lowering_free(&lowering);
    return tape;
}

void lg_tape_free(lg_tape *tape)
{
    if (tape) {
        free(tape->schedule);
        free(tape);
    }
}

int lg_tape_input_count(const lg_tape *tape)
{
    return tape->schedule->input_count;
}

const lg_expr *lg_tape_inputs(const lg_tape *tape)
{
    return tape->inputs;
}

int lg_tape_output_count(const lg_tape *tape)
{
    return tape->schedule->output_count;
}

int lg_tape_scratch(const lg_tape *tape)
{
    return tape->schedule->register_count;
}

void lg_tape_run(const lg_tape *tape, const lg_place *places, double *const *banks, double *outputs,
                 double *scratch)
{
    const lg_schedule *schedule = tape->schedule;
    for (int k = 0; k < schedule->input_count; k++) {
        scratch[k] = banks[lg_place_bank(places[k])][lg_place_index(places[k])];
    }
    for (int k = 0; k < schedule->constant_count; k++) {
        scratch[schedule->input_count + k] = tape->constants[k];
    }
    lg_schedule_run(schedule, scratch);
    for (int k = 0; k < schedule->output_count; k++) {
        outputs[k] = scratch[schedule->outputs[k]];
    }
}

void lg_tape_enclose(const lg_tape *tape, const lg_enclosure *inputs, lg_enclosure *outputs,
                     lg_enclosure *scratch)
{
    const lg_schedule *schedule = tape->schedule;
    for (int k = 0; k < schedule->input_count; k++) {
        scratch[k] = inputs[k];
    }
    for (int k = 0; k < schedule->constant_count; k++) {
        double value = tape->constants[k];
        scratch[schedule->input_count + k] = (lg_enclosure){{value, value}, {0, 0}};
    }
    lg_schedule_enclose(schedule, scratch);
    for (int k = 0; k < schedule->output_count; k++) {
        outputs[k] = scratch[schedule->outputs[k]];
    }
}
