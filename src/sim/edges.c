#include "sim/edges.h"

#include "base/number.h"
#include "expr/walk.h"

/* Each edge costs a search of every step. An expression with more branches than this is taken for a
 * table whose points follow parameters, and a table does not jump. */
enum { MOST_BRANCHES = 100 };

static bool may_jump(const lg_graph *graph, lg_expr e)
{
    lg_op op = lg_op_of(graph, e);
    if (op != LG_OP_FLOOR && op != LG_OP_SIGN && op != LG_OP_SELECT) {
        return false;
    }
    return lg_depends(graph, lg_operand(graph, e, 0), LG_MOVING);
}

static bool is_knot(const lg_graph *graph, lg_expr e, int branches)
{
    return lg_op_of(graph, e) == LG_OP_FLOOR
               ? lg_op_of(graph, lg_operand(graph, e, 0)) == LG_OP_CALL
               : lg_op_of(graph, e) == LG_OP_SELECT && branches > MOST_BRANCHES;
}

static bool is_on_edge(const lg_graph *graph, const lg_edge *edge, lg_expr e)
{
    return may_jump(graph, e) && lg_operand(graph, e, 0) == edge->operand &&
           (lg_op_of(graph, e) == LG_OP_FLOOR) == edge->repeats;
}

static void add_edge(lg_graph *graph, lg_expr node, lg_edges *edges)
{
    for (int i = 0; i < edges->count; i++) {
        if (is_on_edge(graph, &edges->at[i], node)) {
            return;
        }
    }
    lg_expr u = lg_operand(graph, node, 0);
    lg_edge edge = {u, lg_op_of(graph, node) == LG_OP_FLOOR, u};
    edge.signal = edge.repeats ? lg_unary(graph, LG_OP_SIN, lg_scale(graph, LG_PI, u)) : u;
    if (!LG_PUSH(*edges, edge)) {
        lg_graph_no_memory(graph);
    }
}

void lg_edges_find(lg_graph *graph, lg_expr e, bool with_tables, lg_edges *edges)
{
    lg_walk walk = {0};
    int count = lg_walk_collect(graph, &walk, 1, &e, LG_SWITCHES) ? walk.nodes.count : 0;
    int branches = 0;
    for (int i = 0; i < count; i++) {
        branches += lg_op_of(graph, walk.nodes.at[i]) == LG_OP_SELECT;
    }
    for (int i = 0; i < count; i++) {
        lg_expr node = walk.nodes.at[i];
        if (may_jump(graph, node) && (with_tables || !is_knot(graph, node, branches))) {
            add_edge(graph, node, edges);
        }
    }
    lg_walk_free(&walk);
}
