/* Elapsed time, for progress and for deciding when compiling pays. */
#pragma once

#include <time.h>

/* Long work asks its observer this often whether to go on, so that Ctrl-C seems immediate. */
static const double LG_POLL_SECONDS = 0.02;

static inline double lg_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
