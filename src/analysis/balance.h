/* Lagrange's equations as whole expressions, one for each velocity, with the parts that are enabled
 * at the start:
 *
 *     d/dt dL/dv - N' dL/dq - dL/dv x omega  =  Q + G' lambda
 *
 * The solver keeps M, f and G apart, as programs. This form is for differentiating and for reading.
 */
#pragma once

#include "derive/system.h"

static inline bool lg_part_acts(const lg_system *system, int part)
{
    return system->present[part] && system->model->parts.at[part].enabled;
}

/* Fills the two sides. `for_reading` adds the forces of m:impact's gaps and of m:friction, and
 * shortens turns before it differentiates. A failure is kept in the graph. */
void lg_balance_derive(const lg_system *system, bool for_reading, lg_expr *left, lg_expr *right);

/* Lets the position that counts a spatial hinge's turns stand for the turn's long formula. Their
 * rates agree, but their values need not, so this is for printing only. */
void lg_balance_shorten_turns(lg_graph *graph, int count, lg_expr *expressions);

/* A row as it binds the velocities: its time derivative, or itself if it is nonholonomic. */
lg_expr lg_balance_row_rate(const lg_system *system, int row);
