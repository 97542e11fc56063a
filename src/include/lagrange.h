/* The C interface of lagrange: build a model, run it, read the results.
 *
 * This header includes nothing and defines no macro, so LuaJIT's ffi.cdef reads it as it is.
 * Indices start at 0. A function that returns a status, an index or a count returns a negative
 * status when it fails, and lg_model_error then gives the cause. A model and its runs belong to
 * one thread at a time.
 */
#pragma once
#pragma GCC visibility push(default)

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

/* ---- The initial state ---- */

/* values[i] = expressions[i] at the initial state, accelerations and reactions included. */
int lg_model_value(lg_model *model, int count, const lg_expr *expressions, double *values);
/* Moves the initial state the least distance onto the constraints; `hold` keep their values. */
int lg_model_assemble(lg_model *model, int hold_count, const lg_expr *hold);
int lg_model_degrees_of_freedom(lg_model *model, int *independent, int *redundant);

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

/* A number for a parameter, coordinate, velocity or state. */
typedef struct lg_setting {
    lg_expr variable;
    double value;
} lg_setting;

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
} lg_run_info;

enum lg_record_kind { LG_RECORD_IMPACT, LG_RECORD_EVENT };

/* One gap that took an impulse, or one firing of an event. */
typedef struct lg_record {
    double time;
    int part;
    int has_point; /* for contacts of shapes */
    double impulse;
    double point[3];
} lg_record;

/* LG_IMPULSE reads a reaction as the impulse that it gave during the impact. */
enum lg_side { LG_BEFORE, LG_AFTER, LG_IMPULSE };

enum lg_rows {
    LG_ROWS_SAMPLES,
    LG_ROWS_JUMPS,  /* the samples, and both sides of every impact and event, in order */
    LG_ROWS_FIRINGS /* just after each firing of one part */
};

enum lg_reduction {
    LG_REDUCE_MAX,
    LG_REDUCE_MIN,
    LG_REDUCE_MEAN,
    LG_REDUCE_RMS,
    LG_REDUCE_INTEGRAL
};

lg_run_options lg_run_defaults(void);
/* If the run fails on its way, *run still holds what was computed; otherwise it is null on failure.
 */
int lg_run_new(lg_model *model, const lg_run_options *options, lg_run **run);
void lg_run_free(lg_run *run);
/* Goes on from the end, with the same spacing of samples. */
int lg_run_extend(lg_run *run, double duration, int setting_count, const lg_setting *settings);
lg_run_info lg_run_describe(const lg_run *run);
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
/* values[i] = e at `time`, with each variables[k] replaced by columns[k][i]. */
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

#pragma GCC visibility pop
