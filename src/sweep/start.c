/* The values with which a member of a sweep starts. */
#include "sweep/sweep.h"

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
           (member->row % table->line == 0 ||
            lg_motion_hand_on(&member->motion, member->motion.y, &member->writes)) &&
           add_axes(member, last, last + 1);
}
