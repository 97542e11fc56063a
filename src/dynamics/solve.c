/* Accelerations and multipliers at a state. */
#include "dynamics/dynamics.h"

#include "linear/anderson.h"
#include "linear/vector.h"

bool lg_equations_reserve(lg_dynamics *d)
{
    const lg_structure *structure = d->rows.solver->structure;
    bool coupled = d->system->has_coupled_forces || d->rows.extra.coupled;
    long long iterates = coupled ? (LG_ANDERSON_VECTORS + 1LL) * d->system->velocities : 0;
    bool ok = LG_RESERVE(d->equations.matrix, lg_pattern_entries(&structure->pattern)) &&
              LG_RESERVE(d->equations.vector, structure->size) &&
              LG_RESERVE(d->work.solution, structure->size) &&
              LG_RESERVE(d->work.targets, structure->size) &&
              LG_RESERVE(d->work.omit, structure->size) && LG_RESERVE(d->work.iterates, iterates);
    d->banks.at[LG_BANK_MATRIX] = d->equations.matrix.at;
    d->banks.at[LG_BANK_VECTOR] = d->equations.vector.at;
    return ok;
}

void lg_equations_update(lg_dynamics *dynamics, bool parameters)
{
    const lg_system *system = dynamics->system;
    const lg_row_set *rows = &dynamics->rows;
    lg_equations *equations = &dynamics->equations;
    if (parameters) {
        int entries = lg_pattern_entries(&system->structure->pattern);
        lg_clear(entries, equations->matrix.at);
        lg_clear(system->structure->size, equations->vector.at);
        lg_banks_run(&dynamics->banks, LG_PROGRAM_FIXED);
        lg_copy(entries, equations->fixed_matrix, equations->matrix.at);
        lg_copy(system->structure->size, equations->fixed_vector, equations->vector.at);
    }
    /* The unrolled programs know nothing of contacts, of sliding, or of least-norm multipliers. */
    equations->unrolled = system->programs[LG_PROGRAM_ACCELERATE] && dynamics->sliding.count == 0 &&
                          !rows->extra.react &&
                          !(system->reads_reactions && rows->joints.redundant > 0);
    equations->lasting = NULL;
    equations->factored = equations->stay_factored = false;
}

int lg_dynamics_use_unrolled(lg_dynamics *d, const lg_unrolled *unrolled)
{
    for (int id = 0; id < LG_UNROLLED_COUNT; id++) {
        const lg_program *program = unrolled->programs[id];
        long long scratch = program ? (long long)lg_program_scratch(program) : 0;
        LG_NEED_MEMORY(d->error, LG_RESERVE(d->banks.scratch, scratch));
        d->equations.kernels[id] = lg_program_run;
    }
    d->equations.lasting = unrolled;
    d->epoch++;
    return LG_OK;
}

void lg_dynamics_begin_step(lg_dynamics *dynamics)
{
    dynamics->equations.factored = false;
    dynamics->report.met_singularity = dynamics->report.unsolvable = false;
    dynamics->report.culprit = LG_NONE;
}

void lg_dynamics_note_singularity(lg_dynamics *dynamics)
{
    dynamics->report.met_singularity |= dynamics->rows.solver->saddle.singular;
}

static void evaluate_extra(lg_dynamics *d)
{
    const lg_structure *own = d->system->structure;
    double *values = d->rows.extra_values.at;
    size_t count = (size_t)d->rows.extra.count;
    if (d->equations.lasting) {
        lg_equations_run(d, LG_UNROLLED_ROWS, values);
        return;
    }
    d->rows.extra.evaluate(
        d->rows.extra.self,
        &(lg_row_values){.gradient = d->equations.matrix.at + lg_pattern_entries(&own->pattern),
                         .position = values,
                         .velocity = values + count,
                         .gamma = d->equations.vector.at + own->size,
                         .magnitude = values + 2 * count});
}

void lg_dynamics_residuals(lg_dynamics *dynamics, double t, const double *y)
{
    lg_banks_look(&dynamics->banks, t, y);
    lg_banks_run(&dynamics->banks, LG_PROGRAM_RESIDUALS);
    if (dynamics->rows.extra.count > 0) {
        evaluate_extra(dynamics);
    }
}

/* A disabled row need not even be defined. */
static void blank_disabled_rows(lg_dynamics *d)
{
    const lg_pattern *pattern = &d->system->structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        if (!lg_rows_enabled(&d->rows, r)) {
            lg_clear(pattern->row_start[r + 1] - pattern->row_start[r],
                     d->equations.matrix.at + pattern->mass_count + pattern->row_start[r]);
            d->equations.vector.at[pattern->variables + r] = 0;
        }
    }
}

void lg_dynamics_evaluate(lg_dynamics *d, const lg_solver *solver, double t, const double *y,
                          double *rate)
{
    const lg_structure *own = d->system->structure;
    lg_banks_look(&d->banks, t, y);
    d->banks.at[LG_BANK_RATE] = rate;
    d->equations.factored = false;
    if (!d->system->mass_is_fixed) {
        lg_copy(own->pattern.mass_count, d->equations.matrix.at, d->equations.fixed_matrix);
    }
    lg_copy(own->size, d->equations.vector.at, d->equations.fixed_vector);
    lg_banks_run(&d->banks, LG_PROGRAM_EQUATIONS);
    if (d->rows.joints.omitted > d->rows.joints.redundant) {
        blank_disabled_rows(d);
    }
    if (solver == d->rows.solver && d->rows.extra.evaluate) {
        evaluate_extra(d);
    }
}

static int name_free_mode(const lg_dynamics *d, const double *mode)
{
    const lg_system *system = d->system;
    double largest = 0;
    for (int j = 0; j < system->velocities; j++) {
        largest = lg_larger(fabs(mode[j]) / d->scale.unit[j], largest);
    }
    lg_names names = {0};
    for (int j = 0; j < system->velocities; j++) {
        if (fabs(mode[j]) / d->scale.unit[j] > 1e-3 * largest) {
            lg_system_name_entry(system, system->positions + j, &names);
        }
    }
    return LG_FAIL(d->error, LG_FAILED,
                   "a motion of %s has no mass or inertia, and no constraint determines it",
                   names.text);
}

int lg_dynamics_factor_matrix(lg_dynamics *d, lg_solver *solver, const double *values,
                              const bool *omit)
{
    solver->saddle.damping = lg_saddle_damping(d->rows.independence, d->rows.joints.rows);
    int status = lg_saddle_factor(&solver->saddle, values, omit, d->scale.unit);
    d->equations.factored = d->equations.stay_factored = false;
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
    lg_dynamics_evaluate(d, solver, t, y, rate);
    if (!d->equations.stay_factored || solver->rows > 0) {
        LG_TRY(lg_dynamics_factor_matrix(d, solver, d->equations.matrix.at,
                                         solver->omitted > 0 ? solver->omit : NULL));
        d->equations.stay_factored = solver->rows == 0 && d->system->mass_is_fixed;
    }
    d->equations.factored = solver == d->rows.solver;
    return LG_OK;
}

int lg_dynamics_factor(lg_dynamics *dynamics, lg_solver *solver, double t, const double *y)
{
    return evaluate_and_factor(dynamics, solver, t, y, dynamics->banks.rate);
}

double lg_dynamics_free_acceleration(lg_dynamics *dynamics, double t, const double *y)
{
    double pace = 0;
    lg_dynamics_evaluate(dynamics, &dynamics->rows.joints, t, y, dynamics->banks.rate);
    for (int j = 0; j < dynamics->system->velocities; j++) {
        double mass = dynamics->equations.matrix.at[j] * dynamics->scale.unit[j];
        pace = lg_larger(mass > 0 ? fabs(dynamics->equations.vector.at[j]) / mass : 0, pace);
    }
    return pace;
}

void lg_dynamics_solve(lg_dynamics *dynamics, lg_solver *solver, double *x)
{
    const lg_system *system = dynamics->system;
    double *lambda = x + system->velocities;
    if (system->has_weights) { /* weight * g' (g a - c) = 0 is added to the forces' equation */
        const lg_pattern *pattern = &system->structure->pattern;
        const double *gradient = dynamics->equations.matrix.at + pattern->mass_count;
        for (int r = 0; r < pattern->rows; r++) {
            double share = dynamics->banks.data[system->weight_offset + r] * lambda[r];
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

void lg_dynamics_multiply(lg_dynamics *d, const double *v, double *product)
{
    int nv = d->system->velocities;
    lg_copy(nv, d->work.targets.at, v);
    lg_clear(d->rows.solver->rows, d->work.targets.at + nv);
    lg_pattern_multiply(&d->rows.solver->structure->pattern, d->equations.matrix.at,
                        d->work.targets.at, product);
}

void lg_solver_least_norm(lg_solver *solver, double *x)
{
    if (solver->redundant > 0) {
        lg_saddle_least_norm(&solver->saddle, solver->dropped, x);
    }
}

void lg_dynamics_respond(lg_dynamics *d, double *x, bool least_norm)
{
    const lg_system *system = d->system;
    lg_dynamics_solve(d, d->rows.solver, x);
    if (least_norm) {
        lg_solver_least_norm(d->rows.solver, x);
    }
    lg_copy(system->velocities, d->banks.at[LG_BANK_RATE] + system->positions, x);
    lg_copy(system->row_count, d->banks.multipliers, x + system->velocities);
    d->equations.multipliers = x + system->velocities;
}

/* The solve spreads a NaN everywhere, so its source is looked for in what went in. */
static int find_culprit(lg_dynamics *d, double t, const double *y, double *dydt)
{
    const lg_system *system = d->system;
    const lg_pattern *pattern = &d->rows.solver->structure->pattern;
    int rate = lg_first_not_finite(system->length, dydt);
    lg_dynamics_evaluate(d, d->rows.solver, t, y, dydt);
    int j = lg_first_not_finite(system->velocities, d->equations.vector.at);
    int entry = lg_first_not_finite(lg_pattern_entries(pattern), d->equations.matrix.at);
    if (j < 0 && entry >= 0) {
        j = entry < pattern->mass_count ? pattern->mass_row[entry]
                                        : pattern->row_column[entry - pattern->mass_count];
    }
    d->report.culprit = j >= 0 ? system->positions + j : rate;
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
    d->report.culprit = LG_NONE;
    d->report.unsolvable = false;
    int status = evaluate_and_factor(d, d->rows.solver, t, y, dydt);
    if (status == LG_OK && (system->has_coupled_forces || d->rows.extra.coupled)) {
        status = lg_dynamics_respond_coupled(d, false);
        d->report.unsolvable = status == LG_FAILED;
        status = status == LG_FAILED ? LG_RETRY : status;
    } else if (status == LG_OK) {
        lg_dynamics_respond(d, d->equations.vector.at, least_norm);
        if (d->rows.extra.react) {
            d->rows.extra.react(d->rows.extra.self,
                                d->equations.vector.at + system->structure->size, NULL);
        }
    }
    if (status == LG_OK) {
        d->report.cancellation = d->rows.solver->saddle.cancellation;
        lg_dynamics_note_singularity(d);
        lg_banks_run(&d->banks, LG_PROGRAM_STATE_RATES);
        status = all_finite(system->length - system->positions, dydt + system->positions)
                     ? LG_OK
                     : LG_RETRY;
    }
    return status == LG_RETRY && !d->report.unsolvable ? find_culprit(d, t, y, dydt) : status;
}

/* A held branch may be undefined beyond its switch, as max(x, 0)^1.5 is. A stage that lies there
 * takes the branch of its own side, so that the step can reach the switch. */
int lg_dynamics_solve_held(lg_dynamics *d, double t, const double *y, double *dydt, bool least_norm)
{
    const lg_system *system = d->system;
    int status = solve_in_general(d, t, y, dydt, least_norm), count = system->switches.count;
    if (status != LG_RETRY || count == 0) {
        return status;
    }
    double *held = d->banks.data + system->held_offset, *saved = d->banks.out + count;
    lg_copy(count, saved, held);
    if (lg_banks_hold_switches(&d->banks)) {
        status = solve_in_general(d, t, y, dydt, least_norm);
    }
    lg_copy(count, held, saved);
    return status;
}

static int solve_in_modes(lg_dynamics *d, double t, const double *y, double *dydt, bool least_norm)
{
    return d->sliding.count > 0 ? lg_sliding_derivative(d, t, y, dydt, least_norm)
                                : lg_dynamics_solve_held(d, t, y, dydt, least_norm);
}

static bool solve_lasting(lg_dynamics *d, lg_unrolled_id id, double t, const double *y,
                          double *dydt)
{
    lg_banks_look(&d->banks, t, y);
    d->banks.at[LG_BANK_RATE] = dydt;
    if (d->equations.lasting->iterated) {
        return lg_dynamics_respond_coupled(d, true) == LG_OK && lg_dynamics_accept_unrolled(d);
    }
    lg_equations_run(d, id, NULL);
    return lg_dynamics_accept_unrolled(d);
}

static inline int find_rates(lg_dynamics *d, lg_unrolled_id id, double t, const double *y,
                             double *dydt)
{
    d->report.evaluations++;
    if (d->equations.unrolled) {
        lg_banks_look(&d->banks, t, y);
        d->banks.at[LG_BANK_RATE] = dydt;
        d->banks.kernels[LG_PROGRAM_ACCELERATE](d->system->programs[LG_PROGRAM_ACCELERATE],
                                                d->banks.at, d->banks.scratch.at);
        if (lg_dynamics_accept_unrolled(d)) {
            return LG_OK;
        }
    } else if (d->equations.lasting && solve_lasting(d, id, t, y, dydt)) {
        return LG_OK;
    }
    return solve_in_modes(d, t, y, dydt, d->system->reads_reactions);
}

int lg_dynamics_derivative(lg_dynamics *dynamics, double t, const double *y, double *dydt)
{
    return find_rates(dynamics, LG_UNROLLED_ACCELERATE, t, y, dydt);
}

int lg_dynamics_stage(lg_dynamics *dynamics, double t, const double *y, double *dydt)
{
    return find_rates(dynamics, LG_UNROLLED_RATES, t, y, dydt);
}

void lg_dynamics_adopt(lg_dynamics *dynamics, double t, const double *y, double *dydt,
                       double cancellation)
{
    LG_ASSERT(dynamics->equations.unrolled && cancellation < LG_CANCELLATION_LIMIT);
    lg_banks_look(&dynamics->banks, t, y);
    dynamics->banks.at[LG_BANK_RATE] = dydt;
    dynamics->report.cancellation = cancellation;
    dynamics->equations.factored = false;
}

int lg_dynamics_reactions(lg_dynamics *dynamics, double t, const double *y)
{
    if (dynamics->rows.solver->redundant == 0) {
        return lg_dynamics_derivative(dynamics, t, y, dynamics->banks.rate);
    }
    const lg_unrolled *lasting = dynamics->equations.lasting;
    if (lasting) {
        lg_unrolled_id id =
            lasting->programs[LG_UNROLLED_REACT] ? LG_UNROLLED_REACT : LG_UNROLLED_ACCELERATE;
        if (solve_lasting(dynamics, id, t, y, dynamics->banks.rate)) {
            return LG_OK;
        }
    }
    return solve_in_modes(dynamics, t, y, dynamics->banks.rate, true);
}
