/* The graph's storage: nodes, the table that shares them, variables and functions. */
#include "expr/graph.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_TABLE_SIZE = 256 };

lg_expr lg_graph_fail(lg_graph *graph, int status, const char *message)
{
    if (graph->status == LG_OK) {
        graph->status = LG_FAIL(&graph->error, status, "%s", message);
    }
    return LG_ZERO;
}

lg_expr lg_graph_no_memory(lg_graph *graph)
{
    return lg_graph_fail(graph, LG_NO_MEMORY, "out of memory");
}

int lg_graph_check(lg_graph *graph, lg_error *error)
{
    int status = graph->status;
    if (status != LG_OK) {
        *error = graph->error;
        graph->status = LG_OK;
    }
    return status;
}

static bool is_commutative(lg_op op)
{
    return op == LG_OP_ADD || op == LG_OP_MUL;
}

static uint64_t mix(uint64_t x)
{
    x *= 0x9E3779B97F4A7C15U;
    return x ^ x >> 32U;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static unsigned hash_node(const lg_graph *graph, const lg_node *node)
{
    uint64_t key = 0;
    if (node->op == LG_OP_CONSTANT) {
        key = mix(bits_of(node->value));
    } else if (node->op == LG_OP_CALL) {
        for (int k = 0; k < node->arity; k++) {
            key = mix(key + (unsigned)graph->arguments.at[node->first_argument + k]);
        }
    } else {
        uint64_t a = (unsigned)node->operand[0], b = (unsigned)node->operand[1];
        key = mix(is_commutative(node->op) && a > b ? b << 32U | a : a << 32U | b);
    }
    return (unsigned)mix(key + node->op + ((uint64_t)(unsigned)node->third << 8U));
}

static bool same_node(const lg_graph *graph, const lg_node *a, const lg_node *b)
{
    if (a->op != b->op || a->third != b->third) {
        return false;
    }
    if (a->op == LG_OP_CONSTANT) {
        return bits_of(a->value) == bits_of(b->value);
    }
    if (a->op == LG_OP_CALL) {
        return memcmp(graph->arguments.at + a->first_argument,
                      graph->arguments.at + b->first_argument, a->arity * sizeof(int)) == 0;
    }
    return (a->operand[0] == b->operand[0] && a->operand[1] == b->operand[1]) ||
           (!graph->keeps_order && is_commutative(a->op) && a->operand[0] == b->operand[1] &&
            a->operand[1] == b->operand[0]);
}

/* The table's entry that holds the node, or the empty one where it would go. */
static int *find_entry(const lg_graph *graph, const lg_node *node)
{
    unsigned mask = graph->table_size - 1;
    for (unsigned i = hash_node(graph, node);; i++) {
        int *entry = &graph->table[i & mask];
        if (*entry == LG_NONE || same_node(graph, &graph->nodes.at[*entry], node)) {
            return entry;
        }
    }
}

/* The same for a node that is known to be new. It reads no other node,
 * which spares cache misses. */
static int *find_vacancy(const lg_graph *graph, const lg_node *node)
{
    unsigned mask = graph->table_size - 1, i = hash_node(graph, node);
    while (graph->table[i & mask] != LG_NONE) {
        i++;
    }
    return &graph->table[i & mask];
}

/* Nodes go in by rising index, so that lg_graph_rewind can take the newest out with
 * no tombstones. */
static bool resize_table(lg_graph *graph, unsigned size)
{
    int *table = malloc(size * sizeof *table);
    if (!table) {
        return false;
    }
    memset(table, 0xFF, size * sizeof *table);
    free(graph->table);
    graph->table = table;
    graph->table_size = size;
    for (lg_expr e = 0; e < graph->nodes.count; e++) {
        if (lg_op_of(graph, e) != LG_OP_VARIABLE) {
            *find_vacancy(graph, &graph->nodes.at[e]) = e;
        }
    }
    return true;
}

static bool reserve_node(lg_graph *graph)
{
    int count = graph->nodes.count;
    if (count >= LG_MAX_NODES) {
        lg_graph_fail(graph, LG_NO_MEMORY,
                      "the model's expressions exceed the limit of 200000000 operations");
        return false;
    }
    if (!LG_RESERVE(graph->nodes, count + 1) || !LG_RESERVE(graph->rates, count + 1) ||
        ((unsigned)count >= graph->table_size / 8 * 5 &&
         !resize_table(graph, graph->table_size ? 2 * graph->table_size : FIRST_TABLE_SIZE))) {
        lg_graph_no_memory(graph);
        return false;
    }
    return true;
}

static lg_expr append_node(lg_graph *graph, const lg_node *node)
{
    graph->rates.at[graph->rates.count++] = LG_NONE;
    graph->nodes.at[graph->nodes.count] = *node;
    return graph->nodes.count++;
}

static lg_expr share_node(lg_graph *graph, const lg_node *node)
{
    if (!reserve_node(graph)) {
        return LG_ZERO;
    }
    /* Nothing is built on the newest node yet. */
    lg_expr newest = graph->nodes.count - 1;
    bool is_new = node->arity > 0 && node->op != LG_OP_CALL &&
                  (node->operand[0] == newest || node->operand[1] == newest);
    int *entry = is_new ? find_vacancy(graph, node) : find_entry(graph, node);
    if (*entry == LG_NONE) {
        *entry = append_node(graph, node);
    }
    return *entry;
}

lg_expr lg_constant(lg_graph *graph, double value)
{
    return share_node(graph, &(lg_node){.op = LG_OP_CONSTANT, .value = value == 0 ? 0 : value});
}

static lg_expr share_call(lg_graph *graph, lg_node *node, const lg_expr *operands)
{
    int first = graph->arguments.count, nodes_before = graph->nodes.count;
    if (!LG_RESERVE(graph->arguments, first + node->arity)) {
        return lg_graph_no_memory(graph);
    }
    memcpy(graph->arguments.at + first, operands, node->arity * sizeof *operands);
    node->first_argument = first;
    if (!graph->functions.at[node->third]->enclose && (node->depends & LG_MOVING)) {
        node->depends |= LG_OPAQUE;
    }
    lg_expr e = share_node(graph, node);
    if (graph->nodes.count > nodes_before) {
        graph->arguments.count += node->arity;
    }
    return e;
}

lg_expr lg_graph_intern(lg_graph *graph, lg_op op, int arity, const lg_expr *operands, int function)
{
    lg_node node = {.op = (unsigned char)op, .arity = (unsigned char)arity};
    for (int k = 0; k < arity; k++) {
        node.depends |= graph->nodes.at[operands[k]].depends;
    }
    if (op == LG_OP_CALL) {
        node.third = function;
        return share_call(graph, &node, operands);
    }
    if (lg_op_switches(op) || function == LG_CUT) {
        node.depends |= LG_SWITCHES;
    }
    if (op == LG_OP_EXP || op == LG_OP_SINH || op == LG_OP_COSH ||
        (op == LG_OP_POW && !lg_is_constant(graph, operands[arity - 1]))) {
        node.depends |= LG_EXPONENTIAL;
    }
    node.operand[0] = operands[0];
    node.operand[1] = arity > 1 ? operands[1] : LG_ZERO;
    node.third = arity > 2 ? operands[2] : function;
    return share_node(graph, &node);
}

lg_expr lg_graph_variable(lg_graph *graph, lg_kind kind, const char *name, int owner)
{
    if (!reserve_node(graph)) {
        return LG_ZERO;
    }
    lg_variable variable = {.node = graph->nodes.count,
                            .kind = kind,
                            .owner = owner,
                            .name = name ? strdup(name) : NULL,
                            .source = LG_NONE,
                            .initial = kind == LG_VELOCITY ? LG_NONE : LG_ZERO,
                            .scale = LG_NONE};
    if ((name && !variable.name) || !LG_PUSH(graph->variables, variable)) {
        free(variable.name);
        return lg_graph_no_memory(graph);
    }
    lg_expr e = append_node(graph, &(lg_node){.op = LG_OP_VARIABLE,
                                              .depends = (unsigned short)kind,
                                              .variable = graph->variables.count - 1});
    if (kind == LG_TIME) {
        graph->rates.at[e] = LG_ONE;
    }
    return e;
}

lg_expr lg_graph_rate_variable(lg_graph *graph, lg_kind kind, lg_expr source)
{
    const lg_variable *of = lg_variable_of(graph, source);
    lg_expr rate = of ? lg_graph_variable(graph, kind, NULL, of->owner) : LG_ZERO;
    if (rate != LG_ZERO) {
        lg_variable_of(graph, rate)->source = source;
        lg_graph_set_rate(graph, source, rate);
    }
    return rate;
}

void lg_graph_set_rate(lg_graph *graph, lg_expr e, lg_expr rate)
{
    /* After a failure the rate may be a stand-in, which must not be remembered. */
    if (graph->status != LG_OK || !lg_depends(graph, e, LG_MOVING)) {
        return;
    }
    if (e < graph->marked && rate >= graph->marked && !LG_PUSH(graph->rate_log, e)) {
        lg_graph_no_memory(graph);
        return;
    }
    graph->rates.at[e] = rate;
}

int lg_graph_function(lg_graph *graph, const lg_function *function)
{
    for (int i = graph->functions.count - 1; i >= 0; i--) {
        const lg_function *known = graph->functions.at[i];
        if (known->evaluate == function->evaluate && known->data == function->data) {
            return i;
        }
    }
    lg_function *copy = malloc(sizeof *copy);
    if (!copy || !LG_PUSH(graph->functions, copy)) {
        free(copy);
        lg_graph_no_memory(graph);
        return LG_NONE;
    }
    *copy = *function;
    return graph->functions.count - 1;
}

void lg_graph_mark(lg_graph *graph)
{
    graph->marked = graph->nodes.count;
    graph->marked_variables = graph->variables.count;
    graph->rate_log.count = 0;
}

void lg_graph_rewind(lg_graph *graph)
{
    if (graph->marked > 0 && graph->variables.count == graph->marked_variables) {
        while (graph->nodes.count > graph->marked) {
            const lg_node *node = &graph->nodes.at[--graph->nodes.count];
            *find_entry(graph, node) = LG_NONE;
            if (node->op == LG_OP_CALL) {
                graph->arguments.count = node->first_argument;
            }
        }
        graph->rates.count = graph->marked;
        for (int i = 0; i < graph->rate_log.count; i++) {
            graph->rates.at[graph->rate_log.at[i]] = LG_NONE;
        }
    }
    graph->marked = 0;
    graph->keeps_order = graph->keeps_form = false;
}

size_t lg_graph_bytes(const lg_graph *graph)
{
    return (size_t)graph->nodes.capacity * (sizeof(lg_node) + 2 * sizeof(int)) +
           (size_t)graph->variables.capacity * sizeof(lg_variable) +
           graph->table_size * sizeof *graph->table;
}

int lg_graph_init(lg_graph *graph)
{
    *graph = (lg_graph){0};
    lg_constant(graph, 0);
    lg_constant(graph, 1);
    return graph->status;
}

void lg_graph_release(lg_graph *graph)
{
    for (int i = 0; i < graph->variables.count; i++) {
        free(graph->variables.at[i].name);
    }
    for (int i = 0; i < graph->functions.count; i++) {
        lg_function *function = graph->functions.at[i];
        if (function->release) {
            function->release(function->data);
        }
        free(function);
    }
    free(graph->nodes.at);
    free(graph->variables.at);
    free((void *)graph->functions.at);
    free(graph->arguments.at);
    free(graph->rates.at);
    free(graph->rate_log.at);
    free(graph->table);
    free(graph->marks.position.at);
    free(graph->marks.stack.at);
    *graph = (lg_graph){0};
}
