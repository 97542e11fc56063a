/* What remains to be written is a stack of pieces, so the depth of an expression does not matter.
 * The text form is Lua's syntax. */
#include "expr/print.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How tightly a form binds. It gets parentheses where its place asks for more. */
typedef enum binding { SUM, SIGNED, PRODUCT, POWER, ATOM } binding;

typedef enum piece_kind {
    LITERAL,
    WHOLE,
    UNSIGNED, /* an expression whose leading minus has been written */
    ADDED,    /* a later term of a sum, which writes its own sign */
    SUBTRACTED,
    DENOMINATOR /* of a constant that is a fraction, as a factor */
} piece_kind;

typedef struct piece {
    piece_kind kind;
    lg_expr e;
    binding least;
    const char *literal;
} piece;

typedef struct printer {
    const lg_graph *graph;
    bool latex, fractions;
    lg_namer namer;
    lg_text *text;
    LG_LIST(piece) stack;
} printer;

static void push(printer *p, piece next)
{
    p->text->failed |= !LG_PUSH(p->stack, next);
}

static piece literal(const char *text)
{
    return (piece){.kind = LITERAL, .literal = text};
}

static piece whole(lg_expr e, binding least)
{
    return (piece){.kind = WHOLE, .e = e, .least = least};
}

static void push_in_order(printer *p, size_t count, const piece *pieces)
{
    while (count > 0) {
        push(p, pieces[--count]);
    }
}

#define WRITE(p, ...)                                                                              \
    push_in_order((p), sizeof((piece[]){__VA_ARGS__}) / sizeof(piece), (piece[]){__VA_ARGS__})

static bool is_named(const printer *p, lg_expr e)
{
    return p->namer.write && p->namer.write(p->namer.context, e, NULL) != LG_NONE;
}

/* What has a name stands as a variable does. */
static lg_op op_of(const printer *p, lg_expr e)
{
    return is_named(p, e) ? LG_OP_VARIABLE : lg_op_of(p->graph, e);
}

static bool is_square(const printer *p, lg_expr e)
{
    return op_of(p, e) == LG_OP_MUL && lg_operand(p->graph, e, 0) == lg_operand(p->graph, e, 1);
}

static bool is_product(const printer *p, lg_expr e)
{
    return op_of(p, e) == LG_OP_DIV || (op_of(p, e) == LG_OP_MUL && !is_square(p, e));
}

/* The first factor, looked for a few levels down only, to keep printing linear. */
static lg_expr first_factor(const printer *p, lg_expr e)
{
    for (int depth = 0; depth < 16 && is_product(p, e); depth++) {
        e = lg_operand(p->graph, e, 0);
    }
    return e;
}

static bool leads_with_minus(const printer *p, lg_expr e)
{
    e = first_factor(p, e);
    return op_of(p, e) == LG_OP_NEG ||
           (lg_is_constant(p->graph, e) && lg_value_of(p->graph, e) < 0);
}

/* Whether e could run into a number before it, if the two were only set side by side. */
static bool may_lead_with_digit(const printer *p, lg_expr e)
{
    e = first_factor(p, e);
    if (op_of(p, e) == LG_OP_POW) {
        e = lg_operand(p->graph, e, 0);
    }
    return lg_is_constant(p->graph, e) || is_product(p, e);
}

/* The irrational numbers that are written by name, with their spellings in text and in LaTeX. */
typedef struct unit {
    double value;
    const char *above[2], *below[2];
} unit;

static const unit units[] = {
    {1, {NULL}, {NULL}},
    {LG_PI, {"pi", "\\pi"}, {NULL}},
    {9.86960440108935861883, {"pi^2", "\\pi^{2}"}, {NULL}},
    {0.31830988618379067154, {NULL}, {"pi", "\\pi"}},
    {0.10132118364233777144, {NULL}, {"pi^2", "\\pi^{2}"}},
    {1.41421356237309504880, {"sqrt(2)", "\\sqrt{2}"}, {NULL}},
    {1.73205080756887729353, {"sqrt(3)", "\\sqrt{3}"}, {NULL}},
};

/* The size of a number as above * unit / below. */
typedef struct fraction {
    int above, unit, below; /* `below` is 0 if it is written as a decimal */
} fraction;

/* Tenths and fifths are shorter as decimals, and so is a measured value such as 9.75. */
static fraction fraction_of(const printer *p, lg_expr e)
{
    enum { MOST_BELOW = 48, MOST_ABOVE = 99, MOST_ABOVE_HALVES = 9 };
    bool is_tried = p->fractions && lg_is_constant(p->graph, e);
    for (int k = 0; is_tried && k < (int)(sizeof units / sizeof *units); k++) {
        double size = fabs(lg_value_of(p->graph, e)) / units[k].value;
        for (int below = 1; below <= MOST_BELOW && size <= MOST_ABOVE; below++) {
            double above = round(size * below);
            if (above == 0 || fabs(size * below - above) > 1e-14 * above) {
                continue;
            }
            bool is_decimal = k == 0 && 100000 % below == 0;
            bool is_plain =
                is_decimal && (below == 1 || below % 5 == 0 || above > MOST_ABOVE_HALVES);
            return is_plain || above > MOST_ABOVE ? (fraction){0}
                                                  : (fraction){(int)above, k, below};
        }
    }
    return (fraction){0};
}

static bool has_denominator(fraction f)
{
    return f.below > 1 || units[f.unit].below[0];
}

/* Writes one side of a fraction's line, if it is not 1, and then `joint`. Returns whether it did.
 */
static bool write_side(printer *p, int number, const char *const name[2], const char *joint)
{
    if (number > 1) {
        lg_text_format(p->text, "%d%s", number, name[0] && !p->latex ? "*" : "");
    }
    lg_text_add(p->text, name[0] ? name[p->latex] : "");
    lg_text_add(p->text, number > 1 || name[0] ? joint : "");
    return number > 1 || name[0];
}

static void write_fraction(printer *p, fraction f)
{
    bool is_bracketed = f.below > 1 && units[f.unit].below[0];
    lg_text_add(p->text, p->latex && has_denominator(f) ? "\\frac{" : "");
    lg_text_add(p->text, write_side(p, f.above, units[f.unit].above, "") ? "" : "1");
    if (has_denominator(f)) {
        lg_text_add(p->text, p->latex ? "}{" : is_bracketed ? "/(" : "/");
        write_side(p, f.below, units[f.unit].below, p->latex ? "}" : is_bracketed ? ")" : "");
    }
}

/* A quotient whose first factor is a fraction takes that in: m/(2*r). False for any other. */
static bool write_joined_quotient(printer *p, lg_expr top, lg_expr bottom)
{
    bool has_rest = op_of(p, top) == LG_OP_MUL && !is_square(p, top);
    lg_expr factor = has_rest ? lg_operand(p->graph, top, 0) : top;
    lg_expr rest = has_rest ? lg_operand(p->graph, top, 1) : LG_ONE;
    fraction f = fraction_of(p, factor);
    if (!has_denominator(f) || may_lead_with_digit(p, bottom) ||
        (has_rest && may_lead_with_digit(p, rest))) {
        return false;
    }
    lg_text_add(p->text, p->latex ? "\\frac{" : "");
    bool has_factor = write_side(p, f.above, units[f.unit].above,
                                 !has_rest  ? ""
                                 : p->latex ? " "
                                            : "*");
    WRITE(p,
          has_factor && !has_rest ? literal("")
                                  : whole(rest, p->latex && !has_factor ? SUM : PRODUCT),
          literal(p->latex ? "}{" : "/("), {.kind = DENOMINATOR, .e = factor},
          whole(bottom, PRODUCT), literal(p->latex ? "}" : ")"));
    return true;
}

static binding binding_of(const printer *p, lg_expr e)
{
    lg_op op = op_of(p, e);
    fraction f = fraction_of(p, e);
    if (f.below > 0) {
        return f.below == 1 && f.above == 1 && f.unit == 1 ? ATOM : PRODUCT;
    }
    if (op == LG_OP_CONSTANT && p->latex) {
        char number[LG_NUMBER_SIZE];
        lg_format_number(lg_value_of(p->graph, e), number);
        return strchr(number, 'e') ? PRODUCT : ATOM;
    }
    if (op == LG_OP_ADD || op == LG_OP_SUB) {
        return SUM;
    }
    if (is_product(p, e)) {
        return PRODUCT;
    }
    return op == LG_OP_POW || op == LG_OP_MUL ? POWER : ATOM;
}

static void write_number(printer *p, double size)
{
    char number[LG_NUMBER_SIZE];
    lg_format_number(size, number);
    const char *exponent = strchr(number, 'e');
    if (!isfinite(size)) {
        const char *infinite = p->latex ? "\\infty" : "inf";
        lg_text_add(p->text, isinf(size) ? infinite : p->latex ? "\\mathrm{NaN}" : "NaN");
    } else if (p->latex && exponent) {
        lg_text_format(p->text, "%.*s \\times 10^{%ld}", (int)(exponent - number), number,
                       strtol(exponent + 1, NULL, 10));
    } else {
        lg_text_add(p->text, number);
    }
}

static void write_name(printer *p, const char *name, int order)
{
    if (p->latex) {
        lg_print_latex_name(name, order, p->text);
        return;
    }
    for (int i = 0; i < order; i++) {
        lg_text_add(p->text, "ddt(");
        push(p, literal(")"));
    }
    lg_text_add(p->text, name);
}

static void write_variable(printer *p, lg_expr e)
{
    if (is_named(p, e)) {
        lg_text name = {0};
        int order = p->namer.write(p->namer.context, e, &name);
        write_name(p, lg_text_string(&name), order);
        p->text->failed |= name.failed;
        lg_text_free(&name);
        return;
    }
    const lg_variable *variable = lg_variable_of(p->graph, e);
    int order = 0;
    for (; !variable->name && variable->source != LG_NONE; order++) {
        variable = lg_variable_of(p->graph, variable->source);
    }
    write_name(p, variable->name ? variable->name : "?", order);
}

static void write_call(printer *p, lg_expr e)
{
    static const char *const commands[LG_OP_COUNT] = {
        [LG_OP_SIN] = "\\sin",
        [LG_OP_COS] = "\\cos",
        [LG_OP_TAN] = "\\tan",
        [LG_OP_ASIN] = "\\arcsin",
        [LG_OP_ACOS] = "\\arccos",
        [LG_OP_SINH] = "\\sinh",
        [LG_OP_COSH] = "\\cosh",
        [LG_OP_TANH] = "\\tanh",
        [LG_OP_EXP] = "\\exp",
        [LG_OP_LOG] = "\\ln",
        [LG_OP_MIN] = "\\min",
        [LG_OP_MAX] = "\\max",
        [LG_OP_ATAN2] = "\\mathrm{atan2}",
        [LG_OP_SIGN] = "\\mathrm{sgn}",
        [LG_OP_ASINH] = "\\mathrm{arsinh}",
        [LG_OP_ACOSH] = "\\mathrm{arcosh}",
        [LG_OP_ATANH] = "\\mathrm{artanh}",
        [LG_OP_ERF] = "\\mathrm{erf}",
        [LG_OP_SECH] = "\\mathrm{sech}",
    };
    const lg_node *node = &p->graph->nodes.at[e];
    bool is_atan = node->op == LG_OP_ATAN2 && node->operand[1] == LG_ONE;
    const char *name =
        node->op == LG_OP_CALL ? p->graph->functions.at[node->third]->name : lg_op_name(node->op);
    if (!p->latex) {
        lg_text_add(p->text, name);
    } else if (commands[node->op]) {
        lg_text_add(p->text, is_atan ? "\\arctan" : commands[node->op]);
    } else {
        lg_print_latex_name(name, 0, p->text);
    }
    lg_text_add(p->text, p->latex ? "\\left(" : "(");
    push(p, literal(p->latex ? "\\right)" : ")"));
    for (int k = is_atan ? 0 : node->arity - 1; k >= 0; k--) {
        WRITE(p, literal(k > 0 ? ", " : ""), whole(lg_operand(p->graph, e, k), SUM));
    }
}

/* The functions that LaTeX sets with brackets of their own. */
static void write_latex_function(printer *p, lg_expr e)
{
    piece first = whole(lg_operand(p->graph, e, 0), SUM);
    switch (op_of(p, e)) {
    case LG_OP_SQRT:
        WRITE(p, literal("\\sqrt{"), first, literal("}"));
        break;
    case LG_OP_HYPOT:
        WRITE(p, literal("\\sqrt{"), whole(first.e, ATOM), literal("^{2} + "),
              whole(lg_operand(p->graph, e, 1), ATOM), literal("^{2}}"));
        break;
    case LG_OP_ABS:
        WRITE(p, literal("\\left|"), first, literal("\\right|"));
        break;
    case LG_OP_FLOOR:
        WRITE(p, literal("\\left\\lfloor "), first, literal(" \\right\\rfloor"));
        break;
    case LG_OP_SELECT:
        WRITE(p, literal("\\left\\{\\begin{array}{ll} "), whole(lg_operand(p->graph, e, 1), SUM),
              literal(" & \\textrm{if } "), first, literal(" > 0 \\\\ "),
              whole(lg_operand(p->graph, e, 2), SUM),
              literal(" & \\textrm{otherwise} \\end{array}\\right\\}"));
        break;
    default:
        write_call(p, e);
    }
}

/* LaTeX sets a whole power of a circular or hyperbolic function on its name. False for others. */
static bool write_trigonometric_power(printer *p, lg_expr base, double exponent)
{
    lg_op op = op_of(p, base);
    if (!p->latex ||
        !((op >= LG_OP_SIN && op <= LG_OP_TAN) || (op >= LG_OP_SINH && op <= LG_OP_TANH)) ||
        !(exponent >= 2 && exponent < 100) || exponent != floor(exponent)) {
        return false;
    }
    lg_text_format(p->text, "\\%s^{%d}\\left(", lg_op_name(op), (int)exponent);
    WRITE(p, whole(lg_operand(p->graph, base, 0), SUM), literal("\\right)"));
    return true;
}

static void write_power(printer *p, lg_expr base, lg_expr exponent)
{
    if (!lg_is_constant(p->graph, exponent) ||
        !write_trigonometric_power(p, base, lg_value_of(p->graph, exponent))) {
        WRITE(p, whole(base, ATOM), literal(p->latex ? "^{" : "^"),
              whole(exponent, p->latex ? SUM : POWER), literal(p->latex ? "}" : ""));
    }
}

static void write_product(printer *p, lg_expr e, piece_kind first_kind)
{
    lg_expr b = lg_operand(p->graph, e, 1);
    piece first = {.kind = first_kind, .e = lg_operand(p->graph, e, 0), .least = PRODUCT};
    if (is_square(p, e)) {
        if (!write_trigonometric_power(p, b, 2)) {
            WRITE(p, whole(b, ATOM), literal(p->latex ? "^{2}" : "^2"));
        }
    } else if (op_of(p, e) == LG_OP_MUL) {
        const char *latex = may_lead_with_digit(p, b) ? " \\cdot " : " ";
        WRITE(p, first, literal(p->latex ? latex : "*"), whole(b, PRODUCT));
    } else if (write_joined_quotient(p, first.e, b)) {
        return;
    } else if (p->latex) {
        first.least = SUM;
        WRITE(p, literal("\\frac{"), first, literal("}{"), whole(b, SUM), literal("}"));
    } else {
        WRITE(p, first, literal("/"), whole(b, POWER));
    }
}

/* The operations that a script has no name for are written as their definitions. */
static void write_definition(printer *p, lg_expr e)
{
    lg_expr a = lg_operand(p->graph, e, 0), b = lg_operand(p->graph, e, 1);
    piece exp = literal(p->latex ? "\\exp\\left(" : "exp(");
    piece close = literal(p->latex ? "\\right)" : ")");
    if (op_of(p, e) == LG_OP_SECH) {
        WRITE(p, literal("(1/cosh("), whole(a, SUM), literal("))"));
    } else if (op_of(p, e) == LG_OP_LOGISTIC) {
        bool negative = leads_with_minus(p, a);
        WRITE(p, literal(p->latex ? "\\left(\\frac{1}{1 + " : "(1/(1 + "), exp,
              literal(negative ? "" : "-"),
              {.kind = negative ? UNSIGNED : WHOLE, .e = a, .least = PRODUCT}, close,
              literal(p->latex ? "}" : ")"), close);
    } else {
        WRITE(p, literal(p->latex ? "\\ln\\left(" : "log("), exp, whole(a, SUM), close,
              literal(" + "), exp, whole(b, SUM), close, close);
    }
}

static void write_form(printer *p, lg_expr e, piece_kind kind)
{
    const lg_graph *graph = p->graph;
    lg_op op = op_of(p, e);
    if (fraction_of(p, e).below > 0) {
        write_fraction(p, fraction_of(p, e));
    } else if (op == LG_OP_CONSTANT) {
        write_number(p, fabs(lg_value_of(graph, e)));
    } else if (op == LG_OP_VARIABLE) {
        write_variable(p, e);
    } else if (op == LG_OP_ADD || op == LG_OP_SUB) {
        WRITE(p, whole(lg_operand(graph, e, 0), SUM),
              {.kind = op == LG_OP_ADD ? ADDED : SUBTRACTED, .e = lg_operand(graph, e, 1)});
    } else if (op == LG_OP_MUL || op == LG_OP_DIV) {
        write_product(p, e, kind);
    } else if (op == LG_OP_POW) {
        write_power(p, lg_operand(graph, e, 0), lg_operand(graph, e, 1));
    } else if (op == LG_OP_LOGISTIC || op == LG_OP_LOGADDEXP || (op == LG_OP_SECH && !p->latex)) {
        write_definition(p, e);
    } else if (p->latex) {
        write_latex_function(p, e);
    } else {
        write_call(p, e);
    }
}

static void write_term(printer *p, piece term)
{
    lg_op op = op_of(p, term.e);
    if (term.kind == ADDED && (op == LG_OP_ADD || op == LG_OP_SUB)) {
        WRITE(p, {.kind = ADDED, .e = lg_operand(p->graph, term.e, 0)},
              {.kind = op == LG_OP_ADD ? ADDED : SUBTRACTED, .e = lg_operand(p->graph, term.e, 1)});
        return;
    }
    bool negative = leads_with_minus(p, term.e);
    lg_text_add(p->text, negative == (term.kind == ADDED) ? " - " : " + ");
    push(p, (piece){.kind = negative ? UNSIGNED : WHOLE, .e = term.e, .least = PRODUCT});
}

static void write_expression(printer *p, piece next)
{
    lg_expr e = next.e;
    bool negative = next.kind == WHOLE && leads_with_minus(p, e);
    if (next.kind == UNSIGNED && op_of(p, e) == LG_OP_NEG) {
        push(p, whole(lg_operand(p->graph, e, 0), next.least));
        return;
    }
    if ((negative ? SIGNED : binding_of(p, e)) < next.least) {
        lg_text_add(p->text, p->latex ? "\\left(" : "(");
        push(p, literal(p->latex ? "\\right)" : ")"));
    }
    if (negative) {
        lg_text_add(p->text, "-");
        push(p, (piece){.kind = UNSIGNED, .e = e, .least = PRODUCT});
    } else {
        write_form(p, e, next.kind);
    }
}

bool lg_print(const lg_graph *graph, lg_expr e, lg_notation notation, int limit, lg_text *text)
{
    return lg_print_named(graph, e, notation, limit, (lg_namer){0}, text);
}

bool lg_print_named(const lg_graph *graph, lg_expr e, lg_notation notation, int limit,
                    lg_namer namer, lg_text *text)
{
    printer p = {.graph = graph,
                 .latex = notation == LG_NOTATION_LATEX,
                 .fractions = notation != LG_NOTATION_TEXT,
                 .namer = namer,
                 .text = text};
    int start = text->chars.count;
    push(&p, whole(e, SUM));
    while (p.stack.count > 0 && !text->failed && text->chars.count - start <= limit) {
        piece next = p.stack.at[--p.stack.count];
        if (next.kind == LITERAL) {
            lg_text_add(text, next.literal);
        } else if (next.kind == DENOMINATOR) {
            fraction f = fraction_of(&p, next.e);
            write_side(&p, f.below, units[f.unit].below, p.latex ? " " : "*");
        } else if (next.kind == ADDED || next.kind == SUBTRACTED) {
            write_term(&p, next);
        } else {
            write_expression(&p, next);
        }
    }
    bool complete = p.stack.count == 0;
    lg_text_add(text, complete ? "" : "...");
    free(p.stack.at);
    return complete;
}
