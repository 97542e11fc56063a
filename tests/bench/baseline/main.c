/* The yardstick of `make bench`: each problem as a careful person would program it in C, reduced
 * on paper and compiled for this processor. It has no constraints, events or dense output.
 *
 * `baseline WORKLOAD` prints the seconds that one solution takes, then the answer.
 */
#include "equations.h"
#include "steppers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct workload {
    const char *name;
    void (*solve)(double tolerance, double answer[2]);
    double goal;         /* the distance allowed from the exact answer */
    bool answer_is_zero; /* the answer is itself an error */
} workload;

static void solve_bead(double tolerance, double answer[2])
{
    double y[2] = {1, 0};
    dop853(bead, 2, 1, y, 100, tolerance);
    answer[0] = y[0];
    answer[1] = y[0] * y[0];
}

static void hang_chain(int links, double *y)
{
    for (int i = 0; i < links; i++) {
        y[i] = sin(0.5);
        y[links + i] = -cos(0.5);
        y[2 * links + i] = y[3 * links + i] = 0;
    }
}

static void find_tip(int links, const double *y, double tip[2])
{
    tip[0] = tip[1] = 0;
    for (int i = 0; i < links; i++) {
        tip[0] += y[i];
        tip[1] += y[links + i];
    }
}

static void solve_pendulum(double tolerance, double answer[2])
{
    double y[4 * LINKS];
    hang_chain(LINKS, y);
    dop853(pendulum, 4 * LINKS, 1, y, 5, tolerance);
    find_tip(LINKS, y, answer);
}

static void solve_four_bar(double tolerance, double answer[2])
{
    double y[2] = {0, 0};
    dop853(four_bar, 2, 1, y, 10, tolerance);
    answer[0] = y[0];
    answer[1] = 0;
}

static double double_pendulum_energy(const double *y)
{
    double upper = y[0], lower = y[LANES], w0 = y[2 * LANES], w1 = y[3 * LANES];
    return w0 * w0 + w1 * w1 / 2 + w0 * w1 * cos(lower - upper) - g * (2 * cos(upper) + cos(lower));
}

static void solve_sweep(double tolerance, double answer[2])
{
    enum { SIDE = 64 };
    answer[0] = answer[1] = 0;
    for (int first = 0; first < SIDE * SIDE; first += LANES) {
        double y[4 * LANES] = {0}, energy[LANES];
        for (int k = 0; k < LANES; k++) {
            int row = (first + k) / SIDE, column = (first + k) % SIDE;
            y[k] = -2 + 4.0 * row / (SIDE - 1);
            y[LANES + k] = -2 + 4.0 * column / (SIDE - 1);
            energy[k] = double_pendulum_energy(y + k);
        }
        dop853(double_pendulums, 4, LANES, y, 10, tolerance);
        for (int k = 0; k < LANES; k++) {
            answer[0] = fmax(answer[0], fabs(double_pendulum_energy(y + k) - energy[k]));
        }
    }
}

static double now(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* The loosest tolerance, by half decades, that meets the goal twice running; 0 if none does. */
static double loosest_tolerance(const workload *work, const double exact[2])
{
    double looser = 0;
    for (int half_decades = 10; half_decades <= 28; half_decades++) {
        double tolerance = pow(10, -half_decades / 2.0), answer[2];
        work->solve(tolerance, answer);
        if (hypot(answer[0] - exact[0], answer[1] - exact[1]) > work->goal) {
            looser = 0;
        } else if (looser == 0) {
            looser = tolerance;
        } else {
            return looser;
        }
    }
    return 0;
}

static int time_to_accuracy(const workload *work)
{
    double exact[2] = {0, 0}, answer[2], least = 1e9;
    if (!work->answer_is_zero) {
        work->solve(1e-15, exact);
    }
    double tolerance = loosest_tolerance(work, exact), began = now();
    for (int calls = 0; tolerance > 0 && (calls < 3 || now() - began < 0.3); calls++) {
        double before = now();
        work->solve(tolerance, answer);
        least = fmin(least, now() - before);
    }
    printf("%.6g %.17g %.17g\n", least, exact[0], exact[1]);
    return tolerance > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int time_chain(int links, int steps)
{
    static double y[4 * MOST_LINKS];
    double least = 1e9, tip[2];
    if (links < 1 || links > MOST_LINKS) {
        return EXIT_FAILURE;
    }
    for (int calls = 0; calls < 5; calls++) {
        hang_chain(links, y);
        double before = now();
        for (int i = 0; i < steps; i++) {
            rk4_chain_step(links, y, 1e-4);
        }
        least = fmin(least, now() - before);
    }
    find_tip(links, y, tip);
    printf("%.6g %.17g %.17g\n", least, tip[0], tip[1]);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const workload workloads[] = {
        {"bead", solve_bead, 1e-8, false},
        {"pendulum", solve_pendulum, 1e-8, false},
        {"four_bar", solve_four_bar, 1e-6, false},
        {"sweep", solve_sweep, 1e-6, true},
    };
    if (argc == 4 && strcmp(argv[1], "chain") == 0) {
        return time_chain((int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10));
    }
    for (size_t i = 0; argc == 2 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) == 0) {
            return time_to_accuracy(&workloads[i]);
        }
    }
    fputs("usage: baseline bead | pendulum | four_bar | sweep | chain LINKS STEPS\n", stderr);
    return EXIT_FAILURE;
}
