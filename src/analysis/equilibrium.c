/* The nearest static equilibrium. Two searches start from the guess, and the nearer result wins.
 * Newton's method finds an unstable equilibrium as readily as a stable one. Pseudo-transient
 * continuation (Kelley and Keyes, 1998) follows the forces from far away, and onto contacts.
 * Neither requires each step to improve, as a stiff spring would then rotate in tiny steps. If both
 * fail, a third search does require it: the forces must do positive work on each step. */
#include "analysis/equilibrium.h"

#include "analysis/advance.h"
#include "analysis/statics.h"
#include "dynamics/dynamics.h"
#include "dynamics/initial.h"
#include "dynamics/project.h"
#include "initial/initial.h"
#include "linear/vector.h"
#include "sim/loop.h"

#include <float.h>
#include <stdlib.h>

typedef enum method { NEWTON, FOLLOWING, DESCENDING, METHODS } method;

static const int MOST_STEPS[METHODS] = {150, 400, 4000};
/* Bodies come to rest on their contacts one after another, so each adds steps to the limit. */
enum { STEPS_A_BODY = 20, MOST_STIFFENINGS = 80 };
/* softness = sigma / pace; see statics.h. At SOFT, rounding cannot move a neutral direction. */
static const double SOFT = 1e-4;
/* The most that a step turns an angle; and the distance, in units, at which a search has run off.
 */
static const double LONGEST_TURN = 0.5, FARTHEST = 1e30;
/* A move below this, in units, is too short to judge: its work and its direction may be rounding,
 * and two equilibria so close are one. */
static const double SLIGHT = 1e-6;
/* The factors on the softness. It rises by STIFFENING until a step is fit to take, and by BLOCKED
 * when a contact stops a step at its very start, which turns the next towards the accelerations.
 * It falls by EASING between steps, or by NEWTON_EASING, as that search has no path to follow.
 * Stiffening by 1.5 or easing by 10 takes 40 to 80 % more solves. */
static const double STIFFENING = 3, BLOCKED = 30, EASING = 4, NEWTON_EASING = 10;
/* Steps that shrink by less than this factor are not converging as Newton's do. */
static const double QUICKLY = 0.1;
/* The rounding of a sum of forces, relative to the model's own scales. */
static const double FORCE_ROUNDING = 256 * DBL_EPSILON;
/* A step below STALLED extents, and at least UNSHRUNK of the last, is the noise of the solve. */
static const double STALLED = 1e-7, UNSHRUNK = 0.9;
/* A step bounces if it is within 45 degrees of undoing the last, and over half as long. */
static const double BOUNCE_COSINE = -0.7, BOUNCE_LENGTH = 0.5;
/* The third search is long, and cures only wandering. So it is skipped unless so many steps of the
 * second have turned back, which they do not where a body just falls for ever. */
enum { WANDERING = 20 };
/* A row's velocity error above this fraction of its terms is not rounding. */
static const double DRIVEN = 1e-13;

typedef struct seeker {
    lg_initial_state state;
    lg_statics statics;
    lg_advance advance;
    double *guess, *found, *last_step, *last_force;
    int culprit; /* the freedom that moved most in the last step */
    /* The state of the current search. Lengths are in units; `radius` is the trust radius. */
    method method;
    int reversals;
    bool blocked; /* a contact stopped the last step at its very start */
    double softness, radius, last_size;
} seeker;

static double size_of(const seeker *k, int first, int end)
{
    double size = 0;
    for (int j = first; j < end; j++) {
        size = lg_larger(fabs(k->statics.step[j]) / k->statics.unit[j], size);
    }
    return size;
}

/* The ratio of the step to its limit: the trust radius, or LONGEST_TURN for an angle. */
static double excess_of(const seeker *k)
{
    const lg_system *system = k->state.motion.system;
    double excess = size_of(k, 0, system->velocities) / k->radius;
    for (int j = 0; j < system->velocities; j++) {
        if (system->is_angle[system->positions + j]) {
            excess = lg_larger(fabs(k->statics.step[j]) / LONGEST_TURN, excess);
        }
    }
    return excess;
}

static int find_step(seeker *k)
{
    lg_statics *s = &k->statics;
    int nv = k->state.motion.system->velocities;
    for (int attempt = 0; attempt < MOST_STIFFENINGS; attempt++) {
        int status = lg_statics_solve(s, k->softness);
        LG_TRY(status == LG_RETRY ? LG_OK : status);
        bool climbs = size_of(k, 0, nv) > SLIGHT && lg_dot(nv, s->force, s->step) < 0 &&
                      size_of(k, nv, s->freedoms) == 0;
        if (status == LG_OK && (k->method == NEWTON || (!climbs && excess_of(k) <= 1))) {
            return LG_OK;
        }
        k->softness *= STIFFENING;
    }
    return LG_RETRY;
}

/* The largest entry of the state or the guess, in units, which sets the rounding of a step. */
static double extent_of(const seeker *k)
{
    const lg_motion *motion = &k->state.motion;
    const lg_system *system = motion->system;
    double extent = 0;
    for (int j = 0; j < k->statics.freedoms; j++) {
        int i = j < system->velocities ? system->position_of[j] : system->positions + j;
        double size = i == LG_NONE ? 1 : fmax(fabs(motion->y[i]), fabs(k->guess[i]));
        extent = lg_larger(size / k->statics.unit[j], extent);
    }
    return extent;
}

/* Whether the step is short only because of sigma, with a residual force above rounding. That is
 * measured both as an acceleration, for light parts, and as work, for heavy ones. */
static bool is_held_back(const seeker *k)
{
    const lg_statics *s = &k->statics;
    int nv = k->state.motion.system->velocities;
    double left =
        fmax(k->softness * size_of(k, 0, nv), sqrt(k->softness) * size_of(k, nv, s->freedoms));
    for (int j = 0; j < nv && s->work > 0; j++) {
        double force = k->softness * s->pace * s->mass[j] * fabs(s->step[j]);
        left = lg_larger(force * s->unit[j] / s->work, left);
    }
    return left > FORCE_ROUNDING;
}

static bool has_converged(const seeker *k, double size)
{
    double extent = extent_of(k);
    bool stalls = size < STALLED * (1 + extent) && size >= UNSHRUNK * k->last_size;
    return size == 0 || (k->softness <= SOFT && !is_held_back(k) &&
                         (size <= 4 * DBL_EPSILON * extent || stalls));
}

/* Shrinks the trust radius when a step reverses the last one, and grows it when it continues. */
static void adapt_radius(seeker *k)
{
    const lg_statics *s = &k->statics;
    double across = 0, now = 0, before = 0, most = 0;
    for (int j = 0; j < s->freedoms; j++) {
        double x = s->step[j] / s->unit[j], last = k->last_step[j];
        across += x * last;
        now += x * x;
        before += last * last;
        k->last_step[j] = x;
        k->culprit = fabs(x) > most ? j : k->culprit;
        most = lg_larger(fabs(x), most);
    }
    bool bounces =
        across < BOUNCE_COSINE * sqrt(now * before) && now > BOUNCE_LENGTH * BOUNCE_LENGTH * before;
    k->reversals += across < 0;
    if (k->method != DESCENDING && bounces && k->advance.length > SLIGHT) {
        k->radius = k->advance.length / 2;
    } else if (k->method == DESCENDING || across > 0) {
        k->radius = lg_larger(2 * k->advance.length, k->radius);
    }
}

static int evaluate(seeker *k, bool against_step)
{
    int status = lg_statics_evaluate(&k->statics, against_step);
    return status == LG_FAILED || status == LG_INVALID ? LG_RETRY : status;
}

/* Whether the forces, by the trapezoidal rule, have resisted the step that was just taken. */
static bool has_climbed(const seeker *k)
{
    const lg_statics *s = &k->statics;
    int nv = k->state.motion.system->velocities;
    return k->advance.length > SLIGHT && size_of(k, nv, s->freedoms) == 0 &&
           lg_dot(nv, k->last_force, s->step) + lg_dot(nv, s->force, s->step) < 0;
}

/* Takes the step, or else shortens the radius. LG_RETRY if the search should end. */
static int take_step(seeker *k)
{
    lg_statics *s = &k->statics;
    lg_motion *motion = &k->state.motion;
    double excess = lg_larger(excess_of(k), 1), part = 1;
    for (int j = 0; j < s->freedoms; j++) {
        s->step[j] /= excess;
    }
    k->advance.length = size_of(k, 0, motion->system->velocities);
    adapt_radius(k);
    lg_copy(s->freedoms, k->last_force, s->force);
    int status = lg_advance_take(&k->advance, &part);
    k->blocked = status == LG_OK && part < SLIGHT;
    status = status == LG_OK ? evaluate(k, false) : status;
    if (status == LG_RETRY || (status == LG_OK && k->method == DESCENDING && has_climbed(k))) {
        lg_copy(motion->system->length, motion->y, k->advance.origin);
        k->radius = k->advance.length / 3;
        k->last_size = INFINITY;
        return k->radius > DBL_EPSILON ? evaluate(k, false) : LG_RETRY;
    }
    if (status == LG_OK && part < 1) {
        k->softness *= k->blocked ? BLOCKED : 1;
        k->last_size = INFINITY;
        k->radius = lg_smaller(lg_larger(2 * part * k->advance.length, LONGEST_TURN), k->radius);
        return k->method == NEWTON ? LG_RETRY : LG_OK;
    }
    return status;
}

/* Takes the last step. A coordinate that has shrunk to the rounding of its guess becomes zero. */
static int finish(seeker *k)
{
    lg_motion *motion = &k->state.motion;
    double part = 1;
    k->advance.length = size_of(k, 0, motion->system->velocities);
    int status = motion->contacts ? LG_OK : lg_advance_take(&k->advance, &part);
    for (int i = 0; i < motion->system->length; i++) {
        bool vanishes = fabs(motion->y[i]) < 16 * DBL_EPSILON * fabs(k->guess[i]);
        motion->y[i] = vanishes ? 0 : motion->y[i];
    }
    return status == LG_RETRY ? LG_OK : status;
}

/* Searches from the guess by one method. LG_RETRY if it finds no equilibrium. */
static int search(seeker *k, method how)
{
    lg_motion *motion = &k->state.motion;
    lg_model *model = motion->system->model;
    bool follows = how != NEWTON;
    int most =
        MOST_STEPS[how] + (follows && motion->contacts ? STEPS_A_BODY * model->bodies.count : 0);
    k->method = how;
    k->reversals = 0;
    k->blocked = false;
    k->softness = follows ? 1 : SOFT;
    k->radius = LONGEST_TURN;
    k->last_size = INFINITY;
    lg_clear(k->statics.freedoms, k->last_step);
    lg_copy(motion->system->length, motion->y, k->guess);
    LG_TRY(evaluate(k, false));
    for (int iteration = 0; iteration < most && extent_of(k) < FARTHEST; iteration++) {
        LG_TRY(lg_analysis_poll(model, (how + (double)iteration / most) / METHODS));
        LG_TRY(find_step(k));
        double size = size_of(k, 0, k->statics.freedoms);
        if (has_converged(k, size)) {
            return finish(k);
        }
        /* The modes are chosen by the accelerations, but the stiffness turns the step from those,
         * so it may close a contact that they open. Only a step without such a hold can show
         * convergence, since the hold might pull. */
        if (k->blocked) {
            LG_TRY(evaluate(k, true));
            LG_TRY(find_step(k));
        }
        if (k->softness > SOFT ||
            (is_held_back(k) && size > QUICKLY * k->last_size && excess_of(k) <= 1)) {
            k->softness /= follows ? EASING : NEWTON_EASING;
        }
        k->last_size = size;
        LG_TRY(take_step(k));
    }
    return LG_RETRY;
}

static double distance_from_guess(const seeker *k, const double *y)
{
    const lg_dynamics *d = &k->state.motion.dynamics;
    double sum = 0;
    for (int i = 0; i < d->system->positions; i++) {
        double change = (y[i] - k->guess[i]) / lg_scales_unit_of(&d->scale, i);
        sum += change * change;
    }
    return sqrt(sum);
}

static int refuse(const seeker *k)
{
    const lg_system *system = k->state.motion.system;
    return LG_FAIL(&system->model->error, LG_FAILED,
                   "found no static equilibrium from the initial state: nothing brings %s to rest",
                   lg_system_name_entry(system, system->positions + k->culprit, &(lg_names){0}));
}

static int find_nearest(seeker *k)
{
    lg_motion *motion = &k->state.motion;
    int length = motion->system->length, newton = search(k, NEWTON);
    LG_TRY(newton == LG_RETRY ? LG_OK : newton);
    double distance = newton == LG_OK ? distance_from_guess(k, motion->y) : INFINITY;
    if (distance < SLIGHT) {
        return LG_OK;
    }
    lg_copy(length, k->found, motion->y);
    int followed = search(k, FOLLOWING);
    if (followed == LG_RETRY && newton == LG_RETRY && k->reversals > WANDERING) {
        followed = search(k, DESCENDING);
    }
    LG_TRY(followed == LG_RETRY ? LG_OK : followed);
    if (followed == LG_OK && distance_from_guess(k, motion->y) < (1 - SLIGHT) * distance) {
        return LG_OK;
    }
    lg_copy(length, motion->y, k->found);
    return newton == LG_OK ? LG_OK : refuse(k);
}

/* Zero velocities contradict a driver that moves at the start, so they are left unspecified. */
static void free_driven_velocities(seeker *k)
{
    lg_motion *motion = &k->state.motion;
    const lg_system *system = motion->system;
    lg_dynamics *d = &motion->dynamics;
    lg_names names = {0};
    lg_dynamics_residuals(d, 0, motion->y);
    for (int r = 0; r < system->row_count; r++) {
        if (lg_rows_enabled(&d->rows, r) &&
            fabs(lg_rows_error(&d->rows, LG_VELOCITIES, r)) > DRIVEN * d->rows.scale.at[r]) {
            lg_system_name_part(system, system->rows[r].part, &names);
        }
    }
    if (names.text[0]) {
        lg_model_warn(system->model,
                      "this equilibrium has %s stopped; the velocities will follow its motion",
                      names.text);
        for (int j = 0; j < system->velocities; j++) {
            lg_expr velocity = system->variables[system->positions + j];
            lg_variable_of(&system->model->graph, velocity)->initial = LG_NONE;
        }
        system->model->initial_revision++;
    }
}

/* Assembles the guess, and checks that the equations are defined there. */
static int prepare(seeker *k)
{
    lg_motion *motion = &k->state.motion;
    LG_TRY(lg_initial_report(&k->state, lg_motion_load(motion, 0, NULL)));
    LG_TRY(lg_initial_report(&k->state, lg_dynamics_balance_anew(&motion->dynamics, 0, motion->y)));
    LG_TRY(lg_initial_report(&k->state, lg_initial_positions(&motion->dynamics, 0, motion->y)));
    int status = lg_statics_init(&k->statics, motion);
    status = status == LG_OK ? lg_statics_evaluate(&k->statics, false) : status;
    lg_copy(motion->system->length, k->guess, motion->y);
    k->advance.motion = motion;
    k->advance.step = k->statics.step;
    return status == LG_RETRY ? lg_initial_report(&k->state, lg_explain_undefined(motion)) : status;
}

/* Into `y`, or if that is null, into the model. */
static int move_to_equilibrium(seeker *k, double *y)
{
    lg_motion *motion = &k->state.motion;
    double *before = NULL;
    double **states[] = {&before,
                         &k->guess,
                         &k->found,
                         &k->last_step,
                         &k->last_force,
                         &k->advance.origin,
                         &k->advance.straight,
                         &k->advance.work};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        *states[i] = LG_TAKE(&motion->pool, double, motion->system->length);
    }
    bool *given = LG_TAKE(&motion->pool, bool, motion->system->velocities);
    LG_NEED_MEMORY(&motion->system->model->error, !motion->pool.failed);
    LG_TRY(lg_initial_report(&k->state, lg_start_apply(k->state.setup.start, &motion->dynamics, 0,
                                                       NULL, before, given)));
    LG_TRY(prepare(k));
    LG_TRY(find_nearest(k));
    if (y) {
        lg_copy(motion->system->length, y, motion->y);
        return LG_OK;
    }
    LG_TRY(lg_initial_store(&k->state, before, given));
    free_driven_velocities(k);
    return LG_OK;
}

int lg_equilibrium_find(lg_model *model, lg_run_options options, double *y)
{
    options.assemble = true;
    seeker k = {0};
    int status = lg_initial_open(&k.state, model, &options,
                                 LG_NEED_JACOBIAN | LG_NEED_TANGENT | LG_NEED_REST);
    status = status == LG_OK ? move_to_equilibrium(&k, y) : status;
    free(k.advance.modes.bytes.at);
    lg_statics_release(&k.statics);
    lg_initial_close(&k.state);
    return status;
}

int lg_model_equilibrium(lg_model *model)
{
    return lg_equilibrium_find(model, lg_run_defaults(), NULL);
}
