/* The benchmarks' equations, reduced on paper to dy/dt = f(y) in the fewest coordinates. */
#pragma once

#include <math.h>

#define INLINE static inline __attribute__((always_inline))

enum { LINKS = 12, MOST_LINKS = 10000, LANES = 16 };

static const double g = 9.81;
static const double quarter_turn = 1.57079632679489661923;

/* A bead on y = x^2: (1 + 4 x^2) x'' = -2 x (g + 2 x'^2). */
INLINE void bead(const double *y, double *rate)
{
    rate[0] = y[1];
    rate[1] = -2 * y[0] * (g + 2 * y[1] * y[1]) / (1 + 4 * y[0] * y[0]);
}

/* n unit links and unit masses. With c_i and s_i the cosine and sine of the bend above link i, the
 * tensions solve a tridiagonal system, and
 *     d_i T_i - c_i T_(i-1) - c_(i+1) T_(i+1) = w_i^2,    w_i' = s_(i+1) T_(i+1) - s_i T_(i-1),
 * where d_i = 2, except that d_0 = 1, and gravity acts as a link above with T = g. */
INLINE void chain(int n, const double *y, double *rate)
{
    static double c[MOST_LINKS + 1], s[MOST_LINKS + 1], ratio[MOST_LINKS], above[MOST_LINKS + 2];
    double *tension = above + 1;
    const double *w = y + n;
    s[0] = y[0];
    for (int i = 1; i < n; i++) {
        s[i] = y[i] - y[i - 1];
    }
    for (int i = 0; i < n; i++) {
        c[i] = sin(s[i] + quarter_turn); /* unlike cos beside sin, this is vectorized */
        s[i] = sin(s[i]);
    }
    c[n] = s[n] = tension[n] = 0;
    tension[-1] = g;
    for (int i = 0; i < n; i++) {
        double inverse = i == 0 ? 1 : 1 / (2 - c[i] * ratio[i - 1]);
        ratio[i] = c[i + 1] * inverse;
        tension[i] = (w[i] * w[i] + c[i] * tension[i - 1]) * inverse;
    }
    for (int i = n - 2; i >= 0; i--) {
        tension[i] += ratio[i] * tension[i + 1];
    }
    for (int i = 0; i < n; i++) {
        rate[i] = w[i];
        rate[n + i] = s[i + 1] * tension[i + 1] - s[i] * tension[i - 1];
    }
}

INLINE void pendulum(const double *y, double *rate)
{
    chain(LINKS, y, rate);
}

/* The chain of two links in closed form, for LANES pendulums side by side. */
INLINE void double_pendulums(const double *restrict y, double *restrict rate)
{
    for (int k = 0; k < LANES; k++) {
        double upper = y[k], bend = y[LANES + k] - upper;
        double w0 = y[2 * LANES + k], w1 = y[3 * LANES + k];
        double c = sin(bend + quarter_turn), s = sin(bend);
        double load = w0 * w0 + g * sin(upper + quarter_turn);
        double lower_tension = (w1 * w1 + c * load) / (2 - c * c);
        rate[k] = w0;
        rate[LANES + k] = w1;
        rate[2 * LANES + k] = s * lower_tension - g * sin(upper);
        rate[3 * LANES + k] = -s * (load + c * lower_tension);
    }
}

/* A four-bar in its crank's angle: I q'' + I' q'^2 / 2 + V' = 0. The loop a + e = base + r of
 * crank, coupler and rocker gives the bars' rates w and their derivatives by q. */
INLINE void four_bar(const double *y, double *rate)
{
    const double base = 4, coupler = 3.5, rocker = 3;
    const double coupler_moment = coupler * coupler * coupler / 3;
    const double rocker_moment = rocker * rocker * rocker / 3;
    double ax = cos(y[0]), ay = sin(y[0]);
    double dx = base - ax, dy = -ay, inverse = 1 / (dx * dx + dy * dy);
    double along = 0.5 + 0.5 * (coupler * coupler - rocker * rocker) * inverse;
    double across = sqrt(coupler * coupler * inverse - along * along);
    double ex = along * dx - across * dy, ey = along * dy + across * dx;
    double rx = ex - dx, ry = ey - dy;

    double per_area = 1 / (ex * ry - ey * rx);
    double a_cross_e = ax * ey - ay * ex, a_dot_e = ax * ex + ay * ey;
    double we = -(ax * ry - ay * rx) * per_area, wr = -a_cross_e * per_area;
    double px = ax + we * we * ex - wr * wr * rx, py = ay + we * we * ey - wr * wr * ry;
    double dwe = (px * rx + py * ry) * per_area, dwr = (px * ex + py * ey) * per_area;

    double inertia =
        1.0 / 3 + coupler * (1 + we * a_dot_e) + coupler_moment * we * we + rocker_moment * wr * wr;
    double half_slope = coupler * (dwe * a_dot_e + we * a_cross_e * (1 - we)) / 2 +
                        coupler_moment * we * dwe + rocker_moment * wr * dwr;
    double weight = g * (ax / 2 + coupler * (ax + we * ex / 2) + rocker * wr * rx / 2);
    rate[0] = y[1];
    rate[1] = -(half_slope * y[1] * y[1] + weight) / inertia;
}
