/* lg.sensitivity. Each is a variable of its own, whose value only a run can give. */
#include "model/value.h"

#include "expr/print.h"

#include <stdlib.h>

enum { LONGEST_NAME = 200 };

static lg_expr add(lg_model *model, lg_expr e, lg_expr unknown)
{
    lg_text name = {0};
    lg_text_add(&name, "sensitivity(");
    lg_print(&model->graph, e, LG_NOTATION_TEXT, LONGEST_NAME, &name);
    lg_text_add(&name, ", ");
    lg_print_labelled(model, unknown, false, LONGEST_NAME, &name);
    lg_text_add(&name, ")");
    lg_sensitivity made = {.e = e, .unknown = unknown, .slot = model->sensitivities.count};
    made.variable = name.failed ? lg_graph_no_memory(&model->graph)
                                : lg_graph_variable(&model->graph, LG_SENSITIVITY,
                                                    lg_text_string(&name), LG_NONE);
    lg_text_free(&name);
    return made.variable == LG_ZERO || LG_PUSH(model->sensitivities, made)
               ? made.variable
               : lg_graph_no_memory(&model->graph);
}

lg_expr lg_sensitivity_make(lg_model *model, lg_expr e, lg_expr unknown)
{
    for (int i = 0; i < model->sensitivities.count; i++) {
        if (model->sensitivities.at[i].e == e && model->sensitivities.at[i].unknown == unknown) {
            return model->sensitivities.at[i].variable;
        }
    }
    return lg_is_constant(&model->graph, e) ? LG_ZERO : add(model, e, unknown);
}

/* They are in the order of their variables, with which they begin. */
lg_sensitivity lg_sensitivity_of(const lg_model *model, lg_expr variable)
{
    const lg_sensitivity *found =
        bsearch(&variable, model->sensitivities.at, (size_t)model->sensitivities.count,
                sizeof *found, lg_compare_ints);
    LG_ASSERT(found);
    return *found;
}

int lg_refuse_sensitivity(lg_error *error)
{
    return LG_FAIL(error, LG_INVALID,
                   "a sensitivity is read from a finished run or by a sweep's measure; it cannot "
                   "enter the model, its actions or its analyses");
}
