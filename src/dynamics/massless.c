/* Bringing the coordinates with no inertia to their balance, while all else stays.
 *
 * Newton's method finds an unstable balance as readily as a stable one. So unless it has gone from
 * a positive stiffness to a balance with a positive stiffness, the coordinates start again, and
 * follow their forces as they would under a small damping. */
#include "dynamics/project.h"

#include "linear/vector.h"

enum { MOST_ITERATIONS = 50, MOST_DESCENTS = 200 };
/* A stiffness is negative if it is so by this fraction of its terms, which rounding is not. */
static const double LEAST_SHIFT = 1e-9;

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
static int find_unstable(lg_dynamics *d, lg_level level, double shift)
{
    return lg_stiffness_factor(&d->massless.stiffness, d->equations.matrix.at, d->scale.unit,
                               level == LG_POSITIONS, shift);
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

/* Reads the forces at y, and returns their work along the latest step. */
static double read_forces(lg_dynamics *d, double t, const double *y, lg_level level)
{
    lg_massless *m = &d->massless;
    lg_dynamics_residuals(d, t, y);
    for (int k = 0; k < d->system->balance_count; k++) {
        m->forces[k] =
            m->stiffness.omit[k] ? 0 : lg_rows_error(&d->rows, level, m->stiffness.rows[k]);
    }
    return lg_dot(d->system->balance_count, m->forces, m->step);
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
    while (find_unstable(d, level, shift) != LG_NONE && shift < 2) {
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

/* Follows the forces to near a stable balance. False if they lead to none. The first steps are
 * short beside `span`, the way that Newton's method has gone, so that they do not leap over a
 * barrier. */
static bool descend(lg_dynamics *d, double t, double *y, lg_level level, double span)
{
    const lg_massless *m = &d->massless;
    double *x = d->work.solution.at, radius = span / 64;
    for (int iteration = 0; iteration < MOST_DESCENTS; iteration++) {
        double length = find_descent(d, t, y, level, radius, x);
        double work = lg_dot(d->system->balance_count, m->forces, m->step);
        if (!(length > LG_LOOSE_ROW * span && isfinite(work))) {
            return isfinite(work);
        }
        move(d, y, level, x);
        if (read_forces(d, t, y, level) > -work / 2) {
            radius = lg_larger(1.25 * length, radius);
        } else { /* it has gone well past the balance, or to where the forces are undefined */
            for (int j = 0; j < d->system->velocities; j++) {
                x[j] = -x[j];
            }
            move(d, y, level, x);
            radius = length / 4;
        }
    }
    return false;
}

/* A coordinate that starts on an unstable balance stays, since nothing says which way it would go.
 * So does every one in a search for an equilibrium, which need not be stable. */
static int balance(lg_dynamics *d, double t, double *y, lg_level level)
{
    lg_massless *m = &d->massless;
    int length = d->system->length;
    bool converged;
    lg_copy(length, m->start, y);
    LG_TRY(iterate(d, t, y, level, &converged));
    if (d->system->needs & LG_NEED_REST) {
        return LG_OK;
    }
    int unstable = find_unstable(d, level, LEAST_SHIFT);
    double span = distance(d, level, m->start, y);
    bool is_doubtful =
        span > LG_LOOSE_ROW * (level == LG_POSITIONS ? 1 : lg_scales_speed(&d->scale, y));
    if (is_doubtful && converged && unstable == LG_NONE) {
        lg_dynamics_evaluate(d, d->rows.solver, t, m->start, d->banks.rate);
        is_doubtful = find_unstable(d, level, LEAST_SHIFT) != LG_NONE;
    }
    if (is_doubtful) {
        lg_copy(length, m->found, y);
        lg_copy(length, y, m->start);
        if (descend(d, t, y, level, span) && iterate(d, t, y, level, &converged) == LG_OK &&
            converged && find_unstable(d, level, LEAST_SHIFT) == LG_NONE) {
            return LG_OK;
        }
        lg_copy(length, y, m->found);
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
    int unstable = find_unstable(dynamics, LG_POSITIONS, LEAST_SHIFT);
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
