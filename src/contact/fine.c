/* Fine steps: time stepping under error control, for motion whose contacts change too often, or are
 * too nearly dependent, for their modes to be followed.
 *
 * Impacts are still located, and obey the impact law. Only what is slow is left to the steps: a
 * point whose travel in a step is within the LG_DEPTH by which shapes may overlap. Such a point
 * gets the condition gap + h u+ >= 0 (Stewart and Trinkle 1996), so it closes without overlap or
 * bounce.
 */
#include "contact/state.h"

/* A point closes to this fraction of its extent below zero, so that exact contact finds it closed
 * whatever the sweeps' error. */
static const double SLOP = 1e-8;
/* A gap below this fraction of its size is the sweeps' error, however fine the run's tolerance. */
static const double LEAST_GAP = 1e-10;

/* The error in the positions that a step may make, in extents: while points change between open,
 * sticking and sliding, and once they have not for CALM_STEPS. */
static const double RATTLING = 5e-7, SMOOTH = 1e-9;
enum { CALM_STEPS = 3 };
/* The shortest step, as a fraction of the pace. */
static const double SHORTEST = 1e-3;
/* A point that bears a load may pass the end of its face by this much of its extent. */
static const double OVERSHOOT = 1e-3;
/* A gap of the script's has no face, but may curve. It may stray by this many depths in a step. */
static const double STRAY = 8;
/* Sweeps that miss by this many times LG_ROUGHLY count as a step's whole error, so that a step
 * which they cannot solve is shortened. */
static const double UNSOLVED = 10;
/* The integrator aims at this error, the square of its safety factor of 0.9. So an error of
 * AIM (h / pace)^2 asks for a step of one pace. */
static const double AIM = 0.8;
/* Friction within this fraction of its bound is on it, but for rounding, and so slides. */
static const double ON_BOUND = 1e-9;
/* A slip creeps if the typical acceleration could stop it, or turn it round, in so many steps. */
static const double CREEP_STEPS = 10;

double lg_fine_band(const lg_contacts *contacts, double extent)
{
    return contacts->fine ? SLOP * extent : 0;
}

/* Fine steps may bear on a point across so small a gap. Dropped from there, it would bounce. */
bool lg_fine_is_closed(const lg_contact_point *point)
{
    return point->gap <= lg_larger(SLOP * point->extent, LEAST_GAP * point->size);
}

/* The typical acceleration must stop each gap short of the depth that stepping.c calls a crush. */
bool lg_fine_may_fit(const lg_contacts *contacts)
{
    bool fits = true;
    LG_EACH_POINT (point, contacts) {
        double closing = lg_smaller(point->rate[0], 0);
        fits &= closing * closing <=
                2 * point->mode.acceleration * LG_CRUSHED * LG_SUNK * point->extent;
    }
    return fits;
}

/* The pace is the time in which the largest acceleration moves a point by RATTLING extents. */
void lg_fine_find_pace(lg_contacts *contacts)
{
    double most = lg_points_largest_acceleration(contacts), frequency = 0, pace = 0;
    LG_EACH_POINT (point, contacts) {
        frequency = lg_larger(point->mode.frequency, frequency);
    }
    most = most > 0 ? most : frequency * frequency;
    LG_EACH_POINT (point, contacts) {
        pace = point->extent > 0 ? lg_larger(pace, most * point->size / point->extent) : pace;
    }
    contacts->stepper.pace = pace > 0 ? sqrt(2 * RATTLING / pace) : contacts->stepper.pace;
}

double lg_fine_slow(const lg_contacts *contacts, double extent, double h)
{
    return 2 * LG_DEPTH * extent / lg_larger(h, contacts->stepper.pace);
}

void lg_fine_aim(lg_contacts *contacts, lg_contact_point *point, double h)
{
    point->problem.tolerance = LG_SOLVED_TO * lg_fine_slow(contacts, point->extent, h) / 2;
    point->restitution = 0;
    double gap = point->gap + h * h / 8 * point->gamma[0] + SLOP * point->extent;
    bool is_open = point->gap > lg_larger(point->mode.band, LEAST_GAP * point->size);
    /* One that rises within an overlap may fall back to where it was, or the step would lift it. */
    point->problem.bias[0] += lg_larger(lg_larger(is_open ? gap / h : 0, point->rate[0] / 2), 0);
}

/* A hash of which points bear, and which of those stick. */
static unsigned digest_states(const lg_contacts *contacts)
{
    unsigned digest = 0;
    LG_EACH_POINT (point, contacts) {
        double friction = lg_length(point->end - 1, point->force + 1),
               bound = lg_point_bound(point);
        bool bears =
            (point->force[0] + point->limit) * lg_largest(point->end, point->response.mobility) >
            LG_ROUGHLY * point->problem.tolerance;
        int state = friction < bound * (1 - ON_BOUND)        ? 1
                    : point->end == 2 && point->force[1] > 0 ? 2
                                                             : 3;
        digest =
            bears ? (digest * 31 + (unsigned)(point->mode.site.law + point->mode.site.mate)) * 31 +
                        (unsigned)state
                  : digest;
    }
    return digest;
}

/* How far a point that bears a load has passed the end of its face, or how far a gap of the
 * script's has strayed from zero in the step. It is 1 at the most that is allowed. */
static double overshoot(lg_contacts *contacts, const lg_contact_point *point, const double *y)
{
    lg_scene *scene = &contacts->detector.scene;
    lg_site site = point->mode.site;
    double most = 0, extents[2], gap;
    if (site.feature == LG_NONE) {
        lg_site_read(contacts, site, &lg_point_law(contacts, point)->kinematics.gap, &gap);
        return (fabs(gap) - fabs(point->gap)) / (STRAY * LG_DEPTH * point->extent);
    }
    if (lg_site_has_manifold(scene->solids, site)) {
        lg_scene_pose_site(scene, site, y);
        lg_scene_place_site(scene, site);
        lg_nearest nearest = lg_nearest_follow(scene, site);
        most = lg_larger(-lg_nearest_extent(scene, &nearest) * nearest.steadiness, 0);
    } else if (lg_scene_is_bounded(scene, site)) {
        lg_scene_pose_site(scene, site, y);
        lg_scene_extents(scene, site, extents);
        most = lg_larger(-lg_smaller(extents[0], extents[1]), 0);
    }
    return most / (OVERSHOOT * point->extent);
}

/* A step holds a rim up at one point, while the lowest runs round it. This is how far that has
 * sunk, and is 1 at the most that is allowed. */
static double rim_sinking(lg_contacts *contacts, const lg_contact_point *point, const double *y)
{
    lg_scene *scene = &contacts->detector.scene;
    const lg_feature *features = scene->solids->features.at;
    lg_site site = point->mode.site;
    if (site.feature == LG_NONE || features[site.mate].type != LG_FEATURE_RIM ||
        features[site.feature].type > LG_FEATURE_FACE) {
        return 0;
    }
    lg_scene_pose_site(scene, site, y);
    lg_scene_place_site(scene, site);
    return (lg_smaller(point->gap, 0) - lg_nearest_follow(scene, site).gap) /
           (LG_DEPTH * point->extent);
}

lg_fine_errors lg_contacts_judge(lg_contacts *contacts, double t, double h, const double *y,
                                 const double *slip)
{
    lg_stepper *stepper = &contacts->stepper;
    const lg_dynamics *dynamics = contacts->dynamics;
    const lg_system *system = dynamics->system;
    double size = lg_contacts_smallest_size(contacts), moved = 0,
           rest = stepper->miss / (UNSOLVED * LG_ROUGHLY);
    for (int j = 0; j < system->velocities; j++) {
        double unit = system->is_angle[system->positions + j] ? 1 : size;
        double free = contacts->response.free_motion[j];
        moved = lg_larger(fabs(slip[j]) / unit, moved);
        /* While the contacts hold, only this shows a load that varies and might overcome them. */
        rest = lg_larger(h * h / 2 * fabs(free - contacts->last_free_motion[j]) / (unit * RATTLING),
                         rest);
        contacts->last_free_motion[j] = free;
    }
    lg_banks_look(&contacts->dynamics->banks, t, y);
    LG_EACH_POINT (point, contacts) {
        rest = point->force[0] > 0 ? lg_larger(overshoot(contacts, point, y), rest) : rest;
        rest = lg_larger(rim_sinking(contacts, point, y), rest);
    }
    unsigned digest = digest_states(contacts);
    stepper->calm = digest == stepper->digest ? stepper->calm + 1 : 0;
    stepper->digest = digest;
    double now = lg_larger(moved / RATTLING, rest), next = moved / SMOOTH;
    /* While points change, the stricter error never asks for a step shorter than the pace. */
    if (stepper->calm < CALM_STEPS && stepper->pace > 0) {
        next = lg_smaller(AIM * h * h / (stepper->pace * stepper->pace), next);
    }
    return (lg_fine_errors){now, lg_larger(now, next)};
}

lg_contact_pace lg_contacts_pace(const lg_contacts *contacts, double h)
{
    lg_contact_pace pace = {.step = contacts->stepper.pace,
                            .shortest = SHORTEST * contacts->stepper.pace,
                            .calm = contacts->stepper.calm,
                            .points = contacts->points.list.count};
    LG_EACH_POINT (point, contacts) {
        pace.creeps |= point->mode.state == LG_SLIDE && point->end > 2 &&
                       lg_length(point->end - 1, point->rate + 1) <
                           CREEP_STEPS * fabs(h) * point->mode.acceleration;
    }
    return pace;
}

void lg_contacts_allow_fine(lg_contacts *contacts, bool allowed)
{
    contacts->may_step = allowed;
}

int lg_contacts_set_fine(lg_contacts *contacts, bool fine)
{
    contacts->fine = contacts->stepped = contacts->stepper.entering = fine;
    contacts->stepper.leaving = !fine;
    contacts->stepper.calm = 0;
    contacts->stepper.miss = 0;
    contacts->last_forces.count = 0;
    lg_clear(contacts->set->system->velocities, contacts->last_free_motion);
    lg_points_clear(&contacts->points);
    lg_forces_clear(contacts);
    return fine ? lg_forces_install(contacts) : lg_forces_withdraw(contacts);
}
