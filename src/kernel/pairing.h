/* One program at two states, of which the second is so far known only in part.
 *
 * The early half does all that reads only the known part, for both states at once, in vectors of
 * two. The late half then finishes one state. Each number comes from the same operations as in the
 * whole program, and so has the same bits. Only native code has these halves. */
#pragma once

#include "kernel/batch.h"
#include "kernel/layout.h"

/* The early half finds the second state in the bank `spare`, with its time after it, and leaves
 * pairs of numbers in the scratch. For the late half, `spare` points at the first pair's first or
 * second number. */
typedef struct lg_pairing {
    int state, rate, spare; /* banks */
    int length, known;      /* of the state's entries, the first `known` are early */
    lg_place time;
    int unwanted; /* the late half stores neither to this bank, nor the known entries' rates */
} lg_pairing;

/* Raise it whenever the halves are to be called in another way, or cached ones would be used. */
enum { LG_PAIRING_FORM = 2 };

/* A batch of one term, which shares the program's constants and functions. */
typedef struct lg_half {
    lg_batch batch;
    lg_batch_data data;
    lg_layout layout;
} lg_half;

/* Where the early half finds the second state's value of a place; LG_NONE if it is not known. */
lg_place lg_pairing_twin(const lg_pairing *pairing, lg_place place);
/* How many operations are early. 0 unless the program is a single term, or when out of memory. */
int lg_pairing_count_early(const lg_pairing *pairing, const lg_program *program);
/* The halves live in the pool; `late` may be null. False when out of memory. */
bool lg_pairing_split(const lg_pairing *pairing, const lg_program *program, bool overlaps,
                      lg_pool *pool, lg_half *early, lg_half *late);
