/* Expressions lowered to straight-line code, from which every way of running them starts. */
#pragma once

#include "expr/walk.h"

/* One value, from earlier ones. It differs from a node of the graph in these ways:
 *   LG_OP_VARIABLE, LG_OP_CONSTANT  operand[0] is the number of the input, or of the constant
 *   LG_OP_SIN, LG_OP_COS            come as a pair, and the cosine's operand is its sine
 *   LG_OP_SELECT, LG_OP_CALL        operand[0] is where the operands start in `arguments`
 *   LG_OP_CALL                      operand[1] is the index in `functions` */
typedef struct lg_instruction {
    short op, arity;
    int operand[2];
} lg_instruction;

/* It holds no value of a constant and no name of a variable, so like terms have equal code. */
typedef struct lg_code {
    LG_LIST(lg_instruction) steps; /* depth first */
    lg_ints arguments;
    LG_LIST(const lg_function *) functions;
    lg_ints outputs; /* steps */
    int input_count, constant_count;
} lg_code;

/* Starts as {0}, and can be used again and again. */
typedef struct lg_lowering {
    lg_code code;
    lg_ints inputs; /* variables of the graph */
    lg_doubles constants;
    lg_walk walk;  /* its values are steps */
    lg_ints sines; /* by place in the walk: the step that takes the node's sine */
    bool failed;
} lg_lowering;

/* False on failure, which is kept in the graph. */
bool lg_lower(lg_lowering *lowering, lg_graph *graph, int count, const lg_expr *outputs);
void lg_lowering_free(lg_lowering *lowering);

bool lg_code_equal(const lg_code *a, const lg_code *b);
/* The copy lives in the pool, and must not grow. */
lg_code lg_code_copy(const lg_code *code, lg_pool *pool);

static inline bool lg_op_lists_operands(int op)
{
    return op == LG_OP_SELECT || op == LG_OP_CALL || op >= LG_OP_COUNT; /* see merge.h */
}

static inline const int *lg_instruction_operands(const lg_code *code, const lg_instruction *step)
{
    return lg_op_lists_operands(step->op) ? code->arguments.at + step->operand[0] : step->operand;
}

static inline bool lg_instruction_is_leaf(const lg_instruction *step)
{
    return step->op <= LG_OP_VARIABLE;
}
