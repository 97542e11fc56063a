/* The writes with which one motion starts where another is. */
#include "sim/motion.h"

static bool add(lg_writes *writes, int bank, int index, double value)
{
    return LG_PUSH(*writes, (lg_write){lg_place_in(bank, index), value});
}

/* One that still follows its formula is left to that, so that it follows later writes too. */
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

bool lg_motion_hand_on(const lg_motion *motion, const double *y, lg_writes *writes)
{
    const lg_system *system = motion->system;
    bool added = carry_parameters(motion, writes);
    for (int p = 0; p < system->part_count && added; p++) {
        int flag = system->flag_offset + p;
        added = add(writes, LG_BANK_DATA, flag, motion->dynamics.banks.data[flag]);
    }
    for (int i = 0; i < system->length && added; i++) {
        added = add(writes, LG_BANK_STATE, i, y[i]);
    }
    return added;
}
