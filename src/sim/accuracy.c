#include "sim/accuracy.h"

#include "linear/vector.h"

#include <float.h>

/* An entry's size counts as at least this fraction of the largest, lengths and angles in units. */
static const double BORROWED = 1e-3;
static const double ROUNDING = 2 * DBL_EPSILON;
/* An absolute floor, so that a motion that starts as t^30 can pass a relative test. */
static const double NEGLIGIBLE = 1e-100, NEGLIGIBLE_WITH_SCALE = 1e-300;
/* This far above its rounding, a motion's floors change slowly, and serve for some steps. */
static const double STEADY_BLUR = 1e-12;
enum { STEADY_STEPS = 16 };
/* A step of so many times the shortest may get an entry with a scale wholly wrong. */
static const double INSTANT = 64;

void lg_accuracy_init(lg_accuracy *accuracy, const lg_system *system, double tolerance,
                      lg_pool *pool)
{
    *accuracy = (lg_accuracy){.tolerance = tolerance,
                              .size = LG_TAKE(pool, double, system->length),
                              .origin = LG_TAKE(pool, double, system->positions),
                              .scale = LG_TAKE(pool, double, system->scaled.count),
                              .noise = LG_TAKE(pool, double, system->length),
                              .scratch = LG_TAKE(pool, double, system->length + system->states),
                              .is_suspect = LG_TAKE(pool, bool, system->length)};
}

int lg_accuracy_reset(lg_accuracy *accuracy, lg_dynamics *dynamics, const double *y)
{
    const lg_system *system = dynamics->system;
    if (system->scaled.count > 0) {
        LG_TRY(lg_banks_read(&dynamics->banks, &system->scales, accuracy->scale));
    }
    lg_copy(system->positions, accuracy->origin, y);
    lg_clear(system->length, accuracy->size);
    lg_clear(system->length, accuracy->noise);
    memset(accuracy->is_suspect, false, (size_t)system->length * sizeof(bool));
    accuracy->has_load_noise = false;
    accuracy->free_acceleration = 0;
    accuracy->floors_left = 0;
    lg_accuracy_record(accuracy, system, y);
    return LG_OK;
}

void lg_accuracy_serialize(lg_accuracy *accuracy, const lg_system *system, lg_archive *archive)
{
    LG_SERIALIZE_ARRAY(archive, accuracy->size, system->length);
    LG_SERIALIZE_ARRAY(archive, accuracy->origin, system->positions);
    LG_SERIALIZE_ARRAY(archive, accuracy->noise + system->length - system->states, system->states);
    LG_SERIALIZE_ARRAY(archive, accuracy->is_suspect, system->length);
    LG_SERIALIZE(archive, accuracy->has_load_noise);
    if (accuracy->has_load_noise) {
        LG_SERIALIZE_ARRAY(archive, accuracy->noise + system->positions, system->velocities);
    }
    LG_SERIALIZE(archive, accuracy->free_acceleration);
    LG_SERIALIZE(archive, accuracy->floors);
    LG_SERIALIZE(archive, accuracy->floors_left);
}

void lg_accuracy_record(lg_accuracy *accuracy, const lg_system *system, const double *y)
{
    for (int i = 0; i < system->positions; i++) {
        accuracy->size[i] = lg_larger(fabs(y[i] - accuracy->origin[i]), accuracy->size[i]);
    }
    for (int i = system->positions; i < system->length; i++) {
        accuracy->size[i] = lg_larger(fabs(y[i]), accuracy->size[i]);
    }
    for (int k = 0; k < system->scaled.count; k++) {
        int i = system->scaled.at[k];
        accuracy->size[i] = lg_larger(fabs(y[i]), accuracy->scale[k]);
    }
}

void lg_accuracy_forgive_rounding(lg_accuracy *accuracy, const lg_dynamics *dynamics, double span)
{
    const lg_system *system = dynamics->system;
    for (int i = 0; i < system->positions + system->velocities; i++) {
        double size =
            BORROWED * ROUNDING * lg_scales_unit_of(&dynamics->scale, i) / accuracy->tolerance;
        accuracy->size[i] =
            lg_larger(i < system->positions ? size : size / span, accuracy->size[i]);
    }
}

void lg_fill_with_maxima(lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    double *acceleration = dynamics->banks.at[LG_BANK_RATE] + system->positions, quickest = 0;
    double strongest = lg_largest(system->multiplier_count, dynamics->banks.multipliers);
    for (int j = 0; j < system->velocities; j++) {
        quickest = lg_larger(fabs(acceleration[j]) / dynamics->scale.unit[j], quickest);
    }
    for (int j = 0; j < system->velocities; j++) {
        acceleration[j] = quickest * dynamics->scale.unit[j];
    }
    for (int r = 0; r < system->row_count; r++) {
        dynamics->banks.multipliers[r] = strongest;
    }
}

/* A load that sets in from rest may be far below its own rounding, as 1 + tanh(u) is at first. That
 * counts only while the motion is too slow to cover the model's size in `span` of time. */
static void measure_load_noise(lg_accuracy *accuracy, lg_dynamics *dynamics, double t,
                               const double *y, double span)
{
    const lg_system *system = dynamics->system;
    double *noise = accuracy->noise + system->positions;
    accuracy->has_load_noise = system->programs[LG_PROGRAM_LOADS] &&
                               lg_scales_speed(&dynamics->scale, accuracy->size) * span < 1;
    if (!accuracy->has_load_noise) {
        return;
    }
    lg_dynamics_evaluate(dynamics, &dynamics->rows.joints, t, y, dynamics->banks.rate);
    lg_clear(system->velocities, noise);
    lg_banks_run_with(&dynamics->banks, LG_PROGRAM_LOADS, LG_BANK_OUT, noise);
    for (int j = 0; j < system->velocities; j++) {
        double acceleration = noise[j] / dynamics->equations.matrix.at[j];
        noise[j] = acceleration > 0 && isfinite(acceleration) ? 4 * ROUNDING * acceleration : 0;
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
    double blur = 64 * ROUNDING * lg_scales_speed(&dynamics->scale, accuracy->size);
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
        of_states[i] = isfinite(magnitude) ? 16 * ROUNDING * magnitude : 0;
    }
    if (dynamics->rows.solver->rows > 0) {
        add_velocity_noise(accuracy, dynamics, y, of_states);
    }
}

static inline void keep_largest(lg_by_dimension *largest, bool is_angle, double value)
{
    if (is_angle) {
        largest->angle = lg_larger(value, largest->angle);
    } else {
        largest->length = lg_larger(value, largest->length);
    }
}

static inline lg_by_dimension borrow_across(lg_by_dimension own, double length, double per_length,
                                            double part)
{
    return (lg_by_dimension){lg_larger(part * own.angle * length, own.length),
                             lg_larger(part * own.length * per_length, own.angle)};
}

/* The noise in the velocities that comes from the rounding of balanced loads. It grows with the
 * contacts. With none it counts only near rest, or a light part under a large load would loosen the
 * whole motion. */
static double jitter_of(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double h,
                        double speed)
{
    double contacts = lg_smaller(dynamics->rows.extra.count, 32);
    double jitter =
        64 * ROUNDING * (1 + contacts * contacts) * fabs(h) * accuracy->free_acceleration;
    return contacts > 0 || speed < 100 * jitter ? jitter : 0;
}

static lg_floors floors_at(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double h,
                           const double *y)
{
    const lg_system *system = dynamics->system;
    const bool *is_angle = system->is_angle;
    int nq = system->positions, moving = nq + system->velocities;
    double tolerance = accuracy->tolerance, length = dynamics->scale.length,
           per_length = 1 / length;
    lg_by_dimension range = {0}, extent = {0}, speed = {0};
    for (int i = 0; i < nq; i++) {
        keep_largest(&range, is_angle[i],
                     lg_larger(fabs(y[i] - accuracy->origin[i]), accuracy->size[i]));
        keep_largest(&extent, is_angle[i], fabs(y[i]));
    }
    for (int i = nq; i < moving; i++) {
        keep_largest(&speed, is_angle[i], lg_larger(fabs(y[i]), accuracy->size[i]));
    }
    /* `blur` is the positions' rounding as a fraction of their range, and so that of the forces. */
    double rounding = ROUNDING * lg_larger(extent.length * per_length, extent.angle);
    double blur =
        rounding / (lg_larger(range.length * per_length, range.angle) + rounding / 2 + NEGLIGIBLE);
    range = borrow_across(range, length, per_length, BORROWED);
    speed = borrow_across(speed, length, per_length, lg_smaller(BORROWED + blur, 1));
    double of_range = tolerance * BORROWED, of_speed = tolerance * BORROWED + blur;
    lg_by_dimension least_position = {
        of_range * lg_smaller(range.length, length) +
            ROUNDING * (extent.length + lg_smaller(extent.angle, 1) * length) + NEGLIGIBLE,
        of_range * lg_smaller(range.angle, 1) +
            ROUNDING * (extent.angle + lg_smaller(extent.length * per_length, 1)) + NEGLIGIBLE};
    double jitter =
        jitter_of(accuracy, dynamics, h, lg_larger(speed.length * per_length, speed.angle));
    least_position.length += fabs(h) * jitter * length;
    least_position.angle += fabs(h) * jitter;
    lg_by_dimension least_velocity = {of_speed * speed.length + jitter * length + NEGLIGIBLE,
                                      of_speed * speed.angle + jitter + NEGLIGIBLE};
    return (lg_floors){least_position, least_velocity,
                       blur < STEADY_BLUR && dynamics->rows.extra.count == 0};
}

/* Whether the noise, as last measured, would set the error allowed in an entry over a step h. */
static bool noise_counts(const lg_accuracy *accuracy, const lg_system *system, double h)
{
    int first = system->positions + (accuracy->has_load_noise ? 0 : system->velocities);
    bool counts = false;
    for (int i = first; i < system->length; i++) {
        counts |= h * accuracy->noise[i] > accuracy->tolerance * accuracy->size[i];
    }
    for (int j = 0; j < system->velocities && accuracy->has_load_noise; j++) {
        int i = system->position_of[j];
        counts |= i != LG_NONE && system->has_scale[i] &&
                  h * h * accuracy->noise[system->positions + j] >
                      accuracy->tolerance * accuracy->size[i];
    }
    return counts;
}

void lg_accuracy_end_step(lg_accuracy *accuracy, lg_dynamics *dynamics, double t, const double *y,
                          double h_next, double span)
{
    lg_accuracy_record(accuracy, dynamics->system, y);
    if (noise_counts(accuracy, dynamics->system, h_next)) {
        lg_accuracy_measure_noise(accuracy, dynamics, t, y, span);
    }
    if (--accuracy->floors_left <= 0) {
        accuracy->floors = floors_at(accuracy, dynamics, 0, y);
        accuracy->floors_left = accuracy->floors.steady ? STEADY_STEPS : 0;
    }
}

/* An entry that leaves or reaches zero as a power of the time keeps its relative error however
 * short the step, so the shortest steps are let off. The velocity of such a coordinate may err by
 * no more than would move it by its own allowance. */
static void allow_scaled(const lg_accuracy *accuracy, const lg_system *system, double tolerance,
                         double h, const double *y_new, double *allowed)
{
    int nq = system->positions, moving = nq + system->velocities;
    double brevity = h == 0 ? 0 : INSTANT * accuracy->shortest_step / h;
    for (int k = 0; k < system->scaled.count; k++) {
        int i = system->scaled.at[k];
        allowed[i] = (tolerance + ROUNDING + brevity * brevity) *
                         lg_larger(fabs(y_new[i]), accuracy->size[i]) +
                     (i < moving ? 0 : fabs(h) * accuracy->noise[i]) + NEGLIGIBLE_WITH_SCALE;
    }
    for (int j = 0; j < system->velocities; j++) {
        int i = system->position_of[j];
        if (i != LG_NONE && system->has_scale[i]) {
            double own = (tolerance + ROUNDING) * fabs(y_new[nq + j]) + allowed[i] / fabs(h);
            allowed[nq + j] = lg_smaller(own, allowed[nq + j]);
        }
    }
}

static void allow_load_noise(const lg_accuracy *accuracy, const lg_system *system, double h,
                             double *allowed)
{
    for (int j = 0, i = system->positions; j < system->velocities; j++, i++) {
        allowed[i] += fabs(h) * accuracy->noise[i];
        if (system->position_of[j] != LG_NONE) {
            allowed[system->position_of[j]] += h * h * accuracy->noise[i];
        }
    }
}

void lg_accuracy_allow(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double tolerance,
                       double h, const double *y_new, double *allowed)
{
    const lg_system *system = dynamics->system;
    const bool *is_angle = system->is_angle;
    int nq = system->positions, moving = nq + system->velocities;
    lg_floors floors =
        accuracy->floors_left > 0 ? accuracy->floors : floors_at(accuracy, dynamics, h, y_new);
    for (int i = 0; i < nq; i++) {
        double size = lg_larger(fabs(y_new[i] - accuracy->origin[i]), accuracy->size[i]);
        allowed[i] = is_angle[i] ? tolerance * lg_smaller(size, 1) + floors.position.angle
                                 : tolerance * size + floors.position.length;
    }
    for (int i = nq; i < moving; i++) {
        allowed[i] = tolerance * lg_larger(fabs(y_new[i]), accuracy->size[i]) +
                     (is_angle[i] ? floors.velocity.angle : floors.velocity.length);
    }
    for (int i = moving; i < system->length; i++) {
        allowed[i] = (tolerance + ROUNDING) * lg_larger(fabs(y_new[i]), accuracy->size[i]) +
                     fabs(h) * accuracy->noise[i] + NEGLIGIBLE;
    }
    if (system->scaled.count > 0) {
        allow_scaled(accuracy, system, tolerance, h, y_new, allowed);
    }
    if (accuracy->has_load_noise) {
        allow_load_noise(accuracy, system, h, allowed);
    }
}

void lg_accuracy_least_errors(const lg_accuracy *accuracy, const lg_system *system, double h,
                              double *least)
{
    int moving = system->positions + system->velocities;
    for (int i = 0; i < system->length; i++) {
        least[i] = (i < moving ? 0 : fabs(h) * accuracy->noise[i]) + NEGLIGIBLE_WITH_SCALE;
    }
    if (accuracy->has_load_noise) {
        allow_load_noise(accuracy, system, h, least);
    }
}

double lg_accuracy_first_step(const lg_dynamics *dynamics, const double *y, const double *dydt)
{
    const lg_system *system = dynamics->system;
    double frequency = 0, square = 0;
    for (int j = 0; j < system->velocities; j++) {
        frequency = lg_larger(fabs(y[system->positions + j]) / dynamics->scale.unit[j], frequency);
        square = lg_larger(fabs(dydt[system->positions + j]) / dynamics->scale.unit[j], square);
    }
    for (int i = system->length - system->states; i < system->length; i++) {
        frequency = lg_larger(y[i] != 0 ? fabs(dydt[i] / y[i]) : 0, frequency);
    }
    return 0.05 / lg_larger(frequency, sqrt(square));
}
