/* m:equilibrium, m:modes, m:linearize and m:equations. */
#include "base/number.h"
#include "bind/bind.h"

#include <limits.h>
#include <math.h>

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

static const bind_class mode_class;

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
    bool latex = bind_is_latex(L, bind_options(L, 2, keys));
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    const char *text = lg_model_equations(scope.model, latex ? LG_FORMAT_LATEX : LG_FORMAT_TEXT);
    bind_watch_end(&watch, text ? LG_OK : LG_FAILED);
    lua_pushstring(L, text);
    return 1;
}

void bind_push_complex(lua_State *L, int count, const lg_complex *values)
{
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_createtable(L, 0, 2);
        bind_set_number(L, "re", values[i].re);
        bind_set_number(L, "im", values[i].im);
        luaL_setmetatable(L, "lagrange.eigenvalue");
        lua_rawseti(L, -2, i + 1);
    }
}

enum mode_field { OMEGA, FREQUENCY, DAMPING_RATIO, EIGENVALUES };

static int mode_field(lua_State *L)
{
    const lg_vibration *mode = &((const bind_mode *)lua_touserdata(L, 1))->vibration;
    if (bind_tag(L) == EIGENVALUES) {
        bind_push_complex(L, 2, mode->eigenvalues);
    } else if (bind_tag(L) == FREQUENCY) {
        lua_pushnumber(L, mode->omega / (2 * LG_PI));
    } else {
        lua_pushnumber(L, bind_tag(L) == OMEGA ? mode->omega : mode->damping_ratio);
    }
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
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch, lg_spectrum_shape(spectrum, self->index, phase, e.count, e.at, values));
    bind_weigh(L, &self->spectrum->holder, lg_spectrum_bytes(spectrum));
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
    .methods = (const bind_function[]){{"shape", mode_shape, 0}, {0}},
    .fields = (const bind_function[]){{"omega", mode_field, OMEGA},
                                      {"frequency", mode_field, FREQUENCY},
                                      {"damping_ratio", mode_field, DAMPING_RATIO},
                                      {"eigenvalues", mode_field, EIGENVALUES},
                                      {0}},
    .metamethods = (const bind_function[]){{"__tostring", mode_to_string, 0}, {0}},
};

static void release_spectrum(void *spectrum)
{
    lg_spectrum_free(spectrum);
}

static lg_spectrum_options read_spectrum_options(bind_scope *scope)
{
    static const char *const keys[] = {"count", "set", NULL};
    int first = bind_options(scope->L, 2, keys);
    lg_spectrum_options options = lg_spectrum_defaults();
    if (!lua_isnil(scope->L, first)) {
        options.count = bind_integer(scope->L, first, "count", 1, INT_MAX);
    }
    bind_settings settings = bind_read_settings(scope, first + 1, "set");
    options.setting_count = settings.count;
    options.settings = settings.at;
    return options;
}

/* m:modes{ count, set } -> array of modes */
static int model_modes(lua_State *L)
{
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    lg_spectrum_options options = read_spectrum_options(&scope);
    bind_result *result = bind_new_holder(L, &bind_hidden_class, sizeof *result, release_spectrum);
    int home = lua_gettop(L);
    result->owner = scope.owner;
    lua_pushvalue(L, 1);
    lua_rawseti(L, home, BIND_RESULT_MODEL);
    lg_spectrum *spectrum = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int count = lg_spectrum_find(scope.model, &options, &spectrum);
    result->holder.object = spectrum;
    bind_watch_end(&watch, count);
    bind_weigh(L, &result->holder, lg_spectrum_bytes(spectrum));
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        bind_mode *mode = bind_new(L, &mode_class, sizeof *mode, home);
        *mode = (bind_mode){result, i, *lg_spectrum_mode(spectrum, i)};
        lua_rawseti(L, -2, i + 1);
    }
    luaL_setmetatable(L, "lagrange.modes");
    return 1;
}

void bind_push_matrix(lua_State *L, int rows, int columns, const double *values)
{
    lua_createtable(L, rows, 0);
    for (int i = 0; i < rows; i++) {
        bind_push_numbers(L, values + (size_t)i * columns, columns, 1);
        lua_rawseti(L, -2, i + 1);
    }
    luaL_setmetatable(L, "lagrange.matrix"); /* tells lg.write_table that these are rows */
}

void bind_set_matrix(lua_State *L, const char *key, int rows, int columns, const double *values)
{
    bind_push_matrix(L, rows, columns, values);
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
    bind_result *result = bind_new_holder(L, &bind_hidden_class, sizeof *result, release_linear);
    lg_linear *linear = NULL;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int status = lg_linear_new(scope.model, &options, &linear);
    result->holder.object = linear;
    bind_watch_end(&watch, status);
    int n = linear->state_count;
    lua_createtable(L, 0, 8);
    bind_set_matrix(L, "A", n, n, linear->a);
    bind_set_matrix(L, "B", n, options.input_count, linear->b);
    bind_set_matrix(L, "C", options.output_count, n, linear->c);
    bind_set_matrix(L, "D", options.output_count, options.input_count, linear->d);
    set_expressions(&scope, "states", n, linear->states);
    set_expressions(&scope, "inputs", options.input_count, options.inputs);
    set_expressions(&scope, "outputs", options.output_count, options.outputs);
    bind_push_complex(L, n, linear->eigenvalues);
    lua_setfield(L, -2, "eigenvalues");
    luaL_setmetatable(L, "lagrange.linear");
    result->holder.object = NULL;
    lg_linear_free(linear);
    return 1;
}

/* m:lyapunov{ duration, from, count } -> array */
static int model_lyapunov(lua_State *L)
{
    enum { FROM = BIND_RUN_KEY_COUNT, COUNT };
    static const char *const keys[] = {BIND_RUN_KEYS, "from", "count", NULL};
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    int first = bind_options(L, 2, keys);
    lg_run_options run = bind_read_run_options(&scope, first);
    lg_lyapunov_options options = lg_lyapunov_defaults();
    options.run = &run;
    options.from = bind_optional_number(L, first + FROM, "from", options.from);
    if (!lua_isnil(L, first + COUNT)) {
        options.count = bind_integer(L, first + COUNT, "count", 1, INT_MAX);
    }
    int room = bind_check(&scope, lg_model_snapshot(scope.model, NULL));
    double *exponents = BIND_SCRATCH(&scope, double, room);
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    int count = bind_watch_end(&watch, lg_model_lyapunov(scope.model, &options, room, exponents));
    bind_push_numbers(L, exponents, count < room ? count : room, 1);
    return 1;
}

void bind_open_analysis(lua_State *L)
{
    static const bind_function methods[] = {
        {"equilibrium", model_equilibrium, 0}, {"modes", model_modes, 0},
        {"lyapunov", model_lyapunov, 0},       {"linearize", model_linearize, 0},
        {"equations", model_equations, 0},     {0}};
    bind_define_class(L, &mode_class);
    bind_add_methods(L, &bind_model_class, methods);
}
