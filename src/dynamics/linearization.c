#include "dynamics/linearization.h"

#include "linear/vector.h"

#include <stdlib.h>

/* A limit is read at these two distances from the state's zeros. They are far below any model's
 * numbers, and far enough above underflow for their fourth powers. */
static const double DISTANCES[] = {1e-40, 1e-60};

static int evaluate(lg_banks *banks, const lg_output *output, double *values)
{
    if (output) {
        return lg_banks_read(banks, output, values);
    }
    lg_banks_run_with(banks, LG_PROGRAM_JACOBIAN, LG_BANK_OUT, values);
    return LG_OK;
}

int lg_evaluate_limits(lg_banks *banks, const lg_output *output, int count, double *values,
                       lg_doubles *work)
{
    LG_TRY(evaluate(banks, output, values));
    if (lg_first_not_finite(count, values) < 0) {
        return LG_OK;
    }
    LG_NEED_MEMORY(banks->error, LG_RESERVE(*work, 2LL * count + banks->system->length));
    double *y = banks->at[LG_BANK_STATE], *beside = work->at + 2 * (size_t)count;
    for (size_t side = 0; side < 2; side++) {
        for (int i = 0; i < banks->system->length; i++) { /* unequal, so that none cancel */
            beside[i] = y[i] == 0 ? DISTANCES[side] * (2 + sin(i + 1.0)) : y[i];
        }
        banks->at[LG_BANK_STATE] = beside;
        int status = evaluate(banks, output, work->at + side * count);
        banks->at[LG_BANK_STATE] = y;
        LG_TRY(status);
    }
    for (int k = 0; k < count; k++) { /* it falls to zero, stays level, or grows without bound */
        double near = fabs(work->at[k]), nearer = fabs(work->at[count + k]);
        if (!isfinite(values[k])) {
            values[k] = nearer < near / 2 ? 0 : nearer <= 1.01 * near ? work->at[count + k] : NAN;
        }
    }
    return LG_OK;
}

/* The system numbers its equations without the contacts'. */
static int renumber(const lg_linearization *l, int equation)
{
    const lg_system *system = l->dynamics->system;
    int rows = system->row_count, error = equation - system->length - rows;
    return error < 0 ? equation : lg_linearization_error(l, error / rows, error % rows);
}

static bool is_omitted(const lg_dynamics *d, int unknown)
{
    int row = unknown - d->system->length;
    return row >= 0 && row < d->rows.solver->rows &&
           d->rows.solver->omit[d->system->velocities + row];
}

static void hold_omitted_rows(lg_linearization *l)
{
    for (lg_entry *entry = l->entries.at; entry < l->entries.at + l->entries.count; entry++) {
        if (is_omitted(l->dynamics, entry->row) || is_omitted(l->dynamics, entry->column)) {
            entry->value = 0;
        }
    }
    for (int i = l->dynamics->system->length; i < l->unknowns; i++) {
        lg_entries_add(&l->entries, i, i, is_omitted(l->dynamics, i));
    }
}

int lg_linearize(lg_linearization *l, lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    const lg_extra_rows *extra = &dynamics->rows.extra;
    int count = system->jacobian.count, first_force = system->length + dynamics->rows.solver->rows;
    LG_ASSERT(system->needs & LG_NEED_JACOBIAN);
    l->dynamics = dynamics;
    l->unknowns = first_force + system->multiplier_count - system->row_count;
    LG_NEED_MEMORY(dynamics->error, LG_RESERVE(l->values, count) &&
                                        LG_RESERVE(l->entries, (long long)count + l->unknowns));
    LG_TRY(lg_evaluate_limits(&dynamics->banks, NULL, count, l->values.at, &l->work));
    lg_entry *entry = l->entries.at;
    for (int i = 0; i < system->length; i++) {
        if (i < system->positions || i >= system->length - system->states) {
            *entry++ = (lg_entry){i, l->unknowns + i, 1};
        }
    }
    for (int i = first_force; i < l->unknowns; i++) {
        *entry++ = (lg_entry){i, i, 1};
    }
    for (int k = 0; k < count; k++) {
        lg_jacobian_entry known = system->jacobian.at[k];
        *entry++ = (lg_entry){renumber(l, known.equation),
                              lg_linearization_column(l, known.variable), l->values.at[k]};
    }
    l->entries.count = (int)(entry - l->entries.at);
    if (extra->linearize) {
        extra->linearize(extra->self, l);
    }
    if (dynamics->rows.solver->omitted > 0) {
        hold_omitted_rows(l);
    }
    return l->entries.failed ? lg_no_memory(dynamics->error) : LG_OK;
}

void lg_linearization_release(lg_linearization *linearization)
{
    free(linearization->entries.at);
    free(linearization->values.at);
    free(linearization->work.at);
}
