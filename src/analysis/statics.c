#include "analysis/statics.h"

#include "linear/vector.h"

#include <stdlib.h>

static void mark_settling_states(lg_statics *s)
{
    const lg_system *system = s->motion->system;
    for (int k = 0; k < system->jacobian.count; k++) {
        lg_place read = system->jacobian.at[k].variable;
        int state = lg_place_index(read) - (system->length - system->states);
        if (lg_place_bank(read) == LG_BANK_STATE && state >= 0) {
            s->settles[state] = lg_depends(&system->model->graph, system->state_rates[state],
                                           LG_POSITION | LG_STATE | LG_MULTIPLIER);
        }
    }
}

int lg_statics_init(lg_statics *s, lg_motion *motion)
{
    const lg_system *system = motion->system;
    int nv = system->velocities, n = nv + system->states;
    *s = (lg_statics){.motion = motion, .freedoms = n};
    motion->dynamics.error = motion->dynamics.banks.error = &system->model->error;
    s->force = LG_TAKE(&s->pool, double, n);
    s->balance = LG_TAKE(&s->pool, double, 2 * system->length);
    s->unit = LG_TAKE(&s->pool, double, n);
    s->step = LG_TAKE(&s->pool, double, n);
    s->mass = LG_TAKE(&s->pool, double, nv);
    s->settles = LG_TAKE(&s->pool, bool, system->states);
    LG_NEED_MEMORY(&system->model->error, !s->pool.failed);
    for (int j = 0; j < n; j++) {
        double value = fabs(motion->y[system->positions + j]);
        s->unit[j] = j < nv ? motion->dynamics.scale.unit[j] : value > 0 ? value : 1;
    }
    mark_settling_states(s);
    return LG_OK;
}

void lg_statics_release(lg_statics *statics)
{
    lg_variation_release(&statics->variation);
    free(statics->matrix.at);
    free(statics->solution.at);
    lg_pool_clear(&statics->pool);
}

/* Leaves in the banks the reactions of a start from rest, and no accelerations. */
static int find_reactions(lg_statics *s, bool against_step)
{
    lg_motion *motion = s->motion;
    lg_dynamics *d = &motion->dynamics;
    int nv = motion->system->velocities;
    double *y = motion->y, *v = y + motion->system->positions;
    lg_impacts impacts;
    lg_clear(nv, v);
    lg_dynamics_hold_switches(d, 0, y);
    if (motion->contacts) {
        LG_TRY(lg_contacts_start(motion->contacts, 0, y));
        LG_TRY(against_step
                   ? lg_contacts_settle_against(motion->contacts, y, s->step)
                   : lg_contacts_settle(motion->contacts, 0, y, 1, LG_SETTLE_DISTURBED, &impacts));
        lg_clear(nv, v);
    } else {
        LG_TRY(lg_dynamics_choose_rows(d, 0, y));
    }
    LG_TRY(lg_dynamics_reactions(d, 0, y));
    LG_TRY(lg_dynamics_factor(d, d->rows.solver, 0, y));
    /* The part of the reactions that accelerates the drivers is taken out. */
    lg_clear(nv, d->equations.vector.at);
    lg_dynamics_solve(d, d->rows.solver, d->equations.vector.at);
    lg_add_multiple(motion->system->row_count, d->banks.multipliers, -1,
                    d->equations.vector.at + nv);
    lg_clear(nv, d->banks.rate + motion->system->positions);
    return LG_OK;
}

/* Sets `mass`, `pace` and `work`. `load` is the work of all contact forces over a natural step; it
 * is added to every velocity's force, since any contact may carry it. */
static void find_pace(lg_statics *s, double load)
{
    const lg_entries *laws = &s->variation.laws;
    int nv = s->motion->system->velocities;
    lg_clear(nv, s->mass);
    for (int k = 0; k < laws->count; k++) {
        if (laws->at[k].row < nv && laws->at[k].column == s->variation.width + laws->at[k].row) {
            s->mass[laws->at[k].row] += laws->at[k].value;
        }
    }
    const double *sizes = s->balance + s->motion->system->length + s->motion->system->positions;
    s->pace = s->work = 0;
    for (int j = 0; j < s->freedoms; j++) {
        double size = sizes[j] + (j < nv ? load / s->unit[j] : 0);
        size = (isfinite(size) ? fmax(size, fabs(s->force[j])) : fabs(s->force[j])) / s->unit[j];
        s->work = lg_larger(j < nv ? size * s->unit[j] * s->unit[j] : 0, s->work);
        if (j < nv ? s->mass[j] > 0 : s->settles[j - nv]) {
            s->pace = lg_larger(j < nv ? size / s->mass[j] : size * size, s->pace);
        }
    }
    s->pace = s->pace > 0 ? s->pace : 1;
}

int lg_statics_evaluate(lg_statics *s, bool against_step)
{
    lg_dynamics *d = &s->motion->dynamics;
    const lg_system *system = d->system;
    LG_TRY(find_reactions(s, against_step));
    LG_TRY(lg_variation_evaluate(&s->variation, d, LG_POSITION | LG_STATE));
    lg_clear(2 * system->length, s->balance);
    lg_banks_run_with(&d->banks, LG_PROGRAM_BALANCE, LG_BANK_OUT, s->balance);
    lg_clear(s->freedoms, s->force);
    if (s->motion->contacts) {
        lg_contacts_add_forces(s->motion->contacts, s->force);
    }
    double load = 0;
    for (int j = 0; j < s->freedoms; j++) {
        load += fabs(s->force[j]) * s->unit[j];
        s->force[j] -= s->balance[system->positions + j];
    }
    find_pace(s, load);
    return lg_first_not_finite(s->freedoms, s->force) < 0 ? LG_OK : LG_RETRY;
}

/* The unknowns are the variation's, with the step for the accelerations, and then the states. */
static void add_entry(lg_statics *s, int row, int column, double value)
{
    const lg_variation *variation = &s->variation;
    int nv = s->motion->system->velocities;
    lg_entries_add(&s->matrix, row,
                   column < nv                 ? column
                   : column < variation->width ? variation->unknowns + column - 2 * nv
                                               : column - variation->width,
                   value);
}

/* The sigma term uses only M's diagonal, so that a neutral coordinate keeps its value. With
 * contacts it uses all of M, since their modes were chosen from the accelerations. */
static void add_laws(lg_statics *s, double sigma)
{
    const lg_variation *variation = &s->variation;
    const lg_system *system = s->motion->system;
    int nv = system->velocities;
    for (int k = 0; k < variation->laws.count; k++) {
        lg_entry entry = variation->laws.at[k];
        int unknown = entry.column - variation->width, slot = entry.row - nv;
        bool is_row = slot >= 0 && slot < s->motion->dynamics.rows.solver->rows;
        if (unknown < 0 ? !is_row : unknown >= nv || is_row) {
            add_entry(s, entry.row, entry.column, entry.value);
        } else if (unknown >= 0 && slot < 0 && (unknown == entry.row || s->motion->contacts)) {
            add_entry(s, entry.row, entry.column, sigma * entry.value);
        }
    }
    for (int k = 0; k < variation->gaps.count; k++) {
        lg_entry entry = variation->gaps.at[k];
        if (entry.column >= nv && !s->motion->dynamics.rows.solver->omit[nv + entry.row]) {
            add_entry(s, nv + entry.row, entry.column, entry.value);
        }
    }
}

int lg_statics_solve(lg_statics *s, double softness)
{
    const lg_system *system = s->motion->system;
    int nv = system->velocities, first_state = s->variation.unknowns;
    int size = first_state + system->states;
    LG_NEED_MEMORY(&system->model->error, LG_RESERVE(s->solution, size + 1));
    double *x = s->solution.at, sigma = softness * s->pace;
    lg_clear(size, x);
    lg_copy(nv, x, s->force);
    s->matrix.count = 0;
    add_laws(s, sigma);
    for (int i = 0; i < system->states; i++) {
        lg_entries_add(&s->matrix, first_state + i, first_state + i, sqrt(sigma));
        x[first_state + i] = s->settles[i] ? s->force[nv + i] : 0;
    }
    for (int k = 0; k < s->variation.state_rates.count; k++) {
        lg_entry entry = s->variation.state_rates.at[k];
        int unknown = entry.column - s->variation.width;
        if (s->settles[entry.row] && (unknown < 0 || unknown >= nv)) { /* nothing accelerates */
            add_entry(s, first_state + entry.row, entry.column, -entry.value);
        }
    }
    lg_lu *lu = NULL;
    int status = lg_lu_new(&s->matrix, 0, size, &lu);
    if (status == LG_OK) {
        lg_lu_solve(lu, false, x);
        lg_copy(nv, s->step, x);
        lg_copy(system->states, s->step + nv, x + first_state);
        status = lg_first_not_finite(size, x) < 0 ? LG_OK : LG_RETRY;
    }
    lg_lu_free(lu);
    return status == LG_NO_MEMORY ? lg_no_memory(&system->model->error) : status;
}
