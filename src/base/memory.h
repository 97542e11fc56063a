/* Growing arrays, and pools whose blocks are freed together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A growing array. It starts as {0} and ends with free(list.at). */
#define LG_LIST(type)                                                                              \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        int count, capacity;                                                                       \
    }

typedef LG_LIST(int) lg_ints;
typedef LG_LIST(double) lg_doubles;

/* For qsort and bsearch, on indices, or on structs that begin with one. */
static inline int lg_compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Makes room for `wanted` items in the array whose pointer is at `items`. False if it cannot. */
bool lg_grow(void *items, int *capacity, long long wanted, size_t size);

#define LG_RESERVE(list, wanted)                                                                   \
    (((list).at && (wanted) <= (list).capacity) ||                                                 \
     lg_grow((void *)&(list).at, &(list).capacity, (wanted), sizeof *(list).at))

/* Appends a value. False, with the list unchanged, when out of memory. */
#define LG_PUSH(list, ...)                                                                         \
    (LG_RESERVE(list, (list).count + 1LL) &&                                                       \
     ((list).at[(list).count] = (__VA_ARGS__), ++(list).count))

/* Starts as {0}. Allocate everything, then test `failed` once, before any block is used. */
typedef struct lg_pool {
    struct lg_block *newest;
    size_t bytes;
    bool failed;
} lg_pool;

/* Zeroed memory for `count` items, which may be none; null when out of memory. */
void *lg_pool_take(lg_pool *pool, size_t count, size_t size);
void *lg_pool_copy(lg_pool *pool, const void *items, size_t count, size_t size);
/* Frees every block, and leaves the pool ready for use. */
void lg_pool_clear(lg_pool *pool);

#define LG_TAKE(pool, type, count) ((type *)lg_pool_take((pool), (size_t)(count), sizeof(type)))

/* A stream of plain bytes, for checkpoints. One function lists what an object carries, by calls of
 * lg_serialize, and so both saves and loads it. */
typedef struct lg_archive {
    LG_LIST(char) bytes;
    int cursor; /* while loading */
    bool loading;
    bool failed; /* out of memory */
} lg_archive;

void lg_serialize(lg_archive *archive, void *data, size_t size);

#define LG_SERIALIZE(archive, object) lg_serialize((archive), &(object), sizeof(object))
#define LG_SERIALIZE_ARRAY(archive, items, count)                                                  \
    lg_serialize((archive), (items), (size_t)(count) * sizeof *(items))
#define LG_SERIALIZE_LIST(archive, list)                                                           \
    do {                                                                                           \
        LG_SERIALIZE(archive, (list).count);                                                       \
        (archive)->failed |= !LG_RESERVE(list, (list).count);                                      \
        (list).count = (archive)->failed ? 0 : (list).count;                                       \
        LG_SERIALIZE_ARRAY(archive, (list).at, (list).count);                                      \
    } while (0)
