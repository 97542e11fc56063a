#include "tangent/exponents.h"

#include "tangent/state.h"

#include <stdlib.h>

int lg_exponents_check(lg_motion *motion, int count)
{
    int dimension = lg_directions_dimension(motion);
    return count <= dimension
               ? LG_OK
               : LG_FAIL(&motion->error, LG_INVALID,
                         "the model has %d Lyapunov exponents, not %d: one for each independent "
                         "coordinate, velocity and state",
                         dimension, count);
}

int lg_exponents_piece(lg_exponents *e, lg_directions *tangent, lg_motion *motion, double to)
{
    if (e->has_begun || (lg_motion_time(motion, to) - e->from) * motion->progress.direction <= 0) {
        return LG_OK;
    }
    e->has_begun = true;
    return lg_directions_growth(tangent, e->from, e->values);
}

static int compare_falling(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

int lg_exponents_finish(lg_exponents *e, lg_directions *tangent)
{
    lg_motion *motion = tangent->motion;
    if (!e->has_begun) {
        return LG_FAIL(&motion->error, LG_FAILED,
                       "the motion ended before its exponents were averaged, from t = %g", e->from);
    }
    for (int l = 0; l < e->count; l++) {
        bool is_wiped = (tangent->wiped[l] - e->from) * motion->progress.direction > 0;
        double growth = is_wiped ? -INFINITY : tangent->growth[l] - e->values[l];
        e->values[l] = growth / fabs(motion->progress.t - e->from);
    }
    qsort(e->values, (size_t)e->count, sizeof *e->values, compare_falling);
    return LG_OK;
}
