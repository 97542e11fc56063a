#include "contact/state.h"

#include "derive/switches.h"
#include "expr/derive.h"
#include "expr/walk.h"

#include <stdlib.h>
#include <string.h>

/* Scales how far past a switch a contact ends, as a fraction of the accuracy. */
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

static lg_expr add_switch(lg_graph *g, void *context, lg_expr live)
{
    lg_kinks *kinks = context;
    lg_op op = lg_op_of(g, live);
    lg_expr held = lg_graph_variable(g, LG_HELD, "held", LG_NONE), x = lg_operand(g, live, 0);
    lg_expr out[LG_KINK_OUTPUTS] = {[LG_KINK_LIVE] = live, [LG_KINK_SLOPE] = x};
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
    return room ? held : lg_graph_no_memory(g);
}

/* |x| becomes x or -x even at x = 0, since a gap with no gradient could carry no force. */
static lg_expr hold_switch(lg_graph *g, void *kinks, lg_expr e)
{
    if (lg_op_of(g, e) == LG_OP_ABS && lg_depends(g, e, LG_MOVING)) {
        lg_expr x = lg_operand(g, e, 0);
        return lg_select(g, add_switch(g, kinks, lg_select(g, x, LG_ONE, LG_ZERO)), x,
                         lg_neg(g, x));
    }
    return lg_switch_hold(g, e, add_switch, kinks);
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

static double *branches_of(const lg_contacts *contacts, int law, bool second)
{
    const lg_law *own = &contacts->set->laws[law];
    return contacts->branches.values + own->first_branch + second * own->kinematics.switch_count;
}

double *lg_kinks_branches(const lg_contacts *contacts, lg_site site)
{
    return branches_of(contacts, site.law, site.mate == LG_SECOND_BRANCH);
}

static const double *read_switches(const lg_contacts *contacts, lg_site site)
{
    lg_site_read(contacts, site, &contacts->set->laws[site.law].kinematics.switches,
                 contacts->points.out);
    return contacts->points.out;
}

/* A switch may contain another in its operand, so this repeats until none changes. */
static void take_live_branches(const lg_contacts *contacts, int law)
{
    int count = contacts->set->laws[law].kinematics.switch_count;
    double *branches = branches_of(contacts, law, false);
    bool changed = true;
    for (int pass = 0; changed && pass <= count; pass++) {
        const double *out = read_switches(contacts, lg_scripted_site(law));
        changed = false;
        for (int k = 0; k < count; k++) {
            double live = out[k * LG_KINK_OUTPUTS + LG_KINK_LIVE];
            changed |= live != branches[k] && !isnan(live);
            branches[k] = isnan(live) ? branches[k] : live;
        }
    }
}

/* Returns how many of the law's branches were in contact, or 0 if it has no second site. */
static int advance_law(lg_contacts *contacts, int law)
{
    int count = contacts->set->laws[law].kinematics.switch_count;
    size_t bytes = (size_t)count * sizeof(double);
    const lg_contact_point *own = lg_points_find(&contacts->points, lg_scripted_site(law));
    bool held = own && own->mode.state != LG_OPEN;
    bool second_held = !contacts->stepped && lg_points_find(&contacts->points, lg_second_site(law));
    double *now = branches_of(contacts, law, false), *second = now + count,
           *before = second + count;
    memcpy(before, now, bytes);
    take_live_branches(contacts, law);
    if (held && memcmp(before, now, bytes) != 0) {
        memcpy(second, before, bytes);
    } else if (!second_held || memcmp(second, now, bytes) == 0) {
        return 0;
    }
    return held + second_held;
}

void lg_kinks_advance(lg_contacts *contacts)
{
    const lg_contact_set *set = contacts->set;
    for (int law = 0; set->branch_count > 0 && law < set->law_count; law++) {
        contacts->branches.bearing[law] =
            set->laws[law].kinematics.switch_count > 0 ? advance_law(contacts, law) : 0;
    }
}

int lg_kinks_margins(const lg_contacts *contacts, lg_site site, double *values, double *slacks)
{
    int count = contacts->set->laws[site.law].kinematics.switch_count;
    const double *out = values && count > 0 ? read_switches(contacts, site) : NULL;
    for (int k = 0; out && k < 2 * count; k++) {
        const double *own = out + k / 2 * LG_KINK_OUTPUTS;
        double size =
            own[LG_KINK_MAGNITUDE] + own[LG_KINK_SLOPE] * contacts->dynamics->scale.length;
        bool defined =
            isfinite(own[LG_KINK_LOWER + k % 2] + size); /* may be NaN in a branch not taken */
        slacks[k] = defined ? OVERRUN * contacts->accuracy * size : 0;
        values[k] = defined ? own[LG_KINK_LOWER + k % 2] + 4 * slacks[k] : 1;
    }
    return 2 * count;
}
