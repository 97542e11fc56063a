/* Vectors. One of expressions is a userdata; one of numbers is a Lua array with a metatable. */
#include "bind/bind.h"

const char bind_plain_vector_key = 0;

bool bind_is_plain_vector(lua_State *L, int index)
{
    if (!lua_istable(L, index) || !lua_getmetatable(L, index)) {
        return false;
    }
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bind_plain_vector_key);
    bool same = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return same;
}

/* 1, 2 or 3 for the key "x", "y" or "z"; else 0. */
static int named_axis(lua_State *L, int key)
{
    size_t length = 0;
    const char *name = lua_type(L, key) == LUA_TSTRING ? lua_tolstring(L, key, &length) : "";
    return length == 1 && name[0] >= 'x' && name[0] <= 'z' ? name[0] - 'x' + 1 : 0;
}

static int apply_method(lua_State *L)
{
    int operation = bind_tag(L), count = operation == LG_FN_NORM ? 1 : 2;
    if (lua_gettop(L) < count) {
        bind_error(L, "an argument is missing; call it with a colon, as in a:dot(b) or a:norm()");
    }
    return bind_apply(L, operation, count);
}

static int vector_length(lua_State *L)
{
    lua_pushinteger(L, ((const bind_vector *)lua_touserdata(L, 1))->count);
    return 1;
}

static const bind_vector *begin_vector(bind_scope *scope, lua_State *L)
{
    const bind_vector *self = lua_touserdata(L, 1);
    bind_begin(scope, L, 2);
    bind_adopt(scope, self->owner, 1, "self");
    return self;
}

/* By name or by index. Past the end it is nil, as in an array. */
static int vector_component(lua_State *L)
{
    bool numbered = lua_type(L, 2) == LUA_TNUMBER;
    double axis = numbered ? lua_tonumber(L, 2) : named_axis(L, 2);
    bind_scope scope;
    const bind_vector *self = begin_vector(&scope, L);
    for (int i = 0; i < self->count; i++) {
        if (axis == i + 1) {
            bind_push_expression(&scope, self->at[i]);
            return 1;
        }
    }
    lua_pushnil(L);
    return numbered || axis > 0;
}

static int vector_body(lua_State *L)
{
    bind_scope scope;
    const bind_vector *self = begin_vector(&scope, L);
    if (self->body >= 0) {
        bind_push_part(&scope, self->body);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

const bind_class bind_vector_class = {
    .name = "vector",
    .prefix = "v:",
    .methods = (const bind_function[]){{"dot", apply_method, LG_FN_DOT},
                                       {"cross", apply_method, LG_FN_CROSS},
                                       {"norm", apply_method, LG_FN_NORM},
                                       {0}},
    .fields = (const bind_function[]){{"x", vector_component, 0},
                                      {"y", vector_component, 0},
                                      {"z", vector_component, 0},
                                      {"body", vector_body, 0},
                                      {0}},
    .metamethods = (const bind_function[]){{"__len", vector_length, 0}, {0}},
    .index = vector_component,
};

/* Like any table's, its metatable is open to scripts, so its metamethods check their object. */
static int plain_index(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    int axis = named_axis(L, 2);
    if (axis) {
        lua_rawgeti(L, 1, axis);
    } else {
        lua_rawget(L, lua_upvalueindex(1));
    }
    return 1;
}

static int plain_assign(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 3);
    int axis = named_axis(L, 2);
    if (axis) {
        lua_rawseti(L, 1, axis);
    } else {
        lua_rawset(L, 1);
    }
    return 0;
}

static int plain_to_string(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_pushliteral(L, "{");
    for (int i = 1; i <= (int)lua_rawlen(L, 1); i++) {
        lua_rawgeti(L, 1, i);
        if (lua_type(L, -1) == LUA_TNUMBER) {
            bind_push_format(L, "%s%.14g", i > 1 ? ", " : "", lua_tonumber(L, -1));
        } else {
            bind_push_format(L, "%s%s", i > 1 ? ", " : "", bind_describe(L, -1).text);
        }
        lua_remove(L, -2);
        lua_concat(L, 2);
    }
    lua_pushliteral(L, "}");
    lua_concat(L, 2);
    return 1;
}

void bind_open_vectors(lua_State *L)
{
    static const bind_function plain_metamethods[] = {
        {"__newindex", plain_assign, 0}, {"__tostring", plain_to_string, 0}, {0}};
    bind_define_class(L, &bind_vector_class);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bind_vector_class);
    bind_set_operators(L);

    lua_newtable(L);
    bind_set_operators(L);
    bind_set_functions(L, NULL, plain_metamethods);
    bind_push_methods(L, &bind_vector_class);
    lua_pushcclosure(L, plain_index, 1);
    lua_setfield(L, -2, "__index");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &bind_plain_vector_key);
}
