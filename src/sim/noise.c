/* Measuring the rounding error in a motion's rates, below which no step is asked to be accurate. */
#include "sim/accuracy.h"

#include "linear/vector.h"

double lg_fill_with_maxima(lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    double *acceleration = dynamics->banks.at[LG_BANK_RATE] + system->positions, quickest = 0;
    double strongest = lg_largest(system->first_load, dynamics->banks.multipliers);
    for (int j = 0; j < system->velocities; j++) {
        quickest = lg_larger(fabs(acceleration[j]) / dynamics->scale.unit[j], quickest);
    }
    for (int j = 0; j < system->velocities; j++) {
        acceleration[j] = quickest * dynamics->scale.unit[j];
    }
    for (int r = 0; r < system->row_count; r++) {
        dynamics->banks.multipliers[r] = strongest;
    }
    for (int r = system->first_load; r < system->multiplier_count; r++) {
        dynamics->banks.multipliers[r] = strongest;
    }
    return strongest;
}

/* A load that sets in from rest may be far below its own rounding, as 1 + tanh(u) is at first. That
 * counts only while the motion is too slow to cover the model's size in `span` of time. */
static bool load_noise_counts(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double span)
{
    return dynamics->system->programs[LG_PROGRAM_LOADS] &&
           lg_scales_speed(&dynamics->scale, accuracy->size) * span < 1;
}

static void measure_load_noise(lg_accuracy *accuracy, lg_dynamics *dynamics, double t,
                               const double *y, double span)
{
    const lg_system *system = dynamics->system;
    double *noise = accuracy->noise + system->positions;
    accuracy->has_load_noise = load_noise_counts(accuracy, dynamics, span);
    if (!accuracy->has_load_noise) {
        return;
    }
    lg_dynamics_evaluate(dynamics, &dynamics->rows.joints, t, y, dynamics->banks.rate);
    lg_clear(system->velocities, noise);
    lg_banks_run_with(&dynamics->banks, LG_PROGRAM_LOADS, LG_BANK_OUT, noise);
    for (int j = 0; j < system->velocities; j++) {
        double acceleration = noise[j] / dynamics->equations.matrix.at[j];
        noise[j] = acceleration > 0 && isfinite(acceleration) ? 4 * LG_ROUNDING * acceleration : 0;
    }
}

/* A velocity that the constraints hold at zero is the rounding of the others, and so is a rate that
 * reads only that. Moving each velocity by such a rounding shows how much. */
static void add_velocity_noise(const lg_accuracy *accuracy, lg_dynamics *dynamics, const double *y,
                               double *of_states)
{
    const lg_system *system = dynamics->system;
    double *moved = accuracy->scratch, *before = moved + system->length;
    double *rates = dynamics->banks.at[LG_BANK_RATE] + system->length - system->states;
    double blur = 64 * LG_ROUNDING * lg_scales_speed(&dynamics->scale, accuracy->size);
    lg_copy(system->length, moved, y);
    for (int j = 0; j < system->velocities; j++) {
        moved[system->positions + j] += blur * dynamics->scale.unit[j] * (1 + sin(j * j));
    }
    lg_banks_run(&dynamics->banks, LG_PROGRAM_STATE_RATES);
    lg_copy(system->states, before, rates);
    lg_banks_run_with(&dynamics->banks, LG_PROGRAM_STATE_RATES, LG_BANK_STATE, moved);
    for (int i = 0; i < system->states; i++) {
        double change = fabs(rates[i] - before[i]);
        of_states[i] += isfinite(change) ? change : 0;
    }
}

void lg_accuracy_measure_noise(lg_accuracy *accuracy, lg_dynamics *dynamics, double t,
                               const double *y, double span)
{
    const lg_system *system = dynamics->system;
    double *of_states = accuracy->noise + system->length - system->states;
    measure_load_noise(accuracy, dynamics, t, y, span);
    accuracy->floors_left = 0;
    accuracy->free_acceleration =
        dynamics->rows.solver->rows > 0 ? lg_dynamics_free_acceleration(dynamics, t, y) : 0;
    if (system->states == 0 || lg_dynamics_reactions(dynamics, t, y) != LG_OK) {
        return;
    }
    lg_fill_with_maxima(dynamics);
    lg_banks_run(&dynamics->banks, LG_PROGRAM_MAGNITUDES);
    for (int i = 0; i < system->states; i++) {
        double magnitude = dynamics->banks.out[system->row_count + i];
        of_states[i] = isfinite(magnitude) ? 16 * LG_ROUNDING * magnitude : 0;
    }
    if (dynamics->rows.solver->rows > 0) {
        add_velocity_noise(accuracy, dynamics, y, of_states);
    }
}

/* Sizes only grow, so the noise of the loads does not come back. */
bool lg_accuracy_is_noiseless(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double span)
{
    const lg_system *system = dynamics->system;
    return system->row_count + system->states == 0 && !load_noise_counts(accuracy, dynamics, span);
}
