/* Errors that name their cause and the script's line. */
#include "base/spelling.h"
#include "base/text.h"
#include "bind/bind.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 1536, LONGEST_QUOTE = 60, MOST_LISTED = 24 };

void bind_where(lua_State *L, char place[BIND_PLACE_SIZE])
{
    const char *own = bind_state_of(L)->own_source;
    size_t own_length = strlen(own);
    lua_Debug frame;
    place[0] = '\0';
    for (int level = 0; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        bool ours = own_length > 0 && strncmp(frame.source, own, own_length) == 0;
        if (frame.currentline > 0 && !ours) {
            (void)snprintf(place, BIND_PLACE_SIZE, "%s:%d: ", frame.short_src, frame.currentline);
            return;
        }
    }
}

void bind_error(lua_State *L, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    lg_format_plain(message, sizeof message, format, arguments);
    va_end(arguments);

    char place[BIND_PLACE_SIZE];
    bind_where(L, place);
    int name = lua_upvalueindex(1);
    const char *function = lua_type(L, name) == LUA_TSTRING ? lua_tostring(L, name) : "";
    lua_pushfstring(L, "%s%s%s%s", place, function, function[0] ? ": " : "", message);
    lua_error(L);
    abort(); /* lua_error does not return */
}

void bind_push_format(lua_State *L, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    lg_format_plain(text, sizeof text, format, arguments);
    va_end(arguments);
    lua_pushstring(L, text);
}

static const char *article(const char *noun)
{
    return strchr("aeiou", noun[0]) ? "an" : "a";
}

bind_phrase bind_describe(lua_State *L, int index)
{
    bind_phrase phrase;
    char *text = phrase.text;
    const bind_class *type = bind_class_of(L, index);
    const char *noun = type ? type->name : luaL_typename(L, index);
    if (lua_isnoneornil(L, index)) {
        (void)snprintf(text, sizeof phrase, "nil");
    } else if (lua_isboolean(L, index)) {
        (void)snprintf(text, sizeof phrase, "%s", lua_toboolean(L, index) ? "true" : "false");
    } else if (lua_type(L, index) == LUA_TSTRING) {
        (void)snprintf(text, sizeof phrase, "the string '%.*s'", LONGEST_QUOTE,
                       lua_tostring(L, index));
    } else if (lua_type(L, index) != LUA_TNUMBER) {
        noun = bind_is_plain_vector(L, index) ? "vector" : noun;
        (void)snprintf(text, sizeof phrase, "%s %s",
                       lua_isuserdata(L, index) && !type ? "a" : article(noun), noun);
    } else if (isnan(lua_tonumber(L, index))) {
        (void)snprintf(text, sizeof phrase, "NaN");
    } else {
        lg_format_number(lua_tonumber(L, index), text);
    }
    return phrase;
}

void bind_refuse(lua_State *L, int index, const char *what, const char *wanted)
{
    bind_error(L, "'%s' must be %s, not %s", what, wanted, bind_describe(L, index).text);
}

void bind_push_strings(lua_State *L, const char *const *strings)
{
    lua_newtable(L);
    for (; *strings; strings++) {
        bind_append_string(L, *strings);
    }
}

/* The string of the array at `known` that `word` most likely misspells, or null. */
static const char *nearest(lua_State *L, const char *word, int known)
{
    lg_spelling spelling = lg_spelling_of(word);
    int count = (int)lua_rawlen(L, known);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, known, i);
        if (lua_type(L, -1) == LUA_TSTRING) {
            lg_spelling_try(&spelling, lua_tostring(L, -1));
        }
        lua_pop(L, 1);
    }
    return spelling.nearest;
}

void bind_unknown(lua_State *L, const char *noun, int key, int known)
{
    if (lua_type(L, key) != LUA_TSTRING) {
        bind_error(L, "unknown %s: %s", noun, bind_describe(L, key).text);
    }
    known = lua_absindex(L, known);
    const char *word = lua_tostring(L, key);
    const char *guess = nearest(L, word, known);
    if (guess) {
        bind_error(L, "unknown %s '%.*s'; did you mean '%s'?", noun, LONGEST_QUOTE, word, guess);
    }
    int count = (int)lua_rawlen(L, known);
    lua_pushliteral(L, "");
    for (int i = 1; count <= MOST_LISTED && i <= count; i++) {
        lua_pushstring(L, i == 1 ? "; choose from " : ", ");
        lua_rawgeti(L, known, i);
        lua_concat(L, 3);
    }
    bind_error(L, "unknown %s '%.*s'%s", noun, LONGEST_QUOTE, word, lua_tostring(L, -1));
}

/* internal.suggest(word, list) -> the nearest string of the list, or nil */
static int internal_suggest(lua_State *L)
{
    const char *word = luaL_checkstring(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_pushstring(L, nearest(L, word, 2));
    return 1;
}

/* internal.where() -> "file:line: " */
static int internal_where(lua_State *L)
{
    char place[BIND_PLACE_SIZE];
    bind_where(L, place);
    lua_pushstring(L, place);
    return 1;
}

static bool note_own_source(lua_State *L, const char *path)
{
    static const char ending[] = "lagrange/init.lua";
    size_t length = strlen(path);
    if (length < strlen(ending) || strcmp(path + length - strlen(ending), ending) != 0) {
        return false;
    }
    bind_state *state = bind_state_of(L);
    int folder_length = (int)(length - strlen("init.lua"));
    (void)snprintf(state->own_source, sizeof state->own_source, "@%.*s", folder_length, path);
    return true;
}

/* Our modules lie beside the init.lua that is loading us, or else that `require` would load. */
static void find_own_source(lua_State *L)
{
    lua_Debug frame;
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "S", &frame);
        if (frame.source[0] == '@' && note_own_source(L, frame.source + 1)) {
            return;
        }
    }
    if (luaL_dostring(L, "return (package.searchpath('lagrange', package.path))") == 0 &&
        lua_isstring(L, -1)) {
        note_own_source(L, lua_tostring(L, -1));
    }
}

void bind_open_errors(lua_State *L)
{
    static const bind_function functions[] = {
        {"suggest", internal_suggest, 0}, {"where", internal_where, 0}, {0}};
    find_own_source(L);
    bind_export(L, BIND_INTERNAL, functions);
}
