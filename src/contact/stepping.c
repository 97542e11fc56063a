/* The contacts of one step of Moreau's time stepping (Moreau 1988; Jean 1999).
 *
 * The sites that are closed half way through the step take impulses P with
 *
 *     M (v+ - v-) = h f + G' P,     0 <= P_n  complementary to  u+_n + e u-_n >= 0
 *
 * and Coulomb's law on u+. Gauss-Seidel sweeps find P, starting from the last step's, at a cost
 * proportional to the number of contacts. A small cluster on which that stalls is solved exactly.
 *
 * A force that reads a reaction must not read an impact, which would make it an impulse. Such a
 * step is first solved without the closing points, for the reactions. The clusters that hold those
 * points are then solved again, under the same forces and limits.
 */
#include "contact/state.h"

#include <stdlib.h>
#include <string.h>

/* A site's impulse in the last step, over that step's length. */
typedef struct lg_load {
    lg_site site;
    double force[LG_SITE_ROWS], limit;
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

double lg_stepping_last_limit(const lg_contacts *contacts, const lg_contact_point *point)
{
    const lg_load *load = last_load(contacts, point);
    return load ? load->limit : 0;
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

/* Sets a point's b, from the velocities that it would have with no contacts. */
static void aim_point(const lg_contacts *contacts, lg_contact_point *point, double h)
{
    for (int r = point->first; r < point->end; r++) {
        point->problem.bias[r] = point->rate[r] + h * lg_point_read(&contacts->points, point, r,
                                                                    contacts->response.free_motion);
    }
    point->problem.bias[0] += point->restitution * lg_smaller(point->rate[0], 0);
}

static int solve_cluster(lg_contacts *contacts, int cluster, double h, bool *rough)
{
    for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
        aim_point(contacts, lg_cluster_point(contacts, cluster, k), h);
    }
    bool small = lg_cluster_size(contacts, cluster) <= SMALL_CLUSTER;
    bool solved = small && sweep(contacts, cluster, FEW_SWEEPS, CONVERGED * h, true);
    if (small && !solved) {
        LG_TRY(solve_exactly(contacts, cluster, &solved));
    }
    if (!solved) {
        sweep(contacts, cluster, MOST_SWEEPS, ROUGHLY * h, true);
        *rough = true;
    }
    return LG_OK;
}

int lg_stepping_solve(lg_contacts *contacts, double h, bool *rough)
{
    *rough = false;
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        LG_TRY(solve_cluster(contacts, cluster, h, rough));
    }
    return LG_OK;
}

/* Whether a point closes at a speed that the step's own forces cannot account for. */
static bool is_closing(const lg_contacts *contacts, const lg_contact_point *point, double h)
{
    return point->first == 0 &&
           -point->rate[0] > 2 * h * point->mode.acceleration + lg_point_noise(contacts, point);
}

static bool is_impact(const lg_contacts *contacts, const lg_contact_point *point, double h)
{
    return point->force[0] > 0 && is_closing(contacts, point, h);
}

/* Starts a point from its last load. Its rates become those before the step. */
static void pose_point(lg_contacts *contacts, lg_contact_point *point, double h,
                       const double *middle, const double *before, bool without_impacts)
{
    for (int r = point->first; r < point->end; r++) {
        point->rate[r] = point->rate[r] - lg_point_read(&contacts->points, point, r, middle) +
                         lg_point_read(&contacts->points, point, r, before);
    }
    point->limit *= h;
    point->problem.active = !(without_impacts && is_closing(contacts, point, h));
    point->problem.sliding = false;
    const lg_load *load = point->problem.active ? last_load(contacts, point) : NULL;
    for (int r = point->first; load && r < point->end; r++) {
        set_force(contacts, point, r, h * load->force[r]);
    }
}

void lg_stepping_hold_forces(lg_contacts *contacts, double h, bool split)
{
    lg_forces_clear(contacts);
    LG_EACH_POINT (point, contacts) {
        bool impact = split && is_impact(contacts, point, h);
        double force[LG_SITE_ROWS] = {0};
        for (int r = point->first; r < point->end; r++) {
            point->chosen[r] = impact ? 0 : point->force[r];
            force[r] = point->chosen[r] / h;
            lg_forces_apply(contacts, point, r, force[r]);
        }
        lg_forces_report(contacts, point, force);
    }
}

/* Lets the closing points join in, and solves their clusters again. */
static int add_impacts(lg_contacts *contacts, double h)
{
    bool any = false, rough;
    LG_EACH_POINT (point, contacts) {
        any |= !point->problem.active;
        point->problem.active = true;
    }
    LG_TRY(any ? lg_clusters_find(contacts) : LG_OK);
    for (int cluster = 0; any && cluster < contacts->clusters.count; cluster++) {
        bool struck = false;
        for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
            struck |= is_closing(contacts, lg_cluster_point(contacts, cluster, k), h);
        }
        LG_TRY(struck ? solve_cluster(contacts, cluster, h, &rough) : LG_OK);
    }
    return LG_OK;
}

static int find_impulses(lg_contacts *contacts, double h, bool reactions_are_read)
{
    LG_TRY(lg_clusters_find(contacts));
    if (reactions_are_read) {
        LG_TRY(lg_feedback_solve(contacts, h));
        return add_impacts(contacts, h);
    }
    bool rough;
    LG_TRY(lg_stepping_solve(contacts, h, &rough));
    lg_stepping_hold_forces(contacts, h, true);
    return LG_OK;
}

/* Keeps the lasting forces for the next step, and logs the rest of the impulses as impacts. */
static int keep_results(lg_contacts *contacts, double t, double h)
{
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(contacts->loads, contacts->points.list.count));
    contacts->loads.count = 0;
    bool struck = false;
    LG_EACH_POINT (point, contacts) {
        struck |= is_impact(contacts, point, h);
        lg_load load = {.site = point->mode.site, .limit = point->limit / h};
        for (int r = point->first; r < point->end; r++) {
            point->impulse[r] = point->force[r] - point->chosen[r];
            load.force[r] = point->chosen[r] / h;
        }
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
    bool reactions_are_read = lg_contacts_read_reactions(contacts) || system->reads_reactions;
    LG_TRY(reactions_are_read ? lg_dynamics_reactions(contacts->dynamics, t, middle) : LG_OK);
    LG_TRY(lg_points_detect(contacts, t, middle, 1, 0));
    LG_TRY(lg_points_read_limits(contacts));
    LG_TRY(lg_response_find(contacts, t, middle, system->has_coupled_forces));
    LG_EACH_POINT (point, contacts) {
        pose_point(contacts, point, h, middle + system->positions, before, reactions_are_read);
    }
    int status = find_impulses(contacts, h, reactions_are_read);
    for (int i = 0; i < system->velocities; i++) {
        after[i] = before[i] + h * contacts->response.free_motion[i] + contacts->change[i];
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
