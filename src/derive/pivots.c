/* Jess and Kees 1982: in the graph of the factors, a pivot whose neighbours are all linked can be
 * eliminated with no new entry. Each round takes as many such pivots as are not linked themselves.
 * Pivots are numbered here in the structure's own order. */
#include "derive/pivots.h"

typedef struct graph {
    const lg_structure *structure;
    bool *links;     /* size by size, among the pivots that are left */
    int *neighbours; /* of the pivot last looked at */
} graph;

static bool *link_of(const graph *g, int a, int b)
{
    return &g->links[a * g->structure->size + b];
}

static void set_link(const graph *g, int a, int b, bool is_linked)
{
    *link_of(g, a, b) = *link_of(g, b, a) = is_linked;
}

static int list_neighbours(const graph *g, int k)
{
    int count = 0;
    for (int a = 0; a < g->structure->size; a++) {
        g->neighbours[count] = a;
        count += *link_of(g, k, a);
    }
    return count;
}

static bool is_row(const graph *g, int k)
{
    return g->structure->order[k] >= g->structure->pattern.variables;
}

/* A row and a variable keep their order, since the first may give the second its pivot. */
static bool may_eliminate(const graph *g, int k, int count)
{
    for (int i = 0; i < count; i++) {
        int a = g->neighbours[i];
        if (a < k && is_row(g, a) != is_row(g, k)) {
            return false;
        }
        for (int j = 0; j < i; j++) {
            if (!*link_of(g, a, g->neighbours[j])) {
                return false;
            }
        }
    }
    return true;
}

int *lg_order_pivots(const lg_structure *structure, lg_pool *pool)
{
    int size = structure->size, taken = 0;
    graph g = {structure, LG_TAKE(pool, bool, (size_t)size *(size_t)size),
               LG_TAKE(pool, int, size)};
    int *order = LG_TAKE(pool, int, size);
    int *due = LG_TAKE(pool, int, size); /* the round after a neighbour last went */
    if (pool->failed) {
        return NULL;
    }
    for (int k = 0; k < size; k++) {
        for (int p = structure->start[k]; p < structure->start[k + 1]; p++) {
            set_link(&g, k, structure->below[p], true);
        }
    }
    for (int round = 0; taken < size; round++) {
        for (int k = 0; k < size; k++) {
            int count = due[k] == round ? list_neighbours(&g, k) : 0;
            if (due[k] == round && may_eliminate(&g, k, count)) {
                order[taken++] = structure->order[k];
                for (int i = 0; i < count; i++) {
                    set_link(&g, k, g.neighbours[i], false);
                    due[g.neighbours[i]] = round + 1;
                }
            }
        }
    }
    return order;
}
