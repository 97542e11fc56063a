#include "contact/state.h"

static int reported_count(const lg_contacts *contacts)
{
    return contacts->set->system->multiplier_count - contacts->set->system->row_count;
}

void lg_forces_clear(lg_contacts *contacts)
{
    lg_clear(contacts->set->system->velocities, contacts->forces.applied);
    lg_clear(reported_count(contacts), contacts->forces.reported);
    contacts->loads.forces.count = 0;
}

void lg_forces_serialize(lg_contacts *contacts, lg_archive *archive)
{
    LG_SERIALIZE_ARRAY(archive, contacts->forces.applied, contacts->set->system->velocities);
    LG_SERIALIZE_ARRAY(archive, contacts->forces.reported, reported_count(contacts));
    LG_SERIALIZE_LIST(archive, contacts->loads.forces);
}

void lg_forces_apply(lg_contacts *contacts, const lg_contact_point *point, int row, double size)
{
    lg_point_push(&contacts->points, point, row, size, contacts->forces.applied);
}

void lg_forces_report(lg_contacts *contacts, const lg_contact_point *point, const double *force)
{
    const lg_law *law = lg_point_law(contacts, point);
    for (int k = 0; k < law->force_count; k++) {
        contacts->forces.reported[law->forces[k] - contacts->set->system->row_count] +=
            force[point->first + k];
    }
    if (law->has_loads) {
        lg_loads_report(contacts, point, force, contacts->forces.reported,
                        contacts->set->system->row_count);
    }
}

void lg_forces_show(const lg_contacts *contacts)
{
    lg_copy(reported_count(contacts),
            contacts->dynamics->banks.at[LG_BANK_MULTIPLIER] + contacts->set->system->row_count,
            contacts->forces.reported);
}

void lg_contacts_add_forces(const lg_contacts *contacts, double *force)
{
    LG_ASSERT(!contacts->stepped);
    LG_EACH_POINT (point, contacts) {
        for (int r = point->first; r < point->end; r++) {
            lg_point_push(&contacts->points, point, r, point->force[r], force);
        }
    }
}

/* Time stepping keeps the forces of its last step. Those of lasting contact follow the state. */
static void react(void *self, const double *multipliers, double *force)
{
    lg_contacts *contacts = self;
    if (!contacts->stepped) {
        lg_lasting_find_forces(contacts, multipliers);
    }
    lg_forces_show(contacts);
    if (force) {
        lg_add_multiple(contacts->set->system->velocities, force, 1, contacts->forces.applied);
    }
}

static bool add_row(lg_contacts *contacts, const lg_contact_point *point, bool holonomic)
{
    lg_contact_forces *forces = &contacts->forces;
    for (int k = 0; k < point->width; k++) {
        if (!LG_PUSH(forces->column, contacts->points.columns.at[point->column + k])) {
            return false;
        }
    }
    return LG_PUSH(forces->start, forces->column.count) &&
           LG_PUSH(forces->part, lg_point_law(contacts, point)->part) &&
           LG_PUSH(forces->holonomic, holonomic);
}

int lg_forces_withdraw(lg_contacts *contacts)
{
    contacts->forces.installed = false;
    return lg_dynamics_set_extra(contacts->dynamics, NULL);
}

int lg_forces_install(lg_contacts *contacts)
{
    lg_contact_forces *forces = &contacts->forces;
    lg_extra_rows extra = {.self = contacts, .coupled = contacts->stepped, .react = react};
    extra.reads_reactions = contacts->set->reads_reactions && !contacts->stepped;
    forces->start.count = forces->column.count = forces->part.count = forces->holonomic.count = 0;
    bool room = LG_PUSH(forces->start, 0), any = contacts->stepped;
    LG_EACH_POINT (point, contacts) {
        LG_ASSERT(!contacts->stepped || point->mode.state == LG_OPEN);
        for (int r = point->first; r < lg_point_held_end(point); r++) {
            room = room && add_row(contacts, point, r == 0);
        }
        extra.coupled |= point->mode.state == LG_SLIDE || point->mode.preloaded;
        extra.speed = lg_larger(extra.speed, contacts->stepped ? 0 : point->mode.frequency);
        any |= point->mode.state != LG_OPEN;
    }
    if (!room || !any) {
        return room ? lg_forces_withdraw(contacts) : lg_no_memory(contacts->dynamics->error);
    }
    extra.count = forces->part.count;
    extra.start = forces->start.at;
    extra.column = forces->column.at;
    extra.holonomic = forces->holonomic.at;
    extra.part = forces->part.at;
    extra.evaluate = contacts->stepped ? NULL : lg_lasting_evaluate;
    extra.linearize = contacts->stepped ? NULL : lg_lasting_linearize;
    forces->installed = true;
    return lg_dynamics_set_extra(contacts->dynamics, &extra);
}
