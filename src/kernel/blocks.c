#include "kernel/blocks.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Use 2 p + side is factor `side` of product p. */
typedef struct arranger {
    lg_blocks *blocks;
    lg_product *products;
    lg_map first_use; /* by series */
    int *next_use;
    lg_map known; /* blocks, by a hash of their series */
    bool failed;
} arranger;

static int block_of(arranger *a, const int *series)
{
    lg_ints *all = &a->blocks->series;
    int *known = lg_map_entry(&a->known, XXH3_64bits(series, LG_BLOCK * sizeof *series));
    if (!known || !LG_RESERVE(*all, all->count + LG_BLOCK)) {
        a->failed = true;
        return 0;
    }
    if (*known < 0 ||
        memcmp(all->at + (size_t)*known * LG_BLOCK, series, LG_BLOCK * sizeof *series) != 0) {
        *known = all->count / LG_BLOCK;
        memcpy(all->at + all->count, series, LG_BLOCK * sizeof *series);
        all->count += LG_BLOCK;
    }
    return *known;
}

static void add_convolution(arranger *a, int count, const int *uses)
{
    int left[LG_BLOCK] = {0}, right[LG_BLOCK] = {0};
    for (int i = 0; i < count; i++) {
        lg_product *product = &a->products[uses[i] / 2];
        left[i] = product->factor[uses[i] % 2];
        right[i] = product->factor[1 - uses[i] % 2];
        product->sum = a->blocks->convolutions.count * LG_BLOCK + i;
    }
    lg_convolution convolution = {.a = block_of(a, left)};
    convolution.b = block_of(a, right);
    a->failed |= !LG_PUSH(a->blocks->convolutions, convolution);
}

static bool is_free(const arranger *a, int use, int count, const int *chosen)
{
    for (int i = 0; i < count; i++) {
        if (chosen[i] / 2 == use / 2) {
            return false;
        }
    }
    return a->products[use / 2].sum == LG_NONE;
}

/* Uses a block once more, if each of its series has a product left. */
static bool reuse(arranger *a, int block)
{
    int uses[LG_BLOCK];
    for (int i = 0; i < LG_BLOCK; i++) {
        int use = lg_map_find(&a->first_use, (uint64_t)a->blocks->series.at[block * LG_BLOCK + i]);
        while (use >= 0 && !is_free(a, use, i, uses)) {
            use = a->next_use[use];
        }
        if (use < 0) {
            return false;
        }
        uses[i] = use;
    }
    add_convolution(a, LG_BLOCK, uses);
    return true;
}

static void reuse_from(arranger *a, int block)
{
    while (!a->failed && block * LG_BLOCK < a->blocks->series.count) {
        block += !reuse(a, block);
    }
}

/* Squares go together, since a block of them takes half the work. */
static void arrange(arranger *a, int count, bool squares)
{
    int uses[LG_BLOCK], held = 0, first_new = 0;
    for (int p = 0; p < count && !a->failed; p++) {
        const lg_product *product = &a->products[p];
        if (held == 0 && !squares) {
            reuse_from(a, first_new);
            first_new = a->blocks->series.count / LG_BLOCK;
        }
        if (product->sum == LG_NONE && (!squares || product->factor[0] == product->factor[1])) {
            uses[held++] = 2 * p;
        }
        if (held == LG_BLOCK) {
            add_convolution(a, held, uses);
            held = 0;
        }
    }
    if (held > 0 && !squares) {
        add_convolution(a, held, uses);
    }
}

bool lg_blocks_arrange(lg_blocks *blocks, int count, lg_product *products)
{
    arranger a = {blocks, products, .next_use = calloc(2 * (size_t)count + 1, sizeof(int))};
    a.failed = !a.next_use;
    for (int use = 2 * count - 1; use >= 0 && !a.failed; use--) {
        int *first = lg_map_entry(&a.first_use, (uint64_t)products[use / 2].factor[use % 2]);
        a.failed = !first;
        if (first) {
            a.next_use[use] = *first;
            *first = use;
        }
        products[use / 2].sum = LG_NONE;
    }
    arrange(&a, count, true);
    arrange(&a, count, false);
    free(a.next_use);
    free(a.first_use.slots);
    free(a.known.slots);
    return !a.failed;
}
