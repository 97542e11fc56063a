/* The first derivatives of a motion's equations at one state, with its contacts' modes held.
 *
 * The columns are small changes. First come the `width` that are free: a step of the positions
 * (dq = N step), the velocities, the states and the parameters. Then come the `unknowns`, which the
 * laws determine: the accelerations, LG_BANK_MULTIPLIER, and the multipliers of the extra rows.
 * There is one law for each unknown, in the same order: the balance of forces, then each row's
 * acceleration, or what the contacts report. An omitted row's law keeps its multiplier as it is.
 */
#pragma once

#include "analysis/slopes.h"
#include "sim/motion.h"

typedef struct lg_variation {
    lg_motion *motion;
    unsigned kinds; /* of the variables that it is taken by */
    int width, unknowns;
    lg_entries laws;
    lg_entries gaps, rates; /* by row, the extra ones too: its value if holonomic, and its rate */
    lg_expr *balances;      /* by velocity: the expression of its law, contacts apart */
    double *contact_force;  /* by velocity */
    lg_slopes kinematics;   /* N */
    int *kinematics_start;  /* by position */
    lg_slopes law_slopes, gap_slopes, rate_slopes;
    lg_pool pool;
} lg_variation;

/* Derives it. Without LG_VELOCITY among the kinds it serves statics: it lacks the rates, and the
 * contacts' part is less exact. Release it in any case. From here on, the motion's dynamics reports
 * in the model's error. */
int lg_variation_init(lg_variation *variation, lg_motion *motion, unsigned kinds);
void lg_variation_release(lg_variation *variation);
/* At the state and the reactions that the banks show, after lg_dynamics_reactions. */
int lg_variation_evaluate(lg_variation *variation);

/* Then: adds the derivative by the variable at a place, or evaluates and adds some slopes. */
void lg_variation_add(const lg_variation *variation, lg_entries *entries, int row, lg_place place,
                      double value);
int lg_variation_read(const lg_variation *variation, lg_slopes *slopes, lg_entries *entries);

/* The column of the variable at a place, which is not a position's. */
int lg_variation_column(const lg_variation *variation, lg_place place);
/* The unknown and the law of a row, the extra ones too. */
static inline int lg_variation_row_law(const lg_variation *variation, int row)
{
    const lg_system *system = variation->motion->system;
    int own = system->row_count;
    return system->velocities + (row < own ? row : system->multiplier_count + row - own);
}

/* Adds the contacts' part of the matrices, and fills `contact_force`; see contact_slopes.c. */
int lg_variation_add_contacts(lg_variation *variation);
/* The least distance over which contacts change much: the smallest shape, or the model's scale. */
double lg_contact_reach(const lg_motion *motion);

/* Tells the model's observer of the progress. LG_INTERRUPTED if it asks to stop. */
int lg_analysis_poll(lg_model *model, double fraction);
