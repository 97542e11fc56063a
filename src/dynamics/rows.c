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

static bool reserve(lg_row_set *rows, int extra_count)
{
    int count = rows->joints.rows + extra_count;
    bool ok = LG_RESERVE(rows->extra_values, 3 * extra_count) && LG_RESERVE(rows->scale, count) &&
              LG_RESERVE(rows->rounding, count);
    rows->banks->at[LG_BANK_ROUNDING] = rows->rounding.at;
    for (; ok && rows->scale.count < count; rows->scale.count++) {
        rows->rounding.at[rows->scale.count] = rows->scale.at[rows->scale.count] = 0;
    }
    return ok;
}

bool lg_rows_init(lg_row_set *rows, lg_banks *banks, lg_pool *pool)
{
    const lg_system *system = banks->system;
    *rows = (lg_row_set){.banks = banks, .solver = &rows->joints};
    banks->at[LG_BANK_MASK] = rows->mask = LG_TAKE(pool, double, system->row_count);
    banks->at[LG_BANK_RESIDUAL] = rows->residual = LG_TAKE(pool, double, 2 * system->row_count);
    return !pool->failed && init_solver(&rows->joints, system->structure) && reserve(rows, 0);
}

static void release_extended(lg_row_set *rows)
{
    release_solver(&rows->extended);
    lg_structure_free(rows->extended_structure);
    rows->extended_structure = NULL;
}

void lg_rows_release(lg_row_set *rows)
{
    free(rows->extra_values.at);
    free(rows->scale.at);
    free(rows->rounding.at);
    release_solver(&rows->joints);
    release_extended(rows);
}

static void omit_rows(const lg_row_set *rows, lg_solver *solver)
{
    bool *omit = solver->omit + rows->banks->system->velocities;
    solver->redundant = solver->omitted = 0;
    for (int r = 0; r < solver->rows; r++) {
        bool enabled = lg_rows_enabled(rows, r);
        solver->dropped[r] &= enabled;
        omit[r] = !enabled || solver->dropped[r];
        solver->redundant += solver->dropped[r];
        solver->omitted += omit[r];
    }
}

void lg_rows_omit(lg_row_set *rows)
{
    LG_ASSERT(rows->solver == (rows->extra.count > 0 ? &rows->extended : &rows->joints));
    LG_ASSERT(rows->solver->rows == rows->joints.rows + rows->extra.count);
    omit_rows(rows, &rows->joints);
    if (rows->solver != &rows->joints) {
        omit_rows(rows, rows->solver);
    }
    for (int r = 0; r < rows->joints.rows; r++) {
        rows->mask[r] = !rows->joints.omit[rows->banks->system->velocities + r];
    }
}

static void serialize_solver(lg_solver *solver, lg_archive *archive)
{
    LG_SERIALIZE_ARRAY(archive, solver->dropped, solver->rows);
    LG_SERIALIZE(archive, solver->least_cancellation);
}

void lg_rows_serialize(lg_row_set *rows, lg_archive *archive)
{
    LG_SERIALIZE(archive, rows->independence);
    LG_SERIALIZE_ARRAY(archive, rows->rounding.at, rows->solver->rows);
    LG_SERIALIZE_ARRAY(archive, rows->scale.at, rows->solver->rows);
    serialize_solver(&rows->joints, archive);
    if (rows->solver != &rows->joints) {
        serialize_solver(rows->solver, archive);
    }
}

void lg_rows_reset(lg_row_set *rows)
{
    rows->independence = 0;
    memset(rows->joints.dropped, 0, (size_t)rows->joints.rows);
}

static bool has_pattern(const lg_row_set *rows, const lg_extra_rows *extra)
{
    int own = rows->joints.rows;
    if (!rows->extended_structure || rows->extended.rows != own + extra->count) {
        return false;
    }
    const lg_pattern *pattern = &rows->extended_structure->pattern;
    for (int r = 0; r < extra->count; r++) {
        if (pattern->row_start[own + r + 1] - pattern->row_start[own] != extra->start[r + 1]) {
            return false;
        }
    }
    return memcmp(pattern->row_column + pattern->row_start[own], extra->column,
                  (size_t)extra->start[extra->count] * sizeof(int)) == 0;
}

static bool extend_structure(lg_row_set *rows, const lg_extra_rows *extra)
{
    lg_pattern pattern = rows->joints.structure->pattern;
    int own = pattern.rows, entries = pattern.row_start[own];
    lg_pool pool = {0};
    int *start = LG_TAKE(&pool, int, own + extra->count + 1);
    int *column = LG_TAKE(&pool, int, entries + extra->start[extra->count]);
    release_extended(rows);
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
        rows->extended_structure = lg_structure_new(&pattern);
    }
    lg_pool_clear(&pool);
    if (rows->extended_structure && !init_solver(&rows->extended, rows->extended_structure)) {
        release_extended(rows);
    }
    return rows->extended_structure != NULL;
}

bool lg_rows_set_extra(lg_row_set *rows, const lg_extra_rows *extra)
{
    bool has_rows = extra && extra->count > 0;
    bool ok = !has_rows || ((has_pattern(rows, extra) || extend_structure(rows, extra)) &&
                            reserve(rows, extra->count));
    rows->extra = ok && extra ? *extra : (lg_extra_rows){0};
    rows->solver = ok && has_rows ? &rows->extended : &rows->joints;
    if (ok && has_rows) {
        memset(rows->extended.dropped, 0, (size_t)rows->extended.rows);
    }
    return ok;
}

void lg_rows_measure(lg_row_set *rows, const double *matrix, const lg_scales *scale)
{
    const lg_pattern *pattern = &rows->solver->structure->pattern;
    const double *gradient = matrix + pattern->mass_count;
    const double *extra_magnitudes = rows->extra_values.at + 2 * (size_t)rows->extra.count;
    int own = rows->joints.rows;
    lg_banks_run(rows->banks, LG_PROGRAM_MAGNITUDES);
    for (int r = 0; r < pattern->rows; r++) {
        double sum = 0, magnitude = r < own ? rows->banks->out[r] : extra_magnitudes[r - own];
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            sum += fabs(gradient[p]) * scale->unit[pattern->row_column[p]];
        }
        rows->scale.at[r] = sum;
        rows->rounding.at[r] = 2 * DBL_EPSILON * (sum + (isfinite(magnitude) ? magnitude : 0));
    }
}

bool lg_rows_is_degenerate(const lg_row_set *rows, int r)
{
    return rows->scale.at[r] < 16 * rows->rounding.at[r];
}

/* Weighs each row that moves a massless coordinate like a typical mass: the geometric mean. */
static void weigh_rows(lg_row_set *rows, const double *mass, const double *unit)
{
    const lg_system *system = rows->banks->system;
    double logarithms = 0, count = 0;
    for (int j = 0; j < system->velocities; j++) {
        double inertia = mass[j] * unit[j] * unit[j];
        logarithms += inertia > 0 ? log(inertia) : 0;
        count += inertia > 0;
    }
    double typical = count > 0 ? exp(logarithms / count) : 1;
    for (int r = 0; r < system->row_count; r++) {
        double scale = rows->scale.at[r];
        bool weighs = system->rows[r].weighted && rows->mask[r] > 0 && scale > 0;
        rows->banks->data[system->weight_offset + r] = weighs ? typical / (scale * scale) : 0;
    }
}

static bool drop_dependent(lg_row_set *rows, lg_solver *solver, const double *matrix,
                           const double *unit)
{
    bool *omit = solver->omit + rows->banks->system->velocities;
    for (int r = 0; r < solver->rows; r++) {
        omit[r] = !lg_rows_enabled(rows, r) || lg_rows_is_degenerate(rows, r);
    }
    if (!lg_saddle_drop_dependent(&solver->saddle, matrix, solver->omit, unit)) {
        return false;
    }
    memcpy(solver->dropped, omit, (size_t)solver->rows);
    solver->least_cancellation = 0;
    return true;
}

bool lg_rows_choose(lg_row_set *rows, const double *matrix, const lg_scales *scale)
{
    lg_rows_measure(rows, matrix, scale);
    if ((rows->joints.rows > 0 && !drop_dependent(rows, &rows->joints, matrix, scale->unit)) ||
        (rows->extra.count > 0 && !drop_dependent(rows, rows->solver, matrix, scale->unit))) {
        return false;
    }
    lg_rows_omit(rows);
    if (rows->banks->system->has_weights) {
        weigh_rows(rows, matrix, scale->unit);
    }
    return true;
}

bool lg_rows_have_worsened(lg_row_set *rows, double cancellation)
{
    lg_solver *solver = rows->solver;
    if (solver->least_cancellation == 0 || cancellation < solver->least_cancellation) {
        solver->least_cancellation = cancellation;
    }
    return cancellation > 2 * solver->least_cancellation;
}

bool lg_rows_seek_independence(lg_row_set *rows)
{
    int count = rows->joints.rows;
    if (!isinf(rows->independence) &&
        lg_saddle_damping(lg_larger(rows->independence, DBL_MIN), count) ==
            lg_saddle_damping(INFINITY, count)) {
        rows->independence = INFINITY; /* the damping is final, so later calls are quick */
    }
    return !isinf(rows->independence);
}

bool lg_rows_note_independence(lg_row_set *rows)
{
    bool gains = rows->joints.saddle.independence > rows->independence;
    rows->independence = gains ? rows->joints.saddle.independence : rows->independence;
    return gains;
}

void lg_rows_forgive_redundant(lg_row_set *rows, double part)
{
    for (int r = 0; r < rows->solver->rows; r++) {
        double error = rows->solver->dropped[r] ? fabs(lg_rows_error(rows, LG_POSITIONS, r)) : 0;
        rows->rounding.at[r] = lg_larger(part * error, rows->rounding.at[r]);
    }
}

bool lg_rows_name_broken(const lg_row_set *rows, lg_level level, double allowed, lg_names *names)
{
    bool found = false;
    for (int r = 0; r < rows->solver->rows; r++) {
        double limit =
            allowed * rows->scale.at[r] + (level == LG_POSITIONS ? 4 * rows->rounding.at[r] : 0);
        if (lg_rows_enabled(rows, r) && !(fabs(lg_rows_error(rows, level, r)) <= limit)) {
            lg_system_name_part(rows->banks->system, lg_rows_part(rows, r), names);
            found = true;
        }
    }
    return found;
}
