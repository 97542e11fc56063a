/* Which nodes could make a narrow feature, judged by their degree: the power with which they grow
 * or fall off far away. It is infinite for any operation that is not known to be algebraic. */
#include "events/narrow.h"

#include "expr/walk.h"
#include "linear/vector.h"

#include <stdlib.h>

/* A denominator above this degree is watched. That of gravity is 1 in a Lagrangian, and 3 in a
 * force, where it divides the position. Both are too common to pay for a watch. */
static const double STEEP = 1, STEEP_IN_FORCES = 3;
/* A power is watched if its exponent and its degree are above these. */
static const double HIGH_EXPONENT = 4, HIGH_DEGREE = 8;

typedef struct finder {
    const lg_system *system;
    lg_graph *graph;
    lg_walk walk;
    lg_doubles degrees; /* by node of the walk */
    lg_ints found;
    bool of_lagrangian;
} finder;

static double degree_of(const finder *f, lg_expr e, int operand)
{
    int at = lg_walk_find(f->graph, &f->walk, lg_operand(f->graph, e, operand));
    return at == LG_NONE ? 0 : f->degrees.at[at];
}

static double highest_degree(const finder *f, lg_expr e)
{
    double degree = 0;
    for (int k = lg_op_of(f->graph, e) == LG_OP_SELECT; k < f->graph->nodes.at[e].arity; k++) {
        degree = lg_larger(degree_of(f, e, k), degree);
    }
    return degree;
}

static bool is_steep(const finder *f, lg_expr denominator, double degree)
{
    bool in_force = !f->of_lagrangian && lg_depends(f->graph, denominator, LG_POSITION);
    return degree > (in_force ? STEEP_IN_FORCES : STEEP);
}

static double degree_of_power(const finder *f, lg_expr e, bool *watched)
{
    lg_expr base = lg_operand(f->graph, e, 0), power = lg_operand(f->graph, e, 1);
    if (!lg_is_constant(f->graph, power)) {
        *watched = true;
        return INFINITY;
    }
    double exponent = lg_value_of(f->graph, power), degree = fabs(exponent) * degree_of(f, e, 0);
    *watched =
        exponent < 0 ? is_steep(f, base, degree) : exponent > HIGH_EXPONENT && degree > HIGH_DEGREE;
    return degree;
}

/* A rotation's matrix is of the second degree in its quaternion, and is as smooth as a sine. */
static double degree_of_variable(const finder *f, lg_expr e)
{
    bool is_quaternion =
        lg_depends(f->graph, e, LG_POSITION) && !lg_variable_of(f->graph, f->graph->rates.at[e]);
    return is_quaternion ? 0.5 : 1;
}

static double find_degree(const finder *f, lg_expr e, bool *watched)
{
    double highest = highest_degree(f, e);
    switch (lg_op_of(f->graph, e)) {
    case LG_OP_VARIABLE:
        return degree_of_variable(f, e);
    case LG_OP_SIGN:
    case LG_OP_FLOOR:
        return 0;
    case LG_OP_MUL:
        return degree_of(f, e, 0) + degree_of(f, e, 1);
    case LG_OP_DIV:
        *watched = is_steep(f, lg_operand(f->graph, e, 1), degree_of(f, e, 1));
        return highest;
    case LG_OP_POW:
        return degree_of_power(f, e, watched);
    case LG_OP_SQRT:
        return highest / 2;
    case LG_OP_NEG:
    case LG_OP_ADD:
    case LG_OP_SUB:
    case LG_OP_ABS:
    case LG_OP_MIN:
    case LG_OP_MAX:
    case LG_OP_SELECT:
        return highest;
    case LG_OP_SIN: /* these have algebraic derivatives, or no tails at all */
    case LG_OP_COS:
    case LG_OP_TAN:
    case LG_OP_ASIN:
    case LG_OP_ACOS:
    case LG_OP_ATAN2:
    case LG_OP_LOG:
        return lg_smaller(highest, 1);
    default:
        *watched = highest > 0;
        return *watched ? INFINITY : 0;
    }
}

static bool list_roots(const finder *f, lg_ints *roots)
{
    const lg_system *system = f->system;
    const lg_model *model = system->model;
    bool ok = true, forces = !f->of_lagrangian;
    for (int p = 0; p < system->part_count; p++) {
        for (int i = 0; i < model->parts.at[p].term_count && system->present[p]; i++) {
            const lg_term *term = &model->terms.at[model->parts.at[p].first_term + i];
            ok &= (term->kind == LG_TERM_FORCE) != forces || LG_PUSH(*roots, term->value);
        }
    }
    for (int r = 0; r < system->row_count && !forces; r++) {
        ok &= LG_PUSH(*roots, system->rows[r].value);
    }
    for (int i = 0; i < model->interfaces.count; i++) {
        const lg_interface *interface = &model->interfaces.at[i];
        lg_expr e = forces ? interface->limit : interface->gap;
        ok &= e == LG_NONE || !system->present[interface->part] || LG_PUSH(*roots, e);
    }
    for (int i = 0; i < system->states && forces; i++) {
        ok &= LG_PUSH(*roots, system->state_rates[i]);
    }
    return ok;
}

static bool find_nodes(finder *f, bool of_lagrangian)
{
    lg_ints roots = {0};
    f->of_lagrangian = of_lagrangian;
    bool ok = list_roots(f, &roots) &&
              lg_walk_smooth(f->graph, &f->walk, roots.count, roots.at, LG_MOVING, NULL) &&
              LG_RESERVE(f->degrees, f->walk.nodes.count);
    for (int i = 0; ok && i < f->walk.nodes.count; i++) {
        lg_expr e = f->walk.nodes.at[i];
        bool watched = false;
        f->degrees.at[i] = find_degree(f, e, &watched);
        ok = !watched || lg_depends(f->graph, e, LG_SOLVED | LG_OPAQUE) || LG_PUSH(f->found, e);
    }
    free(roots.at);
    return ok;
}

static int make_outputs(finder *f, lg_narrow_nodes *nodes)
{
    lg_error *error = &f->system->model->error;
    bool ok = find_nodes(f, true) && find_nodes(f, false) && LG_RESERVE(*nodes, f->found.count);
    LG_TRY(lg_graph_check(f->graph, error));
    LG_NEED_MEMORY(error, ok);
    lg_system_hold_all(f->system, f->found.count, f->found.at);
    for (int i = 0; i < f->found.count; i++) {
        lg_output *output = &nodes->at[nodes->count++];
        LG_TRY(lg_output_init(output, f->system, 1, &f->found.at[i]));
        if (output->depends & (LG_SOLVED | LG_OPAQUE)) { /* by way of a state's rate */
            lg_output_release(&nodes->at[--nodes->count]);
        }
    }
    return LG_OK;
}

int lg_narrow_find(lg_narrow_nodes *nodes, const lg_system *system)
{
    finder f = {.system = system, .graph = &system->model->graph};
    int status = make_outputs(&f, nodes);
    lg_walk_free(&f.walk);
    free(f.degrees.at);
    free(f.found.at);
    return status;
}

void lg_narrow_release(lg_narrow_nodes *nodes)
{
    for (int k = 0; k < nodes->count; k++) {
        lg_output_release(&nodes->at[k]);
    }
    free(nodes->at);
}
