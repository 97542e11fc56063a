#include "contact/state.h"

#include <stdlib.h>

/* The index of a variable in its bank, or LG_NONE if its part was removed. */
static int index_of(const lg_system *system, lg_expr variable)
{
    lg_place place = system->places.at[system->model->graph.nodes.at[variable].variable];
    return place == LG_NONE ? LG_NONE : lg_place_index(place);
}

bool lg_loads_place(lg_contact_set *set)
{
    const lg_system *system = set->system;
    for (int k = 0; k < system->model->contact_loads.count; k++) {
        lg_contact_load load = system->model->contact_loads.at[k];
        lg_law *law =
            bsearch(&load.part, set->laws, (size_t)set->law_count, sizeof *law, lg_compare_ints);
        int entry = index_of(system, load.velocity);
        if (law && entry != LG_NONE) {
            int *index = lg_map_entry(
                &set->load_of, lg_pair_key((int)(law - set->laws), entry - system->positions));
            if (!index) {
                return false;
            }
            *index = index_of(system, load.variable);
            law->has_loads = true;
        }
    }
    return true;
}

static double share_of(const lg_points *points, const lg_contact_point *point, const double *force,
                       int k)
{
    double sum = 0;
    for (int r = point->first; r < point->end; r++) {
        sum += force[r] * lg_point_gradient(points, point, r)[k];
    }
    return sum;
}

void lg_loads_report(const lg_contacts *contacts, const lg_contact_point *point,
                     const double *force, double *multipliers, int first)
{
    const int *columns = contacts->points.columns.at + point->column;
    for (int k = 0; lg_point_law(contacts, point)->has_loads && k < point->width; k++) {
        int index = lg_load_index(contacts->set, point->mode.site.law, columns[k]);
        if (index != LG_NONE) {
            multipliers[index - first] += share_of(&contacts->points, point, force, k);
        }
    }
}

/* The points come sorted by law, so the shares of one law and velocity are merged. */
void lg_loads_share(lg_contacts *contacts, const lg_contact_point *point, const double *force,
                    lg_law_shares *shares)
{
    const int *columns = contacts->points.columns.at + point->column;
    int law = point->mode.site.law;
    bool bears = point->first == 0 && lg_largest(point->end, force) > 0;
    for (int k = 0; bears && k < point->width; k++) {
        int *at = &contacts->loads.latest[columns[k]];
        if (*at >= shares->count || shares->at[*at].law != law ||
            shares->at[*at].column != columns[k]) {
            *at = shares->count++;
            shares->at[*at] = (lg_law_share){law, columns[k], 0};
        }
        shares->at[*at].size += share_of(&contacts->points, point, force, k);
    }
}

static int share_lasting_forces(lg_contacts *contacts)
{
    lg_law_shares *shares = &contacts->loads.forces;
    LG_NEED_MEMORY(contacts->dynamics->error, LG_RESERVE(*shares, contacts->points.columns.count));
    shares->count = 0;
    LG_EACH_POINT (point, contacts) {
        if (contacts->dynamics->rows.extra.react && point->mode.state >= LG_STICK) {
            lg_loads_share(contacts, point, point->force, shares);
        }
    }
    return LG_OK;
}

int lg_contacts_show_loads(lg_contacts *contacts)
{
    const lg_system *system = contacts->set->system;
    const lg_model *model = system->model;
    lg_banks *banks = &contacts->dynamics->banks;
    lg_loads *loads = &contacts->loads;
    const double *shown = banks->at[LG_BANK_MULTIPLIER];
    LG_TRY(shown == banks->multipliers && !contacts->stepped ? share_lasting_forces(contacts)
                                                             : LG_OK);
    LG_NEED_MEMORY(banks->error, LG_RESERVE(loads->bank, model->contact_loads.count));
    lg_clear(model->contact_loads.count, loads->bank.at);
    banks->at[LG_BANK_LOAD] = loads->bank.at;
    lg_law_shares shares = shown == banks->multipliers       ? loads->forces
                           : shown == contacts->log.impulses ? loads->impulses
                                                             : (lg_law_shares){0};
    for (int k = 0; k < shares.count; k++) {
        lg_law_share share = shares.at[k];
        uint64_t key = lg_pair_key(contacts->set->laws[share.law].part,
                                   system->variables[system->positions + share.column]);
        int slot = lg_map_find(&model->contact_load_of, key);
        if (slot != LG_NONE) {
            loads->bank.at[slot] += share.size;
        }
    }
    return LG_OK;
}

void lg_loads_release(lg_loads *loads)
{
    free(loads->forces.at);
    free(loads->impulses.at);
    free(loads->bank.at);
}
