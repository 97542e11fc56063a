/* The directions along a piece of the motion. Their equations are linear, with coefficients that
 * are read from the motion's path. They take steps of their own within it, under their own control
 * of the error, since a motion at rest takes long steps while a disturbance of it oscillates. */
#include "tangent/state.h"

#include "linear/vector.h"

#include <stdlib.h>

/* An entry's error is judged against its own size, but against no less than this fraction of the
 * largest entry of its direction. For a direction that is kept orthonormal, the fraction is 1. */
static const double LEAST_SIZE = 1e-3;
/* A direction is no more exact than the motion: ROUNDING times that, for a relative change of 1 in
 * the parameters. NEGLIGIBLE keeps the allowed error of a zero direction positive. */
static const double ROUNDING = 256 * DBL_EPSILON, NEGLIGIBLE = 1e-100;
/* A step may err by so many times the rounding of its equations. */
static const double BLURS = 100;
/* The rest of a piece is tried as one step if it is within this factor of the proposed length. */
static const double STRETCH = 1.2;
/* The directions often need slightly shorter steps than the motion, and would then take two for
 * each of its own. So an explicit step that covers a whole piece may err by so many times the
 * tolerance, but by no more than its square root. The second is for Lyapunov exponents, which are
 * means. */
static const double LENIENCE = 256, LENIENCE_OF_GROWTH = 4096;
/* A step near the rounding of the time is kept whatever its error, but not so many in a row. */
enum { MOST_FORCED = 64 };
/* A step leaves the constraints by no more than its error. So those that cover a whole piece are
 * projected only once in so many. */
enum { DRIFTING_STEPS = 4 };
/* Positions, velocities and states are each sized among their own kind. */
enum { KINDS = 3 };

int lg_carrier_locate(lg_directions *t, double time, double *true_time)
{
    double s = time / t->motion->trial.step.h;
    *true_time = lg_motion_time(t->motion, s);
    return lg_motion_state(t->motion, s, t->carrier.y);
}

/* At the carrier's state. False if the general solve must do it. */
static bool run_code(lg_directions *t, int id, double time, const double *x, double *results)
{
    lg_dynamics *d = &t->motion->dynamics;
    const lg_linear_code *code = &t->derivatives->codes[id];
    lg_banks_look(&d->banks, time, t->carrier.y);
    return d->equations.unrolled && code->program &&
           lg_linear_code_run(code, &d->banks, x, t->x, results, t->carrier.room);
}

static int derivative(void *self, double time, const double *x, double *rate)
{
    lg_directions *t = self;
    int numbers = t->carrier.problem.length;
    LG_TRY(lg_carrier_locate(t, time, &time));
    if (run_code(t, LG_CODE_ACCELERATE, time, x, rate)) {
        return LG_OK;
    }
    lg_copy(numbers, t->x.at, x);
    LG_TRY(lg_directions_solve(t, time, t->carrier.y, t->x));
    lg_copy(numbers, rate, t->rates.solution.at);
    return LG_OK;
}

/* How large a direction is, as a fraction of the parameters that it changes. */
static double relative_size(const lg_directions *t, int l)
{
    const double *data = t->motion->dynamics.banks.data;
    double least = INFINITY;
    for (int p = LG_DATA_PARAMETERS; p < t->system->flag_offset; p++) {
        double change = fabs(lg_bundle_row(t->x, t->system->length + p)[l]);
        least =
            change == 0 ? least : lg_smaller(change / (data[p] == 0 ? 1 : fabs(data[p])), least);
    }
    return isfinite(least) ? least : 0;
}

static void allowance(void *self, double h, const double *x, double *allowed)
{
    lg_directions *t = self;
    const lg_motion *motion = t->motion;
    const lg_system *system = t->system;
    size_t k = (size_t)t->count;
    int ends[KINDS] = {system->positions, system->length - system->states, system->length};
    double *rounding = t->state, *weights = t->carrier.largest + KINDS * k;
    double tolerance = t->carrier.tolerance + BLURS * t->carrier.blur;
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, ROUNDING, h, t->carrier.y, rounding);
    lg_clear(KINDS * t->count, t->carrier.largest);
    for (int kind = 0, i = 0; kind < KINDS; kind++) {
        for (double *largest = t->carrier.largest + kind * k; i < ends[kind]; i++) {
            double per_unit = 1 / lg_directions_unit(t, i);
            for (size_t l = 0, at = i * k; l < k; l++, at++) {
                allowed[at] = lg_larger(fabs(x[at]), t->carrier.size[at]);
                largest[l] = lg_larger(allowed[at] * per_unit, largest[l]);
            }
        }
    }
    for (size_t l = 0; l < k; l++) {
        double *largest = t->carrier.largest + l;
        weights[l] = relative_size(t, (int)l) + largest[0];
        largest[k] = lg_larger(largest[k], largest[0] / lg_span_of(&motion->progress));
        for (size_t kind = 0; kind < KINDS; kind++) {
            largest[kind * k] *= (int)l < t->first_growing ? LEAST_SIZE : 1;
        }
    }
    for (int kind = 0, i = 0; kind < KINDS; kind++) {
        for (const double *largest = t->carrier.largest + kind * k; i < ends[kind]; i++) {
            double unit = lg_directions_unit(t, i);
            for (size_t l = 0, at = i * k; l < k; l++, at++) {
                t->carrier.allowed[at] = allowed[at] =
                    tolerance * lg_larger(allowed[at], largest[l] * unit) +
                    weights[l] * rounding[i] + NEGLIGIBLE;
            }
        }
    }
}

/* The directions have no constraints of their own to take out of an error. */
static void filter(void *self, double *error)
{
    (void)self, (void)error;
}

int lg_carrier_init(lg_directions *t)
{
    lg_carrier *c = &t->carrier;
    int numbers = t->system->length * t->count;
    double **arrays[] = {&c->from, &c->to, &c->rate, &c->rate_new, &c->size, &c->allowed};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        *arrays[i] = LG_TAKE(&t->pool, double, numbers);
    }
    c->room = LG_TAKE(&t->pool, double,
                      lg_linear_code_room(&t->derivatives->codes[LG_CODE_ACCELERATE]) +
                          lg_linear_code_room(&t->derivatives->codes[LG_CODE_PROJECT]));
    c->largest = LG_TAKE(&t->pool, double, (KINDS + 1) * t->count);
    c->y = LG_TAKE(&t->pool, double, t->system->length);
    c->path = (lg_path){.length = numbers,
                        .terms = LG_PATH_TERMS,
                        .coefficients = LG_TAKE(&t->pool, double, numbers *LG_PATH_TERMS)};
    c->problem = (lg_problem){.length = numbers,
                              .host = t,
                              .derivative = derivative,
                              .allowance = allowance,
                              .filter = filter};
    c->is_stiff = lg_integrator_flags(t->motion->setup->integrator.ops) &
                  (LG_USES_JACOBIAN | LG_KEEPS_HISTORY);
    LG_NEED_MEMORY(&t->motion->error,
                   !t->pool.failed && lg_dop853.create(&c->problem, NULL, &c->method) == LG_OK);
    return LG_OK;
}

void lg_carrier_release(lg_carrier *carrier)
{
    lg_dop853.destroy(carrier->method);
    lg_bundle_solver_release(&carrier->stages);
    lg_bundle_solver_release(&carrier->errors);
}

void lg_carrier_reset(lg_directions *t, int first)
{
    lg_carrier *c = &t->carrier;
    int bytes;
    void *memory = lg_dop853.memory(c->method, &bytes);
    memset(memory, 0, (size_t)bytes);
    for (int i = 0; i < t->system->length; i++) {
        lg_clear(t->count - first, c->size + (size_t)i * t->count + first);
        lg_clear(t->count - first, c->allowed + (size_t)i * t->count + first);
    }
    c->h = 0;
    c->forced = 0;
    c->has_rate = c->is_showing = t->halt.is_open = t->halt.is_recent = false;
}

/* Puts the end of a step on the constraints. */
static int project(lg_directions *t, double end)
{
    lg_carrier *c = &t->carrier;
    double time;
    LG_TRY(lg_carrier_locate(t, end, &time));
    if (!run_code(t, LG_CODE_PROJECT, time, c->to, c->to)) {
        lg_copy(c->problem.length, t->x.at, c->to);
        LG_TRY(lg_constrain_fully(t, time, c->y, t->x));
        lg_copy(c->problem.length, c->to, t->x.at);
    }
    return LG_OK;
}

static int explain_failed_step(lg_directions *t, double start)
{
    return lg_largest(t->carrier.problem.length, t->carrier.from) < sqrt(DBL_MAX)
               ? LG_RETRY
               : LG_FAIL_TIMED(
                     &t->motion->error, LG_FAILED,
                     "near t = %.10g the derivatives have grown beyond the range of numbers",
                     t->motion->trial.step.t + start);
}

/* Takes one step from `start` toward `end`. The error goes as the eighth power of the step, so the
 * lenience makes a step `longer` by its eighth root. That is the `license` of one that uses it. */
static int take_step(lg_directions *t, double start, double end, bool is_first)
{
    lg_carrier *c = &t->carrier;
    const lg_step *whole = &t->motion->trial.step;
    double left = fabs(end - start),
           shortest = 64 * DBL_EPSILON * (fabs(whole->t) + fabs(whole->h));
    double tolerance = t->motion->setup->tolerance;
    double lenience =
        lg_smaller(t->first_growing == 0 ? LENIENCE_OF_GROWTH : LENIENCE, 1 / sqrt(tolerance));
    double longer = c->is_stiff ? 1 : sqrt(sqrt(sqrt(lenience)));
    lg_copy(c->problem.length, c->from, t->x.at);
    LG_TRY(c->has_rate ? LG_OK : derivative(t, start, c->from, c->rate));
    for (;;) {
        double license = is_first && (c->h == 0 || left <= longer * STRETCH * c->h) ? longer : 1;
        double parts = c->h == 0 || left <= license * STRETCH * c->h ? 1 : ceil(left / c->h);
        c->tolerance = tolerance * (license > 1 ? lenience : 1);
        c->step = (lg_step){.t = start,
                            .h = (end - start) / parts,
                            .y = c->from,
                            .dydt = c->rate,
                            .restart = true,
                            .y_new = c->to,
                            .dydt_new = c->rate_new};
        c->blur = 0;
        int status = c->is_stiff ? lg_stiff_attempt(t) : lg_dop853.attempt(c->method, &c->step);
        double h = fabs(c->step.h);
        bool is_accurate = status == LG_OK && c->step.error <= 1;
        if (status < 0) {
            return status;
        }
        if (h <= shortest && !is_accurate && (status != LG_OK || ++c->forced > MOST_FORCED)) {
            return explain_failed_step(t, start);
        }
        double next =
            status == LG_OK && !isnan(c->step.h_next) ? fabs(c->step.h_next) / license : h / 4;
        if (is_accurate || h <= shortest) {
            c->forced = is_accurate ? 0 : c->forced;
            c->h = lg_larger(next * license > h ? lg_larger(next, c->h) : next, shortest / 2);
            c->has_path = c->is_stiff;
            bool may_drift = license > 1 && t->motion->progress.steps % DRIFTING_STEPS != 0;
            end = parts == 1 ? end : start + c->step.h;
            LG_TRY(may_drift ? LG_OK : project(t, end));
            return derivative(t, end, c->to, c->rate_new);
        }
        c->h = lg_smaller(next, h / (license * STRETCH * STRETCH));
    }
}

static void move_on(lg_directions *t, double time)
{
    lg_carrier *c = &t->carrier;
    double *rate = c->rate;
    c->rate = c->rate_new;
    c->rate_new = rate;
    c->has_rate = true;
    c->is_showing = t->halt.is_recent = false;
    for (int i = 0; i < c->problem.length; i++) {
        t->x.at[i] = c->to[i];
        c->size[i] = lg_larger(fabs(c->to[i]), c->size[i]);
    }
    lg_directions_renormalize(t, time, false);
}

int lg_carry(void *self, double from, double to)
{
    lg_directions *t = self;
    lg_motion *motion = t->motion;
    lg_carrier *c = &t->carrier;
    const lg_listener *listener = &motion->listener;
    double h = motion->trial.step.h;
    for (double start = from * h, end = to * h, first = from; from < to;) {
        LG_TRY(lg_directions_explain(t, lg_motion_time(motion, from),
                                     take_step(t, start, end, from == first)));
        bool is_last = c->step.h == end - start;
        start += c->step.h;
        double reached = is_last ? to : lg_smaller(start / h, to);
        c->is_showing = true;
        LG_TRY(listener->piece ? listener->piece(listener->self, motion, from, reached) : LG_OK);
        move_on(t, lg_motion_time(motion, reached));
        from = reached;
    }
    return LG_OK;
}

int lg_carrier_view(lg_directions *t, double time, lg_bundle view)
{
    lg_carrier *c = &t->carrier;
    if (!c->has_path) {
        LG_TRY(lg_dop853.interpolate(c->method, &c->step, c->path.coefficients));
        c->has_path = true;
    }
    double s = (time - t->motion->trial.step.t - c->step.t) / c->step.h;
    s = lg_smaller(lg_larger(s, 0), 1);
    for (int i = 0; i < t->system->length; i++) {
        for (int l = 0; l < t->count; l++) {
            lg_bundle_row(view, i)[l] = lg_path_value(&c->path, i * t->count + l, s);
        }
    }
    return LG_OK;
}
