/* Random problems of contact, with redundant rows: each is solved, and the solution obeys the laws
 * as cone.h states them. */
#include "contact/cone.h"

#include "linear/vector.h"
#include "support.h"

enum { MOST_ROWS = 30, MOST_FREEDOMS = 12 };

/* Every normal leans along the first freedom, so that no problem is wedged. */
static void draw_rows(double g[][MOST_FREEDOMS], int rows, int slips, int freedoms, uint64_t *seed)
{
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < freedoms; j++) {
            g[i][j] = 2 * uniform(seed) - 1;
        }
        g[i][0] = i % (1 + slips) == 0 ? 0.2 : 0;
    }
}

static bool draw(lg_cone_problem *p, int cones, int slips, double friction, uint64_t *seed)
{
    int n = cones * (1 + slips), freedoms = 2 + (int)(uniform(seed) * (MOST_FREEDOMS - 2));
    double g[MOST_ROWS][MOST_FREEDOMS], v[MOST_FREEDOMS], mass[MOST_FREEDOMS];
    if (!LG_RESERVE(p->cones, cones)) {
        return false;
    }
    p->size = n;
    p->cones.count = cones;
    for (int c = 0; c < cones; c++) {
        p->cones.at[c] = (lg_cone){.first = c * (1 + slips), .normals = 1, .slips = slips, .to = n};
    }
    lg_cone_measure(p);
    if (!lg_cone_reserve(p)) {
        return false;
    }
    lg_clear(n, p->x);
    draw_rows(g, n, slips, freedoms, seed);
    for (int j = 0; j < freedoms; j++) {
        v[j] = 2 * uniform(seed) - 1 - (j == 0);
        mass[j] = pow(10, 2 * uniform(seed));
    }
    for (int i = 0; i < n; i++) {
        p->b[i] = lg_dot(freedoms, g[i], v);
        for (int k = 0; k < n; k++) {
            p->w[i * n + k] = 0;
            for (int j = 0; j < freedoms; j++) {
                p->w[i * n + k] += g[i][j] * g[k][j] / mass[j];
            }
        }
    }
    for (int c = 0; c < cones; c++) {
        lg_cone cone = p->cones.at[c];
        cone.friction = friction * uniform(seed);
        for (int i = cone.first; i <= cone.first + slips; i++) {
            cone.scale = lg_larger(cone.scale, p->w[i * n + i]);
        }
        p->cones.at[c] = cone;
    }
    return true;
}

/* The largest breach of a law, as a rate. */
static double breach(const lg_cone_problem *p)
{
    double worst = 0;
    for (int c = 0; c < p->cones.count; c++) {
        lg_cone cone = p->cones.at[c];
        const double *x = p->x + cone.first;
        double u[3] = {0};
        for (int k = 0; k <= cone.slips; k++) {
            int i = cone.first + k;
            u[k] = p->b[i] + lg_dot(p->size, p->w + i * p->size, p->x);
        }
        double bound = cone.friction * x[0], slip = lg_length(cone.slips, u + 1);
        worst = fmax(worst, fabs(fmin(x[0] * cone.scale, u[0])));
        worst = fmax(worst, (lg_length(cone.slips, x + 1) - bound) * cone.scale);
        for (int k = 1; slip > 0 && k <= cone.slips; k++) {
            worst = fmax(worst, fmin(slip, fabs(x[k] + bound * u[k] / slip) * cone.scale));
        }
    }
    return worst;
}

int main(int argc, char **argv)
{
    lg_cone_problem problem = {0};
    uint64_t seed = 1;
    long trials = argc > 1 ? strtol(argv[1], NULL, 10) : 600;
    int failures = 0;
    for (int trial = 0; trial < trials; trial++) {
        int slips = trial % 3, cones = 1 + trial / 3 % 8;
        if (!draw(&problem, cones, slips, 1.5, &seed)) {
            return 1;
        }
        bool solved = lg_cone_solve(&problem, false);
        if (!solved || !(breach(&problem) < 1e-8)) {
            printf("trial %d, %d cones of %d slips: %s, breach %g\n", trial, cones, slips,
                   solved ? "solved" : "not solved", breach(&problem));
            failures++;
        }
    }
    lg_cone_release(&problem);
    return failures > 0;
}
