#include "events/root.h"

#include "linear/vector.h"

#include <float.h>

enum { MOST_ITERATIONS = 200 };

double lg_root(double (*f)(void *context, double x), void *context, lg_bracket bracket)
{
    /* a is the newest point, b the other end of the bracket, and c the point that a replaced. */
    double a = bracket.far, fa = bracket.f_far, b = bracket.near, fb = bracket.f_near;
    double share = fa / (fa - fb);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        double least = (DBL_EPSILON * lg_larger(a, b) + LG_LEAST_SPAN) / fabs(b - a);
        if (least >= 0.5) {
            break;
        }
        double x = a + lg_smaller(lg_larger(share, least), 1 - least) * (b - a), fx = f(context, x);
        bool same_side = (fx < 0) == (fa < 0);
        double c = same_side ? a : b, fc = same_side ? fa : fb;
        if (!same_side) {
            b = a;
            fb = fa;
        }
        a = x;
        fa = fx;
        double xi = (a - b) / (c - b), phi = (fa - fb) / (fc - fb);
        share = 0.5;
        if (phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi) {
            share = fa / (fb - fa) * fc / (fb - fc) +
                    (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb);
        }
    }
    return fa < 0 ? a : b;
}
