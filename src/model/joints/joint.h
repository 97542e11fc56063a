/* The geometry that joints share. A joint's first two fields are the points a and b. */
#pragma once

#include "model/body.h"
#include "model/kind.h"

enum { LG_END_A, LG_END_B };

/* clang-format off */
#define LG_END_FIELDS(point_type)                                                                  \
    {.name = "a", .type = (point_type), .flags = LG_OPERAND},                                      \
    {.name = "b", .type = (point_type), .flags = LG_OPERAND}

#define LG_END_MEMBERS                                                                             \
    {.name = "a", .read = lg_member_slot, .slot = LG_END_A},                                       \
    {.name = "b", .read = lg_member_slot, .slot = LG_END_B}

/* A hinge and a slide have these fields, in this order. */
#define LG_FITTING_FIELDS                                                                          \
    {.name = "limits", .type = LG_FIELD_OTHER},                                                    \
    {.name = "restitution", .range = LG_RANGE_FRACTION},                                           \
    {.name = "damping", .range = LG_RANGE_NOT_NEGATIVE},                                           \
    {.name = "friction", .range = LG_RANGE_NOT_NEGATIVE},                                          \
    {.name = "stiffness", .range = LG_RANGE_NOT_NEGATIVE}
/* clang-format on */

/* The slots of a joint with an axis. That of the limits keeps their gap. */
enum {
    LG_JOINT_AXIS = 2,
    LG_JOINT_LIMITS,
    LG_JOINT_RESTITUTION,
    LG_JOINT_DAMPING,
    LG_JOINT_FRICTION,
    LG_JOINT_STIFFNESS,
    LG_JOINT_COORDINATE,
    LG_JOINT_SLOTS
};

/* b - a, in world axes. */
lg_vec lg_joint_span(lg_graph *graph, const lg_slot *at);
lg_expr lg_joint_initial_distance(lg_graph *graph, const lg_slot *at);
/* That the ends are not on one body. */
int lg_joint_check_ends(const lg_build *build);
/* A part's angle or, if it has none, its offset. */
int lg_joint_coordinate(lg_model *model, int part, const char *what, lg_expr *e);

/* Two frames in world axes that coincide in the pose at which the joint is made. One turns with
 * a's body and one with b's. Their first axis is the joint's. */
typedef struct lg_joint_frames {
    lg_frame a, b;
} lg_joint_frames;

/* `axis` is a unit vector in the axes of a's body. */
lg_joint_frames lg_joint_frames_along(const lg_build *build, lg_vec axis);

/* The rows that keep b on the line through a along the axis. */
void lg_joint_keep_on_line(lg_build *build, const lg_joint_frames *frames);
/* Whether both ends have an orientation, and not the same one. */
bool lg_joint_has_turning(const lg_build *build);
/* The rows that leave turning about the axis only, and those that leave no turning. A particle has
 * no orientation, so a joint to one gets none of them. */
void lg_joint_align_axes(lg_build *build, const lg_joint_frames *frames);
void lg_joint_lock_turning(lg_build *build, const lg_joint_frames *frames);
/* The angle of b against a, about the axis in space, which is `start` now and counts whole turns.
 * LG_NONE for a joint to a particle. */
lg_expr lg_joint_angle(lg_build *build, const lg_joint_frames *frames, lg_expr start);
/* Lists the joint among the model's links and returns its entry, or null unless it joins two rigid
 * bodies. A spatial hinge calls it just after lg_joint_angle, whose variable must be the newest. */
lg_link *lg_joint_link(lg_build *build, lg_link_kind kind, const lg_joint_frames *frames);
/* A member for a slot that holds such an angle. */
int lg_member_joint_angle(const lg_query *query);

/* ---- fittings.c ---- */

/* Builds the fittings on the joint's coordinate q, which may be LG_NONE. */
int lg_joint_fit(lg_build *build, lg_expr q);
/* The kind's `complete`, and its member `limit`. */
int lg_joint_add_limit(lg_model *model, int part);
int lg_member_joint_limit(const lg_query *query);
