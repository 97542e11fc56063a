#include "integrate/stiff_scale.h"

#include "dynamics/dynamics.h"
#include "linear/vector.h"

#include <float.h>

static const double ROUNDING = 16 * DBL_EPSILON;
/* The largest fraction of the speed that may count as rounding error near a singular position. */
static const double MOST_BLUR = 1e-8;
/* One random sample may miss the stiff direction, so the noise decays by this for each attempt. */
static const double FADING = 0.75;

void lg_stiff_scale_init(lg_stiff_scale *scale, const lg_problem *problem, double tolerance,
                         lg_resolvent *resolvent, lg_stiff_memory *memory, lg_pool *pool)
{
    *scale = (lg_stiff_scale){.problem = problem,
                              .resolvent = resolvent,
                              .memory = memory,
                              .depth = lg_smaller(lg_larger(1e-13 / tolerance, 1e-8), 1),
                              .allowed = LG_TAKE(pool, double, problem->length),
                              .sizes = LG_TAKE(pool, double, problem->length),
                              .plain = LG_TAKE(pool, double, problem->length)};
}

/* The velocity error from rounding of the constraint loads that lg_resolvent's `lack` leaves. */
static double noise_of_loads(const lg_resolvent *resolvent, double h)
{
    const lg_dynamics *dynamics = resolvent->dynamics;
    double pace = 0;
    for (int j = 0; j < dynamics->system->velocities && dynamics->rows.solver->rows > 0; j++) {
        double mass = resolvent->matrix.at[j] * dynamics->scale.unit[j];
        pace = lg_larger(mass > 0 ? resolvent->loads[j] / mass : 0, pace);
    }
    return ROUNDING * fabs(h) * pace *
           (dynamics->report.cancellation < LG_CANCELLATION_LIMIT ? 1e-4 : 1);
}

/* Rounding errors reach the velocities from the positions, through stiff springs, and from the
 * forces, through long steps. Their size is estimated from the response to random errors. */
void lg_stiff_scale_begin(lg_stiff_scale *scale, const lg_step *step, double *side)
{
    const lg_problem *problem = scale->problem;
    const lg_dynamics *dynamics = scale->resolvent->dynamics;
    lg_stiff_memory *memory = scale->memory;
    double rate = ROUNDING * scale->resolvent->shifts.real;
    lg_clear(scale->resolvent->pencil.size, side);
    for (int i = 0, j = -problem->positions; j < problem->velocities; i++, j++) {
        memory->draws = memory->draws * 6364136223846793005U + 1;
        double size = j < 0 ? rate * step->y[i] : ROUNDING * scale->resolvent->loads[j];
        side[i] = memory->draws >> 63U ? size : -size;
    }
    lg_resolvent_solve_real(scale->resolvent, side);
    memory->noise = lg_larger(memory->noise > DBL_MIN ? FADING * memory->noise : 0,
                              noise_of_loads(scale->resolvent, step->h));
    for (int j = 0; j < problem->velocities; j++) {
        double size = fabs(side[problem->positions + j]) / dynamics->scale.unit[j];
        memory->noise = isfinite(size) ? lg_larger(size, memory->noise) : memory->noise;
    }
    scale->speed = lg_scales_speed(&dynamics->scale, step->y);
    scale->cancellation = dynamics->report.cancellation;
}

/* The host's allowance includes the rates' rounding over the whole step. A stiff state damps that,
 * so it is divided by 1 + |h J[i][i]|. A state that has decayed keeps two correct digits, since its
 * sign may decide stability. */
void lg_stiff_scale_update(lg_stiff_scale *scale, const lg_step *step)
{
    const lg_problem *problem = scale->problem;
    int first = problem->positions + problem->velocities;
    const double *seen = (const double *)(scale->memory + 1);
    lg_copy(first, scale->sizes, step->y_new);
    for (int i = first; i < problem->length; i++) {
        scale->sizes[i] = lg_larger(fabs(step->y_new[i]), seen[i - first]);
    }
    problem->allowance(problem->host, step->h, scale->sizes, scale->allowed);
    problem->allowance(problem->host, 0, scale->sizes, scale->plain);
    for (int i = first; i < problem->length; i++) {
        double plain = scale->plain[i];
        double decay = fabs(step->h) * lg_resolvent_decay(scale->resolvent, i);
        double digits = 0.01 * (fabs(step->y[i]) + fabs(step->y_new[i])) + scale->depth * plain;
        scale->allowed[i] = lg_smaller(plain, digits) + (scale->allowed[i] - plain) / (1 + decay);
    }
}

double lg_stiff_scale_measure(const lg_stiff_scale *scale, const double *x, double part)
{
    const lg_problem *problem = scale->problem;
    const double *unit = scale->resolvent->dynamics->scale.unit;
    double blur = scale->speed * lg_smaller(ROUNDING * scale->cancellation, MOST_BLUR);
    double noise = (scale->memory->noise + blur) / part, largest = 0, sum = 0;
    for (int i = 0, j = -problem->positions; i < problem->length; i++, j++) {
        double further = j >= 0 && j < problem->velocities ? noise * unit[j] : 0;
        largest = lg_larger(fabs(x[i]) / (scale->allowed[i] + further), largest);
        sum += x[i];
    }
    return isfinite(sum) ? largest : INFINITY;
}

/* A state that starts from 0 as a high power of time has the same relative error in a step of any
 * length. It is judged against the size that the first trial gave it. */
void lg_stiff_scale_refuse(lg_stiff_scale *scale, const lg_step *step, const double *error)
{
    const lg_problem *problem = scale->problem;
    int first = problem->positions + problem->velocities;
    double *seen = (double *)(scale->memory + 1);
    for (int i = first; i < problem->length; i++) {
        double size = fabs(step->y_new[i]);
        if (step->y[i] == 0 && seen[i - first] == 0 && fabs(error[i]) < size) {
            seen[i - first] = size;
        }
    }
}
