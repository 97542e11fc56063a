/* Tables that find a part by its name, and the users of a part. Each is brought up to date when it
 * is consulted, so a model that is never searched pays nothing. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

/* A part, or one of its variables. The entries of a key form a chain. */
typedef struct lg_index_entry {
    int part;
    int variable; /* an index in the graph's variables, or LG_NONE */
    int next;     /* or LG_NONE */
} lg_index_entry;

typedef struct lg_index {
    lg_map first; /* by key */
    LG_LIST(lg_index_entry) entries;
    int parts, variables, bounds; /* how many of the model's it has taken in */
} lg_index;

/* Adds an entry, unless it is the key's latest. False when out of memory. */
bool lg_index_add(lg_index *index, uint64_t key, int part, int variable);
/* Frees it, and leaves it empty. */
void lg_index_clear(lg_index *index);
