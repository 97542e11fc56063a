/* Candidates for the states of a linear model about the initial state, and the choice of them. */
#pragma once

#include "analysis/tangent.h"

/* Lists a candidate for each position freedom, velocity and state, in that order. Most are
 * variables; a spatial body gets a small rotation from its initial pose, in axes where a steady
 * spin stays steady. Call after lg_tangent_open. A rewind of the graph discards the new nodes. */
int lg_chart_list(lg_tangent *tangent, lg_expr *candidates);

/* Assigns a candidate to every unclaimed direction. Writes the chosen candidates' indices, in
 * increasing order, and their directions. Returns their number, or a negative status. */
int lg_chart_choose(lg_tangent *tangent, const lg_expr *candidates, int *chosen, int *directions);
