/* Choosing which touches last, and which of those stick.
 *
 * The touches at rest pose the problem of cone.h in forces and accelerations. Its least solution
 * also tells how a load that is shared among more points than it needs is to be split: a point that
 * would pull is idle, and one whose share would leave its cone slides, with no slip.
 *
 * Bouncing and rattling end through the same problem. A rate u is spent if it would stop within the
 * touch's band, which takes the acceleration u |u| / (2 band). So that is added to its row.
 */
#include "contact/state.h"

#include "contact/vector.h"

/* A slip within this many noises of zero has stopped. */
static const double STOPPED = 10;
/* A force within this part of its bound was at the bound before the solver removed its bias. */
static const double AT_BOUND = 1e-4;

/* A preload that has less effect than one over this is not changing the split. */
static const double LONGEST_STRIDE = 1e4;

static double slip_of(const lg_touch *touch)
{
    return lg_length(touch->end - 1, touch->rate + 1);
}

static bool is_still(const lg_contacts *contacts, const lg_touch *touch)
{
    return fabs(touch->rate[0]) <= lg_touch_noise(contacts, touch);
}

static bool has_stopped(const lg_contacts *contacts, const lg_touch *touch)
{
    return slip_of(touch) <= STOPPED * lg_touch_noise(contacts, touch);
}

/* A load reaches a touch through the others, so the strongest push counts for all. */
static double find_pace(const lg_contacts *contacts)
{
    double pace = 0;
    LG_EACH_TOUCH (touch, contacts) {
        pace = touch->size > 0 ? lg_larger(pace, touch->mode.push / touch->size) : pace;
    }
    return pace;
}

/* The rate above which none is spent. */
static double slow_rate(const lg_touch *touch, double pace)
{
    return sqrt(32 * pace * touch->size * touch->mode.band);
}

bool lg_modes_all_leave(const lg_contacts *contacts)
{
    double pace = find_pace(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        if (!(fabs(touch->rate[0]) > lg_touch_noise(contacts, touch) + slow_rate(touch, pace))) {
            return false;
        }
    }
    return true;
}

/* A slip that the joints decide cannot stick. Where it is zero, friction opposes the slip that is
 * about to begin, and with none it waits, with no heading and so with no force. */
static void follow_driven_slip(const lg_contacts *contacts, lg_touch *touch)
{
    double coming[LG_MAX_SLIPS];
    for (int r = 1; r < touch->end; r++) {
        coming[r - 1] = lg_touch_read(contacts, touch, r, contacts->free_motion) - touch->gamma[r];
    }
    bool stopped = has_stopped(contacts, touch);
    bool waits =
        stopped && lg_length(touch->end - 1, coming) <= contacts->accuracy * touch->mode.push;
    lg_clear(waits ? LG_MAX_SLIPS : 0, coming);
    lg_lasting_slide(contacts, touch, stopped ? coming : touch->rate + 1);
    touch->mode.onset |= waits;
}

/* Marks the touches whose forces are unknown. With `spending`, those that move slowly are among
 * them, and the result tells whether there is one. */
static bool mark_candidates(lg_contacts *contacts, bool spending)
{
    double pace = find_pace(contacts);
    bool any = false;
    LG_EACH_TOUCH (touch, contacts) {
        double slow = spending ? slow_rate(touch, pace) : 0;
        touch->mode.hold = LG_HOLD_NONE;
        touch->mode.preloaded = touch->sliding = false;
        touch->mode.push = lg_larger(touch->mode.push, 1e-3 * pace * touch->size);
        touch->active = is_still(contacts, touch) || fabs(touch->rate[0]) <= slow;
        if (!touch->active) {
            continue;
        }
        bool driven = lg_touch_slip_is_driven(touch);
        touch->sliding =
            driven || (!has_stopped(contacts, touch) &&
                       slip_of(touch) > lg_larger(slow, lg_lasting_onset(contacts, touch)));
        any |= !is_still(contacts, touch) || (!touch->sliding && !has_stopped(contacts, touch));
        if (driven) {
            follow_driven_slip(contacts, touch);
        } else if (touch->sliding) {
            lg_lasting_slide(contacts, touch, touch->rate + 1);
        }
        touch->active = !touch->sliding || touch->first == 0; /* else it is a known force */
    }
    return any;
}

static void read_accelerations(lg_contacts *contacts, const double *motion, bool spending)
{
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; r < touch->end; r++) {
            touch->excess[r] = lg_touch_read(contacts, touch, r, motion) - touch->gamma[r];
            if (spending && touch->mode.band > 0) {
                double size = r == 0 ? fabs(touch->rate[0]) : slip_of(touch);
                touch->excess[r] += touch->rate[r] * size / (2 * touch->mode.band);
            }
        }
    }
}

/* Leaves in each touch its force, and in its excess its accelerations. */
static int solve_forces(lg_contacts *contacts, bool spending)
{
    double *motion = contacts->motion;
    lg_copy(contacts->set->system->velocities, motion, contacts->free_motion);
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = 1; touch->first == 1 && touch->sliding && r < touch->end; r++) {
            lg_touch_move(contacts, touch, r, -touch->limit * touch->mode.heading[r - 1], motion);
        }
    }
    read_accelerations(contacts, motion, spending);
    LG_TRY(lg_clusters_find(contacts));
    for (int cluster = 0; cluster < contacts->cluster_count; cluster++) {
        LG_TRY(lg_cluster_prepare(contacts, cluster, true));
        if (!lg_cluster_solve(contacts, cluster)) {
            lg_cluster_fail(contacts, cluster,
                            "have no forces that keep them from closing: rigid friction has no "
                            "solution here (Painleve's paradox), or the mechanism is driven into a "
                            "wall; lower the friction, or use lg.integrator.moreau");
            return LG_RETRY;
        }
    }
    lg_touches_apply(contacts, motion);
    read_accelerations(contacts, motion, spending);
    return LG_OK;
}

/* The acceleration below which a row is held. */
static double held_within(const lg_contacts *contacts, const lg_touch *touch)
{
    double load = lg_length(touch->end, touch->force) * lg_largest(touch->end, touch->mobility);
    return 0.01 * contacts->accuracy * (touch->mode.push + load);
}

static bool slips_on(const lg_contacts *contacts, const lg_touch *touch)
{
    int slips = touch->end - 1;
    return lg_length(slips, touch->excess + 1) > held_within(contacts, touch) &&
           lg_length(slips, touch->force + 1) >= lg_touch_bound(touch) * (1 - 1e-9);
}

int lg_modes_spend(lg_contacts *contacts, bool *any)
{
    *any = false;
    if (!mark_candidates(contacts, true)) {
        return LG_OK;
    }
    int status = solve_forces(contacts, true);
    if (status != LG_OK) {
        return status == LG_RETRY ? LG_OK : status;
    }
    LG_EACH_TOUCH (touch, contacts) {
        if (!touch->active) {
            continue;
        }
        bool closed =
            touch->first == 1 || touch->force[0] > 0 ||
            (is_still(contacts, touch) && touch->excess[0] <= held_within(contacts, touch));
        bool stuck = closed && !touch->sliding && !slips_on(contacts, touch);
        touch->mode.hold = stuck ? LG_HOLD_STICK : closed ? LG_HOLD_SLIDE : LG_HOLD_NONE;
        *any |= (closed && !is_still(contacts, touch)) || (stuck && !has_stopped(contacts, touch));
    }
    return LG_OK;
}

static void slide_against(const lg_contacts *contacts, lg_touch *touch, const double *force)
{
    double slip[LG_MAX_SLIPS];
    for (int r = 1; r < touch->end; r++) {
        slip[r - 1] = -force[r];
    }
    lg_lasting_slide(contacts, touch, slip);
}

static void set_hold(const lg_contacts *contacts, lg_touch *touch)
{
    if (touch->first == 0 && touch->force[0] <= 0 &&
        touch->excess[0] > held_within(contacts, touch)) {
        touch->mode.hold = LG_HOLD_NONE;
    } else if (touch->first == 0 && touch->mobility[0] == 0) {
        touch->mode.hold = LG_HOLD_IDLE; /* the joints hold it */
    } else if (touch->sliding) {
        touch->mode.hold = LG_HOLD_SLIDE;
    } else if (!slips_on(contacts, touch)) {
        touch->mode.hold = LG_HOLD_STICK;
    } else if (lg_touch_bound(touch) > 0) {
        slide_against(contacts, touch, touch->force);
    } else {
        lg_lasting_slide(contacts, touch, touch->excess + 1);
    }
}

static void set_loads(lg_contacts *contacts)
{
    LG_EACH_TOUCH (touch, contacts) {
        double mobility = lg_largest(touch->end, touch->mobility);
        touch->mode.load = mobility > 0 ? touch->mode.push / mobility : 0;
    }
    for (int cluster = 0; cluster < contacts->cluster_count; cluster++) {
        double most = 0;
        for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
            most = lg_larger(most, lg_cluster_touch(contacts, cluster, k)->force[0]);
        }
        for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
            lg_cluster_touch(contacts, cluster, k)->mode.load += 0.01 * most;
        }
    }
}

int lg_modes_choose(lg_contacts *contacts)
{
    mark_candidates(contacts, false);
    LG_TRY(solve_forces(contacts, false));
    set_loads(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        if (touch->active) {
            set_hold(contacts, touch);
        }
        touch->gripping = touch->mode.hold == LG_HOLD_STICK;
        lg_copy(LG_SITE_ROWS, touch->chosen, touch->force);
    }
    return LG_OK;
}

static bool pulls(const lg_contacts *contacts, const lg_touch *touch)
{
    return touch->first == 0 && touch->mode.hold >= LG_HOLD_STICK &&
           touch->force[0] < -lg_lasting_noise(contacts, touch) / 2;
}

static bool leaves_cone(const lg_contacts *contacts, const lg_touch *touch)
{
    return touch->mode.hold == LG_HOLD_STICK && touch->end > 1 &&
           lg_length(touch->end - 1, touch->force + 1) >
               lg_larger(lg_touch_bound(touch), 0) + lg_lasting_noise(contacts, touch) / 2;
}

/* Whether a row that was left free, at rest, accelerates in a way that the choice ruled out.
 * Sliding friction makes the accelerations depend on how a load is split. */
static bool strays(const lg_contacts *contacts, const lg_touch *touch)
{
    const double *motion = contacts->dynamics->banks.rate + contacts->set->system->positions;
    double acceleration[LG_SITE_ROWS] = {0}, noise = 100 * held_within(contacts, touch);
    for (int r = touch->first; touch->active && r < touch->end; r++) {
        acceleration[r] = lg_touch_read(contacts, touch, r, motion) - touch->gamma[r];
    }
    if (touch->mode.hold != LG_HOLD_SLIDE || touch->sliding) {
        return touch->mode.hold <= LG_HOLD_IDLE && acceleration[0] < -noise;
    }
    double along = lg_dot(touch->end - 1, acceleration + 1, touch->mode.heading);
    return lg_length(touch->end - 1, acceleration + 1) >
           noise + (touch->gripping ? 0 : 1.001 * along);
}

/* Lets a touch that the chosen forces left at a bound stay there. */
static bool give_way(const lg_contacts *contacts, lg_touch *touch)
{
    const double *chosen = touch->chosen;
    double friction = lg_length(touch->end - 1, chosen + 1);
    if (touch->first == 0 && chosen[0] * touch->mobility[0] <= AT_BOUND * touch->mode.push) {
        touch->mode.hold = LG_HOLD_IDLE;
        return true;
    }
    if (touch->mode.hold == LG_HOLD_STICK && friction > 0 &&
        friction >= (touch->limit + touch->friction * chosen[0]) * (1 - AT_BOUND)) {
        slide_against(contacts, touch, chosen);
        return true;
    }
    return false;
}

/* Whether the touches that grip still do with a part of their friction in reserve. */
static bool grips_with_reserve(lg_contacts *contacts, double reserve)
{
    LG_EACH_TOUCH (touch, contacts) {
        touch->reserve = touch->gripping ? reserve : 0;
    }
    bool grips = solve_forces(contacts, false) == LG_OK;
    LG_EACH_TOUCH (touch, contacts) {
        touch->reserve = 0;
        int held = touch->gripping ? touch->end : touch->mode.hold >= LG_HOLD_STICK;
        for (int r = touch->first; touch->active && r < held; r++) {
            grips &= fabs(touch->excess[r]) <= held_within(contacts, touch);
        }
    }
    return grips;
}

/* The dynamics' even split does not fit the cones, so a preload shifts it to one that does. That
 * lasts longer the farther inside them it is. */
static void preload(lg_contacts *contacts)
{
    static const double reserves[] = {0.2, 0.02, 0.002};
    bool inside = false;
    for (size_t k = 0; !inside && k < sizeof reserves / sizeof *reserves; k++) {
        inside = grips_with_reserve(contacts, reserves[k]);
    }
    LG_EACH_TOUCH (touch, contacts) {
        if (!touch->active || touch->mode.hold == LG_HOLD_NONE) {
            continue;
        }
        if (inside) {
            set_hold(contacts, touch);
            lg_copy(LG_SITE_ROWS, touch->chosen, touch->force);
        }
        if (touch->mode.hold != LG_HOLD_NONE) {
            give_way(contacts, touch);
        }
        lg_copy(LG_SITE_ROWS, touch->mode.preload, touch->chosen);
        touch->mode.preloaded = true;
    }
}

bool lg_modes_correct(lg_contacts *contacts)
{
    bool broken = false, changed = false, preloaded = false, gave_way = false;
    LG_EACH_TOUCH (touch, contacts) {
        gave_way |= touch->gripping && touch->mode.hold != LG_HOLD_STICK;
        preloaded |= touch->mode.preloaded;
        broken |= strays(contacts, touch);
        if (pulls(contacts, touch) || leaves_cone(contacts, touch)) {
            broken = true;
            changed |= give_way(contacts, touch);
        }
    }
    if (changed || !broken || preloaded ||
        !(gave_way || contacts->dynamics->rows.solver->redundant > 0)) {
        return changed;
    }
    preload(contacts);
    return true;
}

/* Joints share in the even split, so the chosen forces themselves are not the preload that gives
 * them. It is found by the steps of Barzilai and Borwein (1988). The excess keeps the last miss. */
bool lg_modes_tune(lg_contacts *contacts, double *stride)
{
    double before = 0, change = 0;
    bool off = false;
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; touch->mode.preloaded && r < lg_touch_held_end(touch); r++) {
            double miss = touch->chosen[r] - touch->force[r];
            off |= fabs(miss) > lg_lasting_noise(contacts, touch) / 8;
            before += touch->excess[r] * touch->excess[r];
            change += touch->excess[r] * (touch->excess[r] - miss);
            touch->excess[r] = miss;
        }
    }
    if (!off || (*stride > 0 && !(*stride * before < LONGEST_STRIDE * change))) {
        return false;
    }
    *stride = *stride > 0 ? *stride * before / change : 1;
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; touch->mode.preloaded && r < lg_touch_held_end(touch); r++) {
            touch->mode.preload[r] += *stride * touch->excess[r];
        }
    }
    return true;
}
