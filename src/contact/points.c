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

int lg_site_column(const lg_contact_set *set, lg_site site, int k)
{
    const lg_kinematics *kinematics = lg_site_kinematics(set, site);
    lg_place place = site.feature == LG_NONE ? kinematics->columns[k]
                                             : lg_site_place(set, site, kinematics->columns[k]);
    return lg_place_bank(place) == LG_BANK_STATE ? lg_place_index(place) - set->system->positions
                                                 : LG_NONE;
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
    point->problem.active = point->problem.sliding = false;
    for (int r = 0; r < LG_SITE_ROWS; r++) {
        point->rate[r] = point->force[r] = point->impulse[r] = point->problem.bias[r] = 0;
    }
    for (int k = 0; k < kinematics->width; k++) {
        int column = lg_site_column(contacts->set, mode->site, k);
        if (column != LG_NONE) {
            contacts->points.columns.at[contacts->points.columns.count++] = column;
        }
    }
    point->width = contacts->points.columns.count - point->column;
    return point;
}

void lg_point_evaluate(lg_contacts *contacts, lg_contact_point *point)
{
    lg_site site = point->mode.site;
    const lg_kinematics *kinematics = lg_site_kinematics(contacts->set, site);
    const double *out = contacts->points.out, *rows = out + LG_OUT_ROWS;
    const double *coefficients =
        contacts->detector.measures + contacts->set->first_law + 2 * site.law;
    int stride = 2 + kinematics->width;
    lg_site_read(contacts, site, &kinematics->rows, contacts->points.out);
    point->gap = out[LG_OUT_GAP];
    point->magnitude = out[LG_OUT_MAGNITUDE];
    point->restitution = contacts->plastic ? 0 : coefficients[0];
    point->friction = point->mode.slips > 0 ? coefficients[1] : 0;
    for (int i = 0; i < 3; i++) {
        point->position[i] = out[LG_OUT_POINT + i];
    }
    for (int r = 0; r < point->end; r++) {
        point->rate[r] = rows[r * stride];
        point->gamma[r] = rows[r * stride + 1];
    }
    double *gradient = lg_point_gradient(&contacts->points, point, 0);
    for (int k = 0; k < kinematics->width; k++) {
        if (lg_site_column(contacts->set, site, k) != LG_NONE) {
            for (int r = 0; r < point->end; r++) {
                gradient[r * point->width] = rows[r * stride + 2 + k];
            }
            gradient++;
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
