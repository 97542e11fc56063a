/* Events, and the actions of events and impacts. */
#include "model/kind.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The index of the value's text among `words`. */
static int read_choice(lg_model *model, const char *noun, const char *text, int count,
                       const char *const *words)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(text, words[i]) == 0) {
            return i;
        }
    }
    return lg_refuse_word(model, noun, text, count, words);
}

static int read_assignment(lg_model *model, const lg_value *entry, lg_assignment *set)
{
    if (entry->key || entry->type != LG_VALUE_LIST || entry->count != 2) {
        return LG_REFUSE(model, "'set' takes entries of the form [variable] = value");
    }
    LG_TRY(lg_read_scalar(model, &entry->items[0], "set", &set->variable));
    set->variable = entry->items[0].at[0].e == LG_PLAIN ? set->variable : entry->items[0].at[0].e;
    LG_TRY(lg_read_scalar(model, &entry->items[1], "set", &set->value));
    if (lg_is_constant(&model->graph, set->value) &&
        !isfinite(lg_value_of(&model->graph, set->value))) {
        return LG_REFUSE(model, "a value in 'set' must be finite");
    }
    return lg_model_check_settable(model, set->variable);
}

/* A table's order is arbitrary, so they are kept in the order of their variables. */
static int read_assignments(lg_model *model, const lg_value *list, lg_action *action)
{
    if (list->type != LG_VALUE_LIST) {
        return lg_refuse_type(model, list, "set", "a table from variables to values");
    }
    lg_assignment *set = LG_TAKE(&model->pool, lg_assignment, list->count);
    LG_NEED_MEMORY(&model->error, set);
    for (int i = 0; i < list->count; i++) {
        LG_TRY(read_assignment(model, &list->items[i], &set[i]));
    }
    qsort(set, (size_t)list->count, sizeof *set, lg_compare_ints);
    for (int i = 1; i < list->count; i++) {
        if (set[i].variable == set[i - 1].variable) {
            const char *name = lg_variable_name(model, set[i].variable);
            return LG_REFUSE(model, "'set' gives '%s' two values", name ? name : "?");
        }
    }
    action->set = set;
    action->set_count = list->count;
    return LG_OK;
}

/* A list of parts, or a single one. */
static int read_switches(lg_model *model, const lg_value *list, const int **parts, int *count)
{
    bool is_list = list->type == LG_VALUE_LIST;
    *count = is_list ? list->count : 1;
    int *read = LG_TAKE(&model->pool, int, *count);
    LG_NEED_MEMORY(&model->error, read);
    *parts = read;
    for (int i = 0; i < *count; i++) {
        LG_TRY(lg_read_part(model, is_list ? &list->items[i] : list, list->key, &read[i]));
        LG_TRY(lg_check_switching(model, read[i]));
    }
    return LG_OK;
}

static int read_action_entry(lg_model *model, const lg_value *entry, lg_action *action)
{
    enum { SET, ENABLE, DISABLE, STOP, KEY_COUNT };
    static const char *const keys[] = {"set", "enable", "disable", "stop"};
    if (!entry->key) {
        return LG_REFUSE(model, "'action' takes the keys 'set', 'enable', 'disable' and 'stop'");
    }
    switch (read_choice(model, "key", entry->key, KEY_COUNT, keys)) {
    case SET:
        return read_assignments(model, entry, action);
    case ENABLE:
        return read_switches(model, entry, &action->enable, &action->enable_count);
    case DISABLE:
        return read_switches(model, entry, &action->disable, &action->disable_count);
    case STOP:
        action->stop = entry->count != 0;
        return entry->type == LG_VALUE_BOOLEAN
                   ? LG_OK
                   : lg_refuse_type(model, entry, "stop", "true or false");
    default:
        return LG_INVALID;
    }
}

int lg_build_action(lg_build *build, const lg_value *value, lg_action *action)
{
    lg_model *model = build->model;
    *action = (lg_action){0};
    if (!value) {
        return LG_OK;
    }
    if (value->type == LG_VALUE_ACTION) {
        action->function = value->action.function;
        action->data = value->action.data;
    } else if (value->type == LG_VALUE_LIST) {
        for (int i = 0; i < value->count; i++) {
            LG_TRY(read_action_entry(model, &value->items[i], action));
        }
    } else if (value->type == LG_VALUE_TEXT) {
        action->stop = true;
        LG_TRY(read_choice(model, "'action'", value->text, 1, (const char *const[]){"stop"}));
    } else {
        return lg_refuse_type(model, value, "action", "\"stop\", a table or a function");
    }
    build->action = *action;
    return LG_OK;
}

enum { WHEN, EVERY, ONLY_IF, ONCE, DIRECTION, ACTION };

static int read_direction(const lg_build *build, int *direction)
{
    static const char *const words[] = {"falling", "both", "rising"};
    const lg_value *value = build->given[DIRECTION];
    if (build->given[EVERY]) {
        return LG_REFUSE(build->model, "a clock has no 'direction'");
    }
    if (value->type != LG_VALUE_TEXT) {
        return lg_refuse_type(build->model, value, "direction", "a string");
    }
    int choice = read_choice(build->model, "'direction'", value->text, 3, words);
    *direction = choice - 1;
    return choice < 0 ? choice : LG_OK;
}

static int build_event(lg_build *build)
{
    if (!build->given[WHEN] == !build->given[EVERY]) {
        return LG_REFUSE(build->model, "an event takes either 'when' or 'every'");
    }
    if (build->given[WHEN] && lg_is_constant(build->graph, build->at[WHEN].e)) {
        return LG_REFUSE(build->model, "'when' is a constant, which never passes through zero; "
                                       "for a time, write m.time - t");
    }
    lg_event event = {.part = build->part,
                      .when = build->given[WHEN] ? build->at[WHEN].e : LG_NONE,
                      .every = build->given[EVERY] ? build->at[EVERY].e : LG_NONE,
                      .only_if = build->given[ONLY_IF] ? build->at[ONLY_IF].e : LG_NONE,
                      .once = build->at[ONCE].e == LG_ONE};
    LG_TRY(build->given[DIRECTION] ? read_direction(build, &event.direction) : LG_OK);
    LG_TRY(lg_build_action(build, build->given[ACTION], &event.action));
    lg_build_part(build)->index = build->model->events.count;
    LG_BUILD_PUSH(build, events, event);
    return LG_OK;
}

const lg_part_kind lg_event_kind = {
    .name = "event",
    .fields = {{.name = "when", .holds = LG_HOLDS_ANYTHING},
               {.name = "every", .range = LG_RANGE_POSITIVE},
               {.name = "only_if", .holds = LG_HOLDS_ANYTHING},
               {.name = "once", .type = LG_FIELD_BOOLEAN},
               {.name = "direction", .type = LG_FIELD_OTHER},
               {.name = "action", .type = LG_FIELD_OTHER}},
    .slot_count = ONCE,
    .build = build_event,
};
