#include "dynamics/corners.h"

#include "linear/vector.h"

#include <float.h>

/* A branch may be undefined beyond its surface, as the root in an orifice's flow is, or on it, as
 * v / abs(v) is. So a corner lies on its own side, by a fraction of the size of psi's terms,
 * and by LEAST_OFFSET where those are zero. */
static const double OFFSET = 64 * DBL_EPSILON, LEAST_OFFSET = 1e-100;
/* The rounding of a sum, and a pivot that counts as zero, as fractions of their terms. */
static const double ROUNDING = 64 * DBL_EPSILON, CANCELLED = 1e-9;

const lg_normal *lg_sliding_normal(const lg_switch *known)
{
    const lg_normal *normal =
        known->depends & (LG_VELOCITY | LG_STATE) ? &known->level : &known->rate;
    return normal->output.tape && known->role != LG_IN_INERTIA ? normal : NULL;
}

static bool has_cancelled(double entry, double diagonal)
{
    return !(entry > CANCELLED * fabs(diagonal));
}

void lg_eliminate(int count, int width, double *rows, bool *pivots, const double *diagonal)
{
    for (int k = 0; k < count; k++) {
        double *row = rows + (size_t)k * width, pivot = row[k];
        pivots[k] = pivots[k] && !has_cancelled(pivot, diagonal[k]);
        for (int c = 0; c < width && pivots[k]; c++) {
            row[c] /= pivot;
        }
        for (int i = 0; i < count && pivots[k]; i++) {
            double *other = rows + (size_t)i * width;
            if (i != k && other[k] != 0) {
                lg_add_multiple(width, other, -other[k], row);
            }
        }
    }
}

void lg_corners_follow(lg_dynamics *d)
{
    const lg_sliding_role *roles = d->sliding.roles;
    double *held = lg_held(d);
    bool stale = true;
    for (int k = 0; k < d->system->switches.count; k++) {
        if (roles[k].surface != LG_FOLLOWER) {
            continue;
        }
        if (stale) {
            lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
        }
        stale = held[k] != d->banks.out[k];
        held[k] = d->banks.out[k];
    }
}

void lg_corners_take(lg_dynamics *d, int corner)
{
    const lg_sliding_role *roles = d->sliding.roles;
    for (int k = 0; k < d->system->switches.count; k++) {
        if (roles[k].surface >= 0) {
            bool high = roles[k].surface == corner || corner == LG_ALL_HIGH;
            lg_held(d)[k] = high ? roles[k].high : roles[k].low;
        }
    }
    lg_corners_follow(d);
}

/* Lays out the workspace, and reads the surfaces' slopes into it. */
static bool prepare(lg_dynamics *d)
{
    lg_sliding *sliding = &d->sliding;
    lg_corners *c = sliding->corners;
    long long m = sliding->count, length = d->system->length;
    c->count = sliding->count;
    c->width = d->system->length + d->rows.solver->rows;
    if (!LG_RESERVE(sliding->work, (m + 2) * (length + c->width) + length +
                                       m * (3 * m + LG_SIDES + 4 + LG_NORMAL_PARTIALS + length))) {
        return false;
    }
    double *next = sliding->work.at;
    c->states = lg_carve(&next, (m + 2) * length);
    c->results = lg_carve(&next, (m + 2) * c->width);
    c->system = lg_carve(&next, m * (m + LG_SIDES));
    c->offsets = lg_carve(&next, m * (2 * m + 1));
    c->noise = lg_carve(&next, m);
    c->shares = lg_carve(&next, m);
    c->diagonal = lg_carve(&next, m);
    c->dense = lg_carve(&next, length);
    lg_clear(d->system->length, c->dense);
    for (int k = 0; k < m; k++) {
        const lg_normal *normal =
            lg_sliding_normal(&d->system->switches.at[sliding->surfaces[k].leader]);
        c->slopes[k] = lg_slope_read(&d->banks, normal,
                                     lg_carve(&next, LG_NORMAL_PARTIALS + normal->entries.count));
    }
    return true;
}

double lg_corners_offset(lg_slope slope)
{
    return OFFSET * slope.at[LG_NORMAL_MAGNITUDE] + LEAST_OFFSET;
}

double *lg_corners_spare(const lg_dynamics *d)
{
    return lg_corners_state(d, d->sliding.corners->count);
}

double lg_corners_drift(lg_dynamics *d, int k)
{
    const lg_surface *surface = &d->sliding.surfaces[k];
    const lg_normal *normal = lg_sliding_normal(&d->system->switches.at[surface->leader]);
    return lg_slope_read(&d->banks, normal, d->sliding.numbers[0]).at[LG_NORMAL_VALUE] -
           surface->level;
}

/* The least moves of the velocities and states that take y to each corner. */
static void place_corners(lg_dynamics *d, const double *y)
{
    lg_sliding *sliding = &d->sliding;
    lg_corners *c = sliding->corners;
    int m = c->count, width = 2 * m + 1, length = d->system->length;
    lg_clear(m * width, c->offsets);
    for (int k = 0; k < m; k++) {
        double *row = c->offsets + (size_t)k * width;
        const double *at = c->slopes[k].at;
        lg_slope_add(c->slopes[k], 1, c->dense);
        for (int i = 0; i < m; i++) {
            row[i] = lg_slope_dot(c->slopes[i], 0, c->dense);
        }
        lg_slope_add(c->slopes[k], -1, c->dense);
        double offset = lg_corners_offset(c->slopes[k]);
        row[m] = sliding->surfaces[k].level - at[LG_NORMAL_VALUE] - offset;
        row[m + 1 + k] = 2 * offset;
        c->diagonal[k] = row[k];
        sliding->pivots[k] = !sliding->surfaces[k].pinned;
    }
    lg_eliminate(m, width, c->offsets, sliding->pivots, c->diagonal);
    for (int corner = LG_ALL_LOW; corner < m; corner++) {
        lg_copy(length, lg_corners_state(d, corner),
                corner == LG_ALL_LOW ? y : lg_corners_state(d, LG_ALL_LOW));
        for (int k = 0; k < m; k++) {
            double factor = sliding->pivots[k] ? c->offsets[(size_t)k * width + m + 1 + corner] : 0;
            lg_slope_add(c->slopes[k], factor, lg_corners_state(d, corner));
        }
    }
}

/* `place` is where the corner's state and result are kept. */
static int solve_corner(lg_dynamics *d, double t, int corner, int place, bool least_norm)
{
    const lg_system *system = d->system;
    double *result = lg_corners_result(d->sliding.corners, place);
    lg_copy(system->switches.count, d->sliding.saved, lg_held(d));
    lg_banks_look(&d->banks, t, lg_corners_state(d, place));
    lg_corners_take(d, corner);
    int status = lg_dynamics_solve_held(d, t, lg_corners_state(d, place), result, least_norm);
    lg_copy(system->switches.count, lg_held(d), d->sliding.saved);
    if (status == LG_OK) {
        lg_copy(d->rows.solver->rows, result + system->length, d->equations.multipliers);
    }
    return status;
}

static void fill_system(lg_dynamics *d)
{
    lg_corners *c = d->sliding.corners;
    const double *low = lg_corners_result(c, LG_ALL_LOW);
    double direction = d->sliding.direction;
    for (int k = 0; k < c->count; k++) {
        lg_slope slope = c->slopes[k];
        double *row = lg_corners_row(c, k), base = lg_slope_dot(slope, 0, low);
        for (int i = 0; i < c->count; i++) {
            row[i] = direction * (base - lg_slope_dot(slope, 0, lg_corners_result(c, i)));
        }
        c->diagonal[k] = row[k];
        row[c->count + LG_DRIVE] = direction * (base + slope.at[LG_NORMAL_BY_TIME]);
        row[c->count + LG_DRIFT] = slope.at[LG_NORMAL_VALUE] - d->sliding.surfaces[k].level;
        c->noise[k] =
            ROUNDING * (lg_slope_weigh(slope, 0, low) + fabs(slope.at[LG_NORMAL_BY_TIME]) +
                        lg_slope_weigh(slope, 0, lg_corners_result(c, k)));
    }
}

int lg_corners_evaluate(lg_dynamics *d, double t, const double *y, bool least_norm)
{
    lg_banks_look(&d->banks, t, y);
    LG_NEED_MEMORY(d->error, prepare(d));
    place_corners(d, y);
    int status = LG_OK;
    for (int corner = LG_ALL_LOW; corner < d->sliding.count && status == LG_OK; corner++) {
        status = solve_corner(d, t, corner, corner, least_norm);
    }
    lg_banks_look(&d->banks, t, y);
    d->banks.at[LG_BANK_RATE] = d->banks.rate;
    if (status == LG_OK) {
        fill_system(d);
    }
    return status;
}

int lg_corners_evaluate_far(lg_dynamics *d, double t)
{
    const double *y = d->banks.at[LG_BANK_STATE], *low = lg_corners_state(d, LG_ALL_LOW);
    int m = d->sliding.count;
    double *far = lg_corners_spare(d);
    lg_copy(d->system->length, far, low);
    for (int k = 0; k < m; k++) {
        for (int i = 0; i < d->system->length; i++) {
            far[i] += lg_corners_state(d, k)[i] - low[i];
        }
    }
    int status = solve_corner(d, t, LG_ALL_HIGH, m, false);
    lg_banks_look(&d->banks, t, y);
    d->banks.at[LG_BANK_RATE] = d->banks.rate;
    return status;
}
