/* The impact law.
 *
 * Impacts are resolved in rounds, each over the gaps that are closing (Smith, Kaufman, Vouga,
 * Tamstorf and Grinspun 2012). A round solves Newton's restitution, u+ >= -e u-, together with
 * Coulomb's law on the whole impulse against the slip after it; see bounce.c. Rounds that do not
 * end are finished by one plastic impact (Vouga, Smith, Kaufman, Tamstorf and Grinspun 2017). */
#include "contact/state.h"

enum { SWEEPS = 100 }; /* at most, in lg_impacts_cut_off */

/* The opening speed that a jam demands, relative to a point's speed: above solver tolerance. */
static const double JAM_LIFT = 1e-6;

static int check_reversible(lg_contacts *contacts, int cluster)
{
    for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        if (point->restitution < 1 || point->end > 1) {
            return lg_cluster_fail(contacts, cluster,
                                   "cannot be run backward: only an impact with restitution 1 and "
                                   "no friction can be undone");
        }
    }
    return LG_OK;
}

static int strike(lg_contacts *contacts, int cluster, const lg_bounce *bounce)
{
    int count = lg_cluster_size(contacts, cluster);
    double miss, direction = bounce->direction;
    LG_TRY(direction < 0 ? check_reversible(contacts, cluster) : LG_OK);
    for (int k = 0; k < count; k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        point->problem.tolerance =
            contacts->fine ? LG_SOLVED_TO * lg_fine_slow(contacts, point->extent, 0) : 0;
        for (int r = 0; r < point->end; r++) {
            point->problem.bias[r] = direction * point->rate[r];
            point->force[r] = 0;
        }
    }
    LG_TRY(lg_cluster_bounce(contacts, cluster, bounce, &miss));
    return miss * LG_SOLVED_TO < 1 ? LG_OK : lg_cluster_fail(contacts, cluster, LG_WEDGED);
}

/* Applies the active points' impulses to the velocities and to every point's rates. */
static void apply(lg_contacts *contacts, double *velocities, double direction)
{
    double *change = contacts->change;
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; point->problem.active && r < point->end; r++) {
            lg_point_move(&contacts->response, point, r, direction * point->force[r], change);
            point->impulse[r] += point->force[r];
        }
    }
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; r < point->end; r++) {
            double jump = lg_point_read(&contacts->points, point, r, change);
            point->rate[r] += jump;
            point->mode.speed = lg_larger(point->mode.speed, fabs(jump));
        }
    }
    LG_EACH_POINT (point, contacts) {
        for (int k = 0; point->problem.active && k < point->response.span; k++) {
            int i = contacts->response.supports.at[point->response.support + k];
            velocities[i] += change[i];
            change[i] = 0;
        }
    }
}

static int strike_clusters(lg_contacts *contacts, const void *bounce)
{
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        LG_TRY(strike(contacts, cluster, bounce));
    }
    return LG_OK;
}

void lg_impacts_forget_rounds(lg_contacts *contacts)
{
    if (contacts->rounds) {
        contacts->rounds->count = contacts->rounds->blows.count = 0;
    }
}

/* Lists the points before their impulses are applied, and then adds their rates after. */
static bool list_round(lg_contacts *contacts, bool elastic, bool is_applied)
{
    lg_rounds *rounds = contacts->rounds;
    int next = rounds->blows.count;
    while (is_applied && next > 0 && rounds->blows.at[next - 1].round == rounds->count) {
        next--;
    }
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
            const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
            if (is_applied) {
                lg_copy(LG_SITE_ROWS, rounds->blows.at[next++].after, point->rate);
            } else if (!LG_PUSH(rounds->blows,
                                (lg_blow){*point, {0}, rounds->count, cluster, elastic})) {
                return false;
            }
        }
    }
    rounds->count += is_applied;
    return true;
}

static int play_round(lg_contacts *contacts, double *y, double direction, bool elastic)
{
    LG_EACH_POINT (point, contacts) {
        point->problem.active |= direction > 0 && lg_point_shares_impacts(contacts, point);
    }
    LG_TRY(lg_clusters_find(contacts));
    LG_TRY(lg_feedback_strike(
        contacts, &(lg_impact_solver){strike_clusters, &(lg_bounce){direction, elastic}, false}));
    LG_NEED_MEMORY(contacts->dynamics->error,
                   !contacts->rounds || list_round(contacts, elastic, false));
    apply(contacts, y + contacts->set->system->positions, direction);
    if (contacts->rounds) {
        list_round(contacts, elastic, true);
    }
    return LG_OK;
}

/* Marks the points of the next round, and returns whether any closes. A point with no restitution
 * stays in once struck, which gives at once the limit that further rounds would converge to. */
static bool choose_round(lg_contacts *contacts, double direction, bool all)
{
    bool any = false;
    double fastest = 0; /* beside it, a rate of rounding size must not join two bodies into one */
    LG_EACH_POINT (point, contacts) {
        fastest = point->size > 0 ? lg_larger(-direction * point->rate[0] / point->size, fastest)
                                  : fastest;
    }
    LG_EACH_POINT (point, contacts) {
        double slow = contacts->fine ? lg_fine_slow(contacts, point->extent, 0) / 2 : 0;
        slow += contacts->accuracy * fastest * point->size;
        bool closing = direction * point->rate[0] < -slow - lg_point_noise(contacts, point);
        bool struck = point->restitution == 0 && point->impulse[0] > 0;
        point->problem.active = point->first == 0 && (closing || struck || all);
        point->problem.sliding = false;
        any |= closing;
    }
    return any;
}

int lg_impacts_resolve(lg_contacts *contacts, double *y, double direction, bool *struck)
{
    /* The work allowed before a plastic impact ends the rounds. A round costs the number of points,
     * plus the square of each cluster's. */
    double n = contacts->points.list.count, allowance = 2e5 + 100 * n * n;
    *struck = false;
    while (choose_round(contacts, direction, allowance <= 0)) {
        *struck = true;
        LG_TRY(play_round(contacts, y, direction, allowance > 0));
        if (allowance <= 0) {
            break;
        }
        allowance -= n;
        for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
            allowance -=
                (double)lg_cluster_size(contacts, cluster) * lg_cluster_size(contacts, cluster);
        }
    }
    return LG_OK;
}

int lg_impacts_jam(lg_contacts *contacts, double *y, bool *struck)
{
    LG_EACH_POINT (point, contacts) {
        point->problem.active = point->problem.active && point->first == 0;
        point->problem.sliding = false;
        point->rate[0] = point->problem.active ? -JAM_LIFT * point->mode.speed : point->rate[0];
    }
    LG_TRY(play_round(contacts, y, 1, false));
    *struck = false;
    LG_EACH_POINT (point, contacts) {
        *struck |=
            point->impulse[0] * point->response.mobility[0] > sqrt(JAM_LIFT) * point->mode.speed;
    }
    return LG_OK;
}

static bool drags(const lg_contact_point *point)
{
    return point->mode.state == LG_SLIDE && point->problem.sliding && point->friction > 0;
}

/* Adds to `change` the impulse that stops a held row, with its sliding friction. Returns the rate
 * that the row had. */
static double stop_row(lg_contacts *contacts, lg_contact_point *point, int row)
{
    double rate = point->rate[row] + lg_point_read(&contacts->points, point, row, contacts->change);
    if (point->response.mobility[row] == 0) {
        return 0;
    }
    double impulse = -rate / point->response.mobility[row];
    point->force[row] += impulse;
    lg_point_move(&contacts->response, point, row, impulse, contacts->change);
    for (int r = 1; drags(point) && r < point->end; r++) {
        lg_point_move(&contacts->response, point, r,
                      -point->friction * impulse * point->mode.heading[r - 1], contacts->change);
    }
    return fabs(rate);
}

/* Dry friction whose limit reads reactions takes a share of the stopping impulses. Where those pull
 * back a point that was leaving, the share is negative, so it is found for the opposite ones. */
static void drag_dry_frictions(lg_contacts *contacts)
{
    double push = 0;
    LG_EACH_POINT (point, contacts) {
        push += point->force[0] * point->response.mobility[0];
    }
    LG_EACH_POINT (point, contacts) {
        for (int r = 0; r < point->end; r++) {
            point->force[r] *= copysign(1, push);
        }
    }
    lg_feedback_drag(contacts, copysign(1, push), contacts->change);
}

/* Stopping a bounce takes a normal impulse, and a sliding point must get the matching friction
 * impulse, which a plain projection omits. If the Gauss-Seidel sweeps fail, y is unchanged. */
void lg_impacts_cut_off(lg_contacts *contacts, double *y)
{
    const lg_system *system = contacts->set->system;
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        any |= drags(point) || lg_point_shares_impacts(contacts, point);
        lg_clear(LG_SITE_ROWS, point->force);
    }
    double first = 0, last = 0;
    for (int sweep = 0; any && sweep < SWEEPS && last >= 1e-9 * first; sweep++) {
        last = 0;
        LG_EACH_POINT (point, contacts) {
            for (int r = point->first; r < lg_point_held_end(point); r++) {
                last += stop_row(contacts, point, r);
            }
        }
        first = sweep == 0 ? last : first;
    }
    if (any && contacts->set->reads_reactions) {
        drag_dry_frictions(contacts);
    }
    for (int i = 0; any && i < system->velocities; i++) {
        y[system->positions + i] += last <= 1e-3 * first ? contacts->change[i] : 0;
        contacts->change[i] = 0;
    }
}

int lg_log_impacts(lg_contacts *contacts, double t)
{
    const lg_system *system = contacts->set->system;
    lg_law_shares *shares = &contacts->loads.impulses;
    if (contacts->log.records.count == 0) {
        memset(contacts->log.impulses, 0, (size_t)system->multiplier_count * sizeof(double));
        shares->count = 0;
    }
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(*shares, (long long)shares->count + contacts->points.columns.count));
    if (system->row_count > 0) {
        lg_response_of_joints(contacts, contacts->log.impulses);
    }
    LG_EACH_POINT (point, contacts) {
        const lg_law *law = lg_point_law(contacts, point);
        lg_record record = {.time = t,
                            .part = law->part,
                            .has_point = law->of_shapes,
                            .impulse = point->impulse[0],
                            .point = {point->position[0], point->position[1], point->position[2]}};
        if (record.impulse * point->response.mobility[0] > lg_point_noise(contacts, point)) {
            contacts->log.impulses[law->forces[0]] += record.impulse;
            LG_NEED_MEMORY(contacts->dynamics->error, LG_PUSH(contacts->log.records, record));
        }
        for (int k = 0; law->dry && k < law->force_count; k++) {
            contacts->log.impulses[law->forces[k]] += point->impulse[1 + k];
        }
        lg_loads_report(contacts, point, point->impulse, contacts->log.impulses, 0);
        lg_loads_share(contacts, point, point->impulse, shares);
        memset(point->impulse, 0, sizeof point->impulse);
    }
    return LG_OK;
}
