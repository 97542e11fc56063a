/* The choice of instruction set, which is made at run time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h> /* for __GLIBC__ */

#define LG_INLINE static inline __attribute__((always_inline))

/* A function marked LG_WIDE may be called only if lg_has_wide_vectors(), and likewise one marked
 * LG_WIDEST, whose vectors hold eight doubles. */
#ifdef __x86_64__
#define LG_WIDE __attribute__((target("avx2")))
#define lg_has_wide_vectors() (__builtin_cpu_supports("avx2") != 0)
#define LG_WIDEST __attribute__((target("avx512f")))
#define lg_has_widest_vectors() (__builtin_cpu_supports("avx512f") != 0)
#else
#define LG_WIDE
#define lg_has_wide_vectors() false
#define LG_WIDEST
#define lg_has_widest_vectors() false
#endif

#if defined(__has_feature) && !defined(__SANITIZE_THREAD__)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1 /* NOLINT(bugprone-reserved-identifier): as gcc says it */
#endif
#endif

/* Compiles a function for wide vectors too, and the loader picks one. Only glibc's loader can, and
 * ThreadSanitizer starts too late for it. Loops over lanes can fill vectors of eight.
 *
 * The function must be static, or gcc exports it. No other such function may have its name, since
 * clang makes the name of its resolver global; .ci/layers checks that. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define LG_VECTORIZED __attribute__((target_clones("avx2", "default")))
#define LG_LANE_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define LG_VECTORIZED
#define LG_LANE_VECTORIZED
#endif

/* In bytes. Some processors fetch their lines of 64 in pairs. */
enum { LG_CACHE_LINE = 128 };

/* Four doubles at any address of a double. */
typedef double lg_quad __attribute__((vector_size(32), aligned(8)));
