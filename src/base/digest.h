/* Digests of 64 bits that are the same on every machine. They tell accidents apart, not forgeries.
 * Stored sweeps hold them, so they must never change. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* FNV-1a */
static inline uint64_t lg_digest_bytes(const char *bytes, size_t length)
{
    uint64_t digest = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++) {
        digest = (digest ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    }
    return digest;
}

/* Takes one more word into a digest, through the mixing function of SplitMix64. */
static inline uint64_t lg_digest_word(uint64_t digest, uint64_t word)
{
    uint64_t z = (digest * 0x9e3779b97f4a7c15U + 1) ^ word;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

/* The number is rounded to leave out its last `ignored` bits. */
static inline uint64_t lg_digest_number(uint64_t digest, double number, int ignored)
{
    uint64_t bits = 0;
    if (number != 0) {
        memcpy(&bits, &number, sizeof bits);
    }
    return lg_digest_word(digest, (bits + ((uint64_t)1 << ignored >> 1)) >> ignored);
}
