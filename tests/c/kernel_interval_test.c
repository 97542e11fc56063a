/* Enclosures hold a tape's values and the slopes of its chords, and are tight where they can be. */
#include "kernel_support.h"

enum { VARIABLES = 3, POOL = 14, SAMPLES = 9 };

static void enclose(lg_graph *graph, const lg_tape *tape, const lg_enclosure *variables,
                    lg_enclosure *outputs)
{
    lg_enclosure inputs[VARIABLES];
    lg_enclosure *scratch = calloc((size_t)lg_tape_scratch(tape), sizeof *scratch);
    CHECK(scratch);
    for (int k = 0; k < lg_tape_input_count(tape); k++) {
        inputs[k] = variables[lg_variable_of(graph, lg_tape_inputs(tape)[k])->owner];
    }
    lg_tape_enclose(tape, inputs, outputs, scratch);
    free(scratch);
}

static bool holds(lg_interval bounds, double x, double slack)
{
    return bounds.lo - slack <= x && x <= bounds.hi + slack;
}

/* The largest of the values, which sets the size of their rounding. */
static double size_of(const double *values, int count)
{
    double size = 1;
    for (int k = 0; k < count; k++) {
        size = fmax(size, fabs(values[k]));
    }
    return size;
}

/* Moves each variable along a line, for a time from 0 to 1.
 * Returns the number of bounded chords. */
static int check_path(lg_graph *graph, const lg_tape *tape, uint64_t *seed)
{
    double from[VARIABLES], rate[VARIABLES], values[SAMPLES][POOL];
    lg_enclosure variables[VARIABLES], bounds[POOL];
    for (int k = 0; k < VARIABLES; k++) {
        from[k] = below(seed, 8) ? 6 * uniform(seed) - 3 : below(seed, 3) - 1;
        rate[k] = below(seed, 8) ? ldexp(uniform(seed) - 0.5, 4 - below(seed, 9)) : 0;
        double to = from[k] + rate[k];
        variables[k] = (lg_enclosure){{fmin(from[k], to), fmax(from[k], to)}, {rate[k], rate[k]}};
    }
    enclose(graph, tape, variables, bounds);
    int chords = 0;
    for (int n = 0; n < SAMPLES; n++) {
        double x[VARIABLES], step = 1.0 / (SAMPLES - 1);
        for (int k = 0; k < VARIABLES; k++) {
            x[k] = from[k] + rate[k] * (n * step);
        }
        run_tape(graph, tape, x, values[n]);
        for (int k = 0; k < POOL; k++) {
            CHECK(!isnan(bounds[k].value.lo) == !isnan(bounds[k].value.hi));
            double slack = 1e-9 * size_of(values[n], k + 1);
            if (isnan(values[n][k]) || isinf(slack)) {
                continue; /* at a pole itself, the sign of zero decides */
            }
            CHECK(holds(bounds[k].value, values[n][k], slack));
            /* Near zero, sqrt turns a rounding of 1e-16 into 1e-8, which a chord magnifies. */
            slack = n > 0 ? slack + 1e-6 * size_of(values[n - 1], k + 1) : INFINITY;
            if (isfinite(slack) && !isnan(values[n - 1][k])) {
                CHECK(holds(bounds[k].slope, (values[n][k] - values[n - 1][k]) / step, slack));
                chords += isfinite(bounds[k].slope.hi - bounds[k].slope.lo) != 0;
            }
        }
    }
    return chords;
}

static void test_random_expressions(lg_graph *graph, const lg_expr *variables, int count)
{
    long chords = 0;
    for (int n = 0; n < count; n++) {
        uint64_t seed = (uint64_t)n;
        lg_graph_mark(graph);
        lg_expr pool[POOL] = {variables[0], variables[1], variables[2], lg_constant(graph, 1.5)};
        grow_pool(graph, &seed, pool, VARIABLES + 1, POOL);
        lg_tape *tape = lg_tape_new(graph, POOL, pool);
        CHECK(tape);
        chords += check_path(graph, tape, &seed);
        lg_tape_free(tape);
        lg_graph_rewind(graph);
    }
    /* Unbounded slopes would pass all the checks above, so most must be bounded. */
    CHECK(chords > 0.7 * count * POOL * (SAMPLES - 1));
}

static bool near(lg_interval a, lg_interval b)
{
    return (identical(a.lo, b.lo) || fabs(a.lo - b.lo) < 1e-15) &&
           (identical(a.hi, b.hi) || fabs(a.hi - b.hi) < 1e-15);
}

static void test_known_bounds(lg_graph *g, lg_expr x)
{
    const lg_interval whole = {-INFINITY, INFINITY};
    const lg_function opaque = {.name = "g", .arity = 3, .evaluate = weighted_sum, .data = g};
    lg_expr root = lg_unary(g, LG_OP_SQRT, x), floored = lg_unary(g, LG_OP_FLOOR, x);
    lg_expr inverse = lg_div(g, LG_ONE, x), shifted = lg_add(g, x, lg_constant(g, 2));
    lg_expr sum = lg_add(g, LG_ONE, lg_unary(g, LG_OP_EXP, x)), wall = lg_div(g, LG_ONE, sum);
    const struct {
        lg_expr e;
        lg_interval x, value, slope;
    } cases[] = {
        {lg_mul(g, x, x), {-1, 2}, {0, 4}, {-2, 4}},
        {root, {-1, 4}, {0, 2}, {0.25, INFINITY}},
        {root, {-2, -1}, {NAN, NAN}, {NAN, NAN}},
        {lg_mul(g, floored, lg_unary(g, LG_OP_LOG, x)), {0, 0.5}, {0, 0}, {0, 0}},
        {inverse, {-1, 1}, whole, whole},
        {inverse, {1, 2}, {0.5, 1}, {-1, -0.25}},
        {lg_select(g, shifted, root, x), {-3, -1}, {-3, -1}, whole},
        {lg_select(g, shifted, x, root), {-1, 1}, {-1, 1}, {1, 1}},
        {lg_unary(g, LG_OP_ABS, x), {-3, 1}, {0, 3}, {-1, 1}},
        {lg_binary(g, LG_OP_MAX, x, LG_ONE), {0, 2}, {1, 2}, {0, 1}},
        {floored, {1, 1.5}, {1, 1}, {0, 0}},
        {floored, {0.5, 1.5}, {0, 1}, whole},
        {lg_unary(g, LG_OP_SIGN, x), {-1, 1}, {-1, 1}, whole},
        {lg_unary(g, LG_OP_SIN, x), {1, 2}, {sin(1), 1}, {cos(2), cos(1)}},
        {lg_unary(g, LG_OP_TAN, x), {1, 2}, whole, whole},
        {lg_binary(g, LG_OP_ATAN2, x, lg_constant(g, -1)), {-1, 1}, {-acos(-1), acos(-1)}, whole},
        {lg_binary(g, LG_OP_ATAN2, x, LG_ONE), {-1, 1}, {-atan(1), atan(1)}, {0.5, 1}},
        {wall, {-2000, 2000}, {0, 1}, {-0.25, 0}},
        {wall, {1000, 2000}, {0, 0}, {0, 0}},
        {lg_unary(g, LG_OP_LOG, sum), {700, 900}, {700, 900}, {1, 1}},
        {lg_div(g, LG_ONE, lg_unary(g, LG_OP_COSH, x)), {0, 900}, {0, 1}, {-1, 0}},
        {lg_binary(g, LG_OP_HYPOT, x, lg_constant(g, 4)), {-3, 3}, {4, 5}, {-0.75, 0.75}},
        {lg_unary(g, LG_OP_ACOSH, x), {0, 1.25}, {0, log(2)}, {4.0 / 3, INFINITY}},
        {lg_call(g, lg_graph_function(g, &opaque), (lg_expr[]){x, x, x}), {0, 1}, whole, whole},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        lg_tape *tape = lg_tape_new(g, 1, &cases[k].e);
        CHECK(tape);
        lg_enclosure result;
        enclose(g, tape, &(lg_enclosure){cases[k].x, {1, 1}}, &result);
        CHECK(near(result.value, cases[k].value));
        CHECK(isnan(result.value.lo) || near(result.slope, cases[k].slope));
        lg_tape_free(tape);
    }
}

int main(int argc, char **argv)
{
    lg_graph graph;
    lg_expr variables[VARIABLES];
    CHECK(lg_graph_init(&graph) == LG_OK);
    for (int k = 0; k < VARIABLES; k++) {
        variables[k] = lg_graph_variable(&graph, LG_POSITION, "x", k);
    }
    test_known_bounds(&graph, variables[0]);
    test_random_expressions(&graph, variables, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20000);
    check_graph(&graph);
    lg_graph_release(&graph);
    return 0;
}
