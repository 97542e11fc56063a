/* The inside of a tangent. Its files are:
 *
 *     assembly.c   writes the changes of functions as sparse entries
 *     equations.c  the linearized equations at a state; sliding.c, along switches
 *     carry.c      steps them along a piece of the motion; stiff.c does so implicitly
 *     impulses.c   the linearized jumps of the velocities, and the constraints
 *     stops.c      follows a stop; causes.c finds how it is delayed
 *     seed.c       the directions at the start; poses.c, where joints are set
 *     growth.c     keeps them orthonormal, for exponents.c
 *     read.c       the derivatives of expressions along them
 *
 * A direction is a column of numbers: the changes of y, of the time and of the parameters, and then
 * by event that of the time of a clock's next tick. The first three are `known` in the linearized
 * equations. The unknowns are the changes of dy/dt and of the multipliers, as the banks order them,
 * and then any others, such as the forces of contact points. */
#pragma once

#include "contact/rounds.h"
#include "sim/loop.h"
#include "tangent/tangent.h"

/* The integrator of the directions, and its last step, whose time counts from the start of the
 * motion's step. carry.c and stiff.c take the steps. The other files only void what they outdate.
 */
typedef struct lg_carrier {
    lg_problem problem;
    void *method;
    lg_step step;
    lg_path path;
    double *from, *to, *rate, *rate_new; /* as the directions' rows of y */
    double *size, *allowed;              /* likewise */
    double *y;                           /* the motion's, at the latest stage */
    double h;                            /* the next length to try, or 0 */
    double *largest;                     /* workspace, a few numbers for each direction */
    double tolerance;                    /* of the step that is being tried */
    double blur; /* the relative rounding of the latest equations, where that may be large */
    bool is_stiff, has_rate, has_path;
    bool is_showing; /* the listener is reading within the step */
    int forced;      /* steps in a row that were too short to refuse */
    double *room;    /* for the linear codes */
    lg_bundle_solver stages, errors;
} lg_carrier;

/* Something that the motion has stopped for: an impact, an event, a switch or the end of a slide.
 */
typedef struct lg_cause {
    int island;    /* whose velocities alone it changes, or LG_NONE */
    bool is_faint; /* one of the last bounces before rest, whose delay does not matter */
} lg_cause;

/* The directions during a stop, each at the unchanged time, and then one more: the flow dy/dt. A
 * stop that is late by tau changes a direction x to x + tau flow. stops.c owns it, and causes.c
 * adds the causes. */
typedef struct lg_halt {
    bool is_open;
    bool is_timed;    /* it is no start, so it may be delayed */
    bool has_changed; /* the state or the modes */
    bool awaits_gap;  /* the next impact is what it stopped for */
    bool has_stopped; /* the motion, by an action */
    bool is_recent;   /* it has delays, and no piece has passed since */
    double t, *y;     /* as far as the directions have followed the changes */
    lg_bundle x;
    double *flow; /* dy/dt, on arriving and then on leaving */
    LG_LIST(lg_cause) causes;
    lg_doubles delays; /* by cause: one for each direction, then their uncertainties */
    bool is_in_doubt;
    lg_error doubt; /* why it has no one delay */
    lg_rounds rounds;
} lg_halt;

/* Buffers for the values of slopes. Those that are in use at the same time need one each. */
enum { LG_ROOM_FIRST, LG_ROOM_SECOND, LG_ROOM_THIRD, LG_ROOM_MEASURES, LG_ROOMS };

struct lg_directions {
    lg_motion *motion;
    const lg_system *system;
    const lg_derivatives *derivatives;
    lg_rider rider;
    int count, rows;
    int known; /* the rows of y, time and parameters */
    lg_bundle x;
    lg_place *unknowns; /* by direction, or LG_NONE */
    int first_growing;  /* `count` if none is kept orthonormal */
    double *growth;
    double *wiped; /* by growing direction: the latest time at which it was zero, or NaN */
    lg_carrier carrier;
    lg_halt halt;
    const double *foreseen; /* see lg_directions_foresee */
    const lg_questions *questions;
    lg_doubles answers; /* LG_BANK_SENSITIVITY, then its magnitudes */
    /* Workspace. */
    lg_bundle_solver rates, jumps; /* for the equations of motion, and for those of a jump */
    lg_entries terms;              /* the change of one function, for lg_directions_sum */
    lg_bundle view;                /* as wide as a halt's */
    double *numbers, *sizes;       /* each one of its rows */
    double *change, *impulses;     /* as y, and as the multipliers */
    double *state, *multipliers;   /* likewise */
    lg_doubles rooms[LG_ROOMS], limits, corners, spread, assigned;
    bool reads_reactions; /* the solve is for something that does */
    lg_pool pool;
};

/* What an entry of y counts in. A state has no unit but its own. */
static inline double lg_directions_unit(const lg_directions *tangent, int i)
{
    return i < tangent->system->length - tangent->system->states
               ? lg_scales_unit_of(&tangent->motion->dynamics.scale, i)
               : 1;
}

/* The number of unknowns that the banks hold: dy/dt and the multipliers. */
static inline int lg_directions_bank_unknowns(const lg_directions *tangent)
{
    return tangent->system->length + tangent->system->multiplier_count;
}

/* A direction's row for a place among the state or the data. */
static inline int lg_directions_row(const lg_directions *tangent, lg_place place)
{
    return lg_place_index(place) +
           (lg_place_bank(place) == LG_BANK_STATE ? 0 : tangent->system->length);
}

/* A known row of the direction that is the motion itself: dy/dt, 1 for the time, and else 0. */
static inline double lg_directions_flow(const lg_directions *tangent, const double *dydt, int row)
{
    return row < tangent->system->length ? dydt[row] : row == tangent->system->length;
}

/* ---- tangent.c ---- */

/* Fails, with the words "no derivative exists at t = ..., where" before the cause. */
int lg_directions_refuse(lg_directions *tangent, double t, const char *cause, int part);
/* Words the failure of a solve, and passes any other status on. */
int lg_directions_explain(lg_directions *tangent, double t, int status);

/* ---- assembly.c ---- */

/* Slopes with their numbers at some state. */
typedef struct lg_local {
    const lg_slopes *slopes;
    const double *at;
    lg_site site;
} lg_local;

/* What the change of a velocity in a function is: that of the direction; an unknown, such as a
 * jump; or their sum, as after that jump. */
typedef enum lg_velocities { LG_KNOWN = 1, LG_UNKNOWN = 2, LG_SUM = 3 } lg_velocities;

/* Equations that are being written. They and their unknowns are numbered from `base`. */
typedef struct lg_assembly {
    lg_directions *tangent;
    lg_entries *entries;
    int base;
    lg_velocities velocities;
    bool lacks_known; /* the terms in the directions themselves are left out */
} lg_assembly;

/* A contact point that bears a force or an impulse. Its rows up to `held` are constraints. */
typedef struct lg_bearer {
    lg_site site;
    int first, held, end;
    int unknown; /* that of its row r is unknown + r */
    bool omitted[LG_SITE_ROWS];
    double force[LG_SITE_ROWS], friction, bound;
    double along[LG_MAX_SLIPS], turning; /* see lg_lasting_direction */
} lg_bearer;

/* A walk over the lasting contact points that bear a force. */
typedef struct lg_bearers {
    const lg_contact_point *point; /* the latest */
    lg_bearer bearer;              /* its description */
    int index;                     /* of the next point to look at */
    int row;                       /* the first of the dynamics' rows that later points hold */
    int unknowns;                  /* so far: the banks', and the forces of the points up to here */
} lg_bearers;

lg_bearers lg_bearers_begin(const lg_directions *tangent);
/* False after the last. */
bool lg_bearers_next(const lg_directions *tangent, lg_bearers *walk);

/* For entries in which the velocities are the direction's own. */
static inline lg_assembly lg_assembly_of(lg_directions *tangent, lg_entries *entries)
{
    return (lg_assembly){tangent, entries, 0, LG_KNOWN, false};
}

/* Empties a solver, for equations in the tangent's directions. */
lg_assembly lg_assembly_begin(lg_directions *tangent, lg_bundle_solver *solver, int size);
/* Evaluates slopes on the banks; the second, those of a site's rows. */
int lg_localize(lg_directions *tangent, const lg_slopes *slopes, int room, lg_local *expansion);
int lg_localize_site(lg_directions *tangent, lg_site site, int room, lg_local *expansion);
/* The first of those, with other numbers in place of dy/dt and of the multipliers. */
int lg_localize_with(lg_directions *tangent, const lg_slopes *slopes, int room, double *rates,
                     double *multipliers, lg_local *expansion);
/* Evaluates the slopes of the contacts' measures by the parameters, which a site's rows need. */
int lg_localize_measures(lg_directions *tangent);

/* Each adds `factor` times the change of something to an equation. */
void lg_add_unknown(const lg_assembly *a, int equation, double factor, int unknown);
void lg_add_place(const lg_assembly *a, int equation, double factor, lg_place place);
void lg_add_function(const lg_assembly *a, int equation, double factor, lg_local expansion,
                     int function);
/* Adds the change of the load in a slot of LG_BANK_LOAD. It uses LG_ROOM_SECOND. */
void lg_add_late_load(const lg_assembly *a, int equation, double factor, int slot);
/* Adds the change of G' f for column k of the site's kinematics. */
void lg_add_share(const lg_assembly *a, int equation, double factor, const lg_bearer *bearer,
                  lg_local rows, int k);
/* Adds -G' f to the velocities' equations. */
void lg_add_bearing(const lg_assembly *a, const lg_bearer *bearer, lg_local rows);
/* The equations of the rows that slide: f + bound u = 0. `limit` may be null. */
void lg_add_sliding(const lg_assembly *a, const lg_bearer *bearer, lg_local rows,
                    const lg_local *limit);
/* The function of a row's rate, among a site's. Its gamma and its gradient follow. */
int lg_rate_function(const lg_directions *tangent, lg_site site, int row);

/* ---- equations.c ---- */

/* One copy of the equations, at the solved state that the banks show. *size gets their number. */
int lg_add_equations(const lg_assembly *a, int *size);
/* Writes the equations of motion in `rates`, and leaves the banks solved at that state. */
int lg_directions_linearize(lg_directions *tangent, double t, const double *y);
/* The same, then solves them for some directions. */
int lg_directions_solve(lg_directions *tangent, double t, const double *y, lg_bundle x);
/* By direction: the sum of `terms`, whose unknowns are the solution of `rates`; and the size of its
 * summands, if `sizes` is not null. */
int lg_directions_sum(lg_directions *tangent, lg_bundle x, double *sums, double *sizes);
/* The same for one function. */
int lg_directions_apply(lg_directions *tangent, lg_local expansion, int function, lg_bundle x,
                        double *sums, double *sizes);
/* Likewise for slopes at a state, with the solve that they need; and across sliding. */
int lg_directions_differentiate(lg_directions *tangent, const lg_slopes *slopes, int function,
                                double t, const double *y, lg_bundle x, double *sums,
                                double *sizes);

/* ---- sliding.c ---- */

/* lg_directions_linearize while the motion slides. */
int lg_linearize_sliding(lg_directions *tangent, double t, const double *y);
/* After that: adds the change of a function that lg_sliding_read would blend to equation 0. */
int lg_add_blend(const lg_assembly *a, const lg_slopes *slopes, int function, double t);
/* Puts the directions on the surfaces that the motion slides along. */
int lg_directions_slide(lg_directions *tangent, double t, const double *y, lg_bundle x);

/* ---- carry.c and stiff.c ---- */

int lg_carrier_init(lg_directions *tangent);
void lg_carrier_release(lg_carrier *carrier);
/* Forgets the steps so far, and the sizes of the directions from `first` on. */
void lg_carrier_reset(lg_directions *tangent, int first);
int lg_carry(void *tangent, double from, double to);
/* Puts the directions at time t of the step that is being shown in `view`, which may be wider. */
int lg_carrier_view(lg_directions *tangent, double t, lg_bundle view);
/* Puts in carrier.y the motion's state at a time of the carrier's, and gives the true time. */
int lg_carrier_locate(lg_directions *tangent, double time, double *t);
/* One attempt at carrier.step, with its path. */
int lg_stiff_attempt(lg_directions *tangent);

/* ---- impulses.c ---- */

/* Puts directions on the constraints in force at a state that is on them. The third does both
 * levels, and then the surfaces that the motion slides along. */
int lg_constrain_positions(lg_directions *tangent, double t, const double *y, lg_bundle x);
int lg_constrain_velocities(lg_directions *tangent, double t, const double *y, lg_bundle x);
int lg_constrain_fully(lg_directions *tangent, double t, const double *y, lg_bundle x);
/* Solves for the velocities that are not `given`, by least kinetic energy. It leaves their changes
 * in the solution of `jumps`. */
int lg_solve_left_out(lg_directions *tangent, const bool *given);
/* Each takes the halt's state and directions through a jump: a round of impacts, a plastic impact
 * on the joints, or the crossing of a switch. */
int lg_follow_round(lg_directions *tangent, int count, const lg_blow *blows);
int lg_follow_projection(lg_directions *tangent);
int lg_follow_refraction(lg_directions *tangent);

/* ---- stops.c and causes.c ---- */

int lg_directions_follow(void *tangent, const lg_change *change);
/* On arriving: the switches, events and slips that the motion has stopped for. */
int lg_causes_find(lg_directions *tangent, const lg_stop *stop);
int lg_causes_add_gaps(lg_directions *tangent, int count, const lg_blow *blows);
int lg_causes_add_clock(lg_directions *tangent, int event);
/* The delays, by direction, of the causes in an island, or with LG_NONE of all. Null if there is no
 * such cause, or if they differ. */
const double *lg_causes_delays(const lg_directions *tangent, int island);
/* Fails, with the reason that the stop has no one delay. */
int lg_causes_refuse(lg_directions *tangent);

/* ---- poses.c ---- */

/* Takes directions through a pose. `slopes` has the changes of the settings at the places. */
int lg_follow_pose(lg_directions *tangent, lg_posing *posing, lg_bundle x, int count,
                   const lg_place *places, lg_bundle slopes);
/* Gives the directions whose unknowns are joint variables that the start did not set. By direction,
 * `has_run` becomes true if that gave its velocities too. */
int lg_seed_unset_joints(lg_directions *tangent, int count, bool *has_run);

/* ---- seed.c, growth.c and read.c ---- */

/* Gives the derived parameters their changes, but for those that have just been written. */
int lg_follow_parameters(lg_directions *tangent, lg_bundle x, int count, const lg_write *writes);
/* Gives the latches of the parts that are enabled theirs; with `writes`, of those just enabled. */
int lg_follow_latches(lg_directions *tangent, lg_bundle x, const lg_writes *writes);
/* Makes the growing directions orthonormal again. After a jump, one may have vanished. */
void lg_directions_renormalize(lg_directions *tangent, double t, bool has_jumped);
/* After that, at the end of a stop: replaces those that have vanished, if the modes leave room. */
int lg_directions_revive(lg_directions *tangent, double t, const double *y);
int lg_directions_read_sensitivities(void *tangent, const lg_output *output, double t,
                                     const double *y);
