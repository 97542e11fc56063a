/* A sweep in progress. Its threads share one job, and each has members of its own. */
#pragma once

#include "run/reduce.h"
#include "sweep/lanes.h"
#include "sweep/table.h"
#include "tangent/exponents.h"

#include <pthread.h>
#include <stdatomic.h>

enum { LG_MOST_WARNINGS = 8 };

typedef struct lg_job {
    /* Constant while the members run. */
    lg_setup setup;
    lg_sweep *table;
    lg_place places[LG_MOST_AXES];
    lg_signal *signals; /* by measure */
    bool reduces;
    lg_derivatives *derivatives; /* if a measure is a sensitivity or an exponent */
    lg_questions questions;
    int exponent_count;
    const lg_lane_method *lane_method; /* or null */
    int lane_width;
    /* Machine code. The calling thread loads it, and then sets the flags for the others. */
    lg_native *lane_native;
    atomic_bool has_native, has_lane_native;
    atomic_bool halted;
    /* These change with every member, so they keep away from what every step reads. */
    _Alignas(LG_CACHE_LINE) atomic_llong next_row;
    atomic_int finished;
    atomic_llong firings;
    /* Under the lock. */
    pthread_mutex_t lock;
    pthread_cond_t retired;
    int working; /* threads, other than the calling one */
    int status;  /* why it was halted */
    lg_error error;
    int warning_count, warnings_given;
    lg_error warnings[LG_MOST_WARNINGS];
} lg_job;

/* Ends the whole sweep. The first cause is the one reported. */
void lg_job_halt(lg_job *job, int status, const char *message);
/* Leaves a warning for the calling thread to give. */
void lg_job_warn(lg_job *job, const char *message);
/* Runs the members on at most so many threads, and fills in the table's `info`. */
int lg_job_run(lg_job *job, int threads);

/* Gives a measure's window its defaults for a run from `start` to `end`, and checks it. */
int lg_measure_settle(lg_sweep_measure *measure, double start, double end, lg_error *error);
/* Checks a measure that is no exponent, and settles it if the setup has one duration. */
int lg_measure_check(const lg_setup *setup, lg_sweep_measure *measure);
/* Whether the measure is one of firings, and takes this impact or event within the window. */
bool lg_measure_counts(const lg_sweep_measure *measure, const lg_reducer *window,
                       const lg_motion *motion, const lg_record *record);

/* What a measure has gathered of one member. */
typedef struct lg_gathered {
    lg_reducer reducer; /* it has the window of any kind of measure */
    lg_doubles firings; /* or room for the exponents */
    lg_exponents exponents;
} lg_gathered;

/* A motion that serves one member after another. */
typedef struct lg_sweep_member {
    lg_job *job;
    int row;
    int rows_left;    /* of its line, after this one */
    lg_writes writes; /* what it starts with */
    lg_motion motion;
    lg_directions *tangent; /* or null */
    lg_gathered *gathered;  /* by measure; null until the motion is made */
    double steps;           /* of all its members */
} lg_sweep_member;

/* Lists the writes that start the member of its row, in start.c. Within a line they hold all that
 * the member before has left in the motion. False when out of memory. */
bool lg_member_list_writes(lg_sweep_member *member);

/* Starts the member of a row, which is the first of a line or follows the member's last. False if
 * it has ended already. */
bool lg_member_begin(lg_sweep_member *member, int row);
/* Stores the results of a motion that is over, or its failure. */
void lg_member_end(lg_sweep_member *member, int status);
/* The member can then begin again. */
void lg_member_release(lg_sweep_member *member);

/* Writes the table's identity, and its digest of code. `duration` is as in lg_sweep_options. */
int lg_sweep_identify(lg_sweep *table, const lg_setup *setup, const lg_run_options *options,
                      const lg_expr *duration);
