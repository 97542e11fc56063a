/* Inverse kinematics: giving the goals of an assembly their values.
 *
 * Newton's steps jam at a singular pose on the way to a far goal, and tear the joints apart. So the
 * goals are pursued by damped least squares (Levenberg 1944), with the other rows kept closed. */
#include "dynamics/assembler.h"

#include "linear/vector.h"

#include <float.h>

enum { DAMPED_STEPS = 1000, RETRIES = 12 };
/* The damping is relative to the metric. It starts low, falls after a step that gains and rises
 * after one that does not. If it falls tenfold, an arm misses far goals that it can reach. At
 * MOST_DAMPING a step is a short one down the gradient, so if that gains nothing, the misfit is at
 * a minimum. */
static const double FIRST_DAMPING = 1e-2, AFTER_GAIN = 0.25, AFTER_LOSS = 8, MOST_DAMPING = 1e3;
/* A step that leaves this much of the misfit has come no nearer. At 0.99, an arm gives up on a far
 * goal that it can reach. */
static const double NO_NEARER = 0.9999;
/* The goals are also weighed at a pose so many units away: a cosine has no gradient at 1, but has
 * one nearby. */
static const double NEARBY = 0.5;
/* A retry first steers each goal off by up to this fraction of its size. It is found by trial: with
 * 1 or 1/16, an arm misses far goals that it can reach. */
static const double DETOUR = 0.25;

void lg_assembler_omit_goals(const lg_assembler *a, bool omitted)
{
    for (int k = 0; k < a->goals.count; k++) {
        a->omit[a->d->system->velocities + a->goals.at[k]] = omitted;
    }
}

static double goal_weight(const lg_assembler *a, int r)
{
    return a->sizes[r] > 0 ? 1 / (a->sizes[r] * a->sizes[r]) : 0;
}

static double goal_error(const lg_assembler *a, int r)
{
    return lg_rows_error(&a->d->rows, LG_POSITIONS, r) - a->target[r];
}

static double goal_misfit(const lg_assembler *a)
{
    double sum = 0;
    lg_assembler_measure(a, a->y);
    for (int k = 0; k < a->goals.count; k++) {
        int r = a->goals.at[k];
        sum += goal_weight(a, r) * goal_error(a, r) * goal_error(a, r);
    }
    return sum;
}

/* With the goals' gradients J, weights S and errors e: adds factor J' S J x to `sum`, or factor
 * J' S e if x is null. Returns x' J' S J x. */
static double add_goal_forces(const lg_assembler *a, const double *x, double factor, double *sum)
{
    const lg_pattern *pattern = &a->d->rows.solver->structure->pattern;
    const double *gradient = a->values + pattern->mass_count;
    double square = 0;
    for (int k = 0; k < a->goals.count; k++) {
        int r = a->goals.at[k];
        double change = x ? 0 : goal_error(a, r);
        for (int p = pattern->row_start[r]; x && p < pattern->row_start[r + 1]; p++) {
            change += gradient[p] * x[pattern->row_column[p]];
        }
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            sum[pattern->row_column[p]] += factor * goal_weight(a, r) * change * gradient[p];
        }
        square += goal_weight(a, r) * change * change;
    }
    return square;
}

/* Solves (J' S J + damping W) step = -J' S e along the constraints, where W is the metric. With W
 * as their preconditioner, conjugate gradients need at most one iteration for each goal. */
static void find_damped_step(const lg_assembler *a, double damping)
{
    int nv = a->d->system->velocities;
    double before = INFINITY, first = 0;
    lg_clear(nv, a->residual);
    lg_clear(nv, a->direction);
    lg_clear(nv, a->solution);
    add_goal_forces(a, NULL, -1, a->residual);
    for (int k = 0; k < a->goals.count; k++) {
        lg_copy(nv, a->step, a->residual);
        lg_clear(a->d->rows.solver->rows, a->step + nv);
        lg_saddle_solve(&a->d->rows.solver->saddle, a->step);
        double square = 0, length = 0;
        for (int j = 0; j < nv; j++) {
            /* This is the residual less the part that the constraints bear. */
            a->residual[j] = lg_assembler_metric(a, j) * a->step[j];
            square += a->residual[j] * a->step[j];
        }
        first = lg_larger(square, first);
        if (!(square > DBL_EPSILON * first)) {
            break;
        }
        for (int j = 0; j < nv; j++) {
            a->direction[j] = a->step[j] + square / before * a->direction[j];
            a->step[j] = damping * lg_assembler_metric(a, j) * a->direction[j];
            length += a->step[j] * a->direction[j];
        }
        double stride = square / (length + add_goal_forces(a, a->direction, 1, a->step));
        lg_add_multiple(nv, a->solution, stride, a->direction);
        lg_add_multiple(nv, a->residual, -stride, a->step);
        before = square;
    }
    lg_copy(nv, a->step, a->solution);
}

static int measure_goals(const lg_assembler *a)
{
    LG_TRY(lg_assembler_linearize(a));
    for (int k = 0; k < a->goals.count; k++) {
        int r = a->goals.at[k];
        a->sizes[r] = lg_larger(a->d->rows.scale.at[r], a->sizes[r]);
    }
    return LG_OK;
}

/* Moves along the constraints until the goals are met or come no nearer, and gives their misfit. */
static int steer(const lg_assembler *a, double *after)
{
    int length = a->d->system->length;
    double damping = FIRST_DAMPING;
    bool has_overshot = false; /* until then, a small gain may be the fault of the damping */
    for (int iteration = 0; iteration < DAMPED_STEPS; iteration++) {
        LG_TRY(measure_goals(a));
        double before = goal_misfit(a);
        find_damped_step(a, damping);
        lg_copy(length, a->kept, a->y);
        lg_assembler_move(a, a->y, lg_assembler_allowed_fraction(a));
        int status = lg_assembler_reach(a);
        if (status < 0) {
            return status;
        }
        *after = status == LG_OK ? goal_misfit(a) : INFINITY;
        bool gains = *after < before;
        if (!gains) {
            lg_copy(length, a->y, a->kept);
            *after = before;
        }
        damping *= gains ? AFTER_GAIN : AFTER_LOSS;
        has_overshot |= !gains;
        if (*after < DBL_EPSILON * DBL_EPSILON ||
            (gains ? has_overshot && *after > NO_NEARER * before : damping > MOST_DAMPING)) {
            break;
        }
    }
    return LG_OK;
}

/* The misfit has local minima, as with an arm stretched away from its goal. So each retry first
 * steers to other values of the goals. Unlike a random start, that moves nothing that the goals do
 * not. */
int lg_assembler_pursue_goals(const lg_assembler *a)
{
    int length = a->d->system->length;
    double least = INFINITY, left = 0;
    lg_assembler_omit_goals(a, true);
    lg_assembler_nudge(a, 0, NEARBY);
    int measured = measure_goals(a);
    LG_TRY(measured == LG_RETRY ? LG_OK : measured);
    for (int retry = 0; retry <= RETRIES; retry++) {
        lg_copy(length, a->y, a->origin);
        lg_assembler_omit_goals(a, true);
        LG_TRY(lg_assembler_close(a));
        for (int leg = retry == 0; leg < 2; leg++) {
            for (int k = 0; k < a->goals.count; k++) {
                int r = a->goals.at[k];
                double scatter = sin(retry * (2.0 + k * k)); /* differs by goal and by retry */
                a->target[r] = leg == 0 ? DETOUR * a->sizes[r] * scatter : 0;
            }
            LG_TRY(steer(a, &left));
        }
        lg_assembler_omit_goals(a, false);
        if (left < least) {
            least = left;
            lg_copy(length, a->best_found, a->y);
        }
        int status = left < LG_LOOSE_ROW ? lg_assembler_reach(a) : LG_RETRY;
        if (status != LG_RETRY) {
            return status;
        }
    }
    lg_copy(length, a->y, a->origin);
    int status = lg_assembler_close(a); /* its nudges leave a start where a goal has no gradient */
    if (status == LG_RETRY && least < INFINITY) {
        lg_copy(length, a->y, a->best_found);
    }
    return status;
}
