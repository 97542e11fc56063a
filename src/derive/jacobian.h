/* The partial derivatives of the equations that dynamics/linearization.h lists, without contacts.
 *
 * As the deriver derives each part, it notes here what the part adds to each equation. Those
 * summands are differentiated into LG_PROGRAM_JACOBIAN, whose entries system->jacobian lists. All
 * of these do nothing unless the system needs LG_NEED_JACOBIAN. */
#pragma once

#include "derive/deriver.h"

/* F[equation] += a b, or -= a b. */
void lg_jacobian_add(lg_deriver *deriver, int equation, lg_expr a, lg_expr b);
void lg_jacobian_subtract(lg_deriver *deriver, int equation, lg_expr a, lg_expr b);
/* Emits the derivatives of the summands so far. */
void lg_jacobian_derive(lg_deriver *deriver);
