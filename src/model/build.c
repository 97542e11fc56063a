/* Adding a part: all of it, or on failure none. */
#include "model/kind.h"

#include "expr/cuts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void set_initial(lg_graph *graph, lg_expr e, lg_expr initial)
{
    lg_variable *variable = lg_variable_of(graph, e);
    if (variable) { /* else the graph has failed */
        variable->initial = initial;
    }
}

/* "part.member", in the model's text. */
static const char *member_name(lg_model *model, int part, const char *member)
{
    if (model->text.failed) {
        lg_text_free(&model->text);
    }
    model->text.chars.count = 0;
    lg_text_add(&model->text, model->parts.at[part].name);
    if (member) {
        lg_text_add(&model->text, ".");
        lg_text_add(&model->text, member);
    }
    if (model->text.failed) {
        lg_graph_no_memory(&model->graph);
    }
    return lg_text_string(&model->text);
}

lg_expr lg_model_flag(lg_model *model, int part)
{
    if (model->parts.at[part].flag == LG_NONE) {
        const char *name = member_name(model, part, "enabled");
        lg_expr flag = lg_graph_variable(&model->graph, LG_FLAG, name, part);
        if (flag == LG_ZERO) {
            return LG_ZERO;
        }
        set_initial(&model->graph, flag, LG_ONE);
        model->parts.at[part].flag = flag;
    }
    return model->parts.at[part].flag;
}

lg_expr lg_build_variable(lg_build *build, lg_kind kind, const char *member, lg_expr initial)
{
    const char *name = member_name(build->model, build->part, member);
    lg_expr variable = lg_graph_variable(build->graph, kind, name, build->part);
    set_initial(build->graph, variable, initial);
    return variable;
}

static void add_velocity(lg_graph *graph, lg_expr position, lg_expr initial)
{
    lg_expr velocity = lg_graph_rate_variable(graph, LG_VELOCITY, position);
    set_initial(graph, velocity, initial);
    lg_graph_rate_variable(graph, LG_ACCELERATION, velocity);
}

lg_expr lg_build_coordinate(lg_build *build, const char *member, lg_expr value, lg_expr rate)
{
    lg_expr position = lg_build_variable(build, LG_POSITION, member, value);
    add_velocity(build->graph, position, rate);
    return position;
}

lg_expr lg_model_argument(lg_model *model)
{
    lg_expr position = lg_graph_variable(&model->graph, LG_POSITION, "s", LG_NONE);
    add_velocity(&model->graph, position, LG_NONE);
    model->absent_count++;
    return lg_model_finish(model, position);
}

/* Of a coordinate, its velocity and its acceleration. */
static void set_owner(lg_graph *graph, lg_expr e, int owner)
{
    for (; e != LG_NONE; e = graph->rates.at[e]) {
        lg_variable_of(graph, e)->owner = owner;
    }
}

int lg_build_adopt(lg_build *build, lg_expr argument, const char *member, lg_expr value)
{
    lg_graph *graph = build->graph;
    lg_variable *variable = lg_variable_of(graph, argument);
    const lg_variable *rate = variable && variable->kind == LG_POSITION
                                  ? lg_variable_of(graph, graph->rates.at[argument])
                                  : NULL;
    if (!rate || variable->owner != LG_NONE) {
        return LG_REFUSE(build->model, "a function's variable must come from lg_model_argument");
    }
    char *name = strdup(member_name(build->model, build->part, member));
    LG_NEED_MEMORY(&build->model->error, name);
    free(variable->name);
    variable->name = name;
    variable->initial = value;
    set_owner(graph, argument, build->part);
    build->adopted = argument;
    lg_model_revise(build->model, argument);
    return LG_OK;
}

void lg_build_term(lg_build *build, lg_term_kind kind, lg_expr value)
{
    lg_leaps_use(&build->model->leaps);
    if (kind == LG_TERM_LAGRANGIAN) { /* -torque * atan(y, x) means a steady torque, not a step */
        value = lg_without_cuts(build->graph, value);
    }
    if (value != LG_ZERO) {
        LG_BUILD_PUSH(build, terms, (lg_term){kind, value, LG_NONE});
    }
}

void lg_build_forces(lg_build *build, lg_vec force, lg_vec velocity)
{
    lg_leaps_use(&build->model->leaps);
    for (int i = 0; i < 3; i++) {
        if (force.c[i] != LG_ZERO && lg_depends(build->graph, velocity.c[i], LG_VELOCITY)) {
            LG_BUILD_PUSH(build, terms, (lg_term){LG_TERM_FORCE, force.c[i], velocity.c[i]});
        }
    }
}

void lg_build_row(lg_build *build, lg_expr value)
{
    lg_leaps_use(&build->model->leaps);
    LG_BUILD_PUSH(build, rows, (lg_row){value, LG_NONE});
}

void lg_build_rows(lg_build *build, lg_vec value)
{
    for (int i = 0; i < build->model->dimension; i++) {
        lg_build_row(build, value.c[i]);
    }
}

void lg_build_length(lg_build *build, lg_expr length)
{
    if (lg_is_constant(build->graph, length) && isfinite(lg_value_of(build->graph, length))) {
        build->model->length = fmax(build->model->length, lg_value_of(build->graph, length));
    }
}

static int add_multipliers(lg_build *build)
{
    const lg_part *part = lg_build_part(build);
    bool binds = false;
    for (int i = 0; i < part->row_count; i++) {
        lg_row *row = &build->model->rows.at[part->first_row + i];
        char member[32] = "multiplier";
        if (part->row_count > 1) {
            (void)snprintf(member, sizeof member, "multipliers[%d]", i + 1);
        }
        row->multiplier = lg_build_variable(build, LG_MULTIPLIER, member, LG_ZERO);
        binds = binds || lg_depends(build->graph, row->value, LG_POSITION | LG_VELOCITY);
    }
    if (part->kind->role == LG_ROLE_CONSTRAINT && !binds) {
        return LG_REFUSE(build->model,
                         "'%s' constrains nothing: it holds no coordinate or velocity", part->name);
    }
    return LG_OK;
}

/* An action nests deepest: its table, its `set`, and a pair. */
enum { DEEPEST_VALUE = 3 };

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static int check_values_present(lg_model *model, int count, const lg_value *values, int depth)
{
    for (const lg_value *value = values; value < values + count; value++) {
        int type = value->type;
        if (type == LG_VALUE_LIST && depth < DEEPEST_VALUE) {
            LG_TRY(check_values_present(model, value->count, value->items, depth + 1));
        }
        bool is_vector = type == LG_VALUE_VECTOR || type == LG_VALUE_POINT;
        for (int i = 0; i < (is_vector ? value->count : type == LG_VALUE_SCALAR); i++) {
            LG_TRY(value->at[i].e == LG_PLAIN ? LG_OK
                                              : lg_check_present(model, 1, &value->at[i].e));
        }
        LG_TRY(type == LG_VALUE_PART ? lg_check_part(model, value->part) : LG_OK);
    }
    return LG_OK;
}

/* How many parts of the kind were made; copies of a kind share its name. Null when out of memory.
 */
static int *tally_of(lg_model *model, const lg_part_kind *kind)
{
    for (int i = 0; i < model->made.count; i++) {
        if (model->made.at[i].kind->name == kind->name) {
            return &model->made.at[i].count;
        }
    }
    return LG_PUSH(model->made, (lg_tally){kind, 0}) ? &model->made.at[model->made.count - 1].count
                                                     : NULL;
}

static int open_part(lg_build *build, const lg_part_kind *kind, const lg_value *name,
                     const lg_value *enabled)
{
    lg_model *model = build->model;
    if (name && (name->type != LG_VALUE_TEXT || !name->text)) {
        return lg_refuse_type(model, name, "name", "a string");
    }
    if (name && !name->text[0]) {
        return LG_REFUSE(model, "'name' may not be empty");
    }
    if (enabled && enabled->type != LG_VALUE_BOOLEAN) {
        return lg_refuse_type(model, enabled, "enabled", "true or false");
    }
    const int *tally = tally_of(model, kind);
    LG_NEED_MEMORY(&model->error, tally);
    char fallback[64];
    (void)snprintf(fallback, sizeof fallback, "%s%d", kind->prefix ? kind->prefix : kind->name,
                   *tally + 1);
    lg_part part = {.name = strdup(name ? name->text : fallback),
                    .kind = kind,
                    .enabled = !enabled || enabled->count,
                    .first_term = model->terms.count,
                    .first_row = model->rows.count,
                    .flag = LG_NONE,
                    .index = LG_NONE};
    part.switchable = lg_can_disable(&part) && (model->all_switchable || !part.enabled);
    if (!part.name || !LG_PUSH(model->parts, part)) {
        free(part.name);
        return lg_no_memory(&model->error);
    }
    return LG_OK;
}

static int build_part(lg_build *build, const lg_part_kind *kind, int count,
                      const lg_value *arguments)
{
    lg_model *model = build->model;
    const lg_value *name = NULL, *enabled = NULL;
    LG_TRY(lg_build_match(build, kind, count, arguments, &name, &enabled));
    LG_TRY(open_part(build, kind, name, enabled));
    build->named = name != NULL;
    for (int i = 0; i < LG_MAX_SLOTS; i++) {
        build->at[i].part = LG_NONE;
        if (build->given[i]) {
            LG_TRY(lg_build_read(build, &kind->fields[i], build->given[i], &build->at[i]));
        }
    }
    LG_TRY(kind->build(build));
    if (model->absent_count > 0 || model->sensitivities.count > 0) {
        LG_TRY(check_values_present(model, count, arguments, 0));
    }
    lg_part *part = lg_build_part(build);
    part->term_count = model->terms.count - part->first_term;
    part->row_count = model->rows.count - part->first_row;
    LG_TRY(add_multipliers(build));
    part->slots = lg_pool_copy(&model->pool, build->at, (size_t)kind->slot_count, sizeof(lg_slot));
    return part->slots ? LG_OK : lg_no_memory(&model->error);
}

/* The lengths of the model's lists, to which a failed call cuts them back. */
typedef struct extent {
    int variables, terms, rows, bodies, rotations, events, interfaces, shapes, bounds, latches,
        dampers, links, freedoms, exclusions, leaps_in_use;
    double length;
} extent;

static extent extent_of(const lg_model *model)
{
    return (extent){model->graph.variables.count,
                    model->terms.count,
                    model->rows.count,
                    model->bodies.count,
                    model->rotations.count,
                    model->events.count,
                    model->interfaces.count,
                    model->shapes.count,
                    model->bounds.count,
                    model->latches.count,
                    model->dampers.count,
                    model->links.count,
                    model->freedoms.count,
                    model->exclusions.count,
                    model->leaps.in_use,
                    model->length};
}

static void take_back(const lg_build *build, const extent *before)
{
    lg_model *model = build->model;
    for (int i = before->variables; i < model->graph.variables.count; i++) {
        if (model->graph.variables.at[i].owner == build->part) {
            model->graph.variables.at[i].owner = LG_NONE;
        }
    }
    set_owner(build->graph, build->adopted, LG_NONE);
    if (model->parts.count > build->part) {
        free(model->parts.at[--model->parts.count].name);
    }
    model->terms.count = before->terms;
    model->rows.count = before->rows;
    model->bodies.count = before->bodies;
    model->rotations.count = before->rotations;
    model->events.count = before->events;
    model->interfaces.count = before->interfaces;
    model->shapes.count = before->shapes;
    model->bounds.count = before->bounds;
    model->latches.count = before->latches;
    model->dampers.count = before->dampers;
    model->links.count = before->links;
    model->exclusions.count = before->exclusions;
    model->freedoms.count = before->freedoms;
    model->recency.count = LG_VALUE_AND_RATE * before->freedoms;
    model->length = before->length;
    lg_leaps_take_back(&model->leaps, build->part, before->leaps_in_use);
}

static void allow_switching_by(lg_model *model, const lg_action *action)
{
    for (int i = 0; i < action->enable_count; i++) {
        model->parts.at[action->enable[i]].switchable = true;
    }
    for (int i = 0; i < action->disable_count; i++) {
        model->parts.at[action->disable[i]].switchable = true;
    }
    if (action->function && !model->all_switchable) {
        model->all_switchable = true;
        for (int i = 0; i < model->parts.count; i++) {
            model->parts.at[i].switchable = lg_can_disable(&model->parts.at[i]);
        }
    }
}

int lg_model_add_kind(lg_model *model, const lg_part_kind *kind, int count,
                      const lg_value *arguments, lg_value *result)
{
    if (!lg_suits_model(model, kind->flags)) {
        return LG_REFUSE(model, "'%s' is for %s models only", kind->name,
                         model->dimension == 2 ? "spatial" : "planar");
    }
    lg_model_store_pose(model);
    lg_build build = {
        .model = model, .graph = &model->graph, .part = model->parts.count, .adopted = LG_NONE};
    if (kind->takes_rest && count > 0) {
        build.rest = (const lg_value **)calloc((size_t)count, sizeof(const lg_value *));
        LG_NEED_MEMORY(&model->error, build.rest);
    }
    extent before = extent_of(model);
    int status = lg_model_finish(model, build_part(&build, kind, count, arguments));
    free((void *)build.rest);
    if (status != LG_OK) {
        take_back(&build, &before);
        return status;
    }
    ++*tally_of(model, kind);
    lg_freedoms_index(model, before.freedoms);
    model->absent_count -= build.adopted != LG_NONE;
    allow_switching_by(model, &build.action);
    lg_model_changed(model);
    lg_warn_of_namesake(model, build.part, build.named);
    status = kind->complete ? kind->complete(model, build.part) : LG_OK;
    if (status != LG_OK) {
        model->parts.at[build.part].removed = true;
        model->absent_count++;
        return status;
    }
    if (result) {
        bool is_variable = kind->role == LG_ROLE_VARIABLE;
        *result = is_variable ? lg_scalar_value(build.at[0].e) : lg_part_value(build.part);
    }
    return build.part;
}
