/* Parts. Their kinds, options and members all come from the library's tables. */
#include "bind/bind.h"

/* Keys in the registry: tables from name to function, for shapes and for other methods. */
static const char shapes_key, methods_key;

static int begin_part(bind_scope *scope, lua_State *L, int arguments)
{
    const bind_handle *self = bind_self(L, &bind_part_class);
    bind_begin(scope, L, arguments);
    bind_adopt(scope, self->owner, 1, "self");
    return self->id;
}

/* The arguments from `first` to `last`, and then the entries of the table at `table`, if not 0. */
static lg_value read_arguments(bind_scope *scope, int first, int last, int table)
{
    lua_State *L = scope->L;
    lg_value entries = {.type = LG_VALUE_LIST};
    if (table && !lua_isnil(L, table)) {
        if (!lua_istable(L, table)) {
            bind_error(L, "expected a table, in braces, not %s", bind_describe(L, table).text);
        }
        entries = bind_value(scope, table, "arguments");
    }
    while (last >= first && lua_isnil(L, last)) {
        last--;
    }
    int count = last - first + 1;
    if (count == 0) {
        return entries;
    }
    lg_value *all = BIND_SCRATCH(scope, lg_value, count + entries.count);
    for (int i = 0; i < count; i++) {
        all[i] = bind_value(scope, first + i, "arguments");
    }
    for (int i = 0; i < entries.count; i++) {
        all[count + i] = entries.items[i];
    }
    return (lg_value){.type = LG_VALUE_LIST, .count = count + entries.count, .items = all};
}

/* Whether m:force{ where, f } or m:constraint{ e, name = "wire" } was written with braces. */
static bool is_one_table(lua_State *L, const lg_kind_info *kind)
{
    int keys = 0;
    if (lua_gettop(L) != 2 || !lua_istable(L, 2)) {
        return false;
    }
    int items = bind_count_items(L, 2, "arguments", &keys);
    return keys > 0 || items == 1 || kind->positional_count > 1;
}

/* m:<kind>(...) or b:<kind>{...} -> part or variable */
static int add_part(lua_State *L)
{
    lg_kind_info kind = lg_kind_describe(bind_tag(L));
    bool bare = kind.style == LG_CALL_ARGUMENTS && !is_one_table(L, &kind);
    int table = bare ? kind.positional_count + 2 : 2;
    if (!bare && lua_gettop(L) > 2 && !lua_istable(L, 2)) {
        bind_error(L, "its arguments go in braces, as in %s{ ... }", kind.name);
    }
    bind_scope scope;
    if (kind.style == LG_CALL_ON_BODY) {
        begin_part(&scope, L, table);
    } else {
        bind_begin_model(&scope, L, table);
    }
    scope.takes_functions = true;
    scope.function_key = kind.function_key;
    lg_value arguments =
        read_arguments(&scope, kind.style == LG_CALL_ON_BODY ? 1 : 2, table - 1, table);
    lg_value result;
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch,
                   lg_model_add(scope.model, kind.name, arguments.count, arguments.items, &result));
    bind_push_value(&scope, &result);
    return 1;
}

static int push_member(bind_scope *scope, int part, const char *name, const lg_value *arguments)
{
    lg_value result;
    bind_check(scope, lg_part_member(scope->model, part, name, arguments->count, arguments->items,
                                     &result));
    bind_push_value(scope, &result);
    return 1;
}

/* part:<method>(...) */
static int call_method(lua_State *L)
{
    const char *name = lua_tostring(L, lua_upvalueindex(2));
    int last = lua_gettop(L);
    bind_scope scope;
    int part = begin_part(&scope, L, last);
    if (lg_part_member_type(scope.model, part, name) != LG_MEMBER_METHOD) {
        bind_error(L, "'%s' has no such method; call it on its part with a colon, not a dot",
                   lg_part_describe(scope.model, part).name);
    }
    scope.finite_only = true;
    lg_value arguments = read_arguments(&scope, 2, last, 0);
    return push_member(&scope, part, name, &arguments);
}

static int push_method(lua_State *L, const char *name)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &methods_key);
    lua_getfield(L, -1, name);
    if (lua_isnil(L, -1)) {
        lua_pushstring(L, name);
        bind_push_function(L, "part:", name, call_method, 1);
        lua_pushvalue(L, -1);
        lua_setfield(L, -4, name);
    }
    return 1;
}

static int part_index(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING) {
        return 0;
    }
    const char *name = bind_string(L, 2, "key");
    bind_scope scope;
    int part = begin_part(&scope, L, 2);
    int member = lg_part_member_type(scope.model, part, name);
    if (member == LG_MEMBER_METHOD) {
        return push_method(L, name);
    }
    if (member == LG_MEMBER_FIELD) {
        return push_member(&scope, part, name, &(lg_value){0});
    }
    lg_part_info info = lg_part_describe(scope.model, part);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &shapes_key);
    lua_getfield(L, -1, name);
    if (!info.is_body || lua_isnil(L, -1)) {
        bind_unknown_member(L, info.kind);
    }
    return 1;
}

static void list_members(lua_State *L, int object)
{
    const bind_handle *self = lua_touserdata(L, object);
    lua_getuservalue(L, object);
    const lg_model *model = bind_hold(L, &self->owner->holder, lua_gettop(L));
    lua_pop(L, 1);
    for (int i = 0; lg_part_member_name(model, self->id, i); i++) {
        bind_append_string(L, lg_part_member_name(model, self->id, i));
    }
    for (int i = 0; lg_part_describe(model, self->id).is_body && lg_kind_describe(i).name; i++) {
        if (lg_kind_describe(i).style == LG_CALL_ON_BODY) {
            bind_append_string(L, lg_kind_describe(i).name);
        }
    }
}

static int part_to_string(lua_State *L)
{
    bind_scope scope;
    int id = begin_part(&scope, L, 1);
    lg_part_info part = lg_part_describe(scope.model, id);
    const char *state = part.enabled ? "" : " (disabled)";
    if (id == LG_GROUND) {
        lua_pushstring(L, part.name);
    } else {
        lua_pushfstring(L, "%s '%s'%s", part.kind, part.name, part.removed ? " (removed)" : state);
    }
    return 1;
}

const bind_class bind_part_class = {
    .name = "part",
    .metamethods = (const bind_function[]){{"__tostring", part_to_string, 0}, {0}},
    .index = part_index,
    .list = list_members,
};

void bind_open_parts(lua_State *L)
{
    bind_define_class(L, &bind_part_class);
    lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &methods_key);

    bind_push_methods(L, &bind_model_class);
    lua_newtable(L);
    int shapes = lua_gettop(L);
    for (int i = 0; lg_kind_describe(i).name; i++) {
        lg_kind_info kind = lg_kind_describe(i);
        bool on_body = kind.style == LG_CALL_ON_BODY;
        lua_pushinteger(L, i);
        bind_push_function(L, on_body ? "b:" : "m:", kind.name, add_part, 1);
        lua_setfield(L, on_body ? shapes : shapes - 1, kind.name);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, &shapes_key);
}
