/* Lyapunov exponents: the mean rates at which orthonormal directions grow, from some time on. */
#pragma once

#include "tangent/tangent.h"

/* Set the first three members. */
typedef struct lg_exponents {
    double from;
    int count;      /* of the directions that grow */
    double *values; /* so many */
    bool has_begun;
} lg_exponents;

/* Refuses more exponents than the motion has. */
int lg_exponents_check(lg_motion *motion, int count);
/* Takes a piece, as a listener gets it. */
int lg_exponents_piece(lg_exponents *exponents, lg_directions *tangent, lg_motion *motion,
                       double to);
/* Once the motion is over: leaves them in `values`, falling. */
int lg_exponents_finish(lg_exponents *exponents, lg_directions *tangent);
