#include "integrate/resolvent.h"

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
    return !r->pool.failed;
}

void lg_resolvent_release(lg_resolvent *resolvent)
{
    lg_pencil_release(&resolvent->pencil);
    free(resolvent->rows.at);
    free(resolvent->columns.at);
    free(resolvent->rates.at);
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
        memcpy(&bits, &d->data[i], sizeof bits);
        hash = mix(hash, bits);
    }
    for (int r = 0; r < d->solver->rows; r++) {
        hash = mix(hash, d->solver->omit[system->velocities + r]);
    }
    for (int r = 0; r < d->extra.count; r++) {
        hash = mix(hash, (uint64_t)d->extra.start[r + 1]);
        for (int p = d->extra.start[r]; p < d->extra.start[r + 1]; p++) {
            hash = mix(hash, (uint64_t)d->extra.column[p]);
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
    const lg_extra_rows *extra = &r->dynamics->extra;
    int own = system->length + system->row_count, size = own + extra->count, k = 0;
    long long count =
        size + system->jacobian.count + (extra->count > 0 ? 2LL * extra->start[extra->count] : 0);
    if (!LG_RESERVE(r->rows, count) || !LG_RESERVE(r->columns, count) ||
        !LG_RESERVE(r->rates, count) || !LG_RESERVE(r->work, 2LL * size)) {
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
    return i >= d->system->length && d->solver->omit[d->system->velocities + i - d->system->length];
}

/* An infinite derivative, as of a root at 0, is left out: Newton's method does without it. */
static inline void add_entry(lg_resolvent *r, int k, double value, bool by_rate)
{
    int row = r->rows.at[k], column = r->columns.at[k];
    if (value == 0 || !isfinite(value) ||
        (r->dynamics->solver->omitted > 0 &&
         (is_omitted(r->dynamics, row) || is_omitted(r->dynamics, column)))) {
        return;
    }
    (by_rate ? r->pencil.a : r->pencil.b)[r->pencil.home[k]] += value;
    if (by_rate) {
        r->rates.at[r->rates.count++] = (lg_rate_entry){row, column, value};
    }
}

static int evaluate(lg_resolvent *r, double t, const double *y)
{
    lg_dynamics *d = r->dynamics;
    const lg_system *system = d->system;
    lg_pencil *pencil = &r->pencil;
    LG_TRY(lg_dynamics_derivative(d, t, y, r->dydt));
    d->banks[LG_BANK_OUT] = r->entries;
    lg_dynamics_run(d, LG_PROGRAM_JACOBIAN);
    d->banks[LG_BANK_OUT] = d->out;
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
    const double *gradient = d->matrix.at + lg_pattern_entries(&system->structure->pattern);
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
        LG_TRY(evaluate(r, origin->t, origin_y));
        LG_TRY(choose_pivots(r));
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

void lg_resolvent_solve_real(lg_resolvent *resolvent, double *x)
{
    lg_resolvent *r = resolvent;
    int n = r->dynamics->system->length;
    if (r->singular) {
        for (int i = 0; i < n; i++) {
            x[i] /= r->shifts.real;
        }
        return;
    }
    lg_clear(r->pencil.size, r->work.at);
    for (int k = 0; k < r->rates.count; k++) {
        lg_rate_entry entry = r->rates.at[k];
        r->work.at[entry.row] += entry.value * x[entry.column];
    }
    lg_pencil_solve_real(&r->pencil, r->work.at);
    lg_copy(n, x, r->work.at);
}

void lg_resolvent_solve_complex(lg_resolvent *resolvent, double *re, double *im)
{
    lg_resolvent *r = resolvent;
    size_t n = (size_t)r->dynamics->system->length;
    double *work = r->work.at;
    if (r->singular) {
        double a = r->shifts.complex_re, b = r->shifts.complex_im, square = a * a + b * b;
        for (size_t i = 0; i < n; i++) {
            double real_part = (a * re[i] + b * im[i]) / square;
            im[i] = (a * im[i] - b * re[i]) / square;
            re[i] = real_part;
        }
        return;
    }
    lg_clear(2 * r->pencil.size, work);
    for (int k = 0; k < r->rates.count; k++) {
        lg_rate_entry entry = r->rates.at[k];
        work[2 * (size_t)entry.row] += entry.value * re[entry.column];
        work[2 * (size_t)entry.row + 1] += entry.value * im[entry.column];
    }
    lg_pencil_solve_complex(&r->pencil, work);
    for (size_t i = 0; i < n; i++) {
        re[i] = work[2 * i];
        im[i] = work[2 * i + 1];
    }
}
