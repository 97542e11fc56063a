/* The modes of dx/dt = A x, where x is some coordinates and then some velocities. */
#pragma once

#include "model/model.h"

/* The asymmetry of a stiffness that counts as rounding. */
#define LG_SYMMETRIC 1e-11

typedef struct lg_shaped_mode {
    lg_vibration vibration;
    double *re, *im; /* the eigenvector of its first eigenvalue */
    int rank;        /* or else its index in an lg_conservative */
} lg_shaped_mode;

/* The undamped mode with this square of its frequency, which may be negative. */
lg_vibration lg_vibration_of_square(double square);

typedef struct lg_vibrating {
    int coordinates, velocities; /* the second is the number of modes */
    double *a;                   /* by rows */
    const double *unit;          /* by entry of x: a natural change */
    double frequency;            /* a natural rate */
    lg_shaped_mode *modes;       /* the result, in no order */
    lg_pool *pool;               /* for the eigenvectors */
    lg_model *model;             /* for its observer and its error */
} lg_vibrating;

/* Whether A is [0 1; W 0]. */
bool lg_roots_are_undamped(const lg_vibrating *problem);
/* For such an A, and the mass matrix of the velocities, which it overwrites. LG_RETRY unless M W is
 * symmetric. */
int lg_roots_conservative(const lg_vibrating *problem, double *mass);
/* For any A, which it overwrites. */
int lg_roots_general(const lg_vibrating *problem);
