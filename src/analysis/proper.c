#include "analysis/proper.h"

#include "expr/print.h"
#include "expr/walk.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_QUOTE = 80 };
/* A sum below this fraction of its terms is zero. */
static const double CANCELLED = 1e-12;

/* Warns with "<before>'<e>'<between>'<input>'<after>". */
static void warn(const lg_model *model, const char *before, lg_expr e, const char *between,
                 lg_expr input, const char *after)
{
    lg_text text = {0};
    lg_print(&model->graph, e, LG_NOTATION_TEXT, LONGEST_QUOTE, &text);
    lg_model_warn(model, "%s'%s'%s'%.80s'%s", before, lg_text_string(&text), between,
                  lg_variable_of(&model->graph, input)->name, after);
    lg_text_free(&text);
}

/* first + row . column, where the column's entries lie `stride` apart. */
static double add_product(double first, int count, const double *row, const double *column,
                          size_t stride)
{
    double sum = first, gross = fabs(first);
    for (int i = 0; i < count; i++) {
        sum += row[i] * column[i * stride];
        gross += fabs(row[i] * column[i * stride]);
    }
    return fabs(sum) <= CANCELLED * gross ? 0 : sum;
}

void lg_make_proper(lg_tangent *tangent, const lg_improper *m, const lg_expr *states, double *shift,
                    double *b, double *d)
{
    const lg_model *model = tangent->state.setup.model;
    const lg_linear_options *options = m->options;
    size_t n = (size_t)m->count, inputs = (size_t)options->input_count;
    size_t wide = LG_INPUT_ORDERS * inputs;
    for (size_t k = 0; k < inputs; k++) {
        const double *b0 = m->b + k, *b1 = b0 + inputs, *b2 = b1 + inputs;
        for (size_t i = 0; i < n; i++) {
            shift[i * inputs + k] = add_product(b1[i * wide], m->count, m->a + i * n, b2, wide);
            if (b2[i * wide] != 0) {
                warn(model, "the state ", states[i], " is taken less its share of the rate of ",
                     options->inputs[k], ", which `states` cannot show; read it as an output");
            } else if (shift[i * inputs + k] != 0 && options->state_count > 0) {
                warn(model, "the state ", states[i], " jumps with the input ", options->inputs[k],
                     ", so it is taken less that share; see `states`, or read it as an output");
            }
        }
        for (size_t i = 0; i < n; i++) {
            b[i * inputs + k] =
                add_product(b0[i * wide], m->count, m->a + i * n, shift + k, inputs);
        }
        for (size_t i = 0; i < (size_t)options->output_count; i++) {
            const double *c = m->c + i * n, *row = m->d + i * wide + k;
            d[i * inputs + k] = add_product(row[0], m->count, c, shift + k, inputs);
            if (add_product(row[inputs], m->count, c, b2, wide) != 0 || row[2 * inputs] != 0) {
                warn(model, "the output ", options->outputs[i], " also follows the rate of ",
                     options->inputs[k],
                     ", which C and D leave out; drive the model by that rate instead");
            }
        }
    }
}

/* The first input that moves a parameter in e, or LG_NONE. `held` is scratch. */
static int find_input(const lg_tangent *tangent, int input_count, lg_expr e, lg_ints *held)
{
    const lg_system *system = tangent->state.motion.system;
    lg_graph *graph = &system->model->graph;
    held->count = 0;
    lg_list_variables(graph, 1, &e, LG_PARAMETER, held);
    for (int i = 0; i < held->count; i++) {
        lg_place place = system->places.at[graph->nodes.at[held->at[i]].variable];
        int index = lg_place_index(place) - LG_DATA_PARAMETERS;
        for (int k = 0; k < input_count && place != LG_NONE; k++) {
            if (tangent->directions[k]
                    .change[lg_variation_parameter(&tangent->variation, index, 0)] != 0) {
                return k;
            }
        }
    }
    return LG_NONE;
}

int lg_warn_of_lost_rates(lg_tangent *tangent, const lg_linear_options *options)
{
    lg_model *model = tangent->state.setup.model;
    lg_ints held = {0};
    lg_walk outputs = {0};
    int input = LG_NONE, status = LG_OK;
    for (int i = 0; i < model->rated.count && input == LG_NONE && status == LG_OK; i++) {
        input = find_input(tangent, options->input_count, model->rated.at[i], &held);
        if (input != LG_NONE) {
            warn(model, "lg.ddt of ", model->rated.at[i], " has left out the rate of the input ",
                 options->inputs[input], "; use a coordinate there, and constrain it to the input");
        }
        status = lg_analysis_poll(model, 0.5);
    }
    lg_walk_collect(&model->graph, &outputs, options->output_count, options->outputs, LG_VELOCITY);
    for (int i = 0; i < model->dampers.count; i++) {
        const lg_damper *damper = &model->dampers.at[i];
        lg_walk_resume(&model->graph, &outputs);
        input = lg_walk_find(&model->graph, &outputs, damper->rate) == LG_NONE
                    ? LG_NONE
                    : find_input(tangent, options->input_count, damper->length, &held);
        if (input != LG_NONE) {
            lg_model_warn(
                model, "the tension of '%s' also follows the rate of '%s', which C and D leave out",
                model->parts.at[damper->part].name,
                lg_variable_of(&model->graph, options->inputs[input])->name);
        }
    }
    free(held.at);
    lg_walk_free(&outputs);
    return status == LG_OK ? lg_graph_check(&model->graph, &model->error) : status;
}
