/* The broad phase: the pairs of solids that are near each other (Verlet's list).
 *
 * The list is made for enlarged bounding balls, and is rebuilt when a solid may leave its ball. It
 * omits only pairs that cannot touch, and is sorted, so results do not depend on when it was built.
 */
#pragma once

#include "collide/scene.h"

typedef struct lg_pair {
    int law, a, b;
} lg_pair;

/* Starts as {0}. */
typedef struct lg_neighbours {
    bool valid;
    LG_LIST(lg_pair) pairs;
    LG_LIST(struct lg_fat_ball) balls; /* by solid */
    LG_LIST(struct lg_span) spans;
} lg_neighbours;

/* Afterwards the list has every pair that can touch while each solid stays within its pose's
 * `travel`. False when out of memory. */
bool lg_neighbours_update(lg_neighbours *list, const lg_scene *scene);
void lg_neighbours_release(lg_neighbours *list);
