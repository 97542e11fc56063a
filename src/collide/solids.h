/* Convex shapes on bodies, and the places where two of them can touch.
 *
 * A solid is made of features: balls, faces and edges. A vertex is a ball of no radius. Two solids
 * touch where a ball of one meets a feature of the other. */
#pragma once

#include "base/memory.h"

typedef enum lg_shape_kind {
    LG_SHAPE_BALL,    /* a circle or a sphere, about points[0] */
    LG_SHAPE_POLYGON, /* planar, convex, counter-clockwise */
    LG_SHAPE_CUBOID,  /* spatial; vertex i has bit 0, 1, 2 set for +x, +y, +z */
    LG_SHAPE_PLANE,   /* through points[0], solid behind the unit normal points[1] */
} lg_shape_kind;

/* The ball and the bowl come first: they alone have a normal that turns freely. */
typedef enum lg_feature_type {
    LG_FEATURE_BALL,
    LG_FEATURE_BOWL, /* the inside of a ball */
    LG_FEATURE_FACE,
    LG_FEATURE_EDGE,
    LG_FEATURE_TYPES
} lg_feature_type;

typedef struct lg_feature {
    lg_feature_type type;
    int solid;
} lg_feature;

/* A feature's numbers, in the axes of its body.
 * A face has its centre, its normal, and two tangents with its half extent along each.
 * An edge has its centre, the normal of one face, its direction with its half length, and the
 * normal of the other face. A vertex has the directions of its edges. */
typedef struct lg_geometry {
    double point[3], radius;
    double axes[3][3];
    double half[2];
} lg_geometry;

/* The numbers that say where a body is, and how it moves. */
enum {
    LG_SLOT_POSITION = 0,
    LG_SLOT_ATTITUDE = 3, /* the angle, or the quaternion */
    LG_SLOT_VELOCITY = 7,
    LG_SLOT_SPIN = 10,
    LG_BODY_SLOTS = 13
};

/* A shape on its body. Its features are its balls, then its faces, then its edges. */
typedef struct lg_solid {
    int part, body;
    int sibling; /* the next solid on its body, round a ring */
    lg_shape_kind kind;
    bool hollow;
    bool fixed, turns;
    int slots[LG_BODY_SLOTS]; /* indices in the state; negative for a freedom the body lacks */
    int first, balls, faces, edges;
    int measure, points; /* where its radius is among the measures; its points follow that */
} lg_solid;

/* The solids that one contact law lets meet. */
typedef struct lg_group {
    int count;
    int *solids; /* null if the law is not between shapes */
} lg_group;

typedef struct lg_solids {
    int dimension, count, group_count;
    lg_solid *at;
    lg_group *groups;             /* by law */
    LG_LIST(lg_feature) features; /* feature 0 belongs to no solid */
} lg_solids;

/* A site: a place where contact is possible under one law. Between shapes, it pairs a feature of
 * one with a ball of the other. Where the script gave the gap or the slip, `feature` is negative.
 */
typedef struct lg_site {
    int law, feature, ball;
    /* No tangent field is smooth on a whole sphere, so two spheres take their tangents from this
     * world axis, which must stay away from their normal. lg_site_compare ignores it. */
    int pole;
} lg_site;

/* For qsort and bsearch, on anything that begins with a site. */
static inline int lg_site_compare(const void *first, const void *second)
{
    const lg_site *a = first, *b = second;
    if (a->law != b->law) {
        return a->law - b->law;
    }
    return a->feature != b->feature ? a->feature - b->feature : a->ball - b->ball;
}

/* Whether the solid is unbounded: a plane, or the outside of a hollow shape. */
static inline bool lg_solid_is_wall(const lg_solid *solid)
{
    return solid->hollow || solid->kind == LG_SHAPE_PLANE;
}
