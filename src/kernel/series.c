#include "kernel/series.h"

#include "kernel/processor.h"

/* Numbers that have just been stored one by one are slow to load as a vector. With no more
 * convolutions than this, nothing hides that wait, and they are loaded singly. */
enum { FEW_CONVOLUTIONS = 2 };

/* A block's terms of one order are `width` quads, and this is quad i of them. */
#define TERM(series, k) (*(const lg_quad *)((series) + (size_t)(k)*LG_BLOCK * width + 4 * i))
#define FOR_EACH_QUAD _Pragma("GCC unroll 8") for (size_t i = 0; i < width; i++)

LG_INLINE void load(const lg_quad *from, bool singly, lg_quad *to)
{
    const volatile double *x = (const volatile double *)from;
    *to = singly ? (lg_quad){x[0], x[1], x[2], x[3]} : *from;
}

/* From the middle outward, so that the terms that were stored last are read last. A square takes
 * half of its products, and doubles them. */
LG_INLINE void convolve(const double *a, const double *b, bool is_square, int k, size_t width,
                        bool singly, double *out)
{
    lg_quad sum[LG_LANES];
    FOR_EACH_QUAD
    {
        sum[i] = k % 2 ? (lg_quad){0} : TERM(a, k / 2) * TERM(b, k / 2) * (is_square ? 0.5 : 1);
    }
#pragma GCC unroll 2
    for (int j = (k - 1) / 2; j > 1; j--) {
        FOR_EACH_QUAD
        {
            lg_quad first = TERM(a, j) * TERM(b, k - j);
            sum[i] += is_square ? first : first + TERM(a, k - j) * TERM(b, j);
        }
    }
    FOR_EACH_QUAD
    {
        if (k > 2) {
            lg_quad last_a, last_b;
            load(&TERM(a, k - 1), singly, &last_a);
            load(&TERM(b, k - 1), singly, &last_b);
            lg_quad first = TERM(a, 1) * last_b;
            sum[i] += is_square ? first : first + last_a * TERM(b, 1);
        }
        *(lg_quad *)(out + 4 * i) = is_square ? sum[i] + sum[i] : sum[i];
    }
}

LG_INLINE void convolve_all(const lg_expansion *e, int k, size_t width, bool singly)
{
    const lg_convolution *c = e->series->convolutions, *end = c + e->series->convolution_count;
    const double *terms = e->terms;
    for (double *out = e->kept + LG_SERIES_SUMS * width; c < end; c++, out += LG_BLOCK * width) {
        const double *a = terms + (size_t)c->a * LG_BLOCK_SIZE * width;
        const double *b = terms + (size_t)c->b * LG_BLOCK_SIZE * width;
        if (a == b) {
            convolve(a, a, true, k, width, singly, out);
        } else {
            convolve(a, b, false, k, width, singly, out);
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
    if (width == 1 && e->series->convolution_count <= FEW_CONVOLUTIONS) {
        convolve_all(e, k, width, true);
    } else {
        convolve_all(e, k, width, false);
    }
    banks[LG_SERIES_KEPT] = e->kept;
    banks[LG_SERIES_TERMS] = banks[LG_SERIES_NEW_TERMS] = e->terms + (size_t)k * LG_BLOCK * width;
    e->kernel(e->program, banks, e->scratch);
}

LG_VECTORIZED static void series_expand(const lg_expansion *expansion, int order, double unit)
{
    double *banks[LG_BANK_COUNT];
    for (int k = 1; k < order; k++) {
        take_order(expansion, banks, k, &unit, 1);
    }
}

void lg_series_expand(const lg_expansion *expansion, int order, double unit)
{
    series_expand(expansion, order, unit);
}

LG_VECTORIZED static void series_expand_lanes(const lg_expansion *expansion, int order,
                                              const double *units)
{
    double *banks[LG_BANK_COUNT];
    for (int k = 1; k < order; k++) {
        take_order(expansion, banks, k, units, LG_LANES);
    }
}

void lg_series_expand_lanes(const lg_expansion *expansion, int order, const double *units)
{
    series_expand_lanes(expansion, order, units);
}
