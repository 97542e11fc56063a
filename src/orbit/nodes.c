/* Laying the nodes of an orbit: enough of them that no stretch magnifies a change too much, and
 * away from its jumps. */
#include "orbit/shooting.h"

#include <stdlib.h>

int lg_nodes_take(lg_shooting *s, double *z, lg_writes *modes, int k)
{
    lg_motion *motion = &s->study.motion;
    modes[k].count = 0;
    LG_NEED_MEMORY(&motion->error, lg_motion_hand_on(motion, motion->y, &modes[k]));
    modes[k].count -= s->n;
    lg_copy(s->n, lg_z_node(s, z, k), motion->y);
    return LG_OK;
}

/* How far, in gaps between nodes, the nearest jump is from one. */
static double clearance(const lg_marks *marks, double origin, double gap, double offset)
{
    double least = 0.5;
    for (int i = 0; i < marks->count; i++) {
        least = lg_smaller(fabs(remainder((marks->times[i] - origin) / gap - offset, 1)), least);
    }
    return least;
}

double lg_nodes_offset(const lg_marks *marks, double origin, double gap)
{
    enum { CHOICES = 2 * LG_MOST_MARKS };
    double best = 0;
    for (int i = 1; i < CHOICES; i++) {
        double offset = (double)i / CHOICES;
        best = clearance(marks, origin, gap, offset) > clearance(marks, origin, gap, best) ? offset
                                                                                           : best;
    }
    return best;
}

static int follow_to_node(lg_shooting *s, double *z, lg_writes *modes, int k)
{
    LG_TRY(lg_study_follow(&s->study, (lg_study_reader){0}, true));
    LG_TRY(lg_shooting_check_going(s));
    return lg_nodes_take(s, z, modes, k);
}

int lg_nodes_lay_along(lg_shooting *s, lg_guess *g, double origin)
{
    s->study.setup.start_time = s->start;
    s->study.setup.duration = origin - s->start + g->z[LG_Z_PERIOD];
    LG_TRY(lg_study_begin(&s->study, 0, NULL));
    for (int k = 0; k < s->nodes; k++) {
        double t = origin + lg_node_phase(s, k) * g->z[LG_Z_PERIOD];
        LG_TRY(lg_motion_resume(&s->study.motion, t, 0, NULL));
        LG_TRY(t > s->start ? follow_to_node(s, g->z, s->modes, k)
                            : lg_nodes_take(s, g->z, s->modes, k));
    }
    return LG_OK;
}

int lg_nodes_lay_still(lg_shooting *s, lg_guess *g)
{
    s->study.setup.start_time = s->start;
    LG_TRY(lg_study_begin(&s->study, 0, NULL));
    for (int k = 0; k < s->nodes; k++) {
        LG_TRY(lg_nodes_take(s, g->z, s->modes, k));
    }
    return LG_OK;
}

static int node_before(const lg_shooting *s, double phase)
{
    return (int)fmin(floor((phase - s->offset) * s->nodes), s->nodes - 1);
}

/* Each new node is reached from the old one before it. */
static int lay_anew(lg_shooting *s, lg_guess *g, int nodes, double offset)
{
    lg_writes modes[LG_MOST_NODES] = {0};
    int status = LG_OK;
    for (int k = 0; k < nodes && status == LG_OK; k++) {
        double phase = offset + (double)k / nodes;
        phase += phase < s->offset;
        int from = node_before(s, phase);
        status = lg_shooting_begin(s, g, from, fmax(phase, lg_node_phase(s, from)));
        status = lg_study_end(&s->study,
                              status == LG_OK ? follow_to_node(s, s->change, modes, k) : status);
    }
    for (int k = 0; k < LG_MOST_NODES; k++) {
        free(status == LG_OK ? s->modes[k].at : modes[k].at);
        s->modes[k] = status == LG_OK ? modes[k] : s->modes[k];
    }
    LG_TRY(status);
    s->nodes = nodes;
    s->offset = offset;
    lg_copy(nodes * s->n, lg_z_node(s, g->z, 0), lg_z_node(s, s->change, 0));
    return lg_shooting_evaluate(s, g);
}

int lg_nodes_review(lg_shooting *s, lg_guess *g, bool *moved)
{
    double wanted =
        s->nodes * (g->growth > LG_MOST_GROWTH ? 2 * log(g->growth) / log(LG_MOST_GROWTH) : 1);
    int nodes = (int)fmin(ceil(wanted), s->most_nodes);
    double gap = g->z[LG_Z_PERIOD] / nodes, offset = lg_nodes_offset(&g->marks, s->start, gap);
    *moved = s->is_orbit && !s->has_clocks &&
             (nodes != s->nodes || clearance(&g->marks, s->start, gap, s->offset * nodes) <
                                       clearance(&g->marks, s->start, gap, offset) / 3);
    return *moved ? lay_anew(s, g, nodes, offset / nodes) : LG_OK;
}
