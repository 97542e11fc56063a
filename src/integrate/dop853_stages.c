#include "integrate/dop853_stages.h"

#include "dynamics/pair.h"

/* With dq/dt = v, one pass gives the velocities of stage s, which are also the rates of its
 * positions. The first stage of a pair then gives the positions of both. */
LG_INLINE void form_four(const lg_stages *stages, const double *const *k, const double *y, double h,
                         int s, size_t i, size_t nq, double *rate)
{
    const double *next = DOP853_WEIGHTS[s + 1];
    lg_quad sum, q = *(const lg_quad *)(y + i), own, ahead;
    sum_four(k, DOP853_WEIGHTS[s], s, nq + i, &sum);
    lg_quad v = *(const lg_quad *)(y + nq + i) + h * sum;
    if (s % 2 == 1) {
        sum_four(k, DOP853_WEIGHTS[s], s, i, &own);
        sum_four(k, next, s, i, &ahead);
        *(lg_quad *)(stages->state + i) = q + h * own;
        *(lg_quad *)(stages->second + i) = q + h * (ahead + next[s] * v);
    }
    *(lg_quad *)((s % 2 == 1 ? stages->state : stages->second) + nq + i) = v;
    *(lg_quad *)(rate + i) = v;
}

/* The same for one entry. */
LG_INLINE void form_one(const lg_stages *stages, const double *const *k, const double *y, double h,
                        int s, size_t i, size_t nq, double *rate)
{
    const double *next = DOP853_WEIGHTS[s + 1];
    double v = y[nq + i] + h * weighted_sum(k, DOP853_WEIGHTS[s], s, nq + i);
    if (s % 2 == 1) {
        stages->state[i] = y[i] + h * weighted_sum(k, DOP853_WEIGHTS[s], s, i);
        stages->second[i] = y[i] + h * (weighted_sum(k, next, s, i) + next[s] * v);
    }
    rate[i] = (s % 2 == 1 ? stages->state : stages->second)[nq + i] = v;
}

/* The addresses of the rates are worked out, which is quicker than loading them. */
LG_INLINE void form_plain(const lg_stages *stages, const lg_step *step, int s, double *rate)
{
    size_t nq = (size_t)stages->problem->positions;
    const double *k[DOP853_STAGES] = {stages->k[0]};
#pragma GCC unroll 16
    for (int j = 1; j < s; j++) {
        k[j] = stages->rates + 2 * nq * (size_t)j;
    }
    const double *y = step->y, h = step->h;
    size_t i = 0;
    for (; i + 4 <= nq; i += 4) {
        form_four(stages, k, y, h, s, i, nq, rate);
    }
    for (; i < nq; i++) {
        form_one(stages, k, y, h, s, i, nq, rate);
    }
}

/* Of the second state, only the positions are right until the first has been evaluated. */
LG_INLINE void form_any(const lg_stages *stages, const lg_step *step, int s, double *state,
                        double *rate)
{
    combine(stages, DOP853_WEIGHTS[s], s, step->y, step->h, state);
    lg_pair_move(stages->problem->engine->dynamics, state, rate);
    if (s % 2 == 1) {
        combine(stages, DOP853_WEIGHTS[s + 1], s + 1, step->y, step->h, stages->second);
    }
}

/* From a stage that needs the general solve, to the last. */
static int take_singly(const lg_stages *stages, const lg_step *step, int first)
{
    for (int s = first; s < DOP853_STAGES; s++) {
        LG_TRY(evaluate_stage(stages, step, s));
    }
    return LG_OK;
}

LG_INLINE int take_pairs(const lg_stages *stages, const lg_step *step, bool is_plain)
{
    const struct lg_engine *engine = stages->problem->engine;
    lg_dynamics *dynamics = engine->dynamics;
    size_t n = (size_t)stages->problem->length;
#pragma GCC unroll 16
    for (int s = 1; s < DOP853_STAGES - 1; s++) {
        double *state = s % 2 == 1 ? stages->state : stages->second, *rate = stages->rates + s * n;
        double t = step->t + DOP853_TIMES[s] * step->h;
        if (is_plain) {
            form_plain(stages, step, s, rate);
        } else {
            form_any(stages, step, s, state, rate);
        }
        if (s % 2 == 1) {
            stages->second[n] = step->t + DOP853_TIMES[s + 1] * step->h;
            lg_pair_begin(dynamics, t, state, stages->second);
        }
        if (!lg_pair_finish(dynamics, 1 - s % 2, t, state, rate)) {
            return take_singly(stages, step, s);
        }
        *engine->most = lg_larger(dynamics->report.cancellation, *engine->most);
        *engine->least = lg_smaller(dynamics->report.cancellation, *engine->least);
    }
    return evaluate_stage(stages, step, DOP853_STAGES - 1);
}

LG_VECTORIZED static int take_plain_pairs(const lg_stages *stages, const lg_step *step)
{
    return take_pairs(stages, step, true);
}

LG_VECTORIZED static int take_any_pairs(const lg_stages *stages, const lg_step *step)
{
    return take_pairs(stages, step, false);
}

int lg_stages_take_pairs(const lg_stages *stages, const lg_step *step)
{
    return stages->is_plain ? take_plain_pairs(stages, step) : take_any_pairs(stages, step);
}
