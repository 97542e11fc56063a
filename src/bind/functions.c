/* The functions of expressions and numbers: lg.sin and its kin, lg.linspace, and splines. */
#include "bind/bind.h"

#include <math.h>

enum { MOST_SPACED_POINTS = 100000000 };

static bool takes_one_scalar(int operation)
{
    return (operation >= LG_FN_SIN && operation <= LG_FN_FLOOR && operation != LG_FN_ATAN &&
            operation != LG_FN_LOG) ||
           (operation >= LG_FN_ASINH && operation <= LG_FN_ERF);
}

static int call_operation(lua_State *L)
{
    int operation = bind_tag(L);
    if (takes_one_scalar(operation)) {
        bind_drop_second_result(L, 1);
    }
    while (lua_gettop(L) > 2 && lua_isnil(L, -1) && operation == LG_FN_VEC) {
        lua_pop(L, 1); /* lg.vec(v.x, v.y, v.z) in the plane */
    }
    bind_apply(L, operation, lua_gettop(L));
    /* As math.floor does, give an integer where there is one. */
    if (operation == LG_FN_FLOOR && lua_type(L, -1) == LUA_TNUMBER &&
        fabs(lua_tonumber(L, -1)) < 0x1p53) {
        lua_pushinteger(L, (lua_Integer)lua_tonumber(L, -1));
    }
    return 1;
}

/* Decimal logarithms keep whole powers of ten exact. */
static double spaced_point(double a, double b, int i, int n, bool geometric)
{
    if (i == 0 || i == n - 1 || a == b) {
        return i == 0 ? a : b;
    }
    double from = geometric ? log10(fabs(a)) : a, to = geometric ? log10(fabs(b)) : b;
    double at = from + (to - from) * i / (n - 1);
    return geometric ? copysign(pow(10, at), a) : at;
}

/* lg.linspace(a, b, n), lg.logspace(a, b, n) -> array */
static int module_space(lua_State *L)
{
    bool geometric = bind_tag(L);
    bind_scope scope;
    bind_begin(&scope, L, 3);
    double a = bind_number(L, 1, "a");
    double b = bind_number(L, 2, "b");
    int n = bind_integer(L, 3, "n", 1, MOST_SPACED_POINTS);
    if (n == 1 && a != b) {
        bind_error(L, "'n' must be at least 2, to hold both ends");
    }
    if (geometric && !((a > 0 && b > 0) || (a < 0 && b < 0))) {
        bind_error(L, "'a' and 'b' are the ends themselves, not exponents, so they must have one "
                      "sign and not be zero");
    }
    if (!isfinite((b - a) * (geometric ? 1 : n))) {
        bind_error(L, "'a' and 'b' are too far apart");
    }
    lua_createtable(L, n, 0);
    for (int i = 0; i < n; i++) {
        lua_pushnumber(L, spaced_point(a, b, i, n, geometric));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static const bind_class spline_class = {.name = "spline"};

static void release_spline(void *spline)
{
    lg_spline_free(spline);
}

/* f(x) -> number or expression. The upvalues are its name, its holder and the holder's home. */
static int call_spline(lua_State *L)
{
    bind_drop_second_result(L, 1);
    bind_scope scope;
    bind_begin(&scope, L, 1);
    lg_spline *spline = bind_hold(L, lua_touserdata(L, lua_upvalueindex(2)), lua_upvalueindex(3));
    if (lua_type(L, 1) == LUA_TNUMBER) {
        lua_pushnumber(L, lg_spline_at(spline, bind_number(L, 1, "x")));
        return 1;
    }
    lg_expr x = bind_expression(&scope, 1, "x");
    lg_value y = bind_scalar_value(bind_check(&scope, lg_spline_apply(scope.model, spline, x)));
    bind_push_value(&scope, &y);
    return 1;
}

static bool holds_expression(lua_State *L, int index)
{
    bool holds = false;
    for (int i = 1; lua_istable(L, index) && !holds; i++) {
        lua_rawgeti(L, index, i);
        bool ended = lua_isnil(L, -1);
        holds = bind_test(L, -1, &bind_expression_class) != NULL;
        lua_pop(L, 1);
        if (ended) {
            break;
        }
    }
    return holds;
}

/* The curve through the arrays at 2 and 3, at the argument 1. */
static lg_expr spline_formula(bind_scope *scope, int degree)
{
    (void)bind_value(scope, 3, "ys"); /* it may be the only one to name the model */
    bind_quantity xs = bind_read_quantity(scope, 2, "xs"), ys = bind_read_quantity(scope, 3, "ys");
    if (xs.count != ys.count) {
        bind_error(scope->L, "'xs' has %d numbers, but 'ys' has %d", xs.count, ys.count);
    }
    lg_expr x = bind_expression(scope, 1, "x");
    return bind_check(scope, lg_spline_through(scope->model, degree, xs.count, xs.at, ys.at, x));
}

/* f(x) -> expression. The upvalues are its name, xs, ys and the degree. */
static int call_spline_formula(lua_State *L)
{
    bind_drop_second_result(L, 1);
    if (lua_gettop(L) > 1) {
        bind_error(L, "it takes 1 argument, not %d", lua_gettop(L));
    }
    lua_settop(L, 1);
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, lua_upvalueindex(3));
    bind_scope scope;
    bind_begin(&scope, L, 3);
    bind_push_expression(&scope,
                         spline_formula(&scope, (int)lua_tointeger(L, lua_upvalueindex(4))));
    return 1;
}

static void push_copy(lua_State *L, int index, const char *what)
{
    const bind_buffer *buffer = bind_test(L, index, &bind_buffer_class);
    if (buffer) {
        bind_push_numbers(L, buffer->data, buffer->length, 1);
        return;
    }
    int count = bind_array_length(L, index, what);
    lua_createtable(L, count, 0);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, index, i);
        lua_rawseti(L, -2, i);
    }
}

/* One call checks the points at once. */
static int new_spline_formula(lua_State *L, int degree, const char *name)
{
    push_copy(L, 1, "xs");
    push_copy(L, 2, "ys");
    lua_pushinteger(L, degree);
    bind_push_function(L, "", name, call_spline_formula, 3);
    lua_pushvalue(L, -1);
    lua_pushnumber(L, 0);
    lua_call(L, 1, 0);
    return 1;
}

/* lg.spline(xs, ys), lg.interpolate(xs, ys) -> function */
static int new_spline(lua_State *L)
{
    int degree = bind_tag(L);
    const char *name = degree == 3 ? "spline" : "interpolation";
    bind_scope scope;
    bind_begin(&scope, L, 2);
    if (holds_expression(L, 1) || holds_expression(L, 2)) {
        return new_spline_formula(L, degree, name);
    }
    int count = 0;
    int y_count = 0;
    const double *xs = bind_numbers(&scope, 1, "xs", &count);
    const double *ys = bind_numbers(&scope, 2, "ys", &y_count);
    if (count != y_count) {
        bind_error(L, "'xs' has %d numbers, but 'ys' has %d", count, y_count);
    }
    bind_holder *holder = bind_new_holder(L, &spline_class, sizeof *holder, release_spline);
    lg_spline *spline = NULL;
    bind_check(&scope, lg_spline_new(bind_any_model(&scope), degree, count, xs, ys, &spline));
    holder->object = spline;
    bind_weigh(L, holder, (double)count * (degree + 2) * sizeof(double));
    bind_push_function(L, "", name, call_spline, 2);
    return 1;
}

void bind_open_functions(lua_State *L)
{
    static const bind_function functions[] = {{"linspace", module_space, false},
                                              {"logspace", module_space, true},
                                              {"spline", new_spline, 3},
                                              {"interpolate", new_spline, 1},
                                              {0}};
    bind_define_class(L, &spline_class);
    bind_export(L, BIND_MODULE, functions);
    for (int operation = LG_FN_SIN; lg_operation_name(operation); operation++) {
        bool is_method = operation >= LG_FN_DOT && operation <= LG_FN_NORM;
        if (!is_method) {
            lua_pushinteger(L, operation);
            bind_push_function(L, "lg.", lg_operation_name(operation), call_operation, 1);
            lua_setfield(L, BIND_MODULE, lg_operation_name(operation));
        }
    }
}
