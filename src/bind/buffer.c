/* A series as contiguous doubles, which follow the header in the same userdata. */
#include "bind/bind.h"

#include <math.h>

double *bind_new_buffer(lua_State *L, int length)
{
    size_t size = sizeof(bind_buffer) + (size_t)length * sizeof(double);
    bind_buffer *buffer = bind_new(L, &bind_buffer_class, size, 0);
    *buffer = (bind_buffer){(double *)(buffer + 1), length};
    return buffer->data;
}

static int buffer_length(lua_State *L)
{
    lua_pushinteger(L, ((const bind_buffer *)lua_touserdata(L, 1))->length);
    return 1;
}

static int buffer_pointer(lua_State *L)
{
    lua_pushlightuserdata(L, ((const bind_buffer *)lua_touserdata(L, 1))->data);
    return 1;
}

/* Past the ends it is nil, as in an array. */
static int buffer_item(lua_State *L)
{
    const bind_buffer *self = lua_touserdata(L, 1);
    if (lua_type(L, 2) != LUA_TNUMBER) {
        return 0;
    }
    double index = lua_tonumber(L, 2);
    if (index >= 1 && index <= self->length && index == floor(index)) {
        lua_pushnumber(L, self->data[(int)index - 1]);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int buffer_to_string(lua_State *L)
{
    int length = ((const bind_buffer *)lua_touserdata(L, 1))->length;
    lua_pushfstring(L, "buffer of %d number%s", length, bind_plural(length));
    return 1;
}

const bind_class bind_buffer_class = {
    .name = "buffer",
    .fields =
        (const bind_function[]){{"length", buffer_length, 0}, {"pointer", buffer_pointer, 0}, {0}},
    .metamethods = (const bind_function[]){{"__len", buffer_length, 0},
                                           {"__tostring", buffer_to_string, 0},
                                           {0}},
    .index = buffer_item,
};
