/* A system's equations at a state: its accelerations and reactions, in the present modes.
 *
 * The modes are the parameters, the parts' flags, the held switches, the surfaces that the motion
 * slides along, and the rows in force. Results depend only on the arguments and on what
 * lg_dynamics_serialize saves. Nothing here touches the model's graph, so each thread may have its
 * own lg_dynamics. Failures go to `error`. */
#pragma once

#include "dynamics/rows.h"
#include "dynamics/sliding.h"
#include "dynamics/stiffness.h"
#include "dynamics/unrolled.h"
#include "linear/vector.h"

/* M, G, f and gamma at the latest state that was evaluated. solve.c owns them. */
typedef struct lg_equations {
    lg_doubles matrix, vector; /* LG_BANK_MATRIX and LG_BANK_VECTOR, extra rows included */
    double *fixed_matrix, *fixed_vector; /* the terms that only parameters change */
    const double *multipliers;  /* of the rows in force, as the general solve has left them */
    bool unrolled;              /* the system's unrolled programs apply in these modes */
    const lg_unrolled *lasting; /* or else the programs of these very modes, or null */
    lg_kernel kernels[LG_UNROLLED_COUNT]; /* of those */
    bool factored;      /* the solver in use holds the factors of that state's matrix */
    bool stay_factored; /* the matrix is constant, and the joints' solver holds its factors */
} lg_equations;

/* What the evaluations since lg_dynamics_begin_step have met. solve.c owns it. */
typedef struct lg_solve_report {
    /* How much the pivots of the last one cancelled. It is large near a singular position. */
    double cancellation;
    bool met_singularity; /* one of them was damped, at a singular position */
    int culprit;          /* after LG_RETRY: an entry of y whose rate is not finite, or LG_NONE */
    bool unsolvable;      /* after LG_RETRY: the forces that depend on reactions have no solution */
    double evaluations;   /* since the dynamics was made */
} lg_solve_report;

/* The coordinates with no inertia. massless.c owns it. */
typedef struct lg_massless {
    lg_stiffness stiffness;
    int unstable; /* the velocity of one that was left on an unstable balance, or LG_NONE */
    double *start, *found; /* as y: before Newton's method, and after */
    double *forces, *step; /* by balance */
} lg_massless;

/* Scratch for the files of this folder. Nothing in it lasts from one call to the next. */
typedef struct lg_workspace {
    lg_doubles solution, targets; /* a number for each velocity and row */
    LG_LIST(bool) omit;           /* likewise */
    lg_doubles iterates;          /* for coupled.c */
} lg_workspace;

typedef struct lg_dynamics {
    const lg_system *system;
    lg_banks banks;
    lg_scales scale;
    lg_row_set rows;
    lg_sliding sliding;
    lg_equations equations;
    lg_solve_report report;
    lg_workspace work;
    unsigned epoch; /* rises when a mode changes */
    lg_error *error;
    lg_massless massless;
    lg_pool pool;
} lg_dynamics;

/* It must then stay in place, and `error` must outlive it. Release it in any case. */
int lg_dynamics_init(lg_dynamics *dynamics, const lg_system *system, lg_error *error);
void lg_dynamics_release(lg_dynamics *dynamics);
size_t lg_dynamics_bytes(const lg_dynamics *dynamics);
/* Saves or loads the modes. The extra rows must have been restored before a load. */
void lg_dynamics_serialize(lg_dynamics *dynamics, lg_archive *archive);

/* ---- Changing the modes: dynamics.c ---- */

/* For a new run from this state: sets the scale, forgets every mode, and refreshes. */
int lg_dynamics_reset(lg_dynamics *dynamics, double t, const double *y);
/* Gaps are judged against the scale, so a model with contacts needs one even if it has no geometry
 * and starts at the origin; see lg_scales_fit_travel. */
void lg_dynamics_fit_scale(lg_dynamics *dynamics, double t, const double *y, double duration);
/* After a change of parameters or flags in the banks, or a jump of the state: brings the fixed
 * terms, the switches and the omitted rows up to date. It does not look for redundant rows. */
void lg_dynamics_refresh(lg_dynamics *dynamics, double t, const double *y);
/* Gives each switch the branch that it has at this state. True if one changed. One that the motion
 * slides along stays, and so does one in L or a row that it has only just overshot. */
bool lg_dynamics_hold_switches(lg_dynamics *dynamics, double t, const double *y);
/* Replaces the extra rows; null for none. Follow it with lg_dynamics_choose_rows. It allocates only
 * when their pattern changes. */
int lg_dynamics_set_extra(lg_dynamics *dynamics, const lg_extra_rows *extra);
/* At a state on the constraints: finds the redundant rows, and holds that choice. */
int lg_dynamics_choose_rows(lg_dynamics *dynamics, double t, const double *y);
/* Records how independent the rows are at a state. True if that changes the solve's damping. */
bool lg_dynamics_note_independence(lg_dynamics *dynamics, double t, const double *y);

/* ---- The solve: solve.c ---- */

/* Solves with the programs of the present modes, until those change. */
int lg_dynamics_use_unrolled(lg_dynamics *dynamics, const lg_unrolled *unrolled);

/* dydt = f(t, y). The banks then show y, dydt and the multipliers, which are zero for redundant
 * rows. LG_RETRY if the result is not finite. */
int lg_dynamics_derivative(lg_dynamics *dynamics, double t, const double *y, double *dydt);
/* The same into banks.rate, with least-norm multipliers: the state as a user sees it. */
int lg_dynamics_reactions(lg_dynamics *dynamics, double t, const double *y);
/* dydt = f(t, y) alone: the multipliers and contacts may stay as they were. */
int lg_dynamics_stage(lg_dynamics *dynamics, double t, const double *y, double *dydt);
/* Leaves the dynamics as lg_dynamics_derivative would have, for a caller that has run the unrolled
 * program itself and has written the multipliers. */
void lg_dynamics_adopt(lg_dynamics *dynamics, double t, const double *y, double *dydt,
                       double cancellation);
/* Clears the report and forgets the factors, so that a step does not depend on what came before. */
void lg_dynamics_begin_step(lg_dynamics *dynamics);
/* Adds to the report whether the latest factorization was at a singular position. */
void lg_dynamics_note_singularity(lg_dynamics *dynamics);

/* Evaluates M, G, f and gamma for the rows of `solver`, which is rows.joints or rows.solver, and
 * the positions' part of `rate`. f lacks the forces that depend on reactions. */
void lg_dynamics_evaluate(lg_dynamics *dynamics, const lg_solver *solver, double t, const double *y,
                          double *rate);
/* The same into banks.rate, and factors them. */
int lg_dynamics_factor(lg_dynamics *dynamics, lg_solver *solver, double t, const double *y);
/* Factors any matrix of the solver's pattern, without the unknowns in `omit`. */
int lg_dynamics_factor_matrix(lg_dynamics *dynamics, lg_solver *solver, const double *matrix,
                              const bool *omit);
/* In place, (f, c) -> (a, lambda) with M a = f + G' lambda and G a = c. With an impulse for f and
 * c = 0, that is the jump of the velocities and the impulses of the rows. */
void lg_dynamics_solve(lg_dynamics *dynamics, lg_solver *solver, double *x);
/* Makes the lambda of such a solution least-norm. */
void lg_solver_least_norm(lg_solver *solver, double *x);
/* Solves for the accelerations, and shows them and the multipliers in the banks. It spoils x. */
void lg_dynamics_respond(lg_dynamics *dynamics, double *x, bool least_norm);
/* product = (M v, G v), with the matrix of the latest evaluation. It uses work.targets. */
void lg_dynamics_multiply(lg_dynamics *dynamics, const double *v, double *product);
/* Evaluates each row's error at the state, for lg_rows_error. */
void lg_dynamics_residuals(lg_dynamics *dynamics, double t, const double *y);
/* The largest acceleration, in units, that the forces would give with no constraints. */
double lg_dynamics_free_acceleration(lg_dynamics *dynamics, double t, const double *y);

/* LG_RETRY, with the culprit in the report, if an entry of y is not finite. */
static inline int lg_dynamics_check_state(lg_dynamics *dynamics, const double *y)
{
    int culprit = lg_first_not_finite(dynamics->system->length, y);
    if (culprit < 0) {
        return LG_OK;
    }
    dynamics->report.culprit = culprit;
    return LG_RETRY;
}

/* ---- For this folder alone ---- */

/* Whether the unrolled program that has just run may be trusted. */
static inline bool lg_dynamics_accept_unrolled(lg_dynamics *d)
{
    d->equations.factored = false;
    if (!(d->banks.health[LG_HEALTH_CANCELLATION] < LG_CANCELLATION_LIMIT)) {
        return false;
    }
    d->report.cancellation = d->banks.health[LG_HEALTH_CANCELLATION];
    return true;
}

/* Runs one of the programs of lasting modes, with `out` as LG_BANK_OUT. */
static inline void lg_equations_run(lg_dynamics *d, lg_unrolled_id id, double *out)
{
    d->banks.at[LG_BANK_OUT] = out;
    d->equations.kernels[id](d->equations.lasting->programs[id], d->banks.at, d->banks.scratch.at);
    d->banks.at[LG_BANK_OUT] = d->banks.out;
}

/* False when out of memory. */
bool lg_massless_init(lg_dynamics *dynamics);
/* Makes room for the rows in force. False when out of memory. */
bool lg_equations_reserve(lg_dynamics *dynamics);
/* Follows a change of modes. `parameters` says that the fixed terms may have changed. */
void lg_equations_update(lg_dynamics *dynamics, bool parameters);
/* lg_dynamics_derivative by the general solve, on the branches that are held. */
int lg_dynamics_solve_held(lg_dynamics *dynamics, double t, const double *y, double *dydt,
                           bool least_norm);
/* lg_dynamics_respond for the equations' vector, where forces depend on reactions; see coupled.c.
 * If `unrolled`, the lasting modes' program takes its place. LG_RETRY if the forces are not finite,
 * and LG_FAILED if they have no solution. */
int lg_dynamics_respond_coupled(lg_dynamics *dynamics, bool unrolled);
