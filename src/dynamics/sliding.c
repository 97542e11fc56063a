/* The motion along surfaces that have been chosen. */
#include "dynamics/corners.h"

#include "linear/vector.h"

#include <stdlib.h>

/* A surface is left once its share is this far outside [0, 1], so that the choice that follows is
 * in no doubt. The error that this makes is of the order of its square. */
static const double OVERRUN = 1e-9;

bool lg_sliding_init(lg_sliding *sliding, const lg_system *system, lg_pool *pool)
{
    int count = system->switches.count, most = count < LG_MOST_SURFACES ? count : LG_MOST_SURFACES;
    *sliding = (lg_sliding){.direction = 1};
    if (count == 0) {
        return true;
    }
    sliding->surfaces = LG_TAKE(pool, lg_surface, most);
    sliding->roles = LG_TAKE(pool, lg_sliding_role, count);
    sliding->saved = LG_TAKE(pool, double, count);
    sliding->pivots = LG_TAKE(pool, bool, most);
    sliding->corners = lg_pool_take(pool, 1, sizeof(lg_corners) + (size_t)most * sizeof(lg_slope));
    for (int i = 0; i < 2; i++) {
        sliding->numbers[i] = LG_TAKE(pool, double, LG_NORMAL_PARTIALS + system->length);
    }
    if (!pool->failed) {
        lg_sliding_reset(sliding, system, sliding->saved);
    }
    return !pool->failed;
}

void lg_sliding_release(lg_sliding *sliding)
{
    free(sliding->work.at);
}

void lg_sliding_reset(lg_sliding *sliding, const lg_system *system, const double *held)
{
    sliding->count = 0;
    for (int k = 0; k < system->switches.count; k++) {
        sliding->roles[k] = (lg_sliding_role){.seen = held[k], .surface = LG_NONE};
    }
}

/* With no surface, only `seen` counts. That is the held value, except in the middle of a stop. */
void lg_sliding_serialize(lg_sliding *sliding, const lg_system *system, const double *held,
                          lg_archive *archive)
{
    if (system->switches.count == 0) {
        return;
    }
    LG_SERIALIZE(archive, sliding->direction);
    LG_SERIALIZE(archive, sliding->count);
    if (sliding->count > 0) {
        LG_SERIALIZE_ARRAY(archive, sliding->surfaces, sliding->count);
        LG_SERIALIZE_ARRAY(archive, sliding->roles, system->switches.count);
    } else if (archive->loading) {
        lg_sliding_reset(sliding, system, held);
    }
}

/* Leaves the shares in the corners, and marks in `pivots` those that were solved for. */
static int find_shares(lg_dynamics *d, double t, const double *y, bool least_norm)
{
    lg_sliding *sliding = &d->sliding;
    lg_corners *c = sliding->corners;
    int m = sliding->count;
    LG_TRY(lg_corners_evaluate(d, t, y, least_norm));
    for (int k = 0; k < m; k++) {
        sliding->pivots[k] = !sliding->surfaces[k].pinned;
    }
    lg_eliminate(m, m + LG_SIDES, c->system, sliding->pivots, c->diagonal);
    for (int k = 0; k < m; k++) {
        const double *row = lg_corners_row(c, k);
        c->shares[k] = sliding->pivots[k] ? row[m + LG_DRIVE] : sliding->surfaces[k].share;
        for (int i = 0; i < m && sliding->pivots[k]; i++) {
            c->shares[k] -= sliding->pivots[i] ? 0 : row[i] * sliding->surfaces[i].share;
        }
    }
    return LG_OK;
}

/* sum += share * (high - low) */
static void add_share(int count, double *sum, double share, const double *high, const double *low)
{
    for (int i = 0; i < count; i++) {
        sum[i] += share * (high[i] - low[i]);
    }
}

/* Takes the rounding out of d psi/dt, so that what is held stays exactly where it is. */
static void remove_rounding(const lg_dynamics *d, double *dydt)
{
    const lg_corners *c = d->sliding.corners;
    for (int k = 0; k < c->count; k++) {
        lg_slope slope = c->slopes[k];
        double rate = lg_slope_dot(slope, 0, dydt) + slope.at[LG_NORMAL_BY_TIME];
        lg_slope_shift(slope, fabs(rate) <= c->noise[k] ? -rate : 0, dydt);
    }
}

int lg_sliding_derivative(lg_dynamics *d, double t, const double *y, double *dydt, bool least_norm)
{
    const lg_system *system = d->system;
    const lg_corners *c = d->sliding.corners;
    LG_TRY(find_shares(d, t, y, least_norm));
    double *low = lg_corners_result(c, LG_ALL_LOW), *blend = lg_corners_result(c, c->count);
    lg_copy(c->width, blend, low);
    for (int k = 0; k < c->count; k++) {
        add_share(c->width, blend, c->shares[k], lg_corners_result(c, k), low);
    }
    lg_banks_run_with(&d->banks, LG_PROGRAM_DISPLACE, LG_BANK_VECTOR, y + system->positions);
    lg_copy(system->positions, blend, d->banks.out);
    remove_rounding(d, blend);
    lg_copy(system->length, dydt, blend);
    d->banks.at[LG_BANK_RATE] = dydt;
    lg_copy(system->row_count, d->banks.multipliers, blend + system->length);
    if (d->rows.extra.react) {
        d->rows.extra.react(d->rows.extra.self, blend + system->length + system->row_count, NULL);
    }
    return lg_dynamics_check_state(d, dydt);
}

static int read_corner(lg_dynamics *d, const lg_output *output, double t, int corner,
                       double *values)
{
    int count = d->system->switches.count;
    lg_copy(count, d->sliding.saved, lg_held(d));
    lg_banks_look(&d->banks, t, lg_corners_state(d, corner));
    lg_corners_take(d, corner);
    int status = lg_banks_read(&d->banks, output, values);
    lg_copy(count, lg_held(d), d->sliding.saved);
    return status;
}

int lg_sliding_read(lg_dynamics *d, const lg_output *output, double t, const double *y,
                    double *values)
{
    int count = lg_tape_output_count(output->tape);
    LG_TRY(lg_dynamics_reactions(d, t, y));
    double *low = malloc(2 * ((size_t)count + 1) * sizeof *low);
    LG_NEED_MEMORY(d->error, low);
    double *high = low + count;
    int status = read_corner(d, output, t, LG_ALL_LOW, low);
    lg_copy(count, values, low);
    for (int k = 0; k < d->sliding.count && status == LG_OK; k++) {
        status = read_corner(d, output, t, k, high);
        add_share(status == LG_OK ? count : 0, values, d->sliding.corners->shares[k], high, low);
    }
    free(low);
    lg_banks_look(&d->banks, t, y);
    return status;
}

int lg_sliding_margins(lg_dynamics *d, double t, const double *y, double *values, double *noise)
{
    const lg_sliding *sliding = &d->sliding;
    const lg_corners *c = sliding->corners;
    LG_TRY(find_shares(d, t, y, d->system->reads_reactions));
    for (size_t k = 0; k < (size_t)c->count; k++) {
        bool has_lost_hold = !sliding->pivots[k] && !sliding->surfaces[k].pinned;
        values[2 * k] = has_lost_hold ? -1 : c->shares[k] + OVERRUN;
        values[2 * k + 1] = 1 - c->shares[k] + OVERRUN;
        noise[2 * k] = noise[2 * k + 1] = sliding->pivots[k] ? c->noise[k] / c->diagonal[k] : 0;
    }
    return LG_OK;
}

static double largest_drift(lg_dynamics *d, double t, const double *y)
{
    double largest = 0;
    lg_banks_look(&d->banks, t, y);
    for (int k = 0; k < d->sliding.count; k++) {
        largest = lg_larger(d->sliding.pivots[k] ? fabs(lg_corners_drift(d, k)) : 0, largest);
    }
    return largest;
}

/* One step of Newton's method. Where a slope vanishes it can be any length, so it must help. */
int lg_sliding_project(lg_dynamics *d, double t, double *y, double longest)
{
    const lg_corners *c = d->sliding.corners;
    int nq = d->system->positions;
    LG_TRY(find_shares(d, t, y, d->system->reads_reactions));
    double *moved = lg_corners_spare(d);
    lg_copy(d->system->length, moved, y);
    for (int k = 0; k < c->count; k++) {
        double time = d->sliding.direction * lg_corners_row(c, k)[c->count + LG_DRIFT];
        if (d->sliding.pivots[k] && fabs(time) <= longest) {
            add_share(d->system->length - nq, moved + nq, time, lg_corners_result(c, k) + nq,
                      lg_corners_result(c, LG_ALL_LOW) + nq);
        }
    }
    double after = largest_drift(d, t, moved);
    if (after <= largest_drift(d, t, y)) {
        lg_copy(d->system->length, y, moved);
    }
    return LG_OK;
}

void lg_sliding_forces(lg_dynamics *d, double t, const double *y, double *force)
{
    const lg_sliding *sliding = &d->sliding;
    int count = d->system->switches.count;
    double rest = 1;
    lg_copy(count, sliding->saved, lg_held(d));
    lg_clear(d->system->velocities, force);
    for (int corner = sliding->count - 1; corner >= LG_ALL_LOW; corner--) {
        double share = corner == LG_ALL_LOW ? rest : sliding->surfaces[corner].share;
        lg_banks_look(&d->banks, t, y);
        lg_corners_take(d, corner);
        lg_dynamics_evaluate(d, &d->rows.joints, t, y, d->banks.rate);
        lg_add_multiple(d->system->velocities, force, share, d->equations.vector.at);
        rest -= share;
    }
    lg_copy(count, lg_held(d), sliding->saved);
}
