/* Forces that hold reactions, such as sliding friction. With x the generalized force that they
 * give, x = F(x), where F solves for the reactions under x and evaluates the forces. Anderson's
 * mixing solves that. It always starts from x = 0, so that the result depends on the state alone.
 * Friction that reads |reaction| may allow a second solution, with the reaction reversed. Starting
 * on F's tangent gives the one that grows out of the frictionless motion.
 */
#include "dynamics/dynamics.h"

#include "linear/anderson.h"
#include "linear/vector.h"

enum { MOST_ITERATIONS = 80 };
/* The iteration ends at rounding, or below ACCEPTABLE once it has stopped improving. */
static const double CONVERGED = 2e-15, ACCEPTABLE = 1e-10;

static void evaluate_forces(lg_dynamics *d, const lg_anderson *m, const double *x)
{
    const lg_system *system = d->system;
    double *solution = d->work.solution.at;
    lg_copy(d->rows.solver->structure->size, solution, d->equations.vector.at);
    lg_add_multiple(m->n, solution, 1, x);
    lg_dynamics_respond(d, solution, true);
    lg_clear(m->n, m->image);
    if (d->rows.extra.react) {
        d->rows.extra.react(d->rows.extra.self, solution + system->structure->size, m->image);
    }
    lg_banks_run_with(&d->banks, LG_PROGRAM_COUPLED, LG_BANK_VECTOR, m->image);
}

int lg_dynamics_respond_coupled(lg_dynamics *d, bool unrolled)
{
    double *x = d->work.iterates.at, previous = INFINITY, load = 0;
    lg_anderson m = lg_anderson_start(d->system->velocities, x + d->system->velocities);
    lg_clear(m.n, x);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        if (unrolled) {
            lg_copy(m.n, m.image, x);
            lg_equations_run(d, LG_UNROLLED_ACCELERATE, m.image);
        } else {
            evaluate_forces(d, &m, x);
        }
        double size = 0;
        for (int j = 0; j < m.n; j++) {
            m.residual[j] = (m.image[j] - x[j]) * d->scale.unit[j];
            size = lg_larger(
                (fabs(m.image[j]) + fabs(d->equations.vector.at[j])) * d->scale.unit[j], size);
        }
        double error = sqrt(lg_dot(m.n, m.residual, m.residual));
        int undefined = lg_first_not_finite(m.n, m.residual);
        if (undefined >= 0 && iteration == 0) {
            d->banks.at[LG_BANK_RATE][d->system->positions + undefined] = NAN;
            return LG_RETRY;
        }
        load = iteration == 0 ? size : load;
        if (error <= CONVERGED * size || (error <= ACCEPTABLE * size && error > previous / 2)) {
            /* Forces so large that the load is lost in their error balance nothing. */
            return ACCEPTABLE * size <= load ? LG_OK : LG_FAILED;
        }
        if (iteration == 0 && (d->system->has_coupled_forces || d->rows.extra.reads_reactions)) {
            lg_anderson_begin_on_tangent(&m, x, 1);
        }
        previous = m.has_last ? error : INFINITY; /* a step with no history need not improve */
        lg_anderson_advance(&m, x);
    }
    return LG_FAILED;
}
