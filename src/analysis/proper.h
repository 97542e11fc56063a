/* Taking the rates of the inputs out of a linear model. */
#pragma once

#include "analysis/tangent.h"

/* dx/dt = A x + B0 u + B1 u' + B2 u'' and y = C x + D0 u + D1 u' + D2 u''. A row of `b` or `d` has
 * its three blocks side by side. */
typedef struct lg_improper {
    const lg_linear_options *options;
    int count; /* of states */
    const double *a, *b, *c, *d;
} lg_improper;

/* In the states z = x - S u - B2 u', with S = B1 + A B2, no rate of an input is left in dz/dt. This
 * gives S, and the B and D of those states. It warns of what the matrices then cannot say. */
void lg_make_proper(lg_tangent *tangent, const lg_improper *model, const lg_expr *states,
                    double *shift, double *b, double *d);
/* lg.ddt and a damper's tension take parameters as constant. This warns where one is an input. */
int lg_warn_of_lost_rates(lg_tangent *tangent, const lg_linear_options *options);
