#include "model/index.h"

#include <stdlib.h>

bool lg_index_add(lg_index *index, uint64_t key, int part, int variable)
{
    int *first = lg_map_entry(&index->first, key);
    if (!first) {
        return false;
    }
    const lg_index_entry *latest = *first >= 0 ? &index->entries.at[*first] : NULL;
    if (latest && latest->part == part && latest->variable == variable) {
        return true;
    }
    if (!LG_PUSH(index->entries, (lg_index_entry){part, variable, *first})) {
        return false;
    }
    *first = index->entries.count - 1;
    return true;
}

void lg_index_clear(lg_index *index)
{
    free(index->first.slots);
    free(index->entries.at);
    *index = (lg_index){0};
}
