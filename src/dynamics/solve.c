/* Accelerations and multipliers at a state. */
#include "dynamics/rows.h"

#include "base/text.h"
#include "linear/vector.h"

#include <float.h>

void lg_rows_evaluate_extra(lg_dynamics *d)
{
    const lg_structure *own = d->system->structure;
    double *values = d->extra_values.at;
    size_t count = (size_t)d->extra.count;
    d->extra.evaluate(d->extra.self,
                      &(lg_row_values){.gradient = d->matrix.at + lg_pattern_entries(&own->pattern),
                                       .position = values,
                                       .velocity = values + count,
                                       .gamma = d->vector.at + own->size,
                                       .magnitude = values + 2 * count});
}

/* A disabled row need not even be defined. */
static void blank_disabled_rows(lg_dynamics *d)
{
    const lg_pattern *pattern = &d->system->structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        if (!lg_rows_enabled(d, r)) {
            lg_clear(pattern->row_start[r + 1] - pattern->row_start[r],
                     d->matrix.at + pattern->mass_count + pattern->row_start[r]);
            d->vector.at[pattern->variables + r] = 0;
        }
    }
}

void lg_rows_evaluate(lg_dynamics *d, const lg_solver *solver, double t, const double *y,
                      double *rate)
{
    const lg_structure *own = d->system->structure;
    lg_dynamics_look(d, t, y);
    d->banks[LG_BANK_RATE] = rate;
    d->factored = false;
    if (!d->system->mass_is_fixed) {
        lg_copy(own->pattern.mass_count, d->matrix.at, d->fixed_matrix);
    }
    lg_copy(own->size, d->vector.at, d->fixed_vector);
    lg_dynamics_run(d, LG_PROGRAM_EQUATIONS);
    if (d->joints.omitted > d->joints.redundant) {
        blank_disabled_rows(d);
    }
    if (solver == d->solver && d->extra.evaluate) {
        lg_rows_evaluate_extra(d);
    }
}

static int name_free_mode(const lg_dynamics *d, const double *mode)
{
    const lg_system *system = d->system;
    double largest = 0;
    for (int j = 0; j < system->velocities; j++) {
        largest = lg_larger(fabs(mode[j]) / d->unit[j], largest);
    }
    lg_text names = {0};
    for (int j = 0; j < system->velocities; j++) {
        if (fabs(mode[j]) / d->unit[j] > 1e-3 * largest) {
            int i = system->position_of[j];
            lg_system_name_variable(system, i == LG_NONE ? system->positions + j : i, &names);
        }
    }
    lg_error_format(d->error,
                    "a motion of %s has no mass or inertia, and no constraint determines it",
                    lg_text_string(&names));
    lg_text_free(&names);
    return LG_FAILED;
}

int lg_rows_factor(lg_dynamics *d, lg_solver *solver, const double *values, const bool *omit)
{
    solver->saddle.damping = lg_saddle_damping(d->independence, d->joints.rows);
    int status = lg_saddle_factor(&solver->saddle, values, omit, d->unit);
    d->factored = solver->is_constant = false;
    if (status == LG_FAILED) {
        return name_free_mode(d, solver->saddle.free_mode);
    }
    if (status == LG_INVALID) {
        return LG_FAIL(d->error, LG_FAILED,
                       "%d motions have no inertia of their own or are at a singular position, and "
                       "the limit is %d",
                       solver->saddle.factor.passed_count, LG_LARGEST_BLOCK);
    }
    return status == LG_NO_MEMORY ? lg_no_memory(d->error) : status;
}

static int evaluate_and_factor(lg_dynamics *d, lg_solver *solver, double t, const double *y,
                               double *rate)
{
    lg_rows_evaluate(d, solver, t, y, rate);
    if (!solver->is_constant) {
        LG_TRY(lg_rows_factor(d, solver, d->matrix.at, solver->omitted > 0 ? solver->omit : NULL));
        solver->is_constant = solver->rows == 0 && d->system->mass_is_fixed;
    }
    d->factored = solver == d->solver;
    return LG_OK;
}

int lg_dynamics_factor(lg_dynamics *dynamics, lg_solver *solver, double t, const double *y)
{
    return evaluate_and_factor(dynamics, solver, t, y, dynamics->rate);
}

bool lg_dynamics_note_independence(lg_dynamics *dynamics, double t, const double *y)
{
    lg_dynamics *d = dynamics;
    int rows = d->joints.rows;
    if (isinf(d->independence)) {
        return false;
    }
    if (lg_saddle_damping(lg_larger(d->independence, DBL_MIN), rows) ==
        lg_saddle_damping(INFINITY, rows)) {
        d->independence = INFINITY; /* nothing more could change the damping */
        return false;
    }
    if (lg_dynamics_factor(d, &d->joints, t, y) != LG_OK ||
        !(d->joints.saddle.independence > 4 * d->independence)) {
        return false;
    }
    d->independence = d->joints.saddle.independence;
    d->factored = false;
    d->epoch++;
    return true;
}

double lg_dynamics_pace(lg_dynamics *dynamics, double t, const double *y)
{
    double pace = 0;
    lg_rows_evaluate(dynamics, &dynamics->joints, t, y, dynamics->rate);
    for (int j = 0; j < dynamics->system->velocities; j++) {
        double mass = dynamics->matrix.at[j] * dynamics->unit[j];
        pace = lg_larger(mass > 0 ? fabs(dynamics->vector.at[j]) / mass : 0, pace);
    }
    return pace;
}

void lg_dynamics_solve(lg_dynamics *dynamics, lg_solver *solver, double *x)
{
    const lg_system *system = dynamics->system;
    double *lambda = x + system->velocities;
    if (system->has_weights) { /* weight * g' (g a - c) = 0 is added to the forces' equation */
        const lg_pattern *pattern = &system->structure->pattern;
        const double *gradient = dynamics->matrix.at + pattern->mass_count;
        for (int r = 0; r < pattern->rows; r++) {
            double share = dynamics->data[system->weight_offset + r] * lambda[r];
            for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1] && share != 0; p++) {
                x[pattern->row_column[p]] += share * gradient[p];
            }
        }
    }
    lg_saddle_solve(&solver->saddle, x);
    for (int r = 0; r < solver->rows; r++) {
        lambda[r] = 0 - lambda[r];
    }
}

void lg_dynamics_spread(lg_solver *solver, double *x)
{
    if (solver->redundant > 0) {
        lg_saddle_least_norm(&solver->saddle, solver->dropped, x);
    }
}

void lg_rows_respond(lg_dynamics *d, double *x, bool least_norm)
{
    const lg_system *system = d->system;
    lg_dynamics_solve(d, d->solver, x);
    if (least_norm) {
        lg_dynamics_spread(d->solver, x);
    }
    lg_copy(system->velocities, d->banks[LG_BANK_RATE] + system->positions, x);
    lg_copy(system->row_count, d->multipliers, x + system->velocities);
}

/* The solve spreads a NaN everywhere, so its source is looked for in what went in. */
static int find_culprit(lg_dynamics *d, double t, const double *y, double *dydt)
{
    const lg_system *system = d->system;
    const lg_pattern *pattern = &d->solver->structure->pattern;
    int rate = lg_first_not_finite(system->length, dydt);
    lg_rows_evaluate(d, d->solver, t, y, dydt);
    int j = lg_first_not_finite(system->velocities, d->vector.at);
    int entry = lg_first_not_finite(lg_pattern_entries(pattern), d->matrix.at);
    if (j < 0 && entry >= 0) {
        j = entry < pattern->mass_count ? pattern->mass_row[entry]
                                        : pattern->row_column[entry - pattern->mass_count];
    }
    d->culprit = j >= 0 ? system->positions + j : rate;
    return LG_RETRY;
}

static bool all_finite(int count, const double *values)
{
    double sums[4] = {0};
    int i = 0;
    for (; i + 4 <= count; i += 4) {
        for (int k = 0; k < 4; k++) {
            sums[k] += values[i + k];
        }
    }
    for (; i < count; i++) {
        sums[0] += values[i];
    }
    return isfinite(sums[0] + sums[1] + sums[2] + sums[3]);
}

static int solve_in_general(lg_dynamics *d, double t, const double *y, double *dydt,
                            bool least_norm)
{
    const lg_system *system = d->system;
    d->culprit = LG_NONE;
    d->unsolvable = false;
    int status = evaluate_and_factor(d, d->solver, t, y, dydt);
    if (status == LG_OK && (system->has_coupled_forces || d->extra.coupled)) {
        status = lg_rows_respond_coupled(d);
    } else if (status == LG_OK) {
        lg_rows_respond(d, d->vector.at, least_norm);
        if (d->extra.react) {
            d->extra.react(d->extra.self, d->vector.at + system->structure->size, NULL);
        }
    }
    if (status == LG_OK) {
        d->cancellation = d->solver->saddle.cancellation;
        d->met_singularity |= d->solver->saddle.singular;
        lg_dynamics_run(d, LG_PROGRAM_STATE_RATES);
        status = all_finite(system->length - system->positions, dydt + system->positions)
                     ? LG_OK
                     : LG_RETRY;
    }
    return status == LG_RETRY && !d->unsolvable ? find_culprit(d, t, y, dydt) : status;
}

/* A held branch may be undefined beyond its switch, as max(x, 0)^1.5 is. A stage that lies there
 * takes the branch of its own side, so that the step can reach the switch. */
static int solve_beyond_switches(lg_dynamics *d, double t, const double *y, double *dydt,
                                 bool least_norm)
{
    const lg_system *system = d->system;
    int status = solve_in_general(d, t, y, dydt, least_norm), count = system->switches.count;
    if (status != LG_RETRY || count == 0) {
        return status;
    }
    double *held = d->data + system->held_offset, *saved = d->out + count;
    unsigned epoch = d->epoch;
    lg_copy(count, saved, held);
    if (lg_dynamics_hold_switches(d, t, y)) {
        status = solve_in_general(d, t, y, dydt, least_norm);
    }
    lg_copy(count, held, saved);
    d->epoch = epoch;
    return status;
}

int lg_dynamics_derivative(lg_dynamics *dynamics, double t, const double *y, double *dydt)
{
    lg_dynamics *d = dynamics;
    d->evaluations++;
    if (d->unrolled) {
        lg_dynamics_look(d, t, y);
        d->banks[LG_BANK_RATE] = dydt;
        d->kernels[LG_PROGRAM_ACCELERATE](d->system->programs[LG_PROGRAM_ACCELERATE], d->banks,
                                          d->scratch.at);
        if (d->health[0] < LG_CANCELLATION_LIMIT) {
            d->cancellation = d->health[0];
            d->factored = false;
            return LG_OK;
        }
    }
    return solve_beyond_switches(d, t, y, dydt, d->system->reads_reactions);
}

int lg_dynamics_reactions(lg_dynamics *dynamics, double t, const double *y)
{
    if (dynamics->solver->redundant == 0) {
        return lg_dynamics_derivative(dynamics, t, y, dynamics->rate);
    }
    return solve_beyond_switches(dynamics, t, y, dynamics->rate, true);
}
