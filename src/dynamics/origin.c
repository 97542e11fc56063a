/* The script's own expressions are evaluated, node by node. Operands come before their nodes, so
 * one pass downward or upward through the numbers visits them in order. */
#include "dynamics/origin.h"

#include "expr/print.h"
#include "kernel/elementary.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_FORMULA = 100, LONGEST_OPERAND = 60 };

/* What is suspected, the likeliest first. A Lagrangian that is not finite may still have finite
 * derivatives, as log(x) has for a negative x. */
typedef enum suspicion { FORCES, POTENTIALS, SLOPES, SUSPICION_COUNT } suspicion;

typedef struct root {
    lg_expr e;
    int part;
    bool differentiated;
} root;

typedef struct tracer {
    const lg_banks *banks;
    const lg_graph *graph;
    int count; /* of nodes, up to the last root */
    LG_LIST(root) roots;
    double *values;
    int *parts; /* by node: 1 + the part for whose sake it is looked at, or 0 */
} tracer;

static bool add_root(tracer *t, lg_expr e, int part, bool differentiated)
{
    t->count = e >= t->count ? e + 1 : t->count;
    return LG_PUSH(t->roots, (root){e, part, differentiated});
}

static bool list_roots(tracer *t)
{
    const lg_system *system = t->banks->system;
    const lg_model *model = system->model;
    bool ok = true;
    for (int p = 0; p < system->part_count; p++) {
        const lg_part *part = &model->parts.at[p];
        for (int i = 0; i < part->term_count && lg_banks_enabled(t->banks, p); i++) {
            const lg_term *term = &model->terms.at[part->first_term + i];
            bool is_force = term->kind == LG_TERM_FORCE;
            ok = ok && add_root(t, term->value, p, !is_force) &&
                 (!is_force || add_root(t, term->velocity, p, false));
        }
    }
    for (int r = 0; r < system->row_count; r++) {
        int part = system->rows[r].part;
        ok = ok && (part == LG_NONE || !lg_banks_enabled(t->banks, part) ||
                    add_root(t, system->rows[r].value, part, true));
    }
    for (int i = 0; i < system->states; i++) {
        lg_expr state = system->variables[system->length - system->states + i];
        ok = ok &&
             add_root(t, system->state_rates[i], lg_variable_of(t->graph, state)->owner, false);
    }
    return ok;
}

static double variable_value(const tracer *t, lg_expr e)
{
    const lg_system *system = t->banks->system;
    const lg_variable *variable = lg_variable_of(t->graph, e);
    if (variable->kind == LG_FLAG) {
        return lg_banks_enabled(t->banks, variable->owner);
    }
    int index = t->graph->nodes.at[e].variable;
    lg_place place = index < system->places.count ? system->places.at[index] : LG_NONE;
    return place == LG_NONE ? NAN : t->banks->at[lg_place_bank(place)][lg_place_index(place)];
}

static double evaluate(const tracer *t, lg_expr e)
{
    const lg_node *node = &t->graph->nodes.at[e];
    double x[LG_MAX_ARITY] = {0};
    for (int k = 0; k < node->arity; k++) {
        x[k] = t->values[lg_operand(t->graph, e, k)];
    }
    switch (node->op) {
    case LG_OP_CONSTANT:
        return node->value;
    case LG_OP_VARIABLE:
        return variable_value(t, e);
    case LG_OP_SELECT:
        return lg_choose(x[0], x[1], x[2]);
    case LG_OP_CALL:
        return t->graph->functions.at[node->third]->evaluate(
            t->graph->functions.at[node->third]->data, x);
    default:
        return lg_elementary(node->op, x[0], x[1]);
    }
}

static void evaluate_roots(const tracer *t)
{
    for (int i = 0; i < t->roots.count; i++) {
        t->parts[t->roots.at[i].e] = 1;
    }
    for (lg_expr e = t->count - 1; e >= 0; e--) {
        for (int k = 0; k < t->graph->nodes.at[e].arity && t->parts[e]; k++) {
            t->parts[lg_operand(t->graph, e, k)] = 1;
        }
    }
    for (lg_expr e = 0; e < t->count; e++) {
        t->values[e] = t->parts[e] ? evaluate(t, e) : 0;
    }
}

/* Whether operand k decides the value: all do, but the branch not taken. */
static bool matters(const tracer *t, lg_expr e, int k)
{
    if (lg_op_of(t->graph, e) != LG_OP_SELECT || k == 0) {
        return true;
    }
    double condition = t->values[lg_operand(t->graph, e, 0)];
    return k == 1 ? condition > 0 : condition <= 0;
}

/* Whether one of the first two derivatives is infinite or undefined, though the value is finite. */
static bool is_singular(const tracer *t, lg_expr e)
{
    if (t->graph->nodes.at[e].arity == 0 || lg_op_of(t->graph, e) == LG_OP_CALL ||
        !lg_depends(t->graph, e, LG_MOVING)) {
        return false;
    }
    double a = t->values[lg_operand(t->graph, e, 0)], b = t->values[lg_operand(t->graph, e, 1)];
    switch (lg_op_of(t->graph, e)) {
    case LG_OP_SQRT:
        return a == 0;
    case LG_OP_ASIN:
    case LG_OP_ACOS:
    case LG_OP_ACOSH:
        return fabs(a) == 1;
    case LG_OP_POW:
        return a == 0 && b < 2 && b != floor(b);
    case LG_OP_ATAN2:
    case LG_OP_HYPOT:
        return a == 0 && b == 0;
    default:
        return false;
    }
}

/* Passes the suspicion from e to its operands. True if it rests with e itself. */
static bool examine(const tracer *t, lg_expr e, suspicion why)
{
    bool passed = false;
    for (int k = 0; k < t->graph->nodes.at[e].arity; k++) {
        lg_expr operand = lg_operand(t->graph, e, k);
        bool suspect = why == SLOPES || !isfinite(t->values[operand]);
        if (suspect && matters(t, e, k) && !lg_is_constant(t->graph, operand)) {
            t->parts[operand] = t->parts[e];
            passed = true;
        }
    }
    return why == SLOPES ? is_singular(t, e) : !passed && t->graph->nodes.at[e].arity > 0;
}

/* The earliest node with which the suspicion rests, or LG_NONE. */
static lg_expr trace(const tracer *t, suspicion why)
{
    for (lg_expr e = 0; e < t->count; e++) {
        t->parts[e] = 0;
    }
    for (int i = t->roots.count - 1; i >= 0; i--) {
        root next = t->roots.at[i];
        if (next.differentiated == (why != FORCES) &&
            (why == SLOPES || !isfinite(t->values[next.e]))) {
            t->parts[next.e] = 1 + next.part;
        }
    }
    lg_expr origin = LG_NONE;
    for (lg_expr e = t->count - 1; e >= 0; e--) {
        origin = t->parts[e] && examine(t, e, why) ? e : origin;
    }
    return origin;
}

static void describe(const tracer *t, lg_expr e, suspicion why, lg_error *words)
{
    const lg_model *model = t->banks->system->model;
    lg_text text = {0};
    lg_print(t->graph, e, LG_NOTATION_TEXT, LONGEST_FORMULA, &text);
    lg_error_format(words, "in '%.80s', %s %s", model->parts.at[t->parts[e] - 1].name,
                    lg_text_string(&text),
                    why == SLOPES         ? "has no finite derivative"
                    : isnan(t->values[e]) ? "is NaN"
                                          : "is infinite");
    const char *link = ", with ";
    for (int k = 0; k < t->graph->nodes.at[e].arity; k++) {
        lg_expr operand = lg_operand(t->graph, e, k);
        bool repeats = k > 0 && operand == lg_operand(t->graph, e, k - 1);
        if (!lg_is_constant(t->graph, operand) && matters(t, e, k) && !repeats) {
            lg_text_free(&text);
            lg_print(t->graph, operand, LG_NOTATION_TEXT, LONGEST_OPERAND, &text);
            double value = t->values[operand] + 0.0;
            int digits = fabs(fabs(value) - 1) < 1e-5 ? 17 : 6; /* asin is defined at 1 itself */
            lg_error_format(words, "%s%s%s = %.*g", words->message, link, lg_text_string(&text),
                            digits, value);
            link = " and ";
        }
    }
    lg_text_free(&text);
}

/* Searches from the roots, if they could be listed, and frees them. */
static bool find(tracer *t, bool listed, lg_error *words)
{
    lg_pool pool = {0};
    lg_expr origin = LG_NONE;
    t->values = LG_TAKE(&pool, double, t->count);
    t->parts = LG_TAKE(&pool, int, t->count);
    if (listed && !pool.failed) {
        evaluate_roots(t);
        for (suspicion why = FORCES; why < SUSPICION_COUNT && origin == LG_NONE; why++) {
            origin = trace(t, why);
            if (origin != LG_NONE) {
                describe(t, origin, why, words);
            }
        }
    }
    free(t->roots.at);
    lg_pool_clear(&pool);
    return origin != LG_NONE;
}

bool lg_find_origin(const lg_banks *banks, lg_error *words)
{
    tracer t = {.banks = banks, .graph = &banks->system->model->graph};
    return find(&t, list_roots(&t), words);
}

lg_error lg_origin_within(const lg_banks *banks, lg_expr e, int part)
{
    tracer t = {.banks = banks, .graph = &banks->system->model->graph};
    lg_error words = {0};
    if (find(&t, add_root(&t, e, part, false), &words)) {
        lg_error_format(&words, ": %s", words.message);
    }
    return words;
}
