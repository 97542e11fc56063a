/* The smallest useful integrator: Heun's method of order 2, as lg.integrator.heun{ step }.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags lagrange) heun.c -o heun.so
 */
#include <lagrange_plugin.h>

#include <math.h>
#include <stdlib.h>

typedef struct heun {
    const lg_problem *problem;
    double slope[]; /* at the end of an Euler step */
} heun;

static int create(const lg_problem *problem, const double *options, void **data)
{
    (void)options;
    heun *self = *data = malloc(sizeof *self + (size_t)problem->length * sizeof(double));
    if (!self) {
        return problem->fail(problem->host, "out of memory");
    }
    self->problem = problem;
    return 0;
}

static int attempt(void *data, lg_step *step)
{
    heun *self = data;
    const lg_problem *problem = self->problem;
    for (int i = 0; i < problem->length; i++) {
        step->y_new[i] = step->y[i] + step->h * step->dydt[i];
    }
    int status = problem->derivative(problem->host, step->t + step->h, step->y_new, self->slope);
    for (int i = 0; i < problem->length && status == 0; i++) {
        step->y_new[i] = step->y[i] + step->h * (step->dydt[i] + self->slope[i]) / 2;
    }
    step->error = 0;
    return status;
}

static const lg_option options[] = {{"step", LG_OPTION_POSITIVE, NAN, 0, 0}};

static const lg_integrator_ops ops = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_integrator_ops),
    .name = "heun",
    .order = 2,
    .option_count = 1,
    .options = options,
    .create = create,
    .destroy = free,
    .attempt = attempt,
};

int lagrange_plugin(const lg_host *host)
{
    return host->add_integrator(host, &ops);
}
