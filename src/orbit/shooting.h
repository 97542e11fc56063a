/* The equations of an equilibrium or a periodic orbit, and their solution. Its files are:
 *
 *     shooting.c      the equations and their slopes at one guess
 *     newton.c        solves them, and finds the stability
 *     orbit.c         checks the options and finds the first solution
 *     nodes.c         lays the nodes
 *     steady.c        describes a solution to the script
 *     continuation.c  follows a branch, and locates its bifurcations
 *
 * An orbit of period T has M nodes, at the times start + (offset + k / M) T. The motion from each
 * must reach the next (multiple shooting; Stoer and Bulirsch, section 7.3.5). A free orbit's
 * section fires at start + T. Nodes are kept away from jumps, so a small change of one is always a
 * state of the same flight. An equilibrium has one node, at which dy/dt = 0.
 *
 * LG_RETRY means that a guess has failed, for the cause in study.failure. Any other failure is in
 * the model's error. */
#pragma once

#include "study/study.h"

/* A guess z is the period, the parameter, and then each node's y. Its unknowns are changes of the
 * first two, and then of each node within the constraints. */
enum { LG_Z_PERIOD, LG_Z_PARAMETER, LG_Z_NODES };
enum { LG_MOST_NODES = 32, LG_MOST_MARKS = 64, LG_GUESSES = 4 };

/* The most that the motion from one node may magnify a change. New nodes aim at its square root. */
#define LG_MOST_GROWTH 1e3

/* What happens in one period. */
typedef struct lg_marks {
    int jumps, firings; /* impacts and actions; and firings of the section */
    int count;
    double times[LG_MOST_MARKS]; /* of the first jumps and firings */
} lg_marks;

typedef struct lg_guess {
    double *z;
    double *heading; /* as z: the unit tangent of the branch */
    /* The Jacobian. Each node has a column, or ray, for the period, for the parameter and for each
     * of its own unknowns. A ray has the changes of the node, of its motion's end, of the period's
     * equation, and of the holds. */
    double *rays;
    int first[LG_MOST_NODES + 1]; /* by node: its first unknown; then the count of all */
    double *flow;                 /* dy/dt at node 0 */
    double *residual;             /* in units: by node and entry, the period's, then the holds' */
    double misfit;                /* its length */
    double growth;                /* the largest change of a motion's end, in units */
    lg_marks marks;
    int changed;          /* the place in the data of something that has not returned, or LG_NONE */
    bool feels_drift;     /* the motion depends on what drifts */
    lg_complex *spectrum; /* the least stable first */
    int order, unstable;  /* its length, and how many of it grow */
    double margin;        /* a growth below this is within its errors */
} lg_guess;

typedef struct lg_shooting {
    lg_study study;
    lg_model *model;
    const lg_system *system;
    lg_orbit_options options;
    bool is_orbit, is_free, has_clocks;
    double start, tolerance;
    lg_place parameter; /* or LG_NONE */
    int n, ray_length, nodes, most_nodes;
    double offset;
    lg_writes modes[LG_MOST_NODES]; /* by node: its parameters and flags */
    lg_writes initial;              /* the model's, and then its y */
    double period_unit, parameter_unit;
    double zoom;               /* the units of y, as a fraction of the model's own */
    double *weight;            /* by entry of y: one over its unit, or 0 if it drifts */
    const lg_observable *time; /* a free orbit's time, or a forced one's period */
    const lg_observable **holds;
    double *held, *hold_weight;
    bool *drifts; /* by parameter */
    /* The jumps that a solution must have, or LG_NONE; and whether a guess has had others. */
    int jumps;
    bool has_grazed;
    bool has_shrunk; /* the latest free orbit is no more than a point */
    lg_guess guesses[LG_GUESSES], *trial;
    double *matrix, *step, *change, *numbers, *work; /* workspace */
    int *pivots, room;
} lg_shooting;

static inline int lg_z_length(const lg_shooting *s)
{
    return LG_Z_NODES + s->nodes * s->n;
}

static inline double *lg_z_node(const lg_shooting *s, double *z, int k)
{
    return z + LG_Z_NODES + (size_t)k * s->n;
}

static inline double *lg_ray(const lg_shooting *s, const lg_guess *g, int k, int j)
{
    return g->rays + ((size_t)k * (LG_Z_NODES + s->n) + j) * s->ray_length;
}

static inline double lg_node_phase(const lg_shooting *s, int k)
{
    return s->offset + (double)k / s->nodes;
}

static inline bool lg_is_acting_clock(const lg_plan_event *event)
{
    return event->is_clock && lg_action_has_effect(&event->response.action);
}

#define LG_REJECT(s, ...) LG_FAIL(&(s)->study.failure, LG_RETRY, __VA_ARGS__)

/* ---- shooting.c ---- */

/* The product of two changes of y, in units. */
double lg_shooting_dot(const lg_shooting *s, const double *a, const double *b);
/* Begins the study's motion at node k, to last until a phase. */
int lg_shooting_begin(lg_shooting *s, const lg_guess *g, int k, double until);
/* Notes an impact or a firing. `latest` is the time of the section's last one. True if it is a new
 * firing of the section. */
bool lg_marks_note(const lg_shooting *s, lg_marks *marks, const lg_record *record, double *latest);
/* Fails if an action has stopped the study's motion. */
int lg_shooting_check_going(lg_shooting *s);
/* Finds the residual and the rays at g->z. */
int lg_shooting_evaluate(lg_shooting *s, lg_guess *g);
/* How far, in units, node 0's motion misses its goal when it starts one period later. It is
 * infinite if the clocks do not repeat. */
int lg_shooting_repeat(lg_shooting *s, const lg_guess *g, double *miss);
/* Evaluates at from->z + part * change, put back on the constraints. */
int lg_shooting_move(lg_shooting *s, const lg_guess *from, double part, const double *change,
                     lg_guess *to);

/* ---- newton.c ---- */

/* The product of two changes of z, in units; and the size of the nodes in units, at least 1. */
double lg_z_dot(const lg_shooting *s, const double *a, const double *b);
double lg_z_extent(const lg_shooting *s, double *z);
/* Takes an evaluated guess to a solution, and finds its spectrum. It moves at right angles to
 * `across`; if that is null, at a fixed parameter. A guess that is `far` gets damped steps. */
int lg_newton_solve(lg_shooting *s, lg_guess *g, const double *across, bool far);
/* Finds a solution's heading, on the side of `like`; if that is null, to a rising parameter. */
int lg_newton_head(lg_shooting *s, lg_guess *g, const double *like);
/* The growth of entry k of the spectrum, which is positive if it is unstable. */
double lg_guess_growth(const lg_shooting *s, const lg_guess *g, int k);

/* ---- orbit.c ---- */

/* Puts the solution nearest the initial state in guesses[0]. `parameter` may be null. It must start
 * as zeros and stay in place. Release it in any case. */
int lg_shooting_open(lg_shooting *s, lg_model *model, const lg_orbit_options *options,
                     const lg_expr *parameter, double to);
void lg_shooting_release(lg_shooting *s);
/* Shrinks the units of y to the size of an evaluated guess, or of a change that it expects. */
int lg_orbit_fit_units(lg_shooting *s, lg_guess *g, double change);

/* ---- nodes.c ---- */

/* Takes node k, and its modes, from the study's motion. */
int lg_nodes_take(lg_shooting *s, double *z, lg_writes *modes, int k);
/* For nodes that are `gap` apart from the time `origin`: the offset, as a fraction of the gap, that
 * keeps them farthest from the jumps. */
double lg_nodes_offset(const lg_marks *marks, double origin, double gap);
/* Lays the nodes along the motion from the initial state, whose phase 0 is at the time `origin`. */
int lg_nodes_lay_along(lg_shooting *s, lg_guess *g, double origin);
/* Puts every node at the initial state, for a motion so unstable that it soon leaves the orbit. */
int lg_nodes_lay_still(lg_shooting *s, lg_guess *g);
/* Lays a solution's nodes anew if they are too few or near a jump, and then sets *moved. */
int lg_nodes_review(lg_shooting *s, lg_guess *g, bool *moved);

/* ---- steady.c ---- */

/* Describes a solution, in memory from the pool. */
int lg_orbit_describe(lg_shooting *s, const lg_guess *g, lg_pool *pool, lg_steady *steady);
