#include "analysis/tangent.h"

#include "dynamics/dynamics.h"
#include "linear/vector.h"
#include "sim/loop.h"

#include <float.h>

int lg_tangent_open(lg_tangent *tangent, lg_model *model, const lg_run_options *options)
{
    *tangent = (lg_tangent){0};
    lg_motion *motion = &tangent->state.motion;
    LG_TRY(lg_initial_open(&tangent->state, model, options, LG_NEED_JACOBIAN | LG_NEED_TANGENT));
    LG_TRY(lg_initial_settle(&tangent->state));
    int status = lg_dynamics_reactions(&motion->dynamics, 0, motion->y);
    return lg_initial_report(&tangent->state, lg_without_retry(motion, status));
}

bool lg_tangent_is_small(const lg_tangent *tangent)
{
    const lg_system *system = tangent->state.motion.system;
    return system->velocities + system->states <= LG_MOST_ANALYSED_VELOCITIES;
}

int lg_tangent_check_size(const lg_tangent *tangent, const char *advice)
{
    const lg_system *system = tangent->state.motion.system;
    return lg_tangent_is_small(tangent)
               ? LG_OK
               : LG_FAIL(&system->model->error, LG_INVALID,
                         "the model has %d velocities and states, and the limit for this is %d%s",
                         system->velocities + system->states, LG_MOST_ANALYSED_VELOCITIES, advice);
}

void lg_tangent_close(lg_tangent *tangent)
{
    lg_lu_free(tangent->laws);
    lg_variation_release(&tangent->variation);
    lg_pool_clear(&tangent->pool);
    lg_initial_close(&tangent->state);
}

static void accumulate(lg_tangent *tangent, int column, double value)
{
    tangent->gradient[column] += value;
    tangent->gross[column] += fabs(value);
}

static void find_support(lg_tangent *tangent)
{
    tangent->support_count = 0;
    for (int c = 0; c < tangent->variation.width; c++) {
        if (tangent->gross[c] != 0) {
            tangent->support[tangent->support_count++] = c;
        }
    }
}

/* With the laws J_w dw + J_u du = 0, the row g_w dw + g_u du is (g_w - g_u J_u^-1 J_w) dw. */
void lg_tangent_load(lg_tangent *tangent, const lg_entries *entries, int row)
{
    const lg_variation *variation = &tangent->variation;
    int width = variation->width;
    bool solved = false;
    lg_clear(width, tangent->gradient);
    lg_clear(width, tangent->gross);
    lg_clear(variation->unknowns, tangent->weights);
    for (int k = 0; k < entries->count; k++) {
        lg_entry entry = entries->at[k];
        if (entry.row == row && entry.column < width) {
            accumulate(tangent, entry.column, entry.value);
        } else if (entry.row == row) {
            tangent->weights[entry.column - width] += entry.value;
            solved = true;
        }
    }
    if (solved) {
        lg_lu_solve(tangent->laws, true, tangent->weights);
    }
    for (int k = 0; solved && k < variation->laws.count; k++) {
        lg_entry entry = variation->laws.at[k];
        if (entry.column < width && tangent->weights[entry.row] != 0) {
            accumulate(tangent, entry.column, -tangent->weights[entry.row] * entry.value);
        }
    }
    find_support(tangent);
}

double lg_tangent_along(const lg_tangent *tangent, const double *change)
{
    double sum = 0, gross = 0;
    for (int k = 0; k < tangent->support_count; k++) {
        int c = tangent->support[k];
        if (change[c] != 0) {
            sum += tangent->gradient[c] * change[c];
            gross += tangent->gross[c] * fabs(change[c]);
        }
    }
    return isfinite(gross) && fabs(sum) <= 4 * DBL_EPSILON * gross ? 0 : sum;
}

double lg_tangent_size(const lg_tangent *tangent)
{
    double size = 0;
    for (int k = 0; k < tangent->support_count; k++) {
        size = lg_larger(tangent->gross[tangent->support[k]] * tangent->unit[tangent->support[k]],
                         size);
    }
    return size;
}

/* lg_tangent_pivot among the directions whose origin is a column from `first` to `end` - 1. */
static int pivot_among(const lg_tangent *tangent, int first, int end, double least)
{
    int best = LG_NONE;
    for (int k = 0; k < tangent->count; k++) {
        const lg_direction *direction = &tangent->directions[k];
        if (!direction->claimed && direction->origin >= first && direction->origin < end) {
            double size = fabs(lg_tangent_along(tangent, direction->change));
            best = size > least ? k : best;
            least = lg_larger(size, least);
        }
    }
    return best;
}

int lg_tangent_pivot(const lg_tangent *tangent, double least)
{
    return pivot_among(tangent, 0, tangent->variation.width, least);
}

void lg_tangent_claim(lg_tangent *tangent, int direction)
{
    int width = tangent->variation.width;
    double *own = tangent->directions[direction].change, pivot = lg_tangent_along(tangent, own);
    for (int c = 0; c < width; c++) {
        own[c] /= pivot;
    }
    for (int k = 0; k < tangent->count; k++) {
        double *other = tangent->directions[k].change;
        double share = k == direction ? 0 : lg_tangent_along(tangent, other);
        if (share != 0) {
            lg_add_multiple(width, other, -share, own);
        }
    }
    tangent->directions[direction].claimed = true;
}

/* Imposes the loaded row as a constraint, by eliminating one direction of the positions (first = 0)
 * or of the velocities. If none of those changes the row, it is redundant. */
static void impose(lg_tangent *tangent, int first)
{
    int end = first + tangent->state.motion.system->velocities;
    double size = 0;
    for (int c = first; c < end; c++) {
        size = lg_larger(tangent->gross[c] * tangent->unit[c], size);
    }
    int direction = pivot_among(tangent, first, end, LG_LOOSE_ROW * size);
    if (direction != LG_NONE) {
        lg_tangent_claim(tangent, direction);
        tangent->count--;
        memmove(&tangent->directions[direction], &tangent->directions[direction + 1],
                (size_t)(tangent->count - direction) * sizeof *tangent->directions);
    }
}

/* Turns the loaded rate, G v, into G step. */
static void bind_steps_like_velocities(lg_tangent *tangent)
{
    int nv = tangent->state.motion.system->velocities;
    double *both[] = {tangent->gradient, tangent->gross};
    for (int k = 0; k < 2; k++) {
        lg_copy(nv, both[k], both[k] + nv);
        lg_clear(tangent->variation.width - nv, both[k] + nv);
    }
    find_support(tangent);
}

static int impose_rows(lg_tangent *tangent, bool vibrating)
{
    const lg_motion *motion = &tangent->state.motion;
    const lg_dynamics *d = &motion->dynamics;
    int nv = motion->system->velocities;
    bool binds_steps = vibrating && lg_scales_speed(&d->scale, motion->y) == 0;
    for (int r = 0; r < d->rows.solver->rows; r++) {
        bool solved = !d->rows.solver->omit[nv + r];
        LG_TRY(lg_analysis_poll(motion->system->model, 0));
        /* Impose dropped rows too: one may be redundant only through nonholonomic rows. */
        if (!binds_steps && lg_rows_enabled(&d->rows, r) && lg_rows_holonomic(&d->rows, r) &&
            !lg_rows_is_degenerate(&d->rows, r)) {
            lg_tangent_load(tangent, &tangent->variation.gaps, r);
            impose(tangent, 0);
        }
        if (solved) {
            lg_tangent_load(tangent, &tangent->variation.rates, r);
            impose(tangent, nv);
        }
        if (solved && binds_steps) {
            bind_steps_like_velocities(tangent);
            impose(tangent, 0);
        }
    }
    return LG_OK;
}

/* A natural rate: the speed, or the root of the stiffest ratio of stiffness to mass. */
static double find_frequency(lg_tangent *tangent)
{
    const lg_variation *variation = &tangent->variation;
    const lg_motion *motion = &tangent->state.motion;
    const double *unit = motion->dynamics.scale.unit;
    double stiffness = 0, mass = 0;
    for (int k = 0; k < variation->laws.count; k++) {
        lg_entry entry = variation->laws.at[k];
        if (entry.row < motion->system->velocities) {
            double size = fabs(entry.value) * unit[entry.row] * unit[entry.row];
            stiffness = lg_larger(entry.column == entry.row ? size : 0, stiffness);
            mass = lg_larger(entry.column == variation->width + entry.row ? size : 0, mass);
        }
    }
    double frequency =
        fmax(lg_scales_speed(&motion->dynamics.scale, motion->y), sqrt(stiffness / mass));
    return frequency > 0 && isfinite(frequency) ? frequency : 1;
}

static void set_units(lg_tangent *tangent)
{
    const lg_motion *motion = &tangent->state.motion;
    const lg_system *system = motion->system;
    int nv = system->velocities;
    tangent->frequency = find_frequency(tangent);
    for (int j = 0; j < nv; j++) {
        tangent->unit[j] = motion->dynamics.scale.unit[j];
        tangent->unit[nv + j] = motion->dynamics.scale.unit[j] * tangent->frequency;
    }
    for (int i = 0; i < system->states; i++) {
        double value = fabs(motion->y[system->positions + nv + i]);
        tangent->unit[2 * nv + i] = value > 0 ? value : 1;
    }
}

static void add_direction(lg_tangent *tangent, int column, double size)
{
    double *change = LG_TAKE(&tangent->pool, double, tangent->variation.width);
    if (change) {
        change[column] = size;
        tangent->directions[tangent->count++] = (lg_direction){change, column, false};
    }
}

/* The directions of the inputs, then those of their first rates and of their second. */
static int add_inputs(lg_tangent *tangent, int count, const lg_expr *inputs)
{
    lg_variation *variation = &tangent->variation;
    const lg_system *system = tangent->state.motion.system;
    double **changes = LG_TAKE(&tangent->pool, double *, LG_INPUT_ORDERS *count);
    for (int k = 0; changes && k < LG_INPUT_ORDERS * count; k++) {
        changes[k] = LG_TAKE(&tangent->pool, double, variation->width);
        tangent->directions[tangent->count++] = (lg_direction){changes[k], LG_NONE, true};
    }
    LG_NEED_MEMORY(&system->model->error, changes && !tangent->pool.failed);
    LG_TRY(lg_inputs_spread(variation, count, inputs, changes));
    for (int k = count; k < LG_INPUT_ORDERS * count; k++) {
        lg_copy(system->parameter_count,
                changes[k] + lg_variation_parameter(variation, 0, k / count),
                changes[k % count] + lg_variation_parameter(variation, 0, 0));
    }
    return LG_OK;
}

static int lay_out_basis(lg_tangent *tangent, int input_count, const lg_expr *inputs, int columns)
{
    lg_model *model = tangent->state.setup.model;
    lg_pool *pool = &tangent->pool;
    tangent->directions = LG_TAKE(pool, lg_direction, LG_INPUT_ORDERS * input_count + columns);
    LG_NEED_MEMORY(&model->error, !pool->failed);
    LG_TRY(input_count > 0 ? add_inputs(tangent, input_count, inputs) : LG_OK);
    for (int c = 0; c < columns; c++) {
        add_direction(tangent, c, tangent->unit[c]);
    }
    return pool->failed ? lg_no_memory(&model->error) : LG_OK;
}

static void warn_of_clocks(const lg_model *model)
{
    for (const lg_event *event = model->events.at; event < model->events.at + model->events.count;
         event++) {
        const lg_action *action = &event->action;
        lg_part_info part = lg_part_describe(model, event->part);
        if (event->every != LG_NONE && part.enabled && !event->once &&
            (action->function ||
             action->set_count + action->enable_count + action->disable_count > 0)) {
            lg_model_warn(model,
                          "the clock '%s' is left out: what its action sets is held constant, so "
                          "the loop of a sampled controller is open",
                          part.name);
        }
    }
}

int lg_tangent_differentiate(lg_tangent *tangent, bool has_inputs)
{
    lg_variation *variation = &tangent->variation;
    lg_model *model = tangent->state.setup.model;
    lg_pool *pool = &tangent->pool;
    unsigned kinds = LG_POSITION | LG_VELOCITY | LG_STATE | (has_inputs ? LG_PARAMETER : 0);
    lg_dynamics *dynamics = &tangent->state.motion.dynamics;
    dynamics->error = dynamics->banks.error = &model->error;
    variation->moves_parameters = has_inputs;
    LG_TRY(lg_variation_evaluate(variation, dynamics, kinds));
    LG_TRY(has_inputs ? lg_inputs_add_rates(variation) : LG_OK);
    warn_of_clocks(model);
    tangent->unit = LG_TAKE(pool, double, variation->width);
    tangent->gradient = LG_TAKE(pool, double, variation->width);
    tangent->gross = LG_TAKE(pool, double, variation->width);
    tangent->support = LG_TAKE(pool, int, variation->width);
    tangent->weights = LG_TAKE(pool, double, variation->unknowns);
    LG_NEED_MEMORY(&model->error, !pool->failed);
    set_units(tangent);
    return LG_OK;
}

int lg_tangent_factor(lg_tangent *tangent)
{
    const lg_variation *v = &tangent->variation;
    lg_error *error = &tangent->state.setup.model->error;
    int status = tangent->laws ? LG_OK : lg_lu_new(&v->laws, v->width, v->unknowns, &tangent->laws);
    if (status == LG_OK) {
        return LG_OK;
    }
    lg_lu_free(tangent->laws);
    tangent->laws = NULL;
    return status == LG_RETRY ? LG_FAIL(error, LG_FAILED,
                                        "the equations have no derivative at the initial "
                                        "state: it is a singular position")
                              : lg_no_memory(error);
}

int lg_tangent_span(lg_tangent *tangent, int input_count, const lg_expr *inputs, bool vibrating)
{
    const lg_system *system = tangent->state.motion.system;
    int columns = 2 * system->velocities + (vibrating ? 0 : system->states);
    LG_TRY(lg_tangent_factor(tangent));
    LG_TRY(lay_out_basis(tangent, input_count, inputs, columns));
    return impose_rows(tangent, vibrating);
}
