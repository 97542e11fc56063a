#include "contact/state.h"

#include <float.h>
#include <stdlib.h>

static const double ROUNDING = 16 * DBL_EPSILON; /* of a gap, relative to the size of its terms */
/* Branches whose gradients differ by less than this fraction join smoothly, as in a spline. */
static const double SMOOTH = 1e-6;
/* A kinked gap that is this deep, relative to its size, has jumped below zero. */
static const double JUMP_DEPTH = 1e-3;

void lg_detector_measure(lg_contacts *contacts)
{
    if (contacts->detector.measured) {
        return;
    }
    lg_site_read(contacts, lg_scripted_site(0), &contacts->set->measures,
                 contacts->detector.measures);
    lg_scene_measure(&contacts->detector.scene, contacts->detector.measures);
    contacts->detector.neighbours.valid = false;
    contacts->detector.measured = true;
}

double lg_pair_extent(const lg_contacts *contacts, int a, int b)
{
    const lg_solid_bounds *bounds = contacts->detector.scene.bounds;
    double extent = contacts->dynamics->scale.length;
    extent = bounds[a].radius > 0 ? lg_smaller(bounds[a].radius, extent) : extent;
    return bounds[b].radius > 0 ? lg_smaller(bounds[b].radius, extent) : extent;
}

bool lg_pair_enabled(const lg_contacts *contacts, lg_pair pair)
{
    const lg_contact_set *set = contacts->set;
    return lg_banks_enabled(&contacts->dynamics->banks, set->laws[pair.law].part) &&
           lg_banks_enabled(&contacts->dynamics->banks, set->solids.at[pair.a].part) &&
           lg_banks_enabled(&contacts->dynamics->banks, set->solids.at[pair.b].part);
}

/* How much a point's gap, or dry friction's slip, changes when each coordinate moves one unit. */
static double size_of(const lg_contacts *contacts, const lg_contact_point *point)
{
    if (point->mode.site.feature != LG_NONE) {
        return contacts->dynamics->scale.length;
    }
    const int *columns = contacts->points.columns.at + point->column;
    double size = 0;
    for (int r = point->first; r < (point->first ? point->end : 1); r++) {
        const double *gradient = lg_point_gradient(&contacts->points, point, r);
        for (int k = 0; k < point->width; k++) {
            size += fabs(gradient[k]) * contacts->dynamics->scale.unit[columns[k]];
        }
    }
    return size;
}

static int fail_inside(const lg_contacts *contacts, lg_pair pair, double depth)
{
    const lg_contact_set *set = contacts->set;
    const char *when = contacts->fresh ? "at the start" : "after a jump";
    const char *name = set->names[set->laws[pair.law].part];
    if (set->laws[pair.law].is_limit) {
        return LG_FAIL(contacts->dynamics->error, LG_INVALID,
                       "a joint is %g beyond '%s' %s; set its angle or offset within its limits",
                       depth, name, when);
    }
    if (pair.a == LG_NONE) {
        return LG_FAIL(contacts->dynamics->error, LG_INVALID,
                       "the gap of '%s' is %g %s, which is inside that wall", name, -depth, when);
    }
    bool may_be_meant = !set->solids.groups[pair.law].is_one_pair &&
                        !lg_solid_is_wall(&set->solids.at[pair.a]) &&
                        !lg_solid_is_wall(&set->solids.at[pair.b]);
    return LG_FAIL(contacts->dynamics->error, LG_INVALID,
                   "'%s' and '%s' of '%s' overlap by %g %s: one is inside the other's wall%s",
                   set->names[set->solids.at[pair.a].part], set->names[set->solids.at[pair.b].part],
                   name, depth, when,
                   may_be_meant ? "; if that is meant, give their bodies to m:exclude" : "");
}

/* A ball in a bowl or a bore of its own radius is equally near all round. */
static int fail_tight(const lg_contacts *contacts, lg_pair pair)
{
    const lg_contact_set *set = contacts->set;
    return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                   "'%s' and '%s' fit with no clearance, so their contact has no normal; leave "
                   "some clearance, or use a joint",
                   set->names[set->solids.at[pair.a].part],
                   set->names[set->solids.at[pair.b].part]);
}

/* Where two rims are all but tangent, their expressions may not find the point. It is then taken as
 * frozen too, which serves an impact or a time step, but no lasting contact. */
static void evaluate(lg_contacts *contacts, lg_contact_point *point, const lg_nearest *nearest)
{
    if (nearest && nearest->frozen) {
        lg_point_freeze(contacts, point, nearest);
        return;
    }
    lg_point_evaluate(contacts, point);
    if (!nearest) {
        return;
    }
    point->steadiness = nearest->steadiness;
    double band = lg_scene_site_band(&contacts->detector.scene, nearest->site);
    if (!(fabs(point->gap - nearest->gap) <= band)) {
        lg_point_freeze(contacts, point, nearest);
        point->steadiness = 0;
    }
}

/* Keeps the site as a point if it is closed. `nearest` is null unless a manifold gave the site. */
static int try_site(lg_contacts *contacts, lg_site site, const lg_nearest *nearest, lg_pair pair,
                    double depth)
{
    const lg_law *law = &contacts->set->laws[site.law];
    bool rough =
        law->dry || contacts->detector.measures[lg_friction_index(contacts->set, site.law)] > 0;
    lg_mode mode = {.site = site,
                    .slips = rough ? lg_site_kinematics(contacts->set, site)->slips : 0};
    lg_contact_point *point = lg_points_add(contacts, &mode);
    LG_NEED_MEMORY(contacts->dynamics->error, point);
    evaluate(contacts, point, nearest);
    point->size = size_of(contacts, point);
    point->extent = pair.a == LG_NONE ? point->size / LG_EXTENTS_A_SIZE
                                      : lg_pair_extent(contacts, pair.a, pair.b);
    double rounding = ROUNDING * point->magnitude;
    double band = lg_larger(contacts->accuracy * point->size, rounding);
    if (site.feature == LG_NONE) {
        contacts->detector.bands[site.law] = isfinite(band) ? band : 0;
    } else {
        band = lg_larger(lg_scene_site_band(&contacts->detector.scene, site), band);
    }
    point->mode.band = band;
    bool has_sunk = contacts->stepper.steps > 0 && point->gap < -band;
    point->mode.sunk = has_sunk ? lg_smaller(-point->gap, 2 * LG_SUNK * point->extent) : 0;
    bool may_jump =
        law->kinematics.switch_count > 0 && site.mate != LG_SECOND_BRANCH && !contacts->stepped;
    depth = depth == 0 && may_jump ? JUMP_DEPTH : depth;
    if (depth > 0 && point->gap < -(depth * point->size + rounding)) {
        return fail_inside(contacts, pair, -point->gap);
    }
    if (point->gap > (isfinite(band) ? band : 0) && !lg_stepping_keeps(contacts, point)) {
        lg_points_drop_last(&contacts->points);
    } else if (!isfinite(point->gap + band + point->rate[0] + point->rate[point->end - 1])) {
        if (pair.a != LG_NONE && fabs(point->gap) <= contacts->detector.scene.band &&
            (contacts->set->solids.at[pair.a].hollow || contacts->set->solids.at[pair.b].hollow)) {
            return fail_tight(contacts, pair);
        }
        return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                       "the gap or slip of '%s', or its gradient, is not a number",
                       contacts->set->names[law->part]);
    }
    return LG_OK;
}

/* Call after adding the law's first point. The previous branch stays in contact if the kink is a
 * valley (the new branch closes faster than it), or if both branches were in contact. */
static int try_second_branch(lg_contacts *contacts, int law, double direction)
{
    int own = contacts->points.list.count - 1;
    double band = contacts->detector.bands[law];
    LG_TRY(try_site(contacts, lg_second_site(law), NULL, (lg_pair){law, LG_NONE, LG_NONE}, 0));
    contacts->detector.bands[law] = band;
    if (contacts->points.list.count == own + 2) {
        const lg_contact_point *point = &contacts->points.list.at[own], *second = point + 1;
        double turn = 0;
        for (int k = 0; k < point->width; k++) {
            double change = lg_point_gradient(&contacts->points, point, 0)[k] -
                            lg_point_gradient(&contacts->points, second, 0)[k];
            turn += fabs(change) *
                    contacts->dynamics->scale.unit[contacts->points.columns.at[point->column + k]];
        }
        bool valley = contacts->branches.bearing[law] == 2 ||
                      direction * (point->rate[0] - second->rate[0]) < 0;
        if (!valley || second->gap < -band || turn <= SMOOTH * point->size) {
            lg_points_drop_last(&contacts->points);
        }
    }
    return LG_OK;
}

static int try_law(lg_contacts *contacts, int index, double direction, double depth)
{
    const lg_law *law = &contacts->set->laws[index];
    lg_site site = lg_scripted_site(index);
    if (!lg_banks_enabled(&contacts->dynamics->banks, law->part)) {
        return LG_OK;
    }
    /* A gap that is clearly open needs no full evaluation. */
    if (depth == 0 && !law->dry && contacts->stepper.length == 0) {
        double gap;
        lg_site_read(contacts, site, &law->kinematics.gap, &gap);
        if (!(gap <= LG_NEAR_BANDS * (1 + lg_stepping_reach(contacts) / contacts->accuracy) *
                         contacts->detector.bands[index])) {
            return LG_OK;
        }
    }
    int before = contacts->points.list.count;
    LG_TRY(try_site(contacts, site, NULL, (lg_pair){index, LG_NONE, LG_NONE}, depth));
    bool kinked =
        contacts->points.list.count > before && contacts->branches.bearing[index] > 0 && !law->dry;
    return kinked ? try_second_branch(contacts, index, direction) : LG_OK;
}

bool lg_detector_lists(const void *contacts, lg_site site)
{
    return lg_points_find(&((const lg_contacts *)contacts)->points, site) != NULL;
}

static bool was_loaded(const void *contacts, lg_site site)
{
    return lg_stepping_was_loaded(contacts, site);
}

lg_manifold_query lg_detector_query(const lg_contacts *contacts, lg_pair pair, double reach,
                                    const double *y, double direction)
{
    double extent = lg_pair_extent(contacts, pair.a, pair.b);
    double band = lg_scene_band(&contacts->detector.scene, pair.a, pair.b);
    return (lg_manifold_query){.pair = pair,
                               .reach = reach,
                               .band = band + lg_fine_band(contacts, extent),
                               .skin =
                                   LG_SKIN_BANDS * band +
                                   (contacts->stepped ? lg_stepping_reach(contacts) * extent : 0),
                               .stepped = contacts->stepped,
                               .y = y,
                               .direction = direction,
                               .holds = contacts->stepped ? was_loaded : lg_detector_lists,
                               .self = contacts};
}

static int list_manifold(lg_contacts *contacts, const lg_manifold_query *query, double depth)
{
    lg_detector *detector = &contacts->detector;
    lg_axis widest;
    LG_NEED_MEMORY(contacts->dynamics->error,
                   lg_manifold_find(&detector->scene, query, &widest, &detector->nearest));
    return depth > 0 && -widest.gap > depth * contacts->dynamics->scale.length
               ? fail_inside(contacts, query->pair, -widest.gap)
               : LG_OK;
}

/* Appends the pair's sites that are valid contacts, without mirrored duplicates. */
static int list_sites(lg_contacts *contacts, lg_pair pair, const double *y, double direction,
                      double depth)
{
    const lg_scene *scene = &contacts->detector.scene;
    double reach = LG_NEAR_BANDS * lg_scene_band(scene, pair.a, pair.b) +
                   lg_stepping_reach(contacts) * lg_pair_extent(contacts, pair.a, pair.b);
    reach +=
        contacts->stepper.length / 2 * (scene->poses[pair.a].speed + scene->poses[pair.b].speed);
    if (!lg_scene_within(scene, pair.a, pair.b, reach) || !lg_pair_enabled(contacts, pair)) {
        return LG_OK;
    }
    if (lg_solids_have_manifold(scene->solids, pair.a, pair.b)) {
        lg_manifold_query query = lg_detector_query(contacts, pair, reach, y, direction);
        return list_manifold(contacts, &query, depth);
    }
    lg_sites *sites = &contacts->detector.sites;
    int kept = sites->count;
    double overlap;
    LG_NEED_MEMORY(contacts->dynamics->error,
                   lg_scene_sites(scene, pair.law, pair.a, pair.b, reach, &overlap, sites));
    if (depth > 0 && overlap > depth * contacts->dynamics->scale.length) {
        return fail_inside(contacts, pair, overlap);
    }
    for (int first = kept, k = kept; k < sites->count; k++) {
        lg_site_verdict verdict = lg_scene_judge(scene, sites->at[k], overlap, y, direction);
        bool counts = verdict == LG_SITE_COUNTS ||
                      (verdict != LG_SITE_MISSED && lg_stepping_was_loaded(contacts, sites->at[k]));
        for (int other = first; counts && other < kept; other++) {
            counts = !lg_scene_mirrors(scene, sites->at[other], sites->at[k], overlap);
        }
        if (counts) {
            sites->at[kept++] = sites->at[k];
        }
    }
    sites->count = kept;
    return LG_OK;
}

static int list_pairs_sites(lg_contacts *contacts, int count, const lg_pair *pairs, const double *y,
                            double direction, double depth)
{
    for (int k = 0; k < count; k++) {
        LG_TRY(list_sites(contacts, pairs[k], y, direction, depth));
    }
    if (contacts->detector.sites.count > 1) {
        qsort(contacts->detector.sites.at, (size_t)contacts->detector.sites.count, sizeof(lg_site),
              lg_site_compare);
    }
    lg_nearest_list *nearest = &contacts->detector.nearest;
    if (nearest->count > 1) {
        qsort(nearest->at, (size_t)nearest->count, sizeof *nearest->at, lg_site_compare);
    }
    return LG_OK;
}

static int list_shape_sites(lg_contacts *contacts, const double *y, double direction, double depth)
{
    lg_scene *scene = &contacts->detector.scene;
    scene->band = contacts->accuracy * contacts->dynamics->scale.length;
    for (int k = 0; k < contacts->set->solids.count; k++) {
        lg_scene_pose(scene, k, y);
        scene->poses[k].speed = contacts->stepper.length > 0 ? lg_scene_speed(scene, k, y) : 0;
        scene->poses[k].travel = contacts->stepper.length / 2 * scene->poses[k].speed +
                                 LG_NEAR_BANDS * scene->poses[k].band +
                                 lg_stepping_reach(contacts) * contacts->dynamics->scale.length;
    }
    LG_NEED_MEMORY(contacts->dynamics->error,
                   lg_neighbours_update(&contacts->detector.neighbours, scene));
    return list_pairs_sites(contacts, contacts->detector.neighbours.pairs.count,
                            contacts->detector.neighbours.pairs.at, y, direction, depth);
}

static lg_site with_pole(const lg_scene *scene, lg_site site)
{
    double squares[3];
    if (lg_scene_normal_squares(scene, site, squares)) {
        int least = squares[1] < squares[0];
        site.pole[squares[2] < squares[least] ? 2 : least] = LG_POLE_UNIT;
    }
    return site;
}

/* How far the detector's two sorted lists have been read. */
typedef struct cursor {
    int site, nearest;
} cursor;

/* Tries the listed sites of the laws up to `last_law`, in order, by merging the two lists. */
static int try_shape_sites(lg_contacts *contacts, cursor *at, int last_law, double depth)
{
    const lg_detector *detector = &contacts->detector;
    const lg_feature *features = contacts->set->solids.features.at;
    for (;;) {
        const lg_site *site =
            at->site < detector->sites.count ? &detector->sites.at[at->site] : NULL;
        const lg_nearest *nearest = NULL;
        if (at->nearest < detector->nearest.count &&
            (!site || lg_site_compare(&detector->nearest.at[at->nearest], site) < 0)) {
            nearest = &detector->nearest.at[at->nearest];
            site = &nearest->site;
        }
        if (!site || site->law > last_law) {
            return LG_OK;
        }
        *(nearest ? &at->nearest : &at->site) += 1;
        lg_pair pair = {site->law, features[site->feature].solid, features[site->mate].solid};
        LG_TRY(try_site(contacts, with_pole(&detector->scene, *site), nearest, pair, depth));
    }
}

int lg_points_detect_among(lg_contacts *contacts, const lg_meeting *meeting)
{
    lg_banks_look(&contacts->dynamics->banks, meeting->t, meeting->y);
    lg_points_clear(&contacts->points);
    contacts->detector.sites.count = contacts->detector.nearest.count = 0;
    LG_TRY(list_pairs_sites(contacts, meeting->count, meeting->near, meeting->y, meeting->direction,
                            0));
    return try_shape_sites(contacts, &(cursor){0}, contacts->set->law_count - 1, 0);
}

int lg_points_detect(lg_contacts *contacts, double t, const double *y, double direction,
                     double depth)
{
    const lg_contact_set *set = contacts->set;
    lg_banks_look(&contacts->dynamics->banks, t, y);
    lg_detector_measure(contacts);
    lg_kinks_advance(contacts);
    contacts->detector.sites.count = contacts->detector.nearest.count = 0;
    int status = set->solids.count > 0 ? list_shape_sites(contacts, y, direction, depth) : LG_OK;
    lg_points_clear(&contacts->points); /* only now, since the manifolds favour the last points */
    LG_TRY(status);
    cursor at = {0};
    for (int law = 0; law < set->law_count; law++) {
        LG_TRY(set->laws[law].of_shapes ? try_shape_sites(contacts, &at, law, depth)
                                        : try_law(contacts, law, direction, depth));
    }
    return LG_OK;
}
