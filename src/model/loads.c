/* The force and torque of a part on a body. They are read from the part's generalized forces on the
 * body's velocities, so no kind of part has a formula of its own. Those come from
 *
 *     a term of L        N' dL/dq - d/dt dL/dv       a row             lambda d(rate)/dv
 *     dissipation        -dD/dv                      dry friction      f d(slip)/dv
 *     a force            f d(velocity)/dv            a gap or shapes   see lg_contact_load
 */
#include "expr/derive.h"
#include "expr/print.h"
#include "expr/walk.h"
#include "model/body.h"
#include "model/kind.h"

#include <stdlib.h>

/* The generalized forces of a part on the velocities of bodies, as far as they bear on `body`. */
typedef struct tally {
    lg_model *model;
    lg_graph *graph;
    int body;
    lg_partials shares; /* a velocity may be listed more than once */
} tally;

static int body_moved_by(const tally *t, lg_expr variable)
{
    int owner = lg_variable_of(t->graph, variable)->owner;
    return lg_part_describe(t->model, owner).is_body ? owner : LG_NONE;
}

/* The ground takes the balance of what all bodies take. */
static bool bears_on_body(const tally *t, int body)
{
    return body != LG_NONE && (body == t->body || t->body == LG_GROUND);
}

static void add_share(tally *t, lg_expr velocity, lg_expr force)
{
    if (!LG_PUSH(t->shares, (lg_partial){velocity, force})) {
        lg_graph_no_memory(t->graph);
    }
}

/* The forces whose power is force * rate. */
static void add_power(tally *t, lg_expr force, lg_expr rate)
{
    lg_gradient(t->graph, 1, &rate, &force, LG_VELOCITY, &t->shares);
}

/* -dp/dt. A spatial body's spin is in its own axes, which adds p x omega. */
static void add_momentum(tally *t, const lg_body *body, lg_partial momentum)
{
    lg_graph *graph = t->graph;
    add_share(t, momentum.variable, lg_neg(graph, lg_ddt(graph, momentum.value)));
    lg_vec p = {{LG_ZERO}};
    for (int i = 0; i < 3; i++) {
        p.c[i] = body->spin[i] == momentum.variable ? momentum.value : LG_ZERO;
    }
    lg_vec turning = lg_vec_cross(graph, p, lg_vec_of(body->spin));
    for (int i = 0; i < 3; i++) {
        if (turning.c[i] != LG_ZERO) {
            add_share(t, body->spin[i], turning.c[i]);
        }
    }
}

static void add_lagrangian(tally *t, lg_expr term)
{
    lg_partials partials = {0};
    lg_gradient(t->graph, 1, &term, NULL, LG_POSITION | LG_VELOCITY, &partials);
    for (int i = 0; i < partials.count; i++) {
        lg_partial partial = partials.at[i];
        int body = body_moved_by(t, partial.variable);
        if (lg_depends(t->graph, partial.variable, LG_POSITION)) {
            add_power(t, partial.value, lg_ddt(t->graph, partial.variable));
        } else if (body != LG_NONE) {
            add_momentum(t, lg_body_of(t->model, body), partial);
        }
    }
    free(partials.at);
}

static void add_terms(tally *t, int part)
{
    const lg_part *p = &t->model->parts.at[part];
    int first = t->shares.count;
    for (int i = p->first_term; i < p->first_term + p->term_count; i++) {
        lg_term term = t->model->terms.at[i];
        if (term.kind == LG_TERM_LAGRANGIAN) {
            add_lagrangian(t, term.value);
        } else if (term.kind == LG_TERM_DISSIPATION) {
            add_power(t, lg_neg(t->graph, LG_ONE), term.value);
        } else if (term.kind == LG_TERM_FORCE) {
            add_power(t, term.value, term.velocity);
        }
    }
    for (lg_partial *share = t->shares.at + first; share < t->shares.at + t->shares.count;
         share++) {
        share->value = lg_select(t->graph, lg_model_flag(t->model, part), share->value, LG_ZERO);
    }
}

static void add_rows(tally *t, int part)
{
    const lg_part *p = &t->model->parts.at[part];
    for (int i = p->first_row; i < p->first_row + p->row_count; i++) {
        lg_row row = t->model->rows.at[i];
        bool is_holonomic = !lg_depends(t->graph, row.value, LG_VELOCITY);
        add_power(t, row.multiplier, is_holonomic ? lg_ddt(t->graph, row.value) : row.value);
    }
}

static lg_expr make_contact_load(lg_model *model, int part, lg_expr velocity)
{
    enum { LONGEST_NAME = 200 };
    lg_text name = {0};
    lg_text_format(&name, "%s.load(", model->parts.at[part].name);
    lg_print(&model->graph, velocity, LG_NOTATION_TEXT, LONGEST_NAME, &name);
    lg_text_add(&name, ")");
    lg_expr variable =
        name.failed ? lg_graph_no_memory(&model->graph)
                    : lg_graph_variable(&model->graph, LG_MULTIPLIER, lg_text_string(&name), part);
    lg_text_free(&name);
    return variable;
}

/* The same part and velocity give the same variable. */
static lg_expr contact_load(lg_model *model, int part, lg_expr velocity)
{
    int *slot = lg_map_entry(&model->contact_load_of, lg_pair_key(part, velocity));
    if (!slot || !LG_RESERVE(model->contact_loads, model->contact_loads.count + 1)) {
        return lg_graph_no_memory(&model->graph);
    }
    if (*slot == LG_NONE) {
        lg_expr variable = make_contact_load(model, part, velocity);
        if (variable == LG_ZERO) {
            return LG_ZERO;
        }
        lg_variable_of(&model->graph, variable)->initial = LG_ZERO;
        *slot = model->contact_loads.count++;
        model->contact_loads.at[*slot] = (lg_contact_load){variable, velocity, part};
        lg_model_changed(model);
    }
    return model->contact_loads.at[*slot].variable;
}

int lg_contact_load_slot(const lg_model *model, lg_expr variable)
{
    const lg_contact_load *found =
        model->contact_loads.count == 0
            ? NULL
            : bsearch(&variable, model->contact_loads.at, (size_t)model->contact_loads.count,
                      sizeof *found, lg_compare_ints);
    return found ? (int)(found - model->contact_loads.at) : LG_NONE;
}

/* Lists the velocities that the shapes' bodies have. The ground takes nothing from shapes that are
 * all on other bodies. */
static void list_shape_velocities(tally *t, const lg_interface *interface, lg_ints *velocities)
{
    bool touches = false, room = true;
    for (int k = 0; k < interface->shape_count; k++) {
        const lg_body *body = &t->model->bodies.at[t->model->shapes.at[interface->shapes[k]].body];
        touches |= body->part == t->body;
        for (int i = 0; i < 6; i++) {
            lg_expr velocity = i < 3 ? body->velocity[i] : body->spin[i - 3];
            room = room && (velocity == LG_ZERO || LG_PUSH(*velocities, velocity));
        }
    }
    velocities->count = touches ? velocities->count : 0;
    if (!room) {
        lg_graph_no_memory(t->graph);
    }
}

static void add_contact(tally *t, const lg_interface *interface)
{
    lg_ints velocities = {0};
    if (interface->shape_count > 0) {
        list_shape_velocities(t, interface, &velocities);
    } else {
        const lg_expr *slip = interface->slip;
        lg_expr rates[] = {lg_ddt(t->graph, interface->gap), slip[0], slip[1], slip[2]};
        lg_list_variables(t->graph, 1 + interface->slip_count, rates, LG_VELOCITY, &velocities);
    }
    lg_map listed = {0};
    for (int i = 0; i < velocities.count; i++) {
        lg_expr velocity = velocities.at[i];
        int *seen = lg_map_entry(&listed, (uint64_t)velocity);
        if (!seen) {
            lg_graph_no_memory(t->graph);
        } else if (body_moved_by(t, velocity) == LG_NONE) {
            add_share(t, velocity, LG_ZERO); /* it is never read, but tells of a bodiless part */
        } else if (*seen == LG_NONE && bears_on_body(t, body_moved_by(t, velocity))) {
            *seen = i;
            add_share(t, velocity, contact_load(t->model, interface->part, velocity));
        }
    }
    free(listed.slots);
    free(velocities.at);
}

static void add_part(tally *t, int part)
{
    const lg_interface *interface = lg_interface_of(t->model, part);
    add_terms(t, part);
    add_rows(t, part);
    if (interface && interface->limit == LG_NONE) {
        add_contact(t, interface);
    } else if (interface) {
        lg_gradient(t->graph, interface->slip_count, interface->slip, interface->force, LG_VELOCITY,
                    &t->shares);
    }
}

static void add_part_with_stops(tally *t, int part)
{
    add_part(t, part);
    int limit = lg_limit_of(t->model, part);
    if (limit != LG_NONE) {
        add_part(t, limit);
    }
}

/* In world axes; the torque is about the point that was asked for. */
typedef struct wrench {
    lg_vec force, torque;
} wrench;

/* Adds what a generalized force on one of a body's velocities amounts to. */
static void add_wrench(lg_model *model, int part, lg_partial share, lg_vec about, wrench *sum)
{
    lg_graph *graph = &model->graph;
    const lg_body *body = lg_body_of(model, part);
    lg_vec force = {{LG_ZERO}}, couple = {{LG_ZERO}};
    for (int i = 0; i < 3; i++) {
        force.c[i] = body->velocity[i] == share.variable ? share.value : LG_ZERO;
        couple.c[i] = body->spin[i] == share.variable ? share.value : LG_ZERO;
    }
    lg_vec arm = lg_vec_sub(graph, lg_vec_of(body->position), about);
    sum->force = lg_vec_add(graph, sum->force, force);
    sum->torque = lg_vec_add(graph, sum->torque, lg_body_vector(model, part, couple));
    sum->torque = lg_vec_add(graph, sum->torque, lg_vec_cross(graph, arm, force));
}

/* Members that read all that the part does, and those that read a constraint's rows alone. */
enum { WHOLE_PART, ROWS_ALONE };

static int refuse_bodiless(const lg_query *query)
{
    const lg_part *part = &query->model->parts.at[query->part];
    return LG_REFUSE(query->model, "'%s' holds no bodies, so its force has no direction in space%s",
                     part->name, part->row_count > 0 ? "; read its 'multiplier'" : "");
}

/* The ground's share is the balance of the bodies', which says nothing where there are none. */
static int find_wrench(const lg_query *query, int body, lg_vec about, wrench *sum)
{
    tally t = {query->model, query->graph, body, {0}};
    (query->slot == ROWS_ALONE ? add_rows : add_part_with_stops)(&t, query->part);
    *sum = (wrench){0};
    bool holds_body = false;
    for (int i = 0; i < t.shares.count && t.graph->status == LG_OK; i++) {
        lg_partial share = t.shares.at[i];
        int owner = body_moved_by(&t, share.variable);
        if (bears_on_body(&t, owner)) {
            holds_body = true;
            share.value = lg_scale(t.graph, owner == body ? 1 : -1, share.value);
            add_wrench(t.model, owner, share, about, sum);
        }
    }
    free(t.shares.at);
    return body != LG_GROUND || holds_body || t.shares.count == 0 ? LG_OK : refuse_bodiless(query);
}

/* The optional second argument is the body in whose axes the vector is wanted. */
static int in_frame(const lg_query *query, lg_vec *v)
{
    int frame = LG_GROUND;
    if (query->count > 1) {
        LG_TRY(lg_read_body(query->model, &query->arguments[1], "frame", &frame));
    }
    *v = lg_frame_in(query->graph, lg_body_frame(query->model, frame), *v);
    return LG_OK;
}

static int call_force(const lg_query *query)
{
    const char *name = query->slot == ROWS_ALONE ? "force" : "force_on";
    int body = LG_GROUND;
    wrench load;
    LG_TRY(lg_read_body(query->model, query->arguments, name, &body));
    LG_TRY(find_wrench(query, body, lg_body_centre(query->model, body), &load));
    LG_TRY(in_frame(query, &load.force));
    return lg_give_vector(query, load.force);
}

static int call_torque(const lg_query *query)
{
    const char *name = query->slot == ROWS_ALONE ? "torque" : "torque_on";
    lg_vec point;
    int body = LG_NONE;
    wrench load;
    LG_TRY(lg_read_point(query->model, query->arguments, name, &point, &body));
    if (body == LG_NONE) {
        return LG_REFUSE(query->model,
                         "'%s' takes a point that is fixed in a body, and this vector has none; "
                         "make it with :point{...}",
                         name);
    }
    LG_TRY(find_wrench(query, body, point, &load));
    LG_TRY(in_frame(query, &load.torque));
    return query->model->dimension == 2 ? lg_give_scalar(query, load.torque.c[2])
                                        : lg_give_vector(query, load.torque);
}

const lg_member lg_reaction_members[] = {
    {.name = "force", .read = call_force, .slot = ROWS_ALONE, .least = 1, .most = 2},
    {.name = "torque", .read = call_torque, .slot = ROWS_ALONE, .least = 1, .most = 2},
    {0},
};

const lg_member lg_load_members[] = {
    {.name = "force_on", .read = call_force, .slot = WHOLE_PART, .least = 1, .most = 2},
    {.name = "torque_on", .read = call_torque, .slot = WHOLE_PART, .least = 1, .most = 2},
    {0},
};
