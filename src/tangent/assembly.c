/* Writing the changes of functions and of contact forces as entries of sparse equations. */
#include "tangent/state.h"

#include "contact/state.h"
#include "dynamics/linearization.h"

lg_assembly lg_assembly_begin(lg_directions *tangent, lg_bundle_solver *solver, int size)
{
    solver->entries.count = solver->shifts.count = 0;
    solver->known = tangent->known;
    solver->size = size;
    return lg_assembly_of(tangent, &solver->entries);
}

static int expand(lg_directions *t, const lg_slopes *slopes, lg_site site, int room,
                  lg_local *expansion)
{
    lg_contacts *contacts = t->motion->contacts;
    lg_banks *banks = &t->motion->dynamics.banks;
    lg_output output = slopes->output;
    lg_place places[LG_SITE_SLOTS];
    int count = slopes->start[slopes->functions];
    LG_NEED_MEMORY(banks->error, LG_RESERVE(t->rooms[room], count));
    *expansion = (lg_local){slopes, t->rooms[room].at, site};
    if (site.law != LG_NONE && contacts->set->branch_count > 0) {
        banks->at[LG_BANK_BRANCH] = lg_kinks_branches(contacts, site);
    }
    if (site.feature != LG_NONE) {
        output.places = (lg_place *)lg_site_places(contacts->set, site, &output, places);
    }
    return count == 0 ? LG_OK
                      : lg_evaluate_limits(banks, &output, count, t->rooms[room].at, &t->limits);
}

int lg_localize(lg_directions *t, const lg_slopes *slopes, int room, lg_local *expansion)
{
    return expand(t, slopes, lg_scripted_site(LG_NONE), room, expansion);
}

int lg_localize_site(lg_directions *t, lg_site site, int room, lg_local *expansion)
{
    const lg_derivatives *d = t->derivatives;
    return expand(t,
                  site.feature == LG_NONE
                      ? &d->laws[site.law].rows
                      : &d->features[lg_site_pairing(t->motion->contacts->set, site)],
                  site, room, expansion);
}

int lg_localize_with(lg_directions *t, const lg_slopes *slopes, int room, double *rates,
                     double *multipliers, lg_local *expansion)
{
    lg_banks *banks = &t->motion->dynamics.banks;
    banks->at[LG_BANK_RATE] = rates;
    banks->at[LG_BANK_MULTIPLIER] = multipliers;
    int status = lg_localize(t, slopes, room, expansion);
    banks->at[LG_BANK_RATE] = banks->rate;
    banks->at[LG_BANK_MULTIPLIER] = banks->multipliers;
    return status;
}

int lg_localize_measures(lg_directions *t)
{
    lg_detector_measure(t->motion->contacts);
    return lg_localize(t, &t->derivatives->measures, LG_ROOM_MEASURES, &(lg_local){0});
}

void lg_add_unknown(const lg_assembly *a, int equation, double factor, int unknown)
{
    lg_entries_add(a->entries, a->base + equation, a->tangent->known + a->base + unknown, factor);
}

static void add_known(const lg_assembly *a, int equation, double factor, int row)
{
    if (!a->lacks_known) {
        lg_entries_add(a->entries, a->base + equation, row, factor);
    }
}

void lg_add_place(const lg_assembly *a, int equation, double factor, lg_place place)
{
    const lg_directions *t = a->tangent;
    int index = lg_place_index(place), n = t->system->length;
    switch (lg_place_bank(place)) {
    case LG_BANK_STATE: {
        bool is_velocity = index >= t->system->positions && index < n - t->system->states;
        if (!is_velocity || (a->velocities & LG_KNOWN)) {
            add_known(a, equation, factor, index);
        }
        if (is_velocity && (a->velocities & LG_UNKNOWN)) {
            lg_add_unknown(a, equation, factor, index);
        }
        break;
    }
    case LG_BANK_DATA:
        add_known(a, equation, factor, n + index);
        break;
    case LG_BANK_LOAD:
        lg_add_late_load(a, equation, factor, index);
        break;
    case LG_BANK_CONTACT:
        lg_add_function(a, equation, factor,
                        (lg_local){&t->derivatives->measures, t->rooms[LG_ROOM_MEASURES].at,
                                   lg_scripted_site(LG_NONE)},
                        index);
        break;
    default:
        lg_add_unknown(a, equation, factor,
                       lg_place_bank(place) == LG_BANK_RATE ? index : n + index);
    }
}

void lg_add_function(const lg_assembly *a, int equation, double factor, lg_local e, int function)
{
    for (int k = e.slopes->start[function]; k < e.slopes->start[function + 1]; k++) {
        lg_place by = e.slopes->by[k];
        lg_add_place(a, equation, factor == 0 ? 0 : factor * e.at[k],
                     e.site.feature == LG_NONE
                         ? by
                         : lg_site_place(a->tangent->motion->contacts->set, e.site, by));
    }
}

int lg_rate_function(const lg_directions *tangent, lg_site site, int row)
{
    return lg_rate_output(lg_site_kinematics(tangent->motion->contacts->set, site), row);
}

void lg_add_share(const lg_assembly *a, int equation, double factor, const lg_bearer *b,
                  lg_local rows, int k)
{
    for (int r = b->first; r < b->end; r++) {
        int entry = lg_rate_function(a->tangent, b->site, r) + 2 + k;
        lg_add_unknown(a, equation, factor * rows.at[entry], b->unknown + r);
        lg_add_function(a, equation, factor * b->force[r], rows, entry);
    }
}

void lg_add_bearing(const lg_assembly *a, const lg_bearer *b, lg_local rows)
{
    const lg_contact_set *set = a->tangent->motion->contacts->set;
    for (int k = 0; k < lg_site_kinematics(set, b->site)->width; k++) {
        int j = lg_site_column(set, b->site, k);
        if (j != LG_NONE) {
            lg_add_share(a, set->system->positions + j, -1, b, rows, k);
        }
    }
}

void lg_add_sliding(const lg_assembly *a, const lg_bearer *b, lg_local rows, const lg_local *limit)
{
    int friction = lg_friction_index(a->tangent->motion->contacts->set, b->site.law);
    for (int r = b->held; r < b->end; r++) {
        int own = b->unknown + r;
        double along = b->along[r - 1];
        lg_add_unknown(a, own, 1, own);
        if (b->first == 0) {
            lg_add_unknown(a, own, along * b->friction, b->unknown);
            lg_add_place(a, own, along * b->force[0], lg_place_in(LG_BANK_CONTACT, friction));
        } else if (limit) {
            lg_add_function(a, own, along, *limit, 0);
        }
        for (int other = 1; b->end > 2 && other < b->end; other++) {
            double across = (other == r) - along * b->along[other - 1];
            lg_add_function(a, own, b->bound * b->turning * across, rows,
                            lg_rate_function(a->tangent, b->site, other));
        }
    }
}

static lg_bearer describe(const lg_directions *t, const lg_contact_point *point, int *row)
{
    const bool *omit = t->motion->dynamics.rows.solver->omit + t->system->velocities;
    lg_bearer b = {.site = point->mode.site,
                   .first = point->first,
                   .held = lg_point_held_end(point),
                   .end = point->end,
                   .friction = point->friction,
                   .bound = lg_point_bound(point)};
    lg_copy(LG_SITE_ROWS, b.force, point->force);
    for (int r = b.first; r < b.held; r++) {
        b.omitted[r] = omit[(*row)++];
    }
    b.turning = b.held < b.end ? lg_lasting_direction(t->motion->contacts, point, b.along) : 0;
    return b;
}

lg_bearers lg_bearers_begin(const lg_directions *t)
{
    return (lg_bearers){.row = t->system->row_count, .unknowns = lg_directions_bank_unknowns(t)};
}

bool lg_bearers_next(const lg_directions *t, lg_bearers *walk)
{
    const lg_contacts *contacts = t->motion->contacts;
    while (t->motion->dynamics.rows.extra.react && walk->index < contacts->points.list.count) {
        const lg_contact_point *point = walk->point = &contacts->points.list.at[walk->index++];
        if (point->mode.state >= LG_STICK) {
            walk->bearer = describe(t, point, &walk->row);
            walk->bearer.unknown = walk->unknowns - point->first;
            walk->unknowns += point->end - point->first;
            return true;
        }
    }
    return false;
}
