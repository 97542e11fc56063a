/* lg.plugin, and the functions and components of what it loads.
 *
 * The upvalues of each function here are its name, the registry's holder and the holder's home,
 * then the plugin and the name within it. The home keeps each plugin's table, by its address. */
#define _GNU_SOURCE /* dladdr */

#include "bind/bind.h"

#include <dlfcn.h>
#include <string.h>

enum { HOLDER = 2, HOME, PLUGIN, NAME };

static void release_registry(void *registry)
{
    lg_registry_free(registry);
}

static lg_registry *hold_registry(lua_State *L)
{
    return bind_hold(L, lua_touserdata(L, lua_upvalueindex(HOLDER)), lua_upvalueindex(HOME));
}

static lg_plugin *hold_plugin(lua_State *L)
{
    hold_registry(L);
    return lua_touserdata(L, lua_upvalueindex(PLUGIN));
}

/* plugin.<function>(...) -> number or expression */
static int call_function(lua_State *L)
{
    const char *name = lua_tostring(L, lua_upvalueindex(NAME));
    int count = lua_gettop(L);
    bind_scope scope;
    bind_begin(&scope, L, count);
    lg_value *arguments = BIND_SCRATCH(&scope, lg_value, count);
    for (int i = 0; i < count; i++) {
        arguments[i] = bind_value(&scope, i + 1, "arguments");
    }
    lg_plugin *plugin = hold_plugin(L);
    lg_value result;
    bind_check(&scope,
               lg_plugin_call(bind_any_model(&scope), plugin, name, count, arguments, &result));
    bind_push_value(&scope, &result);
    return 1;
}

/* plugin.<component>(model, { options }) -> part */
static int add_component(lua_State *L)
{
    const char *name = lua_tostring(L, lua_upvalueindex(NAME));
    if (!bind_test(L, 1, &bind_model_class)) {
        bind_error(L, "call it with the model first: %s(m, { ... })", name);
    }
    bind_scope scope;
    bind_begin_model(&scope, L, 2);
    lg_value options =
        lua_isnil(L, 2) ? (lg_value){.type = LG_VALUE_LIST} : bind_value(&scope, 2, "options");
    if (options.type != LG_VALUE_LIST) {
        bind_refuse(L, 2, "options", "a table");
    }
    lg_plugin *plugin = hold_plugin(L);
    lg_value result;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch,
                   lg_plugin_add(scope.model, plugin, name, options.count, options.items, &result));
    bind_push_value(&scope, &result);
    return 1;
}

static void set_entries(lua_State *L, lg_plugin *plugin,
                        const char *(*name_at)(const lg_plugin *, int), lua_CFunction function)
{
    for (int i = 0; name_at(plugin, i); i++) {
        const char *name = name_at(plugin, i);
        lua_pushvalue(L, lua_upvalueindex(HOLDER));
        lua_pushvalue(L, lua_upvalueindex(HOME));
        lua_pushlightuserdata(L, plugin);
        lua_pushstring(L, name);
        bind_push_function(L, "", name, function, NAME - 1);
        lua_setfield(L, -2, name);
    }
}

/* The shipped plugins lie in `plugins`, beside this module. */
static const char *push_shipped_folder(lua_State *L)
{
    Dl_info module;
    const char *slash = dladdr(&bind_hidden_class, &module) ? strrchr(module.dli_fname, '/') : NULL;
    if (!slash) {
        return NULL;
    }
    lua_pushlstring(L, module.dli_fname, (size_t)(slash - module.dli_fname));
    return lua_pushfstring(L, "%s/plugins", lua_tostring(L, -1));
}

/* lg.plugin(name_or_path) -> table */
static int module_plugin(lua_State *L)
{
    bind_scope scope;
    bind_begin(&scope, L, 1);
    const char *name = bind_string(L, 1, "name or path");
    const char *shipped = push_shipped_folder(L);
    lg_registry *registry = hold_registry(L);
    lg_plugin *plugin = NULL;
    if (lg_registry_load(registry, name, shipped, &plugin) != LG_OK) {
        bind_error(L, "%s", lg_registry_error(registry));
    }
    if (lua_rawgetp(L, lua_upvalueindex(HOME), plugin) == LUA_TNIL) {
        lua_newtable(L);
        set_entries(L, plugin, lg_plugin_function_name, call_function);
        set_entries(L, plugin, lg_plugin_component_name, add_component);
        for (int i = 0; lg_plugin_integrator(plugin, i); i++) {
            bind_add_integrator(L, lg_plugin_integrator(plugin, i));
        }
        lua_pushvalue(L, -1);
        lua_rawsetp(L, lua_upvalueindex(HOME), plugin);
    }
    return 1;
}

void bind_open_plugin(lua_State *L)
{
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_registry);
    holder->object = lg_registry_new();
    if (!holder->object) {
        bind_error(L, "out of memory");
    }
    bind_push_function(L, "lg.", "plugin", module_plugin, 2);
    lua_setfield(L, BIND_MODULE, "plugin");
}
