#include "initial/initial.h"

#include "dynamics/initial.h"
#include "expr/walk.h"
#include "initial/posture.h"
#include "model/value.h"
#include "model/vector.h"

#include <stdlib.h>

static void pass_warning_on(void *self, const char *message)
{
    lg_model_warn(self, "%s", message);
}

int lg_initial_report(lg_initial_state *state, int status)
{
    if (status != LG_OK) {
        state->setup.model->error = state->motion.error;
    }
    return status;
}

int lg_analysis_poll(lg_model *model, double fraction)
{
    const lg_observer *observer = &model->observer;
    return observer->poll && observer->poll(observer->context, fraction)
               ? LG_FAIL(&model->error, LG_INTERRUPTED, "interrupted")
               : LG_OK;
}

static int open_motion(lg_initial_state *state)
{
    LG_TRY(lg_initial_report(state, lg_motion_init(&state->motion, &state->setup)));
    state->motion.listener = (lg_listener){.self = state->setup.model, .warn = pass_warning_on};
    return LG_OK;
}

int lg_initial_open(lg_initial_state *state, lg_model *model, const lg_run_options *options,
                    int needs)
{
    lg_run_options defaults = lg_run_defaults();
    *state = (lg_initial_state){0};
    LG_TRY(lg_setup_init(&state->setup, model, options ? options : &defaults, needs));
    return open_motion(state);
}

void lg_initial_close(lg_initial_state *state)
{
    lg_motion_release(&state->motion);
    lg_setup_release(&state->setup);
}

int lg_initial_settle(lg_initial_state *state)
{
    lg_motion *motion = &state->motion;
    lg_impacts impacts;
    int status = lg_motion_begin(motion, 0, NULL);
    if (status == LG_OK && motion->contacts) {
        status = lg_contacts_settle(motion->contacts, motion->progress.t, motion->y, 1,
                                    LG_SETTLE_DISTURBED, &impacts);
    }
    return lg_initial_report(state, status);
}

lg_expr lg_given_value(lg_graph *graph, void *context, lg_expr e)
{
    const lg_model *model = context;
    const lg_variable *variable = lg_variable_of(graph, e);
    if (!variable || variable->kind == LG_TIME) {
        return variable ? LG_ZERO : e;
    }
    if (variable->owner < 0 || variable->owner >= model->parts.count) {
        return e;
    }
    const lg_part *owner = &model->parts.at[variable->owner];
    if (variable->kind == LG_FLAG) {
        return owner->enabled && !owner->removed ? LG_ONE : LG_ZERO;
    }
    return owner->removed || (variable->kind & LG_SOLVED) || variable->initial == LG_NONE
               ? e
               : variable->initial;
}

/* Folds the expressions to numbers, where the script's own values are enough. This needs no
 * equations, so it works on an unfinished model. */
static bool fold_given(lg_model *model, int count, lg_expr *expressions, double *values)
{
    lg_graph *graph = &model->graph;
    bool folded = false;
    lg_graph_mark(graph);
    for (int pass = 0; pass < LG_DEEPEST_DEFINITION && !folded; pass++) {
        bool stuck = false;
        lg_rewrite(graph, count, expressions, LG_ANY_VARIABLE, lg_posed_value, model);
        folded = true;
        for (int i = 0; i < count; i++) {
            folded &= lg_is_constant(graph, expressions[i]);
            stuck |= lg_depends(graph, expressions[i], LG_SOLVED | (pass > 0 ? LG_VELOCITY : 0));
            values[i] =
                lg_is_constant(graph, expressions[i]) ? lg_value_of(graph, expressions[i]) : NAN;
        }
        if (stuck) {
            break;
        }
    }
    lg_graph_rewind(graph);
    return folded;
}

static int solve_for_values(lg_initial_state *state, lg_output *output, int count,
                            const lg_expr *expressions, double *values)
{
    lg_motion *motion = &state->motion;
    const lg_system *system = state->setup.plan->system;
    lg_frames *frames = lg_start_frames(state->setup.start);
    LG_TRY(lg_output_init(output, system, count, expressions));
    bool settles = (output->depends & LG_SOLVED) != 0;
    if (lg_frames_read(frames, system, settles, output, values)) {
        return LG_OK;
    }
    LG_TRY(open_motion(state));
    LG_TRY(settles ? lg_initial_settle(state)
                   : lg_initial_report(state, lg_motion_begin(motion, 0, NULL)));
    LG_TRY(lg_initial_report(state, lg_motion_read(motion, output, 0, motion->y, values)));
    lg_frames_keep(frames, &motion->dynamics.banks, settles, output);
    return LG_OK;
}

int lg_model_value(lg_model *model, int count, const lg_expr *expressions, double *values)
{
    LG_TRY(lg_check_expressions(model, count, expressions));
    lg_expr *copies = malloc(((size_t)count + 1) * sizeof *copies);
    LG_NEED_MEMORY(&model->error, copies);
    for (int i = 0; i < count; i++) {
        copies[i] = expressions[i];
    }
    bool folded = fold_given(model, count, copies, values);
    free(copies);
    LG_TRY(lg_graph_check(&model->graph, &model->error));
    if (folded) {
        return LG_OK;
    }
    lg_initial_state state = {0};
    lg_output output = {0};
    lg_run_options defaults = lg_run_defaults();
    int status = lg_setup_init(&state.setup, model, &defaults, 0);
    status =
        status == LG_OK ? solve_for_values(&state, &output, count, expressions, values) : status;
    lg_output_release(&output);
    lg_initial_close(&state);
    return status;
}

int lg_initial_store(lg_initial_state *state, const double *before, const bool *given_before)
{
    const lg_motion *motion = &state->motion;
    const lg_system *system = motion->system;
    for (int i = 0; i < system->length; i++) {
        int j = i - system->positions;
        bool is_velocity = j >= 0 && j < system->velocities;
        /* Storing a change of rounding size would only detach the value from its parameters. */
        double rounding =
            1e-15 * (j < 0 ? lg_scales_unit_of(&motion->dynamics.scale, i) : fabs(before[i]));
        bool moved = fabs(motion->y[i] - before[i]) > rounding;
        if (is_velocity ? motion->given[j] && (moved || !given_before[j]) : moved) {
            LG_TRY(lg_model_set(state->setup.model, system->variables[i], motion->y[i]));
        }
    }
    return LG_OK;
}

static int assemble_model(lg_initial_state *state)
{
    lg_motion *motion = &state->motion;
    double *before = LG_TAKE(&motion->pool, double, motion->system->length);
    bool *given = LG_TAKE(&motion->pool, bool, motion->system->velocities);
    LG_NEED_MEMORY(&state->setup.model->error, !motion->pool.failed);
    LG_TRY(lg_initial_report(
        state, lg_start_apply(state->setup.start, &motion->dynamics, 0, NULL, before, given)));
    LG_TRY(lg_initial_report(state, lg_motion_load(motion, 0, NULL)));
    return lg_initial_store(state, before, given);
}

/* Each goal is a row that is zero where it is reached. */
static int list_goals(lg_model *model, int count, const lg_setting *goals, lg_expr *rows)
{
    lg_graph *graph = &model->graph;
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_check_expressions(model, 1, &goals[i].variable));
        if (!lg_depends(graph, goals[i].variable, LG_POSITION | LG_VELOCITY | LG_SOLVED)) {
            return LG_REFUSE(model,
                             "a key of 'set' holds no coordinate or velocity, so no move can "
                             "change it; m:set changes parameters and states");
        }
        if (!isfinite(goals[i].value)) {
            return LG_REFUSE(model, "a value in 'set' is not finite");
        }
        rows[i] =
            lg_sub(graph, lg_plain(graph, goals[i].variable), lg_constant(graph, goals[i].value));
    }
    return lg_model_finish(model, LG_OK);
}

/* Assembly does not know the joints' limits, so it says which ones its result breaks. */
static int warn_of_limits(lg_model *model)
{
    const double rounding = 1e-9;
    int most = model->interfaces.count, count = 0;
    lg_pool pool = {0};
    lg_expr *gaps = LG_TAKE(&pool, lg_expr, most);
    int *joints = LG_TAKE(&pool, int, most);
    double *values = LG_TAKE(&pool, double, most);
    int status = pool.failed ? lg_no_memory(&model->error) : LG_OK;
    for (int i = 0; status == LG_OK && i < most; i++) {
        const lg_interface *interface = &model->interfaces.at[i];
        const lg_part *part = &model->parts.at[interface->part];
        if (part->host != LG_GROUND && part->enabled && !part->removed) {
            joints[count] = part->host;
            gaps[count++] = interface->gap;
        }
    }
    status = status == LG_OK && count > 0 ? lg_model_value(model, count, gaps, values) : status;
    for (int i = 0; status == LG_OK && i < count; i++) {
        if (values[i] < -rounding) {
            lg_model_warn(model,
                          "m:assemble leaves '%s' %.4g beyond its limit; first set the joints near "
                          "the pose that you want",
                          model->parts.at[joints[i]].name, -values[i]);
        }
    }
    lg_pool_clear(&pool);
    return status;
}

int lg_model_reach(lg_model *model, int goal_count, const lg_setting *goals, int hold_count,
                   const lg_expr *hold)
{
    LG_TRY(lg_check_expressions(model, hold_count, hold));
    if (goal_count < 0 || (goal_count > 0 && !goals)) {
        return LG_REFUSE(model, "the goals are missing, or their count is negative");
    }
    lg_expr *rows = malloc(((size_t)goal_count + (size_t)hold_count + 1) * sizeof *rows);
    LG_NEED_MEMORY(&model->error, rows);
    for (int i = 0; i < hold_count; i++) {
        rows[goal_count + i] = hold[i];
    }
    lg_initial_state state = {0};
    int status = list_goals(model, goal_count, goals, rows);
    status = status == LG_OK ? lg_initial_open(&state, model, NULL, 0) : status;
    status = status == LG_OK
                 ? lg_setup_assemble(&state.setup, goal_count + hold_count, rows, goal_count)
                 : status;
    status = status == LG_OK ? assemble_model(&state) : status;
    lg_initial_close(&state);
    free(rows);
    return status == LG_OK && goal_count > 0 ? warn_of_limits(model) : status;
}

int lg_model_assemble(lg_model *model, int hold_count, const lg_expr *hold)
{
    return lg_model_reach(model, 0, NULL, hold_count, hold);
}

int lg_model_degrees_of_freedom(lg_model *model, int *independent, int *redundant)
{
    lg_initial_state state;
    lg_motion *motion = &state.motion;
    int status = lg_initial_open(&state, model, NULL, 0);
    status = status == LG_OK ? lg_initial_report(&state, lg_motion_load(motion, 0, NULL)) : status;
    status = status == LG_OK
                 ? lg_initial_report(&state, lg_initial_positions(&motion->dynamics, 0, motion->y))
                 : status;
    if (status == LG_OK) {
        const lg_solver *joints = &motion->dynamics.rows.joints;
        *independent = motion->system->velocities - (joints->rows - joints->omitted);
        *redundant = joints->redundant;
    }
    lg_initial_close(&state);
    return status;
}

/* Gives the settings their values. If the model cannot be solved, it uses the script's values, and
 * omits the variables that have none. Returns the number of settings kept. */
static int fill_snapshot(lg_model *model, int count, lg_setting *settings, lg_pool *pool)
{
    lg_expr *variables = LG_TAKE(pool, lg_expr, count);
    double *values = LG_TAKE(pool, double, count);
    LG_NEED_MEMORY(&model->error, !pool->failed);
    for (int i = 0; i < count; i++) {
        variables[i] = settings[i].variable;
    }
    int status = lg_model_value(model, count, variables, values), length = 0;
    if (status == LG_NO_MEMORY || status == LG_INTERRUPTED) {
        return status;
    }
    for (int i = 0; i < count; i++) {
        lg_expr initial = lg_variable_of(&model->graph, variables[i])->initial;
        if (status == LG_OK || initial != LG_NONE) {
            double value = status == LG_OK ? values[i] : lg_present_value(&model->graph, initial);
            settings[length++] = (lg_setting){variables[i], value};
        }
    }
    return lg_model_finish(model, length);
}

int lg_model_snapshot(lg_model *model, lg_setting *settings)
{
    lg_value list;
    lg_model_store_pose(model);
    LG_TRY(lg_model_variables(model, &list));
    if (!settings) {
        return list.count;
    }
    for (int i = 0; i < list.count; i++) {
        settings[i].variable = list.items[i].at[0].e;
    }
    lg_pool pool = {0};
    int length = fill_snapshot(model, list.count, settings, &pool);
    lg_pool_clear(&pool);
    return length;
}
