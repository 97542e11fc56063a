/* A plugin that uses the parts of the interface that the shipped ones leave out. Each -D macro
 * gives it one fault. */
#include <lagrange_plugin.h>

#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#ifndef ABI
#define ABI LG_PLUGIN_ABI
#endif
#ifndef NAME
#define NAME "wave"
#endif
#ifndef PARTIAL
#define PARTIAL "cowave(x)"
#endif
#ifndef SHAVES /* the method shortens each step by a rounding */
#define SHAVES 0
#endif
#ifndef STUBBORN /* the method is adaptive, and never asks for a shorter step */
#define STUBBORN 0
#endif
#ifndef METHOD
#define METHOD "quitter"
#endif
#ifndef ENTRY
#define ENTRY lagrange_plugin
#endif
#ifndef RESULT
#define RESULT 0
#endif

static double apply(void *data, const double *arguments)
{
    double (**function)(double) = data;
    return (*function)(arguments[0]);
}

static double gaussian(double x)
{
    return exp(-x * x);
}

static double (*bump)(double) = gaussian, (*stair)(double) = floor;
static double (*sine)(double) = sin, (*cosine)(double) = cos, (*root)(double) = sqrt;

#define FUNCTION(name, partial, data)                                                              \
    {                                                                                              \
        ABI, sizeof(lg_plugin_function), name, 1, (const lg_function_argument[]){{"x", partial}},  \
            apply, data, 0                                                                         \
    }

static const lg_plugin_function functions[] = {
    FUNCTION(NAME, PARTIAL, &sine), FUNCTION("cowave", "-" NAME "(x)", &cosine),
    FUNCTION("root", 0, &root),     FUNCTION("bump", "-2 * x * exp(-x^2)", &bump),
    FUNCTION("stair", "0", &stair),
};

/* A joint that keeps a point at a distance from another. */
static int build_tether(const lg_host *host, lg_builder *builder, void *data)
{
    (void)data;
    host->member(builder, "span", "b - a");
    host->define_number(builder, "dimension", host->dimension(builder));
    host->member(builder, "space", "dimension");
    return host->constraint(builder, "norm(span) - length");
}

/* A mass on a damped spring, in a coordinate, with a steady push. */
static int build_bob(const lg_host *host, lg_builder *builder, void *data)
{
    (void)data;
    host->lagrangian(builder, "v = ddt(x); v^2 / 2");
    host->potential(builder, "x^2 / 2");
    host->dissipation(builder, "drag * v^2 / 2");
    return host->force(builder, "x", "push.x");
}

static int build_and_fail(const lg_host *host, lg_builder *builder, void *data)
{
    host->state(builder, "left_over", "1");
    host->lagrangian(builder, "x^2");
    return data ? host->define(builder, "y", data) : host->fail(host, "no spare parts");
}

static const lg_input tether_inputs[] = {
    {"a", LG_INPUT_POINT, 0, 0, 0},
    {"b", LG_INPUT_POINT, 0, 0, 0},
    {"length", LG_INPUT_CONSTANT, 0, 0.1, 10},
};
static const lg_input bob_inputs[] = {
    {"x", LG_INPUT_SCALAR, 0, 0, 0},
    {"drag", LG_INPUT_CONSTANT, "0", 0, 0},
    {"push", LG_INPUT_VECTOR, "vec(drag, 0)", 0, 0},
};
static const lg_plugin_component components[] = {
    {ABI, sizeof *components, "tether", 3, tether_inputs, 2, build_tether, 0},
    {ABI, sizeof *components, "bob", 3, bob_inputs, 1, build_bob, 0},
    {ABI, sizeof *components, "refuser", 1, bob_inputs, 1, build_and_fail, 0},
    {ABI, sizeof *components, "misspelt", 1, bob_inputs, 1, build_and_fail, "2 * z"},
};

static int create(const lg_problem *problem, const double *options, void **self)
{
    (void)options;
    *self = (void *)problem;
    return 0;
}

static void destroy(void *self)
{
    (void)self;
}

/* Euler's method, until t = 0.5. */
static int attempt(void *self, lg_step *step)
{
    const lg_problem *problem = self;
    for (int i = 0; i < problem->length; i++) {
        step->y_new[i] = step->y[i] + step->h * step->dydt[i];
    }
    step->error = STUBBORN ? fabs(step->h) * 100 : 0;
    step->h_next = step->h;
    step->h = SHAVES ? nextafter(step->h, 0) : step->h;
    return step->t < 0.5 && step->h != 0 ? 0 : problem->fail(problem->host, "out of patience");
}

static const lg_option options[] = {
    {STUBBORN ? "tolerance" : "step", LG_OPTION_POSITIVE, 0.125, 0, 0}};
static const lg_integrator_ops quitter = {
    ABI, sizeof quitter, METHOD, 1, 0, 1, options, create, destroy, .attempt = attempt,
};

/* The Taylor series of y' = k y, to the degree that the option gives. */
typedef struct series {
    int length, degree;
} series;

static int create_series(const lg_problem *problem, const double *values, void **self)
{
    series *made = *self = malloc(sizeof *made);
    if (made) {
        *made = (series){problem->length, (int)values[1]};
    }
    return made ? 0 : -2;
}

static int attempt_series(void *self, lg_step *step)
{
    for (int i = 0; i < ((series *)self)->length; i++) {
        step->y_new[i] = step->y[i] * exp(step->h * step->dydt[i] / step->y[i]);
    }
    step->error = 0;
    return 0;
}

static int degree_of_series(void *self)
{
    return ((series *)self)->degree;
}

static int interpolate_series(void *self, const lg_step *step, double *coefficients)
{
    for (int i = 0; i < ((series *)self)->length; i++) {
        double term = step->y[i];
        for (int k = 0; k <= degree_of_series(self); k++) {
            *coefficients++ = term;
            term *= step->h * step->dydt[i] / step->y[i] / (k + 1);
        }
    }
    return 0;
}

static const lg_option series_options[] = {{"step", LG_OPTION_POSITIVE, 1, 0, 0},
                                           {"degree", LG_OPTION_POSITIVE, 20, 0, 0}};
static const lg_integrator_ops exponential = {ABI,
                                              sizeof exponential,
                                              "exponential",
                                              1,
                                              0,
                                              2,
                                              series_options,
                                              create_series,
                                              free,
                                              attempt_series,
                                              interpolate_series,
                                              .degree = degree_of_series};

static int no_degree(void *self)
{
    (void)self;
    return -1;
}

/* A table that ends where those of 0.1 did, so its last entry is not to be read. It also claims to
 * resolve contacts, which it cannot. */
static const lg_integrator_ops elder = {ABI,
                                        offsetof(lg_integrator_ops, degree),
                                        "elder",
                                        1,
                                        LG_STEPS_CONTACTS,
                                        1,
                                        options,
                                        create,
                                        destroy,
                                        attempt,
                                        .degree = no_degree};

int ENTRY(const lg_host *host)
{
    for (int i = 0; i < 5; i++) {
        host->add_function(host, &functions[i]);
    }
    for (int i = 0; i < 4; i++) {
        host->add_component(host, &components[i]);
    }
    host->add_integrator(host, &quitter);
    host->add_integrator(host, &exponential);
    host->add_integrator(host, &elder);
    return RESULT;
}
