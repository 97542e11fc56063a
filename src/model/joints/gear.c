/* Two joints that move in proportion. With a sliding joint's offset, it is a rack and pinion. */
#include "model/joints/joint.h"

enum { FIRST, SECOND, RATIO, SLOTS };

static int build_gear(lg_build *build)
{
    lg_expr first = LG_ZERO, second = LG_ZERO;
    if (build->at[FIRST].part == build->at[SECOND].part) {
        return LG_REFUSE(build->model, "'%s' cannot be geared to itself",
                         build->model->parts.at[build->at[FIRST].part].name);
    }
    LG_TRY(lg_joint_coordinate(build->model, build->at[FIRST].part, "joint1", &first));
    LG_TRY(lg_joint_coordinate(build->model, build->at[SECOND].part, "joint2", &second));
    lg_expr driven = lg_mul(build->graph, build->at[RATIO].e, first);
    lg_build_row(build, lg_sub(build->graph, second, driven));
    return LG_OK;
}

const lg_part_kind lg_gear_kind = {
    .name = "gear",
    .role = LG_ROLE_CONSTRAINT,
    .fields = {{.name = "joint1", .type = LG_FIELD_PART, .flags = LG_OPERAND},
               {.name = "joint2", .type = LG_FIELD_PART, .flags = LG_OPERAND},
               {.name = "ratio", .flags = LG_REQUIRED}},
    .slot_count = SLOTS,
    .build = build_gear,
};
