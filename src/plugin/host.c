/* The host's side of lagrange_plugin: checks each table that a plugin offers, and keeps it. */
#include "base/sized.h"
#include "plugin/formula.h"
#include "plugin/plugin.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRIES = 16 }; /* arguments or options */

void lg_plugin_retain(lg_plugin *plugin)
{
    atomic_fetch_add(&plugin->references, 1);
}

void lg_plugin_release(lg_plugin *plugin)
{
    if (plugin && atomic_fetch_sub(&plugin->references, 1) == 1) {
        for (int i = 0; i < plugin->functions.count; i++) {
            lg_bounds_free(plugin->functions.at[i].bounds);
        }
        free(plugin->functions.at);
        free(plugin->components.at);
        free((void *)plugin->integrators.at);
        free(plugin);
    }
}

lg_offered_function *lg_plugin_find_function(const lg_plugin *plugin, const char *name)
{
    for (int i = 0; i < plugin->functions.count; i++) {
        if (strcmp(plugin->functions.at[i].table.name, name) == 0) {
            return &plugin->functions.at[i];
        }
    }
    return NULL;
}

const lg_plugin_component *lg_plugin_find_component(const lg_plugin *plugin, const char *name)
{
    for (int i = 0; i < plugin->components.count; i++) {
        if (strcmp(plugin->components.at[i].name, name) == 0) {
            return &plugin->components.at[i];
        }
    }
    return NULL;
}

const char *lg_plugin_function_name(const lg_plugin *plugin, int index)
{
    bool exists = index >= 0 && index < plugin->functions.count;
    return exists ? plugin->functions.at[index].table.name : NULL;
}

const char *lg_plugin_component_name(const lg_plugin *plugin, int index)
{
    bool exists = index >= 0 && index < plugin->components.count;
    return exists ? plugin->components.at[index].name : NULL;
}

const lg_integrator_ops *lg_plugin_integrator(const lg_plugin *plugin, int index)
{
    return index >= 0 && index < plugin->integrators.count ? plugin->integrators.at[index] : NULL;
}

/* Copies a plugin's table into ours, which starts as zeros. Every table begins with its ABI and its
 * size, and has at least the `least` bytes that it had in 0.1. */
static int take_table(void *ours, size_t size, const void *table, size_t least, const char *what,
                      lg_error *error)
{
    if (!table) {
        return LG_FAIL(error, LG_INVALID, "the table of %s is null", what);
    }
    const int *header = table;
    if (header[0] != LG_PLUGIN_ABI) {
        return LG_FAIL(error, LG_INVALID,
                       "it is built for plugin ABI %d, and this lagrange has ABI %d; rebuild it "
                       "against the installed headers",
                       header[0], LG_PLUGIN_ABI);
    }
    if (header[1] < (int)least) {
        return LG_FAIL(error, LG_INVALID, "the table of %s gives its size as %d, not %zu", what,
                       header[1], size);
    }
    lg_copy_common(ours, size, table, (size_t)header[1]);
    return LG_OK;
}

static int check_name(const char *name, bool taken, lg_error *error)
{
    if (!lg_is_name(name)) {
        return LG_FAIL(error, LG_INVALID, "'%.80s' is not a name", name ? name : "");
    }
    return taken ? LG_FAIL(error, LG_INVALID, "the name '%s' is already taken", name) : LG_OK;
}

/* Functions and components share the plugin's table in Lua, and formulas' calls with operations. */
static int check_free_name(const lg_plugin *plugin, const char *name, lg_error *error)
{
    LG_TRY(check_name(name, false, error));
    /* A built plugin may have its own erf, or any operation that is newer than its header. */
    int operation = lg_operation_find(name);
    bool taken = lg_plugin_find_function(plugin, name) || lg_plugin_find_component(plugin, name) ||
                 (operation >= 0 && operation <= LG_FN_ROTATION);
    return check_name(name, taken, error);
}

/* An array of structures, each of which starts with its name. */
static int check_entries(const char *owner, const void *entries, int count, size_t size,
                         lg_error *error)
{
    if (count < 0 || count > MAX_ENTRIES || (count > 0 && !entries)) {
        return LG_FAIL(error, LG_INVALID, "'%s' must list at most %d arguments or options", owner,
                       MAX_ENTRIES);
    }
    const char *names[MAX_ENTRIES];
    for (int i = 0; i < count; i++) {
        memcpy((void *)&names[i], (const char *)entries + (size_t)i * size, sizeof *names);
        LG_TRY(check_name(names[i], false, error));
        for (int j = 0; j < i; j++) {
            LG_TRY(check_name(names[i], strcmp(names[i], names[j]) == 0, error));
        }
    }
    return LG_OK;
}

static int require(bool holds, const char *owner, const char *what, lg_error *error)
{
    return holds ? LG_OK : LG_FAIL(error, LG_INVALID, "'%s' needs %s", owner, what);
}

static int keep_function(lg_plugin *plugin, const void *table, lg_error *error)
{
    lg_plugin_function *function = &(lg_plugin_function){0};
    LG_TRY(take_table(function, sizeof *function, table,
                      LG_SIZE_THROUGH(lg_plugin_function, definitions), "a function", error));
    const char *name = function->name;
    LG_TRY(check_free_name(plugin, name, error));
    LG_TRY(require(function->evaluate, name, "'evaluate'", error));
    LG_TRY(require(function->argument_count > 0, name, "an argument", error));
    LG_TRY(check_entries(name, function->arguments, function->argument_count,
                         sizeof *function->arguments, error));
    bool kept = LG_PUSH(plugin->functions, (lg_offered_function){*function, .plugin = plugin});
    return kept ? LG_OK : lg_no_memory(error);
}

static int keep_component(lg_plugin *plugin, const void *table, lg_error *error)
{
    lg_plugin_component *component = &(lg_plugin_component){0};
    LG_TRY(take_table(component, sizeof *component, table,
                      LG_SIZE_THROUGH(lg_plugin_component, data), "a component", error));
    const char *name = component->name;
    int count = component->input_count;
    LG_TRY(check_free_name(plugin, name, error));
    LG_TRY(require(component->build, name, "'build'", error));
    LG_TRY(require(count <= LG_MAX_INPUTS, name, "no more inputs than LG_MAX_INPUTS", error));
    LG_TRY(check_entries(name, component->inputs, count, sizeof *component->inputs, error));
    LG_TRY(require(component->positional_count >= 0 && component->positional_count <= count, name,
                   "a 'positional_count' within its inputs", error));
    for (int i = 0; i < count; i++) {
        const lg_input *input = &component->inputs[i];
        LG_TRY(check_name(input->name, strcmp(input->name, "name") == 0, error));
        LG_TRY(check_name(input->name, strcmp(input->name, "enabled") == 0, error));
        LG_TRY(require(input->kind >= LG_INPUT_CONSTANT && input->kind <= LG_INPUT_POINT, name,
                       "an lg_input_kind for each input", error));
    }
    return LG_PUSH(plugin->components, *component) ? LG_OK : lg_no_memory(error);
}

static int keep_integrator(lg_plugin *plugin, const void *table, lg_error *error)
{
    lg_integrator_ops *ops = &(lg_integrator_ops){0};
    LG_TRY(take_table(ops, sizeof *ops, table, LG_SIZE_THROUGH(lg_integrator_ops, memory),
                      "an integrator", error));
    const char *name = ops->name;
    LG_TRY(check_name(name, false, error));
    LG_TRY(check_name(name, lg_integrator_find(name) != NULL, error));
    for (int i = 0; i < plugin->integrators.count; i++) {
        LG_TRY(check_name(name, strcmp(plugin->integrators.at[i]->name, name) == 0, error));
    }
    LG_TRY(require(ops->create && ops->destroy && ops->attempt, name,
                   "'create', 'destroy' and 'attempt'", error));
    LG_TRY(require(ops->order > 0, name, "an order", error));
    LG_TRY(check_entries(name, ops->options, ops->option_count, sizeof *ops->options, error));
    int controls = 0;
    for (int i = 0; i < ops->option_count; i++) {
        const char *option = ops->options[i].name;
        controls += strcmp(option, "tolerance") == 0 || strcmp(option, "step") == 0;
    }
    LG_TRY(require(controls == 1, name, "one of the options 'tolerance' and 'step'", error));
    /* The plugin's own table is kept, since integrators outlive the registry. */
    return LG_PUSH(plugin->integrators, table) ? LG_OK : lg_no_memory(error);
}

int lg_session_note(lg_session *session, int status, const lg_error *error)
{
    if (session->status == LG_OK && status != LG_OK) {
        session->status = status;
        session->error = *error;
    }
    return session->status;
}

int lg_session_outcome(const lg_session *session, int returned, lg_error *error)
{
    if (session->status != LG_OK) {
        *error = session->error;
        return session->status;
    }
    if (returned != 0) {
        return LG_FAIL(error, LG_FAILED, "%s returned %d, and gave no cause",
                       session->loading ? "lagrange_plugin" : "the plugin's 'build'", returned);
    }
    return LG_OK;
}

static int fail(const lg_host *host, const char *message)
{
    lg_error error;
    lg_error_format(&error, "%s", message ? message : "the plugin failed, and gave no cause");
    return lg_session_note((lg_session *)host, LG_FAILED, &error);
}

static int offer(const lg_host *host, int (*keep)(lg_plugin *, const void *, lg_error *),
                 const void *table)
{
    lg_session *session = (lg_session *)host;
    if (!session->loading) {
        return fail(host, "a plugin adds its tables in lagrange_plugin only");
    }
    lg_error error;
    return lg_session_note(session, keep(session->plugin, table, &error), &error);
}

static int add_function(const lg_host *host, const lg_plugin_function *function)
{
    return offer(host, keep_function, function);
}

static int add_component(const lg_host *host, const lg_plugin_component *component)
{
    return offer(host, keep_component, component);
}

static int add_integrator(const lg_host *host, const lg_integrator_ops *integrator)
{
    return offer(host, keep_integrator, integrator);
}

lg_session lg_session_new(lg_plugin *plugin, bool loading)
{
    lg_session session = {
        .host = {LG_PLUGIN_ABI, sizeof(lg_host), fail, add_function, add_component,
                 .add_integrator = add_integrator},
        .plugin = plugin,
        .loading = loading,
    };
    lg_builder_functions(&session.host);
    return session;
}
