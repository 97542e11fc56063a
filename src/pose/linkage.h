/* A model's bodies as trees of segments, in which a joint's coordinate moves all that it carries.
 *
 * A hinge or slide gives its segment one coordinate, and a weld none. Any other segment has all the
 * freedom of its body, relative to its parent. A coordinate of the script's own is a segment too.
 * The rows that this leaves to be met are those of loops, gears, drivers and the other joints.
 *
 * A linkage needs no equations of motion, so an unfinished model has one. It is constant once made.
 * Its outputs read one array x: the y and then the time, parameters and flags of the model's
 * system; and then by coordinate the steps d, the speeds u and the accelerations du/dt. */
#pragma once

#include "derive/system.h"

#include <math.h>

typedef struct lg_segment {
    int body;         /* its part, or LG_NONE for a coordinate of the script's */
    lg_expr variable; /* that coordinate */
    int parent;       /* an earlier segment, or LG_NONE */
    int tree;  /* the first segment of its tree; the script's coordinates count as one tree */
    int joint; /* the part that joins it to its parent or to the ground, or LG_NONE */
    int link;  /* that joint among the model's links if it gives the coordinates, or LG_NONE */
    bool is_reversed; /* the body is on the first side of its joint */
    /* It is reversed in a tree that floats. So it stays, and the rest of the tree moves. */
    bool carries_root;
    int first, count; /* its coordinates: turns, then translations */
} lg_segment;

/* A dial is a function of the pose that may be given a value: a joint's angle or offset, or the
 * value of a row. The joints' freedoms come first, as the model lists them. */
typedef struct lg_dial {
    int part;       /* LG_NONE for a freedom of a part that is absent */
    int coordinate; /* the one that it is, or LG_NONE */
    bool is_holonomic;
    bool is_direct;   /* a coordinate that may be set in any order, and no row holds */
    int first, count; /* in `reach`: the segments that may change it */
} lg_dial;

typedef struct lg_linkage {
    int positions, velocities, length;             /* of y */
    int flags, steps, speeds, accelerations, size; /* where those begin in x, and its length */
    lg_expr *variables;                            /* by entry of x, or LG_NONE */
    lg_ints index_of;                              /* by variable: its entry of x */
    int *tree_of;                                  /* by entry of y, or LG_NONE */
    bool *sets_speed;                              /* by velocity: the speeds are read from it */
    lg_ints quaternions;                           /* where each begins in y */
    int segment_count, coordinate_count, freedom_count;
    lg_segment *segments;
    int *segment_of; /* by part, or LG_NONE */
    bool *is_turn;   /* by coordinate */
    LG_LIST(lg_dial) dials;
    lg_ints reach;
    bool is_driven; /* a row holds the time or a state */
    double length_unit;
    lg_output values, rates; /* of the dials */
    lg_output moved;         /* the positions after the steps d */
    lg_output own_speeds;    /* u, from the velocities */
    lg_output body_rates;    /* the velocities, from u */
    int scratch;             /* for any of those */
    lg_pool pool;
} lg_linkage;

/* Which joints may carry bodies. */
typedef enum lg_carriers { LG_ENABLED_JOINTS, LG_LASTING_JOINTS, LG_CARRIER_CHOICES } lg_carriers;

/* For the parts of `system`, or if that is null for those that the model has now. It reports in the
 * model's error. Free *made in any case. */
int lg_linkage_new(lg_model *model, const lg_system *system, lg_carriers carriers,
                   lg_linkage **made);
void lg_linkage_free(lg_linkage *linkage);
/* Whether each joint that carries a body is enabled, by these flags of the parts. */
bool lg_linkage_applies(const lg_linkage *linkage, const double *flags);
/* Makes an output that reads x. Release it in any case. */
int lg_linkage_output(const lg_linkage *linkage, lg_model *model, int count, lg_expr *expressions,
                      lg_output *output);

static inline int lg_linkage_index(const lg_linkage *linkage, const lg_graph *graph,
                                   lg_expr variable)
{
    int index = graph->nodes.at[variable].variable;
    return index < linkage->index_of.count ? linkage->index_of.at[index] : linkage->size - 1;
}

/* The size of a natural step of a segment's coordinate i. */
static inline double lg_linkage_unit(const lg_linkage *linkage, const lg_segment *segment, int i)
{
    return linkage->is_turn[i] || segment->body == LG_NONE ? 1 : linkage->length_unit;
}

/* The size against which a gradient of this length, in such steps, is judged independent of others.
 * A row that the coordinates meet by themselves has a gradient of rounding alone, hence the floor.
 */
static inline double lg_linkage_gradient_size(const lg_linkage *linkage, double length)
{
    return fmax(length, 1e-3 * fmin(linkage->length_unit, 1));
}

/* ---- segments.c ---- */

/* Finds the trees among the parts that are `present`. False when out of memory. */
bool lg_segments_find(lg_linkage *linkage, lg_model *model, int part_count, const bool *present,
                      lg_carriers carriers);

/* ---- kinematics.c. Each fills in its expressions; a failure is kept in the graph. ---- */

/* By position, after the steps d. */
void lg_linkage_move(const lg_linkage *linkage, lg_model *model, lg_expr *positions);
/* By coordinate, from the velocities. */
void lg_linkage_speeds(const lg_linkage *linkage, lg_model *model, lg_expr *speeds);
/* By velocity, from the speeds u. */
void lg_linkage_velocities(const lg_linkage *linkage, lg_model *model, lg_expr *velocities);
/* In place: writes the freedoms that are coordinates as their steps d, or their rates as u. */
void lg_linkage_shorten(const lg_linkage *linkage, lg_model *model, bool rates, int count,
                        lg_expr *expressions);
