/* Each piece of a step is split until every curve is true there (verdict.h). The points go to the
 * strokes, which thin them. Where many steps share a column of pixels, a few points at once show
 * most curves against time, and only their extremes are kept. */
#include "run/trace.h"

#include "base/clock.h"
#include "linear/vector.h"
#include "run/comb.h"
#include "run/crowd.h"
#include "run/piece.h"
#include "run/verdict.h"

#include <stdlib.h>

enum { DEEPEST = 64, POINTS_BETWEEN_POLLS = 64 };
/* A curve may be too fast or too rough to resolve. In a piece it takes at most so many points, and
 * its share by time of so many more, spread over the spans that need them. */
static const double POINTS_A_PIECE = 400, POINTS_A_FIGURE = 1e6;
/* A piece that has taken so many points may be following rounding, whose size is then measured. */
enum { POINTS_BEFORE_DOUBT = 48 };
/* Rounding grows without bound towards a singular position, so reactions near one are followed no
 * closer than this fraction of a step. */
static const double SINGULAR_WIDTH = 1.0 / 16;

/* With so many pieces in a column of pixels, they are a crowd. A curve's rounding, and its shift by
 * projection, change slowly, so they are measured at only some of its combs. */
enum { CROWD = 2, COMBS_BETWEEN_FLOORS = 256, COMBS_BETWEEN_SHIFTS = 16 };

/* Each frame of an animation draws a path again, so that is thinned from so few points on. */
enum { POINTS_A_PATH = 4000 };

static int take_point(lg_tracer *t, double s, double *point)
{
    lg_motion *motion = t->motion;
    if (++t->polls % POINTS_BETWEEN_POLLS == 0) {
        LG_TRY(lg_run_poll(t->run, lg_seconds(),
                           (lg_motion_time(motion, s) - t->from) / (t->to - t->from)));
    }
    for (int k = 0; t->taken == POINTS_BEFORE_DOUBT && k < t->width; k++) {
        LG_TRY(t->signals[k].value.tape ? lg_signal_floor(motion, &t->signals[k], &t->floors[k])
                                        : LG_OK);
    }
    t->taken++;
    LG_TRY(s == 0 || s == 1 ? lg_motion_state(motion, s, motion->probe)
                            : lg_motion_view(motion, s));
    return lg_motion_read(motion, &t->output, lg_motion_time(motion, s), motion->probe, point);
}

static int draw(const lg_tracer *t, int curve, double time, const double *point, bool breaks)
{
    const double *own = point + 2 * (size_t)curve;
    lg_vertex vertex = {{own[0], breaks ? NAN : own[1]}, time};
    LG_NEED_MEMORY(&t->motion->error, lg_stroke_add(&t->trace->strokes[curve], vertex));
    return LG_OK;
}

/* Judges the curves that a span's parent left open. `number` picks the span's room. */
static void judge_all(const lg_tracer *t, lg_traced_span *p, size_t number,
                      const lg_verdict *parents)
{
    p->verdicts = t->verdicts + (1 + number) * (size_t)t->trace->count;
    for (int c = 0; c < t->trace->count; c++) {
        p->verdicts[c] = parents[c].open ? lg_tracer_judge(t, p, c, &parents[c]) : (lg_verdict){0};
        p->verdicts[c].allowance = parents[c].allowance - 2;
    }
}

/* The same, after taking the span's middle. */
static int examine(lg_tracer *t, lg_traced_span *p, size_t number, const lg_verdict *parents)
{
    double *middle = t->points + (2 + number) * (size_t)t->width;
    p->s[1] = p->s[0] + LG_SPLIT * (p->s[2] - p->s[0]);
    p->points[1] = middle;
    LG_TRY(take_point(t, p->s[1], middle));
    judge_all(t, p, number, parents);
    return LG_OK;
}

/* Draws each open curve over a span, after its first point. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than DEEPEST */
static int refine(lg_tracer *t, const lg_traced_span *p, size_t depth)
{
    bool any_open = false;
    for (int c = 0; c < t->trace->count; c++) {
        lg_verdict *v = &p->verdicts[c];
        if (v->open && (v->is_true || v->allowance < 2 || depth == DEEPEST)) {
            LG_TRY(draw(t, c, lg_motion_time(t->motion, p->s[1]), p->points[1], v->has_pole));
            LG_TRY(draw(t, c, lg_motion_time(t->motion, p->s[2]), p->points[2], false));
            v->open = false;
        }
        any_open |= v->open;
    }
    if (!any_open) {
        return LG_OK;
    }
    lg_traced_span halves[2];
    for (size_t i = 0; i < 2; i++) {
        halves[i] = (lg_traced_span){.s = {p->s[i], 0, p->s[i + 1]},
                                     .points = {p->points[i], NULL, p->points[i + 1]}};
        LG_TRY(examine(t, &halves[i], 1 + 2 * depth + i, p->verdicts));
    }
    for (int c = 0; c < t->trace->count; c++) {
        if (!halves[0].verdicts[c].is_true && !halves[1].verdicts[c].is_true) {
            halves[0].verdicts[c].allowance *= LG_SPLIT;
            halves[1].verdicts[c].allowance *= 1 - LG_SPLIT;
        }
    }
    LG_TRY(refine(t, &halves[0], depth + 1));
    return refine(t, &halves[1], depth + 1);
}

/* Draws each smooth curve of a crowded piece from its comb, or else leaves it open. */
static int comb_span(lg_tracer *t, double from, double to)
{
    lg_motion *motion = t->motion;
    double s[LG_LANES], *projected = t->comb + (size_t)t->tame_count * LG_LANES;
    for (int l = 0; l < LG_LANES; l++) {
        s[l] = from + (to - from) * l / (LG_LANES - 1);
    }
    LG_TRY(lg_comb_read(motion, &t->tame_output, s, t->comb));
    bool projects = motion->dynamics.rows.solver->rows > 0 &&
                    (t->combs < COMBS_BETWEEN_SHIFTS || t->combs % COMBS_BETWEEN_SHIFTS == 0);
    if (projects) {
        LG_TRY(lg_motion_view(motion, s[LG_LANES / 2]));
        LG_TRY(lg_motion_read(motion, &t->tame_output, lg_motion_time(motion, s[LG_LANES / 2]),
                              motion->probe, projected));
    }
    for (int i = 0; i < t->tame_count; i++) {
        const double *y = t->comb + (size_t)i * LG_LANES;
        int k = 2 * t->tame[i] + 1;
        if (t->combs % COMBS_BETWEEN_FLOORS == 0 && t->signals[k].value.tape) {
            LG_TRY(lg_signal_floor(motion, &t->signals[k], &t->floors[k]));
        }
        t->shifts[i] = lg_larger(projects ? fabs(projected[i] - y[LG_LANES / 2]) : 0, t->shifts[i]);
        lg_combed curve = {lg_motion_time(motion, from), lg_motion_time(motion, to), y,
                           t->floors[k], t->shifts[i]};
        bool drawn;
        LG_NEED_MEMORY(&motion->error,
                       lg_crowd_draw(&t->trace->strokes[t->tame[i]], &curve, &drawn));
        t->verdicts[t->tame[i]].open = !drawn;
    }
    t->combs++;
    return LG_OK;
}

/* Draws the open curves from points. A step that continues the last shares its first point. */
static int follow_span(lg_tracer *t, double from, double to)
{
    lg_motion *motion = t->motion;
    double *first = t->points, *last = first + t->width, *middle = last + t->width;
    lg_traced_span whole = {.s = {from, from + LG_SPLIT * (to - from), to},
                            .points = {first, middle, last}};
    double time = lg_motion_time(motion, from);
    if (from == 0 && time == t->last_time && !motion->trial.step.restart && !motion->contacts &&
        motion->dynamics.epoch == t->last_epoch) {
        lg_copy(t->width, first, last);
    } else {
        LG_TRY(take_point(t, from, first));
    }
    LG_TRY(take_point(t, to, last));
    LG_TRY(take_point(t, whole.s[1], middle));
    t->last_time = to == 1 ? lg_motion_time(motion, to) : NAN;
    t->last_epoch = motion->dynamics.epoch;
    bool any_open = false;
    for (int c = 0; c < t->trace->count; c++) {
        lg_verdict *v = &t->verdicts[c];
        v->open = v->open && !(t->is_crowded && lg_is_lost_in_crowd(t, &whole, c));
        LG_TRY(v->open ? draw(t, c, time, first, false) : LG_OK);
        any_open |= v->open;
    }
    if (any_open) {
        judge_all(t, &whole, 0, t->verdicts);
    }
    return any_open ? refine(t, &whole, 0) : LG_OK;
}

static int trace_span(lg_tracer *t, double from, double to)
{
    lg_motion *motion = t->motion;
    const lg_step *step = &motion->trial.step;
    double share = fabs(step->h / (t->to - t->from));
    bool is_singular = (t->output.depends & LG_SOLVED) && motion->dynamics.rows.solver->rows > 0 &&
                       lg_singular_is_near(motion);
    t->narrowest = is_singular ? SINGULAR_WIDTH : lg_piece_narrowest(step);
    t->subpixel = 1 / (share * t->pixels);
    t->taken = 0;
    LG_TRY(lg_motion_interpolate(motion));
    /* A crowd keeps only extremes, but a curve must begin where the run does. */
    t->is_crowded = t->has_begun && CROWD * (to - from) <= t->subpixel;
    t->has_begun = true;
    for (int c = 0; c < t->trace->count; c++) {
        double allowance = POINTS_A_PIECE + POINTS_A_FIGURE * share * (to - from);
        /* In a crowd, a piece that is straight by chance is hidden by the others. */
        t->verdicts[c] = (lg_verdict){
            .bend = t->is_crowded ? 0 : INFINITY, .allowance = allowance, .open = true};
    }
    if (t->is_crowded && t->tame_count > 0 && lg_motion_can_enclose(motion, &t->tame_output)) {
        LG_TRY(comb_span(t, from, to));
    }
    for (int c = 0; c < t->trace->count; c++) {
        if (t->verdicts[c].open) {
            return follow_span(t, from, to);
        }
    }
    return LG_OK;
}

static int trace_piece(void *self, lg_motion *motion, double from, double to)
{
    lg_tracer *t = self;
    bool is_last = lg_piece_beyond(motion, to, t->to) >= 0;
    LG_TRY(lg_piece_clip(motion, t->from, t->to, &from, &to) ? trace_span(t, from, to) : LG_OK);
    return is_last ? LG_REPLAY_DONE : LG_OK;
}

static int trace_end(void *self, lg_motion *motion, int index, double time, const double *y,
                     const double *impulses)
{
    lg_tracer *t = self;
    (void)index, (void)impulses;
    LG_TRY(lg_motion_read(motion, &t->output, time, y, t->points));
    for (int c = 0; c < t->trace->count; c++) {
        LG_TRY(draw(t, c, time, t->points, false));
    }
    return LG_OK;
}

static int follow(lg_tracer *t)
{
    if (t->from != t->to) {
        LG_TRY(
            lg_run_replay(t->run, (lg_listener){.self = t, .piece = trace_piece}, &t->from, NULL));
    }
    LG_TRY(lg_run_visit_times(t->run, 1, &t->to, (lg_visitor){t, trace_end}));
    for (int c = 0; c < t->trace->count; c++) {
        LG_NEED_MEMORY(&t->motion->error, lg_stroke_finish(&t->trace->strokes[c]));
    }
    return LG_OK;
}

/* Curves against time are replayed only where the axis shows them, if it does at all. */
static void choose_times(lg_tracer *t, const lg_expr *expressions)
{
    const lg_doubles *times = &t->run->samples.times;
    lg_reach shown = {INFINITY, -INFINITY};
    t->from = times->count > 1 ? times->at[0] : t->run->info.start_time;
    t->to = times->at[times->count - 1];
    bool timed = true;
    for (int k = 0; k < t->width; k += 2) {
        const lg_view_axis *axis = &t->axes[k];
        timed &= axis->fixed && expressions[k] == t->run->setup.model->time;
        shown.low = lg_smaller(lg_smaller(axis->low, axis->high), shown.low);
        shown.high = lg_larger(lg_larger(axis->low, axis->high), shown.high);
    }
    double low = lg_larger(lg_smaller(t->from, t->to), shown.low);
    double high = lg_smaller(lg_larger(t->from, t->to), shown.high);
    if (timed && low < high) {
        t->from = t->run->direction > 0 ? low : high;
        t->to = t->run->direction > 0 ? high : low;
    }
}

static int list_tame(lg_tracer *t, const lg_expr *expressions)
{
    lg_expr *heights = LG_TAKE(&t->pool, lg_expr, t->trace->count);
    t->shifts = LG_TAKE(&t->pool, double, t->trace->count);
    t->tame = LG_TAKE(&t->pool, int, t->trace->count);
    t->comb = LG_TAKE(&t->pool, double, (LG_LANES + 1) * (size_t)t->trace->count);
    LG_NEED_MEMORY(&t->run->setup.model->error, !t->pool.failed);
    for (int c = 0, k = 0; c < t->trace->count; c++, k += 2) {
        bool is_tame = t->signals[k + 1].is_tame || !t->signals[k + 1].value.tape;
        if (lg_is_against_time(t, c) && is_tame && !t->axes[k + 1].log) {
            heights[t->tame_count] = expressions[k + 1];
            t->tame[t->tame_count++] = c;
        }
    }
    return t->tame_count > 0
               ? lg_output_init_held(&t->tame_output, t->motion->system, t->tame_count, heights)
               : LG_OK;
}

static int prepare(lg_tracer *t, const double *times, const lg_expr *expressions)
{
    lg_model *model = t->run->setup.model;
    const lg_system *system = t->motion->system;
    t->signals = LG_TAKE(&t->pool, lg_signal, t->width);
    t->floors = LG_TAKE(&t->pool, double, t->width);
    t->verdicts = LG_TAKE(&t->pool, lg_verdict, (2 + 2 * DEEPEST) * (size_t)t->trace->count);
    t->points = LG_TAKE(&t->pool, double, (3 + 2 * DEEPEST) * (size_t)t->width);
    LG_NEED_MEMORY(&model->error, !t->pool.failed);
    if (times) {
        t->from = times[0], t->to = times[1];
        LG_TRY(lg_run_clamp_time(t->run, &t->from));
        LG_TRY(lg_run_clamp_time(t->run, &t->to));
    } else {
        choose_times(t, expressions);
    }
    for (int k = 0; k < t->width; k++) {
        bool is_time = expressions[k] == model->time;
        lg_expr held = expressions[k];
        lg_system_hold(system, 1, &held);
        LG_TRY(is_time ? LG_OK : lg_signal_init(&t->signals[k], system, held));
        if (k % 2 == 0) {
            lg_stroke *stroke = &t->trace->strokes[k / 2];
            *stroke = lg_stroke_new(&t->axes[k], is_time, t->from, t->to);
            t->pixels = t->axes[k].pixels > t->pixels ? t->axes[k].pixels : t->pixels;
            stroke->fewest_thinned = times ? POINTS_A_PATH : stroke->fewest_thinned;
        }
    }
    LG_TRY(list_tame(t, expressions));
    return lg_output_init_held(&t->output, system, t->width, expressions);
}

int lg_run_trace(lg_run *run, const lg_view_axis *axes, const double *times, int count,
                 const lg_expr *expressions, lg_trace **trace)
{
    *trace = calloc(1, sizeof **trace + (size_t)count * sizeof(lg_stroke));
    LG_NEED_MEMORY(&run->setup.model->error, *trace);
    (*trace)->count = count;
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_check_expressions(run->setup.model, 2 * count, expressions));
    lg_tracer t = {run, &run->motion, *trace, axes, .width = 2 * count, .last_time = NAN};
    int status = prepare(&t, times, expressions);
    status = status == LG_OK ? lg_run_ride(run, 2 * count, expressions) : status;
    status = status == LG_OK ? lg_run_report(run, follow(&t)) : status;
    lg_run_dismount(run);
    for (int k = 0; t.signals && k < t.width; k++) {
        lg_signal_release(&t.signals[k]);
    }
    lg_output_release(&t.output);
    lg_output_release(&t.tame_output);
    lg_pool_clear(&t.pool);
    return status;
}

void lg_trace_free(lg_trace *trace)
{
    for (int c = 0; trace && c < trace->count; c++) {
        free(trace->strokes[c].dots.at);
    }
    free(trace);
}
