#include "sweep/lanes.h"

#include "linear/vector.h"

#include <stdlib.h>

/* In a longer program, one vector of lanes gives the processor enough to overlap. The length is
 * that of the scratch, which for an unrolled program is the number of its operations. */
enum { LONGEST_WIDE_PROGRAM = 400 };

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

/* With AVX-512, LG_LANES are a single vector, and a short program waits on its own results. */
int lg_lanes_width(const lg_setup *setup, const lg_lane_method *method, int motions)
{
    bool widens = method && method->attempt && motions >= LG_MOST_LANES &&
                  lg_has_widest_vectors() &&
                  lg_program_scratch(setup->plan->system->programs[method->programs[0]]) <=
                      LONGEST_WIDE_PROGRAM;
    return widens ? LG_MOST_LANES : LG_LANES;
}

int lg_lanes_programs(const lg_setup *setup, const lg_lane_method *method,
                      const lg_program **programs)
{
    const lg_system *system = setup->plan->system;
    int count = 0;
    for (; count < method->program_count; count++) {
        programs[count] = system->programs[method->programs[count]];
    }
    if (lg_cruise_applies(setup, method) && lg_cruise_projects(setup)) {
        programs[count++] = system->programs[LG_PROGRAM_PROJECT];
    }
    return count;
}

bool lg_lanes_init(lg_lanes *lanes, const lg_setup *setup, const lg_lane_method *method, int width,
                   lg_lane_listener listener)
{
    const lg_system *system = setup->plan->system;
    *lanes = (lg_lanes){.system = system,
                        .method = method,
                        .cruise = {.accuracy.width = (size_t)width,
                                   .setup = setup,
                                   .method = method,
                                   .step = &lanes->step,
                                   .listener = listener},
                        .step = {.width = (size_t)width, .length = system->length}};
    if (!method) {
        return true;
    }
    lanes->cruises = lg_cruise_applies(setup, method);
    const lg_program *programs[LG_MOST_LANE_PROGRAMS] = {0};
    size_t scratch = 0;
    for (int k = lg_lanes_programs(setup, method, programs) - 1; k >= 0; k--) {
        size_t own = lg_program_scratch(programs[k]);
        scratch = own > scratch ? own : scratch;
    }
    lanes->step.program = programs[0];
    size_t length = (size_t)system->length, rows = 0;
    const struct {
        double **array;
        size_t rows;
    } arrays[] = {
        {&lanes->step.y, length},
        {&lanes->step.dydt, length},
        {&lanes->step.y_new, length},
        {&lanes->step.dydt_new, length},
        {&lanes->step.allowed, length},
        {&lanes->cruise.moved, length},
        {&lanes->cruise.accuracy.size, length},
        {&lanes->cruise.accuracy.origin, length},
        {&lanes->cruise.accuracy.noise, length},
        {&lanes->step.banks[LG_BANK_ROUNDING], (size_t)system->row_count},
        {&lanes->step.work, length * (size_t)method->work},
        {&lanes->step.banks[LG_BANK_DATA], (size_t)system->data_count},
        {&lanes->step.banks[LG_BANK_MASK], (size_t)system->row_count},
        {&lanes->step.banks[LG_BANK_MULTIPLIER], (size_t)system->multiplier_count},
        {&lanes->step.banks[LG_SERIES_KEPT], (size_t)system->series.kept_count},
        {&lanes->step.banks[LG_SERIES_NEW_TERMS],
         (size_t)system->series.block_count * LG_BLOCK_SIZE},
        {&lanes->step.health, (size_t)method->evaluations + 3},
        {&lanes->step.scratch, scratch},
    };
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        rows += arrays[i].rows;
    }
    size_t row_bytes = lanes->step.width * sizeof(double);
    double *next = lanes->memory = aligned_alloc(row_bytes, rows * row_bytes);
    if (!next) {
        return false;
    }
    memset(next, 0, rows * row_bytes);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        *arrays[i].array = next;
        next += arrays[i].rows * lanes->step.width;
    }
    lanes->step.kernel = lanes->step.second_kernel = lanes->step.project =
        lg_lane_interpreter(width);
    return true;
}

void lg_lanes_release(lg_lanes *lanes)
{
    free(lanes->memory);
}

void lg_lanes_use_native(lg_lanes *lanes, const lg_native *native)
{
    lg_lane_step *step = &lanes->step;
    lg_cruise_leave(&lanes->cruise, lanes->cruise.aboard);
    step->kernel = NULL;
    if (native) {
        const lg_program *programs[LG_MOST_LANE_PROGRAMS];
        int count = lg_lanes_programs(lanes->cruise.setup, lanes->method, programs);
        step->kernel = lg_native_kernel(native, 0);
        step->second_kernel = lg_native_kernel(native, lanes->method->program_count - 1);
        step->project = lg_native_kernel(native, count - 1);
    }
}

static lg_lane_set worth_joining(const lg_lanes *lanes, lg_lane_set set)
{
    int count = 0;
    for (lg_lane_set rest = set; rest; rest &= rest - 1) {
        count++;
    }
    return lanes->step.kernel && count >= LG_FEWEST_LANES ? set : 0;
}

static void gather_modes(lg_lanes *lanes, unsigned l)
{
    const lg_dynamics *dynamics = &lanes->motions[l]->dynamics;
    const lg_system *system = lanes->system;
    lg_lane_step *step = &lanes->step;
    if (lanes->epochs[l] != dynamics->epoch) {
        lanes->epochs[l] = dynamics->epoch;
        lg_lane_put(step->width, system->data_count, step->banks[LG_BANK_DATA] + l,
                    dynamics->banks.data);
        lg_lane_put(step->width, system->row_count, step->banks[LG_BANK_MASK] + l,
                    dynamics->rows.mask);
    }
}

/* Gives each motion the cancellations of its stages. Returns the lanes in which no stage
 * needed the general solve. */
static lg_lane_set note_cancellations(lg_lanes *lanes, lg_lane_set set)
{
    LG_FOR_LANES_OF (l, set) {
        const double *health = lanes->step.health + l;
        double worst = *health, least = *health, total = *health; /* a NaN stays in the total */
        for (int s = 1; s < lanes->method->evaluations; s++) {
            health += lanes->step.width;
            worst = lg_larger(*health, worst);
            least = lg_smaller(*health, least);
            total += *health;
        }
        lg_motion *motion = lanes->motions[l];
        if (worst < LG_CANCELLATION_LIMIT && !isnan(total)) {
            lg_singular_note_stages(&motion->singular, worst, least);
            motion->dynamics.report.cancellation = *health;
        } else {
            set &= ~(1U << l);
        }
    }
    return set;
}

static void gather_attempts(lg_lanes *lanes, lg_lane_set set)
{
    LG_FOR_LANES_OF (l, set) {
        const lg_step *step = &lanes->motions[l]->trial.step;
        gather_modes(lanes, l);
        lanes->step.t[l] = step->t;
        lanes->step.h[l] = step->h;
        lg_lane_put(lanes->step.width, lanes->step.length, lanes->step.y + l, step->y);
        lg_lane_put(lanes->step.width, lanes->step.length, lanes->step.dydt + l, step->dydt);
    }
}

/* Returns the lanes whose attempts are then made. */
static lg_lane_set deliver(lg_lanes *lanes, lg_lane_set set)
{
    void *selves[LG_MOST_LANES];
    lg_step *steps[LG_MOST_LANES] = {0};
    set = lanes->method->attempt ? note_cancellations(lanes, set) : set;
    LG_FOR_LANES_OF (l, set) {
        selves[l] = lanes->motions[l]->method.self;
        steps[l] = &lanes->motions[l]->trial.step;
    }
    lanes->method->deliver(&lanes->step, selves, steps);
    return lanes->method->attempt ? set : 0;
}

/* lg_dynamics_derivative at the ends of the steps. Returns the lanes for which it has done that. */
static lg_lane_set evaluate_ends(lg_lanes *lanes, lg_lane_set set)
{
    lg_lane_step *step = &lanes->step;
    lg_copy(step->length * (int)step->width, step->y_new, step->y); /* finite, in the other lanes */
    LG_FOR_LANES_OF (l, set) {
        gather_modes(lanes, l);
        step->t_new[l] = lanes->motions[l]->trial.end;
        lg_lane_put(step->width, step->length, step->y_new + l, lanes->motions[l]->trial.y_new);
    }
    lg_lane_derivative_at_end(step->width, step, 0);
    LG_FOR_LANES_OF (l, set) {
        lg_motion *motion = lanes->motions[l];
        lg_dynamics *dynamics = &motion->dynamics;
        if (step->health[l] < LG_CANCELLATION_LIMIT) {
            lg_lane_get(step->width, step->length, motion->trial.dydt_new, step->dydt_new + l);
            lg_lane_get(step->width, lanes->system->row_count, dynamics->banks.multipliers,
                        step->banks[LG_BANK_MULTIPLIER] + l);
            lg_dynamics_adopt(dynamics, motion->trial.end, motion->trial.y_new,
                              motion->trial.dydt_new, step->health[l]);
        } else {
            set &= ~(1U << l);
        }
    }
    return set;
}

/* Near a singular position the cancellations of the interpolant's stages count, so a motion there
 * evaluates those itself. */
static void interpolate(lg_lanes *lanes, lg_lane_set set)
{
    void *selves[LG_MOST_LANES] = {0};
    LG_FOR_LANES_OF (l, set) {
        const lg_motion *motion = lanes->motions[l];
        selves[l] = motion->singular.most <= LG_NEAR_SINGULAR ? motion->method.self : NULL;
    }
    lanes->method->interpolate(&lanes->step, selves, LG_NEAR_SINGULAR);
}

/* Takes the steps of the motions that are not on board to their end. `attempted` are those whose
 * stages are in the lanes. */
static void conclude(lg_lanes *lanes, lg_lane_set stepping, lg_lane_set attempted)
{
    lg_lane_set passing = 0, unrolled = attempted = attempted ? deliver(lanes, attempted) : 0;
    LG_FOR_LANES_OF (l, stepping) {
        lg_motion *motion = lanes->motions[l];
        bool passes;
        int status = attempted >> l & 1 ? LG_OK : lg_motion_attempt(motion);
        lanes->status[l] = lg_motion_judge(motion, status, &passes);
        passing |= (lg_lane_set)passes << l;
        unrolled &= ~((lg_lane_set)!motion->dynamics.equations.unrolled << l);
    }
    lg_lane_set evaluated = worth_joining(lanes, passing & unrolled);
    evaluated = evaluated ? evaluate_ends(lanes, evaluated) : 0;
    if (worth_joining(lanes, evaluated & lanes->interpolating) && lanes->method->interpolate) {
        interpolate(lanes, evaluated);
    }
    LG_FOR_LANES_OF (l, passing) {
        lg_motion *motion = lanes->motions[l];
        int status = evaluated >> l & 1 ? LG_OK : lg_motion_evaluate_end(motion);
        lanes->status[l] = lg_motion_keep(motion, status);
        lanes->interpolating &= ~(1U << l);
        lanes->interpolating |= (lg_lane_set)motion->trial.has_path << l;
    }
}

/* Returns the lanes that have a step to take, and adds to *unrolled those of them that the lanes'
 * program can serve. */
static lg_lane_set prepare(lg_lanes *lanes, lg_lane_set set, lg_lane_set *unrolled)
{
    LG_FOR_LANES_OF (l, set) {
        lanes->status[l] = lg_motion_prepare(lanes->motions[l]);
        if (lg_lanes_has_ended(lanes, (int)l)) {
            set &= ~(1U << l);
        } else {
            *unrolled |= (lg_lane_set)lanes->motions[l]->dynamics.equations.unrolled << l;
        }
    }
    return set;
}

static void board(lg_lanes *lanes, lg_lane_set taken)
{
    lg_cruise *cruise = &lanes->cruise;
    if (!worth_joining(lanes, taken)) {
        lg_cruise_leave(cruise, cruise->aboard);
        return;
    }
    LG_FOR_LANES_OF (l, taken & ~cruise->aboard) {
        if (lg_cruise_board(cruise, (int)l, lanes->motions[l])) {
            gather_modes(lanes, l);
        }
    }
}

bool lg_lanes_advance(lg_lanes *lanes)
{
    lg_cruise *cruise = &lanes->cruise;
    lg_lane_set taken = lanes->taken, unrolled = 0;
    if (lanes->cruises) {
        board(lanes, taken);
    }
    if (cruise->aboard) {
        lg_cruise_prepare(cruise);
    } else { /* idle lanes stand still, so that their numbers stay finite */
        lg_clear((int)lanes->step.width, lanes->step.h);
    }
    lg_lane_set stepping = prepare(lanes, taken & ~cruise->aboard, &unrolled);
    lg_lane_set attempted = cruise->aboard ? unrolled : worth_joining(lanes, unrolled);
    gather_attempts(lanes, attempted);
    if ((attempted || cruise->aboard) && lanes->method->attempt) {
        lanes->method->attempt(&lanes->step);
    }
    if (cruise->aboard) {
        stepping |= prepare(lanes, lg_cruise_conclude(cruise), &attempted);
    }
    if (stepping) {
        conclude(lanes, stepping, attempted);
    }
    bool ended = false;
    LG_FOR_LANES_OF (l, taken & ~cruise->aboard) {
        ended |= lg_lanes_has_ended(lanes, (int)l);
    }
    return ended;
}
