/* Giving joints their angles, offsets and rates, by moving the bodies.
 *
 * In a tree that is one displacement. Where rows hold the joint, the pose is followed in short
 * steps from where it is, so that a linkage stays on its branch. As much as the rows allow is kept:
 * first the joints that were set most recently, then the others, then the places of free bodies.
 *
 * It does not touch the model's graph, so any thread may do it. */
#pragma once

#include "pose/linkage.h"

typedef struct lg_joint_setting {
    int variable; /* see lg_joint_variable */
    double value;
    double slope; /* its change, where the request has slopes */
} lg_joint_setting;

typedef struct lg_pose_request {
    const lg_model *model; /* for names */
    const lg_linkage *linkage;
    int count;
    const lg_joint_setting *settings; /* no two of one variable */
    const int *recency;               /* by joint variable: larger if it was set later, or 0 */
    /* The linkage's x, as far as its `steps`, and optionally a change of it. The y of both is
     * replaced, unless the pose fails. */
    double *x, *slopes;
    /* By velocity; null if all are. A tree with none given and no rate set keeps its velocities as
     * they are. In any other they are all written, and those that say how it moves become given. */
    bool *given;
    bool *written; /* optional, by velocity: gets which were */
    lg_error *error;
} lg_pose_request;

int lg_pose_joints(const lg_pose_request *request);

/* ---- For this folder alone ---- */

/* Numbers, and their changes if the request has slopes. */
typedef struct lg_duals {
    double *value, *slope;
} lg_duals;

typedef struct lg_poser {
    const lg_pose_request *request;
    const lg_linkage *linkage;
    lg_duals x, dials, out;
    bool *is_moving; /* by segment */
    bool *is_bound;  /* by dial: a row in force that holds a moving segment */
    double *scratch;
    lg_enclosure *enclosures;
    lg_pool pool;
} lg_poser;

lg_duals lg_duals_new(lg_poser *poser, int count);
void lg_duals_copy(lg_duals to, int to_first, lg_duals from, int from_first, int count);
void lg_poser_read(const lg_poser *poser, const lg_output *output, lg_duals results);
/* Moves x's positions by its steps; or with `rates`, gives its velocities those of its speeds. */
void lg_poser_apply(const lg_poser *poser, bool rates);
/* loops.c: meets the settings of one level, and the bound rows. `before` has the dials' rates that
 * are to be kept. LG_RETRY if the positions broke those rows from the start, and still do. */
int lg_close_positions(lg_poser *poser);
int lg_close_velocities(lg_poser *poser, lg_duals before);
