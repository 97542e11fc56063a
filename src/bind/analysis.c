/* m:equilibrium, m:modes, m:linearize and m:equations. */
#include "bind/bind.h"

#include <math.h>
#include <string.h>

enum { MOST_PRINTED_ROWS = 12, MOST_PRINTED_COLUMNS = 8, LONGEST_PRINTED_ITEM = 80 };

/* It owns an lg_spectrum or an lg_linear, and no script sees it. */
typedef struct bind_result {
    bind_holder holder;
    bind_model *owner;
} bind_result;

enum { BIND_RESULT_MODEL = BIND_HOME_OWN };

/* Its user value is the home of its spectrum. */
typedef struct bind_mode {
    bind_result *spectrum;
    int index;
    lg_vibration vibration;
} bind_mode;

static const bind_class result_class = {.name = "analysis"}, mode_class;

/* m:equilibrium() */
static int model_equilibrium(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 1);
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch, lg_model_equilibrium(scope.model));
    return 0;
}

/* m:equations{ format } -> string */
static int model_equations(lua_State *L)
{
    static const char *const keys[] = {"format", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int format = bind_options(L, 2, keys);
    const char *name = lua_isnil(L, format) ? "text" : bind_string(L, format, "format");
    bool latex = strcmp(name, "latex") == 0;
    if (!latex && strcmp(name, "text") != 0) {
        bind_refuse(L, format, "format", "\"text\" or \"latex\"");
    }
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    const char *text = lg_model_equations(scope.model, latex ? LG_FORMAT_LATEX : LG_FORMAT_TEXT);
    bind_watch_end(&watch, text ? LG_OK : LG_FAILED);
    lua_pushstring(L, text);
    return 1;
}

/* Gives the table on top of the stack a summary. */
static void set_summary(lua_State *L, const char *type, lua_CFunction summary)
{
    if (luaL_newmetatable(L, type)) {
        bind_push_function(L, "", "tostring", summary, 0);
        lua_setfield(L, -2, "__tostring");
    }
    lua_setmetatable(L, -2);
}

static double number_at(lua_State *L, int table, const char *key)
{
    lua_getfield(L, table, key);
    double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value;
}

static int complex_to_string(lua_State *L)
{
    double re = number_at(L, 1, "re"), im = number_at(L, 1, "im");
    if (im == 0) {
        bind_push_format(L, "%.6g", re);
    } else {
        bind_push_format(L, "%.6g %c %.6gi", re, im < 0 ? '-' : '+', fabs(im));
    }
    return 1;
}

static void push_eigenvalues(lua_State *L, int count, const lg_complex *values)
{
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_createtable(L, 0, 2);
        lua_pushnumber(L, values[i].re);
        lua_setfield(L, -2, "re");
        lua_pushnumber(L, values[i].im);
        lua_setfield(L, -2, "im");
        set_summary(L, "lagrange.eigenvalue", complex_to_string);
        lua_rawseti(L, -2, i + 1);
    }
}

/* Appends to the text on top of the stack the first items of an array, each after a separator. */
static void append_items(lua_State *L, int array, const char *first, const char *separator)
{
    int count = lua_istable(L, array) ? (int)lua_rawlen(L, array) : 0;
    for (int i = 1; i <= count && i <= MOST_PRINTED_ROWS; i++) {
        lua_pushstring(L, i == 1 ? first : separator);
        lua_rawgeti(L, array, i);
        if (bind_test(L, lua_gettop(L), &bind_expression_class)) {
            lua_getfield(L, -1, "label");
            lua_pushvalue(L, -2);
            lua_call(L, 1, 1);
        } else if (!luaL_callmeta(L, -1, "__tostring")) {
            lua_pushliteral(L, "?");
        }
        const char *item = lua_isstring(L, -1) ? lua_tostring(L, -1) : "?";
        bind_push_format(L, "%.*s%s", LONGEST_PRINTED_ITEM, item,
                         strlen(item) > LONGEST_PRINTED_ITEM ? "..." : "");
        lua_replace(L, -3);
        lua_pop(L, 1);
        lua_concat(L, 3);
    }
    if (count > MOST_PRINTED_ROWS) {
        lua_pushfstring(L, "%s... and %d more", separator, count - MOST_PRINTED_ROWS);
        lua_concat(L, 2);
    }
}

static int mode_omega(lua_State *L)
{
    lua_pushnumber(L, ((const bind_mode *)lua_touserdata(L, 1))->vibration.omega);
    return 1;
}

static int mode_damping_ratio(lua_State *L)
{
    lua_pushnumber(L, ((const bind_mode *)lua_touserdata(L, 1))->vibration.damping_ratio);
    return 1;
}

static int mode_eigenvalues(lua_State *L)
{
    push_eigenvalues(L, 2, ((const bind_mode *)lua_touserdata(L, 1))->vibration.eigenvalues);
    return 1;
}

/* mode:shape(e[, phase]) -> number or vector */
static int mode_shape(lua_State *L)
{
    const bind_mode *self = bind_self(L, &mode_class);
    bind_scope scope;
    bind_begin(&scope, L, 3);
    lua_getuservalue(L, 1);
    int home = lua_gettop(L);
    lg_spectrum *spectrum = bind_hold(L, &self->spectrum->holder, home);
    lua_rawgeti(L, home, BIND_RESULT_MODEL);
    bind_adopt(&scope, self->spectrum->owner, home + 1, "self");
    bind_quantity e = bind_read_quantity(&scope, 2, "e");
    double phase = bind_optional_number(L, 3, "phase", 0);
    double *values = BIND_SCRATCH(&scope, double, e.count);
    bind_check(&scope, lg_spectrum_shape(spectrum, self->index, phase, e.count, e.at, values));
    bind_push_measure(L, &e, values);
    return 1;
}

static int mode_to_string(lua_State *L)
{
    const bind_mode *self = lua_touserdata(L, 1);
    double omega = self->vibration.omega, ratio = self->vibration.damping_ratio;
    bind_push_format(L, "mode %d: omega %.9g, damping ratio %.6g%s", self->index + 1, omega, ratio,
                     omega == 0  ? " (neutral)"
                     : ratio < 0 ? " (unstable)"
                     : ratio > 1 ? " (overdamped)"
                                 : "");
    return 1;
}

static const bind_class mode_class = {
    .name = "mode",
    .prefix = "mode:",
    .methods = (const luaL_Reg[]){{"shape", mode_shape}, {NULL, NULL}},
    .fields = (const luaL_Reg[]){{"omega", mode_omega},
                                 {"damping_ratio", mode_damping_ratio},
                                 {"eigenvalues", mode_eigenvalues},
                                 {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", mode_to_string}, {NULL, NULL}},
};

static int modes_to_string(lua_State *L)
{
    int count = lua_istable(L, 1) ? (int)lua_rawlen(L, 1) : 0;
    lua_pushfstring(L, "%d mode%s", count, bind_plural(count));
    append_items(L, 1, "\n  ", "\n  ");
    return 1;
}

static void release_spectrum(void *spectrum)
{
    lg_spectrum_free(spectrum);
}

/* m:modes() -> array of modes */
static int model_modes(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 1);
    bind_result *result = bind_new_holder(L, &result_class, sizeof *result, release_spectrum);
    int home = lua_gettop(L);
    result->owner = scope.owner;
    lua_pushvalue(L, 1);
    lua_rawseti(L, home, BIND_RESULT_MODEL);
    lg_spectrum *spectrum = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int count = lg_spectrum_new(scope.model, &spectrum);
    result->holder.object = spectrum;
    bind_watch_end(&watch, count);
    bind_weigh(L, &result->holder, lg_spectrum_bytes(spectrum));
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        bind_mode *mode = bind_new(L, &mode_class, sizeof *mode, home);
        *mode = (bind_mode){result, i, *lg_spectrum_mode(spectrum, i)};
        lua_rawseti(L, -2, i + 1);
    }
    set_summary(L, "lagrange.modes", modes_to_string);
    return 1;
}

static int length_of_field(lua_State *L, const char *key)
{
    lua_getfield(L, 1, key);
    int length = lua_istable(L, -1) ? (int)lua_rawlen(L, -1) : 0;
    lua_pop(L, 1);
    return length;
}

/* Appends a matrix to the text on top of the stack, if it is small and not empty. */
static void append_matrix(lua_State *L, const char *key, int rows, int columns)
{
    int text = lua_gettop(L);
    if (rows > MOST_PRINTED_ROWS || columns > MOST_PRINTED_COLUMNS || columns == 0) {
        return;
    }
    luaL_checkstack(L, 2 * MOST_PRINTED_COLUMNS + LUA_MINSTACK, NULL);
    lua_getfield(L, 1, key);
    for (int i = 1; i <= rows && lua_istable(L, text + 1); i++) {
        lua_rawgeti(L, text + 1, i);
        lua_pushvalue(L, text);
        lua_pushfstring(L, "\n  %s", i == 1 ? key : " ");
        for (int k = 1; k <= columns && lua_istable(L, text + 2); k++) {
            lua_rawgeti(L, text + 2, k);
            bind_push_format(L, " %11.5g", lua_tonumber(L, -1));
            lua_remove(L, -2);
        }
        lua_concat(L, lua_gettop(L) - text - 2);
        lua_replace(L, text);
        lua_pop(L, 1);
    }
    lua_settop(L, text);
}

static int linear_to_string(lua_State *L)
{
    static const char *const lists[] = {"states", "inputs", "outputs", "eigenvalues"};
    int states = length_of_field(L, "states"), inputs = length_of_field(L, "inputs");
    int outputs = length_of_field(L, "outputs");
    lua_pushfstring(L, "linear model with %d state%s, %d input%s and %d output%s", states,
                    bind_plural(states), inputs, bind_plural(inputs), outputs,
                    bind_plural(outputs));
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) {
        lua_getfield(L, 1, lists[k]);
        const char *heading = lua_pushfstring(L, "\n  %s: ", lists[k]);
        lua_pushvalue(L, -3);
        append_items(L, lua_gettop(L) - 2, heading, ", ");
    }
    append_matrix(L, "A", states, states);
    append_matrix(L, "B", states, inputs);
    append_matrix(L, "C", outputs, states);
    append_matrix(L, "D", outputs, inputs);
    return 1;
}

static void set_matrix(lua_State *L, const char *key, int rows, int columns, const double *values)
{
    lua_createtable(L, rows, 0);
    for (int i = 0; i < rows; i++) {
        bind_push_numbers(L, values + (size_t)i * columns, columns, 1);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_expressions(bind_scope *scope, const char *key, int count, const lg_expr *list)
{
    lua_createtable(scope->L, count, 0);
    for (int i = 0; i < count; i++) {
        bind_push_expression(scope, list[i]);
        lua_rawseti(scope->L, -2, i + 1);
    }
    lua_setfield(scope->L, -2, key);
}

static void release_linear(void *linear)
{
    lg_linear_free(linear);
}

static lg_linear_options read_linear_options(bind_scope *scope)
{
    static const char *const keys[] = {"states", "inputs", "outputs", NULL};
    int first = bind_options(scope->L, 2, keys);
    bind_quantity states = bind_read_quantities(scope, first, "states");
    bind_quantity inputs = bind_read_quantities(scope, first + 1, "inputs");
    bind_quantity outputs = bind_read_quantities(scope, first + 2, "outputs");
    return (lg_linear_options){sizeof(lg_linear_options),
                               states.count,
                               inputs.count,
                               outputs.count,
                               states.at,
                               inputs.at,
                               outputs.at};
}

/* m:linearize{ states, inputs, outputs } -> table */
static int model_linearize(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    lg_linear_options options = read_linear_options(&scope);
    bind_result *result = bind_new_holder(L, &result_class, sizeof *result, release_linear);
    lg_linear *linear = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int status = lg_linear_new(scope.model, &options, &linear);
    result->holder.object = linear;
    bind_watch_end(&watch, status);
    int n = linear->state_count;
    lua_createtable(L, 0, 8);
    set_matrix(L, "A", n, n, linear->a);
    set_matrix(L, "B", n, options.input_count, linear->b);
    set_matrix(L, "C", options.output_count, n, linear->c);
    set_matrix(L, "D", options.output_count, options.input_count, linear->d);
    set_expressions(&scope, "states", n, linear->states);
    set_expressions(&scope, "inputs", options.input_count, options.inputs);
    set_expressions(&scope, "outputs", options.output_count, options.outputs);
    push_eigenvalues(L, n, linear->eigenvalues);
    lua_setfield(L, -2, "eigenvalues");
    set_summary(L, "lagrange.linear", linear_to_string);
    result->holder.object = NULL;
    lg_linear_free(linear);
    return 1;
}

void bind_open_analysis(lua_State *L)
{
    static const luaL_Reg methods[] = {{"equilibrium", model_equilibrium},
                                       {"modes", model_modes},
                                       {"linearize", model_linearize},
                                       {"equations", model_equations},
                                       {NULL, NULL}};
    bind_define_class(L, &result_class);
    bind_define_class(L, &mode_class);
    bind_push_methods(L, &bind_model_class);
    bind_set_functions(L, "m:", methods);
}
