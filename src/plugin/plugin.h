/* A loaded plugin, and what it offers. */
#pragma once

#include "expr/graph.h"
#include "include/lagrange_plugin.h"
#include "plugin/bounds.h"

#include <stdatomic.h>

/* Pairs a plugin's table with the plugin, whose functions its formulas may call. */
typedef struct lg_offered_function {
    lg_plugin_function table;
    lg_plugin *plugin;
    lg_bounds *bounds;       /* null if its derivatives give none */
    unsigned long long code; /* see lg_digest_library */
} lg_offered_function;

/* Constant once it is loaded, and shared by its registry and by each model that uses it. The
 * library itself is never closed, since integrators and runs point into it. */
struct lg_plugin {
    atomic_int references;
    void *library;
    LG_LIST(lg_offered_function) functions;
    LG_LIST(lg_plugin_component) components;
    LG_LIST(const lg_integrator_ops *) integrators;
};

void lg_plugin_retain(lg_plugin *plugin);
void lg_plugin_release(lg_plugin *plugin);

/* Null if the plugin has none of that name. */
lg_offered_function *lg_plugin_find_function(const lg_plugin *plugin, const char *name);
const lg_plugin_component *lg_plugin_find_component(const lg_plugin *plugin, const char *name);

/* A host with the context that its functions need. */
typedef struct lg_session {
    lg_host host;
    lg_plugin *plugin;
    int status; /* the first failure */
    lg_error error;
    bool loading; /* inside lagrange_plugin, and not a component's `build` */
} lg_session;

lg_session lg_session_new(lg_plugin *plugin, bool loading);
/* Keeps the status, with the message, if it is the session's first failure. Returns that first. */
int lg_session_note(lg_session *session, int status, const lg_error *error);
/* The outcome of a plugin's callback that has returned `returned`. */
int lg_session_outcome(const lg_session *session, int returned, lg_error *error);

/* Fills in the host's functions for a component's `build`. */
void lg_builder_functions(lg_host *host);
/* Builds the function's bounds. That tries each formula, so a mistake shows on loading. */
int lg_function_prepare(lg_offered_function *function, lg_error *error);
