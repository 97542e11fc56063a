/* A branch of equilibria or orbits, by pseudo-arclength (Keller 1977). A bifurcation lies where the
 * number of growing modes changes, and is located as the zero of that mode's growth. */
#include "orbit/shooting.h"

#include <stdlib.h>

enum { MOST_POINTS = 5000, MOST_REFINEMENTS = 100 };
/* A step's limits, in units: of the parameter, which counts in its range, and of the whole. */
static const double PARAMETER_STEP = 0.02, LONGEST = 0.05, SHORTEST = 1e-10;
static const double MOST_TURN = 0.2; /* radians a step */
/* A branch has run away at so many units of the parameter, or of the state. */
static const double FARTHEST_PARAMETER = 10, FARTHEST_STATE = 1e8;
/* The first step is short, since no turn is known yet. One that turns little lets the next grow. */
static const double FIRST_STEP = 0.005, GROWTH = 1.5;
/* An orbit is known to its tolerance, so lengths below this many tolerances mean nothing. An
 * equilibrium is known to rounding, so its bifurcations are bracketed to FINEST of a step. */
static const double RESOLVED = 10, FINEST = 1e-12;
/* One refinement in so many bisects, so a bracket shrinks however lopsided its test is. */
enum { BISECT_EVERY = 4 };
/* A branch nears a grazing in ever shorter steps, some of which succeed. So a grazing that a trial
 * has met is forgotten only after a step of this length. */
static const double CLEAR_OF_GRAZING = 1e-4;
/* A point on a step's arc is no further from its start than the chord is long. This factor on the
 * chord leaves room for the bend. */
static const double WITHIN_STEP = 1.1;

typedef LG_LIST(lg_steady) steadies;

typedef struct result {
    lg_branch branch;
    steadies points, bifurcations;
    lg_error ending;
    lg_pool pool;
} result;

typedef struct tracer {
    lg_shooting s;
    result *result;
    lg_guess *here, *next, *probe; /* the ends of a step, and a point within it */
    double from, to, length;
    double *chord;   /* as z */
    double *miss[2]; /* as z: from the cubic to the solutions at the ends of a bracket */
} tracer;

void lg_branch_free(lg_branch *branch)
{
    result *r = (result *)branch;
    if (r) {
        free(r->points.at);
        free(r->bifurcations.at);
        lg_pool_clear(&r->pool);
        free(r);
    }
}

static int record(tracer *t, const lg_guess *g, const char *kind)
{
    result *r = t->result;
    steadies *list = kind ? &r->bifurcations : &r->points;
    lg_steady steady;
    LG_TRY(lg_orbit_describe(&t->s, g, &r->pool, &steady));
    steady.kind = kind;
    steady.after = r->points.count;
    LG_NEED_MEMORY(&t->s.model->error, LG_PUSH(*list, steady));
    return LG_OK;
}

static void swap(lg_guess **a, lg_guess **b)
{
    lg_guess *kept = *a;
    *a = *b;
    *b = kept;
}

/* The solution at a fraction of the step, into the probe. Hermite's cubic predicts it so well that
 * it stays on this branch where another crosses. Close to the crossing that takes the `shares` of
 * its two last misses as well; they may be null. */
static int probe(tracer *t, double u, const double *shares, bool at_goal)
{
    lg_shooting *s = &t->s;
    const lg_guess *a = t->here, *b = t->next;
    for (int i = 0; i < lg_z_length(s); i++) {
        t->chord[i] = b->z[i] - a->z[i];
    }
    double length = sqrt(lg_z_dot(s, t->chord, t->chord));
    for (int i = 0; i < lg_z_length(s); i++) {
        t->chord[i] = u * u * (3 - 2 * u) * t->chord[i] +
                      length * u * (1 - u) * ((1 - u) * a->heading[i] - u * b->heading[i]);
        t->chord[i] += shares ? shares[0] * t->miss[0][i] + shares[1] * t->miss[1][i] : 0;
    }
    t->chord[LG_Z_PARAMETER] = at_goal ? t->to - a->z[LG_Z_PARAMETER] : t->chord[LG_Z_PARAMETER];
    LG_TRY(lg_shooting_move(s, a, 1, t->chord, t->probe));
    t->probe->z[LG_Z_PARAMETER] = at_goal ? t->to : t->probe->z[LG_Z_PARAMETER];
    LG_TRY(lg_newton_solve(s, t->probe, at_goal ? NULL : a->heading, false));
    return lg_newton_head(s, t->probe, a->heading);
}

/* The growth of mode k beyond a level; or with LG_NONE, the rate of the parameter. */
static double test(const tracer *t, const lg_guess *g, int k, double level)
{
    return k == LG_NONE ? g->heading[LG_Z_PARAMETER] : lg_guess_growth(&t->s, g, k) - level;
}

/* Leaves the probe at the zero of a test, by the Illinois method, and gives mode k as it is on the
 * side where it grows. If it is neutral on the other side, the test is flat there: so bisect. */
static int locate(tracer *t, int k, lg_complex *mode)
{
    double level = 0, u[2] = {0, 1};
    if (k != LG_NONE) {
        const lg_guess *calm = k < t->here->unstable ? t->next : t->here;
        level = test(t, calm, k, 0) < -calm->margin ? 0 : calm->margin;
        *mode = (calm == t->here ? t->next : t->here)->spectrum[k];
    }
    double f[2] = {test(t, t->here, k, level), test(t, t->next, k, level)};
    lg_clear(lg_z_length(&t->s), t->miss[0]);
    lg_clear(lg_z_length(&t->s), t->miss[1]);
    double close = t->s.is_orbit ? RESOLVED * t->s.tolerance : FINEST;
    for (int i = 0, last = LG_NONE; i < MOST_REFINEMENTS && u[1] - u[0] > close; i++) {
        bool interpolates = level == 0 && f[0] * f[1] < 0 && (i + 1) % BISECT_EVERY != 0;
        double part = interpolates ? f[0] / (f[0] - f[1]) : 0.5;
        double at = u[0] + part * (u[1] - u[0]);
        LG_TRY(probe(t, at, (double[]){1 - part, part}, false));
        if (k >= t->probe->order) {
            return LG_REJECT(&t->s, "a contact opens or closes");
        }
        double value = test(t, t->probe, k, level);
        int side = (value > 0) == (f[1] > 0);
        *mode = k != LG_NONE && value > 0 ? t->probe->spectrum[k] : *mode;
        f[!side] /= side == last ? 2 : 1;
        for (int j = 0; j < lg_z_length(&t->s); j++) {
            t->miss[side][j] = (1 - part) * t->miss[0][j] + part * t->miss[1][j] +
                               (t->probe->z[j] - t->here->z[j] - t->chord[j]);
        }
        f[side] = value;
        u[side] = at;
        last = side;
        if (value == 0 && level == 0) {
            break;
        }
    }
    return LG_OK;
}

/* A branch that turns with no change of stability passes through the tip of a pitchfork. */
static int find_bifurcations(tracer *t)
{
    const lg_guess *a = t->here, *b = t->next;
    bool turns = a->heading[LG_Z_PARAMETER] * b->heading[LG_Z_PARAMETER] < 0;
    bool is_orbit = t->s.is_orbit;
    int way = b->unstable > a->unstable ? 1 : -1;
    lg_complex mode = {0};
    for (int count = a->unstable; way * (b->unstable - count) > 0 && a->order == b->order;) {
        LG_TRY(locate(t, way > 0 ? count : count - 1, &mode));
        const char *kind = mode.im != 0              ? (is_orbit ? "torus" : "hopf")
                           : is_orbit && mode.re < 0 ? "flip"
                           : turns                   ? "fold"
                                                     : "branch";
        turns &= strcmp(kind, "fold") != 0;
        count += way * (mode.im != 0 ? 2 : 1);
        LG_TRY(record(t, t->probe, kind));
    }
    LG_TRY(turns ? locate(t, LG_NONE, &mode) : LG_OK);
    return turns ? record(t, t->probe, t->s.options.hold_count > 0 ? "fold" : "branch") : LG_OK;
}

/* Finds the next point, and what lies before it. `turn` is its angle from this one. */
static int try_step(tracer *t, double *turn)
{
    lg_shooting *s = &t->s;
    const lg_guess *a = t->here;
    LG_TRY(lg_shooting_move(s, a, t->length, a->heading, t->next));
    LG_TRY(lg_newton_solve(s, t->next, a->heading, false));
    LG_TRY(lg_newton_head(s, t->next, a->heading));
    for (int i = 0; i < lg_z_length(s); i++) {
        t->chord[i] = t->next->z[i] - a->z[i] - t->length * a->heading[i];
    }
    double aside = sqrt(lg_z_dot(s, t->chord, t->chord)) / t->length;
    *turn = fmax(acos(fmin(lg_z_dot(s, a->heading, t->next->heading), 1)), aside);
    if (*turn > MOST_TURN) {
        return LG_REJECT(s, "the branch has a corner");
    }
    double before = a->z[LG_Z_PARAMETER] - t->to, after = t->next->z[LG_Z_PARAMETER] - t->to;
    if (before * after <= 0 || fabs(after) < SHORTEST * s->parameter_unit) {
        LG_TRY(probe(t, before / (before - after), NULL, true));
        swap(&t->next, &t->probe);
    }
    return find_bifurcations(t);
}

/* Heads the way in which the parameter has this sign. */
static int head(tracer *t, double way)
{
    LG_TRY(lg_newton_head(&t->s, t->here, NULL));
    for (int i = 0; i < lg_z_length(&t->s) && way < 0; i++) {
        t->here->heading[i] = -t->here->heading[i];
    }
    return LG_OK;
}

/* The units allow for the change of the state that the first slope foretells. */
static int set_out(tracer *t)
{
    lg_shooting *s = &t->s;
    LG_TRY(head(t, t->to - t->from));
    const double *slope = lg_z_node(s, t->here->heading, 0);
    LG_TRY(lg_orbit_fit_units(s, t->here,
                              sqrt(lg_shooting_dot(s, slope, slope)) * s->parameter_unit /
                                  fabs(t->here->heading[LG_Z_PARAMETER])));
    return head(t, t->to - t->from);
}

/* Whether the last step has passed the first point again. */
static bool has_closed(const tracer *t)
{
    const steadies *points = &t->result->points;
    const lg_steady *first = points->at, *b = first + points->count - 1, *a = b - 1;
    double way = t->to - t->from, miss = 0, span = 0;
    if (!((a->value - t->from) * way < 0 && (b->value - t->from) * way >= 0)) {
        return false;
    }
    for (int i = 1; i <= t->s.n; i++) {
        double x = a->settings[a->setting_count - i].value, w = t->s.weight[t->s.n - i];
        miss = hypot(miss, w * (first->settings[first->setting_count - i].value - x));
        span = hypot(span, w * (b->settings[b->setting_count - i].value - x));
    }
    return miss <= WITHIN_STEP * span;
}

/* Names the place from which no step succeeds. As a smooth orbit shrinks to a Hopf point, a
 * multiplier sinks into the errors around 1, which is no bifurcation of its own. */
static int meet_end(tracer *t)
{
    lg_shooting *s = &t->s;
    steadies *found = &t->result->bifurcations;
    if (s->has_grazed) {
        LG_TRY(record(t, t->here, "grazing"));
        return LG_REJECT(s, "the orbit grazes");
    }
    if (s->has_shrunk && s->jumps == 0) {
        while (found->count > 0 &&
               fabs(found->at[found->count - 1].value - t->here->z[LG_Z_PARAMETER]) <
                   sqrt(t->here->margin) * s->parameter_unit) {
            found->count--;
        }
        LG_TRY(record(t, t->here, "hopf"));
    }
    return LG_RETRY;
}

/* Takes one step, as long as it can be. LG_RETRY if the branch ends. */
static int advance(tracer *t)
{
    lg_shooting *s = &t->s;
    double extent = lg_z_extent(s, t->here->z), turn = 0;
    double slope = fabs(t->here->heading[LG_Z_PARAMETER]) / s->parameter_unit;
    int found = t->result->bifurcations.count, status = LG_RETRY;
    bool moved, is_first = true;
    t->length = fmin(t->length, fmin(LONGEST * extent, PARAMETER_STEP / slope));
    while ((status = try_step(t, &turn)) == LG_RETRY) {
        t->result->bifurcations.count = found;
        t->length /= 2;
        is_first = false;
        if (t->length < fmax(SHORTEST, s->is_orbit ? RESOLVED * s->tolerance : 0) * extent) {
            return meet_end(t);
        }
    }
    LG_TRY(status);
    s->has_grazed &= t->length < CLEAR_OF_GRAZING;
    t->length *= is_first && turn < MOST_TURN / 2 ? GROWTH : 1;
    swap(&t->here, &t->next);
    LG_TRY(record(t, t->here, NULL));
    double value = t->here->z[LG_Z_PARAMETER], way = t->here->heading[LG_Z_PARAMETER];
    s->study.fraction = fmax(s->study.fraction, (value - t->from) / (t->to - t->from));
    if (value == t->to) {
        return LG_OK;
    }
    if (has_closed(t)) {
        return LG_REJECT(s, "it is a closed loop");
    }
    if (fabs(value - t->from) > FARTHEST_PARAMETER * s->parameter_unit || extent > FARTHEST_STATE ||
        t->result->points.count >= MOST_POINTS) {
        return LG_REJECT(s, "it leads away without end");
    }
    LG_TRY(lg_nodes_review(s, t->here, &moved));
    LG_TRY(moved ? lg_newton_solve(s, t->here, NULL, false) : LG_OK);
    return moved ? head(t, way) : LG_OK;
}

static int trace(tracer *t, lg_expr parameter)
{
    lg_shooting *s = &t->s;
    result *r = t->result;
    t->from = t->here->z[LG_Z_PARAMETER];
    t->length = FIRST_STEP;
    s->jumps = t->here->marks.jumps;
    s->has_grazed = false;
    int status = set_out(t);
    while (status == LG_OK && t->here->z[LG_Z_PARAMETER] != t->to) {
        status = advance(t);
    }
    if (status != LG_RETRY || r->points.count == 1) {
        return status;
    }
    lg_error_format(&r->ending, "the branch ends at %s = %.9g: %s",
                    lg_variable_name(s->model, parameter), r->points.at[r->points.count - 1].value,
                    s->study.failure.message);
    r->branch.ending = r->ending.message;
    lg_model_warn(s->model, "%s", r->ending.message);
    return LG_OK;
}

static int find(tracer *t, lg_model *model, const lg_orbit_options *options,
                const lg_expr *parameter)
{
    LG_TRY(lg_shooting_open(&t->s, model, options, parameter, t->to));
    t->here = &t->s.guesses[0];
    t->next = &t->s.guesses[1];
    t->probe = &t->s.guesses[2];
    int length = LG_Z_NODES + t->s.most_nodes * t->s.n;
    t->chord = LG_TAKE(&t->s.study.pool, double, length);
    t->miss[0] = LG_TAKE(&t->s.study.pool, double, length);
    t->miss[1] = LG_TAKE(&t->s.study.pool, double, length);
    LG_NEED_MEMORY(&model->error, !t->s.study.pool.failed);
    LG_TRY(record(t, t->here, NULL));
    return parameter ? trace(t, *parameter) : LG_OK;
}

static int make_branch(lg_model *model, const lg_orbit_options *options, const lg_expr *parameter,
                       double to, lg_branch **branch)
{
    *branch = NULL;
    tracer t = {.result = calloc(1, sizeof(result)), .to = to};
    result *r = t.result;
    LG_NEED_MEMORY(&model->error, r);
    int status = find(&t, model, options, parameter);
    if (status == LG_RETRY) {
        status = LG_FAIL(&model->error, LG_FAILED, "%s%s",
                         r->points.count > 0 ? "the branch cannot leave its first point: " : "",
                         t.s.study.failure.message);
    }
    lg_shooting_release(&t.s);
    if (status != LG_OK) {
        lg_branch_free(&r->branch);
        return status;
    }
    r->branch = (lg_branch){r->points.count, r->bifurcations.count, r->points.at,
                            r->bifurcations.at, r->branch.ending};
    *branch = &r->branch;
    return LG_OK;
}

int lg_model_periodic(lg_model *model, const lg_orbit_options *options, lg_branch **orbit)
{
    return make_branch(model, options, NULL, 0, orbit);
}

int lg_model_continuation(lg_model *model, const lg_orbit_options *options, lg_expr parameter,
                          double to, lg_branch **branch)
{
    return make_branch(model, options, &parameter, to, branch);
}
