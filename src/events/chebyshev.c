#include "events/chebyshev.h"

#include <math.h>
#include <stdbool.h>

enum { SCAN_POINTS = 48, NEWTON_STEPS = 4 };

/* cos(pi k / LG_FINEST_DEGREE), over a quarter turn. */
static const double cosines[LG_FINEST_DEGREE / 2 + 1] = {
    1.0,
    0.9914448613738104,
    0.9659258262890683,
    0.9238795325112867,
    0.8660254037844387,
    0.7933533402912352,
    0.7071067811865476,
    0.6087614290087207,
    0.5,
    0.38268343236508984,
    0.25881904510252074,
    0.1305261922200517,
    0,
};

static double cosine(int k)
{
    k %= 2 * LG_FINEST_DEGREE;
    k = k <= LG_FINEST_DEGREE ? k : 2 * LG_FINEST_DEGREE - k;
    return 2 * k <= LG_FINEST_DEGREE ? cosines[k] : -cosines[LG_FINEST_DEGREE - k];
}

double lg_fit_point(int degree, int k)
{
    return (1 - cosine(k * (LG_FINEST_DEGREE / degree))) / 2;
}

/* The polynomial is sum c[j] T_j(1 - 2 x). Differences of the values make a constant exact. */
void lg_fit_values(lg_fit *fit, int degree, const double *values, int stride)
{
    int step = LG_FINEST_DEGREE / degree;
    fit->degree = degree;
    for (int j = 0; j <= degree; j++) {
        double sum = 0;
        for (int k = 1; k <= degree; k++) {
            sum += (k == degree ? 0.5 : 1) * (values[(long)k * stride] - values[0]) *
                   cosine(j * k * step);
        }
        fit->c[j] = sum * (j == 0 || j == degree ? 1 : 2) / degree;
    }
    fit->c[0] += values[0];
}

/* Clenshaw's recurrence, less the constant term. */
static double variation(const lg_fit *fit, double x)
{
    double u = 1 - 2 * x, last = 0, before = 0;
    for (int j = fit->degree; j > 0; j--) {
        double next = fit->c[j] - before + 2 * u * last;
        before = last;
        last = next;
    }
    return u * last - before;
}

double lg_fit_at(const lg_fit *fit, double x)
{
    return fit->c[0] + variation(fit, x);
}

double lg_fit_mean(const lg_fit *fit)
{
    double mean = 0;
    for (int j = fit->degree / 2 * 2; j >= 0; j -= 2) {
        mean += fit->c[j] / (1 - j * j);
    }
    return mean;
}

double lg_fit_tail(const lg_fit *fit)
{
    return fabs(fit->c[fit->degree]) + fabs(fit->c[fit->degree - 1]);
}

double lg_fit_swing(const lg_fit *fit)
{
    double swing = 0;
    for (int j = 1; j <= fit->degree; j++) {
        swing += fabs(fit->c[j]);
    }
    return swing;
}

/* Newton's method on central differences, from a low point of the scan. */
static double descend(const lg_fit *fit, double sign, double x)
{
    const double h = 1e-5, reach = 1.0 / SCAN_POINTS;
    double start = x;
    for (int i = 0; i < NEWTON_STEPS; i++) {
        double left = variation(fit, x - h), right = variation(fit, x + h);
        double bend = left - 2 * variation(fit, x) + right,
               next = x - h * (right - left) / (2 * bend);
        if (!(sign * bend > 0 && fabs(next - start) <= reach && next > 0 && next < 1)) {
            break;
        }
        x = next;
    }
    return x;
}

double lg_fit_least(const lg_fit *fit, double sign, double *where)
{
    double scan[SCAN_POINTS + 1], least = INFINITY;
    for (int k = 0; k <= SCAN_POINTS; k++) {
        scan[k] = sign * variation(fit, (double)k / SCAN_POINTS);
    }
    *where = 0.5;
    for (int k = 0; k <= SCAN_POINTS; k++) {
        bool at_end = k == 0 || k == SCAN_POINTS;
        bool is_low =
            (k == 0 || scan[k] <= scan[k - 1]) && (k == SCAN_POINTS || scan[k] <= scan[k + 1]);
        double x = (double)k / SCAN_POINTS, lowest = is_low ? descend(fit, sign, x) : x;
        double value = lowest == x ? scan[k] : sign * variation(fit, lowest);
        if (value < least && (!at_end || lowest != x)) {
            least = value;
            *where = lowest;
        }
    }
    return sign * fit->c[0] + least;
}
