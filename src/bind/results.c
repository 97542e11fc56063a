/* The library's values as Lua values. */
#include "bind/bind.h"

static void push_handle(bind_scope *scope, const bind_class *type, int id)
{
    bind_handle *handle = bind_new(scope->L, type, sizeof *handle, scope->home);
    *handle = (bind_handle){scope->owner, id};
}

/* The one object that stands for a variable or a part, so that it can be a table's key. */
static void push_unique_handle(bind_scope *scope, const bind_class *type, int cache, int id)
{
    lua_State *L = scope->L;
    lua_rawgeti(L, scope->home, cache);
    lua_rawgeti(L, -1, id + 1);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        push_handle(scope, type, id);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, id + 1);
    }
    lua_remove(L, -2);
}

void bind_push_expression(bind_scope *scope, lg_expr e)
{
    if (lg_variable_kind(scope->model, e)) {
        push_unique_handle(scope, &bind_expression_class, BIND_MODEL_VARIABLES, e);
    } else {
        push_handle(scope, &bind_expression_class, e);
    }
}

void bind_push_part(bind_scope *scope, int part)
{
    push_unique_handle(scope, &bind_part_class, BIND_MODEL_PARTS, part);
}

void bind_push_plain_vector(lua_State *L, int count, const double *values)
{
    bind_push_numbers(L, values, count, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bind_plain_vector_key);
    lua_setmetatable(L, -2);
}

void bind_push_measure(lua_State *L, const bind_quantity *quantity, const double *values)
{
    if (quantity->is_scalar) {
        lua_pushnumber(L, values[0]);
    } else if (quantity->count == 2 || quantity->count == 3) {
        bind_push_plain_vector(L, quantity->count, values);
    } else {
        bind_push_numbers(L, values, quantity->count, 1);
    }
}

static void push_vector(bind_scope *scope, const lg_value *value)
{
    bind_vector vector = {scope->owner, value->count, -1, {0}};
    double numbers[3] = {0};
    bool plain = value->type == LG_VALUE_VECTOR;
    for (int i = 0; i < value->count; i++) {
        numbers[i] = value->at[i].number;
        plain = plain && value->at[i].e == LG_PLAIN;
    }
    if (plain) {
        bind_push_plain_vector(scope->L, value->count, numbers);
        return;
    }
    for (int i = 0; i < value->count; i++) {
        lg_expr e = value->at[i].e;
        vector.at[i] =
            e == LG_PLAIN ? bind_check(scope, lg_expr_constant(scope->model, numbers[i])) : e;
    }
    if (value->type == LG_VALUE_POINT) {
        vector.body = value->part;
    }
    *(bind_vector *)bind_new(scope->L, &bind_vector_class, sizeof vector, scope->home) = vector;
}

static void push_value(bind_scope *scope, const lg_value *value, unsigned uses);

/* The items are the model's until its next call, which a script's finalizer could make. */
static void push_list(bind_scope *scope, const lg_value *list, unsigned uses)
{
    lua_State *L = scope->L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_createtable(L, list->count, 0);
    int length = 0;
    for (int i = 0; i < list->count; i++) {
        if (scope->owner && scope->owner->holder.uses != uses) {
            bind_error(L, "a finalizer used the model during this call");
        }
        lg_value item = list->items[i];
        push_value(scope, &item, uses);
        if (item.key) {
            lua_setfield(L, -2, item.key);
        } else {
            lua_rawseti(L, -2, ++length);
        }
    }
}

static void push_value(bind_scope *scope, const lg_value *value, unsigned uses)
{
    lua_State *L = scope->L;
    switch (value->type) {
    case LG_VALUE_SCALAR:
        if (value->at[0].e == LG_PLAIN) {
            lua_pushnumber(L, value->at[0].number);
        } else {
            bind_push_expression(scope, value->at[0].e);
        }
        break;
    case LG_VALUE_VECTOR:
    case LG_VALUE_POINT:
        push_vector(scope, value);
        break;
    case LG_VALUE_PART:
        bind_push_part(scope, value->part);
        break;
    case LG_VALUE_BOOLEAN:
        lua_pushboolean(L, value->count);
        break;
    case LG_VALUE_TEXT:
        lua_pushstring(L, value->text);
        break;
    case LG_VALUE_LIST:
        push_list(scope, value, uses);
        break;
    default:
        lua_pushnil(L);
    }
}

void bind_push_value(bind_scope *scope, const lg_value *value)
{
    push_value(scope, value, scope->owner ? scope->owner->holder.uses : 0);
    if (scope->owner) {
        bind_weigh(scope->L, &scope->owner->holder, lg_model_bytes(scope->model));
    }
}

void bind_push_text(bind_scope *scope, const lg_value *value, int format, int limit)
{
    const char *text = lg_value_text(bind_any_model(scope), value, format, limit);
    bind_check(scope, text ? LG_OK : LG_FAILED);
    lua_pushstring(scope->L, text);
}
