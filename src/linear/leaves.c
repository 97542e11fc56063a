#include "linear/leaves.h"

#include "kernel/processor.h"
#include "linear/vector.h"

#include <stdint.h>

/* Each loop is written once, and inlined for both widths and the usual lengths. */
#define FOR_SHAPE_OF(run, loop, ...)                                                               \
    if ((run).width == 2) {                                                                        \
        FOR_LENGTH_OF(run, 2, loop, __VA_ARGS__)                                                   \
    } else {                                                                                       \
        FOR_LENGTH_OF(run, 1, loop, __VA_ARGS__)                                                   \
    }
#define FOR_LENGTH_OF(run, width, loop, ...)                                                       \
    switch ((run).length) {                                                                        \
    case 0:                                                                                        \
        loop(__VA_ARGS__, run, width, 0);                                                          \
        break;                                                                                     \
    case 1:                                                                                        \
        loop(__VA_ARGS__, run, width, 1);                                                          \
        break;                                                                                     \
    case 2:                                                                                        \
        loop(__VA_ARGS__, run, width, 2);                                                          \
        break;                                                                                     \
    case 4:                                                                                        \
        loop(__VA_ARGS__, run, width, 4);                                                          \
        break;                                                                                     \
    default:                                                                                       \
        loop(__VA_ARGS__, run, width, (run).length);                                               \
    }

LG_INLINE lg_duo load(const double *from, int width)
{
    return width == 2 ? *(const lg_duo *)from : (lg_duo){*from, *from};
}

LG_INLINE void store(double *to, lg_duo value, int width)
{
    if (width == 2) {
        *(lg_duo *)to = value;
    } else {
        *to = value[0];
    }
}

LG_INLINE void subtract(double *from, lg_duo terms, int width)
{
    *from = width == 2 ? *from - terms[0] - terms[1] : *from - terms[0];
}

typedef struct elimination {
    lg_factor *factor;
    const double *values;
    const bool *omit;
    const int *index, *target;
} elimination;

/* For pivots from k on that are not all ordinary. It leaves out any that is omitted or has no
 * inverse, and returns 1 in the lanes that are kept and 0 in the others. A negative mass takes from
 * the size of a row's pivot what it should add, so `gross` gets twice that. */
__attribute__((cold)) static lg_duo pass_over(const elimination *e, const int *index, int k,
                                              int width, int length)
{
    lg_factor *factor = e->factor;
    lg_duo kept = {1, 1};
    for (int lane = 0; lane < width; lane++) {
        int j = factor->structure->order[k + lane];
        bool is_omitted = e->omit && e->omit[j];
        kept[lane] = !is_omitted && e->values[j] * (1 / e->values[j]) < 2;
        factor->gross[k + lane] = fabs(e->values[j]);
        if (kept[lane] == 0 && !is_omitted) {
            factor->passed[factor->passed_count++] = j;
        }
        for (int a = 0; a < length && kept[lane] != 0 && e->values[j] < 0; a++) {
            double entry = e->values[index[1 + a] + lane];
            factor->gross[index[1 + length + a]] -= 2 * entry * entry / e->values[j];
        }
    }
    return kept;
}

/* Whether a mass is positive, normal and finite. Its bits tell that without waiting for the
 * floating-point unit. */
LG_INLINE bool is_ordinary(const double *mass)
{
    uint64_t bits;
    memcpy(&bits, mass, sizeof bits);
    return (bits >> 52U) - 1 < 2046;
}

LG_INLINE lg_duo keep(lg_duo value, lg_duo kept)
{
    return (lg_duo){kept[0] != 0 ? value[0] : 0, kept[1] != 0 ? value[1] : 0};
}

LG_INLINE void eliminate_run(elimination *e, lg_leaf_run run, int width, int length)
{
    lg_factor *factor = e->factor;
    const lg_structure *s = factor->structure;
    double *numbers = factor->numbers, *inverses = factor->inverse;
    double *column = numbers + s->size + s->start[run.first];
    const double *values = e->values;
    const bool *omit = e->omit;
    const int *index = e->index, *target = e->target;
    for (int k = run.first; k < run.end; k += width) {
        const int *source = index + 1, *below = source + length;
        lg_duo mass = load(values + index[0], width), inverse = 1 / mass;
        lg_duo entries[LG_SHORT_COLUMN];
#pragma GCC unroll 4
        for (int a = 0; a < length; a++) {
            entries[a] = load(values + source[a], width);
        }
        if (!(is_ordinary(values + index[0]) && is_ordinary(values + index[0] + width - 1)) ||
            (omit && (omit[index[0]] || omit[index[0] + width - 1]))) {
            lg_duo kept = pass_over(e, index, k, width, length);
            inverse = keep(inverse, kept);
#pragma GCC unroll 4
            for (int a = 0; a < length; a++) {
                entries[a] = keep(entries[a], kept);
            }
        }
        store(inverses + k, inverse, width);
#pragma GCC unroll 4
        for (int a = 0; a < length; a++, column += width) {
            lg_duo ratio = entries[a] * inverse, update = entries[a] * entries[a] * inverse;
            store(column, ratio, width);
            subtract(numbers + below[a], update, width);
#pragma GCC unroll 4
            for (int b = a + 1; b < length; b++) {
                subtract(numbers + *target++, ratio * entries[b], width);
            }
        }
        index = below + length;
    }
    e->index = index;
    e->target = target;
}

LG_VECTORIZED static const int *eliminate(elimination e)
{
    const lg_structure *s = e.factor->structure;
    for (int i = 0; i < s->leaf_run_count; i++) {
        FOR_SHAPE_OF(s->leaf_runs[i], eliminate_run, &e)
    }
    double *gross = e.factor->gross;
    const double *pivots = e.factor->numbers;
    int k = s->leaves;
    for (; s->size >= LG_LONG_ARRAY && k + 4 <= s->size; k += 4) {
        *(lg_quad *)(gross + k) -= *(const lg_quad *)(pivots + k);
    }
    for (; k < s->size; k++) {
        gross[k] -= pivots[k];
    }
    return e.target;
}

const int *lg_leaves_eliminate(lg_factor *factor, const double *values, const bool *omit)
{
    const lg_structure *s = factor->structure;
    return eliminate((elimination){factor, values, omit, s->leaf_sources, s->targets});
}

LG_INLINE void forward_run(const lg_factor *factor, double *x, lg_leaf_run run, int width,
                           int length)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.first];
    const int *unknown = s->leaf_unknowns + run.first_unknown;
    for (int k = run.first; k < run.end && length > 0; k += width, unknown += 1 + length) {
        lg_duo known = load(x + unknown[0], width);
#pragma GCC unroll 4
        for (int a = 0; a < length; a++, column += width) {
            subtract(x + unknown[1 + a], load(column, width) * known, width);
        }
    }
}

LG_INLINE void backward_run(const lg_factor *factor, double *x, lg_leaf_run run, int width,
                            int length)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.first];
    const double *inverse = factor->inverse;
    const int *unknown = s->leaf_unknowns + run.first_unknown;
    for (int k = run.first; k < run.end; k += width, unknown += 1 + length) {
        lg_duo sum = load(x + unknown[0], width) * load(inverse + k, width);
#pragma GCC unroll 4
        for (int a = length - 1; a >= 0; a--) {
            sum -= load(column + (ptrdiff_t)a * width, width) * x[unknown[1 + a]];
        }
        store(x + unknown[0], sum, width);
        column += (ptrdiff_t)length * width;
    }
}

LG_VECTORIZED static void substitute(const lg_factor *factor, double *x, bool forward)
{
    const lg_structure *s = factor->structure;
    for (int i = 0; i < s->leaf_run_count; i++) {
        if (forward) {
            FOR_SHAPE_OF(s->leaf_runs[i], forward_run, factor, x)
        } else {
            FOR_SHAPE_OF(s->leaf_runs[i], backward_run, factor, x)
        }
    }
}

void lg_leaves_forward(const lg_factor *factor, double *x)
{
    substitute(factor, x, true);
}

void lg_leaves_backward(const lg_factor *factor, double *x)
{
    substitute(factor, x, false);
}
