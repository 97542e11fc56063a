/* A model's equations of motion, derived and made into programs:
 *
 *     dq/dt = N(q) v      M dv/dt = f + G' lambda      G dv/dt = gamma      ds/dt = r
 *
 * A system is constant once built, is shared by runs and threads, and stays valid when its model
 * changes. Whoever holds a reference to it also holds one to the model. */
#pragma once

#include "base/map.h"
#include "kernel/series.h"
#include "linear/structure.h"
#include "model/model.h"

enum lg_bank {
    LG_BANK_STATE,      /* y = (q, v, s) */
    LG_BANK_RATE,       /* dy/dt */
    LG_BANK_DATA,       /* time, parameters, the parts' flags, row weights, held switches */
    LG_BANK_MULTIPLIER, /* the rows', then the forces of contacts, then their loads */
    LG_BANK_MATRIX,     /* M and G, as the pattern lists them */
    LG_BANK_VECTOR,     /* (f, gamma), or whatever has one number for each velocity and row */
    LG_BANK_RESIDUAL,   /* by row: its value, or 0 if it is nonholonomic; then by row: its rate */
    LG_BANK_MASK,       /* by row: 1 if it is solved for, else 0 */
    LG_BANK_ROUNDING,   /* by row: the value below which it holds to rounding */
    LG_BANK_OUT,
    LG_BANK_HEALTH,      /* see LG_HEALTH_CANCELLATION */
    LG_BANK_SENSITIVITY, /* by slot; null unless a tangent answers them */
    LG_BANK_LOAD,        /* by slot: the contact loads that are newer than the system */
    LG_BANK_CONTACT      /* this one and the rest belong to the contacts */
};

enum { LG_DATA_TIME = 0, LG_DATA_PARAMETERS = 1 };
enum { LG_ROTATION_SIZE = 7 };

/* The entries of LG_BANK_HEALTH. The second is positive while a row is off beyond rounding. */
enum { LG_HEALTH_CANCELLATION, LG_HEALTH_EXCESS };

/* The sums of LG_PROGRAM_LAGRANGIAN: all of L, and the terms of it that have switches. */
enum { LG_ALL_TERMS, LG_SWITCHED_TERMS, LG_LAGRANGIAN_SUMS };

typedef enum lg_program_id {
    LG_PROGRAM_FIXED,       /* adds what only parameters change to MATRIX and VECTOR */
    LG_PROGRAM_EQUATIONS,   /* dq/dt to RATE; adds the other entries to MATRIX, and f to VECTOR */
    LG_PROGRAM_COUPLED,     /* adds to VECTOR the forces that hold reactions or accelerations */
    LG_PROGRAM_STATE_RATES, /* ds/dt to RATE, after the solve */
    LG_PROGRAM_RESIDUALS,   /* to RESIDUAL */
    LG_PROGRAM_MAGNITUDES,  /* to OUT: lg_magnitude of each row, then of each state's rate */
    LG_PROGRAM_LOADS,       /* adds to OUT: lg_magnitude of the forces that time or states drive */
    LG_PROGRAM_DISPLACE,    /* to OUT: N(q) VECTOR */
    LG_PROGRAM_SWITCHES,    /* to OUT: the value that each switch has now */
    LG_PROGRAM_LAGRANGIAN,  /* adds to OUT: dL/dv, then sums of L; if the velocities may jump */
    /* Small systems only; see lg_unroll. */
    LG_PROGRAM_ACCELERATE,
    LG_PROGRAM_PROJECT,
    /* On request; see enum lg_need. */
    LG_PROGRAM_JACOBIAN, /* to OUT: the entries that `jacobian` lists */
    LG_PROGRAM_BALANCE,  /* adds to OUT, by entry of y: F, then the size of its terms */
    LG_PROGRAM_MOMENTA,  /* adds to OUT: dL/dv, then the applied force N' dL/dq + Q */
    LG_PROGRAM_TURNS,    /* to OUT, by position: the hinge's angle whose turns it counts, if any */
    /* Trees only; see derive/tree.h. VECTOR holds the signs of the quaternions. */
    LG_PROGRAM_TO_JOINTS,     /* from y in STATE: z to OUT, and the signs */
    LG_PROGRAM_FROM_JOINTS,   /* from z in STATE: y to OUT */
    LG_PROGRAM_JOINT_RATES,   /* from z in STATE: dz/dt to RATE, and HEALTH if rows are kept */
    LG_PROGRAM_JOINT_PROJECT, /* a step of Newton's: z to OUT, then the kept rows' former values */
    LG_PROGRAM_SERIES_START,  /* the two programs of kernel/series.h; the first gives HEALTH too */
    LG_PROGRAM_SERIES_TERM,
    LG_PROGRAM_COUNT
} lg_program_id;

/* A bit beyond those of lg_kind, for an output that reads LG_BANK_LOAD. */
enum { LG_LATE_LOADS = 1 << 16 };

/* Expressions, ready to be evaluated on a system's banks. */
typedef struct lg_output {
    lg_tape *tape;
    lg_place *places;
    unsigned depends; /* lg_kind bits, and LG_LATE_LOADS */
} lg_output;

/* An expression whose sign is watched, with its lg_magnitude. */
typedef struct lg_signal {
    lg_output value, magnitude;
    bool is_tame; /* see lg_is_tame */
} lg_signal;

typedef struct lg_system_row {
    int part;           /* LG_NONE for a row that assembly adds, to hold a value */
    lg_expr value;      /* with the rates of states written out */
    lg_expr multiplier; /* LG_ZERO for such a row */
    int balanced; /* the massless velocity whose force this row is, or LG_NONE; see massless.c */
    bool holonomic;
    bool is_goal;  /* assembly is to make it zero */
    bool weighted; /* it moves a massless coordinate, so M holds weight * g' g */
    /* Of a balance: the massless coordinates change its slope by its own one, or by any. */
    bool own_slope_varies, slopes_vary;
} lg_system_row;

/* A function of the state with its gradient. The output gives these, then a partial for each entry.
 */
enum { LG_NORMAL_VALUE, LG_NORMAL_MAGNITUDE, LG_NORMAL_BY_TIME, LG_NORMAL_PARTIALS };

typedef struct lg_normal {
    lg_output output; /* with no tape if there is no such function, or it has no gradient */
    lg_ints entries;  /* of y, rising */
    int first_moving; /* the first of them that is no position */
    int first_across; /* the entries from here on give the direction across the surface */
} lg_normal;

/* What may be discontinuous at a switch. Each includes the ones before it. */
typedef enum lg_switch_role {
    LG_IN_FORCES,    /* and the rates of states */
    LG_IN_POTENTIAL, /* the value of L */
    LG_IN_INERTIA    /* the momenta, or the rows */
} lg_switch_role;

/* abs, sign, floor, min, max or ifelse in the equations keeps its branch until `margin` is
 * negative. Its held value rises with its operand x. */
typedef struct lg_switch {
    lg_expr held, live;
    lg_expr margin;
    lg_signal signal; /* of the margin */
    lg_op op;         /* of `live` */
    unsigned depends; /* lg_kind bits, of x */
    lg_normal level;  /* x, if it holds velocities or states */
    lg_normal rate;   /* dx/dt, if x holds positions and no velocity */
    lg_switch_role role;
    int part; /* or LG_NONE; known for all but LG_IN_FORCES */
} lg_switch;

/* A partial derivative of F; see dynamics/linearization.h. The equations are numbered as the
 * entries of y, then by row three times over: its acceleration, its value and its rate. */
typedef struct lg_jacobian_entry {
    int equation;
    lg_place variable;
} lg_jacobian_entry;

/* What a system may be asked for, beyond its equations. */
enum lg_need {
    LG_NEED_HELD = 1,     /* switches that hold their branch through a step */
    LG_NEED_MOMENTA = 2,  /* LG_PROGRAM_MOMENTA and LG_PROGRAM_TURNS */
    LG_NEED_JACOBIAN = 4, /* LG_PROGRAM_JACOBIAN */
    /* With the last: derivatives by the parameters, those of the rows' values and rates, and
     * LG_PROGRAM_BALANCE. */
    LG_NEED_TANGENT = 8,
    LG_NEED_REST = 16,   /* the massless coordinates balance at zero velocity, for statics */
    LG_NEED_JOINTS = 32, /* joint coordinates, if the model has them */
    LG_NEED_SERIES = 64, /* LG_PROGRAM_SERIES_START and LG_PROGRAM_SERIES_TERM */
    LG_NEED_COMBINATIONS = 128
};

typedef struct lg_system_options {
    int needs;
    bool jumps;    /* hold the switches of L and the rows, with or without LG_NEED_HELD */
    bool balances; /* add rows for the coordinates with no inertia */
    /* For assembly: further rows, after the model's. The first `goal_count` of them are goals. */
    int hold_count, goal_count;
    const lg_expr *hold;
} lg_system_options;

enum { LG_ALIKE = 3 };

/* The entries of z, the state in joint coordinates. Its length is 0 where there are none. */
typedef struct lg_joint_layout {
    int positions, velocities, length;
    int limb_count;
    int *coordinate_of;    /* by part: 1 + the entry of a hinge's or a slide's position, or 0 */
    int kept_count, *kept; /* the rows that are not those of the trees' joints */
    int quaternion_count, *quaternions; /* where each begins */
    int *alike; /* LG_ALIKE for each entry: entries of y that have its dimension and move with it */
} lg_joint_layout;

typedef struct lg_system {
    lg_model *model;
    int needs;
    int positions, velocities, states, length; /* length is their sum */
    lg_expr *variables;                        /* of y */
    int *position_of; /* by velocity: the position that it is the rate of, or LG_NONE */
    bool *is_angle;   /* by entry of y: dimensionless, or the rate of what is */
    bool *has_scale;  /* by entry of y: the script gave it a `scale` */
    /* By entry of y, in a model with shapes: an equation other than dq/dt = v reads it, or its own
     * mass varies. */
    bool *is_read;
    lg_ints scaled;   /* those entries */
    lg_output scales; /* of those */
    int rotation_count;
    int *rotations; /* LG_ROTATION_SIZE each: a quaternion's indices in y, then its velocities' */
    int *spin_of;   /* by velocity: its index in `rotations`, or 0 */
    int parameter_count;
    lg_expr *parameters;
    int part_count;
    bool *present; /* by part: not removed */
    int row_count, multiplier_count;
    int first_load;    /* the multipliers from here on are contact loads */
    int balance_count; /* of the rows, those that balance a massless coordinate */
    lg_system_row *rows;
    LG_LIST(lg_switch) switches; /* each after those in its operand */
    int jump_switches;           /* how many of them, the first, are not just LG_IN_FORCES */
    lg_map switch_of;            /* by `live` node: the index in `switches` */
    int flag_offset, weight_offset, held_offset, data_count; /* in LG_BANK_DATA */
    lg_ints places;                                          /* by variable, or LG_NONE */
    lg_expr *state_rates; /* by state: the definitions, written out */
    lg_structure *structure;
    lg_joint_layout joints;
    lg_program *programs[LG_PROGRAM_COUNT]; /* null where there is nothing to compute */
    LG_LIST(lg_jacobian_entry) jacobian;
    lg_series series;
    bool rows_may_fade;    /* a row's gradient has no constant entry, and so may vanish */
    bool series_may_fade;  /* that, and it has series */
    lg_graph series_graph; /* it holds the functions that the series' programs call */
    unsigned mass_depends, mechanics_depends; /* lg_kind bits: of M; of M, G, f and the rows */
    bool has_nonholonomic_rows;
    bool has_coupled_forces;
    bool reads_reactions; /* in a force or a state's rate */
    bool has_weights;
    bool mass_is_fixed;
    double model_length; /* as it was */
    size_t scratch;      /* doubles, for any of the programs */
    lg_pool pool;
} lg_system;

/* Failures are reported in the model's error. *system is null after one. */
int lg_system_new(lg_model *model, const lg_system_options *options, lg_system **system);
void lg_system_free(lg_system *system);
size_t lg_system_bytes(const lg_system *system);

/* An lg_locator whose context is the system. It fails, with the variable's name, for one that the
 * system does not have. The flag of a part that came later is not such a one; see lg_system_expand.
 */
lg_place lg_system_locate(void *system, lg_graph *graph, lg_expr variable);
/* In place: writes out the rates of states, and puts 0 for the flags of parts that came later. */
void lg_system_expand(const lg_system *system, int count, lg_expr *expressions);

/* In place: expands, and makes the switches that the equations have too read their held values. So
 * a reading of a motion takes the branch that the motion is on, even within rounding of a switch.
 */
void lg_system_hold(const lg_system *system, int count, lg_expr *expressions);
/* The same, with the switches on time too, as a step sees them. */
void lg_system_hold_all(const lg_system *system, int count, lg_expr *expressions);

/* Quoted names for a message. The list starts as {0}, and ends in "and more" once it is long. */
typedef struct lg_names {
    char text[512];
} lg_names;

const char *lg_names_add(lg_names *names, const char *name);
/* Each appends the name of entry i of y, or of a part, and returns the list's text. The first gives
 * a velocity the name of its coordinate. */
const char *lg_system_name_entry(const lg_system *system, int i, lg_names *names);
const char *lg_system_name_variable(const lg_system *system, int i, lg_names *names);
const char *lg_system_name_part(const lg_system *system, int part, lg_names *names);

/* These build in the model's graph, so they are for the model's own thread, and report in the
 * model's error. They expand the expressions. Release the result in any case. */
int lg_output_init(lg_output *output, const lg_system *system, int count,
                   const lg_expr *expressions);
/* The same after lg_system_hold. */
int lg_output_init_held(lg_output *output, const lg_system *system, int count,
                        const lg_expr *expressions);
/* The same for expressions of any graph that need no expanding, with their own locator. */
int lg_output_locate(lg_output *output, lg_graph *graph, int count, const lg_expr *expressions,
                     lg_locator locate, void *context, lg_error *error);
void lg_output_release(lg_output *output);
int lg_signal_init(lg_signal *signal, const lg_system *system, lg_expr e);
void lg_signal_release(lg_signal *signal);
