/* The interpreter of a schedule over enclosures. */
#include "kernel/enclose.h"

#include "kernel/enclosure.h"

static inline lg_enclosure product(const lg_enclosure *a, const lg_enclosure *b)
{
    if (a == b) {
        return lg_chain(lg_interval_square(a->value),
                        (lg_interval){2 * a->value.lo, 2 * a->value.hi}, a);
    }
    return lg_chain2(lg_interval_mul(a->value, b->value), b->value, a, a->value, b);
}

static lg_enclosure choice(lg_interval condition, const lg_enclosure *a, const lg_enclosure *b)
{
    if (lg_interval_undefined(condition)) {
        return LG_NOWHERE;
    }
    if (condition.lo > 0) {
        return *a;
    }
    if (condition.hi <= 0) {
        return *b;
    }
    if (lg_interval_undefined(a->value)) {
        return lg_jumping(b->value);
    }
    return lg_jumping(lg_interval_undefined(b->value) ? a->value
                                                      : lg_interval_hull(a->value, b->value));
}

/* A function's own bounds may break the rule that NaN comes only in pairs. */
static lg_interval tidy(lg_interval x)
{
    return x.lo <= x.hi ? x : LG_WHOLE_LINE;
}

static lg_enclosure call(const lg_function *function, const int *operands, const lg_enclosure *r)
{
    lg_interval arguments[LG_MAX_ARITY], partials[LG_MAX_ARITY], value = LG_WHOLE_LINE;
    if (!function->enclose) {
        return lg_jumping(value);
    }
    for (int k = 0; k < function->arity; k++) {
        arguments[k] = r[operands[k]].value;
        partials[k] = LG_WHOLE_LINE;
        if (lg_interval_undefined(arguments[k])) {
            return LG_NOWHERE;
        }
    }
    function->enclose(function->data, arguments, &value, partials);
    if (isnan(value.lo) && isnan(value.hi)) {
        return LG_NOWHERE;
    }
    lg_interval slope = {0, 0};
    for (int k = 0; k < function->arity; k++) {
        slope = lg_interval_add(slope, lg_interval_mul(tidy(partials[k]), r[operands[k]].slope));
    }
    return (lg_enclosure){tidy(value), slope};
}

void lg_schedule_enclose(const lg_schedule *schedule, lg_enclosure *registers)
{
    const lg_enclosure *r = registers;
    lg_enclosure *out = registers + schedule->input_count + schedule->constant_count;
    const int *x = schedule->operands;
    for (int s = 0; s < schedule->stretch_count; s++) {
        int op = schedule->stretches[s].op, count = schedule->stretches[s].count;
        const lg_enclosure *end = out + count;
        switch (op) {
        case LG_OP_ADD:
            for (; out < end; out++, x += 2) {
                out->value = lg_interval_add(r[x[0]].value, r[x[1]].value);
                out->slope = lg_interval_add(r[x[0]].slope, r[x[1]].slope);
            }
            break;
        case LG_OP_SUB:
            for (; out < end; out++, x += 2) {
                out->value = lg_interval_sub(r[x[0]].value, r[x[1]].value);
                out->slope = lg_interval_sub(r[x[0]].slope, r[x[1]].slope);
            }
            break;
        case LG_OP_MUL:
            for (; out < end; out++, x += 2) {
                *out = product(&r[x[0]], &r[x[1]]);
            }
            break;
        case LG_OP_SIN:
            lg_enclose_sines(count, x, r, out);
            out += 2 * (ptrdiff_t)count;
            x += count;
            break;
        case LG_OP_SELECT:
            for (; out < end; out++, x += 3) {
                *out = choice(r[x[0]].value, &r[x[1]], &r[x[2]]);
            }
            break;
        case LG_OP_CALL:
            for (; out < end; out++, x += 1 + schedule->functions[x[0]]->arity) {
                *out = call(schedule->functions[x[0]], x + 1, r);
            }
            break;
        default:
            for (int second = lg_op_arity(op) - 1; out < end; out++, x += 1 + second) {
                *out = lg_enclose_operation(op, &r[x[0]], &r[x[second]]);
            }
        }
    }
}
