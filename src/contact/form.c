/* Deriving the tapes of a site: from a script's gap and slip, or from the geometry of a ball
 * against a feature, written once on stand-in bodies in a graph of its own. */
#include "contact/set.h"

#include "expr/derive.h"

#include <stddef.h>
#include <stdlib.h>

typedef struct triple {
    lg_expr at[3];
} triple;

typedef struct sketch {
    lg_expr gap;
    triple point;
    int slips;
    lg_expr rate[LG_SITE_ROWS], gamma[LG_SITE_ROWS];
    lg_partials gradient[LG_SITE_ROWS];
    lg_ints velocities, outputs;
    lg_kinks kinks;
} sketch;

static void sketch_release(sketch *s)
{
    for (int r = 0; r < LG_SITE_ROWS; r++) {
        free(s->gradient[r].at);
    }
    free(s->velocities.at);
    free(s->outputs.at);
    free(s->kinks.held.at);
    free(s->kinks.outputs.at);
}

/* Lists the velocities that any row holds, and the outputs of the `rows` tape. */
static bool lay_out(sketch *s, lg_graph *graph)
{
    for (int r = 0; r <= s->slips; r++) {
        for (int k = 0; k < s->gradient[r].count; k++) {
            lg_expr velocity = s->gradient[r].at[k].variable;
            if (lg_index_of(s->velocities.at, s->velocities.count, velocity) == LG_NONE &&
                !LG_PUSH(s->velocities, velocity)) {
                return false;
            }
        }
    }
    int width = s->velocities.count;
    s->outputs.count = LG_OUT_ROWS + (1 + s->slips) * (2 + width);
    if (!LG_RESERVE(s->outputs, s->outputs.count)) {
        return false;
    }
    lg_expr *out = s->outputs.at;
    for (int i = 0; i < s->outputs.count; i++) {
        out[i] = LG_ZERO;
    }
    out[LG_OUT_GAP] = s->gap;
    out[LG_OUT_MAGNITUDE] = lg_magnitude(graph, s->gap);
    for (int i = 0; i < 3; i++) {
        out[LG_OUT_POINT + i] = s->point.at[i];
    }
    for (int r = 0; r <= s->slips; r++) {
        lg_expr *row = out + LG_OUT_ROWS + r * (2 + width);
        row[0] = s->rate[r];
        row[1] = s->gamma[r];
        for (int k = 0; k < s->gradient[r].count; k++) {
            lg_partial partial = s->gradient[r].at[k];
            row[2 + lg_index_of(s->velocities.at, width, partial.variable)] = partial.value;
        }
    }
    return true;
}

static bool size_form(lg_form *form, const sketch *s, lg_pool *pool)
{
    form->slips = s->slips;
    form->width = s->velocities.count;
    form->columns = LG_TAKE(pool, int, form->width);
    return form->columns != NULL;
}

static int compile_interface(lg_form *form, const lg_system *system, sketch *s, lg_pool *pool)
{
    lg_model *model = system->model;
    LG_TRY(lg_output_init(&form->gap, system, 1, &s->gap));
    s->rate[0] = s->gap;
    lg_system_expand(system, 1 + s->slips, s->rate);
    lg_kinks_hold(&s->kinks, &model->graph, 1 + s->slips, s->rate);
    s->gap = s->rate[0];
    s->rate[0] = lg_ddt(&model->graph, s->gap);
    lg_system_expand(system, 1, s->rate);
    for (int r = 0; r <= s->slips; r++) {
        s->gamma[r] = lg_system_derive_row(system, s->rate[r], &s->gradient[r]);
    }
    if (!lay_out(s, &model->graph) || !size_form(form, s, pool)) {
        return lg_no_memory(&model->error);
    }
    for (int k = 0; k < form->width; k++) {
        lg_place place = lg_system_locate((void *)system, &model->graph, s->velocities.at[k]);
        form->columns[k] = lg_place_index(place) - system->positions;
    }
    lg_system_expand(system, s->outputs.count, s->outputs.at);
    LG_TRY(lg_graph_check(&model->graph, &model->error));
    form->switch_count = s->kinks.held.count;
    if (form->switch_count > 0) {
        LG_TRY(lg_kinks_output(&s->kinks, &form->switches, system, s->kinks.outputs.count,
                               s->kinks.outputs.at));
    }
    return lg_kinks_output(&s->kinks, &form->rows, system, s->outputs.count, s->outputs.at);
}

int lg_form_from_interface(lg_form *form, const lg_system *system, const lg_interface *interface,
                           lg_pool *pool)
{
    sketch s = {.gap = interface->gap == LG_NONE ? LG_ZERO : interface->gap};
    for (int k = 0; k < interface->slip_count; k++) {
        s.rate[++s.slips] = interface->slip[k];
    }
    int status = compile_interface(form, system, &s, pool);
    sketch_release(&s);
    return status;
}

static triple combine(lg_graph *g, triple a, lg_expr factor, triple b)
{
    for (int i = 0; i < 3; i++) {
        a.at[i] = lg_add(g, a.at[i], lg_mul(g, factor, b.at[i]));
    }
    return a;
}

static triple minus(lg_graph *g, triple a, triple b)
{
    for (int i = 0; i < 3; i++) {
        a.at[i] = lg_sub(g, a.at[i], b.at[i]);
    }
    return a;
}

static lg_expr dot(lg_graph *g, triple a, triple b)
{
    lg_expr sum = LG_ZERO;
    for (int i = 0; i < 3; i++) {
        sum = lg_add(g, sum, lg_mul(g, a.at[i], b.at[i]));
    }
    return sum;
}

static triple cross(lg_graph *g, triple a, triple b)
{
    triple c;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        c.at[i] = lg_sub(g, lg_mul(g, a.at[j], b.at[k]), lg_mul(g, a.at[k], b.at[j]));
    }
    return c;
}

static triple unit(lg_graph *g, triple a)
{
    return combine(g, (triple){{0}}, lg_div(g, LG_ONE, lg_unary(g, LG_OP_SQRT, dot(g, a, a))), a);
}

/* The variables that stand for a site's slots. */
typedef struct stand_ins {
    lg_graph graph;
    int dimension;
    lg_expr slots[LG_SITE_SLOTS];
} stand_ins;

static triple triple_at(const stand_ins *in, int slot)
{
    const lg_expr *at = in->slots + slot;
    return (triple){{at[0], at[1], in->dimension == 3 ? at[2] : LG_ZERO}};
}

static triple spin_of(const stand_ins *in, int body)
{
    const lg_expr *spin = in->slots + body * LG_BODY_SLOTS + LG_SLOT_SPIN;
    return in->dimension == 3 ? (triple){{spin[0], spin[1], spin[2]}}
                              : (triple){{LG_ZERO, LG_ZERO, spin[2]}};
}

/* From the body's axes to the world's. With a quaternion (w, u): v + 2 u x (u x v + w v). */
static triple turned(stand_ins *in, int body, triple v)
{
    lg_graph *g = &in->graph;
    const lg_expr *attitude = in->slots + body * LG_BODY_SLOTS + LG_SLOT_ATTITUDE;
    if (in->dimension == 2) {
        lg_expr c = lg_unary(g, LG_OP_COS, attitude[0]), s = lg_unary(g, LG_OP_SIN, attitude[0]);
        return (triple){{lg_sub(g, lg_mul(g, c, v.at[0]), lg_mul(g, s, v.at[1])),
                         lg_add(g, lg_mul(g, s, v.at[0]), lg_mul(g, c, v.at[1])), v.at[2]}};
    }
    triple u = {{attitude[1], attitude[2], attitude[3]}};
    return combine(g, v, lg_constant(g, 2),
                   cross(g, u, combine(g, cross(g, u, v), attitude[0], v)));
}

static void make_body(stand_ins *in, int body)
{
    lg_graph *g = &in->graph;
    lg_expr *slots = in->slots + body * LG_BODY_SLOTS, *q = slots + LG_SLOT_ATTITUDE;
    for (int k = 0; k < LG_BODY_SLOTS; k++) {
        slots[k] =
            lg_graph_variable(g, k < LG_SLOT_VELOCITY ? LG_POSITION : LG_VELOCITY, "", LG_NONE);
        if (k >= LG_SLOT_VELOCITY) {
            lg_graph_set_rate(g, slots[k], lg_graph_variable(g, LG_ACCELERATION, "", LG_NONE));
        }
    }
    for (int i = 0; i < 3; i++) {
        lg_graph_set_rate(g, slots[LG_SLOT_POSITION + i], slots[LG_SLOT_VELOCITY + i]);
    }
    triple spin = spin_of(in, body), u = {{q[1], q[2], q[3]}};
    if (in->dimension == 2) {
        lg_graph_set_rate(g, q[0], spin.at[2]);
        return;
    }
    triple rate = combine(g, cross(g, u, spin), q[0], spin);
    lg_graph_set_rate(g, q[0], lg_scale(g, -0.5, dot(g, u, spin)));
    for (int i = 0; i < 3; i++) {
        lg_graph_set_rate(g, q[1 + i], lg_scale(g, 0.5, rate.at[i]));
    }
}

static int figure_slot(int body, size_t offset)
{
    return 2 * LG_BODY_SLOTS + body * LG_FIGURE_SLOTS + (int)(offset / sizeof(double));
}

static triple centre_of(stand_ins *in, int body)
{
    triple arm = turned(in, body, triple_at(in, figure_slot(body, offsetof(lg_figure, point))));
    return combine(&in->graph, triple_at(in, body * LG_BODY_SLOTS + LG_SLOT_POSITION), LG_ONE, arm);
}

static triple axis_of(stand_ins *in, int k)
{
    return turned(in, 0, triple_at(in, figure_slot(0, offsetof(lg_figure, axes)) + 3 * k));
}

/* Of the body's material that is at `point`. */
static triple velocity_at(stand_ins *in, int body, triple point)
{
    lg_graph *g = &in->graph;
    triple arm = minus(g, point, triple_at(in, body * LG_BODY_SLOTS + LG_SLOT_POSITION));
    triple swing = cross(g, turned(in, body, spin_of(in, body)), arm);
    return combine(g, triple_at(in, body * LG_BODY_SLOTS + LG_SLOT_VELOCITY), LG_ONE, swing);
}

/* The height of the ball's centre above the feature, and the normal, which points to the ball. */
static lg_expr height_above(stand_ins *in, lg_feature_type type, triple *normal)
{
    lg_graph *g = &in->graph;
    triple apart = minus(g, centre_of(in, 1), centre_of(in, 0));
    if (type == LG_FEATURE_FACE) {
        *normal = axis_of(in, 0);
        return dot(g, apart, *normal);
    }
    if (type == LG_FEATURE_EDGE) {
        apart = combine(g, apart, lg_neg(g, dot(g, apart, axis_of(in, 1))), axis_of(in, 1));
    }
    lg_expr radius = in->slots[figure_slot(0, offsetof(lg_figure, radius))];
    lg_expr distance = lg_unary(g, LG_OP_SQRT, dot(g, apart, apart));
    double side = type == LG_FEATURE_BOWL ? -1 : 1;
    *normal = combine(g, (triple){{0}}, lg_div(g, lg_constant(g, side), distance), apart);
    return lg_scale(g, side, lg_sub(g, distance, radius));
}

static void sketch_feature(sketch *s, stand_ins *in, lg_feature_type type)
{
    lg_graph *g = &in->graph;
    triple normal;
    lg_expr radius = in->slots[figure_slot(1, offsetof(lg_figure, radius))];
    s->gap = lg_sub(g, height_above(in, type, &normal), radius);
    s->point = combine(g, centre_of(in, 1), lg_neg(g, radius), normal);
    triple relative = minus(g, velocity_at(in, 1, s->point), velocity_at(in, 0, s->point));
    s->rate[0] = dot(g, relative, normal);
    if (in->dimension == 2) {
        s->rate[++s->slips] = cross(g, relative, normal).at[2];
    } else {
        bool round = type == LG_FEATURE_BALL || type == LG_FEATURE_BOWL;
        triple tangent =
            round ? unit(g, cross(g, normal, triple_at(in, LG_SLOT_POLE))) : axis_of(in, 1);
        s->rate[++s->slips] = dot(g, relative, tangent);
        s->rate[++s->slips] = dot(g, relative, cross(g, normal, tangent));
    }
    for (int r = 0; r <= s->slips; r++) {
        lg_gradient(g, 1, &s->rate[r], NULL, LG_VELOCITY, &s->gradient[r]);
        s->gamma[r] = lg_neg(g, s->rate[r]);
    }
    lg_ddt_unaccelerated(g, 1 + s->slips, s->gamma);
}

static bool tape_on_slots(lg_output *output, stand_ins *in, int count, const lg_expr *outputs)
{
    output->tape = lg_tape_new(&in->graph, count, outputs);
    output->places = malloc(LG_SITE_SLOTS * sizeof *output->places);
    if (!output->tape || !output->places) {
        return false;
    }
    for (int k = 0; k < lg_tape_input_count(output->tape); k++) {
        output->places[k] = lg_index_of(in->slots, LG_SITE_SLOTS, lg_tape_inputs(output->tape)[k]);
    }
    return true;
}

static bool compile_feature(lg_form *form, stand_ins *in, lg_feature_type type, sketch *s,
                            lg_pool *pool)
{
    make_body(in, 0);
    make_body(in, 1);
    for (int k = 2 * LG_BODY_SLOTS; k < LG_SITE_SLOTS; k++) {
        in->slots[k] = lg_graph_variable(&in->graph, LG_PARAMETER, "", LG_NONE);
    }
    sketch_feature(s, in, type);
    if (!lay_out(s, &in->graph) || in->graph.status != LG_OK || !size_form(form, s, pool)) {
        return false;
    }
    for (int k = 0; k < form->width; k++) {
        form->columns[k] = lg_index_of(in->slots, LG_SITE_SLOTS, s->velocities.at[k]);
    }
    return tape_on_slots(&form->gap, in, 1, &s->gap) &&
           tape_on_slots(&form->rows, in, s->outputs.count, s->outputs.at);
}

int lg_form_from_feature(lg_form *form, const lg_system *system, lg_feature_type type,
                         lg_pool *pool)
{
    stand_ins in = {.dimension = system->model->dimension};
    sketch s = {0};
    bool made = lg_graph_init(&in.graph) == LG_OK && compile_feature(form, &in, type, &s, pool);
    sketch_release(&s);
    lg_graph_release(&in.graph);
    return made ? LG_OK : lg_no_memory(&system->model->error);
}

void lg_form_release(lg_form *form)
{
    lg_output_release(&form->gap);
    lg_output_release(&form->rows);
    lg_output_release(&form->switches);
}
