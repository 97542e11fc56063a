/* Bringing the coordinates with no inertia to their balance, while all else stays.
 *
 * Newton's method finds an unstable balance as readily as a stable one, and leaps over barriers. So
 * unless the forces are linear, the coordinates start again, and follow their forces
 * as they would under a small damping. */
#include "dynamics/project.h"

#include "linear/vector.h"

#include <float.h>

enum { MOST_ITERATIONS = 50, MOST_DESCENTS = 2000 };
/* A stiffness is negative if it is so by this fraction of its terms, which rounding is not. */
static const double LEAST_SHIFT = 1e-9;
/* A step of the descent hides no barrier if the forces depart from their tangents by less than this
 * fraction. The first step is FIRST_STEP of the way, and each is at most MOST_GROWTH times the one
 * before, so that a ripple is felt before a step can span it. */
static const double MOST_BEND = 0.05, FIRST_STEP = 1e-3, MOST_GROWTH = 4;
/* Straight forces give no sign of a lone bump. So no step is more than this part of Newton's way,
 * or, if that is longer, LONGEST_BEYOND of the way so far. */
static const double LONGEST_STEP = 1.0 / 16, LONGEST_BEYOND = 1.0 / 6;

bool lg_massless_init(lg_dynamics *d)
{
    const lg_system *system = d->system;
    lg_massless *m = &d->massless;
    m->unstable = LG_NONE;
    if (system->balance_count > 0) {
        m->start = LG_TAKE(&d->pool, double, system->length);
        m->found = LG_TAKE(&d->pool, double, system->length);
        m->forces = LG_TAKE(&d->pool, double, system->balance_count);
        m->step = LG_TAKE(&d->pool, double, system->balance_count);
    }
    return lg_stiffness_init(&m->stiffness, system, &d->pool);
}

static const bool *choose_balances(lg_dynamics *d)
{
    const lg_system *system = d->system;
    bool *omit = d->work.omit.at;
    memset(omit, true, (size_t)d->rows.solver->structure->size);
    for (int r = 0; r < system->row_count; r++) {
        if (system->rows[r].balanced != LG_NONE) {
            omit[system->rows[r].balanced] = omit[system->velocities + r] = false;
        }
    }
    return omit;
}

static void move(lg_dynamics *d, double *y, lg_level level, const double *x)
{
    if (level == LG_POSITIONS) {
        lg_dynamics_displace(d, y, x);
    } else {
        lg_add_multiple(d->system->velocities, y + d->system->positions, 1, x);
    }
}

/* Fills the rows' part of x with minus their errors, and returns its length. */
static double read_errors(lg_dynamics *d, double t, const double *y, lg_level level, double *x)
{
    int nv = d->system->velocities, rows = d->rows.solver->rows;
    lg_dynamics_residuals(d, t, y);
    for (int r = 0; r < rows; r++) {
        x[nv + r] = d->work.omit.at[nv + r] ? 0 : -lg_rows_error(&d->rows, level, r);
    }
    return lg_length(rows, x + nv);
}

/* On a spring that saturates, the move x overshoots. Half of it is taken back until it helps. */
static void retreat(lg_dynamics *d, double t, double *y, lg_level level, double *x, double error)
{
    for (int i = 0; i < MOST_ITERATIONS && !(read_errors(d, t, y, level, x) <= error); i++) {
        for (int j = 0; j < d->system->velocities; j++) {
            x[j] *= i == 0 ? -0.5 : 0.5;
        }
        move(d, y, level, x);
    }
}

/* Newton's method, until a step is rounding, or is small and no smaller than the one before. Both
 * are judged by the whole way from massless.start. *converged says whether it came to that. */
static int iterate(lg_dynamics *d, double t, double *y, lg_level level, bool *converged)
{
    *converged = false;
    lg_solver *solver = d->rows.solver;
    int nv = d->system->velocities;
    const bool *omit = choose_balances(d);
    double *x = d->work.solution.at, previous = INFINITY, travelled = 0;
    for (int i = 0; i < d->system->length; i++) {
        travelled += fabs(y[i] - d->massless.start[i]);
    }
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        lg_dynamics_evaluate(d, solver, t, y, d->banks.rate);
        LG_TRY(lg_dynamics_factor_matrix(d, solver, d->equations.matrix.at, omit));
        lg_clear(nv, x);
        double error = read_errors(d, t, y, level, x);
        lg_saddle_solve(&solver->saddle, x);
        double size = lg_length(nv, x);
        if (!(size > 1e-15 * travelled) || (size >= previous && size < LG_LOOSE_ROW * travelled)) {
            *converged = true;
            return isnan(size) ? LG_RETRY : LG_OK;
        }
        previous = size;
        travelled += size;
        move(d, y, level, x);
        retreat(d, t, y, level, x, error);
    }
    return LG_OK;
}

static int velocity_of(const lg_dynamics *d, int balance)
{
    return d->system->rows[d->massless.stiffness.rows[balance]].balanced;
}

/* lg_stiffness_factor, at the latest evaluation. */
static int find_unstable(lg_dynamics *d, lg_level level, bool turns, double shift)
{
    return lg_stiffness_factor(&d->massless.stiffness, d->equations.matrix.at, d->scale.unit,
                               level == LG_POSITIONS, turns, shift);
}

/* The largest change of these coordinates between two states, or of their velocities, in units. */
static double distance(const lg_dynamics *d, lg_level level, const double *a, const double *b)
{
    double largest = 0;
    for (int k = 0; k < d->system->balance_count; k++) {
        int j = velocity_of(d, k);
        int i = level == LG_POSITIONS ? d->system->position_of[j] : d->system->positions + j;
        largest = lg_larger(fabs(a[i] - b[i]) / d->scale.unit[j], largest);
    }
    return largest;
}

static double force_of(const lg_dynamics *d, lg_level level, int balance)
{
    const lg_stiffness *s = &d->massless.stiffness;
    return s->omit[balance] ? 0
                            : s->signs[balance] * lg_rows_error(&d->rows, level, s->rows[balance]);
}

static void read_forces(lg_dynamics *d, double t, const double *y, lg_level level)
{
    lg_dynamics_residuals(d, t, y);
    for (int k = 0; k < d->system->balance_count; k++) {
        d->massless.forces[k] = force_of(d, level, k);
    }
}

/* How far the forces at y depart from their tangents, as a fraction of their terms. The tangents
 * are those of the latest evaluation and read_forces, from which the move x has led to y. A
 * coordinate that does next to none of the work is not judged. Infinite if a force is undefined. */
static double measure_bend(lg_dynamics *d, double t, const double *y, lg_level level,
                           const double *x)
{
    const lg_massless *m = &d->massless;
    const lg_pattern *pattern = &d->system->structure->pattern;
    const double *slopes = d->equations.matrix.at + pattern->mass_count;
    double bend = 0, work = 0;
    lg_dynamics_residuals(d, t, y);
    for (int k = 0; k < d->system->balance_count; k++) {
        work += fabs(m->forces[k] * x[velocity_of(d, k)]);
    }
    for (int k = 0; k < d->system->balance_count; k++) {
        int r = m->stiffness.rows[k];
        double miss = force_of(d, level, k) - m->forces[k], terms = fabs(m->forces[k]);
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            double change = m->stiffness.signs[k] * slopes[p] * x[pattern->row_column[p]];
            miss -= change;
            terms += fabs(change);
        }
        if (!isfinite(miss)) {
            return INFINITY;
        }
        double way = m->stiffness.omit[k] ? 0 : fabs(x[velocity_of(d, k)]);
        bend = lg_larger(way * fabs(miss) / (way * terms + LG_LOOSE_ROW * work + DBL_MIN), bend);
    }
    return bend;
}

/* Newton's step for a stiffness that is shifted until it is positive, so that the forces do work
 * along it (Levenberg 1944). Any shift above 1 does that, by Gershgorin's theorem. The step is cut
 * to the radius and put in x, by velocity. Returns its length, in units. */
static double find_descent(lg_dynamics *d, double t, const double *y, lg_level level, double radius,
                           double *x)
{
    lg_massless *m = &d->massless;
    int count = d->system->balance_count;
    double shift = LEAST_SHIFT, length = 0;
    lg_dynamics_evaluate(d, d->rows.solver, t, y, d->banks.rate);
    while (find_unstable(d, level, true, shift) != LG_NONE && shift < 2) {
        shift *= 3;
    }
    read_forces(d, t, y, level);
    lg_copy(count, m->step, m->forces);
    lg_factor_solve(&m->stiffness.factor, m->step);
    for (int k = 0; k < count; k++) {
        length = lg_larger(fabs(m->step[k]) / d->scale.unit[velocity_of(d, k)], length);
    }
    lg_clear(d->system->velocities, x);
    for (int k = 0; k < count; k++) {
        x[velocity_of(d, k)] = m->step[k] *= length > radius ? radius / length : 1;
    }
    return lg_smaller(length, radius);
}

static void reverse(const lg_dynamics *d, double *x)
{
    for (int j = 0; j < d->system->velocities; j++) {
        x[j] = -x[j];
    }
}

/* Follows the forces to near a stable balance. False if they lead to none. `span` is the way that
 * Newton's method has gone, and `typical` the size of a motion. */
static bool descend(lg_dynamics *d, double t, double *y, lg_level level, double span,
                    double typical)
{
    double *x = d->work.solution.at, travelled = 0;
    double radius = FIRST_STEP * (typical > 0 ? lg_smaller(span, typical) : span);
    double furthest = lg_larger(span, typical) / LG_LOOSE_ROW;
    for (int iteration = 0; iteration < MOST_DESCENTS && travelled < furthest; iteration++) {
        double length = find_descent(d, t, y, level, radius, x);
        double work = lg_dot(d->system->balance_count, d->massless.forces, d->massless.step);
        if (!(length > LG_LOOSE_ROW * travelled && isfinite(work))) {
            return isfinite(work);
        }
        move(d, y, level, x);
        double bend = measure_bend(d, t, y, level, x);
        if (bend <= MOST_BEND) {
            travelled += length;
        } else {
            reverse(d, x);
            move(d, y, level, x);
        }
        double growth = 0.8 * sqrt(MOST_BEND / bend); /* the bend goes as the square of a step */
        radius = length * lg_larger(lg_smaller(growth, MOST_GROWTH), 1 / MOST_GROWTH);
        radius = lg_smaller(radius, lg_larger(LONGEST_STEP * span, LONGEST_BEYOND * travelled));
    }
    return false;
}

/* Linear forces have one balance. */
static bool are_linear(const lg_dynamics *d, lg_level level)
{
    for (int k = 0; k < d->system->balance_count; k++) {
        const lg_system_row *row = &d->system->rows[d->massless.stiffness.rows[k]];
        if (row->slopes_vary && row->holonomic == (level == LG_POSITIONS)) {
            return false;
        }
    }
    return true;
}

/* Replaces Newton's balance at y, `span` away, by the stable one to which the forces lead from
 * massless.start. False if there is none. */
static bool seek_nearest(lg_dynamics *d, double t, double *y, lg_level level, double span,
                         double typical, bool is_balanced)
{
    lg_massless *m = &d->massless;
    int length = d->system->length;
    lg_copy(length, m->found, y);
    lg_copy(length, y, m->start);
    bool converged = false;
    bool is_stable = descend(d, t, y, level, span, typical) &&
                     iterate(d, t, y, level, &converged) == LG_OK && converged &&
                     find_unstable(d, level, true, LEAST_SHIFT) == LG_NONE;
    if (!is_stable || (is_balanced && distance(d, level, y, m->found) < LG_LOOSE_ROW * span)) {
        lg_copy(length, y, m->found);
    }
    return is_stable;
}

/* A coordinate that starts on an unstable balance stays, since nothing says which way it would go.
 * So does every one in a search for an equilibrium, which need not be stable. */
static int balance(lg_dynamics *d, double t, double *y, lg_level level)
{
    lg_massless *m = &d->massless;
    bool converged;
    lg_copy(d->system->length, m->start, y);
    LG_TRY(iterate(d, t, y, level, &converged));
    if (d->system->needs & LG_NEED_REST) {
        return LG_OK;
    }
    int unstable = find_unstable(d, level, false, LEAST_SHIFT);
    double span = distance(d, level, m->start, y);
    double typical = level == LG_POSITIONS ? 1 : lg_scales_speed(&d->scale, m->start);
    if (span > LG_LOOSE_ROW * typical && !are_linear(d, level) &&
        seek_nearest(d, t, y, level, span, typical, converged)) {
        unstable = find_unstable(d, level, false, LEAST_SHIFT);
    }
    m->unstable = unstable == LG_NONE ? m->unstable : velocity_of(d, unstable);
    return LG_OK;
}

int lg_dynamics_balance(lg_dynamics *dynamics, double t, double *y)
{
    if (dynamics->system->balance_count == 0) {
        return LG_OK;
    }
    dynamics->massless.unstable = LG_NONE;
    LG_TRY(lg_dynamics_choose_rows(dynamics, t, y));
    LG_TRY(balance(dynamics, t, y, LG_POSITIONS));
    int status = balance(dynamics, t, y, LG_VELOCITIES);
    lg_banks_look(&dynamics->banks, t, y);
    return status;
}

int lg_dynamics_find_unstable_balance(lg_dynamics *dynamics, double t, const double *y)
{
    if (dynamics->system->balance_count == 0) {
        return LG_NONE;
    }
    lg_dynamics_evaluate(dynamics, dynamics->rows.solver, t, y, dynamics->banks.rate);
    int unstable = find_unstable(dynamics, LG_POSITIONS, false, LEAST_SHIFT);
    return unstable == LG_NONE ? LG_NONE : velocity_of(dynamics, unstable);
}

int lg_dynamics_balance_anew(lg_dynamics *dynamics, double t, double *y)
{
    const lg_system *system = dynamics->system;
    bool moves = system->balance_count > 0;
    for (int round = 0; moves && round <= system->switches.count; round++) {
        LG_TRY(lg_dynamics_balance(dynamics, t, y));
        moves = lg_dynamics_hold_switches(dynamics, t, y);
    }
    return LG_OK;
}
