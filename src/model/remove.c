/* Removing a part, unless others use it. */
#include "model/kind.h"

#include <stdlib.h>

typedef struct search {
    const lg_model *model;
    int part;
    bool *holds; /* by node: whether it holds a variable of the part */
    bool *uses;  /* by part */
} search;

static void mark_nodes(const search *s)
{
    const lg_graph *graph = &s->model->graph;
    for (lg_expr e = 0; e < graph->nodes.count; e++) {
        const lg_variable *variable = lg_variable_of(graph, e);
        s->holds[e] = variable && variable->owner == s->part;
        for (int k = 0; k < graph->nodes.at[e].arity; k++) {
            s->holds[e] |= s->holds[lg_operand(graph, e, k)];
        }
    }
}

static void look_at(const search *s, int user, int count, const lg_expr *expressions)
{
    for (int i = 0; i < count; i++) {
        s->uses[user] |= expressions[i] != LG_NONE && s->holds[expressions[i]];
    }
}

static void look_at_action(const search *s, int user, const lg_action *action)
{
    for (int i = 0; i < action->set_count; i++) {
        look_at(s, user, 2, (lg_expr[]){action->set[i].variable, action->set[i].value});
    }
    for (int i = 0; i < action->enable_count; i++) {
        s->uses[user] |= action->enable[i] == s->part;
    }
    for (int i = 0; i < action->disable_count; i++) {
        s->uses[user] |= action->disable[i] == s->part;
    }
}

static void look_at_part(const search *s, int user)
{
    const lg_model *model = s->model;
    const lg_part *part = &model->parts.at[user];
    for (int i = 0; i < part->kind->slot_count; i++) {
        look_at(s, user, 3, part->slots[i].v.c);
        s->uses[user] |= part->slots[i].part == s->part;
    }
    for (int i = part->first_term; i < part->first_term + part->term_count; i++) {
        look_at(s, user, 2, (lg_expr[]){model->terms.at[i].value, model->terms.at[i].velocity});
    }
    for (int i = part->first_row; i < part->first_row + part->row_count; i++) {
        look_at(s, user, 1, &model->rows.at[i].value);
    }
}

/* Whatever else an event, an interface or a shape holds is in its slots or among the bounds. */
static void look_everywhere(const search *s)
{
    const lg_model *model = s->model;
    for (int i = 0; i < model->parts.count; i++) {
        look_at_part(s, i);
    }
    for (int i = 0; i < model->graph.variables.count; i++) {
        const lg_variable *variable = &model->graph.variables.at[i];
        if (variable->owner != LG_NONE) {
            look_at(s, variable->owner, 1, &variable->initial);
        }
    }
    for (int i = 0; i < model->bounds.count; i++) {
        look_at(s, model->bounds.at[i].part, 1, &model->bounds.at[i].value);
    }
    for (int i = 0; i < model->events.count; i++) {
        look_at_action(s, model->events.at[i].part, &model->events.at[i].action);
    }
    for (int i = 0; i < model->interfaces.count; i++) {
        const lg_interface *interface = &model->interfaces.at[i];
        look_at_action(s, interface->part, &interface->action);
        for (int k = 0; k < interface->shape_count; k++) {
            s->uses[interface->part] |= model->shapes.at[interface->shapes[k]].part == s->part;
        }
    }
    look_at(s, LG_GROUND, 3, model->gravity);
}

static int refuse_users(lg_model *model, const search *s)
{
    enum { MOST_NAMED = 20 };
    int count = 0;
    lg_error names = {""};
    for (int i = 0; i < model->parts.count; i++) {
        if (s->uses[i] && i != s->part && !model->parts.at[i].removed && count++ < MOST_NAMED) {
            lg_error_format(&names, "%s%s'%s'", names.message, count > 1 ? ", " : "",
                            i == LG_GROUND ? "gravity" : model->parts.at[i].name);
        }
    }
    if (count > MOST_NAMED) {
        lg_error_format(&names, "%s and %d more", names.message, count - MOST_NAMED);
    }
    return count == 0 ? LG_OK
                      : LG_REFUSE(model, "'%s' cannot be removed: it is used by %s",
                                  model->parts.at[s->part].name, names.message);
}

int lg_model_remove(lg_model *model, int part)
{
    LG_TRY(lg_check_part(model, part));
    if (part == LG_GROUND) {
        return LG_REFUSE(model, "the ground cannot be removed");
    }
    size_t nodes = (size_t)model->graph.nodes.count;
    bool *marks = calloc(nodes + (size_t)model->parts.count, sizeof *marks);
    if (!marks) {
        return lg_no_memory(&model->error);
    }
    search s = {model, part, marks, marks + nodes};
    mark_nodes(&s);
    look_everywhere(&s);
    int status = refuse_users(model, &s);
    free(marks);
    if (status == LG_OK) {
        model->parts.at[part].removed = true;
        model->absent_count++;
        lg_model_changed(model);
    }
    return status;
}
