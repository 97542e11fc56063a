/* The contacts of one step of Moreau's time stepping (Moreau 1988; Jean 1999).
 *
 * The sites that are closed half way through the step take impulses P with
 *
 *     M (v+ - v-) = h f + G' P,     0 <= P_n  complementary to  u+_n + e u-_n >= 0
 *
 * and Coulomb's law on u+. Gauss-Seidel sweeps find them from the last step's, at a cost that
 * follows the number of contacts. A small cluster on which that stalls is solved exactly.
 */
#include "contact/state.h"

#include "contact/vector.h"

#include <stdlib.h>
#include <string.h>

/* A site's impulse in the last step, over that step's length. */
typedef struct lg_load {
    lg_site site;
    double force[LG_SITE_ROWS];
} lg_load;

enum { FEW_SWEEPS = 20, MOST_SWEEPS = 60, SHIFT_SWEEPS = 20, SMALL_CLUSTER = 48 };

/* A sweep has converged when it changes the rates by this part of what gravity and the like do in
 * a step. A large cluster stops sooner, and goes on in the next step. */
static const double CONVERGED = 1e-9, ROUGHLY = 1e-4;
/* The overlap that is left alone, against the size of the smaller shape, and the part of the rest
 * that one step undoes. */
static const double SLOP = 1e-3, RECOVERY = 0.2;

static int compare_loads(const void *a, const void *b)
{
    return lg_site_compare(a, b);
}

static const lg_load *last_load(const lg_contacts *contacts, const lg_touch *touch)
{
    if (contacts->loads.count == 0) {
        return NULL;
    }
    return bsearch(&touch->mode.site, contacts->loads.at, (size_t)contacts->loads.count,
                   sizeof(lg_load), compare_loads);
}

static void set_force(lg_contacts *contacts, lg_touch *touch, int row, double force)
{
    if (force != touch->force[row]) {
        lg_touch_move(contacts, touch, row, force - touch->force[row], contacts->change);
        touch->force[row] = force;
    }
}

static double rate_now(const lg_contacts *contacts, const lg_touch *touch, int row)
{
    return touch->excess[row] + lg_touch_read(contacts, touch, row, contacts->change);
}

/* These two relax a touch's rows, and return the change of rate that they made. */
static double relax_normal(lg_contacts *contacts, lg_touch *touch)
{
    if (touch->mobility[0] == 0) {
        return 0;
    }
    double old = touch->force[0];
    set_force(contacts, touch, 0,
              lg_larger(0, old - rate_now(contacts, touch, 0) / touch->mobility[0]));
    return fabs(touch->force[0] - old) * touch->mobility[0];
}

static double relax_slips(lg_contacts *contacts, lg_touch *touch)
{
    if (lg_touch_slip_is_driven(touch)) {
        double slip = lg_length(touch->end - 1, touch->excess + 1);
        double drag = slip > lg_touch_noise(contacts, touch) ? lg_touch_bound(touch) / slip : 0;
        for (int r = 1; r < touch->end; r++) {
            touch->force[r] = -drag * touch->excess[r];
        }
        return 0;
    }
    double mobility = 0, trial[LG_MAX_SLIPS], most = 0;
    for (int r = 1; r < touch->end; r++) {
        mobility += touch->mobility[r];
    }
    if (mobility == 0) {
        return 0;
    }
    mobility *= touch->end > 2 ? 0.75 : 1; /* over half of the largest eigenvalue */
    for (int r = 1; r < touch->end; r++) {
        trial[r - 1] = touch->force[r] - rate_now(contacts, touch, r) / mobility;
    }
    double size = lg_length(touch->end - 1, trial), bound = lg_touch_bound(touch);
    for (int r = 1; r < touch->end; r++) {
        double force = size > bound ? trial[r - 1] * (bound / size) : trial[r - 1];
        most = lg_larger(most, fabs(force - touch->force[r]));
        set_force(contacts, touch, r, force);
    }
    return most * mobility;
}

/* Whether they converged. */
static bool sweep(lg_contacts *contacts, int cluster, int sweeps, double allowed, bool friction)
{
    for (int k = 0; k < sweeps; k++) {
        bool converged = true;
        for (int i = 0; i < lg_cluster_size(contacts, cluster); i++) {
            lg_touch *touch = lg_cluster_touch(contacts, cluster, i);
            double change = touch->first == 0 ? relax_normal(contacts, touch) : 0;
            change += friction ? relax_slips(contacts, touch) : 0;
            converged &= change <= allowed * touch->mode.push + 1e-14 * touch->mode.speed;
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
        lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        memcpy(touch->impulse, touch->force, sizeof touch->force);
    }
    *solved = lg_cluster_solve(contacts, cluster);
    for (int k = 0; k < count; k++) {
        lg_touch *touch = lg_cluster_touch(contacts, cluster, k);
        for (int r = touch->first; r < touch->end; r++) {
            double exact = touch->force[r];
            touch->force[r] = touch->impulse[r];
            set_force(contacts, touch, r, *solved ? exact : touch->force[r]);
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

/* Sets a touch's b, from the velocities with no contacts, and starts it from its last load. Its
 * rates become those before the step. */
static void pose_touch(lg_contacts *contacts, lg_touch *touch, double h, const double *middle,
                       const double *before, const double *unhindered)
{
    for (int r = touch->first; r < touch->end; r++) {
        double offset = touch->rate[r] - lg_touch_read(contacts, touch, r, middle);
        touch->excess[r] = offset + lg_touch_read(contacts, touch, r, unhindered);
        touch->rate[r] = offset + lg_touch_read(contacts, touch, r, before);
    }
    touch->excess[0] += touch->restitution * lg_smaller(touch->rate[0], 0);
    touch->limit *= h;
    touch->active = true;
    touch->sliding = false;
    const lg_load *load = last_load(contacts, touch);
    for (int r = touch->first; load && r < touch->end; r++) {
        set_force(contacts, touch, r, h * load->force[r]);
    }
}

/* A blow stops a closing speed that the step's own forces cannot account for. */
static bool is_blow(const lg_touch *touch, double h)
{
    return touch->first == 0 && touch->force[0] > 0 &&
           -touch->rate[0] > 2 * h * touch->mode.push + 1e-6 * touch->mode.speed;
}

/* Records the blows. Touches in a cluster with none carry lasting forces. */
static int keep_results(lg_contacts *contacts, double t, double h)
{
    const lg_system *system = contacts->set->system;
    if (!LG_RESERVE(contacts->loads, contacts->touches.count)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    contacts->loads.count = 0;
    memset(contacts->held_force, 0, (size_t)system->velocities * sizeof(double));
    memset(contacts->held_reactions, 0, (size_t)system->multiplier_count * sizeof(double));
    bool struck = false;
    LG_EACH_TOUCH (touch, contacts) {
        const lg_law *law = lg_touch_law(contacts, touch);
        bool blow = is_blow(touch, h);
        struck |= blow;
        lg_load load = {.site = touch->mode.site};
        for (int r = touch->first; r < touch->end; r++) {
            touch->impulse[r] = blow ? touch->force[r] : 0;
            load.force[r] = blow ? 0 : touch->force[r] / h;
            lg_touch_push(contacts, touch, r, load.force[r], contacts->held_force);
        }
        for (int k = 0; k < law->force_count; k++) {
            contacts->held_reactions[law->forces[k]] += load.force[touch->first + k];
        }
        contacts->loads.at[contacts->loads.count++] = load;
    }
    return struck ? lg_touches_record(contacts, t) : LG_OK;
}

static double slop_of(const lg_contacts *contacts, const lg_touch *touch)
{
    lg_site site = touch->mode.site;
    if (site.feature == LG_NONE) {
        return SLOP / 10 * touch->size;
    }
    const lg_feature *features = contacts->set->features.at;
    return SLOP * lg_smaller(contacts->scene.bounds[features[site.feature].solid].radius,
                             contacts->scene.bounds[features[site.ball].solid].radius);
}

/* Lasting contacts sink a little with each step on a curve, and with each sweep left undone. The
 * least shift of the positions lifts them, and leaves the velocities alone. */
static void find_shift(lg_contacts *contacts, double h, double *shift)
{
    bool any = false;
    LG_EACH_TOUCH (touch, contacts) {
        double depth = -touch->gap - slop_of(contacts, touch);
        bool lasting = touch->first == 0 && touch->force[0] > 0 && !is_blow(touch, h);
        touch->excess[0] = depth < 0 ? -depth : lasting ? -RECOVERY * depth : 0;
        touch->force[0] = 0;
        any |= lasting && depth > slop_of(contacts, touch);
    }
    for (int cluster = 0; any && cluster < contacts->cluster_count; cluster++) {
        sweep(contacts, cluster, SHIFT_SWEEPS, 0, false);
    }
    for (int i = 0; i < contacts->set->system->velocities; i++) {
        shift[i] = contacts->change[i];
        contacts->change[i] = 0;
    }
}

int lg_stepping_solve(lg_contacts *contacts, double t, double h, const double *middle,
                      const double *before, double *after, double *shift)
{
    const lg_system *system = contacts->set->system;
    contacts->records.count = 0;
    LG_TRY(lg_touches_gather(contacts, t, middle, 1, 0));
    LG_EACH_TOUCH (touch, contacts) {
        touch->limit = touch->first == 1 ? lg_larger(0, lg_touch_limit(contacts, touch)) : 0;
    }
    LG_TRY(lg_touches_respond(contacts, t, middle, system->has_coupled_forces));
    for (int i = 0; i < system->velocities; i++) {
        after[i] = before[i] + h * contacts->free_motion[i];
    }
    LG_EACH_TOUCH (touch, contacts) {
        pose_touch(contacts, touch, h, middle + system->positions, before, after);
    }
    int status = lg_clusters_find(contacts);
    for (int cluster = 0; status == LG_OK && cluster < contacts->cluster_count; cluster++) {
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

static void evaluate_nothing(void *self, const lg_row_values *values)
{
    (void)self;
    (void)values;
}

static void react(void *self, const double *multipliers, double *force)
{
    const lg_contacts *contacts = self;
    const lg_system *system = contacts->set->system;
    (void)multipliers;
    for (int k = system->row_count; k < system->multiplier_count; k++) {
        contacts->dynamics->banks.at[LG_BANK_MULTIPLIER][k] = contacts->held_reactions[k];
    }
    for (int i = 0; force && i < system->velocities; i++) {
        force[i] += contacts->held_force[i];
    }
}

int lg_stepping_install(lg_contacts *contacts)
{
    static const int no_rows[1] = {0};
    const lg_system *system = contacts->set->system;
    if (contacts->dynamics->rows.extra.react == react) {
        return LG_OK;
    }
    if (contacts->fresh) {
        memset(contacts->held_force, 0, (size_t)system->velocities * sizeof(double));
        memset(contacts->held_reactions, 0, (size_t)system->multiplier_count * sizeof(double));
    }
    lg_extra_rows extra = {.self = contacts,
                           .start = no_rows,
                           .coupled = true,
                           .evaluate = evaluate_nothing,
                           .react = react};
    contacts->installed = true;
    return lg_dynamics_set_extra(contacts->dynamics, &extra);
}

int lg_stepping_serialize(lg_contacts *contacts, lg_archive *archive)
{
    const lg_system *system = contacts->set->system;
    int count = contacts->loads.count;
    LG_SERIALIZE(archive, count);
    if (!LG_RESERVE(contacts->loads, count)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    contacts->loads.count = count;
    LG_SERIALIZE_ARRAY(archive, contacts->loads.at, count);
    LG_SERIALIZE_ARRAY(archive, contacts->held_force, system->velocities);
    LG_SERIALIZE_ARRAY(archive, contacts->held_reactions, system->multiplier_count);
    return archive->loading ? lg_stepping_install(contacts) : LG_OK;
}
