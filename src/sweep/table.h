/* The results of a sweep, whether computed or read from files. Threads may fill different members
 * at once. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

enum { LG_MOST_AXES = 16 };

typedef enum lg_outcome { LG_NOT_RUN, LG_DONE, LG_STOPPED, LG_MEMBER_FAILED } lg_outcome;

typedef struct lg_firings {
    int count;
    double at[];
} lg_firings;

typedef union lg_result {
    double value;
    lg_firings *firings; /* null if there were none */
} lg_result;

/* The shard's members have rows, in their order. */
struct lg_sweep {
    lg_sweep_info info;
    int axis_count, measure_count, row_count;
    int line;      /* with `carry`, so many members each start where the last ended; else 1 */
    uint64_t code; /* a digest of what the identity cannot see, such as plugins; or 0 */
    lg_sweep_axis *axes;
    lg_sweep_measure *measures;
    unsigned char *outcomes; /* by row: lg_outcome */
    char **causes;           /* by row, for a failure */
    lg_result *results;      /* by row, then by measure */
    lg_pool pool;
};

/* A table in which no member has run. It checks the sizes and the shard, and copies the axes and
 * the measures, which must all have names. */
int lg_sweep_table_new(const lg_sweep_options *options, lg_error *error, lg_sweep **sweep);

static inline int lg_sweep_member_at(const lg_sweep *sweep, int row)
{
    int line = row / sweep->line * sweep->info.shard_count + sweep->info.shard;
    return line * sweep->line + row % sweep->line;
}

static inline int lg_sweep_shard_of(const lg_sweep *sweep, int member)
{
    return member / sweep->line % sweep->info.shard_count;
}

/* Stores one measure of a member, once. Its outcome follows them all. False when out of memory. */
bool lg_sweep_store(lg_sweep *sweep, int row, int measure, int count, const double *values);
/* `status` is as lg_sweep_status gives it. False when out of memory. */
bool lg_sweep_store_status(lg_sweep *sweep, int row, const char *status);
/* Brings the counts and the bytes of `info` up to date. */
void lg_sweep_tally(lg_sweep *sweep);
