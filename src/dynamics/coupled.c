/* Forces that hold reactions, such as sliding friction. With x the generalized force that they
 * give, x = F(x), where F solves for the reactions under x and evaluates the forces. Anderson's
 * mixing (Walker and Ni 2011) solves that: for a linear F it is GMRES, and so converges where plain
 * iteration diverges. It always starts from x = 0, so that the result depends on the state alone.
 */
#include "dynamics/rows.h"

#include "linear/vector.h"

enum { MOST_ITERATIONS = 80 };
static const double CONVERGED = 2e-15, ACCEPTABLE = 1e-10;

typedef struct mixer {
    int n, depth;
    double *x, *force, *residual, *last_force, *last_residual;
    double *changes; /* pairs: an orthonormal change of the residual, and the change of F with it */
} mixer;

static void evaluate_forces(lg_dynamics *d, const mixer *m)
{
    const lg_system *system = d->system;
    double *solution = d->solution.at;
    lg_copy(d->solver->structure->size, solution, d->vector.at);
    lg_add_multiple(m->n, solution, 1, m->x);
    lg_rows_respond(d, solution, true);
    lg_clear(m->n, m->force);
    if (d->extra.react) {
        d->extra.react(d->extra.self, solution + system->structure->size, m->force);
    }
    d->banks[LG_BANK_VECTOR] = m->force;
    lg_dynamics_run(d, LG_PROGRAM_COUPLED);
    d->banks[LG_BANK_VECTOR] = d->vector.at;
}

/* Adds the latest change to the history. False if it says nothing new. */
static bool remember(mixer *m)
{
    int n = m->n;
    double *q = m->changes + 2 * (size_t)m->depth * n;
    for (int j = 0; j < n; j++) {
        q[j] = m->residual[j] - m->last_residual[j];
        q[n + j] = m->force[j] - m->last_force[j];
    }
    double before = lg_dot(n, q, q);
    for (int k = 0; k < m->depth; k++) {
        const double *older = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(2 * n, q, -lg_dot(n, q, older), older);
    }
    double after = lg_dot(n, q, q);
    if (!(after > 1e-12 * before)) {
        return false;
    }
    for (int j = 0; j < 2 * n; j++) {
        q[j] /= sqrt(after);
    }
    m->depth++;
    return true;
}

static void mix(mixer *m, bool has_last)
{
    int n = m->n;
    if (has_last && (m->depth == LG_MIXING_DEPTH || !remember(m))) {
        m->depth = 0;
        remember(m);
    }
    lg_copy(n, m->last_force, m->force);
    lg_copy(n, m->last_residual, m->residual);
    lg_copy(n, m->x, m->force);
    for (int k = 0; k < m->depth; k++) {
        const double *q = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(n, m->x, -lg_dot(n, q, m->residual), q + n);
    }
}

int lg_rows_respond_coupled(lg_dynamics *d)
{
    size_t n = (size_t)d->system->velocities;
    double *work = d->mixing.at, previous = INFINITY;
    mixer m = {(int)n, 0, work, work + n, work + 2 * n, work + 3 * n, work + 4 * n, work + 5 * n};
    lg_clear(m.n, m.x);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        evaluate_forces(d, &m);
        double size = 0;
        for (int j = 0; j < m.n; j++) {
            m.residual[j] = (m.force[j] - m.x[j]) * d->unit[j];
            size = lg_larger((fabs(m.force[j]) + fabs(d->vector.at[j])) * d->unit[j], size);
        }
        double error = sqrt(lg_dot(m.n, m.residual, m.residual));
        int undefined = lg_first_not_finite(m.n, m.residual);
        if (undefined >= 0 && iteration == 0) {
            d->banks[LG_BANK_RATE][d->system->positions + undefined] = NAN;
            return LG_RETRY;
        }
        if (error <= CONVERGED * size || (error <= ACCEPTABLE * size && error > previous / 2)) {
            return LG_OK;
        }
        previous = error;
        mix(&m, iteration > 0);
    }
    d->unsolvable = true;
    return LG_RETRY;
}
