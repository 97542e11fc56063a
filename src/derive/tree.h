/* Joint coordinates, for a model whose bodies form trees and which has no other constraint.
 *
 * Its state z holds one position and one velocity for each hinge and slide. A free body keeps its
 * entries of y, and one on a ball joint its quaternion and spin. Three programs carry y to z, z to
 * dz/dt, and z back to y. sim/jointed.c steps z with them, and everything else sees only y. */
#pragma once

#include "derive/deriver.h"
#include "model/vector.h"

/* A body, and the joint that carries it. It has a frame of its own, with its origin at that joint
 * and its first axis along it. A free body's is at its centre. */
typedef struct lg_limb {
    const lg_body *body;
    lg_link_kind kind;
    int parent;       /* an earlier limb; limb 0 is the ground */
    bool is_reversed; /* the body is on the first side of its joint */
    const lg_link *link;
    lg_vec anchor;    /* the joint's point in the parent's body */
    lg_frame socket;  /* the joint's axes there */
    lg_vec origin;    /* the same in this body, */
    lg_frame plug;    /* where they coincide at zero turn */
    lg_frame axes;    /* of its own frame, in the body */
    bool is_in_line;  /* the parent's second axis leans towards this limb's joint axis */
    lg_expr twist;    /* planar: the body's angle less its parent's, at zero turn */
    lg_expr position; /* of a hinge or slide, in z */
    lg_expr velocity;
    int first[2];    /* the indices of its positions and of its velocities in z */
    lg_expr half[2]; /* the cosine and sine of half a hinge's turn */
    /* These are expressions of z. */
    lg_expr attitude[4];  /* the body's quaternion */
    lg_frame frame;       /* the body's axes in the world */
    lg_vec spin;          /* in its own frame */
    lg_vec force, torque; /* applied at the centre: in the world's axes, and in the body's */
    lg_expr drive;        /* applied on the joint's coordinate */
} lg_limb;

typedef struct lg_tree {
    lg_deriver *deriver;
    lg_graph *graph;
    int count;
    lg_limb *limbs;
    lg_expr *full; /* by entry of y: its expression in z */
    lg_pool pool;
} lg_tree;

/* Finds the limbs. False if the model's rows are not just those of a tree's joints. */
bool lg_tree_find(lg_tree *tree);

/* What the recursion gives for one limb. */
typedef struct lg_limb_acceleration {
    lg_expr joint;          /* of a hinge or slide */
    lg_vec angular, linear; /* in its frame; the second is that of the origin, less gravity */
} lg_limb_acceleration;

/* The articulated-body recursion. It needs each limb's spin, and fills one entry for each. */
void lg_tree_accelerate(lg_tree *tree, lg_limb_acceleration *accelerations);
/* Sets each limb's spin, given its parent's. A ball's or a free body's must be set already. */
void lg_limb_spin(lg_tree *tree, lg_limb *limb);
/* The rotation from a body's axes to its parent's, for a hinge, slide or weld at zero turn. */
lg_frame lg_limb_rest(lg_graph *graph, const lg_limb *limb);

/* Emits the three programs, if the model is such a tree and gains by them. */
void lg_derive_joint_coordinates(lg_deriver *deriver);
