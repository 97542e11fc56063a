/* The expression graph. Equal expressions are one node, and a node's operands come before it.
 *
 * Constructors never fail in the caller's face: when memory or the limit on nodes runs out, or a
 * derivative does not exist, they return LG_ZERO and keep the cause. Build freely, then call
 * lg_graph_check before anything built is kept or used. Growth moves `nodes.at` and `variables.at`.
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum { LG_NONE = -1, LG_ZERO = 0, LG_ONE = 1 }; /* no expression, and two constants */
enum { LG_MAX_NODES = 200000000, LG_MAX_ARITY = 16 };

/* A sweep's identity holds these numbers, so new operations go at the end. */
typedef enum lg_op {
    LG_OP_CONSTANT,
    LG_OP_VARIABLE,
    /* one operand */
    LG_OP_NEG,
    LG_OP_SQRT,
    LG_OP_SIN,
    LG_OP_COS,
    LG_OP_TAN,
    LG_OP_ASIN,
    LG_OP_ACOS,
    LG_OP_SINH,
    LG_OP_COSH,
    LG_OP_TANH,
    LG_OP_EXP,
    LG_OP_LOG,
    LG_OP_ABS,
    LG_OP_SIGN, /* -1, 0 or 1; NaN for NaN */
    LG_OP_FLOOR,
    /* two operands */
    LG_OP_ADD,
    LG_OP_SUB,
    LG_OP_MUL,
    LG_OP_DIV,
    LG_OP_POW,   /* a small whole constant exponent is for the kernel to turn into products */
    LG_OP_ATAN2, /* (y, x) */
    LG_OP_MIN,   /* NaN if either is */
    LG_OP_MAX,
    /* (c, a, b): a where c > 0, b where c <= 0, and NaN where c is NaN */
    LG_OP_SELECT,
    LG_OP_CALL,
    /* one operand */
    LG_OP_ASINH,
    LG_OP_ACOSH,
    LG_OP_ATANH,
    LG_OP_ERF,
    /* two operands */
    LG_OP_HYPOT,
    /* What balance.c writes in place of quotients of exponentials: */
    LG_OP_LOGISTIC,  /* 1 / (1 + exp(-a)) */
    LG_OP_SECH,      /* 1 / cosh(a) */
    LG_OP_LOGADDEXP, /* log(exp(a) + exp(b)) */
    LG_OP_COUNT
} lg_op;

/* For any operation but a constant, a variable and a call. */
static inline int lg_op_arity(int op)
{
    bool binary =
        (op >= LG_OP_ADD && op <= LG_OP_MAX) || op == LG_OP_HYPOT || op == LG_OP_LOGADDEXP;
    return op == LG_OP_SELECT ? 3 : 1 + binary;
}

static inline bool lg_op_switches(int op)
{
    return op == LG_OP_ABS || op == LG_OP_SIGN || op == LG_OP_FLOOR || op == LG_OP_MIN ||
           op == LG_OP_MAX || op == LG_OP_SELECT;
}

/* Each is one bit, so that a node can say which kinds it depends on. */
typedef enum lg_kind {
    LG_TIME = 1 << 0,
    LG_PARAMETER = 1 << 1,
    LG_POSITION = 1 << 2,
    LG_VELOCITY = 1 << 3,
    LG_STATE = 1 << 4,
    LG_STATE_RATE = 1 << 5, /* stands for a state's rate, which may be defined later */
    LG_ACCELERATION = 1 << 6,
    LG_MULTIPLIER = 1 << 7,   /* a constraint's, or the force of a contact */
    LG_FLAG = 1 << 8,         /* 1 while the part `owner` is enabled, else 0 */
    LG_HELD = 1 << 9,         /* the held value of a switch */
    LG_SENSITIVITY = 1 << 12, /* see model/sensitivity.c */
    /* not variables: */
    LG_SWITCHES = 1 << 10,    /* holds abs, sign, floor, min, max, select or a cut */
    LG_OPAQUE = 1 << 11,      /* calls a function that has no enclosure */
    LG_EXPONENTIAL = 1 << 15, /* holds exp, sinh, cosh, or a power whose exponent varies */
    /* sets: */
    LG_SOLVED = LG_ACCELERATION | LG_MULTIPLIER,
    LG_MOVING =
        LG_TIME | LG_POSITION | LG_VELOCITY | LG_STATE | LG_STATE_RATE | LG_SOLVED | LG_SENSITIVITY,
    LG_ANY_VARIABLE = LG_MOVING | LG_PARAMETER | LG_FLAG | LG_HELD,
} lg_kind;

enum { LG_CUT = 1 }; /* as `third` of an LG_OP_ATAN2; see expr/cuts.h */

typedef struct lg_node {
    unsigned char op;
    unsigned char arity;
    unsigned short depends; /* lg_kind bits */
    int third;              /* LG_OP_SELECT: the last operand. LG_OP_CALL: the function's index. */
    union {
        double value;       /* LG_OP_CONSTANT */
        int variable;       /* LG_OP_VARIABLE: the index in `variables` */
        lg_expr operand[2]; /* read operands with lg_operand */
        int first_argument; /* LG_OP_CALL: the index in `arguments` */
    };
} lg_node;

typedef struct lg_variable {
    lg_expr node;
    lg_kind kind;
    int owner;      /* the part that made it, or LG_NONE; the graph only keeps it */
    char *name;     /* owned. Null: it prints as the time derivative of `source` */
    lg_expr source; /* the variable whose rate this one is, or LG_NONE */
    /* The rest is for the model, and the graph only keeps it. */
    lg_expr initial; /* of parameters alone; LG_NONE for a velocity that is left to be solved for.
                        For LG_STATE_RATE: its definition. */
    lg_expr follows; /* for a position that counts whole turns: the angle; else LG_ZERO */
    lg_expr scale;   /* of parameters: the size below which its error is not relative; or LG_NONE */
} lg_variable;

typedef struct lg_interval {
    double lo, hi;
} lg_interval;

typedef struct lg_graph lg_graph;

/* A pure, thread-safe function that the graph has no operation for. */
typedef struct lg_function {
    const char *name;
    int arity;
    void *data;
    double (*evaluate)(void *data, const double *arguments);
    /* The partial derivative by argument k, or LG_NONE if there is none. */
    lg_expr (*differentiate)(lg_graph *graph, void *data, const lg_expr *arguments, int k);
    /* Optional: bounds on the value and on each partial derivative. */
    void (*enclose)(void *data, const lg_interval *arguments, lg_interval *value,
                    lg_interval *partials);
    void (*release)(void *data); /* optional; called when the graph is freed */
    unsigned long long digest;   /* of its data, where functions of one name differ */
    unsigned long long code;     /* a digest of the plugin that it is in, or 0 */
    bool is_foreign;             /* a plugin's */
} lg_function;

/* Marks for one traversal at a time; see expr/walk.h. */
typedef struct lg_walk_marks {
    lg_ints position; /* by node */
    lg_ints stack;
    unsigned generation; /* rises with each traversal */
    int unpolled;        /* nodes visited since the observer was last polled */
} lg_walk_marks;

struct lg_graph {
    LG_LIST(lg_node) nodes;
    LG_LIST(lg_variable) variables;
    LG_LIST(lg_function *) functions; /* each stays in place as long as the graph lives */
    lg_ints arguments;
    lg_ints rates;    /* by node: its time derivative, or LG_NONE if not yet known */
    lg_ints rate_log; /* nodes that were given a rate since lg_graph_mark */
    int marked;       /* the number of nodes at lg_graph_mark, or 0 */
    int marked_variables;
    bool keeps_order; /* for printing: a b is not b a. A rewind clears it. */
    bool keeps_form;  /* likewise: derivatives are not balanced against overflow */
    bool is_unseen;   /* no script reads its formulas, so a derivative may guard against 0 log 0 */
    int *table;       /* open addressing over the nodes */
    unsigned table_size;
    lg_walk_marks marks;
    const lg_observer *observer; /* or null; it may interrupt a traversal */
    int status;
    lg_error error;
};

int lg_graph_init(lg_graph *graph);
void lg_graph_release(lg_graph *graph);
/* The first failure since the last check, if any, with its message in `error`. Clears it. */
int lg_graph_check(lg_graph *graph, lg_error *error);
/* Keeps a failure for lg_graph_check, and returns LG_ZERO. */
lg_expr lg_graph_fail(lg_graph *graph, int status, const char *message);
lg_expr lg_graph_no_memory(lg_graph *graph);
size_t lg_graph_bytes(const lg_graph *graph);
/* lg_graph_rewind drops the nodes made since lg_graph_mark, unless a variable was made too. */
void lg_graph_mark(lg_graph *graph);
void lg_graph_rewind(lg_graph *graph);

lg_expr lg_constant(lg_graph *graph, double value);
/* A new variable; `name` is copied. Time has the rate 1; parameters, flags and held values have the
 * rate 0; any other has none until lg_graph_set_rate. */
lg_expr lg_graph_variable(lg_graph *graph, lg_kind kind, const char *name, int owner);
/* A new nameless variable that is the rate of the variable `source`, and has its owner. */
lg_expr lg_graph_rate_variable(lg_graph *graph, lg_kind kind, lg_expr source);
/* Says what lg_ddt(e) is. For an e that is no variable,
 * `rate` is a shorter form of the same value. */
void lg_graph_set_rate(lg_graph *graph, lg_expr e, lg_expr rate);
/* Copies the function and returns its index. The same `evaluate` and `data` give the same index.
 * The graph releases each distinct function once; on failure, LG_NONE, and it releases nothing. */
int lg_graph_function(lg_graph *graph, const lg_function *function);

/* The node equal to this one, made if it is new, with no simplifying. For the constructors.
 * `function` is a call's index, or LG_CUT, or else 0. */
lg_expr lg_graph_intern(lg_graph *graph, lg_op op, int arity, const lg_expr *operands,
                        int function);

/* Any operation of one operand, or of two, simplified. */
lg_expr lg_unary(lg_graph *graph, lg_op op, lg_expr a);
lg_expr lg_binary(lg_graph *graph, lg_op op, lg_expr a, lg_expr b);
lg_expr lg_select(lg_graph *graph, lg_expr condition, lg_expr a, lg_expr b);
lg_expr lg_call(lg_graph *graph, int function, const lg_expr *arguments);
/* The operation of e on other operands. */
lg_expr lg_rebuild(lg_graph *graph, lg_expr e, const lg_expr *operands);

lg_expr lg_neg(lg_graph *graph, lg_expr a);
lg_expr lg_add(lg_graph *graph, lg_expr a, lg_expr b);
lg_expr lg_sub(lg_graph *graph, lg_expr a, lg_expr b);
lg_expr lg_mul(lg_graph *graph, lg_expr a, lg_expr b);
lg_expr lg_div(lg_graph *graph, lg_expr a, lg_expr b);
lg_expr lg_scale(lg_graph *graph, double factor, lg_expr a);
/* For a min or a max: what is positive where it takes its first operand. */
lg_expr lg_lead(lg_graph *graph, lg_expr extreme);
/* a - b floor(a / b), as in Lua. */
lg_expr lg_mod(lg_graph *graph, lg_expr a, lg_expr b);

/* The operation on numbers; b is ignored where there is one operand. */
double lg_op_apply(lg_op op, double a, double b);
/* As a script writes it: "sin", "+", "ifelse". */
const char *lg_op_name(lg_op op);

static inline lg_op lg_op_of(const lg_graph *graph, lg_expr e)
{
    return (lg_op)graph->nodes.at[e].op;
}

static inline bool lg_depends(const lg_graph *graph, lg_expr e, unsigned kinds)
{
    return (graph->nodes.at[e].depends & kinds) != 0;
}

static inline bool lg_is_cut(const lg_graph *graph, lg_expr e)
{
    return lg_op_of(graph, e) == LG_OP_ATAN2 && graph->nodes.at[e].third == LG_CUT;
}

static inline bool lg_is_constant(const lg_graph *graph, lg_expr e)
{
    return lg_op_of(graph, e) == LG_OP_CONSTANT;
}

static inline double lg_value_of(const lg_graph *graph, lg_expr constant)
{
    return graph->nodes.at[constant].value;
}

/* The variable that e is, or null. */
static inline lg_variable *lg_variable_of(const lg_graph *graph, lg_expr e)
{
    const lg_node *node = &graph->nodes.at[e];
    return node->op == LG_OP_VARIABLE ? &graph->variables.at[node->variable] : NULL;
}

static inline lg_expr lg_operand(const lg_graph *graph, lg_expr e, int k)
{
    const lg_node *node = &graph->nodes.at[e];
    if (node->op == LG_OP_CALL) {
        return graph->arguments.at[node->first_argument + k];
    }
    return k == 2 ? node->third : node->operand[k];
}
