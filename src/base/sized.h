/* Structures that cross the public interface with their size, so that they can gain fields.
 *
 * A field is only ever added at the end, and at a multiple of 8 bytes: the padding at the end of an
 * older program's structure may hold anything. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <string.h>

/* The size of a structure whose last field was `field`. */
#define LG_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Copies as much of a structure as both sides have. */
static inline void lg_copy_common(void *to, size_t to_size, const void *from, size_t from_size)
{
    memcpy(to, from, to_size < from_size ? to_size : from_size);
}

/* Writes a structure of ours to the caller's. Fields that only the caller knows become zero. */
static inline void lg_give_sized(void *to, int size, const void *from, size_t known)
{
    if (size > 0) {
        memset(to, 0, (size_t)size);
        lg_copy_common(to, (size_t)size, from, known);
    }
}

/* Lays the caller's options over our defaults. Both begin with their size, as an int. */
static inline int lg_take_options(void *defaults, const void *given, const char *initializer,
                                  lg_error *error)
{
    int known = *(int *)defaults, size = given ? *(const int *)given : 0;
    if (size < (int)sizeof size || size > known) {
        return LG_FAIL(error, LG_INVALID,
                       "the options must start from %s(), with a header no newer than the library",
                       initializer);
    }
    memcpy(defaults, given, (size_t)size);
    *(int *)defaults = known;
    return LG_OK;
}
