/* Scripted gaps and slips with abs, min, max, ifelse, sign or floor in them.
 *
 * Their rows keep the branch that each switch had when the contacts were settled, so that a step is
 * smooth, and a lasting contact ends where a switch changes. At the bottom of a valley two branches
 * carry load at once: the previous branch is kept as the law's second site. */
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

/* The switches found while a site's kinematics are derived. Starts as {0}; free its lists. */
typedef struct lg_kinks {
    lg_ints held, outputs;
} lg_kinks;

/* Replaces each switch in the expressions by a held branch. A failure is kept in the graph. */
void lg_kinks_hold(lg_kinks *kinks, lg_graph *graph, int count, lg_expr *expressions);

/* The branch that each switch holds in one run. Written by kinks.c. */
typedef struct lg_branches {
    double *values; /* from each law's `first_branch` */
    int *bearing;   /* by law: how many branches were in contact, if it has a second site; else 0 */
} lg_branches;

/* The branches of a scripted site, for LG_BANK_BRANCH. */
double *lg_kinks_branches(const lg_contacts *contacts, lg_site site);
/* Updates every switch to its branch at the banks' state. Call it before the points are rebuilt. If
 * a law in contact changes branch, the previous branch becomes its second site. */
void lg_kinks_advance(lg_contacts *contacts);
/* lg_lasting_margins for a scripted site's switches. */
int lg_kinks_margins(const lg_contacts *contacts, lg_site site, double *values, double *slacks);
