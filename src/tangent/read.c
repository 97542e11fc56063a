/* Reading the directions, and the derivatives of expressions along them. */
#include "tangent/state.h"

#include "linear/vector.h"

static bool follows_firing(const lg_directions *t)
{
    const lg_halt *halt = &t->halt;
    return halt->is_open ? halt->is_timed : halt->is_recent && halt->has_stopped;
}

const double *lg_directions_delays(const lg_directions *t)
{
    return t->halt.is_open || t->halt.is_recent ? lg_causes_delays(t, LG_NONE) : NULL;
}

/* Puts the directions in the view, then the flow if that is known. At a firing they are the changes
 * at its own time, which is delayed, and not at a fixed time. */
static int view(lg_directions *t, double time)
{
    const lg_halt *halt = &t->halt;
    const double *delays = t->foreseen ? t->foreseen : lg_directions_delays(t);
    int n = t->system->length, k = t->count;
    LG_TRY(t->carrier.is_showing ? lg_carrier_view(t, time, t->view) : LG_OK);
    for (int i = t->carrier.is_showing ? n : 0; i < t->known; i++) {
        double *row = lg_bundle_row(t->view, i);
        lg_copy(k + halt->is_open, row, lg_bundle_row(halt->is_open ? halt->x : t->x, i));
        row[k] = halt->is_open ? row[k] : lg_directions_flow(t, halt->flow, i);
    }
    if (!follows_firing(t)) {
        return LG_OK;
    }
    LG_TRY(delays ? LG_OK : lg_causes_refuse(t));
    for (int i = 0; i < t->known; i++) {
        lg_add_multiple(k, lg_bundle_row(t->view, i), lg_bundle_row(t->view, i)[k], delays);
    }
    return LG_OK;
}

void lg_directions_foresee(lg_directions *t, const double *delays)
{
    t->foreseen = delays;
}

int lg_directions_look(lg_directions *t, double time, lg_bundle *directions)
{
    LG_TRY(lg_directions_explain(t, time, view(t, time)));
    *directions = (lg_bundle){t->view.at, t->count};
    for (int i = 0; i < t->known; i++) {
        memmove(lg_bundle_row(*directions, i), lg_bundle_row(t->view, i),
                (size_t)t->count * sizeof(double));
    }
    return LG_OK;
}

int lg_directions_rates(lg_directions *t, lg_bundle *rates)
{
    double time = t->motion->progress.t;
    LG_TRY(lg_directions_explain(t, time, lg_directions_solve(t, time, t->motion->y, t->x)));
    *rates = (lg_bundle){t->rates.solution.at, t->count};
    return LG_OK;
}

/* Into `numbers` and `sizes`. */
static int read(lg_directions *t, const lg_observable *observable, double time, const double *y,
                bool with_rate)
{
    lg_dynamics *d = &t->motion->dynamics;
    LG_TRY(view(t, time));
    LG_TRY(with_rate ? lg_dynamics_derivative(d, time, y, d->banks.rate) : LG_OK);
    for (int i = 0; i < t->known; i++) {
        lg_bundle_row(t->view, i)[t->count] =
            with_rate ? lg_directions_flow(t, d->banks.rate, i) : 0;
    }
    return lg_directions_differentiate(t, &observable->slopes, 0, time, y, t->view, t->numbers,
                                       t->sizes);
}

int lg_directions_read(lg_directions *t, const lg_observable *observable, double time,
                       const double *y, double *derivatives, double *rate)
{
    LG_TRY(lg_directions_explain(t, time, read(t, observable, time, y, rate != NULL)));
    lg_copy(t->count, derivatives, t->numbers);
    if (rate) {
        *rate = t->numbers[t->count];
    }
    return LG_OK;
}

int lg_directions_answer(lg_directions *t, const lg_questions *questions)
{
    int slots = questions->by_slot.count;
    LG_NEED_MEMORY(&t->motion->error, LG_RESERVE(t->answers, 2LL * slots));
    lg_clear(2 * slots, t->answers.at);
    t->questions = questions;
    t->motion->dynamics.banks.at[LG_BANK_SENSITIVITY] = t->answers.at;
    t->rider.magnitudes = t->answers.at + slots;
    return LG_OK;
}

/* Within a step, a sensitivity also has the rounding of the time. */
int lg_directions_read_sensitivities(void *self, const lg_output *output, double time,
                                     const double *y)
{
    lg_directions *t = self;
    const lg_observable *last = NULL;
    double blur = 1 + (t->carrier.is_showing ? fabs(time / t->carrier.step.h) : 0);
    for (int k = 0; k < lg_tape_input_count(output->tape); k++) {
        int slot = lg_place_index(output->places[k]);
        if (lg_place_bank(output->places[k]) != LG_BANK_SENSITIVITY) {
            continue;
        }
        if (!t->questions || slot >= t->questions->by_slot.count ||
            !t->questions->by_slot.at[slot].observable) {
            return lg_refuse_sensitivity(&t->motion->error);
        }
        lg_question question = t->questions->by_slot.at[slot];
        if (question.observable != last) {
            last = question.observable;
            LG_TRY(lg_directions_explain(t, time, read(t, last, time, y, false)));
        }
        t->answers.at[slot] = t->numbers[question.direction];
        t->rider.magnitudes[slot] = blur * t->sizes[question.direction];
    }
    return LG_OK;
}
