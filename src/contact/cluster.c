/* The active touches, in clusters that do not act on each other, each as a problem of cone.h. */
#include "contact/state.h"

#include "base/text.h"
#include "contact/partition.h"
#include "contact/vector.h"

#include <string.h>

enum { MOST_ROWS = 1500, MOST_NAMES = 6 };

int lg_clusters_find(lg_contacts *contacts)
{
    int n = contacts->touches.count;
    if (!LG_RESERVE(contacts->cluster_room, 4LL * n + 2)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    int *root = contacts->cluster_room.at, *members = root + 2 * n, *start = root + 3 * n;
    lg_partition_reset(root, n);
    for (int k = 0; n > 1 && k < contacts->reaches.count; k++) {
        lg_reach reach = contacts->reaches.at[k];
        int *user = &contacts->island_use[reach.island]; /* the last touch on it, from 1 */
        if (contacts->touches.at[reach.touch].active) {
            lg_partition_join(root, reach.touch, *user > 0 ? *user - 1 : reach.touch);
            *user = reach.touch + 1;
        }
    }
    for (int k = 0; n > 1 && k < contacts->reaches.count; k++) {
        contacts->island_use[contacts->reaches.at[k].island] = 0;
    }
    int sets = lg_partition_list(root, n, root + n, start, members), count = 0, listed = 0;
    for (int set = 0, from = 0; set < sets; set++) {
        int to = start[set + 1];
        if (contacts->touches.at[members[from]].active) { /* any other is a set of its own */
            while (from < to) {
                members[listed++] = members[from++];
            }
            start[++count] = listed;
        }
        from = to;
    }
    contacts->cluster_count = count;
    contacts->cluster_start = start;
    contacts->cluster_members = members;
    return LG_OK;
}

/* One past its last unknown. A sliding touch has only its normal force. */
static int unknown_end(const lg_touch *touch)
{
    return touch->sliding ? 1 : touch->end;
}

static lg_cone cone_of(const lg_contacts *contacts, const lg_touch *touch, bool accelerations)
{
    lg_cone cone = {.normals = 1 - touch->first,
                    .slips = unknown_end(touch) - 1,
                    .friction = touch->friction * (1 - touch->reserve),
                    .limit = touch->limit * (1 - touch->reserve)};
    for (int r = touch->first; r < unknown_end(touch); r++) {
        cone.scale = lg_larger(cone.scale, touch->mobility[r]);
    }
    cone.scale = cone.scale > 0 ? cone.scale : 1;
    cone.noise = contacts->accuracy * (accelerations ? touch->mode.push : touch->mode.speed);
    return cone;
}

/* Column j of W is what every row reads of the response to unknown j. */
static void fill_column(lg_contacts *contacts, int cluster, const lg_touch *source, int row, int j)
{
    double *motion = contacts->vector;
    lg_touch_move(contacts, source, row, 1, motion);
    for (int r = 1; source->sliding && r < source->end; r++) {
        lg_touch_move(contacts, source, r, -source->friction * source->mode.heading[r - 1], motion);
    }
    double *w = contacts->problem.w + j;
    for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
        const lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        for (int r = touch->first; r < unknown_end(touch); r++, w += contacts->problem.size) {
            *w = touch->mobility[r] > 0 ? lg_touch_read(contacts, touch, r, motion) : 0;
        }
    }
    for (int k = 0; k < source->span; k++) {
        motion[contacts->supports.at[source->support + k]] = 0;
    }
}

int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations)
{
    lg_cone_problem *problem = &contacts->problem;
    int count = lg_cluster_size(contacts, cluster), size = 0;
    if (!LG_RESERVE(problem->cones, count)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    problem->cones.count = count;
    for (int k = 0; k < count; k++) {
        const lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        problem->cones.at[k] = cone_of(contacts, touch, accelerations);
        problem->cones.at[k].first = size;
        size += unknown_end(touch) - touch->first;
        for (int i = 0; i < touch->width; i++) {
            contacts->vector[contacts->columns.at[touch->column + i]] = 0;
        }
    }
    if (size > MOST_ROWS) {
        return lg_cluster_fail(contacts, cluster,
                               "touch at too many points at once to be resolved exactly; "
                               "lg.integrator.moreau is made for piles");
    }
    if (!lg_cone_resize(problem, size)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    for (int k = 0, j = 0; k < count; k++) {
        const lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        for (int r = touch->first; r < unknown_end(touch); r++) {
            fill_column(contacts, cluster, touch, r, j++);
        }
    }
    return LG_OK;
}

bool lg_cluster_solve(lg_contacts *contacts, int cluster)
{
    lg_cone_problem *problem = &contacts->problem;
    for (int k = 0, i = 0; k < problem->cones.count; k++) {
        const lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        for (int r = touch->first; r < unknown_end(touch); r++) {
            problem->b[i++] = touch->excess[r];
        }
    }
    bool solved = lg_cone_solve(problem);
    for (int k = 0, i = 0; k < problem->cones.count; k++) {
        lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        for (int r = touch->first; r < touch->end; r++) {
            touch->force[r] = r < unknown_end(touch)
                                  ? problem->x[i++]
                                  : -lg_touch_bound(touch) * touch->mode.heading[r - 1];
        }
    }
    return solved;
}

int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what)
{
    lg_text names = {0};
    const char *last = NULL;
    for (int k = 0, count = 0; k < lg_cluster_size(contacts, cluster); k++) {
        const char *name = lg_touch_name(contacts, lg_cluster_touch(contacts, cluster, k));
        if (name != last && count++ <= MOST_NAMES) {
            lg_text_format(&names, count > MOST_NAMES ? "%s..." : "%s'%s'", last ? ", " : "", name);
        }
        last = name;
    }
    lg_error_format(contacts->dynamics->error, "the contacts of %s %s", lg_text_string(&names),
                    what);
    lg_text_free(&names);
    return LG_FAILED;
}
