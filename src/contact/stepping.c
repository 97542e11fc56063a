/* The contacts of one step of Moreau's time stepping (Moreau 1988; Jean 1999).
 *
 * The sites that are closed half way through the step take impulses P with
 *
 *     M (v+ - v-) = h f + G' P,     0 <= P_n  complementary to  u+_n + e u-_n >= 0
 *
 * and Coulomb's law on u+. Gauss-Seidel sweeps find P, starting from the last step's, at a cost
 * proportional to the number of contacts. A small cluster on which that stalls is solved exactly.
 */
#include "contact/state.h"

#include <stdlib.h>
#include <string.h>

/* A site's impulse in the last step, over that step's length. */
typedef struct lg_load {
    lg_site site;
    double force[LG_SITE_ROWS];
} lg_load;

enum { FEW_SWEEPS = 20, MOST_SWEEPS = 60, SHIFT_SWEEPS = 20, SMALL_CLUSTER = 48 };

/* The sweeps have converged when one changes the rates by less than this fraction of h times the
 * typical acceleration. A large cluster uses the looser value, and goes on in the next step. */
static const double CONVERGED = 1e-9, ROUGHLY = 1e-4;
/* The overlap that is allowed, relative to the smaller shape's radius, and the fraction of the
 * excess that one step removes. */
static const double SLOP = 1e-3, RECOVERY = 0.2;

static const lg_load *last_load(const lg_contacts *contacts, const lg_contact_point *point)
{
    if (contacts->loads.count == 0) {
        return NULL;
    }
    return bsearch(&point->mode.site, contacts->loads.at, (size_t)contacts->loads.count,
                   sizeof(lg_load), lg_site_compare);
}

static void set_force(lg_contacts *contacts, lg_contact_point *point, int row, double force)
{
    if (force != point->force[row]) {
        lg_point_move(&contacts->response, point, row, force - point->force[row], contacts->change);
        point->force[row] = force;
    }
}

static double rate_now(const lg_contacts *contacts, const lg_contact_point *point, int row)
{
    return point->problem.bias[row] +
           lg_point_read(&contacts->points, point, row, contacts->change);
}

/* These two relax a point's rows, and return the change of rate that they made. */
static double relax_normal(lg_contacts *contacts, lg_contact_point *point)
{
    if (point->response.mobility[0] == 0) {
        return 0;
    }
    double old = point->force[0];
    set_force(contacts, point, 0,
              lg_larger(0, old - rate_now(contacts, point, 0) / point->response.mobility[0]));
    return fabs(point->force[0] - old) * point->response.mobility[0];
}

static double relax_slips(lg_contacts *contacts, lg_contact_point *point)
{
    if (lg_point_slip_is_driven(point)) {
        double slip = lg_length(point->end - 1, point->problem.bias + 1);
        double drag = slip > lg_point_noise(contacts, point) ? lg_point_bound(point) / slip : 0;
        for (int r = 1; r < point->end; r++) {
            point->force[r] = -drag * point->problem.bias[r];
        }
        return 0;
    }
    double mobility = 0, trial[LG_MAX_SLIPS], most = 0;
    for (int r = 1; r < point->end; r++) {
        mobility += point->response.mobility[r];
    }
    if (mobility == 0) {
        return 0;
    }
    for (int r = 1; r < point->end; r++) {
        trial[r - 1] = point->force[r] - rate_now(contacts, point, r) / mobility;
    }
    double size = lg_length(point->end - 1, trial), bound = lg_point_bound(point);
    for (int r = 1; r < point->end; r++) {
        double force = size > bound ? trial[r - 1] * (bound / size) : trial[r - 1];
        most = lg_larger(most, fabs(force - point->force[r]));
        set_force(contacts, point, r, force);
    }
    return most * mobility;
}

/* Runs Gauss-Seidel sweeps over a cluster. Returns whether they converged. */
static bool sweep(lg_contacts *contacts, int cluster, int sweeps, double allowed, bool friction)
{
    for (int k = 0; k < sweeps; k++) {
        bool converged = true;
        for (int i = 0; i < lg_cluster_size(contacts, cluster); i++) {
            lg_contact_point *point = lg_cluster_point(contacts, cluster, i);
            double change = point->first == 0 ? relax_normal(contacts, point) : 0;
            change += friction ? relax_slips(contacts, point) : 0;
            converged &= change <= allowed * point->mode.acceleration + 1e-14 * point->mode.speed;
        }
        if (converged) {
            return true;
        }
    }
    return false;
}

/* Replaces the sweeps' impulses by the exact ones, if those are found. */
static int solve_exactly(lg_contacts *contacts, int cluster, bool *solved)
{
    int count = lg_cluster_size(contacts, cluster);
    LG_TRY(lg_cluster_prepare(contacts, cluster, false));
    for (int k = 0; k < count; k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        memcpy(point->impulse, point->force, sizeof point->force);
    }
    *solved = lg_cluster_solve(contacts, cluster);
    for (int k = 0; k < count; k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < point->end; r++) {
            double exact = point->force[r];
            point->force[r] = point->impulse[r];
            set_force(contacts, point, r, *solved ? exact : point->force[r]);
        }
    }
    return LG_OK;
}

static int solve_cluster(lg_contacts *contacts, int cluster, double h)
{
    bool small = lg_cluster_size(contacts, cluster) <= SMALL_CLUSTER;
    bool solved = small && sweep(contacts, cluster, FEW_SWEEPS, CONVERGED * h, true);
    if (small && !solved) {
        LG_TRY(solve_exactly(contacts, cluster, &solved));
    }
    if (!solved) {
        sweep(contacts, cluster, MOST_SWEEPS, ROUGHLY * h, true);
    }
    return LG_OK;
}

/* Sets a point's b, from the velocities with no contacts, and starts it from its last load. Its
 * rates become those before the step. */
static void pose_point(lg_contacts *contacts, lg_contact_point *point, double h,
                       const double *middle, const double *before, const double *unhindered)
{
    for (int r = point->first; r < point->end; r++) {
        double offset = point->rate[r] - lg_point_read(&contacts->points, point, r, middle);
        point->problem.bias[r] = offset + lg_point_read(&contacts->points, point, r, unhindered);
        point->rate[r] = offset + lg_point_read(&contacts->points, point, r, before);
    }
    point->problem.bias[0] += point->restitution * lg_smaller(point->rate[0], 0);
    point->limit *= h;
    point->problem.active = true;
    point->problem.sliding = false;
    const lg_load *load = last_load(contacts, point);
    for (int r = point->first; load && r < point->end; r++) {
        set_force(contacts, point, r, h * load->force[r]);
    }
}

/* An impact stops a closing speed that the step's own forces cannot account for. */
static bool is_impact(const lg_contacts *contacts, const lg_contact_point *point, double h)
{
    return point->first == 0 && point->force[0] > 0 &&
           -point->rate[0] > 2 * h * point->mode.acceleration + lg_point_noise(contacts, point);
}

/* Logs the impacts. Every other point's impulse, divided by h, is kept as a lasting force. */
static int keep_results(lg_contacts *contacts, double t, double h)
{
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(contacts->loads, contacts->points.list.count));
    contacts->loads.count = 0;
    lg_forces_clear(contacts);
    bool struck = false;
    LG_EACH_POINT (point, contacts) {
        bool impact = is_impact(contacts, point, h);
        struck |= impact;
        lg_load load = {.site = point->mode.site};
        for (int r = point->first; r < point->end; r++) {
            point->impulse[r] = impact ? point->force[r] : 0;
            load.force[r] = impact ? 0 : point->force[r] / h;
            lg_forces_apply(contacts, point, r, load.force[r]);
        }
        lg_forces_report(contacts, point, load.force);
        contacts->loads.at[contacts->loads.count++] = load;
    }
    return struck ? lg_log_impacts(contacts, t) : LG_OK;
}

static double slop_of(const lg_contacts *contacts, const lg_contact_point *point)
{
    lg_site site = point->mode.site;
    if (site.feature == LG_NONE) {
        return SLOP / 10 * point->size;
    }
    const lg_feature *features = contacts->set->solids.features.at;
    return SLOP * lg_smaller(contacts->detector.scene.bounds[features[site.feature].solid].radius,
                             contacts->detector.scene.bounds[features[site.ball].solid].radius);
}

/* Lasting contacts sink a little in each step, from curvature and from unconverged sweeps. This
 * finds the least shift of the positions that lifts them. The velocities do not change. */
static void find_shift(lg_contacts *contacts, double h, double *shift)
{
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        double depth = -point->gap - slop_of(contacts, point);
        bool lasting = point->first == 0 && point->force[0] > 0 && !is_impact(contacts, point, h);
        point->problem.bias[0] = depth < 0 ? -depth : lasting ? -RECOVERY * depth : 0;
        point->force[0] = 0;
        any |= lasting && depth > slop_of(contacts, point);
    }
    for (int cluster = 0; any && cluster < contacts->clusters.count; cluster++) {
        sweep(contacts, cluster, SHIFT_SWEEPS, 0, false);
    }
    for (int i = 0; i < contacts->set->system->velocities; i++) {
        shift[i] = contacts->change[i];
        contacts->change[i] = 0;
    }
}

int lg_contacts_step(lg_contacts *contacts, double t, double h, const double *middle,
                     const double *before, double *after, double *shift)
{
    const lg_system *system = contacts->set->system;
    contacts->log.records.count = 0;
    LG_TRY(lg_points_detect(contacts, t, middle, 1, 0));
    LG_TRY(lg_points_read_limits(contacts));
    LG_TRY(lg_response_find(contacts, t, middle, system->has_coupled_forces));
    for (int i = 0; i < system->velocities; i++) {
        after[i] = before[i] + h * contacts->response.free_motion[i];
    }
    LG_EACH_POINT (point, contacts) {
        pose_point(contacts, point, h, middle + system->positions, before, after);
    }
    int status = lg_clusters_find(contacts);
    for (int cluster = 0; status == LG_OK && cluster < contacts->clusters.count; cluster++) {
        status = solve_cluster(contacts, cluster, h);
    }
    for (int i = 0; i < system->velocities; i++) {
        after[i] += contacts->change[i];
        contacts->change[i] = 0;
    }
    LG_TRY(status);
    LG_TRY(keep_results(contacts, t + h / 2, h));
    find_shift(contacts, h, shift);
    return LG_OK;
}

int lg_stepping_serialize(lg_contacts *contacts, lg_archive *archive)
{
    int count = contacts->loads.count;
    LG_SERIALIZE(archive, count);
    LG_NEED_MEMORY(contacts->dynamics->error, LG_RESERVE(contacts->loads, count));
    contacts->loads.count = count;
    LG_SERIALIZE_ARRAY(archive, contacts->loads.at, count);
    lg_forces_serialize(contacts, archive);
    return LG_OK;
}
