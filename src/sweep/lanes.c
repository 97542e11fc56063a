#include "sweep/lanes.h"

#include "linear/vector.h"

#include <stdlib.h>

enum { ROW_BYTES = LG_LANES * sizeof(double) };

const lg_lane_method *lg_lanes_method(const lg_setup *setup)
{
    static const lg_lane_method *const methods[] = {&lg_dop853_lanes, &lg_rk4_lanes,
                                                    &lg_taylor_lanes, NULL};
    const lg_lane_method *const *method = methods;
    while (*method && (*method)->ops != setup->integrator.ops) {
        method++;
    }
    const lg_system *system = setup->plan->system;
    return *method && system->programs[(*method)->programs[0]] && system->joints.length == 0 &&
                   !lg_uniform_may_apply(setup)
               ? *method
               : NULL;
}

bool lg_lanes_init(lg_lanes *lanes, const lg_system *system, const lg_lane_method *method)
{
    *lanes = (lg_lanes){.system = system, .method = method, .step = {.length = system->length}};
    if (!method) {
        return true;
    }
    lanes->step.program = system->programs[method->programs[0]];
    size_t scratch = 0;
    for (int k = 0; k < method->program_count; k++) {
        size_t own = lg_program_scratch(system->programs[method->programs[k]]);
        scratch = own > scratch ? own : scratch;
    }
    size_t length = (size_t)system->length, rows = 0;
    const struct {
        double **array;
        size_t rows;
    } arrays[] = {
        {&lanes->step.y, length},
        {&lanes->step.dydt, length},
        {&lanes->step.work, length * (size_t)method->work},
        {&lanes->step.banks[LG_BANK_DATA], (size_t)system->data_count},
        {&lanes->step.banks[LG_BANK_MASK], (size_t)system->row_count},
        {&lanes->step.banks[LG_BANK_MULTIPLIER], (size_t)system->multiplier_count},
        {&lanes->step.banks[LG_SERIES_KEPT], (size_t)system->series.kept_count},
        {&lanes->step.banks[LG_SERIES_NEW_TERMS],
         (size_t)system->series.block_count * LG_BLOCK_SIZE},
        {&lanes->step.health, (size_t)method->evaluations + 1},
        {&lanes->step.scratch, scratch},
    };
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        rows += arrays[i].rows;
    }
    double *next = lanes->memory = aligned_alloc(ROW_BYTES, rows * ROW_BYTES);
    if (!next) {
        return false;
    }
    memset(next, 0, rows * ROW_BYTES);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        *arrays[i].array = next;
        next += arrays[i].rows * LG_LANES;
    }
    lanes->step.kernel = lanes->step.second_kernel = lg_program_run_lanes;
    return true;
}

void lg_lanes_release(lg_lanes *lanes)
{
    free(lanes->memory);
}

/* A set of lanes, one bit each. */
typedef unsigned lane_set;

#define FOR_EACH_LANE(l, set)                                                                      \
    for (lane_set rest = (set), (l) = 0; rest && ((l) = (lane_set)__builtin_ctz(rest), true);      \
         rest &= rest - 1)

static lane_set worth_joining(const lg_lanes *lanes, lane_set set)
{
    int count = 0;
    for (lane_set rest = set; rest; rest &= rest - 1) {
        count++;
    }
    return lanes->step.kernel && count >= LG_FEWEST_LANES ? set : 0;
}

static void gather(lg_lanes *lanes, unsigned l, double t, const double *y)
{
    const lg_dynamics *dynamics = &lanes->motions[l]->dynamics;
    const lg_system *system = lanes->system;
    lg_lane_step *step = &lanes->step;
    step->t[l] = t;
    lg_lane_put(system->length, step->y + l, y);
    if (lanes->epochs[l] != dynamics->epoch) {
        lanes->epochs[l] = dynamics->epoch;
        lg_lane_put(system->data_count, step->banks[LG_BANK_DATA] + l, dynamics->banks.data);
        lg_lane_put(system->row_count, step->banks[LG_BANK_MASK] + l, dynamics->rows.mask);
    }
}

/* Gives each motion the cancellations of its stages. Returns the lanes in which no stage
 * needed the general solve. */
LG_VECTORIZED static lane_set note_cancellations(lg_lanes *lanes, lane_set set)
{
    double worst[LG_LANES], least[LG_LANES], total[LG_LANES]; /* a NaN stays in the total */
    const double *health = lanes->step.health;
    for (int l = 0; l < LG_LANES; l++) {
        worst[l] = least[l] = total[l] = health[l];
    }
    for (int s = 1; s < lanes->method->evaluations; s++) {
        health += LG_LANES;
#pragma GCC unroll 2
        for (int l = 0; l < LG_LANES; l++) {
            worst[l] = lg_larger(health[l], worst[l]);
            least[l] = lg_smaller(health[l], least[l]);
            total[l] += health[l];
        }
    }
    FOR_EACH_LANE (l, set) {
        lg_motion *motion = lanes->motions[l];
        if (worst[l] < LG_CANCELLATION_LIMIT && !isnan(total[l])) {
            lg_singular_note_stages(&motion->singular, worst[l], least[l]);
            motion->dynamics.report.cancellation = health[l];
        } else {
            set &= ~(1U << l);
        }
    }
    return set;
}

/* Returns the lanes whose attempts it has made. */
static lane_set attempt_together(lg_lanes *lanes, lane_set set)
{
    void *selves[LG_LANES];
    lg_step *steps[LG_LANES] = {0};
    lg_clear(LG_LANES, lanes->step.h); /* the others stand still, where their numbers are tame */
    FOR_EACH_LANE (l, set) {
        const lg_step *step = &lanes->motions[l]->trial.step;
        gather(lanes, l, step->t, step->y);
        lanes->step.h[l] = step->h;
        lg_lane_put(lanes->step.length, lanes->step.dydt + l, step->dydt);
    }
    if (lanes->method->attempt) {
        lanes->method->attempt(&lanes->step);
        set = note_cancellations(lanes, set);
    }
    FOR_EACH_LANE (l, set) {
        selves[l] = lanes->motions[l]->method.self;
        steps[l] = &lanes->motions[l]->trial.step;
    }
    lanes->method->deliver(&lanes->step, selves, steps);
    return lanes->method->attempt ? set : 0;
}

/* lg_dynamics_derivative at the ends of the steps. Returns the lanes for which it has done that. */
static lane_set evaluate_ends(lg_lanes *lanes, lane_set set)
{
    lg_lane_step *step = &lanes->step;
    FOR_EACH_LANE (l, set) {
        gather(lanes, l, lanes->motions[l]->trial.end, lanes->motions[l]->trial.y_new);
    }
    lg_lane_derivative(step, 0, 0, step->y, step->dydt);
    FOR_EACH_LANE (l, set) {
        lg_motion *motion = lanes->motions[l];
        lg_dynamics *dynamics = &motion->dynamics;
        if (step->health[l] < LG_CANCELLATION_LIMIT) {
            lg_lane_get(step->length, motion->trial.dydt_new, step->dydt + l);
            lg_lane_get(lanes->system->row_count, dynamics->banks.multipliers,
                        step->banks[LG_BANK_MULTIPLIER] + l);
            lg_dynamics_adopt(dynamics, motion->trial.end, motion->trial.y_new,
                              motion->trial.dydt_new, step->health[l]);
        } else {
            set &= ~(1U << l);
        }
    }
    return set;
}

/* Returns the lanes whose steps pass, and takes those that the unrolled program cannot serve out of
 * *unrolled. */
static lane_set attempt_and_judge(lg_lanes *lanes, lane_set stepping, lane_set *unrolled)
{
    lane_set passing = 0, attempted = worth_joining(lanes, *unrolled);
    attempted = attempted ? attempt_together(lanes, attempted) : 0;
    *unrolled = attempted;
    FOR_EACH_LANE (l, stepping) {
        lg_motion *motion = lanes->motions[l];
        bool passes;
        int status = attempted >> l & 1 ? LG_OK : lg_motion_attempt(motion);
        lanes->status[l] = lg_motion_judge(motion, status, &passes);
        passing |= (lane_set)passes << l;
        *unrolled &= ~((lane_set)!motion->dynamics.equations.unrolled << l);
    }
    return passing;
}

bool lg_lanes_advance(lg_lanes *lanes)
{
    lane_set taken = 0, stepping = 0, unrolled = 0;
    for (int l = 0; l < LG_LANES; l++) {
        lg_motion *motion = lanes->motions[l];
        if (motion) {
            lanes->status[l] = lg_motion_prepare(motion);
            taken |= 1U << l;
            stepping |= (lane_set)!lg_lanes_has_ended(lanes, l) << l;
            unrolled |= (lane_set)motion->dynamics.equations.unrolled << l;
        }
    }
    unrolled &= stepping;
    lane_set passing = attempt_and_judge(lanes, stepping, &unrolled);
    lane_set evaluated = worth_joining(lanes, passing & unrolled);
    evaluated = evaluated ? evaluate_ends(lanes, evaluated) : 0;
    FOR_EACH_LANE (l, passing) {
        lg_motion *motion = lanes->motions[l];
        int status = evaluated >> l & 1 ? LG_OK : lg_motion_evaluate_end(motion);
        lanes->status[l] = lg_motion_keep(motion, status);
    }
    bool ended = false;
    FOR_EACH_LANE (l, taken) {
        ended |= lg_lanes_has_ended(lanes, (int)l);
    }
    return ended;
}
