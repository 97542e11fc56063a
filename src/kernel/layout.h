/* The order of generated code, its division into functions, and what goes through the scratch. */
#pragma once

#include "kernel/code.h"

/* A compiler's time grows faster than a function's length, and fastest with its stores. So long
 * code is cut into parts, and many stores are made by parts of their own, from the scratch. */
enum { LG_PART_SIZE = 1200, LG_PART_STORES = 100 };

/* Steps stay depth first, which keeps few values live, but sines that can be taken together come
 * together. Nothing is stored until every input has been read. */
typedef struct lg_layout {
    bool stores_apart;
    int *order; /* no cosines, and only the leaves that go to the scratch */
    int count;
    int *slots;  /* by step: where the scratch holds it for later parts, or LG_NONE */
    int *groups; /* by step: for the first sine of a group, the group's size; or else 0 */
} lg_layout;

/* With `overlaps`, steps leave that order to hide each other's latency; see overlap.h. With
 * `keeps`, every output gets a slot. The layout lives in the pool. False when out of memory. */
bool lg_lay_out(const lg_code *code, bool overlaps, bool keeps, lg_pool *pool, lg_layout *layout);

static inline int lg_layout_part_count(const lg_layout *layout)
{
    return layout->count == 0 ? 1 : (layout->count - 1) / LG_PART_SIZE + 1;
}
