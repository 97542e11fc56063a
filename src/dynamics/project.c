/* Projection onto the constraints (Hairer and Wanner, Solving Ordinary Differential Equations II,
 * VII.2). */
#include "dynamics/project.h"

#include "linear/vector.h"

#include <float.h>

/* Of Newton's method, in general. */
enum { MOST_ITERATIONS = 16 };
/* A dropped row has drifted once it is off by this many times its rounding. */
static const double DRIFT = 1e3;
/* A step's end that must move this many units, on average, is not near the constraints. */
static const double FARTHEST = 0.2;

LG_INLINE void normalize_rotations(const lg_system *system, double *y, size_t stride)
{
    for (int k = 0; k < system->rotation_count; k++) {
        const int *index = system->rotations + (size_t)k * LG_ROTATION_SIZE;
        double square = 0;
        for (int c = 0; c < 4; c++) {
            square += y[index[c] * stride] * y[index[c] * stride];
        }
        double scale = 1 / sqrt(square);
        for (int c = 0; c < 4; c++) {
            y[index[c] * stride] *= scale;
        }
    }
}

void lg_normalize_rotations(const lg_system *system, double *y)
{
    normalize_rotations(system, y, 1);
}

void lg_normalize_lane_rotations(size_t width, const lg_system *system, double *y,
                                 const lg_lane_flag *flags)
{
    LG_FOR_LANES_OF (l, lg_lane_set_of(width, flags)) {
        normalize_rotations(system, y + l, width);
    }
}

/* out = N(q) step */
static void positions_of_step(lg_dynamics *d, const double *y, const double *step)
{
    d->banks.at[LG_BANK_STATE] = (double *)y;
    lg_banks_run_with(&d->banks, LG_PROGRAM_DISPLACE, LG_BANK_VECTOR, step);
}

void lg_dynamics_displace(lg_dynamics *dynamics, double *y, const double *step)
{
    positions_of_step(dynamics, y, step);
    lg_add_multiple(dynamics->system->positions, y, 1, dynamics->banks.out);
    lg_normalize_rotations(dynamics->system, y);
}

void lg_dynamics_step_of(const lg_dynamics *dynamics, const double *y, const double *change,
                         double *step)
{
    const lg_system *system = dynamics->system;
    for (int j = 0; j < system->velocities; j++) {
        step[j] = system->position_of[j] == LG_NONE ? 0 : change[system->position_of[j]];
    }
    for (int k = 0; k < system->rotation_count; k++) { /* twice the vector part of conj(q) dq */
        const int *q = system->rotations + (size_t)k * LG_ROTATION_SIZE;
        for (int c = 0; c < 3; c++) {
            int own = q[1 + c], next = q[1 + (c + 1) % 3], last = q[1 + (c + 2) % 3];
            step[q[4 + c]] = 2 * (y[q[0]] * change[own] - y[own] * change[q[0]] -
                                  y[next] * change[last] + y[last] * change[next]);
        }
    }
}

/* One projection. Rows count unless `omit`, by unknown, holds for them. */
typedef struct projector {
    lg_dynamics *d;
    double t, *y;
    lg_projection kind;
    const bool *omit;
    bool factored;
} projector;

/* Whether a row is off by more than roundings * its rounding + scales * its scale. NaN is. */
static bool any_exceeds(const projector *p, lg_level level, double roundings, double scales)
{
    const lg_dynamics *d = p->d;
    const bool *omit = p->omit + d->system->velocities;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        double allowed = roundings * d->rows.rounding.at[r] + scales * d->rows.scale.at[r];
        if (!(fabs(lg_rows_error(&d->rows, level, r)) <= allowed) && !omit[r]) {
            return true;
        }
    }
    return false;
}

static int factor_here(projector *p)
{
    p->factored = true;
    if (p->omit == p->d->rows.solver->omit) {
        return lg_dynamics_factor(p->d, p->d->rows.solver, p->t, p->y);
    }
    lg_dynamics_evaluate(p->d, p->d->rows.solver, p->t, p->y, p->d->banks.rate);
    int status =
        lg_dynamics_factor_matrix(p->d, p->d->rows.solver, p->d->equations.matrix.at, p->omit);
    return status == LG_FAILED ? LG_RETRY : status;
}

/* Leaves in `solution` the step that takes out the errors, and returns its size in units. */
static double solve_for_errors(const projector *p, lg_level level)
{
    lg_dynamics *d = p->d;
    int nv = d->system->velocities;
    double *x = d->work.solution.at;
    lg_clear(nv, x);
    for (int r = 0; r < d->rows.solver->rows; r++) {
        x[nv + r] = p->omit[nv + r] ? 0 : -lg_rows_error(&d->rows, level, r);
    }
    lg_saddle_solve(&d->rows.solver->saddle, x);
    lg_duo sizes = {0};
    for (int j = 0; j + 2 <= nv; j += 2) {
        sizes += (lg_duo){fabs(x[j]), fabs(x[j + 1])} / *(const lg_duo *)(d->scale.unit + j);
    }
    return sizes[0] + sizes[1] + (nv % 2 ? fabs(x[nv - 1]) / d->scale.unit[nv - 1] : 0);
}

/* Newton's method, until the rows hold to rounding or the steps stop shrinking. */
static int project_positions(projector *p)
{
    lg_dynamics *d = p->d;
    double previous = INFINITY;
    for (int iteration = 0;; iteration++) {
        lg_dynamics_residuals(d, p->t, p->y);
        if (!any_exceeds(p, LG_POSITIONS, 1, 0)) {
            return LG_OK;
        }
        if (!p->factored || iteration > 0) {
            LG_TRY(factor_here(p));
        }
        double size = solve_for_errors(p, LG_POSITIONS);
        if (p->kind != LG_PROJECT_JUMP && size > FARTHEST * d->system->velocities) {
            return LG_RETRY;
        }
        if (!(size < 0.7 * previous) || iteration == MOST_ITERATIONS) {
            break;
        }
        previous = size;
        lg_dynamics_displace(d, p->y, d->work.solution.at);
    }
    if (p->kind != LG_PROJECT_SAMPLE) { /* the rounding grows as the bodies travel */
        lg_rows_measure(&d->rows, d->equations.matrix.at, &d->scale);
    }
    return any_exceeds(p, LG_POSITIONS, 4, LG_LOOSE_ROW) ? LG_RETRY : LG_OK;
}

/* The rows are linear in the velocities, but a damped or an older factorization solves them only
 * nearly. So each pass refines the one before. */
static int project_velocities(projector *p)
{
    lg_dynamics *d = p->d;
    double speed = lg_scales_speed(&d->scale, p->y);
    for (int pass = 0; pass < 4 && any_exceeds(p, LG_VELOCITIES, 0, 2 * DBL_EPSILON * speed);
         pass++) {
        LG_TRY(p->factored ? LG_OK : factor_here(p));
        double size = solve_for_errors(p, LG_VELOCITIES);
        if (!isfinite(size)) {
            return LG_RETRY;
        }
        lg_add_multiple(d->system->velocities, p->y + d->system->positions, 1, d->work.solution.at);
        if (size <= 1e-12 * speed * d->system->velocities) { /* what is left is far smaller still */
            break;
        }
        lg_dynamics_residuals(d, p->t, p->y);
    }
    return LG_OK;
}

/* False, with y as it was, if that does not converge. */
static bool project_unrolled(lg_dynamics *d, double t, double *y)
{
    int moving = d->system->positions + d->system->velocities;
    lg_banks_look(&d->banks, t, y);
    for (int iteration = 0; iteration < LG_UNROLLED_ITERATIONS; iteration++) {
        if (d->equations.lasting) {
            lg_equations_run(d, LG_UNROLLED_PROJECT, d->banks.out);
        } else {
            lg_banks_run(&d->banks, LG_PROGRAM_PROJECT);
        }
        if (!(d->banks.health[LG_HEALTH_CANCELLATION] < LG_CANCELLATION_LIMIT)) {
            break;
        }
        double *next = d->banks.health[LG_HEALTH_EXCESS] <= 0 ? y : d->banks.rate;
        for (int i = 0; i < moving; i++) {
            next[i] = d->banks.out[i];
        }
        if (next == y) {
            lg_banks_look(&d->banks, t, y);
            return true;
        }
        lg_copy(d->system->states, next + moving, y + moving);
        lg_banks_look(&d->banks, t, next);
    }
    return false;
}

static const bool *choose_enabled(lg_dynamics *d, bool holonomic_only)
{
    int nv = d->system->velocities;
    memset(d->work.omit.at, 0, (size_t)nv);
    for (int r = 0; r < d->rows.solver->rows; r++) {
        d->work.omit.at[nv + r] =
            !lg_rows_enabled(&d->rows, r) || (holonomic_only && !lg_rows_holonomic(&d->rows, r));
    }
    return d->work.omit.at;
}

bool lg_dynamics_breaks_rows(lg_dynamics *dynamics, double t, const double *y, double allowed)
{
    projector all = {.d = dynamics, .omit = choose_enabled(dynamics, false)};
    lg_dynamics_residuals(dynamics, t, y);
    return any_exceeds(&all, LG_VELOCITIES, 0,
                       allowed * lg_scales_speed(&dynamics->scale, y) + DBL_MIN);
}

int lg_dynamics_project_positions(lg_dynamics *d, double t, double *y)
{
    int status =
        project_positions(&(projector){d, t, y, LG_PROJECT_JUMP, d->rows.solver->omit, false});
    return status == LG_RETRY ? LG_OK : status;
}

/* The dropped rows should follow from the others. Where they do not, all are met together. */
static int meet_dropped_rows(projector *p, double speed, bool *drifted)
{
    lg_dynamics *d = p->d;
    projector all = {d, p->t, p->y, p->kind, choose_enabled(d, true), false};
    lg_dynamics_residuals(d, p->t, p->y);
    if (any_exceeds(&all, LG_POSITIONS, DRIFT, 0)) {
        *drifted = true;
        LG_TRY(project_positions(&all));
        if (p->kind != LG_PROJECT_SAMPLE) {
            lg_rows_forgive_redundant(&d->rows, 4 / DRIFT);
        }
        /* Projecting on the kept rows alone may have spoilt the velocities, so start them again. */
        p->factored = false;
        lg_copy(d->system->velocities, p->y + d->system->positions, d->work.targets.at);
        lg_dynamics_residuals(d, p->t, p->y);
        LG_TRY(project_velocities(p));
        lg_dynamics_residuals(d, p->t, p->y);
    }
    all.omit = choose_enabled(d, false);
    speed = lg_larger(lg_larger(lg_scales_speed(&d->scale, p->y), speed), d->rows.extra.speed);
    if (any_exceeds(&all, LG_VELOCITIES, 0, 10 * LG_LOOSE_ROW * speed + DBL_MIN)) {
        *drifted = true;
        return LG_RETRY;
    }
    return LG_OK;
}

int lg_dynamics_project(lg_dynamics *d, double t, double *y, lg_projection kind, bool *drifted)
{
    projector p = {
        d, t, y, kind, d->rows.solver->omit, kind == LG_PROJECT_STEP && d->equations.factored};
    bool ignored;
    drifted = drifted ? drifted : &ignored;
    *drifted = false;
    lg_normalize_rotations(d->system, y);
    if (d->rows.solver->rows == 0) {
        return LG_OK;
    }
    /* Where the rows stop all motion, what is left is the rounding of the speed before. */
    double speed = d->rows.solver->redundant > 0 ? lg_scales_speed(&d->scale, y) : 0;
    if (d->rows.solver->redundant > 0) {
        lg_copy(d->system->velocities, d->work.targets.at, y + d->system->positions);
    }
    if (!(d->equations.unrolled || d->equations.lasting) || !project_unrolled(d, t, y)) {
        LG_TRY(project_positions(&p));
        LG_TRY(project_velocities(&p));
    }
    return d->rows.solver->redundant > 0 ? meet_dropped_rows(&p, speed, drifted) : LG_OK;
}

/* Leaves in `solution` the part of `step` that lies across the constraints. */
static void across_constraints(lg_dynamics *d, double *step)
{
    int nv = d->system->velocities;
    lg_clear(d->rows.solver->rows, step + nv);
    lg_pattern_multiply(&d->rows.solver->structure->pattern, d->equations.matrix.at, step,
                        d->work.solution.at);
    lg_clear(nv, d->work.solution.at);
    lg_saddle_solve(&d->rows.solver->saddle, d->work.solution.at);
}

void lg_dynamics_filter(lg_dynamics *d, double *error, double left)
{
    const double *y = d->banks.at[LG_BANK_STATE];
    int nq = d->system->positions, nv = d->system->velocities;
    if (d->rows.solver->rows == 0 ||
        (!d->equations.factored &&
         lg_dynamics_factor(d, d->rows.solver, d->banks.data[LG_DATA_TIME], y) != LG_OK)) {
        return;
    }
    lg_dynamics_step_of(d, y, error, d->work.targets.at);
    across_constraints(d, d->work.targets.at);
    positions_of_step(d, y, d->work.solution.at);
    lg_add_multiple(nq, error, left - 1, d->banks.out);
    lg_copy(nv, d->work.targets.at, error + nq);
    across_constraints(d, d->work.targets.at);
    lg_add_multiple(nv, error + nq, left - 1, d->work.solution.at);
}

const char *lg_dynamics_name_conflict(lg_dynamics *d, lg_names *names)
{
    lg_saddle *saddle = &d->rows.solver->saddle;
    const double *y = d->banks.at[LG_BANK_STATE];
    lg_dynamics_evaluate(d, d->rows.solver, d->banks.data[LG_DATA_TIME], y, d->banks.rate);
    if (lg_saddle_factor(saddle, d->equations.matrix.at, choose_enabled(d, false), d->scale.unit) !=
        LG_OK) {
        saddle->block = 0;
    }
    /* Among the nearly dependent sets of rows, those whose accelerations disagree most. */
    double *shares = d->work.solution.at;
    int nv = d->system->velocities, size = d->rows.solver->structure->size;
    lg_dynamics_residuals(d, d->banks.data[LG_DATA_TIME], y);
    lg_clear(size, shares);
    for (int a = 0; a < saddle->block; a++) {
        const double *w = saddle->basis.at + (size_t)a * size;
        double disagreement = 0;
        for (int r = 0; r < d->rows.solver->rows; r++) {
            disagreement += w[nv + r] * (lg_rows_enabled(&d->rows, r)
                                             ? d->equations.vector.at[nv + r] -
                                                   lg_rows_error(&d->rows, LG_VELOCITIES, r)
                                             : 0);
        }
        lg_add_multiple(size, shares, disagreement, w);
    }
    const double *culprits = lg_largest(size - nv, shares + nv) > 0 ? shares
                             : saddle->block > 0                    ? saddle->weakest
                                                                    : NULL;
    double largest = 0;
    for (int r = 0; culprits && r < d->rows.solver->rows; r++) {
        largest = lg_larger(fabs(culprits[nv + r]) * d->rows.scale.at[r], largest);
    }
    for (int r = 0; culprits && r < d->rows.solver->rows; r++) {
        if (fabs(culprits[nv + r]) * d->rows.scale.at[r] > 1e-2 * largest) {
            lg_system_name_part(d->system, lg_rows_part(&d->rows, r), names);
        }
    }
    return names->text[0] || lg_rows_name_broken(&d->rows, LG_POSITIONS, LG_LOOSE_ROW, names)
               ? names->text
               : "the constraints";
}
