/* The articulated-body recursion (Featherstone 2008, chapter 7), written as expressions, so that
 * constants fold and the zeros of a plane or of a simple joint cost nothing.
 *
 * Each limb obeys f = I a + p in its own frame. The six entries of a are its angular acceleration,
 * then the ordinary acceleration of its origin, less gravity. From the leaves inward, the entries
 * that a joint leaves free are eliminated, and the rest is added to the parent's I and p. */
#include "derive/articulated.h"

/* Takes the entries below the diagonal from those above it, so that each is computed once. */
static void mirror(inertia *mass)
{
    for (int j = 0; j < 6; j++) {
        for (int i = j + 1; i < 6; i++) {
            *entry(&mass->column[j], i) = *entry(&mass->column[i], j);
        }
    }
}

static void transpose(inertia *mass)
{
    for (int j = 0; j < 6; j++) {
        for (int i = j + 1; i < 6; i++) {
            lg_expr kept = *entry(&mass->column[j], i);
            *entry(&mass->column[j], i) = *entry(&mass->column[i], j);
            *entry(&mass->column[i], j) = kept;
        }
    }
}

/* A rotation in the plane of i and j keeps the trace of each block, and the part of it that is not
 * symmetric. The rest turns by the double angle, which takes fewer products. */
static void turn_in_plane(lg_graph *g, lg_frame turn, int i, int j, inertia *mass,
                          const inertia *old)
{
    lg_expr c = turn.axis[i].c[i], s = turn.axis[i].c[j];
    lg_expr square = lg_mul(g, s, s), product = lg_mul(g, s, c);
    for (int block = 0; block < 3; block++) {
        int row = block / 2, column = 3 * (block > 0);
        lg_vec first = old->column[column + i].part[row];
        lg_vec second = old->column[column + j].part[row];
        lg_expr difference = lg_sub(g, first.c[i], second.c[j]);
        lg_expr sum = lg_add(g, first.c[j], second.c[i]);
        lg_expr along = lg_add(g, lg_mul(g, square, difference), lg_mul(g, product, sum));
        lg_expr across = lg_sub(g, lg_mul(g, product, difference), lg_mul(g, square, sum));
        mass->column[column + i].part[row].c[i] = lg_sub(g, first.c[i], along);
        mass->column[column + j].part[row].c[j] = lg_add(g, second.c[j], along);
        mass->column[column + i].part[row].c[j] = lg_add(g, first.c[j], across);
        mass->column[column + j].part[row].c[i] = lg_add(g, second.c[i], across);
    }
}

/* R I R' */
static void turn_inertia(lg_graph *g, lg_frame turn, inertia *mass)
{
    inertia old = *mass;
    for (int side = 0; side < 2; side++) {
        for (int j = 0; j < 6; j++) {
            mass->column[j] = turned_out(g, turn, mass->column[j]);
        }
        transpose(mass);
    }
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        if (turn.axis[k].c[k] == LG_ONE && turn.axis[k].c[i] == LG_ZERO &&
            turn.axis[k].c[j] == LG_ZERO) {
            turn_in_plane(g, turn, i, j, mass, &old);
        }
    }
    mirror(mass);
}

static void shift_inertia(lg_graph *g, lg_vec shift, inertia *mass)
{
    for (int side = 0; side < 2; side++) {
        for (int j = 0; j < 6; j++) {
            mass->column[j] = shifted_force(g, shift, mass->column[j]);
        }
        if (side == 0) {
            transpose(mass);
        }
    }
    mirror(mass);
}

lg_frame lg_limb_rest(lg_graph *graph, const lg_limb *limb)
{
    return lg_frame_product(graph, limb->socket, lg_frame_inverse(limb->plug));
}

/* A joint's turn about the first axis, from its half. */
static lg_frame joint_turn(lg_graph *g, const lg_limb *limb)
{
    lg_expr c = limb->half[0], s = limb->half[1], twice = lg_scale(g, 2, s);
    return lg_frame_about(g, 0, lg_sub(g, LG_ONE, lg_mul(g, twice, s)), lg_mul(g, twice, c));
}

/* The rotation is split into turns about the first, third and first axes, each with many zeros. */
static placement place(const lg_tree *tree, const lg_limb *limb)
{
    lg_graph *g = tree->graph;
    const lg_limb *parent = &tree->limbs[limb->parent];
    lg_frame back = lg_frame_inverse(parent->axes);
    placement p = {.shift = lg_frame_out(g, back, lg_vec_sub(g, limb->anchor, parent->origin)),
                   .axis = lg_frame_out(g, back, limb->socket.axis[0]),
                   .count = limb->kind == LG_LINK_BALL ? 1 : MOST_TURNS};
    if (limb->kind == LG_LINK_BALL) {
        lg_expr relative[4];
        lg_quaternion_between(g, parent->attitude, limb->attitude, relative);
        p.turns[0] = lg_frame_product(g, back, lg_frame_of_quaternion(g, relative));
        return p;
    }
    if (limb->kind == LG_LINK_SLIDE) {
        p.shift = lg_vec_add(g, p.shift, lg_vec_mul(g, limb->position, p.axis));
    }
    p.turns[0] = limb->is_in_line ? lg_identity : lg_frame_leaning(g, p.axis);
    p.turns[1] = lg_frame_about(g, 2, p.axis.c[0], lg_vec_dot(g, p.turns[0].axis[1], p.axis));
    lg_vec second = lg_frame_out(g, lg_limb_rest(g, limb), limb->axes.axis[1]);
    second = lg_frame_in(g, p.turns[1], lg_frame_in(g, p.turns[0], lg_frame_out(g, back, second)));
    second.c[0] = LG_ZERO;
    second = limb->kind == LG_LINK_HINGE ? lg_frame_out(g, joint_turn(g, limb), second) : second;
    p.turns[2] = lg_frame_about(g, 0, second.c[1], second.c[2]);
    return p;
}

static lg_vec turned_in(lg_graph *g, const placement *p, lg_vec x)
{
    for (int k = 0; k < p->count; k++) {
        x = lg_frame_in(g, p->turns[k], x);
    }
    return x;
}

void lg_limb_spin(lg_tree *tree, lg_limb *limb)
{
    placement p = place(tree, limb);
    limb->spin = turned_in(tree->graph, &p, tree->limbs[limb->parent].spin);
    if (limb->kind == LG_LINK_HINGE) {
        limb->spin.c[0] = lg_add(tree->graph, limb->spin.c[0], limb->velocity);
    }
}

static spatial drift_of(const lg_tree *tree, const lg_limb *limb, const placement *p)
{
    lg_graph *g = tree->graph;
    lg_vec spin = tree->limbs[limb->parent].spin, velocity = lg_vec_cross(g, spin, p->shift);
    spatial drift = {{NOTHING, NOTHING}};
    if (limb->kind == LG_LINK_HINGE) {
        drift.part[ANGULAR] = lg_vec_cross(g, limb->spin, (lg_vec){{limb->velocity}});
    } else if (limb->kind == LG_LINK_SLIDE) { /* Coriolis's term */
        velocity = lg_vec_add(g, velocity, lg_vec_mul(g, lg_scale(g, 2, limb->velocity), p->axis));
    }
    drift.part[LINEAR] = turned_in(g, p, lg_vec_cross(g, spin, velocity));
    return drift;
}

/* A rigid body's I and p, about the origin of its limb's frame. */
static void start_equation(const lg_tree *tree, const lg_limb *limb, equation *e)
{
    lg_graph *g = tree->graph;
    lg_frame tensor = lg_body_inertia(tree->deriver->system->model, limb->body->part);
    for (int j = 0; j < 3; j++) {
        e->mass.column[j].part[ANGULAR] =
            lg_frame_in(g, limb->axes, lg_frame_out(g, tensor, limb->axes.axis[j]));
        e->mass.column[3 + j].part[LINEAR].c[j] = limb->body->mass;
    }
    shift_inertia(g, centre_of(g, limb), &e->mass);
    spatial momentum = {{NOTHING, NOTHING}};
    for (int j = 0; j < 3; j++) {
        momentum = add_multiple(g, momentum, limb->spin.c[j], e->mass.column[j]);
    }
    spatial load = wrench_of(g, limb, &tree->loads[limb - tree->limbs]);
    for (int k = 0; k < 2; k++) {
        e->bias.part[k] =
            lg_vec_sub(g, lg_vec_cross(g, limb->spin, momentum.part[k]), load.part[k]);
    }
}

/* Entry k of f is the drive. That gives a[k], and leaves an equation in the other entries. */
static void eliminate(lg_graph *g, equation *e, int k, lg_expr drive)
{
    spatial column = e->mass.column[k];
    lg_expr inverse = e->inverse[k] = lg_div(g, LG_ONE, *entry(&column, k));
    *entry(&column, k) = LG_ZERO;
    e->ratio[k] = add_multiple(g, (spatial){{NOTHING, NOTHING}}, inverse, column);
    e->value[k] = lg_mul(g, inverse, lg_sub(g, drive, *entry(&e->bias, k)));
    e->bias = add_multiple(g, e->bias, e->value[k], column);
    *entry(&e->bias, k) = drive;
    for (int j = 0; j < 6; j++) {
        for (int i = 0; i <= j; i++) {
            lg_expr *own = entry(&e->mass.column[j], i);
            lg_expr lost = lg_mul(g, *entry(&column, i), *entry(&e->ratio[k], j));
            *own = i == k || j == k ? LG_ZERO : lg_sub(g, *own, lost);
        }
    }
    mirror(&e->mass);
}

static void pass_inward(lg_graph *g, equation e, equation *parent)
{
    for (int j = 0; j < 6; j++) {
        e.bias = add_multiple(g, e.bias, *entry(&e.drift, j), e.mass.column[j]);
    }
    for (int k = e.place.count - 1; k >= 0; k--) {
        turn_inertia(g, e.place.turns[k], &e.mass);
    }
    shift_inertia(g, e.place.shift, &e.mass);
    parent->bias = add_multiple(g, parent->bias, LG_ONE, force_in_parent(g, &e.place, e.bias));
    for (int j = 0; j < 6; j++) {
        parent->mass.column[j] = add_multiple(g, parent->mass.column[j], LG_ONE, e.mass.column[j]);
    }
}

static lg_limb_acceleration pass_outward(lg_graph *g, const lg_limb *limb, equation *e,
                                         const lg_limb_acceleration *parent)
{
    spatial a = {{NOTHING, NOTHING}};
    if (limb->kind != LG_LINK_FREE) {
        lg_vec carried =
            lg_vec_add(g, parent->linear, lg_vec_cross(g, parent->angular, e->place.shift));
        a = (spatial){{turned_in(g, &e->place, parent->angular), turned_in(g, &e->place, carried)}};
        a = add_multiple(g, a, LG_ONE, e->drift);
    }
    lg_expr joint = LG_ZERO;
    for (int k = 5; k >= 0; k--) {
        if (is_free(limb, k)) {
            lg_expr own = lg_sub(g, e->value[k], dot(g, e->ratio[k], a));
            joint = lg_sub(g, own, *entry(&a, k));
            *entry(&a, k) = own;
        }
    }
    return (lg_limb_acceleration){joint, a.part[ANGULAR], a.part[LINEAR]};
}

/* Solves for the multipliers, and passes outward. With `only_rows`, nothing else acts or moves. */
static void respond(const lg_tree *tree, bool only_rows, lg_limb_acceleration *accelerations)
{
    lg_graph *g = tree->graph;
    lg_vec gravity = only_rows ? NOTHING : lg_vec_of(tree->deriver->system->model->gravity);
    lg_kept_solve(tree);
    accelerations[0] = (lg_limb_acceleration){LG_ZERO, NOTHING, lg_vec_sub(g, NOTHING, gravity)};
    for (int k = 1; k < tree->count; k++) {
        const lg_limb *limb = &tree->limbs[k];
        equation e = tree->recursion->equations[k];
        e.drift = only_rows ? (spatial){{NOTHING, NOTHING}} : e.drift;
        for (int i = 0; i < 6; i++) {
            e.value[i] = only_rows ? LG_ZERO : e.value[i];
            for (int r = 0; r < tree->row_count; r++) {
                lg_expr gain = lg_mul(g, e.shares[r][i], e.inverse[i]);
                e.value[i] = lg_add(g, e.value[i], lg_mul(g, gain, tree->recursion->lambda[r]));
            }
        }
        accelerations[k] = pass_outward(g, limb, &e, &accelerations[limb->parent]);
    }
}

void lg_tree_correct(lg_tree *tree, const lg_expr *errors, lg_limb_acceleration *changes)
{
    for (int r = 0; r < tree->row_count; r++) {
        tree->recursion->lambda[r] = lg_neg(tree->graph, errors[r]);
    }
    respond(tree, true, changes);
}

void lg_tree_accelerate(lg_tree *tree, lg_limb_acceleration *accelerations)
{
    lg_graph *g = tree->graph;
    size_t rows = (size_t)tree->row_count, limbs = (size_t)tree->count;
    equation *equations = LG_TAKE(&tree->pool, equation, limbs);
    lg_expr(*shares)[6] = lg_pool_take(&tree->pool, rows * limbs, sizeof *shares);
    recursion own = {equations, LG_TAKE(&tree->pool, lg_expr, rows * rows + rows),
                     LG_TAKE(&tree->pool, lg_expr, rows),
                     LG_TAKE(&tree->pool, spatial, rows * limbs)};
    tree->recursion = lg_pool_copy(&tree->pool, &own, 1, sizeof own);
    if (!lg_deriver_got(tree->deriver, !tree->pool.failed)) {
        return;
    }
    for (int k = 1; k < tree->count; k++) {
        const lg_limb *limb = &tree->limbs[k];
        start_equation(tree, limb, &equations[k]);
        equations[k].shares = shares + rows * (size_t)k;
        if (limb->kind != LG_LINK_FREE) {
            equations[k].place = place(tree, limb);
            equations[k].drift = drift_of(tree, limb, &equations[k].place);
        }
    }
    for (int k = tree->count - 1; k > 0; k--) {
        const lg_limb *limb = &tree->limbs[k];
        for (int i = 0; i < 6; i++) {
            if (is_free(limb, i)) {
                eliminate(g, &equations[k], i, tree->loads[k].drive);
            }
        }
        if (limb->parent > 0) {
            pass_inward(g, equations[k], &equations[limb->parent]);
        }
    }
    lg_kept_factor(tree);
    respond(tree, false, accelerations);
}
