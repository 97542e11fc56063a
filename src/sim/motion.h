/* One motion in progress: the loop of steps, projections, searches and stops.
 *
 * Its future depends only on what lg_motion_serialize carries and on what function actions do, so
 * it can be replayed from a checkpoint bit for bit. It keeps no results: a listener takes what it
 * wants. It does not touch the model's graph, so each thread may have its own. */
#pragma once

#include "dynamics/refraction.h"
#include "events/agenda.h"
#include "integrate/methods.h"
#include "sim/accuracy.h"
#include "sim/events.h"
#include "sim/frames.h"
#include "sim/jointed.h"
#include "sim/posing.h"
#include "sim/rider.h"
#include "sim/setup.h"
#include "sim/singular.h"
#include "sim/watchdog.h"

#include <float.h>
#include <limits.h>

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
    /* If not null, the y of the moments before this one, and of their records, is not read. */
    const long long *first_read;
} lg_listener;

static const long long LG_NO_MOMENT = LLONG_MAX;

typedef enum lg_phase {
    LG_PHASE_STARTING, /* contacts are yet to be settled and clocks to tick */
    LG_PHASE_RESUMING, /* the same, after settings have changed the state */
    LG_PHASE_MOVING,
    LG_PHASE_DONE,
    LG_PHASE_STOPPED, /* by an action */
} lg_phase;

/* The choice between exact contact and fine steps. fallback.c owns it. */
typedef struct lg_fallback {
    double debt, patience, waited;
    double time; /* that fine steps have covered */
    long long stepping;
} lg_fallback;

/* How far a motion has come. */
typedef struct lg_progress {
    double t, start, end, direction;
    double h;                 /* the next length to try; zero before the first step */
    double grid_origin, grid; /* fixed steps end at grid_origin + a whole number of steps */
    long long attempts, steps;
    long long passed;  /* the impacts that did not end a step; see passing.c */
    long long moments; /* the states that have been numbered; see jump.c */
    long long calls;   /* of function actions */
    double ticks;      /* of all clocks */
    lg_fallback fallback;
    lg_phase phase;
    int restart; /* the next step does not continue the last one smoothly */
} lg_progress;

/* Times near t that differ by no more than this are one instant, in a motion that began at `start`.
 * It covers the rounding of a sample's time, of a tick's or a crossing's, and of a script's sums.
 */
static inline double lg_time_rounding(double start, double t)
{
    return 64 * DBL_EPSILON * (fabs(start) + fabs(t));
}

typedef struct lg_method_state {
    const lg_integrator_ops *ops;
    int flags;
    void *self;
} lg_method_state;

/* The integrator at work on a motion. method.c owns it. */
typedef struct lg_method {
    const lg_integrator_ops *ops;
    int flags; /* lg_integrator_flags */
    void *self;
    lg_method_state
        other; /* the one that is not at work, if the motion can fall back on fine steps */
    lg_problem problem;
    struct lg_engine engine;
} lg_method;

/* The step that is being tried, or has just been kept. step.c owns it. */
typedef struct lg_trial {
    lg_step step;
    double end; /* its time, exactly */
    bool lands; /* on a clock's tick, or on the end of the run */
    double *y_new, *dydt_new;
    lg_path path; /* made on demand, by lg_motion_interpolate */
    bool has_path;
    bool is_uniform; /* its accelerations are constant */
    bool is_jointed; /* it is taken in joint coordinates, and has no dydt or dydt_new */
    lg_agenda agenda;
    bool is_kicked;  /* it has passed an impact, so dydt_new is out of date */
    double *passing; /* the state at such an impact */
} lg_trial;

/* The action that is being carried out. action.c owns it. */
struct lg_now {
    lg_motion *motion;
    lg_writes writes; /* what it has done so far */
    bool stops;
    int refreshed;    /* how many of the writes the dynamics has taken in */
    int posed;        /* how many of them lg_now_pose has */
    lg_posing pose;   /* the latest of those */
    lg_frames frames; /* of the state after so many writes */
    double *assigned; /* the values of a table action */
    lg_ints struck;   /* the parts whose actions are next, after an impact */
};

struct lg_motion {
    const lg_setup *setup;
    const lg_system *system;
    lg_listener listener;
    const lg_rider *rider; /* or null */
    lg_progress progress;
    double *y, *dydt; /* at progress.t */
    bool has_rate;    /* whether dydt is up to date */
    bool *given;      /* by velocity: whether the script gave its initial value */
    bool *follows;    /* by parameter: whether it follows those that it is derived from */
    lg_posing start_pose;
    double *probe, *spare; /* scratch for a state each */
    lg_dynamics dynamics;
    lg_contacts *contacts; /* or null */
    int most_passed;       /* impacts, by one step */
    lg_method method;
    lg_trial trial;
    lg_jointed jointed;
    lg_accuracy accuracy;
    lg_singular singular;
    lg_refraction refraction;
    lg_events events;
    lg_now now;
    lg_watchdog watchdog;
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

/* Appends the writes that begin a motion with this one's parameters and flags, and last with y.
 * False when out of memory. */
bool lg_motion_hand_on(const lg_motion *motion, const double *y, lg_writes *writes);

static inline bool lg_motion_is_over(const lg_motion *motion)
{
    return motion->progress.phase >= LG_PHASE_DONE;
}

/* Whether motions of this setup take exact steps, in place of their integrator's, between contacts.
 */
bool lg_uniform_may_apply(const lg_setup *setup);

/* One attempt at a step, with the stops that follow if it is accepted. */
int lg_motion_advance(lg_motion *motion);
/* Its parts, for a caller that may evaluate the equations itself. After lg_motion_prepare,
 * motion->trial.step is ready unless the motion is over. lg_motion_judge takes the status of
 * lg_motion_attempt. If the step passes, lg_motion_keep takes that of lg_motion_evaluate_end, which
 * finds dydt_new. */
int lg_motion_prepare(lg_motion *motion);
int lg_motion_attempt(lg_motion *motion);
int lg_motion_evaluate_end(lg_motion *motion);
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
    return s == 1 ? motion->trial.end : motion->trial.step.t + s * motion->trial.step.h;
}

/* Makes motion->trial.path that of the current step. */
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
/* Whether intervals can bound an output along the current step. */
bool lg_motion_can_enclose(const lg_motion *motion, const lg_output *output);
/* Fills LG_BANK_LOAD, if the output reads it; see lg_contacts_show_loads. */
int lg_motion_show_loads(lg_motion *motion, const lg_output *output);
/* Evaluates an output on the banks as they are. At the moment after a jump at a corner of a
 * constraint, that is on the mean branch by which the impulses acted. */
int lg_motion_read_across(lg_motion *motion, const lg_output *output, double *values);
/* The size of the errors in a signal, just after lg_motion_read of its value. */
int lg_motion_read_noise(lg_motion *motion, const lg_signal *signal, double *noise);
/* The size below which a signal at motion->y is only rounding, on the model's own scales. */
int lg_signal_floor(lg_motion *motion, const lg_signal *signal, double *floor);

/* Calls a function action, with the model's observer. */
int lg_now_call(const lg_action *action, lg_now *now);
/* Does what an action did, as the next write of `now`. A joint waits for lg_now_pose. */
int lg_now_write(lg_now *now, lg_write write);
