/* Symbolic factorization through the elimination tree (Liu 1990). */
#include "linear/structure.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FACTOR_ENTRIES = 1 << 30, LONGEST_UNROLLED = 6 };

typedef struct pivot_key {
    int level, length, pivot, unknown;
} pivot_key;

typedef struct analysis {
    lg_structure *s;
    int *first, *second;    /* the two unknowns of each of K's numbers */
    int *left_start, *left; /* by pivot: the earlier pivots that K joins it to */
    int *parent, *mark, *length;
    int *width;  /* by variable: 1 for a single leaf, 2 for a twin, else 0 */
    int *source; /* by entry of a leaf's column: its index among K's numbers */
    pivot_key *keys;
} analysis;

static void list_entries(const analysis *a)
{
    const lg_pattern *pattern = &a->s->pattern;
    for (int i = 0; i < pattern->mass_count; i++) {
        a->first[i] = pattern->mass_row[i];
        a->second[i] = pattern->mass_column[i];
    }
    for (int r = 0; r < pattern->rows; r++) {
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            a->first[pattern->mass_count + p] = pattern->variables + r;
            a->second[pattern->mass_count + p] = pattern->row_column[p];
        }
    }
}

static void permute(const analysis *a)
{
    lg_structure *s = a->s;
    int entries = lg_pattern_entries(&s->pattern);
    for (int k = 0; k < s->size; k++) {
        s->position[s->order[k]] = k;
    }
    memset(a->left_start, 0, (size_t)(s->size + 2) * sizeof(int));
    for (int i = 0; i < entries; i++) {
        int x = s->position[a->first[i]], y = s->position[a->second[i]];
        a->left_start[(x > y ? x : y) + 2]++;
    }
    for (int k = 0; k < s->size; k++) {
        a->left_start[k + 2] += a->left_start[k + 1];
    }
    for (int i = 0; i < entries; i++) {
        int x = s->position[a->first[i]], y = s->position[a->second[i]];
        a->left[a->left_start[(x > y ? x : y) + 1]++] = x > y ? y : x;
    }
}

/* Row k of L is the union of the tree's paths from K's entries in that row up to k. This counts
 * each column's entries, and stores them if `below` is not null. */
static void trace_rows(const analysis *a, int *below)
{
    for (int k = 0; k < a->s->size; k++) {
        a->parent[k] = -1;
        a->mark[k] = k;
        a->length[k] = 0;
        for (int p = a->left_start[k]; p < a->left_start[k + 1]; p++) {
            for (int j = a->left[p]; a->mark[j] != k; j = a->parent[j]) {
                a->parent[j] = a->parent[j] < 0 ? k : a->parent[j];
                a->mark[j] = k;
                if (below) {
                    below[a->s->start[j] + a->length[j]] = k;
                }
                a->length[j]++;
            }
        }
    }
}

/* A chain leaves a tridiagonal band of rows at the top of the tree, where each pivot depends on the
 * last. Eliminating from both ends adds no fill, and halves that dependency chain. */
static void fold_top_band(const analysis *a)
{
    lg_structure *s = a->s;
    int first = s->size - 1;
    while (first > 0 && s->order[first - 1] >= s->pattern.variables && a->length[first - 1] == 1 &&
           a->parent[first - 1] == first && s->order[first] >= s->pattern.variables) {
        first--;
    }
    for (int low = (first + s->size) / 2, high = s->size - 1; low < high; low++, high--) {
        int unknown = s->order[low];
        s->order[low] = s->order[high];
        s->order[high] = unknown;
    }
}

static int compare_keys(const void *first, const void *second)
{
    const pivot_key *a = first, *b = second;
    if (a->level != b->level) {
        return a->level - b->level;
    }
    return a->length != b->length ? a->length - b->length : a->pivot - b->pivot;
}

static void take_order_of_keys(const analysis *a)
{
    qsort(a->keys, (size_t)a->s->size, sizeof *a->keys, compare_keys);
    for (int k = 0; k < a->s->size; k++) {
        a->s->order[k] = a->keys[k].unknown;
    }
}

/* Pivots of one height in the tree are independent. Putting them together changes no fill, gives
 * long runs of like columns, and lets the processor overlap their divisions. */
static void sort_by_level(const analysis *a)
{
    lg_structure *s = a->s;
    memset(a->keys, 0, (size_t)s->size * sizeof *a->keys);
    for (int k = 0; k < s->size; k++) {
        pivot_key *key = &a->keys[k];
        *key = (pivot_key){key->level, a->length[k], k, s->order[k]};
        if (a->parent[k] >= 0 && a->keys[a->parent[k]].level <= key->level) {
            a->keys[a->parent[k]].level = key->level + 1;
        }
    }
    take_order_of_keys(a);
}

static void find_leaves(const analysis *a)
{
    const lg_structure *s = a->s;
    const lg_pattern *pattern = &s->pattern;
    int *followed = a->mark; /* by variable j: the rows in which j + 1 comes next */
    for (int j = 0; j < pattern->variables; j++) {
        int k = s->position[j];
        a->width[j] =
            a->left_start[k + 1] - a->left_start[k] == 1 && a->length[k] <= LG_SHORT_COLUMN;
        followed[j] = 0;
    }
    for (int i = pattern->variables; i < pattern->mass_count; i++) {
        a->width[pattern->mass_row[i]] = a->width[pattern->mass_column[i]] = 0;
    }
    for (int r = 0; r < pattern->rows; r++) {
        for (int p = pattern->row_start[r]; p + 1 < pattern->row_start[r + 1]; p++) {
            followed[pattern->row_column[p]] +=
                pattern->row_column[p + 1] == pattern->row_column[p] + 1;
        }
    }
    for (int j = 0; j + 1 < pattern->variables; j++) {
        if (a->width[j] == 1 && a->width[j + 1] == 1 && a->length[s->position[j]] == followed[j] &&
            a->length[s->position[j + 1]] == followed[j]) {
            a->width[j] = a->width[j + 1] = 2;
        }
    }
}

/* Nothing updates a leaf, so it may come first. Leaves of one shape go together. */
static void put_leaves_first(const analysis *a)
{
    lg_structure *s = a->s;
    find_leaves(a);
    for (int k = 0; k < s->size; k++) {
        int j = s->order[k], width = j < s->pattern.variables ? a->width[j] : 0;
        a->keys[k] = width > 0 ? (pivot_key){-width, a->length[k], j, j} : (pivot_key){0, 0, k, j};
        s->leaves += width > 0;
    }
    take_order_of_keys(a);
}

/* The index among the factor's numbers of the entry at two pivots. */
static int number_at(const lg_structure *s, int x, int y)
{
    if (x == y) {
        return x;
    }
    int column = x < y ? x : y, row = x < y ? y : x;
    int low = s->start[column], high = s->start[column + 1] - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (s->below[middle] < row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return s->size + low;
}

static void plan_moves(const analysis *a)
{
    lg_structure *s = a->s;
    for (int i = 0; i < lg_pattern_entries(&s->pattern); i++) {
        int x = s->position[a->first[i]], y = s->position[a->second[i]], home = number_at(s, x, y);
        if (x >= s->leaves && y >= s->leaves) {
            s->moved[s->moved_count++] = (lg_move){i, home};
            s->moved_diagonal += x == y;
        } else if (x != y) {
            a->source[home - s->size] = i;
        }
    }
}

static void plan_leaves(const analysis *a)
{
    lg_structure *s = a->s;
    int *source = s->leaf_sources, *unknown = s->leaf_unknowns;
    lg_leaf_run *run = NULL;
    for (int k = 0; k < s->leaves; k = run->end) {
        int width = a->width[s->order[k]], length = a->length[k];
        if (!run || run->width != width || run->length != length) {
            run = &s->leaf_runs[s->leaf_run_count++];
            *run = (lg_leaf_run){k, k, length, width, (int)(unknown - s->leaf_unknowns)};
        }
        run->end += width;
        *source++ = *unknown++ = s->order[k];
        for (int p = s->start[k]; p < s->start[k + 1]; p++, source++) {
            source[0] = a->source[p];
            source[length] = s->below[p];
            *unknown++ = s->below_unknown[p];
        }
        source += length;
    }
}

static void plan_updates(const analysis *a)
{
    lg_structure *s = a->s;
    int *target = s->targets;
    for (int k = 0; k < s->size; k++) {
        bool pulled = s->start[k + 1] - s->start[k] > LG_SHORT_COLUMN;
        bool is_second = k < s->leaves && a->width[s->order[k]] == 2 && k % 2 == 1;
        for (int p = s->start[k]; p < s->start[k + 1]; p++) {
            s->below_unknown[p] = s->order[s->below[p]];
            s->pull_start[s->below[p] + 2] += pulled;
            for (int q = p + 1; q < s->start[k + 1] && !pulled && !is_second; q++) {
                *target++ = number_at(s, s->below[p], s->below[q]);
            }
        }
    }
    for (int k = 0; k < s->size; k++) {
        s->pull_start[k + 2] += s->pull_start[k + 1];
    }
    for (int k = 0; k < s->size; k++) {
        bool pulled = s->start[k + 1] - s->start[k] > LG_SHORT_COLUMN;
        for (int p = s->start[k]; p < s->start[k + 1] && pulled; p++) {
            int slot = s->pull_start[s->below[p] + 1]++;
            s->pull_column[slot] = k;
            s->pull_entry[slot] = p;
        }
    }
}

/* Counts the runs, and stores them if `runs` is not null. */
static int find_runs(const lg_structure *s, lg_column_run *runs)
{
    int count = 0, previous = 0;
    for (int k = s->leaves; k < s->size; k++) {
        int length = s->start[k + 1] - s->start[k];
        if (length > LONGEST_UNROLLED || s->pull_start[k + 1] > s->pull_start[k]) {
            length = LG_MIXED_COLUMNS;
        } else if (length == 1 && s->below[s->start[k]] == k + 2) {
            length = LG_BAND;
        }
        bool opens = count == 0 || length != previous;
        count += opens;
        previous = length;
        if (runs) {
            runs[count - 1] = (lg_column_run){opens ? k : runs[count - 1].first, k + 1, length};
        }
    }
    return count;
}

static bool allocate_columns(const analysis *a)
{
    lg_structure *s = a->s;
    long long entries = 0, targets = 0, pulls = 0;
    for (int k = 0; k < s->size; k++) {
        long long length = a->length[k];
        entries += length;
        targets += length <= LG_SHORT_COLUMN ? length * (length - 1) / 2 : 0;
        pulls += length > LG_SHORT_COLUMN ? length : 0;
        s->work += (double)length * (double)(length + 3) / 2;
        if (entries > MAX_FACTOR_ENTRIES) {
            return false;
        }
        s->start[k + 1] = (int)entries;
    }
    s->below = LG_TAKE(&s->pool, int, entries);
    s->below_unknown = LG_TAKE(&s->pool, int, entries);
    s->targets = LG_TAKE(&s->pool, int, targets);
    s->pull_column = LG_TAKE(&s->pool, int, pulls);
    s->pull_entry = LG_TAKE(&s->pool, int, pulls);
    int of_leaves = s->start[s->leaves];
    s->moved = LG_TAKE(&s->pool, lg_move, lg_pattern_entries(&s->pattern) - s->leaves - of_leaves);
    s->leaf_runs = LG_TAKE(&s->pool, lg_leaf_run, 2 * (LG_SHORT_COLUMN + 1));
    s->leaf_sources = LG_TAKE(&s->pool, int, s->leaves + 2LL * of_leaves);
    s->leaf_unknowns = LG_TAKE(&s->pool, int, s->leaves + of_leaves);
    return !s->pool.failed;
}

static bool analyse(lg_structure *s, lg_pool *scratch)
{
    int entries = lg_pattern_entries(&s->pattern);
    analysis a = {.s = s,
                  .first = LG_TAKE(scratch, int, entries),
                  .second = LG_TAKE(scratch, int, entries),
                  .left_start = LG_TAKE(scratch, int, s->size + 2),
                  .left = LG_TAKE(scratch, int, entries),
                  .parent = LG_TAKE(scratch, int, s->size),
                  .mark = LG_TAKE(scratch, int, s->size),
                  .length = LG_TAKE(scratch, int, s->size),
                  .width = LG_TAKE(scratch, int, s->pattern.variables),
                  .source = LG_TAKE(scratch, int, entries),
                  .keys = LG_TAKE(scratch, pivot_key, s->size)};
    if (scratch->failed) {
        return false;
    }
    list_entries(&a);
    void (*const refinements[])(const analysis *) = {sort_by_level, fold_top_band, sort_by_level,
                                                     put_leaves_first};
    for (size_t i = 0; i <= sizeof refinements / sizeof *refinements; i++) {
        if (i > 0) {
            refinements[i - 1](&a);
        }
        permute(&a);
        trace_rows(&a, NULL);
    }
    if (!allocate_columns(&a)) {
        return false;
    }
    trace_rows(&a, s->below);
    plan_moves(&a);
    plan_updates(&a);
    plan_leaves(&a);
    s->run_count = find_runs(s, NULL);
    s->runs = LG_TAKE(&s->pool, lg_column_run, s->run_count);
    return s->runs && find_runs(s, s->runs) == s->run_count;
}

static const int *copy_indices(lg_pool *pool, const int *indices, int count)
{
    return lg_pool_copy(pool, indices, (size_t)count, sizeof *indices);
}

lg_structure *lg_structure_new(const lg_pattern *pattern)
{
    lg_structure *s = calloc(1, sizeof *s);
    if (!s) {
        return NULL;
    }
    lg_pool *pool = &s->pool, scratch = {0};
    s->size = pattern->variables + pattern->rows;
    s->pattern = *pattern;
    s->pattern.mass_row = copy_indices(pool, pattern->mass_row, pattern->mass_count);
    s->pattern.mass_column = copy_indices(pool, pattern->mass_column, pattern->mass_count);
    s->pattern.row_start = copy_indices(pool, pattern->row_start, pattern->rows + 1);
    s->pattern.row_column =
        copy_indices(pool, pattern->row_column, pattern->row_start[pattern->rows]);
    s->order = LG_TAKE(pool, int, s->size);
    s->position = LG_TAKE(pool, int, s->size);
    s->start = LG_TAKE(pool, int, s->size + 1);
    s->pull_start = LG_TAKE(pool, int, s->size + 2);
    bool ok = !pool->failed && lg_order_unknowns(pattern, s->order) && analyse(s, &scratch);
    lg_pool_clear(&scratch);
    if (!ok) {
        lg_structure_free(s);
        return NULL;
    }
    return s;
}

void lg_structure_free(lg_structure *structure)
{
    if (structure) {
        lg_pool_clear(&structure->pool);
        free(structure);
    }
}

void lg_pattern_multiply(const lg_pattern *pattern, const double *values, const double *x,
                         double *y)
{
    int n = pattern->variables;
    for (int j = 0; j < n; j++) {
        y[j] = values[j] * x[j];
    }
    for (int i = n; i < pattern->mass_count; i++) {
        y[pattern->mass_row[i]] += values[i] * x[pattern->mass_column[i]];
        y[pattern->mass_column[i]] += values[i] * x[pattern->mass_row[i]];
    }
    const double *gradient = values + pattern->mass_count;
    for (int r = 0; r < pattern->rows; r++) {
        double sum = 0;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            sum += gradient[p] * x[pattern->row_column[p]];
            y[pattern->row_column[p]] += gradient[p] * x[n + r];
        }
        y[n + r] = sum;
    }
}
