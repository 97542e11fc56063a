/* The one owner of the forces that contacts exert between stops.
 *
 * Lasting contact and time stepping each decide the forces of their points, and hand them in here.
 * From here alone they reach the equations of motion and the reactions that scripts read.
 */
#pragma once

#include "contact/points.h"

typedef struct lg_contact_forces {
    double *applied;  /* by velocity: all that the held rows' multipliers do not give */
    double *reported; /* by entry of LG_BANK_MULTIPLIER after the system's rows */
    /* The held rows, as the dynamics borrows them. */
    lg_ints start, column, part;
    LG_LIST(bool) holonomic;
    bool installed; /* whether it has them */
} lg_contact_forces;

void lg_forces_clear(lg_contacts *contacts);
void lg_forces_serialize(lg_contacts *contacts, lg_archive *archive);
/* Applies a force on one row of a point. */
void lg_forces_apply(lg_contacts *contacts, const lg_contact_point *point, int row, double size);
/* Adds a point's force, by row, to what its law reports. */
void lg_forces_report(lg_contacts *contacts, const lg_contact_point *point, const double *force);
/* Copies what is reported to the banks. */
void lg_forces_show(const lg_contacts *contacts);

/* Gives the dynamics these forces and the rows of the points' modes, or takes them away. */
int lg_forces_install(lg_contacts *contacts);
int lg_forces_withdraw(lg_contacts *contacts);
