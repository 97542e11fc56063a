/* Falling back on fine steps (contact/fine.c) where exact contact cannot go on, or is not worth its
 * cost, and returning to the run's own integrator once the contacts are calm.
 *
 * The cost is counted, not timed, so that a replay makes the same choices. Exact contact runs up a
 * debt for each stop at which some contact lasts, and pays it off by the fine steps that it has
 * saved. */
#include "sim/loop.h"

/* Costs are in fine steps. Exact contact adds STOP for a stop, CREEP for a step that a slow slip
 * limits, and FAILURE for a failed step or a mode that ends at once. With n lasting points, costs
 * and savings count 1 + n / POINTS times. A debt above MOST_DEBT ends exact contact. */
static const double MOST_DEBT = 2e4, STOP = 40, CREEP = 15, FAILURE = 200, POINTS = 4;
/* Exact contact is tried again with this part of MOST_DEBT to spend. */
static const double TRIAL = 0.125;
/* The trial comes after `patience` calm fine steps, or LONGEST_WAIT times as many of any kind. The
 * patience starts at LEAST_PATIENCE, and doubles each time that a trial fails. */
static const double LEAST_PATIENCE = 8, LONGEST_WAIT = 64;

void lg_fallback_follow(lg_motion *motion)
{
    lg_method *method = &motion->method;
    if ((method->ops == &lg_fine_moreau) != motion->progress.fallback.stepping) {
        lg_method_state other = method->other;
        method->other = (lg_method_state){method->ops, method->flags, method->self};
        method->ops = other.ops;
        method->flags = other.flags;
        method->self = other.self;
    }
}

static int change_method(lg_motion *motion, bool stepping)
{
    lg_fallback *fallback = &motion->progress.fallback;
    fallback->stepping = stepping;
    fallback->waited = 0;
    fallback->debt = (1 - TRIAL) * MOST_DEBT;
    fallback->patience =
        stepping ? lg_larger(2 * fallback->patience, LEAST_PATIENCE) : fallback->patience;
    motion->progress.h = stepping ? lg_contacts_pace(motion->contacts, 0).step : motion->progress.h;
    motion->singular.kept.jam = (lg_jam){0};
    lg_fallback_follow(motion);
    lg_motion_break(motion);
    return lg_contacts_set_fine(motion->contacts, stepping);
}

static bool can_fall_back(const lg_motion *motion)
{
    return motion->method.other.ops && !motion->progress.fallback.stepping &&
           motion->progress.direction > 0;
}

int lg_fall_back(lg_motion *motion, int status)
{
    bool is_failure = status == LG_FAILED || status == LG_RETRY;
    return is_failure && can_fall_back(motion) ? change_method(motion, true) : status;
}

static bool has_lasting_contact(const lg_motion *motion)
{
    return can_fall_back(motion) && lg_contacts_pace(motion->contacts, 0).points > 0;
}

int lg_rescue(lg_motion *motion, int status)
{
    if ((status != LG_FAILED && status != LG_RETRY) || !has_lasting_contact(motion)) {
        return status;
    }
    LG_TRY(change_method(motion, true));
    return lg_jump(motion, (lg_jump_cause){.stop = &(lg_stop){.s = 1, .contacts = LG_MODE_ENDS}});
}

void lg_fallback_note_failure(lg_motion *motion)
{
    motion->progress.fallback.debt += has_lasting_contact(motion) ? FAILURE : 0;
}

int lg_fallback_review(lg_motion *motion, bool creeps, lg_stop *stop)
{
    lg_fallback *fallback = &motion->progress.fallback;
    double elapsed = motion->progress.t - motion->trial.step.t;
    lg_contact_pace pace = lg_contacts_pace(motion->contacts, motion->trial.step.h);
    bool changes;
    if (fallback->stepping) {
        fallback->time += elapsed;
        fallback->waited++;
        changes = !stop->contacts && (pace.calm >= fallback->patience ||
                                      fallback->waited >= LONGEST_WAIT * fallback->patience);
    } else {
        bool falters = stop->contacts == LG_MODE_ENDS && elapsed < pace.step;
        double cost = pace.points == 0 ? 0
                      : falters        ? FAILURE
                      : stop->contacts ? STOP
                      : creeps         ? CREEP
                                       : 0;
        double saved = pace.step > 0 ? elapsed / pace.step : 0;
        fallback->debt = lg_larger(fallback->debt + (1 + pace.points / POINTS) * (cost - saved), 0);
        fallback->patience = fallback->debt > 0 ? fallback->patience : 0;
        changes = fallback->debt > MOST_DEBT && can_fall_back(motion);
    }
    if (!changes) {
        return LG_OK;
    }
    stop->contacts = stop->contacts ? stop->contacts : LG_MODE_ENDS;
    return change_method(motion, !fallback->stepping);
}
