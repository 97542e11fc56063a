/* XML as tables, by Expat. It reads the given bytes alone, and refuses a document that declares
 * entities or names an outside file. */
#include "bind/bind.h"

#include <expat.h>
#include <string.h>

enum { DEEPEST = 64, MOST_ELEMENTS = 200000 };

typedef struct heading {
    int depth, line, strings; /* the element's name, then its attributes' names and values */
} heading;

/* No Lua call may be made from within Expat, so the elements are first written out in a row. */
typedef struct reader {
    XML_Parser parser;
    char *next, *end;
    int depth, count, line;
    const char *fault;
} reader;

static void stop(reader *r, const char *fault)
{
    if (!r->fault) {
        r->fault = fault;
        r->line = (int)XML_GetCurrentLineNumber(r->parser);
    }
    XML_StopParser(r->parser, XML_FALSE);
}

static void write_bytes(reader *r, const void *bytes, size_t size)
{
    if (size > (size_t)(r->end - r->next)) {
        stop(r, "the file is too large");
    } else {
        r->next = (char *)memcpy(r->next, bytes, size) + size;
    }
}

static void open_element(void *self, const XML_Char *name, const XML_Char **attributes)
{
    reader *r = self;
    heading head = {++r->depth, (int)XML_GetCurrentLineNumber(r->parser), 1};
    while (attributes[head.strings - 1]) {
        head.strings++;
    }
    write_bytes(r, &head, sizeof head);
    for (int i = 0; i < head.strings; i++) {
        const char *string = i == 0 ? name : attributes[i - 1];
        write_bytes(r, string, strlen(string) + 1);
    }
    if (r->depth > DEEPEST) {
        stop(r, "elements are nested past the limit of 64 deep");
    } else if (++r->count > MOST_ELEMENTS) {
        stop(r, "the file is over the limit of 200000 elements");
    }
}

static void close_element(void *self, const XML_Char *name)
{
    (void)name;
    ((reader *)self)->depth--;
}

static void open_doctype(void *self, const XML_Char *name, const XML_Char *system,
                         const XML_Char *public, int has_declarations)
{
    (void)name, (void)public;
    if (system || has_declarations) {
        stop(self, "entities and outside files are never read; remove the DOCTYPE");
    }
}

static void parse(reader *r, const char *bytes, int length)
{
    r->parser = XML_ParserCreate(NULL);
    if (!r->parser) {
        r->fault = "out of memory";
        return;
    }
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, open_element, close_element);
    XML_SetStartDoctypeDeclHandler(r->parser, open_doctype);
    if (XML_Parse(r->parser, bytes, length, XML_TRUE) != XML_STATUS_OK && !r->fault) {
        r->fault = XML_ErrorString(XML_GetErrorCode(r->parser));
        r->line = (int)XML_GetCurrentLineNumber(r->parser);
    }
    XML_ParserFree(r->parser);
}

static const char *push_string(lua_State *L, const char *string)
{
    lua_pushstring(L, string);
    return string + strlen(string) + 1;
}

/* The stack holds the open elements above `base`, so it ends with the root just there. */
static void push_elements(lua_State *L, const char *next, int count)
{
    int base = lua_gettop(L);
    luaL_checkstack(L, DEEPEST + LUA_MINSTACK, NULL);
    for (int k = 0; k < count; k++) {
        heading head;
        memcpy(&head, next, sizeof head);
        lua_settop(L, base + head.depth - 1);
        lua_createtable(L, 0, 3);
        next = push_string(L, next + sizeof head);
        lua_setfield(L, -2, "tag");
        bind_set_count(L, "line", head.line);
        lua_createtable(L, 0, head.strings / 2);
        for (int i = 1; i < head.strings; i += 2) {
            next = push_string(L, push_string(L, next));
            lua_rawset(L, -3);
        }
        lua_setfield(L, -2, "attributes");
        if (head.depth > 1) {
            lua_pushvalue(L, -1);
            lua_rawseti(L, -3, (int)lua_rawlen(L, -3) + 1);
        }
    }
    lua_settop(L, base + 1);
}

/* internal.parse_xml(bytes) -> { tag, line, attributes, children... } | nil, cause, line */
static int parse_xml(lua_State *L)
{
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    luaL_argcheck(L, length < 1 << 28, 1, "too long");
    size_t room =
        2 * length + (length < MOST_ELEMENTS ? length : MOST_ELEMENTS + 1) * sizeof(heading);
    char *elements = lua_newuserdata(L, room); /* a byte of Latin-1 takes two in UTF-8 */
    reader r = {.next = elements, .end = elements + room};
    parse(&r, bytes, (int)length);
    if (r.fault) {
        lua_pushnil(L);
        lua_pushstring(L, r.fault);
        lua_pushinteger(L, r.line);
        return 3;
    }
    push_elements(L, elements, r.count);
    return 1;
}

void bind_open_system_xml(lua_State *L)
{
    bind_export(L, BIND_INTERNAL, (const bind_function[]){{"parse_xml", parse_xml, 0}, {0}});
}
