/* The exact sparse Jacobian of the equations of motion in implicit form, F(y, dy/dt, lambda) = 0:
 *
 *     dq/dt - N v      M dv/dt - f - G' lambda      ds/dt - r      G dv/dt - gamma
 *
 * Equations are numbered as the entries of y and then the rows; so are the unknowns y and lambda.
 * system->jacobian lists the entries, and LG_PROGRAM_JACOBIAN computes them on banks that show a
 * solved state. Entries in one place add up. The unit derivatives by dq/dt and ds/dt are not
 * listed, nor is anything that belongs to the contacts.
 */
#pragma once

#include "derive/builder.h"

/* These three do nothing unless the builder derives the Jacobian. */

/* F[equation] -= a b */
void lg_jacobian_subtract(lg_builder *builder, int equation, lg_expr a, lg_expr b);
/* F[equation] += the partial's value times the rate of its variable */
void lg_jacobian_add_product(lg_builder *builder, int equation, lg_partial partial);
/* Emits the derivatives of what those have gathered. */
void lg_jacobian_derive(lg_builder *builder);
