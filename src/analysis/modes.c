/* The modes of small vibration about the initial state. */
#include "analysis/chart.h"
#include "analysis/roots.h"
#include "analysis/state_space.h"
#include "dynamics/dynamics.h"
#include "linear/vector.h"

#include <float.h>
#include <stdlib.h>

/* The state is no equilibrium if an acceleration exceeds this, in natural units and times. */
static const double UNBALANCED = 1e-6;

struct lg_spectrum {
    lg_tangent tangent;
    lg_axes axes;
    int count;
    lg_shaped_mode *modes;
};

static const double *direction_of(const lg_spectrum *s, int state)
{
    return s->tangent.directions[s->axes.directions[state]].change;
}

/* The reduced mass T' M T. Column i of T is all the velocities for a unit of chosen velocity i. */
static int reduce_mass(const lg_spectrum *s, double *mass, double *work)
{
    const lg_dynamics *d = &s->tangent.state.motion.dynamics;
    const lg_structure *structure = d->system->structure;
    int nv = d->system->velocities, n = s->count;
    double *momenta = work + structure->size;
    for (int i = 0; i < n; i++) {
        LG_TRY(lg_analysis_poll(d->system->model, 0.5));
        lg_copy(nv, work, direction_of(s, n + i) + nv);
        lg_pattern_multiply(&structure->pattern, d->equations.matrix.at, work, momenta);
        for (int k = 0; k <= i; k++) {
            mass[(size_t)i * n + k] = mass[(size_t)k * n + i] =
                lg_dot(nv, momenta, direction_of(s, n + k) + nv);
        }
    }
    return LG_OK;
}

static int find_roots(lg_spectrum *s, const int *chosen, lg_pool *scratch)
{
    lg_tangent *tangent = &s->tangent;
    const lg_system *system = tangent->state.motion.system;
    size_t n = (size_t)s->axes.count;
    double *unit = LG_TAKE(scratch, double, n);
    double *mass = LG_TAKE(scratch, double, (size_t)s->count * s->count);
    double *work = LG_TAKE(scratch, double, 2 * system->structure->size);
    s->modes = LG_TAKE(&tangent->pool, lg_shaped_mode, s->count);
    lg_vibrating problem = {.coordinates = s->axes.count - s->count,
                            .velocities = s->count,
                            .a = LG_TAKE(scratch, double, n *n),
                            .unit = unit,
                            .frequency = tangent->frequency,
                            .modes = s->modes,
                            .pool = &tangent->pool,
                            .model = system->model};
    LG_NEED_MEMORY(&system->model->error, !scratch->failed && !tangent->pool.failed);
    for (size_t i = 0; i < n; i++) {
        unit[i] = tangent->unit[chosen[i]];
    }
    LG_TRY(lg_state_matrices(tangent, &s->axes, problem.a, work));
    int status = LG_RETRY;
    if (lg_roots_are_undamped(&problem)) {
        LG_TRY(reduce_mass(s, mass, work));
        status = lg_roots_conservative(&problem, mass);
    }
    return status == LG_RETRY ? lg_roots_general(&problem) : status;
}

/* Scales the eigenvector so that the largest step of a coordinate is 1; the first, in a tie. */
static void normalize(const lg_spectrum *s, lg_shaped_mode *mode, double *re, double *im)
{
    int nv = s->tangent.state.motion.system->velocities, largest = 0;
    lg_clear(nv, re);
    lg_clear(nv, im);
    for (int k = 0; k < s->axes.count - s->count; k++) {
        lg_add_multiple(nv, re, mode->re[k], direction_of(s, k));
        lg_add_multiple(nv, im, mode->im[k], direction_of(s, k));
    }
    for (int j = 0; j < nv; j++) {
        largest = hypot(re[j], im[j]) > (1 + 1e-9) * hypot(re[largest], im[largest]) ? j : largest;
    }
    double size = hypot(re[largest], im[largest]);
    for (int k = 0; k < s->axes.count && size > 0; k++) {
        double x = mode->re[k] / size, y = mode->im[k] / size;
        mode->re[k] = (x * re[largest] + y * im[largest]) / size;
        mode->im[k] = (y * re[largest] - x * im[largest]) / size;
    }
}

static int compare_modes(const void *left, const void *right)
{
    const lg_vibration *a = left, *b = right; /* the first member of lg_shaped_mode */
    double key = a->omega != b->omega ? a->omega - b->omega : a->damping_ratio - b->damping_ratio;
    return (key > 0) - (key < 0);
}

/* At an equilibrium, and in steady motion, the accelerations are zero and stay so. *worst gets
 * the velocity that is furthest from that, if any is far. */
static int find_unsteady(lg_spectrum *s, double *coasting, lg_entries *slope, int *worst)
{
    lg_tangent *tangent = &s->tangent;
    const lg_motion *motion = &tangent->state.motion;
    int nq = motion->system->positions, nv = motion->system->velocities;
    double speed = lg_scales_speed(&motion->dynamics.scale, motion->y),
           slowest = tangent->frequency;
    double fastest = 0;
    for (int k = 0; k < s->count; k++) {
        double omega = s->modes[k].vibration.omega;
        fastest = lg_larger(omega, fastest);
        slowest = omega > 1e-4 * tangent->frequency ? lg_smaller(omega, slowest) : slowest;
    }
    double rounding = 16 * DBL_EPSILON * fastest * fastest; /* of a stiff spring's stretch */
    double most = UNBALANCED * (slowest * slowest + speed * speed) + rounding;
    lg_clear(tangent->variation.width, coasting);
    lg_copy(nv, coasting, motion->y + nq);
    for (int j = 0; j < nv; j++) {
        double size = fabs(motion->dynamics.banks.rate[nq + j]);
        if (speed > 0) {
            LG_TRY(lg_analysis_poll(motion->system->model, 1));
            slope->count = 0;
            lg_entries_add(slope, 0, tangent->variation.width + j, 1);
            lg_tangent_load(tangent, slope, 0);
            size += fabs(lg_tangent_along(tangent, coasting)) / tangent->frequency;
        }
        *worst = size > most * tangent->unit[j] ? j : *worst;
        most = lg_larger(size / tangent->unit[j], most);
    }
    return LG_OK;
}

static int warn_if_unsteady(lg_spectrum *s, double *work)
{
    const lg_motion *motion = &s->tangent.state.motion;
    lg_entries slope = {0};
    int j = LG_NONE, status = find_unsteady(s, work, &slope, &j);
    free(slope.at);
    if (status == LG_OK && j != LG_NONE) {
        lg_model_warn(
            motion->system->model,
            "the initial state is no equilibrium, since %s does not stay as it is; "
            "call m:equilibrium() before m:modes()",
            lg_system_name_variable(motion->system, motion->system->positions + j, &(lg_names){0}));
    }
    return status;
}

static int find_modes(lg_spectrum *s, lg_pool *scratch)
{
    lg_tangent *tangent = &s->tangent;
    const lg_system *system = tangent->state.motion.system;
    int nv = system->velocities, room = 2 * nv + system->states;
    lg_expr *states = LG_TAKE(scratch, lg_expr, room);
    int *chosen = LG_TAKE(scratch, int, room), *directions = LG_TAKE(&tangent->pool, int, room);
    double *work = LG_TAKE(scratch, double, room + system->parameter_count);
    LG_NEED_MEMORY(&system->model->error, !scratch->failed && !tangent->pool.failed);
    LG_TRY(lg_chart_list(tangent, states));
    LG_TRY(lg_tangent_derive(tangent, 0, NULL, true));
    int count = lg_chart_choose(tangent, states, chosen, directions);
    LG_TRY(count < 0 ? count : LG_OK);
    for (int i = 0; i < count; i++) {
        states[i] = states[chosen[i]];
        s->count += chosen[i] >= nv;
    }
    if (count < 2 * s->count) {
        return LG_FAIL(&system->model->error, LG_FAILED,
                       "the initial state is a singular position of the constraints");
    }
    s->axes = (lg_axes){.count = count, .states = states, .directions = directions};
    LG_TRY(find_roots(s, chosen, scratch));
    s->axes.states = NULL;
    for (int k = 0; k < s->count; k++) {
        LG_TRY(lg_analysis_poll(system->model, 1));
        normalize(s, &s->modes[k], work, work + nv);
    }
    qsort(s->modes, (size_t)s->count, sizeof *s->modes, compare_modes);
    return warn_if_unsteady(s, work);
}

int lg_spectrum_new(lg_model *model, lg_spectrum **spectrum)
{
    lg_spectrum *s = calloc(1, sizeof *s);
    *spectrum = NULL;
    LG_NEED_MEMORY(&model->error, s);
    int status = lg_tangent_open(&s->tangent, model);
    if (status == LG_OK) {
        lg_pool scratch = {0};
        lg_graph_mark(&model->graph);
        status = find_modes(s, &scratch);
        lg_graph_rewind(&model->graph);
        lg_pool_clear(&scratch);
    }
    if (status != LG_OK) {
        lg_spectrum_free(s);
        return status;
    }
    *spectrum = s;
    return s->count;
}

void lg_spectrum_free(lg_spectrum *spectrum)
{
    if (spectrum) {
        lg_tangent_close(&spectrum->tangent);
        free(spectrum);
    }
}

double lg_spectrum_bytes(const lg_spectrum *spectrum)
{
    const lg_tangent *tangent = &spectrum->tangent;
    size_t entries = (size_t)tangent->variation.laws.capacity;
    return (double)(tangent->pool.bytes + lg_dynamics_bytes(&tangent->state.motion.dynamics) +
                    8 * entries * sizeof(lg_entry));
}

const lg_vibration *lg_spectrum_mode(const lg_spectrum *spectrum, int index)
{
    return index >= 0 && index < spectrum->count ? &spectrum->modes[index].vibration : NULL;
}

int lg_spectrum_shape(lg_spectrum *spectrum, int index, double phase, int count,
                      const lg_expr *expressions, double *values)
{
    lg_tangent *tangent = &spectrum->tangent;
    lg_model *model = tangent->state.setup.model;
    LG_TRY(lg_check_expressions(model, count, expressions));
    if (!lg_spectrum_mode(spectrum, index)) {
        return LG_FAIL(&model->error, LG_INVALID, "there is no such mode");
    }
    const lg_shaped_mode *mode = &spectrum->modes[index];
    lg_entries slopes = {0};
    lg_graph_mark(&model->graph);
    int status = lg_variation_differentiate(&tangent->variation, count, expressions, &slopes);
    lg_graph_rewind(&model->graph);
    for (int i = 0; i < count && status == LG_OK; i++) {
        lg_tangent_load(tangent, &slopes, i);
        values[i] = 0;
        for (int k = 0; k < spectrum->axes.count; k++) {
            values[i] += lg_tangent_along(tangent, direction_of(spectrum, k)) *
                         (mode->re[k] * cos(phase) - mode->im[k] * sin(phase));
        }
        if (!isfinite(values[i])) {
            status = lg_refuse_expression(model, "", expressions[i],
                                          " has no finite derivative at the initial state");
        }
    }
    free(slopes.at);
    return status;
}
