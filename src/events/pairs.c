#include "events/pairs.h"

#include "contact/state.h"

enum { MOST_CROSSINGS = 96 }; /* of one gap in one window; it bounds the search's work */

bool lg_pairs_prepare(lg_contacts *contacts, lg_path *path)
{
    const lg_contact_set *set = contacts->set;
    contacts->detector.scene.band = contacts->accuracy * contacts->dynamics->scale.length;
    for (int type = 0; type < LG_FEATURE_TYPES; type++) { /* the pairings with a ball */
        if (set->kinematics[type].gap.tape &&
            !lg_search_reserve(path, set->kinematics[type].gap.tape)) {
            return false;
        }
    }
    return true;
}

void lg_solid_follow(lg_scene *scene, const lg_path *path, int solid, int slots, double at,
                     double *y)
{
    const int *entries = scene->solids->at[solid].slots;
    for (int k = 0; k < slots; k++) {
        if (entries[k] != LG_NONE) {
            y[entries[k]] = lg_path_value(path, entries[k], at);
        }
    }
    lg_scene_pose(scene, solid, y);
}

/* A bound on |dy/ds| over [0, to], for the vector of these slots. */
static double speed_of(const lg_path *path, const int *slots, int count, double to)
{
    double sum = 0;
    for (int k = 0; k < count; k++) {
        if (slots[k] != LG_NONE) {
            const double *c = path->coefficients + (size_t)slots[k] * path->terms;
            double slope = lg_bound_rates(path->terms, c, to).slope;
            sum += slope * slope;
        }
    }
    return sqrt(sum);
}

static double spin_of(const lg_scene *scene, const lg_path *path, const lg_solid *solid, double to)
{
    double spin = solid->turns ? speed_of(path, solid->slots + LG_SLOT_ATTITUDE, 4, to) : 0;
    return scene->solids->dimension == 3 ? LG_QUATERNION_TO_SPIN * spin : spin;
}

double lg_solid_speed(const lg_scene *scene, const lg_path *path, int index, double to)
{
    const lg_solid *solid = &scene->solids->at[index];
    double speed = speed_of(path, solid->slots + LG_SLOT_POSITION, 3, to);
    double arm = scene->bounds[index].arm, spin = arm > 0 ? spin_of(scene, path, solid, to) : 0;
    return spin > 0 ? speed + spin * arm : speed;
}

static void pose_pair_at(const lg_pair_path *s, lg_site site, double at)
{
    const lg_feature *features = s->contacts->set->solids.features.at;
    lg_scene *scene = &s->contacts->detector.scene;
    lg_solid_follow(scene, s->path, features[site.feature].solid, LG_BODY_SLOTS, at, s->y);
    lg_solid_follow(scene, s->path, features[site.mate].solid, LG_BODY_SLOTS, at, s->y);
}

static lg_site_verdict judge_at(const lg_pair_path *s, lg_site site, double at)
{
    pose_pair_at(s, site, at);
    const lg_scene *scene = &s->contacts->detector.scene;
    return lg_scene_judge(scene, site, lg_scene_overlap(scene, site), s->y,
                          s->path->h < 0 ? -1 : 1);
}

/* The gap to a face also passes zero beyond its ends. Such a crossing is skipped. But a ball that
 * grazes the corner comes onto the face with its gap at zero, from either side, and need not cross.
 * So each time that the gap has been near zero, it is judged again a little deeper. */
static bool site_closes(const lg_pair_path *s, lg_site site, double from, double *to)
{
    const lg_contact_set *set = s->contacts->set;
    const lg_scene *scene = &s->contacts->detector.scene;
    const lg_output *gap = &lg_site_kinematics(set, site)->gap;
    const lg_feature *features = set->solids.features.at;
    double extent =
        lg_pair_extent(s->contacts, features[site.feature].solid, features[site.mate].solid);
    lg_place room[LG_SITE_SLOTS];
    lg_guard guard = {.tape = gap->tape,
                      .places = lg_site_places(set, site, gap, room),
                      .side = 1,
                      .band =
                          lg_scene_site_band(scene, site) / 2 + lg_fine_band(s->contacts, extent),
                      .is_gap = true};
    if (!lg_scene_is_bounded(scene, site)) {
        return lg_search_crossing(s->path, &guard, from, to);
    }
    enum { ABOVE, SINKING, BESIDE } stage = ABOVE;
    static const double levels[] = {[ABOVE] = 0, [SINKING] = -3, [BESIDE] = -2}; /* in bands */
    double start = lg_search_value(s->path, guard.tape, guard.places, from);
    lg_site_verdict verdict = start <= 2 * guard.band ? judge_at(s, site, from) : LG_SITE_COUNTS;
    if (verdict == LG_SITE_OUTRANKED ||
        (verdict == LG_SITE_MISSED && start < levels[BESIDE] * guard.band)) {
        stage = BESIDE;
    }
    for (int k = 0; k < MOST_CROSSINGS; k++, stage = stage == BESIDE ? ABOVE : stage + 1) {
        double at = *to;
        guard.side = stage == BESIDE ? -1 : 1;
        guard.zero = verdict == LG_SITE_OUTRANKED && k == 0 ? 0 : levels[stage] * guard.band;
        if (!lg_search_crossing(s->path, &guard, from, &at)) {
            return false;
        }
        from = at;
        if (stage != BESIDE && judge_at(s, site, at) != LG_SITE_MISSED) {
            break;
        }
    }
    *to = from;
    return true;
}

/* A bound on how fast a solid's features near a plane, up to `to`. Motion along it does not count:
 * with r from the plane's origin to a feature, the height n . r changes by n0 . dr + dn . r. */
static double speed_to_plane(const lg_pair_path *s, int plane, int other, double to)
{
    const lg_scene *scene = &s->contacts->detector.scene;
    const lg_solid *solids[] = {&scene->solids->at[plane], &scene->solids->at[other]};
    const lg_pose *pose = &scene->poses[plane];
    double rise[LG_HIGHEST_DEGREE + 1];
    lg_clear(s->path->terms, rise);
    for (int i = 0; i < 3; i++) {
        double normal = lg_dot(3, pose->turn[i], scene->geometry[solids[0]->first].axes[0]);
        for (int side = 0; side < 2 && normal != 0; side++) {
            int slot = solids[side]->slots[LG_SLOT_POSITION + i];
            if (slot != LG_NONE) {
                lg_add_multiple(s->path->terms, rise, side ? normal : -normal,
                                s->path->coefficients + (size_t)slot * s->path->terms);
            }
        }
    }
    double speed = lg_bound_rates(s->path->terms, rise, to).slope;
    double arm = scene->bounds[other].arm, tilt = spin_of(scene, s->path, solids[0], to);
    speed += arm > 0 ? arm * spin_of(scene, s->path, solids[1], to) : 0;
    if (tilt > 0) {
        double apart = sqrt(lg_distance_squared(pose->origin, scene->poses[other].origin)) + arm;
        for (int side = 0; side < 2; side++) {
            apart += to * speed_of(s->path, solids[side]->slots + LG_SLOT_POSITION, 3, to);
        }
        speed += tilt * apart;
    }
    return speed;
}

static double closing_speed(const lg_pair_path *s, lg_pair pair, double to)
{
    const lg_scene *scene = &s->contacts->detector.scene;
    double speed = scene->poses[pair.a].speed + scene->poses[pair.b].speed;
    int plane = scene->solids->at[pair.a].kind == LG_SHAPE_PLANE ? pair.a : pair.b;
    return speed > 0 && scene->solids->at[plane].kind == LG_SHAPE_PLANE
               ? speed_to_plane(s, plane, pair.a + pair.b - plane, to)
               : speed;
}

/* Whether it is a ball on a plane, whose one site is in contact already. */
static bool is_resting(const lg_contacts *contacts, lg_pair pair)
{
    const lg_solid *a = &contacts->set->solids.at[pair.a], *b = &contacts->set->solids.at[pair.b];
    const lg_solid *plane = a->kind == LG_SHAPE_PLANE ? a : b, *other = plane == a ? b : a;
    return plane->kind == LG_SHAPE_PLANE && other->balls == 1 &&
           lg_points_find(
               &contacts->points,
               (lg_site){.law = pair.law, .feature = plane->first, .mate = other->first});
}

int lg_pair_search(const lg_pair_path *s, lg_pair pair, double from, double *end, bool *closes)
{
    lg_contacts *contacts = s->contacts;
    const lg_scene *scene = &contacts->detector.scene;
    const lg_pose *a = &scene->poses[pair.a], *b = &scene->poses[pair.b];
    double speed = is_resting(contacts, pair) ? 0 : closing_speed(s, pair, *end);
    double reach = speed * (*end - from) + a->band + b->band;
    if (speed == 0 || !lg_scene_within(scene, pair.a, pair.b, reach) ||
        !lg_pair_enabled(contacts, pair)) {
        return LG_OK;
    }
    if (lg_solids_have_manifold(scene->solids, pair.a, pair.b)) {
        return lg_convex_search(s, pair, from, end, closes);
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
        *closes |= site_closes(s, site, from, end);
        if (lg_scene_is_bounded(scene, site)) {
            pose_pair_at(s, site, from);
        }
    }
    return LG_OK;
}
