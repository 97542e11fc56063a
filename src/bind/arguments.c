/* Plain arguments: option tables, numbers, flags, strings and arrays. Nothing is coerced. */
#include "bind/bind.h"

#include <math.h>
#include <string.h>

static int find_key(lua_State *L, int key, const char *const *keys)
{
    size_t length = 0;
    const char *name = lua_type(L, key) == LUA_TSTRING ? lua_tolstring(L, key, &length) : "";
    for (int i = 0; keys[i]; i++) {
        if (keys[i][0] == name[0] && strcmp(keys[i], name) == 0 && strlen(name) == length) {
            return i;
        }
    }
    return -1;
}

int bind_options(lua_State *L, int index, const char *const *keys)
{
    int first = lua_gettop(L) + 1;
    int count = 0;
    while (keys[count]) {
        count++;
    }
    luaL_checkstack(L, count + LUA_MINSTACK, NULL);
    lua_settop(L, first + count - 1);
    if (lua_isnil(L, index)) {
        return first;
    }
    if (!lua_istable(L, index)) {
        bind_error(L, "expected a table of options, such as { %s = ... }, not %s",
                   count ? keys[0] : "key", bind_describe(L, index).text);
    }
    for (lua_pushnil(L); lua_next(L, index);) {
        int slot = find_key(L, -2, keys);
        if (slot >= 0) {
            lua_replace(L, first + slot);
        } else if (lua_type(L, -2) == LUA_TNUMBER) {
            bind_error(L, "%s has no key; each option needs one, as in { %s = ... }",
                       bind_describe(L, -1).text, count ? keys[0] : "key");
        } else {
            bind_push_strings(L, keys);
            bind_unknown(L, "option", lua_gettop(L) - 2, -1);
        }
    }
    return first;
}

int bind_item_options(lua_State *L, int index, const char *const *keys)
{
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, index);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -4);
    }
    lua_pushnil(L);
    lua_rawseti(L, -2, 1);
    return bind_options(L, lua_gettop(L), keys);
}

static bool is_finite_number(lua_State *L, int index)
{
    return lua_type(L, index) == LUA_TNUMBER && isfinite(lua_tonumber(L, index));
}

double bind_number(lua_State *L, int index, const char *what)
{
    if (!is_finite_number(L, index)) {
        bind_refuse(L, index, what, "a finite number");
    }
    return lua_tonumber(L, index);
}

double bind_optional_number(lua_State *L, int index, const char *what, double fallback)
{
    return lua_isnil(L, index) ? fallback : bind_number(L, index, what);
}

int bind_integer(lua_State *L, int index, const char *what, int least, int most)
{
    double value = is_finite_number(L, index) ? lua_tonumber(L, index) : NAN;
    if (!(value >= least && value <= most && value == floor(value))) {
        bind_error(L, "'%s' must be a whole number from %d to %d, not %s", what, least, most,
                   bind_describe(L, index).text);
    }
    return (int)value;
}

bool bind_flag(lua_State *L, int index, const char *what)
{
    if (!lua_isnil(L, index) && !lua_isboolean(L, index)) {
        bind_refuse(L, index, what, "true or false");
    }
    return lua_toboolean(L, index);
}

const char *bind_string(lua_State *L, int index, const char *what)
{
    if (lua_type(L, index) != LUA_TSTRING) {
        bind_refuse(L, index, what, "a string");
    }
    size_t length = 0;
    const char *string = lua_tolstring(L, index, &length);
    if (strlen(string) != length) {
        bind_error(L, "'%s' holds a zero byte", what);
    }
    return string;
}

bool bind_is_latex(lua_State *L, int index)
{
    const char *name = lua_isnil(L, index) ? "text" : bind_string(L, index, "format");
    if (strcmp(name, "latex") != 0 && strcmp(name, "text") != 0) {
        bind_refuse(L, index, "format", "\"text\" or \"latex\"");
    }
    return name[0] == 'l';
}

int bind_count_items(lua_State *L, int index, const char *what, int *others)
{
    int items = 0;
    double last = 0;
    *others = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TNUMBER) {
            ++*others;
            continue;
        }
        double key = lua_tonumber(L, -2);
        if (key < 1 || key != floor(key)) {
            bind_error(L, "'%s' has the index %s; indices run 1, 2, 3, ...", what,
                       bind_describe(L, -2).text);
        }
        last = fmax(last, key);
        items++;
    }
    for (int i = 1; last != items && i <= items; i++) {
        lua_rawgeti(L, index, i);
        if (lua_isnil(L, -1)) {
            bind_error(L, "item %d of '%s' is nil", i, what);
        }
        lua_pop(L, 1);
    }
    return items;
}

int bind_array_length(lua_State *L, int index, const char *what)
{
    if (!lua_istable(L, index)) {
        bind_refuse(L, index, what, "an array");
    }
    int others = 0;
    int length = bind_count_items(L, lua_absindex(L, index), what, &others);
    if (others > 0) {
        bind_error(L, "'%s' must be an array, with no keys", what);
    }
    return length;
}

static const double *read_numbers(bind_scope *scope, int index, const char *what, int *count,
                                  bool takes_nan)
{
    lua_State *L = scope->L;
    index = lua_absindex(L, index);
    const bind_buffer *buffer = bind_test(L, index, &bind_buffer_class);
    *count = buffer ? buffer->length : bind_array_length(L, index, what);
    double *numbers = BIND_SCRATCH(scope, double, *count);
    for (int i = 0; i < *count; i++) {
        if (buffer) {
            lua_pushnumber(L, buffer->data[i]);
        } else {
            lua_rawgeti(L, index, i + 1);
        }
        bool is_gap = takes_nan && lua_type(L, -1) == LUA_TNUMBER && isnan(lua_tonumber(L, -1));
        if (!is_gap && !is_finite_number(L, -1)) {
            bind_error(L, "item %d of '%s' must be a finite number, not %s", i + 1, what,
                       bind_describe(L, -1).text);
        }
        numbers[i] = lua_tonumber(L, -1);
        lua_pop(L, 1);
    }
    return numbers;
}

const double *bind_numbers(bind_scope *scope, int index, const char *what, int *count)
{
    return read_numbers(scope, index, what, count, false);
}

const double *bind_readings(bind_scope *scope, int index, const char *what, int *count)
{
    return read_numbers(scope, index, what, count, true);
}

void bind_drop_second_result(lua_State *L, int arguments)
{
    if (lua_gettop(L) == arguments + 1 && lua_type(L, -1) == LUA_TNUMBER &&
        lua_type(L, -2) == LUA_TNUMBER) {
        lua_pop(L, 1);
    }
}

void bind_push_numbers(lua_State *L, const double *values, int count, int stride)
{
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushnumber(L, values[(size_t)i * stride]);
        lua_rawseti(L, -2, i + 1);
    }
}
