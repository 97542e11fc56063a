/* The derivatives of all that a setup computes: its equations, its start, its stops, and the
 * expressions that are read. The model's own thread makes them and adds to them. Any number of
 * tangents, in any threads, may then share them. Failures go to the model's error. */
#pragma once

#include "contact/set.h"
#include "sim/setup.h"
#include "tangent/linear_code.h"

/* An expression whose derivative can be read along a motion. */
typedef struct lg_observable {
    lg_expr e;
    lg_signal signal;
    lg_slopes slopes;
    struct lg_observable *next;
} lg_observable;

typedef struct lg_event_slopes {
    lg_slopes when, values;
} lg_event_slopes;

typedef struct lg_switch_slopes {
    lg_slopes margin, level, rate;
} lg_switch_slopes;

typedef struct lg_law_slopes {
    lg_slopes rows, limit;
} lg_law_slopes;

/* The unrolled programs that have linear codes. */
enum { LG_CODE_ACCELERATE, LG_CODE_PROJECT, LG_CODES };

typedef struct lg_derivatives {
    const lg_setup *setup;
    lg_lifter lifter;
    lg_slopes inertia; /* by velocity: M dv/dt - G' lambda */
    /* By entry of y, then by row: -N v, -f, -r and G dv/dt - gamma. */
    lg_slopes forces;
    lg_slopes rows;       /* the value of each row, then the rate of each, then dq/dt = N v */
    lg_slopes row_rates;  /* by row: G dv/dt */
    lg_slopes lagrangian; /* LG_PROGRAM_LAGRANGIAN */
    lg_slopes initial, *derived, latches, measures;
    lg_event_slopes *events;
    lg_slopes *impact_actions;
    lg_switch_slopes *switches;
    lg_law_slopes *laws;
    lg_slopes features[LG_PAIRINGS];
    lg_linear_code codes[LG_CODES];
    lg_lifter code_lifters[LG_CODES];
    lg_native *native;  /* of the codes */
    double interpreted; /* seconds */
    bool cache_searched, compiler_failed;
    LG_LIST(lg_slopes *) all;
    lg_observable *observables;
} lg_derivatives;

/* The setup must outlive them. Free *made in any case. */
int lg_derivatives_new(const lg_setup *setup, lg_derivatives **made);
void lg_derivatives_free(lg_derivatives *derivatives);

/* Counts so many seconds of work on the tape, and changes them and the plan to machine code once
 * that pays, as the setup's `native` says. Then call lg_motion_use_native. */
int lg_derivatives_compile(lg_derivatives *derivatives, double seconds);

/* Any expression with no sensitivity in it. The result lasts as long as the derivatives do. */
int lg_derivatives_observe(lg_derivatives *derivatives, lg_expr e,
                           const lg_observable **observable);

/* What one lg.sensitivity stands for. */
typedef struct lg_question {
    const lg_observable *observable;
    int direction;
} lg_question;

/* The sensitivities in some expressions. Starts as {0}. */
typedef struct lg_questions {
    LG_LIST(lg_question) by_slot; /* of LG_BANK_SENSITIVITY */
    lg_ints unknowns;             /* by direction: the place of its variable */
} lg_questions;

/* Adds those of these expressions. */
int lg_questions_add(lg_questions *questions, lg_derivatives *derivatives, int count,
                     const lg_expr *expressions);
void lg_questions_release(lg_questions *questions);
