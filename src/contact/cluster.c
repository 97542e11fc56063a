#include "contact/state.h"

#include "base/partition.h"
#include "base/text.h"

/* The largest cluster that is solved exactly: in statics or backward, and where fine steps can take
 * over. */
enum { MOST_ROWS = 1500, MOST_ROWS_IN_MOTION = 200 };
enum { MOST_NAMES = 6 };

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
        /* An inactive point is alone in its set. */
        if (contacts->points.list.at[members[from]].problem.active) {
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

static void describe_cone(const lg_contacts *contacts, const lg_contact_point *point,
                          bool accelerations, lg_cone *cone)
{
    cone->friction = point->friction * (1 - point->problem.reserve);
    cone->limit = point->limit * (1 - point->problem.reserve);
    cone->scale =
        lg_largest(unknown_end(point) - point->first, point->response.mobility + point->first);
    cone->scale = cone->scale > 0 ? cone->scale : 1;
    cone->noise = contacts->stepped ? point->problem.tolerance
                                    : contacts->accuracy * (accelerations ? point->mode.acceleration
                                                                          : point->mode.speed);
}

static const lg_share *first_share(const lg_contacts *contacts, const lg_contact_point *point)
{
    return contacts->response.shares.at + point->response.share;
}

/* Lists the members breadth first from the last of them, by the islands that they share (Cuthill
 * and McKee 1969). `next` links the shares on an island, and `seen` is by point. */
static void search_from_last(lg_contacts *contacts, int *members, int count, int *next, int *seen)
{
    const lg_share *shares = contacts->response.shares.at;
    int *last_share = contacts->clusters.last_point;
    for (int k = 0; k < count; k++) {
        const lg_point_response *own = &contacts->points.list.at[members[k]].response;
        seen[members[k]] = k == count - 1;
        for (int s = own->share; s < own->share + own->shares; s++) {
            next[s] = last_share[shares[s].island];
            last_share[shares[s].island] = 1 + s;
        }
    }
    members[0] = members[count - 1];
    for (int k = 0, listed = 1; k < count; k++) {
        const lg_point_response *own = &contacts->points.list.at[members[k]].response;
        for (int s = own->share; s < own->share + own->shares; s++) {
            for (int *link = &last_share[shares[s].island]; *link > 0; *link = next[*link - 1]) {
                int point = shares[*link - 1].point;
                if (!seen[point]) {
                    seen[point] = true;
                    members[listed++] = point;
                }
            }
        }
    }
}

/* Widens each cone's range of rows to those that come before it on its islands, or after it. */
static void find_ranges(lg_contacts *contacts, int cluster, bool after)
{
    int count = lg_cluster_size(contacts, cluster), *outermost = contacts->clusters.last_point;
    for (int k = 0; k < count; k++) {
        lg_cone *cone = &contacts->clusters.problem.cones.at[after ? count - 1 - k : k];
        const lg_contact_point *point =
            lg_cluster_point(contacts, cluster, after ? count - 1 - k : k);
        int own = after ? cone->first + cone->normals + cone->slips : cone->first, end = own;
        for (int s = 0; s < point->response.shares; s++) {
            int *mark = &outermost[first_share(contacts, point)[s].island];
            *mark = *mark > 0 ? *mark : 1 + own;
            end = (*mark - 1 > end) == after ? *mark - 1 : end;
        }
        *(after ? &cone->to : &cone->from) = end;
    }
    for (int k = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int s = 0; s < point->response.shares; s++) {
            outermost[first_share(contacts, point)[s].island] = 0;
        }
    }
}

int lg_cluster_order(lg_contacts *contacts, int cluster, double *work)
{
    lg_clusters *clusters = &contacts->clusters;
    lg_cone_problem *problem = &clusters->problem;
    int count = lg_cluster_size(contacts, cluster), shares = contacts->response.shares.count;
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(problem->cones, count) &&
                       LG_RESERVE(clusters->links, shares + contacts->points.list.count));
    for (int pass = 0; count > 2 && pass < 2; pass++) { /* the first finds an end of the cluster */
        search_from_last(contacts, clusters->members + clusters->start[cluster], count,
                         clusters->links.at, clusters->links.at + shares);
    }
    problem->cones.count = count;
    problem->size = 0;
    for (int k = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        problem->cones.at[k] = (lg_cone){
            .first = problem->size, .normals = 1 - point->first, .slips = unknown_end(point) - 1};
        problem->size += unknown_end(point) - point->first;
    }
    find_ranges(contacts, cluster, false);
    find_ranges(contacts, cluster, true);
    *work = lg_cone_measure(problem);
    return LG_OK;
}

/* Column j of W is G times the response to a unit of unknown j, with its sliding friction. */
static void fill_column(lg_contacts *contacts, int cluster, int own, int row)
{
    const lg_cone_problem *problem = &contacts->clusters.problem;
    const lg_contact_point *source = lg_cluster_point(contacts, cluster, own);
    const lg_cone *cones = problem->cones.at;
    double *motion = contacts->clusters.motion;
    lg_point_move(&contacts->response, source, row, 1, motion);
    for (int r = 1; source->problem.sliding && r < source->end; r++) {
        lg_point_move(&contacts->response, source, r,
                      -source->friction * source->mode.heading[r - 1], motion);
    }
    int j = cones[own].first + row - source->first, k = own;
    while (cones[k].first > cones[own].from) {
        k--;
    }
    for (; k < problem->cones.count && cones[k].first < cones[own].to; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < unknown_end(point); r++) {
            lg_cone_row(problem, problem->w, cones[k].first + r - point->first)[j] =
                point->response.mobility[r] > 0 ? lg_point_read(&contacts->points, point, r, motion)
                                                : 0;
        }
    }
    lg_point_unmove(&contacts->response, source, motion);
}

int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations)
{
    lg_cone_problem *problem = &contacts->clusters.problem;
    LG_NEED_MEMORY(contacts->dynamics->error, lg_cone_reserve(problem));
    for (int k = 0; k < problem->cones.count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        describe_cone(contacts, point, accelerations, &problem->cones.at[k]);
        for (int r = point->first; r < unknown_end(point); r++) {
            fill_column(contacts, cluster, k, r);
        }
    }
    return LG_OK;
}

int lg_cluster_pose(lg_contacts *contacts, int cluster, bool accelerations)
{
    double work;
    LG_TRY(lg_cluster_order(contacts, cluster, &work));
    if (contacts->clusters.problem.size > (contacts->may_step ? MOST_ROWS_IN_MOTION : MOST_ROWS)) {
        return lg_cluster_fail(contacts, cluster,
                               "touch at too many points at once to be resolved exactly");
    }
    return lg_cluster_prepare(contacts, cluster, accelerations);
}

bool lg_cluster_solve(lg_contacts *contacts, int cluster, bool warm)
{
    lg_cone_problem *problem = &contacts->clusters.problem;
    for (int k = 0, i = 0; k < problem->cones.count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < unknown_end(point); r++) {
            problem->x[i] = warm ? point->force[r] : 0;
            problem->b[i++] = point->problem.bias[r];
        }
    }
    bool solved = lg_cone_solve(problem, warm);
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
    int laws[MOST_NAMES + 1], count = 0;
    for (int k = 0; k < lg_cluster_size(contacts, cluster) && count <= MOST_NAMES; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        int seen = 0;
        laws[count] = point->mode.site.law;
        while (laws[seen] != laws[count]) {
            seen++;
        }
        if (seen == count) {
            lg_text_format(&names, count == MOST_NAMES ? "%s..." : "%s'%s'", count > 0 ? ", " : "",
                           lg_point_name(contacts, point));
            count++;
        }
    }
    lg_error_format(contacts->dynamics->error, "the contacts of %s %s", lg_text_string(&names),
                    what);
    lg_text_free(&names);
    return LG_FAILED;
}
