/* For the kernel tests: seeded random expressions over every operation. */
#pragma once

#include "native/native.h"
#include "support.h"

static inline void check_graph(lg_graph *graph)
{
    lg_error error;
    CHECK(lg_graph_check(graph, &error) == LG_OK);
}

static inline double weighted_sum(void *data, const double *x)
{
    (void)data;
    return x[0] + 2 * x[1] - x[2];
}

static inline void enclose_weighted_sum(void *data, const lg_interval *x, lg_interval *value,
                                        lg_interval *partials)
{
    (void)data;
    *value = (lg_interval){x[0].lo + 2 * x[1].lo - x[2].hi, x[0].hi + 2 * x[1].hi - x[2].lo};
    partials[0] = (lg_interval){1, 1};
    partials[1] = (lg_interval){2, 2};
    partials[2] = (lg_interval){-1, -1};
}

static inline lg_expr random_operation(lg_graph *graph, uint64_t *seed, const lg_expr *x)
{
    static const double exponents[] = {2, 3, -1, -2, 7, 16, 17, -17, 2.5, -0.3};
    static const lg_function function = {
        .name = "f", .arity = 3, .evaluate = weighted_sum, .enclose = enclose_weighted_sum};
    lg_op op = below(seed, 2) ? LG_OP_ADD + below(seed, 3)
                              : LG_OP_NEG + below(seed, LG_OP_COUNT - LG_OP_NEG);
    if (op == LG_OP_CALL) {
        return lg_call(graph, lg_graph_function(graph, &function), x);
    }
    if (op == LG_OP_SELECT) {
        return lg_select(graph, x[0], x[1], x[2]);
    }
    if (op == LG_OP_POW && below(seed, 2)) {
        return lg_binary(graph, op, x[0], lg_constant(graph, exponents[below(seed, 10)]));
    }
    return lg_op_arity(op) == 1 ? lg_unary(graph, op, x[0]) : lg_binary(graph, op, x[0], x[1]);
}

/* Fills pool[known] to pool[count - 1], each from earlier ones. Operands favour the start of the
 * pool, which keeps expressions shallow, and so mostly defined. */
static inline void grow_pool(lg_graph *graph, uint64_t *seed, lg_expr *pool, int known, int count)
{
    for (int n = known; n < count; n++) {
        lg_expr operands[3];
        for (int k = 0; k < 3; k++) {
            operands[k] = pool[below(seed, 1 + (k == 0 ? n - 1 : below(seed, n)))];
        }
        pool[n] = random_operation(graph, seed, operands);
    }
}

/* The variable numbered k by its owner is at index k of bank 0. */
static inline lg_place locate_by_owner(void *context, lg_graph *graph, lg_expr variable)
{
    (void)context;
    return lg_place_in(0, lg_variable_of(graph, variable)->owner);
}

static inline void run_tape(lg_graph *graph, const lg_tape *tape, double *inputs, double *outputs)
{
    lg_place *places = calloc((size_t)lg_tape_input_count(tape) + 1, sizeof *places);
    double *scratch = calloc((size_t)lg_tape_scratch(tape), sizeof *scratch);
    CHECK(places && scratch);
    for (int k = 0; k < lg_tape_input_count(tape); k++) {
        places[k] = locate_by_owner(NULL, graph, lg_tape_inputs(tape)[k]);
    }
    lg_tape_run(tape, places, &inputs, outputs, scratch);
    free(places);
    free(scratch);
}
