/* Directions that are kept orthonormal, and how much they have grown (Benettin, Galgani, Giorgilli
 * and Strelcyn 1980). */
#include "tangent/state.h"

#include "base/random.h"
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

/* sums[l] = the product of one direction with each direction l from it on. */
static void multiply(const lg_directions *t, lg_bundle x, int one, double *sums)
{
    lg_clear(t->count - one, sums + one);
    for (int i = 0; i < t->system->length; i++) {
        const double *row = lg_bundle_row(x, i);
        lg_add_multiple(t->count - one, sums + one, t->change[i] * row[one], row + one);
    }
}

/* Scales one direction, and takes so many times it from each of those after it. */
static void remove_from_later(lg_bundle x, int rows, int count, int one, double scale,
                              const double *along)
{
    for (int i = 0; i < rows; i++) {
        double *row = lg_bundle_row(x, i);
        row[one] *= scale;
        lg_add_multiple(row[one] == 0 ? 0 : count - one - 1, row + one + 1, -scale * row[one],
                        along + one + 1);
    }
}

/* Gram and Schmidt's process. It does the same to the carrier's rates, `with_rates`. A direction
 * vanishes if no more than the fraction `least` of it is left, or of a unit if that is more. */
static void orthonormalize(lg_directions *t, int first, lg_bundle x, bool with_rates, double least,
                           double *logarithms)
{
    double *products = t->numbers, *floors = t->sizes;
    for (int i = 0; i < t->system->length; i++) {
        t->change[i] = 1 / (lg_directions_unit(t, i) * lg_directions_unit(t, i));
    }
    for (int l = first; l < t->count; l++) {
        if (least > 0) {
            multiply(t, x, l, products);
        }
        floors[l] = least > 0 ? least * lg_larger(sqrt(products[l]), 1) : 0;
    }
    /* A jump magnifies rounding, which must not pass for a direction that the modes forbid. */
    int room = least > 0 ? lg_directions_dimension(t->motion) : t->count;
    for (int l = first; l < t->count; l++) {
        multiply(t, x, l, products);
        double length = room > 0 ? sqrt(products[l]) : 0;
        double scale = length > floors[l] ? 1 / length : 0;
        room -= scale > 0;
        remove_from_later(x, t->rows, t->count, l, scale, products);
        remove_from_later((lg_bundle){t->carrier.rate, t->count},
                          with_rates ? t->system->length : 0, t->count, l, scale, products);
        if (logarithms && length > floors[l]) {
            logarithms[l - first] += log(length);
        }
    }
}

static bool has_vanished(const lg_directions *t, int direction)
{
    for (int i = 0; i < t->system->length; i++) {
        if (lg_bundle_row(t->x, i)[direction] != 0) {
            return false;
        }
    }
    return true;
}

void lg_directions_renormalize(lg_directions *t, double time, bool has_jumped)
{
    lg_carrier *c = &t->carrier;
    int first = t->first_growing;
    if (first == t->count) {
        return;
    }
    orthonormalize(t, first, t->x, c->has_rate, has_jumped ? VANISHED : 0, t->growth);
    for (int i = 0; i < t->system->length; i++) {
        for (int l = first; l < t->count; l++) {
            c->size[(size_t)i * t->count + l] = fabs(lg_bundle_row(t->x, i)[l]);
        }
    }
    for (int l = first; l < t->count; l++) {
        t->wiped[l - first] = has_vanished(t, l) ? time : t->wiped[l - first];
    }
}

/* Replaces the directions from `fresh` on, and makes those from `first` on orthonormal. */
static int span_at(lg_directions *t, int first, int fresh, double time, const double *y)
{
    const lg_system *system = t->system;
    lg_dynamics *d = &t->motion->dynamics;
    int nq = system->positions, nv = system->velocities;
    uint64_t seed = 1 + (uint64_t)(fresh - first); /* unlike the directions that are kept */
    for (int l = fresh; l < t->count; l++) {
        for (int j = 0; j < nv; j++) {
            t->change[j] = lg_random(&seed) / 2 * d->scale.unit[j];
        }
        lg_banks_look(&d->banks, time, y);
        lg_banks_run_with(&d->banks, LG_PROGRAM_DISPLACE, LG_BANK_VECTOR, t->change);
        for (int i = 0; i < system->length; i++) {
            t->state[i] = i < nq ? d->banks.out[i]
                                 : lg_random(&seed) / 2 * (i < nq + nv ? d->scale.unit[i - nq] : 1);
        }
        lg_directions_set(t, l, t->state);
    }
    t->carrier.has_rate = false;
    LG_TRY(lg_directions_explain(t, time, lg_constrain_fully(t, time, y, t->x)));
    for (int pass = 0; pass < 2; pass++) {
        orthonormalize(t, first, t->x, false, VANISHED, NULL);
    }
    return LG_OK;
}

int lg_directions_span(lg_directions *t, int first)
{
    return span_at(t, first, first, t->motion->progress.t, t->motion->y);
}

/* A motion that sticks at first may never do so again. Only the last directions are replaced, since
 * the growth of each is measured across the ones before it. */
int lg_directions_revive(lg_directions *t, double time, const double *y)
{
    int fresh = t->count;
    while (fresh > t->first_growing && has_vanished(t, fresh - 1)) {
        fresh--;
    }
    bool is_recent = t->halt.is_recent;
    int status = fresh < t->count ? span_at(t, t->first_growing, fresh, time, y) : LG_OK;
    t->halt.is_recent = is_recent;
    return status;
}

int lg_directions_begin_growth(lg_directions *t, int first)
{
    t->first_growing = first;
    for (int l = 0; l < t->count; l++) {
        t->growth[l] = 0;
        t->wiped[l] = NAN;
    }
    return lg_directions_span(t, first);
}

int lg_directions_growth(lg_directions *t, double time, double *logarithms)
{
    lg_copy(t->count - t->first_growing, logarithms, t->growth);
    if (t->carrier.is_showing) {
        LG_TRY(lg_directions_explain(t, time, lg_carrier_view(t, time, t->view)));
        orthonormalize(t, t->first_growing, t->view, false, 0, logarithms);
    }
    return LG_OK;
}
