/* Columns of numbers as text. A column is a Lua array or a run's buffer. */
#include "base/text.h"
#include "bind/bind.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_number(double value, char text[LG_NUMBER_SIZE])
{
    if (isfinite(value)) {
        lg_format_number(value, text);
    } else {
        (void)snprintf(text, LG_NUMBER_SIZE, "%s",
                       isnan(value) ? "NaN"
                       : value > 0  ? "Inf"
                                    : "-Inf");
    }
}

/* The entries from `skipped` on, and at most `most` of them. */
typedef struct range {
    int skipped, most;
} range;

static const range all_rows = {0, INT_MAX};

static int length_within(range rows, int length)
{
    length = length > rows.skipped ? length - rows.skipped : 0;
    return length < rows.most ? length : rows.most;
}

/* Replaces the column on top of the stack by a value that owns those of its doubles. */
static bind_buffer take_column(lua_State *L, range rows)
{
    const bind_buffer *buffer = bind_test(L, -1, &bind_buffer_class);
    if (buffer) {
        int length = length_within(rows, buffer->length);
        return (bind_buffer){buffer->data + (length > 0 ? rows.skipped : 0), length};
    }
    if (!lua_istable(L, -1) || lua_rawlen(L, -1) > INT_MAX) {
        luaL_error(L, "expected an array of numbers or a buffer");
    }
    int length = length_within(rows, (int)lua_rawlen(L, -1));
    double *data = lua_newuserdata(L, (size_t)length * sizeof *data);
    for (int i = 0; i < length; i++) {
        lua_rawgeti(L, -2, rows.skipped + i + 1);
        data[i] = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : (double)NAN;
        lua_pop(L, 1);
    }
    lua_remove(L, -2);
    return (bind_buffer){data, length};
}

/* The columns that argument 1 lists, all of one length. The stack keeps them alive. */
static const bind_buffer *check_columns(lua_State *L, range rows, int *count)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    *count = (int)lua_rawlen(L, 1);
    luaL_argcheck(L, *count > 0, 1, "no columns");
    bind_buffer *columns = lua_newuserdata(L, (size_t)*count * sizeof *columns);
    lua_createtable(L, *count, 0);
    for (int j = 0; j < *count; j++) {
        lua_rawgeti(L, 1, j + 1);
        columns[j] = take_column(L, rows);
        lua_rawseti(L, -2, j + 1);
        luaL_argcheck(L, columns[j].length == columns[0].length, 1, "columns differ in length");
    }
    return columns;
}

/* format_number(x) -> text that reads back as x */
static int format_number(lua_State *L)
{
    char text[LG_NUMBER_SIZE];
    bind_poll(L); /* a loop in a coroutine would not hear Ctrl-C otherwise */
    write_number(luaL_checknumber(L, 1), text);
    lua_pushstring(L, text);
    return 1;
}

/* format_rows(columns, separator[, skipped, most]) -> text, one line a row */
static int format_rows(lua_State *L)
{
    const char *separator = luaL_checkstring(L, 2);
    range wanted = all_rows;
    if (lua_gettop(L) > 2) {
        wanted.skipped = bind_integer(L, 3, "skipped", 0, INT_MAX);
        wanted.most = bind_integer(L, 4, "most", 0, INT_MAX);
    }
    int count = 0;
    const bind_buffer *columns = check_columns(L, wanted, &count);
    luaL_Buffer rows;
    luaL_buffinit(L, &rows);
    for (int i = 0; i < columns[0].length; i++) {
        for (int j = 0; j < count; j++) {
            char text[LG_NUMBER_SIZE];
            write_number(columns[j].data[i], text);
            luaL_addstring(&rows, text);
            luaL_addstring(&rows, j + 1 < count ? separator : "\n");
        }
    }
    luaL_pushresult(&rows);
    return 1;
}

/* Writes a number exactly as 0x1Fp-3, which is quick both to write and to read. Returns the end. */
static char *write_hexadecimal(double value, char *text)
{
    int exponent = 0, digits = DBL_MANT_DIG / 4 + 1;
    unsigned long long whole =
        (unsigned long long)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
    exponent -= DBL_MANT_DIG;
    for (; digits > 1 && whole % 16 == 0; digits--, exponent += 4) {
        whole /= 16;
    }
    for (const char *c = value < 0 ? "-0x" : "0x"; *c; c++) {
        *text++ = *c;
    }
    while (digits-- > 0) {
        *text++ = "0123456789ABCDEF"[whole >> 4 * digits & 15];
    }
    *text++ = 'p';
    *text++ = exponent < 0 ? '-' : '+';
    for (int unit = abs(exponent) < 100 ? 10 : 1000; unit > 0; unit /= 10) {
        *text++ = (char)('0' + abs(exponent) / unit % 10);
    }
    return text;
}

/* pack_rows(columns) -> rows of text for gnuplot; infinities become NaN, which it skips */
static int pack_rows(lua_State *L)
{
    int count = 0;
    const bind_buffer *columns = check_columns(L, all_rows, &count);
    char *rows = lua_newuserdata(L, (size_t)count * (size_t)columns[0].length * LG_NUMBER_SIZE);
    char *next = rows;
    for (int i = 0; i < columns[0].length; i++) {
        for (int j = 0; j < count; j++) {
            double value = columns[j].data[i];
            next = isfinite(value) ? write_hexadecimal(value, next) : stpcpy(next, "NaN");
            *next++ = j + 1 < count ? ' ' : '\n';
        }
    }
    lua_pushlstring(L, rows, (size_t)(next - rows));
    return 1;
}

/* extent(column, only_positive) -> the least and greatest finite value, or nothing */
static int extent(lua_State *L)
{
    double bound = lua_toboolean(L, 2) ? 0.0 : -HUGE_VAL;
    lua_settop(L, 1);
    bind_buffer values = take_column(L, all_rows);
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (int i = 0; i < values.length; i++) {
        double value = values.data[i];
        if (value > bound && value < HUGE_VAL) {
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
    }
    if (low > high) {
        return 0;
    }
    lua_pushnumber(L, low);
    lua_pushnumber(L, high);
    return 2;
}

void bind_open_system_numbers(lua_State *L)
{
    static const bind_function functions[] = {{"format_number", format_number, 0},
                                              {"format_rows", format_rows, 0},
                                              {"pack_rows", pack_rows, 0},
                                              {"extent", extent, 0},
                                              {0}};
    bind_export(L, BIND_INTERNAL, functions);
}
