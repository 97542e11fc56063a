/* Where along a step the contacts must next be settled. */
#pragma once

#include "contact/contacts.h"
#include "events/search.h"

typedef enum lg_collision { LG_NO_COLLISION, LG_GAP_CLOSES, LG_MODE_ENDS } lg_collision;

/* Finds the first gap that closes, or lasting contact that ends, in (0, *to], and moves *to there.
 * The dynamics is in the step's modes; `y` is scratch for one state. */
int lg_collisions_search(lg_contacts *contacts, lg_path *path, double *y, double *to,
                         lg_collision *found);
