/* Choosing which touches last, and which of those stick.
 *
 * The touches at rest pose the problem of cone.h in forces and accelerations. Its least solution
 * also tells how a load that is shared among more points than it needs is to be split: a point that
 * would pull is idle, and one whose share would leave its cone slides, with no slip.
 */
#include "contact/state.h"

#include "contact/vector.h"

#include <string.h>

/* A slip within this many noises of zero has stopped. */
static const double STOPPED = 10;

static bool is_still(const lg_contacts *contacts, const lg_touch *touch)
{
    return fabs(touch->rate[0]) <= lg_touch_noise(contacts, touch);
}

/* Against this acceleration, its rebound u^2 / 2a would be lower than its band. */
static bool is_spent(const lg_touch *touch, double acceleration)
{
    return touch->rate[0] * touch->rate[0] <= 2 * acceleration * touch->mode.band;
}

/* A load reaches a touch through the others, so the strongest push counts for all. */
static bool mark_candidates(lg_contacts *contacts)
{
    double pace = 0;
    bool any = false;
    LG_EACH_TOUCH (touch, contacts) {
        pace = touch->size > 0 ? lg_larger(pace, touch->mode.push / touch->size) : pace;
    }
    LG_EACH_TOUCH (touch, contacts) {
        touch->mode.hold = LG_HOLD_NONE;
        touch->mode.push = lg_larger(touch->mode.push, 1e-3 * pace * touch->size);
        touch->active = is_still(contacts, touch) || is_spent(touch, 4 * pace * touch->size);
        if (!touch->active) {
            continue;
        }
        any = true;
        touch->sliding =
            lg_length(touch->end - 1, touch->rate + 1) > STOPPED * lg_touch_noise(contacts, touch);
        if (touch->sliding) {
            lg_lasting_slide(contacts, touch, touch->rate + 1);
            touch->active = touch->first == 0; /* sliding dry friction is a known force */
        }
    }
    return any;
}

static void read_accelerations(lg_contacts *contacts, const double *motion)
{
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; r < touch->end; r++) {
            touch->excess[r] = lg_touch_read(contacts, touch, r, motion) - touch->gamma[r];
        }
    }
}

static int solve_forces(lg_contacts *contacts)
{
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
    return LG_OK;
}

/* Lets go of the touches that move too fast for the force that they were found to carry. */
static bool release_moving(lg_contacts *contacts)
{
    bool any = false;
    LG_EACH_TOUCH (touch, contacts) {
        if (touch->active && !is_still(contacts, touch) &&
            !is_spent(touch, touch->force[0] * touch->mobility[0])) {
            touch->active = false;
            touch->mode.hold = LG_HOLD_NONE;
            any = true;
        }
    }
    return any;
}

static void slide_against_force(const lg_contacts *contacts, lg_touch *touch)
{
    double slip[LG_MAX_SLIPS];
    for (int r = 1; r < touch->end; r++) {
        slip[r - 1] = -touch->force[r];
    }
    lg_lasting_slide(contacts, touch, slip);
}

/* From its force, and from its accelerations, which are in its excess. */
static void set_hold(const lg_contacts *contacts, lg_touch *touch)
{
    double noise = 0.01 * contacts->accuracy * touch->mode.push, bound = lg_touch_bound(touch);
    int slips = touch->end - 1;
    if (touch->first == 0 && touch->force[0] <= 0 && touch->excess[0] > noise) {
        touch->mode.hold = LG_HOLD_NONE;
    } else if (touch->first == 0 && touch->mobility[0] == 0) {
        touch->mode.hold = LG_HOLD_IDLE; /* the joints hold it */
    } else if (touch->sliding) {
        touch->mode.hold = LG_HOLD_SLIDE;
    } else if (slips > 0 && bound > 0 &&
               lg_length(slips, touch->force + 1) >= bound * (1 - 1e-13) &&
               lg_length(slips, touch->excess + 1) > noise) {
        slide_against_force(contacts, touch);
    } else if (bound <= 0 && lg_length(slips, touch->excess + 1) > noise) {
        lg_lasting_slide(contacts, touch, touch->excess + 1);
    } else {
        touch->mode.hold = LG_HOLD_STICK;
    }
}

static void set_loads(lg_contacts *contacts)
{
    LG_EACH_TOUCH (touch, contacts) {
        double mobility = 0;
        for (int r = touch->first; r < touch->end; r++) {
            mobility = lg_larger(mobility, touch->mobility[r]);
        }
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

int lg_modes_choose(lg_contacts *contacts, bool *slow)
{
    *slow = false;
    if (!mark_candidates(contacts)) {
        return LG_OK;
    }
    double *motion = contacts->free_motion;
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = 1; touch->first == 1 && touch->sliding && r < touch->end; r++) {
            lg_touch_move(contacts, touch, r, -touch->limit * touch->mode.heading[r - 1], motion);
        }
    }
    read_accelerations(contacts, motion);
    do {
        LG_TRY(solve_forces(contacts));
    } while (release_moving(contacts));
    lg_touches_apply(contacts, motion);
    read_accelerations(contacts, motion);
    set_loads(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        if (touch->active) {
            set_hold(contacts, touch);
            *slow |= touch->mode.hold != LG_HOLD_NONE && !is_still(contacts, touch);
        }
        /* What the solution left at its bound is the first to give way in lg_modes_correct. */
        memcpy(touch->excess, touch->force, sizeof touch->excess);
    }
    return LG_OK;
}

/* How far, in noises, the touch's force is outside what its hold allows. */
static double pull_of(const lg_contacts *contacts, const lg_touch *touch)
{
    bool held = touch->first == 0 && touch->mode.hold >= LG_HOLD_STICK;
    return held ? -touch->force[0] - lg_lasting_noise(contacts, touch) / 2 : 0;
}

static double strain_of(const lg_contacts *contacts, const lg_touch *touch)
{
    if (touch->mode.hold != LG_HOLD_STICK || touch->end == 1) {
        return 0;
    }
    return lg_length(touch->end - 1, touch->force + 1) - lg_touch_bound(touch) -
           lg_lasting_noise(contacts, touch) / 2;
}

/* Whether the chosen solution had the touch with no force, or with all of its friction. */
static bool was_at_bound(const lg_touch *touch, bool pulls)
{
    double bound = pulls ? 0 : touch->limit + touch->friction * touch->excess[0];
    return pulls ? touch->excess[0] <= 0
                 : lg_length(touch->end - 1, touch->excess + 1) >= bound * (1 - 1e-6);
}

/* Changes the holds that fail one test: with `expected`, all that were at their bound, and
 * otherwise the worst. */
static bool give_way(lg_contacts *contacts, bool pulls, bool expected)
{
    double (*fault)(const lg_contacts *, const lg_touch *) = pulls ? pull_of : strain_of;
    double least = 0;
    bool any = false;
    LG_EACH_TOUCH (touch, contacts) {
        least = expected ? 0 : lg_larger(least, fault(contacts, touch) * (1 - 1e-6));
    }
    LG_EACH_TOUCH (touch, contacts) {
        if (!(fault(contacts, touch) > least) || (expected && !was_at_bound(touch, pulls))) {
            continue;
        }
        any = true;
        if (pulls) {
            touch->mode.hold = LG_HOLD_IDLE;
        } else {
            if (expected && lg_length(touch->end - 1, touch->excess + 1) > 0) {
                memcpy(touch->force, touch->excess, sizeof touch->force);
            }
            slide_against_force(contacts, touch);
        }
    }
    return any;
}

bool lg_modes_correct(lg_contacts *contacts)
{
    return give_way(contacts, true, true) || give_way(contacts, false, true) ||
           give_way(contacts, true, false) || give_way(contacts, false, false);
}
