/* linear:lqr, linear:response and linear:discretize. A linear model is a plain table that a script
 * may have edited, so each call reads its matrices anew. */
#include "bind/bind.h"

#include <math.h>
#include <string.h>

typedef struct call {
    bind_scope scope;
    lg_linear linear;
    double step; /* 0 in continuous time */
    bind_watch watch;
} call;

static const double *read_rows(bind_scope *scope, int index, const char *what, int rows,
                               int columns)
{
    lua_State *L = scope->L;
    int given = bind_array_length(L, index, what);
    if (given != rows) {
        bind_error(L, "'%s' must have %d row%s, not %d", what, rows, bind_plural(rows), given);
    }
    double *values = BIND_SCRATCH(scope, double, (size_t)rows *(size_t)columns);
    for (int i = 0; i < rows; i++) {
        lua_rawgeti(L, index, i + 1);
        bind_push_format(L, "%s[%d]", what, i + 1);
        const double *row = bind_numbers(scope, -2, lua_tostring(L, -1), &given);
        if (given != columns) {
            bind_error(L, "'%s' must have %d number%s, not %d", lua_tostring(L, -1), columns,
                       bind_plural(columns), given);
        }
        memcpy(values + (size_t)i * columns, row, (size_t)columns * sizeof *row);
        lua_pop(L, 2);
    }
    return values;
}

/* The length of an array's first row, or 0 if it has none. */
static int width_of(lua_State *L, int index)
{
    lua_rawgeti(L, index, 1);
    int width = lua_istable(L, -1) ? (int)lua_rawlen(L, -1) : 0;
    lua_pop(L, 1);
    return width;
}

static void begin(call *c, lua_State *L)
{
    enum { A, B, C, D, STEP };
    static const char *const keys[] = {"A", "B", "C", "D", "step"};
    bind_begin(&c->scope, L, 2);
    luaL_getmetatable(L, "lagrange.linear");
    if (!lua_istable(L, 1) || !lua_getmetatable(L, 1) || !lua_rawequal(L, -1, -2)) {
        bind_error(L, "call it on a linear model with a colon, not a dot");
    }
    int first = lua_gettop(L) + 1;
    for (int k = A; k <= STEP; k++) {
        lua_getfield(L, 1, keys[k]);
    }
    int n = bind_array_length(L, first + A, "A"), p = bind_array_length(L, first + C, "C");
    bind_array_length(L, first + B, "B");
    bind_array_length(L, first + D, "D");
    int m = width_of(L, first + (n > 0 ? B : D));
    c->linear = (lg_linear){.state_count = n, .input_count = m, .output_count = p};
    c->linear.a = read_rows(&c->scope, first + A, "A", n, n);
    c->linear.b = read_rows(&c->scope, first + B, "B", n, m);
    c->linear.c = read_rows(&c->scope, first + C, "C", p, n);
    c->linear.d = read_rows(&c->scope, first + D, "D", p, m);
    c->step = bind_optional_number(L, first + STEP, "step", 0);
}

/* A linear model outlives the model that it came from, so an empty one hears Ctrl-C for it. */
static void begin_watch(call *c)
{
    bind_model *listener = bind_push_model(c->scope.L, 2, NULL);
    bind_adopt(&c->scope, listener, lua_gettop(c->scope.L), "self");
    bind_watch_begin(&c->watch, &c->scope);
}

static void need(lua_State *L, int count, const char *what)
{
    if (count == 0) {
        bind_error(L, "the linear model has no %s; give m:linearize its '%s'", what, what);
    }
}

/* Rows, or the diagonal, or one number for all of that. */
static const double *read_weight(bind_scope *scope, int index, const char *what, int n,
                                 const char *each)
{
    lua_State *L = scope->L;
    bool is_number = lua_type(L, index) == LUA_TNUMBER;
    if (!is_number && !lua_istable(L, index)) {
        bind_refuse(L, index, what, "a number, an array of numbers or an array of rows");
    }
    int given = is_number ? n : bind_array_length(L, index, what);
    if (given != n) {
        bind_error(L, "'%s' must have %d weight%s or row%s, one for each %s, not %d", what, n,
                   bind_plural(n), bind_plural(n), each, given);
    }
    if (!is_number && width_of(L, index) > 0) {
        return read_rows(scope, index, what, n, n);
    }
    const double *diagonal = is_number ? NULL : bind_numbers(scope, index, what, &given);
    double *values = BIND_SCRATCH(scope, double, (size_t)n *(size_t)n);
    memset(values, 0, (size_t)n * n * sizeof *values);
    for (size_t i = 0; i < (size_t)n; i++) {
        values[i * n + i] = diagonal ? diagonal[i] : bind_number(L, index, what);
    }
    return values;
}

/* Sets a field of the table on top of the stack to a copy of the linear model's array. */
static void copy_array(lua_State *L, const char *key)
{
    lua_getfield(L, 1, key);
    lua_newtable(L);
    for (int i = 1; lua_istable(L, -2) && i <= (int)lua_rawlen(L, -2); i++) {
        lua_rawgeti(L, -2, i);
        lua_rawseti(L, -2, i);
    }
    lua_setfield(L, -3, key);
    lua_pop(L, 1);
}

/* linear:lqr{ Q, R } -> table */
static int linear_lqr(lua_State *L)
{
    static const char *const keys[] = {"Q", "R", NULL};
    call c;
    begin(&c, L);
    int n = c.linear.state_count, m = c.linear.input_count, first = bind_options(L, 2, keys);
    need(L, n, "states");
    need(L, m, "inputs");
    const double *q = read_weight(&c.scope, first, "Q", n, "state");
    const double *r = read_weight(&c.scope, first + 1, "R", m, "input");
    double *gain = BIND_SCRATCH(&c.scope, double, (size_t)m *(size_t)n);
    double *cost = BIND_SCRATCH(&c.scope, double, (size_t)n *(size_t)n);
    lg_complex *eigenvalues = BIND_SCRATCH(&c.scope, lg_complex, n);
    begin_watch(&c);
    bind_watch_end(&c.watch, lg_linear_regulator(c.scope.model, &c.linear, c.step, q, r, gain, cost,
                                                 eigenvalues));
    lua_createtable(L, 0, 5);
    bind_set_matrix(L, "K", m, n, gain);
    bind_set_matrix(L, "P", n, n, cost);
    bind_push_complex(L, n, eigenvalues);
    lua_setfield(L, -2, "eigenvalues");
    copy_array(L, "states");
    copy_array(L, "inputs");
    luaL_setmetatable(L, "lagrange.regulator");
    return 1;
}

enum { REFUSES_POLES, GIVES_NAN };

/* linear:response(omega) -> rows of { re, im } */
static int linear_response(lua_State *L)
{
    call c;
    begin(&c, L);
    int m = c.linear.input_count, p = c.linear.output_count;
    double omega = bind_number(L, 2, "omega");
    need(L, m, "inputs");
    need(L, p, "outputs");
    lg_complex *response = BIND_SCRATCH(&c.scope, lg_complex, (size_t)p * (size_t)m);
    bind_check(&c.scope,
               lg_linear_response(bind_any_model(&c.scope), &c.linear, c.step, omega, response));
    if (isnan(response->re) && bind_tag(L) == REFUSES_POLES) {
        bind_error(L,
                   "the response is unbounded at omega = %.9g, which is a pole of the model: an "
                   "undamped or a free motion",
                   omega);
    }
    lua_createtable(L, p, 0);
    for (int i = 0; i < p; i++) {
        bind_push_complex(L, m, response + (size_t)i * m);
        lua_rawseti(L, -2, i + 1);
    }
    luaL_setmetatable(L, "lagrange.response");
    return 1;
}

/* linear:discretize(step) -> table */
static int linear_discretize(lua_State *L)
{
    call c;
    begin(&c, L);
    int n = c.linear.state_count, m = c.linear.input_count, p = c.linear.output_count;
    double step = bind_number(L, 2, "step");
    if (c.step != 0) {
        bind_error(L, "the model is sampled already; discretize the continuous one");
    }
    double *a = BIND_SCRATCH(&c.scope, double, (size_t)n *(size_t)n);
    double *b = BIND_SCRATCH(&c.scope, double, (size_t)n *(size_t)m);
    lg_complex *eigenvalues = BIND_SCRATCH(&c.scope, lg_complex, n);
    begin_watch(&c);
    bind_watch_end(&c.watch,
                   lg_linear_discretize(c.scope.model, &c.linear, step, a, b, eigenvalues));
    lua_createtable(L, 0, 9);
    bind_set_matrix(L, "A", n, n, a);
    bind_set_matrix(L, "B", n, m, b);
    bind_set_matrix(L, "C", p, n, c.linear.c);
    bind_set_matrix(L, "D", p, m, c.linear.d);
    bind_push_complex(L, n, eigenvalues);
    lua_setfield(L, -2, "eigenvalues");
    copy_array(L, "states");
    copy_array(L, "inputs");
    copy_array(L, "outputs");
    bind_set_number(L, "step", step);
    luaL_setmetatable(L, "lagrange.linear");
    return 1;
}

void bind_open_control(lua_State *L)
{
    static const bind_function methods[] = {{"lqr", linear_lqr, 0},
                                            {"response", linear_response, REFUSES_POLES},
                                            {"discretize", linear_discretize, 0},
                                            {0}};
    lua_getfield(L, BIND_INTERNAL, "methods");
    lua_newtable(L);
    bind_set_functions(L, "linear:", methods);
    lua_setfield(L, -2, "linear");
    bind_export(L, BIND_INTERNAL,
                (const bind_function[]){{"response", linear_response, GIVES_NAN}, {0}});
}
