/* The active points, in clusters that do not act on each other. Each cluster is one problem of
 * cone.h, whether it is posed in impulses or in forces. */
#pragma once

#include "contact/cone.h"
#include "contact/points.h"

/* Written only by cluster.c. */
typedef struct lg_clusters {
    int count;
    int *start, *members; /* in `room`; see lg_partition_list */
    lg_ints room;
    lg_ints links; /* scratch for lg_cluster_order */
    lg_cone_problem problem;
    int *last_point; /* by island: 1 + the index of its last point; zero between uses */
    double *motion;  /* by velocity; zero between uses */
} lg_clusters;

int lg_clusters_find(lg_contacts *contacts);
/* Orders a cluster's points so that its Delassus matrix is banded. Gives the multiplications that
 * one factorization of it then takes. */
int lg_cluster_order(lg_contacts *contacts, int cluster, double *work);
/* After lg_cluster_order: builds that matrix. The solver's tolerance scales with the points'
 * typical speeds, or, if `accelerations` is set, with their typical accelerations. */
int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations);
/* After lg_cluster_prepare: solves with each point's bias as b, and sets its force. False if no
 * solution is found. If `warm`, it seeks the solution nearest to the points' forces, briefly. */
bool lg_cluster_solve(lg_contacts *contacts, int cluster, bool warm);
/* lg_cluster_order and lg_cluster_prepare, for exact contact. It fails if the cluster is too large.
 */
int lg_cluster_pose(lg_contacts *contacts, int cluster, bool accelerations);
/* How a cluster is to bounce. */
typedef struct lg_bounce {
    double direction; /* of time */
    bool elastic;     /* whether the restitutions count */
} lg_bounce;

/* Sets the points' impulses, from their rates before, and from their biases: the rates that they
 * would have after with no impulse. Sweeps start from the points' forces. `miss` is the error that
 * is left, in the points' tolerances; infinite if an exact solve has failed. */
int lg_cluster_bounce(lg_contacts *contacts, int cluster, const lg_bounce *bounce, double *miss);

/* Once a time step: adds to the work that lg_cluster_bounce may spend on Newton's method. */
void lg_bounce_add_budget(lg_contacts *contacts);

#define LG_WEDGED                                                                                  \
    "cannot be kept from closing by any impulse: the mechanism is driven into a wall, or is "      \
    "wedged"

/* Fails with "the contacts of 'a', 'b' `what`". */
int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what);
