/* The programs of a set of extra rows that lasts, and the store in which runs and threads share
 * them. Whether a motion uses such programs follows from its own state. What the store holds, and
 * what it has compiled, changes only how long that takes. */
#pragma once

#include "base/error.h"
#include "kernel/program.h"

typedef enum lg_unrolled_id {
    LG_UNROLLED_ROWS,       /* the extra rows' `evaluate`, with their values to OUT */
    LG_UNROLLED_ACCELERATE, /* as LG_PROGRAM_ACCELERATE, with the extra rows' `react` */
    LG_UNROLLED_RATES,      /* the same with nothing stored but dy/dt, unless it is iterated */
    LG_UNROLLED_REACT,      /* the same with least-norm multipliers, if ACCELERATE's are not */
    LG_UNROLLED_PROJECT,    /* as LG_PROGRAM_PROJECT */
    LG_UNROLLED_COUNT
} lg_unrolled_id;

typedef struct lg_unrolled {
    lg_program *programs[LG_UNROLLED_COUNT]; /* null where there is nothing to compute */
    /* Some forces are not linear in the reactions. ACCELERATE then takes them from OUT, replaces
     * them there by what its reactions give, and writes the other forces to VECTOR. */
    bool iterated;
    lg_graph graph; /* in which they are built */
} lg_unrolled;

typedef struct lg_unrolled_store lg_unrolled_store;

/* Null when out of memory. */
lg_unrolled_store *lg_unrolled_store_new(void);
void lg_unrolled_store_free(lg_unrolled_store *store);

/* Fills in the programs. A failure is kept in the graph. */
typedef void (*lg_unrolled_builder)(void *context, lg_unrolled *unrolled);

/* Exchanges the reference in *held, if any, for one to the programs of a key, which are built if
 * the store lacks them. The key holds all that the builder goes by. Null after a failure. */
int lg_unrolled_acquire(lg_unrolled_store *store, const lg_doubles *key, lg_unrolled_builder build,
                        void *context, lg_unrolled **held, lg_error *error);
void lg_unrolled_release(lg_unrolled_store *store, lg_unrolled *unrolled);

/* Gives the machine code, if there is any. If not, it counts one more step that lacked it. */
void lg_unrolled_use_native(lg_unrolled_store *store, lg_unrolled *unrolled,
                            lg_kernel kernels[LG_UNROLLED_COUNT]);
/* For the model's own thread: gets machine code for the programs that have run long enough, or if
 * `eager`, for all that are not fleeting. It fails only when it is interrupted. */
int lg_unrolled_compile(lg_unrolled_store *store, bool eager, const lg_observer *observer,
                        lg_error *error);
