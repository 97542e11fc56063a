/* Choosing the joints that carry the bodies: a spanning forest, hinges, slides and welds first. */
#include "pose/linkage.h"

#include "expr/walk.h"
#include "model/body.h"
#include "model/joints/joint.h"

#include <stdlib.h>
#include <string.h>

typedef struct forest {
    lg_linkage *linkage;
    lg_model *model;
    int part_count;
    const bool *present;
    /* By part. A body's ends are a list, in which 2 joint + side stands for an end. */
    int *group, *link_of, *first_end, *next_end;
    bool *is_second; /* a body on the second side of a chosen joint */
} forest;

static int body_at(const forest *f, int end)
{
    return f->model->parts.at[end / 2].slots[end % 2].part;
}

/* Whether a constraint holds between two bodies alone, wherever the two are taken together. */
static bool may_carry(const forest *f, int p)
{
    lg_model *model = f->model;
    const lg_part *part = &model->parts.at[p];
    const char *field = part->kind->fields[LG_END_B].name;
    if (part->kind->role != LG_ROLE_CONSTRAINT || part->kind->slot_count <= LG_END_B || !field ||
        strcmp(field, "b") != 0) {
        return false;
    }
    int a = body_at(f, 2 * p), b = body_at(f, 2 * p + 1);
    if (a < LG_GROUND || b < LG_GROUND ||
        (lg_is_particle(model, a) && lg_part_member_type(model, p, "offset"))) {
        return false; /* a line through a particle keeps its direction in the world */
    }
    lg_ints variables = {0};
    bool is_between = true;
    for (int r = 0; r < part->row_count; r++) {
        lg_list_variables(&model->graph, 1, &model->rows.at[part->first_row + r].value,
                          LG_POSITION | LG_VELOCITY, &variables);
    }
    for (int i = 0; i < variables.count; i++) {
        int owner = lg_variable_of(&model->graph, variables.at[i])->owner;
        is_between &= owner == a || owner == b;
    }
    free(variables.at);
    return is_between;
}

static int group_of(const forest *f, int body)
{
    while (f->group[body] != body) {
        body = f->group[body] = f->group[f->group[body]];
    }
    return body;
}

static void choose_joint(const forest *f, int p)
{
    int a = group_of(f, body_at(f, 2 * p)), b = group_of(f, body_at(f, 2 * p + 1));
    if (a == b) {
        return;
    }
    f->group[b] = a;
    f->is_second[body_at(f, 2 * p + 1)] = true;
    for (int end = 2 * p; end < 2 * p + 2; end++) {
        f->next_end[end] = f->first_end[body_at(f, end)];
        f->first_end[body_at(f, end)] = end;
    }
}

static void choose_joints(const forest *f, lg_carriers carriers)
{
    const lg_model *model = f->model;
    for (int p = 0; p < f->part_count; p++) {
        f->group[p] = p;
        f->link_of[p] = f->first_end[p] = f->linkage->segment_of[p] = LG_NONE;
    }
    for (int k = 0; k < model->links.count && model->links.at[k].part < f->part_count; k++) {
        const lg_link *link = &model->links.at[k];
        const unsigned drifts = LG_TIME | LG_STATE | LG_FLAG;
        if (link->kind != LG_LINK_BALL && !lg_vec_depends(&model->graph, link->points[0], drifts) &&
            !lg_vec_depends(&model->graph, link->points[1], drifts)) {
            f->link_of[link->part] = k;
        }
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int p = 0; p < f->part_count; p++) {
            const lg_part *part = &model->parts.at[p];
            bool holds = carriers == LG_ENABLED_JOINTS ? part->enabled : !part->switchable;
            if (f->present[p] && holds && (f->link_of[p] == LG_NONE) == pass && may_carry(f, p)) {
                choose_joint(f, p);
            }
        }
    }
}

static void add_segment(const forest *f, lg_segment segment)
{
    lg_linkage *linkage = f->linkage;
    int dimension = f->model->dimension, turns = 0;
    if (segment.body == LG_NONE) {
        segment.count = 1;
    } else if (segment.link != LG_NONE) {
        segment.count = f->model->links.at[segment.link].kind != LG_LINK_WELD;
        turns = f->model->links.at[segment.link].kind == LG_LINK_HINGE;
    } else {
        turns = lg_is_particle(f->model, segment.body) ? 0 : 2 * dimension - 3;
        segment.count = turns + dimension;
    }
    segment.first = linkage->coordinate_count;
    for (int i = 0; i < segment.count; i++) {
        linkage->is_turn[linkage->coordinate_count++] = i < turns;
    }
    if (segment.body != LG_NONE) {
        linkage->segment_of[segment.body] = linkage->segment_count;
    }
    linkage->segments[linkage->segment_count++] = segment;
}

/* `parent` is LG_NONE for the ground. */
static void add_children(const forest *f, int body, int parent)
{
    const lg_segment *segments = f->linkage->segments;
    for (int end = f->first_end[body]; end != LG_NONE; end = f->next_end[end]) {
        if (parent == LG_NONE || end / 2 != segments[parent].joint) {
            int tree = parent == LG_NONE ? f->linkage->segment_count : segments[parent].tree;
            bool floats = parent != LG_NONE && segments[tree].joint == LG_NONE;
            add_segment(f, (lg_segment){.body = body_at(f, end ^ 1),
                                        .parent = parent,
                                        .tree = tree,
                                        .joint = end / 2,
                                        .link = f->link_of[end / 2],
                                        .is_reversed = end % 2,
                                        .carries_root =
                                            end % 2 && floats && f->link_of[end / 2] != LG_NONE});
        }
    }
}

static void add_own_coordinates(const forest *f)
{
    const lg_graph *graph = &f->model->graph;
    const lg_linkage *linkage = f->linkage;
    for (int j = 0; j < linkage->velocities; j++) {
        const lg_variable *velocity =
            lg_variable_of(graph, linkage->variables[linkage->positions + j]);
        if (f->model->parts.at[velocity->owner].kind->role != LG_ROLE_BODY) {
            add_segment(f, (lg_segment){.body = LG_NONE,
                                        .variable = velocity->source,
                                        .parent = LG_NONE,
                                        .joint = LG_NONE,
                                        .link = LG_NONE});
        }
    }
}

/* A tree has fewer joints than bodies, so one of its bodies is on no second side. */
static void grow_trees(const forest *f)
{
    lg_linkage *linkage = f->linkage;
    int grown = linkage->segment_count;
    for (int p = LG_GROUND; p < f->part_count; p++) {
        if (p == LG_GROUND) {
            add_children(f, p, LG_NONE);
        } else if (f->present[p] && f->model->parts.at[p].kind->role == LG_ROLE_BODY &&
                   linkage->segment_of[p] == LG_NONE && !f->is_second[p]) {
            add_segment(f, (lg_segment){.body = p,
                                        .parent = LG_NONE,
                                        .tree = linkage->segment_count,
                                        .joint = LG_NONE,
                                        .link = LG_NONE});
        }
        for (; grown < linkage->segment_count; grown++) {
            add_children(f, linkage->segments[grown].body, grown);
        }
    }
}

bool lg_segments_find(lg_linkage *linkage, lg_model *model, int part_count, const bool *present,
                      lg_carriers carriers)
{
    lg_pool pool = {0};
    forest f = {linkage,
                model,
                part_count,
                present,
                .group = LG_TAKE(&pool, int, part_count),
                .link_of = LG_TAKE(&pool, int, part_count),
                .first_end = LG_TAKE(&pool, int, part_count),
                .next_end = LG_TAKE(&pool, int, 2 * part_count),
                .is_second = LG_TAKE(&pool, bool, part_count)};
    linkage->segments = LG_TAKE(&linkage->pool, lg_segment, linkage->velocities);
    linkage->segment_of = LG_TAKE(&linkage->pool, int, part_count);
    linkage->is_turn = LG_TAKE(&linkage->pool, bool, linkage->velocities);
    bool has_room = !pool.failed && !linkage->pool.failed;
    if (has_room) {
        choose_joints(&f, carriers);
        add_own_coordinates(&f);
        grow_trees(&f);
    }
    lg_pool_clear(&pool);
    return has_room;
}
