/* Kinds of userdata: their metatables, their members, and the errors for misusing them.
 *
 * Metatables are locked, so a metamethod can trust its first argument and no script can call a
 * finalizer. */
#include "bind/bind.h"

#include <string.h>

/* Keys in a metatable. */
static const char class_key, methods_key;
static const char sort_key; /* of table.sort, in the registry */

enum index_upvalue { INDEX_METHODS = 2, INDEX_FIELDS };

const bind_class *bind_class_of(lua_State *L, int index)
{
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) {
        return NULL;
    }
    lua_rawgetp(L, -1, &class_key);
    const bind_class *type = lua_touserdata(L, -1);
    lua_pop(L, 2);
    return type;
}

void *bind_test(lua_State *L, int index, const bind_class *type)
{
    return bind_class_of(L, index) == type ? lua_touserdata(L, index) : NULL;
}

void *bind_self(lua_State *L, const bind_class *type)
{
    void *object = bind_test(L, 1, type);
    if (!object) {
        bind_error(L, "call it on the %s with a colon, not a dot (its first argument is %s)",
                   type->name, bind_describe(L, 1).text);
    }
    return object;
}

void *bind_new(lua_State *L, const bind_class *type, size_t size, int home)
{
    void *object = lua_newuserdata(L, size);
    memset(object, 0, size);
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_setmetatable(L, -2);
    if (home) {
        lua_pushvalue(L, home);
        lua_setuservalue(L, -2);
    }
    return object;
}

void bind_push_function(lua_State *L, const char *prefix, const char *name, lua_CFunction function,
                        int upvalues)
{
    lua_pushfstring(L, "%s%s", prefix, name);
    lua_insert(L, -1 - upvalues);
    lua_pushcclosure(L, function, 1 + upvalues);
}

void bind_set_functions(lua_State *L, const char *prefix, const bind_function *functions)
{
    for (; functions && functions->name; functions++) {
        lua_pushinteger(L, functions->tag);
        bind_push_function(L, prefix ? prefix : "", prefix ? functions->name : "",
                           functions->function, 1);
        lua_setfield(L, -2, functions->name);
    }
}

void bind_add_methods(lua_State *L, const bind_class *type, const bind_function *methods)
{
    bind_push_methods(L, type);
    bind_set_functions(L, type->prefix, methods);
}

void bind_export(lua_State *L, int table, const bind_function *functions)
{
    lua_pushvalue(L, table);
    bind_set_functions(L, table == BIND_MODULE ? "lg." : NULL, functions);
}

void bind_set_count(lua_State *L, const char *key, double count)
{
    lua_pushinteger(L, (lua_Integer)count);
    lua_setfield(L, -2, key);
}

void bind_set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void bind_set_flag(lua_State *L, const char *key, bool flag)
{
    lua_pushboolean(L, flag);
    lua_setfield(L, -2, key);
}

void bind_append_string(lua_State *L, const char *string)
{
    lua_pushstring(L, string);
    lua_rawseti(L, -2, (int)lua_rawlen(L, -2) + 1);
}

void bind_push_methods(lua_State *L, const bind_class *type)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_rawgetp(L, -1, &methods_key);
    lua_remove(L, -2);
}

/* Pushes the sorted names of the members of the object at index 1. */
static void push_members(lua_State *L, const bind_class *type)
{
    lua_newtable(L);
    int names = lua_gettop(L);
    for (const bind_function *field = type->fields; field && field->name; field++) {
        bind_append_string(L, field->name);
    }
    if (type->list) {
        type->list(L, 1);
    }
    bind_push_methods(L, type);
    for (lua_pushnil(L); lua_next(L, names + 1); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            lua_pushvalue(L, -2);
            lua_rawseti(L, names, (int)lua_rawlen(L, names) + 1);
        }
    }
    lua_settop(L, names);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &sort_key);
    lua_pushvalue(L, names);
    lua_call(L, 1, 0);
}

void bind_unknown_member(lua_State *L, const char *kind)
{
    lua_settop(L, 2);
    const char *noun = lua_pushfstring(L, "%s member", kind);
    push_members(L, bind_class_of(L, 1));
    bind_unknown(L, noun, 2, -1);
}

static int object_index(lua_State *L)
{
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(INDEX_METHODS));
    if (!lua_isnil(L, -1)) {
        return 1;
    }
    lua_pushvalue(L, 2);
    lua_rawget(L, lua_upvalueindex(INDEX_FIELDS));
    if (!lua_isnil(L, -1)) {
        lua_insert(L, 1);
        lua_call(L, 3, 1);
        return 1;
    }
    lua_settop(L, 2);
    const bind_class *type = bind_class_of(L, 1);
    if (type->index && type->index(L)) {
        return 1;
    }
    bind_unknown_member(L, type->name);
}

static int object_assign(lua_State *L)
{
    bind_error(L,
               "the members of %s cannot be assigned; m:set changes a value, and m:enable and "
               "m:disable switch a part",
               bind_describe(L, 1).text);
}

void bind_define_class(lua_State *L, const bind_class *type)
{
    const char *name = lua_pushfstring(L, "lagrange.%s", type->name);
    luaL_newmetatable(L, name);
    int metatable = lua_gettop(L);
    lua_pushvalue(L, -2);
    lua_setfield(L, metatable, "__metatable");
    lua_pushlightuserdata(L, (void *)type);
    lua_rawsetp(L, metatable, &class_key);
    bind_set_functions(L, NULL, type->metamethods);
    bind_push_function(L, "", "", object_assign, 0);
    lua_setfield(L, metatable, "__newindex");

    lua_newtable(L);
    bind_set_functions(L, type->prefix, type->methods);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, metatable, &methods_key);
    lua_newtable(L);
    bind_set_functions(L, NULL, type->fields);
    bind_push_function(L, "", "", object_index, 2);
    lua_setfield(L, metatable, "__index");

    lua_rawsetp(L, LUA_REGISTRYINDEX, type);
    lua_pop(L, 1);
}

/* lg.type(value) -> "expression", "model", ... or nil */
static int module_type(lua_State *L)
{
    const bind_class *type = bind_is_plain_vector(L, 1) ? &bind_vector_class : bind_class_of(L, 1);
    lua_pushstring(L, type ? type->name : NULL);
    return 1;
}

/* internal.members(value) -> the sorted names of an object's members, or nil */
static int internal_members(lua_State *L)
{
    const bind_class *type = bind_class_of(L, 1);
    if (!type) {
        return 0;
    }
    push_members(L, type);
    return 1;
}

void bind_open_classes(lua_State *L)
{
    lua_getglobal(L, "table");
    lua_getfield(L, -1, "sort");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &sort_key);
    bind_export(L, BIND_MODULE, (const bind_function[]){{"type", module_type, 0}, {0}});
    bind_export(L, BIND_INTERNAL, (const bind_function[]){{"members", internal_members, 0}, {0}});
}
