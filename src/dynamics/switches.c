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

int lg_slope_alignment(lg_slope a, lg_slope b)
{
    const lg_ints *of_a = &a.normal->entries, *of_b = &b.normal->entries;
    const double *u = a.at + LG_NORMAL_PARTIALS, *v = b.at + LG_NORMAL_PARTIALS;
    int i = a.normal->first_across, k = b.normal->first_across;
    double lengths = lg_length(of_a->count - i, u + i) * lg_length(of_b->count - k, v + k), dot = 0;
    while (i < of_a->count && k < of_b->count) { /* the entries are in order */
        int order = of_a->at[i] - of_b->at[k];
        dot += order == 0 ? u[i] * v[k] : 0;
        i += order <= 0;
        k += order >= 0;
    }
    double cosine = dot / lengths;
    return cosine * cosine > 1 - PARALLEL ? (cosine > 0 ? 1 : -1) : 0;
}

double lg_switch_reach(lg_dynamics *d, int k, const double *allowed)
{
    const lg_system *system = d->system;
    const lg_switch *known = &system->switches.at[k];
    if (known->level.output.tape) {
        return lg_slope_weigh(lg_slope_read(&d->banks, &known->level, d->sliding.numbers[1]), 0,
                              allowed);
    }
    if (!known->rate.output.tape) {
        return 0;
    }
    /* The rate's partials by the velocities are the operand's by the positions. */
    lg_slope slope = lg_slope_read(&d->banks, &known->rate, d->sliding.numbers[1]);
    double reach = 0;
    for (int i = known->rate.first_moving; i < known->rate.entries.count; i++) {
        int j = known->rate.entries.at[i] - system->positions, position = system->position_of[j];
        if (position == LG_NONE) { /* a spin: the first entry of its quaternion */
            position = system->rotations[system->spin_of[j] / LG_ROTATION_SIZE * LG_ROTATION_SIZE];
        }
        reach += fabs(slope.at[LG_NORMAL_PARTIALS + i]) * allowed[position];
    }
    return reach;
}

bool lg_switch_is_near(lg_dynamics *d, int k, const double *allowed, double errors)
{
    return lg_switch_clearance(&d->banks, k) <= errors * lg_switch_reach(d, k, allowed);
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
    if (!rate->output.tape) {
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

/* Switches on time, states or velocities have no normal, and count as one surface. */
static bool share_surface(lg_dynamics *d, int k, int other)
{
    const lg_normal *a = &d->system->switches.at[k].rate, *b = &d->system->switches.at[other].rate;
    if (!a->output.tape || !b->output.tape) {
        return a->output.tape == b->output.tape;
    }
    return lg_slope_alignment(lg_slope_read(&d->banks, a, d->sliding.numbers[0]),
                              lg_slope_read(&d->banks, b, d->sliding.numbers[1])) != 0;
}

static bool is_stale(const lg_dynamics *d, int k)
{
    double held = lg_held(d)[k], live = d->banks.out[k];
    return held != live && !(isnan(held) && isnan(live)) && d->sliding.roles[k].surface < 0;
}

/* Whether a stale switch keeps its branch for now. See lg_switches_hold for `leader`. */
static bool must_wait(lg_dynamics *d, int k, int *leader)
{
    double live = d->banks.out[k];
    if (k >= d->system->jump_switches || isnan(live + lg_held(d)[k])) {
        return false;
    }
    if (is_coming_back(d, k, live, leader ? INFINITY : LG_LOOSE_ROW)) {
        return true;
    }
    if (leader && *leader == LG_NONE) {
        *leader = k;
        return false;
    }
    return leader && !share_surface(d, k, *leader);
}

bool lg_switches_hold(lg_dynamics *d, double t, const double *y, int *leader)
{
    int count = d->system->switches.count;
    const double *live = d->banks.out;
    double *refused = d->sliding.saved;
    bool changed = false;
    lg_banks_look(&d->banks, t, y);
    lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
    for (int k = 0; k < count; k++) {
        refused[k] = is_stale(d, k) && must_wait(d, k, leader) ? live[k] : NAN;
    }
    /* A switch may hold another in its operand, as a table of angle % period does. If that takes it
     * to yet another branch, it follows at once. */
    for (bool again = true; again;) {
        again = false;
        for (int k = 0; k < count; k++) {
            if (is_stale(d, k) && live[k] != refused[k]) {
                lg_held(d)[k] = live[k];
                refused[k] = NAN;
                again = changed = true;
            }
        }
        if (again) {
            lg_banks_run(&d->banks, LG_PROGRAM_SWITCHES);
        }
    }
    d->epoch += changed;
    return changed;
}

bool lg_dynamics_hold_switches(lg_dynamics *dynamics, double t, const double *y)
{
    return lg_switches_hold(dynamics, t, y, NULL);
}
