/* Searching a step for the first gap that closes and the first mode that ends. */
#include "events/collisions.h"

#include "contact/state.h"

#include <float.h>

enum { MOST_CROSSINGS = 64 }; /* of one gap in one window; it bounds the search's work */

/* In the first window of a step, no solid moves more than this fraction of its radius. */
static const double FIRST_TRAVEL = 0.1;

/* Margins that take more samples than this are noise, and are left to fine steps. */
static const double FREE_SAMPLES = 1000, SAMPLES_A_PACE = 10;

typedef struct search {
    lg_contacts *contacts;
    lg_path *path;
    double *y;
    double to;
    bool found;
    int samples; /* of the margins */
} search;

static bool reserve_gaps(const lg_contact_set *set, lg_path *path)
{
    for (int type = 0; type < LG_FEATURE_TYPES; type++) {
        if (set->kinematics[type].gap.tape &&
            !lg_search_reserve(path, set->kinematics[type].gap.tape)) {
            return false;
        }
    }
    return true;
}

static int search_impacts(search *s)
{
    const lg_contact_set *set = s->contacts->set;
    for (int k = 0; k < set->law_count; k++) {
        const lg_law *law = &set->laws[k];
        if (law->of_shapes || law->dry ||
            !lg_banks_enabled(&s->contacts->dynamics->banks, law->part) ||
            lg_points_find(&s->contacts->points, lg_scripted_site(k))) {
            continue;
        }
        double band = s->contacts->detector.bands[k];
        lg_guard guard = {law->kinematics.gap.tape, law->kinematics.gap.places, 1,
                          band / 2 + lg_fine_band(s->contacts, band / s->contacts->accuracy / 10),
                          NULL};
        LG_NEED_MEMORY(s->contacts->dynamics->error, lg_search_reserve(s->path, guard.tape));
        s->found |= lg_search_crossing(s->path, &guard, 0, &s->to);
    }
    return LG_OK;
}

/* Reads a solid's first `slots` variables from the path, and poses it. */
static void pose_at(const search *s, int solid, int slots, double at)
{
    const int *entries = s->contacts->set->solids.at[solid].slots;
    for (int k = 0; k < slots; k++) {
        if (entries[k] != LG_NONE) {
            s->y[entries[k]] = lg_path_value(s->path, entries[k], at);
        }
    }
    lg_scene_pose(&s->contacts->detector.scene, solid, s->y);
}

static void pose_pair_at(const search *s, lg_site site, double at)
{
    const lg_feature *features = s->contacts->set->solids.features.at;
    pose_at(s, features[site.feature].solid, LG_BODY_SLOTS, at);
    pose_at(s, features[site.ball].solid, LG_BODY_SLOTS, at);
}

static lg_site_verdict judge_at(const search *s, lg_site site, double at)
{
    pose_pair_at(s, site, at);
    const lg_scene *scene = &s->contacts->detector.scene;
    return lg_scene_judge(scene, site, lg_scene_overlap(scene, site), s->y,
                          s->path->h < 0 ? -1 : 1);
}

/* The gap to an edge or a face also passes zero beyond its ends. Those crossings are skipped. */
static bool site_closes(const search *s, lg_site site, double from, double *to)
{
    const lg_contact_set *set = s->contacts->set;
    const lg_scene *scene = &s->contacts->detector.scene;
    const lg_output *gap = &lg_site_kinematics(set, site)->gap;
    const lg_feature *features = set->solids.features.at;
    double extent =
        lg_pair_extent(s->contacts, features[site.feature].solid, features[site.ball].solid);
    lg_place room[LG_SITE_SLOTS];
    lg_guard guard = {gap->tape, lg_site_places(set, site, gap, room), 1,
                      lg_scene_site_band(scene, site) / 2 + lg_fine_band(s->contacts, extent),
                      NULL};
    if (!lg_scene_is_bounded(scene, site)) {
        return lg_search_crossing(s->path, &guard, from, to);
    }
    bool beside = lg_search_value(s->path, guard.tape, guard.places, from) <= 2 * guard.band &&
                  judge_at(s, site, from) <= LG_SITE_OUTRANKED;
    for (int k = 0; k < MOST_CROSSINGS; k++, beside = !beside) {
        double at = *to;
        guard.side = beside ? -1 : 1;
        if (!lg_search_crossing(s->path, &guard, from, &at)) {
            return false;
        }
        from = at;
        if (!beside && judge_at(s, site, at) != LG_SITE_MISSED) {
            break;
        }
    }
    *to = from;
    return true;
}

/* A bound on |dy/ds| over [0, to], for the vector of these slots. */
static double speed_of(const lg_path *path, const int *slots, int count, double to)
{
    double sum = 0;
    for (int k = 0; k < count; k++) {
        if (slots[k] != LG_NONE) {
            const double *c = path->coefficients + (size_t)slots[k] * path->terms;
            double slope = 0;
            for (int power = path->terms - 1; power > 0; power--) {
                slope = slope * to + power * fabs(c[power]);
            }
            sum += slope * slope;
        }
    }
    return sqrt(sum);
}

/* Gives each pose its speed up to `to`. Returns the least s in which one may move its radius. */
static double bound_speeds(const search *s, double to)
{
    const lg_scene *scene = &s->contacts->detector.scene;
    double least = INFINITY;
    for (int k = 0; k < scene->solids->count; k++) {
        const lg_solid *solid = &scene->solids->at[k];
        double speed = speed_of(s->path, solid->slots + LG_SLOT_POSITION, 3, to);
        if (solid->turns && scene->bounds[k].arm > 0) {
            double spin = speed_of(s->path, solid->slots + LG_SLOT_ATTITUDE, 4, to);
            spin *= scene->solids->dimension == 3 ? 2.5 : 1; /* a quaternion turns half as fast */
            speed += spin > 0 ? spin * scene->bounds[k].arm : 0;
        }
        scene->poses[k].speed = speed;
        if (speed * least > scene->bounds[k].radius && scene->bounds[k].radius > 0) {
            least = scene->bounds[k].radius / speed;
        }
    }
    return least;
}

/* The poses are those at `from`, before and after. */
static int search_pair(search *s, lg_pair pair, double from, double *end)
{
    lg_contacts *contacts = s->contacts;
    const lg_scene *scene = &contacts->detector.scene;
    const lg_pose *a = &scene->poses[pair.a], *b = &scene->poses[pair.b];
    double speed = a->speed + b->speed, reach = speed * (*end - from) + a->band + b->band;
    if (speed == 0 || !lg_scene_within(scene, pair.a, pair.b, reach) ||
        !lg_pair_enabled(contacts, pair)) {
        return LG_OK;
    }
    double overlap;
    contacts->detector.sites.count = 0;
    LG_NEED_MEMORY(contacts->dynamics->error, lg_scene_sites(scene, pair.law, pair.a, pair.b, reach,
                                                             &overlap, &contacts->detector.sites));
    for (int k = 0; k < contacts->detector.sites.count; k++) {
        lg_site site = contacts->detector.sites.at[k];
        if (lg_points_find(&contacts->points, site)) {
            continue;
        }
        if (site_closes(s, site, from, end)) {
            s->to = *end;
            s->found = true;
        }
        if (lg_scene_is_bounded(scene, site)) {
            pose_pair_at(s, site, from);
        }
    }
    return LG_OK;
}

/* In free flight a step may be of any length, so it is searched in windows, each twice as long as
 * the last. The first is short enough that a crowd has few pairs in reach. */
static int search_shapes(search *s)
{
    lg_contacts *contacts = s->contacts;
    lg_scene *scene = &contacts->detector.scene;
    LG_NEED_MEMORY(contacts->dynamics->error, reserve_gaps(contacts->set, s->path));
    scene->band = contacts->accuracy * contacts->dynamics->scale.length;
    double window = lg_larger(FIRST_TRAVEL * bound_speeds(s, s->to), DBL_EPSILON);
    for (double from = 0; from < s->to; window *= 2) {
        double end = lg_smaller(from + window, s->to);
        for (int k = 0; k < contacts->set->solids.count; k++) {
            pose_at(s, k, LG_SLOT_VELOCITY, from);
            scene->poses[k].travel = scene->poses[k].speed * (end - from);
        }
        LG_NEED_MEMORY(contacts->dynamics->error,
                       lg_neighbours_update(&contacts->detector.neighbours, scene));
        for (int k = 0; k < contacts->detector.neighbours.pairs.count; k++) {
            LG_TRY(search_pair(s, contacts->detector.neighbours.pairs.at[k], from, &end));
        }
        from = end;
    }
    return LG_OK;
}

static int sample_margins(void *self, double at, double *values, double *noise)
{
    search *s = self;
    lg_contacts *contacts = s->contacts;
    if (contacts->may_step && (++s->samples - FREE_SAMPLES) * contacts->stepper.pace >
                                  SAMPLES_A_PACE * fabs(s->path->h)) {
        return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                       "the forces at '%s' are lost in rounding",
                       lg_point_name(contacts, contacts->points.list.at));
    }
    lg_path_state(s->path, at, s->y);
    LG_TRY(lg_dynamics_reactions(s->contacts->dynamics, s->path->t + at * s->path->h, s->y));
    lg_lasting_margins(s->contacts, s->y, values, noise);
    return LG_OK;
}

int lg_collisions_search(lg_contacts *contacts, lg_path *path, double *y, double *to,
                         lg_collision *found)
{
    search s = {contacts, path, y, *to, false, 0};
    lg_detector_measure(contacts);
    LG_TRY(search_impacts(&s));
    if (contacts->set->solids.count > 0) {
        LG_TRY(search_shapes(&s));
    }
    int ended = LG_NONE;
    if (contacts->points.list.count > 0 && !contacts->stepped) {
        lg_sampler margins = {&s, lg_lasting_margins(contacts, NULL, NULL, NULL), sample_margins,
                              &path->samples};
        LG_TRY(lg_search_sampled(&margins, 0, &s.to, &ended));
    }
    *found = ended != LG_NONE ? LG_MODE_ENDS : s.found ? LG_GAP_CLOSES : LG_NO_COLLISION;
    *to = *found ? s.to : *to;
    return LG_OK;
}
