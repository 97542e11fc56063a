/* lg.integrator: one constructor for each table of operations. */
#include "bind/bind.h"
#include "include/lagrange_plugin.h"

#include <math.h>
#include <string.h>

enum { MOST_OPTIONS = sizeof((lg_integrator *)NULL)->options / sizeof(double) };

static const char constructors_key; /* in the registry */
static const bind_class integrator_class;

static _Noreturn void refuse_option(lua_State *L, int index, const lg_option *option)
{
    const char *noun = option->kind == LG_OPTION_POSITIVE ? "a positive number"
                       : option->kind == LG_OPTION_EVEN   ? "an even number"
                                                          : "a finite number";
    if (option->least == 0 && option->most == 0) {
        lua_pushstring(L, noun);
    } else {
        bind_push_format(L, "%s from %g to %g", noun, option->least, option->most);
    }
    bind_refuse(L, index, option->name, lua_tostring(L, -1));
}

static void read_option(lua_State *L, int index, const lg_option *option, lg_integrator *integrator)
{
    if (lua_isnil(L, index) && !isnan(option->fallback)) {
        return;
    }
    double value = NAN;
    if (option->kind == LG_OPTION_BOOLEAN) {
        value = bind_flag(L, index, option->name);
    } else if (lua_type(L, index) == LUA_TNUMBER) {
        value = lua_tonumber(L, index);
    }
    if (!isfinite(value) || lg_integrator_set(integrator, option->name, value) != LG_OK) {
        refuse_option(L, index, option);
    }
}

/* lg.integrator.<name>{ options } -> integrator */
static int new_integrator(lua_State *L)
{
    const lg_integrator_ops *ops = lua_touserdata(L, lua_upvalueindex(2));
    bind_scope scope;
    bind_begin(&scope, L, 1);
    const char *keys[MOST_OPTIONS + 1] = {0};
    for (int i = 0; i < ops->option_count; i++) {
        keys[i] = ops->options[i].name;
    }
    int first = bind_options(L, 1, keys);
    lg_integrator *integrator = bind_new(L, &integrator_class, sizeof *integrator, 0);
    *integrator = lg_integrator_defaults(ops);
    for (int i = 0; i < ops->option_count; i++) {
        read_option(L, first + i, &ops->options[i], integrator);
    }
    return 1;
}

void bind_add_integrator(lua_State *L, const lg_integrator_ops *ops)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &constructors_key);
    lua_pushlightuserdata(L, (void *)ops);
    bind_push_function(L, "lg.integrator.", ops->name, new_integrator, 1);
    lua_setfield(L, -2, ops->name);
    lua_pop(L, 1);
}

const lg_integrator *bind_integrator(lua_State *L, int index)
{
    const lg_integrator *integrator = bind_test(L, index, &integrator_class);
    if (!integrator && !lua_isnil(L, index)) {
        bind_refuse(L, index, "integrator", "one such as lg.integrator.rk4{ step = 0.01 }");
    }
    return integrator;
}

static int integrator_name(lua_State *L)
{
    lua_pushstring(L, ((const lg_integrator *)lua_touserdata(L, 1))->ops->name);
    return 1;
}

static int integrator_option(lua_State *L)
{
    const lg_integrator *self = lua_touserdata(L, 1);
    for (int i = 0; lua_type(L, 2) == LUA_TSTRING && i < self->ops->option_count; i++) {
        if (strcmp(self->ops->options[i].name, lua_tostring(L, 2)) != 0) {
            continue;
        }
        if (self->ops->options[i].kind == LG_OPTION_BOOLEAN) {
            lua_pushboolean(L, self->options[i] != 0);
        } else {
            lua_pushnumber(L, self->options[i]);
        }
        return 1;
    }
    return 0;
}

static void list_options(lua_State *L, int object)
{
    const lg_integrator *self = lua_touserdata(L, object);
    for (int i = 0; i < self->ops->option_count; i++) {
        bind_append_string(L, self->ops->options[i].name);
    }
}

/* As a script would write it, without the options that are at a default of no interest. */
static int integrator_to_string(lua_State *L)
{
    const lg_integrator *self = lua_touserdata(L, 1);
    const char *separator = " ";
    lua_pushfstring(L, "%s{", self->ops->name);
    for (int i = 0; i < self->ops->option_count; i++) {
        const lg_option *option = &self->ops->options[i];
        double value = self->options[i];
        bool is_flag = option->kind == LG_OPTION_BOOLEAN;
        if (value == option->fallback && (is_flag || value == 0 || isinf(value))) {
            continue;
        }
        if (is_flag) {
            bind_push_format(L, "%s%s = %s", separator, option->name,
                             value != 0 ? "true" : "false");
        } else {
            bind_push_format(L, "%s%s = %.14g", separator, option->name, value);
        }
        lua_concat(L, 2);
        separator = ", ";
    }
    lua_pushliteral(L, " }");
    lua_concat(L, 2);
    return 1;
}

static const bind_class integrator_class = {
    .name = "integrator",
    .fields = (const bind_function[]){{"name", integrator_name, 0}, {0}},
    .metamethods = (const bind_function[]){{"__tostring", integrator_to_string, 0}, {0}},
    .index = integrator_option,
    .list = list_options,
};

void bind_open_integrators(lua_State *L)
{
    bind_define_class(L, &integrator_class);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, BIND_MODULE, "integrator");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &constructors_key);
    for (int i = 0; lg_integrator_builtin(i); i++) {
        bind_add_integrator(L, lg_integrator_builtin(i));
    }
}
