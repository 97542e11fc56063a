/* The functions of expressions and numbers: lg.sin and its kin, lg.linspace and lg.logspace. */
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

void bind_open_functions(lua_State *L)
{
    static const bind_function functions[] = {
        {"linspace", module_space, false}, {"logspace", module_space, true}, {0}};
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
