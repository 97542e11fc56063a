/* The kinematics of a site between two shapes, from the geometry of its two features. Each pairing
 * of types is written once, on stand-in bodies in a graph of its own.
 *
 * collide/nearest.c has the same geometry in numbers. That searches for the sites, among all the
 * branches and degenerate cases. This follows one site that it has found, with no branches, and so
 * can be differentiated and unrolled. detect.c checks that the two agree at each point. */
#include "contact/sketch.h"

#include "collide/nearest.h"

#include <stddef.h>

/* a + factor b */
static lg_vec combine(lg_graph *g, lg_vec a, lg_expr factor, lg_vec b)
{
    return lg_vec_add(g, a, lg_vec_mul(g, factor, b));
}

static lg_vec unit(lg_graph *g, lg_vec a)
{
    return lg_vec_mul(g, lg_div(g, LG_ONE, lg_unary(g, LG_OP_SQRT, lg_vec_dot(g, a, a))), a);
}

/* The variables that stand for a site's slots. */
typedef struct stand_ins {
    lg_graph graph;
    int dimension;
    lg_expr slots[LG_SITE_SLOTS];
} stand_ins;

static lg_vec vector_at(const stand_ins *in, int slot)
{
    const lg_expr *at = in->slots + slot;
    return (lg_vec){{at[0], at[1], in->dimension == 3 ? at[2] : LG_ZERO}};
}

static lg_vec spin_of(const stand_ins *in, int body)
{
    const lg_expr *spin = in->slots + body * LG_BODY_SLOTS + LG_SLOT_SPIN;
    return in->dimension == 3 ? (lg_vec){{spin[0], spin[1], spin[2]}}
                              : (lg_vec){{LG_ZERO, LG_ZERO, spin[2]}};
}

/* From the body's axes to the world's. With a quaternion (w, u): v + 2 u x (u x v + w v). */
static lg_vec turned(stand_ins *in, int body, lg_vec v)
{
    lg_graph *g = &in->graph;
    const lg_expr *attitude = in->slots + body * LG_BODY_SLOTS + LG_SLOT_ATTITUDE;
    if (in->dimension == 2) {
        lg_expr c = lg_unary(g, LG_OP_COS, attitude[0]), s = lg_unary(g, LG_OP_SIN, attitude[0]);
        return (lg_vec){{lg_sub(g, lg_mul(g, c, v.c[0]), lg_mul(g, s, v.c[1])),
                         lg_add(g, lg_mul(g, s, v.c[0]), lg_mul(g, c, v.c[1])), v.c[2]}};
    }
    lg_vec u = {{attitude[1], attitude[2], attitude[3]}};
    return combine(g, v, lg_constant(g, 2),
                   lg_vec_cross(g, u, combine(g, lg_vec_cross(g, u, v), attitude[0], v)));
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
    lg_vec spin = spin_of(in, body), u = {{q[1], q[2], q[3]}};
    if (in->dimension == 2) {
        lg_graph_set_rate(g, q[0], spin.c[2]);
        return;
    }
    lg_vec rate = combine(g, lg_vec_cross(g, u, spin), q[0], spin);
    lg_graph_set_rate(g, q[0], lg_scale(g, -0.5, lg_vec_dot(g, u, spin)));
    for (int i = 0; i < 3; i++) {
        lg_graph_set_rate(g, q[1 + i], lg_scale(g, 0.5, rate.c[i]));
    }
}

static int geometry_slot(int body, size_t offset)
{
    return 2 * LG_BODY_SLOTS + body * LG_GEOMETRY_SLOTS + (int)(offset / sizeof(double));
}

static lg_vec centre_of(stand_ins *in, int body)
{
    lg_vec arm = turned(in, body, vector_at(in, geometry_slot(body, offsetof(lg_geometry, point))));
    return combine(&in->graph, vector_at(in, body * LG_BODY_SLOTS + LG_SLOT_POSITION), LG_ONE, arm);
}

static lg_vec axis_of(stand_ins *in, int body, int k)
{
    return turned(in, body,
                  vector_at(in, geometry_slot(body, offsetof(lg_geometry, axes)) + 3 * k));
}

static lg_expr radius_of(const stand_ins *in, int body)
{
    return in->slots[geometry_slot(body, offsetof(lg_geometry, radius))];
}

static lg_expr half_of(const stand_ins *in, int body)
{
    return in->slots[geometry_slot(body, offsetof(lg_geometry, half))];
}

/* The velocity of the body's material point at `point`. */
static lg_vec velocity_at(stand_ins *in, int body, lg_vec point)
{
    lg_graph *g = &in->graph;
    lg_vec arm = lg_vec_sub(g, point, vector_at(in, body * LG_BODY_SLOTS + LG_SLOT_POSITION));
    lg_vec swing = lg_vec_cross(g, turned(in, body, spin_of(in, body)), arm);
    return combine(g, vector_at(in, body * LG_BODY_SLOTS + LG_SLOT_VELOCITY), LG_ONE, swing);
}

/* As lg_nearest, with the point at the core of the mate. */
typedef struct nearest {
    lg_vec point, normal, tangent;
    lg_vec apart; /* from the core of the feature to the point */
    lg_expr gap, bend;
} nearest;

/* v without its part along a unit axis. */
static lg_vec flattened(lg_graph *g, lg_vec v, lg_vec axis)
{
    return combine(g, v, lg_neg(g, lg_vec_dot(g, v, axis)), axis);
}

/* As `measure` in collide/nearest.c. */
static nearest measure(stand_ins *in, lg_feature_type type, lg_vec point)
{
    lg_graph *g = &in->graph;
    nearest t = {point,
                 axis_of(in, 0, 0),
                 axis_of(in, 0, 1),
                 lg_vec_sub(g, point, centre_of(in, 0)),
                 LG_ZERO,
                 LG_ONE};
    if (type == LG_FEATURE_FACE) {
        t.gap = lg_vec_dot(g, t.apart, t.normal);
        return t;
    }
    if (type == LG_FEATURE_RIM) {
        lg_vec radial = flattened(g, t.apart, t.normal);
        t.bend = lg_div(g, half_of(in, 0), lg_unary(g, LG_OP_SQRT, lg_vec_dot(g, radial, radial)));
        t.apart = combine(g, t.apart, lg_neg(g, t.bend), radial);
        t.tangent = lg_vec_cross(g, t.normal, unit(g, radial));
    } else if (type == LG_FEATURE_EDGE || type == LG_FEATURE_BORE) {
        t.apart = flattened(g, t.apart, t.tangent);
    }
    lg_expr distance = lg_unary(g, LG_OP_SQRT, lg_vec_dot(g, t.apart, t.apart));
    double side = type == LG_FEATURE_BOWL || type == LG_FEATURE_BORE ? -1 : 1;
    t.normal = lg_vec_mul(g, lg_div(g, lg_constant(g, side), distance), t.apart);
    t.gap = lg_scale(g, side, lg_sub(g, distance, radius_of(in, 0)));
    return t;
}

static nearest near_ball(stand_ins *in, lg_feature_type type)
{
    lg_graph *g = &in->graph;
    nearest t = measure(in, type, centre_of(in, 1));
    if (type <= LG_FEATURE_BOWL) {
        t.tangent = unit(g, lg_vec_cross(g, t.normal, vector_at(in, LG_SLOT_POLE)));
    }
    return t;
}

static nearest near_edge(stand_ins *in)
{
    lg_graph *g = &in->graph;
    lg_vec along = axis_of(in, 1, 1), apart = lg_vec_sub(g, centre_of(in, 1), centre_of(in, 0));
    nearest t = {.tangent = axis_of(in, 0, 1)};
    t.normal = lg_vec_mul(g, in->slots[LG_SLOT_SIGN], unit(g, lg_vec_cross(g, t.tangent, along)));
    lg_vec across = lg_vec_cross(g, t.tangent, t.normal);
    lg_expr back = lg_div(g, lg_vec_dot(g, apart, across), lg_vec_dot(g, along, across));
    t.point = combine(g, centre_of(in, 1), lg_neg(g, back), along);
    t.gap = lg_sub(g, lg_vec_dot(g, apart, t.normal), radius_of(in, 0));
    return t;
}

/* Of the rim's lowest and highest points, it takes the one on the side of the pole. So the rows
 * stay smooth as the rim rocks through flat, and a step can span that. */
static nearest near_tilted_rim(stand_ins *in, lg_feature_type type)
{
    lg_graph *g = &in->graph;
    lg_vec axis = axis_of(in, 1, 0);
    lg_vec up = type == LG_FEATURE_FACE ? axis_of(in, 0, 0)
                                        : lg_vec_sub(g, centre_of(in, 0), centre_of(in, 1));
    lg_vec u = unit(g, lg_vec_cross(g, axis, lg_vec_cross(g, up, axis)));
    lg_expr arm = lg_select(g, lg_vec_dot(g, u, vector_at(in, LG_SLOT_POLE)), half_of(in, 1),
                            lg_neg(g, half_of(in, 1)));
    nearest t = measure(in, type, combine(g, centre_of(in, 1), arm, u));
    if (type == LG_FEATURE_BOWL) {
        t.tangent = lg_vec_mul(g, lg_div(g, arm, half_of(in, 1)), lg_vec_cross(g, axis, u));
    }
    return t;
}

/* Newton's method from the pole, written out. Once it has converged, so have its derivatives. */
static nearest near_crossing_rim(stand_ins *in, lg_feature_type type)
{
    lg_graph *g = &in->graph;
    lg_vec axis = axis_of(in, 1, 0), u = flattened(g, vector_at(in, LG_SLOT_POLE), axis), along;
    nearest t;
    for (int k = 0; k <= LG_RIM_ITERATIONS; k++) {
        u = unit(g, u);
        along = lg_vec_cross(g, axis, u);
        t = measure(in, type, combine(g, centre_of(in, 1), half_of(in, 1), u));
        lg_expr cosine = lg_vec_dot(g, along, t.tangent);
        lg_expr square = lg_sub(g, LG_ONE, lg_mul(g, t.bend, lg_mul(g, cosine, cosine)));
        lg_expr curvature = lg_sub(g, lg_mul(g, half_of(in, 1), square), lg_vec_dot(g, u, t.apart));
        u = combine(g, u, lg_neg(g, lg_div(g, lg_vec_dot(g, along, t.apart), curvature)), along);
    }
    if (type == LG_FEATURE_BORE) {
        return t;
    }
    lg_vec across = lg_vec_mul(g, in->slots[LG_SLOT_SIGN], lg_vec_cross(g, t.tangent, along));
    for (int i = 0; i < 3; i++) {
        t.normal.c[i] = lg_select(g, radius_of(in, 0), t.apart.c[i], across.c[i]);
    }
    t.normal = unit(g, t.normal);
    t.gap = lg_sub(g, lg_vec_dot(g, t.apart, t.normal), radius_of(in, 0));
    return t;
}

static void sketch_features(lg_sketch *s, stand_ins *in, lg_feature_type type, lg_feature_type mate)
{
    lg_graph *g = &in->graph;
    nearest t = mate == LG_FEATURE_BALL   ? near_ball(in, type)
                : mate == LG_FEATURE_EDGE ? near_edge(in)
                : type <= LG_FEATURE_FACE ? near_tilted_rim(in, type)
                                          : near_crossing_rim(in, type);
    lg_vec normal = t.normal;
    s->gap = lg_sub(g, t.gap, radius_of(in, 1));
    s->point = combine(g, t.point, lg_neg(g, radius_of(in, 1)), normal);
    /* The rounding of the point's place hardly changes the gap, which is least there. */
    s->rounds_as =
        mate == LG_FEATURE_BALL
            ? s->gap
            : lg_add(g, measure(in, LG_FEATURE_BALL, centre_of(in, 1)).gap, half_of(in, 1));
    lg_vec relative = lg_vec_sub(g, velocity_at(in, 1, s->point), velocity_at(in, 0, s->point));
    s->rate[0] = lg_vec_dot(g, relative, normal);
    if (in->dimension == 2) {
        s->rate[++s->slips] = lg_vec_cross(g, relative, normal).c[2];
    } else {
        lg_vec tangent = t.tangent;
        s->rate[++s->slips] = lg_vec_dot(g, relative, tangent);
        s->rate[++s->slips] = lg_vec_dot(g, relative, lg_vec_cross(g, normal, tangent));
    }
    for (int r = 0; r <= s->slips; r++) {
        lg_gradient(g, 1, &s->rate[r], NULL, LG_VELOCITY, &s->gradient[r]);
        s->gamma[r] = lg_neg(g, s->rate[r]);
    }
    lg_ddt_unaccelerated(g, 1 + s->slips, s->gamma);
}

static lg_place locate_slot(void *in, lg_graph *graph, lg_expr variable)
{
    (void)graph;
    return lg_sketch_find(((const stand_ins *)in)->slots, LG_SITE_SLOTS, variable);
}

static int compile_features(lg_kinematics *kinematics, stand_ins *in, lg_feature_type type,
                            lg_feature_type mate, lg_sketch *s, const lg_context *c)
{
    make_body(in, 0);
    make_body(in, 1);
    for (int k = 2 * LG_BODY_SLOTS; k < LG_SITE_SLOTS; k++) {
        in->slots[k] = lg_graph_variable(&in->graph, LG_PARAMETER, "", LG_NONE);
    }
    sketch_features(s, in, type, mate);
    LG_TRY(lg_sketch_compile(kinematics, s, c));
    return lg_output_locate(&kinematics->gap, c->graph, 1, &s->gap, locate_slot, in,
                            &c->system->model->error);
}

int lg_kinematics_from_features(lg_kinematics *kinematics, const lg_system *system,
                                lg_feature_type type, lg_feature_type mate, lg_pool *pool)
{
    stand_ins in = {.dimension = system->model->dimension};
    lg_sketch s = {0};
    lg_context context = {system, &in.graph, locate_slot, &in, pool};
    int status = lg_graph_init(&in.graph) == LG_OK
                     ? compile_features(kinematics, &in, type, mate, &s, &context)
                     : lg_no_memory(&system->model->error);
    lg_sketch_release(&s);
    lg_graph_release(&in.graph);
    return status;
}
