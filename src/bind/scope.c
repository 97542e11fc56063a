/* One call from Lua: which model its arguments belong to, and memory that lasts as long as it. */
#include "bind/bind.h"

#include <string.h>

static const size_t most_scratch = (size_t)1 << 31;

void bind_begin(bind_scope *scope, lua_State *L, int arguments)
{
    for (int i = arguments + 1; i <= lua_gettop(L); i++) {
        if (!lua_isnil(L, i)) {
            const char *name = lua_tostring(L, lua_upvalueindex(1));
            int most = name && strchr(name, ':') ? arguments - 1 : arguments;
            bind_error(L, "it takes %d argument%s, and %s is one too many", most, bind_plural(most),
                       bind_describe(L, i).text);
        }
    }
    lua_settop(L, arguments);
    lua_pushnil(L);
    lua_pushnil(L);
    scope->L = L;
    scope->owner = NULL;
    scope->model = NULL;
    scope->home = arguments + 1;
    scope->anchor = arguments + 2;
    scope->takes_functions = false;
    scope->finite_only = false;
    scope->function_key = NULL;
    scope->free = scope->first_block;
    scope->room = sizeof scope->first_block;
    scope->taken = 0;
}

void bind_begin_model(bind_scope *scope, lua_State *L, int arguments)
{
    bind_model *owner = bind_self(L, &bind_model_class);
    bind_begin(scope, L, arguments);
    bind_adopt(scope, owner, 1, "self");
}

void bind_adopt(bind_scope *scope, bind_model *owner, int index, const char *what)
{
    lua_State *L = scope->L;
    if (scope->owner == owner) {
        return;
    }
    if (scope->owner) {
        bind_error(L, "%s in '%s' belongs to another model", bind_describe(L, index).text, what);
    }
    lua_getuservalue(L, index);
    lua_replace(L, scope->home);
    scope->model = bind_hold(L, &owner->holder, scope->home);
    scope->owner = owner;
}

lg_model *bind_any_model(bind_scope *scope)
{
    lg_model *model = scope->model ? scope->model : bind_state_of(scope->L)->spare;
    if (!model) {
        bind_error(scope->L, "the interpreter is closing");
    }
    return model;
}

/* A block has room to spare, up to 64 KiB, so that many small requests need few blocks. */
static void add_block(bind_scope *scope, size_t bytes)
{
    lua_State *L = scope->L;
    if (lua_isnil(L, scope->anchor)) {
        lua_newtable(L);
        lua_replace(L, scope->anchor);
    }
    scope->room = bytes + (scope->taken < 65536 ? scope->taken : 65536);
    scope->free = lua_newuserdata(L, scope->room);
    lua_rawseti(L, scope->anchor, (int)lua_rawlen(L, scope->anchor) + 1);
}

void *bind_scratch(bind_scope *scope, size_t count, size_t size)
{
    if (count > (most_scratch - scope->taken) / size) {
        bind_error(scope->L, "the call needs more than %d GB for its arguments or results",
                   (int)(most_scratch >> 30));
    }
    size_t bytes = (count * size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    if (bytes > scope->room) {
        add_block(scope, bytes);
    }
    void *memory = scope->free;
    scope->free += bytes;
    scope->room -= bytes;
    scope->taken += bytes;
    return memory;
}

int bind_check(bind_scope *scope, int status)
{
    if (status < 0) {
        bind_error(scope->L, "%s", lg_model_error(bind_any_model(scope)));
    }
    return status;
}
