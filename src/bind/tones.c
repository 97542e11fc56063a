/* run:spectrum. */
#include "bind/bind.h"

static void release_tones(void *tones)
{
    lg_tones_free(tones);
}

static void push_tones(lua_State *L, const lg_tones *tones)
{
    lua_createtable(L, 0, 4);
    bind_push_numbers(L, &tones->bins->frequency, tones->bin_count, 2);
    lua_setfield(L, -2, "frequency");
    bind_push_numbers(L, &tones->bins->amplitude, tones->bin_count, 2);
    lua_setfield(L, -2, "amplitude");
    lua_createtable(L, tones->peak_count, 0);
    for (int i = 0; i < tones->peak_count; i++) {
        lua_createtable(L, 0, 2);
        bind_set_number(L, "frequency", tones->peaks[i].frequency);
        bind_set_number(L, "amplitude", tones->peaks[i].amplitude);
        luaL_setmetatable(L, "lagrange.peak");
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "peaks");
    luaL_setmetatable(L, "lagrange.spectrum");
}

/* run:spectrum(e[, { from, to }]) -> table */
static int run_spectrum(lua_State *L)
{
    static const char *const keys[] = {"from", "to", NULL};
    bind_run_scope call;
    bind_begin_run(&call, L, 3);
    lg_expr e = bind_expression(&call.scope, 2, "e");
    int first = bind_options(L, 3, keys);
    lg_run_info info = lg_run_describe(call.run);
    double from = bind_optional_number(L, first, "from", info.start_time);
    double to = bind_optional_number(L, first + 1, "to", info.end_time);
    bind_holder *holder = bind_new_holder(L, &bind_hidden_class, sizeof *holder, release_tones);
    lg_tones *tones = NULL;
    bind_run_work(&call);
    int status = lg_run_spectrum(call.run, e, from, to, &tones);
    holder->object = tones;
    bind_run_done(&call, status);
    push_tones(L, tones);
    bind_push_expression(&call.scope, e);
    lua_setfield(L, -2, "expression");
    holder->object = NULL;
    lg_tones_free(tones);
    return 1;
}

void bind_open_tones(lua_State *L)
{
    bind_add_methods(L, &bind_run_class,
                     (const bind_function[]){{"spectrum", run_spectrum, 0}, {0}});
}
