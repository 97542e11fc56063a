/* The benchmarks' equations, reduced on paper to dy/dt = f(y). */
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

/* n unit links and unit masses. y holds the x and the y of the links' directions u, then their
 * rates. With c_i = u_i . u_(i-1), the tensions solve a tridiagonal system:
 *     d_i T_i - c_i T_(i-1) - c_(i+1) T_(i+1) = |u_i'|^2,
 *     u_i'' = T_(i-1) u_(i-1) - d_i T_i u_i + T_(i+1) u_(i+1),
 * where d_i = 2, except that d_0 = 1, and gravity acts as a hanging link above with T = g. */
INLINE void chain(int n, const double *restrict y, double *restrict rate)
{
    static double ratio[MOST_LINKS], reduced[MOST_LINKS];
    const double *ux = y, *uy = y + n, *vx = y + 2 * n, *vy = y + 3 * n;
    double *ax = rate + 2 * n, *ay = rate + 3 * n;
    double c = -uy[0], tension = g, inverse = 1;
    for (int i = 0; i < n; i++) {
        reduced[i] = tension = (vx[i] * vx[i] + vy[i] * vy[i] + c * tension) * inverse;
        c = i + 1 < n ? ux[i] * ux[i + 1] + uy[i] * uy[i + 1] : 0;
        ratio[i] = c * inverse;
        inverse = 1 / (2 - c * ratio[i]);
    }
    /* Up from the tip: the pull of link i, less that of the link below, accelerates mass i. */
    double below_x = 0, below_y = 0, lower_x = 0, lower_y = 0;
    for (int i = n - 1; i >= 0; i--) {
        tension = reduced[i] + ratio[i] * tension;
        double mass_x = below_x - tension * ux[i], mass_y = below_y - tension * uy[i];
        if (i + 1 < n) {
            ax[i + 1] = lower_x - mass_x;
            ay[i + 1] = lower_y - mass_y;
        }
        below_x = tension * ux[i];
        below_y = tension * uy[i];
        lower_x = mass_x;
        lower_y = mass_y;
    }
    ax[0] = lower_x;
    ay[0] = lower_y - g;
    for (int i = 0; i < 2 * n; i++) {
        rate[i] = y[2 * n + i];
    }
}

INLINE void pendulum(const double *y, double *rate)
{
    chain(LINKS, y, rate);
}

/* The chain of two links in angles, for LANES pendulums side by side. A cosine is written as a
 * sine, since the compiler would otherwise fuse the two into a call that it cannot vectorize. */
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
