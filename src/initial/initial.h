/* A motion at the model's initial state, for analyses that need no run. */
#pragma once

#include "sim/motion.h"

typedef struct lg_initial_state {
    lg_setup setup;
    lg_motion motion;
} lg_initial_state;

/* Makes the setup and the motion, with nothing loaded yet. Null options are the defaults, and
 * `needs` are lg_need. Do not move `state` afterwards, and close it even on failure. Failures go to
 * the model's error. */
int lg_initial_open(lg_initial_state *state, lg_model *model, const lg_run_options *options,
                    int needs);
void lg_initial_close(lg_initial_state *state);
/* Begins the motion and settles its contacts; no event fires. */
int lg_initial_settle(lg_initial_state *state);
/* Copies a failure of the motion to the model, and returns the status. */
int lg_initial_report(lg_initial_state *state, int status);
/* A value may be given by others, and those by others again. Past this depth they are solved for,
 * as at the start of a run. */
enum { LG_DEEPEST_DEFINITION = 16 };
/* A replacer whose context is the model: what the script gave for a variable. Anything that must be
 * solved for stays as it is. */
lg_expr lg_given_value(lg_graph *graph, void *context, lg_expr e);
/* Tells the model's observer of an analysis' progress. LG_INTERRUPTED if it asks to stop. */
int lg_analysis_poll(lg_model *model, double fraction);
/* Stores the motion's state as the model's initial values, as plain numbers, wherever it differs
 * from `before`. */
int lg_initial_store(lg_initial_state *state, const double *before, const bool *given_before);
