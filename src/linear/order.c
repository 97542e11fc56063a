/* The order of elimination: approximate minimum degree (Amestoy, Davis and Duff 1996), amended so
 * that a row, whose diagonal is zero, comes after the variables that give it a pivot. */
#include "linear/structure.h"

#include <amd.h>

/* A variable in more rows than this is a hub. Eliminating it first would couple all its rows. */
enum { HUB_DEGREE = 32 };

typedef struct ordering {
    const lg_pattern *pattern;
    int *rows_start, *rows_of; /* G by columns */
    int *start, *index;        /* the graph for AMD; `index` is null while the edges are counted */
} ordering;

static int degree(const ordering *o, int variable)
{
    return o->rows_start[variable + 1] - o->rows_start[variable];
}

static void transpose_rows(ordering *o)
{
    const lg_pattern *pattern = o->pattern;
    for (int p = 0; p < pattern->row_start[pattern->rows]; p++) {
        o->rows_start[pattern->row_column[p] + 2]++;
    }
    for (int j = 0; j < pattern->variables; j++) {
        o->rows_start[j + 2] += o->rows_start[j + 1];
    }
    for (int r = 0; r < pattern->rows; r++) {
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            o->rows_of[o->rows_start[pattern->row_column[p] + 1]++] = pattern->variables + r;
        }
    }
}

static void add_edge(ordering *o, int a, int b)
{
    if (o->index) {
        o->index[o->start[a + 1]++] = b;
    } else {
        o->start[a + 2]++;
    }
}

/* K's own edges, and those between the rows of one variable, which its elimination will make. */
static void add_edges(ordering *o)
{
    const lg_pattern *pattern = o->pattern;
    for (int i = pattern->variables; i < pattern->mass_count; i++) {
        add_edge(o, pattern->mass_row[i], pattern->mass_column[i]);
    }
    for (int j = 0; j < pattern->variables; j++) {
        for (int p = o->rows_start[j]; p < o->rows_start[j + 1]; p++) {
            add_edge(o, j, o->rows_of[p]);
            for (int q = o->rows_start[j]; q < p && degree(o, j) <= HUB_DEGREE; q++) {
                add_edge(o, o->rows_of[q], o->rows_of[p]);
            }
        }
    }
}

/* Brings each row's variables forward. A row that has only hubs waits until the end. */
static void put_rows_after_variables(const ordering *o, const int *proposed, bool *placed,
                                     int *order)
{
    const lg_pattern *pattern = o->pattern;
    int size = pattern->variables + pattern->rows, count = 0;
    for (int k = 0; k < size; k++) {
        int unknown = proposed[k], r = unknown - pattern->variables;
        bool ready = r < 0;
        for (int p = r < 0 ? 0 : pattern->row_start[r]; r >= 0 && p < pattern->row_start[r + 1];
             p++) {
            int j = pattern->row_column[p];
            if (!placed[j] && degree(o, j) <= HUB_DEGREE) {
                placed[j] = true;
                order[count++] = j;
            }
            ready = ready || placed[j];
        }
        if (ready && !placed[unknown]) {
            placed[unknown] = true;
            order[count++] = unknown;
        }
    }
    for (int unknown = 0; unknown < size; unknown++) {
        if (!placed[unknown]) {
            order[count++] = unknown;
        }
    }
}

static bool order_with(lg_pool *pool, const lg_pattern *pattern, int *order)
{
    int size = pattern->variables + pattern->rows;
    ordering o = {.pattern = pattern,
                  .rows_start = LG_TAKE(pool, int, pattern->variables + 2),
                  .rows_of = LG_TAKE(pool, int, pattern->row_start[pattern->rows]),
                  .start = LG_TAKE(pool, int, size + 2)};
    int *proposed = LG_TAKE(pool, int, size);
    bool *placed = LG_TAKE(pool, bool, size);
    if (pool->failed) {
        return false;
    }
    transpose_rows(&o);
    add_edges(&o);
    for (int k = 0; k < size; k++) {
        o.start[k + 2] += o.start[k + 1];
    }
    o.index = LG_TAKE(pool, int, o.start[size + 1]);
    if (!o.index) {
        return false;
    }
    add_edges(&o);
    if (amd_order(size, o.start, o.index, proposed, NULL, NULL) < AMD_OK) {
        return false;
    }
    put_rows_after_variables(&o, proposed, placed, order);
    return true;
}

bool lg_order_unknowns(const lg_pattern *pattern, int *order)
{
    lg_pool pool = {0};
    bool ok = order_with(&pool, pattern, order);
    lg_pool_clear(&pool);
    return ok;
}
