/* Where along a step the contacts must next be settled. */
#pragma once

#include "events/agenda.h"

typedef enum lg_collision { LG_NO_COLLISION, LG_GAP_CLOSES, LG_MODE_ENDS } lg_collision;

/* Finds the first gap that closes, or lasting contact that ends, in (0, *to], and moves *to there.
 * The dynamics is in the step's modes. The agenda `keeps` the later collisions, if no contact
 * lasts. */
int lg_collisions_search(lg_agenda *agenda, bool keeps, double *to, lg_collision *found);
/* Goes on with such a search, after the agenda has been revised. */
int lg_collisions_resume(lg_agenda *agenda, double *to, lg_collision *found);
/* False if the search would surely find nothing: every gap is a joint's limit, and `joints`, the
 * step's path in joint coordinates, stays clear of them. The banks must look at the step's end. */
bool lg_collisions_within_reach(lg_contacts *contacts, const lg_path *joints);
