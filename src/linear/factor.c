#include "linear/factor.h"

#include "kernel/processor.h"
#include "linear/leaves.h"
#include "linear/vector.h"

/* Each loop over a run is written once, and inlined for every short length so that it unrolls. */
#define FOR_LENGTH_OF(run, band, loop, ...)                                                        \
    switch ((run).length) {                                                                        \
    case LG_BAND:                                                                                  \
        band(__VA_ARGS__, run);                                                                    \
        break;                                                                                     \
    case 0:                                                                                        \
        loop(__VA_ARGS__, run, 0);                                                                 \
        break;                                                                                     \
    case 1:                                                                                        \
        loop(__VA_ARGS__, run, 1);                                                                 \
        break;                                                                                     \
    case 2:                                                                                        \
        loop(__VA_ARGS__, run, 2);                                                                 \
        break;                                                                                     \
    case 3:                                                                                        \
        loop(__VA_ARGS__, run, 3);                                                                 \
        break;                                                                                     \
    case 4:                                                                                        \
        loop(__VA_ARGS__, run, 4);                                                                 \
        break;                                                                                     \
    case 5:                                                                                        \
        loop(__VA_ARGS__, run, 5);                                                                 \
        break;                                                                                     \
    case 6:                                                                                        \
        loop(__VA_ARGS__, run, 6);                                                                 \
        break;                                                                                     \
    default:                                                                                       \
        loop(__VA_ARGS__, run, LG_MIXED_COLUMNS);                                                  \
    }

bool lg_factor_init(lg_factor *factor, const lg_structure *structure)
{
    int size = structure->size;
    *factor = (lg_factor){.structure = structure};
    factor->numbers = LG_TAKE(&factor->pool, double, (size_t)size + (size_t)structure->start[size]);
    factor->inverse = LG_TAKE(&factor->pool, double, size);
    factor->gross = LG_TAKE(&factor->pool, double, size);
    factor->work = LG_TAKE(&factor->pool, double, structure->pull_start[size] > 0 ? size : 0);
    factor->passed = LG_TAKE(&factor->pool, int, size);
    return !factor->pool.failed;
}

void lg_factor_release(lg_factor *factor)
{
    lg_pool_clear(&factor->pool);
}

LG_INLINE void subtract_multiple(int count, double *restrict y, double factor,
                                 const double *restrict x)
{
    int i = 0;
    for (; i + 4 <= count; i += 4) {
        *(lg_quad *)(y + i) -= factor * *(const lg_quad *)(x + i);
    }
    for (; i < count; i++) {
        y[i] -= factor * x[i];
    }
}

/* Applies the earlier long columns to column k. A tail as long as column k has the same pattern and
 * is subtracted directly; others are summed in `work`, which is zero between calls. */
LG_VECTORIZED static void pull_updates(lg_factor *factor, int k)
{
    const lg_structure *s = factor->structure;
    double *lower = factor->numbers + s->size, *column = lower + s->start[k];
    int length = s->start[k + 1] - s->start[k];
    for (int i = s->pull_start[k]; i < s->pull_start[k + 1]; i++) {
        int j = s->pull_column[i], p = s->pull_entry[i], end = s->start[j + 1];
        double entry = lower[p] * factor->numbers[j], update = entry * lower[p];
        factor->numbers[k] -= update;
        factor->gross[k] += fabs(update);
        if (end - p - 1 == length) {
            subtract_multiple(length, column, entry, lower + p + 1);
        } else {
            for (int q = p + 1; q < end; q++) {
                factor->work[s->below[q]] += entry * lower[q];
            }
        }
    }
    for (int a = 0; a < length; a++) {
        double *pending = &factor->work[s->below[s->start[k] + a]];
        column[a] -= *pending;
        *pending = 0;
    }
}

typedef struct elimination {
    lg_factor *factor;
    const bool *omit;
    double limit;
    const int *target;
} elimination;

static void pass_over(const elimination *e, int k)
{
    lg_factor *factor = e->factor;
    const lg_structure *s = factor->structure;
    if (!e->omit || !e->omit[s->order[k]]) {
        factor->passed[factor->passed_count++] = s->order[k];
    }
    factor->numbers[k] = factor->inverse[k] = 0;
    for (int p = s->start[k]; p < s->start[k + 1]; p++) {
        factor->numbers[s->size + p] = 0;
    }
}

LG_INLINE void eliminate_run(elimination *e, lg_column_run run, int fixed)
{
    lg_factor *factor = e->factor;
    const lg_structure *s = factor->structure;
    double *numbers = factor->numbers, *restrict gross = factor->gross;
    double *restrict inverses = factor->inverse, *column = numbers + s->size + s->start[run.first];
    const int *below = s->below + s->start[run.first], *target = e->target;
    double worst = factor->cancellation, limit = e->limit;
    for (int k = run.first, length = fixed; k < run.end; k++, column += length, below += length) {
        if (fixed == LG_MIXED_COLUMNS) {
            length = s->start[k + 1] - s->start[k];
            if (s->pull_start[k + 1] > s->pull_start[k]) {
                pull_updates(factor, k);
            }
        }
        bool pushes = length <= LG_SHORT_COLUMN;
        double inverse = 1 / numbers[k], cancellation = gross[k] * fabs(inverse);
        if (__builtin_expect(!(cancellation < limit), 0)) {
            pass_over(e, k);
            target += pushes ? length * (length - 1) / 2 : 0;
            continue;
        }
        inverses[k] = inverse;
        worst = cancellation > worst ? cancellation : worst;
#pragma GCC unroll 6
        for (int a = 0; a < length; a++) {
            double entry = column[a], ratio = entry * inverse;
            if (pushes) {
                double update = entry * entry * inverse;
                numbers[below[a]] -= update;
                gross[below[a]] += fabs(update);
#pragma GCC unroll 6
                for (int b = a + 1; b < length; b++) {
                    numbers[*target++] -= ratio * column[b];
                }
            }
            column[a] = ratio;
        }
    }
    e->target = target;
    factor->cancellation = worst;
}

/* In a band each pivot waits for an earlier one, so what they hand on is kept out of memory. */
static void eliminate_band(const elimination *e, lg_column_run run)
{
    lg_factor *factor = e->factor;
    const lg_structure *s = factor->structure;
    double *numbers = factor->numbers, *gross = factor->gross, *inverses = factor->inverse;
    double *column = numbers + s->size + s->start[run.first];
    double pivot = numbers[run.first], next = numbers[run.first + 1];
    double worst = factor->cancellation, limit = e->limit;
    for (int k = run.first; k < run.end; k++, column++) {
        double inverse = 1 / pivot, cancellation = gross[k] * fabs(inverse);
        pivot = next;
        next = numbers[k + 2];
        if (__builtin_expect(!(cancellation < limit), 0)) {
            pass_over(e, k);
            continue;
        }
        double entry = *column, update = entry * entry * inverse;
        next -= update;
        gross[k + 2] += fabs(update);
        *column = entry * inverse;
        inverses[k] = inverse;
        worst = cancellation > worst ? cancellation : worst;
    }
    numbers[run.end] = pivot;
    numbers[run.end + 1] = next;
    factor->cancellation = worst;
}

void lg_factor_compute(lg_factor *factor, const double *values, const bool *omit, double limit)
{
    const lg_structure *s = factor->structure;
    double *numbers = factor->numbers, *gross = factor->gross;
    const lg_move *moved = s->moved;
    lg_clear(s->size - s->leaves, numbers + s->leaves);
    lg_clear(s->size - s->leaves, gross + s->leaves);
    lg_clear(s->start[s->size] - s->start[s->leaves], numbers + s->size + s->start[s->leaves]);
    factor->passed_count = 0;
    factor->cancellation = 1;
    elimination e = {factor, omit, limit, lg_leaves_eliminate(factor, values, omit)};
#pragma GCC unroll 4
    for (int i = 0; i < s->moved_count; i++) {
        numbers[moved[i].to] = values[moved[i].from];
    }
    for (int i = 0; i < s->moved_diagonal; i++) {
        gross[moved[i].to] = fabs(values[moved[i].from]);
    }
    for (int k = s->leaves; omit && k < s->size; k++) {
        if (omit[s->order[k]]) {
            gross[k] = INFINITY;
        }
    }
    for (int i = 0; i < s->run_count; i++) {
        FOR_LENGTH_OF(s->runs[i], eliminate_band, eliminate_run, &e)
    }
}

LG_INLINE void forward_run(const lg_factor *factor, double *restrict x, lg_column_run run,
                           int fixed)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.first];
    const int *below = s->below_unknown + s->start[run.first], *order = s->order;
    for (int k = run.first, length; k < run.end; k++, column += length, below += length) {
        length = fixed == LG_MIXED_COLUMNS ? s->start[k + 1] - s->start[k] : fixed;
        double known = x[order[k]];
#pragma GCC unroll 6
        for (int a = 0; a < length; a++) {
            x[below[a]] -= column[a] * known;
        }
    }
}

LG_INLINE void backward_run(const lg_factor *factor, double *restrict x, lg_column_run run,
                            int fixed)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.end],
                 *inverse = factor->inverse;
    const int *below = s->below_unknown + s->start[run.end], *order = s->order;
    for (int k = run.end - 1; k >= run.first; k--) {
        int length = fixed == LG_MIXED_COLUMNS ? s->start[k + 1] - s->start[k] : fixed;
        column -= length;
        below -= length;
        double sum = x[order[k]] * inverse[k];
#pragma GCC unroll 6
        for (int a = length - 1; a >= 0; a--) {
            sum -= column[a] * x[below[a]];
        }
        x[order[k]] = sum;
    }
}

static void forward_band(const lg_factor *factor, double *restrict x, lg_column_run run)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.first];
    const int *order = s->order;
    double known = x[order[run.first]], next = x[order[run.first + 1]];
#pragma GCC unroll 2
    for (int k = run.first; k < run.end; k++) {
        double later = x[order[k + 2]] -= *column++ * known;
        known = next;
        next = later;
    }
}

static void backward_band(const lg_factor *factor, double *restrict x, lg_column_run run)
{
    const lg_structure *s = factor->structure;
    const double *column = factor->numbers + s->size + s->start[run.end];
    const double *inverse = factor->inverse;
    const int *order = s->order;
    double known = x[order[run.end + 1]], next = x[order[run.end]];
#pragma GCC unroll 2
    for (int k = run.end - 1; k >= run.first; k--) {
        double sum = x[order[k]] = x[order[k]] * inverse[k] - *--column * known;
        known = next;
        next = sum;
    }
}

void lg_factor_solve(const lg_factor *factor, double *x)
{
    const lg_structure *s = factor->structure;
    lg_leaves_forward(factor, x);
    for (int i = 0; i < s->run_count; i++) {
        FOR_LENGTH_OF(s->runs[i], forward_band, forward_run, factor, x)
    }
    for (int i = s->run_count - 1; i >= 0; i--) {
        FOR_LENGTH_OF(s->runs[i], backward_band, backward_run, factor, x)
    }
    lg_leaves_backward(factor, x);
}
