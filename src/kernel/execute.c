/* The interpreters of a schedule: over numbers, and over lanes of numbers. */
#include "kernel/elementary.h"
#include "kernel/interval.h"
#include "kernel/merge.h"
#include "kernel/processor.h"
#include "kernel/program.h"
#include "kernel/schedule.h"

#include <math.h>

/* Where an interpreter is: the next operand to read, and the next result to write. */
typedef struct cursor {
    const int *operand;
    double *result;
} cursor;

static cursor run_calls(const lg_schedule *schedule, int count, const double *r, size_t width,
                        cursor at)
{
    for (int i = 0; i < count; i++) {
        const lg_function *function = schedule->functions[*at.operand++];
        for (size_t l = 0; l < width; l++) {
            double arguments[LG_MAX_ARITY];
            for (int k = 0; k < function->arity; k++) {
                arguments[k] = r[at.operand[k] * width + l];
            }
            *at.result++ = function->evaluate(function->data, arguments);
        }
        at.operand += function->arity;
    }
    return at;
}

LG_INLINE double apply(int op, double a, double b, double c)
{
    switch (op) {
    case LG_OP_SQRT:
        return sqrt(a);
    case LG_OP_ABS:
        return fabs(a);
    case LG_OP_MAX:
        return isnan(a) ? a : lg_larger(a, b);
    case LG_OP_SELECT:
        return lg_choose(a, b, c);
    default:
        return lg_elementary(op, a, b);
    }
}

/* The operations that go number by number, whatever the width of a register. */
LG_INLINE cursor run_singly(int op, int count, const double *r, size_t width, cursor at)
{
    int arity = lg_op_arity(op);
    for (int i = 0; i < count; i++, at.operand += arity) {
        const double *a = r + at.operand[0] * width, *b = r + at.operand[arity > 1] * width;
        const double *c = r + at.operand[arity - 1] * width;
        for (size_t l = 0; l < width; l++) {
            *at.result++ = apply(op, a[l], b[l], c[l]);
        }
    }
    return at;
}

/* result = formula, for each operation of the stretch, in pieces of `type`. */
#define SWEEP(type, arity, formula)                                                                \
    _Pragma("GCC unroll 4") do                                                                     \
    {                                                                                              \
        _Pragma("GCC unroll 2") for (size_t piece = 0; piece < width;                              \
                                     piece += sizeof(type) / sizeof(double))                       \
        {                                                                                          \
            typedef type value;                                                                    \
            *(value *)(at.result + piece) = (formula);                                             \
        }                                                                                          \
        at.operand += (arity);                                                                     \
        at.result += width;                                                                        \
    }                                                                                              \
    while (--left > 0)

#define X(k) (*(const value *)(r + at.operand[k] * width + piece))

#define ARITHMETIC(arity, formula)                                                                 \
    if (width == 1) {                                                                              \
        SWEEP(double, arity, formula);                                                             \
    } else {                                                                                       \
        SWEEP(lg_quad, arity, formula);                                                            \
    }

LG_INLINE void run(const lg_schedule *schedule, double *r, size_t width)
{
    cursor at = {schedule->operands,
                 r + (size_t)(schedule->input_count + schedule->constant_count) * width};
    const lg_stretch *stretch = schedule->stretches, *end = stretch + schedule->stretch_count;
    for (; stretch < end; stretch++) {
        int left = stretch->count;
        switch (stretch->op) {
        case LG_OP_MUL:
            ARITHMETIC(2, X(0) * X(1))
            break;
        case LG_OP_ADD:
            ARITHMETIC(2, X(0) + X(1))
            break;
        case LG_OP_SUB:
            ARITHMETIC(2, X(0) - X(1))
            break;
        case LG_OP_ADD_PRODUCT:
            ARITHMETIC(3, X(0) * X(1) + X(2))
            break;
        case LG_OP_SUB_PRODUCT:
            ARITHMETIC(3, X(2) - X(0) * X(1))
            break;
        case LG_OP_DOT:
            ARITHMETIC(4, X(0) * X(1) + X(2) * X(3))
            break;
        case LG_OP_CROSS:
            ARITHMETIC(4, X(0) * X(1) - X(2) * X(3))
            break;
        case LG_OP_DIV:
            ARITHMETIC(2, X(0) / X(1))
            break;
        case LG_OP_NEG:
            ARITHMETIC(1, -X(0))
            break;
        case LG_OP_SIN: {
            double *angles = at.result;
            ARITHMETIC(1, X(0))
            lg_sincos(stretch->count * (int)width, angles);
            at.result += stretch->count * width;
            break;
        }
        case LG_OP_SQRT:
            at = run_singly(LG_OP_SQRT, left, r, width, at);
            break;
        case LG_OP_ABS:
            at = run_singly(LG_OP_ABS, left, r, width, at);
            break;
        case LG_OP_MAX:
            at = run_singly(LG_OP_MAX, left, r, width, at);
            break;
        case LG_OP_SELECT:
            at = run_singly(LG_OP_SELECT, left, r, width, at);
            break;
        case LG_OP_CALL:
            at = run_calls(schedule, left, r, width, at);
            break;
        default:
            at = run_singly(stretch->op, left, r, width, at);
        }
    }
}

void lg_schedule_run(const lg_schedule *schedule, double *registers)
{
    run(schedule, registers, 1);
}

LG_WIDE static void run_lanes_wide(const lg_schedule *schedule, double *registers)
{
    run(schedule, registers, LG_LANES);
}

LG_VECTORIZED static void run_any_width(const lg_schedule *schedule, double *registers,
                                        size_t groups)
{
    run(schedule, registers, groups * LG_LANES);
}

void lg_schedule_run_wide(const lg_schedule *schedule, int width, double *registers)
{
    run_any_width(schedule, registers, (size_t)width / LG_LANES);
}

void lg_schedule_run_lanes(const lg_schedule *schedule, double *registers)
{
    if (lg_has_wide_vectors()) {
        run_lanes_wide(schedule, registers);
    } else {
        run(schedule, registers, LG_LANES);
    }
}
