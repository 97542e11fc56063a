#include "dynamics/switches.h"

#include "linear/vector.h"

#include <float.h>

static const double ROUNDING = 64 * DBL_EPSILON;
/* Normals are parallel if the square of the sine between them is below this. */
static const double PARALLEL = 1e-12;

static double read_one(lg_banks *banks, const lg_output *output)
{
    double value;
    lg_tape_run(output->tape, output->places, banks->at, &value, banks->scratch.at);
    return value;
}

static double distance_with(lg_banks *banks, int k, double roundings)
{
    const lg_signal *signal = &banks->system->switches.at[k].signal;
    return fabs(read_one(banks, &signal->value)) + roundings * read_one(banks, &signal->magnitude);
}

double lg_switch_distance(lg_banks *banks, int k)
{
    return distance_with(banks, k, ROUNDING);
}

double lg_switch_clearance(lg_banks *banks, int k)
{
    return distance_with(banks, k, -ROUNDING);
}

double lg_switch_stair(lg_banks *banks, int k)
{
    double *held = banks->data + banks->system->held_offset + k, own = *held;
    *held = own + 1;
    double above = lg_switch_distance(banks, k);
    *held = own - 1;
    double below = lg_switch_distance(banks, k);
    *held = own;
    return own + (above < below);
}

lg_slope lg_slope_read(lg_banks *banks, const lg_normal *normal, double *numbers)
{
    lg_tape_run(normal->output.tape, normal->output.places, banks->at, numbers, banks->scratch.at);
    return (lg_slope){normal, numbers};
}

double lg_slope_dot(lg_slope slope, int first, const double *x)
{
    double sum = 0;
    for (int i = first; i < slope.normal->entries.count; i++) {
        sum += slope.at[LG_NORMAL_PARTIALS + i] * x[slope.normal->entries.at[i]];
    }
    return sum;
}

double lg_slope_weigh(lg_slope slope, int first, const double *x)
{
    double sum = 0;
    for (int i = first; i < slope.normal->entries.count; i++) {
        sum += fabs(slope.at[LG_NORMAL_PARTIALS + i] * x[slope.normal->entries.at[i]]);
    }
    return sum;
}

void lg_slope_add(lg_slope slope, double factor, double *x)
{
    for (int i = slope.normal->first_moving; i < slope.normal->entries.count; i++) {
        x[slope.normal->entries.at[i]] += factor * slope.at[LG_NORMAL_PARTIALS + i];
    }
}

void lg_slope_shift(lg_slope slope, double change, double *x)
{
    int first = slope.normal->first_moving, count = slope.normal->entries.count - first;
    const double *partials = slope.at + LG_NORMAL_PARTIALS + first;
    double square = lg_dot(count, partials, partials);
    lg_slope_add(slope, square > 0 ? change / square : 0, x);
}

int lg_slope_alignment(lg_slope a, lg_slope b, int first)
{
    const lg_ints *entries = &a.normal->entries;
    int count = entries->count - first;
    if (b.normal->entries.count != entries->count ||
        memcmp(entries->at, b.normal->entries.at, (size_t)entries->count * sizeof(int)) != 0) {
        return 0;
    }
    const double *u = a.at + LG_NORMAL_PARTIALS + first, *v = b.at + LG_NORMAL_PARTIALS + first;
    double cosine = lg_dot(count, u, v) / (lg_length(count, u) * lg_length(count, v));
    return cosine * cosine > 1 - PARALLEL ? (cosine > 0 ? 1 : -1) : 0;
}

void lg_dynamics_set_switches(lg_dynamics *dynamics, const double *held)
{
    lg_copy(dynamics->system->switches.count, lg_held(dynamics), held);
    dynamics->epoch++;
}

/* A motion that has just been reflected, or projected, may lie a little beyond a surface that it is
 * leaving. To change the branch there would change its energy. */
static bool is_coming_back(lg_dynamics *d, int k, double live, double reach)
{
    const lg_normal *rate = &d->system->switches.at[k].rate;
    if (k >= d->system->jump_switches || !rate->output.tape) {
        return false;
    }
    lg_slope slope = lg_slope_read(&d->banks, rate, d->sliding.numbers[0]);
    double per_unit = 0;
    for (int i = rate->first_moving; i < rate->entries.count; i++) {
        per_unit += fabs(slope.at[LG_NORMAL_PARTIALS + i]) *
                    lg_scales_unit_of(&d->scale, rate->entries.at[i]);
    }
    return slope.at[LG_NORMAL_VALUE] * d->sliding.direction * (live - lg_held(d)[k]) < 0 &&
           lg_switch_clearance(&d->banks, k) <= reach * per_unit;
}

bool lg_switches_hold(lg_dynamics *d, double t, const double *y, double reach)
{
    int count = d->system->switches.count;
    double *held = lg_held(d);
    const double *live = d->banks.out;
    bool changed = false;
    lg_banks_look(&d->banks, t, y);
    /* A switch may hold another in its operand, so this repeats until none changes. */
    for (bool again = count > 0; again;) {
        again = false;
        lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
        for (int k = 0; k < count; k++) {
            if (held[k] != live[k] && !(isnan(held[k]) && isnan(live[k])) &&
                d->sliding.roles[k].surface < 0 && !is_coming_back(d, k, live[k], reach)) {
                held[k] = live[k];
                again = changed = true;
            }
        }
    }
    d->epoch += changed;
    return changed;
}

bool lg_dynamics_hold_switches(lg_dynamics *dynamics, double t, const double *y)
{
    return lg_switches_hold(dynamics, t, y, LG_LOOSE_ROW);
}
