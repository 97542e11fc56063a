/* The host's side of lg_problem: what an integrator may ask of a motion. */
#include "sim/loop.h"

static int derivative(void *host, double t, const double *y, double *dydt)
{
    lg_motion *motion = host;
    int status = motion->method.flags & LG_USES_JACOBIAN
                     ? lg_dynamics_derivative(&motion->dynamics, t, y, dydt)
                     : lg_dynamics_stage(&motion->dynamics, t, y, dydt);
    double cancellation = motion->dynamics.report.cancellation;
    lg_singular_note_stages(&motion->singular, cancellation, cancellation);
    return status;
}

static void allowance(void *host, double h, const double *y_new, double *allowed)
{
    lg_motion *motion = host;
    lg_accuracy_allow(&motion->accuracy, &motion->dynamics, lg_singular_tolerance(motion), h, y_new,
                      allowed);
}

static void filter(void *host, double *error)
{
    lg_singular_filter(host, error);
}

static void warn(void *host, const char *message)
{
    const lg_motion *motion = host;
    if (motion->listener.warn) {
        motion->listener.warn(motion->listener.self, message);
    }
}

static int fail(void *host, const char *message)
{
    return LG_FAIL(&((lg_motion *)host)->error, LG_FAILED, "%s", message);
}

int lg_method_create(lg_motion *motion)
{
    const lg_system *system = motion->system;
    motion->method.engine = (struct lg_engine){.dynamics = &motion->dynamics,
                                               .contacts = motion->contacts,
                                               .fades = &motion->singular.kept.fades,
                                               .most = &motion->singular.most,
                                               .least = &motion->singular.least};
    motion->method.problem = (lg_problem){.abi = LG_PLUGIN_ABI,
                                          .size = sizeof(lg_problem),
                                          .length = system->length,
                                          .positions = system->positions,
                                          .velocities = system->velocities,
                                          .host = motion,
                                          .derivative = derivative,
                                          .allowance = allowance,
                                          .filter = filter,
                                          .warn = warn,
                                          .fail = fail,
                                          .engine = &motion->method.engine};
    motion->error.message[0] = '\0';
    int status = motion->method.ops->create(
        &motion->method.problem, motion->setup->integrator.options, &motion->method.self);
    if (status == LG_NO_MEMORY) {
        return lg_no_memory(&motion->error);
    }
    if (status != LG_OK && motion->error.message[0] == '\0') {
        lg_error_format(&motion->error, "the integrator %s could not start",
                        motion->method.ops->name);
    }
    LG_TRY(status > 0 ? LG_FAILED : status);
    int degree = lg_integrator_degree(motion->method.ops, motion->method.self);
    if (degree < LG_LOWEST_DEGREE || degree > LG_HIGHEST_DEGREE) {
        return LG_FAIL(&motion->error, LG_INVALID,
                       "the integrator %s gives its degree as %d, not from %d to %d",
                       motion->method.ops->name, degree, LG_LOWEST_DEGREE, LG_HIGHEST_DEGREE);
    }
    lg_path *path = &motion->trial.path;
    *path = (lg_path){
        .length = system->length, .terms = degree + 1, .banks = motion->dynamics.banks.at};
    LG_TRY(lg_jointed_create(motion));
    int room = motion->jointed.self ? path->terms + lg_jointed_terms(motion) : path->terms;
    path->coefficients = LG_TAKE(&motion->pool, double, (size_t)path->length *room);
    LG_NEED_MEMORY(&motion->error, path->coefficients);
    motion->method.engine.terms = path->terms;
    if (!motion->contacts || (motion->method.flags & LG_STEPS_CONTACTS)) {
        return LG_OK;
    }
    motion->method.other.ops = &lg_fine_moreau;
    return lg_fine_moreau.create(&motion->method.problem, NULL, &motion->method.other.self);
}
