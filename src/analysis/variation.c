#include "analysis/variation.h"

#include "analysis/balance.h"
#include "expr/derive.h"

#include <stdlib.h>

int lg_analysis_poll(lg_model *model, double fraction)
{
    const lg_observer *observer = &model->observer;
    return observer->poll && observer->poll(observer->context, fraction)
               ? LG_FAIL(&model->error, LG_INTERRUPTED, "interrupted")
               : LG_OK;
}

static int derive_kinematics(lg_variation *variation, lg_expr *rates)
{
    const lg_system *system = variation->motion->system;
    for (int i = 0; i < system->positions; i++) {
        rates[i] = lg_ddt(&system->model->graph, system->variables[i]);
    }
    LG_TRY(lg_slopes_init(&variation->kinematics, system, system->positions, rates, LG_VELOCITY));
    for (int k = 0; k < variation->kinematics.rows.count; k++) {
        variation->kinematics_start[variation->kinematics.rows.at[k] + 1]++;
    }
    for (int i = 0; i < system->positions; i++) {
        variation->kinematics_start[i + 1] += variation->kinematics_start[i];
    }
    return LG_OK;
}

int lg_variation_init(lg_variation *variation, lg_motion *motion, unsigned kinds)
{
    const lg_system *system = motion->system;
    lg_graph *graph = &system->model->graph;
    int nv = system->velocities, rows = system->row_count;
    *variation = (lg_variation){.motion = motion,
                                .kinds = kinds | LG_SOLVED,
                                .width = 2 * nv + system->states + system->parameter_count};
    motion->dynamics.error = &system->model->error;
    lg_pool *pool = &variation->pool;
    lg_expr *laws = variation->balances = LG_TAKE(pool, lg_expr, nv + rows);
    lg_expr *gaps = LG_TAKE(pool, lg_expr, rows), *rates = LG_TAKE(pool, lg_expr, rows);
    lg_expr *work = LG_TAKE(pool, lg_expr, system->length);
    variation->kinematics_start = LG_TAKE(pool, int, system->positions + 1);
    variation->contact_force = LG_TAKE(pool, double, nv);
    if (pool->failed) {
        return lg_no_memory(&system->model->error);
    }
    lg_balance_derive(system, false, laws, work);
    for (int j = 0; j < nv; j++) {
        laws[j] = lg_sub(graph, laws[j], work[j]);
    }
    for (int r = 0; r < rows; r++) {
        if (lg_part_acts(system, system->rows[r].part)) {
            gaps[r] = system->rows[r].holonomic ? system->rows[r].value : LG_ZERO;
            rates[r] = lg_balance_row_rate(system, r);
            laws[nv + r] = lg_ddt(graph, rates[r]);
        }
    }
    int bound = kinds & LG_VELOCITY ? rows : 0;
    LG_TRY(lg_slopes_init(&variation->law_slopes, system, nv + rows, laws, variation->kinds));
    LG_TRY(lg_slopes_init(&variation->gap_slopes, system, rows, gaps, kinds));
    LG_TRY(lg_slopes_init(&variation->rate_slopes, system, bound, rates, kinds));
    return derive_kinematics(variation, work);
}

void lg_variation_release(lg_variation *variation)
{
    free(variation->laws.at);
    free(variation->gaps.at);
    free(variation->rates.at);
    lg_slopes_release(&variation->kinematics);
    lg_slopes_release(&variation->law_slopes);
    lg_slopes_release(&variation->gap_slopes);
    lg_slopes_release(&variation->rate_slopes);
    lg_pool_clear(&variation->pool);
}

int lg_variation_column(const lg_variation *variation, lg_place place)
{
    const lg_system *system = variation->motion->system;
    int index = lg_place_index(place), nv = system->velocities;
    switch (lg_place_bank(place)) {
    case LG_BANK_STATE:
        return nv + index - system->positions;
    case LG_BANK_DATA:
        return 2 * nv + system->states + index - LG_DATA_PARAMETERS;
    case LG_BANK_RATE:
        return variation->width + index - system->positions;
    default:
        return variation->width + nv + index;
    }
}

void lg_variation_add(const lg_variation *variation, lg_entries *entries, int row, lg_place place,
                      double value)
{
    int positions = variation->motion->system->positions, i = lg_place_index(place);
    if (lg_place_bank(place) != LG_BANK_STATE || i >= positions) {
        lg_entries_add(entries, row, lg_variation_column(variation, place), value);
        return;
    }
    const lg_slopes *n = &variation->kinematics;
    for (int k = variation->kinematics_start[i]; k < variation->kinematics_start[i + 1]; k++) {
        lg_entries_add(entries, row, lg_place_index(n->places.at[k]) - positions,
                       value * n->values[k]);
    }
}

int lg_variation_read(const lg_variation *variation, lg_slopes *slopes, lg_entries *entries)
{
    lg_dynamics *dynamics = &variation->motion->dynamics;
    LG_TRY(lg_slopes_evaluate(slopes, dynamics));
    for (int k = 0; k < slopes->rows.count; k++) {
        lg_variation_add(variation, entries, slopes->rows.at[k], slopes->places.at[k],
                         slopes->values[k]);
    }
    return entries->failed ? lg_no_memory(dynamics->error) : LG_OK;
}

/* Whether the law is that of a row which is disabled or redundant. */
static bool is_omitted(const lg_variation *variation, int law)
{
    const lg_system *system = variation->motion->system;
    const bool *omit = variation->motion->dynamics.rows.solver->omit;
    int reported = system->multiplier_count - system->row_count;
    int first_reported = system->velocities + system->row_count;
    return law < first_reported ? omit[law]
                                : law >= first_reported + reported && omit[law - reported];
}

static void hold_omitted_rows(lg_variation *variation)
{
    const lg_system *system = variation->motion->system;
    lg_entries *laws = &variation->laws;
    int kept = 0;
    for (int k = 0; k < laws->count; k++) {
        if (!is_omitted(variation, laws->at[k].row)) {
            laws->at[kept++] = laws->at[k];
        }
    }
    laws->count = kept;
    for (int law = system->velocities; law < variation->unknowns; law++) {
        int slot = law - system->velocities;
        bool is_reported = slot >= system->row_count && slot < system->multiplier_count;
        if (is_reported || is_omitted(variation, law)) {
            lg_entries_add(laws, law, variation->width + law, 1);
        }
    }
}

int lg_variation_evaluate(lg_variation *variation)
{
    lg_dynamics *dynamics = &variation->motion->dynamics;
    variation->unknowns = lg_variation_row_law(variation, dynamics->rows.solver->rows);
    variation->laws.count = variation->gaps.count = variation->rates.count = 0;
    LG_TRY(lg_slopes_evaluate(&variation->kinematics, dynamics));
    LG_TRY(lg_variation_read(variation, &variation->law_slopes, &variation->laws));
    LG_TRY(lg_variation_read(variation, &variation->gap_slopes, &variation->gaps));
    LG_TRY(lg_variation_read(variation, &variation->rate_slopes, &variation->rates));
    LG_TRY(lg_variation_add_contacts(variation));
    hold_omitted_rows(variation);
    bool failed = variation->laws.failed || variation->gaps.failed || variation->rates.failed;
    return failed ? lg_no_memory(dynamics->error) : LG_OK;
}
