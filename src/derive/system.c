/* Where each of a model's variables lives in a system, and the order of building one. */
#include "derive/series.h"
#include "derive/tree.h"

#include "expr/cuts.h"
#include "expr/walk.h"

#include <stdlib.h>

/* Up to this many velocities and rows, and terms, a system is derived as a whole. Up to this much
 * work in its factorization, that is unrolled too. */
enum { SMALL_SYSTEM = 130, SMALL_TERMS = 1000, SMALL_FACTOR = 6000 };

static bool is_present(const lg_system *system, const lg_variable *variable)
{
    return variable->owner >= 0 && variable->owner < system->part_count &&
           system->present[variable->owner];
}

static lg_place *place_of(const lg_system *system, lg_expr variable)
{
    return &system->places.at[system->model->graph.nodes.at[variable].variable];
}

/* Counts the present variables of a kind. With `list`, also lists them and places them from
 * `first`. */
static int place_kind(lg_system *system, lg_kind kind, lg_expr *list, lg_place first)
{
    const lg_graph *graph = &system->model->graph;
    int count = 0;
    for (int i = 0; i < graph->variables.count; i++) {
        const lg_variable *variable = &graph->variables.at[i];
        if (variable->kind == kind && is_present(system, variable)) {
            if (list) {
                list[count] = variable->node;
                system->places.at[i] = first + count;
            }
            count++;
        }
    }
    return count;
}

static void count_everything(lg_system *system, const lg_system_options *options)
{
    const lg_model *model = system->model;
    for (int p = 0; p < system->part_count; p++) {
        system->present[p] = !model->parts.at[p].removed;
        system->row_count += system->present[p] ? model->parts.at[p].row_count : 0;
    }
    system->row_count += system->balance_count + options->hold_count;
    system->positions = place_kind(system, LG_POSITION, NULL, 0);
    system->velocities = place_kind(system, LG_VELOCITY, NULL, 0);
    system->states = place_kind(system, LG_STATE, NULL, 0);
    system->parameter_count = place_kind(system, LG_PARAMETER, NULL, 0);
    system->length = system->positions + system->velocities + system->states;
    system->flag_offset = LG_DATA_PARAMETERS + system->parameter_count;
    system->weight_offset = system->flag_offset + system->part_count;
    system->held_offset = system->data_count = system->weight_offset + system->row_count;
}

static void place_state(lg_system *system)
{
    lg_graph *graph = &system->model->graph;
    int nq = system->positions, nv = system->velocities;
    *place_of(system, system->model->time) = lg_place_in(LG_BANK_DATA, LG_DATA_TIME);
    place_kind(system, LG_PARAMETER, system->parameters,
               lg_place_in(LG_BANK_DATA, LG_DATA_PARAMETERS));
    place_kind(system, LG_POSITION, system->variables, lg_place_in(LG_BANK_STATE, 0));
    place_kind(system, LG_VELOCITY, system->variables + nq, lg_place_in(LG_BANK_STATE, nq));
    place_kind(system, LG_STATE, system->variables + nq + nv, lg_place_in(LG_BANK_STATE, nq + nv));
    for (int j = 0; j < nv; j++) {
        *place_of(system, lg_ddt(graph, system->variables[nq + j])) =
            lg_place_in(LG_BANK_RATE, nq + j);
        system->position_of[j] = LG_NONE;
    }
    for (int i = 0; i < nq; i++) {
        lg_expr rate = lg_ddt(graph, system->variables[i]);
        const lg_variable *velocity = lg_variable_of(graph, rate);
        if (velocity && velocity->kind == LG_VELOCITY && *place_of(system, rate) != LG_NONE) {
            int *position = &system->position_of[lg_place_index(*place_of(system, rate)) - nq];
            *position = *position == LG_NONE ? i : *position;
        }
    }
}

static void place_rotations(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    for (int k = 0; k < system->model->rotations.count; k++) {
        const lg_rotation *rotation = &system->model->rotations.at[k];
        if (*place_of(system, rotation->quaternion[0]) == LG_NONE) {
            continue;
        }
        int first = LG_ROTATION_SIZE * system->rotation_count++;
        for (int c = 0; c < 4; c++) {
            system->rotations[first + c] =
                lg_place_index(*place_of(system, rotation->quaternion[c]));
        }
        for (int c = 0; c < 3; c++) {
            int j = lg_place_index(*place_of(system, rotation->velocity[c])) - system->positions;
            system->rotations[first + 4 + c] = j;
            system->position_of[j] = LG_NONE;
            system->spin_of[j] = first + 4 + c;
        }
    }
}

static void add_row(lg_system *system, int r, int part, lg_expr value)
{
    lg_system_expand(system, 1, &value);
    /* A row cannot jump, so its angles pass their cuts together or not at all. */
    value = lg_without_cuts(&system->model->graph, value);
    bool holonomic = !lg_depends(&system->model->graph, value, LG_VELOCITY);
    system->rows[r] =
        (lg_system_row){.part = part, .value = value, .balanced = LG_NONE, .holonomic = holonomic};
    system->has_nonholonomic_rows |= !holonomic;
}

static void place_rows(lg_system *system, const lg_system_options *options,
                       const lg_balances *balances)
{
    const lg_model *model = system->model;
    int r = 0;
    for (int p = 0; p < system->part_count; p++) {
        for (int i = 0; i < model->parts.at[p].row_count && system->present[p]; i++, r++) {
            const lg_row *row = &model->rows.at[model->parts.at[p].first_row + i];
            *place_of(system, row->multiplier) = lg_place_in(LG_BANK_MULTIPLIER, r);
            add_row(system, r, p, row->value);
            system->rows[r].multiplier = row->multiplier;
        }
    }
    for (int i = 0; i < balances->count; i++, r++) {
        const lg_system_row *row = &balances->at[i];
        *place_of(system, row->multiplier) = lg_place_in(LG_BANK_MULTIPLIER, r);
        add_row(system, r, row->part, row->value);
        system->rows[r].multiplier = row->multiplier;
        system->rows[r].balanced = row->balanced;
    }
    for (int i = 0; i < options->hold_count; i++, r++) {
        add_row(system, r, LG_NONE, options->hold[i]);
        system->rows[r].is_goal = i < options->goal_count;
    }
    for (int i = 0; i < system->places.count; i++) {
        const lg_variable *variable = &model->graph.variables.at[i];
        if (variable->kind == LG_MULTIPLIER && is_present(system, variable) &&
            system->places.at[i] == LG_NONE &&
            lg_contact_load_slot(model, variable->node) == LG_NONE) {
            system->places.at[i] = lg_place_in(LG_BANK_MULTIPLIER, r++);
        }
    }
    system->first_load = r;
    for (int i = 0; i < model->contact_loads.count; i++) {
        lg_contact_load load = model->contact_loads.at[i];
        if (system->present[load.part]) {
            *place_of(system, load.variable) = lg_place_in(LG_BANK_MULTIPLIER, r++);
        }
    }
    system->multiplier_count = r;
}

/* Rates may hold other rates. Each pass writes out as many levels as all the passes before it. */
static void define_state_rates(lg_system *system)
{
    lg_graph *graph = &system->model->graph;
    const lg_expr *states = system->variables + system->length - system->states;
    for (int i = 0; i < system->states; i++) {
        system->state_rates[i] = lg_variable_of(graph, lg_ddt(graph, states[i]))->initial;
    }
    for (int levels = 1; levels <= 2 * system->states; levels *= 2) {
        lg_system_expand(system, system->states, system->state_rates);
    }
    for (int i = 0; i < system->states; i++) {
        if (lg_depends(graph, system->state_rates[i], LG_STATE_RATE)) {
            lg_error error;
            lg_error_format(&error, "the rate of the state '%s' is defined by itself",
                            lg_variable_of(graph, states[i])->name);
            lg_graph_fail(graph, LG_INVALID, error.message);
        }
    }
}

static void mark_angle(lg_system *system, lg_expr e, bool is_angle)
{
    if (lg_variable_of(&system->model->graph, e) &&
        lg_depends(&system->model->graph, e, LG_POSITION) && *place_of(system, e) != LG_NONE) {
        system->is_angle[lg_place_index(*place_of(system, e))] = is_angle;
    }
}

/* A generalized coordinate is taken for an angle if a sine or cosine has it as a plain summand. */
static void find_angles_in_terms(lg_deriver *deriver)
{
    const lg_model *model = deriver->system->model;
    lg_graph *graph = deriver->graph;
    lg_ints *roots = &deriver->roots;
    roots->count = 0;
    for (int i = 0; i < model->terms.count + model->rows.count; i++) {
        lg_expr e = i < model->terms.count ? model->terms.at[i].value
                                           : model->rows.at[i - model->terms.count].value;
        lg_deriver_got(deriver, LG_PUSH(*roots, e));
    }
    lg_walk walk = {0};
    lg_walk_collect(graph, &walk, roots->count, roots->at, LG_POSITION);
    for (int i = walk.nodes.count - 1; i >= 0; i--) {
        lg_expr e = walk.nodes.at[i];
        lg_op op = lg_op_of(graph, e);
        bool is_sum = op == LG_OP_ADD || op == LG_OP_SUB || op == LG_OP_NEG;
        bool takes_angles =
            op == LG_OP_SIN || op == LG_OP_COS || op == LG_OP_TAN || (is_sum && walk.values.at[i]);
        for (int k = 0; k < graph->nodes.at[e].arity && takes_angles; k++) {
            int at = lg_walk_find(graph, &walk, lg_operand(graph, e, k));
            if (at != LG_NONE) {
                walk.values.at[at] = true;
            }
        }
        if (walk.values.at[i]) {
            mark_angle(deriver->system, e, true);
        }
    }
    lg_walk_free(&walk);
}

static void find_angles(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    const lg_model *model = system->model;
    for (int i = 0; i < system->positions; i++) { /* quaternions, and the turns of hinges */
        system->is_angle[i] = true;
    }
    for (int j = 0; j < system->velocities; j++) {
        if (system->position_of[j] != LG_NONE) {
            system->is_angle[system->position_of[j]] = false;
        }
    }
    if (system->velocities > model->dimension * (model->bodies.count - 1)) {
        find_angles_in_terms(deriver);
    }
    for (int k = 0; k < model->bodies.count; k++) {
        const lg_body *body = &model->bodies.at[k];
        mark_angle(system, body->angle, true);
        for (int c = 0; c < model->dimension; c++) {
            mark_angle(system, body->position[c], false);
        }
    }
    for (int j = 0; j < system->velocities; j++) {
        int i = system->position_of[j];
        system->is_angle[system->positions + j] = i == LG_NONE || system->is_angle[i];
    }
}

static bool lay_out(lg_deriver *deriver, lg_pool *scratch, const lg_system_options *options,
                    const lg_balances *balances)
{
    lg_system *system = deriver->system;
    lg_pool *pool = &system->pool;
    system->part_count = system->model->parts.count;
    system->present = LG_TAKE(pool, bool, system->part_count);
    if (pool->failed) {
        return false;
    }
    system->balance_count = balances->count;
    count_everything(system, options);
    int nv = system->velocities;
    system->variables = LG_TAKE(pool, lg_expr, system->length);
    system->is_angle = LG_TAKE(pool, bool, system->length);
    system->has_scale = LG_TAKE(pool, bool, system->length);
    system->is_read = LG_TAKE(pool, bool, system->length);
    system->position_of = LG_TAKE(pool, int, nv);
    system->rotations = LG_TAKE(pool, int, LG_ROTATION_SIZE * system->model->rotations.count);
    system->parameters = LG_TAKE(pool, lg_expr, system->parameter_count);
    system->rows = LG_TAKE(pool, lg_system_row, system->row_count);
    system->state_rates = LG_TAKE(pool, lg_expr, system->states);
    deriver->has_mass = LG_TAKE(scratch, bool, nv);
    system->spin_of = LG_TAKE(pool, int, nv);
    if (pool->failed || scratch->failed ||
        !LG_RESERVE(system->places, deriver->graph->variables.count) ||
        !LG_RESERVE(deriver->mass_row, nv) || !LG_RESERVE(deriver->mass_column, nv) ||
        !LG_RESERVE(deriver->row_start, system->row_count + 1) ||
        !LG_RESERVE(deriver->row_column, 0)) {
        return false;
    }
    while (system->places.count < deriver->graph->variables.count) {
        system->places.at[system->places.count++] = LG_NONE;
    }
    for (int j = 0; j < nv; j++) {
        deriver->mass_row.at[j] = deriver->mass_column.at[j] = j;
    }
    deriver->mass_row.count = deriver->mass_column.count = nv;
    deriver->row_start.at[0] = 0;
    place_state(system);
    place_rotations(deriver);
    define_state_rates(system);
    place_rows(system, options, balances);
    find_angles(deriver);
    return true;
}

static void finish_programs(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    if (deriver->small) {
        lg_deriver_hold(deriver);
        if (system->structure->work <= SMALL_FACTOR && !system->has_coupled_forces) {
            lg_unroll(deriver);
        }
        lg_deriver_flush(deriver);
    }
    if (system->needs & LG_NEED_JOINTS) {
        lg_derive_joint_coordinates(deriver);
        lg_deriver_flush(deriver);
    }
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        if (system->programs[id] && deriver->graph->status == LG_OK) {
            lg_program_finish(system->programs[id], deriver->graph);
        }
        if (system->programs[id] && deriver->graph->status == LG_OK) {
            size_t scratch = lg_program_scratch(system->programs[id]);
            system->scratch = scratch > system->scratch ? scratch : system->scratch;
        }
    }
}

static int list_scales(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    deriver->roots.count = 0;
    for (int i = 0; i < system->length; i++) {
        lg_expr scale = lg_variable_of(deriver->graph, system->variables[i])->scale;
        system->has_scale[i] = scale != LG_NONE;
        LG_NEED_MEMORY(&system->model->error, scale == LG_NONE || (LG_PUSH(system->scaled, i) &&
                                                                   LG_PUSH(deriver->roots, scale)));
    }
    return system->scaled.count > 0
               ? lg_output_init(&system->scales, system, deriver->roots.count, deriver->roots.at)
               : LG_OK;
}

/* If it adds to `balances`, it stops there: the system must be laid out again with those rows. */
static int build(lg_deriver *deriver, lg_pool *scratch, const lg_system_options *options,
                 lg_balances *balances)
{
    lg_system *system = deriver->system;
    lg_error *error = &system->model->error;
    lg_deriver_got(deriver, lay_out(deriver, scratch, options, balances));
    LG_TRY(lg_graph_check(deriver->graph, error));
    deriver->small = system->velocities + system->row_count <= SMALL_SYSTEM &&
                     system->model->terms.count + system->states <= SMALL_TERMS;
    if (options->jumps) {
        lg_derive_jump_switches(deriver);
    }
    lg_derive_equations(deriver);
    if (options->balances && balances->count == 0 && deriver->graph->status == LG_OK) {
        lg_derive_balances(deriver, balances);
    }
    LG_TRY(lg_graph_check(deriver->graph, error));
    if (balances->count > system->balance_count) {
        return LG_RETRY;
    }
    system->structure = lg_structure_new(&(lg_pattern){
        system->velocities, system->row_count, deriver->mass_row.count, deriver->mass_row.at,
        deriver->mass_column.at, deriver->row_start.at, deriver->row_column.at});
    LG_NEED_MEMORY(error, system->structure);
    finish_programs(deriver);
    LG_TRY(lg_graph_check(deriver->graph, error));
    LG_TRY(lg_derive_surfaces(deriver));
    LG_TRY(options->needs & LG_NEED_SERIES ? lg_derive_series(system) : LG_OK);
    return list_scales(deriver);
}

static void release_deriver(lg_deriver *deriver)
{
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        free(deriver->pending[id].at);
    }
    free(deriver->mass_row.at);
    free(deriver->mass_column.at);
    free(deriver->row_start.at);
    free(deriver->row_column.at);
    free(deriver->mass_entries.slots);
    free(deriver->roots.at);
    free(deriver->weights.at);
    free(deriver->partials.at);
    free(deriver->momenta.at);
    free(deriver->summands.at);
}

static int make_system(lg_model *model, const lg_system_options *options, lg_balances *balances,
                       lg_system **system)
{
    *system = calloc(1, sizeof **system);
    LG_NEED_MEMORY(&model->error, *system);
    (*system)->model = model;
    (*system)->model_length = model->length;
    (*system)->needs = options->needs;
    lg_deriver deriver = {.system = *system, .graph = &model->graph};
    lg_pool scratch = {0};
    int status = build(&deriver, &scratch, options, balances);
    release_deriver(&deriver);
    lg_pool_clear(&scratch);
    if (status != LG_OK) {
        lg_system_free(*system);
        *system = NULL;
    }
    return status;
}

int lg_system_new(lg_model *model, const lg_system_options *options, lg_system **system)
{
    lg_balances balances = {0};
    int status = make_system(model, options, &balances, system);
    status = status == LG_RETRY ? make_system(model, options, &balances, system) : status;
    free(balances.at);
    return status;
}

void lg_system_free(lg_system *system)
{
    if (!system) {
        return;
    }
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        lg_program_free(system->programs[id]);
    }
    for (int k = 0; k < system->switches.count; k++) {
        lg_switch_release(&system->switches.at[k]);
    }
    lg_output_release(&system->scales);
    free(system->scaled.at);
    free(system->switches.at);
    free(system->switch_of.slots);
    free(system->places.at);
    free(system->jacobian.at);
    lg_structure_free(system->structure);
    lg_graph_release(&system->series_graph);
    lg_pool_clear(&system->pool);
    free(system);
}

size_t lg_system_bytes(const lg_system *system)
{
    size_t bytes = system->pool.bytes + system->structure->pool.bytes +
                   (size_t)system->jacobian.capacity * sizeof(lg_jacobian_entry);
    for (int id = 0; id < LG_PROGRAM_COUNT; id++) {
        bytes += system->programs[id] ? lg_program_bytes(system->programs[id]) : 0;
    }
    return bytes;
}
