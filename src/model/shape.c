/* Shapes that bodies carry, for contacts and for pictures. */
#include "model/shape.h"

#include "base/number.h"
#include "model/body.h"

#include <math.h>

enum { BODY, HOLLOW, CENTRE, RADIUS, LENGTH, AXIS };
enum { WIDTH = RADIUS, ORIENTATION = WIDTH + 3 };
enum { PLANE_POINT = 1, PLANE_NORMAL };

/* Completes a shape that has its kind, its radius and its number of points. */
static int add_shape(lg_build *build, lg_shape shape, const lg_vec *points)
{
    lg_model *model = build->model;
    int body = build->at[BODY].part;
    if (shape.kind != LG_SHAPE_BALL && lg_is_particle(model, body)) {
        return LG_REFUSE(model, "the particle '%s' does not turn, so it takes only a %s",
                         model->parts.at[body].name, model->dimension == 2 ? "circle" : "sphere");
    }
    shape.points = lg_pool_copy(&model->pool, points, (size_t)shape.point_count, sizeof *points);
    LG_NEED_MEMORY(&model->error, shape.points);
    lg_build_length(build, shape.radius);
    for (int i = 0; i < (shape.kind == LG_SHAPE_PLANE ? 1 : shape.point_count); i++) {
        /* The ground's origin is arbitrary, so only a shape's own breadth counts there. */
        lg_vec arm = body == LG_GROUND ? lg_vec_sub(build->graph, points[i], points[0]) : points[i];
        lg_build_length(build, lg_scale(build->graph, body == LG_GROUND ? 0.5 : 1,
                                        lg_vec_norm(build->graph, arm)));
    }
    shape.part = build->part;
    shape.body = model->parts.at[body].index;
    shape.hollow = shape.kind != LG_SHAPE_PLANE && build->at[HOLLOW].e == LG_ONE;
    lg_build_part(build)->index = model->shapes.count;
    LG_BUILD_PUSH(build, shapes, shape);
    return LG_OK;
}

static int build_ball(lg_build *build)
{
    lg_shape ball = {.kind = LG_SHAPE_BALL, .radius = build->at[RADIUS].e, .point_count = 1};
    return add_shape(build, ball, &build->at[CENTRE].v);
}

static int build_plane(lg_build *build)
{
    lg_vec points[] = {build->at[PLANE_POINT].v, build->at[PLANE_NORMAL].v};
    return add_shape(build, (lg_shape){.kind = LG_SHAPE_PLANE, .point_count = 2}, points);
}

static int add_about_axis(lg_build *build, lg_shape_kind kind)
{
    lg_graph *graph = build->graph;
    if (!build->given[AXIS]) {
        build->at[AXIS] = lg_slot_of(lg_identity.axis[2], 3);
    }
    lg_vec half = lg_vec_mul(graph, lg_scale(graph, 0.5, build->at[LENGTH].e), build->at[AXIS].v);
    lg_vec ends[] = {lg_vec_sub(graph, build->at[CENTRE].v, half),
                     lg_vec_add(graph, build->at[CENTRE].v, half)};
    lg_shape shape = {.kind = kind, .radius = build->at[RADIUS].e, .point_count = 2};
    return add_shape(build, shape, ends);
}

static int build_capsule(lg_build *build)
{
    return build->at[HOLLOW].e == LG_ONE ? LG_REFUSE(build->model, "a capsule cannot be hollow")
                                         : add_about_axis(build, LG_SHAPE_CAPSULE);
}

static int build_cylinder(lg_build *build)
{
    return add_about_axis(build, LG_SHAPE_CYLINDER);
}

static int build_box(lg_build *build)
{
    static const unsigned around[] = {0, 1, 3, 2}; /* the corners of a face, counter-clockwise */
    lg_graph *graph = build->graph;
    bool planar = build->model->dimension == 2;
    lg_shape box = {.kind = planar ? LG_SHAPE_POLYGON : LG_SHAPE_POLYHEDRON,
                    .point_count = planar ? 4 : 8,
                    .polyhedron = planar ? NULL : lg_polyhedron_of_box(&build->model->pool)};
    LG_NEED_MEMORY(&build->model->error, planar || box.polyhedron);
    lg_expr turn[4] = {LG_ONE};
    const lg_value *orientation = build->given[ORIENTATION];
    LG_TRY(orientation ? lg_build_orientation(build, orientation, turn) : LG_OK);
    lg_frame frame = lg_frame_of_quaternion(graph, turn);
    lg_vec corners[8], arm;
    for (int k = 0; k < box.point_count; k++) {
        unsigned bits = planar ? around[k] : (unsigned)k;
        for (unsigned i = 0; i < 3; i++) {
            arm.c[i] = lg_scale(graph, bits >> i & 1U ? 0.5 : -0.5, build->at[WIDTH + i].e);
        }
        corners[k] = lg_vec_add(graph, build->at[CENTRE].v, lg_frame_out(graph, frame, arm));
    }
    return add_shape(build, box, corners);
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
    const double rounding = 1e-9, half_turn = LG_PI;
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

static int read_outline(lg_build *build, lg_vec *vertices)
{
    static const lg_field field = {.name = "vertex", .type = LG_FIELD_VECTOR};
    lg_shape shape = {.kind = LG_SHAPE_POLYGON, .point_count = build->rest_count};
    for (int i = 0; i < build->rest_count; i++) {
        lg_slot vertex;
        LG_TRY(lg_build_read(build, &field, build->rest[i], &vertex));
        vertices[i] = lg_vec_add(build->graph, build->at[CENTRE].v, vertex.v);
    }
    LG_TRY(build->model->dimension == 2
               ? wind_convex(build, build->rest_count, vertices)
               : lg_build_hull(build, build->rest_count, vertices, &shape));
    return add_shape(build, shape, vertices);
}

/* A polygon or a hull. */
static int build_outline(lg_build *build)
{
    int least = build->model->dimension + 1;
    if (build->rest_count < least) {
        return LG_REFUSE(build->model, "a %s takes at least %d vertices, not %d",
                         lg_build_part(build)->kind->name, least, build->rest_count);
    }
    lg_pool scratch = {0};
    lg_vec *vertices = LG_TAKE(&scratch, lg_vec, build->rest_count);
    int status = vertices ? read_outline(build, vertices) : lg_no_memory(&build->model->error);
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

static int read_direction(const lg_query *query)
{
    lg_vec local = query->at[query->slot].v;
    return lg_give_vector(query, lg_body_vector(query->model, query->at[BODY].part, local));
}

/* Lists the shape's points, or those with these numbers. */
static int give_points(const lg_query *query, int count, const int *numbers)
{
    int body = query->at[BODY].part;
    lg_list_begin(query->model);
    for (int i = 0; i < count; i++) {
        lg_vec local = lg_vec_of(shape_of(query)->points[numbers ? numbers[i] : i]);
        lg_vec point = lg_body_point(query->model, body, local);
        lg_list_push(query->model, lg_point_value(query->model, point, body));
    }
    return lg_list_end(query->model, query->result);
}

static int read_vertices(const lg_query *query)
{
    return give_points(query, shape_of(query)->point_count, NULL);
}

static int read_face_count(const lg_query *query)
{
    double count = shape_of(query)->polyhedron->face_count;
    return lg_give_scalar(query, lg_constant(query->graph, count));
}

static int call_face(const lg_query *query)
{
    const lg_polyhedron *mesh = shape_of(query)->polyhedron;
    lg_expr e;
    LG_TRY(lg_read_scalar(query->model, query->arguments, "face", &e));
    double face = lg_depends(query->graph, e, ~0U) ? NAN : lg_present_value(query->graph, e);
    if (!(face >= 1 && face <= mesh->face_count && face == floor(face))) {
        return LG_REFUSE(query->model, "the faces of '%s' are numbered from 1 to %d",
                         query->model->parts.at[query->part].name, mesh->face_count);
    }
    const int *start = mesh->start + (int)face - 1;
    return give_points(query, start[1] - start[0], mesh->corners + start[0]);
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

#define AXIAL_SHAPE(key, builder)                                                                  \
    SHAPE(key, builder, axial_members), .flags = LG_SPATIAL_ONLY, .slot_count = AXIS + 1,          \
    .fields = {CLOSED_FIELDS, SIZE_FIELD("radius", 0), SIZE_FIELD("length", 0),                    \
               {.name = "axis", .type = LG_FIELD_DIRECTION}}

#define SHAPE(key, builder, list)                                                                  \
    .name = (key), .role = LG_ROLE_SHAPE, .style = LG_CALL_ON_BODY, .build = (builder),            \
    .members = (list)
/* clang-format on */

static const lg_member ball_members[] = {
    SHAPE_MEMBERS(CENTRE), {.name = "radius", .read = lg_member_slot, .slot = RADIUS}, {0}};
static const lg_member cornered_members[] = {
    SHAPE_MEMBERS(CENTRE),
    {.name = "vertices", .read = read_vertices},
    {.name = "face_count", .read = read_face_count, .flags = LG_SPATIAL_ONLY},
    {.name = "face", .read = call_face, .least = 1, .most = 1, .flags = LG_SPATIAL_ONLY},
    {0}};
static const lg_member axial_members[] = {
    SHAPE_MEMBERS(CENTRE),
    {.name = "radius", .read = lg_member_slot, .slot = RADIUS},
    {.name = "length", .read = lg_member_slot, .slot = LENGTH},
    {.name = "axis", .read = read_direction, .slot = AXIS},
    {0}};
static const lg_member plane_members[] = {
    SHAPE_MEMBERS(PLANE_POINT),
    {.name = "normal", .read = read_direction, .slot = PLANE_NORMAL},
    {0}};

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
    SHAPE("polygon", build_outline, cornered_members),
    .flags = LG_PLANAR_ONLY,
    .takes_rest = true,
    .fields = {CLOSED_FIELDS},
    .slot_count = CENTRE + 1,
};

const lg_part_kind lg_hull_kind = {
    SHAPE("hull", build_outline, cornered_members),
    .flags = LG_SPATIAL_ONLY,
    .takes_rest = true,
    .fields = {CLOSED_FIELDS},
    .slot_count = CENTRE + 1,
};

const lg_part_kind lg_capsule_kind = {AXIAL_SHAPE("capsule", build_capsule)};
const lg_part_kind lg_cylinder_kind = {AXIAL_SHAPE("cylinder", build_cylinder)};

const lg_part_kind lg_box_kind = {
    SHAPE("box", build_box, cornered_members),
    .fields = {CLOSED_FIELDS,
               SIZE_FIELD("width", 0),
               SIZE_FIELD("height", 0),
               SIZE_FIELD("depth", LG_SPATIAL_ONLY),
               {.name = "orientation", .type = LG_FIELD_OTHER, .flags = LG_SPATIAL_ONLY}},
    .slot_count = CENTRE + 1,
};

const lg_part_kind lg_plane_kind = {
    SHAPE("plane", build_plane, plane_members),
    .fields = {BODY_FIELD,
               {.name = "point", .type = LG_FIELD_VECTOR},
               {.name = "normal", .type = LG_FIELD_DIRECTION, .flags = LG_REQUIRED}},
    .slot_count = PLANE_NORMAL + 1,
};
