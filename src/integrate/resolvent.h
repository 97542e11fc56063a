/* Solves (sigma - J) x = b for an implicit method, where J is the Jacobian of dy/dt = f(t, y).
 *
 * J is dense wherever there are constraints, so it is never formed. With F as in
 * dynamics/linearization.h, A = dF/d(dy/dt) and B = dF/d(y, lambda), the sparse system is (sigma A
 * + B) (x, mu) = A b.
 *
 * The pivots are kept from step to step. To make a replay bit-identical, the origin records the
 * state at which they were chosen, and they are chosen there again after a checkpoint load. */
#pragma once

#include "dynamics/linearization.h"
#include "linear/pencil.h"

#include <math.h>
#include <stdint.h>

/* Plain bytes, followed by a state y. All zero: no pivots have been chosen. */
typedef struct lg_pivot_origin {
    double t;
    lg_shifts shifts;
    uint64_t modes; /* a hash of the parameters, switches and rows */
} lg_pivot_origin;

typedef struct lg_resolvent {
    lg_dynamics *dynamics;
    lg_pivot_origin *origin; /* in the method's memory */
    lg_pivot_origin *chosen; /* the origin of the pivots that `pencil` has */
    size_t origin_bytes;
    lg_pencil pencil;
    lg_linearization linearization;
    lg_ints rows, columns; /* of the pencil's entries: the diagonal, then the linearization's */
    lg_entries rates;      /* the numbers of A that are not 0 */
    lg_doubles matrix;     /* M and G where J was taken */
    lg_doubles lack;       /* by row: gamma - G dv/dt there, which is rounding */
    double *loads;         /* by velocity: the size of its forces there */
    lg_doubles work;
    double *dydt;
    lg_shifts shifts;
    bool singular; /* then J is taken as 0 */
    lg_pool pool;
} lg_resolvent;

static inline size_t lg_pivot_origin_bytes(int length)
{
    return sizeof(lg_pivot_origin) + (size_t)length * sizeof(double);
}

/* False when out of memory; release it in either case. */
bool lg_resolvent_init(lg_resolvent *resolvent, lg_dynamics *dynamics, lg_pivot_origin *origin);
void lg_resolvent_release(lg_resolvent *resolvent);

/* Takes J at the state, and factors. It allocates only where the rows or the pivots change. */
int lg_resolvent_prepare(lg_resolvent *resolvent, double t, const double *y, lg_shifts shifts);
/* The next lg_resolvent_prepare chooses its pivots anew. */
void lg_resolvent_forget(lg_resolvent *resolvent);

/* |J[i][i]| for a state i, counting only its rate's direct dependence on the state. */
static inline double lg_resolvent_decay(const lg_resolvent *resolvent, int i)
{
    return fabs(resolvent->pencil.b[resolvent->pencil.home[i]]);
}

/* The vectors below have pencil.size numbers, for y and then for the rows; b has those for y. */

/* side = A b, for a defect b = f - du/dt of a path u at the state where J was taken. */
void lg_resolvent_load(const lg_resolvent *resolvent, const double *b, double *side);
/* The same at another state, just after f was evaluated there. It uses that state's M and G, so
 * side = -F(y, du/dt, guess), and a stiff force does not leak into the soft motions as the
 * mechanism turns. `multipliers` holds the guess, unless `has_guess` is false; afterwards it holds
 * those of f, to which mu is to be added. */
void lg_resolvent_load_defect(lg_resolvent *resolvent, const double *b, double *multipliers,
                              bool has_guess, double *side);
/* In place, side -> (x, mu). */
void lg_resolvent_solve_real(lg_resolvent *resolvent, double *side);
/* The same, and for the complex sigma too. */
void lg_resolvent_solve(lg_resolvent *resolvent, double *real, double *re, double *im);
