/* A processor looks only some tens of operations ahead, so in depth-first code it waits for each
 * division in turn. This is list scheduling (Gibbons and Muchnick 1986) for a typical processor: of
 * the steps that can start first, the one with the longest chain after it goes next. */
#include "kernel/overlap.h"

/* Times are in slots, of which a cycle has three. */
enum { PLAIN_TIME = 9, DIVISION_TIME = 39, ROOT_TIME = 60, SIGN_TIME = 3 };
/* A step that frees a register counts as so much more urgent. With more than MOST_LIVE values
 * live, no other kind leaves its depth-first place, and the oldest step is the most urgent. */
enum { FREEING_BONUS = 30, MOST_LIVE = 32 };

typedef struct step_state {
    int chain;     /* the time from its start to the end of the code */
    int start;     /* the earliest that its operands allow */
    int waiting;   /* operands in its block that are not yet placed */
    int uses;      /* not yet placed */
    int first_use; /* 1 + an index in `uses`, or 0; only those in its block are listed */
    int block;     /* 1 + that, or 0 if it is not in the order */
} step_state;

typedef struct use {
    int user, next;
} use;

typedef struct scheduler {
    const lg_code *code;
    step_state *states;
    use *uses;
    int *ready, ready_count;
    int now, live;
} scheduler;

static int time_of(const lg_instruction *step)
{
    switch (step->op) {
    case LG_OP_DIV:
        return DIVISION_TIME;
    case LG_OP_SQRT:
        return ROOT_TIME;
    case LG_OP_NEG:
    case LG_OP_ABS:
    case LG_OP_SELECT:
        return SIGN_TIME;
    default:
        return PLAIN_TIME;
    }
}

static void link_steps(const scheduler *s)
{
    for (int i = s->code->steps.count - 1, use_count = 0; i >= 0; i--) {
        const lg_instruction *step = &s->code->steps.at[i];
        step_state *own = &s->states[i];
        own->chain += time_of(step);
        for (int k = 0; k < step->arity; k++) {
            step_state *operand = &s->states[lg_instruction_operands(s->code, step)[k]];
            operand->chain = own->chain > operand->chain ? own->chain : operand->chain;
            operand->uses += operand->block > 0;
            if (operand->block == own->block) {
                s->uses[use_count++] = (use){i, operand->first_use};
                operand->first_use = use_count;
                own->waiting++;
            }
        }
    }
}

static int registers_freed(const scheduler *s, int index)
{
    const lg_instruction *step = &s->code->steps.at[index];
    int freed = 0;
    for (int k = 0; k < step->arity; k++) {
        freed += s->states[lg_instruction_operands(s->code, step)[k]].uses == 1;
    }
    return freed;
}

/* Takes the next step off the ready list. */
static int choose(scheduler *s)
{
    int oldest = 0, best = LG_NONE, best_start = 0, best_urgency = 0;
    for (int r = 1; r < s->ready_count; r++) {
        oldest = s->ready[r] < s->ready[oldest] ? r : oldest;
    }
    for (int r = 0; r < s->ready_count; r++) {
        const step_state *state = &s->states[s->ready[r]];
        int freed = registers_freed(s, s->ready[r]);
        int start = state->start > s->now ? state->start : s->now;
        int urgency = s->live > MOST_LIVE ? -s->ready[r] : state->chain + FREEING_BONUS * freed;
        if ((r == oldest || freed > 0 || s->live <= MOST_LIVE) &&
            (best == LG_NONE || start < best_start ||
             (start == best_start && urgency > best_urgency))) {
            best = r;
            best_start = start;
            best_urgency = urgency;
        }
    }
    int index = s->ready[best];
    s->ready[best] = s->ready[--s->ready_count];
    s->now = best_start;
    return index;
}

static void place(scheduler *s, int index)
{
    const lg_instruction *step = &s->code->steps.at[index];
    int end = s->now++ + time_of(step);
    s->live += s->states[index].uses > 0;
    for (int k = 0; k < step->arity; k++) {
        step_state *operand = &s->states[lg_instruction_operands(s->code, step)[k]];
        s->live -= operand->block > 0 && --operand->uses == 0;
    }
    for (int u = s->states[index].first_use; u > 0; u = s->uses[u - 1].next) {
        step_state *user = &s->states[s->uses[u - 1].user];
        user->start = end > user->start ? end : user->start;
        if (--user->waiting == 0) {
            s->ready[s->ready_count++] = s->uses[u - 1].user;
        }
    }
}

bool lg_overlap_chains(const lg_code *code, int count, int *order, const int *blocks)
{
    lg_pool pool = {0};
    scheduler s = {code, LG_TAKE(&pool, step_state, code->steps.count),
                   LG_TAKE(&pool, use, 2LL * code->steps.count + code->arguments.count),
                   .ready = LG_TAKE(&pool, int, count)};
    bool ok = !pool.failed;
    for (int at = 0; ok && at < count; at++) {
        s.states[order[at]].block = 1 + blocks[at];
    }
    if (ok) {
        link_steps(&s);
    }
    for (int at = 0, end = 0; ok && at < count; at++) {
        for (; end < count && blocks[end] == blocks[at]; end++) {
            s.ready[s.ready_count] = order[end];
            s.ready_count += s.states[order[end]].waiting == 0;
        }
        order[at] = choose(&s);
        place(&s, order[at]);
    }
    lg_pool_clear(&pool);
    return ok;
}
