/* How the mechanism, with its joints, responds to a force on each row of each touch.
 *
 * A response is zero outside the islands that its row acts on, so one solve serves a row on every
 * island at once. A pile of free bodies needs as many solves as its busiest body has rows.
 */
#include "contact/state.h"

#include "contact/vector.h"

#include <string.h>

/* Below this part of what it would be without joints, a mobility is rounding. */
static const double IMMOBILE = 1e-13;

static void clear_vector(const lg_contacts *contacts)
{
    const lg_system *system = contacts->set->system;
    memset(contacts->vector, 0, (size_t)(system->velocities + system->row_count) * sizeof(double));
}

/* Lists the touch's islands, and gives its rows a turn on each. */
static bool add_reaches(lg_contacts *contacts, lg_touch *touch)
{
    const lg_contact_set *set = contacts->set;
    int first = contacts->reaches.count;
    touch->support = contacts->supports.count;
    touch->span = 0;
    for (int k = 0; k < touch->width; k++) {
        int island = set->island_of[contacts->columns.at[touch->column + k]], seen = first;
        while (seen < contacts->reaches.count && contacts->reaches.at[seen].island != island) {
            seen++;
        }
        if (seen < contacts->reaches.count) {
            continue;
        }
        lg_reach reach = {(int)(touch - contacts->touches.at), island, touch->span,
                          contacts->island_use[island]};
        if (!LG_PUSH(contacts->reaches, reach)) {
            return false;
        }
        contacts->island_use[island] += touch->end - touch->first;
        for (int i = set->island_start[island]; i < set->island_start[island + 1]; i++) {
            if (!LG_PUSH(contacts->supports, set->island_members[i])) {
                return false;
            }
            touch->span++;
        }
    }
    touch->response = contacts->responses.count;
    long long end = touch->response + (long long)touch->span * touch->end;
    if (!LG_RESERVE(contacts->responses, end)) {
        return false;
    }
    contacts->responses.count = (int)end;
    return true;
}

/* The row whose turn it is on this island, or LG_NONE. */
static int row_in_turn(const lg_touch *touch, const lg_reach *reach, int turn)
{
    int row = touch->first + turn - reach->turn;
    return row >= touch->first && row < touch->end ? row : LG_NONE;
}

static void solve_turn(lg_contacts *contacts, int turn)
{
    const lg_contact_set *set = contacts->set;
    const lg_reach *end = contacts->reaches.at + contacts->reaches.count;
    clear_vector(contacts);
    for (const lg_reach *reach = contacts->reaches.at; reach < end; reach++) {
        const lg_touch *touch = &contacts->touches.at[reach->touch];
        int row = row_in_turn(touch, reach, turn);
        for (int k = 0; row != LG_NONE && k < touch->width; k++) {
            int column = contacts->columns.at[touch->column + k];
            if (set->island_of[column] == reach->island) {
                contacts->vector[column] = lg_touch_gradient(contacts, touch, row)[k];
            }
        }
    }
    lg_dynamics_solve(contacts->dynamics, &contacts->dynamics->rows.joints, contacts->vector);
    for (const lg_reach *reach = contacts->reaches.at; reach < end; reach++) {
        lg_touch *touch = &contacts->touches.at[reach->touch];
        int row = row_in_turn(touch, reach, turn);
        if (row == LG_NONE) {
            continue;
        }
        double *response =
            contacts->responses.at + touch->response + row * touch->span + reach->offset;
        for (int i = set->island_start[reach->island]; i < set->island_start[reach->island + 1];
             i++) {
            *response++ = contacts->vector[set->island_members[i]];
        }
        for (int k = 0; k < touch->width; k++) {
            int column = contacts->columns.at[touch->column + k];
            if (set->island_of[column] == reach->island) {
                touch->mobility[row] +=
                    lg_touch_gradient(contacts, touch, row)[k] * contacts->vector[column];
            }
        }
    }
}

/* Makes the response of a row that the joints hold exactly zero. Returns the largest mobility that
 * such a row would have without them. */
static double drop_immobile_rows(lg_contacts *contacts, lg_touch *touch)
{
    const double *mass = contacts->dynamics->equations.matrix.at;
    const int *columns = contacts->columns.at + touch->column;
    double unjointed = 0, lost = 0;
    for (int r = touch->first; r < touch->end; r++) {
        const double *gradient = lg_touch_gradient(contacts, touch, r);
        double own = 0;
        for (int k = 0; k < touch->width; k++) {
            own += mass[columns[k]] > 0 ? gradient[k] * gradient[k] / mass[columns[k]] : 0;
        }
        unjointed = r == touch->first ? own : lg_larger(own, 1e-6 * unjointed);
        if (touch->mobility[r] <= IMMOBILE * unjointed) {
            touch->mobility[r] = 0;
            lost = lg_larger(lost, own);
            memset(contacts->responses.at + touch->response + r * touch->span, 0,
                   (size_t)touch->span * sizeof(double));
        }
    }
    return lost;
}

/* The sizes that its rate and acceleration have, for telling rest from motion. */
static void set_scales(const lg_contacts *contacts, lg_touch *touch, const double *velocities,
                       double lost_mobility)
{
    double speed = 0, push = touch->limit * lost_mobility;
    for (int k = 0; k < touch->width; k++) {
        int column = contacts->columns.at[touch->column + k];
        double steps = touch->size / contacts->dynamics->scale.unit[column];
        speed = lg_larger(speed, fabs(velocities[column]) * steps);
        push = lg_larger(push, fabs(contacts->free_motion[column]) * steps);
    }
    for (int r = touch->first; r < touch->end; r++) {
        speed = lg_larger(speed, fabs(touch->rate[r]));
        push = lg_larger(push, fabs(touch->gamma[r]) + touch->limit * touch->mobility[r]);
    }
    touch->mode.push = push;
    touch->mode.speed = speed + sqrt(push * touch->size);
    touch->mode.haste = touch->size > 0 ? touch->mode.speed / touch->size : 0;
}

static int find_free_motion(lg_contacts *contacts, double t, const double *y, bool coupled)
{
    lg_dynamics *dynamics = contacts->dynamics;
    const lg_system *system = dynamics->system;
    LG_TRY(lg_dynamics_factor(dynamics, &dynamics->rows.joints, t, y));
    if (coupled) {
        lg_banks_run(&dynamics->banks, LG_PROGRAM_COUPLED);
    }
    for (int i = 0; i < system->velocities + system->row_count; i++) {
        contacts->free_motion[i] = dynamics->equations.vector.at[i];
    }
    lg_dynamics_solve(dynamics, &dynamics->rows.joints, contacts->free_motion);
    return LG_OK;
}

int lg_touches_respond(lg_contacts *contacts, double t, const double *y, bool coupled)
{
    LG_TRY(find_free_motion(contacts, t, y, coupled));
    contacts->reaches.count = contacts->supports.count = contacts->responses.count = 0;
    bool room = true;
    LG_EACH_TOUCH (touch, contacts) {
        memset(touch->mobility, 0, sizeof touch->mobility);
        room = room && add_reaches(contacts, touch);
    }
    int turns = 0;
    for (int k = 0; k < contacts->reaches.count; k++) {
        int *use = &contacts->island_use[contacts->reaches.at[k].island];
        turns = *use > turns ? *use : turns;
        *use = 0;
    }
    if (!room) {
        return lg_no_memory(contacts->dynamics->error);
    }
    for (int turn = 0; turn < turns; turn++) {
        solve_turn(contacts, turn);
    }
    LG_EACH_TOUCH (touch, contacts) {
        double lost =
            contacts->set->system->row_count > 0 ? drop_immobile_rows(contacts, touch) : 0;
        set_scales(contacts, touch, y + contacts->set->system->positions, lost);
    }
    return LG_OK;
}

void lg_touches_apply(const lg_contacts *contacts, double *change)
{
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; touch->active && r < touch->end; r++) {
            lg_touch_move(contacts, touch, r, touch->force[r], change);
        }
    }
}

/* The joints' impulses are the multipliers of the response to all the touches' impulses. */
static void find_joint_impulses(lg_contacts *contacts)
{
    const lg_system *system = contacts->set->system;
    lg_dynamics *dynamics = contacts->dynamics;
    clear_vector(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; r < touch->end; r++) {
            lg_touch_push(contacts, touch, r, touch->impulse[r], contacts->vector);
        }
    }
    lg_dynamics_solve(dynamics, &dynamics->rows.joints, contacts->vector);
    lg_solver_least_norm(&dynamics->rows.joints, contacts->vector);
    for (int r = 0; r < system->row_count; r++) {
        contacts->impulses[r] += contacts->vector[system->velocities + r];
    }
}

int lg_touches_record(lg_contacts *contacts, double t)
{
    const lg_system *system = contacts->set->system;
    if (contacts->records.count == 0) {
        memset(contacts->impulses, 0, (size_t)system->multiplier_count * sizeof(double));
    }
    if (system->row_count > 0) {
        find_joint_impulses(contacts);
    }
    LG_EACH_TOUCH (touch, contacts) {
        const lg_law *law = lg_touch_law(contacts, touch);
        lg_record record = {.time = t,
                            .part = law->part,
                            .has_point = law->solids != NULL,
                            .impulse = touch->impulse[0],
                            .point = {touch->point[0], touch->point[1], touch->point[2]}};
        if (record.impulse * touch->mobility[0] > lg_touch_noise(contacts, touch)) {
            contacts->impulses[law->forces[0]] += record.impulse;
            if (!LG_PUSH(contacts->records, record)) {
                return lg_no_memory(contacts->dynamics->error);
            }
        }
        memset(touch->impulse, 0, sizeof touch->impulse);
    }
    return LG_OK;
}
