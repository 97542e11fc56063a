/* Solves [M G'; G 0] x = b, also where M is singular or G nearly loses rank.
 *
 * Pivots that cancel go to a small dense block. Its eigenvectors are damped by how nearly they make
 * the rows dependent, measured in a norm with no masses: variable j counts in steps of unit[j]. So
 * a large ratio of masses is solved exactly, and a singular position gives a bounded answer. */
#pragma once

#include "base/error.h"
#include "linear/factor.h"

/* A solution needs iterative refinement once a pivot's cancellation, gross / |D|, reaches this. */
#define LG_CANCELLATION_LIMIT 1e5
/* Where nearly dependent rows cancel this much, the damping changes the solution. */
#define LG_DAMPED_CANCELLATION 1e8

/* A row is redundant if it lies within this angle of the span of the others. */
#define LG_DEPENDENT 1e-7

enum { LG_LARGEST_BLOCK = 1000 };
/* Up to this many dropped rows, the multipliers that give no force are listed. */
enum { LG_MOST_LISTED = 12 };

typedef struct lg_saddle {
    lg_factor factor;
    const double *values, *unit; /* borrowed from the last lg_saddle_factor */
    const bool *omit;
    double cancellation; /* over all pivots, the dense block's too */
    int block;           /* the dense block's order */
    lg_doubles basis;    /* by column of the block: a vector z with K z = 0 at the kept unknowns */
    lg_doubles dense;    /* the block's eigenvectors, gains and workspace */
    double *row_norm;    /* squared, in the norm with no masses */
    double *free_mode;   /* after LG_FAILED: a motion that has no inertia and no constraint */
    double *weakest; /* if block > 0: the eigenvector that comes nearest to making rows dependent */
    double independence; /* of `weakest`; infinite if there is no block */
    double damping;      /* for the caller to lower; see lg_saddle_damping */
    bool singular;       /* whether the rows are nearly dependent */
    int refinements;
    /* An orthonormal basis of the multipliers that give no force, G' z = 0, each by row. rank.c
     * lists it when it is first needed after a factorization. Until then `listed` is 0. */
    double *null_basis;
    int listed;
    double *work[7];
    lg_doubles metric;
    lg_pool pool;
} lg_saddle;

/* False when out of memory; release it in either case. */
bool lg_saddle_init(lg_saddle *saddle, const lg_structure *structure);
void lg_saddle_release(lg_saddle *saddle);

/* LG_RETRY if a number is not finite, LG_FAILED with `free_mode` set, LG_INVALID if the dense block
 * would be too large, or LG_NO_MEMORY. `omit`, by unknown, may be null. The three arrays must stay
 * as they are while the factorization is used. */
int lg_saddle_factor(lg_saddle *saddle, const double *values, const bool *omit, const double *unit);
/* The damping for rows whose usual independence is this. A slender truss is always nearly
 * dependent, and must not be damped for it, so independence down to 1 / rows^3 counts as usual. */
double lg_saddle_damping(double independence, int rows);
/* In place; what is omitted comes out as 0. */
void lg_saddle_solve(lg_saddle *saddle, double *x);

/* Shared with rank.c. The first fills `row_norm`. The second sets z to 1 at `unknown`, to 0 at the
 * other unknowns not in the factor, and solves K z = 0 for the rest. The third returns |G' z|^2 /
 * max(z[r]^2 row_norm[r]), and leaves unit * G' z in `force`. */
void lg_saddle_measure_rows(lg_saddle *saddle);
void lg_saddle_complete(const lg_saddle *saddle, int unknown, double *z);
double lg_saddle_independence(const lg_saddle *saddle, const double *z, double *force);

/* Marks in `omit` a set of dependent rows that leaves the others well conditioned. It reads G
 * alone, and overwrites the factorization. False when out of memory. */
bool lg_saddle_drop_dependent(lg_saddle *saddle, const double *values, bool *omit,
                              const double *unit);

/* Spreads the rows' part of the solution x over the `dropped` rows too (by row), so that it has the
 * least norm with the same G' x. */
void lg_saddle_least_norm(lg_saddle *saddle, const bool *dropped, double *x);
