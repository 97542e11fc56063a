/* A motion as a function of some unknowns, with its derivatives by them: what fits and optima try
 * again and again. Failures go to the model's error. */
#pragma once

#include "tangent/tangent.h"

typedef struct lg_study {
    lg_setup setup;
    lg_derivatives *derivatives;
    int count;
    const lg_unknown *unknowns;
    lg_place *places;
    double *guess;
    /* The trial in progress. Direction l belongs to unknown l. */
    lg_motion motion;
    lg_directions *tangent;
    lg_writes writes;
    bool is_halted;    /* by a failure that ends the study */
    double guess_work; /* the steps and pieces that the guess has needed */
    lg_error failure;  /* the cause of the latest trial that failed */
    double fraction;   /* done, for the observer; the caller sets it */
    bool warns;        /* set by the caller, to pass on the motions' warnings */
    lg_error warning;  /* the latest of those */
    double polled;     /* when the observer was last asked, in seconds */
    lg_pool pool;
} lg_study;

/* What a trial shows its caller, who reads the study's motion and tangent. Any may be null. */
typedef struct lg_study_reader {
    void *self;
    int (*begin)(void *self, lg_motion *motion);
    int (*piece)(void *self, lg_motion *motion, double from, double to);
    int (*record)(void *self, lg_motion *motion, const lg_record *record, const double *y);
    int (*end)(void *self, lg_motion *motion);
    /* The state after each impact or firing, and after a jump at a switch, which `record` omits. */
    int (*jump)(void *self, lg_motion *motion, double t, const double *y);
} lg_study_reader;

/* Checks the unknowns and finds their guesses. It must stay in place. Release it in any case. */
int lg_study_init(lg_study *study, lg_model *model, const lg_run_options *run, int count,
                  const lg_unknown *unknowns);
void lg_study_release(lg_study *study);

/* Runs the motion with the unknowns at x, and then with `settings`, which may be null. LG_RETRY
 * means that it fails there, for the cause in `failure`. Any other failure ends the study. */
int lg_study_try(lg_study *study, const double *x, const lg_writes *settings, double duration,
                 lg_study_reader reader);

/* The parts of those, for a caller with its own setup, starts and directions. The first follows
 * lg_setup_init. A trial is a begin and any follows, and then in any case an end, which takes their
 * status and gives that of lg_study_try. The work of a guess sets the limit for the others. */
int lg_study_differentiate(lg_study *study);
int lg_study_begin(lg_study *study, int count, const lg_write *writes);
int lg_study_follow(lg_study *study, lg_study_reader reader, bool is_guess);
int lg_study_end(lg_study *study, int status);

/* The nearest value to x within the bounds of unknown j. */
double lg_study_clamp(const lg_study *study, int j, double x);
/* Whether a slope by an unknown of value x is only the rounding in a result of this size. */
bool lg_slope_is_rounding(double slope, double x, double size);
/* For messages: the name of unknown j, until the next call on the model; and "k = 2, c = 0.1". */
const char *lg_study_name(const lg_study *study, int j);
lg_error lg_study_describe(const lg_study *study, const double *x);
