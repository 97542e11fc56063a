/* Lasting contact and friction in the dynamics: constraint rows for closed gaps and stuck slips,
 * forces for sliding friction, and the margins whose zeros end a mode. */
#include "contact/state.h"

#include <string.h>

/* A slip with several components has no direction at zero, and turns arbitrarily fast near it.
 * Below this multiple of lg_point_noise, friction keeps the heading that the slide began with. */
static const double ONSET = 1000;
/* A held row is violated if it accelerates by this fraction of its typical acceleration. */
static const double DRAGGED = 1e-5;

void lg_lasting_evaluate(void *self, const lg_row_values *values)
{
    lg_contacts *contacts = self;
    double *gradient = values->gradient;
    int row = 0;
    lg_detector_measure(contacts);
    LG_EACH_POINT (point, contacts) {
        if (point->mode.state != LG_OPEN) {
            lg_point_evaluate(contacts, point);
        }
        for (int r = point->first; r < lg_point_held_end(point); r++, row++) {
            memcpy(gradient, lg_point_gradient(&contacts->points, point, r),
                   (size_t)point->width * sizeof *gradient);
            gradient += point->width;
            values->position[row] = r == 0 ? point->gap + point->mode.sunk : 0;
            values->velocity[row] = point->rate[r];
            values->gamma[row] = point->gamma[r];
            values->magnitude[row] = point->magnitude;
        }
    }
}

double lg_lasting_onset(const lg_contacts *contacts, const lg_contact_point *point)
{
    return point->end > 2 ? ONSET * lg_point_noise(contacts, point) : 0;
}

void lg_lasting_slide(const lg_contacts *contacts, lg_contact_point *point, const double *slip)
{
    int slips = point->end - 1;
    lg_copy(slips, point->mode.heading, slip);
    lg_normalize(slips, point->mode.heading);
    point->mode.state = LG_SLIDE;
    point->mode.onset =
        slips > 1 && lg_length(slips, point->rate + 1) <= lg_lasting_onset(contacts, point);
}

/* The slip's direction, continued smoothly through zero slip so that a step can span the stop. */
double lg_lasting_direction(const lg_contacts *contacts, const lg_contact_point *point,
                            double direction[LG_MAX_SLIPS])
{
    int slips = point->end - 1;
    const double *heading = point->mode.heading;
    double side = lg_dot(slips, point->rate + 1, heading) < 0 ? -1 : 1;
    for (int k = 0; k < slips; k++) {
        direction[k] = side * point->rate[1 + k] + lg_point_noise(contacts, point) * heading[k];
    }
    double slip = slips > 1 && !point->mode.onset ? lg_normalize(slips, direction) : 0;
    if (slip > 0) {
        return side / slip;
    }
    lg_copy(slips, direction, heading);
    return 0;
}

static void apply_sliding_friction(lg_contacts *contacts, lg_contact_point *point)
{
    double direction[LG_MAX_SLIPS];
    lg_lasting_direction(contacts, point, direction);
    for (int r = 1; r < point->end; r++) {
        point->force[r] = -lg_point_bound(point) * direction[r - 1];
        lg_forces_apply(contacts, point, r, point->force[r]);
    }
}

/* Sliding dry friction comes last, since its limit may read the other forces. */
void lg_lasting_find_forces(lg_contacts *contacts, const double *multipliers)
{
    lg_forces_clear(contacts);
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; r < point->end; r++) {
            point->force[r] = r < lg_point_held_end(point) ? *multipliers++ : 0;
        }
        for (int r = point->first; point->mode.preloaded && r < lg_point_held_end(point); r++) {
            point->force[r] += point->mode.preload[r];
            lg_forces_apply(contacts, point, r, point->mode.preload[r]);
        }
        if (point->first == 0 && point->mode.state == LG_SLIDE) {
            apply_sliding_friction(contacts, point);
        }
        lg_forces_report(contacts, point, point->force);
    }
    LG_EACH_POINT (point, contacts) {
        if (point->first == 0) {
            continue;
        }
        if (contacts->set->reads_reactions) {
            lg_forces_show(contacts);
        }
        point->limit = lg_point_limit(contacts, point);
        if (point->mode.state == LG_SLIDE) {
            apply_sliding_friction(contacts, point);
            lg_forces_report(contacts, point, point->force);
        }
    }
}

double lg_lasting_noise(const lg_contacts *contacts, const lg_contact_point *point)
{
    return contacts->accuracy * (point->mode.force + fabs(point->force[0]) + fabs(point->limit));
}

typedef struct margins {
    double *values, *noise;
    int count;
} margins;

/* A margin that may go `slack` below zero, so that the next mode is unambiguous when it ends. */
static void add_margin(margins *m, double value, double slack)
{
    if (m->values) {
        m->values[m->count] = value + slack;
        m->noise[m->count] = slack / 4;
    }
    m->count++;
}

static void add_stick_margins(margins *m, const lg_contact_point *point, double noise)
{
    double bound = lg_point_bound(point), size = lg_length(point->end - 1, point->force + 1);
    if (point->end == 2) {
        add_margin(m, bound - point->force[1], noise);
        add_margin(m, bound + point->force[1], noise);
    } else {
        add_margin(m, bound * bound - size * size, noise * (2 * fabs(bound) + noise));
    }
}

/* A slide ends when its slip stops. One that can turn ends just before that, while its direction is
 * still defined, and also when it has turned 60 degrees, to take a new heading. */
static void add_slide_margins(margins *m, const lg_contacts *contacts,
                              const lg_contact_point *point)
{
    int slips = point->end - 1;
    double along = lg_dot(slips, point->rate + 1, point->mode.heading);
    double slip = lg_length(slips, point->rate + 1);
    double noise = lg_point_noise(contacts, point), onset = ONSET * noise;
    bool turns = slips > 1 && !point->mode.onset;
    add_margin(m, turns ? along - 4 * noise : along, noise);
    if (turns) {
        add_margin(m, along * along - slip * slip / 4, noise * slip);
    } else if (point->mode.onset) {
        add_margin(m, 4 * onset * onset - slip * slip, onset * onset / 10);
    }
}

/* A redundant held row is not enforced, so these margins detect a driver that accelerates it. */
static void add_drag_margins(margins *m, const lg_contacts *contacts, const lg_contact_point *point)
{
    const lg_dynamics *dynamics = contacts->dynamics;
    const double *motion = dynamics->banks.rate + contacts->set->system->positions;
    for (int r = point->first; dynamics->rows.solver->redundant > 0 && r < lg_point_held_end(point);
         r++) {
        double drag =
            m->values ? lg_point_read(&contacts->points, point, r, motion) - point->gamma[r] : 0;
        add_margin(m, drag, DRAGGED * point->mode.acceleration);
        add_margin(m, -drag, DRAGGED * point->mode.acceleration);
    }
}

static void add_manifold_margins(margins *m, lg_scene *scene, const lg_mode *mode)
{
    double values[LG_NEAREST_MARGINS] = {0}, slacks[LG_NEAREST_MARGINS] = {0};
    if (m->values) {
        lg_scene_place_site(scene, mode->site);
        lg_nearest_margins(scene, mode->site, mode->band, values, slacks);
    }
    for (int k = 0; k < LG_NEAREST_MARGINS; k++) {
        add_margin(m, values[k], slacks[k]);
    }
}

/* A mode ends when the point leaves its features, or the normal comes within 30 degrees of the
 * pole, from which its tangents are made. */
static void add_shape_margins(margins *m, lg_scene *scene, const lg_mode *mode, const double *y)
{
    double extents[2], squares[3];
    const lg_feature *features = scene->solids->features.at, *own = &features[mode->site.feature];
    if (own->type == LG_FEATURE_FACE && lg_solid_is_wall(&scene->solids->at[own->solid]) &&
        features[mode->site.mate].type == LG_FEATURE_BALL) {
        return; /* a ball on a flat wall can do neither */
    }
    bool bounded = lg_scene_is_bounded(scene, mode->site);
    bool has_manifold = lg_site_has_manifold(scene->solids, mode->site);
    if (y) {
        lg_scene_pose_site(scene, mode->site, y);
    }
    if (has_manifold) {
        add_manifold_margins(m, scene, mode);
    }
    if (bounded) {
        lg_scene_extents(scene, mode->site, extents);
        add_margin(m, extents[0], 2 * LG_SKIN_BANDS * mode->band);
        add_margin(m, extents[1], 2 * LG_SKIN_BANDS * mode->band);
    }
    if (mode->slips > 0 && lg_scene_normal_squares(scene, mode->site, squares)) {
        const short *pole = mode->site.pole;
        add_margin(m, 0.75 - squares[pole[0] != 0 ? 0 : pole[1] != 0 ? 1 : 2], 0.01);
    }
}

int lg_lasting_margins(lg_contacts *contacts, const double *y, double *values, double *noise)
{
    margins m = {values, noise, 0};
    LG_EACH_POINT (point, contacts) {
        const lg_mode *mode = &point->mode;
        double force_noise = lg_lasting_noise(contacts, point);
        if (mode->state == LG_IDLE) {
            add_margin(&m, point->gap + mode->sunk, mode->band);
        } else {
            add_margin(&m, point->first == 0 ? point->force[0] : point->limit, force_noise);
        }
        if (mode->state == LG_SLIDE) {
            add_slide_margins(&m, contacts, point);
        } else if (mode->state == LG_STICK && point->end > 1) {
            add_stick_margins(&m, point, force_noise);
        }
        add_drag_margins(&m, contacts, point);
        if (mode->site.feature != LG_NONE) {
            add_shape_margins(&m, &contacts->detector.scene, mode, y);
        } else {
            m.count += lg_kinks_margins(contacts, mode->site, values ? values + m.count : NULL,
                                        values ? noise + m.count : NULL);
        }
    }
    return m.count;
}
