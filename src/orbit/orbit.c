/* The first equilibrium or orbit: its options, and the search for it. */
#include "orbit/shooting.h"

#include "analysis/equilibrium.h"
#include "base/sized.h"
#include "initial/initial.h"

#include <stdlib.h>

/* The most entries of all the nodes, for the dense algebra; and the nodes of a second attempt. */
enum { MOST_ENTRIES = 600, SPARE_NODES = 16 };
/* A solution no larger than this, on the model's scale, is zero. */
static const double ROUNDING = 1e-14;
/* The search for a section gives up after so many steps, or at this time. */
static const double MOST_STEPS = 2e5, LONGEST_WAIT = 1e12;

void lg_orbit_options_init(lg_orbit_options *options, int size)
{
    lg_orbit_options defaults = {.size = size, .section = LG_NO_SECTION, .returns = 1};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

void lg_shooting_release(lg_shooting *s)
{
    for (int k = 0; k < LG_MOST_NODES; k++) {
        free(s->modes[k].at);
    }
    free(s->initial.at);
    lg_study_release(&s->study);
}

/* ---- The options ---- */

/* Counts the variables of e that are of one kind, and those of others. */
static int count_kinds(lg_model *model, lg_expr e, const char *kind, int *same, int *others)
{
    lg_value list;
    LG_TRY(lg_expr_variables(model, e, &list));
    for (int i = 0; i < list.count; i++) {
        ++*(strcmp(lg_variable_kind(model, list.items[i].at[0].e), kind) == 0 ? same : others);
    }
    return LG_OK;
}

static int check_period(lg_shooting *s)
{
    int parameters = 0, others = 0;
    LG_TRY(count_kinds(s->model, *s->options.period, "parameter", &parameters, &others));
    return others == 0 ? lg_derivatives_observe(s->study.derivatives, *s->options.period, &s->time)
                       : LG_FAIL(&s->model->error, LG_INVALID,
                                 "'period' must be a number or an expression of parameters");
}

static int check_kind(lg_shooting *s)
{
    const lg_orbit_options *o = &s->options;
    lg_error *error = &s->model->error;
    const lg_plan *plan = s->study.setup.plan;
    for (int k = 0; k < plan->event_count; k++) {
        s->has_clocks |= lg_is_acting_clock(&plan->events[k]);
    }
    if (s->is_free && o->period) {
        return LG_FAIL(error, LG_INVALID, "give 'period' or 'section', not both");
    }
    if (o->returns < 1 || (o->returns > 1 && !s->is_free)) {
        return LG_FAIL(error, LG_INVALID, "'returns' counts the firings of a 'section'");
    }
    if (o->hold_count < 0 || o->drift_count < 0 || (o->hold_count > 0 && !o->hold) ||
        (o->drift_count > 0 && !o->drift) || (o->hold_count + o->drift_count > 0 && !s->is_orbit)) {
        return LG_FAIL(error, LG_INVALID, "'hold' and 'drift' are lists for a periodic orbit");
    }
    if (s->is_free && (o->section < 0 || o->section >= s->system->part_count ||
                       !s->system->present[o->section])) {
        return LG_FAIL(error, LG_INVALID, "the 'section' is not in the model");
    }
    int timed = 0, others = 0;
    for (int i = 0; i < s->system->states; i++) {
        LG_TRY(count_kinds(s->model, s->system->state_rates[i], "time", &timed, &others));
    }
    if (!o->period && (s->has_clocks || timed > 0 || s->system->mechanics_depends & LG_TIME)) {
        return LG_FAIL(error, LG_INVALID, "the model depends on the time, so it needs a 'period'%s",
                       s->is_free ? " in place of a 'section'" : "");
    }
    if (s->n < 1 || s->n > MOST_ENTRIES) {
        return LG_FAIL(
            error, LG_INVALID,
            "it takes from 1 to %d positions, velocities and states, and the model has %d",
            MOST_ENTRIES, s->n);
    }
    return o->period
               ? check_period(s)
               : lg_derivatives_observe(s->study.derivatives, lg_model_time(s->model), &s->time);
}

static int take_memory(lg_shooting *s)
{
    lg_pool *pool = &s->study.pool;
    int n = s->n, holds = s->options.hold_count;
    s->most_nodes =
        !s->is_orbit || s->has_clocks ? 1 : (int)fmin(LG_MOST_NODES, (double)MOST_ENTRIES / n);
    s->ray_length = 2 * n + 1 + holds;
    size_t rows = (size_t)s->most_nodes * n + holds + LG_Z_NODES;
    for (lg_guess *g = s->guesses; g < s->guesses + LG_GUESSES; g++) {
        g->z = LG_TAKE(pool, double, rows);
        g->heading = LG_TAKE(pool, double, rows);
        g->residual = LG_TAKE(pool, double, rows);
        g->flow = LG_TAKE(pool, double, n);
        g->spectrum = LG_TAKE(pool, lg_complex, n);
        g->rays = LG_TAKE(pool, double, (size_t)s->most_nodes *(LG_Z_NODES + n) * s->ray_length);
    }
    s->trial = &s->guesses[LG_GUESSES - 1];
    s->room = 70 * (int)rows; /* twice LAPACK's block size, and some more */
    s->work = LG_TAKE(pool, double, s->room);
    s->matrix = LG_TAKE(pool, double, rows *rows);
    s->step = LG_TAKE(pool, double, rows);
    s->change = LG_TAKE(pool, double, rows);
    s->numbers = LG_TAKE(pool, double, rows);
    s->pivots = LG_TAKE(pool, int, rows);
    s->weight = LG_TAKE(pool, double, n);
    s->drifts = LG_TAKE(pool, bool, s->system->parameter_count);
    s->holds = LG_TAKE(pool, const lg_observable *, holds);
    s->held = LG_TAKE(pool, double, holds);
    s->hold_weight = LG_TAKE(pool, double, holds);
    LG_NEED_MEMORY(&s->model->error, !pool->failed);
    return LG_OK;
}

static int read_initial(lg_shooting *s, lg_guess *g)
{
    lg_motion *motion = &s->study.motion;
    const lg_scales *scale = &motion->dynamics.scale;
    int nq = s->system->positions, moving = nq + s->system->velocities;
    LG_TRY(lg_study_begin(&s->study, 0, NULL));
    LG_NEED_MEMORY(&motion->error, lg_motion_hand_on(motion, motion->y, &s->initial));
    LG_TRY(lg_nodes_take(s, g->z, s->modes, 0));
    for (int i = 0; i < s->n; i++) {
        double speed = i < nq ? 1 : lg_larger(lg_scales_speed(scale, motion->y), 1);
        s->weight[i] =
            1 / (i < moving ? speed * lg_scales_unit_of(scale, i) : fmax(fabs(motion->y[i]), 1));
    }
    for (int j = 0; j < s->options.hold_count; j++) {
        LG_TRY(
            lg_motion_read(motion, &s->holds[j]->signal.value, s->start, motion->y, &s->held[j]));
        s->hold_weight[j] = 1;
    }
    g->z[LG_Z_PARAMETER] =
        s->parameter == LG_NONE ? 0 : motion->dynamics.banks.data[lg_place_index(s->parameter)];
    g->z[LG_Z_PERIOD] = 1;
    return s->options.period ? lg_motion_read(motion, &s->time->signal.value, s->start, motion->y,
                                              &g->z[LG_Z_PERIOD])
                             : LG_OK;
}

static int mark_drift(lg_shooting *s)
{
    for (int j = 0; j < s->options.drift_count; j++) {
        lg_place place;
        lg_expr e = lg_plain(&s->model->graph, s->options.drift[j]);
        if (!lg_variable_kind(s->model, e) || lg_joint_variable(s->model, e) != LG_NONE) {
            return LG_FAIL(&s->model->error, LG_INVALID, "'drift' must list coordinates or states");
        }
        LG_TRY(lg_plan_settable(s->study.setup.plan, e, &place));
        if (lg_place_bank(place) == LG_BANK_STATE) {
            s->weight[lg_place_index(place)] = 0;
        } else {
            s->drifts[lg_place_index(place) - LG_DATA_PARAMETERS] = true;
        }
    }
    return LG_OK;
}

/* ---- The first solution ---- */

/* A motion that is followed until the section has fired. */
typedef struct watch {
    lg_shooting *s;
    lg_marks marks;
    double origin, latest; /* the times of the first firing that counts, and of the last */
} watch;

static int note_return(void *self, lg_motion *motion, const lg_record *record, const double *y)
{
    watch *w = self;
    (void)motion;
    (void)y;
    if (w->marks.firings <= w->s->options.returns &&
        (w->marks.firings > 0 || record->part == w->s->options.section) &&
        lg_marks_note(w->s, &w->marks, record, &w->latest) && w->marks.firings == 1) {
        w->origin = record->time;
    }
    return LG_OK;
}

static int end_search(void *self, lg_motion *motion, double from, double to)
{
    const watch *w = self;
    (void)from;
    (void)to;
    return w->marks.firings > w->s->options.returns || (double)motion->progress.steps > MOST_STEPS
               ? LG_FAIL_TIMED(&motion->error, LG_FAILED, "by t = %.6g", motion->progress.t)
               : LG_OK;
}

/* The search ends as a failure, whose words say how far it came. */
static int search_section(watch *w)
{
    lg_shooting *s = w->s;
    lg_motion *motion = &s->study.motion;
    LG_TRY(lg_study_begin(&s->study, 0, NULL));
    for (int doublings = 0; ldexp(1, doublings) < LONGEST_WAIT; doublings++) {
        LG_TRY(lg_motion_resume(motion, s->start + ldexp(1, doublings), 0, NULL));
        LG_TRY(lg_study_follow(
            &s->study, (lg_study_reader){w, .piece = end_search, .record = note_return}, true));
        LG_TRY(lg_shooting_check_going(s));
    }
    return LG_FAIL_TIMED(&motion->error, LG_FAILED, "by t = %.6g", motion->progress.t);
}

static int find_returns(watch *w, lg_guess *g)
{
    lg_shooting *s = w->s;
    int status = lg_study_end(&s->study, search_section(w));
    const char *cause = s->study.failure.message;
    LG_TRY(status == LG_RETRY ? LG_OK : status);
    if (w->marks.firings <= s->options.returns) {
        return LG_FAIL(&s->model->error, LG_FAILED, "the section %s %s%s%s",
                       lg_system_name_part(s->system, s->options.section, &(lg_names){0}),
                       w->marks.firings == 0 ? "never fires" : "fires, but does not return",
                       strncmp(cause, "by ", 3) == 0 ? " " : ": ", cause);
    }
    g->z[LG_Z_PERIOD] = w->latest - w->origin;
    return LG_OK;
}

/* Each hold counts in its change over a unit of the state. */
static void weigh_holds(lg_shooting *s, lg_guess *g)
{
    for (int j = 0; j < s->options.hold_count; j++) {
        double slope = 0;
        for (int l = LG_Z_NODES; l < g->first[1]; l++) {
            slope = hypot(slope, lg_ray(s, g, 0, l)[2 * s->n + 1 + j]);
        }
        double weight = slope > 1e-9 * fabs(s->held[j]) ? 1 / slope : 1;
        g->residual[s->nodes * s->n + 1 + j] *= weight / s->hold_weight[j];
        s->hold_weight[j] = weight;
    }
    g->misfit = lg_length(s->nodes * s->n + 1 + s->options.hold_count, g->residual);
}

int lg_orbit_fit_units(lg_shooting *s, lg_guess *g, double change)
{
    double size = change;
    for (int i = 0; i < s->nodes * s->n; i++) {
        size = lg_larger(fabs(lg_z_node(s, g->z, 0)[i]) * s->weight[i % s->n], size);
    }
    double zoom = size * s->zoom > ROUNDING ? fmin(size * s->zoom, 1) : 1;
    if (zoom != s->zoom) {
        for (int i = 0; i < s->n; i++) {
            s->weight[i] *= s->zoom / zoom;
        }
        s->zoom = zoom;
        LG_TRY(lg_shooting_evaluate(s, g));
    }
    weigh_holds(s, g);
    return LG_OK;
}

/* At a resonance with no damping, only the errors of the motion limit the response. */
static bool is_resonant(const lg_shooting *s, const lg_guess *g, double first_extent)
{
    bool is_neutral = false;
    for (int k = 0; k < g->order; k++) {
        is_neutral |= hypot(g->spectrum[k].re - 1, g->spectrum[k].im) <= g->margin;
    }
    return is_neutral && lg_z_extent(s, g->z) * sqrt(g->margin) > first_extent;
}

static int attempt(const watch *w, lg_guess *g, int nodes, bool is_still)
{
    lg_shooting *s = w->s;
    bool moved = true;
    s->nodes = nodes;
    s->offset =
        s->is_free ? lg_nodes_offset(&w->marks, w->origin, s->period_unit / nodes) / nodes : 0;
    g->z[LG_Z_PERIOD] = s->period_unit;
    LG_TRY(lg_study_end(&s->study,
                        is_still ? lg_nodes_lay_still(s, g) : lg_nodes_lay_along(s, g, w->origin)));
    LG_TRY(lg_shooting_evaluate(s, g));
    LG_TRY(lg_orbit_fit_units(s, g, g->misfit));
    if (nodes == 1 && s->most_nodes > 1 && g->growth > LG_MOST_GROWTH) {
        return LG_REJECT(s, "the motion is too unstable");
    }
    double extent = lg_z_extent(s, g->z);
    LG_TRY(lg_newton_solve(s, g, NULL, true));
    if (is_resonant(s, g, extent)) {
        return LG_REJECT(s, "the response grows without bound, as at a resonance");
    }
    LG_TRY(lg_nodes_review(s, g, &moved));
    return moved ? lg_newton_solve(s, g, NULL, true) : LG_OK;
}

static int find_orbit(lg_shooting *s, lg_guess *g)
{
    watch w = {.s = s, .origin = s->start, .latest = NAN};
    LG_TRY(s->is_free ? find_returns(&w, g) : LG_OK);
    s->period_unit = g->z[LG_Z_PERIOD];
    if (!(s->period_unit > 0 && isfinite(s->period_unit))) {
        return LG_FAIL(&s->model->error, LG_INVALID, "'period' must be positive, not %g",
                       s->period_unit);
    }
    int status = attempt(&w, g, 1, false), nodes = (int)fmin(SPARE_NODES, s->most_nodes);
    lg_error cause = s->study.failure;
    bool is_unstable = g->growth > LG_MOST_GROWTH;
    for (int k = 0; k < (s->is_free ? 1 : 2) && status == LG_RETRY && nodes > 1; k++) {
        status = attempt(&w, g, nodes, !s->is_free && k == 0);
    }
    return status != LG_RETRY ? status
                              : LG_FAIL(&s->model->error, LG_FAILED,
                                        "found no periodic orbit from the initial state: %s",
                                        is_unstable ? s->study.failure.message : cause.message);
}

static int find_equilibrium(lg_shooting *s, lg_guess *g, lg_run_options run)
{
    LG_TRY(lg_equilibrium_find(s->model, run, lg_z_node(s, g->z, 0)));
    LG_TRY(lg_shooting_evaluate(s, g));
    LG_TRY(lg_orbit_fit_units(s, g, 0));
    return lg_newton_solve(s, g, NULL, true);
}

static int open_shooting(lg_shooting *s, const lg_expr *parameter, double to)
{
    lg_model *model = s->model;
    lg_guess *g = s->guesses;
    lg_run_options run = lg_run_defaults();
    LG_TRY(lg_take_options(&run, s->options.run, "lg_run_defaults", &model->error));
    run.duration = 1;
    if (run.assemble) {
        return LG_FAIL(&model->error, LG_INVALID, "the start cannot be assembled; do that first");
    }
    LG_TRY(lg_setup_init(&s->study.setup, model, &run, 0));
    LG_TRY(lg_study_differentiate(&s->study));
    s->system = s->study.setup.plan->system;
    s->n = s->system->length;
    s->start = run.start;
    s->tolerance = s->study.setup.tolerance;
    const char *kind = parameter ? lg_variable_kind(model, *parameter) : "parameter";
    if (!kind || strcmp(kind, "parameter") != 0) {
        return LG_FAIL(&model->error, LG_INVALID, "'parameter' must be one from m:parameter");
    }
    LG_TRY(parameter ? lg_plan_settable(s->study.setup.plan, *parameter, &s->parameter) : LG_OK);
    LG_TRY(check_kind(s));
    LG_TRY(take_memory(s));
    for (int j = 0; j < s->options.hold_count; j++) {
        LG_TRY(lg_derivatives_observe(s->study.derivatives, s->options.hold[j], &s->holds[j]));
    }
    LG_TRY(lg_study_end(&s->study, read_initial(s, g)));
    LG_TRY(mark_drift(s));
    s->parameter_unit = parameter ? fabs(to - g->z[LG_Z_PARAMETER]) : 1;
    if (!(s->parameter_unit > 0 && isfinite(s->parameter_unit))) {
        return LG_FAIL(&model->error, LG_INVALID,
                       "'to' must be finite, and differ from the parameter's value, %.9g",
                       g->z[LG_Z_PARAMETER]);
    }
    return s->is_orbit ? find_orbit(s, g) : find_equilibrium(s, g, run);
}

int lg_shooting_open(lg_shooting *s, lg_model *model, const lg_orbit_options *options,
                     const lg_expr *parameter, double to)
{
    s->model = model;
    s->options = lg_orbit_defaults();
    s->parameter = s->jumps = LG_NONE;
    s->period_unit = s->zoom = 1;
    s->nodes = 1;
    LG_TRY(lg_take_options(&s->options, options, "lg_orbit_defaults", &model->error));
    s->is_free = s->options.section != LG_NO_SECTION;
    s->is_orbit = s->is_free || s->options.period;
    if (!s->is_orbit && !parameter) {
        return LG_FAIL(&model->error, LG_INVALID,
                       "give 'period' for a forced model, or 'section' for a free one");
    }
    return open_shooting(s, parameter, to);
}
