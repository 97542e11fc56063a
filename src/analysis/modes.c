/* The modes of small vibration about the initial state. */
#include "analysis/chart.h"
#include "analysis/conservative.h"
#include "analysis/roots.h"
#include "analysis/state_space.h"
#include "base/sized.h"
#include "dynamics/dynamics.h"
#include "linear/vector.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

/* The state is no equilibrium if an acceleration exceeds this, in natural units and times. */
static const double UNBALANCED = 1e-6;

struct lg_spectrum {
    lg_tangent tangent;
    lg_axes axes; /* of the modes' eigenvectors, if the equations were solved as dense ones */
    lg_conservative sparse; /* or else this has their shapes */
    double *change;         /* by free column; for those */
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
    int nv = d->system->velocities, n = s->count, status = LG_OK;
    double *momenta = work + structure->size;
    lg_entries columns = {0};
    for (int i = 0; i < n && status == LG_OK; i++) {
        double *row = mass + (size_t)i * n;
        lg_copy(nv, work, direction_of(s, n + i) + nv);
        for (int j = 0; j < nv; j++) {
            if (work[j] != 0) {
                lg_entries_add(&columns, j, i, work[j]);
            }
        }
        lg_pattern_multiply(&structure->pattern, d->equations.matrix.at, work, momenta);
        lg_entries_apply(&columns, true, momenta, row);
        for (int k = 0; k < i; k++) {
            mass[(size_t)k * n + i] = row[k];
        }
        status = lg_analysis_poll(d->system->model, 0.5);
    }
    free(columns.at);
    return columns.failed ? lg_no_memory(&d->system->model->error) : status;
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

/* The largest step of a coordinate; the first, in a tie. `im` may be null. */
static int find_largest(int count, const double *re, const double *im)
{
    int largest = 0;
    double most = 0;
    for (int j = 0; j < count; j++) {
        double size = im ? hypot(re[j], im[j]) : fabs(re[j]);
        if (size > (1 + 1e-9) * most) {
            most = size;
            largest = j;
        }
    }
    return largest;
}

/* Scales the eigenvector so that this step is 1. */
static void normalize(const lg_spectrum *s, lg_shaped_mode *mode, double *re, double *im)
{
    int nv = s->tangent.state.motion.system->velocities;
    lg_clear(nv, re);
    lg_clear(nv, im);
    for (int k = 0; k < s->axes.count - s->count; k++) {
        lg_add_multiple(nv, re, mode->re[k], direction_of(s, k));
        lg_add_multiple(nv, im, mode->im[k], direction_of(s, k));
    }
    int largest = find_largest(nv, re, im);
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
    double fastest = s->change ? tangent->frequency : 0; /* the highest modes may be missing */
    for (int k = 0; k < s->count; k++) {
        double omega = s->modes[k].vibration.omega;
        fastest = lg_larger(omega, fastest);
        slowest = omega > 1e-4 * tangent->frequency ? lg_smaller(omega, slowest) : slowest;
    }
    /* The rounding of a stiff spring's stretch gives an acceleration of epsilon omega^2. Along a
     * chain of constraints, such errors add up. */
    double gathered =
        fmin(motion->dynamics.report.cancellation, motion->dynamics.rows.solver->rows);
    double rounding = fmax(16, gathered) * DBL_EPSILON * fastest * fastest;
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

static int judge_steadiness(lg_spectrum *s, lg_pool *scratch, int *worst)
{
    double *coasting = LG_TAKE(scratch, double, s->tangent.variation.width);
    LG_NEED_MEMORY(&s->tangent.state.setup.model->error, coasting);
    lg_entries slope = {0};
    *worst = LG_NONE;
    int status = find_unsteady(s, coasting, &slope, worst);
    free(slope.at);
    return status;
}

static int find_dense(lg_spectrum *s, lg_pool *scratch)
{
    lg_tangent *tangent = &s->tangent;
    const lg_system *system = tangent->state.motion.system;
    int nv = system->velocities, room = 2 * nv + system->states;
    lg_expr *states = LG_TAKE(scratch, lg_expr, room);
    int *chosen = LG_TAKE(scratch, int, room), *directions = LG_TAKE(&tangent->pool, int, room);
    double *work = LG_TAKE(scratch, double, room);
    LG_NEED_MEMORY(&system->model->error, !scratch->failed && !tangent->pool.failed);
    LG_TRY(lg_chart_list(tangent, states));
    LG_TRY(lg_tangent_span(tangent, 0, NULL, true));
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
    return LG_OK;
}

static int find_sparse(lg_spectrum *s, int count)
{
    lg_tangent *tangent = &s->tangent;
    LG_TRY(lg_conservative_find(&s->sparse, tangent, count));
    s->count = s->sparse.count;
    s->modes = LG_TAKE(&tangent->pool, lg_shaped_mode, s->count);
    s->change = LG_TAKE(&tangent->pool, double, tangent->variation.width);
    LG_NEED_MEMORY(&tangent->state.setup.model->error, !tangent->pool.failed);
    for (int k = 0; k < s->count; k++) {
        s->modes[k] = (lg_shaped_mode){lg_vibration_of_square(s->sparse.squares[k]), .rank = k};
    }
    return LG_OK;
}

/* Away from an equilibrium the sparse equations lack terms, so the dense ones are preferred. */
static int find_modes(lg_spectrum *s, int count, lg_pool *scratch)
{
    lg_tangent *tangent = &s->tangent;
    const lg_system *system = tangent->state.motion.system;
    int unsteady = LG_NONE;
    if (count == INT_MAX) {
        LG_TRY(lg_tangent_check_size(tangent, "; ask for the lowest few with 'count'"));
    }
    LG_TRY(lg_tangent_differentiate(tangent, false));
    int status = find_sparse(s, count);
    status = status == LG_OK ? judge_steadiness(s, scratch, &unsteady) : status;
    if (status == LG_RETRY || (unsteady != LG_NONE && lg_tangent_is_small(tangent))) {
        lg_conservative_release(&s->sparse);
        s->change = NULL;
        s->count = 0;
        LG_TRY(lg_tangent_check_size(tangent, ", unless it is at rest, with no damping or friction "
                                              "and only forces that have a potential"));
        LG_TRY(find_dense(s, scratch));
        status = judge_steadiness(s, scratch, &unsteady);
    }
    LG_TRY(status);
    qsort(s->modes, (size_t)s->count, sizeof *s->modes, compare_modes);
    if (unsteady != LG_NONE) {
        lg_model_warn(
            system->model,
            "the initial state is no equilibrium, since %s does not stay as it is; "
            "call m:equilibrium() before m:modes()",
            lg_system_name_variable(system, system->positions + unsteady, &(lg_names){0}));
    }
    s->count = count < s->count ? count : s->count;
    return LG_OK;
}

void lg_spectrum_options_init(lg_spectrum_options *options, int size)
{
    lg_spectrum_options defaults = {.size = size};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

int lg_spectrum_new(lg_model *model, lg_spectrum **spectrum)
{
    return lg_spectrum_find(model, NULL, spectrum);
}

int lg_spectrum_find(lg_model *model, const lg_spectrum_options *options, lg_spectrum **spectrum)
{
    lg_spectrum_options own = lg_spectrum_defaults();
    lg_run_options start = lg_run_defaults();
    *spectrum = NULL;
    LG_TRY(options ? lg_take_options(&own, options, "lg_spectrum_defaults", &model->error) : LG_OK);
    if (own.count < 0 || own.setting_count < 0) {
        return LG_FAIL(&model->error, LG_INVALID, "a count is negative");
    }
    start.setting_count = own.setting_count;
    start.settings = own.settings;
    lg_spectrum *s = calloc(1, sizeof *s);
    LG_NEED_MEMORY(&model->error, s);
    int status = lg_tangent_open(&s->tangent, model, &start);
    if (status == LG_OK) {
        lg_pool scratch = {0};
        lg_graph_mark(&model->graph);
        status = find_modes(s, own.count > 0 ? own.count : INT_MAX, &scratch);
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
        lg_conservative_release(&spectrum->sparse);
        lg_tangent_close(&spectrum->tangent);
        free(spectrum);
    }
}

double lg_spectrum_bytes(const lg_spectrum *spectrum)
{
    const lg_tangent *tangent = &spectrum->tangent;
    size_t entries = (size_t)tangent->variation.laws.capacity;
    return (double)(tangent->pool.bytes + spectrum->sparse.pool.bytes +
                    lg_dynamics_bytes(&tangent->state.motion.dynamics) +
                    8 * entries * sizeof(lg_entry));
}

const lg_vibration *lg_spectrum_mode(const lg_spectrum *spectrum, int index)
{
    return index >= 0 && index < spectrum->count ? &spectrum->modes[index].vibration : NULL;
}

/* Sets `change` to a sparse mode's departure, and prepares to load the slopes. */
static int depart(lg_spectrum *s, const lg_shaped_mode *mode, double phase,
                  const lg_entries *slopes)
{
    for (int k = 0; k < slopes->count; k++) {
        LG_TRY(slopes->at[k].column < s->tangent.variation.width ? LG_OK
                                                                 : lg_tangent_factor(&s->tangent));
    }
    LG_TRY(lg_conservative_make_shape(&s->sparse, mode->rank));
    int nv = s->sparse.problem.size;
    const double *step = s->sparse.shapes[mode->rank];
    lg_complex root = mode->vibration.eigenvalues[0];
    double peak = step[find_largest(nv, step, NULL)];
    double of_step = cos(phase), of_velocity = root.re * of_step - root.im * sin(phase);
    for (int j = 0; j < nv; j++) {
        s->change[j] = step[j] / peak * of_step;
        s->change[nv + j] = step[j] / peak * of_velocity;
    }
    return LG_OK;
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
    if (status == LG_OK && spectrum->change) {
        status = depart(spectrum, mode, phase, &slopes);
    }
    for (int i = 0; i < count && status == LG_OK; i++) {
        lg_tangent_load(tangent, &slopes, i);
        values[i] = spectrum->change ? lg_tangent_along(tangent, spectrum->change) : 0;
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
