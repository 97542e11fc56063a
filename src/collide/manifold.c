#include "collide/manifold.h"

#include "base/error.h"

/* The sine of the angle of LG_FLAT. */
static const double LEANING = 0.1;

typedef struct manifold {
    const lg_scene *scene;
    const lg_manifold_query *query;
    lg_nearest_list *points;
    int solids[2];
    double up[2][3];  /* the axis, pointing away from each solid */
    double near;      /* the greatest distance between sharp features that may be in contact */
    double facing[2]; /* the cosine between the axis and each solid's best face */
    int counts[2];    /* of each solid's features in scene->near */
} manifold;

static const lg_solid *solid_on(const manifold *m, int side)
{
    return &m->scene->solids->at[m->solids[side]];
}

static lg_feature_type type_of(const manifold *m, int feature)
{
    return m->scene->solids->features.at[feature].type;
}

/* A cylinder's balls stand in for a rim only while that lies nearly flat, so they give a rolling
 * one no bumps. In a time step, the whole disc may also come within reach at a steeper tilt. */
static bool lies_flat(const manifold *m, double tilt, double radius, double gap)
{
    return tilt < LG_STEADY || (m->query->stepped && gap + tilt * radius <= m->query->reach);
}

/* Lists the features of one solid that lie about in the plane of contact, in order. */
static void list_near(manifold *m, int side, double gap)
{
    const lg_solid *solid = solid_on(m, side);
    const double *up = m->up[side];
    double least = lg_solid_height(m->scene, m->solids[side], up) + gap - m->query->reach;
    int *near = m->scene->near + solid->first, count = 0;
    bool has_balls = true;
    if (solid->rims > 0) {
        const lg_geometry *rim = &m->scene->placed[lg_solid_rims(solid)];
        double tilt[3];
        lg_cross(rim->axes[0], up, tilt);
        has_balls = lies_flat(m, lg_length(3, tilt), rim->half, gap);
    }
    m->facing[side] = 0;
    for (int k = has_balls ? solid->first : lg_solid_faces(solid); k < lg_solid_end(solid); k++) {
        const lg_geometry *feature = &m->scene->placed[k];
        lg_feature_type type = type_of(m, k);
        bool is_near;
        if (type == LG_FEATURE_FACE) {
            double cosine = lg_dot(3, feature->axes[0], up);
            m->facing[side] = lg_larger(cosine, m->facing[side]);
            is_near = cosine > LG_FLAT;
        } else {
            is_near =
                (type != LG_FEATURE_EDGE || fabs(lg_dot(3, feature->axes[1], up)) < LEANING) &&
                lg_feature_height(m->scene, k, up) >= least - m->query->skin;
        }
        near[count] = k;
        count += is_near;
    }
    m->counts[side] = count;
}

static bool is_sharp_crossing(const manifold *m, lg_site site)
{
    return type_of(m, site.feature) != LG_FEATURE_FACE && lg_nearest_is_sharp(m->scene, site);
}

/* A round feature can be near the plane without being the part of its solid that is nearest. In a
 * time step, an overlap tilts the normal of a sharp crossing too much for that test. */
static bool counts(const manifold *m, int side, const lg_nearest *nearest)
{
    const lg_manifold_query *query = m->query;
    if (!(nearest->gap <= query->reach && lg_dot(3, nearest->normal, m->up[side]) > LG_FLAT &&
          lg_nearest_extent(m->scene, nearest) >= -query->skin)) {
        return false;
    }
    return type_of(m, nearest->site.feature) == LG_FEATURE_FACE ||
           (query->stepped && is_sharp_crossing(m, nearest->site)) ||
           lg_separation(m->scene, m->solids[side], m->solids[!side], nearest->normal) >=
               nearest->gap - query->skin;
}

static bool add_pair(manifold *m, int side, int feature, int mate)
{
    lg_nearest found[LG_MOST_CROSSINGS];
    lg_site site = {.law = m->query->pair.law, .feature = feature, .mate = mate};
    int count = lg_nearest_find(m->scene, site, m->near, found);
    for (int k = 0; k < count; k++) {
        lg_nearest_orient(m->scene, &found[k], m->up[side]);
        if (counts(m, side, &found[k]) && !LG_PUSH(*m->points, found[k])) {
            return false;
        }
    }
    return true;
}

/* Pairs the near features of this type with the other solid's. */
static bool add_pairs(manifold *m, int side, lg_feature_type type)
{
    const lg_solid *own = solid_on(m, side), *other = solid_on(m, !side);
    const int *features = m->scene->near + own->first, *mates = m->scene->near + other->first;
    for (int i = 0; i < m->counts[side]; i++) {
        for (int j = 0; type_of(m, features[i]) == type && j < m->counts[!side]; j++) {
            if (lg_features_meet(m->scene, features[i], mates[j]) &&
                !add_pair(m, side, features[i], mates[j])) {
                return false;
            }
        }
    }
    return true;
}

/* Round surfaces part only as the square of the distance along them. */
static bool is_repeated(const manifold *m, const lg_nearest *nearest, int first, int end)
{
    const lg_scene *scene = m->scene;
    double skin = m->query->skin;
    double size =
        lg_smaller(scene->bounds[m->solids[0]].radius, scene->bounds[m->solids[1]].radius);
    bool is_round = !solid_on(m, 0)->polyhedron || !solid_on(m, 1)->polyhedron;
    for (const lg_nearest *kept = m->points->at + first; kept < m->points->at + end; kept++) {
        double apart[3];
        lg_difference(nearest->point, kept->point, apart);
        double height = lg_dot(3, apart, kept->normal);
        if (lg_dot(3, apart, apart) - height * height <=
                lg_larger(16 * skin * skin, is_round ? skin * size / 16 : 0) ||
            lg_site_compare(&nearest->site, &kept->site) == 0) {
            return true;
        }
    }
    return false;
}

/* The first point from `first` to before `end` that has this site, or else `end`. */
static int find_site(const lg_nearest *at, int first, int end, lg_site site)
{
    while (first < end && lg_site_compare(&at[first].site, &site) != 0) {
        first++;
    }
    return first;
}

/* Keeps one point at each place: one that holds already, or else the first that is steady. An
 * unsteady one stays only if it is the deepest. Where two rims are nearly tangent, one site can be
 * found at several depths, and the deepest then takes the place of the one that was kept. */
static void sift(manifold *m, int first)
{
    enum { HELD, STEADY, DEEPEST };
    const lg_manifold_query *query = m->query;
    lg_nearest *at = m->points->at;
    int end = first;
    double deepest = INFINITY;
    for (int pass = HELD; pass <= DEEPEST; pass++) {
        for (int k = end; k < m->points->count; k++) {
            bool is_due = pass == HELD ? at[k].steadiness > LG_SINGULAR &&
                                             query->holds(query->self, at[k].site)
                          : pass == STEADY ? at[k].steadiness >= LG_STEADY
                                           : at[k].gap < deepest - query->band;
            if (is_due && !is_repeated(m, &at[k], pass == DEEPEST ? end : first, end)) {
                deepest = lg_smaller(at[k].gap, deepest);
                lg_nearest nearest = at[k];
                int place = find_site(at, first, end, nearest.site);
                if (place == end) {
                    memmove(at + end + 1, at + end, (size_t)(k - end) * sizeof *at);
                    end++;
                }
                at[place] = nearest;
            }
        }
    }
    for (int k = first; k < end; k++) {
        LG_ASSERT(find_site(at, first, k, at[k].site) == k);
    }
    m->points->count = end;
}

/* In a time step, the crossings of a flat contact share its normal, which turns with the flatter
 * solid. An unsteady point would move further than the step can follow. */
static void freeze(const manifold *m, int first)
{
    for (int k = first; k < m->points->count; k++) {
        lg_nearest *nearest = &m->points->at[k];
        lg_site site = nearest->site;
        int side = m->scene->solids->features.at[site.feature].solid == m->solids[1];
        bool is_sharp = lg_nearest_is_sharp(m->scene, site);
        bool rolls = type_of(m, site.mate) == LG_FEATURE_RIM &&
                     fabs(lg_dot(3, m->scene->placed[site.mate].axes[0], m->up[0])) < LG_FLAT;
        bool is_flat = is_sharp_crossing(m, site) && !rolls && m->points->count > first + 1;
        double least = type_of(m, site.feature) == LG_FEATURE_FACE ? LG_SINGULAR : LG_STEADY;
        nearest->frozen = is_flat || nearest->steadiness < least ||
                          (is_sharp && type_of(m, site.mate) == LG_FEATURE_BALL);
        if (is_flat) {
            nearest->on_mate = m->facing[!side] > m->facing[side];
            nearest->gap *= lg_dot(3, nearest->normal, m->up[side]);
            lg_copy(3, nearest->normal, m->up[side]);
        }
    }
}

static bool add_patch(manifold *m, const lg_axis *axis)
{
    static const lg_feature_type order[] = {LG_FEATURE_FACE, LG_FEATURE_EDGE, LG_FEATURE_RIM,
                                            LG_FEATURE_BALL};
    int first = m->points->count;
    m->near = lg_larger(m->query->reach, -2 * axis->gap);
    for (int i = 0; i < 3; i++) {
        m->up[0][i] = axis->normal[i];
        m->up[1][i] = -axis->normal[i];
    }
    list_near(m, 0, axis->gap);
    list_near(m, 1, axis->gap);
    for (int k = 0; k < 8; k++) {
        if (!add_pairs(m, k % 2, order[k / 2])) {
            return false;
        }
    }
    sift(m, first);
    if (m->query->stepped) {
        freeze(m, first);
    }
    return true;
}

double lg_manifold_rate(const lg_scene *scene, const lg_nearest *nearest, const double *y)
{
    const lg_feature *features = scene->solids->features.at;
    lg_twist own = lg_scene_twist(scene, features[nearest->site.feature].solid, y, nearest->point);
    lg_twist mate = lg_scene_twist(scene, features[nearest->site.mate].solid, y, nearest->point);
    return lg_dot(3, mate.velocity, nearest->normal) - lg_dot(3, own.velocity, nearest->normal);
}

/* The least rate at which the last patch opens. It is infinite if that holds already. */
static double patch_rate(const manifold *m, int first)
{
    const lg_manifold_query *query = m->query;
    double least = INFINITY;
    for (const lg_nearest *nearest = m->points->at + first;
         nearest < m->points->at + m->points->count; nearest++) {
        if (query->holds(query->self, nearest->site)) {
            return INFINITY;
        }
        least = lg_smaller(query->direction * lg_manifold_rate(m->scene, nearest, query->y), least);
    }
    return least;
}

/* Where corner meets corner, the solids stay apart as long as any one axis separates them. So the
 * one that closes least is the constraint, and there is none while two do not close. */
static bool add_corner(manifold *m, const lg_axis_list *axes)
{
    const double *y = m->query->y;
    double noise = 1e-9 * (lg_scene_speed(m->scene, m->solids[0], y) +
                           lg_scene_speed(m->scene, m->solids[1], y));
    double most = -INFINITY;
    int first = m->points->count, best = 0, open = 0;
    for (int k = 0; k < axes->count; k++) {
        if (!add_patch(m, &axes->at[k])) {
            return false;
        }
        double rate = m->points->count > first ? patch_rate(m, first) : -INFINITY;
        if (rate == INFINITY) {
            return true;
        }
        m->points->count = first;
        open += rate >= -noise;
        best = rate > most + noise ? k : best;
        most = best == k ? rate : most;
    }
    return open > 1 || add_patch(m, &axes->at[best]);
}

/* A wall has no one plane of contact. Each of its features meets each rim on its own. */
static bool add_rim_on_wall(manifold *m, int feature, int rim)
{
    const lg_solid *cylinder = solid_on(m, 1);
    lg_nearest found[LG_MOST_CROSSINGS + LG_RIM_BALLS];
    lg_site site = {
        .law = m->query->pair.law, .feature = feature, .mate = lg_solid_rims(cylinder) + rim};
    int first = m->points->count, count = lg_nearest_find(m->scene, site, m->query->reach, found);
    bool has_balls =
        count == 0 || lies_flat(m, found->steadiness, m->scene->placed[site.mate].half, found->gap);
    for (int k = 0; has_balls && k < LG_RIM_BALLS; k++) {
        site.mate = cylinder->first + rim * LG_RIM_BALLS + k;
        found[count++] = lg_nearest_follow(m->scene, site);
    }
    for (int k = 0; k < count; k++) {
        found[k].frozen = m->query->stepped && found[k].steadiness < LG_SINGULAR;
        if (found[k].gap <= m->query->reach && !LG_PUSH(*m->points, found[k])) {
            return false;
        }
    }
    sift(m, first);
    return true;
}

static bool add_wall(manifold *m)
{
    const lg_solid *wall = solid_on(m, 0);
    for (int k = wall->first; k < lg_solid_end(wall); k++) {
        if (!add_rim_on_wall(m, k, 0) || !add_rim_on_wall(m, k, 1)) {
            return false;
        }
    }
    return true;
}

bool lg_manifold_find(const lg_scene *scene, const lg_manifold_query *query, lg_axis *widest,
                      lg_nearest_list *points)
{
    int a = query->pair.a, b = query->pair.b;
    bool swaps = lg_solid_is_wall(&scene->solids->at[b]);
    manifold m = {
        .scene = scene, .query = query, .points = points, .solids = {swaps ? b : a, swaps ? a : b}};
    lg_scene_place(scene, a);
    lg_scene_place(scene, b);
    *widest = (lg_axis){0};
    if (lg_solid_is_wall(solid_on(&m, 0))) {
        return add_wall(&m);
    }
    lg_axis_list axes;
    lg_axes_find(scene, a, b, query->reach, 2 * query->skin, &axes);
    *widest = axes.at[0];
    return !(widest->gap <= query->reach) ||
           (axes.count == 1 ? add_patch(&m, widest) : add_corner(&m, &axes));
}

double lg_manifold_clearance(const lg_scene *scene, const lg_manifold_query *query,
                             const double *axis)
{
    double least = INFINITY;
    for (int side = 0; side < 2; side++) {
        int index = side ? query->pair.b : query->pair.a;
        const lg_solid *solid = &scene->solids->at[index];
        double sign = side ? -1 : 1, up[3] = {sign * axis[0], sign * axis[1], sign * axis[2]};
        double top = lg_solid_height(scene, index, up);
        int first = solid->rims > 0 ? lg_solid_rims(solid) : solid->first;
        for (int k = 0; k < (solid->rims > 0 ? 4 : solid->balls); k++) {
            int feature = first + (solid->rims > 0 ? k / 2 : k);
            double height = lg_feature_height(scene, feature, up);
            if (solid->rims > 0 && k % 2 == 1) {
                height = 2 * lg_dot(3, scene->placed[feature].point, up) - height;
            }
            least = top - height > query->skin ? lg_smaller(top - height, least) : least;
        }
    }
    return least;
}
