/* The variational integrator of the trapezoidal rule, which is RATTLE where the masses are constant
 * (Hairer, Lubich and Wanner, Geometric Numerical Integration, VI.6 and VII.1).
 *
 * With a mean velocity v, q1 = q0 exp(h v), and P the mean of dL/dv at (q0, v) and (q1, v):
 *
 *     D(h v) P = p0 + h/2 F(q0, v) + G(q0)' lambda        g(q1) = 0
 *     p1 = D(-h v) P + h/2 F(q1, v) + G(q1)' mu           G(q1) v1 + dg/dt = 0
 *
 * F is the applied force. D is 1, but for an angular velocity, where it is the transposed inverse
 * of the derivative of exp. */
#include "integrate/rattle.h"

#include "dynamics/project.h"
#include "linear/anderson.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

enum { MOST_ITERATIONS = 200, MOST_STALLS = 12 };
/* Changes that stop shrinking below this are taken for rounding. */
static const double NOISE = 1e-10;
/* An iteration whose changes shrink by less than this is accelerated. */
static const double SLOW = 0.3;
/* The largest rotation in one step, in radians. The mean angular velocity is ambiguous past pi. */
static const double LONGEST_TURN = 3;

enum lg_verdict lg_iteration_judge(lg_iteration *iteration, double change, double size)
{
    if (!isfinite(change + size) || ++iteration->count > MOST_ITERATIONS) {
        return LG_DIVERGED;
    }
    if (change <= DBL_EPSILON / 16 * size) { /* strict: the remaining error is biased */
        return LG_CONVERGED;
    }
    if (iteration->count == 1 || change < iteration->least) {
        iteration->least = change;
        iteration->stalls = 0;
        return LG_ITERATE;
    }
    iteration->stalls++;
    if (change <= NOISE * size && (iteration->stalls > 1 || change <= 64 * DBL_EPSILON * size)) {
        return LG_CONVERGED;
    }
    return iteration->stalls > MOST_STALLS ? LG_DIVERGED : LG_ITERATE;
}

bool lg_rattle_init(lg_rattle *r, lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    *r = (lg_rattle){.dynamics = dynamics};
    r->start = LG_TAKE(&r->pool, double, system->length);
    r->end = LG_TAKE(&r->pool, double, system->length);
    r->at_start = LG_TAKE(&r->pool, double, 2 * system->velocities);
    r->at_end = LG_TAKE(&r->pool, double, 2 * system->velocities);
    r->momentum = LG_TAKE(&r->pool, double, system->velocities);
    r->turn = LG_TAKE(&r->pool, double, system->velocities);
    r->mixing = LG_TAKE(&r->pool, double, (size_t)LG_ANDERSON_VECTORS *(size_t)system->velocities);
    return !r->pool.failed;
}

void lg_rattle_release(lg_rattle *rattle)
{
    free(rattle->x.at);
    free(rattle->gradient.at);
    lg_pool_clear(&rattle->pool);
}

bool lg_rattle_applies(const lg_dynamics *dynamics)
{
    const lg_dynamics *d = dynamics;
    const lg_system *system = d->system;
    bool applies = !system->has_coupled_forces && !d->rows.extra.coupled && d->sliding.count == 0;
    for (int i = 0; i < system->states && (system->mechanics_depends & LG_STATE); i++) {
        applies &= system->state_rates[i] == LG_ZERO;
    }
    for (int r = system->has_nonholonomic_rows ? 0 : system->row_count; r < d->rows.solver->rows;
         r++) {
        applies &= lg_rows_holonomic(&d->rows, r) || !lg_rows_enabled(&d->rows, r);
    }
    return applies;
}

/* out = (dL/dv, F) at a state. */
static void read_momenta(lg_dynamics *d, double t, const double *y, double *out)
{
    lg_banks_look(&d->banks, t, y);
    lg_clear(2 * d->system->velocities, out);
    lg_banks_run_with(&d->banks, LG_PROGRAM_MOMENTA, LG_BANK_OUT, out);
}

static int extra_entries(const lg_dynamics *d)
{
    return d->rows.extra.count > 0 ? d->rows.extra.start[d->rows.extra.count] : 0;
}

/* Puts the rows' errors, times `factor`, after the velocities' part of x. Reading the extra rows
 * overwrites their gradients, which the factorization still needs. */
static void read_errors(lg_rattle *r, double t, const double *y, lg_level level, double factor)
{
    lg_dynamics *d = r->dynamics;
    int nv = d->system->velocities, entries = extra_entries(d);
    double *gradient = d->equations.matrix.at + lg_pattern_entries(&d->system->structure->pattern);
    if (entries > 0) {
        lg_copy(entries, r->gradient.at, gradient);
    }
    lg_dynamics_residuals(d, t, y);
    if (entries > 0) {
        lg_copy(entries, gradient, r->gradient.at);
    }
    for (int k = 0; k < d->rows.solver->rows; k++) {
        r->x.at[nv + k] =
            d->rows.solver->omit[nv + k] ? 0 : factor * lg_rows_error(&d->rows, level, k);
    }
}

/* In place, p = D(h v) p: for each rotation by a, p + a x p / 2 + c a x (a x p). */
static void transport(const lg_system *system, double h, const double *v, double *p)
{
    for (int k = 0; k < system->rotation_count; k++) {
        const int *spin = system->rotations + (size_t)k * LG_ROTATION_SIZE + 4;
        double a[3], b[3], along = 0, square = 0;
        for (int i = 0; i < 3; i++) {
            a[i] = h * v[spin[i]];
            b[i] = p[spin[i]];
            along += a[i] * b[i];
            square += a[i] * a[i];
        }
        double half = sqrt(square) / 2;
        double c = square < 1e-5 ? 1.0 / 12 + square / 720 : (1 - half / tan(half)) / square;
        for (int i = 0; i < 3; i++) {
            int next = (i + 1) % 3, last = (i + 2) % 3;
            p[spin[i]] +=
                (a[next] * b[last] - a[last] * b[next]) / 2 + c * (along * a[i] - square * b[i]);
        }
    }
}

/* Gives `end` the velocities of `start`, and the positions that they lead to. lg_dynamics_displace
 * turns by 2 atan(angle / 2), which is undone here. False if a turn is too long. */
static bool drift(lg_rattle *r, double h)
{
    const lg_system *system = r->dynamics->system;
    const double *v = r->start + system->positions;
    for (int j = 0; j < system->velocities; j++) {
        r->turn[j] = h * v[j];
    }
    for (int k = 0; k < system->rotation_count; k++) {
        const int *spin = system->rotations + (size_t)k * LG_ROTATION_SIZE + 4;
        double *x = r->turn + spin[0], *y = r->turn + spin[1], *z = r->turn + spin[2];
        double half = sqrt(*x * *x + *y * *y + *z * *z) / 2;
        if (!(2 * half < LONGEST_TURN)) {
            return false;
        }
        double stretch = half > 0 ? tan(half) / half : 1;
        *x *= stretch;
        *y *= stretch;
        *z *= stretch;
    }
    lg_copy(system->length, r->end, r->start);
    lg_dynamics_displace(r->dynamics, r->end, r->turn);
    return true;
}

/* Solves for x, adds the result to the velocities v, and tests for convergence. `least`, in units,
 * is added to the size of v, and so sets a floor on the tolerance. */
static enum lg_verdict correct(lg_rattle *r, double *v, lg_iteration *iteration, double least)
{
    lg_dynamics *d = r->dynamics;
    double change = 0, size = least;
    lg_dynamics_solve(d, d->rows.solver, r->x.at);
    for (int j = 0; j < d->system->velocities; j++) {
        double per_unit = 1 / d->scale.unit[j];
        v[j] += r->x.at[j];
        change += fabs(r->x.at[j]) * per_unit;
        size += fabs(v[j]) * per_unit;
    }
    return lg_iteration_judge(iteration, change, size);
}

/* The speed, in units, whose rounding error over a step equals the rows' own rounding error. */
static double size_from_rows(const lg_dynamics *d, double h)
{
    const double *slack = d->rows.rounding.at, *scale = d->rows.scale.at;
    double size = 0;
    for (int k = 0; k < d->rows.solver->rows; k++) {
        size +=
            d->rows.solver->omit[d->system->velocities + k] ? 0 : slack[k] / (scale[k] + DBL_MIN);
    }
    return size / (8 * DBL_EPSILON * fabs(h));
}

/* Anderson mixing: across a singular position a gradient reverses, and plain steps diverge. */
static void mix(const lg_rattle *r, lg_anderson *anderson, double *v)
{
    for (int j = 0; j < anderson->n; j++) {
        anderson->image[j] = v[j];
        anderson->residual[j] = r->x.at[j] / r->dynamics->scale.unit[j];
    }
    lg_anderson_advance(anderson, v);
}

/* Newton's method for the mean velocity, with the factorization at the start. It leaves both ends
 * and their momenta as they are for the velocity before its last, negligible, change. */
static int find_mean_velocity(lg_rattle *r, double t, double h, double least)
{
    lg_dynamics *d = r->dynamics;
    int nv = d->system->velocities;
    double *v = r->start + d->system->positions, *x = r->x.at;
    lg_iteration iteration = {0};
    enum lg_verdict verdict = LG_ITERATE;
    lg_anderson anderson = lg_anderson_start(nv, r->mixing);
    while (verdict == LG_ITERATE && drift(r, h)) {
        read_momenta(d, t, r->start, r->at_start);
        read_momenta(d, t + h, r->end, r->at_end);
        for (int j = 0; j < nv; j++) {
            x[j] = (r->at_start[j] + r->at_end[j]) / 2;
        }
        transport(d->system, h, v, x);
        for (int j = 0; j < nv; j++) {
            x[j] = r->momentum[j] - x[j] + h / 2 * r->at_start[nv + j];
        }
        read_errors(r, t + h, r->end, LG_POSITIONS, -1 / h);
        double previous = iteration.least;
        verdict = correct(r, v, &iteration, least);
        bool is_slow = iteration.count > 1 && iteration.least > SLOW * previous &&
                       iteration.least > 64 * DBL_EPSILON * least;
        if (verdict == LG_ITERATE && (anderson.has_last || is_slow)) {
            mix(r, &anderson, v);
        }
    }
    return verdict == LG_CONVERGED ? LG_OK : LG_RETRY;
}

/* Turns the velocities of `end` into those that have the momentum and keep the rows. */
static int find_end_velocity(lg_rattle *r, double t, double least)
{
    lg_dynamics *d = r->dynamics;
    bool is_linear = !(d->system->mass_depends & LG_VELOCITY);
    lg_iteration iteration = {0};
    enum lg_verdict verdict = LG_ITERATE;
    while (verdict == LG_ITERATE) {
        LG_TRY(lg_dynamics_factor(d, d->rows.solver, t, r->end));
        for (int j = 0; j < d->system->velocities; j++) {
            r->x.at[j] = r->momentum[j] - r->at_end[j];
        }
        read_errors(r, t, r->end, LG_VELOCITIES, -1);
        verdict = correct(r, r->end + d->system->positions, &iteration, least);
        verdict = is_linear && verdict == LG_ITERATE ? LG_CONVERGED : verdict;
        read_momenta(d, t, r->end, r->at_end);
    }
    lg_copy(d->system->velocities, r->momentum, r->at_end);
    return verdict == LG_CONVERGED ? LG_OK : LG_RETRY;
}

int lg_rattle_begin(lg_rattle *rattle, double t, const double *y)
{
    lg_dynamics *d = rattle->dynamics;
    LG_NEED_MEMORY(d->error, LG_RESERVE(rattle->x, d->rows.solver->structure->size) &&
                                 LG_RESERVE(rattle->gradient, extra_entries(d)));
    read_momenta(d, t, y, rattle->at_start);
    lg_copy(d->system->velocities, rattle->momentum, rattle->at_start);
    return lg_dynamics_factor(d, d->rows.solver, t, y);
}

int lg_rattle_step(lg_rattle *r, double t, double h, double *y, const double *acceleration)
{
    lg_dynamics *d = r->dynamics;
    const lg_system *system = d->system;
    int nq = system->positions, nv = system->velocities;
    double least = size_from_rows(d, h) + LG_LEAST_MOVE / fabs(h);
    lg_copy(system->length, r->start, y);
    lg_add_multiple(nv, r->start + nq, h / 2, acceleration);
    int status = find_mean_velocity(r, t, h, least);
    lg_dynamics_note_singularity(d);
    if (status != LG_OK) { /* the host steps round a singular position, if that is the cause */
        if (lg_dynamics_factor(d, d->rows.solver, t + h, r->end) == LG_OK) {
            lg_dynamics_note_singularity(d);
        }
        return status;
    }
    for (int j = 0; j < nv; j++) {
        r->momentum[j] = (r->at_start[j] + r->at_end[j]) / 2;
    }
    transport(system, -h, r->end + nq, r->momentum);
    lg_add_multiple(nv, r->momentum, h / 2, r->at_end + nv);
    LG_TRY(find_end_velocity(r, t + h, least));
    lg_copy(nq + nv, y, r->end);
    /* A position that tracks a hinge's turns would drift, so it is reset to the true angle. */
    lg_banks_look(&d->banks, t + h, r->end);
    lg_banks_run_with(&d->banks, LG_PROGRAM_TURNS, LG_BANK_OUT, y);
    return LG_OK;
}
