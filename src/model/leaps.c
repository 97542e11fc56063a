#include "model/leaps.h"

#include "expr/derive.h"
#include "expr/walk.h"

enum { LISTED = 1, RATE = 2 };

static bool has_role(const lg_leaps *leaps, lg_expr e, int role)
{
    int roles = lg_map_find(&leaps->roles, (uint64_t)e);
    return roles != LG_NONE && (roles & role);
}

static bool add_role(lg_leaps *leaps, lg_expr e, int role)
{
    int *roles = lg_map_entry(&leaps->roles, (uint64_t)e);
    if (roles) {
        *roles = *roles == LG_NONE ? role : *roles | role;
    }
    return roles != NULL;
}

void lg_leaps_note(lg_leaps *leaps, lg_graph *graph, lg_expr e, int part)
{
    if (!lg_depends(graph, e, LG_SWITCHES) || (part == LG_NONE && has_role(leaps, e, LISTED))) {
        return;
    }
    lg_leap leap = {e, part, false};
    lg_walk walk = {0};
    lg_walk_collect(graph, &walk, 1, &e, LG_SWITCHES);
    for (int i = 0; i < walk.nodes.count; i++) {
        leap.is_slope |= has_role(leaps, walk.nodes.at[i], RATE);
    }
    lg_walk_free(&walk);
    lg_expr rate = lg_ddt(graph, e);
    if (graph->status == LG_OK && !(LG_PUSH(leaps->all, leap) && add_role(leaps, rate, RATE) &&
                                    (part != LG_NONE || add_role(leaps, e, LISTED)))) {
        lg_graph_no_memory(graph);
    }
}
