/* The active points, in clusters that do not act on each other. Each cluster is one problem of
 * cone.h, whether it is posed in impulses or in forces. */
#pragma once

#include "contact/cone.h"
#include "contact/points.h"

/* cluster.c owns it. */
typedef struct lg_clusters {
    int count;
    int *start, *members; /* in `room`; see lg_partition_list */
    lg_ints room;
    lg_cone_problem problem;
    int *last_point; /* by island, from 1; zero between uses */
    double *motion;  /* by velocity; zero between uses */
} lg_clusters;

int lg_clusters_find(lg_contacts *contacts);
/* Builds a cluster's Delassus matrix. What counts as noise follows the points' speeds, or with
 * `accelerations` their accelerations. */
int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations);
/* Then takes each point's bias, and gives its force. False if there is no solution. */
bool lg_cluster_solve(lg_contacts *contacts, int cluster);
/* Fails with "the contacts of 'a', 'b' `what`". */
int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what);
