/* The derivative of one of a small system's unrolled programs, for many directions at once.
 *
 * A program of plain numbers finds the coefficients once. Each further register is then a short sum
 * of coefficients times earlier registers, with the directions side by side in vector lanes. So the
 * directions share the factorization that the unrolled program holds. */
#pragma once

#include "dynamics/banks.h"
#include "linear/bundle.h"
#include "tangent/slopes.h"

#include <stdatomic.h>

typedef struct lg_linear_term {
    int coefficient, source;
} lg_linear_term;

/* The first registers are the known rows of a direction. The last are the results. */
typedef struct lg_linear_code {
    lg_program
        *program; /* to OUT: the cancellation, then the coefficients; null if there is none */
    _Atomic(lg_kernel) kernel;
    lg_program *sums; /* the terms below for four lanes, to be made machine code; or null */
    _Atomic(lg_kernel) sums_kernel; /* null until then */
    int known, results, coefficient_count;
    lg_ints ends; /* by further register: one past its last term, of which it has at least one */
    LG_LIST(lg_linear_term) terms;
} lg_linear_code;

/* For the first `count` numbers that a program stores in a bank. The lifter must be new, and
 * outlive the code. It reports in the model's error. Release the code in any case. */
int lg_linear_code_init(lg_linear_code *code, lg_lifter *lifter, lg_program_id id, int bank,
                        int count);
void lg_linear_code_release(lg_linear_code *code);
/* The doubles of workspace that a run needs. */
size_t lg_linear_code_room(const lg_linear_code *code);

/* At the banks' state. `y` has the directions' rows of y, and `x` the others. The results may go
 * to y. False if the general solve must be asked, since a pivot cancels or a number is not finite.
 */
bool lg_linear_code_run(const lg_linear_code *code, lg_banks *banks, const double *y, lg_bundle x,
                        double *results, double *room);
