/* Expressions that can serve as states near the initial one, and the choice among them. */
#pragma once

#include "analysis/tangent.h"

/* One for each step, velocity and state, in that order. Most are variables. A spatial body has a
 * small rotation from its initial pose, in axes where a steady spin stays steady. After
 * lg_tangent_open; the nodes must outlast any mark of the graph, if the expressions are to. */
int lg_chart_list(lg_tangent *tangent, lg_expr *candidates);

/* Claims every direction for a candidate. Gives the chosen ones' indices, rising, with their
 * directions; and their number, or a negative status. */
int lg_chart_choose(lg_tangent *tangent, const lg_expr *candidates, int *chosen, int *directions);
