/* Where two convex solids in space first touch along a step, or touch at a further point.
 *
 * No formula gives their distance, so it is sampled. Take an axis that turns evenly from the
 * separating one at the start of a span, n0, to that at its end, n1. Over a span of width w, no
 * separation along it falls below its chord by more than
 *
 *     sag = bend w^2 / 8 + |n1 - n0| speed w / 4,
 *
 * where `speed` and `bend` bound the relative velocity and acceleration of the solids' points. A
 * span whose ends are clear by that much is clear throughout, and any other is halved.
 *
 * The patch in which convex solids touch is convex. So a pair that is in contact can touch at a
 * further point only when a vertex or a rim comes down to the plane of the patch. */
#include "events/pairs.h"

#include "contact/state.h"
#include "events/root.h"

#include <float.h>

/* A graze that is shallower than this fraction of the smaller solid may be missed. Without this,
 * solids that glide along each other would be sampled at every few bands of their travel. */
static const double GRAZE = 1e-8;

typedef struct sample {
    double s;
    double gap;       /* the least of those that are not in contact already */
    double clearance; /* the least that would have to close for a new point to appear */
    double axis[3];
} sample;

typedef struct search {
    const lg_pair_path *along;
    lg_manifold_query query;
    bool is_wall, holds;
    double speed, bend; /* per unit of s */
    double extent;      /* see lg_pair_extent */
    double level;       /* that the gap must not fall below */
    bool failed;
} search;

/* Adds to the squares of bounds on the first two derivatives of y[i] - y[j] over [0, to]. */
static void add_bounds(const lg_path *path, int i, int j, double to, double squares[2])
{
    double c[LG_HIGHEST_DEGREE + 1];
    for (int power = 1; power < path->terms; power++) {
        c[power] = (i != LG_NONE ? path->coefficients[(size_t)i * path->terms + power] : 0) -
                   (j != LG_NONE ? path->coefficients[(size_t)j * path->terms + power] : 0);
    }
    lg_rate_bounds bounds = lg_bound_rates(path->terms, c, to);
    squares[0] += bounds.slope * bounds.slope;
    squares[1] += bounds.bend * bounds.bend;
}

/* Bounds the relative speed and acceleration of the solids' points. A wall has no size, so its arm
 * reaches to the other solid; and if it turns, that solid has a Coriolis acceleration in its axes.
 */
static void bound_motion(search *f, double to)
{
    const lg_scene *scene = &f->along->contacts->detector.scene;
    const int pair[] = {f->query.pair.a, f->query.pair.b};
    const lg_solid *solids[] = {&scene->solids->at[pair[0]], &scene->solids->at[pair[1]]};
    double squares[2] = {0}, wall_spin = 0;
    for (int k = LG_SLOT_POSITION; k < LG_SLOT_POSITION + 3; k++) {
        add_bounds(f->along->path, solids[0]->slots[k], solids[1]->slots[k], to, squares);
    }
    f->speed = sqrt(squares[0]);
    f->bend = sqrt(squares[1]);
    double apart =
        sqrt(lg_distance_squared(scene->poses[pair[0]].origin, scene->poses[pair[1]].origin)) +
        f->speed * to;
    for (int side = 0; side < 2; side++) {
        bool is_wall = lg_solid_is_wall(solids[side]);
        double arm =
            is_wall ? apart + scene->bounds[pair[!side]].arm : scene->bounds[pair[side]].arm;
        squares[0] = squares[1] = 0;
        for (int k = LG_SLOT_ATTITUDE; solids[side]->turns && k < LG_SLOT_ATTITUDE + 4; k++) {
            add_bounds(f->along->path, solids[side]->slots[k], LG_NONE, to, squares);
        }
        double spin = LG_QUATERNION_TO_SPIN * sqrt(squares[0]);
        f->speed += arm * spin;
        f->bend += arm * (LG_QUATERNION_TO_SPIN * sqrt(squares[1]) + spin * spin);
        wall_spin += is_wall ? spin : 0;
    }
    f->bend += 2 * wall_spin * f->speed;
}

static void pose_at(const search *f, double s)
{
    lg_scene *scene = &f->along->contacts->detector.scene;
    int slots = f->holds ? LG_BODY_SLOTS : LG_SLOT_VELOCITY;
    lg_solid_follow(scene, f->along->path, f->query.pair.a, slots, s, f->along->y);
    lg_solid_follow(scene, f->along->path, f->query.pair.b, slots, s, f->along->y);
}

/* Fine steps take up a point that joins a patch slowly. */
static bool is_new(const search *f, const lg_nearest *nearest)
{
    const lg_contacts *contacts = f->along->contacts;
    return !lg_detector_lists(contacts, nearest->site) &&
           !(contacts->fine && f->holds &&
             lg_manifold_rate(&contacts->detector.scene, nearest, f->along->y) >
                 -lg_fine_slow(contacts, f->extent, 0));
}

/* Where an edge or a corner glides along another, many axes separate them equally well. Keeping to
 * that of the sample before, if any, spares the search from following each jump between them. While
 * the gap along it does not change, no other axis is even tried. */
static sample look_apart(const search *f, double s, const sample *before)
{
    const lg_scene *scene = &f->along->contacts->detector.scene;
    lg_pair pair = f->query.pair;
    lg_scene_place(scene, pair.a);
    lg_scene_place(scene, pair.b);
    double kept = before ? lg_separation(scene, pair.a, pair.b, before->axis) : -INFINITY;
    sample at = {s, kept, kept, {0}};
    lg_axis_list axes = {0};
    if (!(before && kept >= f->level && fabs(kept - before->gap) <= GRAZE * f->extent / 2)) {
        lg_axes_find(scene, pair.a, pair.b, f->query.reach, 0, &axes);
        at.gap = axes.at[0].gap;
    }
    bool keeps = before && kept >= at.gap - GRAZE * f->extent / 2;
    at.clearance = keeps ? kept : at.gap;
    lg_copy(3, at.axis, keeps ? before->axis : axes.at[0].normal);
    return at;
}

static sample look(search *f, double s, const sample *before)
{
    lg_detector *detector = &f->along->contacts->detector;
    const lg_manifold_query *query = &f->query;
    pose_at(f, s);
    if (!f->holds && !f->is_wall) {
        return look_apart(f, s, before);
    }
    lg_axis widest;
    detector->nearest.count = 0;
    f->failed |= !lg_manifold_find(&detector->scene, query, &widest, &detector->nearest);
    sample at = {s,
                 query->reach,
                 f->is_wall ? query->reach
                            : lg_manifold_clearance(&detector->scene, query, widest.normal),
                 {0}};
    for (int k = 0; k < detector->nearest.count; k++) {
        const lg_nearest *nearest = &detector->nearest.at[k];
        if (is_new(f, nearest)) {
            at.gap = lg_smaller(nearest->gap, at.gap);
            at.clearance = !f->holds || nearest->gap > query->skin
                               ? lg_smaller(nearest->gap, at.clearance)
                               : at.clearance;
        }
    }
    lg_copy(3, at.axis, widest.normal);
    return at;
}

static double above_level(void *f, double s)
{
    return look(f, s, NULL).gap - ((const search *)f)->level;
}

static double sag_between(const search *f, const sample *near, const sample *far)
{
    double width = far->s - near->s, turn = sqrt(lg_distance_squared(near->axis, far->axis));
    return width * (f->bend * width / 8 + turn * f->speed / 4);
}

/* The plane of a patch may turn faster than either solid, and sweeps a far vertex faster still. So
 * their speed says nothing of the clearance of a pair in contact. */
static bool is_out_of_reach(const search *f, const sample *near, double level, double to)
{
    return (!f->holds || f->is_wall) &&
           lg_smaller(near->gap, near->clearance) - level > f->speed * (to - near->s);
}

/* The levels are those of lg_guard: a gap that starts closed fires a band below its start, or at
 * its start once it has risen. */
static bool find_crossing(search *f, double from, double *to)
{
    double band = f->query.band / 2, width = *to - from;
    sample near = look(f, from, NULL);
    double base = lg_smaller(near.gap, 0), level = near.gap > band ? 0 : base - band;
    while (near.s < *to && !f->failed && !is_out_of_reach(f, &near, level, *to)) {
        f->level = level;
        sample far = look(f, lg_smaller(near.s + width, *to), &near);
        double sag = sag_between(f, &near, &far);
        width = far.s - near.s;
        bool is_least = !(f->speed * width > band / 4) || width <= 2 * DBL_EPSILON * far.s;
        if (far.gap < level &&
            (is_least || lg_smaller(near.gap, near.clearance) - far.gap > 4 * sag)) {
            f->level = near.gap > 0 ? 0 : level;
            *to = lg_root(above_level, f,
                          (lg_bracket){near.s, far.s, near.gap - f->level, far.gap - f->level});
            return true;
        }
        if (!(far.gap < level) && (is_least || !(sag > lg_smaller(near.clearance, far.clearance) -
                                                           level + GRAZE * f->extent))) {
            level = far.gap > band ? 0 : far.gap > base + band ? lg_larger(base, level) : level;
            near = far;
            width *= 2;
        } else {
            width /= 2;
        }
    }
    return false;
}

/* Whether a point between the two is listed. Points are sorted, so those of a solid's features are
 * together. */
static bool holds(const lg_contacts *contacts, int law, int a, int b)
{
    const lg_solids *solids = &contacts->set->solids;
    const lg_contact_point *point = contacts->points.list.at,
                           *end = point + contacts->points.list.count;
    lg_site first = {.law = law, .feature = solids->at[a].first, .mate = LG_NONE};
    for (int count = contacts->points.list.count; count > 0;) {
        int half = count / 2;
        bool is_before = lg_site_compare(point + half, &first) < 0;
        point += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    for (; point < end && point->mode.site.law == law &&
           point->mode.site.feature < lg_solid_end(&solids->at[a]);
         point++) {
        if (solids->features.at[point->mode.site.mate].solid == b) {
            return true;
        }
    }
    return false;
}

int lg_convex_search(const lg_pair_path *s, lg_pair pair, double from, double *end, bool *closes)
{
    lg_contacts *contacts = s->contacts;
    const lg_solid *a = &contacts->set->solids.at[pair.a], *b = &contacts->set->solids.at[pair.b];
    search f = {.along = s,
                .query = lg_detector_query(contacts, pair, 0, s->y, s->path->h < 0 ? -1 : 1),
                .extent = lg_pair_extent(contacts, pair.a, pair.b),
                .is_wall = lg_solid_is_wall(a) || lg_solid_is_wall(b),
                .holds = holds(contacts, pair.law, pair.a, pair.b) ||
                         holds(contacts, pair.law, pair.b, pair.a)};
    bound_motion(&f, *end);
    double travel = f.speed * (*end - from);
    if (f.speed == 0 ||
        (f.holds && !f.is_wall && (a->kind == LG_SHAPE_BALL || b->kind == LG_SHAPE_BALL))) {
        return LG_OK; /* a sphere touches at one point */
    }
    /* With half the skin, any point that is found here is found again at the stop. */
    f.query.skin /= 2;
    f.query.reach = 2 * travel + f.query.skin;
    f.query.holds = lg_detector_lists;
    *closes |= find_crossing(&f, from, end);
    pose_at(&f, from);
    LG_NEED_MEMORY(contacts->dynamics->error, !f.failed);
    return LG_OK;
}
