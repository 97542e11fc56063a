/* The forces that contacts exert during integration steps. Lasting contact and time stepping both
 * store their forces here. The equations of motion and the reactions that scripts read take them
 * only from here. */
#pragma once

#include "contact/points.h"

typedef struct lg_contact_forces {
    double *applied;  /* by velocity: the contact force not given by the held rows' multipliers */
    double *reported; /* by entry of LG_BANK_MULTIPLIER after the system's rows */
    /* The held rows (the gaps and slips constrained to zero). The dynamics points into these. */
    lg_ints start, column, part;
    LG_LIST(bool) holonomic;
    bool installed; /* whether the dynamics has these rows */
} lg_contact_forces;

void lg_forces_clear(lg_contacts *contacts);
void lg_forces_serialize(lg_contacts *contacts, lg_archive *archive);
/* Applies a force on one row of a point. */
void lg_forces_apply(lg_contacts *contacts, const lg_contact_point *point, int row, double size);
/* Adds a point's force, by row, to what its law reports. */
void lg_forces_report(lg_contacts *contacts, const lg_contact_point *point, const double *force);
/* Copies `reported` to LG_BANK_MULTIPLIER. */
void lg_forces_show(const lg_contacts *contacts);

/* Gives the dynamics these forces and the rows of the points' modes, or takes them away. */
int lg_forces_install(lg_contacts *contacts);
int lg_forces_withdraw(lg_contacts *contacts);
