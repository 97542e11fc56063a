/* The collisions of shapes that lie ahead in a step, in their order.
 *
 * The step is searched window by window. Where impacts may be passed (sim/passing.c), all the
 * collisions of a window are kept, and after an impact only the struck bodies are searched again.
 * Nothing here lasts from one step to the next. */
#pragma once

#include "collide/neighbours.h"
#include "contact/contacts.h"
#include "events/search.h"

/* A collision that will happen at s, unless one of its solids is struck first. */
typedef struct lg_prediction {
    double s;
    lg_pair pair;
    int made; /* the number of revisions before it */
} lg_prediction;

/* It starts as {0}, with the first three set. */
typedef struct lg_agenda {
    lg_contacts *contacts;
    lg_path *path;
    double *y;                       /* scratch for one state */
    bool keeps;                      /* the collisions after the first */
    double to;                       /* where the search ends, */
    bool ends_at_gap;                /* which may be where the gap of an m:impact closes */
    double end, length;              /* of the present window */
    int revisions, earlier;          /* in all, and before the window */
    LG_LIST(lg_prediction) ahead;    /* the latest first */
    LG_LIST(struct lg_track) tracks; /* by solid */
    LG_LIST(struct lg_agenda_link) links;
    LG_LIST(lg_pair) near;
} lg_agenda;

void lg_agenda_release(lg_agenda *agenda);

/* Begins a search of the path over (0, to]. */
int lg_agenda_open(lg_agenda *agenda, double to, bool keeps);
/* The next collision, or null. It is valid until the agenda is revised. */
int lg_agenda_next(lg_agenda *agenda, const lg_prediction **next);

/* ---- About that collision, if the agenda keeps them ---- */

/* Whether no other one is at the same instant. */
bool lg_agenda_is_alone(const lg_agenda *agenda);
/* Lists in `near` the pairs that its two bodies are in, and puts their solids' entries in y. */
int lg_agenda_gather(lg_agenda *agenda);
/* After that, once the path of those bodies has been changed from there on. */
int lg_agenda_revise(lg_agenda *agenda);
