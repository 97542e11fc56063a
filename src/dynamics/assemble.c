/* Assembly: the nearest state on the constraints, from however far away. Distance counts each
 * coordinate in its own unit, and holds no masses, since a model may not have them all yet. */
#include "dynamics/initial.h"

#include "dynamics/assembler.h"
#include "dynamics/project.h"
#include "linear/vector.h"

enum { NEWTON_STEPS = 200, HALVINGS = 24, SLIDES = 60, ATTEMPTS = 4 };
/* The most that one Newton step turns an angle, so that a linkage stays on the nearest branch. */
static const double LONGEST_TURN = 0.4;
/* How little a velocity that the script left out counts. */
static const double LEFT_OUT_WEIGHT = 1e-8;

static double row_error(const lg_assembler *a, int r)
{
    return a->omit[a->d->system->velocities + r]
               ? 0
               : lg_rows_error(&a->d->rows, a->level, r) - a->target[r];
}

void lg_assembler_measure(const lg_assembler *a, const double *y)
{
    lg_dynamics_hold_switches(a->d, a->t, y);
    lg_dynamics_residuals(a->d, a->t, y);
}

/* The sum of the squares of the rows' errors, each over its scale. */
static double misfit(const lg_assembler *a, const double *y)
{
    double sum = 0;
    lg_assembler_measure(a, y);
    for (int r = 0; r < a->d->rows.solver->rows; r++) {
        double scale = a->d->rows.scale.at[r], error = row_error(a, r) / (scale > 0 ? scale : 1);
        sum += error * error;
    }
    return sum;
}

double lg_assembler_metric(const lg_assembler *a, int j)
{
    double weight = a->level == LG_VELOCITIES && !a->given[j] ? LEFT_OUT_WEIGHT : 1;
    return weight / (a->d->scale.unit[j] * a->d->scale.unit[j]);
}

int lg_assembler_linearize(const lg_assembler *a)
{
    lg_dynamics *d = a->d;
    const lg_pattern *pattern = &d->rows.solver->structure->pattern;
    lg_assembler_measure(a, a->y);
    lg_dynamics_evaluate(d, d->rows.solver, a->t, a->y, d->banks.rate);
    lg_rows_measure(&d->rows, d->equations.matrix.at, &d->scale);
    lg_copy(lg_pattern_entries(pattern), a->values, d->equations.matrix.at);
    for (int i = 0; i < pattern->mass_count; i++) {
        a->values[i] = i < pattern->variables ? lg_assembler_metric(a, i) : 0;
    }
    return lg_dynamics_factor_matrix(d, d->rows.solver, a->values, a->omit);
}

void lg_assembler_move(const lg_assembler *a, double *y, double factor)
{
    const lg_system *system = a->d->system;
    double *scaled = a->d->work.solution.at;
    for (int j = 0; j < system->velocities; j++) {
        scaled[j] = factor * a->step[j];
    }
    if (a->level == LG_POSITIONS) {
        lg_dynamics_displace(a->d, y, scaled);
    } else {
        lg_add_multiple(system->velocities, y + system->positions, 1, scaled);
    }
}

static double allowed_error(const lg_assembler *a, int r, double looseness)
{
    const lg_dynamics *d = a->d;
    return a->level == LG_POSITIONS
               ? 2 * d->rows.rounding.at[r] + looseness * d->rows.scale.at[r]
               : (1e-15 + looseness) * d->rows.scale.at[r] * lg_scales_speed(&d->scale, a->y);
}

static bool rows_hold(const lg_assembler *a, double looseness, lg_names *names)
{
    bool hold = true;
    for (int r = 0; r < a->d->rows.solver->rows && (hold || names); r++) {
        if (row_error(a, r) != 0 && !(fabs(row_error(a, r)) <= allowed_error(a, r, looseness))) {
            hold = false;
            if (names && a->d->system->rows[r].is_goal) {
                lg_names_add(names, "set");
            } else if (names) {
                lg_system_name_part(a->d->system, lg_rows_part(&a->d->rows, r), names);
            }
        }
    }
    return hold;
}

double lg_assembler_allowed_fraction(const lg_assembler *a)
{
    const lg_system *system = a->d->system;
    double factor = 1;
    for (int j = 0; j < system->velocities && a->level == LG_POSITIONS; j++) {
        factor = system->is_angle[system->positions + j]
                     ? lg_smaller(LONGEST_TURN / fabs(a->step[j]), factor)
                     : factor;
    }
    return factor;
}

/* Takes as much of the step as lowers the misfit. False if none of it does. */
static bool descend(const lg_assembler *a)
{
    const lg_system *system = a->d->system;
    double before = misfit(a, a->y), factor = lg_assembler_allowed_fraction(a);
    for (int halving = 0; halving < HALVINGS; halving++) {
        lg_copy(system->length, a->trial, a->y);
        lg_assembler_move(a, a->trial, ldexp(factor, -halving));
        if (misfit(a, a->trial) < before) {
            lg_copy(system->length, a->y, a->trial);
            return true;
        }
    }
    return false;
}

/* Damped Newton steps of least length. LG_RETRY if they end short of the constraints. */
int lg_assembler_reach(const lg_assembler *a)
{
    int nv = a->d->system->velocities;
    for (int iteration = 0; iteration < NEWTON_STEPS; iteration++) {
        LG_TRY(lg_assembler_linearize(a));
        if (rows_hold(a, 0, NULL)) {
            return LG_OK;
        }
        for (int i = 0; i < a->d->rows.solver->structure->size; i++) {
            a->step[i] = i < nv ? 0 : -row_error(a, i - nv);
        }
        lg_saddle_solve(&a->d->rows.solver->saddle, a->step);
        if (!descend(a)) {
            break;
        }
    }
    lg_assembler_measure(a, a->y);
    return rows_hold(a, LG_LOOSE_ROW, NULL) ? LG_OK : LG_RETRY;
}

/* Leaves in `step` the pull towards the origin, and returns the square of the distance. */
static double pull_to_origin(const lg_assembler *a)
{
    const lg_system *system = a->d->system;
    double square = 0;
    for (int i = 0; i < system->positions; i++) {
        a->trial[i] = a->origin[i] - a->y[i];
    }
    lg_dynamics_step_of(a->d, a->y, a->trial, a->step);
    for (int j = 0; j < system->velocities; j++) {
        square += lg_assembler_metric(a, j) * a->step[j] * a->step[j];
        a->step[j] *= lg_assembler_metric(a, j);
    }
    lg_clear(a->d->rows.solver->rows, a->step + system->velocities);
    return square;
}

/* Newton's steps are each the shortest, but not their sum: slide along the constraints to the foot
 * of the perpendicular. */
static int slide_to_nearest(const lg_assembler *a)
{
    int length = a->d->system->length;
    double factor = 1;
    for (int slide = 0; slide < SLIDES && factor > 1e-3; slide++) {
        LG_TRY(lg_assembler_linearize(a));
        double before = pull_to_origin(a), along = 0;
        lg_saddle_solve(&a->d->rows.solver->saddle, a->step);
        for (int j = 0; j < a->d->system->velocities; j++) {
            along += lg_assembler_metric(a, j) * a->step[j] * a->step[j];
        }
        if (!(along > 1e-24 * before + 1e-30)) {
            break;
        }
        lg_copy(length, a->kept, a->y);
        lg_assembler_move(a, a->y, factor);
        int status = lg_assembler_reach(a);
        if (status < 0) {
            return status;
        }
        if (status != LG_OK || !(pull_to_origin(a) < before)) {
            lg_copy(length, a->y, a->kept);
            factor /= 2;
        }
    }
    return LG_OK;
}

static void choose_level(lg_assembler *a, lg_level level)
{
    const lg_system *system = a->d->system;
    a->level = level;
    lg_assembler_measure(a, a->origin);
    for (int r = 0; r < system->row_count; r++) {
        bool is_hold = system->rows[r].part == LG_NONE, holonomic = system->rows[r].holonomic;
        bool applies = level == LG_POSITIONS ? holonomic : !is_hold || !holonomic;
        a->omit[system->velocities + r] = !applies || !lg_rows_enabled(&a->d->rows, r);
        a->target[r] =
            is_hold && !system->rows[r].is_goal ? lg_rows_error(&a->d->rows, level, r) : 0;
    }
}

static int refuse(const lg_assembler *a)
{
    lg_names names = {0};
    lg_assembler_measure(a, a->y);
    rows_hold(a, LG_LOOSE_ROW, &names);
    double largest = 0;
    for (int r = 0; r < a->d->rows.solver->rows; r++) {
        largest = lg_larger(fabs(row_error(a, r)), largest);
    }
    bool has_goal = false;
    for (int r = 0; r < a->d->system->row_count; r++) {
        has_goal = has_goal || a->d->system->rows[r].is_goal;
    }
    return LG_FAIL(a->d->error, LG_INVALID,
                   "cannot assemble: no %s near the initial ones meet %s; the nearest miss by "
                   "%.4g%s",
                   a->level == LG_POSITIONS ? "positions" : "velocities",
                   names.text[0] ? names.text : "the constraints", largest,
                   has_goal ? ". What 'set' asks for may be out of reach" : "");
}

void lg_assembler_nudge(const lg_assembler *a, int seed, double units)
{
    lg_copy(a->d->system->length, a->y, a->origin);
    for (int j = 0; j < a->d->system->velocities; j++) {
        a->step[j] = a->d->scale.unit[j] * sin(1.0 + seed + (double)j * j);
    }
    lg_assembler_move(a, a->y, units);
}

/* A symmetric start, such as a flat linkage, can be a saddle of the misfit; a nudge leaves it. */
int lg_assembler_close(const lg_assembler *a)
{
    int status = lg_assembler_reach(a);
    for (int attempt = 1; attempt < ATTEMPTS && status == LG_RETRY; attempt++) {
        lg_assembler_nudge(a, attempt, 0.02 * attempt * attempt);
        status = lg_assembler_reach(a);
    }
    return status;
}

/* A mechanism that starts apart is closed together with its goals, which may choose its branch. */
static int assemble_positions(lg_assembler *a)
{
    choose_level(a, LG_POSITIONS);
    lg_assembler_omit_goals(a, true);
    bool is_whole = a->goals.count > 0 && lg_assembler_linearize(a) == LG_OK &&
                    rows_hold(a, LG_LOOSE_ROW, NULL);
    lg_assembler_omit_goals(a, false);
    int status = is_whole ? LG_RETRY : lg_assembler_close(a);
    status = status == LG_RETRY && a->goals.count > 0 ? lg_assembler_pursue_goals(a) : status;
    status = status == LG_OK ? slide_to_nearest(a) : status;
    return status == LG_RETRY ? refuse(a) : status;
}

/* The velocities that were left out are left for a run to solve for, unless a `hold` fixes them.
 * Those that were given keep their bits if they have only yielded to LEFT_OUT_WEIGHT. */
static int assemble_velocities(lg_assembler *a, bool *given)
{
    const lg_system *system = a->d->system;
    bool holds_velocities = false, moved = false;
    for (int r = 0; r < system->row_count; r++) {
        holds_velocities |= system->rows[r].part == LG_NONE && !system->rows[r].holonomic;
    }
    choose_level(a, LG_VELOCITIES);
    int status = lg_assembler_reach(a);
    if (status != LG_OK) {
        return status == LG_RETRY ? refuse(a) : status;
    }
    double *v = a->y + system->positions, speed = lg_scales_speed(&a->d->scale, a->y);
    const double *v0 = a->origin + system->positions;
    for (int j = 0; j < system->velocities; j++) {
        moved |=
            given[j] && fabs(v[j] - v0[j]) > 30 * LEFT_OUT_WEIGHT * speed * a->d->scale.unit[j];
    }
    for (int j = 0; j < system->velocities; j++) {
        given[j] |= holds_velocities;
        v[j] = given[j] && (moved || holds_velocities) ? v[j] : v0[j];
    }
    return LG_OK;
}

int lg_initial_assemble(lg_dynamics *dynamics, double t, double *y, bool *given)
{
    const lg_system *system = dynamics->system;
    const lg_structure *structure = system->structure;
    lg_pool pool = {0};
    lg_normalize_rotations(system, y);
    lg_assembler a = {.d = dynamics,
                      .t = t,
                      .y = y,
                      .given = given,
                      .omit = LG_TAKE(&pool, bool, structure->size),
                      .target = LG_TAKE(&pool, double, system->row_count),
                      .values = LG_TAKE(&pool, double, lg_pattern_entries(&structure->pattern)),
                      .origin = lg_pool_copy(&pool, y, (size_t)system->length, sizeof *y),
                      .trial = LG_TAKE(&pool, double, system->length),
                      .kept = LG_TAKE(&pool, double, system->length),
                      .step = LG_TAKE(&pool, double, structure->size),
                      .goals.at = LG_TAKE(&pool, int, system->row_count),
                      .sizes = LG_TAKE(&pool, double, system->row_count),
                      .residual = LG_TAKE(&pool, double, system->velocities),
                      .direction = LG_TAKE(&pool, double, system->velocities),
                      .solution = LG_TAKE(&pool, double, system->velocities),
                      .best_found = LG_TAKE(&pool, double, system->length)};
    for (int r = 0; r < system->row_count && !pool.failed; r++) {
        if (system->rows[r].is_goal && system->rows[r].holonomic) {
            a.goals.at[a.goals.count++] = r;
        }
    }
    int status = pool.failed ? lg_no_memory(dynamics->error) : assemble_positions(&a);
    status = status == LG_OK ? assemble_velocities(&a, given) : status;
    lg_pool_clear(&pool);
    return status;
}
