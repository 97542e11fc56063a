/* The interpreter of a schedule over intervals. */
#pragma once

#include "kernel/schedule.h"
#include "kernel/tape.h"

void lg_schedule_enclose(const lg_schedule *schedule, lg_enclosure *registers);
