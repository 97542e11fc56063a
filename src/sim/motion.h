/* One motion in progress: the loop of steps, projections, searches and stops.
 *
 * Its future depends only on what lg_motion_serialize carries and on what function actions do, so
 * it can be replayed from a checkpoint bit for bit. It keeps no results: a listener takes what it
 * wants. It does not touch the model's graph, so each thread may have its own.
 */
#pragma once

#include "events/search.h"
#include "integrate/methods.h"
#include "sim/accuracy.h"
#include "sim/setup.h"

typedef struct lg_motion lg_motion;

/* Any function may be null. One that returns a status other than LG_OK ends the motion with it.
 * They may evaluate the dynamics anywhere, but change no mode. */
typedef struct lg_listener {
    void *self;
    /* The motion has passed from `from` to `to` of its step, in which s is at lg_motion_time(s). */
    int (*piece)(void *self, lg_motion *motion, double from, double to);
    /* A state on one side of an impact or event; progress.moments is its number. After an impact,
     * `impulses` holds what each multiplier gave. */
    int (*moment)(void *self, lg_motion *motion, double t, const double *y, const double *impulses);
    /* An impact or firing, from the moment `before` to the one just shown, whose state is y. */
    int (*record)(void *self, lg_motion *motion, int kind, const lg_record *record,
                  long long before, const double *y);
    /* Carries out a function action, in place of calling it; see lg_now_call. */
    int (*act)(void *self, const lg_action *action, lg_now *now);
    void (*warn)(void *self, const char *message);
} lg_listener;

typedef enum lg_phase {
    LG_PHASE_STARTING, /* contacts are yet to be settled and clocks to tick */
    LG_PHASE_RESUMING, /* the same, after settings have changed the state */
    LG_PHASE_MOVING,
    LG_PHASE_DONE,
    LG_PHASE_STOPPED, /* by an action */
} lg_phase;

/* The plain numbers of a motion's state. */
typedef struct lg_progress {
    double t, start, end, direction;
    double h;                 /* the next length to try; zero before the first step */
    double grid_origin, grid; /* fixed steps end at grid_origin + a whole number of steps */
    long long attempts, steps, moments, calls;
    double window_start; /* of the latest stops, to notice when they pile up */
    int window_weight;
    int detours, rechoices;                  /* of this step, around a singular position */
    double spell_cancellation, spell_travel; /* of the latest steps spent at a singular position */
    double spell_headway;                    /* how far the positions have followed that travel */
    int spell_steps;
    int stall_steps; /* whole steps since stall_start */
    double stall_start;
    lg_phase phase;
    int restart;
} lg_progress;

typedef struct lg_event_state {
    double side;                /* of zero; 0 while it is at zero; LG_SIDE_OF_SLOPE */
    double base, ticks, period; /* a clock's next tick is at base + ticks * period */
    double spent;               /* 1 once an event with `once` has fired */
} lg_event_state;

/* The event has just fired, and its action may have turned it back. */
enum { LG_SIDE_OF_SLOPE = 2 };

/* What the search of the current step knows of an event. */
typedef struct lg_event_watch {
    double at;    /* the s of its next crossing, or infinity */
    double side;  /* the one that it crosses to */
    double value; /* before an action */
    bool due;
} lg_event_watch;

struct lg_now {
    lg_motion *motion;
    lg_writes writes; /* what the action has done so far */
    bool stops;
    int refreshed; /* how many of the writes the dynamics has taken in */
};

struct lg_motion {
    const lg_setup *setup;
    const lg_system *system;
    const lg_integrator_ops *ops;
    lg_listener listener;
    lg_progress progress;
    double *y, *dydt, *y_new, *dydt_new;
    double *probe; /* scratch for one state */
    bool *given;
    lg_accuracy accuracy;
    lg_event_state *events;
    lg_event_watch *watches;
    lg_dynamics dynamics;
    lg_contacts *contacts; /* or null */
    struct lg_engine engine;
    lg_problem problem;
    void *method;
    lg_step step;
    double step_end; /* its time, exactly */
    bool lands;      /* whether that time was prescribed */
    bool has_rate, has_path;
    double cancellation;                          /* at y */
    double step_cancellation, least_cancellation; /* the extremes over the step's stages */
    lg_path path;

    lg_now now;
    double *assigned;           /* the values of a table action */
    lg_ints struck;             /* the parts whose actions are due after an impact */
    int last_switch, last_part; /* what caused the latest stop, for advice */
    lg_error error;
    lg_pool pool;
};

/* It must then stay in place. Release it in any case. Failures go to motion->error, as below. */
int lg_motion_init(lg_motion *motion, const lg_setup *setup);
void lg_motion_release(lg_motion *motion);
/* Uses the plan's machine code, if there is any. */
void lg_motion_use_native(lg_motion *motion);

/* Loads the initial values with the setup's writes and then these, assembling if the setup does. */
int lg_motion_load(lg_motion *motion, int count, const lg_write *writes);
/* The same, then makes the state consistent, ready to run for the setup's duration. */
int lg_motion_begin(lg_motion *motion, int count, const lg_write *writes);
/* Goes on, from wherever it is, until `end`, after these writes. */
int lg_motion_resume(lg_motion *motion, double end, int count, const lg_write *writes);

static inline bool lg_motion_is_over(const lg_motion *motion)
{
    return motion->progress.phase >= LG_PHASE_DONE;
}

/* One attempt at a step, with the stops that follow if it is accepted. */
int lg_motion_advance(lg_motion *motion);
/* Its three parts, for a caller that evaluates the equations itself. After the first, motion->step
 * is ready unless the motion is over. The second takes the attempt's status. If the step passes,
 * the third takes that of lg_dynamics_derivative from y_new to dydt_new, at step_end. */
int lg_motion_prepare(lg_motion *motion);
int lg_motion_judge(lg_motion *motion, int status, bool *passes);
int lg_motion_keep(lg_motion *motion, int status);

/* Saves or loads a checkpoint; or just the parameters and modes, which reading a state needs. */
int lg_motion_serialize(lg_motion *motion, lg_archive *archive);
int lg_motion_serialize_modes(lg_motion *motion, lg_archive *archive);
/* Whether a checkpoint made now would replay exactly. */
bool lg_motion_can_checkpoint(const lg_motion *motion);

/* ---- For listeners ---- */

static inline double lg_motion_time(const lg_motion *motion, double s)
{
    return s == 1 ? motion->step_end : motion->step.t + s * motion->step.h;
}

/* Makes motion->path that of the current step. */
int lg_motion_interpolate(lg_motion *motion);
/* The state at s, before projection. */
int lg_motion_state(lg_motion *motion, double s, double *y);
/* Puts such a state on the constraints, if the setup projects. */
int lg_motion_project_sample(lg_motion *motion, double t, double *y);
/* Both, into motion->probe. */
int lg_motion_view(lg_motion *motion, double s);
/* Evaluates an output at a state, solving for the reactions if it holds any. */
int lg_motion_read(lg_motion *motion, const lg_output *output, double t, const double *y,
                   double *values);
/* The size of the errors in a signal, just after lg_motion_read of its value. */
int lg_motion_read_noise(lg_motion *motion, const lg_signal *signal, double *noise);

/* Calls a function action, with the model's observer. */
int lg_now_call(const lg_action *action, lg_now *now);
/* Does what an action did, as the next write of `now`. */
int lg_now_write(lg_now *now, lg_write write);
