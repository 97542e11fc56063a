#include "expr/walk.h"

#include <stdlib.h>
#include <string.h>

/* What is built on so many nodes takes some hundredths of a second. */
enum { NODES_PER_POLL = 100000 };

typedef struct walk_rule {
    unsigned kinds;
    bool (*is_leaf)(const lg_graph *graph, lg_expr e);
    bool smooth;
} walk_rule;

static bool wanted(const lg_graph *graph, const lg_walk *walk, const walk_rule *rule, lg_expr e)
{
    return (rule->kinds == LG_EVERY_NODE || lg_depends(graph, e, rule->kinds)) &&
           lg_walk_find(graph, walk, e) == LG_NONE;
}

static int first_operand(const lg_graph *graph, const walk_rule *rule, lg_expr e)
{
    lg_op op = lg_op_of(graph, e);
    if ((rule->is_leaf && rule->is_leaf(graph, e)) ||
        (rule->smooth && (op == LG_OP_SIGN || op == LG_OP_FLOOR))) {
        return graph->nodes.at[e].arity;
    }
    return rule->smooth && op == LG_OP_SELECT ? 1 : 0;
}

/* The stack holds e for a node to open, and ~e for one whose operands are done. */
static bool visit(lg_graph *graph, lg_walk *walk, const walk_rule *rule, lg_expr root)
{
    lg_ints *stack = &graph->marks.stack;
    stack->count = 0;
    if (!LG_PUSH(*stack, root)) {
        return false;
    }
    while (stack->count > 0) {
        lg_expr e = stack->at[--stack->count];
        if (e < 0) {
            graph->marks.position.at[~e] = walk->nodes.count;
            if (!LG_PUSH(walk->nodes, ~e)) {
                return false;
            }
        } else if (wanted(graph, walk, rule, e)) {
            if (!LG_RESERVE(*stack, stack->count + 1 + LG_MAX_ARITY)) {
                return false;
            }
            stack->at[stack->count++] = ~e;
            int first = first_operand(graph, rule, e);
            for (int k = graph->nodes.at[e].arity - 1; k >= first; k--) {
                stack->at[stack->count++] = lg_operand(graph, e, k);
            }
        }
    }
    return true;
}

static bool cover_nodes(lg_graph *graph)
{
    lg_ints *position = &graph->marks.position;
    if (!LG_RESERVE(*position, graph->nodes.count)) {
        return false;
    }
    while (position->count < graph->nodes.count) {
        position->at[position->count++] = LG_NONE;
    }
    return true;
}

/* All long work on a graph walks it again and again, so this is where that can be interrupted. */
static bool is_interrupted(lg_graph *graph)
{
    const lg_observer *observer = graph->observer;
    if (graph->marks.unpolled > NODES_PER_POLL) {
        graph->marks.unpolled = 0;
        if (observer && observer->poll && observer->poll(observer->context, 0)) {
            lg_graph_fail(graph, LG_INTERRUPTED, "interrupted");
        }
    }
    return graph->status == LG_INTERRUPTED;
}

static bool collect(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots, walk_rule rule)
{
    walk->nodes.count = walk->values.count = 0;
    bool ok = !is_interrupted(graph) && cover_nodes(graph);
    walk->generation = ++graph->marks.generation;
    for (int i = 0; ok && i < count; i++) {
        ok = visit(graph, walk, &rule, roots[i]);
    }
    if (!ok || !LG_RESERVE(walk->values, walk->nodes.count)) {
        walk->nodes.count = 0;
        lg_graph_no_memory(graph);
        return false;
    }
    graph->marks.unpolled += walk->nodes.count;
    walk->values.count = walk->nodes.count;
    memset(walk->values.at, 0, (size_t)walk->values.count * sizeof *walk->values.at);
    return true;
}

bool lg_walk_collect(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots,
                     unsigned kinds)
{
    return collect(graph, walk, count, roots, (walk_rule){kinds, NULL, false});
}

bool lg_walk_smooth(lg_graph *graph, lg_walk *walk, int count, const lg_expr *roots, unsigned kinds,
                    bool (*is_leaf)(const lg_graph *graph, lg_expr e))
{
    return collect(graph, walk, count, roots, (walk_rule){kinds, is_leaf, true});
}

void lg_walk_free(lg_walk *walk)
{
    free(walk->nodes.at);
    free(walk->values.at);
    *walk = (lg_walk){0};
}

void lg_walk_resume(lg_graph *graph, const lg_walk *walk)
{
    if (graph->marks.generation == walk->generation) {
        return;
    }
    for (int i = 0; i < walk->nodes.count; i++) {
        graph->marks.position.at[walk->nodes.at[i]] = i;
    }
}

bool lg_any_depends(const lg_graph *graph, int count, const lg_expr *roots, unsigned kinds)
{
    for (int i = 0; i < count; i++) {
        if (kinds == LG_EVERY_NODE || lg_depends(graph, roots[i], kinds)) {
            return true;
        }
    }
    return false;
}

void lg_rewrite(lg_graph *graph, int count, lg_expr *expressions, unsigned kinds,
                lg_replacer replace, void *context)
{
    if (!lg_any_depends(graph, count, expressions, kinds)) {
        return;
    }
    lg_walk walk = {0};
    lg_walk_collect(graph, &walk, count, expressions, kinds);
    for (int i = 0; i < walk.nodes.count; i++) {
        lg_expr e = walk.nodes.at[i], operands[LG_MAX_ARITY];
        bool changed = false;
        for (int k = 0; k < graph->nodes.at[e].arity; k++) {
            lg_expr was = lg_operand(graph, e, k);
            operands[k] = lg_walk_value(graph, &walk, was, was);
            changed = changed || operands[k] != was;
        }
        walk.values.at[i] = replace(graph, context, changed ? lg_rebuild(graph, e, operands) : e);
    }
    for (int i = 0; i < count; i++) {
        expressions[i] = lg_walk_value(graph, &walk, expressions[i], expressions[i]);
    }
    lg_walk_free(&walk);
}

static lg_expr initial_value(lg_graph *graph, void *context, lg_expr e)
{
    const lg_variable *variable = lg_variable_of(graph, e);
    if (!variable || !(variable->kind & *(const unsigned *)context)) {
        return e;
    }
    return variable->initial == LG_NONE || variable->kind == LG_TIME ? LG_ZERO : variable->initial;
}

lg_expr lg_at_start(lg_graph *graph, lg_expr e, unsigned kinds)
{
    do { /* a parameter may follow earlier ones */
        lg_rewrite(graph, 1, &e, kinds, initial_value, &kinds);
    } while (lg_depends(graph, e, kinds & LG_PARAMETER) && graph->status == LG_OK);
    return e;
}

void lg_list_variables(lg_graph *graph, int count, const lg_expr *roots, unsigned kinds,
                       lg_ints *variables)
{
    lg_walk walk = {0};
    lg_walk_collect(graph, &walk, count, roots, kinds);
    for (int i = 0; i < walk.nodes.count; i++) {
        if (lg_variable_of(graph, walk.nodes.at[i]) && !LG_PUSH(*variables, walk.nodes.at[i])) {
            lg_graph_no_memory(graph);
        }
    }
    lg_walk_free(&walk);
}
