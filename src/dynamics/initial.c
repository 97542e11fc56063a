#include "dynamics/initial.h"

#include "dynamics/origin.h"
#include "dynamics/project.h"
#include "linear/vector.h"

/* What a start may be corrected by, as a fraction of the model's scale. */
static const double ROUNDING_SIZE = 1e-6;

static int refuse_row(lg_dynamics *d, int r, const char *lack)
{
    lg_error origin;
    bool found = lg_find_origin(&d->banks, &origin);
    return LG_FAIL(d->error, LG_INVALID, "%s has no finite %s at the start%s%s",
                   lg_system_name_part(d->system, lg_rows_part(&d->rows, r), &(lg_names){0}), lack,
                   found ? ": " : "", found ? origin.message : "");
}

static int refuse_broken(lg_dynamics *d, lg_level level, double allowed)
{
    lg_names names = {0};
    if (!lg_rows_name_broken(&d->rows, level, allowed, &names)) {
        return LG_OK;
    }
    int count = 0;
    double largest = 0;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        double error = lg_rows_enabled(&d->rows, r) ? fabs(lg_rows_error(&d->rows, level, r)) : 0;
        if (!isfinite(error)) {
            return refuse_row(d, r, level == LG_POSITIONS ? "value" : "rate");
        }
        if (error > allowed * d->rows.scale.at[r]) {
            largest = lg_larger(error, largest);
            count++;
        }
    }
    return LG_FAIL(d->error, LG_INVALID,
                   "the initial %s break %s by %s%.4g; correct them, %sor call m:assemble",
                   level == LG_POSITIONS ? "positions" : "velocities", names.text,
                   count > 1 ? "up to " : "", largest,
                   level == LG_POSITIONS ? "" : "leave them out, ");
}

static int refuse_undefined(lg_dynamics *d)
{
    const lg_pattern *pattern = &d->system->structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        if (!isfinite(d->rows.scale.at[r])) {
            return refuse_row(d, r, "gradient");
        }
    }
    return LG_OK;
}

static int project_start(lg_dynamics *d, double t, double *y)
{
    int status = lg_dynamics_project(d, t, y, LG_PROJECT_JUMP, NULL);
    if (status == LG_RETRY) {
        lg_names names = {0};
        lg_dynamics_name_conflict(d, &names);
        status = names.text[0]
                     ? LG_FAIL(d->error, LG_INVALID, "%s cannot be met together at the start",
                               names.text)
                     : LG_OK; /* the equations are undefined, and the first step will say where */
    }
    return status;
}

int lg_initial_positions(lg_dynamics *d, double t, double *y)
{
    lg_normalize_rotations(d->system, y);
    if (d->rows.solver->rows == 0) {
        return LG_OK;
    }
    LG_TRY(lg_dynamics_choose_rows(d, t, y));
    LG_TRY(refuse_undefined(d));
    lg_dynamics_residuals(d, t, y);
    LG_TRY(refuse_broken(d, LG_POSITIONS, ROUNDING_SIZE));
    bool exact = true;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        exact &= !lg_rows_enabled(&d->rows, r) ||
                 fabs(lg_rows_error(&d->rows, LG_POSITIONS, r)) <= d->rows.rounding.at[r];
    }
    if (exact) {
        return LG_OK;
    }
    LG_TRY(lg_dynamics_project_positions(d, t, y));
    return lg_dynamics_choose_rows(d, t, y);
}

int lg_initial_factor_left_out(lg_dynamics *d, double t, const double *y, const bool *given)
{
    lg_solver *solver = d->rows.solver;
    int nv = d->system->velocities;
    bool *omit = d->work.omit.at;
    for (int i = 0; i < solver->structure->size; i++) {
        omit[i] = i < nv ? given[i] : solver->omit[i];
    }
    lg_dynamics_evaluate(d, solver, t, y, d->banks.rate);
    LG_NEED_MEMORY(d->error, lg_saddle_drop_dependent(&solver->saddle, d->equations.matrix.at, omit,
                                                      d->scale.unit));
    return lg_dynamics_factor_matrix(d, solver, d->equations.matrix.at, omit);
}

/* The least v' M v / 2 over the velocities left out, subject to the rows that can still be met. */
static int solve_left_out(lg_dynamics *d, double t, double *y, const bool *given)
{
    lg_solver *solver = d->rows.solver;
    int nv = d->system->velocities;
    double *v = y + d->system->positions, *x = d->work.solution.at;
    const bool *omit = d->work.omit.at;
    LG_TRY(lg_initial_factor_left_out(d, t, y, given));
    lg_dynamics_multiply(d, v, x);
    for (int r = 0; r < solver->rows; r++) {
        x[nv + r] = omit[nv + r] ? 0 : lg_rows_error(&d->rows, LG_VELOCITIES, r);
    }
    lg_saddle_solve(&solver->saddle, x);
    lg_add_multiple(nv, v, -1, x);
    lg_dynamics_hold_switches(d, t, y);
    return LG_OK;
}

int lg_initial_left_out(lg_dynamics *d, double t, double *y, const bool *given)
{
    lg_normalize_rotations(d->system, y);
    int status = lg_dynamics_choose_rows(d, t, y);
    lg_dynamics_residuals(d, t, y);
    status = status == LG_OK ? solve_left_out(d, t, y, given) : status;
    return status == LG_RETRY ? LG_OK : status; /* the first step will say what is undefined */
}

int lg_initial_velocities(lg_dynamics *d, double t, double *y, const bool *given)
{
    int nv = d->system->velocities;
    lg_dynamics_residuals(d, t, y);
    bool moves = lg_largest(nv, y + d->system->positions) > 0, left_out = false;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        moves |= lg_rows_enabled(&d->rows, r) && lg_rows_error(&d->rows, LG_VELOCITIES, r) != 0;
    }
    for (int j = 0; j < nv; j++) {
        left_out |= !given[j];
    }
    if (moves && left_out) {
        int status = solve_left_out(d, t, y, given);
        LG_TRY(status == LG_RETRY ? LG_OK : status); /* the first step will say what is undefined */
        lg_dynamics_residuals(d, t, y);
    }
    if (d->rows.solver->rows == 0) {
        return LG_OK;
    }
    /* The second term forgives a driver that starts at rest to within its own rounding. */
    LG_TRY(refuse_broken(d, LG_VELOCITIES, ROUNDING_SIZE * lg_scales_speed(&d->scale, y) + 1e-13));
    LG_TRY(project_start(d, t, y));
    return lg_initial_branch(d, t, y, given);
}
