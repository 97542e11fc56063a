#include "tangent/linear_code.h"

#include "expr/derive.h"
#include "expr/walk.h"
#include "kernel/processor.h"
#include "linear/saddle.h"
#include "linear/vector.h"

#include <stdlib.h>

/* The kind of the variables that stand for a direction's rows. */
static const lg_kind CHANGE = LG_ACCELERATION;
/* A sum that is used once joins the sum that uses it, unless it has more terms than this. */
enum { LONGEST_JOINED = 6 };
/* Machine code for more terms than this runs out of registers, and is no quicker than the loop. */
enum { MOST_COMPILED_TERMS = 200 };
enum { QUAD = sizeof(lg_quad) / sizeof(double) };

typedef struct summand {
    lg_expr coefficient;
    int source;
} summand;

/* A node of the derivative, as a sum of registers. */
typedef struct form {
    int first, count, uses;
} form;

typedef struct coder {
    lg_linear_code *code;
    lg_lifter *lifter;
    lg_graph *graph;
    lg_walk walk;
    form *forms; /* by node of the walk */
    LG_LIST(summand) summands;
    lg_statements statements;
    lg_map index_of; /* by coefficient */
} coder;

static bool got(const coder *c, bool ok)
{
    if (!ok) {
        lg_graph_no_memory(c->graph);
    }
    return ok;
}

/* Gives each variable of the state, and each parameter, a change as its rate. */
static void add_changes(coder *c)
{
    const lg_system *system = c->lifter->system;
    for (int i = 0, count = c->graph->variables.count; i < count; i++) {
        lg_variable variable = c->graph->variables.at[i];
        lg_place place = c->lifter->places.at[i];
        bool is_state = lg_place_bank(place) == LG_BANK_STATE;
        int row = lg_place_index(place) + (is_state ? 0 : system->length);
        if (variable.kind != LG_HELD && got(c, LG_PUSH(c->lifter->places, row))) {
            lg_expr change = lg_graph_variable(c->graph, CHANGE, "change", LG_NONE);
            lg_graph_set_rate(c->graph, variable.node, row == system->length ? LG_ZERO : change);
        }
    }
}

/* Adds a multiple of a node to the form that begins at `first`. */
static void add_multiple(coder *c, int first, lg_expr factor, lg_expr e)
{
    int at = lg_walk_find(c->graph, &c->walk, e);
    for (int k = 0; at != LG_NONE && k < c->forms[at].count; k++) {
        summand added = c->summands.at[c->forms[at].first + k];
        added.coefficient = lg_mul(c->graph, factor, added.coefficient);
        summand *like = c->summands.at + first, *end = c->summands.at + c->summands.count;
        while (like < end && like->source != added.source) {
            like++;
        }
        if (like < end) {
            like->coefficient = lg_add(c->graph, like->coefficient, added.coefficient);
        } else {
            got(c, LG_PUSH(c->summands, added));
        }
    }
}

static void add_operands(coder *c, int first, lg_expr e)
{
    lg_graph *g = c->graph;
    lg_op op = lg_op_of(g, e);
    lg_expr a = lg_operand(g, e, 0), b = op == LG_OP_NEG ? LG_ZERO : lg_operand(g, e, 1);
    bool is_first = lg_depends(g, a, CHANGE);
    switch (op) {
    case LG_OP_SELECT:
        add_multiple(c, first, lg_select(g, a, LG_ONE, LG_ZERO), b);
        add_multiple(c, first, lg_select(g, a, LG_ZERO, LG_ONE), lg_operand(g, e, 2));
        break;
    case LG_OP_MUL:
        add_multiple(c, first, is_first ? b : a, is_first ? a : b);
        break;
    case LG_OP_DIV:
        add_multiple(c, first, lg_div(g, LG_ONE, b), a);
        break;
    case LG_OP_NEG:
    case LG_OP_ADD:
    case LG_OP_SUB:
        add_multiple(c, first, lg_constant(g, op == LG_OP_NEG ? -1 : 1), a);
        add_multiple(c, first, lg_constant(g, op == LG_OP_SUB ? -1 : 1), b);
        break;
    default: /* it is then left to the general solve */
        add_multiple(c, first, lg_constant(g, NAN), is_first ? a : b);
    }
}

static int add_coefficient(coder *c, lg_expr value)
{
    int *index = lg_map_entry(&c->index_of, (uint64_t)value), next = c->statements.count;
    lg_statement statement = {value, lg_place_in(LG_BANK_OUT, next), LG_STORE_ASSIGN};
    if (got(c, index && (*index != LG_NONE || LG_PUSH(c->statements, statement)))) {
        return *index = *index == LG_NONE ? next : *index;
    }
    return 0;
}

static int add_register(coder *c, form sum)
{
    int first = c->code->terms.count;
    for (int k = sum.first; k < sum.first + sum.count; k++) {
        summand s = c->summands.at[k];
        got(c, s.coefficient == LG_ZERO ||
                   LG_PUSH(c->code->terms,
                           (lg_linear_term){add_coefficient(c, s.coefficient), s.source}));
    }
    got(c, c->code->terms.count > first ||
               LG_PUSH(c->code->terms, (lg_linear_term){add_coefficient(c, LG_ZERO), 0}));
    got(c, LG_PUSH(c->code->ends, c->code->terms.count));
    return c->code->known + c->code->ends.count - 1;
}

static void count_use(const coder *c, lg_expr e)
{
    int at = lg_walk_find(c->graph, &c->walk, e);
    if (at != LG_NONE) {
        c->forms[at].uses++;
    }
}

static void write_code(coder *c, int count, const lg_expr *changes)
{
    lg_graph *g = c->graph;
    for (int i = 0; i < c->walk.nodes.count; i++) {
        for (int k = 0; k < g->nodes.at[c->walk.nodes.at[i]].arity; k++) {
            count_use(c, lg_operand(g, c->walk.nodes.at[i], k));
        }
    }
    for (int i = 0; i < count; i++) {
        count_use(c, changes[i]);
    }
    for (int i = 0; i < c->walk.nodes.count && g->status == LG_OK; i++) {
        lg_expr e = c->walk.nodes.at[i];
        form *own = &c->forms[i];
        own->first = c->summands.count;
        if (lg_variable_of(g, e)) {
            got(c, LG_PUSH(c->summands, (summand){LG_ONE, lg_lifter_locate(c->lifter, g, e)}));
        } else {
            add_operands(c, own->first, e);
        }
        own->count = c->summands.count - own->first;
        if (own->count > (own->uses > 1 ? 1 : LONGEST_JOINED)) {
            c->summands.at[own->first] = (summand){LG_ONE, add_register(c, *own)};
            own->count = 1;
        }
    }
    for (int i = 0; i < count && g->status == LG_OK; i++) {
        int at = lg_walk_find(g, &c->walk, changes[i]);
        add_register(c, at == LG_NONE ? (form){0} : c->forms[at]);
    }
}

/* Where the sums' program reads a variable, for one lane. */
typedef struct lane {
    const lg_lifter *lifter;
    int index;
} lane;

static lg_place locate_in_lane(void *context, lg_graph *graph, lg_expr variable)
{
    const lane *own = context;
    lg_place place = lg_lifter_locate((void *)own->lifter, graph, variable);
    return place + (lg_place_bank(place) == LG_BANK_STATE ? own->index : 0);
}

static lg_expr new_input(const coder *c, int bank, int index)
{
    return got(c, LG_PUSH(c->lifter->places, lg_place_in(bank, index)))
               ? lg_graph_variable(c->graph, CHANGE, "input", LG_NONE)
               : LG_ZERO;
}

/* Nothing is simplified but a factor of 1, so the bits are those of run_lanes. */
static void write_sums(coder *c, lg_expr *coefficients, lg_expr *registers)
{
    const lg_linear_code *code = c->code;
    for (int k = 0; k < code->coefficient_count; k++) {
        coefficients[k] =
            c->statements.at[k].value == LG_ONE ? LG_ONE : new_input(c, LG_BANK_DATA, k);
    }
    for (int i = 0; i < code->known; i++) {
        registers[i] = new_input(c, LG_BANK_STATE, QUAD * i);
    }
    lg_expr *sum = registers + code->known;
    for (int r = 0, k = 0; r < code->ends.count; r++, sum++) {
        for (int first = k; k < code->ends.at[r]; k++) {
            lg_expr pair[] = {coefficients[code->terms.at[k].coefficient],
                              registers[code->terms.at[k].source]};
            lg_expr term =
                pair[0] == LG_ONE ? pair[1] : lg_graph_intern(c->graph, LG_OP_MUL, 2, pair, 0);
            *sum = k == first ? term
                              : lg_graph_intern(c->graph, LG_OP_ADD, 2, (lg_expr[]){*sum, term}, 0);
        }
    }
}

static void make_sums(coder *c)
{
    lg_linear_code *code = c->code;
    int count = code->known + code->ends.count;
    lg_expr *registers = LG_TAKE(&c->lifter->pool, lg_expr, count + code->coefficient_count);
    code->sums = lg_program_new();
    if (!got(c, registers && code->sums && LG_RESERVE(c->statements, code->results))) {
        return;
    }
    write_sums(c, registers + count, registers);
    for (int l = 0; l < QUAD && c->graph->status == LG_OK; l++) {
        for (int i = 0; i < code->results; i++) {
            c->statements.at[i] =
                (lg_statement){registers[count - code->results + i],
                               lg_place_in(LG_BANK_RATE, QUAD * i + l), LG_STORE_ASSIGN};
        }
        lg_program_add(code->sums, c->graph, code->results, c->statements.at, locate_in_lane,
                       &(lane){c->lifter, l});
    }
    if (c->graph->status == LG_OK) {
        lg_program_finish(code->sums, c->graph);
    }
}

int lg_linear_code_init(lg_linear_code *code, lg_lifter *lifter, lg_program_id id, int bank,
                        int count)
{
    const lg_system *system = lifter->system;
    coder c = {code, lifter, .graph = &lifter->graph};
    lg_expr health[2] = {LG_ZERO}, *changes = LG_TAKE(&lifter->pool, lg_expr, count);
    *code = (lg_linear_code){
        .kernel = lg_program_run, .known = system->length + system->flag_offset, .results = count};
    if (!system->programs[id]) {
        return LG_OK;
    }
    code->program = lg_program_new();
    LG_NEED_MEMORY(&system->model->error, changes && code->program);
    lifter->is_unrolled = true;
    lg_lifter_run(lifter, id, bank, changes);
    lg_lifter_run(lifter, id, LG_BANK_HEALTH, health);
    add_changes(&c);
    lg_ddt_unaccelerated(c.graph, count, changes);
    lg_walk_collect(c.graph, &c.walk, count, changes, CHANGE);
    c.forms = LG_TAKE(&lifter->pool, form, c.walk.nodes.count);
    if (got(&c, c.forms && LG_RESERVE(c.summands, 1)) && c.graph->status == LG_OK) {
        add_coefficient(&c, health[LG_HEALTH_CANCELLATION]);
        write_code(&c, count, changes);
    }
    code->coefficient_count = c.statements.count;
    if (c.graph->status == LG_OK) {
        lg_program_add(code->program, c.graph, c.statements.count, c.statements.at,
                       lg_lifter_locate, lifter);
        lg_program_finish(code->program, c.graph);
    }
    if (c.graph->status == LG_OK && code->terms.count <= MOST_COMPILED_TERMS) {
        make_sums(&c);
    }
    lg_walk_free(&c.walk);
    free(c.summands.at);
    free(c.statements.at);
    free(c.index_of.slots);
    return lg_graph_check(c.graph, &system->model->error);
}

void lg_linear_code_release(lg_linear_code *code)
{
    lg_program_free(code->program);
    lg_program_free(code->sums);
    free(code->ends.at);
    free(code->terms.at);
}

/* The registers begin at a multiple of their own size, within the first LG_LANES doubles. */
size_t lg_linear_code_room(const lg_linear_code *code)
{
    return !code->program
               ? 0
               : LG_LANES * (size_t)(1 + code->known + code->ends.count) +
                     (size_t)code->coefficient_count + lg_program_scratch(code->program) +
                     (code->sums ? lg_program_scratch(code->sums) : 0);
}

/* Runs so many quads of lanes. Only the first `used` lanes are read and written. */
LG_INLINE bool run_lanes(const lg_linear_code *code, const double *coefficients, int length,
                         const double *y, lg_bundle x, double *results, lg_quad *registers,
                         lg_kernel sums, size_t quads, size_t used)
{
    lg_quad *next = registers, check = {0};
    for (int i = 0; i < code->known; i++, next += quads) {
        const double *row = (i < length ? y : x.at) + (size_t)i * (size_t)x.width;
        for (size_t q = 0; q < quads; q++) {
            size_t l = 4 * q;
            next[q] = used == 4 * quads
                          ? *(const lg_quad *)(row + l)
                          : (lg_quad){row[l], l + 1 < used ? row[l + 1] : 0,
                                      l + 2 < used ? row[l + 2] : 0, l + 3 < used ? row[l + 3] : 0};
        }
    }
    const lg_linear_term *terms = code->terms.at, *term = terms;
    if (sums) {
        next += code->ends.count;
        double *banks[] = {[LG_BANK_STATE] = (double *)registers,
                           [LG_BANK_RATE] = (double *)(next - code->results),
                           [LG_BANK_DATA] = (double *)coefficients};
        sums(code->sums, banks, (double *)coefficients + code->coefficient_count);
    }
    for (const int *end = code->ends.at, *last = end + code->ends.count; !sums && end < last;
         end++, next += quads) {
        const lg_quad *source = registers + quads * (size_t)term->source;
        lg_quad low = coefficients[term->coefficient] * source[0];
        lg_quad high = coefficients[term->coefficient] * source[quads - 1];
        while (++term < terms + *end) {
            source = registers + quads * (size_t)term->source;
            low += coefficients[term->coefficient] * source[0];
            high += coefficients[term->coefficient] * source[quads - 1];
        }
        next[0] = low;
        next[quads - 1] = quads > 1 ? high : low;
    }
    const lg_quad *first = next - quads * (size_t)code->results;
    for (const lg_quad *result = first; result < next; result += quads) {
        check += quads > 1 ? result[0] + result[1] : result[0];
    }
    if (!isfinite(check[0] + check[1] + check[2] + check[3])) {
        return false;
    }
    for (size_t i = 0; i < (size_t)code->results; i++) {
        for (size_t l = 0; l < 4 * quads; l += used == 4 * quads ? 4 : 1) {
            double *to = results + i * (size_t)x.width + l;
            if (used == 4 * quads) {
                *(lg_quad *)to = first[i * quads + l / 4];
            } else if (l < used) {
                *to = first[i * quads + l / 4][l % 4];
            }
        }
    }
    return true;
}

LG_VECTORIZED static bool run_all(const lg_linear_code *code, const double *coefficients,
                                  int length, const double *y, lg_bundle x, double *results,
                                  lg_quad *registers)
{
    lg_kernel sums = atomic_load_explicit(&code->sums_kernel, memory_order_acquire);
    bool ok = true;
    for (size_t first = 0, left; first < (size_t)x.width && ok; first += left) {
        lg_bundle rest = {x.at + first, x.width};
        const double *c = coefficients, *from = y + first;
        double *to = results + first;
        left = (size_t)x.width - first;
        left = left >= 8 && !sums ? 8 : left >= 4 ? 4 : left;
        ok = left == 8   ? run_lanes(code, c, length, from, rest, to, registers, NULL, 2, 8)
             : left == 4 ? run_lanes(code, c, length, from, rest, to, registers, sums, 1, 4)
                         : run_lanes(code, c, length, from, rest, to, registers, sums, 1, left);
    }
    return ok;
}

bool lg_linear_code_run(const lg_linear_code *code, lg_banks *banks, const double *y, lg_bundle x,
                        double *results, double *room)
{
    double *registers = room + (-(uintptr_t)room / sizeof *room) % LG_LANES;
    double *coefficients = registers + LG_LANES * (size_t)(code->known + code->ends.count);
    lg_kernel kernel = atomic_load_explicit(&code->kernel, memory_order_acquire);
    banks->at[LG_BANK_OUT] = coefficients;
    kernel(code->program, banks->at, coefficients + code->coefficient_count);
    banks->at[LG_BANK_OUT] = banks->out;
    return coefficients[0] < LG_CANCELLATION_LIMIT &&
           run_all(code, coefficients, banks->system->length, y, x, results, (lg_quad *)registers);
}
