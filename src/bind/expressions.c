/* Expressions, and the operators that they share with vectors. */
#include "bind/bind.h"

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
    if (operation == LG_FN_DIFF && scope.model) { /* it may warn */
        bind_watch watch;
        bind_watch_begin(&watch, &scope);
        bind_watch_end(&watch, lg_apply(scope.model, operation, count, arguments, &result));
    } else {
        bind_check(&scope, lg_apply(bind_any_model(&scope), operation, count, arguments, &result));
    }
    bind_push_value(&scope, &result);
    return 1;
}

static int operate(lua_State *L)
{
    int operation = bind_tag(L);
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

/* tostring(e), lg.latex(e) -> string */
static int to_text(lua_State *L)
{
    bind_scope scope;
    bind_begin(&scope, L, 1);
    lg_value value = bind_value(&scope, 1, "e");
    if (value.type == LG_VALUE_LIST) {
        lg_value list = value;
        bind_check(&scope, lg_apply(bind_any_model(&scope), LG_FN_VEC, 1, &list, &value));
    }
    bind_push_text(&scope, &value, bind_tag(L), bind_tag(L) == LG_FORMAT_TEXT ? LONGEST_TEXT : 0);
    return 1;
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
    static const bind_function operators[] = {{"__add", operate, LG_FN_ADD},
                                              {"__sub", operate, LG_FN_SUB},
                                              {"__mul", operate, LG_FN_MUL},
                                              {"__div", operate, LG_FN_DIV},
                                              {"__pow", operate, LG_FN_POW},
                                              {"__mod", operate, LG_FN_MOD},
                                              {"__unm", operate, LG_FN_NEG},
                                              {"__idiv", floor_divide, 0},
                                              {"__lt", compare, 0},
                                              {"__le", compare, 0},
                                              {"__tostring", to_text, LG_FORMAT_TEXT},
                                              {"__concat", concatenate, 0},
                                              {0}};
    bind_set_functions(L, NULL, operators);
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
    bool latex = bind_is_latex(L, 2);
    bind_push_text(&scope, &e, latex ? LG_FORMAT_LATEX_LABEL : LG_FORMAT_LABEL,
                   latex ? 0 : LONGEST_TEXT);
    return 1;
}

enum expression_field { ID, KIND, NAME };

static int expression_field(lua_State *L)
{
    bind_scope scope;
    lg_expr e = begin_expression(&scope, L, 2);
    if (bind_tag(L) == ID) {
        lua_pushinteger(L, e);
    } else {
        lua_pushstring(L, bind_tag(L) == KIND ? lg_variable_kind(scope.model, e)
                                              : lg_variable_name(scope.model, e));
    }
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
    .methods = (const bind_function[]){{"variables", expression_variables, 0},
                                       {"label", expression_label, 0},
                                       {0}},
    .fields = (const bind_function[]){{"id", expression_field, ID},
                                      {"kind", expression_field, KIND},
                                      {"name", expression_field, NAME},
                                      {0}},
    .metamethods = (const bind_function[]){{"__eq", expression_equal, 0}, {0}},
};

void bind_open_expressions(lua_State *L)
{
    bind_define_class(L, &bind_expression_class);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bind_expression_class);
    /* Lua 5.4 puts this name in its own message for math.sin(expression). */
    lua_pushliteral(L, "lagrange.expression [in place of math.sin and its kin, use lg.sin]");
    lua_setfield(L, -2, "__name");
    bind_set_operators(L);
    bind_export(L, BIND_MODULE, (const bind_function[]){{"latex", to_text, LG_FORMAT_LATEX}, {0}});
}
