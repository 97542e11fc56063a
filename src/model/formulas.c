#include "model/formulas.h"

#include "algebra/tidy.h"
#include "algebra/trigonometry.h"
#include "expr/walk.h"
#include "model/value.h"

#include <math.h>

/* Expanding products can take exponential time, so lg_tidy gives up after this much work. */
enum { TIDYING_BUDGET = 1000000 };

static lg_expr flag_now(lg_graph *graph, void *context, lg_expr e)
{
    const lg_model *model = context;
    const lg_variable *flag = lg_variable_of(graph, e);
    if (!flag || flag->kind != LG_FLAG) {
        return e;
    }
    const lg_part *part = &model->parts.at[flag->owner];
    return part->enabled && !part->removed ? LG_ONE : LG_ZERO;
}

lg_expr lg_simplified(lg_model *model, lg_expr e)
{
    lg_graph *graph = &model->graph;
    long long budget = TIDYING_BUDGET;
    lg_rewrite(graph, 1, &e, LG_FLAG, flag_now, model);
    graph->keeps_order = true;
    e = lg_tidy(graph, e, false, &budget);
    graph->keeps_order = false;
    return e;
}

int lg_model_simplify(lg_model *model, const lg_value *value, lg_value *result)
{
    lg_vec v;
    int count;
    LG_TRY(lg_read_components(model, value, "e", &v, &count));
    for (int i = 0; i < count; i++) {
        v.c[i] = lg_simplified(model, v.c[i]);
        lg_label_simplified(model, v.c[i]);
    }
    *result = lg_vector_value(v, count);
    return lg_model_finish(model, LG_OK);
}

/* e on other operands. The sine of pi is 0, which is not so of the nearest double. */
static lg_expr rebuild_exactly(lg_graph *graph, lg_expr e, const lg_expr *operands)
{
    lg_op op = lg_op_of(graph, e);
    e = lg_rebuild(graph, e, operands);
    bool is_whole = op >= LG_OP_SIN && op <= LG_OP_TAN && lg_is_constant(graph, operands[0]) &&
                    lg_is_right_angles(lg_value_of(graph, operands[0]));
    return is_whole ? lg_constant(graph, round(lg_value_of(graph, e)) + 0.0) : e;
}

/* lg_rewrite would replace a variable again where an operation folds to it, as x * 1 does. */
static void replace_all(lg_graph *graph, lg_vec *v, int count, const lg_assignment *replacements)
{
    lg_walk walk = {0};
    if (lg_walk_collect(graph, &walk, 3, v->c, LG_EVERY_NODE)) {
        lg_expr *values = walk.values.at, operands[LG_MAX_ARITY];
        for (int i = 0; i < walk.nodes.count; i++) {
            lg_expr e = walk.nodes.at[i];
            for (int k = 0; k < graph->nodes.at[e].arity; k++) {
                operands[k] = values[lg_walk_find(graph, &walk, lg_operand(graph, e, k))];
            }
            values[i] = graph->nodes.at[e].arity > 0 ? rebuild_exactly(graph, e, operands) : e;
            for (int k = 0; k < count && lg_variable_of(graph, e); k++) {
                bool is_it = lg_plain(graph, replacements[k].variable) == e;
                values[i] = is_it ? lg_plain(graph, replacements[k].value) : values[i];
            }
        }
        for (int k = 0; k < 3; k++) {
            v->c[k] = values[lg_walk_find(graph, &walk, v->c[k])];
        }
    }
    lg_walk_free(&walk);
}

int lg_model_substitute(lg_model *model, const lg_value *value, int count,
                        const lg_assignment *replacements, lg_value *result)
{
    lg_vec v = {{LG_ZERO}};
    int components;
    LG_TRY(lg_read_components(model, value, "e", &v, &components));
    for (int k = 0; k < count; k++) {
        if (!lg_variable_of(&model->graph, lg_plain(&model->graph, replacements[k].variable))) {
            return LG_REFUSE(model, "each key must be a variable, such as a coordinate, its rate "
                                    "or a parameter, and no formula");
        }
    }
    replace_all(&model->graph, &v, count, replacements);
    *result = lg_vector_value(v, components);
    return lg_model_finish(model, LG_OK);
}
