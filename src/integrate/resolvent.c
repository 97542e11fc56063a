#include "integrate/resolvent.h"

#include "dynamics/dynamics.h"
#include "linear/vector.h"

#include <stdlib.h>

/* Pivots are chosen again once sigma has changed by this factor. */
static const double SHIFT_RANGE = 100;

bool lg_resolvent_init(lg_resolvent *resolvent, lg_dynamics *dynamics, lg_pivot_origin *origin)
{
    const lg_system *system = dynamics->system;
    lg_resolvent *r = resolvent;
    *r = (lg_resolvent){.dynamics = dynamics,
                        .origin = origin,
                        .origin_bytes = lg_pivot_origin_bytes(system->length)};
    r->chosen = lg_pool_take(&r->pool, 1, r->origin_bytes);
    r->entries = LG_TAKE(&r->pool, double, system->jacobian.count);
    r->dydt = LG_TAKE(&r->pool, double, system->length);
    r->loads = LG_TAKE(&r->pool, double, system->velocities);
    return !r->pool.failed;
}

void lg_resolvent_release(lg_resolvent *resolvent)
{
    lg_pencil_release(&resolvent->pencil);
    free(resolvent->rows.at);
    free(resolvent->columns.at);
    free(resolvent->rates.at);
    free(resolvent->matrix.at);
    free(resolvent->lack.at);
    free(resolvent->work.at);
    lg_pool_clear(&resolvent->pool);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32U;
}

static uint64_t hash_modes(const lg_dynamics *d)
{
    const lg_system *system = d->system;
    uint64_t hash = 1;
    for (int i = LG_DATA_PARAMETERS; i < system->data_count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &d->banks.data[i], sizeof bits);
        hash = mix(hash, bits);
    }
    for (int r = 0; r < d->rows.solver->rows; r++) {
        hash = mix(hash, d->rows.solver->omit[system->velocities + r]);
    }
    for (int r = 0; r < d->rows.extra.count; r++) {
        hash = mix(hash, (uint64_t)d->rows.extra.start[r + 1]);
        for (int p = d->rows.extra.start[r]; p < d->rows.extra.start[r + 1]; p++) {
            hash = mix(hash, (uint64_t)d->rows.extra.column[p]);
        }
    }
    return hash | 1U;
}

/* Lists the next entry's place. True if that is not what it was. */
static bool place(lg_resolvent *r, int *k, int row, int column)
{
    int at = (*k)++;
    bool moved = at >= r->rows.count || r->rows.at[at] != row || r->columns.at[at] != column;
    r->rows.at[at] = row;
    r->columns.at[at] = column;
    return moved;
}

/* Makes the pencil's pattern that of the rows in force. */
static bool lay_out(lg_resolvent *r)
{
    const lg_system *system = r->dynamics->system;
    const lg_extra_rows *extra = &r->dynamics->rows.extra;
    int own = system->length + system->row_count, size = own + extra->count, k = 0;
    long long count =
        size + system->jacobian.count + (extra->count > 0 ? 2LL * extra->start[extra->count] : 0);
    if (!LG_RESERVE(r->rows, count) || !LG_RESERVE(r->columns, count) ||
        !LG_RESERVE(r->rates, count) || !LG_RESERVE(r->work, 3LL * size) ||
        !LG_RESERVE(r->lack, r->dynamics->rows.solver->rows) ||
        !LG_RESERVE(r->matrix, lg_pattern_entries(&r->dynamics->rows.solver->structure->pattern))) {
        return false;
    }
    bool changed = !r->pencil.symbolic || r->pencil.size != size || r->rows.count != count;
    for (int i = 0; i < size; i++) {
        changed |= place(r, &k, i, i);
    }
    for (int e = 0; e < system->jacobian.count; e++) {
        changed |= place(r, &k, system->jacobian.at[e].row, system->jacobian.at[e].column);
    }
    for (int e = 0; e < extra->count; e++) {
        for (int p = extra->start[e]; p < extra->start[e + 1]; p++) {
            changed |= place(r, &k, own + e, system->positions + extra->column[p]);
            changed |= place(r, &k, system->positions + extra->column[p], own + e);
        }
    }
    r->rows.count = r->columns.count = k;
    if (changed) {
        lg_pencil_release(&r->pencil);
    }
    return !changed || lg_pencil_init(&r->pencil, size, k, r->rows.at, r->columns.at);
}

/* Whether equation i is that of a row that is disabled or redundant. Its multiplier stays 0. */
static bool is_omitted(const lg_dynamics *d, int i)
{
    return i >= d->system->length &&
           d->rows.solver->omit[d->system->velocities + i - d->system->length];
}

/* An infinite derivative, as of a root at 0, is left out: Newton's method does without it. */
static inline void add_entry(lg_resolvent *r, int k, double value, bool by_rate)
{
    int row = r->rows.at[k], column = r->columns.at[k];
    if (value == 0 || !isfinite(value) ||
        (r->dynamics->rows.solver->omitted > 0 &&
         (is_omitted(r->dynamics, row) || is_omitted(r->dynamics, column)))) {
        return;
    }
    (by_rate ? r->pencil.a : r->pencil.b)[r->pencil.home[k]] += value;
    if (by_rate) {
        r->rates.at[r->rates.count++] = (lg_rate_entry){row, column, value};
    }
}

static bool has_moving_matrix(const lg_dynamics *d)
{
    return !d->system->mass_is_fixed || d->rows.solver->rows > 0;
}

/* Just after an evaluation of f, shows M, G, the forces and gamma of its state, and adds to `lack`
 * what the accelerations miss the rows by. That is the rounding of loads that the rows carry, which
 * a long step would multiply. Near a singular position it is meant, and left out. */
static void show_equations(lg_resolvent *r, double *lack)
{
    lg_dynamics *d = r->dynamics;
    const lg_pattern *pattern = &d->rows.solver->structure->pattern;
    const double *acceleration = d->banks.at[LG_BANK_RATE] + d->system->positions;
    lg_dynamics_evaluate(d, d->rows.solver, d->banks.data[LG_DATA_TIME], d->banks.at[LG_BANK_STATE],
                         r->dydt);
    for (int k = 0; k < pattern->rows && d->report.cancellation < LG_CANCELLATION_LIMIT; k++) {
        double sum = d->equations.vector.at[pattern->variables + k];
        for (int p = pattern->row_start[k]; p < pattern->row_start[k + 1]; p++) {
            sum -= d->equations.matrix.at[pattern->mass_count + p] *
                   acceleration[pattern->row_column[p]];
        }
        lack[k] += d->rows.solver->omit[pattern->variables + k] ? 0 : sum;
    }
}

static void keep_equations(lg_resolvent *r)
{
    const lg_dynamics *d = r->dynamics;
    lg_clear(d->rows.solver->rows, r->lack.at);
    show_equations(r, r->lack.at);
    lg_copy(lg_pattern_entries(&d->rows.solver->structure->pattern), r->matrix.at,
            d->equations.matrix.at);
    for (int j = 0; j < d->system->velocities; j++) {
        r->loads[j] = fabs(d->equations.vector.at[j]);
    }
    const lg_pattern *pattern = &d->system->structure->pattern;
    for (int k = 0; k < pattern->rows; k++) {
        for (int p = pattern->row_start[k]; p < pattern->row_start[k + 1]; p++) {
            r->loads[pattern->row_column[p]] +=
                fabs(d->equations.matrix.at[pattern->mass_count + p] * d->banks.multipliers[k]);
        }
    }
}

static int evaluate(lg_resolvent *r, double t, const double *y)
{
    lg_dynamics *d = r->dynamics;
    const lg_system *system = d->system;
    lg_pencil *pencil = &r->pencil;
    LG_TRY(lg_dynamics_derivative(d, t, y, r->dydt));
    lg_banks_run_with(&d->banks, LG_PROGRAM_JACOBIAN, LG_BANK_OUT, r->entries);
    keep_equations(r);
    lg_clear(pencil->start[pencil->size], pencil->a);
    lg_clear(pencil->start[pencil->size], pencil->b);
    r->rates.count = 0;
    int k = 0;
    for (; k < pencil->size; k++) {
        if (k < system->positions || (k >= system->length - system->states && k < system->length)) {
            add_entry(r, k, 1, true);
        } else if (is_omitted(d, k)) {
            pencil->b[pencil->home[k]] = 1;
        }
    }
    for (int e = 0; e < system->jacobian.count; e++) {
        add_entry(r, k++, r->entries[e], system->jacobian.at[e].by_rate);
    }
    const double *gradient =
        d->equations.matrix.at + lg_pattern_entries(&system->structure->pattern);
    for (; k < r->rows.count; k += 2, gradient++) {
        add_entry(r, k, *gradient, true);
        add_entry(r, k + 1, -*gradient, false);
    }
    return LG_OK;
}

/* Chooses the pivots at the origin, where J has just been evaluated. */
static int choose_pivots(lg_resolvent *r)
{
    memcpy(r->chosen, r->origin, r->origin_bytes);
    int status = lg_pencil_factor(&r->pencil, r->origin->shifts);
    r->singular = status != LG_OK;
    return status == LG_NO_MEMORY ? lg_no_memory(r->dynamics->error) : LG_OK;
}

int lg_resolvent_prepare(lg_resolvent *resolvent, double t, const double *y, lg_shifts shifts)
{
    lg_resolvent *r = resolvent;
    lg_pivot_origin *origin = r->origin;
    double *origin_y = (double *)(origin + 1), ratio = origin->shifts.real / shifts.real;
    uint64_t modes = hash_modes(r->dynamics);
    bool keeps = origin->modes == modes && ratio < SHIFT_RANGE && ratio > 1 / SHIFT_RANGE;
    bool is_loaded = keeps && memcmp((void *)r->chosen, (void *)origin, r->origin_bytes) != 0;
    if (r->chosen->modes != modes || is_loaded) {
        r->chosen->modes = 0;
        if (!lay_out(r)) {
            return lg_no_memory(r->dynamics->error);
        }
    }
    if (keeps && r->chosen->modes == 0) {
        bool met_singularity =
            r->dynamics->report.met_singularity; /* the first run did not look there */
        LG_TRY(evaluate(r, origin->t, origin_y));
        LG_TRY(choose_pivots(r));
        r->dynamics->report.met_singularity = met_singularity;
    }
    r->shifts = shifts;
    r->singular = false;
    LG_TRY(evaluate(r, t, y));
    if (keeps && lg_pencil_refactor(&r->pencil, shifts)) {
        return LG_OK;
    }
    *origin = (lg_pivot_origin){t, shifts, modes};
    lg_copy(r->dynamics->system->length, origin_y, y);
    return choose_pivots(r);
}

void lg_resolvent_forget(lg_resolvent *resolvent)
{
    resolvent->origin->modes = 0;
}

static void multiply_by_a(const lg_resolvent *r, const double *b, double *side)
{
    lg_clear(r->pencil.size, side);
    if (r->singular) {
        lg_copy(r->dynamics->system->length, side, b);
        return;
    }
    for (int k = 0; k < r->rates.count; k++) {
        lg_rate_entry entry = r->rates.at[k];
        side[entry.row] += entry.value * b[entry.column];
    }
}

void lg_resolvent_load(const lg_resolvent *resolvent, const double *b, double *side)
{
    const lg_dynamics *d = resolvent->dynamics;
    multiply_by_a(resolvent, b, side);
    lg_add_multiple(d->rows.solver->rows, side + d->system->length, 1, resolvent->lack.at);
}

/* out = [M G'; G 0] x, where M is without the rows' weights. */
static void multiply(const lg_dynamics *d, const double *values, const double *x, double *out)
{
    const lg_system *system = d->system;
    const lg_pattern *pattern = &d->rows.solver->structure->pattern;
    lg_pattern_multiply(pattern, values, x, out);
    for (int r = 0; system->has_weights && r < system->row_count; r++) {
        double share = d->banks.data[system->weight_offset + r] * out[system->velocities + r];
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            out[pattern->row_column[p]] -= share * values[pattern->mass_count + p];
        }
    }
}

void lg_resolvent_load_defect(lg_resolvent *resolvent, const double *b, double *multipliers,
                              bool has_guess, double *side)
{
    lg_resolvent *r = resolvent;
    lg_dynamics *d = r->dynamics;
    const lg_system *system = d->system;
    int nq = system->positions, nv = system->velocities, rows = d->rows.solver->rows;
    double *x = r->work.at, *here = x + nv + rows, *at_start = here + nv + rows;
    multiply_by_a(r, b, side);
    lg_copy(nv, x, b + nq);
    lg_clear(rows, x + nv);
    for (int k = 0; k < system->row_count; k++) {
        x[nv + k] = has_guess ? multipliers[k] - d->banks.multipliers[k] : 0;
        multipliers[k] = d->banks.multipliers[k];
    }
    if (r->singular || !has_moving_matrix(d)) {
        return;
    }
    show_equations(r, side + system->length);
    multiply(d, d->equations.matrix.at, x, here);
    multiply(d, r->matrix.at, x, at_start);
    for (int j = 0; j < nv; j++) {
        side[nq + j] += here[j] - at_start[j];
    }
    for (int k = 0; k < rows; k++) {
        side[system->length + k] +=
            d->rows.solver->omit[nv + k] ? 0 : here[nv + k] - at_start[nv + k];
    }
}

void lg_resolvent_solve_real(lg_resolvent *resolvent, double *side)
{
    if (!resolvent->singular) {
        lg_pencil_solve_real(&resolvent->pencil, side);
        return;
    }
    for (int i = 0; i < resolvent->pencil.size; i++) {
        side[i] /= resolvent->shifts.real;
    }
}

void lg_resolvent_solve_complex(lg_resolvent *resolvent, double *re, double *im)
{
    lg_resolvent *r = resolvent;
    size_t size = (size_t)r->pencil.size;
    double *work = r->work.at;
    if (r->singular) {
        double a = r->shifts.complex_re, b = r->shifts.complex_im, square = a * a + b * b;
        for (size_t i = 0; i < size; i++) {
            double real_part = (a * re[i] + b * im[i]) / square;
            im[i] = (a * im[i] - b * re[i]) / square;
            re[i] = real_part;
        }
        return;
    }
    for (size_t i = 0; i < size; i++) {
        work[2 * i] = re[i];
        work[2 * i + 1] = im[i];
    }
    lg_pencil_solve_complex(&r->pencil, work);
    for (size_t i = 0; i < size; i++) {
        re[i] = work[2 * i];
        im[i] = work[2 * i + 1];
    }
}
