#include "analysis/chart.h"

#include "linear/vector.h"
#include "model/vector.h"

#include <stdlib.h>

typedef struct quaternion {
    lg_expr w;
    lg_vec v;
} quaternion;

static quaternion conjugate(lg_graph *g, quaternion a)
{
    return (quaternion){a.w, lg_vec_sub(g, (lg_vec){{0}}, a.v)};
}

static quaternion product(lg_graph *g, quaternion a, quaternion b)
{
    lg_expr ab[4];
    lg_quaternion_product(g, (lg_expr[]){a.w, a.v.c[0], a.v.c[1], a.v.c[2]},
                          (lg_expr[]){b.w, b.v.c[0], b.v.c[1], b.v.c[2]}, ab);
    return (quaternion){ab[0], lg_vec_of(ab + 1)};
}

static quaternion rotate(lg_graph *g, quaternion by, quaternion vector)
{
    return product(g, product(g, by, vector), conjugate(g, by));
}

/* Splits the rotation r into the swing of a unit axis and the twist about it. A further rotation
 * about that axis, applied before r, changes only the twist. */
static lg_vec swing_and_twist(lg_graph *g, quaternion r, quaternion axis)
{
    lg_expr twist = lg_scale(g, 2, lg_binary(g, LG_OP_ATAN2, lg_vec_dot(g, r.v, axis.v), r.w));
    return lg_vec_add(g, lg_vec_cross(g, axis.v, rotate(g, r, axis).v),
                      lg_vec_mul(g, twist, axis.v));
}

/* Whether the inertia is I = a + b e e', so that turning the body about e changes nothing. */
static bool is_symmetric_about(const lg_dynamics *d, const int *spin, const double *e)
{
    const lg_pattern *pattern = &d->system->structure->pattern;
    double inertia[3][3] = {{0}}, axial = 0, trace = 0;
    for (int k = 0; k < pattern->mass_count; k++) {
        for (int n = 0; n < 9; n++) {
            if (pattern->mass_row[k] == spin[n / 3] && pattern->mass_column[k] == spin[n % 3]) {
                inertia[n / 3][n % 3] = inertia[n % 3][n / 3] = d->equations.matrix.at[k];
            }
        }
    }
    for (int c = 0; c < 3; c++) {
        axial += e[c] * lg_dot(3, inertia[c], e);
        trace += inertia[c][c];
    }
    double across = (trace - axial) / 2, misfit = 0;
    for (int n = 0; n < 9; n++) {
        double expected = (n / 3 == n % 3 ? across : 0) + (axial - across) * e[n / 3] * e[n % 3];
        misfit += fabs(inertia[n / 3][n % 3] - expected);
    }
    return misfit <= 1e-9 * trace;
}

/* A body that spins about an axis of symmetry uses world axes; any other spinning body its own. */
static void list_rotation(const lg_motion *motion, const int *index, lg_expr *candidates)
{
    const lg_system *system = motion->system;
    lg_graph *g = &system->model->graph;
    const int *spin = index + 4;
    quaternion q = {.w = system->variables[index[0]]}, omega = {.w = LG_ZERO}, axis = omega;
    quaternion start = {.w = lg_constant(g, motion->y[index[0]])};
    double e[3];
    for (int c = 0; c < 3; c++) {
        q.v.c[c] = system->variables[index[1 + c]];
        start.v.c[c] = lg_constant(g, motion->y[index[1 + c]]);
        omega.v.c[c] = system->variables[system->positions + spin[c]];
        e[c] = motion->y[system->positions + spin[c]];
    }
    double speed = lg_normalize(3, e);
    for (int c = 0; c < 3 && speed > 0; c++) {
        axis.v.c[c] = lg_constant(g, e[c]);
    }
    lg_vec angles;
    quaternion turn = product(g, q, conjugate(g, start));
    if (speed == 0) {
        angles = lg_vec_mul(g, lg_constant(g, 2), turn.v);
    } else if (is_symmetric_about(&motion->dynamics, spin, e)) {
        angles = swing_and_twist(g, turn, rotate(g, start, axis));
        omega = rotate(g, q, omega);
    } else {
        angles = lg_vec_sub(g, (lg_vec){{0}},
                            swing_and_twist(g, product(g, conjugate(g, q), start), axis));
    }
    for (int c = 0; c < 3; c++) {
        candidates[spin[c]] = angles.c[c];
        candidates[system->velocities + spin[c]] = omega.v.c[c];
    }
}

int lg_chart_list(lg_tangent *tangent, lg_expr *candidates)
{
    lg_motion *motion = &tangent->state.motion;
    const lg_system *system = motion->system;
    int nv = system->velocities;
    for (int j = 0; j < nv; j++) {
        int i = system->position_of[j];
        candidates[j] = i == LG_NONE ? LG_ZERO : system->variables[i];
    }
    for (int i = 0; i < nv + system->states; i++) {
        candidates[nv + i] = system->variables[system->positions + i];
    }
    motion->dynamics.error = &system->model->error;
    int status = lg_dynamics_factor(&motion->dynamics, motion->dynamics.rows.solver, 0, motion->y);
    LG_TRY(status == LG_RETRY ? LG_OK : status);
    for (int k = 0; k < system->rotation_count; k++) {
        list_rotation(motion, system->rotations + (size_t)k * LG_ROTATION_SIZE, candidates);
    }
    return lg_graph_check(&system->model->graph, &system->model->error);
}

typedef struct chooser {
    lg_tangent *tangent;
    lg_entries slopes;
    int *direction_of; /* by candidate, or LG_NONE */
    int unclaimed;
} chooser;

static int consider(chooser *c, int candidate, double least)
{
    if (c->direction_of[candidate] != LG_NONE || c->unclaimed == 0) {
        return LG_OK;
    }
    lg_tangent_load(c->tangent, &c->slopes, candidate);
    int direction = lg_tangent_pivot(c->tangent, least * c->tangent->unit[candidate]);
    if (direction != LG_NONE) {
        lg_tangent_claim(c->tangent, direction);
        c->direction_of[candidate] = direction;
        c->unclaimed--;
    }
    return lg_analysis_poll(c->tangent->state.setup.model, 0);
}

/* Prefers angles to lengths, the velocities of chosen coordinates to other velocities, and
 * quantities that change much to those that change little. */
static int consider_all(chooser *c)
{
    static const double thresholds[] = {0.3, 0.03, 1e-4, 1e-9};
    enum { PASSES = sizeof thresholds / sizeof *thresholds };
    const lg_system *system = c->tangent->state.motion.system;
    int nv = system->velocities;
    for (int i = 0; i < system->states; i++) {
        LG_TRY(consider(c, 2 * nv + i, thresholds[0]));
    }
    for (int pass = 0; pass < 2 * PASSES; pass++) {
        for (int j = 0; j < nv; j++) {
            if (system->is_angle[system->positions + j] == (pass % 2 == 0)) {
                LG_TRY(consider(c, j, thresholds[pass / 2]));
            }
        }
    }
    for (int pass = 0; pass < 2 * PASSES; pass++) {
        for (int j = 0; j < nv; j++) {
            if (pass >= PASSES || c->direction_of[j] != LG_NONE) {
                LG_TRY(consider(c, nv + j, thresholds[pass % PASSES]));
            }
        }
    }
    return LG_OK;
}

int lg_chart_choose(lg_tangent *tangent, const lg_expr *candidates, int *chosen, int *directions)
{
    const lg_system *system = tangent->state.motion.system;
    int total = 2 * system->velocities + system->states, count = 0;
    chooser c = {.tangent = tangent, .direction_of = directions};
    for (int k = 0; k < tangent->count; k++) {
        c.unclaimed += !tangent->directions[k].claimed;
    }
    for (int i = 0; i < total; i++) {
        directions[i] = LG_NONE;
    }
    int status = lg_variation_differentiate(&tangent->variation, total, candidates, &c.slopes);
    status = status == LG_OK ? consider_all(&c) : status;
    free(c.slopes.at);
    LG_TRY(status);
    for (int i = 0; i < total; i++) {
        if (directions[i] != LG_NONE) {
            chosen[count] = i;
            directions[count++] = directions[i];
        }
    }
    return c.unclaimed == 0 ? count
                            : LG_FAIL(&system->model->error, LG_FAILED,
                                      "the constraints have no derivative at the initial state");
}
