/* Reading and checking a body's inertia tensor. */
#include "model/kind.h"

#include "linear/vector.h"

/* A flat body is at the limit of the triangle inequality, and rounded data may pass it by this. */
static const double FLAT_SLACK = 5e-3;
/* A tensor whose pivots cancel to this fraction makes the solver refine its answers. */
static const double SLENDER = 1e-5;

/* Symmetric, with no negative principal minor, up to rounding. */
static int check_tensor(lg_build *build, lg_frame *tensor)
{
    const double rounding = 1e-12;
    lg_graph *graph = build->graph;
    lg_vec *column = tensor->axis;
    lg_expr trace = lg_add(graph, lg_add(graph, column[0].c[0], column[1].c[1]), column[2].c[2]);
    lg_expr minors[4], slack = lg_scale(graph, rounding, lg_mul(graph, trace, trace));
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3;
        lg_expr skew = lg_unary(graph, LG_OP_ABS, lg_sub(graph, column[i].c[j], column[j].c[i]));
        lg_expr margin = lg_sub(graph, lg_scale(graph, rounding, trace), skew);
        if (lg_build_check(build, margin, "symmetry of inertia", LG_RANGE_NOT_NEGATIVE) != LG_OK) {
            return LG_REFUSE(build->model, "'inertia' must be symmetric");
        }
        column[j].c[i] = column[i].c[j];
        minors[i] = lg_add(graph, lg_vec_cross(graph, column[i], column[j]).c[(i + 2) % 3], slack);
    }
    lg_expr determinant = lg_vec_dot(graph, column[0], lg_vec_cross(graph, column[1], column[2]));
    minors[3] = lg_add(graph, determinant, lg_mul(graph, slack, trace));
    for (int i = 0; i < 4; i++) {
        if (lg_build_check(build, minors[i], "inertia", LG_RANGE_NOT_NEGATIVE) != LG_OK) {
            return LG_REFUSE(build->model, "'inertia' has a negative principal moment");
        }
    }
    return LG_OK;
}

/* The triangle inequality: no principal moment exceeds the sum of the other two. That holds if
 * S = trace(I) / 2 - I, the second moment of the mass, has no negative principal minor. */
static bool is_physical(lg_graph *graph, const lg_frame *tensor)
{
    double s[3][3], half = 0;
    for (int n = 0; n < 9; n++) {
        s[n / 3][n % 3] = -lg_present_value(graph, tensor->axis[n / 3].c[n % 3]);
        half -= n / 3 == n % 3 ? s[n / 3][n % 3] / 2 : 0;
    }
    for (int n = 0; n < 9 && half > 0; n++) {
        s[n / 3][n % 3] = s[n / 3][n % 3] / half + (n / 3 == n % 3 ? 1 + FLAT_SLACK : 0);
    }
    double determinant = 0;
    bool physical = true;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        physical &= s[i][i] >= 0 && s[i][i] * s[j][j] >= s[i][j] * s[j][i];
        determinant += s[0][i] * (s[1][j] * s[2][k] - s[1][k] * s[2][j]);
    }
    return physical && determinant >= 0;
}

/* The determinant over the product of the diagonal is how much the pivots cancel. */
bool lg_inertia_is_slender(lg_graph *graph, const lg_frame *tensor)
{
    double s[3][3], normal[3];
    for (int n = 0; n < 9; n++) {
        lg_expr e = tensor->axis[n / 3].c[n % 3];
        s[n / 3][n % 3] = lg_is_constant(graph, e) ? lg_value_of(graph, e) : NAN;
    }
    lg_cross(s[1], s[2], normal);
    return lg_dot(3, s[0], normal) < SLENDER * s[0][0] * s[1][1] * s[2][2];
}

int lg_build_inertia(lg_build *build, const lg_value *value, lg_expr mass, lg_frame *tensor)
{
    lg_model *model = build->model;
    bool is_single = model->dimension == 2 || value->type == LG_VALUE_SCALAR;
    bool is_full = !is_single && value->type == LG_VALUE_LIST && value->count == 3 &&
                   value->items[0].type != LG_VALUE_SCALAR;
    lg_expr moments[3] = {LG_ZERO};
    if (!is_full) {
        LG_TRY(is_single ? lg_read_scalar(model, value, "inertia", moments)
                         : lg_read_scalars(model, value, "inertia", 3, moments));
    }
    for (int i = 0; i < 3; i++) {
        lg_expr *row = tensor->axis[i].c;
        row[i] = moments[is_single ? 0 : i];
        LG_TRY(is_full ? lg_read_scalars(model, &value->items[i], "inertia", 3, row) : LG_OK);
        for (int j = 0; j < 3; j++) {
            LG_TRY(lg_build_check_constant(build, row[j], "inertia",
                                           i == j ? LG_RANGE_NOT_NEGATIVE : LG_RANGE_FINITE));
        }
        lg_expr gyration = lg_div(build->graph, row[i], mass);
        lg_build_length(build, lg_unary(build->graph, LG_OP_SQRT, gyration));
    }
    LG_TRY(is_full ? check_tensor(build, tensor) : LG_OK);
    if (!is_single && !is_physical(build->graph, tensor)) {
        lg_model_warn(model,
                      "no body has the inertia of '%s': one principal moment exceeds the sum of "
                      "the other two",
                      lg_build_part(build)->name);
    }
    return LG_OK;
}
