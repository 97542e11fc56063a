/* Lagrange's equations as whole expressions, one for each velocity, with the parts that are enabled
 * at the start:
 *
 *     d/dt dL/dv - N' dL/dq - dL/dv x omega  =  Q + G' lambda
 *
 * The solver keeps M, f and G apart, as programs. This form is for differentiating and for reading.
 */
#pragma once

#include "dynamics/system.h"

static inline bool lg_part_acts(const lg_system *system, int part)
{
    return system->present[part] && system->model->parts.at[part].enabled;
}

/* Fills the two sides. With `interfaces`, the right one also holds the forces of m:impact's gaps
 * and of m:friction. A failure is kept in the graph. */
void lg_balance_derive(const lg_system *system, bool interfaces, lg_expr *left, lg_expr *right);

/* A row as it binds the velocities: its time derivative, or itself if it is nonholonomic. */
lg_expr lg_balance_row_rate(const lg_system *system, int row);
