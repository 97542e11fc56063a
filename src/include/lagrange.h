/* The C interface of lagrange: build a model, run it, read the results.
 *
 * This header includes nothing and defines no macro, so LuaJIT's ffi.cdef reads it as it is.
 * Indices start at 0. A function that returns a status, an index or a count returns a negative
 * status when it fails, and lg_model_error then gives the cause. A model and its runs belong to
 * one thread at a time.
 *
 * Options and descriptions may gain fields at their end, so they cross the interface with their
 * size. The inline functions here pass it; from an FFI, call the functions that they call. All
 * other structures are fixed. */
#pragma once
#pragma GCC visibility push(default)

/* The release that this header belongs to. */
enum { LG_VERSION_MAJOR = 0, LG_VERSION_MINOR = 2, LG_VERSION_PATCH = 0 };

enum lg_status {
    LG_OK = 0,
    LG_RETRY = 1,    /* inside a run only: a shorter step may succeed */
    LG_INVALID = -1, /* the input makes no sense */
    LG_NO_MEMORY = -2,
    LG_FAILED = -3,      /* the computation cannot go on */
    LG_INTERRUPTED = -4, /* the observer asked to stop */
};

typedef struct lg_model lg_model;
typedef struct lg_run lg_run;
typedef struct lg_now lg_now;

/* An expression of one model. It lives as long as the model does. */
typedef int lg_expr;

/* ---- Models ---- */

/* How a long computation talks to its caller. Either function may be null. */
typedef struct lg_observer {
    void *context;
    /* Called some tens of times a second with the fraction done; nonzero interrupts. */
    int (*poll)(void *context, double fraction);
    void (*warn)(void *context, const char *message);
} lg_observer;

/* An action in C. `context` is the observer's. Nonzero fails the run. */
typedef int (*lg_action_function)(void *context, void *data, lg_now *now);

/* gravity has `dimension` components, 2 or 3, or is null. Returns null when out of memory. */
lg_model *lg_model_new(int dimension, const double *gravity);
/* Runs keep their model alive, so the two may be freed in any order. */
void lg_model_free(lg_model *model);
const char *lg_model_error(const lg_model *model);
void lg_model_observe(lg_model *model, const lg_observer *observer);
int lg_model_dimension(const lg_model *model);
/* About how much memory the model holds, for a garbage collector. It takes constant time. */
double lg_model_bytes(const lg_model *model);

/* ---- Values ---- */

enum { LG_PLAIN = -1 };

/* An expression, or the plain `number` where e is LG_PLAIN. Plain numbers belong to no model. */
typedef struct lg_scalar {
    lg_expr e;
    double number;
} lg_scalar;

enum lg_value_type {
    LG_VALUE_NONE,    /* left out */
    LG_VALUE_SCALAR,  /* at[0] */
    LG_VALUE_VECTOR,  /* at[0 .. count), with a count of 2 or 3 */
    LG_VALUE_POINT,   /* a vector in world axes that is fixed in the body `part` */
    LG_VALUE_PART,    /* part */
    LG_VALUE_BOOLEAN, /* count is 0 or 1 */
    LG_VALUE_TEXT,    /* text */
    LG_VALUE_LIST,    /* items[0 .. count); each may have a key */
    LG_VALUE_ACTION   /* action */
};

/* An argument or a result: what a script can write. A list of scalars serves as a vector, and a
 * body as its centre. An entry whose key is a variable is given as a list of the two. Nothing that
 * an argument points to is used after the call. The items or text of a result last until the next
 * call on the model. */
typedef struct lg_value {
    const char *key; /* null for a positional argument or item */
    int type;
    int count;
    int part;
    union {
        lg_scalar at[3];
        const char *text;
        const struct lg_value *items;
        struct {
            lg_action_function function;
            void *data;
        } action;
    };
} lg_value;

/* ---- Expressions ---- */

/* On scalars, except where a comment says otherwise. New operations are added at the end. */
enum lg_operation {
    LG_FN_ADD, /* vectors too */
    LG_FN_SUB, /* vectors too */
    LG_FN_MUL, /* a vector and a scalar too */
    LG_FN_DIV, /* a vector by a scalar too */
    LG_FN_POW,
    LG_FN_MOD,
    LG_FN_NEG, /* a vector too */
    LG_FN_SIN,
    LG_FN_COS,
    LG_FN_TAN,
    LG_FN_ASIN,
    LG_FN_ACOS,
    LG_FN_ATAN, /* (x) or (y, x) */
    LG_FN_SINH,
    LG_FN_COSH,
    LG_FN_TANH,
    LG_FN_EXP,
    LG_FN_LOG, /* (x) or (x, base) */
    LG_FN_SQRT,
    LG_FN_ABS,
    LG_FN_SIGN,
    LG_FN_FLOOR,
    LG_FN_MIN,      /* one or more */
    LG_FN_MAX,      /* one or more */
    LG_FN_IFELSE,   /* (c, a, b); a and b may be vectors */
    LG_FN_DDT,      /* a vector too */
    LG_FN_DIFF,     /* (e, variable); e may be a vector */
    LG_FN_VEC,      /* (x, y[, z]), or anything that serves as a vector */
    LG_FN_DOT,      /* vectors */
    LG_FN_CROSS,    /* vectors; a scalar in the plane */
    LG_FN_NORM,     /* a vector */
    LG_FN_ROTATION, /* (axis, angle): a list of the quaternion's w, x, y, z */
    LG_FN_ASINH,
    LG_FN_ACOSH,
    LG_FN_ATANH,
    LG_FN_ERF,
    LG_FN_HYPOT, /* (x, y) */
    /* (e, variable): the change of e along a run with a parameter or an initial value; e may be a
     * vector. Runs and sweeps read it, and nothing else may hold it. */
    LG_FN_SENSITIVITY
};

/* "add", "sin", "ifelse"; null past the last. */
const char *lg_operation_name(int operation);
/* Plain arguments give a plain result and add nothing to the model, so any model serves for them.
 * If any argument holds an expression, every component of the result is one. */
int lg_apply(lg_model *model, int operation, int count, const lg_value *arguments,
             lg_value *result);

/* Shorter forms for scalars. Each returns an expression, or a negative status. */
lg_expr lg_expr_constant(lg_model *model, double value);
lg_expr lg_expr_apply(lg_model *model, int operation, int count, const lg_expr *operands);
/* 1, with its value, if e is a constant; else 0. */
int lg_expr_number(lg_model *model, lg_expr e, double *value);
/* The variables that e holds, as a list. */
int lg_expr_variables(lg_model *model, lg_expr e, lg_value *result);

/* A label has names, such as "rod1.tension", for what was read from the model or its parts. */
enum lg_text_format { LG_FORMAT_TEXT, LG_FORMAT_LATEX, LG_FORMAT_LABEL, LG_FORMAT_LATEX_LABEL };

/* A scalar or vector as text, cut after about `limit` characters unless that is 0. Null on failure.
 * The text lasts until the next call on the model. */
const char *lg_value_text(lg_model *model, const lg_value *value, int format, int limit);

/* ---- Functions through points ---- */

/* It belongs to no model, and serves in any number of them. */
typedef struct lg_spline lg_spline;

/* Degree 3: the not-a-knot cubic spline. Degree 1: straight lines, constant beyond the ends. xs
 * must rise. `model` only receives the cause of a failure. */
int lg_spline_new(lg_model *model, int degree, int count, const double *xs, const double *ys,
                  lg_spline **made);
/* Models that use it keep it alive. */
void lg_spline_free(lg_spline *spline);
double lg_spline_at(const lg_spline *spline, double x);
lg_expr lg_spline_apply(lg_model *model, lg_spline *spline, lg_expr x);
/* The same function of x, through points that are expressions of parameters. */
lg_expr lg_spline_through(lg_model *model, int degree, int count, const lg_expr *xs,
                          const lg_expr *ys, lg_expr x);

/* What a cubic spline does beyond its first and last points: its end pieces go on, it repeats, or
 * it keeps the value or the slope of that end. A periodic one must end where it starts. */
enum lg_spline_ends { LG_ENDS_CUBIC, LG_ENDS_PERIODIC, LG_ENDS_CONSTANT, LG_ENDS_LINEAR };

/* lg_spline_new and lg_spline_through of degree 3, with a choice of ends. */
int lg_spline_new_with_ends(lg_model *model, int ends, int count, const double *xs,
                            const double *ys, lg_spline **made);
lg_expr lg_spline_through_with_ends(lg_model *model, int ends, int count, const lg_expr *xs,
                                    const lg_expr *ys, lg_expr x);

/* ---- Parts ---- */

/* Parts are numbered from LG_GROUND. A number is never used again. */
enum { LG_GROUND = 0 };

/* How a script calls a kind of part. */
enum lg_call_style {
    LG_CALL_TABLE,     /* m:rod{ a, b, length = 1 } */
    LG_CALL_ARGUMENTS, /* m:force(where, f[, { name = "wind" }]) */
    LG_CALL_ON_BODY    /* b:circle{ radius = 1 }; the body is the first positional argument */
};

typedef struct lg_kind_info {
    const char *name;
    int style;
    int positional_count; /* the most it takes; -1 for any number */
    /* Null, or the key that takes a function of one expression. Its value is a list of two: a
     * variable from lg_model_argument, and the function's value at that variable. */
    const char *function_key;
} lg_kind_info;

/* The kinds of part, by index; past the last, `name` is null. */
lg_kind_info lg_kind_describe(int index);
/* Adds a part, such as a "particle" or a "rod", from positional and keyed arguments, and checks
 * them all. Returns its number. `result`, if not null, gets what a script receives: the part, or
 * the variable of a parameter, coordinate or state. A failure leaves the model as it was. */
int lg_model_add(lg_model *model, const char *kind, int count, const lg_value *arguments,
                 lg_value *result);
/* A new coordinate that is no part of the model until lg_model_add takes it; see function_key. */
lg_expr lg_model_argument(lg_model *model);

/* The part that a value stands for: a part, or the variable of a parameter, coordinate or state. */
int lg_model_part_of(lg_model *model, const lg_value *value);
int lg_model_remove(lg_model *model, int part);
int lg_model_enable(lg_model *model, int part, int enabled);
/* A list of the parts in order of creation, without the ground and without lone variables. */
int lg_model_parts(lg_model *model, lg_value *result);
/* The part or variable of that name, or LG_VALUE_NONE. It fails if several have the name. */
int lg_model_find(lg_model *model, const char *name, lg_value *result);

typedef struct lg_part_info {
    const char *name, *kind; /* they last as long as the model; null if there is no such part */
    int removed, enabled;
    int is_body; /* the ground and particles too */
} lg_part_info;

lg_part_info lg_part_describe(const lg_model *model, int part);

enum lg_member_type { LG_MEMBER_NONE, LG_MEMBER_FIELD, LG_MEMBER_METHOD };

/* A rod's "tension" is a field, and its "force" a method. */
int lg_part_member_type(const lg_model *model, int part, const char *name);
/* The names of a part's members by index, then null. */
const char *lg_part_member_name(const lg_model *model, int part, int index);
/* Reads a field, with no arguments, or calls a method. An unknown name gets a suggestion. */
int lg_part_member(lg_model *model, int part, const char *name, int count,
                   const lg_value *arguments, lg_value *result);

/* ---- Variables, and quantities of the whole model ---- */

lg_expr lg_model_time(const lg_model *model);
/* "time", "parameter", "coordinate", "velocity", "acceleration", "state", "rate", "reaction",
 * "sensitivity" or "flag"; null if e is no variable. */
const char *lg_variable_kind(const lg_model *model, lg_expr e);
/* As it was given, or "bead.x", or "ddt(bead.x)"; null if e is no variable. It lasts until the next
 * call on the model. */
const char *lg_variable_name(lg_model *model, lg_expr e);
/* A list of the parameters, coordinates, velocities and states, in order of creation. */
int lg_model_variables(lg_model *model, lg_value *result);
/* Defines d state/dt, or replaces the definition. */
int lg_model_rate(lg_model *model, lg_expr state, lg_expr rate);
/* Changes a parameter, or the initial value of a coordinate, velocity or state. */
int lg_model_set(lg_model *model, lg_expr variable, double value);
/* A vector of numbers or of expressions of parameters. It must be set before any body is added. */
int lg_model_set_gravity(lg_model *model, const lg_value *gravity);

enum lg_quantity {
    LG_QUANTITY_ENERGY,
    LG_QUANTITY_KINETIC_ENERGY,
    LG_QUANTITY_POTENTIAL_ENERGY,
    LG_QUANTITY_MOMENTUM,
    LG_QUANTITY_ANGULAR_MOMENTUM, /* about the point `about`, or the origin if that is null */
    LG_QUANTITY_GRAVITY
};

int lg_model_quantity(lg_model *model, int quantity, const lg_value *about, lg_value *result);

/* ---- The initial state ---- */

/* A number for a parameter, coordinate, velocity or state, or for a joint's "angle" or "offset" or
 * the rate of that. The joints are set after the rest, by moving what they carry. */
typedef struct lg_setting {
    lg_expr variable;
    double value;
} lg_setting;

/* lg_model_set for each, or for none if one is refused. */
int lg_model_set_all(lg_model *model, int count, const lg_setting *settings);
/* The whole initial state, parameters included. Returns its length; with null `settings`, the most
 * that can be. Velocities that were left out stay out if the model cannot be solved for them. */
int lg_model_snapshot(lg_model *model, lg_setting *settings);
/* values[i] = expressions[i] at the initial state, accelerations and reactions included. */
int lg_model_value(lg_model *model, int count, const lg_expr *expressions, double *values);
/* Moves the initial state the least distance onto the constraints; `hold` keep their values. */
int lg_model_assemble(lg_model *model, int hold_count, const lg_expr *hold);
/* The same, and gives the goals their values. A goal's `variable` may be any expression. */
int lg_model_reach(lg_model *model, int goal_count, const lg_setting *goals, int hold_count,
                   const lg_expr *hold);
int lg_model_degrees_of_freedom(lg_model *model, int *independent, int *redundant);

/* These three work at the initial state, in `count` independent expressions of position. A matrix
 * is written by rows, with a column for each coordinate. */
int lg_model_mass_matrix(lg_model *model, int count, const lg_expr *coordinates, double *matrix);
/* An expression that is linear in the velocities is differentiated by the coordinates' rates. */
int lg_model_jacobian(lg_model *model, int rows, const lg_expr *expressions, int count,
                      const lg_expr *coordinates, double *matrix);
/* The generalized forces to add to the model's own, for these accelerations. */
int lg_model_inverse_dynamics(lg_model *model, int count, const lg_expr *coordinates,
                              const double *accelerations, double *forces);

/* ---- Integrators ---- */

/* A method, and the values of its options in the order that its table lists them. */
typedef struct lg_integrator {
    const struct lg_integrator_ops *ops;
    double options[16];
} lg_integrator;

/* The built-in methods by index, then null. */
const struct lg_integrator_ops *lg_integrator_builtin(int index);
/* The built-in method of that name, or null. */
const struct lg_integrator_ops *lg_integrator_find(const char *name);
/* A method with its default options. An option with no default is NaN until it is set. */
lg_integrator lg_integrator_defaults(const struct lg_integrator_ops *ops);
/* LG_INVALID if there is no such option or the value is outside its range. */
int lg_integrator_set(lg_integrator *integrator, const char *option, double value);

/* ---- Runs ---- */

enum lg_native_choice { LG_NATIVE_AUTO, LG_NATIVE_ALWAYS, LG_NATIVE_NEVER };

/* Start from lg_run_defaults(). Nothing that it points to is used after lg_run_new returns. */
typedef struct lg_run_options {
    int size; /* of this structure, so that it can grow */
    double start, duration;
    const lg_integrator *integrator; /* null: dop853 with its defaults */
    int samples;                     /* evenly spaced, both ends included, unless `times` is set */
    const double *times;             /* `samples` times, in the run's order */
    int setting_count;
    const lg_setting *settings;
    int disable_count;
    const int *disable; /* parts */
    int assemble;       /* nonzero: assemble after the settings */
    int hold_count;
    const lg_expr *hold;
    int native; /* lg_native_choice */
} lg_run_options;

typedef struct lg_run_info {
    double start_time, end_time;
    double steps, rejected, evaluations, seconds;
    int native;
    int stopped;    /* by an action */
    int part_count; /* the model's, when the run began */
    int impact_count, event_count;
    double bytes; /* about how much memory it holds */
    int jump_count;
    double stepped; /* the time through which contacts were stepped, in place of exact motion */
} lg_run_info;

enum lg_record_kind { LG_RECORD_IMPACT, LG_RECORD_EVENT, LG_RECORD_JUMP, LG_RECORD_KINDS };

/* One gap that took an impulse, one firing of an event, or one jump of the velocities at a switch
 * in `part`, a term of the Lagrangian or a constraint. */
typedef struct lg_record {
    double time;
    int part;
    int has_point; /* for contacts of shapes */
    double impulse;
    double point[3];
} lg_record;

/* LG_IMPULSE reads a reaction as the impulse that it gave during the impact or jump. */
enum lg_side { LG_BEFORE, LG_AFTER, LG_IMPULSE };

enum lg_rows {
    LG_ROWS_SAMPLES,
    LG_ROWS_JUMPS,  /* the samples, and both sides of every impact, event and jump, in order */
    LG_ROWS_FIRINGS /* just after each firing of one part */
};

enum lg_reduction {
    LG_REDUCE_MAX,
    LG_REDUCE_MIN,
    LG_REDUCE_MEAN,
    LG_REDUCE_RMS,
    LG_REDUCE_INTEGRAL
};

void lg_run_options_init(lg_run_options *options, int size);

static inline lg_run_options lg_run_defaults(void)
{
    lg_run_options options;
    lg_run_options_init(&options, sizeof options);
    return options;
}
/* If the run fails on its way, *run still holds what was computed;
 * otherwise it is null on failure. */
int lg_run_new(lg_model *model, const lg_run_options *options, lg_run **run);
void lg_run_free(lg_run *run);
/* Goes on from the end, with the same spacing of samples. */
int lg_run_extend(lg_run *run, double duration, int setting_count, const lg_setting *settings);
void lg_run_get_info(const lg_run *run, lg_run_info *info, int size);

static inline lg_run_info lg_run_describe(const lg_run *run)
{
    lg_run_info info;
    lg_run_get_info(run, &info, sizeof info);
    return info;
}
/* Whether the part was in the model when the run began. */
int lg_run_has_part(const lg_run *run, int part);

/* values[i * count + k] = expressions[k] at times[i]; at an impact or event, just after it. */
int lg_run_at(lg_run *run, int time_count, const double *times, int count,
              const lg_expr *expressions, double *values);
/* The length of a series. `part` matters for LG_ROWS_FIRINGS only. */
int lg_run_row_count(const lg_run *run, int rows, int part);
int lg_run_series(lg_run *run, lg_expr e, int rows, int part, double *values);
/* Over [from, to], between the samples too. `time`, if not null, gets the time of an extreme. */
int lg_run_reduce(lg_run *run, lg_expr e, int reduction, double from, double to, double *value,
                  double *time);
/* The largest |e - e at the start| over the samples. */
int lg_run_drift(lg_run *run, lg_expr e, double *drift);
/* values[i] = e at `time`, with each variables[k] replaced by columns[k][i]. Derived parameters
 * follow; accelerations and reactions keep their values. */
int lg_run_scan(lg_run *run, double time, lg_expr e, int variable_count, const lg_expr *variables,
                const double *const *columns, int length, double *values);
/* The whole state, parameters included. Returns its length; with null `settings`, only that. */
int lg_run_snapshot(lg_run *run, double time, lg_setting *settings);

int lg_run_record(const lg_run *run, int kind, int index, lg_record *record);
int lg_run_record_values(lg_run *run, int kind, int index, int side, int count,
                         const lg_expr *expressions, double *values);

/* ---- Inside an action ---- */

double lg_now_time(const lg_now *now);
int lg_now_get(lg_now *now, int count, const lg_expr *expressions, double *values);
int lg_now_set(lg_now *now, lg_expr variable, double value);
int lg_now_enable(lg_now *now, int part, int enabled);
int lg_now_stop(lg_now *now);

/* ---- Sweeps ---- */

/* The results of a grid of runs, its members. They are numbered from 0, with the last axis varying
 * fastest. A sweep keeps nothing of its model. */
typedef struct lg_sweep lg_sweep;

typedef struct lg_sweep_axis {
    const char *name; /* null: the variable's */
    lg_expr variable;
    int count;
    const double *values;
} lg_sweep_axis;

enum lg_measure_kind {
    LG_MEASURE_FINAL,
    LG_MEASURE_REDUCED, /* by `reduction` */
    LG_MEASURE_FIRINGS, /* just after each firing of `part` */
    LG_MEASURE_LYAPUNOV /* the exponent of index `part`, from 0; it has no `e` and no `to` */
};

typedef struct lg_sweep_measure {
    const char *name;
    lg_expr e;
    int kind, reduction, part;
    double from, to; /* the times that count, unless it is final; NaN: the run's start or end */
} lg_sweep_measure;

/* Start from lg_sweep_defaults(). Nothing that it points to is used after lg_sweep_new returns. */
typedef struct lg_sweep_options {
    int size;                  /* of this structure, so that it can grow */
    const lg_run_options *run; /* for every member; its samples are ignored */
    int axis_count;
    const lg_sweep_axis *axes;
    int measure_count;
    const lg_sweep_measure *measures;
    int threads;             /* 0: one for each processor that the process may use */
    int shard, shard_count;  /* runs the members whose number % shard_count is shard */
    const lg_expr *duration; /* of parameters, in place of the run's; or null */
    /* Nonzero: each member along the last axis starts as the one before it ended. Shards then take
     * whole lines along that axis, in place of members. */
    int carry;
} lg_sweep_options;

typedef struct lg_sweep_info {
    int member_count; /* of the whole grid */
    int shard, shard_count;
    int done, stopped, failed, not_run; /* among the shard's members */
    int threads, native;
    double steps, seconds;
    double bytes; /* about how much memory it holds */
    /* A digest of all that decides the results, which the shards of one sweep share. */
    char identity[24];
} lg_sweep_info;

void lg_sweep_options_init(lg_sweep_options *options, int size);

static inline lg_sweep_options lg_sweep_defaults(void)
{
    lg_sweep_options options;
    lg_sweep_options_init(&options, sizeof options);
    return options;
}
/* A member that fails does not fail the sweep. If the sweep is interrupted, or an action's function
 * fails, *sweep holds the members that had finished; otherwise it is null on failure. The observer
 * and the functions of actions are called on the caller's thread only. */
int lg_sweep_new(lg_model *model, const lg_sweep_options *options, lg_sweep **sweep);
void lg_sweep_free(lg_sweep *sweep);
void lg_sweep_get_info(const lg_sweep *sweep, lg_sweep_info *info, int size);

static inline lg_sweep_info lg_sweep_describe(const lg_sweep *sweep)
{
    lg_sweep_info info;
    lg_sweep_get_info(sweep, &info, sizeof info);
    return info;
}
/* "done", "stopped", "not run" or the cause of a failure; null if there is no such member. */
const char *lg_sweep_status(const lg_sweep *sweep, int member);
/* Points *values at a member's result, and returns its length: 1, or the number of firings. A
 * member that failed or was not run has NaN, or no firings. LG_INVALID if the shard has no such
 * member, or the sweep no such measure. */
int lg_sweep_values(const lg_sweep *sweep, int measure, int member, const double **values);

/* ---- Plugins ---- */

/* The plugins that one program has loaded. lagrange_plugin.h is their side of the interface. */
typedef struct lg_registry lg_registry;
typedef struct lg_plugin lg_plugin;

/* Returns null when out of memory. */
lg_registry *lg_registry_new(void);
/* Its plugins go with it, but models, runs and integrators that use them stay valid. */
void lg_registry_free(lg_registry *registry);
/* The cause of the last failure to load. */
const char *lg_registry_error(const lg_registry *registry);
/* A name with a slash, or one that ends in ".so", is a file. Any other is looked for as NAME.so in
 * the folders of LAGRANGE_PLUGIN_PATH, then in `last_folder`, which may be null. Loading a plugin
 * again gives the same one. */
int lg_registry_load(lg_registry *registry, const char *name, const char *last_folder,
                     lg_plugin **plugin);

/* What a plugin offers, by index, then null. */
const char *lg_plugin_function_name(const lg_plugin *plugin, int index);
const char *lg_plugin_component_name(const lg_plugin *plugin, int index);
const struct lg_integrator_ops *lg_plugin_integrator(const lg_plugin *plugin, int index);
/* As lg_apply, for a plugin's function. */
int lg_plugin_call(lg_model *model, lg_plugin *plugin, const char *name, int count,
                   const lg_value *arguments, lg_value *result);
/* As lg_model_add, for a plugin's component. */
int lg_plugin_add(lg_model *model, lg_plugin *plugin, const char *name, int count,
                  const lg_value *arguments, lg_value *result);

/* ---- Analysis ---- */

/* Moves the initial state to the nearest static equilibrium. A failure changes nothing. */
int lg_model_equilibrium(lg_model *model);
/* The equations of motion in an lg_text_format, or null. They last until the next call on the
 * model. */
const char *lg_model_equations(lg_model *model, int format);

/* Start from lg_lyapunov_defaults(). */
typedef struct lg_lyapunov_options {
    int size;                  /* of this structure, so that it can grow */
    const lg_run_options *run; /* its samples are ignored */
    double from;               /* the time from which they are averaged; NaN: the start */
    int count; /* only so many, the largest; 0: one for each independent entry of the state */
} lg_lyapunov_options;

void lg_lyapunov_options_init(lg_lyapunov_options *options, int size);

static inline lg_lyapunov_options lg_lyapunov_defaults(void)
{
    lg_lyapunov_options options;
    lg_lyapunov_options_init(&options, sizeof options);
    return options;
}
/* Returns the number of Lyapunov exponents, and writes them, falling, as far as there is `room`.
 * lg_model_snapshot(model, NULL) is room enough. */
int lg_model_lyapunov(lg_model *model, const lg_lyapunov_options *options, int room,
                      double *exponents);

/* A parameter or an initial value to find. Its value in the model, or in the run's settings, is the
 * guess. A bound may be infinite. */
typedef struct lg_unknown {
    lg_expr variable;
    double min, max;
} lg_unknown;

/* Readings y of e at times t, in any order. A row with a NaN is skipped. */
typedef struct lg_data_set {
    lg_expr e;
    int count;
    const double *t, *y;
    const double *errors; /* the standard error of each y; null in every set, or in none */
    int setting_count;
    const lg_setting *settings; /* of this experiment; they replace the run's and the unknowns */
} lg_data_set;

/* Start from lg_fitting_defaults(). */
typedef struct lg_fitting_options {
    int size;                  /* of this structure, so that it can grow */
    const lg_run_options *run; /* its duration and samples are ignored */
    int unknown_count;
    const lg_unknown *unknowns;
    int data_count;
    const lg_data_set *data;
} lg_fitting_options;

void lg_fitting_options_init(lg_fitting_options *options, int size);

static inline lg_fitting_options lg_fitting_defaults(void)
{
    lg_fitting_options options;
    lg_fitting_options_init(&options, sizeof options);
    return options;
}
/* Least squares. Returns the rows used less the unknowns, and writes the unknowns' values, their
 * covariance by rows, and the sum of the squared residuals, each over its error. With no errors,
 * the covariance takes their size from the residuals. The model stays as it was. */
int lg_model_fit(lg_model *model, const lg_fitting_options *options, double *values,
                 double *covariance, double *chi2);

/* min <= measure <= max. A bound may be infinite, and the two may be equal. */
typedef struct lg_requirement {
    lg_sweep_measure measure;
    double min, max;
} lg_requirement;

/* Start from lg_optimum_defaults(). A measure's name may be null. One of firings must have exactly
 * one, and none may be an exponent. */
typedef struct lg_optimum_options {
    int size;                  /* of this structure, so that it can grow */
    const lg_run_options *run; /* its samples are ignored */
    int unknown_count;
    const lg_unknown *unknowns;
    const lg_sweep_measure *objective;
    int maximize; /* zero: minimize */
    int requirement_count;
    const lg_requirement *requirements;
} lg_optimum_options;

void lg_optimum_options_init(lg_optimum_options *options, int size);

static inline lg_optimum_options lg_optimum_defaults(void)
{
    lg_optimum_options options;
    lg_optimum_options_init(&options, sizeof options);
    return options;
}
/* Writes the unknowns' values at a local optimum, and the objective's there. The model stays as it
 * was. */
int lg_model_optimize(lg_model *model, const lg_optimum_options *options, double *values,
                      double *objective);

/* A cos(2 pi f t + phase). */
typedef struct lg_tone {
    double frequency, amplitude;
} lg_tone;

/* The spectrum of an expression along a run. It keeps nothing of the run. */
typedef struct lg_tones {
    int bin_count, peak_count;
    const lg_tone *bins;  /* from the frequency 0, whose amplitude is the size of the mean */
    const lg_tone *peaks; /* strongest first, refined between the bins */
} lg_tones;

/* Over [from, to], with Hann's window. *tones is null after a failure. */
int lg_run_spectrum(lg_run *run, lg_expr e, double from, double to, lg_tones **tones);
void lg_tones_free(lg_tones *tones);

typedef struct lg_complex {
    double re, im;
} lg_complex;

enum { LG_NO_SECTION = -1 };

/* Start from lg_orbit_defaults(). An orbit has a period or a section; an equilibrium, neither. */
typedef struct lg_orbit_options {
    int size;                  /* of this structure, so that it can grow */
    const lg_run_options *run; /* its duration and samples are ignored */
    const lg_expr *period;     /* of a forced model, as an expression of parameters; or null */
    int section, returns;      /* of a free model: an event or impact, and its firings a period */
    int hold_count, drift_count;
    const lg_expr *hold;  /* these keep the values that they have at the initial state */
    const lg_expr *drift; /* variables that need not return, and on which nothing depends */
} lg_orbit_options;

void lg_orbit_options_init(lg_orbit_options *options, int size);

static inline lg_orbit_options lg_orbit_defaults(void)
{
    lg_orbit_options options;
    lg_orbit_options_init(&options, sizeof options);
    return options;
}

/* An equilibrium or a periodic orbit. */
typedef struct lg_steady {
    /* Null, or "fold", "branch", "hopf", "flip", "torus" or "grazing". */
    const char *kind;
    int after; /* the number of the branch's points that come before it */
    int stable;
    double value, period; /* the parameter's value; the period is 0 for an equilibrium */
    int setting_count, multiplier_count;
    const lg_setting *settings; /* its start, for a run */
    /* By falling modulus. For an equilibrium, its eigenvalues by falling real part. */
    const lg_complex *multipliers;
} lg_steady;

/* It keeps nothing of its model. */
typedef struct lg_branch {
    int point_count, bifurcation_count;
    const lg_steady *points, *bifurcations;
    const char *ending; /* why it ends short of its goal, or null */
} lg_branch;

/* The periodic orbit near the initial state, as a branch of one point. The model stays as it was,
 * and *orbit is null after a failure. */
int lg_model_periodic(lg_model *model, const lg_orbit_options *options, lg_branch **orbit);
/* Likewise the branch of equilibria or orbits, from a parameter's value until it reaches `to`. */
int lg_model_continuation(lg_model *model, const lg_orbit_options *options, lg_expr parameter,
                          double to, lg_branch **branch);
void lg_branch_free(lg_branch *branch);

/* The modes of small vibration about the initial state. It stays valid when its model changes. */
typedef struct lg_spectrum lg_spectrum;

typedef struct lg_vibration {
    double omega, damping_ratio;
    lg_complex eigenvalues[2];
} lg_vibration;

/* Start from lg_spectrum_defaults(). */
typedef struct lg_spectrum_options {
    int size;  /* of this structure, so that it can grow */
    int count; /* only so many, the lowest; 0 for all */
    int setting_count;
    const lg_setting *settings; /* for this call only */
} lg_spectrum_options;

void lg_spectrum_options_init(lg_spectrum_options *options, int size);

static inline lg_spectrum_options lg_spectrum_defaults(void)
{
    lg_spectrum_options options;
    lg_spectrum_options_init(&options, sizeof options);
    return options;
}

/* Returns the number of modes. Null options are the defaults. *spectrum is null after a failure. */
int lg_spectrum_find(lg_model *model, const lg_spectrum_options *options, lg_spectrum **spectrum);
/* The same with the defaults. */
int lg_spectrum_new(lg_model *model, lg_spectrum **spectrum);
void lg_spectrum_free(lg_spectrum *spectrum);
/* About how much memory it holds. */
double lg_spectrum_bytes(const lg_spectrum *spectrum);
/* The modes by rising omega, then null. */
const lg_vibration *lg_spectrum_mode(const lg_spectrum *spectrum, int index);
/* values[i] = the change of expressions[i] in a mode, `phase` radians after its largest coordinate
 * has peaked at 1. */
int lg_spectrum_shape(lg_spectrum *spectrum, int index, double phase, int count,
                      const lg_expr *expressions, double *values);

/* Start from lg_linear_defaults(). With no states, they are chosen. The inputs are parameters. */
typedef struct lg_linear_options {
    int size; /* of this structure, so that it can grow */
    int state_count, input_count, output_count;
    const lg_expr *states, *inputs, *outputs;
} lg_linear_options;

/* dx/dt = A x + B u and y = C x + D u about the initial state. The matrices are stored by rows. */
typedef struct lg_linear {
    int state_count, input_count, output_count;
    const lg_expr *states;
    const double *a, *b, *c, *d;
    const lg_complex *eigenvalues; /* of A, by rising modulus */
} lg_linear;

void lg_linear_options_init(lg_linear_options *options, int size);

static inline lg_linear_options lg_linear_defaults(void)
{
    lg_linear_options options;
    lg_linear_options_init(&options, sizeof options);
    return options;
}
/* Null options are the defaults. *linear is null after a failure. */
int lg_linear_new(lg_model *model, const lg_linear_options *options, lg_linear **linear);
void lg_linear_free(lg_linear *linear);

/* These read only the counts and the matrices of a linear model, so the caller may fill one in.
 * With a `step` above 0 it is sampled: x[k+1] = A x[k] + B u[k]. `model` may be any model; it takes
 * the message of a failure, and its observer can interrupt. Matrices are stored by rows. */

/* The gain K of u = -K x that makes the integral, or the sum, of x' Q x + u' R u least; the P of
 * that cost, x' P x; and the eigenvalues of A - B K, by rising modulus. */
int lg_linear_regulator(lg_model *model, const lg_linear *linear, double step, const double *q,
                        const double *r, double *gain, double *cost, lg_complex *eigenvalues);
/* The outputs by the inputs at an angular frequency. At a pole they are NaN. */
int lg_linear_response(lg_model *model, const lg_linear *linear, double step, double omega,
                       lg_complex *response);
/* The sampled A and B of a continuous model whose inputs are held, and that A's eigenvalues. */
int lg_linear_discretize(lg_model *model, const lg_linear *linear, double step, double *a,
                         double *b, lg_complex *eigenvalues);

#pragma GCC visibility pop
