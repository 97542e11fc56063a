/* A digest of Lua functions, which is the same under either interpreter: their source text, and the
 * values of the local variables that they capture. */
#include "base/digest.h"
#include "bind/bind.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

/* Tables and functions are followed so deep. Numbers count as they do in a sweep's identity. */
enum { DEEPEST = 4, IGNORED_BITS = 10 };

/* Takes in the next character of a source, if it is not blank and is on the function's lines. */
static void take_character(const lua_Debug *about, int c, int *line, uint64_t *digest)
{
    if (*line >= about->linedefined && *line <= about->lastlinedefined && !isspace(c)) {
        *digest = lg_digest_word(*digest, (uint64_t)c);
    }
    *line += c == '\n';
}

static uint64_t of_source(const lua_Debug *about)
{
    uint64_t digest = 0;
    int line = 1;
    if (about->source[0] != '@') {
        for (const char *c = about->source; *c; c++) {
            take_character(about, (unsigned char)*c, &line, &digest);
        }
        return digest;
    }
    struct stat facts;
    const char *path = about->source + 1;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "rb") : NULL;
    if (file) {
        for (int c; line <= about->lastlinedefined && (c = getc(file)) != EOF;) {
            take_character(about, c, &line, &digest);
        }
        (void)fclose(file);
    }
    return digest;
}

/* Each of these takes the value at the top of the stack. The table at known + depth has the digests
 * of the tables and functions that have been met at that depth. */
static uint64_t of_value(lua_State *L, int known, int depth);

static uint64_t of_function(lua_State *L, int known, int depth)
{
    lua_Debug about;
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">S", &about);
    if (about.what[0] == 'C') {
        return 0;
    }
    uint64_t sum = of_source(&about);
    const char *name;
    for (int i = 1; (name = lua_getupvalue(L, -1, i)) != NULL; i++, lua_pop(L, 1)) {
        if (strcmp(name, "_ENV") != 0) {
            sum += lg_digest_word(lg_digest_bytes(name, strlen(name)), of_value(L, known, depth));
        }
    }
    return sum;
}

static uint64_t of_table(lua_State *L, int known, int depth)
{
    uint64_t sum = 0;
    for (lua_pushnil(L); lua_next(L, -2);) {
        uint64_t value = of_value(L, known, depth);
        lua_pop(L, 1);
        sum += lg_digest_word(of_value(L, known, depth), value);
    }
    return sum;
}

static uint64_t of_value(lua_State *L, int known, int depth)
{
    int type = lua_type(L, -1);
    size_t length = 0;
    if (type == LUA_TNUMBER) {
        return lg_digest_number(LUA_TNUMBER, lua_tonumber(L, -1), IGNORED_BITS);
    }
    if (type == LUA_TSTRING) {
        const char *text = lua_tolstring(L, -1, &length);
        return lg_digest_bytes(text, length);
    }
    if ((type != LUA_TTABLE && type != LUA_TFUNCTION) || depth == DEEPEST) {
        return (uint64_t)lua_toboolean(L, -1);
    }
    uint64_t digest = 0;
    luaL_checkstack(L, 4, NULL);
    lua_pushvalue(L, -1);
    lua_rawget(L, known + depth);
    if (lua_type(L, -1) == LUA_TSTRING) {
        memcpy(&digest, lua_tostring(L, -1), sizeof digest);
    }
    bool is_known = !lua_isnil(L, -1);
    lua_pop(L, 1);
    if (!is_known) {
        digest = (type == LUA_TTABLE ? of_table : of_function)(L, known, depth + 1);
        lua_pushvalue(L, -1);
        lua_pushlstring(L, (const char *)&digest, sizeof digest);
        lua_rawset(L, known + depth);
    }
    return digest;
}

/* Pushes a table in which the modules, and so the globals, are known already, and count as nothing.
 * What they hold differs between the interpreters, and with what else has run. */
static void push_known(lua_State *L)
{
    lua_newtable(L);
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    for (lua_pushnil(L); lua_istable(L, -2) && lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_istable(L, -1)) {
            lua_pushvalue(L, -1);
            lua_pushboolean(L, true);
            lua_rawset(L, -6);
        }
    }
}

uint64_t bind_digest_functions(lua_State *L, int list)
{
    int top = lua_gettop(L);
    uint64_t digest = 0;
    luaL_checkstack(L, DEEPEST + 6, NULL);
    for (int depth = 0; depth < DEEPEST; depth++) {
        push_known(L);
        lua_settop(L, top + depth + 1);
    }
    for (int i = 1; i <= (int)lua_rawlen(L, list); i++, lua_pop(L, 1)) {
        lua_rawgeti(L, list, i);
        digest = lg_digest_word(digest, of_value(L, top + 1, 0));
    }
    lua_settop(L, top);
    return digest;
}
