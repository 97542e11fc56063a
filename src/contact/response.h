/* How the mechanism, with its joints, responds to a force on each row of each point: M^-1 G'. */
#pragma once

#include "contact/points.h"

/* The part of a point's response that lies in one island. */
typedef struct lg_share {
    int point, island;
    int offset; /* in the point's span */
    int turn;   /* the index of the linear solve that handles its first row */
} lg_share;

/* Written by response.c. */
typedef struct lg_response {
    LG_LIST(lg_share) shares; /* by rising point */
    lg_ints supports;
    lg_doubles values;
    int *turns;          /* by island; zero between uses */
    double *free_motion; /* by velocity: the accelerations without contacts */
    bool loose;          /* it moves only loose velocities, so the joints feel nothing */
    double *vector;      /* scratch: a number for each velocity and row of the system */
} lg_response;

/* Factors the joints at this state. Finds the free motion, and each point's response and typical
 * sizes. If `coupled`, the forces that depend on reactions read those from the banks. */
int lg_response_find(lg_contacts *contacts, double t, const double *y, bool coupled);
/* Whether the point's rows act only on loose velocities. */
bool lg_response_is_loose(const lg_contacts *contacts, const lg_contact_point *point);
/* lg_response_find for such points alone, with the free motion taken from `rate`. */
int lg_response_find_loose(lg_contacts *contacts, const double *y, const double *rate);
/* change += the response to the active points' forces. */
void lg_response_apply(const lg_contacts *contacts, double *change);
/* impulses += the joints' reactions to the points' impulses, by constraint row. */
void lg_response_of_joints(lg_contacts *contacts, double *impulses);

/* Zeroes the entries of `change` that the point moves. */
static inline void lg_point_unmove(const lg_response *all, const lg_contact_point *point,
                                   double *change)
{
    for (int k = 0; k < point->response.span; k++) {
        change[all->supports.at[point->response.support + k]] = 0;
    }
}

/* change += size M^-1 G' for one row. */
static inline void lg_point_move(const lg_response *all, const lg_contact_point *point, int row,
                                 double size, double *change)
{
    const lg_point_response *own = &point->response;
    const double *values = all->values.at + own->offset + row * own->span;
    const int *support = all->supports.at + own->support;
    for (int k = 0; k < own->span; k++) {
        change[support[k]] += size * values[k];
    }
}
