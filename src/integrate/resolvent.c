#include "integrate/resolvent.h"

#include "base/digest.h"
#include "linear/vector.h"

#include <stdlib.h>

/* Pivots are chosen again once sigma has changed by this factor. */
static const double SHIFT_RANGE = 100;

bool lg_resolvent_init(lg_resolvent *r, lg_dynamics *dynamics, lg_pivot_origin *origin)
{
    const lg_system *system = dynamics->system;
    *r = (lg_resolvent){.dynamics = dynamics,
                        .origin = origin,
                        .origin_bytes = lg_pivot_origin_bytes(system->length)};
    r->chosen = lg_pool_take(&r->pool, 1, r->origin_bytes);

    r->dydt = LG_TAKE(&r->pool, double, system->length);
    r->loads = LG_TAKE(&r->pool, double, system->velocities);
    return !r->pool.failed;
}

void lg_resolvent_release(lg_resolvent *resolvent)
{
    lg_pencil_release(&resolvent->pencil);
    lg_linearization_release(&resolvent->linearization);
    free(resolvent->rows.at);
    free(resolvent->columns.at);
    free(resolvent->rates.at);
    free(resolvent->matrix.at);
    free(resolvent->lack.at);
    free(resolvent->work.at);
    lg_pool_clear(&resolvent->pool);
}

static uint64_t hash_modes(const lg_dynamics *d)
{
    const lg_system *system = d->system;
    uint64_t hash = 1;
    for (int i = LG_DATA_PARAMETERS; i < system->data_count; i++) {
        hash = lg_digest_number(hash, d->banks.data[i], 0);
    }
    for (int r = 0; r < d->rows.solver->rows; r++) {
        hash = lg_digest_word(hash, d->rows.solver->omit[system->velocities + r]);
    }
    for (int r = 0; r < d->rows.extra.count; r++) {
        hash = lg_digest_word(hash, (uint64_t)d->rows.extra.start[r + 1]);
        for (int p = d->rows.extra.start[r]; p < d->rows.extra.start[r + 1]; p++) {
            hash = lg_digest_word(hash, (uint64_t)d->rows.extra.column[p]);
        }
    }
    return hash | 1U;
}

/* The place in the pencil of entry k: of the diagonal first, and then of the linearization. */
static lg_entry place_of(const lg_linearization *l, int k)
{
    lg_entry entry = k < l->unknowns ? (lg_entry){k, k, 0} : l->entries.at[k - l->unknowns];
    entry.column -= entry.column < l->unknowns ? 0 : l->unknowns;
    return entry;
}

/* Makes the pencil's pattern that of the linearization. */
static bool lay_out(lg_resolvent *r)
{
    const lg_linearization *l = &r->linearization;
    int size = l->unknowns, count = size + l->entries.count;
    if (!LG_RESERVE(r->rows, count) || !LG_RESERVE(r->columns, count) ||
        !LG_RESERVE(r->rates, count) || !LG_RESERVE(r->work, 3LL * size) ||
        !LG_RESERVE(r->lack, r->dynamics->rows.solver->rows) ||
        !LG_RESERVE(r->matrix, lg_pattern_entries(&r->dynamics->rows.solver->structure->pattern))) {
        return false;
    }
    bool changed = !r->pencil.symbolic || r->pencil.size != size || r->rows.count != count;
    for (int k = 0; k < count; k++) {
        lg_entry entry = place_of(l, k);
        changed = changed || r->rows.at[k] != entry.row || r->columns.at[k] != entry.column;
        r->rows.at[k] = entry.row;
        r->columns.at[k] = entry.column;
    }
    r->rows.count = count;
    if (changed) {
        lg_pencil_release(&r->pencil);
    }
    return !changed || lg_pencil_init(&r->pencil, size, count, r->rows.at, r->columns.at);
}

static bool has_moving_matrix(const lg_dynamics *d)
{
    return !d->system->mass_is_fixed || d->rows.solver->rows > 0;
}

/* Call just after evaluating f. Puts M, G, the forces and gamma in the dynamics' equations, and
 * adds gamma - G dv/dt to `lack`. That residual is rounding error from constraint loads, which a
 * long step would amplify. Near a singular position it comes from damping, and is left out. */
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

/* Fills A and B at a state. A derivative that is not finite, as of a root at 0, is left out:
 * Newton's method does without it. */
static int evaluate(lg_resolvent *r, double t, const double *y)
{
    const lg_linearization *l = &r->linearization;
    lg_pencil *pencil = &r->pencil;
    LG_TRY(lg_dynamics_derivative(r->dynamics, t, y, r->dydt));
    LG_TRY(lg_linearize(&r->linearization, r->dynamics));
    if (r->chosen->modes == 0 && !lay_out(r)) {
        return lg_no_memory(r->dynamics->error);
    }
    LG_ASSERT(r->rows.count == l->unknowns + l->entries.count);
    keep_equations(r);
    lg_clear(pencil->start[pencil->size], pencil->a);
    lg_clear(pencil->start[pencil->size], pencil->b);
    r->rates.count = 0;
    const int *home = pencil->home + l->unknowns;
    for (int k = 0; k < l->entries.count; k++) {
        lg_entry entry = l->entries.at[k];
        if (entry.value == 0 || !isfinite(entry.value)) {
            continue;
        }
        entry.column -= l->unknowns;
        (entry.column < 0 ? pencil->b : pencil->a)[home[k]] += entry.value;
        if (entry.column >= 0) {
            r->rates.at[r->rates.count++] = entry;
        }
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

int lg_resolvent_prepare(lg_resolvent *r, double t, const double *y, lg_shifts shifts)
{
    lg_pivot_origin *origin = r->origin;
    double *origin_y = (double *)(origin + 1), ratio = origin->shifts.real / shifts.real;
    uint64_t modes = hash_modes(r->dynamics);
    bool keeps = origin->modes == modes && ratio < SHIFT_RANGE && ratio > 1 / SHIFT_RANGE;
    bool is_loaded = keeps && memcmp((void *)r->chosen, (void *)origin, r->origin_bytes) != 0;
    if (r->chosen->modes != modes || is_loaded || origin->modes == 0) {
        r->chosen->modes = 0;
    }
    if (keeps && r->chosen->modes == 0) {
        bool met_singularity =
            r->dynamics->report.met_singularity; /* the original run did not evaluate there */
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
        lg_entry entry = r->rates.at[k];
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

void lg_resolvent_load_defect(lg_resolvent *r, const double *b, double *multipliers, bool has_guess,
                              double *side)
{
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

void lg_resolvent_solve(lg_resolvent *r, double *real, double *re, double *im)
{
    if (!r->singular) {
        lg_pencil_solve(&r->pencil, real, re, im);
        return;
    }
    lg_resolvent_solve_real(r, real);
    double a = r->shifts.complex_re, b = r->shifts.complex_im, square = a * a + b * b;
    for (int i = 0; i < r->pencil.size; i++) {
        double real_part = (a * re[i] + b * im[i]) / square;
        im[i] = (a * im[i] - b * re[i]) / square;
        re[i] = real_part;
    }
}
