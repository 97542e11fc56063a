/* The impulses of one cluster, under Newton's restitution and Coulomb's friction together.
 *
 * Those two laws can add energy, with friction or with several contacts. Where they would, all the
 * restitutions are scaled down until they do not. Located impacts and time steps both obey this. */
#include "contact/state.h"

/* The halvings of the factor on the restitutions, in exact contact and in time stepping. */
enum { BISECTIONS = 50, STEPPED_BISECTIONS = 10 };
/* In a time step, a cluster of n points gets max(SWEEPS, VISITS / n) sweeps. A fine step that is
 * then still more than LG_ROUGHLY tolerances off gets up to MOST_SWEEPS more. */
enum { SWEEPS = 16, VISITS = 200, MOST_SWEEPS = 2000 };
/* Where sweeps stall, as in a tall stack, Newton's method takes over within a budget of
 * multiplications. Each step adds STEP_BUDGET for each point, about half the cost of its sweeps,
 * and the budget holds at most SAVED_STEPS such additions. A solve is priced at FACTORIZATIONS. */
static const double FACTORIZATIONS = 6, STEP_BUDGET = 100, SAVED_STEPS = 2000;
/* A stack needs solves in consecutive steps: one to stop it, and more to find the forces that hold
 * it. So the first is made only if the budget covers this many. */
static const double SOLVES_IN_A_ROW = 4;

/* Improves the sweeps' impulses by Newton's method, and sets `miss` to 0 if that converges. A fine
 * step and a run's first step may cost a full budget, and are not charged. */
static int polish(lg_contacts *contacts, int cluster, double *miss)
{
    lg_stepper *stepper = &contacts->stepper;
    double work, full = SAVED_STEPS * STEP_BUDGET * lg_cluster_size(contacts, cluster);
    LG_TRY(lg_cluster_order(contacts, cluster, &work));
    bool is_needed = contacts->fine || stepper->steps == 0;
    double solves = stepper->steps - stepper->polished > 1 ? SOLVES_IN_A_ROW : 1;
    if (FACTORIZATIONS * work > (is_needed ? full : stepper->budget / solves)) {
        return LG_OK;
    }
    stepper->polished = stepper->steps;
    LG_TRY(lg_cluster_prepare(contacts, cluster, false));
    *miss = lg_cluster_solve(contacts, cluster, true) ? 0 : *miss;
    stepper->budget -= is_needed ? 0 : work * contacts->clusters.problem.factorizations;
    return LG_OK;
}

/* Solves a cluster in time stepping. `miss` is the error that is left, in tolerances. */
static int iterate(lg_contacts *contacts, int cluster, double *miss)
{
    int count = lg_cluster_size(contacts, cluster);
    *miss = lg_sweeps_solve(contacts, 1, VISITS / count > SWEEPS ? VISITS / count : SWEEPS);
    for (int k = 0; k < count; k++) { /* no impulse holds back what the joints drive */
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        if (point->first == 0 && point->response.mobility[0] == 0 &&
            -point->problem.plastic_bias > LG_ROUGHLY * point->problem.tolerance) {
            *miss = lg_larger(-point->problem.plastic_bias / point->problem.tolerance, *miss);
            return LG_OK;
        }
    }
    LG_TRY(*miss > 1 ? polish(contacts, cluster, miss) : LG_OK);
    if (contacts->fine && *miss > LG_ROUGHLY) {
        *miss = lg_sweeps_solve(contacts, LG_ROUGHLY, MOST_SWEEPS);
    }
    return LG_OK;
}

void lg_bounce_add_budget(lg_contacts *contacts)
{
    double added = STEP_BUDGET * contacts->points.list.count;
    double budget = contacts->stepper.steps == 0 ? INFINITY : contacts->stepper.budget + added;
    contacts->stepper.budget = lg_smaller(budget, SAVED_STEPS * added);
}

/* Solves a cluster with all its restitutions multiplied by `factor`. */
static int solve(lg_contacts *contacts, int cluster, const lg_bounce *bounce, double factor,
                 double *miss)
{
    int count = lg_cluster_size(contacts, cluster);
    for (int k = 0; k < count; k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        point->problem.bias[0] =
            point->problem.plastic_bias +
            factor * point->restitution * lg_smaller(bounce->direction * point->rate[0], 0);
    }
    if (contacts->stepped) {
        return iterate(contacts, cluster, miss);
    }
    *miss = lg_cluster_solve(contacts, cluster, false) ? 0 : INFINITY;
    return LG_OK;
}

/* Impulses P change the energy by P . (u- + u+) / 2. The rates u are relative to the obstacles, so
 * this excludes the work of those that move. The gain that is allowed is the solver's error, plus
 * the (h a)^2 / 8 for a unit of mass that a time step's own forces may add. */
static bool gains_energy(lg_contacts *contacts, int cluster, double direction)
{
    double *motion = contacts->clusters.motion, gain = 0, allowed = 0;
    int count = lg_cluster_size(contacts, cluster);
    for (int k = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < point->end; r++) {
            lg_point_move(&contacts->response, point, r, point->force[r], motion);
        }
    }
    for (int k = 0; k < count; k++) {
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        for (int r = point->first; r < point->end; r++) {
            double before = direction * point->rate[r], mobility = point->response.mobility[r];
            double free = r == 0 ? point->problem.plastic_bias : point->problem.bias[r];
            gain += point->force[r] *
                    (before + free + lg_point_read(&contacts->points, point, r, motion)) / 2;
            allowed +=
                fabs(point->force[r]) *
                (1e-13 * fabs(before) + (contacts->stepped ? 10 * point->problem.tolerance : 0));
            allowed += mobility > 0 ? (free - before) * (free - before) / (8 * mobility) : 0;
        }
    }
    for (int k = 0; k < count; k++) {
        lg_point_unmove(&contacts->response, lg_cluster_point(contacts, cluster, k), motion);
    }
    return gain > allowed;
}

static int try_factor(lg_contacts *contacts, int cluster, const lg_bounce *bounce, double factor,
                      double *miss, bool *admissible)
{
    LG_TRY(solve(contacts, cluster, bounce, factor, miss));
    *admissible = isfinite(*miss) && !gains_energy(contacts, cluster, bounce->direction);
    return LG_OK;
}

int lg_cluster_bounce(lg_contacts *contacts, int cluster, const lg_bounce *bounce, double *miss)
{
    bool bounces = false, admissible = false;
    for (int k = 0; k < lg_cluster_size(contacts, cluster); k++) {
        lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        point->problem.plastic_bias = point->problem.bias[0];
        bounces |=
            bounce->elastic && point->restitution * bounce->direction * point->rate[0] <
                                   (contacts->stepped ? -LG_ROUGHLY * point->problem.tolerance : 0);
    }
    if (contacts->stepped) {
        LG_NEED_MEMORY(contacts->dynamics->error, lg_sweeps_pack(contacts, cluster, true));
    } else {
        LG_TRY(lg_cluster_pose(contacts, cluster, false));
    }
    LG_TRY(bounces ? try_factor(contacts, cluster, bounce, 1, miss, &admissible) : LG_OK);
    if (admissible) {
        return LG_OK;
    }
    double low = 0, high = 1;
    for (int k = 0; bounces && k < (contacts->stepped ? STEPPED_BISECTIONS : BISECTIONS); k++) {
        double middle = (low + high) / 2;
        LG_TRY(try_factor(contacts, cluster, bounce, middle, miss, &admissible));
        *(admissible ? &low : &high) = middle;
    }
    return admissible ? LG_OK : solve(contacts, cluster, bounce, low, miss);
}
