/* The state of one assembly, which assemble.c and goals.c share. */
#pragma once

#include "dynamics/dynamics.h"

typedef struct lg_assembler {
    lg_dynamics *d;
    double t, *y;
    lg_level level;
    const bool *given;
    bool *omit;
    double *target; /* by row: the value that it must take; 0, except for those of `hold` */
    double *values; /* K with the metric in place of M */
    double *origin, *trial, *kept, *step;
    /* The goals are the rows of `set` that hold positions. */
    lg_ints goals;
    double *sizes;                 /* by row: the largest scale that a goal has had */
    double *residual, *direction;  /* of the conjugate gradients */
    double *solution, *best_found; /* their step; the state that came nearest to the goals */
} lg_assembler;

/* ---- assemble.c ---- */

/* Evaluates the rows' errors at y. */
void lg_assembler_measure(const lg_assembler *a, const double *y);
/* The weight of velocity j in a distance. */
double lg_assembler_metric(const lg_assembler *a, int j);
/* Measures the rows at y, and factors K. */
int lg_assembler_linearize(const lg_assembler *a);
/* Moves y by `factor` times the step. */
void lg_assembler_move(const lg_assembler *a, double *y, double factor);
/* The fraction of the step that turns no angle so far that a linkage could change its branch. */
double lg_assembler_allowed_fraction(const lg_assembler *a);
/* Puts y so many units from the origin, in a direction of no symmetry that depends on `seed`. */
void lg_assembler_nudge(const lg_assembler *a, int seed, double units);
/* Newton's method on the rows that are not omitted. The second tries again from nudged starts. */
int lg_assembler_reach(const lg_assembler *a);
int lg_assembler_close(const lg_assembler *a);

/* ---- goals.c ---- */

void lg_assembler_omit_goals(const lg_assembler *a, bool omitted);
/* Starts from the origin. After LG_RETRY, y is the state that came nearest. */
int lg_assembler_pursue_goals(const lg_assembler *a);
