#include "base/memory.h"

#include <assert.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct lg_block {
    struct lg_block *older;
    size_t used, size;
    max_align_t data[];
};

/* Small requests share blocks of this size. The sanitizer sees overruns only if they do not. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BLOCK = 0 };
#else
enum { SHARED_BLOCK = 4096 };
#endif

bool lg_grow(void *items, int *capacity, long long wanted, size_t size)
{
    if (wanted > INT_MAX) {
        return false;
    }
    long long room = *capacity + *capacity / 2LL + 8;
    room = room < wanted || room > INT_MAX ? wanted : room;
    void *old;
    memcpy((void *)&old, items, sizeof old);
    void *grown = realloc(old, (size_t)room * size);
    if (!grown) {
        return false;
    }
    memcpy(items, (void *)&grown, sizeof grown);
    *capacity = (int)room;
    return true;
}

void *lg_pool_take(lg_pool *pool, size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / 2 / size) {
        pool->failed = true;
        return NULL;
    }
    size_t unit = _Alignof(max_align_t), bytes = (count * size + unit - 1) / unit * unit;
    struct lg_block *block = pool->newest;
    if (!block || block->size - block->used < bytes) {
        size_t room = bytes > SHARED_BLOCK ? bytes : SHARED_BLOCK;
        block = calloc(1, sizeof *block + room);
        if (!block) {
            pool->failed = true;
            return NULL;
        }
        *block = (struct lg_block){.older = pool->newest, .size = room};
        pool->newest = block;
        pool->bytes += room;
    }
    block->used += bytes;
    return (char *)block->data + block->used - bytes;
}

void *lg_pool_copy(lg_pool *pool, const void *items, size_t count, size_t size)
{
    void *copy = lg_pool_take(pool, count, size);
    if (copy && count > 0) {
        memcpy(copy, items, count * size);
    }
    return copy;
}

void lg_pool_clear(lg_pool *pool)
{
    struct lg_block *block = pool->newest;
    *pool = (lg_pool){0};
    while (block) {
        struct lg_block *older = block->older;
        free(block);
        block = older;
    }
}

void lg_serialize(lg_archive *archive, void *data, size_t size)
{
    if (size == 0 || archive->failed) {
        return;
    }
    if (archive->loading) {
        assert(archive->cursor + size <= (size_t)archive->bytes.count);
        memcpy(data, archive->bytes.at + archive->cursor, size);
        archive->cursor += (int)size;
    } else if (LG_RESERVE(archive->bytes, archive->bytes.count + (long long)size)) {
        memcpy(archive->bytes.at + archive->bytes.count, data, size);
        archive->bytes.count += (int)size;
    } else {
        archive->failed = true;
    }
}
