/* Bringing the coordinates with no inertia to their balance, while all else stays. */
#include "dynamics/project.h"

#include "linear/vector.h"

enum { MOST_ITERATIONS = 50 };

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

/* Fills the rows' part of x with what they lack, and returns its length. */
static double read_lack(lg_dynamics *d, double t, const double *y, lg_level level, double *x)
{
    int nv = d->system->velocities, rows = d->rows.solver->rows;
    lg_dynamics_residuals(d, t, y);
    for (int r = 0; r < rows; r++) {
        x[nv + r] = d->work.omit.at[nv + r] ? 0 : -lg_rows_error(&d->rows, level, r);
    }
    return lg_length(rows, x + nv);
}

/* On a spring that saturates, the move x overshoots. Half of it is taken back until it helps. */
static void retreat(lg_dynamics *d, double t, double *y, lg_level level, double *x, double lack)
{
    for (int i = 0; i < MOST_ITERATIONS && !(read_lack(d, t, y, level, x) <= lack); i++) {
        for (int j = 0; j < d->system->velocities; j++) {
            x[j] *= i == 0 ? -0.5 : 0.5;
        }
        move(d, y, level, x);
    }
}

/* Newton's method, until a step is rounding, or is small and no smaller than the one before. */
static int balance(lg_dynamics *d, double t, double *y, lg_level level)
{
    lg_solver *solver = d->rows.solver;
    int nv = d->system->velocities;
    const bool *omit = choose_balances(d);
    double *x = d->work.solution.at, previous = INFINITY, travelled = 0;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        lg_dynamics_evaluate(d, solver, t, y, d->banks.rate);
        LG_TRY(lg_dynamics_factor_matrix(d, solver, d->equations.matrix.at, omit));
        lg_clear(nv, x);
        double lack = read_lack(d, t, y, level, x);
        lg_saddle_solve(&solver->saddle, x);
        double size = lg_length(nv, x);
        if (!(size > 1e-15 * travelled) || (size >= previous && size < LG_LOOSE_ROW * travelled)) {
            return isnan(size) ? LG_RETRY : LG_OK;
        }
        previous = size;
        travelled += size;
        move(d, y, level, x);
        retreat(d, t, y, level, x, lack);
    }
    return LG_OK;
}

int lg_dynamics_balance(lg_dynamics *dynamics, double t, double *y)
{
    if (dynamics->system->balance_count == 0) {
        return LG_OK;
    }
    LG_TRY(lg_dynamics_choose_rows(dynamics, t, y));
    LG_TRY(balance(dynamics, t, y, LG_POSITIONS));
    return balance(dynamics, t, y, LG_VELOCITIES);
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
