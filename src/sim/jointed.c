#include "sim/loop.h"

#include "linear/vector.h"

/* The path in y has so many degrees more than the integrator's order, since it is a sine of z's. */
enum { EXTRA_DEGREES = 2 };
/* y belongs to the tree if its positions come back from z within this fraction of their units. */
static const double ON_TREE = 1e-7;

/* After a step of Newton's from rows that are off by this part of their scale, they hold to
 * rounding. */
static const double ALL_BUT_MET = 1e-8;
enum { MOST_ITERATIONS = 4 };

static void run_on(lg_motion *motion, lg_program_id id, const double *from, int bank, double *to)
{
    lg_banks *banks = &motion->dynamics.banks;
    double *state = banks->at[LG_BANK_STATE], *vector = banks->at[LG_BANK_VECTOR];
    banks->at[LG_BANK_STATE] = (double *)from;
    banks->at[LG_BANK_VECTOR] = motion->jointed.signs;
    lg_banks_run_with(banks, id, bank, to);
    banks->at[LG_BANK_STATE] = state;
    banks->at[LG_BANK_VECTOR] = vector;
}

static void normalize(const lg_joint_layout *layout, double *z)
{
    for (int k = 0; k < layout->quaternion_count; k++) {
        lg_normalize(4, z + layout->quaternions[k]);
    }
}

/* It first makes z's quaternions unit. */
static void expand(lg_motion *motion, double *z, double *y)
{
    normalize(&motion->system->joints, z);
    run_on(motion, LG_PROGRAM_FROM_JOINTS, z, LG_BANK_OUT, y);
}

/* It declines a stage near a singular position, whether of the step or of its path. */
static int derivative(void *host, double t, const double *z, double *dzdt)
{
    lg_motion *motion = host;
    const lg_problem *problem = &motion->jointed.problem;
    motion->dynamics.report.evaluations++;
    motion->dynamics.banks.data[LG_DATA_TIME] = t;
    run_on(motion, LG_PROGRAM_JOINT_RATES, z, LG_BANK_RATE, dzdt);
    if (motion->system->joints.kept_count > 0) {
        lg_jointed *jointed = &motion->jointed;
        jointed->latest = motion->dynamics.banks.health[LG_HEALTH_CANCELLATION];
        jointed->most = lg_larger(jointed->latest, jointed->most);
        jointed->least = lg_smaller(jointed->latest, jointed->least);
        if (!(jointed->latest < LG_CANCELLATION_LIMIT) ||
            lg_singular_rises(jointed->most, jointed->least)) {
            return LG_RETRY;
        }
    }
    return lg_first_not_finite(problem->length - problem->positions, dzdt + problem->positions) < 0
               ? LG_OK
               : LG_RETRY;
}

/* Each entry of z may err as much as the entries of y that move with it. */
static void allowance(void *host, double h, const double *z_new, double *allowed)
{
    lg_motion *motion = host;
    const lg_joint_layout *layout = &motion->system->joints;
    lg_copy(layout->length, motion->jointed.point, z_new);
    expand(motion, motion->jointed.point, motion->trial.y_new);
    motion->jointed.has_end = true;
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, motion->accuracy.tolerance, h,
                      motion->trial.y_new, motion->probe);
    for (int i = 0; i < layout->length; i++) {
        allowed[i] = 0;
        for (int k = 0; k < LG_ALIKE; k++) {
            allowed[i] = lg_larger(motion->probe[layout->alike[i * LG_ALIKE + k]], allowed[i]);
        }
    }
}

static void filter(void *host, double *error) // NOLINT(readability-non-const-parameter)
{
    (void)host; /* a step near a singular position is not taken in z */
    (void)error;
}

int lg_jointed_terms(const lg_motion *motion)
{
    return motion->setup->integrator.ops->order + EXTRA_DEGREES + 1;
}

/* Through n Chebyshev points, a turn by the angle a errs by 2 (a / 4)^n / n!. */
static double most_turn(int terms, double tolerance)
{
    return 4 * pow(tolerance * tgamma(terms + 1) / 2, 1.0 / terms);
}

int lg_jointed_create(lg_motion *motion)
{
    const lg_joint_layout *layout = &motion->system->joints;
    const lg_integrator *integrator = &motion->setup->integrator;
    lg_jointed *jointed = &motion->jointed;
    if (layout->length == 0) {
        return LG_OK;
    }
    jointed->problem = motion->method.problem;
    jointed->problem.engine = NULL; /* that is of y */
    jointed->problem.length = layout->length;
    jointed->problem.positions = layout->positions;
    jointed->problem.velocities = layout->velocities;
    jointed->problem.derivative = derivative;
    jointed->problem.allowance = allowance;
    jointed->problem.filter = filter;
    LG_NEED_MEMORY(&motion->error, integrator->ops->create(&jointed->problem, integrator->options,
                                                           &jointed->self) == LG_OK);
    jointed->degree = lg_integrator_degree(integrator->ops, jointed->self);
    jointed->most_turn = most_turn(lg_jointed_terms(motion), motion->setup->tolerance);
    double **states[] = {&jointed->z, &jointed->dzdt, &jointed->z_new, &jointed->dzdt_new};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        *states[i] = LG_TAKE(&motion->pool, double, layout->length);
    }
    jointed->point = LG_TAKE(&motion->pool, double, layout->length + layout->kept_count);
    jointed->signs = LG_TAKE(&motion->pool, double, layout->limb_count);
    jointed->path = LG_TAKE(&motion->pool, double, layout->length *(jointed->degree + 1));
    jointed->fit = LG_TAKE(&motion->pool, double, motion->system->length *lg_jointed_terms(motion));
    LG_NEED_MEMORY(&motion->error, !motion->pool.failed);
    return LG_OK;
}

void lg_jointed_release(lg_motion *motion)
{
    if (motion->jointed.self) {
        motion->setup->integrator.ops->destroy(motion->jointed.self);
    }
}

void lg_jointed_serialize(lg_motion *motion, lg_archive *archive)
{
    lg_jointed *jointed = &motion->jointed;
    const lg_integrator_ops *ops = motion->setup->integrator.ops;
    if (!jointed->self) {
        return;
    }
    LG_SERIALIZE(archive, jointed->is_current);
    LG_SERIALIZE(archive, jointed->is_declined);
    LG_SERIALIZE_ARRAY(archive, jointed->z, jointed->problem.length);
    LG_SERIALIZE_ARRAY(archive, jointed->signs, motion->system->joints.limb_count);
    if (ops->memory) {
        int bytes = 0;
        void *memory = ops->memory(jointed->self, &bytes);
        lg_serialize(archive, memory, (size_t)bytes);
    }
    jointed->has_rate &= !archive->loading;
}

/* The position that counts a hinge's turns need only be near its angle. */
static bool counts_turns(const lg_joint_layout *layout, int i)
{
    for (int k = 0; k < layout->positions; k++) {
        if (layout->alike[k * LG_ALIKE] == i && layout->alike[k * LG_ALIKE + 1] == i) {
            return true;
        }
    }
    return false;
}

/* False if y is not on the tree: a joint's rows also hold with its axes opposed. */
static bool find_coordinates(lg_motion *motion)
{
    lg_jointed *jointed = &motion->jointed;
    const lg_joint_layout *layout = &motion->system->joints;
    run_on(motion, LG_PROGRAM_TO_JOINTS, motion->y, LG_BANK_OUT, jointed->z);
    expand(motion, jointed->z, motion->probe);
    jointed->has_rate = false;
    for (int i = 0; i < motion->system->positions; i++) {
        double size = lg_scales_unit_of(&motion->dynamics.scale, i) + fabs(motion->y[i]);
        if (!(fabs(motion->probe[i] - motion->y[i]) <= ON_TREE * size) &&
            !counts_turns(layout, i)) {
            return false;
        }
    }
    return true;
}

/* Whether the only rows that are omitted are kept ones that are disabled. */
static bool has_whole_tree(const lg_motion *motion)
{
    const lg_row_set *rows = &motion->dynamics.rows;
    const lg_joint_layout *layout = &motion->system->joints;
    int omitted = rows->joints.omitted;
    for (int k = 0; omitted > 0 && k < layout->kept_count; k++) {
        omitted -= !lg_rows_enabled(rows, layout->kept[k]);
    }
    return omitted == 0;
}

bool lg_jointed_prepare(lg_motion *motion)
{
    lg_jointed *jointed = &motion->jointed;
    const lg_dynamics *dynamics = &motion->dynamics;
    if (!jointed->self || jointed->is_declined || dynamics->rows.extra.react ||
        !has_whole_tree(motion) || dynamics->sliding.count > 0 || motion->singular.kept.fades) {
        return false;
    }
    if (!jointed->is_current || motion->progress.restart) {
        jointed->is_current = find_coordinates(motion);
    }
    if (jointed->is_current && !jointed->has_rate) {
        jointed->most = 0;
        jointed->least = INFINITY;
        jointed->has_rate =
            derivative(motion, motion->progress.t, jointed->z, jointed->dzdt) == LG_OK;
        jointed->at_start = jointed->latest;
    }
    return jointed->is_current && jointed->has_rate;
}

/* A body that turns evenly has no error in z, so this alone may bound the step. */
static void bound_turn(const lg_motion *motion, lg_step *step)
{
    const lg_system *system = motion->system;
    double spin = 0;
    for (int i = system->positions; i < system->positions + system->velocities; i++) {
        spin = system->is_angle[i] ? lg_larger(fabs(step->y_new[i]), spin) : spin;
    }
    double longest = motion->jointed.most_turn / spin;
    step->error = fabs(step->h) > longest ? lg_larger(step->error, 2) : step->error;
    step->h_next = copysign(lg_smaller(fabs(step->h_next), longest / 2), step->h_next);
}

/* Puts the step's end on the kept rows. */
static int project(lg_motion *motion)
{
    lg_jointed *jointed = &motion->jointed;
    const lg_joint_layout *layout = &motion->system->joints;
    const double *values = jointed->point + layout->length;
    motion->dynamics.banks.data[LG_DATA_TIME] = motion->trial.end;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        normalize(layout, jointed->z_new);
        run_on(motion, LG_PROGRAM_JOINT_PROJECT, jointed->z_new, LG_BANK_OUT, jointed->point);
        lg_copy(layout->length, jointed->z_new, jointed->point);
        bool is_met = true;
        for (int k = 0; k < layout->kept_count; k++) {
            is_met &=
                fabs(values[k]) <= ALL_BUT_MET * motion->dynamics.rows.scale.at[layout->kept[k]];
        }
        if (is_met) {
            return LG_OK;
        }
    }
    return LG_RETRY;
}

int lg_jointed_attempt(lg_motion *motion)
{
    lg_jointed *jointed = &motion->jointed;
    lg_step *full = &motion->trial.step, *step = &jointed->step;
    *step = (lg_step){.t = full->t,
                      .h = full->h,
                      .y = jointed->z,
                      .dydt = jointed->dzdt,
                      .restart = full->restart,
                      .y_new = jointed->z_new,
                      .dydt_new = jointed->dzdt_new};
    jointed->has_path = jointed->has_end = false;
    jointed->most = jointed->least = jointed->at_start;
    LG_TRY(motion->setup->integrator.ops->attempt(jointed->self, step));
    if (motion->system->joints.kept_count > 0 && step->error <= 1) {
        LG_TRY(project(motion));
        jointed->has_end = false;
    }
    if (jointed->has_end) {
        lg_copy(jointed->problem.length, jointed->z_new, jointed->point);
    } else {
        expand(motion, jointed->z_new, full->y_new);
    }
    full->error = step->error;
    full->h_next = step->h_next;
    if (motion->setup->step == 0 && full->error <= 1) {
        bound_turn(motion, full);
    }
    motion->dynamics.report.cancellation = motion->singular.at_start;
    lg_banks_look(&motion->dynamics.banks, motion->trial.end, full->y_new);
    if (full->error <= 1) {
        LG_TRY(derivative(motion, motion->trial.end, jointed->z_new, jointed->dzdt_new));
        jointed->at_end = jointed->latest;
    }
    return LG_OK;
}

int lg_jointed_path(lg_motion *motion, lg_path *path)
{
    lg_jointed *jointed = &motion->jointed;
    const lg_integrator_ops *ops = motion->setup->integrator.ops;
    *path = (lg_path){.length = jointed->problem.length,
                      .terms = jointed->degree + 1,
                      .coefficients = jointed->path};
    if (!jointed->has_path) {
        LG_TRY(lg_path_interpolate(path, ops, jointed->self, &jointed->step));
        jointed->has_path = true;
    }
    return LG_OK;
}

int lg_jointed_state(lg_motion *motion, double s, double *y)
{
    lg_jointed *jointed = &motion->jointed;
    lg_path path;
    LG_TRY(lg_jointed_path(motion, &path));
    lg_path_state(&path, s, jointed->point);
    expand(motion, jointed->point, y);
    return LG_OK;
}

int lg_jointed_interpolate(lg_motion *motion, double *coefficients)
{
    int n = motion->system->length, terms = lg_jointed_terms(motion);
    for (int k = 0; k < terms; k++) {
        LG_TRY(
            lg_motion_state(motion, lg_path_point(terms, k), motion->jointed.fit + (size_t)k * n));
    }
    lg_path_through(n, terms, motion->jointed.fit, coefficients);
    return LG_OK;
}

void lg_jointed_move(lg_jointed *jointed, bool to_end)
{
    double *z = jointed->z, *dzdt = jointed->dzdt;
    jointed->z = jointed->z_new;
    jointed->dzdt = jointed->dzdt_new;
    jointed->z_new = z;
    jointed->dzdt_new = dzdt;
    jointed->is_current = jointed->has_rate = to_end;
    jointed->at_start = jointed->at_end;
    jointed->is_declined = false;
}
