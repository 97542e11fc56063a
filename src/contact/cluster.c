
#include "contact/state.h"

#include "base/partition.h"
#include "base/text.h"

enum { MOST_ROWS = 1500, MOST_NAMES = 6 };

int lg_clusters_find(lg_contacts *contacts)
{
    int n = contacts->points.list.count;
    LG_NEED_MEMORY(contacts->dynamics->error, LG_RESERVE(contacts->clusters.room, 4LL * n + 2));
    int *root = contacts->clusters.room.at, *members = root + 2 * n, *start = root + 3 * n;
    lg_partition_reset(root, n);
    for (int k = 0; n > 1 && k < contacts->response.shares.count; k++) {
        lg_share share = contacts->response.shares.at[k];
        int *user = &contacts->clusters.last_point[share.island]; /* 1 + the last point on it */
        if (contacts->points.list.at[share.point].problem.active) {
            lg_partition_join(root, share.point, *user > 0 ? *user - 1 : share.point);
            *user = share.point + 1;
        }
    }
    for (int k = 0; n > 1 && k < contacts->response.shares.count; k++) {
        contacts->clusters.last_point[contacts->response.shares.at[k].island] = 0;
    }
    int sets = lg_partition_list(root, n, root + n, start, members), count = 0, listed = 0;
    for (int set = 0, from = 0; set < sets; set++) {
        int to = start[set + 1];
        if (contacts->points.list.at[members[from]]
                .problem.active) { /* an inactive point is alone in its set */
            while (from < to) {
                members[listed++] = members[from++];
            }
            start[++count] = listed;
        }
        from = to;
    }
    contacts->clusters.count = count;
    contacts->clusters.start = start;
    contacts->clusters.members = members;
    return LG_OK;
}

/* One past its last unknown. A sliding point has only its normal force. */
static int unknown_end(const lg_contact_point *point)
{
    return point->problem.sliding ? 1 : point->end;
}

static lg_cone cone_of(const lg_contacts *contacts, const lg_contact_point *point,
                       bool accelerations)
{
    lg_cone cone = {.normals = 1 - point->first,
                    .slips = unknown_end(point) - 1,
                    .friction = point->friction * (1 - point->problem.reserve),
                    .limit = point->limit * (1 - point->problem.reserve)};
    for (int r = point->first; r < unknown_end(point); r++) {
        cone.scale = lg_larger(cone.scale, point->response.mobility[r]);
    }
    cone.scale = cone.scale > 0 ? cone.scale : 1;
    cone.noise =
        contacts->accuracy * (accelerations ? point->mode.acceleration : point->mode.speed);
    return cone;
}

/* Column j of W is G times the response to a unit of unknown j, with its sliding friction. */
static void fill_column(lg_contacts *contacts, int cluster, const lg_contact_point *source, int row,
                        int j)
{
    double *motion = contacts->clusters.motion;
    lg_point_move(&contacts->response, source, row, 1, motion);
    for (int r = 1; source->problem.sliding && r < source->end; r++) {
        lg_point_move(&contacts->response, source, r,
                      -source->friction * source->mode.heading[r - 1], motion);
    }
    double *w = contacts->clusters.problem.w + j;
    for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < unknown_end(point);
             r++, w += contacts->clusters.problem.size) {
            *w = point->response.mobility[r] > 0
                     ? lg_point_read(&contacts->points, point, r, motion)
                     : 0;
        }
    }
    for (int k = 0; k < source->response.span; k++) {
        motion[contacts->response.supports.at[source->response.support + k]] = 0;
    }
}

int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations)
{
    lg_cone_problem *problem = &contacts->clusters.problem;
    int count = lg_cluster_size(contacts, cluster), size = 0;
    LG_NEED_MEMORY(contacts->dynamics->error, LG_RESERVE(problem->cones, count));
    problem->cones.count = count;
    for (int k = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        problem->cones.at[k] = cone_of(contacts, point, accelerations);
        problem->cones.at[k].first = size;
        size += unknown_end(point) - point->first;
    }
    if (size > MOST_ROWS) {
        return lg_cluster_fail(contacts, cluster,
                               "touch at too many points at once to be resolved exactly; "
                               "lg.integrator.moreau is made for piles");
    }
    LG_NEED_MEMORY(contacts->dynamics->error, lg_cone_resize(problem, size));
    for (int k = 0, j = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < unknown_end(point); r++) {
            fill_column(contacts, cluster, point, r, j++);
        }
    }
    return LG_OK;
}

bool lg_cluster_solve(lg_contacts *contacts, int cluster)
{
    lg_cone_problem *problem = &contacts->clusters.problem;
    for (int k = 0, i = 0; k < problem->cones.count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < unknown_end(point); r++) {
            problem->b[i++] = point->problem.bias[r];
        }
    }
    bool solved = lg_cone_solve(problem);
    for (int k = 0, i = 0; k < problem->cones.count; k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < point->end; r++) {
            point->force[r] = r < unknown_end(point)
                                  ? problem->x[i++]
                                  : -lg_point_bound(point) * point->mode.heading[r - 1];
        }
    }
    return solved;
}

int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what)
{
    lg_text names = {0};
    const char *last = NULL;
    for (int k = 0, count = 0; k < lg_cluster_size(contacts, cluster); k++) {
        const char *name = lg_point_name(contacts, lg_cluster_point(contacts, cluster, k));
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
