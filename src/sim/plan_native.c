/* Which of a plan's programs become machine code, and when. */
#include "sim/plan.h"

#include "dynamics/pair.h"

/* Whether dop853 gains by the halves of dynamics/pair.h. It needs so many operations that are done
 * for two stages at once, to pay for the further calls. */
static bool pairs_stages(const lg_system *system)
{
    enum { LEAST_IF_PLAIN = 100, LEAST = 250 };
    const lg_program *program = system->programs[LG_PROGRAM_ACCELERATE];
    lg_pairing pairing = lg_pairing_of(system);
    return program && system->joints.length == 0 &&
           !(system->needs & (LG_NEED_MOMENTA | LG_NEED_JACOBIAN | LG_NEED_SERIES)) &&
           lg_pairing_count_early(&pairing, program) >=
               (lg_is_plain(system) ? LEAST_IF_PLAIN : LEAST);
}

/* Whether time steps spend their time in this program. */
static bool is_hot(const lg_plan *plan, int id)
{
    const lg_system *system = plan->system;
    if (!system->programs[id] || id == LG_PROGRAM_FIXED || id == LG_PROGRAM_MAGNITUDES ||
        id == LG_PROGRAM_LOADS || id == LG_PROGRAM_SWITCHES || id == LG_PROGRAM_LAGRANGIAN) {
        return false;
    }
    if (system->joints.length > 0 && system->joints.kept_count == 0 && !plan->contacts &&
        system->switches.count == 0) {
        return id == LG_PROGRAM_FROM_JOINTS || id == LG_PROGRAM_JOINT_RATES;
    }
    bool always_unrolled = system->programs[LG_PROGRAM_ACCELERATE] && system->row_count == 0 &&
                           !plan->contacts && !system->programs[LG_PROGRAM_MOMENTA];
    return id == LG_PROGRAM_ACCELERATE || id == LG_PROGRAM_JACOBIAN ||
           (id == LG_PROGRAM_DISPLACE && !lg_is_plain(system) && pairs_stages(system)) ||
           id == LG_PROGRAM_SERIES_START || id == LG_PROGRAM_SERIES_TERM || !always_unrolled;
}

int lg_plan_compile_lasting(const lg_plan *plan, int choice)
{
    lg_model *model = plan->system->model;
    return plan->contacts && choice != LG_NATIVE_NEVER
               ? lg_unrolled_compile(lg_contact_set_store(plan->contacts),
                                     choice == LG_NATIVE_ALWAYS, &model->observer, &model->error)
               : LG_OK;
}

int lg_plan_compile(lg_plan *plan, int choice)
{
    bool insists = choice == LG_NATIVE_ALWAYS;
    bool pays =
        plan->cache_searched && !plan->compiler_failed && plan->interpreted >= plan->compile_cost;
    if (plan->native || choice == LG_NATIVE_NEVER || (!insists && !pays && plan->cache_searched)) {
        return LG_OK;
    }
    lg_model *model = plan->system->model;
    lg_native_request requests[LG_KERNEL_COUNT];
    int count = 0;
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        if (is_hot(plan, id)) {
            requests[count++] = (lg_native_request){plan->system->programs[id], .lanes = 0};
        }
    }
    lg_pairing pairing = lg_pairing_of(plan->system);
    int halves = pairs_stages(plan->system) ? 2 : 0;
    for (int half = 0; half < halves; half++) {
        requests[count++] = (lg_native_request){plan->system->programs[LG_PROGRAM_ACCELERATE],
                                                .pairing = &pairing, .is_late = half == 1};
    }
    plan->cache_searched = true;
    plan->compile_cost = lg_native_cost(count, requests);
    lg_error error;
    int status =
        lg_native_load(count, requests, insists || pays, &model->observer, &plan->native, &error);
    for (int id = 0, request = 0; id < LG_PROGRAM_COUNT && plan->native; id++) {
        plan->kernels[id] =
            is_hot(plan, id) ? lg_native_kernel(plan->native, request++) : lg_program_run;
    }
    for (int half = 0; half < halves && plan->native; half++) {
        plan->kernels[LG_KERNEL_EARLY + half] =
            lg_native_kernel(plan->native, count - halves + half);
    }
    if (status != LG_OK && (insists || status == LG_INTERRUPTED)) {
        model->error = error;
        return status;
    }
    if (status != LG_OK) {
        plan->compiler_failed = true;
        lg_model_warn(model,
                      "this model runs in the slower interpreter, as with native = false: %s",
                      error.message);
    }
    return LG_OK;
}
