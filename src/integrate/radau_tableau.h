/* The numbers of the three-stage Radau IIA method. See radau.c. */
#pragma once

#include "linear/pencil.h"

#define ROOT6 2.4494897427831781

enum { STAGES = 3 };
typedef double stage_matrix[STAGES][STAGES];

static const double NODES[STAGES] = {(4 - ROOT6) / 10, (4 + ROOT6) / 10, 1};
/* From z to du/ds at the nodes. */
static const stage_matrix W = {{2 + ROOT6 / 2, (29 * ROOT6 - 36) / 30, (6 - 4 * ROOT6) / 15},
                               {(-29 * ROOT6 - 36) / 30, 2 - ROOT6 / 2, (6 + 4 * ROOT6) / 15},
                               {(8 * ROOT6 - 3) / 3, (-8 * ROOT6 - 3) / 3, 5}};
/* From z to the coefficients of s, s^2 and s^3 in u. */
static const stage_matrix TO_POWERS = {{(13 + 7 * ROOT6) / 3, (13 - 7 * ROOT6) / 3, 1.0 / 3},
                                       {(-23 - 22 * ROOT6) / 3, (-23 + 22 * ROOT6) / 3, -8.0 / 3},
                                       {10.0 / 3 + 5 * ROOT6, 10.0 / 3 - 5 * ROOT6, 10.0 / 3}};
/* W's eigenvalues, and the basis in which it is one real and one complex number. */
static const lg_shifts EIGENVALUES = {3.637834252744496, 2.6810828736277523, 3.050430199247411};
static const stage_matrix FROM_MODES = {
    {0.09443876248897526, -0.14125529502095419, -0.030029194105147382},
    {0.2502131229653332, 0.20412935229379994, 0.38294211275726187},
    {1, 1, 0}};
static const stage_matrix TO_MODES = {
    {4.178718591551905, 0.32768282076106203, 0.5233764454994495},
    {-4.178718591551905, -0.32768282076106203, 0.4766235545005505},
    {-0.5028726349457858, 2.571926949855606, -0.5960392048282249}};
