/* The equations of an equilibrium or an orbit at one guess, from the motion of each node and the
 * directions that ride with it. Direction 0 is the parameter's, and the others span the node. */
#include "orbit/shooting.h"

#include "dynamics/project.h"
#include "sim/loop.h"

/* A unit direction with less than this outside the entries that drift is a symmetry. */
static const double ALL_DRIFT = 1e-7;
/* Such a direction may change the motion's end by this fraction of what the others do. */
static const double UNFELT = 1e-5;

typedef struct shot {
    lg_shooting *s;
    lg_guess *g;
    int node, count; /* of directions */
    double latest;   /* firing of the section */
} shot;

double lg_shooting_dot(const lg_shooting *s, const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < s->n; i++) {
        sum += a[i] * b[i] * s->weight[i] * s->weight[i];
    }
    return sum;
}

/* A clock ticks at the start, so a period ends just before its next tick. */
int lg_shooting_begin(lg_shooting *s, const lg_guess *g, int k, double until)
{
    lg_study *study = &s->study;
    lg_writes *writes = &study->writes;
    double period = g->z[LG_Z_PERIOD], phase = lg_node_phase(s, k);
    LG_NEED_MEMORY(&study->motion.error, LG_RESERVE(*writes, s->modes[k].count + s->n + 1));
    for (writes->count = 0; writes->count < s->modes[k].count; writes->count++) {
        writes->at[writes->count] = s->modes[k].at[writes->count];
    }
    for (int i = 0; i < s->n; i++) {
        writes->at[writes->count++] =
            (lg_write){lg_place_in(LG_BANK_STATE, i), lg_z_node(s, g->z, k)[i]};
    }
    writes->at[writes->count] = (lg_write){s->parameter, g->z[LG_Z_PARAMETER]};
    writes->count += s->parameter != LG_NONE;
    study->setup.start_time = s->start + phase * period;
    study->setup.duration = (until - phase) * period -
                            (s->has_clocks ? 8 * lg_time_rounding(s->start, s->start + period) : 0);
    return lg_study_begin(study, writes->count, writes->at);
}

/* The contacts and switches take their modes, and no event fires. */
static int begin_in_modes(lg_shooting *s, const lg_guess *g, int k)
{
    lg_motion *motion = &s->study.motion;
    LG_TRY(lg_shooting_begin(s, g, k, lg_node_phase(s, k + 1)));
    return lg_without_retry(motion, lg_jump(motion, (lg_jump_cause){0}));
}

static bool is_jump(const lg_plan *plan, int part)
{
    for (int k = 0; k < plan->event_count; k++) {
        if (plan->events[k].response.part == part) {
            return lg_action_has_effect(&plan->events[k].response.action);
        }
    }
    return true;
}

bool lg_marks_note(const lg_shooting *s, lg_marks *marks, const lg_record *record, double *latest)
{
    bool fires = record->part == s->options.section && record->time != *latest;
    bool jumps = is_jump(s->study.setup.plan, record->part);
    *latest = fires ? record->time : *latest;
    marks->firings += fires;
    marks->jumps += jumps && marks->jumps < LG_MOST_MARKS / 4; /* more are bounces that die out */
    if ((fires || jumps) && marks->count < LG_MOST_MARKS) {
        marks->times[marks->count++] = record->time;
    }
    return fires;
}

int lg_shooting_check_going(lg_shooting *s)
{
    lg_motion *motion = &s->study.motion;
    return motion->progress.phase != LG_PHASE_STOPPED
               ? LG_OK
               : LG_FAIL_TIMED(&motion->error, LG_FAILED, "an action stops the motion at t = %.10g",
                               motion->progress.t);
}

/* Puts numbers, by direction, in one entry of the rays. */
static void store(const shot *h, int entry, const double *numbers)
{
    for (int l = 0; l < h->count; l++) {
        lg_ray(h->s, h->g, h->node, LG_Z_PARAMETER + l)[entry] = numbers[l];
    }
}

/* Gives an expression's value and stores its changes. A node moves along the flow with its time. */
static int observe(const shot *h, const lg_observable *e, int entry, double *value)
{
    lg_shooting *s = h->s;
    lg_motion *motion = &s->study.motion;
    double t = motion->progress.t, rate;
    LG_TRY(lg_directions_read(s->study.tangent, e, t, motion->y, s->numbers, &rate));
    store(h, entry, s->numbers);
    lg_ray(s, h->g, 0, LG_Z_PERIOD)[entry] = s->offset * rate;
    return lg_motion_read(motion, &e->signal.value, t, motion->y, value);
}

/* The period's equation is the lateness of the firing that is nearest to the period's end. */
static int on_record(void *self, lg_motion *motion, const lg_record *record, const double *y)
{
    shot *h = self;
    lg_shooting *s = h->s;
    double late = record->time - s->start - h->g->z[LG_Z_PERIOD];
    double *residual = &h->g->residual[(size_t)s->nodes * s->n];
    (void)motion;
    if (lg_marks_note(s, &h->g->marks, record, &h->latest) && fabs(late) < fabs(*residual)) {
        *residual = late;
        for (int j = 0; j < s->nodes * (LG_Z_NODES + s->n); j++) {
            lg_ray(s, h->g, 0, j)[2 * s->n] = 0;
        }
        LG_TRY(lg_directions_read(s->study.tangent, s->time, record->time, y, s->numbers, NULL));
        store(h, 2 * s->n, s->numbers);
    }
    return LG_OK;
}

/* Stores the directions as the node's changes, or as the end's. */
static int look(const shot *h, bool is_end)
{
    lg_shooting *s = h->s;
    lg_motion *motion = &s->study.motion;
    lg_bundle x;
    double *slide = lg_ray(s, h->g, h->node, LG_Z_PERIOD) + (is_end ? s->n : 0);
    LG_TRY(is_end && !s->is_orbit ? lg_directions_rates(s->study.tangent, &x)
                                  : lg_directions_look(s->study.tangent, motion->progress.t, &x));
    for (int i = 0; i < s->n; i++) {
        store(h, (is_end ? s->n : 0) + i, lg_bundle_row(x, i));
    }
    LG_TRY(lg_without_retry(
        motion, lg_dynamics_derivative(&motion->dynamics, motion->progress.t, motion->y, slide)));
    if (h->node == 0 && !is_end) {
        lg_copy(s->n, h->g->flow, slide);
    }
    for (int i = 0; i < s->n; i++) {
        slide[i] *= s->is_orbit ? lg_node_phase(s, h->node + is_end) : 0;
    }
    return LG_OK;
}

static void compare_modes(const shot *h, int next)
{
    const lg_shooting *s = h->s;
    for (const lg_write *w = s->modes[next].at; w < s->modes[next].at + s->modes[next].count; w++) {
        int index = lg_place_index(w->place), p = index - LG_DATA_PARAMETERS;
        double value = s->study.motion.dynamics.banks.data[index];
        double wanted = w->place == s->parameter ? h->g->z[LG_Z_PARAMETER] : w->value;
        if (value != wanted && !(p < s->system->parameter_count && s->drifts[p])) {
            h->g->changed = index;
        }
    }
}

static int shoot(shot *h)
{
    lg_shooting *s = h->s;
    lg_guess *g = h->g;
    lg_study *study = &s->study;
    lg_motion *motion = &study->motion;
    int n = s->n, k = h->node, next = (k + 1) % s->nodes;
    double *others = g->residual + (size_t)s->nodes * n;
    LG_TRY(begin_in_modes(s, g, k));
    h->count = 1 + lg_directions_dimension(motion);
    LG_TRY(lg_directions_new(motion, study->derivatives, h->count, &study->tangent));
    LG_TRY(lg_directions_seed(study->tangent, s->parameter != LG_NONE, &s->parameter,
                              study->writes.count, study->writes.at));
    LG_TRY(lg_directions_span(study->tangent, 1));
    LG_TRY(look(h, false));
    if (k == 0 && s->is_orbit && !s->is_free) {
        LG_TRY(observe(h, s->time, 2 * n, others));
        others[0] -= g->z[LG_Z_PERIOD];
    }
    for (int j = 0; k == 0 && j < s->options.hold_count; j++) {
        LG_TRY(observe(h, s->holds[j], 2 * n + 1 + j, &others[1 + j]));
        others[1 + j] = (others[1 + j] - s->held[j]) * s->hold_weight[j];
    }
    if (s->is_orbit) {
        LG_TRY(lg_study_follow(study, (lg_study_reader){.self = h, .record = on_record},
                               g != s->trial && s->jumps == LG_NONE));
        LG_TRY(lg_shooting_check_going(s));
        compare_modes(h, next);
    }
    for (int i = 0; i < n; i++) {
        double miss = s->is_orbit ? motion->y[i] - lg_z_node(s, g->z, next)[i] : g->flow[i];
        g->residual[k * n + i] = miss * s->weight[i];
    }
    return look(h, true);
}

/* Makes a node's own rays orthonormal in the entries that return, by Gram and Schmidt's process
 * with pivots. Those that only drift are dropped. Returns the number left. */
static int reduce(const lg_shooting *s, lg_guess *g, int k, int count)
{
    int kept = 0, length = s->ray_length;
    for (; kept < count; kept++) {
        double *ray = lg_ray(s, g, k, LG_Z_NODES + kept), *best = ray, size = 0;
        for (double *other = ray; other < lg_ray(s, g, k, LG_Z_NODES + count); other += length) {
            double own = sqrt(lg_shooting_dot(s, other, other));
            best = own > size ? other : best;
            size = lg_larger(own, size);
        }
        if (size <= ALL_DRIFT * lg_largest(s->n, best) * lg_largest(s->n, s->weight)) {
            break;
        }
        for (int i = 0; i < length; i++) {
            double value = best[i] / size;
            best[i] = ray[i];
            ray[i] = value;
        }
        for (int j = kept + 1; j < count; j++) {
            double *other = lg_ray(s, g, k, LG_Z_NODES + j);
            lg_add_multiple(length, other, -lg_shooting_dot(s, ray, other), ray);
        }
        g->growth = lg_larger(sqrt(lg_shooting_dot(s, ray + s->n, ray + s->n)), g->growth);
    }
    for (int j = kept; j < count; j++) {
        const double *ray = lg_ray(s, g, k, LG_Z_NODES + j);
        double size = lg_largest(s->n, ray) * lg_largest(s->n, s->weight);
        g->feels_drift |=
            sqrt(lg_shooting_dot(s, ray + s->n, ray + s->n)) > UNFELT * size * (1 + g->growth);
    }
    return kept;
}

int lg_shooting_evaluate(lg_shooting *s, lg_guess *g)
{
    int rows = s->nodes * s->n + 1 + s->options.hold_count;
    int numbers = s->nodes * (LG_Z_NODES + s->n) * s->ray_length;
    double *late = &g->residual[(size_t)s->nodes * s->n];
    lg_clear(numbers, g->rays);
    *late = s->is_free ? INFINITY : 0;
    g->marks = (lg_marks){0};
    g->changed = LG_NONE;
    g->feels_drift = false;
    g->growth = 0;
    g->first[0] = LG_Z_NODES;
    for (int k = 0; k < s->nodes; k++) {
        shot h = {s, g, k, 0, NAN};
        int status = lg_study_end(&s->study, shoot(&h));
        s->has_grazed |= status == LG_RETRY && s->study.failure.is_grazing;
        LG_TRY(status);
        g->first[k + 1] = g->first[k] + reduce(s, g, k, h.count - 1);
    }
    s->has_grazed |= s->jumps != LG_NONE && g->marks.jumps != s->jumps;
    if (isinf(*late)) {
        return LG_REJECT(s, "the section no longer fires");
    }
    *late /= s->period_unit;
    lg_ray(s, g, 0, LG_Z_PERIOD)[2 * s->n] = -1;
    g->misfit = lg_length(rows, g->residual);
    return isfinite(g->misfit) && lg_first_not_finite(numbers, g->rays) < 0
               ? LG_OK
               : LG_REJECT(s, "the motion or its derivatives overflow");
}

static int repeat(lg_shooting *s, const lg_guess *g, double *miss)
{
    lg_motion *motion = &s->study.motion;
    const lg_plan *plan = s->study.setup.plan;
    double period = g->z[LG_Z_PERIOD];
    LG_TRY(lg_shooting_begin(s, g, 0, lg_node_phase(s, 1)));
    LG_TRY(lg_study_follow(&s->study, (lg_study_reader){0}, false));
    lg_add_multiple(s->n, motion->y, -1, lg_z_node(s, g->z, 1 % s->nodes));
    *miss = sqrt(lg_shooting_dot(s, motion->y, motion->y));
    for (int k = 0; k < plan->event_count; k++) {
        const lg_event_state *clock = &motion->events.states[k];
        double wait = clock->base + clock->ticks * clock->period - motion->progress.t;
        *miss = lg_is_acting_clock(&plan->events[k]) && wait > 1e-6 * period &&
                        lg_banks_enabled(&motion->dynamics.banks, plan->events[k].response.part)
                    ? INFINITY
                    : *miss;
    }
    return LG_OK;
}

int lg_shooting_repeat(lg_shooting *s, const lg_guess *g, double *miss)
{
    double start = s->start;
    s->start += g->z[LG_Z_PERIOD];
    int status = lg_study_end(&s->study, repeat(s, g, miss));
    s->start = start;
    return status;
}

/* The old node gives the modes, in which the new one is projected. */
static int project(lg_shooting *s, const lg_guess *from, lg_guess *to, int k)
{
    lg_motion *motion = &s->study.motion;
    double t = s->start + lg_node_phase(s, k) * to->z[LG_Z_PERIOD], *y = lg_z_node(s, to->z, k);
    LG_TRY(begin_in_modes(s, from, k));
    LG_TRY(lg_motion_resume(motion, motion->progress.end, s->parameter != LG_NONE,
                            &(lg_write){s->parameter, to->z[LG_Z_PARAMETER]}));
    lg_normalize_rotations(s->system, y);
    lg_dynamics_refresh(&motion->dynamics, t, y);
    int status = motion->dynamics.rows.solver->rows > 0
                     ? lg_dynamics_project(&motion->dynamics, t, y, LG_PROJECT_JUMP, NULL)
                     : LG_OK;
    return status == LG_RETRY ? lg_explain_conflict(motion) : status;
}

int lg_shooting_move(lg_shooting *s, const lg_guess *from, double part, const double *change,
                     lg_guess *to)
{
    bool is_bound = s->system->row_count + s->system->rotation_count > 0 ||
                    s->study.setup.plan->contacts != NULL;
    lg_copy(lg_z_length(s), to->z, from->z);
    lg_add_multiple(lg_z_length(s), to->z, part, change);
    if (!(to->z[LG_Z_PERIOD] > 0)) {
        return LG_REJECT(s, "the period shrinks to nothing");
    }
    for (int k = 0; k < s->nodes && is_bound; k++) {
        LG_TRY(lg_study_end(&s->study, project(s, from, to, k)));
    }
    return lg_shooting_evaluate(s, to);
}
