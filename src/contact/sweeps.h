/* The problem of cone.h for one cluster, by sweeps whose cost is proportional to its points.
 *
 * A sweep is one of projected Gauss-Seidel. Each is followed by a step along the conjugate
 * direction of the changes so far (Silcowitz-Hansen, Niebe and Erleben 2010), so a stack of n
 * bodies needs some n sweeps and not n^2. Whatever they have reached, no point pulls or leaves its
 * friction cone. */
#pragma once

#include "contact/points.h"

/* A cluster's rows, packed for vector instructions. Written only by sweeps.c. */
typedef struct lg_sweeps {
    LG_LIST(struct lg_packed_point) points;
    lg_doubles rows;    /* by point: its columns of G, then its blocks of M^-1 G' */
    lg_ints places;     /* by point: where those act in the packed velocities */
    lg_doubles vectors; /* the iterate, the one before it, and the conjugate direction */
    int velocities;     /* packed: island after island, each padded to a block of four */
    int *place_of;      /* by velocity: 1 + its packed place; zero between uses */
} lg_sweeps;

void lg_sweeps_release(lg_sweeps *sweeps);
/* Packs a cluster's rows: its normals alone, unless `friction`. False when out of memory. */
bool lg_sweeps_pack(lg_contacts *contacts, int cluster, bool friction);
/* Then improves the points' forces, with each point's bias as b, until a sweep changes no rate by
 * more than `goal` times the point's tolerance, or for `most` sweeps. Returns the last such
 * multiple. */
double lg_sweeps_solve(lg_contacts *contacts, double goal, int most);
