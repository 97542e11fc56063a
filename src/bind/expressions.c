/* Expressions, and the operators that they share with vectors. */
#include "bind/bind.h"

#include <string.h>

enum { LONGEST_TEXT = 2000 };

int bind_apply(lua_State *L, int operation, int count)
{
    bind_scope scope;
    bind_begin(&scope, L, count);
    lg_value *arguments = BIND_SCRATCH(&scope, lg_value, count);
    for (int i = 0; i < count; i++) {
        arguments[i] = bind_value(&scope, i + 1, lg_operation_name(operation));
    }
    lg_value result;
    bind_check(&scope, lg_apply(bind_any_model(&scope), operation, count, arguments, &result));
    bind_push_value(&scope, &result);
    return 1;
}

static int operate(lua_State *L)
{
    int operation = (int)lua_tointeger(L, lua_upvalueindex(2));
    int count = operation == LG_FN_NEG ? 1 : 2;
    lua_settop(L, count);
    return bind_apply(L, operation, count);
}

static int floor_divide(lua_State *L)
{
    bind_apply(L, LG_FN_DIV, 2);
    lua_replace(L, 1);
    lua_settop(L, 1);
    return bind_apply(L, LG_FN_FLOOR, 1);
}

static int compare(lua_State *L)
{
    bind_error(L, "an expression or vector cannot be compared; lg.ifelse(c, a, b) is a where c > 0 "
                  "and b elsewhere, and m:value(e) is a number");
}

static int to_text(lua_State *L, int format, int limit)
{
    bind_scope scope;
    bind_begin(&scope, L, 1);
    lg_value value = bind_value(&scope, 1, "e");
    if (value.type == LG_VALUE_LIST) {
        lg_value list = value;
        bind_check(&scope, lg_apply(bind_any_model(&scope), LG_FN_VEC, 1, &list, &value));
    }
    bind_push_text(&scope, &value, format, limit);
    return 1;
}

static int to_string(lua_State *L)
{
    return to_text(L, LG_FORMAT_TEXT, LONGEST_TEXT);
}

/* lg.latex(e) -> string */
static int module_latex(lua_State *L)
{
    return to_text(L, LG_FORMAT_LATEX, 0);
}

static int concatenate(lua_State *L)
{
    for (int i = 1; i <= 2; i++) {
        if (!luaL_callmeta(L, i, "__tostring")) {
            lua_pushvalue(L, i);
        }
        if (!lua_isstring(L, -1)) {
            bind_error(L, "%s cannot be joined to text", bind_describe(L, i).text);
        }
    }
    lua_concat(L, 2);
    return 1;
}

void bind_set_operators(lua_State *L)
{
    static const struct {
        const char *event;
        int operation;
    } operators[] = {{"__add", LG_FN_ADD}, {"__sub", LG_FN_SUB}, {"__mul", LG_FN_MUL},
                     {"__div", LG_FN_DIV}, {"__pow", LG_FN_POW}, {"__mod", LG_FN_MOD},
                     {"__unm", LG_FN_NEG}};
    static const luaL_Reg others[] = {{"__idiv", floor_divide},  {"__lt", compare},
                                      {"__le", compare},         {"__tostring", to_string},
                                      {"__concat", concatenate}, {NULL, NULL}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        lua_pushinteger(L, operators[i].operation);
        bind_push_function(L, "", "", operate, 1);
        lua_setfield(L, -2, operators[i].event);
    }
    bind_set_functions(L, "", others);
}

static lg_expr begin_expression(bind_scope *scope, lua_State *L, int arguments)
{
    const bind_handle *self = bind_self(L, &bind_expression_class);
    bind_begin(scope, L, arguments);
    bind_adopt(scope, self->owner, 1, "self");
    return self->id;
}

/* e:variables() -> array */
static int expression_variables(lua_State *L)
{
    bind_scope scope;
    lg_expr e = begin_expression(&scope, L, 1);
    lg_value variables;
    bind_check(&scope, lg_expr_variables(scope.model, e, &variables));
    bind_push_value(&scope, &variables);
    return 1;
}

/* e:label([format]) -> string */
static int expression_label(lua_State *L)
{
    bind_scope scope;
    lg_value e = bind_scalar_value(begin_expression(&scope, L, 2));
    const char *format = lua_isnil(L, 2) ? "text" : bind_string(L, 2, "format");
    bool latex = strcmp(format, "latex") == 0;
    if (!latex && strcmp(format, "text") != 0) {
        bind_refuse(L, 2, "format", "\"text\" or \"latex\"");
    }
    bind_push_text(&scope, &e, latex ? LG_FORMAT_LATEX_LABEL : LG_FORMAT_LABEL,
                   latex ? 0 : LONGEST_TEXT);
    return 1;
}

static int expression_id(lua_State *L)
{
    lua_pushinteger(L, ((const bind_handle *)lua_touserdata(L, 1))->id);
    return 1;
}

static int expression_kind(lua_State *L)
{
    bind_scope scope;
    lg_expr e = begin_expression(&scope, L, 2);
    lua_pushstring(L, lg_variable_kind(scope.model, e));
    return 1;
}

static int expression_name(lua_State *L)
{
    bind_scope scope;
    lg_expr e = begin_expression(&scope, L, 2);
    lua_pushstring(L, lg_variable_name(scope.model, e));
    return 1;
}

/* Equal expressions are one node of the graph. */
static int expression_equal(lua_State *L)
{
    const bind_handle *a = bind_test(L, 1, &bind_expression_class);
    const bind_handle *b = bind_test(L, 2, &bind_expression_class);
    lua_pushboolean(L, a && b && a->owner == b->owner && a->id == b->id);
    return 1;
}

const bind_class bind_expression_class = {
    .name = "expression",
    .prefix = "e:",
    .methods = (const luaL_Reg[]){{"variables", expression_variables},
                                  {"label", expression_label},
                                  {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"id", expression_id},
                                 {"kind", expression_kind},
                                 {"name", expression_name},
                                 {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__eq", expression_equal}, {NULL, NULL}},
};

void bind_open_expressions(lua_State *L)
{
    bind_define_class(L, &bind_expression_class);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bind_expression_class);
    /* Lua 5.4 puts this name in its own message for math.sin(expression). */
    lua_pushliteral(L, "lagrange.expression [in place of math.sin and its kin, use lg.sin]");
    lua_setfield(L, -2, "__name");
    bind_set_operators(L);
    bind_push_function(L, "lg.", "latex", module_latex, 0);
    lua_setfield(L, BIND_MODULE, "latex");
}
