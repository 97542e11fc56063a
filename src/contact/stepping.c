/* The contacts of one step of Moreau's time stepping (Moreau 1988; Jean 1999).
 *
 * The sites that are closed half way through the step take impulses P with
 *
 *     M (v+ - v-) = h f + G' P,     0 <= P_n  complementary to  u+_n + e u-_n >= 0
 *
 * and Coulomb's law on u+, within the bound on energy of bounce.c. Sweeps find P, starting from the
 * last step's. The rates u are those at the ends of the step, to second order.
 *
 * A force that reads a reaction must not read an impact, which would make it an impulse. Such a
 * step is first solved without the closing points, for the reactions. The clusters that hold those
 * points are then solved again, under the same forces and limits.
 */
#include "contact/state.h"

#include <stdlib.h>
#include <string.h>

/* A site's impulse in the last step, over that step's length. */
typedef struct lg_last_force {
    lg_site site;
    double force[LG_SITE_ROWS], limit;
    double reach; /* it stays listed up to this gap, so that a flicker does not drop its load */
} lg_last_force;

enum { SHIFT_SWEEPS = 10 };

/* The sweeps have converged when one changes the rates by less than this fraction of h times the
 * typical acceleration. Where they have not, they go on in the next step. */
static const double CONVERGED = 1e-9;
/* The overlap that is allowed, relative to a point's extent, and the fraction of the
 * excess that one step removes. */
static const double SLOP = 1e-3, RECOVERY = 0.2;
/* The overlap, in extents, that a step avoids by taking an impact early. */
static const double DEEP = 0.05;
/* A crushed point ends the run when no impulses have stopped it for so many steps. */
static const double CRUSHING_STEPS = 5;

static const lg_last_force *last_force(const lg_contacts *contacts, lg_site site)
{
    if (contacts->last_forces.count == 0) {
        return NULL;
    }
    return bsearch(&site, contacts->last_forces.at, (size_t)contacts->last_forces.count,
                   sizeof(lg_last_force), lg_site_compare);
}

double lg_stepping_last_limit(const lg_contacts *contacts, const lg_contact_point *point)
{
    const lg_last_force *load = last_force(contacts, point->mode.site);
    return load ? load->limit : 0;
}

bool lg_stepping_was_loaded(const lg_contacts *contacts, lg_site site)
{
    const lg_last_force *load = last_force(contacts, site);
    return load && load->force[0] > 0;
}

double lg_stepping_reach(const lg_contacts *contacts)
{
    return contacts->fine || contacts->stepper.leaving ? 4 * LG_DEPTH
           : contacts->stepped                         ? SLOP
                                                       : 0;
}

/* Whether Moreau's step takes an impact now, since by the next it would be deep, and deeper than
 * it is open now. */
static bool strikes_early(const lg_contacts *contacts, const lg_contact_point *point)
{
    double next = point->gap + contacts->stepper.length * point->rate[0];
    return -next > lg_larger(point->gap, DEEP * point->extent);
}

bool lg_stepping_keeps(const lg_contacts *contacts, const lg_contact_point *point)
{
    if (contacts->stepper.leaving) {
        return lg_fine_is_closed(point);
    }
    if (strikes_early(contacts, point)) {
        return true;
    }
    if (point->gap > point->mode.band + lg_stepping_reach(contacts) * point->extent) {
        return false;
    }
    const lg_last_force *load = contacts->fine ? NULL : last_force(contacts, point->mode.site);
    return contacts->fine || (load && point->gap <= load->reach);
}

/* Whether a point closes at a speed that the step's own forces cannot account for. */
static bool is_closing(const lg_contacts *contacts, const lg_contact_point *point, double h)
{
    double slow = contacts->fine ? lg_fine_slow(contacts, point->extent, h)
                                 : 2 * h * point->mode.acceleration;
    return point->first == 0 && -point->rate[0] > slow + lg_point_noise(contacts, point);
}

/* Sets a point's b, from the velocities that it would have with no contacts. */
static void aim_point(lg_contacts *contacts, lg_contact_point *point, double h)
{
    for (int r = point->first; r < point->end; r++) {
        double acceleration =
            lg_point_read(&contacts->points, point, r, contacts->response.free_motion);
        point->problem.bias[r] = point->rate[r] + h * (acceleration - point->gamma[r]);
    }
    point->problem.tolerance = CONVERGED * h * point->mode.acceleration + 1e-14 * point->mode.speed;
    if (contacts->fine) {
        lg_fine_aim(contacts, point, h);
    } else if (point->gap > point->mode.band && !is_closing(contacts, point, h)) {
        point->problem.bias[0] += point->gap / h;
        point->restitution = 0;
    }
}

static double allowed_overlap(const lg_contacts *contacts, const lg_contact_point *point)
{
    return (contacts->fine ? LG_SUNK : SLOP) * point->extent;
}

/* Whether a point of a cluster with no solution is deep in its wall and still closing. One that no
 * force can move need only pass the allowed overlap. */
static bool is_crushed(const lg_contacts *contacts, const lg_contact_point *point)
{
    double deepest =
        (point->response.mobility[0] > 0 ? LG_CRUSHED : 1) * allowed_overlap(contacts, point);
    return -point->gap > deepest && point->rate[0] < 0 && last_force(contacts, point->mode.site);
}

static int solve_cluster(lg_contacts *contacts, int cluster, double h, double *most_miss)
{
    int count = lg_cluster_size(contacts, cluster);
    for (int k = 0; k < count; k++) {
        aim_point(contacts, lg_cluster_point(contacts, cluster, k), h);
    }
    double miss;
    LG_TRY(lg_cluster_bounce(contacts, cluster, &(lg_bounce){1, true}, &miss));
    *most_miss = lg_larger(miss, *most_miss);
    lg_stepper *stepper = &contacts->stepper;
    for (int k = 0; miss > LG_ROUGHLY && k < count; k++) {
        if (is_crushed(contacts, lg_cluster_point(contacts, cluster, k))) {
            if (stepper->steps - stepper->last_crushed > 1) {
                stepper->first_crushed = stepper->steps;
            }
            stepper->last_crushed = stepper->steps;
            bool goes_on = (double)(stepper->steps - stepper->first_crushed) >= CRUSHING_STEPS;
            return goes_on ? lg_cluster_fail(contacts, cluster, LG_WEDGED) : LG_OK;
        }
    }
    return LG_OK;
}

int lg_stepping_solve(lg_contacts *contacts, double h)
{
    double miss = 0;
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        LG_TRY(solve_cluster(contacts, cluster, h, &miss));
    }
    contacts->stepper.miss = miss;
    return LG_OK;
}

static bool is_impact(const lg_contacts *contacts, const lg_contact_point *point, double h)
{
    return point->force[0] > 0 && is_closing(contacts, point, h);
}

/* Starts a point from its last load. Its rates become those before the step. */
static void pose_point(lg_contacts *contacts, lg_contact_point *point, double h,
                       const double *middle, const double *before, bool without_impacts)
{
    /* This is about the square of the angle by which a point runs round a rim or a barrel within
     * the step. Past a tenth of a radian, the terms of second order would add energy. */
    if (fabs(point->gamma[0]) * h * h > 0.01 * point->steadiness * point->extent) {
        lg_clear(LG_SITE_ROWS, point->gamma);
    }
    for (int r = point->first; r < point->end; r++) {
        point->rate[r] += lg_point_read(&contacts->points, point, r, before) -
                          lg_point_read(&contacts->points, point, r, middle) +
                          h / 2 * point->gamma[r];
    }
    point->limit *= h;
    /* The search cannot find an impact at a gap that has closed before the step. */
    bool is_overdue = contacts->fine && point->gap - h / 2 * point->rate[0] <= point->mode.band;
    point->problem.active = is_overdue || !(without_impacts && is_closing(contacts, point, h));
    point->problem.sliding = false;
    const lg_last_force *load =
        point->problem.active ? last_force(contacts, point->mode.site) : NULL;
    for (int r = point->first; load && r < point->end; r++) {
        point->force[r] = h * load->force[r];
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

static int solve_struck_clusters(lg_contacts *contacts, const void *self)
{
    double h = *(const double *)self;
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        bool struck = false;
        for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
            const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
            struck |= is_closing(contacts, point, h) || lg_point_shares_impacts(contacts, point);
        }
        LG_TRY(struck ? solve_cluster(contacts, cluster, h, &contacts->stepper.miss) : LG_OK);
    }
    return LG_OK;
}

/* Lets the closing points join in, and solves their clusters again. */
static int add_impacts(lg_contacts *contacts, double h)
{
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        any |= !point->problem.active;
        point->problem.active = true;
    }
    if (!any) {
        return LG_OK;
    }
    LG_TRY(lg_clusters_find(contacts));
    return lg_feedback_strike(contacts, &(lg_impact_solver){solve_struck_clusters, &h, true});
}

static int find_impulses(lg_contacts *contacts, double h, bool reactions_are_read)
{
    LG_TRY(lg_clusters_find(contacts));
    lg_bounce_add_budget(contacts);
    if (reactions_are_read) {
        LG_TRY(lg_feedback_solve(contacts, h));
        return contacts->fine ? LG_OK : add_impacts(contacts, h);
    }
    LG_TRY(lg_stepping_solve(contacts, h));
    lg_stepping_hold_forces(contacts, h, true);
    return LG_OK;
}

/* Keeps the lasting forces for the next step, and logs the rest of the impulses as impacts. */
static int keep_results(lg_contacts *contacts, double t, double h)
{
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(contacts->last_forces, contacts->points.list.count) &&
                       LG_RESERVE(contacts->loads.forces, contacts->points.columns.count));
    contacts->last_forces.count = contacts->loads.forces.count = 0;
    bool struck = false;
    LG_EACH_POINT (point, contacts) {
        struck |= is_impact(contacts, point, h);
        lg_last_force load = {.site = point->mode.site,
                              .limit = point->limit / h,
                              .reach = h * h * point->mode.acceleration};
        for (int r = point->first; r < point->end; r++) {
            point->impulse[r] = point->force[r] - point->chosen[r];
            load.force[r] = point->chosen[r] / h;
        }
        contacts->last_forces.at[contacts->last_forces.count++] = load;
        lg_loads_share(contacts, point, load.force, &contacts->loads.forces);
    }
    contacts->stepper.struck = struck;
    return struck ? lg_log_impacts(contacts, t) : LG_OK;
}

/* Lasting contacts sink a little in each step, from curvature and from unconverged sweeps. This
 * finds the least shift of the positions that lifts them. The velocities do not change. */
static int find_shift(lg_contacts *contacts, double h, double *shift)
{
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        double slop = allowed_overlap(contacts, point);
        double depth = -point->gap - slop;
        bool lasting = point->first == 0 && point->force[0] > 0 && !is_impact(contacts, point, h);
        double lift = lasting ? RECOVERY * depth : 0;
        point->problem.bias[0] = depth < 0 ? -depth : -lift;
        point->problem.tolerance = SLOP * slop;
        any |= lift > (contacts->fine ? 0 : RECOVERY * slop);
    }
    if (!any) {
        return LG_OK;
    }
    LG_EACH_POINT (point, contacts) {
        lg_copy(LG_SITE_ROWS, point->chosen, point->force);
        lg_clear(LG_SITE_ROWS, point->force);
    }
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        LG_NEED_MEMORY(contacts->dynamics->error, lg_sweeps_pack(contacts, cluster, false));
        lg_sweeps_solve(contacts, 1, SHIFT_SWEEPS);
    }
    lg_response_apply(contacts, shift);
    LG_EACH_POINT (point, contacts) {
        lg_copy(LG_SITE_ROWS, point->force, point->chosen);
    }
    return LG_OK;
}

/* The search for impacts skips the points in the list, so only those that the step held may stay.
 */
static void drop_inactive(lg_contacts *contacts)
{
    int kept = 0;
    LG_EACH_POINT (point, contacts) {
        if (point->problem.active) {
            contacts->points.list.at[kept++] = *point;
        }
    }
    contacts->points.list.count = kept;
}

int lg_contacts_step(lg_contacts *contacts, double t, double h, const double *middle,
                     const double *before, double *after, double *shift)
{
    const lg_system *system = contacts->set->system;
    contacts->log.records.count = 0;
    bool reactions_are_read = lg_contacts_read_reactions(contacts) || system->reads_reactions;
    LG_TRY(reactions_are_read ? lg_dynamics_reactions(contacts->dynamics, t, middle) : LG_OK);
    contacts->stepper.length = contacts->fine ? 0 : h;
    LG_TRY(lg_points_detect(contacts, t, middle, 1, 0));
    contacts->stepper.length = 0;
    LG_TRY(lg_points_read_limits(contacts));
    LG_TRY(lg_response_find(contacts, t, middle, system->has_coupled_forces));
    if (contacts->fine) {
        lg_fine_find_pace(contacts);
    }
    LG_EACH_POINT (point, contacts) {
        pose_point(contacts, point, h, middle + system->positions, before,
                   reactions_are_read || contacts->fine);
    }
    LG_TRY(find_impulses(contacts, h, reactions_are_read));
    contacts->stepper.steps++;
    contacts->dynamics->epoch++;
    for (int i = 0; i < system->velocities; i++) {
        after[i] = before[i] + h * contacts->response.free_motion[i];
    }
    lg_response_apply(contacts, after);
    LG_TRY(keep_results(contacts, t + h / 2, h));
    LG_TRY(shift ? find_shift(contacts, h, shift) : LG_OK);
    if (contacts->fine) {
        drop_inactive(contacts);
    }
    return LG_OK;
}

void lg_stepping_serialize(lg_contacts *contacts, lg_archive *archive)
{
    LG_SERIALIZE_LIST(archive, contacts->last_forces);
    LG_SERIALIZE_ARRAY(archive, contacts->last_free_motion, contacts->set->system->velocities);
    lg_forces_serialize(contacts, archive);
}
