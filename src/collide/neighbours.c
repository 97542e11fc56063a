#include "collide/neighbours.h"

#include "collide/sites.h"
#include "linear/vector.h"

#include <stdlib.h>
#include <string.h>

/* An enlarged bounding ball. It is valid while the solid's centre is within `slack` of `centre`. */
typedef struct lg_fat_ball {
    double centre[3], slack, radius;
} fat_ball;

/* The interval that a fat_ball covers on the axis of the sweep. */
typedef struct lg_span {
    double low, high;
    int solid;
} span;

/* More slack means fewer rebuilds of the list, and more pairs in it. No result depends on it. */
static const double SLACK_RADII = 0.5;

static bool stays_inside(const lg_neighbours *list, const lg_scene *scene)
{
    for (int k = 0; k < scene->solids->count; k++) {
        const fat_ball *own = &list->balls.at[k];
        const lg_pose *pose = &scene->poses[k];
        double left = own->slack - pose->travel - pose->band;
        if (!lg_solid_is_wall(&scene->solids->at[k]) &&
            !(left >= 0 && lg_distance_squared(pose->centre, own->centre) <= left * left)) {
            return false;
        }
    }
    return true;
}

static int compare_spans(const void *a, const void *b)
{
    double x = ((const span *)a)->low, y = ((const span *)b)->low;
    return (x > y) - (x < y);
}

static int compare_pairs(const void *a, const void *b)
{
    const lg_pair *p = a, *q = b;
    return p->law != q->law ? p->law - q->law : p->a != q->a ? p->a - q->a : p->b - q->b;
}

static bool may_meet(const lg_neighbours *list, const lg_scene *scene, int a, int b)
{
    const lg_solid *solids = scene->solids->at;
    const fat_ball *p = &list->balls.at[a], *q = &list->balls.at[b];
    if (solids[a].body == solids[b].body) {
        return false;
    }
    if (lg_solid_is_wall(&solids[a])) {
        return !solids[a].fixed || lg_scene_clearance(scene, a, q->centre) <= q->radius;
    }
    return lg_distance_squared(p->centre, q->centre) <=
           (p->radius + q->radius) * (p->radius + q->radius);
}

static bool are_excluded(const lg_solids *solids, int a, int b)
{
    const lg_excluder *p = solids->at[a].excluders, *q = solids->at[b].excluders;
    while (p && q && p->part != q->part) {
        if (p->part > q->part) {
            p = p->next;
        } else {
            q = q->next;
        }
    }
    return p && q;
}

static int widest_axis(const lg_scene *scene, const lg_group *group)
{
    double spread[3] = {0};
    for (int k = 1; k < group->count; k++) {
        for (int i = 0; i < 3; i++) {
            spread[i] += fabs(scene->poses[group->solids[k]].centre[i] -
                              scene->poses[group->solids[group->count / 2]].centre[i]);
        }
    }
    int axis = spread[1] > spread[0];
    return spread[2] > spread[axis] ? 2 : axis;
}

/* Sweep and prune. Walls span the whole axis, and so come first. */
static bool add_pairs(lg_neighbours *list, const lg_scene *scene, int index)
{
    const lg_group *group = &scene->solids->groups[index];
    span *spans = list->spans.at;
    int axis = widest_axis(scene, group);
    for (int k = 0; k < group->count; k++) {
        int solid = group->solids[k];
        const fat_ball *own = &list->balls.at[solid];
        double radius = lg_solid_is_wall(&scene->solids->at[solid]) ? INFINITY : own->radius;
        spans[k] = (span){own->centre[axis] - radius, own->centre[axis] + radius, solid};
    }
    qsort(spans, (size_t)group->count, sizeof *spans, compare_spans);
    for (int i = 0; i < group->count; i++) {
        for (int j = i + 1; j < group->count && spans[j].low <= spans[i].high; j++) {
            int a = spans[i].solid, b = spans[j].solid;
            if (may_meet(list, scene, a, b) &&
                (group->is_one_pair || !are_excluded(scene->solids, a, b)) &&
                !LG_PUSH(list->pairs, (lg_pair){index, a < b ? a : b, a < b ? b : a})) {
                return false;
            }
        }
    }
    return true;
}

bool lg_neighbours_update(lg_neighbours *list, const lg_scene *scene)
{
    const lg_solids *solids = scene->solids;
    if (list->valid && stays_inside(list, scene)) {
        return true;
    }
    list->valid = false;
    list->pairs.count = 0;
    if (!LG_RESERVE(list->balls, solids->count) || !LG_RESERVE(list->pairs, 1) ||
        !LG_RESERVE(list->spans, solids->count)) {
        return false;
    }
    for (int k = 0; k < solids->count; k++) {
        fat_ball *own = &list->balls.at[k];
        double radius = scene->bounds[k].radius;
        memcpy(own->centre, scene->poses[k].centre, sizeof own->centre);
        own->slack = 2 * (scene->poses[k].travel + scene->poses[k].band) +
                     (solids->at[k].fixed ? 0 : SLACK_RADII * radius);
        own->radius = radius + own->slack;
    }
    for (int k = 0; k < solids->group_count; k++) {
        if (solids->groups[k].count > 0 && !add_pairs(list, scene, k)) {
            return false;
        }
    }
    qsort(list->pairs.at, (size_t)list->pairs.count, sizeof *list->pairs.at, compare_pairs);
    list->valid = true;
    return true;
}

void lg_neighbours_release(lg_neighbours *list)
{
    free(list->pairs.at);
    free(list->balls.at);
    free(list->spans.at);
}
