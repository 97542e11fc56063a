/* A run: the samples and records of a motion,
 * and the checkpoints from which the rest is replayed. */
#pragma once

#include "base/clock.h"
#include "tangent/tangent.h"

typedef struct lg_checkpoint {
    double t;
    long long attempts, moments;      /* the motion's counts; see lg_progress */
    int offset, size;                 /* in the run's archive */
    int first_setting, setting_count; /* with which its leg went on, among the run's `extensions` */
    bool opens_leg; /* the start, or where `extend` went on; it is never thinned out */
} lg_checkpoint;

typedef struct lg_stored_record {
    lg_record record;
    long long before, after; /* the numbers of the moments on its two sides */
} lg_stored_record;

/* What one call of a function action did. */
typedef struct lg_call_log {
    int end; /* of its writes, among the run's `written` */
    bool stops;
} lg_call_log;

typedef struct lg_sample {
    int modes; /* an offset in the samples' archive */
    bool projected;
} lg_sample;

typedef struct lg_samples {
    lg_doubles times;
    double origin, spacing; /* of the even ones */
    int taken;              /* how many the motion has passed */
    bool stored;            /* false once they would need too much memory; they are then replayed */
    lg_doubles states;
    LG_LIST(lg_sample) notes;
    lg_archive modes;
    int latest_modes; /* their offset */
    unsigned epoch;   /* of the dynamics, at the latest modes */
} lg_samples;

/* What a run keeps for reading sensitivities. riding.c owns it. */
typedef struct lg_riding {
    lg_derivatives *derivatives;
    lg_questions questions;
    lg_directions *tangent; /* only while some are being read */
    lg_archive place;       /* of the motion and the tangent, at which the latest replay stopped */
    lg_checkpoint checkpoint;
    int next;        /* the checkpoint that follows it */
    unsigned pieces; /* replayed so far */
    double counted;  /* when the time spent was last counted towards compiling */
} lg_riding;

struct lg_run {
    lg_setup setup;
    lg_motion motion; /* makes the run, and then reads it */
    lg_run_info info;
    double direction;
    double end_rounding; /* the sum of the legs' durations, less the time that they cover */
    bool busy;           /* it is being made or replayed */
    bool broken;         /* it failed within a step, and cannot be extended */
    lg_samples samples;
    LG_LIST(lg_checkpoint) checkpoints;
    lg_archive archive;
    long long checkpoint_interval, next_checkpoint; /* in attempts and passed impacts */
    lg_archive end, recent; /* the last state; and the step at which the latest replay stopped */
    lg_checkpoint recent_checkpoint;
    int recent_next; /* the checkpoint that follows it */
    int legs;
    long long final_attempts;
    bool at_end; /* whether the motion holds the last state */
    LG_LIST(lg_stored_record) records[LG_RECORD_KINDS];
    LG_LIST(lg_call_log) calls;
    lg_writes written, extensions; /* by function actions; and by the `set` of each `extend` */
    lg_riding riding;
    lg_frames frames; /* of the states that were read last; see lg_frame_key */
    lg_ints warned;   /* hashes of the warnings shown */
    double next_poll;
};

/* A frame's key is the bits of its time. The others take those of NaNs, which no time has. */
enum { LG_FRAME_SAMPLE, LG_FRAME_MOMENT, LG_FRAME_IMPULSES, LG_FRAME_NO_IMPULSES };

static inline uint64_t lg_frame_key(int kind, long long index)
{
    return 0x7FF8000000000000U | (uint64_t)index << 2U | (uint64_t)kind;
}

/* Whether a reading at time t sees what happened at `when`, which it does to within rounding. */
static inline bool lg_run_has_happened(const lg_run *run, double when, double t)
{
    return (when - t) * run->direction <= lg_time_rounding(run->info.start_time, t);
}

/* Copies a failure of the motion to the model, and returns the status. */
int lg_run_report(lg_run *run, int status);
/* An lg_listener's `warn`. */
void lg_run_warn(lg_run *run, const char *message);
/* Asks the observer whether to go on, if it is time to. */
int lg_run_poll(lg_run *run, double now, double fraction);

/* The same during a replay. */
static inline int lg_run_poll_replay(lg_run *run, double now)
{
    double start = run->info.start_time, length = run->info.end_time - start;
    return lg_run_poll(run, now, length != 0 ? (run->motion.progress.t - start) / length : 0);
}

/* The same after each of many states that are read. It seldom looks at the clock. */
static inline int lg_run_poll_reading(lg_run *run, int done, int count)
{
    return done % 64 == 0 ? lg_run_poll(run, lg_seconds(), (double)done / count) : LG_OK;
}

/* ---- samples.c ---- */

int lg_samples_plan(lg_run *run, const lg_run_options *options);
int lg_samples_plan_more(lg_run *run, double end);
int lg_samples_take(lg_run *run, double from, double to);
/* Something has happened at t, so samples within rounding of it are taken again, after it. */
void lg_samples_retake(lg_run *run, double t);
/* Takes those at the end, after a last one there if the run ended early. */
void lg_samples_finish(lg_run *run, bool ended_early);
int lg_samples_read(lg_run *run, const lg_output *output, double *values);
void lg_samples_release(lg_samples *samples);

/* ---- checkpoints.c ---- */

/* Appends the motion to an archive; and loads the run's motion from one. */
int lg_checkpoint_save(lg_motion *motion, lg_archive *archive, lg_checkpoint *checkpoint);
int lg_checkpoint_load(lg_run *run, lg_archive *archive, int offset);
int lg_checkpoint_take(lg_run *run);
/* The same at the start of a leg, after the last so many of the run's `extensions`. */
int lg_checkpoint_open_leg(lg_run *run, int setting_count);
int lg_run_save_end(lg_run *run);
int lg_run_load_end(lg_run *run);

/* ---- riding.c ---- */

/* If the expressions hold sensitivities, lets every replay read them until lg_run_dismount, which
 * must follow in any case. */
int lg_run_ride(lg_run *run, int count, const lg_expr *expressions);
void lg_run_dismount(lg_run *run);
void lg_riding_release(lg_run *run);
/* For a replay: at the first checkpoint; and to keep its place, or go back to that. */
int lg_riding_seed(lg_run *run);
int lg_riding_save(lg_run *run, int next);
int lg_riding_load(lg_run *run);
/* At each piece, of which one step may have any number. It compiles once that pays. */
int lg_riding_poll(lg_run *run);

/* ---- replay.c ---- */

/* A listener returns this to end a replay. */
enum { LG_REPLAY_DONE = -100 };

/* Replays until a listener's function returns LG_REPLAY_DONE or the run ends. It starts at or
 * before the place that `*time`, or if that is null `*moment`, holds, and skips ahead as they move
 * on. */
int lg_run_replay(lg_run *run, lg_listener listener, const double *time, const long long *moment);

/* Something to do at each of some states. The motion is then in their modes. */
typedef struct lg_visitor {
    void *self;
    int (*visit)(void *self, lg_motion *motion, int index, double t, const double *y,
                 const double *impulses);
} lg_visitor;

/* Visits the states at these times, or moments, in any order. */
int lg_run_visit_times(lg_run *run, int count, const double *times, lg_visitor visitor);
int lg_run_visit_moments(lg_run *run, int count, const long long *moments, lg_visitor visitor);

/* ---- read.c ---- */

/* Fails if the run is in progress, as it is inside its own action. */
int lg_run_check_idle(lg_run *run);
/* Checks that a time lies in the run, to within rounding, and brings it inside. */
int lg_run_clamp_time(lg_run *run, double *t);
/* The time of the last record that a reading at t sees, if that is later than t; else t. */
double lg_run_instant(const lg_run *run, double t);
int lg_run_read_times(lg_run *run, const lg_output *output, int count, const double *times,
                      double *values);
