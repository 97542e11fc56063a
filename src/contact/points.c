#include "contact/state.h"

#include <stdlib.h>

void lg_site_read(const lg_contacts *contacts, lg_site site, const lg_output *output, double *out)
{
    lg_place room[LG_SITE_SLOTS];
    if (contacts->set->branch_count > 0) {
        contacts->dynamics->banks.at[LG_BANK_BRANCH] = lg_kinks_branches(contacts, site);
    }
    lg_tape_run(output->tape, lg_site_places(contacts->set, site, output, room),
                contacts->dynamics->banks.at, out, contacts->points.scratch);
}

void lg_points_clear(lg_points *points)
{
    points->list.count = points->columns.count = 0;
}

void lg_points_drop_last(lg_points *points)
{
    points->columns.count = points->list.at[--points->list.count].column;
}

void lg_points_drop_open(lg_points *points)
{
    int kept = 0;
    points->columns.count = 0;
    for (int k = 0; k < points->list.count; k++) {
        lg_contact_point point = points->list.at[k];
        if (point.mode.state != LG_OPEN) {
            const double *gradient = lg_point_gradient(points, &point, 0);
            const int *columns = points->columns.at + point.column;
            point.column = points->columns.count;
            memmove(lg_point_gradient(points, &point, 0), gradient,
                    (size_t)point.width * LG_SITE_ROWS * sizeof *gradient);
            memmove(points->columns.at + point.column, columns,
                    (size_t)point.width * sizeof *columns);
            points->columns.count += point.width;
            points->list.at[kept++] = point;
        }
    }
    points->list.count = kept;
}

const lg_contact_point *lg_points_find(const lg_points *points, lg_site site)
{
    return bsearch(&site, points->list.at, (size_t)points->list.count, sizeof *points->list.at,
                   lg_site_compare);
}

/* Finds the velocities of a site's columns, without looking the site up for each. */
typedef struct column_map {
    const int *entries; /* places, or slots of the two bodies below */
    const int *own, *other;
    int positions;
} column_map;

static inline column_map columns_of(const lg_contact_set *set, lg_site site)
{
    bool of_shapes = site.feature != LG_NONE;
    return (column_map){lg_site_kinematics(set, site)->columns,
                        of_shapes ? lg_feature_slots(set, site.feature) : NULL,
                        of_shapes ? lg_feature_slots(set, site.mate) : NULL,
                        set->system->positions};
}

static inline int column_at(const column_map *c, int k)
{
    int entry = c->entries[k];
    if (!c->own) {
        return lg_place_bank(entry) == LG_BANK_STATE ? lg_place_index(entry) - c->positions
                                                     : LG_NONE;
    }
    int i = entry < LG_BODY_SLOTS ? c->own[entry] : c->other[entry - LG_BODY_SLOTS];
    return i != LG_NONE ? i - c->positions : LG_NONE;
}

int lg_site_column(const lg_contact_set *set, lg_site site, int k)
{
    column_map c = columns_of(set, site);
    return column_at(&c, k);
}

lg_contact_point *lg_points_add(lg_contacts *contacts, const lg_mode *mode)
{
    const lg_kinematics *kinematics = lg_site_kinematics(contacts->set, mode->site);
    LG_ASSERT(contacts->points.list.count == 0 ||
              lg_site_compare(contacts->points.list.at + contacts->points.list.count - 1,
                              &mode->site) < 0);
    long long columns = (long long)contacts->points.columns.count + kinematics->width;
    if (!LG_RESERVE(contacts->points.list, contacts->points.list.count + 1LL) ||
        !LG_RESERVE(contacts->points.columns, columns) ||
        !LG_RESERVE(contacts->points.gradients, columns * LG_SITE_ROWS)) {
        return NULL;
    }
    lg_contact_point *point = &contacts->points.list.at[contacts->points.list.count++];
    point->mode = *mode;
    point->first = contacts->set->laws[mode->site.law].dry;
    point->end = 1 + mode->slips;
    point->column = contacts->points.columns.count;
    point->limit = point->friction = point->gap = point->problem.reserve = 0;
    point->steadiness = INFINITY;
    point->problem.active = point->problem.sliding = false;
    for (int r = 0; r < LG_SITE_ROWS; r++) {
        point->rate[r] = point->force[r] = point->impulse[r] = point->problem.bias[r] = 0;
    }
    column_map c = columns_of(contacts->set, mode->site);
    for (int k = 0; k < kinematics->width; k++) {
        int column = column_at(&c, k);
        if (column != LG_NONE) {
            contacts->points.columns.at[contacts->points.columns.count++] = column;
        }
    }
    point->width = contacts->points.columns.count - point->column;
    return point;
}

static void read_law(const lg_contacts *contacts, lg_contact_point *point)
{
    const double *measures = contacts->detector.measures;
    int law = point->mode.site.law;
    point->restitution = contacts->plastic ? 0 : measures[lg_restitution_index(contacts->set, law)];
    point->friction = point->mode.slips > 0 ? measures[lg_friction_index(contacts->set, law)] : 0;
}

void lg_point_evaluate(lg_contacts *contacts, lg_contact_point *point)
{
    lg_site site = point->mode.site;
    const lg_kinematics *kinematics = lg_site_kinematics(contacts->set, site);
    const double *out = contacts->points.out, *rows = out + LG_OUT_ROWS;
    int stride = 2 + kinematics->width;
    lg_site_read(contacts, site, &kinematics->rows, contacts->points.out);
    point->gap = out[LG_OUT_GAP];
    point->magnitude = out[LG_OUT_MAGNITUDE];
    read_law(contacts, point);
    for (int i = 0; i < 3; i++) {
        point->position[i] = out[LG_OUT_POINT + i];
    }
    for (int r = 0; r < point->end; r++) {
        point->rate[r] = rows[r * stride];
        point->gamma[r] = rows[r * stride + 1];
    }
    double *gradient = lg_point_gradient(&contacts->points, point, 0);
    column_map c = columns_of(contacts->set, site);
    for (int k = 0; k < kinematics->width; k++) {
        if (column_at(&c, k) != LG_NONE) {
            for (int r = 0; r < point->end; r++) {
                gradient[r * point->width] = rows[r * stride + 2 + k];
            }
            gradient++;
        }
    }
}

/* A row is d . u, where u is the mate's velocity at the point less the feature's. With d turning at
 * w, and the point moving at p',
 *
 *     -gamma = (w x d) . u + d . (w_mate x (p' - v_mate) - w_feature x (p' - v_feature)). */
void lg_point_freeze(lg_contacts *contacts, lg_contact_point *point, const lg_nearest *nearest)
{
    const lg_scene *scene = &contacts->detector.scene;
    const lg_kinematics *kinematics = lg_site_kinematics(contacts->set, nearest->site);
    const lg_feature *features = scene->solids->features.at;
    const int solids[] = {features[nearest->site.feature].solid,
                          features[nearest->site.mate].solid};
    const double *y = contacts->dynamics->banks.at[LG_BANK_STATE];
    double axes[3][3], arms[2][3], relative[3], turning[3], swing[3], drift[3] = {0};
    lg_copy(3, axes[0], nearest->normal);
    lg_cross(axes[0], nearest->tangent, axes[2]);
    lg_normalize(3, axes[2]);
    lg_cross(axes[2], axes[0], axes[1]);
    lg_twist twists[2];
    for (int side = 0; side < 2; side++) {
        twists[side] = lg_scene_twist(scene, solids[side], y, nearest->point);
        lg_difference(nearest->point, scene->poses[solids[side]].origin, arms[side]);
    }
    lg_difference(twists[1].velocity, twists[0].velocity, relative);
    lg_cross(relative, twists[nearest->on_mate].spin, turning);
    for (int side = 0; side < 2; side++) {
        double moving[3];
        lg_cross(twists[side].spin, arms[side], swing);
        for (int i = 0; i < 3; i++) {
            moving[i] = twists[!nearest->on_mate].velocity[i] - twists[side].velocity[i] + swing[i];
        }
        lg_cross(twists[side].spin, moving, swing);
        lg_add_multiple(3, drift, side ? 1 : -1, swing);
    }
    point->gap = nearest->gap;
    point->magnitude =
        lg_largest(3, nearest->point) + lg_largest(3, arms[0]) + lg_largest(3, arms[1]);
    lg_copy(3, point->position, nearest->point);
    read_law(contacts, point);
    column_map c = columns_of(contacts->set, point->mode.site);
    for (int r = 0; r < point->end; r++) {
        double slots[2 * LG_BODY_SLOTS], *gradient = lg_point_gradient(&contacts->points, point, r);
        point->rate[r] = lg_dot(3, axes[r], relative);
        point->gamma[r] = -lg_dot(3, axes[r], turning) - lg_dot(3, axes[r], drift);
        for (int side = 0; side < 2; side++) {
            const lg_pose *pose = &scene->poses[solids[side]];
            double *own = slots + side * LG_BODY_SLOTS, sign = side ? 1 : -1;
            lg_cross(arms[side], axes[r], swing);
            for (int i = 0; i < 3; i++) {
                own[LG_SLOT_VELOCITY + i] = sign * axes[r][i];
                own[LG_SLOT_SPIN + i] =
                    sign * (pose->turn[0][i] * swing[0] + pose->turn[1][i] * swing[1] +
                            pose->turn[2][i] * swing[2]);
            }
        }
        for (int k = 0; k < kinematics->width; k++) {
            if (column_at(&c, k) != LG_NONE) {
                *gradient++ = slots[c.entries[k]];
            }
        }
    }
}

double lg_point_limit(lg_contacts *contacts, const lg_contact_point *point)
{
    double limit;
    lg_site_read(contacts, point->mode.site, &lg_point_law(contacts, point)->limit, &limit);
    return limit;
}

int lg_point_refuse_limit(const lg_contacts *contacts, const lg_contact_point *point, double limit)
{
    return LG_FAIL(contacts->dynamics->error, LG_FAILED, "the limit of '%s' is %s",
                   lg_point_name(contacts, point),
                   limit < 0
                       ? "negative; it is the size of a force, so write it with lg.abs or lg.max"
                       : "not a number");
}

int lg_points_read_limits(lg_contacts *contacts)
{
    /* One that holds a reaction may dip below zero until the reactions have settled. */
    bool is_final = contacts->stepped && !contacts->set->reads_reactions;
    LG_EACH_POINT (point, contacts) {
        double limit = point->first == 1 ? lg_point_limit(contacts, point) : 0;
        if (!isfinite(limit) || (limit < 0 && is_final)) {
            return lg_point_refuse_limit(contacts, point, limit);
        }
        point->limit = lg_larger(limit, 0);
    }
    return LG_OK;
}

double lg_points_largest_acceleration(const lg_contacts *contacts)
{
    double most = 0;
    LG_EACH_POINT (point, contacts) {
        most = point->size > 0 ? lg_larger(most, point->mode.acceleration / point->size) : most;
    }
    return most;
}
