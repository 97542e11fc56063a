/* A joint that allows no relative motion. A latch's pose is the one at which it was made, plus
 * parameters that sim/enabling.c sets whenever it is enabled. */
#include "model/joints/joint.h"

#include <stdio.h>

enum { LATCH = 2 };

/* A new parameter that takes the value of `change` when the weld is enabled. */
static lg_expr latched(lg_build *build, lg_expr change)
{
    const lg_model *model = build->model;
    int number = 1;
    while (number <= model->latches.count &&
           model->latches.at[model->latches.count - number].part == build->part) {
        number++;
    }
    char member[32];
    (void)snprintf(member, sizeof member, "pose[%d]", number);
    lg_expr parameter = lg_build_variable(build, LG_PARAMETER, member, LG_ZERO);
    LG_BUILD_PUSH(build, latches, (lg_latch){build->part, parameter, change});
    return parameter;
}

/* The world vector `fixed` turns with `carrier`. In a latch, it is moved onto `target`. */
static lg_vec latched_vector(lg_build *build, lg_frame carrier, lg_vec fixed, lg_vec target)
{
    lg_graph *graph = build->graph;
    if (build->at[LATCH].e == LG_ZERO) {
        return fixed;
    }
    lg_vec change = lg_frame_in(graph, carrier, lg_vec_sub(graph, target, fixed));
    for (int i = 0; i < build->model->dimension; i++) {
        change.c[i] = latched(build, change.c[i]);
    }
    return lg_vec_add(graph, fixed, lg_frame_out(graph, carrier, change));
}

static lg_joint_frames lock_turning(lg_build *build)
{
    lg_model *model = build->model;
    lg_joint_frames frames = lg_joint_frames_along(build, (lg_vec){{LG_ONE}});
    if (model->dimension == 3 && lg_joint_has_turning(build)) {
        lg_frame carrier = lg_body_frame(model, build->at[LG_END_B].part);
        for (int i = 0; i < 2; i++) { /* no row holds the third */
            frames.b.axis[i] = latched_vector(build, carrier, frames.b.axis[i], frames.a.axis[i]);
        }
    }
    int row = model->rows.count;
    lg_joint_lock_turning(build, &frames);
    if (model->dimension == 2 && model->rows.count > row && build->at[LATCH].e != LG_ZERO) {
        lg_expr turn = model->rows.at[row].value;
        model->rows.at[row].value = lg_sub(build->graph, turn, latched(build, turn));
    }
    return frames;
}

/* b - a keeps its present value in the axes of a's body, or of b's where a is a particle. */
static int build_weld(lg_build *build)
{
    lg_model *model = build->model;
    lg_graph *graph = build->graph;
    LG_TRY(lg_joint_check_ends(build));
    int end = lg_is_particle(model, build->at[LG_END_A].part) ? LG_END_B : LG_END_A;
    lg_frame carrier = lg_body_frame(model, build->at[end].part);
    lg_vec span = lg_joint_span(graph, build->at), start = lg_vec_initially(graph, span);
    lg_vec offset = lg_frame_in(graph, lg_frame_initially(graph, carrier), start);
    lg_build_length(build, lg_vec_norm(graph, start));
    lg_vec held = latched_vector(build, carrier, lg_frame_out(graph, carrier, offset), span);
    lg_build_rows(build, lg_vec_sub(graph, span, held));
    lg_joint_frames frames = lock_turning(build);
    lg_link *link =
        build->at[LATCH].e == LG_ZERO ? lg_joint_link(build, LG_LINK_WELD, &frames) : NULL;
    if (link) {
        link->offset = offset;
    }
    return LG_OK;
}

static const lg_member members[] = {LG_END_MEMBERS, {0}};

const lg_part_kind lg_weld_kind = {
    .name = "weld",
    .role = LG_ROLE_CONSTRAINT,
    .fields = {LG_END_FIELDS(LG_FIELD_BODY_POINT), {.name = "latch", .type = LG_FIELD_BOOLEAN}},
    .slot_count = 2,
    .build = build_weld,
    .members = members,
};
