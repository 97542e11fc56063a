/* A program: many terms, each a few expressions with places to read and write. Terms of one shape,
 * which differ only in their places and constants, share one kernel that runs over arrays.
 *
 * The interpreter, native code and lanes do the same operations in the same order, and so give the
 * same bits. Terms do not see each other's results.
 * They run shape by shape, so a place that one term assigns must be written by no other.
 * A finished program is constant. */
#pragma once

#include "kernel/tape.h"

typedef struct lg_program lg_program;

/* A sweep takes LG_LANES members at once, or LG_MOST_LANES where that is quicker. */
enum { LG_LANES = 8, LG_MOST_LANES = 2 * LG_LANES };

typedef enum lg_store { LG_STORE_ASSIGN, LG_STORE_ADD } lg_store;

typedef struct lg_statement {
    lg_expr value;
    lg_place place;
    lg_store store;
} lg_statement;

typedef LG_LIST(lg_statement) lg_statements;

/* Where a variable is read. It may fail through lg_graph_fail, and neither builds nor walks. */
typedef lg_place (*lg_locator)(void *context, lg_graph *graph, lg_expr variable);

/* Null when out of memory. */
lg_program *lg_program_new(void);
void lg_program_free(lg_program *program);

/* Adds a term. It keeps no node, so the graph may be rewound afterwards. A term reads all of its
 * inputs before it writes. A failure of this or of lg_program_finish is kept in the graph. */
void lg_program_add(lg_program *program, lg_graph *graph, int count, const lg_statement *outputs,
                    lg_locator locate, void *context);
void lg_program_finish(lg_program *program, lg_graph *graph);

/* Doubles of scratch for lg_program_run; in lanes, that many for each. */
size_t lg_program_scratch(const lg_program *program);
size_t lg_program_bytes(const lg_program *program);
/* A plugin's function that it calls, or null. The program may be null. */
const lg_function *lg_program_foreign_function(const lg_program *program);

/* The interpreters below have this type, and so has their native code. */
typedef void (*lg_kernel)(const lg_program *program, double *const *banks, double *scratch);

void lg_program_run(const lg_program *program, double *const *banks, double *scratch);
/* The interpreter of LG_LANES or LG_MOST_LANES independent runs at once. Number i of lane l of a
 * bank is bank[i * width + l]. */
lg_kernel lg_lane_interpreter(int width);
