/* Steps in joint coordinates (derive/tree.h).
 *
 * A second instance of the run's integrator steps z, and each result is expanded to y. So the rest
 * of a motion knows only y. The step is taken in y itself in lasting contact, with a joint of the
 * tree disabled, with redundant rows, and near a singular position of the kept rows. */
#pragma once

#include "base/memory.h"
#include "integrate/methods.h"

struct lg_motion;

/* jointed.c owns it. */
typedef struct lg_jointed {
    void *self; /* the second instance; null if the model has no joint coordinates */
    lg_problem problem;
    lg_step step;
    double *z, *dzdt, *z_new, *dzdt_new;
    double *signs;    /* of the quaternions, by limb */
    bool is_current;  /* z is the motion's y */
    bool is_declined; /* the step is to be tried again in y */
    bool has_rate, has_path, has_end;
    /* The kept rows' cancellation: as last evaluated, at z and z_new, and its extremes between. */
    double latest, at_start, at_end, most, least;
    int degree;          /* of the integrator's own path */
    double *path;        /* in z */
    double *point, *fit; /* scratch: one z, and y at each point of a step */
    double most_turn;    /* the angle that a body may turn in a step, for the path in y to hold */
} lg_jointed;

int lg_jointed_create(struct lg_motion *motion);
void lg_jointed_release(struct lg_motion *motion);
void lg_jointed_serialize(struct lg_motion *motion, lg_archive *archive);
/* The number of terms of its path in y. */
int lg_jointed_terms(const struct lg_motion *motion);

/* Before a step: whether it can be taken in z, which is then ready. */
bool lg_jointed_prepare(struct lg_motion *motion);
/* The integrator's `attempt` of motion->trial.step. LG_RETRY if the equations fail on the way, or
 * come near a singular position. */
int lg_jointed_attempt(struct lg_motion *motion);
/* That step's path in z, which is much cheaper than the one in y. */
int lg_jointed_path(struct lg_motion *motion, lg_path *path);
/* y at s of that step, and its whole path. */
int lg_jointed_state(struct lg_motion *motion, double s, double *y);
int lg_jointed_interpolate(struct lg_motion *motion, double *coefficients);
/* After any step. `to_end` if it was one of these, and was not cut short. */
void lg_jointed_move(lg_jointed *jointed, bool to_end);
