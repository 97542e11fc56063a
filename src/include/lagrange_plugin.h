/* The plugin interface of lagrange.
 *
 * This header includes nothing and defines no macro, so LuaJIT's ffi.cdef reads it as it is.
 * A callback that returns a status returns 0 for success, a positive number where a shorter step
 * may succeed, and a negative number to stop. Pass on a negative status from the host unchanged.
 */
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

enum lg_option_kind { LG_OPTION_NUMBER, LG_OPTION_POSITIVE, LG_OPTION_BOOLEAN };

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
    /* The method resolves impacts and friction within its steps; the host does not locate them. */
    LG_STEPS_CONTACTS = 2,
    /* The method's steps end on the constraints; the host projects the samples only. */
    LG_HOLDS_CONSTRAINTS = 4,
};

enum { LG_MAX_DEGREE = 7 };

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
     * y[i](t + s h) = sum over k of coefficients[i * (LG_MAX_DEGREE + 1) + k] s^k.
     * It may be skipped, so later steps must not depend on it. */
    int (*interpolate)(void *self, const lg_step *step, double *coefficients);
    /* Optional. The plain bytes that carry over from step to step; checkpoints copy them. */
    void *(*memory)(void *self, int *bytes);
} lg_integrator_ops;
