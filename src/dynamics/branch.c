/* Starting on a branch at a singular position.
 *
 * There the rows lose rank, and allow velocities that no motion has: those for which G a = gamma
 * has no solution. What the dropped rows then miss by is quadratic in the velocities, and its zeros
 * are the tangents of the branches that cross. */
#include "dynamics/initial.h"

#include "dynamics/project.h"
#include "linear/vector.h"

#include <stdlib.h>

enum { MOST_PASSES = 30, MOST_VELOCITIES = 300 };
/* A miss above this fraction of the accelerations' scale cannot come from rounded geometry. */
static const double CLEAR_MISS = 1e-3;

typedef struct search {
    lg_dynamics *d;
    double t, *y, *v;
    double speed;
    int row; /* the one being corrected */
    double *misses, *saved;
    /* Of the rows corrected in this pass, and then of the present one. */
    int corrected;
    double *gradients, *directions, *direction;
} search;

/* G a - gamma by row, as a fraction of the accelerations' scale, for the a that meets the kept
 * rows. Those must have been factored. */
static void find_misses(const search *s)
{
    lg_dynamics *d = s->d;
    const lg_solver *solver = d->rows.solver;
    int nv = d->system->velocities;
    double *x = d->work.solution.at;
    lg_dynamics_evaluate(d, solver, s->t, s->y, d->banks.rate);
    lg_clear(nv, x);
    for (int i = nv; i < nv + solver->rows; i++) {
        x[i] = solver->omit[i] ? 0 : d->equations.vector.at[i];
    }
    lg_saddle_solve(&d->rows.solver->saddle, x);
    lg_dynamics_multiply(d, x, x);
    for (int r = 0; r < solver->rows; r++) {
        double scale = d->rows.scale.at[r] * s->speed * s->speed;
        bool counts = solver->dropped[r] && lg_rows_enabled(&d->rows, r) && scale > 0;
        s->misses[r] = counts ? (x[nv + r] - d->equations.vector.at[nv + r]) / scale : 0;
    }
}

/* The miss of the row, with the velocities moved some way along the direction. */
static double miss_at(const search *s, double way)
{
    int nv = s->d->system->velocities;
    lg_copy(nv, s->saved, s->v);
    lg_add_multiple(nv, s->v, way, s->direction);
    find_misses(s);
    lg_copy(nv, s->v, s->saved);
    return s->misses[s->row];
}

/* The steepest change of the miss, in the mass metric, that keeps the rows, what was given, and
 * to first order the misses already corrected: so a pass is a step of Newton's method (Brown's
 * form). A slight bias decides between two branches that are equally near. */
static int choose_direction(const search *s, const bool *given)
{
    lg_dynamics *d = s->d;
    int nv = d->system->velocities;
    double *gradient = s->gradients + (size_t)s->corrected * nv, *x = d->work.solution.at;
    for (int j = 0; j < nv; j++) {
        lg_clear(nv, s->direction);
        s->direction[j] = d->scale.unit[j] * s->speed;
        double bias = 1e-6 / (1.5 + j);
        gradient[j] = given[j] ? 0 : (miss_at(s, 1) - miss_at(s, -1) + bias) / d->scale.unit[j];
    }
    LG_TRY(lg_initial_factor_left_out(d, s->t, s->y, given));
    lg_copy(nv, x, gradient);
    lg_clear(d->rows.solver->rows, x + nv);
    lg_saddle_solve(&d->rows.solver->saddle, x);
    for (size_t k = 0; k < (size_t)s->corrected; k++) {
        const double *earlier = s->gradients + k * nv, *along = s->directions + k * nv;
        lg_add_multiple(nv, x, -lg_dot(nv, earlier, x) / lg_dot(nv, earlier, along), along);
    }
    double size = 0;
    for (int j = 0; j < nv; j++) {
        size = lg_larger(fabs(x[j]) / d->scale.unit[j], size);
    }
    for (int j = 0; j < nv; j++) {
        s->direction[j] = given[j] || size == 0 ? 0 : x[j] * s->speed / size;
    }
    return lg_dynamics_factor(d, d->rows.solver, s->t, s->y);
}

/* Where nothing is free to change, the direction is only rounding, and breaks the rows. */
static bool keeps_rows(const search *s)
{
    lg_dynamics *d = s->d;
    int nv = d->system->velocities;
    lg_dynamics_multiply(d, s->direction, d->work.solution.at);
    bool keeps = true;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        keeps &= fabs(d->work.solution.at[nv + r]) <= LG_LOOSE_ROW * d->rows.scale.at[r] * s->speed;
    }
    return keeps;
}

/* Goes along the direction to the nearer zero of the miss, a w^2 + b w + c. */
static bool move_to_zero(const search *s)
{
    const double farthest = 1e3; /* times the speed; a zero beyond that comes from rounding */
    double c = miss_at(s, 0), ahead = miss_at(s, 1), behind = miss_at(s, -1);
    double a = (ahead + behind) / 2 - c, b = (ahead - behind) / 2;
    double square = b * b - 4 * a * c;
    double way = square < 0 ? -b / (2 * a) : -2 * c / (b + copysign(sqrt(square), b));
    if (!(fabs(way) < farthest && fabs(miss_at(s, way)) < fabs(c))) {
        return false;
    }
    lg_add_multiple(s->d->system->velocities, s->v, way, s->direction);
    return true;
}

static double worst_miss(const search *s)
{
    find_misses(s);
    return lg_largest(s->d->rows.solver->rows, s->misses);
}

static int refuse_miss(lg_dynamics *d)
{
    return LG_FAIL(d->error, LG_INVALID,
                   "%s cannot be met: the start is a singular position, and no motion from it has "
                   "these velocities; start beside it, or give the velocities of one branch",
                   lg_dynamics_name_conflict(d, &(lg_names){0}));
}

static int correct_rows(search *s, const bool *given)
{
    const lg_solver *solver = s->d->rows.solver;
    int nv = s->d->system->velocities;
    s->corrected = 0;
    for (s->row = 0; s->row < solver->rows && s->corrected < nv; s->row++) {
        s->direction = s->directions + (size_t)s->corrected * nv;
        if (solver->dropped[s->row] && miss_at(s, 0) != 0) {
            LG_TRY(choose_direction(s, given));
            s->corrected += keeps_rows(s) && move_to_zero(s);
        }
    }
    return LG_OK;
}

static int correct_velocities(search *s, const bool *given)
{
    lg_dynamics *d = s->d;
    size_t nv = (size_t)d->system->velocities;
    LG_TRY(lg_dynamics_factor(d, d->rows.solver, s->t, s->y));
    if (!(worst_miss(s) > CLEAR_MISS)) {
        return LG_OK;
    }
    if (nv > MOST_VELOCITIES) {
        return refuse_miss(d);
    }
    s->gradients = calloc(2 * nv * nv, sizeof *s->gradients);
    LG_NEED_MEMORY(d->error, s->gradients);
    s->directions = s->gradients + nv * nv;
    for (int k = 0; k < MOST_PASSES && (k == 0 || s->corrected > 0); k++) {
        LG_TRY(correct_rows(s, given));
    }
    return worst_miss(s) > CLEAR_MISS ? refuse_miss(d) : LG_OK;
}

int lg_initial_branch(lg_dynamics *d, double t, double *y, const bool *given)
{
    size_t nv = (size_t)d->system->velocities, rows = (size_t)d->rows.solver->rows;
    search s = {.d = d, .t = t, .y = y, .v = y + d->system->positions};
    s.speed = d->rows.solver->redundant > 0 ? lg_scales_speed(&d->scale, y) : 0;
    if (s.speed == 0) {
        return LG_OK;
    }
    lg_dynamics_evaluate(d, d->rows.solver, t, y, d->banks.rate);
    for (size_t r = 0; r < rows; r++) { /* a driver may accelerate hard from almost rest */
        double scale = d->rows.scale.at[r];
        s.speed =
            lg_larger(scale > 0 ? sqrt(fabs(d->equations.vector.at[nv + r]) / scale) : 0, s.speed);
    }
    double *room = calloc(nv + rows, sizeof *room);
    LG_NEED_MEMORY(d->error, room);
    s.saved = room;
    s.misses = room + nv;
    int status = correct_velocities(&s, given);
    free(s.gradients);
    free(room);
    return status == LG_RETRY ? LG_OK : status; /* undefined, and the first step will say where */
}
