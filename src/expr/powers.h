/* Gathering the powers of one base in products. */
#pragma once

#include "expr/graph.h"

/* In place: writes each product as a steady factor, times a moving one, times one power of a moving
 * base. So (c / r^2) (x / r), with r = sqrt(s), becomes c (x s^-1.5), whose series takes half the
 * work. A failure is kept in the graph. */
void lg_gather_powers(lg_graph *graph, int count, lg_expr *expressions);
