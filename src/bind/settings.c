/* Tables from variable to number, and the expressions that assembly holds. */
#include "bind/bind.h"

#include "base/memory.h"

#include <stdlib.h>

/* The most settings that a key gives: a vector has three, and a list its length. */
static size_t most_settings(lua_State *L, int key)
{
    return 3 + (lua_istable(L, key) ? lua_rawlen(L, key) : 0);
}

/* Appends the settings of one key and its value. */
static void add_settings(bind_scope *scope, int key, int value, const char *what,
                         bind_settings *settings, size_t room)
{
    lua_State *L = scope->L;
    const bind_class *type = bind_class_of(L, key);
    if (type != &bind_expression_class && type != &bind_vector_class && !lua_istable(L, key)) {
        bind_error(L, "'%s' takes variables, as in { [x] = 1 }, not %s", what,
                   bind_describe(L, key).text);
    }
    bind_quantity variables = bind_read_quantity(scope, key, what);
    if ((size_t)settings->count + (size_t)variables.count > room) {
        bind_error(L, "'%s' changed while it was read", what);
    }
    lg_setting *added = settings->at + settings->count;
    if (variables.is_scalar) {
        *added = (lg_setting){variables.at[0], bind_number(L, value, what)};
        settings->count++;
        return;
    }
    int count = 0;
    const double *numbers = bind_numbers(scope, value, what, &count);
    if (count != variables.count) {
        bind_error(L, "'%s' has %d numbers for a vector of %d variables", what, count,
                   variables.count);
    }
    for (int i = 0; i < count; i++) {
        added[i] = (lg_setting){variables.at[i], numbers[i]};
    }
    settings->count += count;
}

bind_settings bind_read_setting_arguments(bind_scope *scope)
{
    if (lua_istable(scope->L, 2) && lua_isnil(scope->L, 3)) {
        return bind_read_settings(scope, 2, "set");
    }
    size_t room = most_settings(scope->L, 2);
    bind_settings settings = {0, BIND_SCRATCH(scope, lg_setting, room)};
    add_settings(scope, 2, 3, "set", &settings, room);
    return settings;
}

/* In the order of the variables, so that nothing depends on Lua's hashing. */
static void sort_settings(bind_scope *scope, const bind_settings *settings, const char *what)
{
    qsort(settings->at, (size_t)settings->count, sizeof *settings->at, lg_compare_ints);
    for (int i = 1; i < settings->count; i++) {
        lg_expr variable = settings->at[i].variable;
        const char *name = variable == settings->at[i - 1].variable
                               ? lg_variable_name(scope->model, variable)
                               : NULL;
        if (name) {
            bind_error(scope->L, "'%s' gives %s twice", what, name);
        }
    }
}

bind_settings bind_read_settings(bind_scope *scope, int index, const char *what)
{
    lua_State *L = scope->L;
    if (lua_isnil(L, index)) {
        return (bind_settings){0, NULL};
    }
    if (!lua_istable(L, index)) {
        bind_refuse(L, index, what, "a table from variable to number");
    }
    int entries = 0;
    size_t room = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        entries++;
        room += most_settings(L, -2);
    }
    bind_settings settings = {0, BIND_SCRATCH(scope, lg_setting, room)};
    int top = lua_gettop(L);
    for (lua_pushnil(L); entries-- > 0 && lua_next(L, index); lua_pop(L, 1)) {
        add_settings(scope, top + 1, top + 2, what, &settings, room);
    }
    lua_settop(L, top);
    sort_settings(scope, &settings, what);
    return settings;
}

bind_quantity bind_read_quantities(bind_scope *scope, int index, const char *what)
{
    lua_State *L = scope->L;
    if (lua_isnil(L, index)) {
        return (bind_quantity){false, 0, NULL};
    }
    if (!lua_istable(L, index)) {
        return bind_read_quantity(scope, index, what);
    }
    int length = bind_array_length(L, index, what);
    bind_quantity *items = BIND_SCRATCH(scope, bind_quantity, length);
    size_t total = 0;
    for (int i = 0; i < length; i++) {
        lua_rawgeti(L, index, i + 1);
        items[i] = bind_read_quantity(scope, lua_gettop(L), what);
        total += (size_t)items[i].count;
        lua_pop(L, 1);
    }
    lg_expr *all = BIND_SCRATCH(scope, lg_expr, total);
    int count = 0;
    for (int i = 0; i < length; i++) {
        for (int k = 0; k < items[i].count; k++) {
            all[count++] = items[i].at[k];
        }
    }
    return (bind_quantity){false, count, all};
}

bind_quantity bind_read_hold(bind_scope *scope, int index)
{
    static const char *const keys[] = {"hold", NULL};
    return bind_read_quantities(scope, bind_options(scope->L, index, keys), "hold");
}

void bind_push_snapshot(bind_scope *scope, const lg_setting *settings, int count)
{
    lua_State *L = scope->L;
    lua_createtable(L, 0, count);
    for (int i = 0; i < count; i++) {
        bind_push_expression(scope, settings[i].variable);
        lua_pushnumber(L, settings[i].value);
        lua_rawset(L, -3);
    }
}
