/* Shapes that bodies carry, for contacts and for pictures. */
#include "model/body.h"
#include "model/kind.h"

#include <math.h>

enum { BODY, HOLLOW, CENTRE, RADIUS };
enum { WIDTH = RADIUS };
enum { PLANE_POINT = 1, PLANE_NORMAL };

typedef lg_expr place[3];

static int add_shape(lg_build *build, lg_shape_kind kind, lg_expr radius, int count,
                     const lg_vec *points)
{
    lg_model *model = build->model;
    int body = build->at[BODY].part;
    if (kind != LG_SHAPE_BALL && lg_is_particle(model, body)) {
        return LG_REFUSE(model, "the particle '%s' does not turn, so it takes only a %s",
                         model->parts.at[body].name, model->dimension == 2 ? "circle" : "sphere");
    }
    const place *kept = lg_pool_copy(&model->pool, points, (size_t)count, sizeof *points);
    LG_NEED_MEMORY(&model->error, kept);
    lg_build_length(build, radius);
    for (int i = 0; i < (kind == LG_SHAPE_PLANE ? 1 : count); i++) {
        /* The ground's origin is arbitrary, so only a shape's own breadth counts there. */
        lg_vec arm = body == LG_GROUND ? lg_vec_sub(build->graph, points[i], points[0]) : points[i];
        lg_build_length(build, lg_scale(build->graph, body == LG_GROUND ? 0.5 : 1,
                                        lg_vec_norm(build->graph, arm)));
    }
    lg_build_part(build)->index = model->shapes.count;
    LG_BUILD_PUSH(build, shapes,
                  (lg_shape){.part = build->part,
                             .body = model->parts.at[body].index,
                             .kind = kind,
                             .hollow = kind != LG_SHAPE_PLANE && build->at[HOLLOW].e == LG_ONE,
                             .radius = radius,
                             .point_count = count,
                             .points = kept});
    return LG_OK;
}

static int build_ball(lg_build *build)
{
    return add_shape(build, LG_SHAPE_BALL, build->at[RADIUS].e, 1, &build->at[CENTRE].v);
}

static int build_plane(lg_build *build)
{
    lg_vec points[] = {build->at[PLANE_POINT].v, build->at[PLANE_NORMAL].v};
    return add_shape(build, LG_SHAPE_PLANE, LG_ZERO, 2, points);
}

static int build_box(lg_build *build)
{
    static const unsigned around[] = {0, 1, 3, 2}; /* the corners of a face, counter-clockwise */
    lg_graph *graph = build->graph;
    bool planar = build->model->dimension == 2;
    lg_vec corners[8];
    int count = planar ? 4 : 8;
    for (int k = 0; k < count; k++) {
        unsigned bits = planar ? around[k] : (unsigned)k;
        for (unsigned i = 0; i < 3; i++) {
            lg_expr half = lg_scale(graph, bits >> i & 1U ? 0.5 : -0.5, build->at[WIDTH + i].e);
            corners[k].c[i] = lg_add(graph, build->at[CENTRE].v.c[i], half);
        }
    }
    return add_shape(build, planar ? LG_SHAPE_POLYGON : LG_SHAPE_CUBOID, LG_ZERO, count, corners);
}

/* The angle through which the outline turns at vertex i. */
static lg_expr turn_at(lg_graph *graph, int count, const lg_vec *vertices, int i)
{
    lg_vec in = lg_vec_sub(graph, vertices[i], vertices[(i + count - 1) % count]);
    lg_vec out = lg_vec_sub(graph, vertices[(i + 1) % count], vertices[i]);
    lg_expr sine = lg_vec_cross(graph, in, out).c[2];
    return lg_binary(graph, LG_OP_ATAN2, sine, lg_vec_dot(graph, in, out));
}

/* A convex outline turns one way only, never straight back, and once around in all. */
static int wind_convex(lg_build *build, int count, lg_vec *vertices)
{
    const double rounding = 1e-9, half_turn = acos(-1);
    lg_graph *graph = build->graph;
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += lg_present_value(graph, turn_at(graph, count, vertices, i));
    }
    for (int i = 0; total < 0 && i < count / 2; i++) {
        lg_vec swapped = vertices[i];
        vertices[i] = vertices[count - 1 - i];
        vertices[count - 1 - i] = swapped;
    }
    for (int i = 0; i < count; i++) {
        lg_expr turn = turn_at(graph, count, vertices, i);
        lg_expr side =
            lg_vec_norm(graph, lg_vec_sub(graph, vertices[(i + 1) % count], vertices[i]));
        double angle = lg_present_value(graph, turn);
        if (!(lg_present_value(graph, side) > 0)) {
            return LG_REFUSE(build->model, "the polygon '%s' repeats a vertex",
                             lg_build_part(build)->name);
        }
        if (!(angle > -rounding && angle < half_turn - rounding) ||
            fabs(fabs(total) - 2 * half_turn) > 1) {
            return LG_REFUSE(build->model,
                             "the polygon '%s' is not convex; make it of convex pieces",
                             lg_build_part(build)->name);
        }
        LG_TRY(lg_build_check(build, side, "side", LG_RANGE_POSITIVE));
        LG_TRY(lg_build_check(build, lg_add(graph, turn, lg_constant(graph, rounding)),
                              "turn at a vertex", LG_RANGE_NOT_NEGATIVE));
    }
    return LG_OK;
}

static int read_polygon(lg_build *build, lg_vec *vertices)
{
    static const lg_field field = {.name = "vertex", .type = LG_FIELD_VECTOR};
    for (int i = 0; i < build->rest_count; i++) {
        lg_slot vertex;
        LG_TRY(lg_build_read(build, &field, build->rest[i], &vertex));
        vertices[i] = lg_vec_add(build->graph, build->at[CENTRE].v, vertex.v);
    }
    LG_TRY(wind_convex(build, build->rest_count, vertices));
    return add_shape(build, LG_SHAPE_POLYGON, LG_ZERO, build->rest_count, vertices);
}

static int build_polygon(lg_build *build)
{
    if (build->rest_count < 3) {
        return LG_REFUSE(build->model, "a polygon takes at least 3 vertices, not %d",
                         build->rest_count);
    }
    lg_pool scratch = {0};
    lg_vec *vertices = LG_TAKE(&scratch, lg_vec, build->rest_count);
    int status = vertices ? read_polygon(build, vertices) : lg_no_memory(&build->model->error);
    lg_pool_clear(&scratch);
    return status;
}

static const lg_shape *shape_of(const lg_query *query)
{
    return &query->model->shapes.at[query->model->parts.at[query->part].index];
}

static int read_hollow(const lg_query *query)
{
    *query->result = (lg_value){.type = LG_VALUE_BOOLEAN, .count = shape_of(query)->hollow};
    return LG_OK;
}

static int read_centre(const lg_query *query)
{
    int body = query->at[BODY].part;
    return lg_give_point(query, lg_body_point(query->model, body, query->at[query->slot].v), body);
}

static int read_normal(const lg_query *query)
{
    lg_vec local = query->at[PLANE_NORMAL].v;
    return lg_give_vector(query, lg_body_vector(query->model, query->at[BODY].part, local));
}

static int read_vertices(const lg_query *query)
{
    const lg_shape *shape = shape_of(query);
    int body = query->at[BODY].part;
    lg_list_begin(query->model);
    for (int i = 0; i < shape->point_count; i++) {
        lg_vec vertex = lg_body_point(query->model, body, lg_vec_of(shape->points[i]));
        lg_list_push(query->model, lg_point_value(query->model, vertex, body));
    }
    return lg_list_end(query->model, query->result);
}

/* clang-format off */
#define SHAPE_MEMBERS(centre)                                                                      \
    {.name = "body", .read = lg_member_slot, .slot = BODY},                                        \
    {.name = "hollow", .read = read_hollow},                                                       \
    {.name = "center", .read = read_centre, .slot = (centre)}

#define BODY_FIELD {.name = "body", .type = LG_FIELD_BODY, .flags = LG_OPERAND}

#define CLOSED_FIELDS                                                                              \
    BODY_FIELD,                                                                                    \
    {.name = "hollow", .type = LG_FIELD_BOOLEAN},                                                  \
    {.name = "center", .type = LG_FIELD_VECTOR}

#define SIZE_FIELD(key, only)                                                                      \
    {.name = (key), .flags = LG_REQUIRED | (only), .range = LG_RANGE_POSITIVE}

#define SHAPE(key, builder, list)                                                                  \
    .name = (key), .role = LG_ROLE_SHAPE, .style = LG_CALL_ON_BODY, .build = (builder),            \
    .members = (list)
/* clang-format on */

static const lg_member ball_members[] = {
    SHAPE_MEMBERS(CENTRE), {.name = "radius", .read = lg_member_slot, .slot = RADIUS}, {0}};
static const lg_member cornered_members[] = {
    SHAPE_MEMBERS(CENTRE), {.name = "vertices", .read = read_vertices}, {0}};
static const lg_member plane_members[] = {
    SHAPE_MEMBERS(PLANE_POINT), {.name = "normal", .read = read_normal}, {0}};

const lg_part_kind lg_circle_kind = {
    SHAPE("circle", build_ball, ball_members),
    .flags = LG_PLANAR_ONLY,
    .fields = {CLOSED_FIELDS, SIZE_FIELD("radius", 0)},
    .slot_count = RADIUS + 1,
};

const lg_part_kind lg_sphere_kind = {
    SHAPE("sphere", build_ball, ball_members),
    .flags = LG_SPATIAL_ONLY,
    .fields = {CLOSED_FIELDS, SIZE_FIELD("radius", 0)},
    .slot_count = RADIUS + 1,
};

const lg_part_kind lg_polygon_kind = {
    SHAPE("polygon", build_polygon, cornered_members),
    .flags = LG_PLANAR_ONLY,
    .takes_rest = true,
    .fields = {CLOSED_FIELDS},
    .slot_count = CENTRE + 1,
};

const lg_part_kind lg_box_kind = {
    SHAPE("box", build_box, cornered_members),
    .fields = {CLOSED_FIELDS, SIZE_FIELD("width", 0), SIZE_FIELD("height", 0),
               SIZE_FIELD("depth", LG_SPATIAL_ONLY)},
    .slot_count = CENTRE + 1,
};

const lg_part_kind lg_plane_kind = {
    SHAPE("plane", build_plane, plane_members),
    .fields = {BODY_FIELD,
               {.name = "point", .type = LG_FIELD_VECTOR},
               {.name = "normal", .type = LG_FIELD_DIRECTION, .flags = LG_REQUIRED}},
    .slot_count = PLANE_NORMAL + 1,
};
