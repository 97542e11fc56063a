/* Noticing a motion that would never reach its end: its steps stall, or its stops pile up. */
#pragma once

#include "base/memory.h"

typedef struct lg_motion lg_motion;

/* It looks at the steps once in so many. */
enum { LG_WATCHED_STEPS = 20000 };

/* watchdog.c owns the counts. */
typedef struct lg_watchdog {
    double steps_since, stops_since; /* the times at which the two counts began */
    int steps, stops;
    int crawls;                 /* the counts of steps in a row that have crawled */
    int last_switch, last_part; /* what caused the latest stop, for the message */
} lg_watchdog;

lg_watchdog lg_watchdog_start(double t);
/* Each counts one, and fails if too many have taken next to no time. */
int lg_watchdog_count_step(lg_motion *motion);
int lg_watchdog_count_stop(lg_motion *motion, bool only_contacts);
