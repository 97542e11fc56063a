/* The life of an lg_dynamics, and the changes of its modes. */
#include "dynamics/switches.h"

#include "linear/vector.h"

#include <stdlib.h>

int lg_dynamics_init(lg_dynamics *d, const lg_system *system, lg_error *error)
{
    *d = (lg_dynamics){.system = system, .error = error};
    d->scale = (lg_scales){system, 1, LG_TAKE(&d->pool, double, system->velocities)};
    d->equations.fixed_matrix =
        LG_TAKE(&d->pool, double, lg_pattern_entries(&system->structure->pattern));
    d->equations.fixed_vector = LG_TAKE(&d->pool, double, system->structure->size);
    bool ok = lg_banks_init(&d->banks, system, &d->pool, error) &&
              lg_rows_init(&d->rows, &d->banks, &d->pool) &&
              lg_sliding_init(&d->sliding, system, &d->pool) && lg_equations_reserve(d) &&
              lg_massless_init(d);
    return ok ? LG_OK : lg_no_memory(error);
}

void lg_dynamics_release(lg_dynamics *d)
{
    free(d->equations.matrix.at);
    free(d->equations.vector.at);
    free(d->work.solution.at);
    free(d->work.targets.at);
    free(d->work.omit.at);
    free(d->work.iterates.at);
    lg_stiffness_release(&d->massless.stiffness);
    lg_sliding_release(&d->sliding);
    lg_rows_release(&d->rows);
    lg_banks_release(&d->banks);
    lg_pool_clear(&d->pool);
    *d = (lg_dynamics){0};
}

size_t lg_dynamics_bytes(const lg_dynamics *dynamics)
{
    const lg_saddle *saddle = &dynamics->rows.joints.saddle;
    return 2 * dynamics->pool.bytes + saddle->pool.bytes + saddle->factor.pool.bytes;
}

void lg_dynamics_serialize(lg_dynamics *d, lg_archive *archive)
{
    const lg_system *system = d->system;
    LG_SERIALIZE(archive, d->scale.length);
    LG_SERIALIZE_ARRAY(archive, d->banks.data + LG_DATA_PARAMETERS,
                       system->data_count - LG_DATA_PARAMETERS);
    LG_SERIALIZE_ARRAY(archive, d->banks.multipliers + system->row_count,
                       system->multiplier_count - system->row_count);
    lg_rows_serialize(&d->rows, archive);
    lg_sliding_serialize(&d->sliding, system, lg_held(d), archive);
    if (archive->loading) {
        lg_scales_set(&d->scale, d->scale.length);
        lg_rows_omit(&d->rows);
        lg_equations_update(d, true);
    }
}

void lg_dynamics_refresh(lg_dynamics *dynamics, double t, const double *y)
{
    lg_dynamics_hold_switches(dynamics, t, y);
    lg_rows_omit(&dynamics->rows);
    lg_equations_update(dynamics, true);
    dynamics->epoch++;
}

void lg_dynamics_fit_scale(lg_dynamics *d, double t, const double *y, double duration)
{
    if (d->system->model_length == 0) {
        lg_dynamics_evaluate(d, &d->rows.joints, t, y, d->banks.rate);
        lg_scales_fit_travel(&d->scale, y, d->equations.matrix.at, d->equations.vector.at,
                             duration);
    }
}

int lg_dynamics_reset(lg_dynamics *dynamics, double t, const double *y)
{
    const lg_system *system = dynamics->system;
    lg_scales_fit(&dynamics->scale, y);
    lg_clear(system->data_count - system->weight_offset,
             dynamics->banks.data + system->weight_offset);
    lg_banks_look(&dynamics->banks, t, y);
    lg_banks_hold_switches(&dynamics->banks);
    lg_sliding_reset(&dynamics->sliding, system, lg_held(dynamics));
    lg_rows_reset(&dynamics->rows);
    LG_TRY(lg_dynamics_set_extra(dynamics, NULL));
    lg_dynamics_refresh(dynamics, t, y);
    return LG_OK;
}

int lg_dynamics_set_extra(lg_dynamics *d, const lg_extra_rows *extra)
{
    int own = d->system->row_count;
    d->epoch += extra || d->rows.extra.react;
    lg_clear(d->system->multiplier_count - own, d->banks.multipliers + own);
    bool ok = lg_rows_set_extra(&d->rows, extra) && (!extra || lg_equations_reserve(d));
    if (!ok) {
        lg_rows_set_extra(&d->rows, NULL);
    }
    lg_rows_omit(&d->rows);
    lg_equations_update(d, false);
    return ok ? LG_OK : lg_no_memory(d->error);
}

int lg_dynamics_choose_rows(lg_dynamics *d, double t, const double *y)
{
    if (d->rows.solver->rows == 0) {
        return LG_OK;
    }
    lg_clear(d->system->row_count, d->banks.data + d->system->weight_offset);
    lg_dynamics_evaluate(d, d->rows.solver, t, y, d->banks.rate);
    LG_NEED_MEMORY(d->error, lg_rows_choose(&d->rows, d->equations.matrix.at, &d->scale));
    lg_equations_update(d, false);
    d->epoch++;
    return LG_OK;
}

bool lg_dynamics_note_independence(lg_dynamics *d, double t, const double *y)
{
    if (!lg_rows_seek_independence(&d->rows) ||
        lg_dynamics_factor(d, &d->rows.joints, t, y) != LG_OK ||
        !lg_rows_note_independence(&d->rows)) {
        return false;
    }
    lg_equations_update(d, false);
    d->epoch++;
    return true;
}
