/* Choosing which points last, and which of those stick.
 *
 * The points at rest pose the problem of cone.h in forces and accelerations. Its least-norm
 * solution also splits a statically indeterminate load: a point that would pull is idle, and one
 * whose share would leave its cone slides, with no slip.
 *
 * Bouncing and rattling end through the same problem. Stopping a rate u within the point's band
 * takes the deceleration u |u| / (2 band). That is added to b, and u is zeroed if the row holds. */
#include "contact/state.h"

/* A slip below this multiple of lg_point_noise has stopped. */
static const double STOPPED = 10;
/* A force within this fraction of its bound counts as at the bound (regularization moves it). */
static const double AT_BOUND = 1e-4;

/* Tuning stops at a step factor above this: the preload then has almost no effect on the split. */
static const double LONGEST_STRIDE = 1e4;

static double slip_of(const lg_contact_point *point)
{
    return lg_length(point->end - 1, point->rate + 1);
}

static bool is_still(const lg_contacts *contacts, const lg_contact_point *point)
{
    return fabs(point->rate[0]) <= lg_point_noise(contacts, point);
}

static bool has_stopped(const lg_contacts *contacts, const lg_contact_point *point)
{
    return slip_of(point) <= STOPPED * lg_point_noise(contacts, point);
}

/* The rate above which a point cannot stop within its band, even at 16 times the largest
 * acceleration: u^2 = 2 (16 a) band. Faster ones need no solve to show that they go on. */
static double slow_rate(const lg_contact_point *point, double most)
{
    return sqrt(32 * most * point->size * point->mode.band);
}

bool lg_modes_all_leave(const lg_contacts *contacts)
{
    double most = lg_points_largest_acceleration(contacts);
    LG_EACH_POINT (point, contacts) {
        if (!(fabs(point->rate[0]) > lg_point_noise(contacts, point) + slow_rate(point, most))) {
            return false;
        }
    }
    return true;
}

/* A slip that the joints prescribe cannot stick. At zero slip, friction opposes the slip's
 * acceleration. If that is zero too, the heading is zero, and so is the friction force. */
static void follow_driven_slip(const lg_contacts *contacts, lg_contact_point *point)
{
    double coming[LG_MAX_SLIPS];
    for (int r = 1; r < point->end; r++) {
        coming[r - 1] = lg_point_read(&contacts->points, point, r, contacts->response.free_motion) -
                        point->gamma[r];
    }
    bool stopped = has_stopped(contacts, point);
    bool waits = stopped &&
                 lg_length(point->end - 1, coming) <= contacts->accuracy * point->mode.acceleration;
    lg_clear(waits ? LG_MAX_SLIPS : 0, coming);
    lg_lasting_slide(contacts, point, stopped ? coming : point->rate + 1);
    point->mode.onset |= waits;
}

/* Marks the points whose forces are unknown. With `resting`, it includes those that move slowly,
 * and returns whether there is one. */
static bool mark_candidates(lg_contacts *contacts, bool resting)
{
    double most = lg_points_largest_acceleration(contacts);
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        double slow = resting ? slow_rate(point, most) : 0;
        point->mode.state = LG_OPEN;
        point->mode.preloaded = point->problem.sliding = false;
        point->problem.active = is_still(contacts, point) || fabs(point->rate[0]) <= slow;
        if (!point->problem.active) {
            continue;
        }
        bool driven = lg_point_slip_is_driven(point);
        point->problem.sliding =
            driven || (!has_stopped(contacts, point) &&
                       slip_of(point) > lg_larger(slow, lg_lasting_onset(contacts, point)));
        any |= !is_still(contacts, point) ||
               (!point->problem.sliding && !has_stopped(contacts, point));
        if (driven) {
            follow_driven_slip(contacts, point);
        } else if (point->problem.sliding) {
            lg_lasting_slide(contacts, point, point->rate + 1);
        }
        point->problem.active =
            !point->problem.sliding || point->first == 0; /* else it is a known force */
    }
    return any;
}

static void read_accelerations(lg_contacts *contacts, const double *motion, bool resting)
{
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; r < point->end; r++) {
            point->problem.bias[r] =
                lg_point_read(&contacts->points, point, r, motion) - point->gamma[r];
            if (resting && point->mode.band > 0) {
                double size = r == 0 ? fabs(point->rate[0]) : slip_of(point);
                point->problem.bias[r] += point->rate[r] * size / (2 * point->mode.band);
            }
        }
    }
}

/* Leaves in each point its force, and in its bias its accelerations. */
static int solve_forces(lg_contacts *contacts, bool resting)
{
    double *motion = contacts->motion;
    lg_copy(contacts->set->system->velocities, motion, contacts->response.free_motion);
    LG_EACH_POINT (point, contacts) {
        for (int r = 1; point->first == 1 && point->problem.sliding && r < point->end; r++) {
            lg_point_move(&contacts->response, point, r, -point->limit * point->mode.heading[r - 1],
                          motion);
        }
    }
    read_accelerations(contacts, motion, resting);
    LG_TRY(lg_clusters_find(contacts));
    for (int cluster = 0; cluster < contacts->clusters.count; cluster++) {
        LG_TRY(lg_cluster_pose(contacts, cluster, true));
        if (!lg_cluster_solve(contacts, cluster, false)) {
            lg_cluster_fail(contacts, cluster,
                            "have no forces that keep them from closing: rigid friction has no "
                            "solution here (Painleve's paradox), or the mechanism is driven into a "
                            "wall; lower the friction");
            return LG_RETRY;
        }
    }
    lg_response_apply(contacts, motion);
    read_accelerations(contacts, motion, resting);
    return LG_OK;
}

/* The tolerance below which a row's acceleration counts as zero. */
static double held_within(const lg_contacts *contacts, const lg_contact_point *point)
{
    double load =
        lg_length(point->end, point->force) * lg_largest(point->end, point->response.mobility);
    return 0.01 * contacts->accuracy * (point->mode.acceleration + load);
}

static bool slips_on(const lg_contacts *contacts, const lg_contact_point *point)
{
    int slips = point->end - 1;
    return lg_length(slips, point->problem.bias + 1) > held_within(contacts, point) &&
           lg_length(slips, point->force + 1) >= lg_point_bound(point) * (1 - 1e-9);
}

int lg_modes_find_resting(lg_contacts *contacts, bool *any)
{
    *any = false;
    if (!mark_candidates(contacts, true)) {
        return LG_OK;
    }
    int status = solve_forces(contacts, true);
    if (status != LG_OK) {
        return status == LG_RETRY ? LG_OK : status;
    }
    LG_EACH_POINT (point, contacts) {
        if (!point->problem.active) {
            continue;
        }
        bool closed =
            point->first == 1 || point->force[0] > 0 ||
            (is_still(contacts, point) && point->problem.bias[0] <= held_within(contacts, point));
        bool stuck = closed && !point->problem.sliding && !slips_on(contacts, point);
        point->mode.state = stuck ? LG_STICK : closed ? LG_SLIDE : LG_OPEN;
        *any |= (closed && !is_still(contacts, point)) || (stuck && !has_stopped(contacts, point));
    }
    return LG_OK;
}

static void slide_against(const lg_contacts *contacts, lg_contact_point *point, const double *force)
{
    double slip[LG_MAX_SLIPS];
    for (int r = 1; r < point->end; r++) {
        slip[r - 1] = -force[r];
    }
    lg_lasting_slide(contacts, point, slip);
}

static void set_state(const lg_contacts *contacts, lg_contact_point *point)
{
    if (point->first == 0 && point->force[0] <= 0 &&
        point->problem.bias[0] > held_within(contacts, point)) {
        point->mode.state = LG_OPEN;
    } else if (point->first == 0 && point->response.mobility[0] == 0) {
        point->mode.state = LG_IDLE; /* the joints hold it */
    } else if (point->problem.sliding) {
        point->mode.state = LG_SLIDE;
    } else if (!slips_on(contacts, point)) {
        point->mode.state = LG_STICK;
    } else if (lg_point_bound(point) > 0) {
        slide_against(contacts, point, point->force);
    } else {
        lg_lasting_slide(contacts, point, point->problem.bias + 1);
    }
}

static void set_loads(lg_contacts *contacts)
{
    LG_EACH_POINT (point, contacts) {
        double mobility = lg_largest(point->end, point->response.mobility);
        point->mode.force = mobility > 0 ? point->mode.acceleration / mobility : 0;
    }
}

int lg_modes_choose(lg_contacts *contacts)
{
    mark_candidates(contacts, false);
    LG_TRY(solve_forces(contacts, false));
    set_loads(contacts);
    LG_EACH_POINT (point, contacts) {
        if (point->problem.active) {
            set_state(contacts, point);
        }
        point->gripping = point->mode.state == LG_STICK;
        lg_copy(LG_SITE_ROWS, point->chosen, point->force);
    }
    return LG_OK;
}

static bool pulls(const lg_contacts *contacts, const lg_contact_point *point)
{
    return point->first == 0 && point->mode.state >= LG_STICK &&
           point->force[0] < -lg_lasting_noise(contacts, point) / 2;
}

static bool leaves_cone(const lg_contacts *contacts, const lg_contact_point *point)
{
    return point->mode.state == LG_STICK && point->end > 1 &&
           lg_length(point->end - 1, point->force + 1) >
               lg_larger(lg_point_bound(point), 0) + lg_lasting_noise(contacts, point) / 2;
}

/* Whether an unconstrained row at rest accelerates in a way that the chosen forces ruled out. That
 * can happen because sliding friction makes the accelerations depend on how a load is split. */
static bool contradicts_choice(const lg_contacts *contacts, const lg_contact_point *point)
{
    const double *motion = contacts->dynamics->banks.rate + contacts->set->system->positions;
    double acceleration[LG_SITE_ROWS] = {0}, noise = held_within(contacts, point);
    for (int r = point->first; point->problem.active && r < point->end; r++) {
        acceleration[r] = lg_point_read(&contacts->points, point, r, motion) - point->gamma[r];
    }
    if (point->mode.state != LG_SLIDE || point->problem.sliding) {
        return point->mode.state <= LG_IDLE && acceleration[0] < -noise;
    }
    double along = lg_dot(point->end - 1, acceleration + 1, point->mode.heading);
    return lg_length(point->end - 1, acceleration + 1) > noise + (point->gripping ? 0 : along);
}

/* Makes a point idle if its chosen normal force is zero, or sliding if its friction is at bound. */
static bool give_way(const lg_contacts *contacts, lg_contact_point *point)
{
    const double *chosen = point->chosen;
    double friction = lg_length(point->end - 1, chosen + 1);
    if (point->first == 0 &&
        chosen[0] * point->response.mobility[0] <= AT_BOUND * point->mode.acceleration) {
        point->mode.state = LG_IDLE;
        return true;
    }
    if (point->mode.state == LG_STICK && friction > 0 &&
        friction >= (point->limit + point->friction * chosen[0]) * (1 - AT_BOUND)) {
        slide_against(contacts, point, chosen);
        return true;
    }
    return false;
}

/* Whether the sticking points still stick when their friction is cut by the fraction `reserve`. */
static bool grips_with_reserve(lg_contacts *contacts, double reserve)
{
    LG_EACH_POINT (point, contacts) {
        point->problem.reserve = point->gripping ? reserve : 0;
    }
    bool grips = solve_forces(contacts, false) == LG_OK;
    LG_EACH_POINT (point, contacts) {
        point->problem.reserve = 0;
        int held = point->gripping ? point->end : point->mode.state >= LG_STICK;
        for (int r = point->first; point->problem.active && r < held; r++) {
            grips &= fabs(point->problem.bias[r]) <= held_within(contacts, point);
        }
    }
    return grips;
}

/* The dynamics' least-norm split of the load leaves the friction cones, so a preload shifts it
 * inside. The largest feasible reserve is used, since the modes then last longest. */
static void preload(lg_contacts *contacts)
{
    static const double reserves[] = {0.2, 0.02, 0.002};
    bool inside = false;
    for (size_t k = 0; !inside && k < sizeof reserves / sizeof *reserves; k++) {
        inside = grips_with_reserve(contacts, reserves[k]);
    }
    LG_EACH_POINT (point, contacts) {
        if (!point->problem.active || point->mode.state == LG_OPEN) {
            continue;
        }
        if (inside) {
            set_state(contacts, point);
            lg_copy(LG_SITE_ROWS, point->chosen, point->force);
        }
        if (point->mode.state != LG_OPEN) {
            give_way(contacts, point);
        }
        lg_copy(LG_SITE_ROWS, point->mode.preload, point->chosen);
        point->mode.preloaded = true;
    }
}

bool lg_modes_correct(lg_contacts *contacts)
{
    bool broken = false, changed = false, preloaded = false, gave_way = false;
    LG_EACH_POINT (point, contacts) {
        gave_way |= point->gripping && point->mode.state != LG_STICK;
        preloaded |= point->mode.preloaded;
        broken |= contradicts_choice(contacts, point);
        if (pulls(contacts, point) || leaves_cone(contacts, point)) {
            broken = true;
            changed |= give_way(contacts, point);
        }
    }
    if (changed || !broken || preloaded ||
        !(gave_way || contacts->dynamics->rows.solver->redundant > 0)) {
        return changed;
    }
    preload(contacts);
    return true;
}

bool lg_modes_are_sound(const lg_contacts *contacts)
{
    LG_EACH_POINT (point, contacts) {
        double friction =
            point->mode.state == LG_STICK ? lg_length(point->end - 1, point->force + 1) : 0;
        double excess = lg_larger(-point->force[0], friction - lg_point_bound(point));
        if (point->mode.state >= LG_STICK && excess > AT_BOUND * (point->mode.force + friction)) {
            return false;
        }
    }
    return true;
}

bool lg_modes_lock(lg_contacts *contacts)
{
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        if (point->first == 1 && point->mode.state == LG_SLIDE && !point->problem.sliding) {
            point->mode.state = LG_STICK;
            any = true;
        }
    }
    return any;
}

bool lg_modes_hold_closing(lg_contacts *contacts, const double *step)
{
    bool any = false;
    LG_EACH_POINT (point, contacts) {
        if (point->first == 0 && point->mode.state <= LG_IDLE &&
            lg_point_read(&contacts->points, point, 0, step) < 0) {
            lg_lasting_slide(contacts, point, (double[LG_MAX_SLIPS]){0});
            any = true;
        }
    }
    return any;
}

bool lg_modes_keep_cones(const lg_contacts *contacts)
{
    LG_EACH_POINT (point, contacts) {
        if (leaves_cone(contacts, point)) {
            return false;
        }
    }
    return true;
}

/* The joints take part of any preload, so the preload that yields the chosen forces is found by
 * iteration, with the steps of Barzilai and Borwein (1988). `bias` stores the last residual. */
bool lg_modes_tune(lg_contacts *contacts, double *stride)
{
    double before = 0, change = 0;
    bool off = false;
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; point->mode.preloaded && r < lg_point_held_end(point); r++) {
            double miss = point->chosen[r] - point->force[r];
            off |= fabs(miss) > lg_lasting_noise(contacts, point) / 8;
            before += point->problem.bias[r] * point->problem.bias[r];
            change += point->problem.bias[r] * (point->problem.bias[r] - miss);
            point->problem.bias[r] = miss;
        }
    }
    if (!off || (*stride > 0 && !(*stride * before < LONGEST_STRIDE * change))) {
        return false;
    }
    *stride = *stride > 0 ? *stride * before / change : 1;
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; point->mode.preloaded && r < lg_point_held_end(point); r++) {
            point->mode.preload[r] += *stride * point->problem.bias[r];
        }
    }
    return true;
}
