#include "formulas/symmetry.h"

#include "derive/lagrange.h"
#include "expr/walk.h"
#include "model/body.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Up to so many coordinates of the script's own, each pair may be turned into one another. */
enum { MOST_TURNED = 8 };
enum { MOST_ANCHORS = 4 };

static lg_graph *graph_of(const lg_symmetry *s)
{
    return &s->system->model->graph;
}

static void keep(lg_symmetry *s, lg_ints *list, lg_expr e)
{
    if (!LG_PUSH(*list, e)) {
        lg_graph_no_memory(graph_of(s));
    }
}

static lg_vec unit(int axis)
{
    lg_vec v = {{LG_ZERO}};
    v.c[axis] = LG_ONE;
    return v;
}

/* ---- Generators ---- */

/* Gives the newest generator a component. */
static void shift(lg_symmetry *s, lg_expr velocity, lg_expr xi)
{
    if (xi != LG_ZERO && lg_variable_of(graph_of(s), velocity)) {
        int *first = &s->first_shift[lg_velocity_index(s->system, velocity)];
        if (LG_PUSH(s->shifts, ((lg_shift){s->count - 1, *first, xi}))) {
            *first = s->shifts.count - 1;
        } else {
            lg_graph_no_memory(graph_of(s));
        }
    }
}

/* Returns the room for its name. */
static char *begin_generator(lg_symmetry *s)
{
    return s->names[s->count++];
}

static void move_all_bodies(lg_symmetry *s, int axis, bool turns)
{
    lg_model *model = s->system->model;
    lg_graph *graph = &model->graph;
    for (int b = 1; b < model->bodies.count; b++) {
        lg_body body = model->bodies.at[b];
        if (!s->system->present[body.part]) {
            continue;
        }
        lg_vec v = turns ? lg_vec_cross(graph, unit(axis), lg_vec_of(body.position)) : unit(axis);
        for (int k = 0; k < 3; k++) {
            shift(s, body.velocity[k], v.c[k]);
            if (turns) {
                shift(s, body.spin[k], lg_body_vector(model, body.part, unit(k)).c[axis]);
            }
        }
    }
}

/* The translations and rotations of all the bodies together. */
static void add_rigid_motions(lg_symmetry *s)
{
    int dimension = s->system->model->dimension;
    for (int axis = 0; axis < dimension; axis++) {
        (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "momentum.%c", 'x' + axis);
        move_all_bodies(s, axis, false);
    }
    for (int axis = dimension == 2 ? 2 : 0; axis < 3; axis++) {
        (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "angular_momentum%s",
                       dimension == 2 ? "" : (const char *[]){".x", ".y", ".z"}[axis]);
        move_all_bodies(s, axis, true);
    }
}

/* The variable that a velocity is named after: its coordinate, or itself. */
static const lg_variable *coordinate_of(const lg_system *system, int j)
{
    int entry = system->position_of[j] != LG_NONE ? system->position_of[j] : system->positions + j;
    return lg_variable_of(&system->model->graph, system->variables[entry]);
}

/* Turns `count` pairs of the script's coordinates together: own[a] into own[b], and so on by
 * `stride`. */
static void add_turn(lg_symmetry *s, const int *own, int a, int b, int count, int stride)
{
    const lg_system *system = s->system;
    const lg_expr *velocities = system->variables + system->positions;
    (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "angular_momentum(%s, %s%s)",
                   coordinate_of(system, own[a])->name, coordinate_of(system, own[b])->name,
                   count > 1 ? ", ..." : "");
    for (int k = 0; k < count; k++, a += stride, b += stride) {
        shift(s, velocities[own[a]], lg_neg(graph_of(s), coordinate_of(system, own[b])->node));
        shift(s, velocities[own[b]], coordinate_of(system, own[a])->node);
    }
}

/* A few coordinates are turned in every pair. More are taken for the components of points in the
 * plane or in space, listed point by point or axis by axis. */
static void add_turns(lg_symmetry *s, const int *own, int count)
{
    for (int b = 1; count <= MOST_TURNED && b < count; b++) {
        for (int a = 0; a < b; a++) {
            add_turn(s, own, a, b, 1, 0);
        }
    }
    for (int axes = 2; count > MOST_TURNED && axes <= 3; axes++) {
        int points = count / axes;
        for (int b = 1; count % axes == 0 && b < axes; b++) {
            for (int a = 0; a < b; a++) {
                add_turn(s, own, a, b, points, axes);
                add_turn(s, own, a * points, b * points, points, 1);
            }
        }
    }
}

/* Each velocity alone, but the translation of the first body, which the others add up to. A model
 * with too many has only the shift of all the script's own coordinates. */
static void add_coordinates(lg_symmetry *s, int first_body)
{
    const lg_system *system = s->system;
    const lg_model *model = system->model;
    const lg_expr *velocities = system->variables + system->positions;
    bool is_large = system->velocities > LG_MOST_GENERATORS - 6 - MOST_TURNED * MOST_TURNED / 2;
    const lg_expr *first = model->bodies.at[first_body].velocity;
    lg_ints own = {0};
    for (int j = 0; j < system->velocities; j++) {
        int owner = coordinate_of(system, j)->owner, index = model->parts.at[owner].index;
        bool is_own =
            index < 0 || index >= model->bodies.count || model->bodies.at[index].part != owner;
        bool is_first =
            velocities[j] == first[0] || velocities[j] == first[1] || velocities[j] == first[2];
        if (is_own) {
            keep(s, &own, j);
        }
        if (is_large && is_own && own.count == 1) {
            (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "the sum of the conjugates");
        } else if (is_large ? !is_own : is_first) {
            continue;
        } else if (!is_large) {
            (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "conjugate(%s)",
                           coordinate_of(system, j)->name);
        }
        shift(s, velocities[j], LG_ONE);
    }
    add_turns(s, own.at, own.count);
    free(own.at);
}

/* ---- Conditions ---- */

/* A function may be flat wherever it is tried, as a far wall is. So each one, but those of algebra
 * and trigonometry, is made an unknown function of the same arguments. What still vanishes does so
 * because those do not change. Until the derivatives are taken, sinh stands for the unknown. */
static lg_expr make_unknown(lg_graph *graph, void *context, lg_expr e)
{
    lg_node node = graph->nodes.at[e];
    lg_op op = node.op;
    bool is_whole_power = op == LG_OP_POW && lg_is_constant(graph, node.operand[1]) &&
                          fmod(lg_value_of(graph, node.operand[1]), 1) == 0;
    (void)context;
    if (op == LG_OP_VARIABLE || op == LG_OP_NEG || (op >= LG_OP_SIN && op <= LG_OP_TAN) ||
        (op >= LG_OP_ADD && op <= LG_OP_DIV) || op == LG_OP_ATAN2 || is_whole_power ||
        op == LG_OP_CONSTANT) {
        return e;
    }
    lg_expr arguments[LG_MAX_ARITY], sum = LG_ZERO;
    for (int k = 0; k < node.arity; k++) {
        arguments[k] = lg_operand(graph, e, k);
    }
    if (op == LG_OP_HYPOT) {
        arguments[0] = lg_add(graph, lg_mul(graph, arguments[0], arguments[0]),
                              lg_mul(graph, arguments[1], arguments[1]));
        node.arity = 1;
    }
    for (int k = 0; k < node.arity; k++) {
        if (lg_depends(graph, arguments[k], LG_MOVING)) {
            lg_expr own = lg_add(graph, arguments[k], lg_constant(graph, e + 0.01 * k));
            sum = lg_add(graph, sum, lg_unary(graph, LG_OP_SINH, own));
        }
    }
    return sum;
}

/* Gives each unknown function and each of its slopes values of order one, which vary from state to
 * state as no other's do. Nothing of the arguments is left, so their sizes do not matter. */
static lg_expr fix_unknown(lg_graph *graph, void *model, lg_expr e)
{
    if (lg_op_of(graph, e) != LG_OP_SINH && lg_op_of(graph, e) != LG_OP_COSH) {
        return e;
    }
    lg_expr phase = lg_scale(graph, e, ((const lg_model *)model)->time);
    return lg_unary(graph, LG_OP_EXP, lg_unary(graph, LG_OP_SIN, phase));
}

static void generalize(const lg_symmetry *s, int count, lg_expr *expressions)
{
    lg_system_expand(s->system, count, expressions);
    lg_rewrite(graph_of(s), count, expressions, LG_MOVING, make_unknown, NULL);
}

static void begin_condition(lg_symmetry *s, lg_condition condition)
{
    if (!LG_PUSH(s->conditions, condition)) {
        lg_graph_no_memory(graph_of(s));
    }
    for (int g = 0; g < s->count; g++) {
        keep(s, &s->entries, LG_ZERO);
    }
}

/* Adds force . xi to the newest condition, or force . dxi/dt. */
static void add_work(lg_symmetry *s, int count, const lg_partial *forces, bool of_rate)
{
    lg_graph *graph = graph_of(s);
    for (int i = 0; i < count && graph->status == LG_OK; i++) {
        lg_expr *entries = s->entries.at + s->entries.count - s->count;
        int k = s->first_shift[lg_velocity_index(s->system, forces[i].variable)];
        for (; k != LG_NONE; k = s->shifts.at[k].next) {
            lg_shift one = s->shifts.at[k];
            lg_expr work = lg_mul(graph, forces[i].value, of_rate ? lg_ddt(graph, one.xi) : one.xi);
            entries[one.generator] = lg_add(graph, entries[one.generator], work);
        }
    }
}

/* Adds to the rate of the energy in the newest condition. */
static void add_power(lg_symmetry *s, lg_expr power)
{
    if (graph_of(s)->status == LG_OK) {
        lg_expr *entry = &s->entries.at[s->entries.count - 1];
        *entry = lg_add(graph_of(s), *entry, power);
    }
}

static lg_expr power_of(lg_graph *graph, const lg_partials *forces)
{
    lg_expr power = LG_ZERO;
    for (int i = 0; i < forces->count; i++) {
        power = lg_add(graph, power, lg_mul(graph, forces->at[i].value, forces->at[i].variable));
    }
    return power;
}

static void add_forces(lg_symmetry *s, bool is_literal)
{
    const lg_system *system = s->system;
    lg_graph *graph = graph_of(s);
    lg_terms terms = {0};
    lg_partials partials = {0};
    lg_terms_gather_acting(system, &terms);
    lg_ints *lagrangian = &terms.lagrangian.roots;
    lg_ints *lists[] = {lagrangian, &terms.power.roots, &terms.power.weights};
    for (int k = 0; k < 3; k++) {
        if (is_literal) {
            lg_system_expand(system, lists[k]->count, lists[k]->at);
        } else {
            generalize(s, lists[k]->count, lists[k]->at);
        }
    }
    s->loses_energy |= lg_any_depends(graph, lagrangian->count, lagrangian->at, LG_STATE);
    lg_gradient(graph, lagrangian->count, lagrangian->at, terms.lagrangian.weights.at, LG_TIME,
                &partials);
    begin_condition(s, (lg_condition){0});
    add_power(s, partials.count > 0 ? lg_neg(graph, partials.at[0].value) : LG_ZERO);
    partials.count = 0;
    lg_terms_forces(system, &terms, &partials);
    add_work(s, partials.count, partials.at, false);
    add_power(s, power_of(graph, &partials));
    lg_terms_momenta(system, &terms, &partials);
    add_work(s, partials.count, partials.at, true);
    for (int i = 0; i < partials.count; i++) {
        lg_partial gyroscopic[2];
        add_work(s, lg_gyroscopic_forces(system, partials.at[i], gyroscopic), gyroscopic, false);
    }
    lg_terms_forces(system, &terms, &partials);
    add_work(s, partials.count, partials.at, false);
    lg_terms_release(&terms);
    free(partials.at);
}

/* A reaction acts along the gradient of a rate. Its power is minus that rate at rest. */
static void add_reaction(lg_symmetry *s, lg_expr e, bool is_rate, lg_condition condition)
{
    lg_graph *graph = graph_of(s);
    lg_partials gradient = {0};
    generalize(s, 1, &e);
    s->loses_energy |= !is_rate && lg_depends(graph, e, LG_STATE);
    lg_expr rate = is_rate ? e : lg_ddt(graph, e);
    lg_system_expand(s->system, 1, &rate);
    lg_gradient(graph, 1, &rate, NULL, LG_VELOCITY, &gradient);
    begin_condition(s, condition);
    add_work(s, gradient.count, gradient.at, false);
    add_power(s, is_rate ? lg_sub(graph, power_of(graph, &gradient), rate)
                         : lg_neg(graph, lg_diff(graph, e, s->system->model->time)));
    free(gradient.at);
}

static void add_rows(lg_symmetry *s)
{
    const lg_system *system = s->system;
    for (int r = 0, first = 0, end = 0; r < system->row_count; r++) {
        const lg_system_row *row = &system->rows[r];
        for (first = r == end ? r : first;
             end < system->row_count && system->rows[end].part == row->part;) {
            end++;
        }
        lg_expr value = row->holonomic ? row->value : LG_ZERO;
        generalize(s, 1, &value);
        keep(s, &s->rows, value);
        if (lg_part_acts(system, row->part)) {
            lg_condition condition = {first, row->holonomic ? end - first : 0};
            add_reaction(s, row->value, !row->holonomic, condition);
        }
    }
}

/* Points that move if the shape does. A smooth ball may spin unnoticed. */
static int anchors_of(lg_model *model, const lg_shape *shape, bool is_smooth, lg_vec *anchors)
{
    int part = model->bodies.at[shape->body].part;
    int count = is_smooth && shape->kind == LG_SHAPE_BALL ? 1 : model->dimension + 1;
    for (int k = 0; k < count; k++) {
        lg_vec local = lg_vec_of(shape->points[0]);
        local = k > 0 ? lg_vec_add(&model->graph, local, unit(k - 1)) : local;
        anchors[k] = lg_body_point(model, part, local);
    }
    return count;
}

/* Two shapes keep their distances. A smooth plane of the ground feels only heights. */
static void add_pair(lg_symmetry *s, const lg_shape *a, const lg_shape *b, bool is_smooth)
{
    lg_model *model = s->system->model;
    lg_graph *graph = &model->graph;
    lg_vec first[MOST_ANCHORS], second[MOST_ANCHORS];
    bool is_floor = is_smooth && b->kind == LG_SHAPE_PLANE && b->body == 0;
    int count = anchors_of(model, a, is_smooth, first);
    int other_count = is_floor ? 1 : anchors_of(model, b, is_smooth, second);
    for (int i = 0; i < count * other_count; i++) {
        lg_vec apart = is_floor ? first[i] : lg_vec_sub(graph, first[i % count], second[i / count]);
        lg_expr gap = lg_vec_dot(graph, apart, is_floor ? lg_vec_of(b->points[1]) : apart);
        add_reaction(s, gap, false, (lg_condition){0});
    }
}

/* Pairing each shape with those of the ground and of one moving body ties them all together. */
static void add_shapes(lg_symmetry *s, const lg_interface *interface, bool is_smooth)
{
    const lg_shape *shapes = s->system->model->shapes.at;
    int body = 0;
    for (int i = 0; i < interface->shape_count; i++) {
        const lg_shape *hub = &shapes[interface->shapes[i]];
        if (!s->system->present[hub->part] || hub->body == 0) {
            continue;
        }
        body = body ? body : hub->body;
        for (int k = 0; k < interface->shape_count; k++) {
            const lg_shape *shape = &shapes[interface->shapes[k]];
            bool meets = shape->body == 0 || (hub->body == body && shape->body != body);
            if (s->system->present[shape->part] && meets) {
                add_pair(s, hub, shape, is_smooth);
            }
        }
    }
}

static void add_interface(lg_symmetry *s, const lg_interface *interface)
{
    lg_graph *graph = graph_of(s);
    bool is_smooth =
        interface->limit == LG_NONE && lg_present_value(graph, interface->friction) == 0;
    s->loses_energy |= !is_smooth || lg_present_value(graph, interface->restitution) != 1;
    if (interface->gap != LG_NONE) {
        add_reaction(s, interface->gap, false, (lg_condition){0});
    }
    for (int i = 0; i < interface->slip_count && !is_smooth; i++) {
        add_reaction(s, interface->slip[i], true, (lg_condition){0});
    }
    add_shapes(s, interface, is_smooth);
}

void lg_symmetry_derive(lg_symmetry *s)
{
    const lg_system *system = s->system;
    const lg_model *model = system->model;
    s->first_shift = malloc(((size_t)system->velocities + 1) * sizeof *s->first_shift);
    if (!s->first_shift) {
        lg_graph_no_memory(graph_of(s));
        return;
    }
    for (int j = 0; j < system->velocities; j++) {
        s->first_shift[j] = LG_NONE;
    }
    int first_body = 0;
    for (int b = model->bodies.count - 1; b > 0; b--) {
        first_body = system->present[model->bodies.at[b].part] ? b : first_body;
    }
    if (first_body > 0) {
        add_rigid_motions(s);
    }
    add_coordinates(s, first_body);
    (void)snprintf(begin_generator(s), LG_GENERATOR_NAME, "energy");
    add_forces(s, false);
    add_rows(s);
    for (int k = 0; k < model->interfaces.count; k++) {
        if (lg_part_acts(system, model->interfaces.at[k].part)) {
            add_interface(s, &model->interfaces.at[k]);
        }
    }
    lg_ints *lists[] = {&s->entries, &s->rows};
    for (int k = 0; k < 2; k++) {
        lg_rewrite(graph_of(s), lists[k]->count, lists[k]->at, LG_MOVING, fix_unknown,
                   system->model);
    }
    add_forces(s, true);
}

void lg_symmetry_release(lg_symmetry *s)
{
    free(s->first_shift);
    free(s->shifts.at);
    free(s->conditions.at);
    free(s->entries.at);
    free(s->rows.at);
}
