/* Vectors and frames of expressions. A planar vector has LG_ZERO for z. */
#pragma once

#include "expr/graph.h"

typedef struct lg_vec {
    lg_expr c[3];
} lg_vec;

/* Three directions: the columns of a rotation matrix. */
typedef struct lg_frame {
    lg_vec axis[3];
} lg_frame;

static inline lg_vec lg_vec_of(const lg_expr components[3])
{
    return (lg_vec){{components[0], components[1], components[2]}};
}

bool lg_vec_depends(const lg_graph *graph, lg_vec a, unsigned kinds);
lg_vec lg_vec_add(lg_graph *graph, lg_vec a, lg_vec b);
lg_vec lg_vec_sub(lg_graph *graph, lg_vec a, lg_vec b);
lg_vec lg_vec_mul(lg_graph *graph, lg_expr factor, lg_vec a);
lg_vec lg_vec_div(lg_graph *graph, lg_vec a, lg_expr divisor);
lg_expr lg_vec_dot(lg_graph *graph, lg_vec a, lg_vec b);
lg_vec lg_vec_cross(lg_graph *graph, lg_vec a, lg_vec b);
lg_expr lg_vec_norm(lg_graph *graph, lg_vec a);
lg_vec lg_vec_ddt(lg_graph *graph, lg_vec a);

/* At the model's initial positions, as expressions of parameters. */
lg_expr lg_initially(lg_graph *graph, lg_expr e);
lg_vec lg_vec_initially(lg_graph *graph, lg_vec a);
lg_frame lg_frame_initially(lg_graph *graph, lg_frame frame);
/* An expression of parameters, at their present values. */
double lg_present_value(lg_graph *graph, lg_expr e);

/* R a and R' a. */
lg_vec lg_frame_out(lg_graph *graph, lg_frame frame, lg_vec a);
lg_vec lg_frame_in(lg_graph *graph, lg_frame frame, lg_vec a);
/* A right-handed frame whose first axis is the unit vector `axis`, an expression of parameters. In
 * the plane, its third is z. */
lg_frame lg_frame_along(lg_graph *graph, int dimension, lg_vec axis);

/* ---- rotation.c ---- */

extern const lg_frame lg_identity;

lg_frame lg_frame_product(lg_graph *graph, lg_frame a, lg_frame b);
lg_frame lg_frame_inverse(lg_frame a);
/* The turn about axis 0, 1 or 2. */
lg_frame lg_frame_about(lg_graph *graph, int axis, lg_expr cosine, lg_expr sine);
/* The turn about the first axis that brings the second nearest to a direction. */
lg_frame lg_frame_leaning(lg_graph *graph, lg_vec towards);
/* The homogeneous form, which is |q|^2 times a rotation for any q. */
lg_frame lg_frame_of_quaternion(lg_graph *graph, const lg_expr q[4]);
void lg_quaternion_of_frame(lg_graph *graph, lg_frame frame, lg_expr q[4]);
void lg_quaternion_product(lg_graph *graph, const lg_expr a[4], const lg_expr b[4], lg_expr ab[4]);
/* b = a step, for a unit a. */
void lg_quaternion_between(lg_graph *graph, const lg_expr a[4], const lg_expr b[4],
                           lg_expr step[4]);
