#include "kernel/merge.h"

typedef struct merger {
    const lg_code *code;
    lg_code *merged;
    int *uses;
    bool *absorbed; /* the product is made by the sum that uses it */
    int *renamed;   /* the step's index in the merged code */
} merger;

static void count_uses(const merger *m)
{
    const lg_code *code = m->code;
    for (int i = 0; i < code->steps.count; i++) {
        for (int k = 0; k < code->steps.at[i].arity; k++) {
            m->uses[lg_instruction_operands(code, &code->steps.at[i])[k]]++;
        }
    }
    for (int k = 0; k < code->outputs.count; k++) {
        m->uses[code->outputs.at[k]]++;
    }
}

static bool is_lone_product(const merger *m, int step)
{
    return m->code->steps.at[step].op == LG_OP_MUL && m->uses[step] == 1;
}

static void mark_absorbed(const merger *m)
{
    for (int i = 0; i < m->code->steps.count; i++) {
        const lg_instruction *step = &m->code->steps.at[i];
        if (step->op == LG_OP_ADD || step->op == LG_OP_SUB) {
            int a = step->operand[0], b = step->operand[1];
            m->absorbed[b] = is_lone_product(m, b);
            m->absorbed[a] = is_lone_product(m, a) && (step->op == LG_OP_ADD || m->absorbed[b]);
        }
    }
}

static void add_arguments(const merger *m, int count, const int *steps)
{
    lg_ints *arguments = &m->merged->arguments;
    for (int k = 0; k < count; k++) {
        arguments->at[arguments->count++] = m->renamed[steps[k]];
    }
}

static lg_instruction merge_sum(const merger *m, const lg_instruction *sum)
{
    int a = sum->operand[0], b = sum->operand[1], first = m->merged->arguments.count;
    bool adds = sum->op == LG_OP_ADD;
    if (m->absorbed[a] && m->absorbed[b]) {
        add_arguments(m, 2, m->code->steps.at[a].operand);
        add_arguments(m, 2, m->code->steps.at[b].operand);
        return (lg_instruction){adds ? LG_OP_DOT : LG_OP_CROSS, 4, {first, 0}};
    }
    add_arguments(m, 2, m->code->steps.at[m->absorbed[a] ? a : b].operand);
    add_arguments(m, 1, m->absorbed[a] ? &b : &a);
    return (lg_instruction){adds ? LG_OP_ADD_PRODUCT : LG_OP_SUB_PRODUCT, 3, {first, 0}};
}

static lg_instruction merge_step(const merger *m, const lg_instruction *step)
{
    lg_instruction result = *step;
    if (lg_op_lists_operands(step->op)) {
        result.operand[0] = m->merged->arguments.count;
        add_arguments(m, step->arity, lg_instruction_operands(m->code, step));
        return result;
    }
    if (step->arity == 2 && (m->absorbed[step->operand[0]] || m->absorbed[step->operand[1]])) {
        return merge_sum(m, step);
    }
    for (int k = 0; k < step->arity; k++) {
        result.operand[k] = m->renamed[step->operand[k]];
    }
    return result;
}

bool lg_code_merge(const lg_code *code, lg_pool *pool, lg_code *merged)
{
    size_t count = (size_t)code->steps.count;
    merger m = {code, merged, LG_TAKE(pool, int, count), LG_TAKE(pool, bool, count),
                LG_TAKE(pool, int, count)};
    *merged = *code;
    merged->steps.at = LG_TAKE(pool, lg_instruction, count);
    merged->arguments.at = LG_TAKE(pool, int, code->arguments.count + 2 * count);
    merged->outputs.at = LG_TAKE(pool, int, code->outputs.count);
    merged->steps.count = merged->arguments.count = 0;
    if (pool->failed) {
        return false;
    }
    count_uses(&m);
    mark_absorbed(&m);
    for (size_t i = 0; i < count; i++) {
        if (!m.absorbed[i]) {
            m.renamed[i] = merged->steps.count;
            merged->steps.at[merged->steps.count++] = merge_step(&m, &code->steps.at[i]);
        }
    }
    for (int k = 0; k < code->outputs.count; k++) {
        merged->outputs.at[k] = m.renamed[code->outputs.at[k]];
    }
    return true;
}
