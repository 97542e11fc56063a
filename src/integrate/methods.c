/* The list of built-in integrators, and the options of any integrator. */
#include "integrate/methods.h"

#include "base/sized.h"

#include <math.h>
#include <string.h>

static const lg_integrator_ops *const builtin[] = {
    &lg_dop853, &lg_rk4, &lg_symplectic, &lg_radau, &lg_moreau, &lg_taylor,
};

const lg_integrator_ops *lg_integrator_builtin(int index)
{
    return index >= 0 && (size_t)index < sizeof builtin / sizeof(void *) ? builtin[index] : NULL;
}

const lg_integrator_ops *lg_integrator_find(const char *name)
{
    for (int i = 0; name && lg_integrator_builtin(i); i++) {
        if (strcmp(builtin[i]->name, name) == 0) {
            return builtin[i];
        }
    }
    return NULL;
}

int lg_integrator_flags(const lg_integrator_ops *ops)
{
    bool is_builtin = lg_integrator_find(ops->name) == ops;
    return is_builtin ? ops->flags : ops->flags & (LG_KEEPS_HISTORY | LG_HOLDS_CONSTRAINTS);
}

int lg_integrator_degree(const lg_integrator_ops *ops, void *self)
{
    bool has_entry = ops->size >= (int)LG_SIZE_THROUGH(lg_integrator_ops, degree);
    return has_entry && ops->degree ? ops->degree(self) : LG_MAX_DEGREE;
}

lg_integrator lg_integrator_defaults(const lg_integrator_ops *ops)
{
    lg_integrator integrator = {.ops = ops};
    for (int i = 0; ops && i < ops->option_count; i++) {
        integrator.options[i] = ops->options[i].fallback;
    }
    return integrator;
}

static int option_index(const lg_integrator *integrator, const char *name)
{
    for (int i = 0; integrator->ops && name && i < integrator->ops->option_count; i++) {
        if (strcmp(integrator->ops->options[i].name, name) == 0) {
            return i;
        }
    }
    return LG_NONE;
}

static bool is_allowed(const lg_option *option, double value)
{
    bool bounded = option->least != 0 || option->most != 0;
    if (!isfinite(value) || (bounded && (value < option->least || value > option->most))) {
        return value == option->fallback;
    }
    if (option->kind == LG_OPTION_EVEN) {
        return fmod(value, 2) == 0;
    }
    return option->kind == LG_OPTION_BOOLEAN ? value == 0 || value == 1
                                             : option->kind != LG_OPTION_POSITIVE || value > 0;
}

int lg_integrator_set(lg_integrator *integrator, const char *option, double value)
{
    int i = option_index(integrator, option);
    if (i == LG_NONE || !is_allowed(&integrator->ops->options[i], value)) {
        return LG_INVALID;
    }
    integrator->options[i] = value;
    return LG_OK;
}

double lg_integrator_option(const lg_integrator *integrator, const char *name, double fallback)
{
    int i = option_index(integrator, name);
    return i == LG_NONE ? fallback : integrator->options[i];
}

int lg_integrator_check(const lg_integrator *integrator, lg_error *error)
{
    const lg_integrator_ops *ops = integrator->ops;
    if (!ops) {
        return LG_FAIL(error, LG_INVALID, "the integrator has no method");
    }
    for (int i = 0; i < ops->option_count; i++) {
        if (!is_allowed(&ops->options[i], integrator->options[i])) {
            return LG_FAIL(error, LG_INVALID, "the option '%s' of %s is missing or out of range",
                           ops->options[i].name, ops->name);
        }
    }
    if (!(lg_integrator_option(integrator, "tolerance", 0) > 0) &&
        !(lg_integrator_option(integrator, "step", 0) > 0)) {
        return LG_FAIL(error, LG_INVALID, "%s needs a positive 'tolerance' or 'step'", ops->name);
    }
    return LG_OK;
}

void lg_count_stiffness_test(const lg_problem *problem, const char *method, bool at_limit,
                             int *excess)
{
    enum { PATIENCE = 100 };
    *excess += at_limit ? 1 : -(*excess > 0);
    if (*excess == PATIENCE) {
        lg_error warning;
        lg_error_format(&warning,
                        "the model is stiff, so %s takes very short steps; "
                        "lg.integrator.radau will be quicker",
                        method);
        problem->warn(problem->host, warning.message);
    }
}
