/* The ends of splines, through the public interface. */
#include "include/lagrange.h"
#include "support.h"

enum { COUNT = 3 };
/* On the parabola x (3 - x). */
static const double xs[COUNT] = {0, 1, 3}, ys[COUNT] = {0, 2, 0};

static void check_at_four(lg_model *model, int ends, double expected)
{
    lg_spline *spline;
    lg_expr places[COUNT], heights[COUNT], four = lg_expr_constant(model, 4);
    double values[2];
    for (int i = 0; i < COUNT; i++) {
        places[i] = lg_expr_constant(model, xs[i]);
        heights[i] = lg_expr_constant(model, ys[i]);
    }
    CHECK(lg_spline_new_with_ends(model, ends, COUNT, xs, ys, &spline) == LG_OK);
    lg_expr both[] = {lg_spline_apply(model, spline, four),
                      lg_spline_through_with_ends(model, ends, COUNT, places, heights, four)};
    CHECK(lg_model_value(model, 2, both, values) == LG_OK);
    CHECK(fabs(lg_spline_at(spline, 4) - expected) < 1e-14);
    CHECK(fabs(values[0] - expected) < 1e-14 && fabs(values[1] - expected) < 1e-14);
    lg_spline_free(spline);
}

int main(void)
{
    lg_model *model = lg_model_new(2, NULL);
    lg_spline *spline;
    CHECK(model);
    check_at_four(model, LG_ENDS_CUBIC, -4);
    check_at_four(model, LG_ENDS_PERIODIC, 2);
    check_at_four(model, LG_ENDS_CONSTANT, 0);
    check_at_four(model, LG_ENDS_LINEAR, -3);
    CHECK(lg_spline_new_with_ends(model, -1, COUNT, xs, ys, &spline) == LG_INVALID && !spline);
    CHECK(lg_spline_new_with_ends(model, LG_ENDS_PERIODIC, 2, xs, ys, &spline) == LG_INVALID);
    lg_model_free(model);
    return 0;
}
