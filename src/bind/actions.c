/* Actions that are Lua functions, and the `now` that they are given.
 *
 * The functions live in their model's home, so they do not keep a dropped model from collection. */
#include "bind/bind.h"
#include "model/model.h"

static const char caller_key; /* in the registry */

/* It is in the model's pool, since a run made through the C interface can outlast the Lua side. */
typedef struct action {
    bind_watch **watch;
    int function; /* its index among the model's actions */
} action;

/* It holds no pointer to the run: it is alive while some watch is at its firing. */
typedef struct bind_now {
    bind_model *owner;
    unsigned long long firing;
} bind_now;

static const bind_class now_class;

/* Called in protected mode with the function and its model's home. */
static int call_action(lua_State *L)
{
    lua_rawgeti(L, 2, BIND_HOME_OBJECT);
    bind_model *owner = lua_touserdata(L, -1);
    lua_pushvalue(L, 1);
    bind_now *now = bind_new(L, &now_class, sizeof *now, 2);
    *now = (bind_now){owner, (*owner->watch)->firing};
    lua_call(L, 1, 0);
    return 0;
}

static int fire(void *context, void *data, lg_now *now)
{
    const action *self = data;
    bind_watch *watch = *self->watch;
    /* Only the innermost call of the binding has its stack at hand. */
    if (!watch || watch != context || watch->now || !lua_checkstack(watch->scope->L, 4)) {
        return LG_FAILED;
    }
    bind_scope *scope = watch->scope;
    lua_State *L = scope->L;
    watch->now = now;
    watch->firing = ++scope->owner->holder.state->serial;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &caller_key);
    lua_rawgeti(L, scope->home, BIND_MODEL_ACTIONS);
    lua_rawgeti(L, -1, self->function);
    lua_remove(L, -2);
    lua_pushvalue(L, scope->home);
    if (lua_pcall(L, 2, 0, 0) != 0) {
        bind_watch_keep_error(watch, L);
        watch->action_time = lg_now_time(now);
    }
    watch->now = NULL;
    return watch->raised ? LG_FAILED : LG_OK;
}

lg_value bind_action(bind_scope *scope, int index)
{
    lua_State *L = scope->L;
    action *self = LG_TAKE(&scope->model->pool, action, 1);
    if (!self) {
        bind_error(L, "out of memory");
    }
    lua_rawgeti(L, scope->home, BIND_MODEL_ACTIONS);
    *self = (action){scope->owner->watch, (int)lua_rawlen(L, -1) + 1};
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, self->function);
    lua_pop(L, 1);
    return (lg_value){.type = LG_VALUE_ACTION, .action = {fire, self}};
}

static lg_now *find_now(bind_scope *scope, lua_State *L, int arguments)
{
    const bind_now *self = bind_self(L, &now_class);
    bind_begin(scope, L, arguments);
    bind_adopt(scope, self->owner, 1, "self");
    for (const bind_watch *watch = *self->owner->watch; watch; watch = watch->outer) {
        if (watch->firing == self->firing) {
            return watch->now;
        }
    }
    return NULL;
}

static lg_now *begin_now(bind_scope *scope, lua_State *L, int arguments)
{
    lg_now *now = find_now(scope, L, arguments);
    if (!now) {
        bind_error(L, "'now' works only during the call of the action that it was given to");
    }
    return now;
}

static int now_time(lua_State *L)
{
    bind_scope scope;
    lua_pushnumber(L, lg_now_time(begin_now(&scope, L, 2)));
    return 1;
}

/* now:get(e) -> number or vector */
static int now_get(lua_State *L)
{
    bind_scope scope;
    lg_now *now = begin_now(&scope, L, 2);
    bind_quantity e = bind_read_quantity(&scope, 2, "e");
    double *values = BIND_SCRATCH(&scope, double, e.count);
    bind_watch watch;
    bind_watch_begin(&watch, &scope);
    bind_watch_end(&watch, lg_now_get(now, e.count, e.at, values));
    bind_push_measure(L, &e, values);
    return 1;
}

/* now:set(variable, number), now:set(snapshot) */
static int now_set(lua_State *L)
{
    bind_drop_second_result(L, 3);
    bind_scope scope;
    lg_now *now = begin_now(&scope, L, 3);
    bind_settings settings = bind_read_setting_arguments(&scope);
    for (int i = 0; i < settings.count; i++) {
        bind_check(&scope, lg_now_set(now, settings.at[i].variable, settings.at[i].value));
    }
    return 0;
}

static int switch_part(lua_State *L)
{
    bind_scope scope;
    lg_now *now = begin_now(&scope, L, 2);
    bind_check(&scope, lg_now_enable(now, bind_part(&scope, 2, "part"), bind_tag(L)));
    return 0;
}

static int now_stop(lua_State *L)
{
    bind_scope scope;
    lg_now *now = begin_now(&scope, L, 1);
    bind_check(&scope, lg_now_stop(now));
    return 0;
}

static int now_to_string(lua_State *L)
{
    bind_scope scope;
    const lg_now *now = find_now(&scope, L, 1);
    if (now) {
        bind_push_format(L, "now: t = %.14g", lg_now_time(now));
    } else {
        lua_pushliteral(L, "now: its action has returned");
    }
    return 1;
}

static const bind_class now_class = {
    .name = "now",
    .prefix = "now:",
    .methods = (const bind_function[]){{"get", now_get, 0},
                                       {"set", now_set, 0},
                                       {"enable", switch_part, true},
                                       {"disable", switch_part, false},
                                       {"stop", now_stop, 0},
                                       {0}},
    .fields = (const bind_function[]){{"time", now_time, 0}, {0}},
    .metamethods = (const bind_function[]){{"__tostring", now_to_string, 0}, {0}},
};

void bind_open_actions(lua_State *L)
{
    bind_define_class(L, &now_class);
    lua_pushcfunction(L, call_action);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &caller_key);
}
