/* The values with which a member of a sweep starts. */
#include "sweep/sweep.h"

static bool add(lg_writes *writes, int bank, int index, double value)
{
    return LG_PUSH(*writes, (lg_write){lg_place_in(bank, index), value});
}

/* One that still follows its formula is left to that, so that it follows the last axis too. */
static bool carry_parameters(const lg_motion *motion, lg_writes *writes)
{
    const lg_start *start = motion->setup->start;
    bool added = true;
    for (int i = 0, next = 0; i < motion->system->parameter_count && added; i++) {
        int index = LG_DATA_PARAMETERS + i;
        bool is_derived = next < start->parameter_count && start->parameters[next].index == index;
        next += is_derived;
        added = (is_derived && motion->follows[i]) ||
                add(writes, LG_BANK_DATA, index, motion->dynamics.banks.data[index]);
    }
    return added;
}

static bool carry(const lg_motion *motion, lg_writes *writes)
{
    const lg_system *system = motion->system;
    bool added = carry_parameters(motion, writes);
    for (int p = 0; p < system->part_count && added; p++) {
        int flag = system->flag_offset + p;
        added = add(writes, LG_BANK_DATA, flag, motion->dynamics.banks.data[flag]);
    }
    for (int i = 0; i < system->length && added; i++) {
        added = add(writes, LG_BANK_STATE, i, motion->y[i]);
    }
    return added;
}

static bool add_axes(lg_sweep_member *member, int first, int end)
{
    const lg_sweep *table = member->job->table;
    lg_write writes[LG_MOST_AXES];
    for (int a = table->axis_count - 1, rest = lg_sweep_member_at(table, member->row); a >= 0;
         a--) {
        writes[a] =
            (lg_write){member->job->places[a], table->axes[a].values[rest % table->axes[a].count]};
        rest /= table->axes[a].count;
    }
    bool added = true;
    for (int a = first; a < end && added; a++) {
        added = LG_PUSH(member->writes, writes[a]);
    }
    return added;
}

/* Of two writes to one place, the later counts. */
bool lg_member_list_writes(lg_sweep_member *member)
{
    const lg_sweep *table = member->job->table;
    int last = table->axis_count - 1;
    member->writes.count = 0;
    return add_axes(member, 0, last) &&
           (member->row % table->line == 0 || carry(&member->motion, &member->writes)) &&
           add_axes(member, last, last + 1);
}
