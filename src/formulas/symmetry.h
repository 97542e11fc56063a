/* The conditions under which a model keeps a momentum or its energy, after Noether.
 *
 * A generator is a field of velocities xi(q), and its momentum is p . xi. The rate of that is
 * f . xi + p . dxi/dt with the forces f, and it is zero for every motion if that vanishes and no
 * constraint or contact resists xi. The last generator is the shift of time, and its momentum is
 * the energy. A sum of it and others is a Jacobi integral. A failure is kept in the graph.
 *
 * The conditions are written for any functions of the model's arguments, so that they hold
 * everywhere. There a weak force may be lost in the rounding of one that is strong only in its
 * units. So the last condition is literal: it has the forces as they are,
 * for states near the model's own. */
#pragma once

#include "derive/system.h"

enum { LG_MOST_GENERATORS = 128, LG_GENERATOR_NAME = 96 };

/* One component of a generator. */
typedef struct lg_shift {
    int generator;
    int next; /* the next one on the same velocity, or LG_NONE */
    lg_expr xi;
} lg_shift;

/* Something that must vanish. It has an entry for each generator, and is linear in those. */
typedef struct lg_condition {
    /* Of a holonomic row: the rows of its part. Adding a multiple of one changes nothing. */
    int first_row, row_count;
} lg_condition;

/* Starts with its system alone. */
typedef struct lg_symmetry {
    const lg_system *system;
    int count; /* of the generators */
    char names[LG_MOST_GENERATORS][LG_GENERATOR_NAME];
    int *first_shift; /* by velocity */
    LG_LIST(lg_shift) shifts;
    LG_LIST(lg_condition) conditions;
    lg_ints entries;   /* condition by condition */
    lg_ints rows;      /* the value of each row of the system */
    bool loses_energy; /* by what the conditions do not show, such as a plastic impact */
} lg_symmetry;

void lg_symmetry_derive(lg_symmetry *symmetry);
void lg_symmetry_release(lg_symmetry *symmetry);
