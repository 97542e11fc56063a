#include "run/lanes.h"

#include "linear/vector.h"

#include <stdlib.h>

enum { ROW_BYTES = LG_LANES * sizeof(double) };

const lg_lane_method *lg_lanes_method(const lg_setup *setup)
{
    static const lg_lane_method *const methods[] = {&lg_dop853_lanes, &lg_rk4_lanes, NULL};
    const lg_lane_method *const *method = methods;
    while (*method && (*method)->ops != setup->integrator.ops) {
        method++;
    }
    return setup->plan->system->programs[LG_PROGRAM_ACCELERATE] ? *method : NULL;
}

static void derivative(void *host, double part, const double *y, double *dydt)
{
    lg_lanes *lanes = host;
    double *restrict time = lanes->banks[LG_BANK_DATA] + (size_t)LG_DATA_TIME * LG_LANES;
    const double *restrict health = lanes->banks[LG_BANK_HEALTH];
    double row[LG_LANES];
    for (int l = 0; l < LG_LANES; l++) {
        row[l] = lanes->step.t[l] + part * lanes->step.h[l];
    }
    memcpy(time, row, sizeof row);
    lanes->banks[LG_BANK_STATE] = (double *)y;
    lanes->banks[LG_BANK_RATE] = dydt;
    lanes->kernel(lanes->system->programs[LG_PROGRAM_ACCELERATE], lanes->banks, lanes->scratch);
    memcpy(row, health, sizeof row);
    for (int l = 0; l < LG_LANES; l++) {
        lanes->worst[l] = lg_larger(row[l], lanes->worst[l]);
        lanes->total[l] += row[l];
    }
}

bool lg_lanes_init(lg_lanes *lanes, const lg_system *system, const lg_lane_method *method)
{
    *lanes =
        (lg_lanes){.system = system,
                   .method = method,
                   .step = {.length = system->length, .host = lanes, .derivative = derivative}};
    if (!method) {
        return true;
    }
    size_t length = (size_t)system->length, rows = 0;
    const struct {
        double **array;
        size_t rows;
    } arrays[] = {
        {&lanes->step.y, length},
        {&lanes->step.dydt, length},
        {&lanes->step.work, length * (size_t)method->work},
        {&lanes->banks[LG_BANK_DATA], (size_t)system->data_count},
        {&lanes->banks[LG_BANK_MASK], (size_t)system->row_count},
        {&lanes->banks[LG_BANK_MULTIPLIER], (size_t)system->multiplier_count},
        {&lanes->banks[LG_BANK_HEALTH], 2},
        {&lanes->scratch, lg_program_scratch(system->programs[LG_PROGRAM_ACCELERATE])},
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
    lanes->kernel = lg_program_run_lanes;
    return true;
}

void lg_lanes_release(lg_lanes *lanes)
{
    free(lanes->memory);
}

static void gather(lg_lanes *lanes, int l)
{
    const lg_motion *motion = lanes->motions[l];
    const lg_system *system = lanes->system;
    lanes->step.t[l] = motion->step.t;
    lanes->step.h[l] = motion->step.h;
    lg_lane_put(system->length, lanes->step.y + l, motion->step.y);
    lg_lane_put(system->length, lanes->step.dydt + l, motion->step.dydt);
    lg_lane_put(system->data_count, lanes->banks[LG_BANK_DATA] + l, motion->dynamics.data);
    lg_lane_put(system->row_count, lanes->banks[LG_BANK_MASK] + l, motion->dynamics.mask);
}

static void attempt_together(lg_lanes *lanes, const bool *joins)
{
    for (int l = 0; l < LG_LANES; l++) {
        lanes->step.h[l] = 0; /* the others stand still, where their numbers are harmless */
        if (joins[l]) {
            gather(lanes, l);
        }
    }
    lg_clear(LG_LANES, lanes->worst);
    lg_clear(LG_LANES, lanes->total);
    lanes->method->attempt(&lanes->step);
}

/* Leaves a motion as its own attempt would have. False if one of the stages needed the general
 * solve. */
static bool scatter(lg_lanes *lanes, int l)
{
    lg_motion *motion = lanes->motions[l];
    if (!(lanes->worst[l] < LG_CANCELLATION_LIMIT) || isnan(lanes->total[l])) {
        return false;
    }
    motion->step_cancellation = lanes->worst[l];
    motion->dynamics.cancellation = lanes->banks[LG_BANK_HEALTH][l];
    lanes->method->deliver(motion->method, &motion->step, &lanes->step, l);
    return true;
}

bool lg_lanes_advance(lg_lanes *lanes)
{
    bool steps[LG_LANES] = {0}, joins[LG_LANES] = {0}, ended = false;
    int joining = 0;
    for (int l = 0; l < LG_LANES; l++) {
        lg_motion *motion = lanes->motions[l];
        if (motion) {
            lanes->status[l] = lg_motion_prepare(motion);
            steps[l] = !lg_lanes_has_ended(lanes, l);
            joins[l] = steps[l] && motion->dynamics.straight;
            joining += joins[l];
            ended |= !steps[l];
        }
    }
    if (lanes->kernel && joining >= LG_FEWEST_LANES) {
        attempt_together(lanes, joins);
        for (int l = 0; l < LG_LANES; l++) {
            joins[l] = joins[l] && scatter(lanes, l);
        }
    } else {
        memset(joins, 0, sizeof joins);
    }
    for (int l = 0; l < LG_LANES; l++) {
        lg_motion *motion = lanes->motions[l];
        if (steps[l]) {
            int status = joins[l] ? LG_OK : motion->ops->attempt(motion->method, &motion->step);
            lanes->status[l] = lg_motion_conclude(motion, status);
            ended |= lg_lanes_has_ended(lanes, l);
        }
    }
    return ended;
}
