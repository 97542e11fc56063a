/* The functions of expressions and numbers: lg.sin and its kin, lg.linspace, and splines. */
#include "bind/bind.h"

#include <math.h>

enum { MOST_SPACED_POINTS = 100000000 };

static bool takes_one_scalar(int operation)
{
    return operation >= LG_FN_SIN && operation <= LG_FN_FLOOR && operation != LG_FN_ATAN &&
           operation != LG_FN_LOG;
}

static int call_operation(lua_State *L)
{
    int operation = (int)lua_tointeger(L, lua_upvalueindex(2));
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

/* lg.linspace(a, b, n) -> array */
static int module_linspace(lua_State *L)
{
    bind_scope scope;
    bind_begin(&scope, L, 3);
    double a = bind_number(L, 1, "a");
    double b = bind_number(L, 2, "b");
    int n = bind_integer(L, 3, "n", 1, MOST_SPACED_POINTS);
    if (n == 1 && a != b) {
        bind_error(L, "'n' must be at least 2, to hold both ends");
    }
    if (!isfinite((b - a) * n)) {
        bind_error(L, "'a' and 'b' are too far apart");
    }
    lua_createtable(L, n, 0);
    for (int i = 0; i < n; i++) {
        lua_pushnumber(L, i == n - 1 ? b : a + (b - a) * i / (n - 1));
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

static int new_spline(lua_State *L, int degree, const char *name)
{
    bind_scope scope;
    bind_begin(&scope, L, 2);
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

/* lg.spline(xs, ys) -> function */
static int module_spline(lua_State *L)
{
    return new_spline(L, 3, "spline");
}

/* lg.interpolate(xs, ys) -> function */
static int module_interpolate(lua_State *L)
{
    return new_spline(L, 1, "interpolation");
}

void bind_open_functions(lua_State *L)
{
    static const luaL_Reg functions[] = {{"linspace", module_linspace},
                                         {"spline", module_spline},
                                         {"interpolate", module_interpolate},
                                         {NULL, NULL}};
    bind_define_class(L, &spline_class);
    lua_pushvalue(L, BIND_MODULE);
    bind_set_functions(L, "lg.", functions);
    for (int operation = LG_FN_SIN; lg_operation_name(operation); operation++) {
        bool is_method = operation >= LG_FN_DOT && operation <= LG_FN_NORM;
        if (!is_method) {
            lua_pushinteger(L, operation);
            bind_push_function(L, "lg.", lg_operation_name(operation), call_operation, 1);
            lua_setfield(L, BIND_MODULE, lg_operation_name(operation));
        }
    }
}
