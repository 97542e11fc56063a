/* The baseline's integrators. They are inlined, so each problem gets code for its own sizes. */
#pragma once

#include "equations.h"
#include "integrate/dop853_tableau.h"

#include <stdbool.h>

enum { MOST_UNKNOWNS = 4 * LANES };

typedef double stage_rates[DOP853_STAGES][MOST_UNKNOWNS];

INLINE double blend(const double *weights, int count, stage_rates k, int i)
{
    double sum = 0;
#pragma GCC unroll 12
    for (int j = 0; j < count; j++) {
        if (weights[j] != 0) {
            sum += weights[j] * k[j][i];
        }
    }
    return sum;
}

/* Takes y from time 0 to `end`. It holds `lanes` problems of n unknowns, as y[i * lanes + lane].
 * Each has its own step size; one that has arrived takes steps of zero. */
INLINE void dop853(void (*f)(const double *, double *), int n, int lanes, double *y, double end,
                   double tolerance)
{
    stage_rates k;
    double next[MOST_UNKNOWNS], left[LANES], h[LANES];
    for (int lane = 0; lane < lanes; lane++) {
        left[lane] = end;
        h[lane] = 1e-2;
    }
    for (double most_left = end; most_left > 0;) {
        f(y, k[0]);
#pragma GCC unroll 12
        for (int s = 1; s <= DOP853_STAGES; s++) {
            for (int i = 0; i < n * lanes; i += lanes) {
                for (int lane = 0; lane < lanes; lane++) {
                    next[i + lane] =
                        y[i + lane] + h[lane] * blend(DOP853_WEIGHTS[s], s, k, i + lane);
                }
            }
            if (s < DOP853_STAGES) {
                f(next, k[s]);
            }
        }
        double fifth[LANES] = {0}, third[LANES] = {0}, error[LANES];
        for (int i = 0; i < n * lanes; i += lanes) {
            for (int lane = 0; lane < lanes; lane++) {
                double weight = 1 / (1 + fabs(y[i + lane]));
                double e5 = weight * blend(DOP853_ERROR5, DOP853_STAGES, k, i + lane);
                double e3 = weight * blend(DOP853_ERROR3, DOP853_STAGES, k, i + lane);
                fifth[lane] += e5 * e5;
                third[lane] += e3 * e3;
            }
        }
        most_left = 0;
        for (int lane = 0; lane < lanes; lane++) {
            double norm = sqrt(n * (fifth[lane] + 0.01 * third[lane]) + 1e-200);
            error[lane] = h[lane] * fifth[lane] / (tolerance * norm) + 1e-30;
            left[lane] -= error[lane] <= 1 ? h[lane] : 0;
            double growth = fmin(fmax(0.9 / sqrt(sqrt(sqrt(error[lane]))), 0.2), 6);
            h[lane] = fmin(h[lane] * growth, left[lane]);
            most_left = fmax(most_left, left[lane]);
        }
        for (int i = 0; i < n * lanes; i += lanes) {
            for (int lane = 0; lane < lanes; lane++) {
                y[i + lane] = error[lane] <= 1 ? next[i + lane] : y[i + lane];
            }
        }
    }
}

static void rk4_chain_step(int links, double *y, double h)
{
    static double rate[4 * MOST_LINKS], stage[4 * MOST_LINKS], sum[4 * MOST_LINKS];
    chain(links, y, sum);
    for (int i = 0; i < 4 * links; i++) {
        stage[i] = y[i] + h / 2 * sum[i];
    }
    for (int s = 1; s <= 2; s++) {
        chain(links, stage, rate);
        for (int i = 0; i < 4 * links; i++) {
            sum[i] += 2 * rate[i];
            stage[i] = y[i] + h * s / 2 * rate[i];
        }
    }
    chain(links, stage, rate);
    for (int i = 0; i < 4 * links; i++) {
        y[i] += h / 6 * (sum[i] + rate[i]);
    }
}
