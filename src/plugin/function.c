/* A plugin's functions in expressions.
 *
 * A partial derivative is asked for in the middle of a traversal of the graph, so its formula is
 * built from the graph's own constructors, and holds scalars only. */
#include "base/library.h"
#include "model/value.h"
#include "plugin/formula.h"
#include "plugin/plugin.h"

#include <math.h>
#include <stdlib.h>

typedef struct derivation {
    lg_graph *graph;
    lg_plugin *plugin;
} derivation;

static lg_expr expression_of(lg_graph *graph, const lg_value *value)
{
    lg_scalar scalar = value->at[0];
    return scalar.e == LG_PLAIN ? lg_constant(graph, scalar.number) : scalar.e;
}

static double evaluate(void *data, const double *arguments)
{
    const lg_plugin_function *table = &((const lg_offered_function *)data)->table;
    return table->evaluate(table->data, arguments);
}

static void enclose(void *data, const lg_interval *arguments, lg_interval *value,
                    lg_interval *partials)
{
    const lg_offered_function *function = data;
    lg_bounds_enclose(function->bounds, &function->table, arguments, value, partials);
}

static void release(void *data)
{
    lg_plugin_release(((lg_offered_function *)data)->plugin);
}

static lg_expr differentiate(lg_graph *graph, void *data, const lg_expr *arguments, int k);

static lg_expr call_in_graph(lg_graph *graph, lg_offered_function *function,
                             const lg_expr *arguments)
{
    lg_function entry = {
        .name = function->table.name,
        .arity = function->table.argument_count,
        .data = function,
        .evaluate = evaluate,
        .differentiate = differentiate,
        .enclose = function->bounds ? enclose : NULL,
        .release = release,
        .code = function->code,
        .is_foreign = true,
    };
    int known = graph->functions.count;
    int index = lg_graph_function(graph, &entry);
    if (graph->functions.count > known) {
        lg_plugin_retain(function->plugin);
    }
    return lg_call(graph, index, arguments);
}

static int check_count(const lg_plugin_function *table, int count, lg_error *error)
{
    if (count == table->argument_count) {
        return LG_OK;
    }
    lg_error_format(error, "%s(", table->name);
    for (int k = 0; k < table->argument_count; k++) {
        lg_error_format(error, "%s%s%s", error->message, k ? ", " : "", table->arguments[k].name);
    }
    return LG_FAIL(error, LG_INVALID, "%s) takes %d argument%s, not %d", error->message,
                   table->argument_count, table->argument_count == 1 ? "" : "s", count);
}

/* LG_NONE if there is no such operation on so many scalars. A run does not locate the jumps of an
 * arc tangent within the plugin's function, so nor does it within the derivative. */
static lg_expr operate(lg_graph *graph, int operation, int count, const lg_expr *x)
{
    if (operation == LG_FN_ATAN && count <= 2) {
        return lg_binary(graph, LG_OP_ATAN2, x[0], count == 2 ? x[1] : LG_ONE);
    }
    return lg_apply_without_walk(graph, operation, count, x);
}

static int call_in_partial(lg_scope *scope, const char *name, int count, const lg_value *arguments,
                           lg_value *result)
{
    const derivation *context = scope->context;
    lg_expr operands[LG_MAX_ARITY];
    for (int k = 0; k < count; k++) {
        operands[k] = expression_of(context->graph, &arguments[k]);
    }
    lg_offered_function *function = lg_plugin_find_function(context->plugin, name);
    if (function) {
        LG_TRY(check_count(&function->table, count, scope->error));
    }
    lg_expr e = function ? call_in_graph(context->graph, function, operands)
                         : operate(context->graph, lg_operation_find(name), count, operands);
    if (e == LG_NONE) {
        return LG_FAIL(scope->error, LG_INVALID, "a derivative cannot call '%s' with %d argument%s",
                       name, count, count == 1 ? "" : "s");
    }
    *result = lg_scalar_value(e);
    return LG_OK;
}

static int build_partial(lg_graph *graph, const lg_offered_function *function,
                         const lg_expr *arguments, int k, lg_expr *partial, lg_error *error)
{
    const lg_plugin_function *table = &function->table;
    derivation context = {graph, function->plugin};
    lg_scope scope = {.call = call_in_partial, .context = &context, .error = error};
    lg_value value = lg_scalar_value(LG_ZERO);
    int status = LG_OK;
    for (int i = 0; i < table->argument_count && status == LG_OK; i++) {
        value = lg_scalar_value(arguments[i]);
        status = lg_scope_bind(&scope, table->arguments[i].name, &value);
    }
    if (status == LG_OK && table->definitions) {
        status = lg_formula_evaluate(&scope, table->definitions, NULL);
    }
    if (status == LG_OK) {
        status = lg_formula_evaluate(&scope, table->arguments[k].partial, &value);
    }
    free(scope.bindings.at);
    *partial = expression_of(graph, &value);
    return status;
}

static lg_expr differentiate(lg_graph *graph, void *data, const lg_expr *arguments, int k)
{
    const lg_offered_function *function = data;
    if (!function->table.arguments[k].partial) {
        return LG_NONE;
    }
    lg_error error;
    lg_expr partial = LG_ZERO;
    int status = build_partial(graph, function, arguments, k, &partial, &error);
    return status == LG_OK ? partial : lg_graph_fail(graph, status, error.message);
}

int lg_function_prepare(lg_offered_function *function, lg_error *error)
{
    const lg_plugin_function *table = &function->table;
    function->code = lg_digest_library((uintptr_t)table->evaluate);
    lg_graph graph = {0};
    int status = lg_graph_init(&graph) == LG_OK ? LG_OK : lg_no_memory(error);
    lg_expr arguments[LG_MAX_ARITY], partials[LG_MAX_ARITY];
    for (int k = 0; k < table->argument_count && status == LG_OK; k++) {
        arguments[k] = lg_graph_variable(&graph, LG_PARAMETER, table->arguments[k].name, LG_NONE);
    }
    for (int k = 0; k < table->argument_count && status == LG_OK; k++) {
        partials[k] = LG_NONE;
        if (table->arguments[k].partial) {
            status = build_partial(&graph, function, arguments, k, &partials[k], error);
        }
    }
    if (status == LG_OK) {
        function->bounds = lg_bounds_new(&graph, table->argument_count, arguments, partials);
        status = lg_graph_check(&graph, error);
    }
    lg_graph_release(&graph);
    if (status != LG_OK) {
        lg_error_format(error, "function '%s': %s", table->name, error->message);
    }
    return status;
}

static int check_argument(lg_model *model, const lg_plugin_function *table, int k,
                          const lg_value *value)
{
    lg_expr e = value->at[0].e;
    if (value->type != LG_VALUE_SCALAR || e < LG_PLAIN || e >= model->graph.nodes.count) {
        return LG_FAIL(&model->error, LG_INVALID, "'%s' must be a number or a scalar expression",
                       table->arguments[k].name);
    }
    return LG_OK;
}

int lg_plugin_call(lg_model *model, lg_plugin *plugin, const char *name, int count,
                   const lg_value *arguments, lg_value *result)
{
    lg_offered_function *function = lg_plugin_find_function(plugin, name);
    if (!function) {
        return LG_FAIL(&model->error, LG_INVALID, "unknown function '%s'", name);
    }
    const lg_plugin_function *table = &function->table;
    LG_TRY(check_count(table, count, &model->error));
    bool plain = true;
    double numbers[LG_MAX_ARITY];
    for (int k = 0; k < count; k++) {
        LG_TRY(check_argument(model, table, k, &arguments[k]));
        plain = plain && arguments[k].at[0].e == LG_PLAIN;
        numbers[k] = arguments[k].at[0].number;
    }
    if (plain) {
        *result = lg_plain_scalar(evaluate(function, numbers));
        return LG_OK;
    }
    lg_expr operands[LG_MAX_ARITY];
    for (int k = 0; k < count; k++) {
        if (arguments[k].at[0].e == LG_PLAIN && isnan(numbers[k])) {
            return LG_FAIL(&model->error, LG_INVALID, "'%s' is NaN", table->arguments[k].name);
        }
        operands[k] = expression_of(&model->graph, &arguments[k]);
    }
    *result = lg_scalar_value(call_in_graph(&model->graph, function, operands));
    return lg_graph_check(&model->graph, &model->error);
}
