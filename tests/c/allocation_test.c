/* Fails each allocation of a small scenario in turn, and counts those of a run's steps. The linker
 * sends the library's calls of malloc and its kin through the wrappers below. */
#include "include/lagrange.h"

#include "base/error.h"
#include "support.h"

#include <string.h>

static long calls, live, doomed = -1;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *block);

static void *counted(void *block)
{
    live += block != NULL;
    return block;
}

void *__wrap_malloc(size_t size)
{
    return calls++ == doomed ? NULL : counted(__real_malloc(size));
}

char *__wrap_strdup(const char *string)
{
    char *copy = __wrap_malloc(strlen(string) + 1);
    return copy ? memcpy(copy, string, strlen(string) + 1) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return calls++ == doomed ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return calls++ == doomed ? NULL : counted(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!block) {
        return __wrap_malloc(size);
    }
    return calls++ == doomed ? NULL : __real_realloc(block, size);
}

void __wrap_free(void *block)
{
    live -= block != NULL;
    __real_free(block);
}

static lg_value pair(const char *key, double x, double y)
{
    return (lg_value){key, LG_VALUE_VECTOR, .count = 2, .at = {{LG_PLAIN, x}, {LG_PLAIN, y}}};
}

static int add(lg_model *model, const char *kind, int count, const lg_value *arguments,
               lg_value *part)
{
    int result = lg_model_add(model, kind, count, arguments, part);
    return result < 0 ? result : LG_OK;
}

/* A pendulum of 1 kg and 1 m under g = 10, released level; optionally with a wall at x = 0. */
static int build_pendulum(lg_model *model, bool wall, lg_expr *tension)
{
    lg_value bob, rod, x, member;
    lg_value options[] = {number("mass", 1), pair("position", 1, 0)};
    LG_TRY(add(model, "particle", 2, options, &bob));
    LG_TRY(add(model, "rod", 2, (lg_value[]){pair(NULL, 0, 0), bob}, &rod));
    LG_TRY(lg_part_member(model, rod.part, "tension", 0, NULL, &member));
    LG_TRY(lg_part_member(model, bob.part, "x", 0, NULL, &x));
    *tension = member.at[0].e;
    return wall ? add(model, "impact", 1, (lg_value[]){scalar("gap", x.at[0].e)}, NULL) : LG_OK;
}

/* It is 3 m g. */
static int find_peak_tension(lg_model *model, lg_run **run, double *peak)
{
    lg_expr tension = 0;
    LG_TRY(build_pendulum(model, true, &tension));
    lg_run_options options = lg_run_defaults();
    options.duration = 0.5;
    options.samples = 5;
    options.native = LG_NATIVE_NEVER;
    LG_TRY(lg_run_new(model, &options, run));
    LG_TRY(lg_run_extend(*run, 0.5, 0, NULL));
    return lg_run_reduce(*run, tension, LG_REDUCE_MAX, 0, 1, peak, NULL);
}

/* The tension at the start is v^2. This fits v to a tension of 100, finds the v that makes it 225,
 * and adds to them the mean of the constant 5. */
static int find_speeds(lg_model *model, lg_run **run, double *sum)
{
    lg_expr tension = 0;
    lg_value velocity;
    LG_TRY(build_pendulum(model, false, &tension));
    LG_TRY(lg_part_member(model, LG_GROUND + 1, "velocity", 0, NULL, &velocity));
    lg_unknown speed = {velocity.at[1].e, 1, 20};
    lg_run_options options = lg_run_defaults();
    options.native = LG_NATIVE_NEVER;
    options.setting_count = 1;
    options.settings = &(lg_setting){speed.variable, 9};
    lg_data_set data = {tension, 1, .t = (double[]){0}, .y = (double[]){100}};
    lg_fitting_options fitting = {sizeof fitting, &options, 1, &speed, 1, &data};
    double fitted, best, unused;
    LG_TRY(lg_model_fit(model, &fitting, &fitted, &unused, &unused));
    lg_sweep_measure objective = {.e = speed.variable};
    lg_requirement limit = {{.e = tension}, 0, 225};
    lg_optimum_options optimum = {sizeof optimum, &options, 1, &speed, &objective, 1, 1, &limit};
    LG_TRY(lg_model_optimize(model, &optimum, &best, &unused));
    options.duration = 0.01;
    options.samples = 2;
    LG_TRY(lg_run_new(model, &options, run));
    lg_expr five = lg_expr_constant(model, 5);
    lg_tones *tones;
    LG_TRY(five < 0 ? five : lg_run_spectrum(*run, five, 0, 0.01, &tones));
    *sum = fitted + best + tones->bins[0].amplitude;
    lg_tones_free(tones);
    return LG_OK;
}

/* The pendulum is thrown down at speeds v, in the lanes of a sweep. Its peak tension is
 * 30 + v^2, and the mean of x over a swing is taken beside that. */
static int find_peak_in_sweep(lg_model *model, lg_run **run, double *peak)
{
    lg_expr tension = 0;
    lg_value x, velocity;
    (void)run;
    LG_TRY(build_pendulum(model, false, &tension));
    LG_TRY(lg_part_member(model, LG_GROUND + 1, "x", 0, NULL, &x));
    LG_TRY(lg_part_member(model, LG_GROUND + 1, "velocity", 0, NULL, &velocity));
    lg_run_options each = lg_run_defaults();
    each.duration = 0.7;
    each.native = LG_NATIVE_NEVER;
    lg_sweep_axis axis = {
        .variable = velocity.at[1].e, .count = 3, .values = (double[]){0, -1, -2}};
    lg_sweep_measure measures[] = {{"peak", .e = tension, .kind = LG_MEASURE_REDUCED,
                                    .reduction = LG_REDUCE_MAX, .from = 0.4, .to = NAN},
                                   {"mean", .e = x.at[0].e, .kind = LG_MEASURE_REDUCED,
                                    .reduction = LG_REDUCE_MEAN, .to = NAN}};
    lg_sweep_options options = lg_sweep_defaults();
    options.run = &each;
    options.axis_count = options.threads = 1;
    options.axes = &axis;
    options.measure_count = 2;
    options.measures = measures;
    lg_sweep *sweep;
    const double *values;
    int status = lg_sweep_new(model, &options, &sweep);
    if (status == LG_OK) {
        lg_sweep_values(sweep, 0, 1, &values);
        *peak = *values - 1;
    }
    lg_sweep_free(sweep);
    return status;
}

/* The orbit of dx/dt = 30 - x. */
static int find_orbit(lg_model *model, lg_run **run, double *level)
{
    lg_value state;
    (void)run;
    int part = lg_model_add(model, "state", 0, NULL, &state);
    LG_TRY(part < 0 ? part : LG_OK);
    lg_expr terms[] = {lg_expr_constant(model, 30), state.at[0].e};
    lg_expr rate = terms[0] < 0 ? terms[0] : lg_expr_apply(model, LG_FN_SUB, 2, terms);
    LG_TRY(rate < 0 ? rate : lg_model_rate(model, terms[1], rate));
    lg_run_options options = lg_run_defaults();
    options.native = LG_NATIVE_NEVER;
    options.setting_count = 1;
    options.settings = &(lg_setting){terms[1], 29};
    lg_orbit_options forced = lg_orbit_defaults();
    forced.run = &options;
    forced.period = &terms[0];
    lg_branch *orbit;
    LG_TRY(lg_model_periodic(model, &forced, &orbit));
    *level = orbit->points->settings->value;
    lg_branch_free(orbit);
    return LG_OK;
}

static int add_solid(lg_model *model, double mass, double x, double z, lg_value *body)
{
    lg_value options[] = {number("mass", mass), number("inertia", 1), triple("position", x, 0, z)};
    return add(model, "body", 3, options, body);
}

/* A link of 1 kg at 1 m is posed, and then brought level. Its inertia is 2 and its weight's torque
 * 10. The regulator of dx/dt = u with Q = 324 and R = 1 has a gain of 18. */
static int find_torques(lg_model *model, lg_run **run, double *sum)
{
    lg_value link, hinge, angle, z;
    (void)run;
    LG_TRY(add_solid(model, 1, 1, 0, &link));
    lg_value limits = {"limits", LG_VALUE_LIST, .count = 2,
                       .items = (lg_value[]){number(NULL, -1), number(NULL, 1)}};
    lg_value options[] = {triple(NULL, 0, 0, 0), link, triple("axis", 0, -1, 0), limits};
    LG_TRY(lg_part_member(model, link.part, "point", 1, (lg_value[]){triple(NULL, -1, 0, 0)},
                          &options[1]));
    LG_TRY(add(model, "revolute", 4, options, &hinge));
    LG_TRY(lg_part_member(model, hinge.part, "angle", 0, NULL, &angle));
    LG_TRY(lg_part_member(model, link.part, "z", 0, NULL, &z));
    LG_TRY(lg_model_set(model, angle.at[0].e, 0.5));
    LG_TRY(lg_model_reach(model, 1, &(lg_setting){z.at[0].e, 0}, 0, NULL));
    double inertia, torque, gain, cost, zero = 0, one = 1, weight = 324, a, b;
    LG_TRY(lg_model_mass_matrix(model, 1, &angle.at[0].e, &inertia));
    LG_TRY(lg_model_inverse_dynamics(model, 1, &angle.at[0].e, &zero, &torque));
    lg_linear plant = {.state_count = 1,
                       .input_count = 1,
                       .output_count = 1,
                       .a = &zero,
                       .b = &one,
                       .c = &one,
                       .d = &zero};
    lg_complex pole;
    LG_TRY(lg_linear_regulator(model, &plant, 0, &weight, &one, &gain, &cost, &pole));
    LG_TRY(lg_linear_response(model, &plant, 0, 1, &pole));
    LG_TRY(lg_linear_discretize(model, &plant, 1, &a, &b, &pole));
    *sum = inertia + torque + gain;
    return LG_OK;
}

/* A cube of 3 kg rests on a hull, and inside a sphere that it may pass through. */
static int find_weight(lg_model *model, lg_run **run, double *weight)
{
    lg_value cube, ghost, shapes[3], contacts, force;
    LG_TRY(add_solid(model, 3, 0, 0.5, &cube));
    LG_TRY(add_solid(model, 1, 0, 0.5, &ghost));
    lg_value box[] = {cube, number("width", 1), number("height", 1), number("depth", 1)};
    lg_value hull[] = {{.type = LG_VALUE_PART, .part = LG_GROUND},
                       triple(NULL, 4, 0, 0),
                       triple(NULL, -4, 4, 0),
                       triple(NULL, -4, -4, 0),
                       triple(NULL, 0, 0, -1)};
    lg_value sphere[] = {ghost, number("radius", 0.1)};
    LG_TRY(add(model, "box", 4, box, &shapes[0]));
    LG_TRY(add(model, "hull", 5, hull, &shapes[1]));
    LG_TRY(add(model, "sphere", 2, sphere, &shapes[2]));
    LG_TRY(add(model, "exclude", 2, (lg_value[]){cube, ghost}, NULL));
    LG_TRY(add(model, "contacts", 3, shapes, &contacts));
    LG_TRY(lg_part_member(model, contacts.part, "force", 0, NULL, &force));
    lg_run_options options = lg_run_defaults();
    options.duration = 0.01;
    options.samples = 2;
    options.native = LG_NATIVE_NEVER;
    LG_TRY(lg_run_new(model, &options, run));
    return lg_run_reduce(*run, force.at[0].e, LG_REDUCE_MAX, 0, 0.01, weight, NULL);
}

typedef int (*scenario)(lg_model *model, lg_run **run, double *answer);

/* A failed allocation must give the error for it, or else the right answer, which is 30. */
static bool scenario_ends_cleanly(scenario find, int dimension)
{
    double gravity[3] = {0};
    gravity[dimension - 1] = -10;
    lg_model *model = lg_model_new(dimension, gravity);
    if (!model) {
        return live == 0;
    }
    lg_run *run = NULL;
    double peak = 0;
    int status = find(model, &run, &peak);
    bool clean = status == LG_OK ? fabs(peak - 30) < 1e-6
                                 : doomed >= 0 && status == LG_NO_MEMORY &&
                                       strstr(lg_model_error(model), "memory");
    if (!clean) {
        printf("status %d, peak %g: %s\n", status, peak, lg_model_error(model));
    }
    lg_run_free(run);
    lg_model_free(model);
    return clean && live == 0;
}

static int fail_each_allocation(scenario find, int dimension)
{
    calls = live = 0;
    int failures = !scenario_ends_cleanly(find, dimension);
    long total = calls;
    for (doomed = 0; doomed < total && failures < 10; doomed++) {
        calls = live = 0;
        if (!scenario_ends_cleanly(find, dimension)) {
            printf("failing allocation %ld of %ld: %ld blocks left\n", doomed, total, live);
            failures++;
        }
    }
    doomed = -1;
    printf("failed each of %ld allocations\n", total);
    return failures + (total == 0);
}

static long allocations_of_run(const struct lg_integrator_ops *method, double step, double *steps)
{
    lg_model *model = lg_model_new(2, (double[]){0, -10});
    lg_integrator integrator = lg_integrator_defaults(method);
    if (lg_integrator_set(&integrator, "step", step) != LG_OK) {
        lg_integrator_set(&integrator, "max_step", step);
    }
    lg_run_options options = lg_run_defaults();
    options.duration = 1;
    options.samples = 2;
    options.native = LG_NATIVE_NEVER;
    options.integrator = &integrator;
    lg_expr tension = 0;
    lg_run *run = NULL;
    calls = 0;
    bool ran = build_pendulum(model, false, &tension) == LG_OK &&
               lg_run_new(model, &options, &run) == LG_OK;
    long allocations = calls;
    *steps = ran ? lg_run_describe(run).steps : 0;
    lg_run_free(run);
    lg_model_free(model);
    return allocations;
}

/* Only the list of checkpoints may grow with the steps, and it grows by doubling. */
static int count_allocations_of_steps(void)
{
    int failures = 0;
    for (int i = 0; lg_integrator_builtin(i); i++) {
        double few = 0, many = 0;
        long before = allocations_of_run(lg_integrator_builtin(i), 1e-2, &few);
        long after = allocations_of_run(lg_integrator_builtin(i), 1e-4, &many);
        printf("method %d: %ld allocations in %g steps, %ld in %g\n", i, before, few, after, many);
        failures += few == 0 || many < 10000 || after > before + 16;
    }
    return failures;
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    int failures = fail_each_allocation(find_peak_tension, 2);
    failures += fail_each_allocation(find_peak_in_sweep, 2);
    failures += fail_each_allocation(find_speeds, 2) + fail_each_allocation(find_orbit, 2);
    failures += fail_each_allocation(find_torques, 3) + fail_each_allocation(find_weight, 3);
    failures += count_allocations_of_steps();
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
