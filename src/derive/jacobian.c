#include "derive/jacobian.h"

#include <stdlib.h>

static void add_summand(lg_builder *b, int equation, lg_expr value)
{
    if (lg_depends(b->graph, value, LG_MOVING)) {
        lg_builder_got(b, LG_PUSH(b->summands, (lg_summand){equation, value}));
    }
}

void lg_jacobian_subtract(lg_builder *builder, int equation, lg_expr a, lg_expr b)
{
    if (builder->derives_jacobian) {
        add_summand(builder, equation, lg_neg(builder->graph, lg_mul(builder->graph, a, b)));
    }
}

void lg_jacobian_add_product(lg_builder *builder, int equation, lg_partial partial)
{
    if (builder->derives_jacobian) {
        lg_expr rate = lg_ddt(builder->graph, partial.variable);
        add_summand(builder, equation, lg_mul(builder->graph, partial.value, rate));
    }
}

/* A summand's place in the order of equations. Ties keep their order, so like parts stay alike. */
typedef struct sort_key {
    int equation, index;
} sort_key;

static int compare_keys(const void *first, const void *second)
{
    const sort_key *a = first, *b = second;
    return a->equation != b->equation ? a->equation - b->equation : a->index - b->index;
}

static void emit_partial(lg_builder *b, int equation, lg_partial partial)
{
    lg_system *system = b->system;
    lg_place place = lg_system_locate(system, b->graph, partial.variable);
    lg_jacobian_entry entry = {equation, lg_place_index(place),
                               lg_place_bank(place) == LG_BANK_RATE};
    if (lg_place_bank(place) == LG_BANK_MULTIPLIER) {
        if (entry.column >= system->row_count) { /* the force of a contact */
            return;
        }
        entry.column += system->length;
    }
    lg_builder_emit(b, LG_PROGRAM_JACOBIAN, partial.value, LG_BANK_OUT, system->jacobian.count,
                    LG_STORE_ASSIGN);
    lg_builder_got(b, LG_PUSH(system->jacobian, entry));
}

static void derive_sorted(lg_builder *b, int count, const sort_key *keys, const lg_expr *values)
{
    for (int first = 0, end = 0; first < count && b->graph->status == LG_OK; first = end) {
        while (end < count && keys[end].equation == keys[first].equation) {
            end++;
        }
        b->partials.count = 0;
        lg_gradient(b->graph, end - first, values + first, NULL,
                    LG_POSITION | LG_VELOCITY | LG_STATE | LG_SOLVED, &b->partials);
        for (int i = 0; i < b->partials.count; i++) {
            emit_partial(b, keys[first].equation, b->partials.at[i]);
        }
    }
}

void lg_jacobian_derive(lg_builder *builder)
{
    int count = builder->summands.count;
    if (count == 0) {
        return;
    }
    lg_pool pool = {0};
    sort_key *keys = LG_TAKE(&pool, sort_key, count);
    lg_expr *values = LG_TAKE(&pool, lg_expr, count);
    if (lg_builder_got(builder, !pool.failed)) {
        for (int i = 0; i < count; i++) {
            keys[i] = (sort_key){builder->summands.at[i].equation, i};
        }
        qsort(keys, (size_t)count, sizeof *keys, compare_keys);
        for (int i = 0; i < count; i++) {
            values[i] = builder->summands.at[keys[i].index].value;
        }
        lg_builder_hold_in(builder, count, values);
        derive_sorted(builder, count, keys, values);
    }
    builder->summands.count = 0;
    lg_pool_clear(&pool);
}
