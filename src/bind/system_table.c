/* The passes of lg.read_csv over the text of a table. lua/lagrange/tables decides what they mean.
 *
 * Each takes a cursor: a table with the text, a separator, and the position (from 1) and line
 * number at which to begin. */
#include "bind/bind.h"
#include "table/row.h"

#include <limits.h>
#include <string.h>

enum { POLL_BYTES = 1 << 18 };

static const char *const kind_names[LG_CELL_KINDS] = {
    "missing", "word", "plain", "point", "comma", "maybe_point", "maybe_comma"};

typedef struct pass {
    lua_State *L;
    const char *text, *polled;
    lg_row_reader reader;
    lg_table_row row;
} pass;

static int integer_field(lua_State *L, int index, const char *key, size_t most)
{
    lua_getfield(L, index, key);
    int value = bind_integer(L, -1, key, 1, most < INT_MAX ? (int)most : INT_MAX);
    lua_pop(L, 1);
    return value;
}

/* Pushes room for a row's cells. */
static void make_room(pass *p, int cells)
{
    p->row.cells = lua_newuserdata(p->L, (size_t)cells * sizeof(lg_cell));
    p->row.room = cells;
}

/* A pass from the cursor at `index`, whose text it pushes. */
static pass begin_pass(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    lua_getfield(L, index, "separator");
    char separator = luaL_optstring(L, -1, ",")[0];
    lua_pop(L, 1);
    lua_getfield(L, index, "text");
    size_t length = 0;
    const char *text = luaL_checklstring(L, -1, &length);
    const char *begin = text + integer_field(L, index, "position", length + 1) - 1;
    int line = integer_field(L, index, "line", INT_MAX / 2);
    return (pass){L, text, begin, {{begin, text + length}, line, separator}, {0}};
}

static bool goes_on(pass *p)
{
    if (p->reader.text.begin - p->polled > POLL_BYTES) {
        p->polled = p->reader.text.begin;
        bind_poll(p->L);
    }
    return p->reader.text.begin < p->reader.text.end;
}

/* Pushes a cell's text. Between quotation marks, those are halved and each line end is LF. */
static void push_cell(lua_State *L, const lg_cell *cell)
{
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    for (const char *c = cell->quoted.begin; c < cell->quoted.end; c++) {
        c += *c == '"' || (*c == '\r' && c[1] == '\n');
        luaL_addchar(&text, *c == '\r' ? '\n' : *c);
    }
    luaL_addlstring(&text, cell->bare.begin, (size_t)(cell->bare.end - cell->bare.begin));
    luaL_pushresult(&text);
}

/* Pushes a lagrange.Row without its cells. */
static void push_row(const pass *p, const lg_table_row *row, const char *begin)
{
    lua_createtable(p->L, 0, 8);
    bind_set_count(p->L, "position", (double)(begin - p->text + 1));
    bind_set_count(p->L, "line", row->line);
    bind_set_count(p->L, "width", row->width);
    bind_set_count(p->L, "filled", row->filled);
    bind_set_flag(p->L, "comment", row->comment);
    bind_set_flag(p->L, "spaced", row->spaced);
    bind_set_flag(p->L, "broken", row->broken);
}

/* cell_kind(text) -> its name among kind_names */
static int cell_kind(lua_State *L)
{
    size_t length = 0;
    const char *text = luaL_checklstring(L, 1, &length);
    lua_pushstring(L, kind_names[lg_cell_kind_of((lg_slice){text, text + length})]);
    return 1;
}

/* skip_lines(cursor, count) -> the position and line after them, or at the end of the text */
static int skip_lines(lua_State *L)
{
    double last = luaL_checknumber(L, 2);
    pass p = begin_pass(L, 1);
    for (last += p.reader.line; p.reader.line < last && goes_on(&p);) {
        lg_row_reader_skip_line(&p.reader);
    }
    lua_pushinteger(L, p.reader.text.begin - p.text + 1);
    lua_pushinteger(L, p.reader.line);
    return 2;
}

/* first_rows(cursor, count, bytes) -> the rows that hold anything, until `count` are no comments,
 * or three or more of those have filled `bytes` */
static int first_rows(lua_State *L)
{
    double count = luaL_checknumber(L, 2), bytes = luaL_checknumber(L, 3);
    pass p = begin_pass(L, 1);
    make_room(&p, 1);
    lua_newtable(L);
    for (int listed = 0, rows = 0; rows < count && (bytes > 0 || rows < 3) && goes_on(&p);) {
        lg_row_reader before = p.reader;
        lg_row_reader_next(&p.reader, &p.row);
        if (p.row.filled > p.row.room) {
            make_room(&p, p.row.filled);
            lua_replace(L, -3);
            p.reader = before;
        } else if (p.row.filled > 0) {
            push_row(&p, &p.row, before.text.begin);
            for (int j = 0; j < p.row.filled; j++) {
                push_cell(L, &p.row.cells[j]);
                lua_rawseti(L, -2, j + 1);
            }
            lua_rawseti(L, -2, ++listed);
            rows += !p.row.comment;
            bytes -= p.row.comment ? 0 : (double)(p.reader.text.begin - before.text.begin);
        }
    }
    return 1;
}

/* The rows of data: those that hold anything, and are no comment and no repeat of the header. */
typedef struct body {
    pass pass;
    lg_table_row header;
    const char *begin; /* of the latest row */
} body;

/* From the arguments (cursor, header's cursor or nil, width). It pushes what must stay alive. */
static body begin_body(lua_State *L)
{
    int width = bind_integer(L, 3, "width", 1, INT_MAX);
    body b = {.pass = begin_pass(L, 1)};
    make_room(&b.pass, width);
    if (lua_toboolean(L, 2)) {
        pass header = begin_pass(L, 2);
        make_room(&header, width);
        lg_row_reader_next(&header.reader, &header.row);
        b.header = header.row;
    }
    return b;
}

static bool repeats_header(const body *b)
{
    const lg_table_row *row = &b->pass.row;
    bool same = row->filled == b->header.filled && row->filled <= row->room;
    for (int j = 0; same && j < row->filled; j++) {
        lg_slice own = lg_cell_text(&row->cells[j]), name = lg_cell_text(&b->header.cells[j]);
        same = own.end - own.begin == name.end - name.begin &&
               memcmp(own.begin, name.begin, (size_t)(own.end - own.begin)) == 0;
    }
    return same;
}

static bool next_row(body *b)
{
    while (goes_on(&b->pass)) {
        b->begin = b->pass.reader.text.begin;
        lg_row_reader_next(&b->pass.reader, &b->pass.row);
        if (b->pass.row.filled > 0 && !b->pass.row.comment && !repeats_header(b)) {
            return true;
        }
    }
    return false;
}

/* The cells of one kind in one column: how many, and the first. */
typedef struct tally {
    int count, line;
    lg_cell first;
} tally;

static void push_tallies(lua_State *L, const tally tallies[LG_CELL_KINDS])
{
    lua_newtable(L);
    for (int kind = LG_CELL_WORD; kind < LG_CELL_KINDS; kind++) {
        if (tallies[kind].count > 0) {
            lua_createtable(L, 0, 3);
            bind_set_count(L, "count", tallies[kind].count);
            bind_set_count(L, "line", tallies[kind].line);
            push_cell(L, &tallies[kind].first);
            lua_setfield(L, -2, "cell");
            lua_setfield(L, -2, kind_names[kind]);
        }
    }
}

/* count_cells(cursor, header, width) -> a lagrange.Census. It stops at a row that is broken or has
 * more than `width` cells. */
static int count_cells(lua_State *L)
{
    lua_settop(L, 3);
    body b = begin_body(L);
    const lg_table_row *row = &b.pass.row;
    size_t bytes = (size_t)row->room * LG_CELL_KINDS * sizeof(tally);
    tally *tallies = memset(lua_newuserdata(L, bytes), 0, bytes);
    int rows = 0, columns = 0, narrowest = INT_MAX;
    lua_newtable(L);
    for (; next_row(&b); rows++) {
        bool faulty = row->broken || row->filled > row->room;
        if (faulty || row->width < narrowest) {
            push_row(&b.pass, row, b.begin);
            lua_setfield(L, -2, faulty ? "faulty" : "narrowest");
            narrowest = row->width;
        }
        if (faulty) {
            return 1;
        }
        for (int j = 0; j < row->filled; j++) {
            tally *own = tallies + (size_t)j * LG_CELL_KINDS;
            own += lg_cell_kind_of(lg_cell_text(&row->cells[j]));
            if (own->count++ == 0) {
                *own = (tally){1, row->line, row->cells[j]};
            }
        }
        columns = row->filled > columns ? row->filled : columns;
    }
    bind_set_count(L, "rows", rows);
    for (int j = 0; j < columns; j++) {
        push_tallies(L, tallies + (size_t)j * LG_CELL_KINDS);
        lua_rawseti(L, -2, j + 1);
    }
    return 1;
}

/* read_columns(cursor, header, width, rows, formats) -> an array of columns. `formats` has a
 * character for each: its decimal mark, or 't' for text. */
static int read_columns(lua_State *L)
{
    static const char nothing[] = "";
    static const lg_cell empty = {{nothing, nothing}, {nothing, nothing}};
    lua_settop(L, 5);
    int rows = bind_integer(L, 4, "rows", 0, INT_MAX);
    const char *formats = luaL_checkstring(L, 5);
    body b = begin_body(L);
    const lg_table_row *row = &b.pass.row;
    luaL_argcheck(L, strlen(formats) <= (size_t)row->room, 5, "more columns than cells");
    lua_newtable(L);
    for (int j = 0; formats[j]; j++) {
        bind_poll(L);
        lua_createtable(L, rows, 0);
        lua_rawseti(L, -2, j + 1);
    }
    for (int i = 1; next_row(&b); i++) {
        for (int j = 0; formats[j]; j++) {
            const lg_cell *cell = j < row->filled ? &row->cells[j] : &empty;
            lua_rawgeti(L, -1, j + 1);
            if (formats[j] == 't') {
                push_cell(L, cell);
            } else {
                lua_pushnumber(L, lg_cell_value(lg_cell_text(cell), formats[j]));
            }
            lua_rawseti(L, -2, i);
            lua_pop(L, 1);
        }
    }
    return 1;
}

void bind_open_system_table(lua_State *L)
{
    static const bind_function functions[] = {
        {"cell_kind", cell_kind, 0},       {"skip_lines", skip_lines, 0},
        {"first_rows", first_rows, 0},     {"count_cells", count_cells, 0},
        {"read_columns", read_columns, 0}, {0}};
    bind_export(L, BIND_INTERNAL, functions);
}
