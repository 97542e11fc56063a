#include "model/vector.h"

#include "expr/derive.h"
#include "expr/walk.h"

#include <math.h>

bool lg_vec_depends(const lg_graph *graph, lg_vec a, unsigned kinds)
{
    return lg_depends(graph, a.c[0], kinds) || lg_depends(graph, a.c[1], kinds) ||
           lg_depends(graph, a.c[2], kinds);
}

static lg_vec componentwise(lg_graph *graph, lg_expr (*op)(lg_graph *, lg_expr, lg_expr), lg_vec a,
                            lg_vec b)
{
    for (int i = 0; i < 3; i++) {
        a.c[i] = op(graph, a.c[i], b.c[i]);
    }
    return a;
}

lg_vec lg_vec_add(lg_graph *graph, lg_vec a, lg_vec b)
{
    return componentwise(graph, lg_add, a, b);
}

lg_vec lg_vec_sub(lg_graph *graph, lg_vec a, lg_vec b)
{
    return componentwise(graph, lg_sub, a, b);
}

lg_vec lg_vec_mul(lg_graph *graph, lg_expr factor, lg_vec a)
{
    return componentwise(graph, lg_mul, (lg_vec){{factor, factor, factor}}, a);
}

lg_vec lg_vec_div(lg_graph *graph, lg_vec a, lg_expr divisor)
{
    return componentwise(graph, lg_div, a, (lg_vec){{divisor, divisor, divisor}});
}

lg_expr lg_vec_dot(lg_graph *graph, lg_vec a, lg_vec b)
{
    lg_expr sum = LG_ZERO;
    for (int i = 0; i < 3; i++) {
        sum = lg_add(graph, sum, lg_mul(graph, a.c[i], b.c[i]));
    }
    return sum;
}

lg_vec lg_vec_cross(lg_graph *graph, lg_vec a, lg_vec b)
{
    lg_vec product;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        lg_expr forward = lg_mul(graph, a.c[j], b.c[k]);
        product.c[i] = lg_sub(graph, forward, lg_mul(graph, a.c[k], b.c[j]));
    }
    return product;
}

lg_expr lg_vec_norm(lg_graph *graph, lg_vec a)
{
    return lg_unary(graph, LG_OP_SQRT, lg_vec_dot(graph, a, a));
}

lg_vec lg_vec_ddt(lg_graph *graph, lg_vec a)
{
    for (int i = 0; i < 3; i++) {
        a.c[i] = lg_depends(graph, a.c[i], LG_MOVING) ? lg_ddt(graph, a.c[i]) : LG_ZERO;
    }
    return a;
}

/* z x a: a planar vector turned by +90 degrees. */
static lg_vec left_of(lg_graph *graph, lg_vec a)
{
    return (lg_vec){{lg_neg(graph, a.c[1]), a.c[0], LG_ZERO}};
}

lg_expr lg_initially(lg_graph *graph, lg_expr e)
{
    const lg_variable *variable = lg_variable_of(graph, e);
    if (variable && variable->kind == LG_POSITION) {
        return variable->initial; /* spares a walk for each link of a long chain */
    }
    return lg_at_start(graph, e, LG_TIME | LG_POSITION | LG_STATE | LG_FLAG);
}

lg_vec lg_vec_initially(lg_graph *graph, lg_vec a)
{
    for (int i = 0; i < 3; i++) {
        a.c[i] = lg_initially(graph, a.c[i]);
    }
    return a;
}

lg_frame lg_frame_initially(lg_graph *graph, lg_frame frame)
{
    for (int i = 0; i < 3; i++) {
        frame.axis[i] = lg_vec_initially(graph, frame.axis[i]);
    }
    return frame;
}

double lg_present_value(lg_graph *graph, lg_expr e)
{
    e = lg_at_start(graph, e, LG_PARAMETER);
    return lg_is_constant(graph, e) ? lg_value_of(graph, e) : NAN;
}

lg_vec lg_frame_out(lg_graph *graph, lg_frame frame, lg_vec a)
{
    lg_vec sum = {{LG_ZERO}};
    for (int i = 0; i < 3; i++) {
        sum = lg_vec_add(graph, sum, lg_vec_mul(graph, a.c[i], frame.axis[i]));
    }
    return sum;
}

lg_vec lg_frame_in(lg_graph *graph, lg_frame frame, lg_vec a)
{
    lg_vec local;
    for (int i = 0; i < 3; i++) {
        local.c[i] = lg_vec_dot(graph, frame.axis[i], a);
    }
    return local;
}

/* In space, the second axis is the y axis turned by the least rotation that takes the nearer of +x
 * and -x to `axis`, which is regular for every axis (Duff et al. 2017, Building an Orthonormal
 * Basis, Revisited). */
lg_frame lg_frame_along(lg_graph *graph, int dimension, lg_vec axis)
{
    if (dimension == 2) {
        return (lg_frame){{axis, left_of(graph, axis), {{LG_ZERO, LG_ZERO, LG_ONE}}}};
    }
    lg_expr backward = lg_neg(graph, axis.c[0]);
    lg_expr side = lg_select(graph, backward, lg_constant(graph, -1), LG_ONE);
    lg_vec halfway = lg_vec_add(graph, axis, (lg_vec){{side, LG_ZERO, LG_ZERO}});
    lg_expr share = lg_div(graph, axis.c[1], lg_mul(graph, side, halfway.c[0]));
    lg_vec y = {{LG_ZERO, LG_ONE, LG_ZERO}};
    lg_vec second = lg_vec_sub(graph, y, lg_vec_mul(graph, share, halfway));
    return (lg_frame){{axis, second, lg_vec_cross(graph, axis, second)}};
}
