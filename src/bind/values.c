/* Lua values as the library's values. The library checks what they mean. */
#include "bind/bind.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Deeper than any description, and so a sign of a table that holds itself. */
enum { DEEPEST = 5, MOST_ITEMS = 4000000 };

static lg_value read_value(bind_scope *scope, int index, const char *what, int depth);

lg_value bind_scalar_value(lg_expr e)
{
    return (lg_value){.type = LG_VALUE_SCALAR, .count = 1, .at = {{e, 0}}};
}

static lg_value list_value(const lg_value *items, int count)
{
    return (lg_value){.type = LG_VALUE_LIST, .count = count, .items = items};
}

/* A copy, because a function or finalizer of the script may drop the string meanwhile. */
static const char *read_text(bind_scope *scope, int index, const char *what)
{
    const char *text = bind_string(scope->L, index, what);
    size_t size = strlen(text) + 1;
    return memcpy(bind_scratch(scope, size, 1), text, size);
}

static lg_value read_object(bind_scope *scope, int index, const char *what)
{
    lua_State *L = scope->L;
    const bind_class *type = bind_class_of(L, index);
    if (type == &bind_expression_class || type == &bind_part_class) {
        const bind_handle *handle = lua_touserdata(L, index);
        bind_adopt(scope, handle->owner, index, what);
        return type == &bind_part_class ? (lg_value){.type = LG_VALUE_PART, .part = handle->id}
                                        : bind_scalar_value(handle->id);
    }
    if (type != &bind_vector_class) {
        bind_error(L, "'%s' cannot hold %s", what, bind_describe(L, index).text);
    }
    const bind_vector *vector = lua_touserdata(L, index);
    bind_adopt(scope, vector->owner, index, what);
    lg_value value = {.type = LG_VALUE_VECTOR, .count = vector->count};
    if (vector->body >= 0) {
        value.type = LG_VALUE_POINT;
        value.part = vector->body;
    }
    for (int i = 0; i < vector->count; i++) {
        value.at[i] = (lg_scalar){vector->at[i], 0};
    }
    return value;
}

/* Calls the script's function on a new variable, and gives the two as a list. */
static lg_value trace_function(bind_scope *scope, int index, const char *what)
{
    lua_State *L = scope->L;
    if (!lua_isfunction(L, index)) {
        bind_refuse(L, index, what, "a function");
    }
    lg_value *pair = BIND_SCRATCH(scope, lg_value, 2);
    lg_expr argument = bind_check(scope, lg_model_argument(scope->model));
    pair[0] = bind_scalar_value(argument);
    lua_pushvalue(L, index);
    bind_push_expression(scope, argument);
    if (lua_pcall(L, 1, 1, 0) != 0) {
        if (lua_type(L, -1) == LUA_TSTRING && strstr(lua_tostring(L, -1), "number expected")) {
            lua_pushfstring(L,
                            "; '%s' is given an expression, so use lg.sin, lg.sqrt and their "
                            "kin in place of math's",
                            what);
            lua_concat(L, 2);
        }
        lua_error(L);
    }
    pair[1] = read_value(scope, lua_gettop(L), what, 2);
    lua_pop(L, 1);
    return list_value(pair, 2);
}

/* The key and the value on top of the stack. */
static lg_value read_entry(bind_scope *scope, const char *what, int depth)
{
    lua_State *L = scope->L;
    int key = lua_gettop(L) - 1;
    if (bind_test(L, key, &bind_expression_class)) {
        lg_value *pair = BIND_SCRATCH(scope, lg_value, 2);
        pair[0] = read_object(scope, key, what);
        pair[1] = read_value(scope, key + 1, what, depth);
        return list_value(pair, 2);
    }
    if (lua_type(L, key) != LUA_TSTRING) {
        bind_error(L, "'%s' cannot have %s as a key", what, bind_describe(L, key).text);
    }
    const char *name = read_text(scope, key, "key");
    bool traced = depth == 1 && scope->function_key && strcmp(name, scope->function_key) == 0;
    lg_value value =
        traced ? trace_function(scope, key + 1, name) : read_value(scope, key + 1, name, depth);
    value.key = name;
    return value;
}

static int compare_entries(const void *left, const void *right)
{
    const lg_value *a = left;
    const lg_value *b = right;
    if (a->key && b->key) {
        return strcmp(a->key, b->key);
    }
    if (a->key || b->key) {
        return a->key ? 1 : -1;
    }
    return a->items[0].at[0].e - b->items[0].at[0].e;
}

/* The items, then the other entries in an order that does not depend on Lua's hashing. */
static lg_value read_table(bind_scope *scope, int index, const char *what, int depth)
{
    lua_State *L = scope->L;
    int others = 0;
    int count = bind_count_items(L, index, what, &others);
    if (depth > DEEPEST) {
        bind_error(L, "the tables of '%s' are nested too deeply", what);
    }
    if (scope->taken / sizeof(lg_value) + (size_t)count + (size_t)others > MOST_ITEMS) {
        bind_error(L, "'%s' has more than %d items", what, MOST_ITEMS);
    }
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lg_value *items = BIND_SCRATCH(scope, lg_value, count + others);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        items[i] = read_value(scope, lua_gettop(L), what, depth);
        lua_pop(L, 1);
    }
    int read = 0;
    int top = lua_gettop(L);
    for (lua_pushnil(L); read < others && lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TNUMBER) {
            items[count + read++] = read_entry(scope, what, depth);
        }
    }
    lua_settop(L, top);
    if (read > 1) {
        qsort(items + count, (size_t)read, sizeof *items, compare_entries);
    }
    return list_value(items, count + read);
}

static lg_value read_value(bind_scope *scope, int index, const char *what, int depth)
{
    lua_State *L = scope->L;
    switch (lua_type(L, index)) {
    case LUA_TNIL:
        return (lg_value){.type = LG_VALUE_NONE};
    case LUA_TNUMBER:
        if (scope->finite_only && !isfinite(lua_tonumber(L, index))) {
            bind_error(L, "'%s' cannot hold %s", what, bind_describe(L, index).text);
        }
        return (lg_value){
            .type = LG_VALUE_SCALAR, .count = 1, .at = {{LG_PLAIN, lua_tonumber(L, index)}}};
    case LUA_TBOOLEAN:
        return (lg_value){.type = LG_VALUE_BOOLEAN, .count = lua_toboolean(L, index)};
    case LUA_TSTRING:
        return (lg_value){.type = LG_VALUE_TEXT, .text = read_text(scope, index, what)};
    case LUA_TTABLE:
        return read_table(scope, index, what, depth + 1);
    case LUA_TFUNCTION:
        if (scope->takes_functions) {
            return bind_action(scope, index);
        }
        bind_error(L, "'%s' cannot hold a function; call it to get its value", what);
    default:
        return read_object(scope, index, what);
    }
}

lg_value bind_value(bind_scope *scope, int index, const char *what)
{
    return read_value(scope, lua_absindex(scope->L, index), what, 0);
}

static lg_expr to_expression(bind_scope *scope, lg_scalar scalar, const char *what)
{
    if (scalar.e != LG_PLAIN) {
        return scalar.e;
    }
    lua_pushnumber(scope->L, scalar.number);
    double number = bind_number(scope->L, -1, what);
    lua_pop(scope->L, 1);
    return bind_check(scope, lg_expr_constant(scope->model, number));
}

lg_expr bind_expression(bind_scope *scope, int index, const char *what)
{
    lua_State *L = scope->L;
    if (lua_type(L, index) != LUA_TNUMBER && !bind_test(L, index, &bind_expression_class)) {
        bind_refuse(L, index, what, "a scalar expression or a number");
    }
    return to_expression(scope, bind_value(scope, index, what).at[0], what);
}

static bool is_list_of_scalars(const lg_value *value)
{
    for (int i = 0; i < value->count; i++) {
        if (value->items[i].type != LG_VALUE_SCALAR || value->items[i].key) {
            return false;
        }
    }
    return value->count > 0;
}

bind_quantity bind_read_quantity(bind_scope *scope, int index, const char *what)
{
    lg_value value = bind_value(scope, index, what);
    if (value.type == LG_VALUE_PART && lg_part_describe(scope->model, value.part).is_body) {
        lg_value body = value;
        bind_check(scope, lg_apply(scope->model, LG_FN_VEC, 1, &body, &value));
    }
    bool listed = value.type == LG_VALUE_LIST && is_list_of_scalars(&value);
    if (!listed && value.type != LG_VALUE_SCALAR && value.type != LG_VALUE_VECTOR &&
        value.type != LG_VALUE_POINT) {
        bind_refuse(scope->L, index, what, "an expression, a vector or an array of expressions");
    }
    int count = value.type == LG_VALUE_SCALAR ? 1 : value.count;
    lg_expr *at = BIND_SCRATCH(scope, lg_expr, count);
    for (int i = 0; i < count; i++) {
        at[i] = to_expression(scope, listed ? value.items[i].at[0] : value.at[i], what);
    }
    return (bind_quantity){value.type == LG_VALUE_SCALAR, count, at};
}

int bind_part(bind_scope *scope, int index, const char *what)
{
    const bind_class *type = bind_class_of(scope->L, index);
    if (type != &bind_part_class && type != &bind_expression_class) {
        bind_refuse(scope->L, index, what, "a part");
    }
    lg_value value = read_object(scope, index, what);
    if (value.type == LG_VALUE_PART) {
        return value.part;
    }
    return bind_check(scope, lg_model_part_of(scope->model, &value));
}

int bind_firing_part(bind_scope *scope, int index, const char *what)
{
    int part = bind_part(scope, index, what);
    lg_part_info info = lg_part_describe(scope->model, part);
    bool is_impact = lg_part_member_type(scope->model, part, "gap") != LG_MEMBER_NONE;
    if (!is_impact && strcmp(info.kind, "event") != 0) {
        bind_error(scope->L, "'%s' must be an event, an impact or a contact, not the %s '%s'", what,
                   info.kind, info.name);
    }
    return part;
}

const int *bind_parts(bind_scope *scope, int index, const char *what, int *count)
{
    lua_State *L = scope->L;
    bool listed = !bind_test(L, index, &bind_part_class);
    *count = listed ? bind_array_length(L, index, what) : 1;
    int *parts = BIND_SCRATCH(scope, int, *count);
    for (int i = 0; i < *count; i++) {
        if (listed) {
            lua_rawgeti(L, index, i + 1);
        } else {
            lua_pushvalue(L, index);
        }
        parts[i] = bind_part(scope, lua_gettop(L), what);
        lua_pop(L, 1);
    }
    return parts;
}
