/* Where along a step the contacts must next be settled. */
#pragma once

#include "contact/contacts.h"
#include "events/search.h"

/* If a gap closes or a mode ends in (0, *to], sets *found and moves *to there. The dynamics is in
 * the step's modes; `y` is scratch for one state. Later results may depend on this call only
 * through what lg_contacts_serialize carries, and through a note for the lg_contacts_settle that
 * follows at once. Another event may come first, so that note is only a hint. */
int lg_collisions_search(lg_contacts *contacts, lg_dynamics *dynamics, lg_path *path, double *y,
                         double *to, bool *found);
