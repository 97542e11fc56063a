/* Finding the patterns in a batch's places and constants, so as to store and load less. */
#include "kernel/batch.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEARCH_DEPTH = 128, /* a column is compared with so many others, to keep packing linear */
    ANCHOR_REACH = 16,
};

static int index_at(const lg_batch *batch, int term, int column)
{
    return batch->indices.at[(size_t)term * lg_batch_column_count(batch) + column];
}

static int offset_at(const lg_batch *batch, int term, int column)
{
    return index_at(batch, term, column) - index_at(batch, 0, column);
}

static bool has_stride(const lg_batch *batch, int column, int stride)
{
    for (int i = 1; i < batch->count; i++) {
        if (index_at(batch, i, column) - index_at(batch, i - 1, column) != stride) {
            return false;
        }
    }
    return true;
}

static bool same_offsets(const lg_batch *batch, int a, int b)
{
    for (int i = 1; i < batch->count; i++) {
        if (offset_at(batch, i, a) != offset_at(batch, i, b)) {
            return false;
        }
    }
    return true;
}

static int first_compared(int column)
{
    return column > SEARCH_DEPTH ? column - SEARCH_DEPTH : 0;
}

/* Gives column c a stride, an earlier column's list, or else a new list. */
static void find_pattern(lg_batch *batch, int c, int *list_count)
{
    lg_column *column = &batch->columns[c];
    int stride = batch->count > 1 ? offset_at(batch, 1, c) : 0;
    column->list = LG_NONE;
    if (has_stride(batch, c, stride)) {
        column->stride = stride;
        return;
    }
    for (int other = first_compared(c); other < c; other++) {
        if (batch->columns[other].list != LG_NONE && same_offsets(batch, other, c)) {
            column->list = batch->columns[other].list;
            return;
        }
    }
    column->list = (*list_count)++;
}

static int find_anchor(const lg_batch *batch, int c)
{
    const lg_column *column = &batch->columns[c];
    for (int k = first_compared(c); k < c && batch->count > 1; k++) {
        const lg_column *other = &batch->columns[k];
        if (other->anchor == k && other->bank == column->bank && other->list == column->list &&
            other->stride == column->stride &&
            abs(index_at(batch, 0, k) - index_at(batch, 0, c)) <= ANCHOR_REACH) {
            return k;
        }
    }
    return c;
}

typedef struct span {
    int first, last;
} span;

static span span_of(const lg_batch *batch, int column)
{
    span result = {index_at(batch, 0, column), index_at(batch, 0, column)};
    for (int i = 1; i < batch->count; i++) {
        int index = index_at(batch, i, column);
        result.first = index < result.first ? index : result.first;
        result.last = index > result.last ? index : result.last;
    }
    return result;
}

static void find_lone_outputs(lg_batch *batch)
{
    int count = batch->code.outputs.count;
    if (batch->count == 1 || count > SEARCH_DEPTH) {
        return;
    }
    lg_column *outputs = batch->columns + batch->code.input_count;
    span spans[SEARCH_DEPTH];
    for (int a = 0; a < count; a++) {
        spans[a] = span_of(batch, batch->code.input_count + a);
    }
    for (int a = 0; a < count; a++) {
        int stride = outputs[a].stride;
        outputs[a].alone = stride != 0;
        for (int b = 0; b < count && outputs[a].alone; b++) {
            bool apart = outputs[a].bank != outputs[b].bank || spans[a].last < spans[b].first ||
                         spans[b].last < spans[a].first;
            bool interleaved =
                outputs[b].stride == stride && (spans[a].first - spans[b].first) % stride != 0;
            outputs[a].alone = a == b || apart || interleaved;
        }
    }
}

static bool pack_places(lg_batch *batch, lg_batch_data *data, lg_pool *pool)
{
    int column_count = lg_batch_column_count(batch), list_count = 0;
    for (int c = 0; c < column_count; c++) {
        find_pattern(batch, c, &list_count);
        batch->columns[c].anchor = find_anchor(batch, c);
    }
    find_lone_outputs(batch);
    int *offsets = LG_TAKE(pool, int, (size_t)list_count * batch->count);
    data->offsets = offsets;
    data->starts = lg_pool_copy(pool, batch->indices.at, (size_t)column_count, sizeof(int));
    if (pool->failed) {
        return false;
    }
    for (int c = 0, list = 0; c < column_count; c++) {
        if (batch->columns[c].list == list) {
            for (int i = 0; i < batch->count; i++) {
                *offsets++ = offset_at(batch, i, c);
            }
            list++;
        }
    }
    return true;
}

static bool varies(const lg_batch *batch, int k)
{
    const unsigned char *first = (const unsigned char *)(batch->constants.at + k);
    size_t row = (size_t)batch->code.constant_count * sizeof(double);
    for (int i = 1; i < batch->count; i++) {
        if (memcmp(first, first + i * row, sizeof(double)) != 0) {
            return true;
        }
    }
    return false;
}

static bool pack_constants(lg_batch *batch, lg_batch_data *data, lg_pool *pool)
{
    int count = batch->code.constant_count, list_count = 0;
    batch->varying_lists = LG_TAKE(pool, int, count);
    data->constants = lg_pool_copy(pool, batch->constants.at, (size_t)count, sizeof(double));
    if (pool->failed) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        batch->varying_lists[k] = varies(batch, k) ? list_count++ : LG_NONE;
    }
    double *varying = LG_TAKE(pool, double, (size_t)list_count * batch->count);
    data->varying = varying;
    if (!varying) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        for (int i = 0; i < batch->count && batch->varying_lists[k] != LG_NONE; i++) {
            *varying++ = batch->constants.at[(size_t)i * count + k];
        }
    }
    return true;
}

bool lg_batch_pack(lg_batch *batch, lg_batch_data *data, lg_pool *pool)
{
    data->count = batch->count;
    data->functions = batch->code.functions.at;
    bool packed = pack_places(batch, data, pool) && pack_constants(batch, data, pool);
    free(batch->indices.at);
    free(batch->constants.at);
    batch->indices = (lg_ints){0};
    batch->constants = (lg_doubles){0};
    return packed;
}
