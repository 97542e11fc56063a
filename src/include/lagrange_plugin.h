/* The plugin interface of lagrange.
 *
 * This header includes nothing and defines no macro, so LuaJIT's ffi.cdef reads it as it is.
 * A callback that returns a status returns 0 for success, a positive number where a shorter step
 * may succeed, and a negative number to stop. Pass on a negative status from the host unchanged. */
#pragma once

enum { LG_PLUGIN_ABI = 1 };

/* ---- Integrators ---- */

/* The equations dy/dt = f(t, y) that the host asks an integrator to solve. y holds the positions,
 * the velocities and the first-order states, in that order. The host projects each step onto the
 * constraints, finds events, and takes samples. */
typedef struct lg_problem {
    int abi, size;
    int length; /* of y */
    int positions, velocities;
    void *host; /* the first argument of the functions below */
    int (*derivative)(void *host, double t, const double *y, double *dydt);
    /* allowed[i] = the error that the tolerance allows in y[i], in a step of h to y_new. */
    void (*allowance)(void *host, double h, const double *y_new, double *allowed);
    /* Takes out of an error estimate, in place, what projection will remove. It acts near a
     * singular position only, at the state of the latest call of `derivative`. */
    void (*filter)(void *host, double *error);
    void (*warn)(void *host, const char *message); /* shown once a run */
    int (*fail)(void *host, const char *message);  /* sets the cause; returns a negative status */
    const struct lg_engine *engine;                /* the host's own; opaque to plugins */
} lg_problem;

/* One try at a step from (t, y). */
typedef struct lg_step {
    double t;
    double h; /* negative on a backward run; the method may shorten it */
    const double *y;
    const double *dydt; /* f(t, y) */
    int restart;        /* nonzero if y does not continue the method's last step smoothly */
    double *y_new;      /* out */
    double error;       /* out: the estimate over the allowance; above 1, the step is refused */
    double h_next;      /* out, adaptive methods: the step to try next, after either outcome */
    /* For `interpolate`: y_new is by then projected, and this is f(t + h, y_new). */
    const double *dydt_new;
} lg_step;

enum lg_option_kind { LG_OPTION_NUMBER, LG_OPTION_POSITIVE, LG_OPTION_BOOLEAN, LG_OPTION_EVEN };

/* The host itself reads the options named "tolerance", "max_step", "step" and "project". A method
 * has either "tolerance", and adapts its steps, or "step". */
typedef struct lg_option {
    const char *name;
    int kind;
    double fallback;    /* NaN: the option is required */
    double least, most; /* both zero: any finite value of the kind */
} lg_option;

enum lg_integrator_flags {
    /* The method keeps a history that is not in its `memory`: replays start where it restarts. */
    LG_KEEPS_HISTORY = 1,
    /* A built-in method resolves the contacts within its steps. No other method can see them, so
     * for any other the host locates them, whatever this flag says. */
    LG_STEPS_CONTACTS = 2,
    /* The method's steps end on the constraints; the host projects the samples only. */
    LG_HOLDS_CONSTRAINTS = 4,
};

/* The degree of a step's polynomial where a method gives none, and the range that it may give. */
enum { LG_MAX_DEGREE = 7, LG_LOWEST_DEGREE = 3, LG_HIGHEST_DEGREE = 255 };

typedef struct lg_integrator_ops {
    int abi, size;
    const char *name;
    int order;
    int flags;
    int option_count; /* at most 16 */
    const lg_option *options;
    /* Required. `problem` and `options` outlive *self. After a failure, `destroy` is still called
     * if *self is not null. */
    int (*create)(const lg_problem *problem, const double *options, void **self);
    /* Required. */
    void (*destroy)(void *self);
    /* Required. It allocates nothing, and the same calls give the same bits. */
    int (*attempt)(void *self, lg_step *step);
    /* Optional, by default a cubic Hermite. After an accepted attempt, writes
     * y[i](t + s h) = sum over k of coefficients[i * (degree + 1) + k] s^k.
     * It may be skipped, so later steps must not depend on it. */
    int (*interpolate)(void *self, const lg_step *step, double *coefficients);
    /* Optional. The plain bytes that carry over from step to step; checkpoints copy them. */
    void *(*memory)(void *self, int *bytes);
    /* Optional, by default LG_MAX_DEGREE. The degree of `interpolate`, asked after `create`. */
    int (*degree)(void *self);
} lg_integrator_ops;

/* ---- Formulas ----
 *
 * A plugin writes expressions as text, as a script would: numbers, names, + - * / ^ %, brackets,
 * a.x, and calls of lagrange's operations (sin, max, ifelse, ddt, vec, dot, norm...) and of the
 * plugin's own functions. Definitions may come first: "u = b * x; u / (1 + u^2)". */

/* ---- Functions ---- */

typedef struct lg_function_argument {
    const char *name;
    /* Optional: the partial derivative by this argument, as a formula of the arguments. The host
     * differentiates it in turn for the higher derivatives. */
    const char *partial;
} lg_function_argument;

typedef struct lg_plugin_function {
    int abi, size;
    const char *name;
    int argument_count; /* from 1 to 16 */
    const lg_function_argument *arguments;
    /* Required. Pure and thread-safe; NaN where the function has no value. */
    double (*evaluate)(void *data, const double *arguments);
    void *data;              /* optional */
    const char *definitions; /* optional: "u = b * x; w = atan(u);" for every partial to use */
} lg_plugin_function;

/* ---- Components ---- */

enum { LG_MAX_INPUTS = 11, LG_MAX_MEMBERS = 12 };

enum lg_input_kind {
    LG_INPUT_CONSTANT, /* a number, or an expression of parameters */
    LG_INPUT_SCALAR,   /* any scalar expression */
    LG_INPUT_VECTOR,
    LG_INPUT_POINT, /* a point of a body, a body's centre, or a place in the ground */
};

/* An entry of a component's option table. Formulas know it by its name. */
typedef struct lg_input {
    const char *name;
    int kind;
    const char *fallback; /* a formula of the inputs before it; null: the input is required */
    double least, most;   /* of a constant; both zero: any finite value */
} lg_input;

typedef struct lg_host lg_host;
typedef struct lg_builder lg_builder;

typedef struct lg_plugin_component {
    int abi, size;
    const char *name;
    int input_count; /* at most LG_MAX_INPUTS */
    const lg_input *inputs;
    int positional_count; /* so many of the first inputs may be given by position */
    /* Required. Writes one instance into a model, through the host's functions. */
    int (*build)(const lg_host *host, lg_builder *builder, void *data);
    void *data; /* optional */
} lg_plugin_component;

/* ---- The host ---- */

/* A host is valid during the call that it is passed to. Each of its functions returns 0 or a
 * negative status, and the host remembers the first failure, so a plugin need not test them. */
struct lg_host {
    int abi, size;
    /* Sets the cause of a failure, and returns a negative status. */
    int (*fail)(const lg_host *host, const char *message);

    /* For lagrange_plugin. The tables, and all that they point to, must be static. */
    int (*add_function)(const lg_host *host, const lg_plugin_function *function);
    int (*add_component)(const lg_host *host, const lg_plugin_component *component);
    int (*add_integrator)(const lg_host *host, const lg_integrator_ops *integrator);

    /* For a component's `build`. Every text but a name is a formula, which knows the inputs,
     * `time`, and `enabled`: 1 while the part is enabled, else 0. */
    int (*dimension)(const lg_builder *builder); /* returns 2 or 3 */
    int (*define)(lg_builder *builder, const char *name, const char *value);
    int (*define_number)(lg_builder *builder, const char *name, double value);
    /* Defines the name, and makes it a member of the part, which scripts read as part.name. */
    int (*member)(lg_builder *builder, const char *name, const char *value);
    /* Adds a first-order state, as a member. Its rate may use the state itself. */
    int (*state)(lg_builder *builder, const char *name, const char *initial);
    int (*rate)(lg_builder *builder, const char *state, const char *rate);
    /* By virtual work: a scalar on an expression of coordinates, or a vector on a position. */
    int (*force)(lg_builder *builder, const char *where, const char *force);
    /* A force against the velocity `slip`, which is linear in the velocities. */
    int (*resistance)(lg_builder *builder, const char *slip, const char *force);
    int (*lagrangian)(lg_builder *builder, const char *term);
    int (*potential)(lg_builder *builder, const char *term);
    int (*dissipation)(lg_builder *builder, const char *term);
    /* Holds a scalar or a vector at zero. The part then has all the members of a constraint. */
    int (*constraint)(lg_builder *builder, const char *value);
};

/* The one entry point of a plugin. It adds what the plugin offers, and returns 0. */
__attribute__((visibility("default"))) int lagrange_plugin(const lg_host *host);
