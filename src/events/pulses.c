#include "events/pulses.h"

#include "events/search.h"
#include "expr/walk.h"
#include "linear/vector.h"

#include <stdlib.h>

/* A peak is hidden if it stands this many times above both ends; a tanh, if it moves this far. */
static const double PEAK = 100, EDGE = 1.9;
enum { MOST_HALVINGS = 40 };

static bool list_roots(const lg_system *system, lg_ints *roots)
{
    const lg_model *model = system->model;
    bool ok = true;
    for (int p = 0; p < system->part_count; p++) {
        for (int i = 0; i < model->parts.at[p].term_count && system->present[p]; i++) {
            ok = ok && LG_PUSH(*roots, model->terms.at[model->parts.at[p].first_term + i].value);
        }
    }
    for (int i = 0; i < system->states; i++) {
        ok = ok && LG_PUSH(*roots, system->state_rates[i]);
    }
    return ok;
}

int lg_pulses_find(lg_pulses *pulses, const lg_system *system)
{
    lg_graph *graph = &system->model->graph;
    lg_ints roots = {0};
    lg_walk walk = {0};
    int status = list_roots(system, &roots) ? LG_OK : lg_no_memory(&system->model->error);
    if (status == LG_OK) {
        lg_walk_collect(graph, &walk, roots.count, roots.at, LG_MOVING);
        status = lg_graph_check(graph, &system->model->error);
    }
    for (int i = 0; i < walk.nodes.count && pulses->count < LG_MOST_PULSES && status == LG_OK;
         i++) {
        lg_expr e = walk.nodes.at[i];
        lg_op op = lg_op_of(graph, e);
        if ((op == LG_OP_EXP || op == LG_OP_COSH || op == LG_OP_TANH) &&
            !lg_depends(graph, e, LG_SOLVED | LG_STATE_RATE | LG_OPAQUE)) {
            pulses->ops[pulses->count] = op;
            status = lg_output_init(&pulses->outputs[pulses->count++], system, 1, &e);
        }
    }
    free(roots.at);
    lg_walk_free(&walk);
    return status;
}

void lg_pulses_release(lg_pulses *pulses)
{
    for (int k = 0; k < pulses->count; k++) {
        lg_output_release(&pulses->outputs[k]);
    }
}

/* How high the pulse stands over a span, or at a point: an exp, or the inverse of a cosh. */
static double height(lg_op op, const lg_output *output, lg_path *path, double from, double to)
{
    lg_interval bounds = lg_search_enclose(path, output->tape, output->places, from, to).value;
    return op == LG_OP_EXP ? bounds.hi : 1 / bounds.lo;
}

static bool is_hidden(lg_op op, const lg_output *output, lg_path *path)
{
    if (op == LG_OP_TANH) {
        return fabs(lg_search_value(path, output->tape, output->places, 1) -
                    lg_search_value(path, output->tape, output->places, 0)) > EDGE;
    }
    double level = PEAK * lg_larger(height(op, output, path, 0, 0), height(op, output, path, 1, 1));
    /* Cancelling terms raise a bound too, so only a point counts: climb to one by halves. */
    double from = 0, to = 1, bound = height(op, output, path, from, to);
    for (int halving = 0; halving < MOST_HALVINGS && bound > level; halving++) {
        double middle = (from + to) / 2;
        if (height(op, output, path, middle, middle) > level) {
            return true;
        }
        double left = height(op, output, path, from, middle),
               right = height(op, output, path, middle, to);
        *(left > right ? &to : &from) = middle;
        bound = lg_larger(left, right);
    }
    return false;
}

bool lg_pulses_are_hidden(const lg_pulses *pulses, lg_path *path)
{
    for (int k = 0; k < pulses->count; k++) {
        if (lg_search_reserve(path, pulses->outputs[k].tape) &&
            is_hidden(pulses->ops[k], &pulses->outputs[k], path)) {
            return true;
        }
    }
    return false;
}
