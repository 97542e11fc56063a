#include "events/agenda.h"

#include "contact/state.h"
#include "events/pairs.h"

#include <float.h>
#include <stdlib.h>

/* In the first window of a step, no solid moves more than this fraction of its radius. */
static const double FIRST_TRAVEL = 0.1;
/* Lasting contact keeps the steps short, and this many solids have few pairs in any case. Each may
 * then move by several radii. */
enum { FEW_SOLIDS = 8 };
static const double FIRST_TRAVEL_OF_FEW = 4;
/* A window poses every solid, so windows double until each has one impact for so many solids. */
enum { SOLIDS_AN_IMPACT = 64 };

/* A solid within a window. */
typedef struct lg_track {
    double since, gone; /* at s = `since`, it had travelled at most `gone` */
    int revised;        /* the number of revisions when its path last changed */
    int link;           /* its first, or LG_NONE */
} track;

/* One of the pairs that a solid is in. */
typedef struct lg_agenda_link {
    lg_pair pair;
    int next;
} link;

void lg_agenda_release(lg_agenda *agenda)
{
    free(agenda->ahead.at);
    free(agenda->tracks.at);
    free(agenda->links.at);
    free(agenda->near.at);
}

static lg_scene *scene_of(const lg_agenda *agenda)
{
    return &agenda->contacts->detector.scene;
}

static bool roams(const lg_solid *solid)
{
    return !solid->fixed && !lg_solid_is_wall(solid);
}

int lg_agenda_open(lg_agenda *agenda, double to, bool keeps)
{
    const lg_scene *scene = scene_of(agenda);
    double least = INFINITY; /* the s in which a solid may move its radius */
    for (int k = 0; k < scene->solids->count; k++) {
        double speed = scene->poses[k].speed = lg_solid_speed(scene, agenda->path, k, to);
        if (speed * least > scene->bounds[k].radius && scene->bounds[k].radius > 0) {
            least = scene->bounds[k].radius / speed;
        }
    }
    agenda->keeps = keeps;
    agenda->to = to;
    agenda->end = agenda->ahead.count = agenda->revisions = agenda->earlier = 0;
    bool few = scene->solids->count <= FEW_SOLIDS && agenda->contacts->dynamics->equations.lasting;
    agenda->length = lg_larger((few ? FIRST_TRAVEL_OF_FEW : FIRST_TRAVEL) * least, DBL_EPSILON) / 2;
    LG_NEED_MEMORY(agenda->contacts->dynamics->error,
                   lg_pairs_prepare(agenda->contacts, agenda->path) &&
                       (!keeps || LG_RESERVE(agenda->tracks, scene->solids->count)));
    return LG_OK;
}

/* The pair's poses are those at `from`. */
static int predict(lg_agenda *agenda, lg_pair pair, double from)
{
    lg_prediction made = {agenda->end, pair, agenda->revisions};
    bool closes = false;
    LG_TRY(lg_pair_search(&(lg_pair_path){agenda->contacts, agenda->path, agenda->y}, pair, from,
                          &made.s, &closes));
    if (!closes) {
        return LG_OK;
    }
    LG_NEED_MEMORY(agenda->contacts->dynamics->error, LG_PUSH(agenda->ahead, made));
    lg_prediction *place = agenda->ahead.at + agenda->ahead.count - 1;
    for (; place > agenda->ahead.at && place[-1].s < made.s; place--) {
        place[0] = place[-1];
    }
    *place = made;
    agenda->end = agenda->keeps ? agenda->end : made.s;
    return LG_OK;
}

/* A window allows for impacts that add the mean speed to a solid's own. */
static double spare_speed(const lg_scene *scene)
{
    double sum = 0, count = 0;
    for (int k = 0; k < scene->solids->count; k++) {
        sum += roams(&scene->solids->at[k]) ? scene->poses[k].speed : 0;
        count += roams(&scene->solids->at[k]);
    }
    return sum / lg_larger(count, 1);
}

static bool add_link(lg_agenda *agenda, int solid, lg_pair pair)
{
    int next = agenda->tracks.at[solid].link;
    agenda->tracks.at[solid].link = agenda->links.count;
    return LG_PUSH(agenda->links, (link){pair, next});
}

/* In free flight a step may be of any length. The first window is short enough that a crowd has few
 * pairs in reach. */
static int open_window(lg_agenda *agenda)
{
    lg_scene *scene = scene_of(agenda);
    lg_neighbours *neighbours = &agenda->contacts->detector.neighbours;
    lg_error *error = agenda->contacts->dynamics->error;
    int count = scene->solids->count;
    double from = agenda->end, spare = agenda->keeps ? spare_speed(scene) : 0;
    agenda->length *= (agenda->revisions - agenda->earlier) * SOLIDS_AN_IMPACT < count ? 2 : 1;
    agenda->end = lg_smaller(from + agenda->length, agenda->to);
    agenda->earlier = agenda->revisions;
    agenda->ahead.count = agenda->links.count = 0;
    for (int k = 0; k < count; k++) {
        lg_pose *pose = &scene->poses[k];
        lg_solid_follow(scene, agenda->path, k, LG_SLOT_VELOCITY, from, agenda->y);
        pose->travel = pose->speed * (agenda->end - from);
        if (agenda->keeps) {
            pose->travel += scene->solids->at[k].fixed ? 0 : spare * (agenda->end - from);
            pose->travel += LG_NEAR_BANDS * pose->band;
            agenda->tracks.at[k] = (track){from, LG_NEAR_BANDS * pose->band, 0, LG_NONE};
        }
    }
    LG_NEED_MEMORY(error, lg_neighbours_update(neighbours, scene));
    for (int k = 0; k < neighbours->pairs.count; k++) {
        lg_pair pair = neighbours->pairs.at[k];
        double reach = scene->poses[pair.a].travel + scene->poses[pair.b].travel;
        if (lg_scene_within(scene, pair.a, pair.b, reach + lg_scene_band(scene, pair.a, pair.b))) {
            LG_NEED_MEMORY(error, !agenda->keeps || (add_link(agenda, pair.a, pair) &&
                                                     add_link(agenda, pair.b, pair)));
            LG_TRY(predict(agenda, pair, from));
        }
    }
    return LG_OK;
}

/* A prediction is void once the path of either solid has been revised. */
static bool is_valid(const lg_agenda *agenda, const lg_prediction *prediction)
{
    return !agenda->keeps || (agenda->tracks.at[prediction->pair.a].revised <= prediction->made &&
                              agenda->tracks.at[prediction->pair.b].revised <= prediction->made);
}

static const lg_prediction *first_of(const lg_agenda *agenda)
{
    return &agenda->ahead.at[agenda->ahead.count - 1];
}

int lg_agenda_next(lg_agenda *agenda, const lg_prediction **next)
{
    for (*next = NULL;;) {
        while (agenda->ahead.count > 0 && !is_valid(agenda, first_of(agenda))) {
            agenda->ahead.count--;
        }
        if (agenda->ahead.count > 0 && first_of(agenda)->s <= agenda->end) {
            *next = first_of(agenda);
            return LG_OK;
        }
        if (!(agenda->end < agenda->to)) {
            return LG_OK;
        }
        LG_TRY(open_window(agenda));
    }
}

bool lg_agenda_is_alone(const lg_agenda *agenda)
{
    const lg_scene *scene = scene_of(agenda);
    for (int k = agenda->ahead.count - 2; k >= 0; k--) {
        const lg_prediction *other = &agenda->ahead.at[k];
        if (is_valid(agenda, other)) {
            double speed = scene->poses[other->pair.a].speed + scene->poses[other->pair.b].speed;
            return speed * (other->s - first_of(agenda)->s) >
                   lg_scene_band(scene, other->pair.a, other->pair.b);
        }
    }
    return true;
}

/* Lists the pairs of the solid's body, but for those with the body `listed`. */
static bool gather_body(lg_agenda *agenda, int first, int listed)
{
    const lg_solid *solids = scene_of(agenda)->solids->at;
    for (int k = first; !solids[first].fixed;) {
        for (int i = agenda->tracks.at[k].link; i != LG_NONE; i = agenda->links.at[i].next) {
            lg_pair pair = agenda->links.at[i].pair;
            const lg_solid *other = &solids[pair.a + pair.b - k];
            if ((other->fixed || other->body != listed) && !LG_PUSH(agenda->near, pair)) {
                return false;
            }
        }
        if ((k = solids[k].sibling) == first) {
            break;
        }
    }
    return true;
}

int lg_agenda_gather(lg_agenda *agenda)
{
    lg_scene *scene = scene_of(agenda);
    const lg_prediction *now = first_of(agenda);
    agenda->near.count = 0;
    LG_NEED_MEMORY(agenda->contacts->dynamics->error,
                   gather_body(agenda, now->pair.a, LG_NONE) &&
                       gather_body(agenda, now->pair.b, scene->solids->at[now->pair.a].body));
    for (int k = 0; k < agenda->near.count; k++) {
        lg_pair pair = agenda->near.at[k];
        lg_solid_follow(scene, agenda->path, pair.a, LG_BODY_SLOTS, now->s, agenda->y);
        lg_solid_follow(scene, agenda->path, pair.b, LG_BODY_SLOTS, now->s, agenda->y);
    }
    return LG_OK;
}

/* The window ends before any solid of this body could go further than it has allowed for. */
static void retrack_body(lg_agenda *agenda, int first, double s)
{
    const lg_scene *scene = scene_of(agenda);
    const lg_solid *solids = scene->solids->at;
    for (int k = first; !solids[first].fixed;) {
        lg_pose *pose = &scene->poses[k];
        track *own = &agenda->tracks.at[k];
        *own = (track){s, own->gone + pose->speed * (s - own->since), agenda->revisions, own->link};
        pose->speed = lg_solid_speed(scene, agenda->path, k, agenda->to);
        double left = lg_larger(pose->travel - own->gone, 0);
        if (roams(&solids[k]) && pose->speed * (agenda->end - s) > left) {
            agenda->end = s + left / pose->speed;
        }
        if ((k = solids[k].sibling) == first) {
            break;
        }
    }
}

int lg_agenda_revise(lg_agenda *agenda)
{
    lg_prediction now = agenda->ahead.at[--agenda->ahead.count];
    agenda->revisions++;
    retrack_body(agenda, now.pair.a, now.s);
    retrack_body(agenda, now.pair.b, now.s);
    for (int k = 0; k < agenda->near.count && now.s < agenda->end; k++) {
        LG_TRY(predict(agenda, agenda->near.at[k], now.s));
    }
    return LG_OK;
}
