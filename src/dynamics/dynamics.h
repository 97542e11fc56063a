/* One evaluator of a system: its parameters and modes, its workspace, and the solve.
 *
 * The results depend only on the arguments and on what lg_dynamics_serialize carries. Nothing here
 * touches the model's graph, so each thread may have its own. Failures go to `error`.
 */
#pragma once

#include "derive/system.h"
#include "linear/saddle.h"

/* Numbers of some rows at one state. A row r has the rate G v + c, and dr/dt = G dv/dt - gamma. */
typedef struct lg_row_values {
    double *gradient; /* G's entries */
    double *position; /* the value to hold at zero; 0 for a nonholonomic row */
    double *velocity; /* the rate */
    double *gamma;
    double *magnitude; /* the size of the terms of `position`, for its rounding */
} lg_row_values;

/* Rows that come and go beside the model's own: lasting contact and sticking. The callbacks read
 * the state from the banks. The arrays are borrowed until the next lg_dynamics_set_extra. */
typedef struct lg_extra_rows {
    void *self;
    int count;
    const int *start, *column; /* count + 1 offsets from 0, and velocity indices */
    const bool *holonomic;
    const int *part; /* for messages */
    /* Whether `react` adds forces. They are then found together with the multipliers. */
    bool coupled;
    double speed; /* against which they are judged while the model is slower; see lg_rows_speed */
    void (*evaluate)(void *self, const lg_row_values *values);
    /* Given these rows' multipliers (least-norm if some are redundant), writes the contacts' forces
     * to LG_BANK_MULTIPLIER, and, if `force` is not null, adds to it those of sliding friction. */
    void (*react)(void *self, const double *multipliers, double *force);
} lg_extra_rows;

/* A choice of rows, and its factorization. */
typedef struct lg_solver {
    const lg_structure *structure;
    lg_saddle saddle;
    int rows;
    bool *omit;    /* by unknown: a row that is disabled or dropped */
    bool *dropped; /* by row: redundant */
    int redundant, omitted;
    double chosen_at; /* the cancellation when `dropped` was chosen */
    lg_pool pool;
    bool is_constant; /* the saddle holds a matrix that does not change with the state */
} lg_solver;

typedef struct lg_dynamics {
    const lg_system *system;
    double *banks[LG_BANK_COUNT];
    lg_kernel kernels[LG_PROGRAM_COUNT]; /* the interpreter, until native code is put here */
    double *data, *multipliers, *mask, *rate, *fixed_matrix, *fixed_vector, *out;
    double health[2];
    double length; /* the model's scale, never zero */
    double *unit;  /* by velocity: a natural step of its coordinate, `length` or one radian */
    /* These grow with the extra rows, which come after the system's. */
    lg_doubles matrix, vector, residual, extra_values, slack, row_scale, solution, targets, mixing;
    LG_LIST(bool) chosen; /* workspace: a further choice of unknowns to omit */
    lg_doubles scratch;
    lg_solver joints;   /* the system's rows */
    lg_solver extended; /* with the extra rows, if there are any */
    lg_structure *extended_structure;
    lg_solver *solver; /* the one in use */
    lg_extra_rows extra;
    bool unrolled;        /* whether the unrolled programs apply in this mode */
    bool factored;        /* whether `solver` holds the factorization of the last evaluation */
    double cancellation;  /* of the pivots in the last evaluation; large near a singular position */
    bool drifted;         /* whether the last projection found a dropped row broken */
    bool met_singularity; /* set by an evaluation that is damped; the caller clears it */
    double independence;  /* the most that the rows have shown in this run; see lg_saddle */
    double evaluations;
    unsigned epoch;  /* rises when a mode or a parameter changes */
    int culprit;     /* after LG_RETRY: an entry of y whose rate is not finite, or LG_NONE */
    bool unsolvable; /* after LG_RETRY: the forces that hold reactions have no solution */
    lg_error *error;
    lg_pool pool;
} lg_dynamics;

/* `error` must outlive it. Release it in any case. */
int lg_dynamics_init(lg_dynamics *dynamics, const lg_system *system, lg_error *error);
void lg_dynamics_release(lg_dynamics *dynamics);
size_t lg_dynamics_bytes(const lg_dynamics *dynamics);
/* Saves or loads parameters and modes. The extra rows must have been restored before a load. */
void lg_dynamics_serialize(lg_dynamics *dynamics, lg_archive *archive);

static inline bool lg_dynamics_enabled(const lg_dynamics *dynamics, int part)
{
    return part == LG_NONE || dynamics->data[dynamics->system->flag_offset + part] > 0;
}

/* Points the banks at a state. y must stay in place while they are read. */
static inline void lg_dynamics_look(lg_dynamics *dynamics, double t, const double *y)
{
    dynamics->data[LG_DATA_TIME] = t;
    dynamics->banks[LG_BANK_STATE] = (double *)y;
}

/* Evaluates an output on the banks as they are. */
int lg_dynamics_read(lg_dynamics *dynamics, const lg_output *output, double *values);
/* Runs one of the system's programs, if it has it, on the banks as they are. */
void lg_dynamics_run(lg_dynamics *dynamics, lg_program_id id);

/* ---- Modes ---- */

/* For a new run from this state: sets the scale, forgets every mode, and refreshes. */
int lg_dynamics_reset(lg_dynamics *dynamics, double t, const double *y);
/* Gaps are judged against the length. A model with no measures that starts at the origin, or within
 * rounding of it, takes that from how far it may travel in `duration`, up to 1. */
void lg_dynamics_fit_length(lg_dynamics *dynamics, double t, const double *y, double duration);

/* After a change of parameters or flags in `data`, or a jump of the state: brings the fixed
 * entries, the switches and the masks up to date. It does not choose rows. */
void lg_dynamics_refresh(lg_dynamics *dynamics, double t, const double *y);
/* Gives each switch the branch that it has at this state. True if one changed. */
bool lg_dynamics_hold_switches(lg_dynamics *dynamics, double t, const double *y);
/* Replaces the extra rows; null for none. Follow it with lg_dynamics_choose_rows. It allocates only
 * when their pattern changes. */
int lg_dynamics_set_extra(lg_dynamics *dynamics, const lg_extra_rows *extra);
/* At a state on the constraints: finds the redundant rows, and holds that choice. */
int lg_dynamics_choose_rows(lg_dynamics *dynamics, double t, const double *y);

/* Takes in how independent the rows are at a state. True if that changes the damping. */
bool lg_dynamics_note_independence(lg_dynamics *dynamics, double t, const double *y);

/* ---- The solve ---- */

/* dydt = f(t, y). The banks then show y, dydt and multipliers, which are zero for dropped rows.
 * LG_RETRY if the result is not finite. */
int lg_dynamics_derivative(lg_dynamics *dynamics, double t, const double *y, double *dydt);
/* The same into dynamics->rate, with least-norm multipliers: the state as a user sees it. */
int lg_dynamics_reactions(lg_dynamics *dynamics, double t, const double *y);

/* Evaluates M, G (in `matrix`), f and gamma (in `vector`) at the state, and factors them with the
 * rows of `solver`, which is &dynamics->joints or dynamics->solver. f lacks the coupled forces. */
int lg_dynamics_factor(lg_dynamics *dynamics, lg_solver *solver, double t, const double *y);
/* The largest acceleration, in units, that the forces would give with no constraints. */
double lg_dynamics_pace(lg_dynamics *dynamics, double t, const double *y);
/* In place, (f, c) -> (a, lambda) with M a = f + G' lambda and G a = c. With an impulse for f and
 * c = 0, that is the jump of the velocities and the impulses of the rows. */
void lg_dynamics_solve(lg_dynamics *dynamics, lg_solver *solver, double *x);
/* Makes the lambda of such a solution least-norm. */
void lg_dynamics_spread(lg_solver *solver, double *x);

/* ---- The constraints ---- */

/* q = q + N(q) step, then with its quaternions made unit: the one way in which positions move. */
void lg_dynamics_displace(lg_dynamics *dynamics, double *y, const double *step);
/* The inverse, to first order: the step that moves the positions of y by `change`. */
void lg_dynamics_step_of(const lg_dynamics *dynamics, const double *y, const double *change,
                         double *step);
/* Fills `residual` at the state: position errors by row, then velocity errors by row. */
void lg_dynamics_residuals(lg_dynamics *dynamics, double t, const double *y);

/* Whether a state is off some row by more than `allowed`, as a part of that row's scale. */
bool lg_dynamics_strays(lg_dynamics *dynamics, double t, const double *y, double allowed);

typedef enum lg_projection {
    LG_PROJECT_STEP,  /* y is close to the state of the last evaluation; the slack may adapt */
    LG_PROJECT_JUMP,  /* y is any state; the slack may adapt */
    LG_PROJECT_SAMPLE /* y is any state; nothing that a checkpoint holds changes */
} lg_projection;

/* Moves y onto the constraints, least in the mass metric: positions, then velocities. For the
 * velocities that is a plastic impact. LG_RETRY if the positions do not converge. */
int lg_dynamics_project(lg_dynamics *dynamics, double t, double *y, lg_projection kind);
/* Takes from the position and velocity parts of an error what projection would remove, all but the
 * part `left` of it. */
void lg_dynamics_filter(lg_dynamics *dynamics, double *error, double left);
/* After LG_RETRY from a projection: names the constraints that cannot be met, in `names`. */
struct lg_text;
void lg_dynamics_name_conflict(lg_dynamics *dynamics, struct lg_text *names);
