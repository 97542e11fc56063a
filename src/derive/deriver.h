/* What the steps that build a system share. A failure is kept in the graph. */
#pragma once

#include "derive/system.h"
#include "expr/derive.h"

typedef LG_LIST(lg_system_row) lg_balances;

/* A summand of one of the equations in derive/jacobian.h. */
typedef struct lg_summand {
    int equation;
    lg_expr value;
} lg_summand;

typedef struct lg_deriver {
    lg_system *system;
    lg_graph *graph;

    /* A small system is one term of each program, so that all of it shares subexpressions. A large
     * one has a term for each part, so that like parts share a kernel. */
    bool small;
    int part;            /* the one being derived, or LG_NONE for several */
    lg_switch_role role; /* of the switches that are being met */
    lg_statements pending[LG_PROGRAM_COUNT];
    lg_ints mass_row, mass_column, row_start, row_column;
    lg_map mass_entries;
    bool *has_mass; /* by velocity */

    lg_ints roots, weights; /* workspace */
    lg_partials partials, momenta;
    LG_LIST(lg_summand) summands; /* of the part being derived */
} lg_deriver;

/* Keeps a failure to allocate in the graph, and passes `ok` on. */
static inline bool lg_deriver_got(const lg_deriver *deriver, bool ok)
{
    if (!ok) {
        lg_graph_no_memory(deriver->graph);
    }
    return ok;
}

/* A new variable that stands for a number in a bank. */
lg_expr lg_deriver_input(lg_deriver *deriver, int bank, int index);
/* 1 while a part is enabled, else 0. */
lg_expr lg_deriver_flag(lg_deriver *deriver, int part);
void lg_deriver_emit(lg_deriver *deriver, lg_program_id id, lg_expr value, int bank, int index,
                     lg_store store);
/* Replaces the switches in the pending outputs by held values. */
void lg_deriver_hold(lg_deriver *deriver);
/* The same for any expressions, in place. */
void lg_deriver_hold_in(lg_deriver *deriver, int count, lg_expr *expressions);
/* Makes the pending outputs of each program one term. */
void lg_deriver_flush(lg_deriver *deriver);
/* Around the derivation of one part. In a large system they make it a term and drop its nodes. */
void lg_deriver_begin(lg_deriver *deriver, int part);
void lg_deriver_end(lg_deriver *deriver);

/* Before the equations: holds the switches at which the velocities may jump. */
void lg_derive_jump_switches(lg_deriver *deriver);
/* Emits the equations of motion, and lists the entries of M and G. */
void lg_derive_equations(lg_deriver *deriver);
/* After them: lists the rows that the coordinates with no inertia still need. */
void lg_derive_balances(lg_deriver *deriver, lg_balances *balances);
/* Last: gives each switch its signal and normals. Reports in the model's error. */
int lg_derive_surfaces(lg_deriver *deriver);
void lg_switch_release(lg_switch *known);

/* From a small system's pending outputs and its order of elimination, emits two straight-line
 * programs that hold the factorization too. ACCELERATE writes dy/dt and the multipliers. PROJECT
 * writes to OUT the state after one Newton step onto the constraints. Both report to HEALTH, and
 * leave a pivot that cancels to the general solve. */
void lg_unroll(lg_deriver *deriver);
