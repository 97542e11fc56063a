/* Steps under constant accelerations, as in free flight. They are exact parabolas, and need none of
 * the default integrator's stages. */
#include "sim/loop.h"

/* As fast as an adaptive method grows a step that has no error. */
static const double GROWTH = 6;

bool lg_uniform_may_apply(const lg_setup *setup)
{
    const lg_system *system = setup->plan->system;
    return setup->integrator.ops == &lg_dop853 && system->positions == system->velocities &&
           system->row_count + system->states + system->rotation_count == 0 &&
           !(system->mechanics_depends & (LG_MOVING | LG_HELD));
}

bool lg_uniform_applies(const lg_motion *motion)
{
    return !motion->dynamics.rows.extra.react && lg_uniform_may_apply(motion->setup);
}

void lg_uniform_attempt(const lg_system *system, lg_step *step)
{
    for (int j = 0; j < system->velocities; j++) {
        int position = system->position_of[j], velocity = system->positions + j;
        double gain = step->h * step->dydt[velocity];
        step->y_new[position] = step->y[position] + step->h * (step->y[velocity] + gain / 2);
        step->y_new[velocity] = step->y[velocity] + gain;
    }
    step->h_next = GROWTH * step->h;
}

void lg_uniform_interpolate(const lg_system *system, const lg_step *step, lg_path *path)
{
    path->terms = 3;
    for (int j = 0; j < system->velocities; j++) {
        int position = system->position_of[j], velocity = system->positions + j;
        double *q = path->coefficients + 3 * (size_t)position;
        double *v = path->coefficients + 3 * (size_t)velocity;
        v[0] = step->y[velocity];
        v[1] = step->h * step->dydt[velocity];
        v[2] = 0;
        q[0] = step->y[position];
        q[1] = step->h * v[0];
        q[2] = step->h * v[1] / 2;
    }
}
