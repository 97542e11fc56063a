#include "derive/jacobian.h"

#include <stdlib.h>

void lg_jacobian_add(lg_deriver *deriver, int equation, lg_expr a, lg_expr b)
{
    if (deriver->system->needs & LG_NEED_JACOBIAN) {
        lg_summand summand = {equation, lg_mul(deriver->graph, a, b)};
        lg_deriver_got(deriver, LG_PUSH(deriver->summands, summand));
    }
}

void lg_jacobian_subtract(lg_deriver *deriver, int equation, lg_expr a, lg_expr b)
{
    if (deriver->system->needs & LG_NEED_JACOBIAN) {
        lg_jacobian_add(deriver, equation, lg_neg(deriver->graph, lg_mul(deriver->graph, a, b)),
                        LG_ONE);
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

/* Emits the derivatives of one equation's summands, and for statics their sum and its size. */
static void derive_equation(lg_deriver *b, int equation, int count, const lg_expr *summands)
{
    lg_system *system = b->system;
    bool tangent = (system->needs & LG_NEED_TANGENT) != 0;
    unsigned kinds =
        LG_POSITION | LG_VELOCITY | LG_STATE | LG_SOLVED | (tangent ? LG_PARAMETER : 0);
    b->partials.count = 0;
    lg_gradient(b->graph, count, summands, NULL, kinds, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        lg_place variable = lg_system_locate(system, b->graph, b->partials.at[i].variable);
        lg_deriver_emit(b, LG_PROGRAM_JACOBIAN, b->partials.at[i].value, LG_BANK_OUT,
                        system->jacobian.count, LG_STORE_ASSIGN);
        lg_deriver_got(b, LG_PUSH(system->jacobian, (lg_jacobian_entry){equation, variable}));
    }
    for (int i = 0; tangent && equation < system->length && i < count; i++) {
        lg_deriver_emit(b, LG_PROGRAM_BALANCE, summands[i], LG_BANK_OUT, equation, LG_STORE_ADD);
        lg_deriver_emit(b, LG_PROGRAM_BALANCE, lg_magnitude(b->graph, summands[i]), LG_BANK_OUT,
                        system->length + equation, LG_STORE_ADD);
    }
}

void lg_jacobian_derive(lg_deriver *deriver)
{
    int count = deriver->summands.count;
    if (count == 0) {
        return;
    }
    lg_pool pool = {0};
    sort_key *keys = LG_TAKE(&pool, sort_key, count);
    lg_expr *values = LG_TAKE(&pool, lg_expr, count);
    if (lg_deriver_got(deriver, !pool.failed)) {
        for (int i = 0; i < count; i++) {
            keys[i] = (sort_key){deriver->summands.at[i].equation, i};
        }
        qsort(keys, (size_t)count, sizeof *keys, compare_keys);
        for (int i = 0; i < count; i++) {
            values[i] = deriver->summands.at[keys[i].index].value;
        }
        lg_deriver_hold_in(deriver, count, values);
        for (int first = 0, end = 0; first < count && deriver->graph->status == LG_OK;
             first = end) {
            while (end < count && keys[end].equation == keys[first].equation) {
                end++;
            }
            derive_equation(deriver, keys[first].equation, end - first, values + first);
        }
    }
    deriver->summands.count = 0;
    lg_pool_clear(&pool);
}
