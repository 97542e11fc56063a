/* The partial derivatives of code that exists. It is lifted into a graph of its own, so a run has
 * derivatives whatever has become of its model, and a plain run pays nothing for them. */
#pragma once

#include "derive/system.h"
#include "kernel/lift.h"

/* A graph whose variables are the places in a system's banks. It must stay in place, and outlive
 * all that is made from it. The weights of massless rows are read as zero, since they cancel. */
typedef struct lg_lifter {
    const lg_system *system;
    lg_graph graph;
    lg_map variable_at; /* by place */
    lg_ints places;     /* by variable */
    bool is_unrolled;   /* for linear_code.c: the weights stay, and parameters count as moving */
    lg_pool pool;
} lg_lifter;

/* The kinds of its variables. Flags and held switches are LG_HELD. */
enum { LG_LIFTED_MOVING = LG_STATE, LG_LIFTED = LG_STATE | LG_PARAMETER };

int lg_lifter_init(lg_lifter *lifter, const lg_system *system);
void lg_lifter_release(lg_lifter *lifter);
/* An lg_reader and an lg_locator, whose context is the lifter. */
lg_expr lg_lifter_read(void *lifter, lg_place place);
lg_place lg_lifter_locate(void *lifter, lg_graph *graph, lg_expr variable);
/* Adds to `sums` what one of the system's programs stores in a bank. */
void lg_lifter_run(lg_lifter *lifter, lg_program_id id, int bank, lg_expr *sums);

/* Some functions with their gradients. The output gives the functions, then the partials. Those of
 * function i are from start[i] to start[i + 1] - 1, counted among all the output's numbers. */
typedef struct lg_slopes {
    lg_output output; /* with no tape if there are no functions */
    int functions;
    int *start;
    lg_place *by;
    bool steps; /* a function may jump at a switch that is not held */
} lg_slopes;

/* These report in the model's error. Release `output` in any case. */
int lg_slopes_init(lg_slopes *slopes, lg_lifter *lifter, int count, const lg_expr *functions);
int lg_slopes_of_output(lg_slopes *slopes, lg_lifter *lifter, const lg_output *output);
