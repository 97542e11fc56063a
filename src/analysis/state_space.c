#include "analysis/state_space.h"

#include "expr/derive.h"
#include "expr/print.h"
#include "linear/vector.h"

#include <stdlib.h>

enum { LONGEST_QUOTE = 80 };
/* A row may depend on unclaimed directions by this fraction of its size, as rounding error. */
static const double LEAK = 1e-9;

int lg_refuse_expression(lg_model *model, const char *before, lg_expr e, const char *after)
{
    lg_text text = {0};
    lg_print(&model->graph, e, LG_NOTATION_TEXT, LONGEST_QUOTE, &text);
    lg_error_format(&model->error, "%s'%s'%s", before, lg_text_string(&text), after);
    lg_text_free(&text);
    return LG_INVALID;
}

typedef struct response {
    lg_tangent *tangent;
    const lg_axes *axes;
    bool of_states;
    int count;
    const lg_expr *expressions;
    double *by_state, *by_input;
    lg_entries slopes, rate_slopes;
    lg_ints rates;
} response;

static int refuse_open(const response *r, int i, int direction)
{
    const lg_system *system = r->tangent->state.motion.system;
    int nv = system->velocities, column = r->tangent->directions[direction].origin;
    int position = column < nv ? system->position_of[column] : LG_NONE;
    bool is_turn = column < nv && position == LG_NONE;
    int entry = system->positions + column - (is_turn ? 0 : nv);
    lg_error after;
    lg_error_format(
        &after, " also depends on %s%s, which they leave free; name more states",
        is_turn ? "the turn along " : "",
        lg_system_name_variable(system, position == LG_NONE ? entry : position, &(lg_names){0}));
    return lg_refuse_expression(system->model,
                                r->of_states ? "the states do not close: the rate of "
                                             : "the states do not determine the outputs: ",
                                r->expressions[i], after.message);
}

static int fill_row(const response *r, int i)
{
    lg_tangent *tangent = r->tangent;
    const lg_axes *axes = r->axes;
    double *row = r->by_state + (size_t)i * axes->count, natural = 0;
    double *input_row = r->by_input + (size_t)i * axes->input_count;
    lg_tangent_load(tangent, &r->slopes, i);
    if (r->of_states) {
        natural = tangent->frequency * lg_tangent_size(tangent);
        lg_tangent_load(tangent, &r->rate_slopes, i);
    }
    for (int k = 0; k < axes->count; k++) {
        row[k] = lg_tangent_along(tangent, tangent->directions[axes->directions[k]].change);
    }
    for (int k = 0; k < axes->input_count; k++) {
        input_row[k] = lg_tangent_along(tangent, tangent->directions[k].change);
    }
    if (lg_first_not_finite(axes->count, row) >= 0 ||
        lg_first_not_finite(axes->input_count, input_row) >= 0) {
        return lg_refuse_expression(tangent->state.setup.model, r->of_states ? "the rate of " : "",
                                    r->expressions[i],
                                    " has no finite derivative at the initial state");
    }
    int open = lg_tangent_pivot(tangent, LEAK * (lg_tangent_size(tangent) + 1e-3 * natural));
    return open == LG_NONE ? LG_OK : refuse_open(r, i, open);
}

static int fill_rows(response *r)
{
    lg_model *model = r->tangent->state.setup.model;
    for (int i = 0; r->of_states && i < r->count; i++) {
        lg_expr rate = lg_ddt(&model->graph, r->expressions[i]);
        LG_NEED_MEMORY(&model->error, LG_PUSH(r->rates, rate));
    }
    LG_TRY(
        lg_variation_differentiate(&r->tangent->variation, r->count, r->expressions, &r->slopes));
    LG_TRY(lg_variation_differentiate(&r->tangent->variation, r->rates.count, r->rates.at,
                                      &r->rate_slopes));
    if (r->of_states && r->axes->input_count > 0) { /* a state x(q, v, u) gains x_u du/dt */
        lg_inputs_add_as_rates(&r->tangent->variation, &r->slopes, &r->rate_slopes);
        LG_NEED_MEMORY(&model->error, !r->rate_slopes.failed);
    }
    for (int i = 0; i < r->count; i++) {
        LG_TRY(lg_analysis_poll(model, 0.5 * i / r->count));
        LG_TRY(fill_row(r, i));
    }
    return LG_OK;
}

static int respond(response r)
{
    int status = fill_rows(&r);
    free(r.slopes.at);
    free(r.rate_slopes.at);
    free(r.rates.at);
    return status;
}

int lg_state_matrices(lg_tangent *tangent, const lg_axes *axes, double *a, double *b)
{
    return respond((response){.tangent = tangent,
                              .axes = axes,
                              .of_states = true,
                              .count = axes->count,
                              .expressions = axes->states,
                              .by_state = a,
                              .by_input = b});
}

int lg_output_matrices(lg_tangent *tangent, const lg_axes *axes, int count, const lg_expr *outputs,
                       double *c, double *d)
{
    return respond((response){.tangent = tangent,
                              .axes = axes,
                              .count = count,
                              .expressions = outputs,
                              .by_state = c,
                              .by_input = d});
}
