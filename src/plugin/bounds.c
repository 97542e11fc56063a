/* The mean value form (Moore, Kearfott and Cloud, Introduction to Interval Analysis):
 *
 *     f(X) lies in f(c) + sum over k of df/dx_k(X) (X_k - c_k),  with c the centre of the box X.
 */
#include "plugin/bounds.h"

#include "kernel/interval.h"
#include "kernel/tape.h"

#include <float.h>
#include <stdlib.h>

enum {
    MOST_SCRATCH = 512,    /* a tape's intervals are on the stack, so that threads can share it */
    ROUNDING_EPSILONS = 64 /* the error allowed to a plugin's function, which is not known */
};

struct lg_bounds {
    lg_tape *partials;
    int argument_of[LG_MAX_ARITY]; /* by the tape's input */
};

lg_bounds *lg_bounds_new(lg_graph *graph, int count, const lg_expr *arguments,
                         const lg_expr *partials)
{
    bool possible = graph->functions.count == 0;
    for (int k = 0; k < count; k++) {
        possible = possible && partials[k] != LG_NONE;
    }
    if (!possible) {
        return NULL;
    }
    lg_bounds *bounds = calloc(1, sizeof *bounds);
    if (!bounds) {
        lg_graph_no_memory(graph);
        return NULL;
    }
    bounds->partials = lg_tape_new(graph, count, partials);
    if (!bounds->partials || lg_tape_scratch(bounds->partials) > MOST_SCRATCH) {
        lg_bounds_free(bounds);
        return NULL;
    }
    for (int i = 0; i < lg_tape_input_count(bounds->partials); i++) {
        while (arguments[bounds->argument_of[i]] != lg_tape_inputs(bounds->partials)[i]) {
            bounds->argument_of[i]++;
        }
    }
    return bounds;
}

void lg_bounds_free(lg_bounds *bounds)
{
    if (bounds) {
        lg_tape_free(bounds->partials);
        free(bounds);
    }
}

static void enclose_partials(const lg_bounds *bounds, const lg_interval *box, lg_interval *partials)
{
    lg_enclosure inputs[LG_MAX_ARITY], outputs[LG_MAX_ARITY], scratch[MOST_SCRATCH];
    for (int i = 0; i < lg_tape_input_count(bounds->partials); i++) {
        inputs[i] = (lg_enclosure){.value = box[bounds->argument_of[i]]};
    }
    lg_tape_enclose(bounds->partials, inputs, outputs, scratch);
    for (int k = 0; k < lg_tape_output_count(bounds->partials); k++) {
        partials[k] = lg_interval_undefined(outputs[k].value) ? LG_WHOLE_LINE : outputs[k].value;
    }
}

/* The function at the point that lies a share of the way along the box's diagonal. */
static double along_diagonal(const lg_plugin_function *function, const lg_interval *box,
                             double share)
{
    double point[LG_MAX_ARITY];
    for (int k = 0; k < function->argument_count; k++) {
        point[k] = box[k].lo + share * (box[k].hi - box[k].lo);
    }
    return function->evaluate(function->data, point);
}

void lg_bounds_enclose(const lg_bounds *bounds, const lg_plugin_function *function,
                       const lg_interval *box, lg_interval *value, lg_interval *partials)
{
    enclose_partials(bounds, box, partials);
    double reach = 0, size = 0;
    for (int k = 0; k < function->argument_count; k++) {
        size += box[k].hi - box[k].lo;
        if (box[k].lo < box[k].hi) {
            reach += lg_interval_abs(partials[k]).hi * (box[k].hi - box[k].lo) / 2;
        }
    }
    double first = along_diagonal(function, box, 0), last = along_diagonal(function, box, 1);
    double centre = along_diagonal(function, box, 0.5);
    *value = LG_WHOLE_LINE;
    if (!isfinite(first + centre + last + reach)) {
        if (isnan(first) && isnan(centre) && isnan(last) && isfinite(size)) {
            *value = (lg_interval){NAN, NAN};
        }
        return;
    }
    *value = lg_interval_hull((lg_interval){centre - reach, centre + reach},
                              lg_interval_between(first, last));
    /* Corners beyond that reach show a jump, of which the derivatives know nothing. */
    double rounding = ROUNDING_EPSILONS * DBL_EPSILON * (fabs(centre) + reach);
    if (lg_larger(fabs(first - centre), fabs(last - centre)) > 2 * reach + rounding) {
        for (int k = 0; k < function->argument_count; k++) {
            partials[k] = LG_WHOLE_LINE;
        }
    }
}
