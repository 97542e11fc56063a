/* The contacts' generalized forces, law by law, from which part:force_on and part:torque_on are
 * made; see lg_contact_load. A point's share is G' f, whatever kind of point it is.
 *
 * A load that the model had when its system was made is among the multipliers, where the equations
 * and the analyses may read it. Only those cost a step of lasting contact anything. One that a
 * script asks of an older run is found when it is read, and put in LG_BANK_LOAD. */
#pragma once

#include "contact/points.h"

/* The generalized force, or impulse, of one law on one velocity. */
typedef struct lg_law_share {
    int law, column;
    double size;
} lg_law_share;

typedef LG_LIST(lg_law_share) lg_law_shares;

typedef struct lg_loads {
    lg_law_shares forces;   /* of the last step, in time stepping; else of the last reading */
    lg_law_shares impulses; /* of the impacts in the log */
    int *latest;            /* by velocity: where a share of it was last put */
    lg_doubles bank;        /* LG_BANK_LOAD */
} lg_loads;

/* Gives the set the places of its loads. False when out of memory. */
bool lg_loads_place(lg_contact_set *set);
/* A load's index among the multipliers, or LG_NONE. */
static inline int lg_load_index(const lg_contact_set *set, int law, int column)
{
    return set->laws[law].has_loads ? lg_map_find(&set->load_of, lg_pair_key(law, column))
                                    : LG_NONE;
}

/* Adds G' f to the loads among some multipliers, of which `multipliers` begins at `first`. */
void lg_loads_report(const lg_contacts *contacts, const lg_contact_point *point,
                     const double *force, double *multipliers, int first);
/* Adds G' f to a list, which must have room for the point's width. Dry friction adds nothing. */
void lg_loads_share(lg_contacts *contacts, const lg_contact_point *point, const double *force,
                    lg_law_shares *shares);
void lg_loads_release(lg_loads *loads);
