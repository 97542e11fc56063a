/* The operations on scalars and vectors that scripts and C programs call. */
#include "expr/cuts.h"
#include "expr/derive.h"
#include "expr/walk.h"
#include "model/value.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct operand {
    lg_vec v;
    int count; /* 1 for a scalar */
} operand;

typedef struct signature {
    const char *name;
    int least, most; /* arguments */
    bool takes_vectors;
    lg_op op; /* LG_OP_COUNT if no single node does it */
} signature;

static const signature operations[] = {
    [LG_FN_ADD] = {"add", 2, 2, true, LG_OP_ADD},
    [LG_FN_SUB] = {"sub", 2, 2, true, LG_OP_SUB},
    [LG_FN_MUL] = {"mul", 2, 2, true, LG_OP_MUL},
    [LG_FN_DIV] = {"div", 2, 2, true, LG_OP_DIV},
    [LG_FN_POW] = {"pow", 2, 2, false, LG_OP_POW},
    [LG_FN_MOD] = {"mod", 2, 2, false, LG_OP_COUNT},
    [LG_FN_NEG] = {"neg", 1, 1, true, LG_OP_NEG},
    [LG_FN_SIN] = {"sin", 1, 1, false, LG_OP_SIN},
    [LG_FN_COS] = {"cos", 1, 1, false, LG_OP_COS},
    [LG_FN_TAN] = {"tan", 1, 1, false, LG_OP_TAN},
    [LG_FN_ASIN] = {"asin", 1, 1, false, LG_OP_ASIN},
    [LG_FN_ACOS] = {"acos", 1, 1, false, LG_OP_ACOS},
    [LG_FN_ATAN] = {"atan", 1, 2, false, LG_OP_ATAN2},
    [LG_FN_SINH] = {"sinh", 1, 1, false, LG_OP_SINH},
    [LG_FN_COSH] = {"cosh", 1, 1, false, LG_OP_COSH},
    [LG_FN_TANH] = {"tanh", 1, 1, false, LG_OP_TANH},
    [LG_FN_EXP] = {"exp", 1, 1, false, LG_OP_EXP},
    [LG_FN_LOG] = {"log", 1, 2, false, LG_OP_LOG},
    [LG_FN_SQRT] = {"sqrt", 1, 1, false, LG_OP_SQRT},
    [LG_FN_ABS] = {"abs", 1, 1, false, LG_OP_ABS},
    [LG_FN_SIGN] = {"sign", 1, 1, false, LG_OP_SIGN},
    [LG_FN_FLOOR] = {"floor", 1, 1, false, LG_OP_FLOOR},
    [LG_FN_MIN] = {"min", 1, INT_MAX, false, LG_OP_MIN},
    [LG_FN_MAX] = {"max", 1, INT_MAX, false, LG_OP_MAX},
    [LG_FN_IFELSE] = {"ifelse", 3, 3, true, LG_OP_COUNT},
    [LG_FN_DDT] = {"ddt", 1, 1, true, LG_OP_COUNT},
    [LG_FN_DIFF] = {"diff", 2, 2, true, LG_OP_COUNT},
    [LG_FN_VEC] = {"vec", 1, 3, true, LG_OP_COUNT},
    [LG_FN_DOT] = {"dot", 2, 2, true, LG_OP_COUNT},
    [LG_FN_CROSS] = {"cross", 2, 2, true, LG_OP_COUNT},
    [LG_FN_NORM] = {"norm", 1, 1, true, LG_OP_COUNT},
    [LG_FN_ROTATION] = {"rotation", 2, 2, true, LG_OP_COUNT},
    [LG_FN_ASINH] = {"asinh", 1, 1, false, LG_OP_ASINH},
    [LG_FN_ACOSH] = {"acosh", 1, 1, false, LG_OP_ACOSH},
    [LG_FN_ATANH] = {"atanh", 1, 1, false, LG_OP_ATANH},
    [LG_FN_ERF] = {"erf", 1, 1, false, LG_OP_ERF},
    [LG_FN_HYPOT] = {"hypot", 2, 2, false, LG_OP_HYPOT},
    [LG_FN_SENSITIVITY] = {"sensitivity", 2, 2, true, LG_OP_COUNT},
};

const char *lg_operation_name(int operation)
{
    int count = sizeof operations / sizeof *operations;
    return operation >= 0 && operation < count ? operations[operation].name : NULL;
}

static const char *shape_name(operand x)
{
    return x.count == 1 ? "a scalar" : x.count == 2 ? "a planar vector" : "a spatial vector";
}

/* Null if the operands fit the operation; else what it takes. */
static const char *misfit(int operation, int count, const operand *x)
{
    int a = x[0].count, b = x[1].count, c = x[2].count;
    switch (operation) {
    case LG_FN_ADD:
    case LG_FN_SUB:
        return a == b ? NULL : "two scalars or two vectors of one dimension";
    case LG_FN_MUL:
        return a == 1 || b == 1 ? NULL : "a scalar on one side (vectors have :dot and :cross)";
    case LG_FN_DIV:
        return b == 1 ? NULL : "a scalar divisor";
    case LG_FN_IFELSE:
        return a == 1 && b == c ? NULL : "a scalar, then two scalars or two like vectors";
    case LG_FN_DIFF:
    case LG_FN_SENSITIVITY:
        return b == 1 ? NULL : "a single variable to differentiate by";
    case LG_FN_VEC:
        return (count == 1 ? a > 1 : a * b * c == 1) ? NULL : "two or three scalars";
    case LG_FN_DOT:
    case LG_FN_CROSS:
        return a > 1 && a == b ? NULL : "two vectors of one dimension";
    case LG_FN_NORM:
        return a > 1 ? NULL : "a vector";
    case LG_FN_ROTATION:
        return a == 3 && b == 1 ? NULL : "a spatial axis and an angle";
    default:
        return NULL;
    }
}

static int check_shapes(lg_model *model, int operation, int count, const operand *x)
{
    const char *wanted = misfit(operation, count, x);
    if (!wanted) {
        return LG_OK;
    }
    lg_error_format(&model->error, "'%s' takes %s, not ", operations[operation].name, wanted);
    for (int i = 0; i < count; i++) {
        lg_error_format(&model->error, "%s%s%s", model->error.message, i > 0 ? " and " : "",
                        shape_name(x[i]));
    }
    return LG_INVALID;
}

static lg_expr apply_to_scalars(lg_graph *graph, int operation, int count, const lg_expr *x)
{
    lg_op op = operations[operation].op;
    switch (operation) {
    case LG_FN_MOD:
        return lg_mod(graph, x[0], x[1]);
    case LG_FN_ATAN:
        return lg_atan(graph, x[0], count == 2 ? x[1] : LG_ONE);
    case LG_FN_LOG: {
        lg_expr natural = lg_unary(graph, op, x[0]);
        return count == 1 ? natural : lg_div(graph, natural, lg_unary(graph, op, x[1]));
    }
    case LG_FN_MIN:
    case LG_FN_MAX: {
        lg_expr extreme = x[0];
        for (int k = 1; k < count; k++) {
            extreme = lg_binary(graph, op, extreme, x[k]);
        }
        return extreme;
    }
    case LG_FN_IFELSE:
        return lg_select(graph, x[0], x[1], x[2]);
    case LG_FN_DDT:
        return lg_ddt(graph, x[0]);
    case LG_FN_DIFF:
        return lg_diff(graph, x[0], x[1]);
    default:
        return count == 1 ? lg_unary(graph, op, x[0]) : lg_binary(graph, op, x[0], x[1]);
    }
}

lg_expr lg_apply_without_walk(lg_graph *graph, int operation, int count, const lg_expr *x)
{
    if (!lg_operation_name(operation)) {
        return LG_NONE;
    }
    const signature *info = &operations[operation];
    bool is_arithmetic =
        info->op != LG_OP_COUNT || operation == LG_FN_MOD || operation == LG_FN_IFELSE;
    return is_arithmetic && count >= info->least && count <= info->most
               ? apply_to_scalars(graph, operation, count, x)
               : LG_NONE;
}

/* A scalar operand serves every component. */
static lg_value apply_to_components(lg_model *model, int operation, int count, const operand *x)
{
    operand result = {.count = 1};
    for (int k = 0; k < count; k++) {
        result.count = x[k].count > result.count ? x[k].count : result.count;
    }
    for (int i = 0; i < result.count; i++) {
        lg_expr scalars[3];
        for (int k = 0; k < 3; k++) {
            scalars[k] = x[k].v.c[x[k].count == 1 ? 0 : i];
        }
        result.v.c[i] = apply_to_scalars(&model->graph, operation, count, scalars);
        if (operation == LG_FN_DDT) {
            lg_label_rate(model, scalars[0], result.v.c[i]);
            lg_leaps_note(&model->leaps, &model->graph, scalars[0], LG_NONE);
        }
    }
    return lg_vector_value(result.v, result.count);
}

/* m:linearize must know which parameters a time derivative has taken as constant. */
static void note_rated(lg_model *model, lg_vec v)
{
    for (int i = 0; i < 3; i++) {
        if (!lg_depends(&model->graph, v.c[i], LG_PARAMETER)) {
            continue;
        }
        int *known = lg_map_entry(&model->is_rated, (uint64_t)v.c[i]);
        if (!known || (*known == LG_NONE && !LG_PUSH(model->rated, v.c[i]))) {
            lg_graph_no_memory(&model->graph);
            return;
        }
        *known = true;
    }
}

/* What the equations solve for depends on the state in a way that no expression shows. */
static int check_differentiable(lg_model *model, lg_vec v, lg_expr variable)
{
    const lg_graph *graph = &model->graph;
    if (lg_vec_depends(graph, v, LG_SENSITIVITY) && !lg_depends(graph, variable, LG_SENSITIVITY)) {
        return LG_REFUSE(model, "a sensitivity has no derivative of its own");
    }
    if (lg_depends(graph, variable, LG_SOLVED | LG_STATE_RATE)) {
        return LG_OK;
    }
    if (lg_vec_depends(graph, v, LG_SOLVED)) {
        return LG_REFUSE(model, "an acceleration or a reaction is solved for, so it has no formula "
                                "to differentiate; give it to m:linearize as an output");
    }
    if (lg_vec_depends(graph, v, LG_STATE_RATE)) {
        return LG_REFUSE(model, "the rate of a state has no formula of its own; differentiate the "
                                "expression given to m:rate");
    }
    return LG_OK;
}

/* Warns if v holds a parameter that follows this one, since a partial derivative holds it still. */
static void warn_of_followers(lg_model *model, lg_vec v, lg_expr parameter)
{
    lg_graph *graph = &model->graph;
    lg_ints held = {0};
    bool follows = false;
    lg_list_variables(graph, 3, v.c, LG_PARAMETER, &held);
    while (held.count > 0 && !follows) {
        lg_ints formulas = held;
        for (int i = 0; i < formulas.count; i++) {
            lg_expr formula = lg_variable_of(graph, formulas.at[i])->initial;
            formulas.at[i] = formula == LG_NONE ? LG_ZERO : formula;
        }
        held = (lg_ints){0};
        lg_list_variables(graph, formulas.count, formulas.at, LG_PARAMETER, &held);
        free(formulas.at);
        for (int i = 0; i < held.count; i++) {
            follows |= held.at[i] == parameter;
        }
    }
    free(held.at);
    if (follows) {
        lg_model_warn(model,
                      "this derivative holds still the parameters that are derived from '%s'; to "
                      "have them vary, write them as plain expressions",
                      model->parts.at[lg_variable_of(graph, parameter)->owner].name);
    }
}

static int make_rotation(lg_model *model, lg_vec axis, lg_expr angle, lg_value *result)
{
    lg_graph *graph = &model->graph;
    lg_expr length = lg_vec_norm(graph, axis), half = lg_scale(graph, 0.5, angle);
    if (length == LG_ZERO) {
        return LG_REFUSE(model, "the axis of a rotation may not be zero");
    }
    lg_vec unit = lg_vec_div(graph, axis, length);
    lg_vec v = lg_vec_mul(graph, lg_unary(graph, LG_OP_SIN, half), unit);
    lg_expr quaternion[4] = {lg_unary(graph, LG_OP_COS, half), v.c[0], v.c[1], v.c[2]};
    return lg_list_of_scalars(model, 4, quaternion, result);
}

static int make_sensitivity(lg_model *model, operand e, lg_expr unknown, lg_value *result)
{
    if (lg_model_check_settable(model, unknown) != LG_OK) {
        return LG_REFUSE(model, "a sensitivity is to a parameter, or to the initial value of a "
                                "coordinate, velocity or state, or of a joint's angle or offset");
    }
    if (lg_vec_depends(&model->graph, e.v, LG_SENSITIVITY)) {
        return LG_REFUSE(model, "a sensitivity has no derivative of its own");
    }
    for (int i = 0; i < e.count; i++) {
        e.v.c[i] = lg_sensitivity_make(model, e.v.c[i], unknown);
    }
    *result = lg_vector_value(e.v, e.count);
    return LG_OK;
}

static int apply_to_operands(lg_model *model, int operation, int count, const operand *x,
                             lg_value *result)
{
    lg_graph *graph = &model->graph;
    lg_vec a = x[0].v, b = x[1].v;
    LG_TRY(check_shapes(model, operation, count, x));
    switch (operation) {
    case LG_FN_VEC:
        *result = count == 1 ? lg_vector_value(a, x[0].count)
                             : lg_vector_value((lg_vec){{a.c[0], b.c[0], x[2].v.c[0]}}, count);
        return LG_OK;
    case LG_FN_DOT:
        *result = lg_scalar_value(lg_vec_dot(graph, a, b));
        return LG_OK;
    case LG_FN_CROSS:
        a = lg_vec_cross(graph, a, b);
        *result = x[0].count == 2 ? lg_scalar_value(a.c[2]) : lg_vector_value(a, 3);
        return LG_OK;
    case LG_FN_NORM:
        *result = lg_scalar_value(lg_vec_norm(graph, a));
        lg_label_norm(model, a, x[0].count, result->at[0].e);
        return LG_OK;
    case LG_FN_ROTATION:
        return make_rotation(model, a, b.c[0], result);
    case LG_FN_SENSITIVITY:
        return make_sensitivity(model, x[0], b.c[0], result);
    case LG_FN_DDT:
        note_rated(model, a);
        break;
    case LG_FN_DIFF:
        LG_TRY(check_differentiable(model, a, b.c[0]));
        if (lg_variable_of(&model->graph, b.c[0]) &&
            lg_depends(&model->graph, b.c[0], LG_PARAMETER)) {
            warn_of_followers(model, a, b.c[0]);
        }
        break;
    default:
        break;
    }
    *result = apply_to_components(model, operation, count, x);
    return LG_OK;
}

static bool holds_nan(const lg_graph *graph, lg_vec v)
{
    for (int i = 0; i < 3; i++) {
        if (lg_is_constant(graph, v.c[i]) && isnan(lg_value_of(graph, v.c[i]))) {
            return true;
        }
    }
    return false;
}

/* Where the result may be set, a joint's variable stays its own; see lg_plain. */
static void keep_joint_variables(const lg_model *model, const lg_value *value, operand *x)
{
    for (int i = 0; i < x->count && value->type != LG_VALUE_PART; i++) {
        lg_expr e = value->type == LG_VALUE_LIST ? value->items[i].at[0].e : value->at[i].e;
        x->v.c[i] = lg_joint_variable(model, e) != LG_NONE ? e : x->v.c[i];
    }
}

static int apply_in(lg_model *model, int operation, int count, const lg_value *arguments,
                    bool allow_nan, lg_value *result)
{
    const signature *info = &operations[operation];
    operand x[3] = {{.count = 1}, {.count = 1}, {.count = 1}};
    int held = 0;
    for (int k = 0; k < count; k++) {
        if (held == 2 && info->most > 3) { /* min and max fold from the left */
            x[0].v.c[0] = lg_binary(&model->graph, info->op, x[0].v.c[0], x[1].v.c[0]);
            held = 1;
        }
        operand *next = &x[held++];
        LG_TRY(info->takes_vectors
                   ? lg_read_components(model, &arguments[k], info->name, &next->v, &next->count)
                   : lg_read_scalar(model, &arguments[k], info->name, next->v.c));
        if (operation == LG_FN_VEC || operation == LG_FN_DDT ||
            (operation == LG_FN_SENSITIVITY && k == 1)) {
            keep_joint_variables(model, &arguments[k], next);
        }
        bool is_branch = operation == LG_FN_IFELSE && k > 0;
        if (!allow_nan && !is_branch && holds_nan(&model->graph, next->v)) {
            return LG_REFUSE(model, "an operand of '%s' is NaN", info->name);
        }
    }
    return apply_to_operands(model, operation, held, x, result);
}

static bool has_plain_components(const lg_value *value)
{
    int count = value->type == LG_VALUE_SCALAR ? 1 : value->count;
    bool plain = value->type == LG_VALUE_SCALAR || value->type == LG_VALUE_VECTOR;
    for (int i = 0; plain && i < count && i < 3; i++) {
        plain = value->at[i].e == LG_PLAIN;
    }
    return plain;
}

static bool are_plain(int count, const lg_value *values)
{
    for (int k = 0; k < count; k++) {
        bool is_list = values[k].type == LG_VALUE_LIST;
        for (int i = 0; i < (is_list ? values[k].count : 1); i++) {
            if (!has_plain_components(is_list ? &values[k].items[i] : &values[k])) {
                return false;
            }
        }
    }
    return true;
}

static lg_value made_plain(const lg_graph *graph, lg_value value)
{
    for (int i = 0; i < 3; i++) {
        value.at[i] = (lg_scalar){LG_PLAIN, lg_value_of(graph, value.at[i].e)};
    }
    return value;
}

/* Numbers are folded in a graph of their own, so that they leave nothing in the model's. */
static int apply_to_numbers(lg_model *model, int operation, int count, const lg_value *arguments,
                            lg_value *result)
{
    lg_model spare = {0};
    lg_value folded = {0};
    int status = lg_graph_init(&spare.graph);
    if (status == LG_OK) {
        status = apply_in(&spare, operation, count, arguments, true, &folded);
    }
    status = lg_model_finish(&spare, status);
    if (status != LG_OK) {
        model->error = spare.error;
    } else if (folded.type == LG_VALUE_LIST) {
        lg_list_begin(model);
        for (int i = 0; i < folded.count; i++) {
            lg_list_push(model, made_plain(&spare.graph, folded.items[i]));
        }
        status = lg_list_end(model, result);
    } else {
        *result = made_plain(&spare.graph, folded);
    }
    lg_graph_release(&spare.graph);
    free(spare.items.at);
    lg_text_free(&spare.text);
    return status;
}

int lg_apply(lg_model *model, int operation, int count, const lg_value *arguments, lg_value *result)
{
    if (!lg_operation_name(operation)) {
        return LG_REFUSE(model, "%d is no operation", operation);
    }
    const signature *info = &operations[operation];
    if (count < info->least || count > info->most) {
        int limit = count < info->least ? info->least : info->most;
        const char *bound = count < info->least ? "at least " : "at most ";
        return LG_REFUSE(model, "'%s' takes %s%d argument%s, not %d", info->name,
                         info->least == info->most ? "" : bound, limit, limit == 1 ? "" : "s",
                         count);
    }
    if (are_plain(count, arguments)) {
        return apply_to_numbers(model, operation, count, arguments, result);
    }
    return lg_model_finish(model, apply_in(model, operation, count, arguments, false, result));
}

lg_expr lg_expr_constant(lg_model *model, double value)
{
    return lg_model_finish(model, lg_constant(&model->graph, value));
}

lg_expr lg_expr_apply(lg_model *model, int operation, int count, const lg_expr *operands)
{
    lg_value result = {0};
    lg_value *arguments = calloc(count > 0 ? (size_t)count : 1, sizeof *arguments);
    int status = arguments ? LG_OK : lg_no_memory(&model->error);
    for (int k = 0; k < count && status == LG_OK; k++) {
        status = lg_check_expr(model, operands[k]);
        arguments[k] = lg_scalar_value(operands[k]);
    }
    if (status == LG_OK) {
        status = lg_apply(model, operation, count, arguments, &result);
    }
    free(arguments);
    if (status == LG_OK && result.type != LG_VALUE_SCALAR) {
        return LG_REFUSE(model, "'%s' gives no scalar; call lg_apply", operations[operation].name);
    }
    return status == LG_OK ? result.at[0].e : status;
}

int lg_expr_number(lg_model *model, lg_expr e, double *value)
{
    LG_TRY(lg_check_expr(model, e));
    if (!lg_is_constant(&model->graph, e)) {
        return 0;
    }
    *value = lg_value_of(&model->graph, e);
    return 1;
}

int lg_expr_variables(lg_model *model, lg_expr e, lg_value *result)
{
    LG_TRY(lg_check_expr(model, e));
    lg_ints variables = {0};
    lg_list_variables(&model->graph, 1, &e, LG_ANY_VARIABLE, &variables);
    int status = lg_list_of_scalars(model, variables.count, variables.at, result);
    free(variables.at);
    return status;
}
