/* Tapes, batches, lanes and native code give the same bits. */
#include "expr/walk.h"
#include "kernel/elementary.h"
#include "kernel/processor.h"
#include "kernel_support.h"

#include <string.h>

enum { BANK_SIZE = 400, MAX_OUTPUTS = 230, MAX_POOL = 80, TERM_INPUTS = 4 };
/* The other lanes have zeros, huge numbers and NaN among their inputs. */
enum { ORDINARY_LANES = LG_LANES - 2 };

/* A program, with what its terms' tapes make of each lane's inputs. */
typedef struct trial {
    lg_graph graph;
    lg_program *program;
    lg_expr variables[BANK_SIZE];
    double inputs[LG_LANES][BANK_SIZE], expected[LG_LANES][BANK_SIZE];
} trial;

static double whole_power(double x, int n) /* NOLINT(misc-no-recursion) */
{
    if (n < 0) {
        return 1 / whole_power(x, -n);
    }
    if (n % 2 == 1) {
        return n == 1 ? x : whole_power(x, n - 1) * x;
    }
    double root = whole_power(x, n / 2);
    return root * root;
}

static double apply(const lg_graph *graph, lg_expr e, const double *x)
{
    lg_op op = lg_op_of(graph, e);
    double pair[2] = {x[0]};
    if (op == LG_OP_SIN || op == LG_OP_COS) {
        lg_sincos(1, pair);
        return pair[op == LG_OP_COS];
    }
    if (op == LG_OP_POW && lg_is_constant(graph, lg_operand(graph, e, 1)) && fabs(x[1]) <= 16 &&
        x[1] == floor(x[1])) {
        return whole_power(x[0], (int)x[1]);
    }
    if (op == LG_OP_SELECT || op == LG_OP_CALL) {
        return op == LG_OP_CALL ? weighted_sum(NULL, x) : lg_choose(x[0], x[1], x[2]);
    }
    return lg_elementary(op, x[0], x[1]);
}

/* Straight from the graph, with no lowering or scheduling. */
static double evaluate(lg_graph *graph, lg_expr root, const double *inputs)
{
    lg_walk walk = {0};
    CHECK(lg_walk_collect(graph, &walk, 1, &root, LG_EVERY_NODE));
    double *values = calloc((size_t)walk.nodes.count, sizeof *values), result = 0;
    CHECK(values);
    for (int i = 0; i < walk.nodes.count; i++) {
        lg_expr e = walk.nodes.at[i];
        double x[3] = {0};
        for (int k = 0; k < graph->nodes.at[e].arity; k++) {
            x[k] = values[lg_walk_find(graph, &walk, lg_operand(graph, e, k))];
        }
        if (lg_variable_of(graph, e)) {
            result = inputs[lg_variable_of(graph, e)->owner];
        } else {
            result = lg_is_constant(graph, e) ? lg_value_of(graph, e) : apply(graph, e, x);
        }
        values[i] = result;
    }
    free(values);
    lg_walk_free(&walk);
    return result;
}

static trial *start_trial(uint64_t seed)
{
    static const double odd[] = {0, -0.0, 1, -1, 1e300, 3e7, INFINITY, NAN};
    trial *t = calloc(1, sizeof *t);
    CHECK(t && lg_graph_init(&t->graph) == LG_OK);
    t->program = lg_program_new();
    CHECK(t->program);
    for (int k = 0; k < BANK_SIZE; k++) {
        t->variables[k] = lg_graph_variable(&t->graph, LG_POSITION, "x", k);
        for (int l = 0; l < LG_LANES; l++) {
            bool is_odd = l >= ORDINARY_LANES && below(&seed, 2);
            t->inputs[l][k] = is_odd ? odd[below(&seed, 8)] : 3 * uniform(&seed) - 1;
            t->expected[l][k] = k;
        }
    }
    return t;
}

/* Outputs go to bank 1. */
static void add_term(trial *t, int count, const lg_statement *outputs)
{
    lg_expr values[MAX_OUTPUTS];
    for (int k = 0; k < count; k++) {
        values[k] = outputs[k].value;
    }
    lg_tape *tape = lg_tape_new(&t->graph, count, values);
    CHECK(tape);
    for (int l = 0; l < LG_LANES; l++) {
        double results[MAX_OUTPUTS];
        run_tape(&t->graph, tape, t->inputs[l], results);
        for (int k = 0; k < count; k++) {
            CHECK(identical(results[k], evaluate(&t->graph, values[k], t->inputs[l])));
            double *home = &t->expected[l][lg_place_index(outputs[k].place)];
            *home = outputs[k].store == LG_STORE_ADD ? *home + results[k] : results[k];
        }
    }
    lg_tape_free(tape);
    lg_program_add(t->program, &t->graph, count, outputs, locate_by_owner, NULL);
}

/* Runs `width` lanes at once, on the inputs of those from `first` to before `end` in turn. */
static void check_kernel(const trial *t, lg_kernel kernel, int first, int end, int width)
{
    static double in[BANK_SIZE * LG_MOST_LANES], out[BANK_SIZE * LG_MOST_LANES];
    size_t size = lg_program_scratch(t->program) * width * sizeof(double);
    double *scratch = malloc(size + 1);
    CHECK(scratch);
    for (int k = 0; k < BANK_SIZE; k++) {
        for (int l = 0; l < width; l++) {
            in[k * width + l] = t->inputs[first + l % (end - first)][k];
            out[k * width + l] = k;
        }
    }
    kernel(t->program, (double *[]){in, out}, scratch);
    for (int k = 0; k < BANK_SIZE * width; k++) {
        CHECK(identical(out[k], t->expected[first + k % width % (end - first)][k / width]));
    }
    free(scratch);
}

static void check_width(const trial *t, lg_kernel kernel, int width)
{
    for (int l = 0; l < LG_LANES && width == 1; l++) {
        check_kernel(t, kernel, l, l + 1, 1);
    }
    check_kernel(t, kernel, 0, LG_LANES, width);
    check_kernel(t, kernel, 0, ORDINARY_LANES, width); /* where inline sines serve */
}

/* One library, with a kernel for each of these numbers of lanes. */
static void check_native(const trial *t, int count, const int *lanes)
{
    lg_native *native = NULL;
    lg_native_request requests[2];
    for (int k = 0; k < count; k++) {
        requests[k] = (lg_native_request){t->program, .lanes = lanes[k]};
    }
    lg_error error;
    if (lg_native_load(count, requests, true, NULL, &native, &error) != LG_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
    }
    CHECK(native);
    for (int k = 0; k < count; k++) {
        check_width(t, lg_native_kernel(native, k), lanes[k] > 0 ? lanes[k] : 1);
    }
    lg_native_free(native);
}

static void end_trial(trial *t, bool compile)
{
    lg_program_finish(t->program, &t->graph);
    check_graph(&t->graph);
    check_width(t, lg_program_run, 1);
    check_width(t, lg_lane_interpreter(LG_LANES), LG_LANES);
    check_width(t, lg_lane_interpreter(LG_MOST_LANES), LG_MOST_LANES);
    if (compile) {
        check_native(t, 2, (int[]){0, LG_LANES});
        check_native(t, 1, (int[]){LG_MOST_LANES});
    }
    /* Only a library of lanes alone gets the widest vectors. */
    if (compile && lg_has_widest_vectors()) {
        check_native(t, 1, (int[]){LG_LANES});
    }
    lg_program_free(t->program);
    lg_graph_release(&t->graph);
    free(t);
}

static void test_one_term(uint64_t seed, bool compile)
{
    trial *t = start_trial(seed);
    lg_expr pool[MAX_POOL] = {t->variables[0], t->variables[1], lg_constant(&t->graph, 0.7),
                              t->variables[2], t->variables[3]};
    grow_pool(&t->graph, &seed, pool, 5, MAX_POOL);
    enum { OUTPUTS = 40 };
    lg_statement outputs[OUTPUTS];
    for (int k = 0; k < OUTPUTS; k++) {
        outputs[k] = (lg_statement){pool[k < 3 ? k : MAX_POOL + 2 - k], lg_place_in(1, k), k % 2};
    }
    outputs[OUTPUTS - 1].value = outputs[3].value;
    add_term(t, OUTPUTS, outputs);
    end_trial(t, compile);
}

/* Like terms: inputs side by side, strided, shared and scattered; stores that stand alone, and
 * others that collide. */
static void test_batch(uint64_t seed, int count, bool compile)
{
    enum { POOL = 30 };
    trial *t = start_trial(seed);
    uint64_t scatter = seed + 1;
    for (int i = 0; i < count; i++) {
        uint64_t shape = seed;
        lg_graph_mark(&t->graph);
        int far = 200 + below(&scatter, 100);
        lg_expr pool[POOL] = {t->variables[1 + i], t->variables[190 - 3 * i], t->variables[far],
                              t->variables[far + 1], t->variables[399]};
        pool[5] = lg_scale(&t->graph, 0.31 + 0.001 * i, pool[0]);
        grow_pool(&t->graph, &shape, pool, 6, POOL);
        lg_statement outputs[] = {
            {pool[POOL - 1], lg_place_in(1, i), LG_STORE_ASSIGN},
            {pool[POOL - 2], lg_place_in(1, 50 + i), LG_STORE_ADD},
            {pool[POOL - 3], lg_place_in(1, 100 + 2 * i), LG_STORE_ASSIGN},
            {pool[POOL - 4], lg_place_in(1, 101 + 2 * i), LG_STORE_ASSIGN},
            {pool[POOL - 5], lg_place_in(1, 201 + i), LG_STORE_ADD},
            {pool[5], lg_place_in(1, 200 + i), LG_STORE_ADD},
            {pool[1], lg_place_in(1, 200 + below(&scatter, 9)), LG_STORE_ADD},
            {pool[2], lg_place_in(1, 203), LG_STORE_ADD},
        };
        add_term(t, sizeof outputs / sizeof *outputs, outputs);
        lg_graph_rewind(&t->graph);
    }
    end_trial(t, compile);
}

/* So few sines that lanes take them inline. One lane has an angle beyond the formula's range. */
static void test_few_sines(int lane)
{
    trial *t = start_trial(3);
    lg_graph *graph = &t->graph;
    lg_expr x = t->variables[0], y = t->variables[1];
    for (int l = 0; l < LG_LANES; l++) {
        t->inputs[l][0] = 0.3 - 17.0 * l;
        t->inputs[l][1] = l == lane ? -1e15 : 0.7 * l;
    }
    lg_expr sine = lg_unary(graph, LG_OP_SIN, x);
    lg_statement outputs[] = {
        {sine, lg_place_in(1, 0), LG_STORE_ASSIGN},
        {lg_unary(graph, LG_OP_COS, lg_add(graph, sine, y)), lg_place_in(1, 1), LG_STORE_ASSIGN}};
    add_term(t, 2, outputs);
    end_trial(t, true);
}

/* Enough operations for several generated functions, with sines within sines. */
static void test_long_terms(int count)
{
    trial *t = start_trial(5);
    lg_graph *graph = &t->graph;
    for (int i = 0; i < count; i++) {
        lg_expr x[TERM_INPUTS];
        lg_statement outputs[TERM_INPUTS];
        memcpy(x, t->variables + (ptrdiff_t)i * TERM_INPUTS, sizeof x);
        for (int n = 0; n < 600; n++) {
            lg_expr a = x[n % TERM_INPUTS], b = x[(n + 1) % TERM_INPUTS];
            b = n % 30 < 3 ? lg_unary(graph, n % 2 ? LG_OP_SIN : LG_OP_COS, b) : b;
            x[n % TERM_INPUTS] = lg_scale(graph, 0.51, lg_add(graph, a, b));
            if (n < TERM_INPUTS) {
                outputs[n] =
                    (lg_statement){x[n], lg_place_in(1, i * TERM_INPUTS + n), LG_STORE_ADD};
            }
        }
        outputs[0].value = x[0];
        outputs[1].value = x[3];
        add_term(t, TERM_INPUTS, outputs);
    }
    end_trial(t, true);
}

/* Enough stores for several generated functions: of results, cosines, inputs and constants. */
static void test_many_outputs(int count)
{
    trial *t = start_trial(7);
    lg_graph *graph = &t->graph;
    for (int i = 0; i < count; i++) {
        lg_statement outputs[MAX_OUTPUTS];
        for (int k = 0; k < MAX_OUTPUTS; k++) {
            lg_expr x = t->variables[i + k % 7];
            lg_expr kinds[] = {x, lg_constant(graph, i + 1.5), lg_unary(graph, LG_OP_COS, x),
                               lg_scale(graph, k + 2, x)};
            outputs[k] = (lg_statement){kinds[k % 4], lg_place_in(1, k + 25 * i), LG_STORE_ADD};
        }
        add_term(t, MAX_OUTPUTS, outputs);
    }
    end_trial(t, true);
}

/* Terms read before they write, even where the last vector overlaps the one before it. */
static void test_exchange_in_place(void)
{
    enum { PAIRS = 7 };
    trial *t = start_trial(0);
    for (int i = 0; i < 2 * PAIRS; i += 2) {
        lg_statement outputs[] = {{t->variables[i + 1], lg_place_in(0, i), LG_STORE_ASSIGN},
                                  {t->variables[i], lg_place_in(0, i + 1), LG_STORE_ASSIGN}};
        lg_program_add(t->program, &t->graph, 2, outputs, locate_by_owner, NULL);
    }
    lg_program_finish(t->program, &t->graph);
    lg_native *native;
    lg_error error;
    CHECK(lg_native_load(1, &(lg_native_request){t->program, .lanes = 0}, true, NULL, &native,
                         &error) == LG_OK);
    lg_kernel kernels[] = {lg_program_run, lg_native_kernel(native, 0)};
    for (int way = 0; way < 2; way++) {
        double x[2 * PAIRS], scratch[2 * LG_LANES];
        memcpy(x, t->inputs[0], sizeof x);
        kernels[way](t->program, (double *[]){x}, scratch);
        for (int i = 0; i < 2 * PAIRS; i++) {
            CHECK(x[i] == t->inputs[0][i ^ 1]);
        }
    }
    lg_native_free(native);
    end_trial(t, false);
}

/* A regular batch stores no places, and a constant that all its terms share only once. */
static void test_regular_batch_is_small(void)
{
    trial *t = start_trial(0);
    for (int i = 0; i < 100000; i++) {
        lg_statement output = {lg_scale(&t->graph, 2.5, t->variables[0]), lg_place_in(1, 3 * i),
                               LG_STORE_ADD};
        lg_program_add(t->program, &t->graph, 1, &output, locate_by_owner, NULL);
    }
    lg_program_finish(t->program, &t->graph);
    CHECK(lg_program_bytes(t->program) < 10000);
    lg_program_free(t->program);
    t->program = lg_program_new();
    end_trial(t, true); /* and an empty program does nothing */
}

int main(int argc, char **argv)
{
    int compiled = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3; /* more, for a longer search */
    for (int seed = 0; seed < 100 + compiled; seed++) {
        test_one_term(seed, seed < compiled);
        test_batch(seed, 1 + (2 + 8 * seed) % 41, seed < compiled);
    }
    for (int lane = 0; lane < LG_LANES; lane++) {
        test_few_sines(lane);
    }
    test_long_terms(1);
    test_long_terms(5);
    test_many_outputs(1);
    test_many_outputs(6);
    test_exchange_in_place();
    test_regular_batch_is_small();
    return 0;
}
