/* The choice of instruction set, which is made at run time. */
#pragma once

#include <stdbool.h>

#define LG_INLINE static inline __attribute__((always_inline))

/* A function marked LG_WIDE may be called only if lg_has_wide_vectors(). */
#ifdef __x86_64__
#define LG_WIDE __attribute__((target("avx2")))
#define lg_has_wide_vectors() (__builtin_cpu_supports("avx2") != 0)
#else
#define LG_WIDE
#define lg_has_wide_vectors() false
#endif

/* Four doubles at any address of a double. */
typedef double lg_quad __attribute__((vector_size(32), aligned(8)));
