/* Objects of the library that the collector owns.
 *
 * A holder has no finalizer of its own. Its home holds a guard, whose finalizer releases the
 * object. A script's own finalizer can bring an object back after its guard has been queued, and
 * the guard could then run in the middle of a call. Weak references to a queued guard are already
 * gone, so bind_hold sees this, and appoints a new guard. */
#include "bind/bind.h"

#include <stdlib.h>

/* Keys in the registry. */
static const char state_key, guards_key, guard_metatable_key;

/* C memory may grow by this much before it is worth a collection. */
static const double least_growth = 8e6;

const bind_class bind_hidden_class = {.name = "hidden"};

bind_state *bind_state_of(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
    bind_state *state = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return state;
}

static int guard_finalize(lua_State *L)
{
    bind_holder **guard = (bind_holder **)lua_touserdata(L, 1);
    bind_holder *holder = *guard;
    if (holder->guard == (const void *)guard && holder->object) {
        holder->release(holder->object);
        holder->object = NULL;
        holder->state->held -= holder->bytes;
    }
    return 0;
}

static void appoint_guard(lua_State *L, bind_holder *holder, int home)
{
    holder->guard = NULL;
    bind_holder **guard = (bind_holder **)lua_newuserdata(L, sizeof(bind_holder *));
    *guard = holder;
    lua_pushvalue(L, home);
    lua_setuservalue(L, -2);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &guard_metatable_key);
    lua_setmetatable(L, -2);
    holder->guard = (const void *)guard;
    lua_pushvalue(L, -1);
    lua_rawseti(L, home, BIND_HOME_GUARD);

    lua_rawgetp(L, LUA_REGISTRYINDEX, &guards_key);
    lua_insert(L, -2);
    lua_rawsetp(L, -2, holder);
    lua_pop(L, 1);
}

void *bind_new_holder(lua_State *L, const bind_class *type, size_t size, void (*release)(void *))
{
    lua_createtable(L, BIND_MODEL_LAST_RUN, 0);
    int home = lua_gettop(L);
    bind_holder *holder = bind_new(L, type, size, home);
    holder->release = release;
    holder->state = bind_state_of(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, home, BIND_HOME_OBJECT);
    appoint_guard(L, holder, home);
    lua_insert(L, home);
    return holder;
}

void *bind_hold(lua_State *L, bind_holder *holder, int home)
{
    if (!holder->object) {
        bind_error(L, "a finalizer kept this object, but what it belongs to has been collected");
    }
    lua_rawgetp(L, LUA_REGISTRYINDEX, &guards_key);
    bool queued = lua_rawgetp(L, -1, holder) == LUA_TNIL;
    lua_pop(L, 2);
    if (queued) {
        appoint_guard(L, holder, home);
    }
    holder->uses++;
    return holder->object;
}

/* Collects in full, because the steps of a generational collector never reach old objects while
 * the Lua heap is steady. C memory must first have doubled, and grown by the size of that heap, so
 * the work stays in proportion to the bytes allocated. */
void bind_weigh(lua_State *L, bind_holder *holder, double bytes)
{
    bind_state *state = holder->state;
    state->held += bytes - holder->bytes;
    holder->bytes = bytes;
    if (state->held < state->settled) {
        state->settled = state->held;
    }
    double excess = state->held - 2 * state->settled - least_growth;
    if (excess > 0 && lua_gc(L, LUA_GCISRUNNING, 0) == 1 &&
        excess > 1024.0 * lua_gc(L, LUA_GCCOUNT, 0)) {
        lua_gc(L, LUA_GCCOLLECT, 0);
        state->settled = state->held;
    }
}

static int state_finalize(lua_State *L)
{
    bind_state *state = lua_touserdata(L, 1);
    lg_model_free(state->spare);
    free(state->warned.slots);
    state->spare = NULL;
    state->warned = (lg_map){0};
    return 0;
}

static void push_finalizing_metatable(lua_State *L, lua_CFunction finalizer)
{
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, finalizer);
    lua_setfield(L, -2, "__gc");
}

int bind_read_slot(lua_State *L)
{
    lua_getuservalue(L, 1);
    lua_rawgeti(L, -1, bind_tag(L));
    return 1;
}

void bind_push_weak_table(lua_State *L)
{
    lua_newtable(L);
    if (luaL_newmetatable(L, "lagrange.weak")) {
        lua_pushliteral(L, "v");
        lua_setfield(L, -2, "__mode");
    }
    lua_setmetatable(L, -2);
}

void bind_open_holders(lua_State *L)
{
    bind_state *state = lua_newuserdata(L, sizeof *state);
    *state = (bind_state){0};
    push_finalizing_metatable(L, state_finalize);
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
    state->spare = lg_model_new(2, NULL);
    if (!state->spare) {
        bind_error(L, "out of memory");
    }

    bind_define_class(L, &bind_hidden_class);
    push_finalizing_metatable(L, guard_finalize);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &guard_metatable_key);
    bind_push_weak_table(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &guards_key);
}
