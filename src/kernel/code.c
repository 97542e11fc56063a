#include "kernel/code.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each squaring doubles the relative error, so higher powers are left to pow. */
enum { MAX_PRODUCT_EXPONENT = 16 };

static int add_step(lg_lowering *lowering, lg_op op, int arity, int a, int b)
{
    if (!LG_PUSH(lowering->code.steps, (lg_instruction){(short)op, (short)arity, {a, b}})) {
        lowering->failed = true;
    }
    return lowering->code.steps.count - 1;
}

static int add_constant(lg_lowering *lowering, double value)
{
    lowering->failed |= !LG_PUSH(lowering->constants, value);
    return add_step(lowering, LG_OP_CONSTANT, 0, lowering->code.constant_count++, 0);
}

/* A leaf gets its step at its first use, so that an exponent that became products gets none. */
static int step_of(lg_lowering *lowering, const lg_graph *graph, lg_expr e)
{
    int *step = &lowering->walk.values.at[lg_walk_find(graph, &lowering->walk, e)];
    if (*step != LG_NONE) {
        return *step;
    }
    if (lg_is_constant(graph, e)) {
        *step = add_constant(lowering, lg_value_of(graph, e));
    } else {
        lowering->failed |= !LG_PUSH(lowering->inputs, e);
        *step = add_step(lowering, LG_OP_VARIABLE, 0, lowering->code.input_count++, 0);
    }
    return *step;
}

/* The exponent if it is small, whole and constant, or else 0. */
static int small_exponent(const lg_graph *graph, lg_expr e)
{
    double value = lg_is_constant(graph, e) ? lg_value_of(graph, e) : 0;
    return fabs(value) <= MAX_PRODUCT_EXPONENT && value == (int)value ? (int)value : 0;
}

/* An even power ends in a square, which intervals know is not negative. */
static int lower_power(lg_lowering *lowering, int base, int exponent)
{
    int size = abs(exponent), power = base;
    for (int bit = MAX_PRODUCT_EXPONENT / 2; bit > 0; bit /= 2) {
        if (size >= 2 * bit) {
            power = add_step(lowering, LG_OP_MUL, 2, power, power);
            power = size & bit ? add_step(lowering, LG_OP_MUL, 2, power, base) : power;
        }
    }
    if (exponent < 0) {
        power = add_step(lowering, LG_OP_DIV, 2, add_constant(lowering, 1), power);
    }
    return power;
}

static int lower_sine(lg_lowering *lowering, const lg_graph *graph, lg_expr angle)
{
    int *sine = &lowering->sines.at[lg_walk_find(graph, &lowering->walk, angle)];
    if (*sine == LG_NONE) {
        *sine = add_step(lowering, LG_OP_SIN, 1, step_of(lowering, graph, angle), 0);
        add_step(lowering, LG_OP_COS, 1, *sine, 0);
    }
    return *sine;
}

static int lower_listed(lg_lowering *lowering, const lg_graph *graph, lg_expr e)
{
    const lg_node *node = &graph->nodes.at[e];
    lg_code *code = &lowering->code;
    int first = code->arguments.count, function = 0;
    for (int k = 0; k < node->arity; k++) {
        int operand = step_of(lowering, graph, lg_operand(graph, e, k));
        lowering->failed |= !LG_PUSH(code->arguments, operand);
    }
    if (node->op == LG_OP_CALL) {
        function = code->functions.count;
        lowering->failed |= !LG_PUSH(code->functions, graph->functions.at[node->third]);
    }
    return add_step(lowering, node->op, node->arity, first, function);
}

static int lower_node(lg_lowering *lowering, const lg_graph *graph, lg_expr e)
{
    const lg_node *node = &graph->nodes.at[e];
    if (node->op <= LG_OP_VARIABLE) {
        return LG_NONE;
    }
    if (lg_op_lists_operands(node->op)) {
        return lower_listed(lowering, graph, e);
    }
    if (node->op == LG_OP_SIN || node->op == LG_OP_COS) {
        return lower_sine(lowering, graph, node->operand[0]) + (node->op == LG_OP_COS);
    }
    int a = step_of(lowering, graph, node->operand[0]);
    int exponent = node->op == LG_OP_POW ? small_exponent(graph, node->operand[1]) : 0;
    if (exponent != 0) {
        return lower_power(lowering, a, exponent);
    }
    int b = node->arity == 2 ? step_of(lowering, graph, node->operand[1]) : 0;
    return add_step(lowering, node->op, node->arity, a, b);
}

bool lg_lower(lg_lowering *lowering, lg_graph *graph, int count, const lg_expr *outputs)
{
    lg_code *code = &lowering->code;
    lg_walk *walk = &lowering->walk;
    code->steps.count = code->arguments.count = code->functions.count = code->outputs.count = 0;
    code->input_count = code->constant_count = 0;
    lowering->inputs.count = lowering->constants.count = 0;
    if (!lg_walk_collect(graph, walk, count, outputs, LG_EVERY_NODE)) {
        return false;
    }
    lowering->failed = !LG_RESERVE(lowering->sines, walk->nodes.count) ||
                       !LG_RESERVE(code->steps, walk->nodes.count);
    for (int i = 0; i < walk->nodes.count && !lowering->failed; i++) {
        lowering->sines.at[i] = LG_NONE;
        walk->values.at[i] = lower_node(lowering, graph, walk->nodes.at[i]);
    }
    for (int k = 0; k < count && !lowering->failed; k++) {
        int step = step_of(lowering, graph, outputs[k]);
        lowering->failed |= !LG_PUSH(code->outputs, step);
    }
    if (lowering->failed) {
        lg_graph_no_memory(graph);
    }
    return !lowering->failed;
}

void lg_lowering_free(lg_lowering *lowering)
{
    free(lowering->code.steps.at);
    free(lowering->code.arguments.at);
    free((void *)lowering->code.functions.at);
    free(lowering->code.outputs.at);
    free(lowering->inputs.at);
    free(lowering->constants.at);
    free(lowering->sines.at);
    lg_walk_free(&lowering->walk);
    *lowering = (lg_lowering){0};
}

#define SAME_LIST(a, b)                                                                            \
    ((a).count == (b).count &&                                                                     \
     ((a).count == 0 ||                                                                            \
      memcmp((void *)(a).at, (void *)(b).at, (size_t)(a).count * sizeof *(a).at) == 0))

bool lg_code_equal(const lg_code *a, const lg_code *b)
{
    return SAME_LIST(a->steps, b->steps) && SAME_LIST(a->arguments, b->arguments) &&
           SAME_LIST(a->functions, b->functions) && SAME_LIST(a->outputs, b->outputs);
}

#define MOVE_TO_POOL(list, pool)                                                                   \
    ((list).at = lg_pool_copy((pool), (void *)(list).at, (size_t)(list).count, sizeof *(list).at))

lg_code lg_code_copy(const lg_code *code, lg_pool *pool)
{
    lg_code copy = *code;
    MOVE_TO_POOL(copy.steps, pool);
    MOVE_TO_POOL(copy.arguments, pool);
    MOVE_TO_POOL(copy.functions, pool);
    MOVE_TO_POOL(copy.outputs, pool);
    return copy;
}
