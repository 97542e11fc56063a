#include "linear/anderson.h"

#include "linear/vector.h"

lg_anderson lg_anderson_start(int n, double *work)
{
    size_t size = (size_t)n;
    return (lg_anderson){.n = n,
                         .image = work,
                         .residual = work + size,
                         .last_image = work + 2 * size,
                         .last_residual = work + 3 * size,
                         .changes = work + 4 * size};
}

/* Adds the latest change to the history. False if it is nearly dependent on the earlier ones. */
static bool remember(lg_anderson *m)
{
    int n = m->n;
    double *q = m->changes + 2 * (size_t)m->depth * n;
    for (int j = 0; j < n; j++) {
        q[j] = m->residual[j] - m->last_residual[j];
        q[n + j] = m->image[j] - m->last_image[j];
    }
    double before = lg_dot(n, q, q);
    for (int k = 0; k < m->depth; k++) {
        const double *older = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(2 * n, q, -lg_dot(n, q, older), older);
    }
    double after = lg_dot(n, q, q);
    if (!(after > 1e-12 * before)) {
        return false;
    }
    for (int j = 0; j < 2 * n; j++) {
        q[j] /= sqrt(after);
    }
    m->depth++;
    return true;
}

void lg_anderson_advance(lg_anderson *m, double *x)
{
    int n = m->n;
    if (m->has_last && (m->depth == LG_ANDERSON_DEPTH || !remember(m))) {
        m->depth = 0;
        remember(m);
    }
    m->has_last = true;
    lg_copy(n, m->last_image, m->image);
    lg_copy(n, m->last_residual, m->residual);
    lg_copy(n, x, m->image);
    for (int k = 0; k < m->depth; k++) {
        const double *q = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(n, x, -lg_dot(n, q, m->residual), q + n);
    }
}
