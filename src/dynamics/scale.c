#include "dynamics/scale.h"

#include "linear/vector.h"

/* A model that travels less than this is at rest, and its travel is only rounding. */
static const double LEAST_TRAVEL = 1e-12;
/* A start within this fraction of the travel from the origin is at the origin, up to rounding. */
static const double LEAST_EXTENT = 1e-6;

void lg_scales_set(lg_scales *scale, double length)
{
    LG_ASSERT(length > 0);
    scale->length = length;
    for (int j = 0; j < scale->system->velocities; j++) {
        scale->unit[j] = lg_scales_unit_of(scale, scale->system->positions + j);
    }
}

/* The largest position that is a length. */
static double extent_of(const lg_system *system, const double *y)
{
    double extent = 0;
    for (int i = 0; i < system->positions; i++) {
        extent = system->is_angle[i] ? extent : lg_larger(fabs(y[i]), extent);
    }
    return extent;
}

void lg_scales_fit(lg_scales *scale, const double *y)
{
    double geometry = scale->system->model_length, extent = extent_of(scale->system, y);
    lg_scales_set(scale, geometry > 0 ? geometry : extent > 0 ? extent : 1);
}

void lg_scales_fit_travel(lg_scales *scale, const double *y, const double *mass,
                          const double *force, double duration)
{
    const lg_system *system = scale->system;
    double travel = 0, extent = extent_of(system, y);
    for (int j = 0; j < system->velocities; j++) {
        double gained = mass[j] > 0 ? fabs(force[j] * duration) / mass[j] : 0;
        if (!system->is_angle[system->positions + j]) {
            travel = lg_larger((fabs(y[system->positions + j]) + gained) * fabs(duration), travel);
        }
    }
    if (travel > LEAST_TRAVEL) {
        travel = lg_smaller(travel, 1);
        lg_scales_set(scale, extent > 0 ? lg_larger(extent, LEAST_EXTENT * travel) : travel);
    }
}

double lg_scales_speed(const lg_scales *scale, const double *y)
{
    const lg_system *system = scale->system;
    double linear = 0, angular = 0;
    for (int i = system->positions; i < system->positions + system->velocities; i++) {
        double speed = fabs(y[i]);
        if (system->is_angle[i]) {
            angular = lg_larger(speed, angular);
        } else {
            linear = lg_larger(speed, linear);
        }
    }
    return lg_larger(linear / scale->length, angular);
}
