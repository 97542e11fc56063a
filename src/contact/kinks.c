/* Scripted gaps and slips with abs, min, max, ifelse, sign or floor in them.
 *
 * Their rows keep the branch that each switch had when the contacts were settled, so that a step is
 * smooth, and a lasting contact ends where a switch changes. At the bottom of a valley two branches
 * bear at once: the one that was left stays on as the site's twin.
 */
#include "contact/state.h"

#include "expr/derive.h"
#include "expr/walk.h"

#include <stdlib.h>
#include <string.h>

/* A switch is passed by this part of the accuracy before a contact ends at it. */
static const double OVERRUN = 1e-3;

static lg_expr slope_of(lg_graph *graph, lg_expr e)
{
    lg_partials partials = {0};
    lg_expr sum = LG_ZERO;
    lg_gradient(graph, 1, &e, NULL, LG_POSITION, &partials);
    for (int k = 0; k < partials.count; k++) {
        sum = lg_add(graph, sum, lg_unary(graph, LG_OP_ABS, partials.at[k].value));
    }
    free(partials.at);
    return sum;
}

static lg_expr add_switch(lg_graph *g, lg_kinks *kinks, lg_op op, lg_expr x)
{
    lg_expr held = lg_graph_variable(g, LG_HELD, "held", LG_NONE);
    lg_expr out[LG_KINK_OUTPUTS] = {[LG_KINK_UPPER] = LG_ONE, [LG_KINK_SLOPE] = x};
    out[LG_KINK_LIVE] = op == LG_OP_SELECT ? lg_select(g, x, LG_ONE, LG_ZERO) : lg_unary(g, op, x);
    if (op == LG_OP_FLOOR) {
        out[LG_KINK_LOWER] = lg_sub(g, x, held);
        out[LG_KINK_UPPER] = lg_sub(g, LG_ONE, out[LG_KINK_LOWER]);
    } else {
        out[LG_KINK_LOWER] = lg_select(g, held, x, lg_neg(g, x));
        out[LG_KINK_UPPER] =
            op == LG_OP_SIGN ? lg_select(g, lg_mul(g, held, held), LG_ONE, x) : LG_ONE;
    }
    bool room = LG_PUSH(kinks->held, held);
    for (int k = 0; k < LG_KINK_OUTPUTS; k++) {
        room = room && LG_PUSH(kinks->outputs, out[k]);
    }
    return room ? held : lg_graph_fail(g, LG_NO_MEMORY, "out of memory");
}

static lg_expr hold_switch(lg_graph *g, void *kinks, lg_expr e)
{
    lg_op op = lg_op_of(g, e);
    bool switches = op == LG_OP_ABS || op == LG_OP_SIGN || op == LG_OP_FLOOR || op == LG_OP_MIN ||
                    op == LG_OP_MAX || op == LG_OP_SELECT;
    if (!switches || !lg_depends(g, e, LG_MOVING)) {
        return e;
    }
    lg_expr x = lg_operand(g, e, 0), a = x, b = lg_neg(g, x);
    if (op == LG_OP_SIGN || op == LG_OP_FLOOR) {
        return add_switch(g, kinks, op, x);
    }
    if (op == LG_OP_SELECT) {
        a = lg_operand(g, e, 1);
        b = lg_operand(g, e, 2);
    } else if (op != LG_OP_ABS) {
        b = lg_operand(g, e, 1);
        x = op == LG_OP_MAX ? lg_sub(g, a, b) : lg_sub(g, b, a);
    }
    return lg_depends(g, x, LG_MOVING) ? lg_select(g, add_switch(g, kinks, LG_OP_SELECT, x), a, b)
                                       : e;
}

void lg_kinks_hold(lg_kinks *kinks, lg_graph *graph, int count, lg_expr *expressions)
{
    lg_rewrite(graph, count, expressions, LG_SWITCHES, hold_switch, kinks);
    for (int k = 0; k + LG_KINK_OUTPUTS <= kinks->outputs.count; k += LG_KINK_OUTPUTS) {
        lg_expr *out = kinks->outputs.at + k;
        out[LG_KINK_MAGNITUDE] = lg_magnitude(graph, out[LG_KINK_SLOPE]);
        out[LG_KINK_SLOPE] = slope_of(graph, out[LG_KINK_SLOPE]);
    }
}

int lg_kinks_output(const lg_kinks *kinks, lg_output *output, const lg_system *system, int count,
                    const lg_expr *expressions)
{
    lg_model *model = system->model;
    output->tape = lg_tape_new(&model->graph, count, expressions);
    LG_TRY(lg_graph_check(&model->graph, &model->error));
    int inputs = lg_tape_input_count(output->tape);
    output->places = malloc(((size_t)inputs + 1) * sizeof *output->places);
    if (!output->places) {
        return lg_no_memory(&model->error);
    }
    for (int k = 0; k < inputs; k++) {
        lg_expr input = lg_tape_inputs(output->tape)[k];
        int held = lg_index_of(kinks->held.at, kinks->held.count, input);
        output->places[k] = held == LG_NONE ? lg_system_locate((void *)system, &model->graph, input)
                                            : lg_place_in(LG_BANK_BRANCH, held);
    }
    return lg_graph_check(&model->graph, &model->error);
}

static double *branches_of(const lg_contacts *contacts, int law, bool twin)
{
    const lg_law *own = &contacts->set->laws[law];
    return contacts->branches + own->first_branch + twin * own->form.switch_count;
}

void lg_kinks_look(const lg_contacts *contacts, lg_site site)
{
    contacts->dynamics->banks.at[LG_BANK_BRANCH] =
        branches_of(contacts, site.law, site.ball == LG_TWIN);
}

static const double *read_switches(const lg_contacts *contacts, lg_site site)
{
    const lg_output *output = &contacts->set->laws[site.law].form.switches;
    lg_kinks_look(contacts, site);
    lg_tape_run(output->tape, output->places, contacts->dynamics->banks.at, contacts->out,
                contacts->scratch);
    return contacts->out;
}

/* An inner switch settles a pass before the one that reads it. */
static void take_live_branches(const lg_contacts *contacts, int law)
{
    int count = contacts->set->laws[law].form.switch_count;
    double *branches = branches_of(contacts, law, false);
    bool changed = true;
    for (int pass = 0; changed && pass <= count; pass++) {
        const double *out = read_switches(contacts, (lg_site){law, LG_NONE, LG_NONE, 0});
        changed = false;
        for (int k = 0; k < count; k++) {
            double live = out[k * LG_KINK_OUTPUTS + LG_KINK_LIVE];
            changed |= live != branches[k] && !isnan(live);
            branches[k] = isnan(live) ? branches[k] : live;
        }
    }
}

int lg_kinks_advance(lg_contacts *contacts, int law)
{
    int count = contacts->set->laws[law].form.switch_count;
    size_t bytes = (size_t)count * sizeof(double);
    const lg_touch *own = lg_touches_find(contacts, (lg_site){law, LG_NONE, LG_NONE, 0});
    bool held = own && own->mode.hold != LG_HOLD_NONE;
    bool twin_held =
        !contacts->stepped && lg_touches_find(contacts, (lg_site){law, LG_NONE, LG_TWIN, 0});
    double *now = branches_of(contacts, law, false), *twin = now + count, *before = twin + count;
    memcpy(before, now, bytes);
    take_live_branches(contacts, law);
    if (held && memcmp(before, now, bytes) != 0) {
        memcpy(twin, before, bytes);
    } else if (!twin_held || memcmp(twin, now, bytes) == 0) {
        return 0;
    }
    return held + twin_held;
}

int lg_kinks_margins(const lg_contacts *contacts, lg_site site, double *values, double *slacks)
{
    int count = contacts->set->laws[site.law].form.switch_count;
    const double *out = values && count > 0 ? read_switches(contacts, site) : NULL;
    for (int k = 0; out && k < 2 * count; k++) {
        const double *own = out + k / 2 * LG_KINK_OUTPUTS;
        double size =
            own[LG_KINK_MAGNITUDE] + own[LG_KINK_SLOPE] * contacts->dynamics->scale.length;
        bool defined =
            isfinite(own[LG_KINK_LOWER + k % 2] + size); /* its branch may not be taken */
        slacks[k] = defined ? OVERRUN * contacts->accuracy * size : 0;
        values[k] = defined ? own[LG_KINK_LOWER + k % 2] + 4 * slacks[k] : 1;
    }
    return 2 * count;
}
