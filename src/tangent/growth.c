/* Directions that are kept orthonormal, and how much they have grown (Benettin, Galgani, Giorgilli
 * and Strelcyn 1980). */
#include "tangent/state.h"

#include "linear/vector.h"

/* A jump has wiped a direction out if it leaves no more than this fraction across the others. */
static const double VANISHED = 1e-12;

int lg_directions_dimension(const lg_motion *motion)
{
    const lg_system *system = motion->system;
    const lg_row_set *rows = &motion->dynamics.rows;
    int dimension = 2 * system->velocities + system->states;
    for (int r = 0; r < rows->solver->rows; r++) {
        dimension -=
            rows->solver->omit[system->velocities + r] ? 0 : 1 + lg_rows_holonomic(rows, r);
    }
    return dimension;
}

/* Puts in `change` the weight of each entry of y in a product of directions. */
static void find_weights(const lg_directions *t)
{
    for (int i = 0; i < t->system->length; i++) {
        double unit = i < t->system->length - t->system->states
                          ? lg_scales_unit_of(&t->motion->dynamics.scale, i)
                          : 1;
        t->change[i] = 1 / (unit * unit);
    }
}

static double product(const lg_directions *t, lg_bundle x, int a, int b)
{
    double sum = 0;
    for (int i = 0; i < t->system->length; i++) {
        sum += t->change[i] * lg_bundle_row(x, i)[a] * lg_bundle_row(x, i)[b];
    }
    return sum;
}

/* Direction l becomes `keep` times itself, plus `factor` times another. */
static void combine(lg_bundle x, int rows, int l, double keep, double factor, int other)
{
    for (int i = 0; i < rows; i++) {
        double *row = lg_bundle_row(x, i);
        row[l] = keep * row[l] + factor * row[other];
    }
}

/* Gram and Schmidt's process. It does the same to `rates`, if those are given. */
static void orthonormalize(lg_directions *t, int first, lg_bundle x, double *rates, double least,
                           double *logarithms)
{
    lg_bundle rate = {rates, t->count};
    int n = rates ? t->system->length : 0;
    find_weights(t);
    for (int l = first; l < t->count; l++) {
        double floor = least > 0 ? least * lg_larger(sqrt(product(t, x, l, l)), 1) : 0;
        for (int other = first; other < l; other++) {
            double along = product(t, x, l, other);
            combine(x, t->rows, l, 1, -along, other);
            combine(rate, n, l, 1, -along, other);
        }
        double length = sqrt(product(t, x, l, l)), scale = length > floor ? 1 / length : 0;
        combine(x, t->rows, l, scale, 0, l);
        combine(rate, n, l, scale, 0, l);
        logarithms[l - first] += length > floor ? log(length) : -INFINITY;
    }
}

void lg_directions_renormalize(lg_directions *t, bool has_jumped)
{
    lg_carrier *c = &t->carrier;
    int first = t->first_growing;
    if (first == t->count) {
        return;
    }
    orthonormalize(t, first, t->x, c->has_rate ? c->rate : NULL, has_jumped ? VANISHED : 0,
                   t->growth);
    for (int i = 0; i < t->system->length; i++) {
        for (int l = first; l < t->count; l++) {
            c->size[(size_t)i * t->count + l] = fabs(lg_bundle_row(t->x, i)[l]);
        }
    }
}

/* The same numbers in (-1/2, 1/2) each time (Knuth's linear congruence). */
static double scatter(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(*seed >> 11U) * 0x1p-53 - 0.5;
}

int lg_directions_span(lg_directions *t, int first)
{
    const lg_system *system = t->system;
    lg_dynamics *d = &t->motion->dynamics;
    int nq = system->positions, nv = system->velocities;
    uint64_t seed = 1;
    for (int l = first; l < t->count; l++) {
        for (int j = 0; j < nv; j++) {
            t->change[j] = scatter(&seed) * d->scale.unit[j];
        }
        lg_banks_look(&d->banks, t->motion->progress.t, t->motion->y);
        lg_banks_run_with(&d->banks, LG_PROGRAM_DISPLACE, LG_BANK_VECTOR, t->change);
        for (int i = 0; i < system->length; i++) {
            t->state[i] = i < nq ? d->banks.out[i]
                                 : scatter(&seed) * (i < nq + nv ? d->scale.unit[i - nq] : 1);
        }
        lg_directions_set(t, l, t->state);
    }
    LG_TRY(lg_directions_constrain(t));
    for (int pass = 0; pass < 2; pass++) {
        orthonormalize(t, first, t->x, NULL, VANISHED, t->numbers);
    }
    return LG_OK;
}

int lg_directions_begin_growth(lg_directions *t, int first)
{
    t->first_growing = first;
    lg_clear(t->count, t->growth);
    return lg_directions_span(t, first);
}

int lg_directions_growth(lg_directions *t, double time, double *logarithms)
{
    lg_copy(t->count - t->first_growing, logarithms, t->growth);
    if (t->carrier.is_showing) {
        LG_TRY(lg_directions_explain(t, time, lg_carrier_view(t, time, t->view)));
        orthonormalize(t, t->first_growing, t->view, NULL, 0, logarithms);
    }
    return LG_OK;
}
