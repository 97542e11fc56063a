/* As with m:value, what the script gave is enough for most expressions, even in an unfinished
 * model. For any other, the model starts anew at each row. */
#include "initial/scan.h"

#include "expr/walk.h"
#include "initial/initial.h"
#include "model/value.h"

#include <math.h>

enum { ROWS_BETWEEN_POLLS = 256 };

typedef struct model_scan {
    lg_model *model;
    const lg_scan_columns *over;
    int count;
    double *values;
    lg_pool pool;
} model_scan;

static int column_of(const model_scan *s, lg_expr variable)
{
    for (int k = 0; k < s->over->count; k++) {
        if (s->over->variables[k] == variable) {
            return k;
        }
    }
    return LG_NONE;
}

static int poll(const model_scan *s, int row)
{
    return row % ROWS_BETWEEN_POLLS == 0 ? lg_analysis_poll(s->model, (double)row / s->over->length)
                                         : LG_OK;
}

static lg_expr given_unless_scanned(lg_graph *graph, void *context, lg_expr e)
{
    const model_scan *s = context;
    return column_of(s, e) == LG_NONE ? lg_given_value(graph, s->model, e) : e;
}

/* Sets *done, unless the tape reads more than the columns. */
static int scan_tape(model_scan *s, const lg_tape *tape, bool *done)
{
    int inputs = lg_tape_input_count(tape);
    lg_place *places = LG_TAKE(&s->pool, lg_place, inputs);
    double *row = LG_TAKE(&s->pool, double, s->over->count + lg_tape_scratch(tape));
    LG_NEED_MEMORY(&s->model->error, !s->pool.failed);
    for (int k = 0; k < inputs; k++) {
        int column = column_of(s, lg_tape_inputs(tape)[k]);
        if (column == LG_NONE) {
            return LG_OK;
        }
        places[k] = lg_place_in(0, column);
    }
    *done = true;
    for (int i = 0; i < s->over->length; i++) {
        LG_TRY(poll(s, i));
        for (int k = 0; k < s->over->count; k++) {
            row[k] = s->over->columns[k][i];
        }
        lg_tape_run(tape, places, &row, s->values + (size_t)i * s->count, row + s->over->count);
    }
    return LG_OK;
}

static int scan_given(model_scan *s, const lg_expr *expressions, bool *done)
{
    lg_graph *graph = &s->model->graph;
    lg_expr *copies = LG_TAKE(&s->pool, lg_expr, s->count);
    LG_NEED_MEMORY(&s->model->error, copies);
    for (int i = 0; i < s->count; i++) {
        copies[i] = expressions[i];
    }
    lg_graph_mark(graph);
    for (int pass = 0; pass < LG_DEEPEST_DEFINITION; pass++) {
        lg_rewrite(graph, s->count, copies, LG_ANY_VARIABLE, given_unless_scanned, s);
    }
    lg_tape *tape = lg_tape_new(graph, s->count, copies);
    int status = lg_graph_check(graph, &s->model->error);
    lg_graph_rewind(graph);
    status = status == LG_OK ? scan_tape(s, tape, done) : status;
    lg_tape_free(tape);
    return status;
}

static int read_row(model_scan *s, lg_motion *motion, const lg_output *output, lg_write *writes,
                    int row)
{
    double time = 0;
    int count = 0;
    for (int k = 0; k < s->over->count; k++) {
        if (s->over->variables[k] == s->model->time) {
            time = s->over->columns[k][row];
        } else {
            writes[count++].value = s->over->columns[k][row];
        }
    }
    LG_TRY(lg_motion_begin(motion, count, writes));
    return lg_motion_read(motion, output, time, motion->y, s->values + (size_t)row * s->count);
}

/* It fails if every row does. A motion that has failed may be in any state, so it is made anew. */
static int scan_starts(model_scan *s, lg_initial_state *state, const lg_output *output)
{
    lg_write *writes = LG_TAKE(&s->pool, lg_write, s->over->count), *next = writes;
    LG_NEED_MEMORY(&s->model->error, writes);
    for (int k = 0; k < s->over->count; k++) {
        lg_expr variable = s->over->variables[k];
        if (variable != s->model->time) {
            LG_TRY(lg_plan_settable(state->setup.plan, variable, &next++->place));
        }
    }
    state->motion.listener = (lg_listener){0};
    for (int i = 0, failed = 0; i < s->over->length; i++) {
        LG_TRY(poll(s, i));
        int status = read_row(s, &state->motion, output, writes, i);
        if (status == LG_OK) {
            continue;
        }
        if (status == LG_NO_MEMORY || status == LG_INTERRUPTED || ++failed == s->over->length) {
            return lg_initial_report(state, status);
        }
        for (int k = 0; k < s->count; k++) {
            s->values[(size_t)i * s->count + k] = NAN;
        }
        lg_motion_release(&state->motion);
        LG_TRY(lg_initial_report(state, lg_motion_init(&state->motion, &state->setup)));
    }
    return LG_OK;
}

static int scan_solved(model_scan *s, const lg_expr *expressions)
{
    lg_initial_state state;
    lg_output output = {0};
    int status = lg_initial_open(&state, s->model, NULL, 0);
    if (status == LG_OK) {
        status = lg_output_init(&output, state.motion.system, s->count, expressions);
    }
    status = status == LG_OK ? scan_starts(s, &state, &output) : status;
    lg_output_release(&output);
    lg_initial_close(&state);
    return status;
}

int lg_model_scan(lg_model *model, int count, const lg_expr *expressions,
                  const lg_scan_columns *over, double *values)
{
    LG_TRY(lg_check_expressions(model, count, expressions));
    bool poses = false;
    lg_model_store_pose(model);
    for (int k = 0; k < over->count; k++) {
        poses |= lg_joint_variable(model, over->variables[k]) != LG_NONE;
        if (!lg_variable_kind(model, over->variables[k])) {
            return LG_REFUSE(model, "with no run, each axis must be a variable, such as a "
                                    "coordinate, a velocity or a parameter");
        }
    }
    model_scan s = {.model = model, .over = over, .count = count};
    s.values = values;
    bool done = false;
    int status = poses ? LG_OK : scan_given(&s, expressions, &done);
    status = status == LG_OK && !done ? scan_solved(&s, expressions) : status;
    lg_pool_clear(&s.pool);
    return status;
}
