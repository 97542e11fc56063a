/* Each operation's name, and its value on numbers. */
#include "expr/graph.h"

#include <float.h>
#include <math.h>

/* 1 + exp(-x) rounds to 1 from here on, so skipping the exp changes no bit. */
static const double NEGLIGIBLE = 40;

static const char *const op_names[LG_OP_COUNT] = {
    [LG_OP_CONSTANT] = "constant",
    [LG_OP_VARIABLE] = "variable",
    [LG_OP_NEG] = "-",
    [LG_OP_SQRT] = "sqrt",
    [LG_OP_SIN] = "sin",
    [LG_OP_COS] = "cos",
    [LG_OP_TAN] = "tan",
    [LG_OP_ASIN] = "asin",
    [LG_OP_ACOS] = "acos",
    [LG_OP_SINH] = "sinh",
    [LG_OP_COSH] = "cosh",
    [LG_OP_TANH] = "tanh",
    [LG_OP_EXP] = "exp",
    [LG_OP_LOG] = "log",
    [LG_OP_ABS] = "abs",
    [LG_OP_SIGN] = "sign",
    [LG_OP_FLOOR] = "floor",
    [LG_OP_ADD] = "+",
    [LG_OP_SUB] = "-",
    [LG_OP_MUL] = "*",
    [LG_OP_DIV] = "/",
    [LG_OP_POW] = "^",
    [LG_OP_ATAN2] = "atan",
    [LG_OP_MIN] = "min",
    [LG_OP_MAX] = "max",
    [LG_OP_SELECT] = "ifelse",
    [LG_OP_CALL] = "call",
    [LG_OP_ASINH] = "asinh",
    [LG_OP_ACOSH] = "acosh",
    [LG_OP_ATANH] = "atanh",
    [LG_OP_ERF] = "erf",
    [LG_OP_HYPOT] = "hypot",
    [LG_OP_LOGISTIC] = "logistic",
    [LG_OP_SECH] = "sech",
    [LG_OP_LOGADDEXP] = "logaddexp",
};

const char *lg_op_name(lg_op op)
{
    return op_names[op];
}

double lg_op_apply(lg_op op, double a, double b)
{
    switch (op) {
    case LG_OP_NEG:
        return -a;
    case LG_OP_SQRT:
        return sqrt(a);
    case LG_OP_SIN:
        return sin(a);
    case LG_OP_COS:
        return cos(a);
    case LG_OP_TAN:
        return tan(a);
    case LG_OP_ASIN:
        return asin(a);
    case LG_OP_ACOS:
        return acos(a);
    case LG_OP_SINH:
        return sinh(a);
    case LG_OP_COSH:
        return cosh(a);
    case LG_OP_TANH:
        return tanh(a);
    case LG_OP_EXP:
        return exp(a);
    case LG_OP_LOG:
        return log(a);
    case LG_OP_ABS:
        return fabs(a);
    case LG_OP_SIGN:
        return isnan(a) ? a : (a > 0) - (a < 0);
    case LG_OP_FLOOR:
        return floor(a);
    case LG_OP_ADD:
        return a + b;
    case LG_OP_SUB:
        return a - b;
    case LG_OP_MUL:
        return a * b;
    case LG_OP_DIV:
        return a / b;
    case LG_OP_POW:
        return pow(a, b);
    case LG_OP_ATAN2:
        return atan2(a, b);
    case LG_OP_MIN:
        return a < b || isnan(a) ? a : b;
    case LG_OP_MAX:
        return a > b || isnan(a) ? a : b;
    case LG_OP_ASINH:
        return asinh(a);
    case LG_OP_ACOSH:
        return acosh(a);
    case LG_OP_ATANH:
        return atanh(a);
    case LG_OP_ERF:
        return erf(a);
    case LG_OP_HYPOT: /* C's would hide a NaN beside an infinity */
        return isunordered(a, b) ? NAN : hypot(a, b);
    case LG_OP_LOGISTIC:
        return a > NEGLIGIBLE ? 1 : 1 / (1 + exp(-a));
    case LG_OP_SECH: {
        double small = exp(-fabs(a));
        return 2 * small / (1 + small * small);
    }
    case LG_OP_LOGADDEXP: {
        double larger = a > b ? a : b, lead = a == b ? 0 : fabs(a - b);
        bool alone = lead > 2 * NEGLIGIBLE && fabs(larger) > DBL_EPSILON;
        return alone ? larger : larger + log1p(exp(-lead));
    }
    default:
        return NAN;
    }
}
