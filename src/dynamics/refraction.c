#include "dynamics/refraction.h"

#include "dynamics/switches.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

/* A row may jump by this fraction of its scale, as one written with rounded constants does. */
static const double ROUNDED_JUMP = 1e-6;
static const double ROUNDING = 64 * DBL_EPSILON;
/* Newton's method ends with a step of this fraction of the speed, and leaves about its square. */
static const double CONVERGED = 1e-10;
enum { MOST_ITERATIONS = 50 };

/* The equations on one branch. */
typedef struct branch {
    double *momenta; /* what LG_PROGRAM_LAGRANGIAN gives */
    double *force, *gradient, *residuals;
} branch;

typedef struct crossing {
    lg_refraction *result;
    lg_dynamics *d;
    double t;
    const double *y;
    branch old, now;
    double *momenta; /* the same on the new branch, at the velocities being tried */
    double *normal, *x, *probe, *rate;
    double approach; /* dphi/dt before */
    double noise;    /* in E, from where the crossing was placed */
} crossing;

static int gradient_count(const lg_system *system)
{
    return system->structure->pattern.row_start[system->row_count];
}

void lg_refraction_init(lg_refraction *refraction, const lg_system *system, lg_pool *pool)
{
    *refraction = (lg_refraction){0};
    if (system->jump_switches > 0) {
        refraction->before = LG_TAKE(pool, double, system->switches.count);
        refraction->after = LG_TAKE(pool, double, system->switches.count);
        refraction->y = LG_TAKE(pool, double, system->length);
        refraction->impulses = LG_TAKE(pool, double, system->multiplier_count);
        refraction->numbers =
            LG_TAKE(pool, double,
                    2 * (gradient_count(system) + system->length) + 3 * LG_LAGRANGIAN_SUMS +
                        7 * system->velocities + 5 * system->row_count);
    }
}

bool lg_refraction_find(lg_refraction *r, lg_dynamics *d, double t, const double *y)
{
    int count = d->system->switches.count;
    r->leader = LG_NONE;
    if (d->system->jump_switches == 0) {
        return lg_dynamics_hold_switches(d, t, y);
    }
    lg_copy(count, r->before, lg_held(d));
    bool changed = lg_switches_hold(d, t, y, &r->leader);
    lg_copy(count, r->after, lg_held(d));
    return changed;
}

static void lay_out(crossing *c)
{
    const lg_system *system = c->d->system;
    double *next = c->result->numbers;
    for (int k = 0; k < 2; k++) {
        branch *b = k == 0 ? &c->old : &c->now;
        b->momenta = lg_carve(&next, system->velocities + LG_LAGRANGIAN_SUMS);
        b->force = lg_carve(&next, system->velocities);
        b->gradient = lg_carve(&next, gradient_count(system));
        b->residuals = lg_carve(&next, 2 * system->row_count);
    }
    c->momenta = lg_carve(&next, system->velocities + LG_LAGRANGIAN_SUMS);
    c->normal = lg_carve(&next, system->velocities);
    c->x = lg_carve(&next, system->velocities + system->row_count);
    c->probe = lg_carve(&next, system->length);
    c->rate = lg_carve(&next, system->length);
}

static int refuse(const crossing *c, int part, const char *why)
{
    return LG_FAIL(c->d->error, LG_FAILED, "%s %s",
                   lg_system_name_part(c->d->system, part, &(lg_names){0}), why);
}

static int refuse_switch(const crossing *c, const char *why)
{
    return refuse(c, c->d->system->switches.at[c->result->leader].part, why);
}

/* False if they are not finite. */
static bool read_momenta(lg_dynamics *d, double t, const double *y, double *momenta)
{
    int count = d->system->velocities + LG_LAGRANGIAN_SUMS;
    lg_banks_look(&d->banks, t, y);
    lg_clear(count, momenta);
    lg_banks_run_with(&d->banks, LG_PROGRAM_LAGRANGIAN, LG_BANK_OUT, momenta);
    return lg_first_not_finite(count, momenta) < 0;
}

static bool read_branch(lg_dynamics *d, double t, const double *y, const branch *b)
{
    const lg_system *system = d->system;
    lg_dynamics_residuals(d, t, y);
    lg_copy(2 * system->row_count, b->residuals, d->rows.residual);
    lg_dynamics_evaluate(d, d->rows.solver, t, y, d->banks.rate);
    lg_copy(system->velocities, b->force, d->equations.vector.at);
    lg_copy(gradient_count(system), b->gradient,
            d->equations.matrix.at + system->structure->pattern.mass_count);
    return read_momenta(d, t, y, b->momenta) &&
           lg_first_not_finite(gradient_count(system), b->gradient) < 0;
}

/* The old branch may be undefined beyond its switch, as x^2.5 is. It is then read just before. */
static int read_branches(crossing *c, double lateness)
{
    lg_dynamics *d = c->d;
    const lg_system *system = d->system;
    lg_dynamics_set_switches(d, c->result->before);
    bool defined = read_branch(d, c->t, c->y, &c->old);
    if (!defined) {
        lg_dynamics_set_switches(d, c->result->after);
        LG_TRY(lg_dynamics_derivative(d, c->t, c->y, c->rate));
        lg_clear(system->velocities, c->rate + system->positions);
        lg_dynamics_set_switches(d, c->result->before);
    }
    double ago = -d->sliding.direction * DBL_EPSILON * (fabs(c->t) + lateness);
    for (int doublings = 0; !defined && doublings < DBL_MANT_DIG; doublings++) {
        ago *= 2;
        lg_copy(system->length, c->probe, c->y);
        lg_add_multiple(system->length, c->probe, ago, c->rate);
        defined = read_branch(d, c->t + ago, c->probe, &c->old);
    }
    lg_dynamics_set_switches(d, c->result->after);
    LG_TRY(d->rows.solver->redundant > 0 ? lg_dynamics_choose_rows(d, c->t, c->y) : LG_OK);
    if (!read_branch(d, c->t, c->y, &c->now) || !defined) {
        int status = lg_dynamics_derivative(d, c->t, c->y, c->rate); /* for its culprit */
        return status != LG_OK
                   ? status
                   : refuse_switch(c, "is not finite beyond its switch; for a wall use m:impact");
    }
    lg_rows_measure(&d->rows, d->equations.matrix.at, &d->scale);
    return LG_OK;
}

static bool binds(const lg_dynamics *d, int r)
{
    return d->system->rows[r].balanced == LG_NONE && lg_rows_enabled(&d->rows, r);
}

static int check_positions(const crossing *c, double lateness, double tolerance)
{
    const lg_system *system = c->d->system;
    const double *old = c->old.residuals, *now = c->now.residuals;
    for (int r = 0, rate = system->row_count; r < system->row_count; r++, rate++) {
        double allowed = (ROUNDED_JUMP + 10 * tolerance) * c->d->rows.scale.at[r] +
                         4 * lateness * fabs(now[rate] - old[rate]);
        if (binds(c->d, r) && fabs(now[r] - old[r]) > allowed) {
            lg_error why;
            lg_error_format(&why,
                            "jumps by %.6g in its position, which would take an infinite speed; "
                            "make it continuous, or move the bodies in an event's action",
                            fabs(now[r] - old[r]));
            return refuse(c, system->rows[r].part, why.message);
        }
    }
    return LG_OK;
}

/* x += factor * the jump of row r of G at the switch. Returns the size of that change, in units. */
static double add_turn(const crossing *c, int r, double factor, double *x)
{
    const lg_pattern *pattern = &c->d->system->structure->pattern;
    double size = 0;
    for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1] && binds(c->d, r); p++) {
        double change = c->now.gradient[p] - c->old.gradient[p];
        x[pattern->row_column[p]] += factor * change;
        size += fabs(change) * c->d->scale.unit[pattern->row_column[p]];
    }
    return size;
}

/* E of refraction.h, or zero if it is only rounding. A small body's step must not drown in the
 * rounding of a large one's energy. So the step is read from the terms with switches alone, and
 * where L is quadratic, its gain with the velocities comes from the momenta. */
static double energy_excess(const crossing *c, double normal_work)
{
    int nq = c->d->system->positions, nv = c->d->system->velocities;
    const double *old = c->old.momenta, *now = c->now.momenta, *tried = c->momenta;
    double work = 0, gain = 0, work_size = 0, size = fabs(now[nv + LG_ALL_TERMS]);
    for (int j = 0; j < nv; j++) {
        double change = c->result->y[nq + j] - c->y[nq + j];
        work += old[j] * change;
        gain += (now[j] + tried[j]) / 2 * change;
        work_size += fabs(old[j] * change);
        size += fabs(old[j] * c->y[nq + j]);
    }
    bool is_quadratic = !(c->d->system->mass_depends & LG_VELOCITY);
    gain = is_quadratic ? gain : tried[nv + LG_ALL_TERMS] - now[nv + LG_ALL_TERMS];
    double before = old[nv + LG_SWITCHED_TERMS], after = now[nv + LG_SWITCHED_TERMS];
    double excess = before - after + work - gain + normal_work;
    size = (is_quadratic ? work_size : size) + fabs(before) + fabs(after);
    return fabs(excess) <= ROUNDING * size + c->noise ? 0 : excess;
}

static bool changes_lagrangian(const crossing *c)
{
    int nv = c->d->system->velocities;
    const double *old = c->old.momenta, *now = c->now.momenta, *v = c->y + c->d->system->positions;
    double change = fabs(now[nv + LG_SWITCHED_TERMS] - old[nv + LG_SWITCHED_TERMS]);
    double size = fabs(old[nv + LG_ALL_TERMS]);
    for (int j = 0; j < nv; j++) {
        change += fabs((now[j] - old[j]) * v[j]);
        size += fabs(old[j] * v[j]);
    }
    return change > LG_LOOSE_ROW * size;
}

/* A nonholonomic row that turns, as a wheel does when it is steered, does no work meanwhile. So the
 * equations hold with its change in place of n. */
static int find_turning_row(crossing *c, bool *found)
{
    const lg_system *system = c->d->system;
    *found = false;
    for (int r = 0; r < system->row_count && system->has_nonholonomic_rows; r++) {
        if (system->rows[r].holonomic ||
            add_turn(c, r, 0, c->x) <= ROUNDED_JUMP * c->d->rows.scale.at[r]) {
            continue;
        }
        if (*found || changes_lagrangian(c)) {
            return refuse(c, system->rows[r].part,
                          "changes its direction at once, together with another part, so the "
                          "motion has no one limit; smooth the change with lg.tanh");
        }
        *found = true;
        add_turn(c, r, 1, c->normal);
        c->approach =
            c->now.residuals[system->row_count + r] - c->old.residuals[system->row_count + r];
    }
    return LG_OK;
}

/* A coordinate with no inertia has no energy to climb a step with, and would snap across it. */
static int check_massless(const crossing *c)
{
    const lg_system *system = c->d->system;
    int at = system->velocities + LG_SWITCHED_TERMS;
    bool steps = fabs(c->now.momenta[at] - c->old.momenta[at]) > c->noise && changes_lagrangian(c);
    for (int r = 0; r < system->row_count && steps; r++) {
        if (system->rows[r].balanced != LG_NONE && c->normal[system->rows[r].balanced] != 0) {
            return refuse_switch(c, "has a step that a coordinate with no inertia runs into; give "
                                    "that a small mass");
        }
    }
    return LG_OK;
}

static int find_normal(crossing *c)
{
    lg_dynamics *d = c->d;
    int leader = c->result->leader, nv = d->system->velocities;
    const lg_switch *known = &d->system->switches.at[leader];
    bool turns;
    lg_clear(nv, c->normal);
    LG_TRY(find_turning_row(c, &turns));
    if (turns) {
        return LG_OK;
    }
    if (!known->rate.output.tape) {
        return (known->depends & (LG_POSITION | LG_VELOCITY)) && changes_lagrangian(c)
                   ? refuse_switch(
                         c, "jumps at a switch on a velocity, or on a function with no derivative, "
                            "so the motion has no limit there; smooth the switch with lg.tanh")
                   : LG_OK;
    }
    lg_slope slope = lg_slope_read(&d->banks, &known->rate, d->sliding.numbers[0]);
    double kink = 0, steepness = 0;
    c->approach = slope.at[LG_NORMAL_VALUE];
    for (int i = known->rate.first_moving; i < known->rate.entries.count; i++) {
        int j = known->rate.entries.at[i] - d->system->positions;
        if (j < nv) {
            c->normal[j] = slope.at[LG_NORMAL_PARTIALS + i];
            kink += fabs(c->now.force[j] - c->old.force[j]) * d->scale.unit[j];
            steepness += fabs(c->normal[j]) * d->scale.unit[j];
        }
    }
    /* Beyond a mere kink, the two branches of L part in proportion to the distance. */
    double noise = 4 * kink / steepness * lg_switch_distance(&d->banks, leader);
    c->noise = isfinite(noise) ? noise : 0;
    return check_massless(c);
}

/* Adds `factor` times the solution in x to the velocities, or a half, a quarter and so on if L is
 * undefined there. Returns the factor that it took, and adds the size of the step to `moved`. */
static double advance(const crossing *c, double factor, double *moved)
{
    const lg_system *system = c->d->system;
    double *y = c->result->y;
    for (int halvings = 0; halvings < MOST_ITERATIONS; halvings++) {
        lg_copy(system->length, c->probe, y);
        lg_add_multiple(system->velocities, c->probe + system->positions, factor, c->x);
        if (read_momenta(c->d, c->t, c->probe, c->momenta)) {
            break;
        }
        factor /= 2;
    }
    for (int j = 0; j < system->velocities; j++) {
        *moved += fabs(factor * c->x[j]) / c->d->scale.unit[j];
    }
    lg_copy(system->length, y, c->probe);
    lg_add_multiple(system->row_count, c->result->impulses, factor, c->x + system->velocities);
    return factor;
}

static void respond(const crossing *c)
{
    lg_dynamics_solve(c->d, &c->d->rows.joints, c->x);
    lg_solver_least_norm(&c->d->rows.joints, c->x);
}

/* A step of Newton's method on the momenta and the rows, for the present mu. */
static int balance_momenta(const crossing *c, double *moved)
{
    lg_dynamics *d = c->d;
    int nv = d->system->velocities;
    LG_TRY(lg_dynamics_factor(d, &d->rows.joints, c->t, c->result->y));
    lg_banks_run(&d->banks, LG_PROGRAM_RESIDUALS);
    read_momenta(d, c->t, c->result->y, c->momenta);
    for (int j = 0; j < nv; j++) {
        c->x[j] = c->old.momenta[j] + c->result->normal_impulse * c->normal[j] - c->momenta[j];
    }
    for (int r = 0; r < d->system->row_count; r++) {
        c->x[nv + r] = d->rows.joints.omit[nv + r] ? 0 : -lg_rows_error(&d->rows, LG_VELOCITIES, r);
    }
    respond(c);
    lg_clear(d->system->row_count, c->result->impulses);
    advance(c, 1, moved);
    return LG_OK;
}

/* dE/dmu is dphi/dt, and its own derivative is the mobility along n. So E is a parabola, exactly so
 * if L is quadratic. This goes to its root with dphi/dt on `side`, or if it has none, to its
 * vertex. */
static bool balance_energy(const crossing *c, double side, double *moved)
{
    const lg_system *system = c->d->system;
    int nv = system->velocities;
    const double *v = c->result->y + system->positions;
    double speed = c->approach;
    for (int j = 0; j < nv; j++) {
        speed += c->normal[j] * (v[j] - c->y[system->positions + j]);
    }
    double excess = energy_excess(c, c->result->normal_impulse * speed);
    if (excess == 0 && speed * side >= 0) {
        return true;
    }
    lg_copy(nv, c->x, c->normal);
    lg_clear(system->row_count, c->x + nv);
    respond(c);
    double mobility = lg_dot(nv, c->normal, c->x), square = speed * speed - 2 * mobility * excess;
    double target = copysign(sqrt(lg_larger(square, 0)), side);
    double change =
        speed * target > 0 ? -2 * excess / (speed + target) : (target - speed) / mobility;
    c->result->normal_impulse += advance(c, change, moved);
    return square >= 0;
}

static int solve(const crossing *c, double side, bool *passes)
{
    lg_dynamics *d = c->d;
    bool has_normal = lg_largest(d->system->velocities, c->normal) > 0;
    lg_copy(d->system->length, c->result->y, c->y);
    c->result->normal_impulse = 0;
    double speed = lg_scales_speed(&d->scale, c->y);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        double moved = 0;
        LG_TRY(balance_momenta(c, &moved));
        speed = lg_larger(lg_scales_speed(&d->scale, c->result->y), speed);
        *passes = !has_normal || balance_energy(c, side, &moved);
        if (!isfinite(moved)) {
            break;
        }
        if (moved <= CONVERGED * speed) {
            return LG_OK;
        }
    }
    return refuse_switch(c, "changes at a switch, and no velocities keep the momenta and the "
                            "energy across it; smooth the switch with lg.tanh");
}

/* A row turns only along n, so mu n can stand for a part of G' Lambda that acted along the old
 * rows. */
static double find_old_share(const crossing *c)
{
    const lg_system *system = c->d->system;
    int nv = system->velocities;
    bool turns = false;
    lg_clear(nv, c->x);
    for (int r = 0; r < system->row_count; r++) {
        turns |=
            add_turn(c, r, c->result->impulses[r], c->x) > ROUNDED_JUMP * c->d->rows.scale.at[r];
    }
    double share =
        -c->result->normal_impulse * lg_dot(nv, c->normal, c->x) / lg_dot(nv, c->x, c->x);
    return turns && isfinite(share) ? share : 0;
}

/* A driver may take a body over a step in the potential with no change in its velocity. */
static double find_absorbed(const crossing *c)
{
    const lg_dynamics *d = c->d;
    double impulse = 0, momentum = DBL_MIN;
    for (int r = 0; r < d->system->row_count && c->result->normal_impulse != 0; r++) {
        impulse += fabs(c->result->impulses[r]) * d->rows.scale.at[r];
    }
    for (int j = 0; j < d->system->velocities; j++) {
        momentum += fabs(c->old.momenta[j]) * d->scale.unit[j];
    }
    return impulse / momentum;
}

int lg_refract(lg_refraction *r, lg_dynamics *d, double t, const double *y, double lateness,
               double tolerance)
{
    crossing c = {.result = r, .d = d, .t = t, .y = y};
    bool passes;
    lay_out(&c);
    LG_TRY(read_branches(&c, lateness));
    LG_TRY(check_positions(&c, lateness, tolerance));
    LG_TRY(find_normal(&c));
    LG_TRY(solve(&c, c.approach, &passes));
    r->old_share = passes ? find_old_share(&c) : 0;
    if (!passes) {
        lg_copy(d->system->switches.count, r->after, r->before);
        lg_dynamics_set_switches(d, r->after);
        LG_TRY(d->rows.solver->redundant > 0 ? lg_dynamics_choose_rows(d, t, y) : LG_OK);
        c.now = c.old;
        LG_TRY(solve(&c, -c.approach, &passes));
    }
    r->absorbed = find_absorbed(&c);
    for (int k = 0; k < d->system->row_count; k++) {
        r->impulses[k] *= d->sliding.direction;
    }
    return LG_OK;
}

int lg_refraction_read(const lg_refraction *r, lg_dynamics *d, const lg_output *output,
                       double *values)
{
    int count = lg_tape_output_count(output->tape), switches = d->system->switches.count;
    LG_TRY(lg_banks_read(&d->banks, output, values));
    if (r->old_share == 0) {
        return LG_OK;
    }
    double *old = malloc(((size_t)count + 1) * sizeof *old);
    LG_NEED_MEMORY(d->error, old);
    lg_copy(switches, lg_held(d), r->before);
    int status = lg_banks_read(&d->banks, output, old);
    lg_copy(switches, lg_held(d), r->after);
    for (int i = 0; i < count && status == LG_OK; i++) {
        values[i] += r->old_share * (old[i] - values[i]);
    }
    free(old);
    return status;
}
