/* The size of a model, which lets lengths and angles be compared.
 *
 * A coordinate's unit is the model's length if it is a length, and one radian if it is an angle.
 * "In units" means divided by that. */
#pragma once

#include "derive/system.h"

typedef struct lg_scales {
    const lg_system *system;
    double length; /* positive */
    double *unit;  /* by velocity */
} lg_scales;

void lg_scales_set(lg_scales *scale, double length);
/* Takes the length from the model's geometry; failing that, from the size of y; failing that, 1. */
void lg_scales_fit(lg_scales *scale, const double *y);
/* For a model with no geometry that starts at or near the origin: takes the length from how far it
 * may travel in `duration`, under `force` and with the diagonal `mass`, each by velocity. */
void lg_scales_fit_travel(lg_scales *scale, const double *y, const double *mass,
                          const double *force, double duration);
/* The largest velocity of y, in units. */
double lg_scales_speed(const lg_scales *scale, const double *y);

/* The unit of entry i of y, a position or a velocity. */
static inline double lg_scales_unit_of(const lg_scales *scale, int i)
{
    return scale->system->is_angle[i] ? 1 : scale->length;
}
