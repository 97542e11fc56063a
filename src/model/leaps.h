/* The expressions that may jump, and whose time derivatives the equations may hold.
 *
 * Such a derivative leaves out the delta of the jump, and keeps no trace of it: that of a step is
 * plain zero. So the expressions are listed, and a run warns if one of them does jump. */
#pragma once

#include "base/map.h"
#include "expr/graph.h"

typedef struct lg_leap {
    lg_expr value;
    int part;      /* the damper whose length it is, or LG_NONE if it was given to lg.ddt */
    bool is_slope; /* it holds an earlier derivative, so a table in it may jump too */
} lg_leap;

typedef struct lg_leaps {
    LG_LIST(lg_leap) all;
    int in_use;   /* the first so many came before some term, row or rate, which may hold them */
    lg_map roles; /* by node: whether it is listed, and whether it is the rate of one that is */
} lg_leaps;

/* Notes that the time derivative of e has been taken. A failure is kept in the graph. */
void lg_leaps_note(lg_leaps *leaps, lg_graph *graph, lg_expr e, int part);

/* Forgets those of the newest part, which could not be made. */
static inline void lg_leaps_take_back(lg_leaps *leaps, int part, int in_use_before)
{
    while (leaps->all.count > 0 && leaps->all.at[leaps->all.count - 1].part == part) {
        leaps->all.count--;
    }
    leaps->in_use = in_use_before;
}

/* Something is being added to the equations. */
static inline void lg_leaps_use(lg_leaps *leaps)
{
    leaps->in_use = leaps->all.count;
}
