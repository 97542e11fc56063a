#include "collide/sites.h"

/* Two speeds that differ by less than this fraction of their terms are equal but for noise. */
static const double SPEED_NOISE = 1e-9;
/* Polygons overlap in a time step, which puts a vertex about that far from where it would touch. So
 * the skin is at least SKIN_OVERLAPS times the overlap, or a box that is pressed hard would lose
 * its contacts. The two vertices of a corner on a corner each have such a skin. */
static const double SKIN_OVERLAPS = 2;
/* An edge may lean behind a face by a slope that grows with the skin. This limit, 17 degrees, keeps
 * the two faces of a corner distinct in a deep overlap. */
static const double STEEPEST = 0.3;
/* The sine below which two faces are parallel. At a greater angle, the two sites of a corner on a
 * corner have different normals, and are different constraints. */
static const double PARALLEL = 0.1 / LG_SKIN_BANDS / LG_SKIN_BANDS;

static int solid_index(const lg_scene *scene, int feature)
{
    return scene->solids->features.at[feature].solid;
}

static const lg_solid *solid_of(const lg_scene *scene, int feature)
{
    return &scene->solids->at[solid_index(scene, feature)];
}

static const lg_pose *pose_of(const lg_scene *scene, int feature)
{
    return &scene->poses[solid_index(scene, feature)];
}

/* The centre of the site's ball, in the axes of the feature's body. */
static void locate_ball(const lg_scene *scene, lg_site site, double *centre)
{
    double world[3];
    lg_point_to_world(pose_of(scene, site.mate), scene->geometry[site.mate].point, world);
    lg_point_to_body(pose_of(scene, site.feature), world, centre);
}

static double height_above_face(const lg_geometry *face, const double *centre)
{
    const double *point = face->point, *normal = face->axes[0];
    return (centre[0] - point[0]) * normal[0] + (centre[1] - point[1]) * normal[1] +
           (centre[2] - point[2]) * normal[2];
}

static double height_above(const lg_scene *scene, int feature, const double *centre)
{
    const lg_geometry *geometry = &scene->geometry[feature];
    double apart[3];
    lg_difference(centre, geometry->point, apart);
    switch (scene->solids->features.at[feature].type) {
    case LG_FEATURE_FACE:
        return height_above_face(geometry, centre);
    case LG_FEATURE_BORE:
        lg_add_multiple(3, apart, -lg_dot(3, apart, geometry->axes[1]), geometry->axes[1]);
        return geometry->radius - lg_length(3, apart);
    case LG_FEATURE_BOWL:
        return geometry->radius - lg_length(3, apart);
    default:
        return lg_length(3, apart) - geometry->radius;
    }
}

static bool is_bounded(const lg_solid *solid)
{
    return solid->kind == LG_SHAPE_POLYGON && !solid->hollow;
}

bool lg_scene_is_bounded(const lg_scene *scene, lg_site site)
{
    return site.feature >= 0 && is_bounded(solid_of(scene, site.feature));
}

static void extents_at(const lg_scene *scene, int feature, const double *centre, double *extents)
{
    const lg_geometry *geometry = &scene->geometry[feature];
    bool is_vertex = scene->solids->features.at[feature].type == LG_FEATURE_BALL;
    double apart[3];
    lg_difference(centre, geometry->point, apart);
    double along = lg_dot(3, apart, geometry->axes[1]);
    extents[0] = is_vertex ? -lg_dot(3, apart, geometry->axes[0]) : geometry->half - along;
    extents[1] = is_vertex ? -along : geometry->half + along;
}

void lg_scene_extents(const lg_scene *scene, lg_site site, double extents[2])
{
    double centre[3];
    locate_ball(scene, site, centre);
    extents_at(scene, site.feature, centre, extents);
}

bool lg_scene_normal_squares(const lg_scene *scene, lg_site site, double squares[3])
{
    if (scene->solids->dimension == 2 || site.feature < 0 ||
        scene->solids->features.at[site.feature].type > LG_FEATURE_BOWL ||
        scene->solids->features.at[site.mate].type != LG_FEATURE_BALL) {
        return false;
    }
    double centre[3], ball[3];
    lg_point_to_world(pose_of(scene, site.feature), scene->geometry[site.feature].point, centre);
    lg_point_to_world(pose_of(scene, site.mate), scene->geometry[site.mate].point, ball);
    lg_difference(ball, centre, squares);
    lg_normalize(3, squares);
    for (int i = 0; i < 3; i++) {
        squares[i] *= squares[i];
    }
    return true;
}

/* The greatest height above the solid's faces, which is negative inside it; or any height above
 * `enough`. */
static double height_outside(const lg_scene *scene, const lg_solid *solid, const double *centre,
                             double enough)
{
    const lg_geometry *face = &scene->geometry[lg_solid_faces(solid)];
    double most = -INFINITY;
    for (int k = 0; k < solid->faces && most <= enough; k++) {
        most = lg_larger(most, height_above_face(&face[k], centre));
    }
    return most;
}

double lg_scene_clearance(const lg_scene *scene, int wall, const double centre[3])
{
    const lg_solid *solid = &scene->solids->at[wall];
    double local[3], least = INFINITY;
    lg_point_to_body(&scene->poses[wall], centre, local);
    for (int k = solid->first; k < lg_solid_end(solid); k++) {
        least = lg_smaller(least, height_above(scene, k, local));
    }
    return least;
}

/* The widest clearance that a face of polygon a leaves to all of polygon b's vertices, if it is
 * wider than `widest`; or any above `enough`. It works in b's axes. */
static double separation(const lg_scene *scene, int a, int b, double widest, double enough)
{
    const lg_solid *p = &scene->solids->at[a], *q = &scene->solids->at[b];
    const lg_pose *own = &scene->poses[a], *other = &scene->poses[b];
    const lg_geometry *face = &scene->geometry[lg_solid_faces(p)];
    const lg_geometry *vertex = &scene->geometry[q->first];
    double origin[3], c = own->turn[0][0] * other->turn[0][0] + own->turn[1][0] * other->turn[1][0];
    double s = own->turn[1][0] * other->turn[0][0] - own->turn[0][0] * other->turn[1][0];
    lg_point_to_body(own, other->origin, origin);
    for (int k = 0; k < p->faces && widest <= enough; k++) {
        const double *normal = face[k].axes[0];
        double x = c * normal[0] - s * normal[1], y = s * normal[0] + c * normal[1];
        double least = INFINITY;
        for (int i = 0; i < q->balls; i++) {
            least = lg_smaller(x * vertex[i].point[0] + y * vertex[i].point[1], least);
        }
        widest = lg_larger(least + height_above_face(&face[k], origin), widest);
    }
    return widest;
}

/* A lower bound on their distance, by separating axes; if they overlap, minus the depth. */
static double polygons_apart(const lg_scene *scene, int a, int b, double enough)
{
    return separation(scene, b, a, separation(scene, a, b, -INFINITY, enough), enough);
}

/* Appends the sites that pair a's features, from `first` on, with b's balls. */
static bool add_sites(const lg_scene *scene, int law, const lg_solid *a, int first,
                      const lg_solid *b, double reach, lg_sites *sites)
{
    int end = lg_solid_end(a);
    const lg_pose *own = pose_of(scene, a->first), *other = pose_of(scene, b->first);
    double radius = scene->bounds[solid_index(scene, a->first)].radius;
    for (int ball = b->first; ball < b->first + b->balls; ball++) {
        double world[3], centre[3], near = reach + scene->geometry[ball].radius;
        lg_point_to_world(other, scene->geometry[ball].point, world);
        if (is_bounded(a) &&
            lg_distance_squared(world, own->centre) > (radius + near) * (radius + near)) {
            continue;
        }
        lg_point_to_body(own, world, centre);
        double outside = is_bounded(a) ? height_outside(scene, a, centre, near) : -INFINITY;
        if (outside > near) {
            continue;
        }
        /* A ball inside the solid can touch only the faces about as near as the nearest one. */
        double behind = is_bounded(a) ? lg_smaller(outside, 0) - near : -INFINITY;
        for (int feature = first; feature < end; feature++) {
            double height = height_above(scene, feature, centre);
            if (height <= near && height >= behind &&
                !LG_PUSH(*sites, (lg_site){.law = law, .feature = feature, .mate = ball})) {
                return false;
            }
        }
    }
    return true;
}

bool lg_scene_sites(const lg_scene *scene, int law, int a, int b, double reach, double *overlap,
                    lg_sites *sites)
{
    const lg_solid *p = &scene->solids->at[a], *q = &scene->solids->at[b];
    *overlap = 0;
    if (is_bounded(p) && is_bounded(q)) {
        reach += LG_SKIN_BANDS * lg_scene_band(scene, a, b);
        double apart = polygons_apart(scene, a, b, reach);
        if (apart > reach) {
            return true;
        }
        *overlap = lg_larger(-apart, 0);
        double depth = 2 * *overlap;
        return add_sites(scene, law, p, lg_solid_faces(p), q, reach + depth, sites) &&
               add_sites(scene, law, q, lg_solid_faces(q), p, reach + depth, sites);
    }
    if (lg_solid_is_wall(q) || (is_bounded(q) && !lg_solid_is_wall(p))) {
        return add_sites(scene, law, q, q->first, p, reach, sites);
    }
    return add_sites(scene, law, p, p->first, q, reach, sites);
}

double lg_scene_overlap(const lg_scene *scene, lg_site site)
{
    int a = solid_index(scene, site.feature), b = solid_index(scene, site.mate);
    return is_bounded(&scene->solids->at[a]) && is_bounded(&scene->solids->at[b])
               ? lg_larger(-polygons_apart(scene, a, b, 0), 0)
               : 0;
}

/* Whether neither edge of a polygon's vertex points behind a plane with this normal. */
static bool stands_on(const lg_scene *scene, int vertex, const double *normal, double slope)
{
    for (int k = 0; k < 2; k++) {
        double edge[3];
        lg_vector_to_world(pose_of(scene, vertex), scene->geometry[vertex].axes[k], edge);
        if (lg_dot(3, edge, normal) < -slope) {
            return false;
        }
    }
    return true;
}

/* Adds `sign` times the velocity of a polygon's vertex, and returns the size of its terms. */
static double add_velocity(const lg_scene *scene, int vertex, const double *y, double sign,
                           double *velocity)
{
    const lg_solid *solid = solid_of(scene, vertex);
    double arm[3], spin = lg_solid_read(solid, LG_SLOT_SPIN + 2, y);
    double vx = lg_solid_read(solid, LG_SLOT_VELOCITY, y);
    double vy = lg_solid_read(solid, LG_SLOT_VELOCITY + 1, y);
    lg_vector_to_world(pose_of(scene, vertex), scene->geometry[vertex].point, arm);
    velocity[0] += sign * (vx - spin * arm[1]);
    velocity[1] += sign * (vy + spin * arm[0]);
    return fabs(vx) + fabs(vy) + fabs(spin) * lg_length(3, arm);
}

/* Where the site's vertex meets `corner`, each of the four faces there may separate the two
 * polygons. They stay apart as long as one does, so the one that closes least is the constraint. */
static lg_site_verdict judge_corner(const lg_scene *scene, lg_site site, int corner, double slope,
                                    const double *y, double direction)
{
    double normal[3], velocity[3] = {0};
    lg_vector_to_world(pose_of(scene, site.feature), scene->geometry[site.feature].axes[0], normal);
    double noise = SPEED_NOISE * (add_velocity(scene, site.mate, y, direction, velocity) +
                                  add_velocity(scene, corner, y, -direction, velocity));
    double own = lg_dot(3, velocity, normal), rival = -INFINITY;
    for (int k = 0; k < 4; k++) {
        int vertex = k < 2 ? corner : site.mate, other = k < 2 ? site.mate : corner;
        const lg_solid *solid = solid_of(scene, vertex);
        int face = (vertex - solid->first + solid->faces - k % 2) % solid->faces;
        double side = k < 2 ? 1 : -1, axis[3];
        lg_vector_to_world(pose_of(scene, vertex),
                           scene->geometry[lg_solid_faces(solid) + face].axes[0], axis);
        /* A rival is turned from the site's face by over twice the slope: cos 2a = 1 - 2 sin^2 a.
         */
        if (side * lg_dot(3, axis, normal) < 1 - 2 * slope * slope &&
            stands_on(scene, other, axis, slope)) {
            rival = lg_larger(rival, side * lg_dot(3, velocity, axis));
        }
    }
    return rival > own + noise ? LG_SITE_OUTRANKED
           : rival >= -noise   ? LG_SITE_SPARE
                               : LG_SITE_COUNTS;
}

lg_site_verdict lg_scene_judge(const lg_scene *scene, lg_site site, double overlap, const double *y,
                               double direction)
{
    if (!lg_scene_is_bounded(scene, site)) {
        return LG_SITE_COUNTS;
    }
    const lg_solid *solid = solid_of(scene, site.feature);
    double centre[3], extents[2];
    double skin = LG_SKIN_BANDS * lg_scene_site_band(scene, site);
    locate_ball(scene, site, centre);
    extents_at(scene, site.feature, centre, extents);
    double extent = lg_smaller(extents[0], extents[1]);
    if (scene->solids->features.at[site.feature].type != LG_FEATURE_FACE) {
        return extent >= -skin ? LG_SITE_COUNTS : LG_SITE_MISSED;
    }
    skin = lg_larger(skin, SKIN_OVERLAPS * overlap);
    double deepest = height_above(scene, site.feature, centre) + skin;
    if (extent < -skin || height_outside(scene, solid, centre, deepest) > deepest) {
        return LG_SITE_MISSED;
    }
    if (!is_bounded(solid_of(scene, site.mate))) {
        return LG_SITE_COUNTS;
    }
    double size = lg_smaller(scene->bounds[solid_index(scene, site.mate)].radius,
                             scene->bounds[solid_index(scene, site.feature)].radius);
    double normal[3], slope = lg_smaller(sqrt(skin / size), STEEPEST);
    lg_vector_to_world(pose_of(scene, site.feature), scene->geometry[site.feature].axes[0], normal);
    if (!stands_on(scene, site.mate, normal, slope)) {
        return LG_SITE_MISSED;
    }
    if (extent > skin) {
        return LG_SITE_COUNTS;
    }
    int face = site.feature - lg_solid_faces(solid);
    int corner = solid->first + (face + (extents[0] < extents[1])) % solid->faces;
    return judge_corner(scene, site, corner, slope, y, direction);
}

bool lg_scene_mirrors(const lg_scene *scene, lg_site a, lg_site b, double overlap)
{
    if (solid_index(scene, a.feature) != solid_index(scene, b.mate)) {
        return false;
    }
    double p[3], q[3],
        skin = lg_larger(LG_SKIN_BANDS * lg_scene_site_band(scene, a), 2 * SKIN_OVERLAPS * overlap);
    lg_vector_to_world(pose_of(scene, a.feature), scene->geometry[a.feature].axes[0], p);
    lg_vector_to_world(pose_of(scene, b.feature), scene->geometry[b.feature].axes[0], q);
    bool parallel = lg_dot(3, p, q) < 0 && fabs(p[0] * q[1] - p[1] * q[0]) < PARALLEL;
    lg_point_to_world(pose_of(scene, a.mate), scene->geometry[a.mate].point, p);
    lg_point_to_world(pose_of(scene, b.mate), scene->geometry[b.mate].point, q);
    return parallel && lg_distance_squared(p, q) <= skin * skin;
}
