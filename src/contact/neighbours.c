#include "contact/neighbours.h"

#include "contact/vector.h"

#include <stdlib.h>
#include <string.h>

/* The solid's centre may be up to `slack` from here. */
typedef struct lg_territory {
    double centre[3], slack, radius;
} territory;

/* A territory along the axis of the sweep. */
typedef struct lg_span {
    double low, high;
    int solid;
} span;

static const double SLACK_RADII = 0.5;

static bool stays_inside(const lg_neighbours *list, const lg_scene *scene)
{
    for (int k = 0; k < scene->set->solid_count; k++) {
        const territory *own = &list->territories.at[k];
        const lg_pose *pose = &scene->poses[k];
        double left = own->slack - pose->travel - pose->band;
        if (!lg_solid_is_wall(&scene->set->solids[k]) &&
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
    const lg_solid *solids = scene->set->solids;
    const territory *p = &list->territories.at[a], *q = &list->territories.at[b];
    if (solids[a].body == solids[b].body) {
        return false;
    }
    if (lg_solid_is_wall(&solids[a])) {
        return !solids[a].fixed || lg_scene_clearance(scene, a, q->centre) <= q->radius;
    }
    return lg_distance_squared(p->centre, q->centre) <=
           (p->radius + q->radius) * (p->radius + q->radius);
}

static int widest_axis(const lg_scene *scene, const lg_law *law)
{
    double spread[3] = {0};
    for (int k = 1; k < law->solid_count; k++) {
        for (int i = 0; i < 3; i++) {
            spread[i] += fabs(scene->poses[law->solids[k]].centre[i] -
                              scene->poses[law->solids[law->solid_count / 2]].centre[i]);
        }
    }
    int axis = spread[1] > spread[0];
    return spread[2] > spread[axis] ? 2 : axis;
}

/* Sweep and prune. Walls span the whole axis, and so come first. */
static bool add_pairs(lg_neighbours *list, const lg_scene *scene, int index)
{
    const lg_law *law = &scene->set->laws[index];
    span *spans = list->spans.at;
    int axis = widest_axis(scene, law);
    for (int k = 0; k < law->solid_count; k++) {
        int solid = law->solids[k];
        const territory *own = &list->territories.at[solid];
        double radius = lg_solid_is_wall(&scene->set->solids[solid]) ? INFINITY : own->radius;
        spans[k] = (span){own->centre[axis] - radius, own->centre[axis] + radius, solid};
    }
    qsort(spans, (size_t)law->solid_count, sizeof *spans, compare_spans);
    for (int i = 0; i < law->solid_count; i++) {
        for (int j = i + 1; j < law->solid_count && spans[j].low <= spans[i].high; j++) {
            int a = spans[i].solid, b = spans[j].solid;
            if (may_meet(list, scene, a, b) &&
                !LG_PUSH(list->pairs, (lg_pair){index, a < b ? a : b, a < b ? b : a})) {
                return false;
            }
        }
    }
    return true;
}

bool lg_neighbours_update(lg_neighbours *list, const lg_scene *scene)
{
    const lg_contact_set *set = scene->set;
    if (list->valid && stays_inside(list, scene)) {
        return true;
    }
    list->valid = false;
    list->pairs.count = 0;
    if (!LG_RESERVE(list->territories, set->solid_count) || !LG_RESERVE(list->pairs, 1) ||
        !LG_RESERVE(list->spans, set->solid_count)) {
        return false;
    }
    for (int k = 0; k < set->solid_count; k++) {
        territory *own = &list->territories.at[k];
        double radius = scene->bounds[k].radius;
        memcpy(own->centre, scene->poses[k].centre, sizeof own->centre);
        own->slack = 2 * (scene->poses[k].travel + scene->poses[k].band) +
                     (set->solids[k].fixed ? 0 : SLACK_RADII * radius);
        own->radius = radius + own->slack;
    }
    for (int k = 0; k < set->law_count; k++) {
        if (set->laws[k].solid_count > 0 && !add_pairs(list, scene, k)) {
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
    free(list->territories.at);
    free(list->spans.at);
}
