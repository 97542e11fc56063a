/* Taylor series of the solution of dy/dt = f(t, y), term by term.
 *
 * Term k of a product is a_0 b_k + a_k b_0 + (a_1 b_(k-1) + ... + a_(k-1) b_1), and every other
 * operation has a recurrence of that form (Griewank and Walther, Evaluating Derivatives, chapter
 * 13). The sums in brackets hold only earlier terms, so all of them are taken first, in vectors.
 * What is left is linear in the terms of order k, and is the same for every k. It is an ordinary
 * program, so the interpreter, native code and lanes all run it, with the same bits. */
#pragma once

#include "kernel/program.h"

/* Series are stored in blocks of LG_BLOCK, with their terms of one order side by side. */
enum { LG_MOST_ORDER = 32, LG_BLOCK = 4, LG_BLOCK_SIZE = LG_BLOCK * (LG_MOST_ORDER + 1) };

/* The banks of the two programs. The first program writes KEPT, from the state. The second reads
 * KEPT and TERMS, and writes NEW_TERMS. Both of those point at order k of the first block. */
enum { LG_SERIES_KEPT = LG_BANK_COUNT - 3, LG_SERIES_TERMS, LG_SERIES_NEW_TERMS };

/* The start of LG_SERIES_KEPT. The series are in powers of (t - t0) / unit. The unit cancels
 * between the first two. Without it 1 / k would round alike in every step, and the energy would
 * drift. */
enum {
    LG_SERIES_ORDER,     /* k unit */
    LG_SERIES_PER_ORDER, /* 1 / (k unit) */
    LG_SERIES_INTEGRAL,  /* unit / (k + 1) */
    LG_SERIES_TIME,      /* the time's own term */
    LG_SERIES_SUMS       /* LG_BLOCK for each convolution */
};

/* Two blocks whose series are multiplied, each by the one in the same place. */
typedef struct lg_convolution {
    int a, b;
} lg_convolution;

/* The first blocks hold y. Then come the guards: series that must keep their sign, as what is under
 * a root must. Past its zero, the root's series would go on smoothly where the root has a kink. */
typedef struct lg_series {
    int length, guard_count, block_count;
    int kept_count;
    int convolution_count;
    lg_convolution *convolutions;
} lg_series;

static inline int lg_blocks_for(int count)
{
    return (count + LG_BLOCK - 1) / LG_BLOCK;
}

/* Where term 0 of series i is. Term k is LG_BLOCK * k further on. */
static inline int lg_series_index(int i)
{
    return i / LG_BLOCK * LG_BLOCK_SIZE + i % LG_BLOCK;
}

static inline int lg_series_guard(const lg_series *series, int guard)
{
    return lg_series_index(LG_BLOCK * lg_blocks_for(series->length) + guard);
}

/* The second program, and what it runs on. In lanes, every number becomes LG_LANES of them. */
typedef struct lg_expansion {
    const lg_series *series;
    const lg_program *program;
    lg_kernel kernel;
    double *kept, *terms, *scratch;
} lg_expansion;

/* Given term 1 of y, and what the first program keeps, finds the terms of y up to `order`, and
 * those of the guards below it. */
void lg_series_expand(const lg_expansion *expansion, int order, double unit);
void lg_series_expand_lanes(const lg_expansion *expansion, int order, const double *units);
