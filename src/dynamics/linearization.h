/* The exact sparse derivative of the equations of motion at a state, with the modes held and the
 * contacts included. Radau, statics, modes and linear models all use it. Derivatives along a motion
 * do not; tangent/equations.c says why.
 *
 * The unknowns are y, the multipliers of the rows in force, and the forces that contacts report.
 * Each has one equation, in the same order, of F(y, dy/dt, lambda, parameters) = 0:
 *
 *     dq/dt - N v     M dv/dt - f - G' lambda     ds/dt - r     G dv/dt - gamma     force - its law
 *
 * The equation of an omitted row is lambda = 0. With LG_NEED_TANGENT, further equations follow:
 * the value of each row, then the rate of each.
 *
 * The columns are the unknowns, then dy/dt, then with LG_NEED_TANGENT the parameters. */
#pragma once

#include "dynamics/dynamics.h"
#include "linear/sparse.h"

/* Starts as {0}. */
typedef struct lg_linearization {
    lg_dynamics *dynamics;
    int unknowns;
    /* Their places depend on the modes alone, so zeros are listed too. A derivative that does not
     * exist is NaN or infinite. */
    lg_entries entries;
    lg_doubles values, work;
} lg_linearization;

/* At the solved state that the banks show, as after lg_dynamics_derivative. The system must have
 * LG_NEED_JACOBIAN. It allocates only where the modes or the limits below are new. */
int lg_linearize(lg_linearization *linearization, lg_dynamics *dynamics);
void lg_linearization_release(lg_linearization *linearization);

/* The column of the variable at a place in the banks. */
static inline int lg_linearization_column(const lg_linearization *linearization, lg_place place)
{
    const lg_dynamics *d = linearization->dynamics;
    int index = lg_place_index(place), length = d->system->length;
    switch (lg_place_bank(place)) {
    case LG_BANK_STATE:
        return index;
    case LG_BANK_MULTIPLIER:
        return length + index + (index < d->system->row_count ? 0 : d->rows.extra.count);
    case LG_BANK_RATE:
        return linearization->unknowns + index;
    default:
        return linearization->unknowns + length + index - LG_DATA_PARAMETERS;
    }
}

/* The equation of a row's value, or of its rate. */
static inline int lg_linearization_error(const lg_linearization *linearization, lg_level level,
                                         int row)
{
    return linearization->unknowns + (int)level * linearization->dynamics->rows.solver->rows + row;
}

/* Evaluates `count` derivatives on the banks: those of `output`, or if that is null, those of
 * LG_PROGRAM_JACOBIAN. Where a formula gives 0/0, as that of |v| v does at rest, the value becomes
 * its limit, or stays NaN if it has none. */
int lg_evaluate_limits(lg_banks *banks, const lg_output *output, int count, double *values,
                       lg_doubles *work);
