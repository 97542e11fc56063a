/* The conditions of symmetry.h are identities, so they are tried at scattered states. Each
 * generator gives a column of numbers, and a column that is a sum of earlier ones gives a momentum.
 */
#include "formulas/conserved.h"

#include "base/random.h"
#include "derive/lagrange.h"
#include "initial/initial.h"
#include "linear/vector.h"
#include "model/formulas.h"
#include "model/value.h"

#include <stdio.h>
#include <stdlib.h>

/* A sum vanishes if it is below this part of its terms, which leaves room for the rounding of a
 * long formula. */
static const double VANISHING = 1e-12;
/* There are so many states more than generators. A part's rows may use up half of those. */
enum { SPARE_STATES = 16, MOST_JOINT_ROWS = SPARE_STATES / 2 };

typedef struct trial {
    lg_model *model;
    lg_symmetry symmetry;
    int states;
    size_t height;          /* of a column: by condition, then by state */
    double *values, *sizes; /* column by column; the sizes are those of the terms */
    double *rows;           /* by row, then by state */
    double *start;          /* by variable of the graph: its initial value, or 0 */
    lg_expr energy;         /* or LG_NONE if it cannot be kept */
    uint64_t seed;
    lg_pool pool;
} trial;

/* By variable of the graph: parameters and flags as they are, and anything else at random. A state
 * that is `near` has the sizes of the initial one. What starts at zero has no size, so in every
 * other state it takes that of the last variable of its kind. Every third state leaves a
 * velocity of zero as it is. */
static void scatter(trial *t, int state, bool near, double *inputs)
{
    lg_graph *graph = &t->model->graph;
    double position = 1, velocity = 1;
    for (int n = 0; n < 2 * graph->variables.count; n++) { /* twice, for the first to have a last */
        int i = n % graph->variables.count;
        lg_kind kind = graph->variables.at[i].kind;
        double start = t->start[i], other = 1;
        double *size = kind == LG_POSITION ? &position : kind == LG_VELOCITY ? &velocity : &other;
        if (!(kind & LG_MOVING)) {
            inputs[i] = start;
        } else if (near && start != 0) {
            inputs[i] = start * (1 + lg_random(&t->seed) / 4);
            *size = state % 2 ? fabs(start) : 1;
        } else {
            bool rests = near && kind == LG_VELOCITY && state % 3 == 0;
            inputs[i] = rests ? 0 : (near ? *size / 2 : 2) * lg_random(&t->seed);
        }
    }
    for (int r = 0; r < t->model->rotations.count; r++) {
        double *q[4], squares = 0;
        for (int k = 0; k < 4; k++) {
            q[k] = &inputs[graph->nodes.at[t->model->rotations.at[r].quaternion[k]].variable];
            squares += *q[k] * *q[k];
        }
        for (int k = 0; k < 4; k++) {
            *q[k] /= sqrt(squares);
        }
    }
}

/* `outputs` has the entries, then the size of each, and then the rows. The literal entries come
 * from a near state, and say nothing if they have no value there. */
static void record(trial *t, int state, bool near, const double *outputs)
{
    const lg_symmetry *s = &t->symmetry;
    int count = s->entries.count;
    for (int i = 0; i < count; i++) {
        bool is_literal = i >= count - s->count;
        double value = outputs[i], size = outputs[count + i];
        if (is_literal != near || (near && !(isfinite(value) && isnormal(VANISHING * size)))) {
            continue;
        }
        size_t at = i % s->count * t->height + (size_t)(i / s->count) * t->states + state;
        t->values[at] = value;
        t->sizes[at] = size;
    }
    for (int r = 0; r < s->rows.count && !near; r++) {
        t->rows[(size_t)r * t->states + state] = outputs[2 * count + r];
    }
}

static int run_states(trial *t, const lg_tape *tape)
{
    lg_graph *graph = &t->model->graph;
    int count = lg_tape_input_count(tape);
    lg_place *places = LG_TAKE(&t->pool, lg_place, count);
    double *inputs = LG_TAKE(&t->pool, double, graph->variables.count);
    t->start = LG_TAKE(&t->pool, double, graph->variables.count);
    double *outputs = LG_TAKE(&t->pool, double, lg_tape_output_count(tape));
    double *scratch = LG_TAKE(&t->pool, double, lg_tape_scratch(tape));
    LG_NEED_MEMORY(&t->model->error, !t->pool.failed);
    for (int k = 0; k < count; k++) {
        lg_expr e = lg_tape_inputs(tape)[k];
        int index = graph->nodes.at[e].variable;
        places[k] = lg_place_in(0, index);
        double start = lg_present_value(graph, lg_given_value(graph, t->model, e));
        t->start[index] = isnan(start) && lg_depends(graph, e, LG_MOVING) ? 0 : start;
    }
    for (int state = 0; state < t->states; state++) {
        LG_TRY(lg_analysis_poll(t->model, (double)state / t->states));
        for (int near = 0; near <= 1; near++) {
            scatter(t, state, near, inputs);
            lg_tape_run(tape, places, &inputs, outputs, scratch);
            record(t, state, near, outputs);
        }
    }
    return LG_OK;
}

static int fill_columns(trial *t)
{
    const lg_symmetry *s = &t->symmetry;
    lg_graph *graph = &t->model->graph;
    int count = s->entries.count;
    t->states = s->count + SPARE_STATES;
    t->height = (size_t)s->conditions.count * t->states;
    t->values = LG_TAKE(&t->pool, double, t->height * s->count);
    t->sizes = LG_TAKE(&t->pool, double, t->height * s->count);
    t->rows = LG_TAKE(&t->pool, double, (size_t)s->rows.count * t->states);
    lg_expr *outputs = LG_TAKE(&t->pool, lg_expr, 2 * count + s->rows.count);
    LG_NEED_MEMORY(&t->model->error, !t->pool.failed);
    for (int i = 0; i < count; i++) {
        outputs[i] = s->entries.at[i];
        outputs[count + i] = lg_magnitude(graph, outputs[i]);
    }
    for (int r = 0; r < s->rows.count; r++) {
        outputs[2 * count + r] = s->rows.at[r];
    }
    lg_tape *tape = lg_tape_new(graph, 2 * count + s->rows.count, outputs);
    int status = lg_graph_check(graph, &t->model->error);
    status = status == LG_OK ? run_states(t, tape) : status;
    lg_tape_free(tape);
    return status;
}

/* Takes from v its part along b, and returns the multiple of b that this was. */
static double remove_along(size_t length, double *v, const double *b)
{
    double squares = lg_dot((int)length, b, b),
           multiple = squares > 0 ? lg_dot((int)length, v, b) / squares : 0;
    for (size_t i = 0; i < length; i++) {
        v[i] -= multiple * b[i];
    }
    return multiple;
}

/* Makes the rows of one part orthogonal. Those that repeat others become zero. */
static void separate_rows(const trial *t, double *rows, int count)
{
    size_t n = (size_t)t->states;
    for (int r = 0; r < count; r++) {
        double *row = rows + r * n, before = lg_dot((int)n, row, row);
        for (int k = 0; k < r; k++) {
            remove_along(n, row, rows + k * n);
        }
        if (!(lg_dot((int)n, row, row) > VANISHING * before)) {
            memset(row, 0, n * sizeof *row);
        }
    }
}

/* Takes the multiples of a part's rows out of a condition, and scales it to a size of one. */
static void reduce_condition(const trial *t, int c)
{
    const lg_symmetry *s = &t->symmetry;
    lg_condition condition = s->conditions.at[c];
    size_t n = (size_t)t->states;
    int count = condition.row_count <= MOST_JOINT_ROWS ? condition.row_count : 0;
    double *rows = t->rows + condition.first_row * n, greatest = DBL_MIN;
    separate_rows(t, rows, count);
    for (int g = 0; g < s->count; g++) {
        double *values = t->values + g * t->height + c * n,
               *sizes = t->sizes + (values - t->values);
        double size = sqrt(lg_dot((int)n, sizes, sizes));
        for (int r = 0; r < count; r++) {
            remove_along(n, values, rows + r * n);
        }
        for (size_t i = 0; i < n; i++) {
            sizes[i] = count > 0 ? size : sizes[i];
            values[i] = fabs(values[i]) <= VANISHING * sizes[i] ? 0 : values[i];
            greatest = fmax(fabs(values[i]), greatest);
        }
    }
    for (size_t i = 0; i < n * s->count; i++) {
        size_t at = i / n * t->height + c * n + i % n;
        t->values[at] /= greatest;
        t->sizes[at] /= greatest;
    }
}

/* Drops the weights that are rounding, and tells whether the sum of the columns vanishes. */
static bool sum_vanishes(const trial *t, int last, double *weights)
{
    const double *own = t->values + last * t->height;
    for (int g = 0; g < last; g++) {
        const double *column = t->values + g * t->height;
        double share = weights[g] * weights[g] * lg_dot((int)t->height, column, column);
        weights[g] =
            share > 1e4 * VANISHING * VANISHING * lg_dot((int)t->height, own, own) ? weights[g] : 0;
    }
    for (size_t i = 0; i < t->height; i++) {
        double sum = 0, size = 0;
        for (int g = 0; g <= last; g++) {
            sum += weights[g] != 0 ? weights[g] * t->values[g * t->height + i] : 0;
            size += weights[g] != 0 ? fabs(weights[g]) * t->sizes[g * t->height + i] : 0;
        }
        if (!(fabs(sum) <= VANISHING * size)) {
            return false;
        }
    }
    return true;
}

/* The nearest number of few digits, if there is one within rounding. */
static double snapped(double weight)
{
    double near = round(weight * 1e6) / 1e6;
    return fabs(near - weight) <= VANISHING * fabs(weight) ? near : weight;
}

static void write_name(const lg_symmetry *s, int last, const double *weights, char *name)
{
    lg_text text = {0};
    for (int g = last; g >= 0; g--) {
        if (weights[g] != 0) {
            lg_text_add(&text, g == last ? "" : weights[g] < 0 ? " - " : " + ");
            if (fabs(weights[g]) != 1) {
                lg_text_format(&text, "%.6g*", fabs(weights[g]));
            }
            lg_text_add(&text, s->names[g]);
        }
    }
    bool fits = text.chars.count < LG_GENERATOR_NAME;
    (void)snprintf(name, LG_GENERATOR_NAME, "%.*s%s", fits ? LG_GENERATOR_NAME : 80,
                   lg_text_string(&text), fits ? "" : " ...");
    lg_text_free(&text);
}

static void add_momentum(const trial *t, const lg_partials *momenta, int last, double *weights,
                         lg_conserved *kept)
{
    const lg_symmetry *s = &t->symmetry;
    lg_graph *graph = &t->model->graph;
    bool has_energy = last == s->count - 1;
    lg_expr sum = has_energy ? t->energy : LG_ZERO;
    for (int g = 0; g < last; g++) {
        weights[g] = snapped(weights[g]);
    }
    for (int i = 0; i < momenta->count; i++) {
        lg_expr xi = LG_ZERO;
        int k = s->first_shift[lg_velocity_index(s->system, momenta->at[i].variable)];
        for (; k != LG_NONE; k = s->shifts.at[k].next) {
            lg_shift one = s->shifts.at[k];
            xi = lg_add(graph, xi, lg_scale(graph, weights[one.generator], one.xi));
        }
        sum = lg_add(graph, sum, lg_mul(graph, momenta->at[i].value, xi));
    }
    if (has_energy || !lg_is_constant(graph, sum)) {
        int at = has_energy ? 0 : kept->count; /* the energy is found last, and listed first */
        memmove(kept->at + at + 1, kept->at + at, (size_t)(kept->count++ - at) * sizeof *kept->at);
        write_name(s, last, weights, kept->at[at].name);
        kept->at[at].expression = sum;
    }
}

/* Gram and Schmidt's process, twice over. Row g of `sums` has the weights of the columns in what is
 * left of column g. */
static int find_momenta(trial *t, const lg_partials *momenta, lg_conserved *kept)
{
    size_t count = (size_t)t->symmetry.count;
    double *left = LG_TAKE(&t->pool, double, t->height *count);
    double *sums = LG_TAKE(&t->pool, double, count *(count + 1)), *weights = sums + count * count;
    LG_NEED_MEMORY(&t->model->error, !t->pool.failed);
    for (int c = 0; c < t->symmetry.conditions.count; c++) {
        reduce_condition(t, c);
    }
    for (size_t g = 0; g < count - (t->energy == LG_NONE); g++) {
        double *column = left + g * t->height, *sum = sums + g * count;
        LG_TRY(lg_analysis_poll(t->model, (double)g / (double)count));
        memcpy(column, t->values + g * t->height, t->height * sizeof *column);
        sum[g] = 1;
        for (size_t k = 0; k < 2 * g; k++) {
            double multiple = remove_along(t->height, column, left + k % g * t->height);
            for (size_t i = 0; i < g; i++) {
                sum[i] -= multiple * sums[k % g * count + i];
            }
        }
        lg_copy((int)count, weights, sum);
        if (sum_vanishes(t, (int)g, weights)) {
            memset(column, 0, t->height * sizeof *column);
            add_momentum(t, momenta, (int)g, weights, kept);
        }
    }
    return LG_OK;
}

/* Whether an action may change more than a state, which the conditions leave arbitrary. */
static bool disturbs(const lg_model *model, int part, const lg_action *action)
{
    bool changes = action->function || action->enable_count + action->disable_count > 0;
    for (int i = 0; i < action->set_count; i++) {
        changes |= !lg_depends(&model->graph, action->set[i].variable, LG_STATE);
    }
    return changes && model->parts.at[part].enabled && !model->parts.at[part].removed;
}

/* The first part with such an action, or LG_NONE. */
static int find_disturbance(const lg_model *model)
{
    for (int k = 0; k < model->events.count; k++) {
        if (disturbs(model, model->events.at[k].part, &model->events.at[k].action)) {
            return model->events.at[k].part;
        }
    }
    for (int k = 0; k < model->interfaces.count; k++) {
        if (disturbs(model, model->interfaces.at[k].part, &model->interfaces.at[k].action)) {
            return model->interfaces.at[k].part;
        }
    }
    return LG_NONE;
}

static int find_all(trial *t, lg_expr lagrangian, lg_conserved *kept)
{
    lg_graph *graph = &t->model->graph;
    lg_symmetry_derive(&t->symmetry);
    LG_TRY(lg_graph_check(graph, &t->model->error));
    LG_TRY(fill_columns(t));
    if (!t->symmetry.loses_energy && lagrangian != LG_ZERO) {
        lg_value energy;
        LG_TRY(lg_model_quantity(t->model, LG_QUANTITY_ENERGY, NULL, &energy));
        t->energy = energy.at[0].e;
    }
    lg_partials momenta = {0};
    lg_gradient(graph, 1, &lagrangian, NULL, LG_VELOCITY, &momenta);
    int status = find_momenta(t, &momenta, kept);
    free(momenta.at);
    return status;
}

int lg_model_conserved(lg_model *model, lg_conserved *kept)
{
    kept->count = 0;
    lg_model_store_pose(model);
    int part = find_disturbance(model);
    if (part != LG_NONE) {
        lg_model_warn(model,
                      "nothing is sure to be kept, since the action of '%s' may change it; "
                      "disable that to see what is kept between its firings",
                      model->parts.at[part].name);
        return LG_OK;
    }
    lg_expr lagrangian = lg_model_lagrangian(model);
    lg_system *system = NULL;
    LG_TRY(lg_system_new(model, &(lg_system_options){0}, &system));
    trial t = {.model = model, .symmetry.system = system, .energy = LG_NONE};
    int status = find_all(&t, lagrangian, kept);
    lg_symmetry_release(&t.symmetry);
    lg_pool_clear(&t.pool);
    lg_system_free(system);
    return lg_model_finish(model, status);
}
