/* lg.spline and lg.interpolate. */
#include "bind/bind.h"
#include "model/spline.h"

#include <string.h>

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
        lg_error warning;
        if (lg_spline_take_warning(spline, &warning)) {
            bind_warn(L, warning.message);
        }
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

/* The points in the arrays at `first` and after it. */
static lg_spline_points read_points(bind_scope *scope, int first, int degree, lg_ends ends)
{
    (void)bind_value(scope, first + 1, "ys"); /* it may be the only one to name the model */
    bind_quantity xs = bind_read_quantity(scope, first, "xs");
    bind_quantity ys = bind_read_quantity(scope, first + 1, "ys");
    if (xs.count != ys.count) {
        bind_error(scope->L, "'xs' has %d numbers, but 'ys' has %d", xs.count, ys.count);
    }
    return (lg_spline_points){degree, xs.count, ends, xs.at, ys.at, NULL};
}

/* f(x) -> expression, through points that follow parameters. The upvalues are those of call_spline,
 * for the curve as it first was, then xs and ys. */
static int call_spline_formula(lua_State *L)
{
    bind_drop_second_result(L, 1);
    if (lua_gettop(L) > 1) {
        bind_error(L, "it takes 1 argument, not %d", lua_gettop(L));
    }
    lua_settop(L, 1);
    lua_pushvalue(L, lua_upvalueindex(4));
    lua_pushvalue(L, lua_upvalueindex(5));
    bind_scope scope;
    bind_begin(&scope, L, 3);
    lg_spline *first = bind_hold(L, lua_touserdata(L, lua_upvalueindex(2)), lua_upvalueindex(3));
    lg_spline_points points = read_points(&scope, 2, first->degree, first->ends);
    points.watched = first;
    lg_expr x = bind_expression(&scope, 1, "x");
    bind_push_expression(&scope, bind_check(&scope, lg_spline_formula(scope.model, &points, x)));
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

static lg_ends read_ends(lua_State *L)
{
    static const char *const keys[] = {"ends", NULL};
    static const char *const names[] = {[LG_ENDS_CUBIC] = "cubic",
                                        [LG_ENDS_PERIODIC] = "periodic",
                                        [LG_ENDS_CONSTANT] = "constant",
                                        [LG_ENDS_LINEAR] = "linear"};
    int index = bind_options(L, 3, keys);
    const char *name = lua_isnil(L, index) ? NULL : bind_string(L, index, "ends");
    for (lg_ends ends = 0; name && ends <= LG_ENDS_LINEAR; ends++) {
        if (strcmp(name, names[ends]) == 0) {
            return ends;
        }
    }
    if (name) {
        bind_refuse(L, index, "ends", "\"periodic\", \"constant\", \"linear\" or \"cubic\"");
    }
    return LG_ENDS_WATCHED;
}

/* Pushes the holder of the curve through the arrays at 1 and 2, and its home. */
static void push_curve(bind_scope *scope, int degree, lg_ends ends, bool follows)
{
    lua_State *L = scope->L;
    lg_spline_points points = {0};
    const double *xs = NULL, *ys = NULL;
    if (follows) {
        points = read_points(scope, 1, degree, ends);
    } else {
        int y_count = 0;
        xs = bind_numbers(scope, 1, "xs", &points.count);
        ys = bind_numbers(scope, 2, "ys", &y_count);
        if (points.count != y_count) {
            bind_error(L, "'xs' has %d numbers, but 'ys' has %d", points.count, y_count);
        }
    }
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_spline);
    lg_model *model = bind_any_model(scope);
    lg_spline *spline = NULL;
    int status = follows ? lg_spline_fit_present(model, &points, &spline)
                         : lg_spline_fit(model, degree, ends, points.count, xs, ys, &spline);
    holder->object = spline;
    bind_check(scope, status);
    bind_weigh(L, holder, (double)points.count * (degree + 2) * sizeof(double));
}

/* lg.spline(xs, ys[, { ends }]), lg.interpolate(xs, ys) -> function */
static int new_spline(lua_State *L)
{
    int degree = bind_tag(L);
    const char *name = degree == 3 ? "spline" : "interpolation";
    bind_scope scope;
    bind_begin(&scope, L, degree == 3 ? 3 : 2);
    lg_ends ends = degree == 3 ? read_ends(L) : LG_ENDS_CONSTANT;
    bool follows = holds_expression(L, 1) || holds_expression(L, 2);
    push_curve(&scope, degree, ends, follows);
    if (follows) {
        push_copy(L, 1, "xs");
        push_copy(L, 2, "ys");
    }
    bind_push_function(L, "", name, follows ? call_spline_formula : call_spline, follows ? 4 : 2);
    return 1;
}

void bind_open_splines(lua_State *L)
{
    static const bind_function functions[] = {
        {"spline", new_spline, 3}, {"interpolate", new_spline, 1}, {0}};
    bind_export(L, BIND_MODULE, functions);
}
