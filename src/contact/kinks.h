/* Scripted gaps and slips with abs, min, max, ifelse, sign or floor in them.
 *
 * Their rows keep the branch that each switch had when the contacts were settled, so that a step is
 * smooth, and a lasting contact ends where a switch changes. At the bottom of a valley two branches
 * bear at once: the one that was left stays on as the law's second site.
 */
#pragma once

#include "contact/set.h"

/* The outputs for each switch: its value now, two margins that are positive on its branch, and the
 * size of its operand's gradient and of its terms. */
enum {
    LG_KINK_LIVE,
    LG_KINK_LOWER,
    LG_KINK_UPPER,
    LG_KINK_SLOPE,
    LG_KINK_MAGNITUDE,
    LG_KINK_OUTPUTS
};

/* The switches of kinematics that are being made. Starts as {0}; free its lists. */
typedef struct lg_kinks {
    lg_ints held, outputs;
} lg_kinks;

/* In place: makes the expressions' switches keep their branches. A failure is kept in the graph. */
void lg_kinks_hold(lg_kinks *kinks, lg_graph *graph, int count, lg_expr *expressions);

/* The branches of one run. kinks.c owns them. */
typedef struct lg_branches {
    double *values; /* from each law's `first_branch` */
    int *bearing;   /* by law: how many branches bore, if it has a second site; else 0 */
} lg_branches;

/* Points the banks at the branches of a scripted site. */
void lg_kinks_look(const lg_contacts *contacts, lg_site site);
/* Gives every switch the branch that it has on the banks, while the points are still the last ones.
 * A branch that bore and is left becomes that of the law's second site. */
void lg_kinks_advance(lg_contacts *contacts);
/* lg_lasting_margins for a scripted site's switches. */
int lg_kinks_margins(const lg_contacts *contacts, lg_site site, double *values, double *slacks);
