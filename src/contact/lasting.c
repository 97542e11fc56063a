/* Lasting contact and friction as the dynamics sees them: rows for what is held, forces for what
 * slides, and the margins that tell when that ends. */
#include "contact/state.h"

#include "contact/vector.h"

#include <string.h>

/* A slip in space has no direction as it begins, and turns infinitely fast. So until it is this
 * many noises, it keeps the heading that its acceleration had. */
static const double ONSET = 1000;
/* A held row that accelerates by this part of its push is being dragged. */
static const double DRAGGED = 1e-5;

static void evaluate(void *self, const lg_row_values *values)
{
    lg_contacts *contacts = self;
    double *gradient = values->gradient;
    int row = 0;
    lg_contacts_measure(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        if (touch->mode.hold != LG_HOLD_NONE) {
            lg_touch_evaluate(contacts, touch);
        }
        for (int r = touch->first; r < lg_touch_held_end(touch); r++, row++) {
            memcpy(gradient, lg_touch_gradient(contacts, touch, r),
                   (size_t)touch->width * sizeof *gradient);
            gradient += touch->width;
            values->position[row] = r == 0 ? touch->gap : 0;
            values->velocity[row] = touch->rate[r];
            values->gamma[row] = touch->gamma[r];
            values->magnitude[row] = touch->magnitude;
        }
    }
}

double lg_lasting_onset(const lg_contacts *contacts, const lg_touch *touch)
{
    return touch->end > 2 ? ONSET * lg_touch_noise(contacts, touch) : 0;
}

void lg_lasting_slide(const lg_contacts *contacts, lg_touch *touch, const double *slip)
{
    int slips = touch->end - 1;
    lg_copy(slips, touch->mode.heading, slip);
    lg_normalize(slips, touch->mode.heading);
    touch->mode.hold = LG_HOLD_SLIDE;
    touch->mode.onset =
        slips > 1 && lg_length(slips, touch->rate + 1) <= lg_lasting_onset(contacts, touch);
}

/* The slip's direction, carried on smoothly past a stop so that a step can straddle one. */
static void set_sliding_force(const lg_contacts *contacts, lg_touch *touch)
{
    int slips = touch->end - 1;
    const double *heading = touch->mode.heading;
    double direction[LG_MAX_SLIPS];
    double side = lg_dot(slips, touch->rate + 1, heading) < 0 ? -1 : 1;
    for (int k = 0; k < slips; k++) {
        direction[k] = side * touch->rate[1 + k] + lg_touch_noise(contacts, touch) * heading[k];
    }
    bool turns = slips > 1 && !touch->mode.onset && lg_normalize(slips, direction) > 0;
    for (int k = 0; k < slips; k++) {
        touch->force[1 + k] = -lg_touch_bound(touch) * (turns ? direction[k] : heading[k]);
    }
}

static void clear_reactions(const lg_contacts *contacts)
{
    const lg_system *system = contacts->set->system;
    memset(contacts->dynamics->banks.at[LG_BANK_MULTIPLIER] + system->row_count, 0,
           (size_t)(system->multiplier_count - system->row_count) * sizeof(double));
}

static void report(const lg_contacts *contacts, const lg_touch *touch)
{
    const lg_law *law = lg_touch_law(contacts, touch);
    for (int k = 0; k < law->force_count; k++) {
        contacts->dynamics->banks.at[LG_BANK_MULTIPLIER][law->forces[k]] +=
            touch->force[touch->first + k];
    }
}

/* Held forces come first, since the limit of a dry friction may read them. `force` is null only if
 * nothing slides or is preloaded. */
static void react(void *self, const double *multipliers, double *force)
{
    lg_contacts *contacts = self;
    clear_reactions(contacts);
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; r < touch->end; r++) {
            touch->force[r] = r < lg_touch_held_end(touch) ? *multipliers++ : 0;
        }
        for (int r = touch->first; touch->mode.preloaded && r < lg_touch_held_end(touch); r++) {
            touch->force[r] += touch->mode.preload[r];
            lg_touch_push(contacts, touch, r, touch->mode.preload[r], force);
        }
        report(contacts, touch);
    }
    LG_EACH_TOUCH (touch, contacts) {
        if (touch->first == 1) {
            touch->limit = lg_touch_limit(contacts, touch);
        }
        if (touch->mode.hold != LG_HOLD_SLIDE) {
            continue;
        }
        set_sliding_force(contacts, touch);
        if (touch->first == 1) {
            report(contacts, touch);
        }
        for (int r = 1; r < touch->end; r++) {
            lg_touch_push(contacts, touch, r, touch->force[r], force);
        }
    }
}

static bool add_row(lg_contacts *contacts, const lg_touch *touch, bool holonomic)
{
    for (int k = 0; k < touch->width; k++) {
        if (!LG_PUSH(contacts->row_column, contacts->columns.at[touch->column + k])) {
            return false;
        }
    }
    return LG_PUSH(contacts->row_start, contacts->row_column.count) &&
           LG_PUSH(contacts->row_part, lg_touch_law(contacts, touch)->part) &&
           LG_PUSH(contacts->row_holonomic, holonomic);
}

int lg_lasting_withdraw(lg_contacts *contacts)
{
    contacts->installed = false;
    return lg_dynamics_set_extra(contacts->dynamics, NULL);
}

int lg_lasting_install(lg_contacts *contacts)
{
    contacts->row_start.count = contacts->row_column.count = 0;
    contacts->row_part.count = contacts->row_holonomic.count = 0;
    bool room = LG_PUSH(contacts->row_start, 0), coupled = false, any = false;
    double speed = 0;
    LG_EACH_TOUCH (touch, contacts) {
        for (int r = touch->first; r < lg_touch_held_end(touch); r++) {
            room = room && add_row(contacts, touch, r == 0);
        }
        coupled |= touch->mode.hold == LG_HOLD_SLIDE || touch->mode.preloaded;
        speed = lg_larger(speed, touch->mode.haste);
        any |= touch->mode.hold != LG_HOLD_NONE;
    }
    if (!room) {
        return lg_no_memory(contacts->dynamics->error);
    }
    if (!any) {
        return lg_lasting_withdraw(contacts);
    }
    lg_extra_rows extra = {.self = contacts,
                           .count = contacts->row_part.count,
                           .start = contacts->row_start.at,
                           .column = contacts->row_column.at,
                           .holonomic = contacts->row_holonomic.at,
                           .part = contacts->row_part.at,
                           .coupled = coupled,
                           .speed = speed,
                           .evaluate = evaluate,
                           .react = react};
    contacts->installed = true;
    return lg_dynamics_set_extra(contacts->dynamics, &extra);
}

double lg_lasting_noise(const lg_contacts *contacts, const lg_touch *touch)
{
    return contacts->accuracy * (touch->mode.load + fabs(touch->force[0]) + fabs(touch->limit));
}

typedef struct margins {
    double *values, *noise;
    int count;
} margins;

/* A margin that may go `slack` below zero, so that the settling at its end has a clear case. */
static void add_margin(margins *m, double value, double slack)
{
    if (m->values) {
        m->values[m->count] = value + slack;
        m->noise[m->count] = slack / 4;
    }
    m->count++;
}

static void add_stick_margins(margins *m, const lg_touch *touch, double noise)
{
    double bound = lg_touch_bound(touch), size = lg_length(touch->end - 1, touch->force + 1);
    if (touch->end == 2) {
        add_margin(m, bound - touch->force[1], noise);
        add_margin(m, bound + touch->force[1], noise);
    } else {
        add_margin(m, bound * bound - size * size, noise * (2 * fabs(bound) + noise));
    }
}

/* A slide ends when its slip stops. One that turns ends just short of that, where its direction is
 * still defined, and takes a new heading after 60 degrees. */
static void add_slide_margins(margins *m, const lg_contacts *contacts, const lg_touch *touch)
{
    int slips = touch->end - 1;
    double along = lg_dot(slips, touch->rate + 1, touch->mode.heading);
    double slip = lg_length(slips, touch->rate + 1);
    double noise = lg_touch_noise(contacts, touch), onset = ONSET * noise;
    bool turns = slips > 1 && !touch->mode.onset;
    add_margin(m, turns ? along - 4 * noise : along, noise);
    if (turns) {
        add_margin(m, along * along - slip * slip / 4, noise * (100 * noise + slip));
    } else if (touch->mode.onset) {
        add_margin(m, 4 * onset * onset - slip * slip, onset * onset / 10);
    }
}

/* A held row that repeats others is not enforced, and a driver may begin to drag it along. */
static void add_drag_margins(margins *m, const lg_contacts *contacts, const lg_touch *touch)
{
    const lg_dynamics *dynamics = contacts->dynamics;
    const double *motion = dynamics->banks.rate + contacts->set->system->positions;
    for (int r = touch->first; dynamics->rows.solver->redundant > 0 && r < lg_touch_held_end(touch);
         r++) {
        double drag = m->values ? lg_touch_read(contacts, touch, r, motion) - touch->gamma[r] : 0;
        add_margin(m, drag, DRAGGED * touch->mode.push);
        add_margin(m, -drag, DRAGGED * touch->mode.push);
    }
}

/* A ball leaves a feature at the end of its extent, and a site takes a new pole in time. */
static void add_shape_margins(margins *m, const lg_scene *scene, const lg_mode *mode)
{
    double extents[LG_MAX_EXTENTS], squares[3];
    int count =
        lg_scene_is_bounded(scene, mode->site) ? lg_scene_extents(scene, mode->site, extents) : 0;
    for (int k = 0; k < count; k++) {
        add_margin(m, extents[k], 2 * LG_SKIN_BANDS * mode->band);
    }
    if (mode->slips > 0 && lg_scene_lean(scene, mode->site, squares)) {
        add_margin(m, 0.75 - squares[mode->site.pole], 0.01);
    }
}

int lg_lasting_margins(lg_contacts *contacts, const double *y, double *values, double *noise)
{
    margins m = {values, noise, 0};
    LG_EACH_TOUCH (touch, contacts) {
        const lg_mode *mode = &touch->mode;
        double force_noise = lg_lasting_noise(contacts, touch);
        if (mode->hold == LG_HOLD_IDLE) {
            add_margin(&m, touch->gap, mode->band);
            add_margin(&m, -touch->gap, 4 * mode->band);
        } else {
            add_margin(&m, touch->first == 0 ? touch->force[0] : touch->limit, force_noise);
        }
        if (mode->hold == LG_HOLD_SLIDE) {
            add_slide_margins(&m, contacts, touch);
        } else if (mode->hold == LG_HOLD_STICK && touch->end > 1) {
            add_stick_margins(&m, touch, force_noise);
        }
        add_drag_margins(&m, contacts, touch);
        if (mode->site.feature != LG_NONE) {
            if (y) {
                lg_scene_pose_site(&contacts->scene, mode->site, y);
            }
            add_shape_margins(&m, &contacts->scene, mode);
        } else {
            m.count += lg_kinks_margins(contacts, mode->site, values ? values + m.count : NULL,
                                        values ? noise + m.count : NULL);
        }
    }
    return m.count;
}
