/* List scheduling: of the operations whose operands are ready, the commonest kind goes next. */
#include "kernel/schedule.h"

#include "kernel/merge.h"

#include <stdint.h>
#include <stdlib.h>

typedef struct step_state {
    int waiting;   /* operands not yet made */
    int first_use; /* in `uses` */
    int next_ready;
    int home; /* its register */
} step_state;

typedef struct use {
    int user, next;
} use;

typedef struct queue {
    int first, last, count;
} queue;

typedef struct scheduler {
    const lg_code *code;
    lg_schedule *schedule;
    step_state *states;
    use *uses;
    int *next_operand;
    queue ready[LG_MERGED_OP_COUNT];
    uint64_t ready_ops; /* one bit for each queue that is not empty */
} scheduler;

static void enqueue(scheduler *s, int step)
{
    int op = s->code->steps.at[step].op;
    queue *ready = &s->ready[op];
    if (ready->count++ == 0) {
        ready->first = step;
    } else {
        s->states[ready->last].next_ready = step;
    }
    ready->last = step;
    s->ready_ops |= UINT64_C(1) << op;
}

static int dequeue(scheduler *s, int op)
{
    queue *ready = &s->ready[op];
    int step = ready->first;
    ready->first = s->states[step].next_ready;
    if (--ready->count == 0) {
        s->ready_ops &= ~(UINT64_C(1) << op);
    }
    return step;
}

/* Gives a step its register, and readies the steps that waited only for it. */
static void settle(scheduler *s, int step, int home)
{
    s->states[step].home = home;
    for (int u = s->states[step].first_use; u != LG_NONE; u = s->uses[u].next) {
        if (--s->states[s->uses[u].user].waiting == 0) {
            enqueue(s, s->uses[u].user);
        }
    }
}

static void start(scheduler *s)
{
    const lg_code *code = s->code;
    for (int i = 0; i < code->steps.count; i++) {
        s->states[i] = (step_state){.waiting = code->steps.at[i].arity, .first_use = LG_NONE};
    }
    for (int i = code->steps.count - 1, use_count = 0; i >= 0; i--) {
        const lg_instruction *step = &code->steps.at[i];
        for (int k = 0; k < step->arity; k++) {
            step_state *operand = &s->states[lg_instruction_operands(code, step)[k]];
            s->uses[use_count] = (use){i, operand->first_use};
            operand->first_use = use_count++;
        }
    }
    for (int i = 0; i < code->steps.count; i++) {
        const lg_instruction *step = &code->steps.at[i];
        if (lg_instruction_is_leaf(step)) {
            settle(s, i, step->operand[0] + (step->op == LG_OP_CONSTANT ? code->input_count : 0));
        } else if (step->arity == 0) {
            enqueue(s, i);
        }
    }
}

/* Sines wait until nothing else is ready, since many cost little more than one. */
static int choose_op(const scheduler *s)
{
    int best = LG_OP_SIN, most = 0;
    for (uint64_t ops = s->ready_ops & ~(UINT64_C(1) << LG_OP_SIN); ops != 0; ops &= ops - 1) {
        int op = __builtin_ctzll(ops);
        if (s->ready[op].count > most) {
            most = s->ready[op].count;
            best = op;
        }
    }
    return best;
}

static void add_operation(scheduler *s, int op)
{
    int index = dequeue(s, op);
    const lg_instruction *step = &s->code->steps.at[index];
    if (op == LG_OP_CALL) {
        *s->next_operand++ = step->operand[1];
    }
    for (int k = 0; k < step->arity; k++) {
        *s->next_operand++ = s->states[lg_instruction_operands(s->code, step)[k]].home;
    }
    settle(s, index, s->schedule->register_count++);
}

static void add_stretch(scheduler *s, int op)
{
    /* Sines are taken all at once, so none may use another of its stretch. */
    int limit = op == LG_OP_SIN ? s->ready[op].count : s->code->steps.count, count = 0;
    for (; count < limit && s->ready[op].count > 0; count++) {
        add_operation(s, op);
    }
    while (s->ready[LG_OP_COS].count > 0) {
        settle(s, dequeue(s, LG_OP_COS), s->schedule->register_count++);
    }
    s->schedule->stretches[s->schedule->stretch_count++] = (lg_stretch){op, count};
}

static lg_schedule *allocate(const lg_code *code, size_t operand_count)
{
    int leaf_count = code->input_count + code->constant_count;
    size_t functions = (size_t)code->functions.count, outputs = (size_t)code->outputs.count;
    size_t stretches = (size_t)(code->steps.count - leaf_count);
    size_t bytes = sizeof(lg_schedule) + functions * sizeof(void *) +
                   (operand_count + functions + outputs) * sizeof(int) +
                   stretches * sizeof(lg_stretch);
    lg_schedule *schedule = malloc(bytes);
    if (!schedule) {
        return NULL;
    }
    *schedule = (lg_schedule){.input_count = code->input_count,
                              .constant_count = code->constant_count,
                              .register_count = leaf_count,
                              .output_count = code->outputs.count,
                              .bytes = bytes};
    for (size_t k = 0; k < functions; k++) {
        schedule->functions[k] = code->functions.at[k];
    }
    schedule->outputs = (int *)(schedule->functions + functions);
    schedule->operands = schedule->outputs + outputs;
    schedule->stretches = (lg_stretch *)(schedule->operands + operand_count + functions);
    return schedule;
}

lg_schedule *lg_schedule_new(const lg_code *code)
{
    size_t step_count = (size_t)code->steps.count, operand_count = 0;
    for (size_t i = 0; i < step_count; i++) {
        operand_count += (size_t)code->steps.at[i].arity;
    }
    scheduler s = {.code = code, .schedule = allocate(code, operand_count)};
    s.states = calloc(1, (step_count + 1) * sizeof(step_state) + operand_count * sizeof(use));
    if (!s.schedule || !s.states) {
        free(s.schedule);
        free(s.states);
        return NULL;
    }
    s.uses = (use *)(s.states + step_count);
    s.next_operand = s.schedule->operands;
    start(&s);
    while (s.ready_ops != 0) {
        add_stretch(&s, choose_op(&s));
    }
    for (int k = 0; k < code->outputs.count; k++) {
        s.schedule->outputs[k] = s.states[code->outputs.at[k]].home;
    }
    free(s.states);
    return s.schedule;
}
