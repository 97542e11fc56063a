/* Each piece of a step is fitted by a Chebyshev polynomial, on halves until that resolves the
 * expression. Where the expression has an enclosure, that shows which pieces cannot hold an
 * extreme, and which hide a spike or a jump between the fit's points. The integral of a tame
 * expression is first tried by quadrature, which is enough for most pieces. */
#include "run/reduce.h"

#include "events/chebyshev.h"
#include "linear/vector.h"
#include "run/comb.h"
#include "run/piece.h"
#include "run/quadrature.h"
#include "run/run.h"

#include <float.h>

enum { DEGREE = 12, MOST_FITS = 1 << 22 };
/* Rounding grows without bound towards a singular position. A piece there that has taken so many
 * fits is followed no closer than this fraction of its step. */
enum { MOST_SINGULAR_FITS = 300 };
static const double SINGULAR_WIDTH = 1.0 / 256;
/* An enclosure that is merely too wide shrinks with its span, and one that holds a spike does not.
 * After so many fits, one below this fraction of the whole piece's is accepted. */
enum { MOST_STRICT_FITS = 200 };
static const double SHRUNK = 1e-2;
/* A fit resolves the expression to this fraction of the tolerance, times the expression's size. */
static const double RESOLUTION = 0.3;

/* Quadrature reads the step's path, which is off the constraints by a few tolerances. If projection
 * moves an expression by more than so many, as it does a residual, the path will not do for it. */
static const double MOST_SHIFT = 10;
/* That is a trait of the expression, so one comparison that passes stands for so many pieces. */
enum { TRUSTED_PIECES = 64 };

lg_reducer lg_reducer_new(const lg_signal *signal, int reduction, double from, double to)
{
    return (lg_reducer){.signal = signal,
                        .reduction = reduction,
                        .from = from,
                        .to = to,
                        .best = -INFINITY,
                        .best_time = NAN,
                        .closing = -INFINITY};
}

static bool seeks_extreme(const lg_reducer *reducer)
{
    return lg_is_extreme(reducer->reduction);
}

/* A minimum is sought as the maximum of -e. */
static double sign_of(const lg_reducer *reducer)
{
    return reducer->reduction == LG_REDUCE_MIN ? -1 : 1;
}

/* Reads the expression, and gives what is maximized or integrated. */
static int take_value(lg_reducer *reducer, lg_motion *motion, double t, const double *y,
                      double *value)
{
    LG_TRY(lg_motion_read(motion, &reducer->signal->value, t, y, value));
    reducer->largest = lg_larger(fabs(*value), reducer->largest);
    *value *= sign_of(reducer);
    if (*value > reducer->best || (isnan(*value) && !isnan(reducer->best))) {
        reducer->best = *value;
        reducer->best_time = t;
    }
    return LG_OK;
}

static int take_at(lg_reducer *reducer, lg_motion *motion, double s, double *value)
{
    LG_TRY(lg_motion_view(motion, s));
    return take_value(reducer, motion, lg_motion_time(motion, s), motion->probe, value);
}

/* Bounds on what take_value gives over a span. False if the expression has none. */
static bool enclose(const lg_reducer *reducer, lg_motion *motion, double near, double far,
                    lg_interval *bounds)
{
    const lg_output *output = &reducer->signal->value;
    if (!lg_motion_can_enclose(motion, output) ||
        !lg_search_reserve(&motion->trial.path, output->tape)) {
        return false;
    }
    lg_interval value =
        lg_search_enclose(&motion->trial.path, output->tape, output->places, near, far).value;
    *bounds = sign_of(reducer) > 0 ? value : (lg_interval){-value.hi, -value.lo};
    return true;
}

typedef struct span {
    double near, far;
    double values[DEGREE + 1];
    double noise;  /* the rounding of the expression itself */
    double jitter; /* what the rounding of the state adds to that */
    double shift;  /* how far projection moves the values from the step's path */
    double slack;  /* by which its enclosure is taken to be too wide */
    lg_fit fit;
    bool enclosed;
    lg_interval bounds;
} span;

static int fit_span(lg_reducer *reducer, lg_motion *motion, span *p)
{
    p->noise = p->jitter = p->shift = 0;
    for (int k = 0; k <= DEGREE; k++) {
        double noise = 0;
        LG_TRY(
            take_at(reducer, motion,
                    k == DEGREE ? p->far : p->near + (p->far - p->near) * lg_fit_point(DEGREE, k),
                    &p->values[k]));
        if (k % (DEGREE / 2) == 0) {
            LG_TRY(lg_motion_read_noise(motion, reducer->signal, &noise));
        }
        p->noise = lg_larger(noise, p->noise);
    }
    lg_fit_values(&p->fit, DEGREE, p->values, 1);
    return LG_OK;
}

/* Projection leaves a state off its constraints by the rounding of the model's scale, which may be
 * far more than the expression's own. Moving the last state by that much shows what it does. */
static int add_projection_noise(const lg_reducer *reducer, lg_motion *motion, span *p)
{
    const lg_system *system = motion->system;
    double speed = lg_largest(system->velocities, motion->probe + system->positions), value;
    /* A structure at rest has velocities that are nothing but rounding. */
    speed += motion->dynamics.scale.length / fabs(motion->progress.end - motion->progress.start);
    for (int pattern = 1; pattern <= 2 && motion->dynamics.rows.solver->rows > 0; pattern++) {
        for (int i = 0; i < system->positions + system->velocities; i++) {
            double scale = i >= system->positions ? speed
                           : system->is_angle[i]  ? 1
                                                  : motion->dynamics.scale.length;
            motion->probe[i] += 8 * DBL_EPSILON * (scale + fabs(motion->probe[i])) *
                                sin(pattern + (double)i * i * pattern);
        }
        LG_TRY(lg_motion_read(motion, &reducer->signal->value, lg_motion_time(motion, p->far),
                              motion->probe, &value));
        double noise; /* a norm's magnitude vanishes where its components are exactly zero */
        LG_TRY(lg_motion_read_noise(motion, reducer->signal, &noise));
        p->noise = lg_larger(noise, p->noise);
        double change = fabs(sign_of(reducer) * value - p->values[DEGREE]);
        /* A change far beyond any rounding is a switch that the move has crossed. */
        bool jumped = change > 1e-3 * reducer->largest + 1e-6 * p->noise / DBL_EPSILON + 1e-12;
        p->jitter = jumped ? p->jitter : lg_larger(change, p->jitter);
    }
    return LG_OK;
}

/* An enclosure bounds the step's path, and the values are read after projection from it. */
static int add_projection_shift(const lg_reducer *reducer, lg_motion *motion, span *p)
{
    for (int k = 0; k <= DEGREE && p->enclosed && motion->dynamics.rows.solver->rows > 0; k += 3) {
        double s = p->near + (p->far - p->near) * lg_fit_point(DEGREE, k), value;
        LG_TRY(lg_motion_state(motion, s, motion->probe));
        LG_TRY(lg_motion_read(motion, &reducer->signal->value, lg_motion_time(motion, s),
                              motion->probe, &value));
        p->shift = lg_larger(fabs(sign_of(reducer) * value - p->values[k]), p->shift);
    }
    return LG_OK;
}

static bool is_resolved(const lg_reducer *reducer, const lg_motion *motion, const span *p)
{
    /* At a singular position the solve is damped, and a closer look would only follow its noise. */
    if ((reducer->signal->value.depends & LG_SOLVED) && motion->dynamics.report.met_singularity &&
        lg_larger(motion->singular.most, motion->dynamics.report.cancellation) >
            LG_DAMPED_CANCELLATION) {
        return true;
    }
    double tail = lg_fit_tail(&p->fit), swing = lg_fit_swing(&p->fit), middle = p->fit.c[0];
    double allowed =
        RESOLUTION * motion->setup->tolerance * reducer->largest + 4 * (p->noise + p->jitter);
    /* The time's rounding moves each value along the expression's slope. */
    if (reducer->signal->value.depends & LG_TIME) {
        double duration = fabs((p->far - p->near) * motion->trial.step.h);
        allowed +=
            swing *
            lg_smaller(4 * DBL_EPSILON * fabs(lg_motion_time(motion, p->far)) / duration, 1e-6);
    }
    /* Cancelling terms widen an enclosure by a part of their magnitude; a spike, by more. */
    double room = 4 * (swing + p->shift) + allowed + p->slack + 0.1 * p->noise / DBL_EPSILON;
    if (p->enclosed && (p->bounds.hi > middle + room ||
                        (!seeks_extreme(reducer) && p->bounds.lo < middle - room))) {
        return false;
    }
    /* A rough fit is enough to show that a span stays well below the extreme so far. */
    return tail <= allowed || (seeks_extreme(reducer) && tail < 1e-2 * swing &&
                               middle + swing + 10 * tail < reducer->best);
}

static int take_span(lg_reducer *reducer, lg_motion *motion, span *p)
{
    double width = p->far - p->near, where, value;
    if (!seeks_extreme(reducer)) {
        lg_fit *fit = &p->fit;
        if (reducer->reduction == LG_REDUCE_RMS) { /* the square has twice the degree */
            double squares[2 * DEGREE + 1];
            for (int k = 0; k <= 2 * DEGREE; k++) {
                value = lg_fit_at(fit, lg_fit_point(2 * DEGREE, k));
                squares[k] = value * value;
            }
            lg_fit_values(fit, 2 * DEGREE, squares, 1);
        }
        reducer->sum += lg_fit_mean(fit) * width * fabs(motion->trial.step.h);
        reducer->covered += width * fabs(motion->trial.step.h);
    } else if (p->fit.c[0] + lg_fit_swing(&p->fit) > reducer->best &&
               -lg_fit_least(&p->fit, -1, &where) > reducer->best) {
        LG_TRY(take_at(reducer, motion, p->near + width * where, &value));
    }
    return LG_OK;
}

static int fit_piece(lg_reducer *reducer, lg_motion *motion, double from, double to)
{
    span p = {.near = from};
    bool is_singular = motion->dynamics.rows.solver->rows > 0 && lg_singular_is_near(motion);
    double widest = 0;
    double width = to - from, narrowest = lg_piece_narrowest(&motion->trial.step);
    for (int fits = 0; p.near < to && !isnan(reducer->best); fits++) {
        p.far = lg_smaller(p.near + width, to);
        width = p.far - p.near;
        p.enclosed = enclose(reducer, motion, p.near, p.far, &p.bounds);
        if (fits == 0 && p.enclosed && isfinite(p.bounds.hi - p.bounds.lo)) {
            widest = p.bounds.hi - p.bounds.lo;
        }
        p.slack = fits > MOST_STRICT_FITS ? SHRUNK * widest : 0;
        if (!(p.enclosed && seeks_extreme(reducer) && p.bounds.hi < reducer->best)) {
            if (fits > MOST_FITS) {
                return LG_FAIL_TIMED(&motion->error, LG_FAILED,
                                     "near t = %g the expression varies too quickly to follow",
                                     lg_motion_time(motion, p.near));
            }
            LG_TRY(fit_span(reducer, motion, &p));
            if (!is_resolved(reducer, motion, &p)) {
                LG_TRY(add_projection_noise(reducer, motion, &p));
                LG_TRY(add_projection_shift(reducer, motion, &p));
            }
            if (fits > MOST_SINGULAR_FITS && is_singular) {
                narrowest = lg_larger(SINGULAR_WIDTH, narrowest);
            }
            if (width > narrowest && !is_resolved(reducer, motion, &p)) {
                width /= 2;
                continue;
            }
            LG_TRY(take_span(reducer, motion, &p));
        }
        p.near = p.far;
        width *= 2;
    }
    return LG_OK;
}

static int apply_rule(const lg_reducer *reducer, lg_motion *motion, const lg_rule *rule,
                      double from, double to, double *centre, lg_rule_result *result)
{
    _Static_assert(LG_MOST_RULE_POINTS <= 2 * LG_LANES, "two combs hold a rule");
    double s[2 * LG_LANES] = {0}, values[2 * LG_LANES];
    for (int p = 0; p < lg_rule_size(rule); p++) {
        s[p] = lg_rule_place(rule, p, from, to);
    }
    LG_TRY(lg_comb_read(motion, &reducer->signal->value, s, values));
    LG_TRY(lg_comb_read(motion, &reducer->signal->value, s + LG_LANES, values + LG_LANES));
    lg_rule_apply(rule, 1, values, reducer->reduction == LG_REDUCE_RMS, motion->setup->tolerance,
                  &reducer->largest, result);
    *centre = values[0];
    return LG_OK;
}

/* Integrates a piece, and sets *done, if a rule serves and projection changes nothing. What is
 * changed here must be changed in sweep/integrals.c. */
static int try_quadrature(lg_reducer *reducer, lg_motion *motion, double from, double to,
                          bool *done)
{
    lg_rule_result result;
    double centre = 0, projected;
    *done = false;
    /* The long steps of a method of higher degree need the longer rule. */
    int first = motion->trial.path.terms > LG_PATH_TERMS ? 1 : 0;
    for (int r = first; r < LG_RULE_COUNT && !*done; r++) {
        LG_TRY(apply_rule(reducer, motion, &lg_rules[r], from, to, &centre, &result));
        *done = result.is_accurate[0];
    }
    if (*done && (isnan(reducer->best_time) ||
                  (motion->dynamics.rows.solver->rows > 0 && reducer->trusted <= 0))) {
        LG_TRY(take_at(reducer, motion, (from + to) / 2, &projected));
        *done =
            fabs(projected - centre) <= MOST_SHIFT * motion->setup->tolerance * result.largest[0];
        reducer->trusted = *done ? TRUSTED_PIECES : 0;
    }
    if (*done) {
        double duration = (to - from) * fabs(motion->trial.step.h);
        reducer->largest = result.largest[0];
        reducer->sum += result.mean[0] * duration;
        reducer->covered += duration;
        reducer->trusted--;
    }
    return LG_OK;
}

int lg_reducer_piece(lg_reducer *reducer, lg_motion *motion, double from, double to)
{
    if (!lg_piece_clip(motion, reducer->from, reducer->to, &from, &to)) {
        return LG_OK;
    }
    LG_TRY(lg_motion_interpolate(motion));
    bool done = false;
    if (!seeks_extreme(reducer) && reducer->signal->is_tame &&
        lg_motion_can_enclose(motion, &reducer->signal->value)) {
        LG_TRY(try_quadrature(reducer, motion, from, to, &done));
    }
    return done ? LG_OK : fit_piece(reducer, motion, from, to);
}

int lg_reducer_jump(lg_reducer *reducer, lg_motion *motion, double t, const double *y)
{
    const lg_progress *progress = &motion->progress;
    double rounding = lg_time_rounding(progress->start, t);
    double late = (t - reducer->from) * progress->direction;
    if (late > 0 && late <= rounding) {
        *reducer = lg_reducer_new(reducer->signal, reducer->reduction, t, reducer->to);
    }
    if (seeks_extreme(reducer) && fabs(t - reducer->to) <= rounding) {
        LG_TRY(lg_motion_read(motion, &reducer->signal->value, t, y, &reducer->closing));
        reducer->closing *= sign_of(reducer);
    }
    return LG_OK;
}

int lg_reducer_state(lg_reducer *reducer, lg_motion *motion, double t, const double *y)
{
    double value;
    bool inside =
        t >= lg_smaller(reducer->from, reducer->to) && t <= lg_larger(reducer->from, reducer->to);
    return inside ? take_value(reducer, motion, t, y, &value) : LG_OK;
}

double lg_reducer_result(const lg_reducer *reducer)
{
    if (isnan(reducer->best) || isnan(reducer->best_time) || isnan(reducer->closing)) {
        return NAN;
    }
    switch (reducer->reduction) {
    case LG_REDUCE_INTEGRAL:
        return reducer->to < reducer->from ? -reducer->sum : reducer->sum;
    case LG_REDUCE_MEAN:
        return reducer->covered > 0 ? reducer->sum / reducer->covered : reducer->best;
    case LG_REDUCE_RMS:
        return reducer->covered > 0 ? sqrt(reducer->sum / reducer->covered) : fabs(reducer->best);
    default:
        return sign_of(reducer) * lg_larger(reducer->closing, reducer->best);
    }
}

static int replay_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_reducer *reducer = self;
    LG_TRY(lg_reducer_piece(reducer, motion, from, to));
    return lg_piece_beyond(motion, to, reducer->to) >= 0 ? LG_REPLAY_DONE : LG_OK;
}

static int visit_state(void *reducer, lg_motion *motion, int index, double t, const double *y,
                       const double *impulses)
{
    (void)index, (void)impulses;
    return lg_reducer_state(reducer, motion, t, y);
}

static int reduce_run(lg_run *run, lg_reducer *reducer)
{
    if (reducer->from != reducer->to) {
        LG_TRY(lg_run_replay(run, (lg_listener){.self = reducer, .piece = replay_piece},
                             &reducer->from, NULL));
    }
    return lg_run_visit_times(run, 1, &reducer->to, (lg_visitor){reducer, visit_state});
}

int lg_run_reduce(lg_run *run, lg_expr e, int reduction, double from, double to, double *value,
                  double *time)
{
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_check_expressions(run->setup.model, 1, &e));
    LG_TRY(lg_run_clamp_time(run, &from));
    LG_TRY(lg_run_clamp_time(run, &to));
    if (reduction < LG_REDUCE_MAX || reduction > LG_REDUCE_INTEGRAL) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID, "there is no such reduction");
    }
    from = lg_run_instant(run, from);
    to = lg_run_instant(run, to);
    bool reversed = (to - from) * run->direction < 0;
    lg_signal signal;
    lg_reducer reducer =
        lg_reducer_new(&signal, reduction, reversed ? to : from, reversed ? from : to);
    lg_system_hold(run->motion.system, 1, &e);
    int status = lg_signal_init(&signal, run->motion.system, e);
    status = status == LG_OK ? lg_run_ride(run, 1, &e) : status;
    status = status == LG_OK ? lg_run_report(run, reduce_run(run, &reducer)) : status;
    lg_run_dismount(run);
    lg_signal_release(&signal);
    *value = lg_reducer_result(&reducer) * (reversed && reduction == LG_REDUCE_INTEGRAL ? -1 : 1);
    if (time) {
        *time = reducer.best_time;
    }
    return status;
}
