/* Running code on expressions in place of numbers. That copies it into any graph, where it can be
 * joined with other code and simplified for known inputs. It reads nothing of the graph that the
 * code came from, so any thread may do it. A failure is kept in the graph. */
#pragma once

#include "kernel/program.h"
#include "kernel/schedule.h"

/* The expression for the number at a place. */
typedef lg_expr (*lg_reader)(void *context, lg_place place);

/* As lg_schedule_run. */
void lg_schedule_lift(const lg_schedule *schedule, lg_graph *graph, lg_expr *registers);
/* As lg_tape_run. */
void lg_tape_lift(const lg_tape *tape, const lg_place *places, lg_graph *graph, lg_reader read,
                  void *context, lg_expr *outputs);
/* Appends what the program would store. The program may be null. */
void lg_program_lift(const lg_program *program, lg_graph *graph, lg_reader read, void *context,
                     lg_statements *outputs);
