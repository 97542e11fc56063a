/* Each part here stands for the one of step.c with the same name. */
#include "sim/cruise.h"

#include "dynamics/project.h"
#include "sim/loop.h"
#include "sim/pace.h"

/* What has been found of the current step. */
typedef struct verdict {
    lg_lane_flag is_ordinary[LG_MOST_LANES], passes[LG_MOST_LANES];
} verdict;

bool lg_cruise_applies(const lg_setup *setup, const lg_lane_method *method)
{
    const lg_plan *plan = setup->plan;
    const lg_system *system = plan->system;
    return method->attempt && !plan->contacts && plan->event_count == 0 &&
           system->switches.count == 0 && !system->series_may_fade &&
           (setup->step > 0 || (plan->narrow.count == 0 && system->scaled.count == 0));
}

bool lg_cruise_projects(const lg_setup *setup)
{
    return setup->projects && setup->plan->system->row_count > 0;
}

/* ---- Boarding and leaving ---- */

static bool has_settled_rows(const lg_dynamics *dynamics)
{
    const lg_solver *solver = dynamics->rows.solver;
    return dynamics->equations.unrolled && solver->redundant == 0 &&
           (solver->rows == 0 || isinf(dynamics->rows.independence));
}

static bool may_board(const lg_motion *motion, double horizon)
{
    const lg_progress *progress = &motion->progress;
    return (horizon - progress->t) * progress->direction > 0 && !motion->rider &&
           progress->phase == LG_PHASE_MOVING && !progress->restart && motion->has_rate &&
           has_settled_rows(&motion->dynamics) && lg_singular_is_far(&motion->singular) &&
           lg_accuracy_is_ordinary(&motion->accuracy, motion->system);
}

/* The method's memory, and how many numbers it holds. */
static double *memory_of(const lg_motion *motion, int *count)
{
    int bytes = 0;
    const lg_method *method = &motion->method;
    double *memory = method->ops->memory ? method->ops->memory(method->self, &bytes) : NULL;
    *count = bytes / (int)sizeof(double);
    LG_ASSERT(*count <= LG_LANE_MEMORY);
    return memory;
}

bool lg_cruise_board(lg_cruise *c, int l, lg_motion *motion)
{
    double horizon = c->listener.horizon(c->listener.self, l);
    const lg_progress *progress = &motion->progress;
    const lg_system *system = motion->system;
    lg_lane_step *step = c->step;
    if (!may_board(motion, horizon)) {
        return false;
    }
    c->aboard |= 1U << l;
    c->is_aboard[l] = true;
    c->motions[l] = motion;
    c->h[l] = progress->h;
    c->direction[l] = progress->direction;
    c->span[l] = lg_span_of(progress);
    c->grid_origin[l] = progress->grid_origin;
    c->grid[l] = progress->grid;
    c->attempts[l] = c->steps[l] = 0;
    c->most_steps[l] = LG_WATCHED_STEPS - 1 - motion->watchdog.steps;
    c->horizon[l] = horizon;
    c->cancellation[l] = motion->singular.at_start;
    c->may_refuse[l] = lg_accuracy_is_noiseless(&motion->accuracy, &motion->dynamics, c->span[l]);
    step->t[l] = progress->t;
    int count;
    const double *memory = memory_of(motion, &count);
    lg_lane_put(step->width, count, step->memory + l, memory);
    lg_lane_put(step->width, system->length, step->y + l, motion->y);
    lg_lane_put(step->width, system->length, step->dydt + l, motion->dydt);
    lg_lane_put(step->width, system->row_count, step->banks[LG_BANK_ROUNDING] + l,
                motion->dynamics.rows.rounding.at);
    lg_lane_accuracy_put(&c->accuracy, l, &motion->accuracy, &motion->dynamics);
    c->listener.board(c->listener.self, l);
    return true;
}

void lg_cruise_leave(lg_cruise *c, lg_lane_set set)
{
    const lg_lane_step *step = c->step;
    LG_FOR_LANES_OF (l, set) {
        lg_motion *motion = c->motions[l];
        lg_progress *progress = &motion->progress;
        c->is_aboard[l] = false;
        progress->t = step->t[l];
        progress->h = c->h[l];
        progress->grid = c->grid[l];
        progress->attempts += c->attempts[l];
        progress->steps += c->steps[l];
        motion->watchdog.steps += (int)c->steps[l];
        motion->singular.at_start = c->cancellation[l];
        int count;
        double *memory = memory_of(motion, &count);
        lg_lane_get(step->width, count, memory, step->memory + l);
        lg_lane_get(step->width, step->length, motion->y, step->y + l);
        lg_lane_get(step->width, step->length, motion->dydt, step->dydt + l);
        lg_lane_accuracy_take(&c->accuracy, (int)l, &motion->accuracy, motion->system);
        c->listener.leave(c->listener.self, (int)l);
    }
    c->aboard &= ~set;
}

LG_INLINE lg_lane_set keep_aboard(size_t width, lg_cruise *c, const lg_lane_flag *stays)
{
    lg_lane_set leaving = c->aboard & ~lg_lane_set_of(width, stays);
    if (leaving) {
        lg_cruise_leave(c, leaving);
    }
    return leaving;
}

/* ---- A step ---- */

LG_INLINE void fixed_end(size_t width, lg_cruise *c, lg_lane_flag *is_ordinary)
{
    lg_lane_step *step = c->step;
    double length = c->setup->step;
    LG_FOR_LANES (l, width) {
        double h = c->direction[l] * length, t = step->t[l];
        c->grid[l] += lg_pace_has_passed(t, c->grid_origin[l] + c->grid[l] * h, h) ? 1.0 : 0.0;
        step->t_new[l] = c->grid_origin[l] + c->grid[l] * h;
        is_ordinary[l] &= !lg_pace_has_passed(t, step->t_new[l], h);
    }
}

LG_INLINE void prepare_in_lanes(size_t width, lg_cruise *c)
{
    lg_lane_step *step = c->step;
    lg_lane_flag is_ordinary[LG_MOST_LANES];
    double longest = c->setup->max_step;
    LG_FOR_LANES (l, width) {
        is_ordinary[l] = c->steps[l] < c->most_steps[l];
        step->t_new[l] = lg_pace_end(step->t[l], c->direction[l], c->h[l], longest);
    }
    if (c->setup->step > 0) {
        fixed_end(width, c, is_ordinary);
    }
    LG_FOR_LANES (l, width) {
        double t = step->t[l], end = step->t_new[l];
        is_ordinary[l] &= (end != t) & !lg_pace_lands(t, end, c->horizon[l], c->direction[l]);
        step->h[l] = c->is_aboard[l] ? end - t : 0;
    }
    keep_aboard(width, c, is_ordinary);
}

LG_LANE_VECTORIZED static void cruise_prepare(lg_cruise *c)
{
    LG_AT_WIDTH(prepare_in_lanes, c->step->width, c);
}

void lg_cruise_prepare(lg_cruise *c)
{
    cruise_prepare(c);
}

/* A NaN fails this, as does any evaluation that needs the general solve. */
LG_INLINE void check_health(size_t width, const lg_lane_step *step, int first, int end, verdict *v)
{
    for (int s = first; s < end; s++) {
        const double *health = step->health + (size_t)s * width;
        LG_FOR_LANES (l, width) {
            v->is_ordinary[l] &= health[l] <= LG_NEAR_SINGULAR;
        }
    }
}

LG_INLINE void judge(size_t width, lg_cruise *c, verdict *v)
{
    lg_lane_step *step = c->step;
    const double *end = step->work + (size_t)c->method->end * (size_t)step->length * width;
    check_health(width, step, 0, c->method->evaluations, v);
    for (size_t i = 0; i < (size_t)step->length * width; i += width) {
        double *y_new = step->y_new + i;
        LG_FOR_LANES (l, width) {
            y_new[l] = end[i + l];
            v->is_ordinary[l] &= fabs(y_new[l]) <= DBL_MAX;
        }
    }
    if (c->setup->step > 0) {
        return;
    }
    lg_lane_accuracy_allow(&c->accuracy, c->setup->plan->system, step->h, end, step->allowed);
    c->method->judge(step);
    LG_FOR_LANES (l, width) {
        double h = step->h[l], span = c->span[l];
        double shorter = lg_pace_after_refusal(h, step->h_next[l]);
        double longer = lg_pace_after_step(h, step->h_next[l], step->error[l], span);
        lg_lane_flag refuses = c->may_refuse[l] & !lg_pace_struggles(h, span) &
                               (shorter > lg_pace_shortest(step->t[l], span));
        v->passes[l] = step->error[l] <= 1;
        v->is_ordinary[l] &= v->passes[l] | refuses;
        step->h_next[l] = step->error[l] <= 1 ? longer : shorter;
    }
}

/* With rows no refusal is ordinary, so every step that counts has passed. */
LG_INLINE void project_end(size_t width, lg_cruise *c, verdict *v)
{
    lg_lane_step *step = c->step;
    const lg_system *system = c->setup->plan->system;
    const double *health = step->health + (size_t)c->method->evaluations * width;
    lg_lane_flag is_off[LG_MOST_LANES];
    memcpy(is_off, v->is_ordinary, width * sizeof *is_off);
    lg_copy((int)width, lg_lane_time(width, step), step->t_new);
    step->banks[LG_BANK_STATE] = step->y_new;
    step->banks[LG_BANK_OUT] = c->moved;
    step->banks[LG_BANK_HEALTH] = (double *)health;
    for (int k = 0; k < LG_UNROLLED_ITERATIONS && lg_lane_set_of(width, is_off); k++) {
        step->project(system->programs[LG_PROGRAM_PROJECT], step->banks, step->scratch);
        lg_lanes_take(width, system->positions + system->velocities, step->y_new, c->moved, is_off);
        LG_FOR_LANES (l, width) {
            lg_lane_flag is_sound =
                health[LG_HEALTH_CANCELLATION * width + l] < LG_CANCELLATION_LIMIT;
            v->is_ordinary[l] &= is_sound | (is_off[l] ^ 1);
            is_off[l] &= is_sound & !(health[LG_HEALTH_EXCESS * width + l] <= 0);
        }
    }
    LG_FOR_LANES (l, width) {
        v->is_ordinary[l] &= is_off[l] ^ 1;
    }
}

/* The part of a step that cannot be undone. */
LG_INLINE void move_to(size_t width, lg_cruise *c, const verdict *v)
{
    lg_lane_step *step = c->step;
    const double *health = step->health + (size_t)c->method->evaluations * width;
    lg_lane_flag moves[LG_MOST_LANES], tells[LG_MOST_LANES];
    LG_FOR_LANES (l, width) {
        moves[l] = c->is_aboard[l] & v->passes[l];
        c->attempts[l]++;
        c->steps[l] += moves[l];
    }
    lg_lanes_take(width, 1, step->t, step->t_new, moves);
    lg_lanes_take(width, 1, c->cancellation, health, moves);
    lg_lanes_take(width, step->length, step->y, step->y_new, moves);
    lg_lanes_take(width, step->length, step->dydt, step->dydt_new, moves);
    if (c->setup->step > 0) {
        return;
    }
    if (++c->rounds % LG_STIFFNESS_INTERVAL == 0) {
        LG_FOR_LANES_OF (l, lg_lane_set_of(width, moves)) {
            c->method->test_stiffness(step, (int)l, c->motions[l]->method.self);
        }
    }
    LG_FOR_LANES (l, width) {
        c->h[l] = step->h_next[l];
        tells[l] = moves[l] | lg_pace_is_telling(step->error[l], c->accuracy.tolerance);
    }
    lg_copy(LG_LANE_MEMORY * (int)width, step->memory, step->next_memory);
    lg_copy(step->length * (int)width, c->moved, step->y);
    lg_lanes_take(width, step->length, c->moved, step->y_new, tells);
    lg_lane_accuracy_end_step(&c->accuracy, c->setup->plan->system, c->moved, c->is_aboard, moves);
}

LG_INLINE lg_lane_set conclude_in_lanes(size_t width, lg_cruise *c)
{
    lg_lane_step *step = c->step;
    const lg_system *system = c->setup->plan->system;
    int last = c->method->evaluations;
    verdict v;
    LG_FOR_LANES (l, width) {
        v.is_ordinary[l] = c->is_aboard[l];
        v.passes[l] = true;
    }
    judge(width, c, &v);
    if (c->setup->projects && system->rotation_count > 0) {
        lg_normalize_lane_rotations(width, system, step->y_new, v.passes);
    }
    if (lg_cruise_projects(c->setup)) {
        project_end(width, c, &v);
    }
    lg_lane_derivative_at_end(width, step, last);
    check_health(width, step, last, last + 1, &v);
    if (c->setup->step == 0) {
        lg_lane_accuracy_check(&c->accuracy, system, step->y, step->y_new, step->h_next,
                               v.is_ordinary);
    }
    if (c->listener.piece) {
        lg_lane_flag moves[LG_MOST_LANES];
        LG_FOR_LANES (l, width) {
            moves[l] = v.is_ordinary[l] & v.passes[l];
        }
        c->listener.piece(c->listener.self, c, moves, v.is_ordinary);
    }
    lg_lane_set leaving = keep_aboard(width, c, v.is_ordinary);
    move_to(width, c, &v);
    return leaving;
}

LG_LANE_VECTORIZED static lg_lane_set cruise_conclude(lg_cruise *c)
{
    return LG_AT_WIDTH(conclude_in_lanes, c->step->width, c);
}

lg_lane_set lg_cruise_conclude(lg_cruise *c)
{
    return cruise_conclude(c);
}

void lg_cruise_interpolate(lg_cruise *c, const lg_lane_flag *moves, lg_lane_flag *stays)
{
    if (c->method->extend) {
        lg_lane_flag is_served[LG_MOST_LANES];
        size_t width = c->step->width;
        memcpy(is_served, moves, width * sizeof *is_served);
        c->method->extend(c->step, c->method->evaluations + 1, LG_NEAR_SINGULAR, is_served);
        LG_FOR_LANES (l, width) {
            stays[l] &= is_served[l] | (moves[l] ^ 1);
        }
    }
}
