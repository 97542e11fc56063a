/* A response is zero outside the islands that its row acts on, so one solve serves a row on every
 * island at once. A pile of free bodies needs as many solves as its busiest body has rows. */
#include "contact/state.h"

#include <float.h>
#include <string.h>

/* A mobility below this fraction of its value without joints is rounding error. */
static const double IMMOBILE = 1e-13;
/* So is a lever of so many epsilons, as that of a sphere's normal about its centre. */
enum { LEVER_ROUNDINGS = 4 };

static void clear_vector(const lg_contacts *contacts)
{
    const lg_system *system = contacts->set->system;
    memset(contacts->response.vector, 0,
           (size_t)(system->velocities + system->row_count) * sizeof(double));
}

/* Lists the point's islands, and assigns each of its rows a solve (a turn) on each island. */
static bool add_shares(lg_contacts *contacts, lg_contact_point *point)
{
    const lg_contact_set *set = contacts->set;
    int first = contacts->response.shares.count;
    point->response.support = contacts->response.supports.count;
    point->response.span = 0;
    for (int k = 0; k < point->width; k++) {
        int island = set->islands.of[contacts->points.columns.at[point->column + k]], seen = first;
        while (seen < contacts->response.shares.count &&
               contacts->response.shares.at[seen].island != island) {
            seen++;
        }
        if (seen < contacts->response.shares.count) {
            continue;
        }
        lg_share share = {(int)(point - contacts->points.list.at), island, point->response.span,
                          contacts->response.turns[island]};
        if (!LG_PUSH(contacts->response.shares, share)) {
            return false;
        }
        contacts->response.turns[island] += point->end - point->first;
        for (int i = set->islands.start[island]; i < set->islands.start[island + 1]; i++) {
            if (!LG_PUSH(contacts->response.supports, set->islands.members[i])) {
                return false;
            }
            point->response.span++;
        }
    }
    point->response.share = first;
    point->response.shares = contacts->response.shares.count - first;
    point->response.offset = contacts->response.values.count;
    long long end = point->response.offset + (long long)point->response.span * point->end;
    if (!LG_RESERVE(contacts->response.values, end)) {
        return false;
    }
    contacts->response.values.count = (int)end;
    return true;
}

/* The point's row that solve number `turn` handles on this island, or LG_NONE. */
static int row_in_turn(const lg_contact_point *point, const lg_share *share, int turn)
{
    int row = point->first + turn - share->turn;
    return row >= point->first && row < point->end ? row : LG_NONE;
}

static void solve_turn(lg_contacts *contacts, int turn)
{
    const lg_contact_set *set = contacts->set;
    const lg_share *end = contacts->response.shares.at + contacts->response.shares.count;
    clear_vector(contacts);
    for (const lg_share *share = contacts->response.shares.at; share < end; share++) {
        const lg_contact_point *point = &contacts->points.list.at[share->point];
        int row = row_in_turn(point, share, turn);
        for (int k = 0; row != LG_NONE && k < point->width; k++) {
            int column = contacts->points.columns.at[point->column + k];
            if (set->islands.of[column] == share->island) {
                contacts->response.vector[column] =
                    lg_point_gradient(&contacts->points, point, row)[k];
            }
        }
    }
    lg_dynamics_solve(contacts->dynamics, &contacts->dynamics->rows.joints,
                      contacts->response.vector);
    for (const lg_share *share = contacts->response.shares.at; share < end; share++) {
        lg_contact_point *point = &contacts->points.list.at[share->point];
        int row = row_in_turn(point, share, turn);
        if (row == LG_NONE) {
            continue;
        }
        double *response = contacts->response.values.at + point->response.offset +
                           row * point->response.span + share->offset;
        for (int i = set->islands.start[share->island]; i < set->islands.start[share->island + 1];
             i++) {
            *response++ = contacts->response.vector[set->islands.members[i]];
        }
        for (int k = 0; k < point->width; k++) {
            int column = contacts->points.columns.at[point->column + k];
            if (set->islands.of[column] == share->island) {
                point->response.mobility[row] +=
                    lg_point_gradient(&contacts->points, point, row)[k] *
                    contacts->response.vector[column];
            }
        }
    }
}

/* Zeroes the response of each row that the joints prevent from moving. Returns the largest mobility
 * that such a row would have without the joints. */
static double drop_immobile_rows(lg_contacts *contacts, lg_contact_point *point)
{
    const double *mass = contacts->dynamics->equations.matrix.at;
    const int *columns = contacts->points.columns.at + point->column;
    double unjointed = 0, lost = 0;
    for (int r = point->first; r < point->end; r++) {
        const double *gradient = lg_point_gradient(&contacts->points, point, r);
        double own = 0;
        for (int k = 0; k < point->width; k++) {
            own += mass[columns[k]] > 0 ? gradient[k] * gradient[k] / mass[columns[k]] : 0;
        }
        unjointed = r == point->first ? own : lg_larger(own, 1e-6 * unjointed);
        if (point->response.mobility[r] <= IMMOBILE * unjointed) {
            point->response.mobility[r] = 0;
            lost = lg_larger(lost, own);
            memset(contacts->response.values.at + point->response.offset + r * point->response.span,
                   0, (size_t)point->response.span * sizeof(double));
        }
    }
    return lost;
}

/* Sets the point's typical speed and acceleration, which scale the tolerances for rest. */
static inline void set_scales(const lg_contacts *contacts, lg_contact_point *point,
                              const double *velocities, double lost_mobility)
{
    double speed = 0, push = point->limit * lost_mobility;
    for (int k = 0; k < point->width; k++) {
        int column = contacts->points.columns.at[point->column + k];
        double steps = point->size / contacts->dynamics->scale.unit[column];
        speed = lg_larger(speed, fabs(velocities[column]) * steps);
        push = lg_larger(push, fabs(contacts->response.free_motion[column]) * steps);
    }
    for (int r = point->first; r < point->end; r++) {
        speed = lg_larger(speed, fabs(point->rate[r]));
        push = lg_larger(push, fabs(point->gamma[r]) + point->limit * point->response.mobility[r]);
    }
    point->mode.acceleration = push;
    point->mode.speed = speed + sqrt(push * point->size);
    point->mode.frequency = point->size > 0 ? point->mode.speed / point->size : 0;
}

static int find_free_motion(lg_contacts *contacts, double t, const double *y, bool coupled)
{
    lg_dynamics *dynamics = contacts->dynamics;
    const lg_system *system = dynamics->system;
    bool slides = dynamics->sliding.count > 0;
    if (slides) {
        lg_sliding_forces(dynamics, t, y, contacts->response.free_motion);
    }
    LG_TRY(lg_dynamics_factor(dynamics, &dynamics->rows.joints, t, y));
    if (slides) {
        lg_copy(system->velocities, dynamics->equations.vector.at, contacts->response.free_motion);
    }
    if (coupled) {
        lg_banks_run(&dynamics->banks, LG_PROGRAM_COUPLED);
    }
    for (int i = 0; i < system->velocities + system->row_count; i++) {
        contacts->response.free_motion[i] = dynamics->equations.vector.at[i];
    }
    lg_dynamics_solve(dynamics, &dynamics->rows.joints, contacts->response.free_motion);
    return LG_OK;
}

/* Makes room for the points' responses, and counts the solves that they need. */
static inline int lay_out(lg_contacts *contacts, int *turns)
{
    contacts->response.shares.count = contacts->response.supports.count =
        contacts->response.values.count = 0;
    bool room = true;
    LG_EACH_POINT (point, contacts) {
        memset(point->response.mobility, 0, sizeof point->response.mobility);
        room = room && add_shares(contacts, point);
    }
    *turns = 0;
    for (int k = 0; k < contacts->response.shares.count; k++) {
        int *use = &contacts->response.turns[contacts->response.shares.at[k].island];
        *turns = *use > *turns ? *use : *turns;
        *use = 0;
    }
    LG_NEED_MEMORY(contacts->dynamics->error, room);
    return LG_OK;
}

/* The response where M is diagonal. A loose one moves only the loose velocities. */
static void divide_by_masses(lg_contacts *contacts, lg_contact_point *point, int row)
{
    const lg_equations *equations = &contacts->dynamics->equations;
    bool loose = contacts->response.loose;
    const double *mass = loose ? equations->fixed_matrix : equations->matrix.at;
    const int *columns = contacts->points.columns.at + point->column;
    const int *support = contacts->response.supports.at + point->response.support;
    const double *gradient = lg_point_gradient(&contacts->points, point, row);
    double *spread = contacts->change, mobility = 0;
    double *response =
        contacts->response.values.at + point->response.offset + row * point->response.span;
    for (int k = 0; k < point->width; k++) {
        bool moves = !loose || contacts->set->is_loose[columns[k]];
        spread[columns[k]] = moves ? gradient[k] / mass[columns[k]] : 0;
        mobility += gradient[k] * spread[columns[k]];
    }
    for (int i = 0; i < point->response.span; i++) {
        response[i] = spread[support[i]];
        spread[support[i]] = 0;
    }
    point->response.mobility[row] = mobility;
}

/* Free bodies in their principal axes need no solve. */
static bool has_diagonal_mass(const lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    return system->row_count == 0 && system->structure->pattern.mass_count == system->velocities;
}

int lg_response_find(lg_contacts *contacts, double t, const double *y, bool coupled)
{
    int turns;
    contacts->response.loose = false;
    LG_TRY(find_free_motion(contacts, t, y, coupled));
    LG_TRY(lay_out(contacts, &turns));
    bool divides = has_diagonal_mass(contacts->dynamics);
    for (int turn = 0; !divides && turn < turns; turn++) {
        solve_turn(contacts, turn);
    }
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; divides && r < point->end; r++) {
            divide_by_masses(contacts, point, r);
        }
        double lost =
            contacts->set->system->row_count > 0 ? drop_immobile_rows(contacts, point) : 0;
        set_scales(contacts, point, y + contacts->set->system->positions, lost);
    }
    return LG_OK;
}

bool lg_response_is_loose(const lg_contacts *contacts, const lg_contact_point *point)
{
    const int *columns = contacts->points.columns.at + point->column;
    double rounding = LEVER_ROUNDINGS * DBL_EPSILON * (point->size + point->magnitude);
    bool loose = true;
    for (int k = 0; k < point->width; k++) {
        for (int r = 0; r < point->end && !contacts->set->is_loose[columns[k]]; r++) {
            loose &= fabs(lg_point_gradient(&contacts->points, point, r)[k]) *
                         contacts->dynamics->scale.unit[columns[k]] <=
                     rounding;
        }
    }
    return loose;
}

int lg_response_find_loose(lg_contacts *contacts, const double *y, const double *rate)
{
    int turns, positions = contacts->set->system->positions;
    contacts->response.loose = true;
    LG_TRY(lay_out(contacts, &turns));
    LG_EACH_POINT (point, contacts) {
        for (int k = 0; k < point->width; k++) {
            int column = contacts->points.columns.at[point->column + k];
            contacts->response.free_motion[column] = rate[positions + column];
        }
        for (int r = 0; r < point->end; r++) {
            divide_by_masses(contacts, point, r);
        }
        set_scales(contacts, point, y + positions, 0);
    }
    return LG_OK;
}

void lg_response_apply(const lg_contacts *contacts, double *change)
{
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; point->problem.active && r < point->end; r++) {
            lg_point_move(&contacts->response, point, r, point->force[r], change);
        }
    }
}

/* The joints' impulses are the multipliers of the response to all the points' impulses. */
void lg_response_of_joints(lg_contacts *contacts, double *impulses)
{
    const lg_system *system = contacts->set->system;
    lg_dynamics *dynamics = contacts->dynamics;
    if (contacts->response.loose) {
        return;
    }
    clear_vector(contacts);
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; r < point->end; r++) {
            lg_point_push(&contacts->points, point, r, point->impulse[r],
                          contacts->response.vector);
        }
    }
    lg_dynamics_solve(dynamics, &dynamics->rows.joints, contacts->response.vector);
    lg_solver_least_norm(&dynamics->rows.joints, contacts->response.vector);
    for (int r = 0; r < system->row_count; r++) {
        impulses[r] += contacts->response.vector[system->velocities + r];
    }
}
