#include "sim/accuracy.h"

#include "linear/vector.h"

/* An entry's size counts as at least this fraction of the largest, lengths and angles in units. */
static const double BORROWED = 1e-3;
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

/* What the formulas read of one motion, or of one in each of `width` lanes. */
typedef struct magnitudes {
    const lg_system *system;
    size_t width;
    double *size;
    const double *origin, *noise, *length, *free_acceleration;
    double tolerance, contacts;
} magnitudes;

LG_INLINE magnitudes magnitudes_of(const lg_accuracy *accuracy, const lg_dynamics *dynamics)
{
    return (magnitudes){dynamics->system,
                        1,
                        accuracy->size,
                        accuracy->origin,
                        accuracy->noise,
                        &dynamics->scale.length,
                        &accuracy->free_acceleration,
                        accuracy->tolerance,
                        dynamics->rows.extra.count};
}

/* The size of a position, and of any other entry, once it has been at y. `at` is its place in the
 * arrays. */
LG_INLINE double position_size(magnitudes g, const double *y, size_t at)
{
    return lg_larger(fabs(y[at] - g.origin[at]), g.size[at]);
}

LG_INLINE double other_size(magnitudes g, const double *y, size_t at)
{
    return lg_larger(fabs(y[at]), g.size[at]);
}

LG_INLINE void record(magnitudes g, const double *y)
{
    for (int i = 0; i < g.system->positions; i++) {
        LG_FOR_LANES (l, g.width) {
            g.size[i * g.width + l] = position_size(g, y, i * g.width + l);
        }
    }
    for (int i = g.system->positions; i < g.system->length; i++) {
        LG_FOR_LANES (l, g.width) {
            g.size[i * g.width + l] = other_size(g, y, i * g.width + l);
        }
    }
}

void lg_accuracy_record(lg_accuracy *accuracy, const lg_system *system, const double *y)
{
    record((magnitudes){system, 1, accuracy->size, .origin = accuracy->origin}, y);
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
            BORROWED * LG_ROUNDING * lg_scales_unit_of(&dynamics->scale, i) / accuracy->tolerance;
        accuracy->size[i] =
            lg_larger(i < system->positions ? size : size / span, accuracy->size[i]);
    }
}

/* One number for lengths, and one for angles. */
typedef struct by_dimension {
    double length, angle;
} by_dimension;

/* The largest such numbers, by lane. */
typedef struct maxima {
    double length[LG_MOST_LANES], angle[LG_MOST_LANES];
} maxima;

LG_INLINE void keep_largest(maxima *largest, size_t width, bool is_angle, const double *values)
{
    if (is_angle) {
        LG_FOR_LANES (l, width) {
            largest->angle[l] = lg_larger(values[l], largest->angle[l]);
        }
    } else {
        LG_FOR_LANES (l, width) {
            largest->length[l] = lg_larger(values[l], largest->length[l]);
        }
    }
}

LG_INLINE void find_maxima(magnitudes g, const double *y, maxima *range, maxima *extent,
                           maxima *speed)
{
    const bool *is_angle = g.system->is_angle;
    int nq = g.system->positions, moving = nq + g.system->velocities;
    double sizes[LG_MOST_LANES], values[LG_MOST_LANES];
    LG_FOR_LANES (l, g.width) {
        range->length[l] = extent->length[l] = speed->length[l] = 0;
        range->angle[l] = extent->angle[l] = speed->angle[l] = 0;
    }
    for (int i = 0; i < nq; i++) {
        LG_FOR_LANES (l, g.width) {
            sizes[l] = position_size(g, y, i * g.width + l);
            values[l] = fabs(y[i * g.width + l]);
        }
        keep_largest(range, g.width, is_angle[i], sizes);
        keep_largest(extent, g.width, is_angle[i], values);
    }
    for (int i = nq; i < moving; i++) {
        LG_FOR_LANES (l, g.width) {
            sizes[l] = other_size(g, y, i * g.width + l);
        }
        keep_largest(speed, g.width, is_angle[i], sizes);
    }
}

static inline by_dimension borrow_across(by_dimension own, double length, double per_length,
                                         double part)
{
    return (by_dimension){lg_larger(part * own.angle * length, own.length),
                          lg_larger(part * own.length * per_length, own.angle)};
}

/* The noise in the velocities that comes from the rounding of balanced loads. It grows with the
 * contacts. With none it counts only near rest, or a light part under a large load would loosen the
 * whole motion. */
LG_INLINE double jitter_of(double contacts, double free_acceleration, double h, double speed)
{
    contacts = lg_smaller(contacts, 32);
    double jitter = 64 * LG_ROUNDING * (1 + contacts * contacts) * fabs(h) * free_acceleration;
    return contacts > 0 || speed < 100 * jitter ? jitter : 0;
}

/* The floors for a step h to y, and the number of steps for which they may serve. */
LG_INLINE void find_floors(magnitudes g, const double *h, const double *y, double *floors,
                           double *lasts)
{
    maxima ranges, extents, speeds;
    find_maxima(g, y, &ranges, &extents, &speeds);
    LG_FOR_LANES (l, g.width) {
        by_dimension range = {ranges.length[l], ranges.angle[l]};
        by_dimension extent = {extents.length[l], extents.angle[l]};
        by_dimension speed = {speeds.length[l], speeds.angle[l]};
        double length = g.length[l], per_length = 1 / length;
        /* `blur` is the positions' rounding as a fraction of their range, and so that of the
         * forces. */
        double rounding = LG_ROUNDING * lg_larger(extent.length * per_length, extent.angle);
        double blur = rounding / (lg_larger(range.length * per_length, range.angle) + rounding / 2 +
                                  NEGLIGIBLE);
        range = borrow_across(range, length, per_length, BORROWED);
        speed = borrow_across(speed, length, per_length, lg_smaller(BORROWED + blur, 1));
        double of_range = g.tolerance * BORROWED, of_speed = g.tolerance * BORROWED + blur;
        double jitter = jitter_of(g.contacts, g.free_acceleration[l], h[l],
                                  lg_larger(speed.length * per_length, speed.angle));
        floors[LG_FLOOR_LENGTH * g.width + l] =
            of_range * lg_smaller(range.length, length) +
            LG_ROUNDING * (extent.length + lg_smaller(extent.angle, 1) * length) + NEGLIGIBLE +
            fabs(h[l]) * jitter * length;
        floors[LG_FLOOR_ANGLE * g.width + l] =
            of_range * lg_smaller(range.angle, 1) +
            LG_ROUNDING * (extent.angle + lg_smaller(extent.length * per_length, 1)) + NEGLIGIBLE +
            fabs(h[l]) * jitter;
        floors[LG_FLOOR_SPEED * g.width + l] =
            of_speed * speed.length + jitter * length + NEGLIGIBLE;
        floors[LG_FLOOR_SPIN * g.width + l] = of_speed * speed.angle + jitter + NEGLIGIBLE;
        lasts[l] = blur < STEADY_BLUR && g.contacts == 0 ? STEADY_STEPS : 0;
    }
}

LG_INLINE bool exceeds_allowance(double noise, double h, double tolerance, double size)
{
    return h * noise > tolerance * size;
}

/* Whether the noise, as last measured, would set the error allowed in an entry over a step h. */
static bool noise_counts(const lg_accuracy *accuracy, const lg_system *system, double h)
{
    int first = system->positions + (accuracy->has_load_noise ? 0 : system->velocities);
    bool counts = false;
    for (int i = first; i < system->length; i++) {
        counts |= exceeds_allowance(accuracy->noise[i], h, accuracy->tolerance, accuracy->size[i]);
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
        double lasts;
        find_floors(magnitudes_of(accuracy, dynamics), &(double){0}, y, accuracy->floors, &lasts);
        accuracy->floors_left = (int)lasts;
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
        allowed[i] = (tolerance + LG_ROUNDING + brevity * brevity) *
                         lg_larger(fabs(y_new[i]), accuracy->size[i]) +
                     (i < moving ? 0 : fabs(h) * accuracy->noise[i]) + NEGLIGIBLE_WITH_SCALE;
    }
    for (int j = 0; j < system->velocities; j++) {
        int i = system->position_of[j];
        if (i != LG_NONE && system->has_scale[i]) {
            double own = (tolerance + LG_ROUNDING) * fabs(y_new[nq + j]) + allowed[i] / fabs(h);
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

LG_INLINE void allow(magnitudes g, const double *floors, const double *h, const double *y_new,
                     double *allowed)
{
    const bool *is_angle = g.system->is_angle;
    int nq = g.system->positions, moving = nq + g.system->velocities;
    for (int i = 0; i < nq; i++) {
        const double *least = floors + (LG_FLOOR_LENGTH + is_angle[i]) * g.width;
        double most = is_angle[i] ? 1 : INFINITY;
        LG_FOR_LANES (l, g.width) {
            size_t at = i * g.width + l;
            allowed[at] = g.tolerance * lg_smaller(position_size(g, y_new, at), most) + least[l];
        }
    }
    for (int i = nq; i < moving; i++) {
        const double *least = floors + (LG_FLOOR_SPEED + is_angle[i]) * g.width;
        LG_FOR_LANES (l, g.width) {
            size_t at = i * g.width + l;
            allowed[at] = g.tolerance * other_size(g, y_new, at) + least[l];
        }
    }
    for (int i = moving; i < g.system->length; i++) {
        LG_FOR_LANES (l, g.width) {
            size_t at = i * g.width + l;
            allowed[at] = (g.tolerance + LG_ROUNDING) * other_size(g, y_new, at) +
                          fabs(h[l]) * g.noise[at] + NEGLIGIBLE;
        }
    }
}

void lg_accuracy_allow(const lg_accuracy *accuracy, const lg_dynamics *dynamics, double tolerance,
                       double h, const double *y_new, double *allowed)
{
    const lg_system *system = dynamics->system;
    magnitudes g = magnitudes_of(accuracy, dynamics);
    double fresh[LG_FLOOR_COUNT], lasts;
    const double *floors = accuracy->floors;
    if (accuracy->floors_left <= 0) {
        find_floors(g, &h, y_new, fresh, &lasts);
        floors = fresh;
    }
    g.tolerance = tolerance;
    allow(g, floors, &h, y_new, allowed);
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

/* ---- In lanes ---- */

bool lg_accuracy_is_ordinary(const lg_accuracy *accuracy, const lg_system *system)
{
    return !accuracy->has_load_noise && !memchr(accuracy->is_suspect, true, (size_t)system->length);
}

void lg_lane_accuracy_put(lg_lane_accuracy *lanes, int lane, const lg_accuracy *accuracy,
                          const lg_dynamics *dynamics)
{
    const lg_system *system = dynamics->system;
    lanes->tolerance = accuracy->tolerance;
    lg_lane_put(lanes->width, system->length, lanes->size + lane, accuracy->size);
    lg_lane_put(lanes->width, system->positions, lanes->origin + lane, accuracy->origin);
    lg_lane_put(lanes->width, system->length, lanes->noise + lane, accuracy->noise);
    lg_lane_put(lanes->width, LG_FLOOR_COUNT, lanes->floors + lane, accuracy->floors);
    lanes->length[lane] = dynamics->scale.length;
    lanes->free_acceleration[lane] = accuracy->free_acceleration;
    lanes->floors_left[lane] = accuracy->floors_left;
}

void lg_lane_accuracy_take(lg_lane_accuracy *lanes, int lane, lg_accuracy *accuracy,
                           const lg_system *system)
{
    lg_lane_get(lanes->width, system->length, accuracy->size, lanes->size + lane);
    lg_lane_get(lanes->width, LG_FLOOR_COUNT, accuracy->floors, lanes->floors + lane);
    accuracy->floors_left = (int)lanes->floors_left[lane];
    lanes->floors_left[lane] = INFINITY; /* an empty lane asks for no work */
}

LG_INLINE magnitudes magnitudes_of_lanes(size_t width, const lg_lane_accuracy *lanes,
                                         const lg_system *system)
{
    return (magnitudes){system,
                        width,
                        lanes->size,
                        lanes->origin,
                        lanes->noise,
                        lanes->length,
                        lanes->free_acceleration,
                        .tolerance = lanes->tolerance};
}

/* Replaces the floors of the lanes that are `due`, if there are any. */
LG_INLINE void renew_floors(lg_lane_accuracy *lanes, magnitudes g, const lg_lane_flag *due,
                            const double *h, const double *y, double *lasts)
{
    double fresh[LG_FLOOR_COUNT * LG_MOST_LANES];
    if (lg_lane_set_of(g.width, due)) {
        find_floors(g, h, y, fresh, lasts);
        lg_lanes_take(g.width, LG_FLOOR_COUNT, lanes->floors, fresh, due);
    }
}

LG_INLINE void allow_in_lanes(size_t width, lg_lane_accuracy *lanes, const lg_system *system,
                              const double *h, const double *y_new, double *allowed)
{
    magnitudes g = magnitudes_of_lanes(width, lanes, system);
    lg_lane_flag due[LG_MOST_LANES];
    double lasts[LG_MOST_LANES];
    LG_FOR_LANES (l, width) {
        due[l] = lanes->floors_left[l] <= 0;
    }
    renew_floors(lanes, g, due, h, y_new, lasts);
    allow(g, lanes->floors, h, y_new, allowed);
}

LG_LANE_VECTORIZED static void lane_accuracy_allow(lg_lane_accuracy *lanes, const lg_system *system,
                                                   const double *h, const double *y_new,
                                                   double *allowed)
{
    LG_AT_WIDTH(allow_in_lanes, lanes->width, lanes, system, h, y_new, allowed);
}

void lg_lane_accuracy_allow(lg_lane_accuracy *lanes, const lg_system *system, const double *h,
                            const double *y_new, double *allowed)
{
    lane_accuracy_allow(lanes, system, h, y_new, allowed);
}

LG_INLINE void check_in_lanes(size_t width, const lg_lane_accuracy *lanes, const lg_system *system,
                              const double *y, const double *y_new, const double *h_next,
                              lg_lane_flag *is_ordinary)
{
    magnitudes g = magnitudes_of_lanes(width, lanes, system);
    double bound = lg_error_bound(g.tolerance);
    for (int i = 0, length = system->length; i < length; i++) {
        LG_FOR_LANES (l, width) {
            size_t at = i * g.width + l;
            lg_lane_flag was_above = !lg_is_below(y[at], bound, g.size[at]);
            is_ordinary[l] &= was_above | lg_is_below(y_new[at], bound, g.size[at]);
        }
    }
    for (int i = system->length - system->states; i < system->length; i++) {
        LG_FOR_LANES (l, width) {
            size_t at = i * g.width + l;
            is_ordinary[l] &= !exceeds_allowance(g.noise[at], h_next[l], g.tolerance, g.size[at]);
        }
    }
}

LG_LANE_VECTORIZED static void lane_accuracy_check(const lg_lane_accuracy *lanes,
                                                   const lg_system *system, const double *y,
                                                   const double *y_new, const double *h_next,
                                                   lg_lane_flag *is_ordinary)
{
    LG_AT_WIDTH(check_in_lanes, lanes->width, lanes, system, y, y_new, h_next, is_ordinary);
}

void lg_lane_accuracy_check(const lg_lane_accuracy *lanes, const lg_system *system, const double *y,
                            const double *y_new, const double *h_next, lg_lane_flag *is_ordinary)
{
    lane_accuracy_check(lanes, system, y, y_new, h_next, is_ordinary);
}

LG_INLINE void end_step_in_lanes(size_t width, lg_lane_accuracy *lanes, const lg_system *system,
                                 const double *y, const lg_lane_flag *tried,
                                 const lg_lane_flag *moved)
{
    static const double no_step[LG_MOST_LANES];
    magnitudes g = magnitudes_of_lanes(width, lanes, system);
    lg_lane_flag due[LG_MOST_LANES];
    double lasts[LG_MOST_LANES];
    record(g, y);
    LG_FOR_LANES (l, width) {
        double left = lanes->floors_left[l] - 1, idle = tried[l] ? 0 : INFINITY;
        lanes->floors_left[l] = moved[l] ? left : idle;
        due[l] = moved[l] & (left <= 0);
        lasts[l] = 0;
    }
    renew_floors(lanes, g, due, no_step, y, lasts);
    lg_lanes_take(width, 1, lanes->floors_left, lasts, due);
}

LG_LANE_VECTORIZED static void lane_accuracy_end_step(lg_lane_accuracy *lanes,
                                                      const lg_system *system, const double *y,
                                                      const lg_lane_flag *tried,
                                                      const lg_lane_flag *moved)
{
    LG_AT_WIDTH(end_step_in_lanes, lanes->width, lanes, system, y, tried, moved);
}

void lg_lane_accuracy_end_step(lg_lane_accuracy *lanes, const lg_system *system, const double *y,
                               const lg_lane_flag *tried, const lg_lane_flag *moved)
{
    lane_accuracy_end_step(lanes, system, y, tried, moved);
}
