/* Rotations as frames and as quaternions (w, x, y, z) of expressions. */
#include "model/vector.h"

const lg_frame lg_identity = {{{{LG_ONE}}, {{LG_ZERO, LG_ONE}}, {{LG_ZERO, LG_ZERO, LG_ONE}}}};

lg_frame lg_frame_product(lg_graph *graph, lg_frame a, lg_frame b)
{
    for (int i = 0; i < 3; i++) {
        b.axis[i] = lg_frame_out(graph, a, b.axis[i]);
    }
    return b;
}

lg_frame lg_frame_inverse(lg_frame a)
{
    lg_frame inverse;
    for (int k = 0; k < 9; k++) {
        inverse.axis[k / 3].c[k % 3] = a.axis[k % 3].c[k / 3];
    }
    return inverse;
}

lg_frame lg_frame_about(lg_graph *graph, int axis, lg_expr cosine, lg_expr sine)
{
    int i = (axis + 1) % 3, j = (axis + 2) % 3;
    lg_frame turn = {0};
    turn.axis[axis].c[axis] = LG_ONE;
    turn.axis[i].c[i] = turn.axis[j].c[j] = cosine;
    turn.axis[i].c[j] = sine;
    turn.axis[j].c[i] = lg_neg(graph, sine);
    return turn;
}

lg_frame lg_frame_leaning(lg_graph *graph, lg_vec towards)
{
    towards.c[0] = LG_ZERO;
    lg_expr length = lg_vec_norm(graph, towards);
    lg_vec unit = lg_vec_div(graph, towards, lg_select(graph, length, length, LG_ONE));
    return lg_frame_about(graph, 0, lg_select(graph, length, unit.c[1], LG_ONE), unit.c[2]);
}

lg_frame lg_frame_of_quaternion(lg_graph *graph, const lg_expr q[4])
{
    const lg_expr w = q[0], *u = q + 1;
    lg_frame frame;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        lg_expr along = lg_mul(graph, w, w);
        along = lg_add(graph, along, lg_mul(graph, u[i], u[i]));
        lg_expr across = lg_mul(graph, u[j], u[j]);
        across = lg_add(graph, across, lg_mul(graph, u[k], u[k]));
        frame.axis[i].c[i] = lg_sub(graph, along, across);
        lg_expr even = lg_mul(graph, u[i], u[j]), odd = lg_mul(graph, w, u[k]);
        frame.axis[i].c[j] = lg_scale(graph, 2, lg_add(graph, even, odd));
        frame.axis[j].c[i] = lg_scale(graph, 2, lg_sub(graph, even, odd));
    }
    return frame;
}

/* The frame gives the matrix 4 q q'. Its row with the largest diagonal is the most accurate. */
void lg_quaternion_of_frame(lg_graph *graph, lg_frame frame, lg_expr q[4])
{
    lg_expr rows[4][4], trace = LG_ZERO, best = LG_ZERO;
    for (int i = 0; i < 3; i++) {
        trace = lg_add(graph, trace, frame.axis[i].c[i]);
    }
    rows[0][0] = lg_add(graph, LG_ONE, trace);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        rows[1 + i][1 + i] =
            lg_add(graph, lg_sub(graph, LG_ONE, trace), lg_scale(graph, 2, frame.axis[i].c[i]));
        rows[0][1 + i] = rows[1 + i][0] = lg_sub(graph, frame.axis[j].c[k], frame.axis[k].c[j]);
        rows[1 + j][1 + k] = rows[1 + k][1 + j] =
            lg_add(graph, frame.axis[j].c[k], frame.axis[k].c[j]);
    }
    for (int r = 0; r < 4; r++) {
        lg_expr is_better = lg_sub(graph, rows[r][r], best);
        for (int i = 0; i < 4; i++) {
            q[i] = r == 0 ? rows[0][i] : lg_select(graph, is_better, rows[r][i], q[i]);
        }
        best = lg_binary(graph, LG_OP_MAX, rows[r][r], best);
    }
    for (int i = 0; i < 4; i++) {
        q[i] = lg_div(graph, q[i], lg_scale(graph, 2, lg_unary(graph, LG_OP_SQRT, best)));
    }
}

void lg_quaternion_product(lg_graph *graph, const lg_expr a[4], const lg_expr b[4], lg_expr ab[4])
{
    lg_vec u = lg_vec_of(a + 1), v = lg_vec_of(b + 1);
    lg_vec w = lg_vec_add(graph, lg_vec_mul(graph, a[0], v), lg_vec_mul(graph, b[0], u));
    w = lg_vec_add(graph, w, lg_vec_cross(graph, u, v));
    ab[0] = lg_sub(graph, lg_mul(graph, a[0], b[0]), lg_vec_dot(graph, u, v));
    for (int i = 0; i < 3; i++) {
        ab[1 + i] = w.c[i];
    }
}

void lg_quaternion_between(lg_graph *graph, const lg_expr a[4], const lg_expr b[4], lg_expr step[4])
{
    lg_expr back[4] = {a[0], lg_neg(graph, a[1]), lg_neg(graph, a[2]), lg_neg(graph, a[3])};
    lg_quaternion_product(graph, back, b, step);
}
