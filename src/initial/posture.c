#include "initial/posture.h"

#include "dynamics/initial.h"
#include "initial/initial.h"
#include "kernel/lift.h"
#include "model/value.h"

#include <stdlib.h>

static lg_expr *initial_of(lg_model *model, const lg_posture *p, int i)
{
    return &lg_variable_of(&model->graph, p->linkage->variables[i])->initial;
}

static int velocity_at(const lg_posture *p, int i)
{
    int j = i - p->linkage->positions;
    return j >= 0 && j < p->linkage->velocities ? j : LG_NONE;
}

/* ---- Storing the pose as initial values ---- */

static lg_expr read_formula(void *x, lg_place place)
{
    return ((const lg_expr *)x)[place];
}

static void lift(lg_graph *graph, const lg_output *output, lg_expr *x, lg_expr *results)
{
    lg_tape_lift(output->tape, output->places, graph, read_formula, x, results);
}

static bool follows_parameters(const lg_posture *p, const lg_graph *graph)
{
    const lg_linkage *k = p->linkage;
    bool follows = (k->values.depends | k->moved.depends) & LG_PARAMETER;
    for (int i = 0; i < k->length; i++) {
        follows |= p->formulas[i] != LG_NONE && !lg_is_constant(graph, p->formulas[i]);
    }
    return follows && p->settings.count > 0;
}

/* What lg_pose_joints does in a tree, on formulas. x is zero, with room for an output after it. */
static void pose_formulas(const lg_posture *p, lg_graph *graph, lg_expr *x)
{
    const lg_linkage *k = p->linkage;
    lg_expr *out = x + k->size;
    for (int i = 0; i < k->steps; i++) {
        bool is_parameter = i >= k->length + LG_DATA_PARAMETERS && i < k->flags;
        x[i] = is_parameter                                 ? k->variables[i]
               : i < k->length && p->formulas[i] != LG_NONE ? p->formulas[i]
                                                            : lg_constant(graph, p->base[i]);
    }
    lift(graph, &k->own_speeds, x, x + k->speeds);
    lift(graph, &k->values, x, out);
    for (const lg_joint_setting *s = p->settings.at; s < p->settings.at + p->settings.count; s++) {
        int g = s->variable / 2, is_rate = s->variable % 2;
        x[(is_rate ? k->speeds : k->steps) + k->dials.at[g].coordinate] =
            lg_sub(graph, lg_constant(graph, s->value), is_rate ? LG_ZERO : out[g]);
    }
    lift(graph, &k->moved, x, out);
    memcpy(x, out, (size_t)k->positions * sizeof *x);
    lift(graph, &k->body_rates, x, out);
    for (int j = 0; j < k->velocities; j++) {
        x[k->positions + j] = p->written[j] ? out[j] : x[k->positions + j];
    }
}

static void store(lg_model *model)
{
    lg_posture *p = model->pose.cache.object;
    const lg_linkage *k = p->linkage;
    lg_graph *graph = &model->graph;
    lg_expr *x = calloc((size_t)k->size + k->length + k->dials.count, sizeof *x);
    if (!x) {
        lg_graph_no_memory(graph);
        return;
    }
    if (follows_parameters(p, graph)) {
        pose_formulas(p, graph, x);
    } else {
        for (int i = 0; i < k->length; i++) {
            bool stays = p->x[i] == p->base[i] && p->formulas[i] != LG_NONE;
            x[i] = stays ? p->formulas[i] : lg_constant(graph, p->x[i]);
        }
    }
    for (int i = 0; i < k->length && graph->status == LG_OK; i++) {
        bool is_left_out = velocity_at(p, i) != LG_NONE && !p->given[velocity_at(p, i)];
        p->stored[i] = *initial_of(model, p, i) = is_left_out ? LG_NONE : x[i];
        if (!lg_is_constant(graph, x[i])) {
            lg_model_revise(model, k->variables[i]);
        }
    }
    model->pose.store = graph->status == LG_OK ? NULL : store;
    free(x);
}

lg_expr lg_posed_value(lg_graph *graph, void *context, lg_expr e)
{
    const lg_model *model = context;
    const lg_posture *p = model->pose.cache.object;
    int i = model->pose.store && lg_variable_of(graph, e) ? lg_linkage_index(p->linkage, graph, e)
                                                          : LG_NONE;
    if (i == LG_NONE || i >= p->linkage->length) {
        return lg_given_value(graph, context, e);
    }
    bool is_known = velocity_at(p, i) == LG_NONE || p->given[velocity_at(p, i)];
    return is_known ? lg_constant(graph, p->x[i]) : e;
}

/* ---- Keeping up with the model ---- */

static void release(void *object)
{
    lg_posture *p = object;
    if (p->formulas_of_machine.release) {
        p->formulas_of_machine.release(p->formulas_of_machine.object);
    }
    lg_linkage_free(p->linkage);
    free(p->settings.at);
    lg_pool_clear(&p->pool);
    free(p);
}

static int make_posture(lg_model *model, lg_posture *p)
{
    LG_TRY(lg_linkage_new(model, NULL, LG_ENABLED_JOINTS, &p->linkage));
    const lg_linkage *k = p->linkage;
    p->base = LG_TAKE(&p->pool, double, k->size);
    p->x = LG_TAKE(&p->pool, double, k->size);
    p->base_given = LG_TAKE(&p->pool, bool, k->velocities);
    p->given = LG_TAKE(&p->pool, bool, k->velocities);
    p->written = LG_TAKE(&p->pool, bool, k->velocities);
    p->formulas = LG_TAKE(&p->pool, lg_expr, k->length);
    p->stored = LG_TAKE(&p->pool, lg_expr, k->length);
    LG_NEED_MEMORY(&model->error, !p->pool.failed);
    return LG_OK;
}

static int pose(lg_model *model, lg_posture *p, int count, const lg_joint_setting *settings)
{
    return lg_pose_joints(&(lg_pose_request){model, p->linkage, count, settings, model->recency.at,
                                             p->x, .given = p->given, .written = p->written,
                                             .error = &model->error});
}

static int pose_from_base(lg_model *model, lg_posture *p)
{
    lg_copy(p->linkage->steps, p->x, p->base);
    memcpy(p->given, p->base_given, (size_t)p->linkage->velocities * sizeof *p->given);
    return p->settings.count > 0 ? pose(model, p, p->settings.count, p->settings.at) : LG_OK;
}

/* Reads the model's initial values. Unless `anew`, the base and its settings stay if the values
 * are still those that they gave. */
static int read_model(lg_model *model, lg_posture *p, bool anew)
{
    const lg_linkage *k = p->linkage;
    lg_graph *graph = &model->graph;
    lg_model_store_pose(model);
    LG_TRY(lg_graph_check(graph, &model->error));
    for (int i = 0; i < k->length; i++) {
        anew |= *initial_of(model, p, i) != p->stored[i];
    }
    for (int i = 0; i < k->length && anew; i++) {
        p->formulas[i] = p->stored[i] = *initial_of(model, p, i);
        p->base[i] = 0;
        if (velocity_at(p, i) != LG_NONE) {
            p->base_given[velocity_at(p, i)] = p->formulas[i] != LG_NONE;
        }
    }
    p->settings.count = anew ? 0 : p->settings.count;
    lg_graph_mark(graph);
    for (int i = 0; i < k->flags; i++) {
        lg_expr e = i < k->length ? p->formulas[i] : i > k->length ? k->variables[i] : LG_ZERO;
        p->base[i] = e != LG_NONE ? lg_present_value(graph, e) : p->base[i];
    }
    lg_graph_rewind(graph);
    for (int i = k->flags; i < k->steps; i++) {
        p->base[i] =
            model->parts.at[i - k->flags].enabled && !model->parts.at[i - k->flags].removed;
    }
    p->is_solved = p->is_complete = p->is_checked = false;
    LG_TRY(lg_graph_check(graph, &model->error));
    LG_TRY(pose_from_base(model, p));
    p->revision = model->initial_revision;
    return LG_OK;
}

static int acquire(lg_model *model, lg_posture **posture)
{
    lg_posture *p = *posture = model->pose.cache.object;
    if (p) {
        return p->revision == model->initial_revision ? LG_OK : read_model(model, p, false);
    }
    p = *posture = calloc(1, sizeof *p);
    LG_NEED_MEMORY(&model->error, p);
    int status = make_posture(model, p);
    status = status == LG_OK ? read_model(model, p, true) : status;
    if (status != LG_OK) {
        release(p);
        return status;
    }
    model->pose.cache = (lg_cache){.object = p, .release = release};
    return LG_OK;
}

/* Solves for the velocities that were left out, into x; if it `checks`, as a run would. */
static int solve(lg_model *model, lg_posture *p, bool checks)
{
    lg_initial_state state;
    lg_motion *motion = &state.motion;
    lg_dynamics *d = &motion->dynamics;
    int status = lg_initial_open(&state, model, NULL, 0);
    if (status == LG_OK) {
        status = lg_motion_load(motion, 0, NULL);
        status = status == LG_OK && checks ? lg_initial_positions(d, 0, motion->y) : status;
        status = status == LG_OK ? (checks ? lg_initial_velocities
                                           : lg_initial_left_out)(d, 0, motion->y, motion->given)
                                 : status;
        status = lg_initial_report(&state, status == LG_RETRY ? LG_FAILED : status);
    }
    if (status == LG_OK) {
        lg_copy(p->linkage->length, p->x, motion->y);
        p->is_complete = true;
        p->is_checked |= checks;
    }
    if (status == LG_OK && p->settings.count == 0) {
        lg_copy(p->linkage->length, p->base, p->x);
        p->is_solved = true;
    }
    lg_initial_close(&state);
    return status;
}

int lg_posture_settled(lg_model *model, lg_posture **posture)
{
    LG_TRY(acquire(model, posture));
    return (*posture)->is_checked && (*posture)->is_complete ? LG_OK : solve(model, *posture, true);
}

/* ---- Setting ---- */

/* The joints keep the rates that they have, so those must be known. */
static int know_rates(lg_model *model, lg_posture *p, bool sets_rate)
{
    const lg_linkage *k = p->linkage;
    bool moves = k->is_driven, any_given = sets_rate, any_left_out = false;
    for (int j = 0; j < k->velocities && !p->is_solved; j++) {
        *(p->base_given[j] ? &any_given : &any_left_out) = true;
        moves |= p->base[k->positions + j] != 0;
    }
    p->is_solved |= !moves || !any_left_out;
    if (p->is_solved || !any_given) {
        return LG_OK;
    }
    LG_TRY(read_model(model, p, true));
    return solve(model, p, false);
}

static int set_in_tree(lg_model *model, lg_posture *p, int count, const lg_joint_setting *settings)
{
    int kept = p->settings.count;
    LG_NEED_MEMORY(&model->error, LG_RESERVE(p->settings, 2LL * (kept + count)));
    lg_joint_setting *all = p->settings.at, *before = all + kept + count;
    memcpy(before, all, (size_t)kept * sizeof *all);
    for (int i = 0; i < count; i++) {
        int at = 0;
        while (at < p->settings.count && all[at].variable != settings[i].variable) {
            at++;
        }
        all[at] = settings[i];
        p->settings.count += at == p->settings.count;
    }
    int status = pose_from_base(model, p);
    if (status != LG_OK) {
        memcpy(all, before, (size_t)(p->settings.count = kept) * sizeof *all);
        lg_error cause = model->error;
        pose_from_base(model, p);
        model->error = cause;
    }
    return status;
}

static int set_in_loops(lg_model *model, lg_posture *p, int count, const lg_joint_setting *settings)
{
    const lg_linkage *k = p->linkage;
    LG_TRY(pose(model, p, count, settings));
    for (int i = 0; i < k->length; i++) {
        p->formulas[i] = p->x[i] == p->base[i] ? p->formulas[i] : LG_NONE;
    }
    lg_copy(k->length, p->base, p->x);
    memcpy(p->base_given, p->given, (size_t)k->velocities * sizeof *p->given);
    p->settings.count = 0;
    p->is_solved &= !k->is_driven;
    return LG_OK;
}

static int set_joints(lg_model *model, int count, const lg_joint_setting *settings)
{
    lg_posture *p;
    bool sets_rate = false, is_direct = true;
    LG_TRY(acquire(model, &p));
    for (int i = 0; i < count; i++) {
        sets_rate |= settings[i].variable % 2;
        is_direct &= p->linkage->dials.at[settings[i].variable / 2].is_direct;
    }
    LG_TRY(know_rates(model, p, sets_rate));
    LG_TRY((is_direct ? set_in_tree : set_in_loops)(model, p, count, settings));
    model->settings_made++;
    for (int i = 0; i < count; i++) {
        model->recency.at[settings[i].variable] = model->settings_made;
    }
    p->is_complete = p->is_solved;
    p->revision = ++model->initial_revision;
    model->pose.store = store;
    return LG_OK;
}

/* Exchanges the initial values of variables with these. */
static void exchange(lg_model *model, int count, lg_assignment *values)
{
    for (int i = 0; i < count; i++) {
        lg_expr *initial = &lg_variable_of(&model->graph, values[i].variable)->initial;
        lg_expr old = *initial;
        *initial = values[i].value;
        values[i].value = old;
    }
    model->initial_revision += count > 0;
}

static int set_all(lg_model *model, int count, const lg_setting *settings, lg_pool *pool)
{
    lg_assignment *plain = LG_TAKE(pool, lg_assignment, count);
    lg_joint_setting *joints = LG_TAKE(pool, lg_joint_setting, count);
    int plain_count = 0, joint_count = 0;
    LG_NEED_MEMORY(&model->error, !pool->failed);
    for (const lg_setting *s = settings; s < settings + count; s++) {
        LG_TRY(lg_model_check_settable(model, s->variable));
        if (!isfinite(s->value)) {
            const char *name = lg_variable_name(model, s->variable);
            return LG_REFUSE(model, "the value of '%s' must be finite", name ? name : "?");
        }
        int variable = lg_joint_variable(model, s->variable);
        if (variable != LG_NONE) {
            joints[joint_count++] = (lg_joint_setting){.variable = variable, .value = s->value};
        } else {
            lg_model_store_pose(model);
            plain[plain_count++] =
                (lg_assignment){s->variable, lg_constant(&model->graph, s->value)};
        }
    }
    LG_TRY(lg_model_finish(model, LG_OK));
    exchange(model, plain_count, plain);
    int status = joint_count > 0 ? set_joints(model, joint_count, joints) : LG_OK;
    for (int i = plain_count - 1; i >= 0 && status != LG_OK; i--) {
        exchange(model, 1, &plain[i]);
    }
    return status;
}

int lg_model_set_all(lg_model *model, int count, const lg_setting *settings)
{
    lg_pool pool = {0};
    int status = count > 0 ? set_all(model, count, settings, &pool) : LG_OK;
    lg_pool_clear(&pool);
    return status;
}

int lg_model_set(lg_model *model, lg_expr variable, double value)
{
    return lg_model_set_all(model, 1, &(lg_setting){variable, value});
}
