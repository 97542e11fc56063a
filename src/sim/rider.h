/* Something that rides along with a motion, and so must hear of every change that a stop makes. The
 * derivatives of tangent/ do. It may evaluate the dynamics anywhere, but changes no mode. */
#pragma once

#include "sim/plan.h"

/* A rider's own failure. No other way of stepping cures it, and the loop gives it as LG_FAILED. */
enum { LG_RIDER_FAILED = -101 };

typedef enum lg_change_kind {
    LG_ARRIVES,   /* at a stop, or at a start if `stop` is null; nothing has changed yet */
    LG_REFRACTS,  /* the velocities jump at a switch, as motion->refraction says */
    LG_SETTLES,   /* the contacts have made their rounds of impacts, and have their modes */
    LG_FIRES,     /* `event` is about to */
    LG_ACTS,      /* `action` is about to */
    LG_HAS_ACTED, /* and its writes are in motion->now */
    LG_PROJECTS,  /* the written state has been put on the joints */
    LG_WINDS,     /* the clock `event` has ticked */
    LG_LEAVES
} lg_change_kind;

typedef struct lg_change {
    lg_change_kind kind;
    double t;
    const double *y; /* null for motion->y, at the motion's time */
    const struct lg_stop *stop;
    const lg_plan_action *action;
    const int *event; /* or null */
} lg_change;

typedef struct lg_rider {
    void *self;
    /* Passes along a piece of the step, and shows it to the listener, whole or in parts. */
    int (*piece)(void *self, double from, double to);
    int (*follow)(void *self, const lg_change *change);
    /* Puts the sensitivities that an output holds in LG_BANK_SENSITIVITY. */
    int (*read)(void *self, const lg_output *output, double t, const double *y);
    double *magnitudes; /* the sizes of the terms of those */
} lg_rider;
