/* The partial derivatives of the equations that dynamics/linearization.h lists, without contacts.
 *
 * As the builder derives each part, it notes here what the part adds to each equation. Those
 * summands are differentiated into LG_PROGRAM_JACOBIAN, whose entries system->jacobian lists. All
 * of these do nothing unless the system needs LG_NEED_JACOBIAN.
 */
#pragma once

#include "derive/builder.h"

/* F[equation] += a b, or -= a b. */
void lg_jacobian_add(lg_builder *builder, int equation, lg_expr a, lg_expr b);
void lg_jacobian_subtract(lg_builder *builder, int equation, lg_expr a, lg_expr b);
/* Emits the derivatives of the summands so far. */
void lg_jacobian_derive(lg_builder *builder);
