/* An evaluator's memory and its modes. */
#include "dynamics/rows.h"

#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

static void release_solver(lg_solver *solver)
{
    lg_saddle_release(&solver->saddle);
    lg_pool_clear(&solver->pool);
    *solver = (lg_solver){0};
}

static bool init_solver(lg_solver *solver, const lg_structure *structure)
{
    *solver = (lg_solver){.structure = structure, .rows = structure->pattern.rows};
    solver->omit = LG_TAKE(&solver->pool, bool, structure->size);
    solver->dropped = LG_TAKE(&solver->pool, bool, solver->rows);
    return lg_saddle_init(&solver->saddle, structure) && !solver->pool.failed;
}

/* Sizes the arrays that grow with the extra rows. */
static bool reserve_for(lg_dynamics *d, const lg_structure *structure, bool coupled)
{
    int size = structure->size, rows = structure->pattern.rows, own = d->system->row_count;
    bool ok =
        LG_RESERVE(d->matrix, lg_pattern_entries(&structure->pattern)) &&
        LG_RESERVE(d->vector, size) && LG_RESERVE(d->solution, size) &&
        LG_RESERVE(d->targets, size) && LG_RESERVE(d->chosen, size) &&
        LG_RESERVE(d->residual, 2 * own) && LG_RESERVE(d->extra_values, 3 * (rows - own)) &&
        LG_RESERVE(d->slack, rows) && LG_RESERVE(d->row_scale, rows) &&
        (!coupled || LG_RESERVE(d->mixing, (long long)LG_MIXING_VECTORS * d->system->velocities));
    d->banks[LG_BANK_MATRIX] = d->matrix.at;
    d->banks[LG_BANK_VECTOR] = d->vector.at;
    d->banks[LG_BANK_RESIDUAL] = d->residual.at;
    d->banks[LG_BANK_SLACK] = d->slack.at;
    for (; ok && d->slack.count < rows; d->slack.count++) {
        d->slack.at[d->slack.count] = d->row_scale.at[d->slack.count] = 0;
    }
    return ok;
}

int lg_dynamics_init(lg_dynamics *dynamics, const lg_system *system, lg_error *error)
{
    lg_dynamics *d = dynamics;
    *d = (lg_dynamics){.system = system, .error = error, .solver = &d->joints, .length = 1};
    d->data = LG_TAKE(&d->pool, double, system->data_count);
    d->multipliers = LG_TAKE(&d->pool, double, system->multiplier_count);
    d->mask = LG_TAKE(&d->pool, double, system->row_count);
    d->rate = LG_TAKE(&d->pool, double, system->length);
    d->fixed_matrix = LG_TAKE(&d->pool, double, lg_pattern_entries(&system->structure->pattern));
    d->fixed_vector = LG_TAKE(&d->pool, double, system->structure->size);
    d->out =
        LG_TAKE(&d->pool, double, system->length + system->row_count + 2 * system->switches.count);
    d->unit = LG_TAKE(&d->pool, double, system->velocities);
    d->banks[LG_BANK_RATE] = d->rate;
    d->banks[LG_BANK_DATA] = d->data;
    d->banks[LG_BANK_MULTIPLIER] = d->multipliers;
    d->banks[LG_BANK_MASK] = d->mask;
    d->banks[LG_BANK_OUT] = d->out;
    d->banks[LG_BANK_HEALTH] = d->health;
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        d->kernels[id] = lg_program_run;
    }
    bool ok = !d->pool.failed && init_solver(&d->joints, system->structure) &&
              reserve_for(d, system->structure, system->has_coupled_forces) &&
              LG_RESERVE(d->scratch, (long long)system->scratch);
    return ok ? LG_OK : lg_no_memory(error);
}

void lg_dynamics_release(lg_dynamics *dynamics)
{
    lg_dynamics *d = dynamics;
    lg_doubles *lists[] = {&d->matrix, &d->vector,    &d->residual, &d->extra_values,
                           &d->slack,  &d->row_scale, &d->solution, &d->targets,
                           &d->mixing, &d->scratch};
    for (size_t i = 0; i < sizeof lists / sizeof(lg_doubles *); i++) {
        free(lists[i]->at);
    }
    free(d->chosen.at);
    release_solver(&d->joints);
    release_solver(&d->extended);
    lg_structure_free(d->extended_structure);
    lg_pool_clear(&d->pool);
    *d = (lg_dynamics){0};
}

size_t lg_dynamics_bytes(const lg_dynamics *dynamics)
{
    const lg_saddle *saddle = &dynamics->joints.saddle;
    return 2 * dynamics->pool.bytes + saddle->pool.bytes + saddle->factor.pool.bytes;
}

int lg_dynamics_read(lg_dynamics *dynamics, const lg_output *output, double *values)
{
    if (!LG_RESERVE(dynamics->scratch, lg_tape_scratch(output->tape))) {
        return lg_no_memory(dynamics->error);
    }
    lg_tape_run(output->tape, output->places, dynamics->banks, values, dynamics->scratch.at);
    return LG_OK;
}

void lg_dynamics_run(lg_dynamics *dynamics, lg_program_id id)
{
    const lg_program *program = dynamics->system->programs[id];
    if (program) {
        dynamics->kernels[id](program, dynamics->banks, dynamics->scratch.at);
    }
}

static void compute_fixed_entries(lg_dynamics *d)
{
    int entries = lg_pattern_entries(&d->system->structure->pattern),
        size = d->system->structure->size;
    lg_clear(entries, d->matrix.at);
    lg_clear(size, d->vector.at);
    lg_dynamics_run(d, LG_PROGRAM_FIXED);
    lg_copy(entries, d->fixed_matrix, d->matrix.at);
    lg_copy(size, d->fixed_vector, d->vector.at);
}

static void omit_rows(const lg_dynamics *d, lg_solver *solver)
{
    solver->redundant = solver->omitted = 0;
    for (int r = 0; r < solver->rows; r++) {
        bool enabled = lg_rows_enabled(d, r);
        solver->dropped[r] &= enabled;
        solver->omit[d->system->velocities + r] = !enabled || solver->dropped[r];
        solver->redundant += solver->dropped[r];
        solver->omitted += !enabled || solver->dropped[r];
    }
}

/* Derives from the flags and the dropped rows all that follows from them. */
static void apply_masks(lg_dynamics *d)
{
    const lg_system *system = d->system;
    omit_rows(d, &d->joints);
    if (d->solver != &d->joints) {
        omit_rows(d, d->solver);
    }
    for (int r = 0; r < system->row_count; r++) {
        d->mask[r] = !d->joints.omit[system->velocities + r];
    }
    d->unrolled = system->programs[LG_PROGRAM_ACCELERATE] && !d->extra.react &&
                  d->extra.count == 0 && !(system->reads_reactions && d->joints.redundant > 0);
    d->factored = d->joints.is_constant = false;
}

static void set_units(lg_dynamics *d)
{
    for (int j = 0; j < d->system->velocities; j++) {
        d->unit[j] = d->system->is_angle[d->system->positions + j] ? 1 : d->length;
    }
}

static void serialize_solver(lg_solver *solver, lg_archive *archive)
{
    LG_SERIALIZE_ARRAY(archive, solver->dropped, solver->rows);
    LG_SERIALIZE(archive, solver->chosen_at);
}

void lg_dynamics_serialize(lg_dynamics *dynamics, lg_archive *archive)
{
    lg_dynamics *d = dynamics;
    const lg_system *system = d->system;
    LG_SERIALIZE(archive, d->length);
    LG_SERIALIZE(archive, d->independence);
    LG_SERIALIZE_ARRAY(archive, d->data + LG_DATA_PARAMETERS,
                       system->data_count - LG_DATA_PARAMETERS);
    LG_SERIALIZE_ARRAY(archive, d->slack.at, d->solver->rows);
    LG_SERIALIZE_ARRAY(archive, d->row_scale.at, d->solver->rows);
    LG_SERIALIZE_ARRAY(archive, d->multipliers + system->row_count,
                       system->multiplier_count - system->row_count);
    serialize_solver(&d->joints, archive);
    if (d->solver != &d->joints) {
        serialize_solver(d->solver, archive);
    }
    if (archive->loading) {
        set_units(d);
        compute_fixed_entries(d);
        apply_masks(d);
    }
}

bool lg_dynamics_hold_switches(lg_dynamics *dynamics, double t, const double *y)
{
    int count = dynamics->system->switches.count;
    double *held = dynamics->data + dynamics->system->held_offset;
    bool changed = false;
    lg_dynamics_look(dynamics, t, y);
    for (bool again = count > 0; again;) { /* an inner switch settles a pass before the outer one */
        again = false;
        lg_dynamics_run(dynamics, LG_PROGRAM_SWITCHES);
        for (int k = 0; k < count; k++) {
            again |= held[k] != dynamics->out[k] && !(isnan(held[k]) && isnan(dynamics->out[k]));
            held[k] = dynamics->out[k];
        }
        changed |= again;
    }
    dynamics->epoch += changed;
    return changed;
}

void lg_dynamics_refresh(lg_dynamics *dynamics, double t, const double *y)
{
    lg_dynamics_hold_switches(dynamics, t, y);
    compute_fixed_entries(dynamics);
    apply_masks(dynamics);
    dynamics->epoch++;
}

/* The model's own measures, or where it has none, the size of its coordinates. */
static double find_length(const lg_system *system, double model_length, const double *y)
{
    double length = 0;
    for (int i = 0; i < system->positions; i++) {
        length = system->is_angle[i] ? length : lg_larger(fabs(y[i]), length);
    }
    return model_length > 0 ? model_length : length > 0 ? length : 1;
}

void lg_dynamics_fit_length(lg_dynamics *dynamics, double t, const double *y, double duration)
{
    static const double least = 1e-12, least_share = 1e-6;
    const lg_system *system = dynamics->system;
    if (system->model_length > 0) {
        return;
    }
    double travel = 0, extent = 0;
    lg_rows_evaluate(dynamics, &dynamics->joints, t, y, dynamics->rate);
    for (int j = 0; j < system->velocities; j++) {
        double mass = dynamics->matrix.at[j], speed = fabs(y[system->positions + j]);
        double gained = mass > 0 ? fabs(dynamics->vector.at[j] * duration) / mass : 0;
        if (!system->is_angle[system->positions + j]) {
            travel = lg_larger((speed + gained) * fabs(duration), travel);
        }
    }
    for (int i = 0; i < system->positions; i++) {
        extent = system->is_angle[i] ? extent : lg_larger(fabs(y[i]), extent);
    }
    if (travel > least) {
        travel = lg_smaller(travel, 1);
        dynamics->length = extent > 0 ? lg_larger(extent, least_share * travel) : travel;
        set_units(dynamics);
    }
}

int lg_dynamics_reset(lg_dynamics *dynamics, double t, const double *y)
{
    const lg_system *system = dynamics->system;
    dynamics->length = find_length(system, system->model_length, y);
    set_units(dynamics);
    dynamics->independence = 0;
    lg_clear(system->data_count - system->weight_offset, dynamics->data + system->weight_offset);
    memset(dynamics->joints.dropped, 0, (size_t)system->row_count);
    LG_TRY(lg_dynamics_set_extra(dynamics, NULL));
    lg_dynamics_refresh(dynamics, t, y);
    return LG_OK;
}

static bool has_pattern(const lg_dynamics *d, const lg_extra_rows *extra)
{
    int own = d->system->row_count;
    if (!d->extended_structure || d->extended_structure->pattern.rows != own + extra->count) {
        return false;
    }
    const lg_pattern *pattern = &d->extended_structure->pattern;
    for (int r = 0; r < extra->count; r++) {
        if (pattern->row_start[own + r + 1] - pattern->row_start[own] != extra->start[r + 1]) {
            return false;
        }
    }
    return memcmp(pattern->row_column + pattern->row_start[own], extra->column,
                  (size_t)extra->start[extra->count] * sizeof(int)) == 0;
}

static bool extend_structure(lg_dynamics *d, const lg_extra_rows *extra)
{
    lg_pattern pattern = d->system->structure->pattern;
    int own = pattern.rows, entries = pattern.row_start[own];
    lg_pool pool = {0};
    int *start = LG_TAKE(&pool, int, own + extra->count + 1);
    int *column = LG_TAKE(&pool, int, entries + extra->start[extra->count]);
    release_solver(&d->extended);
    lg_structure_free(d->extended_structure);
    d->extended_structure = NULL;
    if (!pool.failed) {
        memcpy(start, pattern.row_start, (size_t)own * sizeof *start);
        for (int r = 0; r <= extra->count; r++) {
            start[own + r] = entries + extra->start[r];
        }
        memcpy(column, pattern.row_column, (size_t)entries * sizeof *column);
        memcpy(column + entries, extra->column,
               (size_t)extra->start[extra->count] * sizeof *column);
        pattern.rows += extra->count;
        pattern.row_start = start;
        pattern.row_column = column;
        d->extended_structure = lg_structure_new(&pattern);
    }
    lg_pool_clear(&pool);
    if (d->extended_structure && !init_solver(&d->extended, d->extended_structure)) {
        lg_structure_free(d->extended_structure);
        d->extended_structure = NULL;
    }
    return d->extended_structure != NULL;
}

int lg_dynamics_set_extra(lg_dynamics *dynamics, const lg_extra_rows *extra)
{
    lg_dynamics *d = dynamics;
    const lg_system *system = d->system;
    bool has_rows = extra && extra->count > 0;
    d->epoch += extra || d->extra.react;
    d->solver = &d->joints;
    d->extra = (lg_extra_rows){0};

    lg_clear(system->multiplier_count - system->row_count, d->multipliers + system->row_count);
    bool ok = !has_rows || has_pattern(d, extra) || extend_structure(d, extra);
    if (ok && extra) {
        ok = reserve_for(d, has_rows ? d->extended_structure : system->structure, extra->coupled);
    }
    if (ok && extra) {
        d->extra = *extra;
    }
    if (ok && has_rows) {
        d->solver = &d->extended;
        memset(d->extended.dropped, 0, (size_t)d->extended.rows);
    }
    apply_masks(d);
    return ok ? LG_OK : lg_no_memory(d->error);
}

void lg_rows_measure(lg_dynamics *d)
{
    const lg_pattern *pattern = &d->solver->structure->pattern;
    const double *gradient = d->matrix.at + pattern->mass_count;
    int own = d->system->row_count;
    lg_dynamics_run(d, LG_PROGRAM_MAGNITUDES);
    for (int r = 0; r < pattern->rows; r++) {
        double scale = 0,
               magnitude = r < own ? d->out[r] : d->extra_values.at[2 * d->extra.count + r - own];
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            scale += fabs(gradient[p]) * d->unit[pattern->row_column[p]];
        }
        d->row_scale.at[r] = scale;
        d->slack.at[r] = 2 * DBL_EPSILON * (scale + (isfinite(magnitude) ? magnitude : 0));
    }
}

/* Weighs each row that moves a massless coordinate like a typical mass: the geometric mean. */
static void weigh_rows(lg_dynamics *d)
{
    const lg_system *system = d->system;
    double logarithms = 0, count = 0;
    for (int j = 0; j < system->velocities; j++) {
        double mass = d->matrix.at[j] * d->unit[j] * d->unit[j];
        logarithms += mass > 0 ? log(mass) : 0;
        count += mass > 0;
    }
    double typical = count > 0 ? exp(logarithms / count) : 1;
    for (int r = 0; r < system->row_count; r++) {
        double scale = d->row_scale.at[r];
        bool weighs = system->rows[r].weighted && d->mask[r] > 0 && scale > 0;
        d->data[system->weight_offset + r] = weighs ? typical / (scale * scale) : 0;
    }
}

static int drop_dependent(lg_dynamics *d, lg_solver *solver)
{
    bool *omit_row = solver->omit + d->system->velocities;
    int count = 0;
    for (int r = 0; r < solver->rows; r++) { /* a gradient that is all rounding says nothing */
        omit_row[r] = !lg_rows_enabled(d, r) || d->row_scale.at[r] < 16 * d->slack.at[r];
    }
    if (lg_saddle_drop_dependent(&solver->saddle, d->matrix.at, solver->omit, d->unit, &count) !=
        LG_OK) {
        return lg_no_memory(d->error);
    }
    memcpy(solver->dropped, omit_row, (size_t)solver->rows);
    solver->chosen_at = 0;
    return LG_OK;
}

int lg_dynamics_choose_rows(lg_dynamics *dynamics, double t, const double *y)
{
    lg_dynamics *d = dynamics;
    if (d->solver->rows == 0) {
        return LG_OK;
    }
    lg_clear(d->system->row_count, d->data + d->system->weight_offset);
    lg_rows_evaluate(d, d->solver, t, y, d->rate);
    lg_rows_measure(d);
    if (d->joints.rows > 0) {
        LG_TRY(drop_dependent(d, &d->joints));
    }
    if (d->solver != &d->joints) {
        LG_TRY(drop_dependent(d, d->solver));
    }
    apply_masks(d);
    if (d->system->has_weights) {
        weigh_rows(d);
    }
    d->epoch++;
    return LG_OK;
}
