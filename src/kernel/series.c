#include "kernel/series.h"

#include "kernel/processor.h"

#define TERM(series, k) (*(const lg_quad *)((series) + (size_t)(k)*LG_BLOCK * width))

/* From the middle outward, so that the terms that were stored last are read last. */
LG_INLINE void convolve(const double *a, const double *b, int k, size_t width, double *out)
{
    lg_quad sum = {0};
    if (a == b) {
#pragma GCC unroll 16
        for (int j = (k - 1) / 2; j > 0; j--) {
            sum += TERM(a, j) * TERM(a, k - j);
        }
        sum += sum;
    } else {
#pragma GCC unroll 16
        for (int j = (k - 1) / 2; j > 0; j--) {
            sum += TERM(a, j) * TERM(b, k - j) + TERM(a, k - j) * TERM(b, j);
        }
    }
    *(lg_quad *)out = k % 2 == 0 ? sum + TERM(a, k / 2) * TERM(b, k / 2) : sum;
}

LG_INLINE void convolve_all(const lg_expansion *e, int k, size_t width)
{
    const lg_convolution *c = e->series->convolutions, *end = c + e->series->convolution_count;
    const double *terms = e->terms;
    for (double *out = e->kept + LG_SERIES_SUMS * width; c < end; c++) {
        const double *a = terms + (size_t)c->a * LG_BLOCK_SIZE * width;
        const double *b = terms + (size_t)c->b * LG_BLOCK_SIZE * width;
        for (size_t piece = 0; piece < LG_BLOCK * width; piece += 4, out += 4) {
            convolve(a + piece, b + piece, k, width, out);
        }
    }
}

LG_INLINE void take_order(const lg_expansion *e, double **banks, int k, const double *units,
                          size_t width)
{
    for (size_t l = 0; l < width; l++) {
        e->kept[LG_SERIES_ORDER * width + l] = k * units[l];
        e->kept[LG_SERIES_PER_ORDER * width + l] = 1 / (k * units[l]);
        e->kept[LG_SERIES_INTEGRAL * width + l] = units[l] / (k + 1);
        e->kept[LG_SERIES_TIME * width + l] = k == 1 ? units[l] : 0;
    }
    convolve_all(e, k, width);
    banks[LG_SERIES_KEPT] = e->kept;
    banks[LG_SERIES_TERMS] = banks[LG_SERIES_NEW_TERMS] = e->terms + (size_t)k * LG_BLOCK * width;
    e->kernel(e->program, banks, e->scratch);
}

/* Each order is written out, so that its sums have no loop. */
LG_VECTORIZED void lg_series_expand(const lg_expansion *expansion, int order, double unit)
{
    double *banks[LG_BANK_COUNT];
#pragma GCC unroll 32
    for (int k = 1; k < LG_MOST_ORDER; k++) {
        if (k >= order) {
            return;
        }
        take_order(expansion, banks, k, &unit, 1);
    }
}

LG_VECTORIZED void lg_series_expand_lanes(const lg_expansion *expansion, int order,
                                          const double *units)
{
    double *banks[LG_BANK_COUNT];
    for (int k = 1; k < order; k++) {
        take_order(expansion, banks, k, units, LG_LANES);
    }
}
