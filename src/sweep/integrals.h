/* The integrals and means of a sweep's members, taken while those stay in the lanes (sim/cruise.h).
 * It is the quadrature of run/reduce.c, with the same bits. A member whose step needs more than
 * that leaves the lanes, and takes the step by itself. */
#pragma once

#include "sweep/sweep.h"

typedef struct lg_lane_integrals {
    const lg_job *job;
    lg_sweep_member *members;       /* by lane */
    struct lane_integral *measures; /* one for each of the job's */
    double *registers;
    lg_pool pool;
} lg_lane_integrals;

/* Whether no measure keeps a member out of the lanes for long. */
bool lg_measures_suit_lanes(const lg_job *job);
/* False when out of memory. Clear the pool in either case. */
bool lg_lane_integrals_init(lg_lane_integrals *integrals, const lg_job *job,
                            lg_sweep_member *members);
lg_lane_listener lg_lane_integrals_listener(lg_lane_integrals *integrals);
