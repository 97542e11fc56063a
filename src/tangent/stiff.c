/* A step of the directions by Radau IIA, for stiff motions. Their equations are linear, so the
 * three stages are one sparse solve. Its unknowns are each stage's own, with the increment z of y
 * in place of dy/dt. The error is estimated as in integrate/radau.c. */
#include "tangent/state.h"

#include "integrate/radau_tableau.h"
#include "linear/vector.h"

static void add_stage(lg_directions *t, int stage)
{
    lg_entries *all = &t->carrier.stages.entries;
    const lg_entries *own = &t->rates.entries;
    int n = t->system->length, size = t->rates.size, base = stage * size;
    for (const lg_entry *e = own->at; e < own->at + own->count; e++) {
        int unknown = e->column - t->known;
        if (unknown < 0) {
            lg_entries_add(all, base + e->row, e->column, e->value);
        }
        if (e->column < n || unknown >= n) {
            lg_entries_add(all, base + e->row, base + (unknown < 0 ? t->known : 0) + e->column,
                           e->value);
        }
        for (int other = 0; other < STAGES && unknown >= 0 && unknown < n; other++) {
            lg_entries_add(all, base + e->row, other * size + e->column,
                           e->value * W[stage][other] / t->carrier.step.h);
        }
    }
    all->failed |= own->failed;
}

/* Solves (gamma / h - J) e = w, which damps the stiff part of an error, into `errors`. */
static int filter_error(lg_directions *t, lg_bundle w)
{
    const lg_entries *own = &t->rates.entries;
    lg_entries *all = lg_assembly_begin(t, &t->carrier.errors, t->rates.size).entries;
    int n = t->system->length;
    for (const lg_entry *e = own->at; e < own->at + own->count; e++) {
        int unknown = e->column - t->known;
        if (e->column < n) {
            lg_entries_add(all, e->row, t->known + e->column, e->value);
        } else if (unknown >= n) {
            lg_entries_add(all, e->row, e->column, e->value);
        } else if (unknown >= 0) {
            lg_entries_add(all, e->row, e->column, e->value * EIGENVALUES.real / t->carrier.step.h);
            lg_entries_add(all, e->row, unknown, -e->value);
        }
    }
    return lg_bundle_solve(&t->carrier.errors, w);
}

int lg_stiff_attempt(lg_directions *t)
{
    lg_carrier *c = &t->carrier;
    lg_step *step = &c->step;
    lg_assembly_begin(t, &c->stages, 0);
    for (int stage = 0; stage < STAGES; stage++) {
        double time;
        LG_TRY(lg_carrier_locate(t, step->t + NODES[stage] * step->h, &time));
        LG_TRY(lg_directions_linearize(t, time, c->y));
        add_stage(t, stage);
    }
    c->stages.size = STAGES * t->rates.size;
    lg_copy(c->problem.length, t->x.at, step->y);
    LG_TRY(lg_bundle_solve(&c->stages, t->x));
    size_t stride = (size_t)t->rates.size * (size_t)t->count;
    double *w = t->view.at;
    for (int i = 0; i < c->problem.length; i++) {
        const double *z = c->stages.solution.at + i;
        double increments[STAGES] = {z[0], z[stride], z[2 * stride]};
        double *powers = c->path.coefficients + (size_t)i * LG_PATH_TERMS;
        powers[0] = step->y[i];
        for (int k = 0; k < STAGES; k++) {
            powers[1 + k] = lg_dot(STAGES, TO_POWERS[k], increments);
        }
        step->y_new[i] = step->y[i] + increments[STAGES - 1];
        w[i] = step->dydt[i] - powers[1] / step->h;
    }
    LG_TRY(filter_error(t, (lg_bundle){w, t->count}));
    c->problem.allowance(t, step->h, step->y_new, w);
    step->error = 0;
    for (int i = 0; i < c->problem.length; i++) {
        step->error = lg_larger(fabs(c->errors.solution.at[i]) / w[i], step->error);
    }
    /* The usual control for an estimate of order 3 (Hairer and Wanner, IV.8). */
    step->h_next = step->h * lg_smaller(lg_larger(0.9 / sqrt(sqrt(step->error)), 0.2), 6);
    return LG_OK;
}
