/* The observer of a library call: Ctrl-C, progress and warnings.
 *
 * No Lua error may jump across the library, so a callback keeps the error value in the registry,
 * and it is raised once the call has returned. */
#include "base/clock.h"
#include "bind/bind.h"
#include "model/spline.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* Keys in the registry. Both entries always exist, so using them allocates nothing. */
static const char error_key, nothing_key;

enum { DEEPEST_NESTING = 40, BAR_WIDTH = 30, CALLBACK_STACK = 8 };

static const double quiet_seconds = 1;
static const double redraw_seconds = 0.1;

static int do_nothing(lua_State *L)
{
    (void)L;
    return 0;
}

void bind_watch_keep_error(bind_watch *watch, lua_State *thread)
{
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        lua_pushboolean(thread, 0);
    }
    lua_rawsetp(thread, LUA_REGISTRYINDEX, &error_key);
    watch->raised = true;
}

/* On Ctrl-C the interpreter sets a hook that raises an error at the next call. This makes one, and
 * returns whether it has left an error value on the thread. */
static bool hook_raises(lua_State *thread)
{
    if (!lua_gethook(thread) || !lua_checkstack(thread, CALLBACK_STACK)) {
        return false;
    }
    lua_rawgetp(thread, LUA_REGISTRYINDEX, &nothing_key);
    return lua_pcall(thread, 0, 0, 0) != 0;
}

static void run_pending_hook(bind_watch *watch, lua_State *thread)
{
    if (!watch->raised && hook_raises(thread)) {
        bind_watch_keep_error(watch, thread);
    }
}

void bind_poll(lua_State *L)
{
    lua_State *thread = bind_hooked_thread(L);
    if (hook_raises(thread)) {
        lua_xmove(thread, L, 1);
        lua_error(L);
    }
}

static void clear_progress(bind_watch *watch)
{
    if (watch->shown > 0) {
        (void)fputs("\r\033[K", stderr);
        watch->shown = 0;
    }
}

static void show_progress(bind_watch *watch, double fraction)
{
    double now = lg_seconds();
    if (watch->began == 0) {
        watch->began = now;
    }
    if (now - watch->began < quiet_seconds || now - watch->shown < redraw_seconds ||
        !isatty(STDERR_FILENO)) {
        return;
    }
    watch->shown = now;
    fraction = fmin(fmax(fraction, 0), 1);
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, ' ', BAR_WIDTH);
    memset(bar, '=', (size_t)(fraction * BAR_WIDTH));
    (void)fprintf(stderr, "\r[%s] %3d%%  %d s\033[K", bar, (int)(100 * fraction),
                  (int)(now - watch->began));
}

static int on_poll(void *context, double fraction)
{
    bind_watch *watch = context;
    lua_State *L = watch->scope->L;
    if (lua_checkstack(L, CALLBACK_STACK)) {
        run_pending_hook(watch, bind_hooked_thread(L));
    }
    show_progress(watch, fraction);
    return watch->raised;
}

/* Whether the key is among these; if not, it joins them. */
static bool seen_before(lg_map *keys, uint64_t key)
{
    int *entry = lg_map_entry(keys, key);
    bool seen = entry && *entry >= 0;
    if (entry) {
        *entry = 0;
    }
    return seen;
}

static void print_warning(const char *place, const char *message)
{
    (void)fprintf(stderr, "lagrange: warning: %s%s\n", place, message);
}

/* Whether a line of the script has given this warning before; it then has. */
static bool seen_at(bind_state *state, const char *place, unsigned long long text)
{
    return seen_before(&state->warned, XXH3_64bits_withSeed(place, strlen(place), text));
}

void bind_warn(lua_State *L, const char *message)
{
    char place[BIND_PLACE_SIZE] = "";
    bind_where(L, place);
    if (!seen_at(bind_state_of(L), place, XXH3_64bits(message, strlen(message)))) {
        print_warning(place, message);
    }
}

/* Once for a model, and once for a line of the script, which may make many models. */
static void on_warning(void *context, const char *message)
{
    bind_watch *watch = context;
    const bind_model *owner = watch->scope->owner;
    char place[BIND_PLACE_SIZE] = "";
    if (lua_checkstack(watch->scope->L, CALLBACK_STACK)) {
        bind_where(watch->scope->L, place);
    }
    unsigned long long text = XXH3_64bits(message, strlen(message));
    bool seen_here = seen_at(owner->holder.state, place, text);
    bool seen_for_model = seen_before(&watch->scope->model->warned, text);
    if (!seen_here && !seen_for_model) {
        clear_progress(watch);
        print_warning(place, message);
    }
}

void bind_watch_begin(bind_watch *watch, bind_scope *scope)
{
    bind_model *owner = scope->owner;
    if (owner->holder.state->depth >= DEEPEST_NESTING) {
        bind_error(scope->L, "actions have started runs within runs, %d deep", DEEPEST_NESTING);
    }
    owner->holder.state->depth++;
    *watch = (bind_watch){.scope = scope,
                          .outer = *owner->watch,
                          .outer_observer = scope->model->observer,
                          .action_time = NAN};
    *owner->watch = watch;
    lg_model_observe(scope->model, &(lg_observer){watch, on_poll, on_warning});
}

void bind_watch_stop(bind_watch *watch)
{
    bind_scope *scope = watch->scope;
    lg_model_warn_of_splines(scope->model);
    lg_model_observe(scope->model, &watch->outer_observer);
    *scope->owner->watch = watch->outer;
    scope->owner->holder.state->depth--;
    clear_progress(watch);
}

/* Whether a message begins with "file:line:". */
static bool has_place(const char *message)
{
    for (const char *colon = strchr(message, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits > 0 && colon[1 + digits] == ':') {
            return true;
        }
    }
    return false;
}

/* Raises what a hook or an action raised. Text gains the time, and a place if it has none. */
static void raise_kept_error(bind_watch *watch, int status)
{
    lua_State *L = watch->scope->L;
    lua_rawgetp(L, LUA_REGISTRYINDEX, &error_key);
    lua_pushboolean(L, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &error_key);
    if (lua_type(L, -1) != LUA_TSTRING) {
        lua_error(L);
    }
    const char *message = lua_tostring(L, -1);
    if (isnan(watch->action_time)) {
        bind_check(watch->scope, strstr(message, "interrupted!") ? status : LG_OK);
        lua_error(L);
    }
    char place[BIND_PLACE_SIZE] = "";
    if (!has_place(message)) {
        bind_where(L, place);
    }
    lua_pushstring(L, place);
    lua_insert(L, -2);
    bind_push_format(L, " (in an action at t = %.9g)", watch->action_time);
    lua_concat(L, 3);
    lua_error(L);
}

int bind_watch_check(bind_watch *watch, int status)
{
    if (watch->raised) {
        raise_kept_error(watch, status);
    }
    return bind_check(watch->scope, status);
}

int bind_watch_end(bind_watch *watch, int status)
{
    bind_watch_stop(watch);
    return bind_watch_check(watch, status);
}

/* internal.warn(message) */
static int internal_warn(lua_State *L)
{
    bind_warn(L, luaL_checkstring(L, 1));
    return 0;
}

void bind_open_watch(lua_State *L)
{
    lua_pushboolean(L, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &error_key);
    lua_pushcfunction(L, do_nothing);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &nothing_key);
    bind_export(L, BIND_INTERNAL, (const bind_function[]){{"warn", internal_warn, 0}, {0}});
}
