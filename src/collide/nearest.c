#include "collide/nearest.h"

#include "collide/axes.h"

#include <float.h>

/* A rim is searched in 8 arcs, which are halved HALVINGS times where they may come near. Those that
 * may still hide a nearest point are halved up to MOST_HALVINGS times, to 6e-6 radians. Rims that
 * cross twice within that angle overlap by 1e-11 of their radius. */
enum { HALVINGS = 5, MOST_HALVINGS = 17 };
/* A slope round a rim that is below this is rounding, as between two rims that coincide. */
static const double LEVEL = 16 * DBL_EPSILON;
/* Newton's method is trusted this far round a rim, as a multiple of the steadiness. */
static const double BASIN = 0.15;

static lg_feature_type type_of(const lg_scene *scene, int feature)
{
    return scene->solids->features.at[feature].type;
}

/* A vertex has a normal only with a face or with something round. The balls on a cylinder's rim
 * serve only with a face. */
bool lg_features_meet(const lg_scene *scene, int feature, int mate)
{
    const lg_solids *solids = scene->solids;
    const lg_feature *own = &solids->features.at[feature], *other = &solids->features.at[mate];
    if (own->type == other->type && (feature > mate || own->type == LG_FEATURE_FACE)) {
        return false;
    }
    switch (other->type) {
    case LG_FEATURE_BALL:
        return own->type == LG_FEATURE_FACE ||
               (scene->placed[feature].radius + scene->placed[mate].radius > 0 &&
                solids->at[other->solid].rims == 0 &&
                (own->type != LG_FEATURE_BALL || solids->at[own->solid].rims == 0));
    case LG_FEATURE_RIM:
        return own->type != LG_FEATURE_BALL;
    default:
        return own->type == other->type;
    }
}

/* Removes from v its part along a unit axis. */
static void flatten(double *v, const double *axis)
{
    lg_add_multiple(3, v, -lg_dot(3, v, axis), axis);
}

static void negate(double *v)
{
    for (int i = 0; i < 3; i++) {
        v[i] = -v[i];
    }
}

/* Sets the point's normal, tangent and gap for a place p. The Hessian of half the squared distance
 * to an edge or a rim is I - bend tangent tangent', and this returns that `bend`. */
static double measure(const lg_scene *scene, const double *p, lg_nearest *nearest)
{
    const lg_geometry *own = &scene->placed[nearest->site.feature];
    lg_feature_type type = type_of(scene, nearest->site.feature);
    double *normal = nearest->normal, bend = 1;
    lg_difference(p, own->point, normal);
    lg_copy(3, nearest->tangent, own->axes[1]);
    if (type == LG_FEATURE_FACE) {
        nearest->gap = lg_dot(3, normal, own->axes[0]);
        lg_copy(3, normal, own->axes[0]);
        return 0;
    }
    if (type == LG_FEATURE_RIM) {
        double radial[3] = {normal[0], normal[1], normal[2]};
        flatten(radial, own->axes[0]);
        double distance = lg_normalize(3, radial);
        lg_add_multiple(3, normal, -own->half, distance > 0 ? radial : own->axes[1]);
        lg_cross(own->axes[0], radial, nearest->tangent);
        bend = own->half / distance;
    } else if (type == LG_FEATURE_EDGE || type == LG_FEATURE_BORE) {
        flatten(normal, own->axes[1]);
    }
    nearest->gap = lg_normalize(3, normal) - own->radius;
    if (type == LG_FEATURE_BOWL || type == LG_FEATURE_BORE) {
        nearest->gap = -nearest->gap;
        negate(normal);
    }
    return bend;
}

static void near_ball(const lg_scene *scene, lg_nearest *nearest)
{
    const lg_geometry *ball = &scene->placed[nearest->site.mate];
    measure(scene, ball->point, nearest);
    nearest->gap -= ball->radius;
    lg_copy(3, nearest->point, ball->point);
    lg_add_multiple(3, nearest->point, -ball->radius, nearest->normal);
}

static void near_edge(const lg_scene *scene, lg_nearest *nearest)
{
    const lg_geometry *own = &scene->placed[nearest->site.feature];
    const lg_geometry *mate = &scene->placed[nearest->site.mate];
    double apart[3], across[3];
    lg_cross(own->axes[1], mate->axes[1], nearest->normal);
    nearest->steadiness = lg_normalize(3, nearest->normal);
    if (nearest->site.flipped) {
        negate(nearest->normal);
    }
    lg_copy(3, nearest->tangent, own->axes[1]);
    lg_difference(mate->point, own->point, apart);
    lg_cross(own->axes[1], nearest->normal, across);
    double along = -lg_dot(3, apart, across) / lg_dot(3, mate->axes[1], across);
    lg_copy(3, nearest->point, mate->point);
    lg_add_multiple(3, nearest->point, nearest->steadiness > 0 ? along : 0, mate->axes[1]);
    lg_add_multiple(3, nearest->point, -mate->radius, nearest->normal);
    nearest->gap = lg_dot(3, apart, nearest->normal) - own->radius - mate->radius;
}

/* Measures the point of the mate's rim in the direction u, and gives the rim's tangent there. */
static double measure_rim(const lg_scene *scene, const double *u, double *along,
                          lg_nearest *nearest)
{
    const lg_geometry *rim = &scene->placed[nearest->site.mate];
    lg_copy(3, nearest->point, rim->point);
    lg_add_multiple(3, nearest->point, rim->half, u);
    lg_cross(rim->axes[0], u, along);
    return measure(scene, nearest->point, nearest);
}

static void set_pole(lg_site *site, const double *u)
{
    for (int i = 0; i < 3; i++) {
        site->pole[i] = (short)(u[i] * LG_POLE_UNIT + copysign(0.5, u[i]));
    }
}

/* The lowest point of a rim on a face, or in a bowl. */
static void near_tilted_rim(const lg_scene *scene, lg_nearest *nearest)
{
    const lg_geometry *own = &scene->placed[nearest->site.feature];
    const lg_geometry *rim = &scene->placed[nearest->site.mate];
    bool is_bowl = type_of(scene, nearest->site.feature) == LG_FEATURE_BOWL;
    double u[3], across[3], along[3];
    for (int i = 0; i < 3; i++) {
        u[i] = is_bowl ? (rim->point[i] - own->point[i]) / own->radius : -own->axes[0][i];
    }
    lg_cross(u, rim->axes[0], across);
    lg_cross(rim->axes[0], across, u);
    nearest->steadiness = lg_normalize(3, u);
    measure_rim(scene, nearest->steadiness > 0 ? u : rim->axes[1], along, nearest);
    if (is_bowl) {
        lg_copy(3, nearest->tangent, along);
    }
    set_pole(&nearest->site, u);
}

/* A point of a rim, in the direction u. `slope` and `curvature` are the derivatives, by the angle
 * round the rim, of half its squared distance from the feature's core, in radii of the rim. In a
 * bore, where the farthest point touches, their signs are reversed. */
typedef struct mark {
    double u[3], gap, distance, slope, curvature;
} mark;

static void measure_mark(const lg_scene *scene, mark *at, double *along, lg_nearest *nearest)
{
    double side = type_of(scene, nearest->site.feature) == LG_FEATURE_BORE ? -1 : 1;
    lg_normalize(3, at->u);
    double bend = measure_rim(scene, at->u, along, nearest);
    double cosine = lg_dot(3, along, nearest->tangent);
    at->gap = nearest->gap;
    at->distance = (at->gap + side * scene->placed[nearest->site.feature].radius) /
                   scene->placed[nearest->site.mate].half;
    at->slope = side * at->distance * lg_dot(3, along, nearest->normal);
    at->curvature =
        side * (1 - bend * cosine * cosine - at->distance * lg_dot(3, at->u, nearest->normal));
}

/* Newton's method on the squared distance from a rim's point to an edge, a bore or another rim,
 * from about the mark's direction. Sharp features have the cross product of their tangents as
 * normal. */
static void near_crossing_rim(const lg_scene *scene, mark at, lg_nearest *nearest)
{
    const lg_geometry *rim = &scene->placed[nearest->site.mate];
    bool is_bore = type_of(scene, nearest->site.feature) == LG_FEATURE_BORE;
    double along[3], across[3], *u = at.u;
    flatten(u, rim->axes[0]);
    for (int k = 0;; k++) {
        measure_mark(scene, &at, along, nearest);
        double turn = -at.slope / at.curvature;
        if (k == LG_RIM_ITERATIONS || !(fabs(turn) < BASIN)) {
            break;
        }
        lg_add_multiple(3, u, turn, along);
    }
    nearest->steadiness = sqrt(lg_smaller(fabs(at.curvature), 1));
    set_pole(&nearest->site, u);
    if (!lg_nearest_is_sharp(scene, nearest->site)) {
        /* Seen along the barrel, the rim is an ellipse. Two nearest points lie either side of its
         * long axis, and two farthest either side of its short one. This tells them apart. */
        lg_cross(nearest->tangent, rim->axes[0], across);
        nearest->site.flipped = lg_dot(3, u, is_bore ? across : nearest->tangent) < -LG_SINGULAR;
        return;
    }
    lg_cross(nearest->tangent, along, across);
    double sine = lg_normalize(3, across);
    nearest->steadiness = lg_smaller(sine, nearest->steadiness);
    if (sine > fabs(at.distance) * LG_SINGULAR) { /* else they run side by side, and do not cross */
        nearest->gap *= lg_dot(3, across, nearest->normal);
        lg_copy(3, nearest->normal, across);
    }
    if (nearest->site.flipped) {
        negate(nearest->normal);
        nearest->gap = -nearest->gap;
    }
}

typedef struct rim_search {
    const lg_scene *scene;
    lg_site site;
    double near, least; /* arcs are passed over if their gaps are above both */
    int count;
    lg_nearest *found;
} rim_search;

static void set_mark(rim_search *search, mark *at)
{
    lg_nearest nearest = {.site = search->site};
    double along[3];
    measure_mark(search->scene, at, along, &nearest);
    search->least = lg_smaller(at->gap, search->least);
}

/* Whether the slope may vanish on a short arc without being monotonic there. Where a rim is nearly
 * tangent to a feature, the slope is a cubic whose three zeros can be as close as any arc, so its
 * signs at the ends do not show them. The cubic's Bezier points do. */
static bool may_hide_zeros(const mark *from, const mark *to, double angle)
{
    double first = from->slope, second = first + angle / 3 * from->curvature;
    double last = to->slope, third = last - angle / 3 * to->curvature;
    double least = lg_smaller(lg_smaller(first, second), lg_smaller(third, last));
    double most = lg_larger(lg_larger(first, second), lg_larger(third, last));
    double variation = fabs(second - first) + fabs(third - second) + fabs(last - third);
    return least < 0 && most >= 0 && variation > fabs(last - first) + LEVEL;
}

/* The gap changes no faster than the point moves, which bounds it over an arc of this angle. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes MOST_HALVINGS deep */
static void search_arc(rim_search *search, const mark *from, const mark *to, double angle,
                       int halvings)
{
    double length = angle * search->scene->placed[search->site.mate].half;
    if ((from->gap + to->gap - length) / 2 > lg_larger(search->near, search->least) ||
        search->count == LG_MOST_CROSSINGS) {
        return;
    }
    mark middle = {.u = {from->u[0] + to->u[0], from->u[1] + to->u[1], from->u[2] + to->u[2]}};
    if (halvings < HALVINGS || (halvings < MOST_HALVINGS && may_hide_zeros(from, to, angle))) {
        set_mark(search, &middle);
        search_arc(search, from, &middle, angle / 2, halvings + 1);
        search_arc(search, &middle, to, angle / 2, halvings + 1);
    } else if (from->slope < 0 && to->slope >= 0) {
        lg_nearest *nearest = &search->found[search->count++];
        *nearest = (lg_nearest){.site = search->site};
        near_crossing_rim(search->scene, middle, nearest);
    }
}

static int find_crossings(const lg_scene *scene, lg_site site, double near, lg_nearest *found)
{
    static const double cosines[] = {1, 1, 0, -1, -1, -1, 0, 1}; /* before they are normalized */
    enum { ARCS = 8 };
    const lg_geometry *rim = &scene->placed[site.mate];
    rim_search search = {scene, site, near, INFINITY, 0, found};
    mark marks[ARCS];
    for (int k = 0; k < ARCS; k++) {
        for (int i = 0; i < 3; i++) {
            marks[k].u[i] =
                cosines[k] * rim->axes[1][i] + cosines[(k + 6) % ARCS] * rim->axes[2][i];
        }
        set_mark(&search, &marks[k]);
    }
    for (int k = 0; k < ARCS; k++) {
        search_arc(&search, &marks[k], &marks[(k + 1) % ARCS], atan(1), 0);
    }
    return search.count;
}

static bool is_iterated(const lg_scene *scene, lg_site site)
{
    return type_of(scene, site.mate) == LG_FEATURE_RIM &&
           type_of(scene, site.feature) > LG_FEATURE_FACE;
}

lg_nearest lg_nearest_follow(const lg_scene *scene, lg_site site)
{
    lg_nearest nearest = {.site = site, .steadiness = 1};
    if (type_of(scene, site.mate) == LG_FEATURE_BALL) {
        near_ball(scene, &nearest);
    } else if (type_of(scene, site.mate) == LG_FEATURE_EDGE) {
        near_edge(scene, &nearest);
    } else if (is_iterated(scene, site)) {
        near_crossing_rim(scene, (mark){.u = {site.pole[0], site.pole[1], site.pole[2]}}, &nearest);
    } else {
        near_tilted_rim(scene, &nearest);
    }
    return nearest;
}

int lg_nearest_find(const lg_scene *scene, lg_site site, double near, lg_nearest *found)
{
    if (is_iterated(scene, site)) {
        return find_crossings(scene, site, near, found);
    }
    *found = lg_nearest_follow(scene, site);
    return 1;
}

void lg_nearest_orient(const lg_scene *scene, lg_nearest *nearest, const double *up)
{
    lg_site *site = &nearest->site;
    bool is_crossing = type_of(scene, site->mate) == LG_FEATURE_EDGE ||
                       (is_iterated(scene, *site) && lg_nearest_is_sharp(scene, *site));
    if (is_crossing && lg_dot(3, nearest->normal, up) < 0) {
        double radius = scene->placed[site->mate].radius;
        site->flipped = !site->flipped;
        lg_add_multiple(3, nearest->point, 2 * radius, nearest->normal);
        negate(nearest->normal);
        nearest->gap = -nearest->gap - 2 * (radius + scene->placed[site->feature].radius);
    }
}

/* How far p is within an edge's ends, or a face's sides. */
static double extent_of(const lg_scene *scene, int index, const double *p)
{
    const lg_feature *feature = &scene->solids->features.at[index];
    const lg_solid *solid = &scene->solids->at[feature->solid];
    const lg_geometry *own = &scene->placed[index];
    double apart[3], inward[3], least = INFINITY;
    lg_difference(p, own->point, apart);
    if (feature->type == LG_FEATURE_EDGE) {
        return own->half - fabs(lg_dot(3, apart, own->axes[1]));
    }
    if (feature->type != LG_FEATURE_FACE || lg_solid_is_wall(solid)) {
        return INFINITY;
    }
    if (!solid->polyhedron) {
        flatten(apart, own->axes[0]);
        return own->half - lg_length(3, apart);
    }
    const lg_polyhedron *mesh = solid->polyhedron;
    int face = index - lg_solid_faces(solid);
    for (int k = mesh->start[face]; k < mesh->start[face + 1]; k++) {
        const lg_geometry *edge = &scene->placed[lg_solid_edges(solid) + mesh->sides[k]];
        lg_cross(own->axes[0], edge->axes[1], inward);
        lg_difference(p, edge->point, apart);
        double left = lg_dot(3, apart, inward);
        least = lg_smaller(mesh->edges[mesh->sides[k]].faces[0] == face ? left : -left, least);
    }
    return least;
}

double lg_nearest_extent(const lg_scene *scene, const lg_nearest *nearest)
{
    return lg_smaller(extent_of(scene, nearest->site.feature, nearest->point),
                      extent_of(scene, nearest->site.mate, nearest->point));
}

enum { WITHIN, SUPPORTS, STEADY, STAYS };

/* The expressions for a rim take their side, or their first guess, from the site's pole. A rim that
 * rocks through flat on a face has its lowest point on the far side of that. */
static void rim_margins(const lg_scene *scene, lg_site site, const lg_nearest *nearest,
                        double *values)
{
    const lg_geometry *rim = &scene->placed[site.mate];
    double radius = rim->half, u[3], pole[3] = {site.pole[0], site.pole[1], site.pole[2]};
    lg_difference(nearest->point, rim->point, u);
    lg_normalize(3, u);
    lg_normalize(3, pole);
    if (is_iterated(scene, site)) {
        values[STEADY] = radius * (nearest->steadiness - LG_SINGULAR / 2);
        values[STAYS] = radius * (BASIN * BASIN * nearest->steadiness * nearest->steadiness +
                                  4.0 / LG_POLE_UNIT / LG_POLE_UNIT - lg_distance_squared(u, pole));
    } else {
        double cosine = lg_dot(3, u, pole);
        values[STEADY] = radius * nearest->steadiness * cosine;
        values[STAYS] = nearest->steadiness > 0 ? radius * (cosine * cosine - 0.25) : radius;
    }
}

void lg_nearest_margins(const lg_scene *scene, lg_site site, double band,
                        double values[LG_NEAREST_MARGINS], double slacks[LG_NEAREST_MARGINS])
{
    const lg_feature *features = scene->solids->features.at;
    int a = features[site.feature].solid, b = features[site.mate].solid;
    double size = lg_smaller(scene->bounds[a].radius, scene->bounds[b].radius);
    lg_nearest nearest = lg_nearest_follow(scene, site);
    for (int k = 0; k < LG_NEAREST_MARGINS; k++) {
        values[k] = size;
        slacks[k] = k == STEADY ? band / 2 : 2 * LG_SKIN_BANDS * band;
    }
    double extent = lg_nearest_extent(scene, &nearest);
    values[WITHIN] = isfinite(extent) ? extent : size;
    /* A flat or sharp contact ends by an impact of its neighbours, but a round one rolls off. */
    bool is_edge = features[site.mate].type == LG_FEATURE_EDGE;
    if (features[site.feature].type != LG_FEATURE_FACE &&
        !lg_solid_is_wall(&scene->solids->at[a]) &&
        !(is_edge && lg_nearest_is_sharp(scene, site))) {
        values[SUPPORTS] = lg_separation(scene, a, b, nearest.normal) - nearest.gap;
    }
    if (is_edge) {
        values[STEADY] = size * (nearest.steadiness - LG_SINGULAR / 2);
    } else if (features[site.mate].type == LG_FEATURE_RIM) {
        rim_margins(scene, site, &nearest, values);
    }
}
