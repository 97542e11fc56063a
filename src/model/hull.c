/* The convex hull of points that may follow parameters. Its faces are found once, at the present
 * values, and each run checks that they are still those of the hull. */
#include "model/shape.h"

#include "linear/vector.h"

/* A hull whose points follow parameters has a term for each point and face. */
enum { MOST_POINTS = 100000, MOST_VERTICES = 1000, MOST_VARYING_POINTS = 100 };

lg_vec lg_shape_normal(lg_graph *graph, const lg_shape *shape, int face)
{
    const lg_polyhedron *mesh = shape->polyhedron;
    const int *corner = mesh->corners + mesh->start[face];
    lg_vec origin = lg_vec_of(shape->points[corner[0]]), area = {0};
    for (int k = mesh->start[face + 1] - mesh->start[face] - 1; k > 1; k--) {
        lg_vec near = lg_vec_sub(graph, lg_vec_of(shape->points[corner[k - 1]]), origin);
        lg_vec far = lg_vec_sub(graph, lg_vec_of(shape->points[corner[k]]), origin);
        area = lg_vec_add(graph, area, lg_vec_cross(graph, near, far));
    }
    return lg_vec_div(graph, area, lg_vec_norm(graph, area));
}

/* No point may stand out of a face, and no corner may sink below it, by more than rounding,
 * which is taken as 1e-11 of the hull's depth. */
static int check_faces(lg_build *build, int count, const lg_vec *points, const lg_shape *shape)
{
    lg_graph *graph = build->graph;
    const lg_polyhedron *mesh = shape->polyhedron;
    lg_expr out = LG_ZERO, depth = LG_ZERO;
    for (int f = 0; f < mesh->face_count; f++) {
        lg_vec normal = lg_shape_normal(graph, shape, f);
        lg_vec origin = points[mesh->corners[mesh->start[f]]];
        for (int i = 0; i < count; i++) {
            lg_expr height = lg_vec_dot(graph, normal, lg_vec_sub(graph, points[i], origin));
            out = lg_binary(graph, LG_OP_MAX, out, height);
            depth = lg_binary(graph, LG_OP_MAX, depth, lg_neg(graph, height));
        }
        for (int k = mesh->start[f]; k < mesh->start[f + 1]; k++) {
            lg_vec side = lg_vec_sub(graph, points[mesh->corners[k]], origin);
            out = lg_binary(graph, LG_OP_MAX, out, lg_neg(graph, lg_vec_dot(graph, normal, side)));
        }
    }
    return lg_build_check(build, lg_sub(graph, lg_scale(graph, 1e-11, depth), out),
                          "convexity with the faces that it was made with", LG_RANGE_POSITIVE);
}

static int find_hull(lg_build *build, int count, lg_vec *points, lg_shape *shape, lg_pool *scratch)
{
    lg_model *model = build->model;
    double(*values)[3] = lg_pool_take(scratch, (size_t)count, sizeof *values);
    int *vertex_of = LG_TAKE(scratch, int, count);
    LG_NEED_MEMORY(&model->error, !scratch->failed);
    for (int k = 0; k < 3 * count; k++) {
        values[k / 3][k % 3] = lg_present_value(build->graph, points[k / 3].c[k % 3]);
    }
    bool is_finite = lg_first_not_finite(3 * count, values[0]) < 0;
    shape->polyhedron = is_finite ? lg_polyhedron_of_points(&model->pool, count,
                                                            (const double(*)[3])values, vertex_of)
                                  : NULL;
    LG_NEED_MEMORY(&model->error, !model->pool.failed);
    if (!shape->polyhedron) {
        return LG_REFUSE(model, "the hull '%s' has no volume: its points lie in one plane",
                         lg_build_part(build)->name);
    }
    for (int i = 0; i < count; i++) {
        if (vertex_of[i] != LG_NONE) {
            lg_vec other = points[shape->point_count];
            points[shape->point_count++] = points[i];
            points[i] = other;
        }
    }
    return LG_OK;
}

int lg_build_hull(lg_build *build, int count, lg_vec *points, lg_shape *shape)
{
    const char *name = lg_build_part(build)->name;
    bool varies = false;
    for (int i = 0; i < count; i++) {
        varies |= lg_vec_depends(build->graph, points[i], LG_PARAMETER);
    }
    int most = varies ? MOST_VARYING_POINTS : MOST_POINTS;
    if (count > most) {
        return LG_REFUSE(build->model, "the hull '%s' has %d points%s; the limit is %d", name,
                         count, varies ? " that may follow parameters" : "", most);
    }
    lg_pool scratch = {0};
    *shape = (lg_shape){.kind = LG_SHAPE_POLYHEDRON, .points = (const lg_expr(*)[3])points};
    int status = find_hull(build, count, points, shape, &scratch);
    lg_pool_clear(&scratch);
    LG_TRY(status);
    if (shape->point_count > MOST_VERTICES) {
        return LG_REFUSE(build->model, "the hull '%s' has %d vertices; the limit is %d", name,
                         shape->point_count, MOST_VERTICES);
    }
    return varies ? check_faces(build, count, points, shape) : LG_OK;
}
