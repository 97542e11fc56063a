#include "base/map.h"

#include <stdbool.h>
#include <stdlib.h>

struct lg_map_slot {
    uint64_t key;
    int index;
    bool used;
};

static struct lg_map_slot *find_slot(const lg_map *map, uint64_t key)
{
    for (unsigned i = (unsigned)(key * 0x9E3779B97F4A7C15U >> 32U);; i++) {
        struct lg_map_slot *slot = &map->slots[i & (map->size - 1)];
        if (!slot->used || slot->key == key) {
            return slot;
        }
    }
}

static bool double_size(lg_map *map)
{
    lg_map larger = {.size = map->size ? 2 * map->size : 64, .count = map->count};
    larger.slots = larger.size > map->size ? calloc(larger.size, sizeof *larger.slots) : NULL;
    if (!larger.slots) {
        return false;
    }
    for (unsigned i = 0; i < map->size; i++) {
        if (map->slots[i].used) {
            *find_slot(&larger, map->slots[i].key) = map->slots[i];
        }
    }
    free(map->slots);
    *map = larger;
    return true;
}

int *lg_map_entry(lg_map *map, uint64_t key)
{
    if (map->count >= map->size / 2 && !double_size(map)) {
        return NULL;
    }
    struct lg_map_slot *slot = find_slot(map, key);
    if (!slot->used) {
        *slot = (struct lg_map_slot){key, -1, true};
        map->count++;
    }
    return &slot->index;
}

int lg_map_find(const lg_map *map, uint64_t key)
{
    const struct lg_map_slot *slot = map->size > 0 ? find_slot(map, key) : NULL;
    return slot && slot->used ? slot->index : -1;
}
