/* Removing a part, unless others use it. The model's `users` lists them by the part that they use.
 * A part's description is constant; only a variable's `initial` can stop using something. */
#include "expr/walk.h"
#include "model/kind.h"

#include <stdlib.h>

typedef struct user {
    lg_model *model;
    int part, variable;
    lg_ints *roots; /* its expressions, gathered so that what they share is walked once */
} user;

static void check_memory(const user *u, bool enough)
{
    if (!enough) {
        lg_graph_no_memory(&u->model->graph);
    }
}

static void note_part(const user *u, int used)
{
    if (used > LG_GROUND && used != u->part) {
        check_memory(u, lg_index_add(&u->model->users, (uint64_t)used, u->part, u->variable));
    }
}

static void gather(const user *u, int count, const lg_expr *expressions)
{
    for (int i = 0; i < count; i++) {
        check_memory(u, expressions[i] == LG_NONE || LG_PUSH(*u->roots, expressions[i]));
    }
}

static void note_gathered(const user *u)
{
    lg_graph *graph = &u->model->graph;
    lg_ints variables = {0};
    lg_list_variables(graph, u->roots->count, u->roots->at, LG_ANY_VARIABLE, &variables);
    for (int i = 0; i < variables.count; i++) {
        note_part(u, lg_variable_of(graph, variables.at[i])->owner);
    }
    free(variables.at);
    u->roots->count = 0;
}

static void note_action(const user *u, const lg_action *action)
{
    for (int i = 0; i < action->set_count; i++) {
        gather(u, 2, (lg_expr[]){action->set[i].variable, action->set[i].value});
    }
    for (int i = 0; i < action->enable_count; i++) {
        note_part(u, action->enable[i]);
    }
    for (int i = 0; i < action->disable_count; i++) {
        note_part(u, action->disable[i]);
    }
}

/* Whatever else an event, an interface or a shape holds is in its slots or among the bounds. */
static void note_description(const user *u)
{
    const lg_model *model = u->model;
    const lg_part *part = &model->parts.at[u->part];
    for (int i = 0; i < part->kind->slot_count; i++) {
        gather(u, 3, part->slots[i].v.c);
        note_part(u, part->slots[i].part);
    }
    for (int i = part->first_term; i < part->first_term + part->term_count; i++) {
        gather(u, 2, (lg_expr[]){model->terms.at[i].value, model->terms.at[i].velocity});
    }
    for (int i = part->first_row; i < part->first_row + part->row_count; i++) {
        gather(u, 1, &model->rows.at[i].value);
    }
    int at = part->index;
    if (at >= 0 && at < model->events.count && model->events.at[at].part == u->part) {
        note_action(u, &model->events.at[at].action);
    }
    const lg_interface *interface = lg_interface_of(model, u->part);
    if (interface) {
        note_action(u, &interface->action);
        for (int k = 0; k < interface->shape_count; k++) {
            note_part(u, model->shapes.at[interface->shapes[k]].part);
        }
    }
    note_gathered(u);
}

static int update_users(lg_model *model)
{
    lg_index *users = &model->users;
    lg_ints roots = {0};
    for (; users->parts < model->parts.count; users->parts++) {
        note_description(&(user){model, users->parts, LG_NONE, &roots});
    }
    for (; users->bounds < model->bounds.count; users->bounds++) {
        const lg_bound *bound = &model->bounds.at[users->bounds];
        user u = {model, bound->part, LG_NONE, &roots};
        gather(&u, 1, &bound->value);
        note_gathered(&u);
    }
    for (; users->variables < model->graph.variables.count; users->variables++) {
        const lg_variable *variable = &model->graph.variables.at[users->variables];
        user u = {model, variable->owner, users->variables, &roots};
        if (variable->owner != LG_NONE) {
            gather(&u, 1, &variable->initial);
            note_gathered(&u);
        }
    }
    free(roots.at);
    int status = lg_model_finish(model, LG_OK);
    if (status != LG_OK) {
        lg_index_clear(users);
    }
    return status;
}

static bool holds_variable_of(lg_graph *graph, int count, const lg_expr *roots, int part)
{
    lg_ints variables = {0};
    bool holds = false;
    lg_list_variables(graph, count, roots, LG_ANY_VARIABLE, &variables);
    for (int i = 0; i < variables.count; i++) {
        holds |= lg_variable_of(graph, variables.at[i])->owner == part;
    }
    free(variables.at);
    return holds;
}

/* The parts that use it now, some more than once. Gravity counts as the ground. */
static bool list_users(lg_model *model, int part, lg_ints *found)
{
    lg_graph *graph = &model->graph;
    bool stored = !holds_variable_of(graph, 3, model->gravity, part) || LG_PUSH(*found, LG_GROUND);
    for (int i = lg_map_find(&model->users.first, (uint64_t)part); i >= 0 && stored;) {
        lg_index_entry entry = model->users.entries.at[i];
        if (!model->parts.at[entry.part].removed && model->parts.at[entry.part].host != part &&
            (entry.variable == LG_NONE ||
             holds_variable_of(graph, 1, &graph->variables.at[entry.variable].initial, part))) {
            stored = LG_PUSH(*found, entry.part);
        }
        i = entry.next;
    }
    return stored;
}

static int refuse_users(lg_model *model, int part, const lg_ints *users)
{
    enum { MOST_NAMED = 20 };
    int count = 0;
    lg_error names = {0};
    qsort(users->at, (size_t)users->count, sizeof *users->at, lg_compare_ints);
    for (int i = 0; i < users->count; i++) {
        int by = users->at[i];
        if ((i == 0 || by != users->at[i - 1]) && count++ < MOST_NAMED) {
            lg_error_format(&names, "%s%s'%s'", names.message, count > 1 ? ", " : "",
                            by == LG_GROUND ? "gravity" : model->parts.at[by].name);
        }
    }
    if (count > MOST_NAMED) {
        lg_error_format(&names, "%s and %d more", names.message, count - MOST_NAMED);
    }
    return LG_REFUSE(model, "'%s' cannot be removed: it is used by %s", model->parts.at[part].name,
                     names.message);
}

int lg_model_remove(lg_model *model, int part)
{
    LG_TRY(lg_check_part(model, part));
    if (part == LG_GROUND) {
        return LG_REFUSE(model, "the ground cannot be removed");
    }
    lg_model_store_pose(model);
    LG_TRY(update_users(model));
    lg_ints users = {0};
    int limit = lg_limit_of(model, part); /* a joint's stops go with it */
    int last = limit == LG_NONE || model->parts.at[limit].removed ? part : limit;
    int status =
        list_users(model, part, &users) && (last == part || list_users(model, last, &users))
            ? LG_OK
            : lg_no_memory(&model->error);
    if (status == LG_OK && users.count > 0) {
        status = refuse_users(model, part, &users);
    }
    free(users.at);
    LG_TRY(lg_model_finish(model, status));
    model->parts.at[part].removed = model->parts.at[last].removed = true;
    model->absent_count += 1 + last - part;
    lg_model_changed(model);
    return LG_OK;
}
