#include "run/crowd.h"

/* The least and the greatest of a curve, from its values at even places; each has its place among
 * those as its x. Returns how far they may be off: a parabola strays from the curve by a sixteenth
 * of the third differences. */
static double find_extremes(const double *y, lg_vertex *least, lg_vertex *greatest)
{
    int last = LG_LANES - 1, rises = y[last] > y[0];
    *least = (lg_vertex){{rises ? 0 : last, y[rises ? 0 : last]}, 0};
    *greatest = (lg_vertex){{rises ? last : 0, y[rises ? last : 0]}, 0};
    double third = 0, sum = y[0] + y[last];
    for (int l = 1; l < last; l++) {
        double slope = (y[l + 1] - y[l - 1]) / 2, bend = y[l - 1] - 2 * y[l] + y[l + 1];
        third = l > 1 ? lg_larger(fabs(y[l + 1] - y[l - 2] - 3 * (y[l] - y[l - 1])), third) : 0;
        sum += y[l];
        if (fabs(slope) < fabs(bend)) {
            lg_vertex turn = {{l - slope / bend, y[l] - slope * slope / (2 * bend)}, 0};
            *least = turn.at[1] < least->at[1] ? turn : *least;
            *greatest = turn.at[1] > greatest->at[1] ? turn : *greatest;
        }
    }
    return isfinite(sum) ? third / 16 : INFINITY;
}

/* Bounds on the same curve, which are quicker to find: it passes its values by no more than an
 * eighth of their second differences, and twice that is allowed. They are NaN if a value is. */
static lg_reach bound_comb(const double *y)
{
    lg_reach reach = {lg_smaller(y[0], y[LG_LANES - 1]), lg_larger(y[0], y[LG_LANES - 1])};
    double bend = 0, sum = y[0] + y[LG_LANES - 1];
#pragma GCC unroll 8
    for (int l = 1; l < LG_LANES - 1; l++) {
        reach = (lg_reach){lg_smaller(y[l], reach.low), lg_larger(y[l], reach.high)};
        bend = lg_larger(fabs(y[l - 1] + y[l + 1] - 2 * y[l]), bend);
        sum += y[l];
    }
    bend = bend / 4 + (sum - sum); /* which is NaN unless all are finite */
    return (lg_reach){reach.low - bend, reach.high + bend};
}

bool lg_crowd_draw(lg_stroke *stroke, const lg_combed *curve, bool *drawn)
{
    const double *y = curve->y;
    double margin = lg_larger(lg_stroke_pixel(stroke, 1), curve->floor) / 2 - curve->shift;
    *drawn = true;
    if (lg_stroke_column_covers(stroke, curve->to, bound_comb(y), margin)) {
        return true;
    }
    lg_vertex dots[3] = {[2] = {{LG_LANES - 1, y[LG_LANES - 1]}, 0}};
    margin -= find_extremes(y, &dots[0], &dots[1]);
    if (lg_stroke_column_covers(stroke, curve->to, (lg_reach){dots[0].at[1], dots[1].at[1]},
                                margin)) {
        return true;
    }
    *drawn = margin >= 0;
    bool falls = dots[1].at[0] < dots[0].at[0], room = true;
    double spacing = (curve->to - curve->from) / (LG_LANES - 1);
    for (int i = 0; i < 3 && *drawn && room; i++) {
        lg_vertex dot = dots[i < 2 && falls ? 1 - i : i];
        dot.at[0] = dot.time =
            dot.at[0] == LG_LANES - 1 ? curve->to : curve->from + dot.at[0] * spacing;
        room = lg_stroke_add(stroke, dot);
    }
    return room;
}
