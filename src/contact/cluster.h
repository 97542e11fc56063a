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
    lg_cone_problem problem;
    int *last_point; /* by island: 1 + the index of its last point; zero between uses */
    double *motion;  /* by velocity; zero between uses */
} lg_clusters;

int lg_clusters_find(lg_contacts *contacts);
/* Builds a cluster's Delassus matrix. The solver's tolerance scales with the points' typical
 * speeds, or, if `accelerations` is set, with their typical accelerations. */
int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations);
/* After lg_cluster_prepare: solves with each point's bias as b, and sets its force. False if no
 * solution is found. */
bool lg_cluster_solve(lg_contacts *contacts, int cluster);
/* Fails with "the contacts of 'a', 'b' `what`". */
int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what);
