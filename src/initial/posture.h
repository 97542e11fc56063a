/* The model's initial state as numbers, which m:set poses.
 *
 * A pose stays here until something reads the variables' `initial`, so setting joints again and
 * again adds nothing to the graph. In a tree it is kept as settings on top of a base, and is stored
 * as formulas, so that the bodies still follow the parameters. A pose that closes loops becomes the
 * new base, as plain numbers. */
#pragma once

#include "pose/pose.h"

typedef struct lg_posture {
    lg_linkage *linkage;
    unsigned revision; /* the model's `initial_revision`, for which the numbers hold */
    double *base, *x;  /* the linkage's x, before and after the settings */
    bool *base_given, *given, *written; /* by velocity; see lg_pose_request */
    lg_expr *formulas; /* by entry of y: that of the base, or LG_NONE for its number */
    lg_expr *stored;   /* by entry of y: the `initial` as this last saw it */
    LG_LIST(lg_joint_setting) settings;
    bool is_solved;               /* the base has the velocities that were left out */
    bool is_complete;             /* and so has x */
    bool is_checked;              /* x is on the constraints */
    lg_cache formulas_of_machine; /* machine.c's */
    lg_pool pool;
} lg_posture;

/* The model's, with x on the constraints and every velocity known. It lasts until the model
 * changes. */
int lg_posture_settled(lg_model *model, lg_posture **posture);
/* A replacer whose context is the model: lg_given_value, but for a pose that is not stored yet. */
lg_expr lg_posed_value(lg_graph *graph, void *model, lg_expr e);
