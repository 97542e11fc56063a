/* Impacts that leave the step as it is, but for the path of the two bodies that meet.
 *
 * A velocity is loose if no equation reads it or its position, as in free flight under gravity. A
 * jump of it by dv at t0 then adds dv to its own path and dv (t - t0) to its position's, and
 * changes nothing else. So an impact that changes only loose velocities costs the same in a crowd
 * of any size. Any other is a stop. */
#include "sim/loop.h"

#include "contact/set.h"

/* A step passes at most one impact for so many solids. That is enough to spread the step's cost,
 * and a replay to one impact repeats those before it. Among fewer than FEWEST_SOLIDS, a stop costs
 * no more. */
enum { SOLIDS_A_PASS = 4, FEWEST_SOLIDS = 12 };
enum { MOST_KICKS = 2 * (LG_BODY_SLOTS - LG_SLOT_VELOCITY) };

/* The jumps of some entries of y. */
typedef struct kicks {
    int count, entries[MOST_KICKS];
    double sizes[MOST_KICKS];
} kicks;

int lg_most_passed(const lg_contact_set *set)
{
    return set && set->has_loose_solids && set->solids.count >= FEWEST_SOLIDS
               ? set->solids.count / SOLIDS_A_PASS
               : 0;
}

static void find_kicks(const lg_agenda *agenda, const lg_solid *solid, double s, kicks *found)
{
    for (int k = LG_SLOT_VELOCITY; k < LG_BODY_SLOTS; k++) {
        int i = solid->slots[k];
        double size = i == LG_NONE ? 0 : agenda->y[i] - lg_path_value(agenda->path, i, s);
        if (size != 0) {
            found->entries[found->count] = i;
            found->sizes[found->count++] = size;
        }
    }
}

static void kick(lg_motion *motion, int i, double size, double s)
{
    lg_trial *trial = &motion->trial;
    int position = motion->system->position_of[i - motion->system->positions];
    double *c = trial->path.coefficients, slope = size * trial->step.h;
    size_t terms = (size_t)trial->path.terms;
    c[i * terms] += size;
    c[position * terms] -= slope * s;
    c[position * terms + 1] += slope;
    trial->y_new[i] += size;
    trial->y_new[position] += slope * (1 - s);
}

static bool has_action(const lg_plan *plan, const lg_impacts *impacts)
{
    bool any = false;
    for (int i = 0; i < impacts->count; i++) {
        any |= lg_plan_impact_action(plan, impacts->records[i].part) != NULL;
    }
    return any;
}

/* Puts the whole state at s in motion->y, if the next moment is read or an event follows it. */
static int fill_in(lg_motion *motion, double s)
{
    const lg_plan *plan = motion->setup->plan;
    const long long *first_read = motion->listener.first_read;
    bool is_read = !first_read || motion->rider || *first_read <= motion->progress.moments + 1;
    for (int k = 0; k < plan->event_count && !is_read; k++) {
        is_read = !plan->events[k].is_clock;
    }
    if (is_read) {
        LG_TRY(lg_motion_view(motion, s));
        lg_copy(motion->system->length, motion->y, motion->probe);
    }
    return LG_OK;
}

/* The same sequence as in lg_jump. */
static int jump(lg_motion *motion, double s, const kicks *all, const lg_impacts *impacts)
{
    LG_TRY(fill_in(motion, s));
    LG_TRY(lg_tell_rider(
        motion, (lg_change){LG_ARRIVES, .stop = &(lg_stop){.s = s, .contacts = LG_GAP_CLOSES}}));
    LG_TRY(lg_events_note_values(motion));
    LG_TRY(lg_show_moment(motion, motion->progress.t, motion->y, NULL));
    for (int k = 0; k < all->count; k++) {
        kick(motion, all->entries[k], all->sizes[k], s);
    }
    LG_TRY(fill_in(motion, s));
    LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_SETTLES}));
    LG_TRY(lg_record_impacts(motion, impacts, motion->progress.moments));
    LG_TRY(lg_tell_rider(motion, (lg_change){.kind = LG_LEAVES}));
    return lg_events_follow_jump(motion, true);
}

int lg_pass_impact(lg_motion *motion, double s, bool *passed)
{
    lg_trial *trial = &motion->trial;
    lg_agenda *agenda = &trial->agenda;
    const lg_prediction *next;
    LG_TRY(lg_agenda_next(agenda, &next));
    if (trial->is_jointed || !next || !(s > 0 && s < agenda->to) ||
        agenda->revisions >= motion->most_passed || !lg_agenda_is_alone(agenda)) {
        return LG_OK;
    }
    LG_TRY(lg_agenda_gather(agenda));
    lg_impacts impacts;
    lg_meeting meeting = {.t = lg_motion_time(motion, s),
                          .direction = motion->progress.direction,
                          .y = agenda->y,
                          .rate = trial->step.dydt,
                          .pair = &next->pair,
                          .near = agenda->near.at,
                          .count = agenda->near.count};
    LG_TRY(lg_contacts_strike_aside(motion->contacts, &meeting, &impacts));
    if (impacts.count == 0 || has_action(motion->setup->plan, &impacts)) {
        return LG_OK;
    }
    kicks all = {0};
    const lg_solid *solids = motion->setup->plan->contacts->solids.at;
    find_kicks(agenda, &solids[next->pair.a], next->s, &all);
    find_kicks(agenda, &solids[next->pair.b], next->s, &all);

    /* For the jump, the motion is at that instant. */
    double *start = motion->y;
    motion->y = trial->passing;
    motion->progress.t = meeting.t;
    int status = jump(motion, s, &all, &impacts);
    motion->y = start;
    motion->progress.t = trial->step.t;
    LG_TRY(status);
    *passed = trial->is_kicked = true;
    motion->progress.passed++;
    motion->watchdog.stops++;
    return lg_agenda_revise(agenda);
}
