/* How the library reports a failure: a status from lagrange.h, and a message. */
#pragma once

#include "include/lagrange.h"

#include <assert.h>
#include <stdbool.h>

/* An invariant of our own, never a check of input. Only checked builds evaluate it, so it may be
 * costly. The Makefile says which builds those are. */
#ifdef LG_CHECKED
#define LG_ASSERT(condition) assert(condition)
#else
#define LG_ASSERT(condition) ((void)(0 && (condition)))
#endif

typedef struct lg_error {
    char message[1024];
    /* What callers need to know of the failure. The message cannot tell them, as it may quote any
     * name of the user's. */
    bool has_time;   /* the message says when in a motion it happened */
    bool is_grazing; /* no derivative exists, since the motion only touches a surface */
} lg_error;

/* Writes the message, with a decimal point in any locale, and clears the flags. An argument may be
 * the old message. */
void lg_error_format(lg_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets the message and gives the status. */
#define LG_FAIL(error, status, ...) (lg_error_format((error), __VA_ARGS__), (status))

/* The same, for a message that gives its own time. */
#define LG_FAIL_TIMED(error, status, ...)                                                          \
    (lg_error_format((error), __VA_ARGS__), (error)->has_time = true, (status))

static inline int lg_no_memory(lg_error *error)
{
    return LG_FAIL(error, LG_NO_MEMORY, "out of memory");
}

/* Returns LG_NO_MEMORY from the enclosing function, unless `allocated` is true. */
#define LG_NEED_MEMORY(error, allocated) LG_TRY((allocated) ? LG_OK : lg_no_memory(error))

/* Returns the status of `call` from the enclosing function, unless it is LG_OK. */
#define LG_TRY(call)                                                                               \
    do {                                                                                           \
        int lg_try_status = (call);                                                                \
        if (lg_try_status != LG_OK) {                                                              \
            return lg_try_status;                                                                  \
        }                                                                                          \
    } while (0)
